//! An output replaces only an empty file or one of its own kind, and a default profile is kept for one more run.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use warpcount_testkit::{GOLDEN_FLAGS, cubin, path};

use crate::sandbox::{Sandbox, outcome};

const SOURCE: &str = "__global__ void mine() {}\n";

/// Every way to write a file, with `OUT` for its name. `in.wcp`, `in.log` and `in.cubin` must exist.
const WRITERS: [&str; 12] = [
    "run -o OUT ./app",
    "run --log-file OUT ./app",
    "launch in.cubin --kernel copy --grid 1 --block 1 --arg zeros:f32:1 --arg zeros:f32:1 -o OUT",
    "launch in.cubin --kernel copy --grid 1 --block 1 --arg zeros:f32:1 --arg zeros:f32:1,save=OUT",
    "report in.wcp --log-file OUT",
    "html in.wcp -o OUT",
    "export in.wcp --to csv -o OUT",
    "export in.wcp --to json -o OUT",
    "export in.wcp --to parquet -o OUT",
    "export in.wcp --to callgrind -o OUT",
    "merge in.wcp -o OUT",
    "import in.log -o OUT",
];

fn with_inputs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.succeed("run -o in.wcp ./app");
    fs::copy(path("imports/nvbit.log"), sandbox.path("in.log")).unwrap();
    fs::copy(cubin("corpus/basics.cu", GOLDEN_FLAGS), sandbox.path("in.cubin")).unwrap();
    sandbox
}

#[track_caller]
fn spares(sandbox: &Sandbox, line: &str, file: &str) {
    let files = sandbox.files();
    let contents = fs::read(sandbox.path(file)).unwrap();
    let said = sandbox.run(line);
    said.is_one_line(1, "--force");
    assert!(said.out.is_empty(), "{line} started the program");
    assert!(fs::read(sandbox.path(file)).unwrap() == contents, "{line} changed {file}");
    assert_eq!(sandbox.files(), files, "{line}");
}

#[test]
fn no_output_replaces_source_code_or_a_program_unless_forced() {
    let sandbox = with_inputs();
    fs::write(sandbox.path("other.cu"), SOURCE).unwrap();
    fs::write(sandbox.path("settings.yaml"), "steps: 3\n").unwrap();
    fs::write(sandbox.path("script"), "#!/bin/sh\necho mine\n").unwrap();
    fs::copy("/bin/true", sandbox.path("program")).unwrap();
    symlink("settings.yaml", sandbox.path("link.csv")).unwrap();
    fs::hard_link(sandbox.path("other.cu"), sandbox.path("alias.txt")).unwrap();
    for writer in WRITERS {
        for file in ["other.cu", "settings.yaml", "script", "program", "link.csv", "alias.txt"] {
            spares(&sandbox, &writer.replace("OUT", file), file);
        }
        fs::write(sandbox.path("forced.cu"), SOURCE).unwrap();
        sandbox.succeed(&writer.replace("OUT", "forced.cu").replacen(' ', " --force ", 1));
        assert!(fs::read(sandbox.path("forced.cu")).unwrap() != SOURCE.as_bytes(), "{writer}");
    }
}

#[test]
fn an_output_replaces_an_empty_file_and_its_own_kind_whatever_the_name() {
    let sandbox = with_inputs();
    let reports = ["--style nvprof", "--style ncu", "--style ncu --csv", "--style nvbit", "--view source"];
    let reports = reports.map(|flags| format!("report in.wcp {flags} --log-file OUT"));
    let tables = ["kernels", "instructions", "opcodes", "lines", "metrics"];
    let tables = tables.map(|table| format!("export in.wcp --to csv --table {table} -o OUT"));
    let nothing = ["csv", "json", "callgrind"].map(|format| format!("export in.wcp --to {format} --launches 9 -o OUT"));
    for writer in WRITERS.into_iter().chain(reports.iter().chain(&tables).chain(&nothing).map(String::as_str)) {
        fs::write(sandbox.path("out.c"), "").unwrap();
        for _ in 0..2 {
            sandbox.succeed(&writer.replace("OUT", "out.c"));
        }
        assert_ne!(sandbox.path("out.c").metadata().unwrap().len(), 0, "{writer}");
    }
}

#[test]
fn a_profile_a_page_and_notes_give_way_only_to_their_own_kind() {
    let sandbox = with_inputs();
    fs::copy(sandbox.path("in.wcp"), sandbox.path("p.wcp")).unwrap();
    for line in ["html in.wcp -o", "report in.wcp --log-file", "export in.wcp --to csv -o", "run --log-file"] {
        spares(&sandbox, &format!("{line} p.wcp {}", if line.starts_with("run") { "./app" } else { "" }), "p.wcp");
    }
    fs::write(sandbox.path("index.html"), "<!doctype html>\n<title>Mine</title>\n").unwrap();
    spares(&sandbox, "html in.wcp -o index.html", "index.html");
    sandbox.succeed("html in.wcp -o page");
    spares(&sandbox, "report in.wcp --log-file page", "page");
    for notes in ["notes.txt", "notes.csv", "warpcount.wcp"] {
        fs::write(sandbox.path(notes), "my notes\n").unwrap();
    }
    spares(&sandbox, "run ./app", "warpcount.wcp");
    spares(&sandbox, "export in.wcp --to csv -o notes.txt", "notes.txt");
    sandbox.succeed("export in.wcp --to csv -o notes.csv");
    sandbox.succeed("report in.wcp --log-file notes.txt");
}

#[test]
fn pipes_and_devices_take_any_output() {
    let sandbox = with_inputs();
    assert!(sandbox.succeed("html in.wcp -o /dev/stdout").out.starts_with("<!doctype html>"));
    assert!(sandbox.succeed("report in.wcp --log-file /dev/stderr").err.starts_with("Profile of ./app"));
    assert_eq!(sandbox.succeed("export in.wcp --to json -o /dev/null").out, "");
}

#[test]
fn a_log_spares_what_the_program_wrote_under_its_name() {
    let sandbox = Sandbox::new();
    let said = sandbox.run("run --log-file result sh -c './app; cp /bin/true result'");
    said.is_one_line(1, "cannot write result");
    assert!(fs::read(sandbox.path("result")).unwrap().starts_with(b"\x7fELF"));
    assert_eq!(sandbox.export("").len(), 3);
}

#[test]
fn a_name_beside_the_output_spares_a_file_of_another_kind() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("job.rank1.cu"), SOURCE).unwrap();
    for rank in ["0", "1"] {
        assert!(outcome(sandbox.command("run -o job.cu ./app").env("RANK", rank)).status.success());
    }
    assert_eq!(fs::read_to_string(sandbox.path("job.rank1.cu")).unwrap(), SOURCE);
    assert_eq!(sandbox.files().len(), 4);
}

#[test]
fn a_merge_loses_no_run_unless_forced() {
    let sandbox = Sandbox::new();
    for rank in 0..3 {
        sandbox.succeed(&format!("run -o rank-{rank}.wcp ./app"));
    }
    spares(&sandbox, "merge -o rank-0.wcp rank-1.wcp rank-2.wcp", "rank-0.wcp");
    sandbox.succeed("merge -o job.wcp rank-1.wcp rank-2.wcp");
    sandbox.succeed("merge -o job.wcp rank-0.wcp rank-1.wcp rank-2.wcp");
    spares(&sandbox, "merge -o job.wcp rank-0.wcp rank-2.wcp", "job.wcp");
    sandbox.succeed("merge --force -o job.wcp rank-0.wcp rank-2.wcp");
    assert_eq!(sandbox.export("job.wcp").len(), 6);

    let whole = fs::read(sandbox.path("job.wcp")).unwrap();
    fs::write(sandbox.path("cut.wcp"), &whole[..whole.len() / 2]).unwrap();
    spares(&sandbox, "merge -o cut.wcp rank-0.wcp", "cut.wcp");
    sandbox.run("merge --force -o job.wcp job.wcp rank-1.wcp").is_one_line(1, "one of the profiles to merge");
}

#[test]
fn the_last_default_profile_is_kept_and_a_bare_diff_compares_with_it() {
    let sandbox = Sandbox::new();
    let read = |file| fs::read(sandbox.path(file)).unwrap();
    sandbox.succeed("run --launches 0 ./app");
    sandbox.run("diff").is_one_line(1, "a second `warpcount run` keeps");
    let first = read("warpcount.wcp");
    assert!(sandbox.succeed("run --launches 2 ./app").err.contains("warpcount diff"));
    assert!(read("warpcount.old.wcp") == first);
    assert_eq!(sandbox.succeed("diff").out, sandbox.succeed("diff warpcount.old.wcp warpcount.wcp").out);
    assert_eq!(sandbox.run("diff --fail-above 2").status.code(), Some(3));
    assert_eq!(sandbox.run("diff warpcount.old.wcp").status.code(), Some(2));

    // What writes no profile moves none.
    let second = read("warpcount.wcp");
    sandbox.succeed("run true");
    sandbox.run("import app").is_one_line(1, "cannot read app");
    assert!(read("warpcount.old.wcp") == first && read("warpcount.wcp") == second);

    sandbox.succeed(&format!("import {:?}", path("imports/nvbit.log")));
    assert!(read("warpcount.old.wcp") == second);
    fs::write(sandbox.path("warpcount.old.wcp"), SOURCE).unwrap();
    spares(&sandbox, "run ./app", "warpcount.old.wcp");
}

#[test]
fn each_rank_keeps_its_last_default_profile_and_a_chosen_name_keeps_none() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        assert!(outcome(sandbox.command("run ./app").env("RANK", "3")).status.success());
        sandbox.succeed("run -o named.wcp ./app");
    }
    assert_eq!(sandbox.files(), ["app", "named.wcp", "warpcount.old.rank3.wcp", "warpcount.rank3.wcp"]);
}

#[test]
fn a_data_set_goes_into_its_folder_and_does_not_replace_it() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run ./app");
    let folder = sandbox.path("set");
    fs::create_dir(&folder).unwrap();
    let held = fs::File::open(&folder).unwrap();
    for _ in 0..2 {
        let said = outcome(sandbox.command("export ../warpcount.wcp --to parquet -o .").current_dir(&folder));
        assert!(said.status.success(), "{said:#?}");
        assert_eq!(folder.metadata().unwrap().ino(), held.metadata().unwrap().ino());
        assert!(folder.join("rank=-1/process-0.parquet").is_file());
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
    sandbox.run("export --force --to parquet -o .").is_one_line(1, "which no export wrote");
    assert_eq!(sandbox.files(), ["app", "set", "warpcount.wcp"]);
}
