//! The runtime's calls behave as CUDA's do.

use std::process::Command;

use warpcount_testkit::GOLDEN_FLAGS;

use crate::run::{Run, program};

fn scene(name: &str) -> Run {
    Run::new(&[], &program("calls.cu", GOLDEN_FLAGS), &[name]).ok()
}

fn checks_itself(name: &str) {
    assert!(scene(name).launches("uncounted").iter().all(String::is_empty));
}

for_each!(checks_itself: memory variables streams waiting counted_waiting callbacks pools capture graph_editing attributes);

#[test]
fn a_capture_forbids_what_its_mode_says() {
    Run::new(&[], &program("capture_modes.cu", GOLDEN_FLAGS), &[]).ok();
}

#[test]
fn a_graph_launch_counts_each_enabled_kernel_node() {
    assert_eq!(scene("graphs").launches("launch"), ["0", "1", "2", "3", "4"]);
}

#[test]
fn a_failed_assertion_is_the_programs_to_handle() {
    let run = scene("errors");
    run.says("block: [0,0,0], thread: [0,0,0] Assertion `n == 1` failed.");
    assert_eq!(run.launches("uncounted"), ["", "failed assertion"]);
}

#[test]
fn a_reset_makes_the_device_new() {
    assert_eq!(scene("resets").launches("uncounted"), ["", "failed assertion", ""]);
}

#[test]
fn a_trap_ends_the_launches_behind_it() {
    assert_eq!(scene("trapping").launches("uncounted"), ["trap", "an earlier kernel had failed"]);
}

#[test]
fn the_first_refused_launch_is_mentioned() {
    let run = scene("unchecked");
    run.says("a launch of speak was refused, as on a GPU: the block [2048, 1, 1] is");
    assert_eq!(run.err.matches("refused").count(), 1);
}

#[test]
fn a_program_may_end_without_waiting_for_its_kernels() {
    let run = Run::new(&[], &program("calls.cu", GOLDEN_FLAGS), &["leaving"]);
    assert_eq!((run.code, run.out.as_str()), (Some(0), "leaving: ok\n0xbeef (null) %y 1099511627776 ab\n"));
    assert_eq!(Vec::from_iter(run.launches("uncounted").iter().map(String::is_empty)), [false, true]);
}

#[test]
fn a_program_may_ignore_its_children() {
    let empty = tempfile::tempdir().unwrap();
    let cache = empty.path().join("cache");
    let (variables, through_ptx) = ([("WARPCOUNT_CACHE", cache.as_os_str())], ["--strict", "--arch", "sm_120"]);
    Run::with_environment(&variables, &through_ptx, &program("calls.cu", GOLDEN_FLAGS), &["careless_parent"]).ok();
}

#[test]
fn errors_are_worded_as_by_nvidias_runtime() {
    let calls = program("calls.cu", GOLDEN_FLAGS);
    let native = Command::new(&calls).arg("texts").output().unwrap();
    assert_eq!(scene("texts").out, String::from_utf8(native.stdout).unwrap());
}

#[test]
fn kernels_print_when_the_host_synchronises() {
    assert_eq!(scene("printing").out, "host\nkernel 1\nsynchronised\nprinting: ok\n");
}

#[test]
fn a_child_forked_before_the_first_call_has_a_device_of_its_own() {
    assert_eq!(scene("forks").launches("launch"), ["0", "0", "1"]);
}
