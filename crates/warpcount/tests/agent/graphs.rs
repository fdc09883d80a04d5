//! Graphs share their stream's slot with plain launches, and each kernel of each replay has its own counts.

use warpcount_gpu_check::invariants;

use crate::{Run, describe};

const UNRECORDED: [(&str, &str); 1] = [("MOCK_UNRECORDED", "1")];

fn launches_apart(run: &Run) -> usize {
    assert!(run.output.status.success(), "{}", run.said());
    invariants::launches_are_apart(&run.table("launches"), &run.table("instructions")).unwrap()
}

#[test]
fn small_and_large_graphs_take_turns_and_follow_their_updates() {
    assert_eq!(launches_apart(&Run::new(&["--strict"], &UNRECORDED, &["graphs"])), 1 + 6 * 2 + 3 + 2 * 73);
}

/// The fifth replay of the small graph is recorded, and must have had the updates that came while others were left out.
#[test]
fn every_counts_plain_launches_by_kernel_and_replays_by_graph() {
    let run = Run::new(&["--strict", "--every=2"], &UNRECORDED, &["graphs"]);
    assert_eq!(launches_apart(&run), 2 + 3 * 2 + 73);
    let grids = describe(&run.table("launches"), "grid");
    let expected = ["0 1x1x1", "1 2x1x1", "2 1x1x1", "6 2x1x1", "7 3x1x1", "8 1x1x1"];
    assert_eq!(grids[..6], expected);
    assert_eq!(grids[79..], ["84 2x1x1", "85 5x1x1"]);
    assert!(run.said().contains("a sample, recorded with --every 2"), "{}", run.said());
}

#[test]
fn each_execution_in_a_conditional_node_is_a_launch_and_moves_no_other_number() {
    let run = Run::new(&["--strict"], &UNRECORDED, &["conditional"]);
    assert_eq!(launches_apart(&run), 10);
    let late = (0..6).map(|index| format!("100000000000{index} 35x1x1"));
    let own = ["0 33x1x1", "1 5x1x1", "3 5x1x1", "5 6x1x1"].map(String::from);
    assert_eq!(describe(&run.table("launches"), "block"), Vec::from_iter(own.into_iter().chain(late)));
}

#[test]
fn a_conditional_node_is_chosen_by_its_own_number() {
    let run = Run::new(&["--strict", "--launches=4"], &UNRECORDED, &["conditional"]);
    assert_eq!(launches_apart(&run), 3);
}
