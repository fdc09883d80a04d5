//! Charges each inactive lane to the branch or exit that made it so.
//!
//! A block with fewer active lanes than its dominator has lost them between the two: to the dominator's last
//! instruction or, if the block heads a loop, to the lanes that left the loop. A block with more has got the latest of
//! those back. Lanes that were missing from the start belong to no instruction.

use std::collections::{BTreeMap, HashSet};

use super::WARP_LANES;
use super::flow::{Flow, ROOT};
use super::kernel::{Subject, heaviest};
use super::step::{Step, Transfer};

/// A smaller difference in the mean lanes of two blocks is shared among the known causes. It bounds their number.
const LEAST_DROP: f64 = 0.05;

/// What one instruction's splits have cost.
#[derive(Clone, Copy, Default)]
pub(super) struct Loss {
    pub slots: f64,
    /// The lanes that it idled, counted once for each time that a warp worked on without them.
    pub idled_lanes: f64,
    /// The slots of the code that ran without them, and the active lanes in those slots.
    pub affected_slots: f64,
    pub affected_lanes: f64,
}

/// How many of a block's lanes one step has idled, on average.
#[derive(Clone, Copy)]
struct Debt {
    /// `None` for lanes that no instruction is known to have idled.
    step: Option<usize>,
    lanes: f64,
}

/// By step.
pub(super) fn losses(subject: &Subject<'_>, flow: &Flow) -> BTreeMap<usize, Loss> {
    let mut losses = BTreeMap::<_, Loss>::new();
    // For each block, in the order in which they arose.
    let mut debts = vec![Vec::<Debt>::new(); flow.blocks.len()];
    for &id in &flow.order[1..] {
        let block = &flow.blocks[id];
        let first = &subject.steps[block.steps.start];
        let mut own = debts[block.dominator].clone();
        let (before, idle) = (own.iter().map(|debt| debt.lanes).sum::<f64>(), WARP_LANES - first.lanes());
        let culprit = (idle - before >= LEAST_DROP).then(|| culprit(subject, flow, id)).flatten();
        if let Some(step) = culprit {
            if let Some(latest) = own.last_mut().filter(|latest| latest.step == culprit) {
                latest.lanes += idle - before;
            } else {
                own.push(Debt { step: culprit, lanes: idle - before });
                // Where the ways of a branch meet, lanes that arrive apart have been counted on those ways.
                if !block.is_join() || flow.loops.contains_key(&id) {
                    losses.entry(step).or_default().idled_lanes += (idle - before) * first.slots();
                }
            }
        } else if idle < before {
            repay(&mut own, before - idle);
        } else if before >= LEAST_DROP {
            // No warp was split: this way was taken by those that had lost the most lanes already.
            own.iter_mut().for_each(|debt| debt.lanes *= idle / before);
        } else if idle >= LEAST_DROP {
            own = vec![Debt { step: None, lanes: idle }];
        }
        let slots = first.slots() * block.steps.len() as f64;
        for debt in &own {
            let Some(step) = debt.step else { continue };
            let loss = losses.entry(step).or_default();
            loss.slots += slots * debt.lanes / WARP_LANES;
            loss.affected_slots += slots;
            loss.affected_lanes += slots * first.lanes();
        }
        debts[id] = own;
    }
    losses
}

/// The latest debts first.
fn repay(debts: &mut Vec<Debt>, mut returned: f64) {
    while let Some(latest) = debts.last_mut() {
        if latest.lanes - returned >= LEAST_DROP {
            latest.lanes -= returned;
            return;
        }
        returned = (returned - latest.lanes).max(0.0);
        debts.pop();
    }
}

/// The step that is why a block has fewer lanes than its dominator.
fn culprit(subject: &Subject<'_>, flow: &Flow, block: usize) -> Option<usize> {
    let worst = |blocks: &[usize], weigh: fn(&Step<'_>) -> f64| {
        let lasts = blocks.iter().filter(|&&block| block != ROOT).map(|&block| flow.blocks[block].steps.end - 1);
        heaviest(lasts.map(|last| (last, weigh(&subject.steps[last]))).filter(|&(_, weight)| weight > 0.0))
    };
    let before = || worst(&[flow.blocks[block].dominator], splits);
    let Some(body) = flow.loops.get(&block) else { return before() };
    let mut members = Vec::from_iter(body.iter().copied());
    members.sort_unstable();
    let exits = Vec::from_iter(members.iter().copied().filter(|&member| leaves(subject, flow, member, body)));
    worst(&exits, splits).or_else(before).or_else(|| worst(&exits, hidden_splits)).or_else(|| worst(&members, splits))
}

/// The lanes that stay in a loop are the active ones of its next trip, so histograms do not show its splits. This is 1
/// if nothing else tells, and the step's lanes did not all decide alike.
fn hidden_splits(step: &Step<'_>) -> f64 {
    let is_mixed = (1..step.totals.thread_inst_executed).contains(&step.totals.thread_inst_executed_true);
    let has_lane_guard = step.guard().is_some_and(|guard| guard.starts_with('P'));
    f64::from(step.counts.branch.is_none() && is_mixed && has_lane_guard)
}

/// Whether some lanes leave a loop at the end of one of its blocks.
pub(super) fn leaves(subject: &Subject<'_>, flow: &Flow, block: usize, body: &HashSet<usize>) -> bool {
    let block = &flow.blocks[block];
    match subject.steps[block.steps.end - 1].transfer {
        Transfer::Exit | Transfer::Return => true,
        Transfer::Jump(_) => block.successors.iter().any(|successor| !body.contains(successor)),
        Transfer::Onward | Transfer::Call(_) => false,
    }
}

/// How many executions of a step split their warp, as far as is known. It only has to rank steps.
fn splits(step: &Step<'_>) -> f64 {
    match (step.transfer, known_splits(step)) {
        (Transfer::Onward, _) => 0.0,
        (_, Some(splits)) => splits as f64,
        (Transfer::Jump(None) | Transfer::Call(None), _) if !step.has_modifier("ABS") => step.slots(),
        _ if step.has_second_condition() => step.slots(),
        _ => 0.0,
    }
}

/// The exact number if the engine followed the branch. Otherwise the least number, if there were any: had no warp been
/// split, each execution with some true lanes would be in the same bin of both histograms.
pub(super) fn known_splits(step: &Step<'_>) -> Option<u64> {
    step.counts.branch.map(|branch| branch.divergent).or_else(|| {
        let bins = step.counts.predicate.as_ref()?.bins().filter(|&(lanes, _)| lanes != 0);
        let excess = bins.map(|(lanes, count)| count.saturating_sub(step.counts.active.0[lanes]));
        Some(excess.fold(0, u64::saturating_add)).filter(|&splits| splits != 0)
    })
}
