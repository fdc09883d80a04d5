//! Launches wait for a drain together, and none is lost for that.

use warpcount_gpu_check::invariants;

use crate::{Run, describe};

#[test]
fn batched_launches_keep_their_own_counts_whatever_becomes_of_their_stream() {
    let run = Run::new(&["--strict"], &[], &["many"]);
    assert!(run.output.status.success(), "{}", run.said());
    assert_eq!(invariants::launches_are_apart(&run.table("launches"), &run.table("instructions")).unwrap(), 73);
}

#[test]
fn launches_that_nobody_waits_for_survive_a_kill_an_exec_and_the_end_of_their_context() {
    for (ending, is_orderly) in [("idle", false), ("exec", true), ("release", true)] {
        let run = Run::new(&["--strict"], &[("MOCK_UNRECORDED", "1")], &[ending]);
        assert_eq!(describe(&run.table("launches"), "uncounted"), ["0 ", "1 ", "2 "], "{ending}");
        assert_eq!(run.output.status.success(), is_orderly, "{ending}: {}", run.said());
    }
}

#[test]
fn launches_that_are_drained_aside_and_in_line_get_their_counts_once() {
    let run = Run::new(&["--strict"], &[("MOCK_UNRECORDED", "1")], &["held"]);
    assert!(run.output.status.success(), "{}", run.said());
    assert_eq!(invariants::launches_are_apart(&run.table("launches"), &run.table("instructions")).unwrap(), 271);
}

/// Only the last launch that finished is lost, since no later one has started to show that it did.
#[test]
fn finished_launches_survive_a_kill_while_their_drain_is_far_off() {
    let run = Run::new(&[], &[("MOCK_UNRECORDED", "1")], &["held-and-killed"]);
    assert_eq!(invariants::launches_are_apart(&run.table("launches"), &run.table("instructions")).unwrap(), 71 + 39);
}

#[test]
fn counts_of_more_than_forty_bits_arrive_whole() {
    let counts = |fault| {
        let launches = Run::new(&["--strict"], &[("MOCK_FAULT", fault)], &[]).table("launches");
        let launch = launches.rows().next().unwrap();
        ["thread_inst_executed", "sm__inst_executed.max"].map(|column| launch[column].parse::<u64>().unwrap())
    };
    assert_eq!(counts("huge"), counts("none").map(|count| count << 45));
}

#[test]
fn a_stream_that_stays_busy_with_work_that_is_not_counted_loses_no_launch_at_exit() {
    let run = Run::new(&["--strict", "--launches=..3"], &[("MOCK_UNRECORDED", "1")], &["blocked"]);
    assert!(run.output.status.success(), "{}", run.said());
    assert_eq!(describe(&run.table("launches"), "uncounted"), ["0 ", "1 ", "2 "]);
}

/// The client also captures a graph on the way, and destroys a stream.
#[test]
fn every_leaves_launches_out_and_keeps_their_numbers() {
    let run = Run::new(&["--strict", "--every=24"], &[("MOCK_UNRECORDED", "1")], &["many"]);
    assert!(run.output.status.success(), "{}", run.said());
    assert_eq!(describe(&run.table("launches"), "block"), ["0 33x1x1", "24 24x1x1", "48 48x1x1", "72 4x1x1"]);
}
