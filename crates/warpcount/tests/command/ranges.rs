//! Programs that misplace their marks for the profiler: its start and stop, and NVTX ranges.

use std::time::{Duration, Instant};

use warpcount_testkit::{GOLDEN_FLAGS, executable, files_under};

use crate::sandbox::Sandbox;

fn with_program() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(executable("programs/careless_marks.cu", GOLDEN_FLAGS), sandbox.path("marks")).unwrap();
    sandbox
}

fn path_of_depth(depth: usize) -> String {
    Vec::from_iter((0..depth).map(|step| format!("step {step}"))).join(" > ")
}

#[test]
fn a_program_that_left_out_all_its_launches_is_told_how() {
    let sandbox = with_program();
    sandbox.run("run ./marks started-late 5").is_one_line(0, "made 5 launches before its first cudaProfilerStart");
    sandbox.run("run ./marks never-started 5").is_one_line(0, "made its launches after cudaProfilerStop");
    sandbox.run("run ./marks started-late 0").is_one_line(0, "launched no CUDA kernel");
    assert_eq!(sandbox.files(), ["app", "marks"]);
}

#[test]
fn ranges_that_are_never_closed_cost_little() {
    let sandbox = with_program();
    for mistake in ["never-popped", "never-ended"] {
        let time = |mistake| {
            let start = Instant::now();
            let script = format!("./marks {mistake} 20000; rm -rf spool; cp -a $WARPCOUNT_SPOOL spool");
            sandbox.succeed(&format!("run --strict sh -c '{script}'"));
            start.elapsed()
        };
        let usual = time("none");
        let taken = time(mistake);
        let spooled: u64 = files_under(&sandbox.path("spool")).iter().map(|file| file.metadata().unwrap().len()).sum();
        assert!(spooled < 20_000 * 200, "{mistake}: {spooled} bytes");
        assert!(taken < 5 * usual + Duration::from_secs(5), "{mistake}: {taken:?}, and without it {usual:?}");

        let ranges =
            |launches| sandbox.export(&format!("--launches {launches}")).into_iter().map(|row| row["ranges"].clone());
        assert!(ranges("..70").eq((1..=70).map(path_of_depth)));
        assert!(ranges("1022..1025").eq([1023, 1024, 1024].map(path_of_depth)));
        assert!(ranges("19999").eq([path_of_depth(1024)]));
    }
    sandbox.succeed("run --range 'step 19997' ./marks never-popped 20000");
    assert_eq!(sandbox.launches("launch"), ["19997", "19998", "19999"]);
}
