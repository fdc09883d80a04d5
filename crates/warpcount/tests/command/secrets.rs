//! A secret in a command line reaches no file and no output.

use std::fs;
use std::path::Path;

use warpcount_testkit::{files_under, path};

use crate::sandbox::Sandbox;

const SECRET: &str = "hunter2";
const ARGUMENTS: &str = "--steps=3 --token=hunter2 --password hunter2 API_KEY=hunter2 https://me:hunter2@example.org/x";

fn holds_secret(file: &Path) -> bool {
    String::from_utf8_lossy(&fs::read(file).unwrap()).contains(SECRET)
}

#[track_caller]
fn shows_no_secret(sandbox: &Sandbox, profile: &str) {
    let readers = ["report", "report --style nvprof", "export --to callgrind", "diff --format json", "diff", "explain"];
    for reader in readers {
        let files = if reader.starts_with("diff") { format!("{profile} {profile}") } else { profile.to_owned() };
        let said = sandbox.succeed(&format!("{reader} {files}"));
        assert!(!said.out.contains(SECRET) && !said.err.contains(SECRET), "{reader}: {said:#?}");
    }
    sandbox.succeed(&format!("merge {profile} -o merged.wcp"));
    assert!(!holds_secret(&sandbox.path("merged.wcp")));
}

#[test]
fn the_program_gets_its_secrets_and_neither_the_spool_nor_the_profile_does() {
    let sandbox = Sandbox::new();
    let script = format!("./app {ARGUMENTS}; cp -a $WARPCOUNT_SPOOL spool; echo --token={SECRET}");
    let said = sandbox.succeed(&format!("run sh -c '{script}'"));
    assert!(said.out.contains(SECRET) && !said.err.contains(SECRET) && said.err.contains("--steps=3"), "{said:#?}");
    let stored = files_under(&sandbox.path("spool")).into_iter().chain([sandbox.path("warpcount.wcp")]);
    for file in stored {
        assert!(!holds_secret(&file), "{file:?}");
    }
    shows_no_secret(&sandbox, "warpcount.wcp");
}

#[test]
fn an_older_profile_is_masked_when_it_is_shown_or_merged() {
    let sandbox = Sandbox::new();
    let write_page = |arguments: &str| {
        fs::copy(path("profiles/format-1.wcp"), sandbox.path("old.wcp")).unwrap();
        let database = rusqlite::Connection::open(sandbox.path("old.wcp")).unwrap();
        for table in ["runs", "processes"] {
            database.execute(&format!("UPDATE {table} SET command = ?"), [format!("./app {arguments}")]).unwrap();
        }
        sandbox.succeed("html old.wcp -o /dev/stdout").out
    };
    // A page's data is compressed, so it is compared with that of another secret.
    assert!(write_page(&ARGUMENTS.replace(SECRET, "another")) == write_page(ARGUMENTS));
    shows_no_secret(&sandbox, "old.wcp");
}

#[test]
fn the_command_in_another_tools_output_is_masked_too() {
    let sandbox = Sandbox::new();
    let log = fs::read_to_string(path("imports/nvprof-summary.txt")).unwrap();
    fs::write(sandbox.path("nvprof.log"), log.replace("./saxpy 200", &format!("./saxpy {ARGUMENTS}"))).unwrap();
    assert!(holds_secret(&sandbox.path("nvprof.log")));
    sandbox.succeed("import nvprof.log");
    assert!(!holds_secret(&sandbox.path("warpcount.wcp")));
    shows_no_secret(&sandbox, "nvprof.log");
}
