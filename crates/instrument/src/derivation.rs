//! From the counters of a twin's probes to the histograms that describe its instructions.
//!
//! For each number of lanes from 1 up, every histogram is a sum of probes, some with a minus sign. One bin of each
//! guard, and the splits of a branch, then follow from the totals.

use warpcount_spool::BINS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Histogram(pub u32);

impl Histogram {
    /// Of what never runs.
    pub const EMPTY: Self = Self(0);

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// A launch broke the rules by which its counts are derived, or something overwrote its counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its counters do not add up")]
pub struct Unbalanced;

#[derive(Clone, Copy, Debug)]
struct Term {
    sum: Histogram,
    part: Histogram,
    sign: i8,
}

/// The bin of a guard that no probe counts. It gets the executions that the other bins leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unprobed {
    /// None may be left.
    Nothing,
    /// Bin 0.
    NoneTrue,
}

#[derive(Clone, Copy, Debug)]
struct Guarded {
    guard: Histogram,
    active: Histogram,
    unprobed: Unprobed,
}

/// A branch split as often as its two edges ran more than it did.
#[derive(Clone, Copy, Debug)]
struct Split {
    ways: Histogram,
    edges: [Histogram; 2],
    branch: Histogram,
}

#[derive(Clone, Debug)]
pub struct Derivation {
    /// What each counter of a row counts.
    pub columns: Vec<Histogram>,
    /// For each histogram, whether an instruction names it.
    is_wanted: Vec<bool>,
    /// A histogram is complete before it is a part.
    terms: Vec<Term>,
    guards: Vec<Guarded>,
    splits: Vec<Split>,
}

impl Derivation {
    /// With the room that so many blocks usually need.
    pub fn new(blocks: usize) -> Self {
        let mut is_wanted = Vec::with_capacity(blocks * 8);
        is_wanted.push(false);
        Self {
            columns: Vec::new(),
            is_wanted,
            terms: Vec::with_capacity(blocks * 8),
            guards: Vec::with_capacity(blocks),
            splits: Vec::with_capacity(blocks),
        }
    }

    pub fn histogram_count(&self) -> usize {
        self.is_wanted.len()
    }

    /// They are numbered in order.
    pub fn histogram(&mut self) -> Histogram {
        self.is_wanted.push(false);
        Histogram(self.is_wanted.len() as u32 - 1)
    }

    /// Gives its number in the spool.
    pub fn publish(&mut self, histogram: Histogram) -> u32 {
        self.is_wanted[histogram.index()] = true;
        histogram.0
    }

    pub fn add(&mut self, sum: Histogram, part: Histogram, sign: i8) {
        self.terms.push(Term { sum, part, sign });
    }

    pub fn sum<const N: usize>(&mut self, parts: [(Histogram, i8); N]) -> Histogram {
        let sum = self.histogram();
        parts.into_iter().for_each(|(part, sign)| self.add(sum, part, sign));
        sum
    }

    /// Makes a guard's bins add up to as many executions as those of its active lanes.
    pub fn complete_guard(&mut self, guard: Histogram, active: Histogram, unprobed: Unprobed) {
        self.guards.push(Guarded { guard, active, unprobed });
    }

    /// For each histogram, those that it is the sum of, each with its sign.
    pub fn parts(&self) -> Vec<Vec<(Histogram, i8)>> {
        let mut parts = vec![Vec::new(); self.histogram_count()];
        self.terms.iter().for_each(|term| parts[term.sum.index()].push((term.part, term.sign)));
        parts
    }

    pub fn ways(&mut self, edges: [Histogram; 2], branch: Histogram) -> u32 {
        let ways = self.histogram();
        self.splits.push(Split { ways, edges, branch });
        self.publish(ways)
    }

    /// From a weight for each histogram to one for each column, such that both give the same weighted sum.
    pub fn column_weights(&self, mut weights: Vec<i64>) -> Vec<i64> {
        for Term { sum, part, sign } in self.terms.iter().rev() {
            let more = weights[sum.index()].wrapping_mul((*sign).into());
            weights[part.index()] = weights[part.index()].wrapping_add(more);
        }
        weights[Histogram::EMPTY.index()] = 0;
        self.columns.iter().map(|histogram| weights[histogram.index()]).collect()
    }

    /// The spool's bins, from the counters that are not zero, as (lanes × columns + column, count).
    pub fn bins(&self, counters: &[(u32, u64)]) -> Result<Vec<(u32, u64)>, Unbalanced> {
        let row_of = |&(cell, _): &(u32, u64)| cell / self.columns.len() as u32;
        let mut counters = counters.to_vec();
        counters.sort_unstable();
        let [mut row, totals, none_true] = [(); 3].map(|()| vec![0i64; self.histogram_count()]);
        let mut sums = Sums { totals, none_true, bins: Vec::new() };
        for cells in counters.chunk_by(|left, right| row_of(left) == row_of(right)) {
            let lanes = Some(row_of(&cells[0])).filter(|&lanes| lanes < BINS).ok_or(Unbalanced)?;
            row.fill(0);
            for &(cell, count) in cells {
                let sum = &mut row[self.columns[cell as usize % self.columns.len()].index()];
                *sum = sum.wrapping_add_unsigned(count);
            }
            // That is where rows are marked.
            row[Histogram::EMPTY.index()] = 0;
            if lanes == 0 {
                sums.none_true.copy_from_slice(&row);
            } else {
                self.add_row(lanes, &mut row, &mut sums)?;
            }
        }
        self.guards.iter().try_for_each(|&guard| sums.complete_guard(guard))?;
        for &Split { ways, edges, branch } in &self.splits {
            sums.push(ways, 2, sums.total(edges[0]) + sums.total(edges[1]) - sums.total(branch))?;
        }
        sums.bins.sort_unstable();
        Ok(sums.bins)
    }

    /// `row` holds what probes have counted for this number of lanes.
    fn add_row(&self, lanes: u32, row: &mut [i64], sums: &mut Sums) -> Result<(), Unbalanced> {
        for Term { sum, part, sign } in &self.terms {
            row[sum.index()] = row[sum.index()].wrapping_add(row[part.index()].wrapping_mul((*sign).into()));
        }
        for (number, &count) in row.iter().enumerate().filter(|&(_, &count)| count != 0) {
            sums.totals[number] = sums.totals[number].checked_add(count).filter(|_| count > 0).ok_or(Unbalanced)?;
            sums.bins.extend(self.is_wanted[number].then_some((number as u32 * BINS + lanes, count as u64)));
        }
        Ok(())
    }
}

/// What is known of one launch so far, by histogram.
struct Sums {
    /// Of the bins from 1 up.
    totals: Vec<i64>,
    none_true: Vec<i64>,
    bins: Vec<(u32, u64)>,
}

impl Sums {
    fn total(&self, histogram: Histogram) -> i128 {
        self.totals[histogram.index()].into()
    }

    fn push(&mut self, histogram: Histogram, bin: u32, count: i128) -> Result<(), Unbalanced> {
        let count = u64::try_from(count).map_err(|_| Unbalanced)?;
        self.bins.extend((count != 0).then_some((histogram.0 * BINS + bin, count)));
        Ok(())
    }

    fn complete_guard(&mut self, Guarded { guard, active, unprobed }: Guarded) -> Result<(), Unbalanced> {
        let rest = self.total(active) - self.total(guard);
        if unprobed == Unprobed::Nothing && rest != self.none_true[guard.index()].into() {
            return Err(Unbalanced);
        }
        self.push(guard, 0, rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A block whose count is what came in less what left, with a guard. The columns: mark, in, out, guard.
    fn derivation(unprobed: Unprobed) -> (Derivation, u32, u32) {
        let mut derivation = Derivation::new(1);
        let [came, left, guard] = [(); 3].map(|()| derivation.histogram());
        derivation.columns = vec![Histogram::EMPTY, came, left, guard];
        let block = derivation.sum([(came, 1), (left, -1)]);
        derivation.complete_guard(guard, block, unprobed);
        let numbers = (derivation.publish(block), derivation.publish(guard));
        (derivation, numbers.0, numbers.1)
    }

    #[test]
    fn histograms_and_weights_follow_the_same_sums() {
        let (derivation, block, guard) = derivation(Unprobed::Nothing);
        let bins = derivation.bins(&[(32 * 4 + 1, 10), (32 * 4, 7), (32 * 4 + 2, 4), (5 * 4 + 3, 2), (3, 4)]);
        assert_eq!(bins, Ok(vec![(guard * BINS, 4), (guard * BINS + 5, 2), (block * BINS + 32, 6)]));
        assert_eq!(derivation.column_weights(vec![0, 0, 0, 1, 3]), [0, 3, -3, 1]);
    }

    #[test]
    fn bin_0_gets_what_the_other_bins_leave() {
        let (derivation, block, guard) = derivation(Unprobed::NoneTrue);
        let bins = derivation.bins(&[(32 * 4 + 1, 10), (5 * 4 + 3, 2)]);
        assert_eq!(bins, Ok(vec![(guard * BINS, 8), (guard * BINS + 5, 2), (block * BINS + 32, 10)]));
        let guard_ran_more_than_its_block = [(32 * 4 + 1, 1), (5 * 4 + 3, 2)];
        assert_eq!(derivation.bins(&guard_ran_more_than_its_block), Err(Unbalanced));
    }

    #[test]
    fn counters_that_cannot_be_are_refused() {
        let (derivation, ..) = derivation(Unprobed::Nothing);
        let more_left_than_came = [(32 * 4 + 1, 1), (32 * 4 + 2, 2)];
        let guard_ran_less_than_its_block = [(32 * 4 + 1, 2), (3, 1)];
        for counters in [more_left_than_came, guard_ran_less_than_its_block, [(33 * 4, 1), (u32::MAX, u64::MAX)]] {
            assert_eq!(derivation.bins(&counters), Err(Unbalanced));
        }
    }
}
