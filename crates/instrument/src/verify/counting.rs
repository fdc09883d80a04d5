//! Each column is filled by one probe, and the probe of a guard sees the value that its instructions see.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use warpcount_sass::encode::{MEMORY_OFFSET, hopper};
use warpcount_sass::{Decoded, Flow, Guard, Register, RegisterSet, Word};
use warpcount_spool::{GuardProbe, Probes};

use super::filters::Filters;
use super::{Inserted, Pair, Run, Violation, require};
use crate::blocks::Block;
use crate::derivation::Histogram;
use crate::twin::COUNTER_BYTES;

/// Negates the predicate that a vote counts.
const VOTE_NEGATED: u32 = 90;

/// What a probe's own instructions say of it.
pub struct Probe {
    pub column: usize,
    before: usize,
    pub guard: Guard,
    pub marks_row: bool,
    /// Whether it takes its row or its lane from an earlier probe.
    pub inherits: bool,
    /// Whether it adds the rounds of a loop, and clears them.
    pub adds_rounds: bool,
}

/// A guard that the kernel has used, and whose probe is still to come.
pub struct LateGuard {
    pub predicate: Register,
    pub probe_before: usize,
    /// The positions from that use to the probe.
    pub span: RangeInclusive<usize>,
}

pub struct Counting<'c, 'p, 'a> {
    pair: &'c Pair<'p, 'a>,
    pub claimed: Vec<Probes>,
    /// By the position of the instruction that adds.
    pub probes: HashMap<usize, Probe>,
    /// The positions at which a loop counts a round.
    pub rounds: HashSet<usize>,
    /// For each histogram, the position of its probe.
    probe_of: Vec<Option<usize>>,
}

impl Inserted {
    /// Whether it is that instruction, but for its control.
    pub(super) fn is(&self, word: Word) -> bool {
        self.word == word.with_control(self.word.control())
    }

    pub(super) fn counts_round(&self) -> bool {
        let Decoded { reads, writes, .. } = self.decoded;
        matches!((writes.iter().next(), (reads - writes).iter().next()),
            (Some(Register::Uniform(count)), Some(Register::Uniform(step))) if self.is(hopper::index_pair(count, step, 1, count)))
    }

    fn clears(&self, pair: RegisterSet) -> bool {
        matches!(pair.iter().next(), Some(Register::Uniform(low)) if self.is(hopper::clear_pair(low)))
    }

    /// The counter that the instruction adds to.
    fn column(&self) -> Option<usize> {
        let offset = self.word.get(MEMORY_OFFSET) as usize;
        let column =
            if offset.is_multiple_of(COUNTER_BYTES as usize) { offset / COUNTER_BYTES as usize } else { usize::MAX };
        self.decoded.mnemonic.starts_with("RED").then_some(column)
    }
}

impl<'c, 'p, 'a> Counting<'c, 'p, 'a> {
    pub fn new(pair: &'c Pair<'p, 'a>, runs: &[Run]) -> Result<Self, Violation> {
        let derivation = &pair.twin.derivation;
        let claimed = pair.twin.description.instructions();
        if claimed.len() != pair.unit.len() {
            return Err(Violation::Metadata("probe map"));
        }
        let (mut probes, mut probe_of) = (HashMap::new(), vec![None; derivation.histogram_count()]);
        let mut is_filled = vec![false; derivation.columns.len()];
        let all = || runs.iter().flat_map(|run| &run.code);
        let rounds = round_count(runs);
        for run in runs {
            for code in run.code.split_inclusive(|each| each.column().is_some_and(|column| column != 0)) {
                let add = &code[code.len() - 1];
                let Some(column) = add.column() else { continue };
                let histogram = derivation.columns.get(column).filter(|&&it| it != Histogram::EMPTY);
                histogram.inspect(|histogram| probe_of[histogram.0 as usize] = Some(add.position));
                let is_first = histogram.is_some() && !std::mem::replace(&mut is_filled[column], true);
                require(is_first, add.position, "a probe adds to the wrong histogram")?;
                let has = |mnemonic| code.iter().any(|each| each.decoded.mnemonic == mnemonic);
                let inherits = !(has("VOTE") || has("VOTEU") && has("ELECT"));
                let marks_row = column == 1 || code.iter().any(|each| each.column() == Some(0));
                let adds_rounds =
                    code.iter().any(|it| it.decoded.mnemonic == "MOV" && it.decoded.reads.intersects(rounds));
                let next = run.code.iter().find(|each| each.position == add.position + 1);
                let is_cleared = next.is_some_and(|next| next.clears(rounds));
                require(!adds_rounds || is_cleared, add.position, "rounds are added twice")?;
                let guard = counted_guard(code);
                let probe = Probe { column, before: run.before, guard, marks_row, inherits, adds_rounds };
                probes.insert(add.position, probe);
            }
        }
        if probes.len() != derivation.columns.iter().filter(|&&it| it != Histogram::EMPTY).count() {
            return Err(Violation::Metadata("number of probes"));
        }
        let rounds = all().filter(|each| each.counts_round()).map(|each| each.position).collect();
        Ok(Self { pair, claimed, probes, rounds, probe_of })
    }

    /// For a guard that no filter counts.
    pub fn check_guard(
        &self,
        block: &Block,
        index: usize,
        filters: &Filters<'_, '_, '_, '_>,
    ) -> Result<Option<LateGuard>, Violation> {
        let (unit, position) = (self.pair.unit, self.pair.twin.positions[index] as usize);
        let guard = unit.decoded[index].guard;
        let rule = |holds| require(holds, position, "its guard is not counted");
        let (predicate, histogram) = match (guard.register(), self.claimed[index].guard) {
            (Some(predicate), GuardProbe::Histogram(histogram)) => (predicate, histogram),
            (_, claimed) => {
                let fits = matches!(
                    (guard, claimed),
                    (Guard::Always, GuardProbe::Unguarded) | (Guard::Never, GuardProbe::Never)
                );
                return rule(fits).map(|()| None);
            }
        };
        let Some(&Some(add)) = self.probe_of.get(histogram as usize) else {
            let leads_on = matches!(unit.decoded[index].flow, Flow::Branch { .. } | Flow::Exit { .. });
            let active = self.claimed[index].active;
            let is_opposite_voted = || {
                let &[(whole, 1), (opposite, -1)] = filters.parts_of(histogram) else { return false };
                let add = self.probe_of[opposite.0 as usize].filter(|&add| !filters.has(add));
                whole.0 == active && add.is_some_and(|add| self.probes[&add].guard == guard.opposite())
            };
            let is_derived = leads_on || matches!(guard, Guard::Uniform { .. }) && is_opposite_voted();
            return rule(active == Histogram::EMPTY.0 || is_derived && histogram != active).map(|()| None);
        };
        let probe = &self.probes[&add];
        rule(probe.guard == guard && !filters.has(add) && block.range.contains(&probe.before))?;
        let between = &unit.decoded[index.min(probe.before)..index.max(probe.before)];
        rule(!between.iter().any(|decoded| decoded.writes.contains(predicate)))?;
        Ok((probe.before > index).then_some(LateGuard { predicate, probe_before: probe.before, span: position..=add }))
    }
}

/// The uniform pair in which loops count their rounds.
pub fn round_count(runs: &[Run]) -> RegisterSet {
    let first = runs.iter().flat_map(|run| &run.code).find(|each| each.counts_round());
    first.map_or(RegisterSet::EMPTY, |each| each.decoded.writes)
}

/// The guard whose lanes a probe counts. Its last vote is the one that is counted.
fn counted_guard(probe: &[Inserted]) -> Guard {
    let Some(vote) = probe.iter().rfind(|each| each.decoded.mnemonic.starts_with("VOTE")) else { return Guard::Always };
    let negated = vote.word.bit(VOTE_NEGATED);
    for each in probe.iter().filter(|each| each.decoded.mnemonic != "BRA") {
        match (each.decoded.guard, each.decoded.reads.iter().last()) {
            // The count is cleared where the guard is false.
            (Guard::Uniform { predicate, negated }, _) => return Guard::Uniform { predicate, negated: !negated },
            (_, Some(Register::UniformPredicate(predicate))) => return Guard::Uniform { predicate, negated },
            _ => {}
        }
    }
    match vote.decoded.reads.iter().next() {
        Some(Register::Predicate(predicate)) => Guard::Lane { predicate, negated },
        _ if negated => Guard::Never,
        _ => Guard::Always,
    }
}
