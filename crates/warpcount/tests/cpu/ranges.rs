//! NVTX ranges and the profiler's switch.

use warpcount_testkit::GOLDEN_FLAGS;

use crate::run::{Run, program, shared_library};

fn run(flags: &[&str], arguments: &[&str]) -> Run {
    Run::new(flags, &program("ranges.cu", GOLDEN_FLAGS), arguments)
}

const RANGES: [&str; 4] = ["", "epoch > aten::linear, seq = 1 > sort", "epoch > größe", "sort"];

#[test]
fn launches_carry_their_ranges() {
    assert_eq!(run(&[], &[]).launches("ranges"), RANGES);
}

#[test]
fn a_range_limits_what_is_recorded() {
    assert_eq!(run(&["--range", "epoch"], &[]).launches("launch"), ["1", "2"]);
    assert_eq!(run(&["--range", "aten::linear"], &[]).launches("launch"), ["1"]);
}

#[test]
fn start_and_stop_limit_what_is_recorded() {
    assert_eq!(run(&[], &["switch"]).launches("launch"), ["1", "2"]);
}

#[test]
fn the_users_own_tool_still_hears_everything() {
    let tool = shared_library("ranges.cu", &["-DTOOL", "-cudart=shared"]);
    let variables = [("NVTX_INJECTION64_PATH", tool.as_os_str())];
    let run = Run::with_environment(&variables, &[], &program("ranges.cu", GOLDEN_FLAGS), &[]);
    assert_eq!(run.out, "pushed aten::linear, seq = 1\nended 77\nmarked done\n");
    assert_eq!(run.launches("ranges"), RANGES);
}
