//! What becomes of a group of lanes at the end of each block.
//!
//! While a group stays whole, what flows into a block flows out of it, and most blocks need no probe. So wherever a
//! group may part or meet another, a shortcut first asks whether it will. Only then does the original instruction run,
//! out of line and between probes.

use warpcount_sass::encode::{BranchMode, Condition};
use warpcount_sass::{Flow, Guard};

use crate::blocks::{Blocks, may_fall_through};
use crate::budget::Budget;
use crate::liveness::Liveness;
use crate::pending::Pending;
use crate::scratch::dead_predicate;
use crate::unit::Unit;

/// Blocks are named by their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The group goes on into the next block.
    Falls,
    /// It jumps, or calls a fixed address.
    Jumps(usize),
    /// It takes a branch whole or not at all.
    Chooses(usize),
    /// A branch that lanes may disagree on. With `vote`, a dead predicate, the shortcut needs no `BRA.U`.
    Splits { target: usize, vote: Option<u8> },
    /// A guarded `EXIT`, whose shortcut is for groups that all stay or all leave.
    Thins,
    /// A place where groups meet, whose shortcut is for a warp that is whole.
    Meets,
    /// Anything else: the group ends here, and those that go on are counted afresh.
    Scatters,
}

impl Ending {
    /// Whether the original instruction stands out of line.
    pub fn has_shortcut(self) -> bool {
        matches!(self, Ending::Splits { .. } | Ending::Thins | Ending::Meets)
    }

    /// Whether a whole group may go on into the next block.
    pub fn falls(self) -> bool {
        !matches!(self, Ending::Jumps(_) | Ending::Scatters)
    }

    /// Whether a whole group has a choice between going on into the next block and jumping or exiting.
    pub fn is_two_way(self) -> bool {
        matches!(self, Ending::Chooses(_) | Ending::Splits { .. } | Ending::Thins)
    }

    /// Where a whole group may jump.
    pub fn target(self) -> Option<usize> {
        match self {
            Ending::Jumps(target) | Ending::Chooses(target) | Ending::Splits { target, .. } => Some(target),
            _ => None,
        }
    }
}

/// What a lane needs to take a branch: its guard, and the predicate operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Taking(pub [Condition; 2]);

impl Taking {
    pub fn of(unit: &Unit<'_>, index: usize) -> Self {
        Self([Condition::of(unit.decoded[index].guard), unit.words[index].condition()])
    }

    /// The one condition that matters, if there are not two.
    pub fn single(self) -> Option<Condition> {
        match self.0 {
            [Condition::TRUE, only] | [only, Condition::TRUE] => Some(only),
            _ => None,
        }
    }

    pub fn depends_on_lane(self) -> bool {
        let is_never_taken = self.0.contains(&Condition::TRUE.negation());
        !is_never_taken && self.0.iter().any(|condition| condition.predicate != Condition::TRUE.predicate)
    }
}

/// Whether all active lanes take the `BRA` or none does.
pub fn is_unanimous(unit: &Unit<'_>, index: usize) -> bool {
    match unit.words[index].branch_mode() {
        BranchMode::Each | BranchMode::EachIfDiverged => !Taking::of(unit, index).depends_on_lane(),
        BranchMode::All | BranchMode::Any | BranchMode::Diverged | BranchMode::Converged => true,
    }
}

/// Whether the instruction leaves a warp whole if it arrives whole.
pub fn keeps_whole_warp(unit: &Unit<'_>, index: usize) -> bool {
    let decoded = &unit.decoded[index];
    match decoded.mnemonic {
        "BREAK" => true,
        "BAR" => decoded.guard == Guard::Always,
        // A mask in a register may differ between lanes.
        "BSYNC" | "YIELD" | "WARPSYNC" => {
            decoded.guard == Guard::Always && decoded.flow == Flow::Regroup && decoded.reads.is_empty()
        }
        _ => false,
    }
}

pub fn endings(
    unit: &Unit<'_>,
    blocks: &Blocks,
    budget: &Budget,
    liveness: &Liveness<'_>,
    pending: &[Pending],
) -> Vec<Ending> {
    let ending = |number: usize| {
        let last = blocks.all[number].range.end - 1;
        let (decoded, word) = (&unit.decoded[last], unit.words[last]);
        let target = || blocks.successors(number)[0];
        // A shortcut that stands for the instruction does nothing but lead on.
        let is_replaceable = !word.control().takes_scoreboard();
        let is_copyable = || !unit.relocations.contains_key(&last);
        let is_always = decoded.guard == Guard::Always;
        match decoded.flow {
            Flow::Branch { conditional: false, .. } | Flow::Call { conditional: false, .. } if is_always => {
                Ending::Jumps(target())
            }
            _ if last + 1 == unit.len() || !may_fall_through(unit, last) => Ending::Scatters,
            Flow::Next | Flow::PrepareReconvergence { .. } | Flow::LoadAddress { .. } => Ending::Falls,
            Flow::Branch { .. } if is_unanimous(unit, last) => Ending::Chooses(target()),
            Flow::Branch { .. } if is_replaceable && word.is_plain_branch() && is_copyable() => {
                let taken = liveness.on_entry(number + 1) | liveness.on_entry(target()) | decoded.reads;
                let vote = dead_predicate(taken | pending[number + 1].all() | budget.withheld);
                match (budget.has_unanimous_branches, Taking::of(unit, last).single().and(vote)) {
                    (true, _) => Ending::Splits { target: target(), vote: None },
                    (false, Some(_)) => Ending::Splits { target: target(), vote },
                    (false, None) => Ending::Scatters,
                }
            }
            _ if !budget.has_unanimous_branches => Ending::Scatters,
            Flow::Exit { conditional: false } if is_replaceable && decoded.guard.register().is_some() => Ending::Thins,
            Flow::Regroup if keeps_whole_warp(unit, last) && is_copyable() => Ending::Meets,
            _ => Ending::Scatters,
        }
    };
    (0..blocks.real().len()).map(ending).collect()
}
