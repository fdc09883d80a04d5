//! The probes that count in how many lanes a predicate holds.
//!
//! Most guards come out the same way nearly every time. Such a guard gets a *filter*: one branch, which leads to its
//! probes only if some lane has the unusual value. The usual outcome is what the exceptions leave of the block's count.

use std::ops::Range;

use warpcount_sass::Guard;

use super::{Counted, Place, Planner};
use crate::Refusal;
use crate::derivation::{Histogram, Unprobed};
use crate::forecast::Outlook;
use crate::placement::Span;
use crate::scratch::Moment;

pub struct Filter {
    /// The instruction that it stands before.
    pub before: usize,
    /// The group goes aside if this holds in any lane.
    pub unusual: Guard,
    /// What must be waited for before the predicate is read.
    pub wait: u8,
    /// Whether earlier launches have gone aside here.
    pub is_warm: bool,
    /// Its probes, among those of the plan.
    pub(super) sites: Range<usize>,
}

impl Planner<'_, '_> {
    /// Gives the histograms of the span's guard and of the opposite one. One that no instruction has may be empty.
    pub(super) fn add_guards(
        &mut self,
        span: &Span,
        active: Histogram,
        moment: Moment<'_>,
    ) -> Result<[Histogram; 2], Refusal> {
        let Outlook::Seldom { unusual, happens } = span.outlook else { return self.add_votes(span, active, moment) };
        let first = self.plan.sites.len();
        let [of_unusual, of_usual] = self.add_aside(span, unusual, active, moment)?;
        let sites = first..self.plan.sites.len();
        let wait = self.wait_for(unusual.register().into_iter().collect(), moment);
        self.plan.filters.push(Filter { before: moment.index, unusual, wait, is_warm: happens, sites });
        Ok(if span.guard == unusual { [of_unusual, of_usual] } else { [of_usual, of_unusual] })
    }

    /// Counts the lanes at every execution.
    fn add_votes(&mut self, span: &Span, active: Histogram, moment: Moment<'_>) -> Result<[Histogram; 2], Refusal> {
        let mut vote = |guard| -> Result<Histogram, Refusal> {
            let histogram = self.plan.derivation.histogram();
            let site = self.add_site(Place::Before(moment.index), Counted::Guard(guard), histogram, moment)?;
            // The guard's first use has waited for it.
            if span.first_use < moment.index {
                site.wait = 0;
            }
            self.plan.derivation.complete_guard(histogram, active, Unprobed::Nothing);
            Ok(histogram)
        };
        let own = vote(span.guard)?;
        let opposite = match span.guard {
            _ if !span.has_opposite => Histogram::EMPTY,
            Guard::Uniform { .. } => self.derive_guard([(active, 1), (own, -1)], active),
            guard => vote(guard.opposite())?,
        };
        Ok([own, opposite])
    }

    /// The probes behind a filter. Gives the histograms of the unusual guard and of the usual one.
    fn add_aside(
        &mut self,
        span: &Span,
        unusual: Guard,
        active: Histogram,
        moment: Moment<'_>,
    ) -> Result<[Histogram; 2], Refusal> {
        let usual = unusual.opposite();
        let mut count = |counted, is_wanted: bool| match is_wanted {
            true => self.count(Place::Aside, counted, moment),
            false => Ok(Histogram::EMPTY),
        };
        // A uniform predicate has its unusual value in all lanes of a group that goes aside.
        let is_uniform = matches!(unusual, Guard::Uniform { .. });
        let gone_aside = count(Counted::Active, is_uniform || span.uses(usual))?;
        let of_unusual = if is_uniform { gone_aside } else { count(Counted::Guard(unusual), span.uses(unusual))? };
        let usual_aside = count(Counted::Guard(usual), !is_uniform && span.uses(usual))?;

        if span.uses(unusual) {
            self.plan.derivation.complete_guard(of_unusual, active, Unprobed::NoneTrue);
        }
        let of_usual = match span.uses(usual) {
            true => self.derive_guard([(active, 1), (gone_aside, -1), (usual_aside, 1)], active),
            false => Histogram::EMPTY,
        };
        Ok([of_unusual, of_usual])
    }

    fn derive_guard<const N: usize>(&mut self, parts: [(Histogram, i8); N], active: Histogram) -> Histogram {
        let guard = self.plan.derivation.sum(parts);
        self.plan.derivation.complete_guard(guard, active, Unprobed::NoneTrue);
        guard
    }
}
