//! Early exits, divergent branches and divergent loops: the instructions that idle lanes, one finding for each line.

use std::collections::BTreeMap;

use warpcount_metrics::figures::{counted, grouped};

use super::flow::Flow;
use super::idle_lanes::{Loss, known_splits, leaves, losses};
use super::kernel::{Subject, heaviest};
use super::step::{Step, Transfer};
use super::{Finding, Kind, WARP_LANES};

/// In percent.
const LEAST_SHARE: f64 = 10.0;
/// To let one lane write a warp's result is as it should be, unless that is much of the work.
const LEAST_LEADER_SHARE: f64 = 30.0;
/// A loss of less than one warp in each launch, or at the edge of a grid, is the tail of the data. That holds unless a
/// few lanes then work on for this many slots in each launch, and for [`LARGEST_TAIL_SHARE`] of the kernel's.
const LONGEST_TAIL: f64 = 2_000.0;
const LARGEST_TAIL_SHARE: f64 = 50.0;
/// A side of a branch that exits within this many instructions is an early exit, such as `{ *out = 0; return; }`.
const LONGEST_FAREWELL: usize = 8;

pub(super) fn find(subject: &Subject<'_>) -> Vec<Finding> {
    let flow = Flow::of(subject);
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for (index, loss) in losses(subject, &flow) {
        let step = &subject.steps[index];
        if !step.is_foreign {
            // An instruction without a line stands alone.
            lines.entry(step.line().ok_or(index)).or_default().push((index, loss));
        }
    }
    lines.values().filter_map(|culprits| judge(subject, &flow, culprits)).collect()
}

/// Unrolling and inlining make several instructions of one condition.
fn judge(subject: &Subject<'_>, flow: &Flow, culprits: &[(usize, Loss)]) -> Option<Finding> {
    let slots = culprits.iter().map(|(_, loss)| loss.slots).sum();
    let share = subject.share(slots);
    if share < LEAST_SHARE {
        return None;
    }
    let (index, loss) = heaviest(culprits.iter().map(|&culprit| (culprit, culprit.1.slots)))?;
    let (step, block) = (&subject.steps[index], flow.blocks.partition_point(|block| block.steps.end <= index));
    let (kind, launches) = (kind(subject, flow, block), subject.launches.count as f64);
    let is_edge =
        kind == Kind::EarlyExit && known_splits(step).is_some_and(|it| it as f64 <= subject.launches.edge_warps);
    let is_tail = is_edge || loss.idled_lanes < (WARP_LANES - 0.5) * launches;
    if is_tail && (share < LARGEST_TAIL_SHARE || slots < LONGEST_TAIL * launches) {
        return None;
    }
    let (least_share, what, remedy) = match kind {
        Kind::DivergentLoop => (
            LEAST_SHARE,
            "Lanes leave this loop at different times and wait for the last",
            "Even out the trips within a warp: sort the items by their length, let a warp share each long item, or \
             let a lane that has finished take the next.",
        ),
        _ if has_leader(subject, flow, block) => (
            LEAST_LEADER_SHARE,
            "One lane of the warp works on alone from here",
            "Let the lanes share that work, with shuffles if they must combine results, or give each lane an item of \
             its own.",
        ),
        Kind::EarlyExit => (
            LEAST_SHARE,
            "Some lanes exit here while the others work on",
            "Give the work to neighbouring threads, so that whole warps exit: change how threads map to elements, or \
             gather the live elements first.",
        ),
        _ => (
            LEAST_SHARE,
            "Lanes of one warp go different ways here, and each way runs while the others wait",
            "Make the condition the same across a warp: sort or partition the data by it, or derive it from \
             threadIdx.x / 32. Move what the ways share out of them.",
        ),
    };
    if share < least_share {
        return None;
    }
    let lanes = loss.affected_lanes / loss.affected_slots;
    let evidence = format!("{what}. {}The code that it governs ran with {lanes:.1} of 32 lanes.", frequency(step));
    Some(subject.finding(kind, slots, Some(index), evidence, remedy))
}

fn frequency(step: &Step<'_>) -> String {
    let Some(splits) = known_splits(step) else { return String::new() };
    let executions = step.totals.inst_executed;
    let bound = if step.counts.branch.is_some() || splits == executions || is_exact(step) { "" } else { "at least " };
    format!("It split the warp in {bound}{} of {}. ", grouped(splits), counted(executions, "execution", "executions"))
}

/// With the same active lanes every time, the predicate histogram tells every split.
fn is_exact(step: &Step<'_>) -> bool {
    step.counts.active.bins().count() == 1
}

/// Whether a block's last instruction sends one lane to work, and the others nowhere.
fn has_leader(subject: &Subject<'_>, flow: &Flow, block: usize) -> bool {
    let sides = flow.blocks[block].successors.iter().map(|&side| &flow.blocks[side]).filter(|side| !side.is_join());
    let mut lanes = sides.map(|side| subject.steps[side.steps.start].lanes()).peekable();
    lanes.peek().is_some() && lanes.all(|lanes| lanes == 1.0)
}

/// Of a block's last instruction.
fn kind(subject: &Subject<'_>, flow: &Flow, block: usize) -> Kind {
    let is_recursion = |head: usize| subject.steps[flow.blocks[head].steps.start].is_entry();
    let mut loops = flow.loops.iter().filter(|&(&head, body)| body.contains(&block) && !is_recursion(head));
    let sides: Vec<_> = flow.blocks[block].successors.iter().map(|&side| farewell(subject, flow, side)).collect();
    let one_side_exits = matches!(sides[..], [Some(_), None] | [None, Some(_)] | [Some(0), _] | [_, Some(0)]);
    if loops.any(|(_, body)| leaves(subject, flow, block, body)) || skips_unrolled_loop(subject, flow, block) {
        Kind::DivergentLoop
    } else if one_side_exits || subject.steps[flow.blocks[block].steps.end - 1].transfer == Transfer::Exit {
        Kind::EarlyExit
    } else {
        Kind::DivergentBranch
    }
}

/// An unrolled loop begins with a branch that sends short trips straight to its remainder, all on the loop's line.
fn skips_unrolled_loop(subject: &Subject<'_>, flow: &Flow, block: usize) -> bool {
    let last_line = |block: usize| subject.steps[flow.blocks[block].steps.end - 1].line();
    let line = last_line(block);
    // The remainder asks whether any trips are left, once the lanes have met again.
    let is_remainder = |&side: &usize| {
        let rest = subject.steps[flow.blocks[side].steps.start..].iter();
        let branch = rest.take(LONGEST_FAREWELL).find(|step| step.transfer != Transfer::Onward);
        flow.blocks[side].is_join() && branch.is_some_and(|step| step.guard().is_some() && step.line() == line)
    };
    line.is_some()
        && flow.blocks[block].successors.iter().any(is_remainder)
        && flow
            .loops
            .values()
            .any(|body| body.iter().any(|&it| last_line(it) == line && leaves(subject, flow, it, body)))
}

/// How many instructions do work on a short, straight way to an exit. A way that the other side joins may do none.
fn farewell(subject: &Subject<'_>, flow: &Flow, mut block: usize) -> Option<usize> {
    let (mut work, mut joined) = (0, false);
    for _ in 0..LONGEST_FAREWELL {
        let steps = &subject.steps[flow.blocks[block].steps.clone()];
        joined |= flow.blocks[block].is_join();
        match steps.iter().filter(|step| step.is_work()).count() {
            1.. if joined => return None,
            more => work += more,
        }
        match flow.blocks[block].successors[..] {
            [] if steps.last()?.family() == "EXIT" && work <= LONGEST_FAREWELL => return Some(work),
            [next] if steps.last()?.family() != "EXIT" => block = next,
            _ => return None,
        }
    }
    None
}
