//! `run --every`: a profile of some launches, which says so wherever it goes.

use std::fs;
use std::io::Read;

use crate::sandbox::{Sandbox, until_waiting};

fn says_sample(text: &str) -> bool {
    text.contains("a sample, recorded with --every ")
}

#[test]
fn the_first_and_then_every_nth_selected_launch_of_each_kernel_is_counted_exactly() {
    let sandbox = Sandbox::new();
    sandbox.succeed("run --strict -o all.wcp ./app steps");
    sandbox.succeed("run --strict --every 16 --launches 3.. ./app steps");
    assert_eq!(sandbox.launches("launch"), ["3", "19", "35"]);
    let all = sandbox.export("all.wcp");
    assert_eq!(sandbox.launches("inst_executed"), [3, 19, 35].map(|launch| all[launch]["inst_executed"].clone()));

    sandbox.succeed("run --every 2 ./app");
    assert_eq!(sandbox.launches("launch"), ["0", "1"]);
    assert!(!says_sample(&sandbox.succeed("run --every 1 ./app").err));
    assert_eq!(sandbox.run("run --every 0 ./app").status.code(), Some(2));
}

#[test]
fn whatever_shows_a_sample_says_that_it_is_one() {
    let sandbox = Sandbox::new();
    assert!(says_sample(&sandbox.succeed("run --every 2 -o some.wcp ./app").err));
    sandbox.succeed("run -o all.wcp ./app");
    sandbox.succeed("merge all.wcp some.wcp -o both.wcp");
    for line in ["report", "report --view sass", "report --style nvprof", "export --to json", "html -o page.html"] {
        for (file, is_sample) in [("all.wcp", false), ("some.wcp", true), ("both.wcp", true)] {
            let said = sandbox.succeed(&format!("{line} {file}"));
            assert_eq!(says_sample(&(said.out + &said.err)), is_sample, "{line} {file}");
        }
    }
    let every = |flags| Vec::from_iter(sandbox.export(flags).into_iter().map(|row| row["every"].clone()));
    assert_eq!(every("both.wcp"), ["", "", "", "2", "2"]);
    assert_eq!([every("all.wcp --table kernels"), every("both.wcp --table kernels")], [["", ""], ["2", "2"]]);
    sandbox.succeed("export some.wcp --to callgrind -o callgrind.out");
    assert!(fs::read_to_string(sandbox.path("callgrind.out")).unwrap().contains("desc: Sample: one in 2 launches"));

    assert!(sandbox.succeed("diff all.wcp some.wcp").out.contains("the new profile is a sample (--every 2)"));
    assert_eq!(sandbox.run("diff some.wcp some.wcp --fail-above 1").status.code(), Some(1));
    sandbox.succeed("diff some.wcp some.wcp --fail-above 1 --lenient");
}

#[test]
fn a_recovered_sample_is_still_one() {
    let sandbox = Sandbox::new();
    let mut recorder = until_waiting(&mut sandbox.command_with_signals(&[], "run --every 2 ./app wait"));
    let input = recorder.stdin.take();
    recorder.kill().unwrap();
    recorder.wait().unwrap();
    drop(input);
    recorder.stdout.take().unwrap().read_to_string(&mut String::new()).unwrap();
    sandbox.succeed("recover");
    assert!(says_sample(&sandbox.succeed("report").out));
}
