//! Every path through the twin is the kernel's path, and its probes add up to the instructions on it.
//!
//! Each instruction gets an arbitrary weight, and each probe the weight that the twin's derivation then implies. What
//! a group's probes have counted, less what it has run, must not depend on its path, and must be 0 where it ends.

use warpcount_sass::encode::{self, BranchMode, Condition, hopper};
use warpcount_sass::{Flow, Guard};

use super::counting::Counting;
use super::filters::Filters;
use super::memory::MemoryProbes;
use super::{Pair, Violation, require};
use crate::blocks::may_fall_through;
use crate::endings::{Taking, is_unanimous, keeps_whole_warp};
use crate::roles::Role;

#[derive(Clone, Copy, Default, PartialEq)]
struct Group {
    balance: i64,
    /// Whether it has passed a probe that marks its row and sets up what later ones inherit.
    is_known: bool,
    /// The histogram for which it has counted rounds in a register.
    owes: Option<u32>,
}

impl Group {
    fn after(self, index: usize) -> Self {
        Self { balance: self.balance.wrapping_sub(weight(index)), ..self }
    }
}

fn weight(index: usize) -> i64 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) as i64
}

struct Walk<'w, 'p, 'a> {
    pair: &'w Pair<'p, 'a>,
    /// Without rounds to add, and with.
    seen: Vec<[Option<Group>; 2]>,
    todo: Vec<(usize, Group)>,
}

pub fn check(
    pair: &Pair<'_, '_>,
    counting: &Counting<'_, '_, '_>,
    filters: &Filters<'_, '_, '_, '_>,
    memory: &MemoryProbes,
) -> Result<(), Violation> {
    let derivation = &pair.twin.derivation;
    let mut weights = vec![0i64; derivation.histogram_count()];
    for (index, probes) in counting.claimed.iter().enumerate() {
        let sum = weights.get_mut(probes.active as usize).ok_or(Violation::Metadata("probe map"))?;
        *sum = sum.wrapping_add(weight(index));
    }
    let weights = derivation.column_weights(weights);

    let mut walk = Walk { pair, seen: vec![[None; 2]; pair.words.len()], todo: Vec::new() };
    walk.go(0, Some(0), 0, Group::default())?;
    for &entry in &pair.blocks.entries[1..] {
        let position = pair.twin.table + entry;
        walk.go(position, pair.jump_target(position)?, entry, Group::default())?;
    }
    while let Some((position, mut group)) = walk.todo.pop() {
        let Some(Role::Inserted(index)) = pair.role(position) else {
            walk.original(position, group)?;
            continue;
        };
        if let Some(probe) = counting.probes.get(&position) {
            let (weight, is_active) = (weights[probe.column], probe.guard == Guard::Always);
            require(is_active || weight == 0, position, "its lanes are not counted")?;
            let is_found = probe.marks_row || probe.column < pair.twin.dense || is_active && group.is_known;
            require(is_found, position, "a probe adds to a row that is not marked")?;
            require(group.is_known || !probe.inherits, position, "a probe inherits from another group")?;
            if probe.adds_rounds {
                let is_owed = group.owes.take() == Some(derivation.columns[probe.column].0);
                require(is_owed, position, "rounds go to the wrong histogram")?;
            } else {
                group.balance = group.balance.wrapping_add(weight);
            }
            group.is_known |= is_active && probe.marks_row;
        }
        if counting.rounds.contains(&position) {
            let histogram = counting.claimed[index as usize].active;
            let column = derivation.columns.iter().position(|each| each.0 == histogram);
            let is_alone = group.owes.replace(histogram).is_none_or(|owed| owed == histogram);
            require(is_alone && column.is_some(), position, "rounds go to the wrong histogram")?;
            group.balance = group.balance.wrapping_add(weights[column.unwrap_or_default()]);
        }
        // The group comes back among those that did not go aside, so nothing may rely on what it has set up there.
        if let Some(filter) = filters.led_back_to(position) {
            let is_known = walk.seen[filter].iter().flatten().all(|before| before.is_known);
            walk.go(position, Some(filter + 1), index as usize, Group { is_known, ..group })?;
            if pair.jump_target(position)?.is_none() {
                walk.go(position, Some(position + 1), index as usize, group)?;
            }
            continue;
        }
        if memory.is_call(position) {
            walk.go(position, Some(position + 1), index as usize, group)?;
            continue;
        }
        walk.inserted(position, index as usize, filters.has(position) || memory.has(position), group)?;
    }
    Ok(())
}

impl Walk<'_, '_, '_> {
    /// The kernel would now run the instruction `next`.
    fn go(&mut self, from: usize, to: Option<usize>, next: usize, group: Group) -> Result<(), Violation> {
        let to = to.filter(|&to| self.pair.role(to).map(Role::index) == Some(next));
        require(to.is_some(), from, "a path has the wrong target")?;
        let to = to.unwrap_or_default();
        match self.seen[to][usize::from(group.owes.is_some())].replace(group) {
            None => self.todo.push((to, group)),
            Some(known) => require(known == group, to, "its lanes are not counted on every path")?,
        }
        Ok(())
    }

    /// The group ends, and new ones go on.
    fn scatter(position: usize, group: Group) -> Result<Group, Violation> {
        require(group.balance == 0 && group.owes.is_none(), position, "its lanes are not counted")
            .map(|()| Group::default())
    }

    fn original(&mut self, position: usize, group: Group) -> Result<(), Violation> {
        let (pair, unit) = (self.pair, self.pair.unit);
        let index = pair.role(position).map_or(0, Role::index);
        let decoded = &unit.decoded[index];
        let stays_whole = match decoded.flow {
            Flow::Next | Flow::PrepareReconvergence { .. } | Flow::LoadAddress { .. } => true,
            Flow::Regroup if !pair.blocks.ends_block(index) => true,
            Flow::Branch { .. } => is_unanimous(unit, index) || position >= 2 && self.follows_vote(position, index),
            Flow::Call { conditional: false, .. } => decoded.guard == Guard::Always,
            _ => {
                keeps_whole_warp(unit, index)
                    && position > 0
                    && self.pair.is(position - 1, hopper::branch_unless_whole())
            }
        };
        let group = if stays_whole { group.after(index) } else { Self::scatter(position, group.after(index))? };
        if let (Flow::Branch { .. } | Flow::Call { .. }, Some(target)) = (decoded.flow, unit.relative_target(index)) {
            self.go(position, pair.target(position)?, target, group)?;
        }
        let is_call = matches!(decoded.flow, Flow::Call { .. });
        if index + 1 < unit.len() && may_fall_through(unit, index) {
            self.go(position, Some(position + 1), index + 1, if is_call { Group::default() } else { group })?;
        }
        Ok(())
    }

    /// With `is_test`, the word belongs to a filter or a screen, whose branches stand for no instruction of the kernel.
    fn inserted(&mut self, position: usize, index: usize, is_test: bool, group: Group) -> Result<(), Violation> {
        let (pair, unit, next) = (self.pair, self.pair.unit, Some(position + 1));
        let Some(target) = pair.target(position)? else { return self.go(position, next, index, group) };
        let (word, target) = (pair.words[position], Some(target));
        let outcomes = match word.branch_mode() {
            BranchMode::All | BranchMode::Any if is_test => [None, None],
            BranchMode::All | BranchMode::Any => self.stand_in(position, index)?,
            _ if pair.jump_target(position)?.is_some() => return self.go(position, target, index, group),
            // It follows a pointer, and so is the call.
            _ if unit.may_leave(index) => {
                let function = target.and_then(|target| pair.role(target)).map_or(0, Role::index);
                require(
                    unit.pieces.iter().any(|it| it.range.start == function),
                    position,
                    "a call has the wrong target",
                )?;
                self.go(position, target, function, Self::scatter(position, group.after(index))?)?;
                return self.go(position, next, index, group);
            }
            _ => [None, None],
        };
        for (to, outcome) in [target, next].into_iter().zip(outcomes) {
            self.go(position, to, outcome.unwrap_or(index), outcome.map_or(group, |_| group.after(index)))?;
        }
        Ok(())
    }

    /// Where the instruction would have led the lanes that take a `BRA.U`, and those that do not; `None` if it is
    /// still to run.
    fn stand_in(&self, position: usize, index: usize) -> Result<[Option<usize>; 2], Violation> {
        let (unit, control) = (self.pair.unit, self.pair.words[position].control());
        let (taking, original) = (Taking::of(unit, index), unit.words[index].control());
        // The second of a branch's two shortcuts is reached only through the first.
        let is_second = self.follows_shortcut(position, index);
        let waits = is_second || control.wait & original.wait == original.wait && control.stall >= original.stall;
        require(waits && !original.takes_scoreboard(), position, "a shortcut is too quick")?;
        let is_branch = matches!(unit.decoded[index].flow, Flow::Branch { .. }) && unit.words[index].is_plain_branch();
        let is_exit = matches!(unit.decoded[index].flow, Flow::Exit { .. });
        let stays = taking.single().map(|it| hopper::branch_if_any([it.negation(), Condition::TRUE]));
        if (is_branch || is_exit) && self.pair.is(position, hopper::branch_if_any(taking.0)) {
            Ok([None, Some(index + 1)])
        } else if is_branch && self.pair.is(position, hopper::branch_if_all(taking.0)) {
            Ok([unit.relative_target(index), None])
        } else {
            let is_negated = (is_branch || is_exit) && stays.is_some_and(|stays| self.pair.is(position, stays));
            require(is_negated, position, "a shortcut has the wrong condition")?;
            // A group that exits whole still has to run the `EXIT`, which has no target.
            Ok([None, unit.relative_target(index)])
        }
    }

    /// Whether the shortcut for groups that all take the branch comes before, with only probes in between.
    fn follows_shortcut(&self, position: usize, index: usize) -> bool {
        let pair = self.pair;
        let first = hopper::branch_if_all(Taking::of(pair.unit, index).0);
        let mut earlier = (0..position).rev().take_while(|&at| pair.role(at) == Some(Role::Inserted(index as u32)));
        earlier.find(|&at| pair.target(at).is_ok_and(|target| target.is_some())).is_some_and(|at| pair.is(at, first))
    }

    /// Whether groups that disagree on the branch have been sent elsewhere.
    fn follows_vote(&self, position: usize, index: usize) -> bool {
        let guard = self.pair.decode(position - 1).map(|decoded| decoded.guard);
        let (Ok(Guard::Lane { predicate, .. }), Some(condition)) = (guard, Taking::of(self.pair.unit, index).single())
        else {
            return false;
        };
        self.pair.is(position - 1, encode::branch().guarded(Condition::is_not(predicate)))
            && self.pair.is(position - 2, encode::agree(predicate, condition))
    }
}
