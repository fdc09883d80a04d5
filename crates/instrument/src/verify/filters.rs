//! A filter sends a group through the right probes and back, and its guards' histograms are the right sums of those.

use std::collections::{HashMap, HashSet};

use warpcount_sass::Guard;
use warpcount_sass::encode::{Condition, hopper};
use warpcount_spool::GuardProbe;

use super::counting::Counting;
use super::{Pair, Violation, require};
use crate::blocks::Block;
use crate::derivation::Histogram;
use crate::roles::Role;

/// What a filter's own instructions say of it. A histogram is empty if no probe counts it.
struct Filter {
    before: usize,
    unusual: Guard,
    /// The active lanes of the groups that go aside.
    gone_aside: Histogram,
    /// Their lanes that have the unusual value, and those that have the usual one.
    of_unusual: Histogram,
    of_usual: Histogram,
}

pub struct Filters<'f, 'c, 'p, 'a> {
    pair: &'f Pair<'p, 'a>,
    counting: &'f Counting<'c, 'p, 'a>,
    /// In the order of the code.
    all: Vec<Filter>,
    parts: Vec<Vec<(Histogram, i8)>>,
    /// The positions of their branches, and of all that stands aside.
    positions: HashSet<usize>,
    /// For each branch that leads back, the position of its filter.
    ways_back: HashMap<usize, usize>,
}

impl<'f, 'c, 'p, 'a> Filters<'f, 'c, 'p, 'a> {
    pub fn new(pair: &'f Pair<'p, 'a>, counting: &'f Counting<'c, 'p, 'a>) -> Result<Self, Violation> {
        let parts = pair.twin.derivation.parts();
        let (all, positions, ways_back) = Default::default();
        let mut filters = Self { pair, counting, all, parts, positions, ways_back };
        for &position in &pair.twin.filters {
            let filter = filters.read(position as usize)?;
            filters.all.push(filter);
        }
        filters.all.sort_by_key(|filter| filter.before);
        Ok(filters)
    }

    /// Whether the word belongs to a filter.
    pub fn has(&self, position: usize) -> bool {
        self.positions.contains(&position)
    }

    /// The position of the filter behind which this word may lead back.
    pub fn led_back_to(&self, position: usize) -> Option<usize> {
        self.ways_back.get(&position).copied()
    }

    /// The histograms that this one is the sum of, each with its sign.
    pub fn parts_of(&self, histogram: u32) -> &[(Histogram, i8)] {
        self.parts.get(histogram as usize).map_or(&[], Vec::as_slice)
    }

    /// Whether a filter gives the instruction's guard the histogram that the twin claims for it.
    pub fn counts_guard(&self, block: &Block, index: usize) -> bool {
        let decoded = &self.pair.unit.decoded;
        let guard = decoded[index].guard;
        let claimed = self.counting.claimed[index];
        let (Some(predicate), GuardProbe::Histogram(histogram)) = (guard.register(), claimed.guard) else {
            return false;
        };
        let earlier = self.all[..self.all.partition_point(|filter| filter.before <= index)].iter().rev();
        let mut in_block = earlier.take_while(|filter| block.range.contains(&filter.before));
        let Some(filter) = in_block.find(|filter| filter.unusual.register() == Some(predicate)) else { return false };
        if decoded[filter.before..index].iter().any(|between| between.writes.contains(predicate)) {
            return false;
        }
        let is_uniform = matches!(guard, Guard::Uniform { .. });
        let is_probed = |histogram: Histogram| histogram != Histogram::EMPTY;
        if guard == filter.unusual {
            let own = if is_uniform { filter.gone_aside } else { filter.of_unusual };
            return is_probed(own) && own.0 == histogram;
        }
        let sum = [(Histogram(claimed.active), 1), (filter.gone_aside, -1), (filter.of_usual, 1)];
        is_probed(filter.gone_aside) && is_probed(filter.of_usual) != is_uniform && self.parts_of(histogram) == sum
    }

    /// Follows the filter's branch to the jump that leads back.
    fn read(&mut self, position: usize) -> Result<Filter, Violation> {
        let pair = self.pair;
        let wrong = |position| Violation::at(position, "a filter has the wrong condition");
        let before = pair.role(position).ok_or(Violation::Metadata("list of filters"))?.index();
        let guard = pair.unit.decoded[before].guard;
        let is_tested =
            |&guard: &Guard| guard.register().is_some() && pair.is(position, hopper::branch_if_anywhere(guard));
        let unusual = [guard, guard.opposite()].into_iter().find(is_tested);
        let (Some(unusual), Some(start)) = (unusual, pair.target(position)?) else {
            return Err(wrong(position));
        };
        let [gone_aside, of_unusual, of_usual] = [Histogram::EMPTY; 3];
        let mut filter = Filter { before, unusual, gone_aside, of_unusual, of_usual };
        let unless_mixed = hopper::branch_if_all([Condition::of(unusual), Condition::TRUE]);
        let back = Some(position + 1);
        // Behind that branch, only groups in which some lane has the usual value are left.
        let mut is_mixed = false;
        self.positions.insert(position);
        for at in start.. {
            require(pair.role(at) == Some(Role::Inserted(before as u32)), at, "a filter does not lead back")?;
            self.positions.insert(at);
            if let Some(probe) = self.counting.probes.get(&at) {
                let histogram = pair.twin.derivation.columns[probe.column];
                match probe.guard {
                    Guard::Always if !is_mixed => filter.gone_aside = histogram,
                    guard if guard == unusual && !is_mixed => filter.of_unusual = histogram,
                    guard if guard == unusual.opposite() => filter.of_usual = histogram,
                    _ => return Err(wrong(at)),
                }
            } else if let target @ Some(_) = pair.target(at)? {
                require(target == back, at, "a filter does not lead back")?;
                self.ways_back.insert(at, position);
                if pair.jump_target(at)?.is_some() {
                    break;
                }
                if !(matches!(unusual, Guard::Lane { .. }) && pair.is(at, unless_mixed)) {
                    return Err(wrong(at));
                }
                is_mixed = true;
            }
        }
        Ok(filter)
    }
}
