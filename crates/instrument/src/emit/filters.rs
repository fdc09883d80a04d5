//! A filter's branch, and the probes that it leads to.

use std::ops::Range;

use warpcount_sass::encode::{self, Condition, hopper};

use super::{Emitter, Target};
use crate::Refusal;
use crate::plan::Counted;

impl Emitter<'_, '_> {
    /// Instructions that do not end their block, each after its filter and its screens.
    pub(super) fn originals_with_filters(&mut self, mut range: Range<usize>) -> Result<(), Refusal> {
        loop {
            let filter = self.plan.filters.get(self.next_filter).map(|filter| filter.before);
            let screen = self.next_memory_probe().map(|probe| probe.before);
            let Some(next) = filter.into_iter().chain(screen).min().filter(|&next| next < range.end) else {
                return self.originals(range);
            };
            self.originals(range.start..next)?;
            self.filters_before(next);
            self.screens_before(next);
            range.start = next;
        }
    }

    /// An instruction has one guard, so at most one filter stands before it.
    pub(super) fn filters_before(&mut self, index: usize) {
        let number = self.next_filter;
        if let Some(filter) = self.plan.filters.get(number).filter(|filter| filter.before == index) {
            self.next_filter += 1;
            self.code.filters[number] = self.code.words.len() as u32;
            self.quick_jump(
                hopper::branch_if_anywhere(filter.unusual).waiting(filter.wait),
                Target::Aside(number),
                index,
            );
        }
    }

    /// The probes of the filter of this number.
    pub(super) fn aside(&mut self, number: usize) {
        let (filter, back) = (&self.plan.filters[number], Target::BehindFilter(number));
        self.asides[number] = self.code.words.len() as u32;
        for site in self.plan.sites_of(filter) {
            // Mostly no lane has the usual value then, and that bin needs no probe.
            if site.counted == Counted::Guard(filter.unusual.opposite()) {
                let unless_mixed = hopper::branch_if_all([Condition::of(filter.unusual), Condition::TRUE]);
                self.quick_jump(unless_mixed.waiting(filter.wait), back, filter.before);
            }
            self.probe(site);
        }
        self.jump(encode::branch(), back, filter.before);
    }
}
