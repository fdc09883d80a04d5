//! Decides which probes a twin gets, what each one counts and which registers it takes.

mod branches;
mod sites;

use std::borrow::Cow;
use std::ops::Range;

use warpcount_sass::{Guard, RegisterSet};
use warpcount_spool::GuardProbe;

use crate::Refusal;
use crate::blocks::Blocks;
use crate::budget::{Budget, Frugality, HARDWARE_REGISTERS, Rounds};
use crate::derivation::{Derivation, Histogram, Unprobed};
use crate::description::Description;
use crate::endings::{Ending, endings};
use crate::liveness::Liveness;
use crate::network::{Network, Passage, network};
use crate::pending::States;
use crate::placement::{Placement, Span};
use crate::twin::{MOST_PROBES, row_length};
use crate::unit::Unit;
use sites::Moment;
pub use sites::{Counted, Place, PointerCall, Refresh, Site};

pub struct Plan {
    pub budget: Budget,
    pub endings: Vec<Ending>,
    /// By block. Those before instructions are in the order of the code.
    sites: Vec<Site>,
    /// For each block, its part of those and the bits of their places.
    sites_of: Vec<(Range<usize>, u8)>,
    pub pointer_calls: Vec<PointerCall>,
    /// Registers whose late readers need a scoreboard.
    pub watched: RegisterSet,
    pub description: Description,
    pub derivation: Derivation,
    /// The columns of probes that do not mark their rows.
    pub dense: usize,
}

impl Plan {
    pub fn sites(&self, block: usize) -> &[Site] {
        &self.sites[self.sites_of[block].0.clone()]
    }

    /// Whether the block has a probe at a place of this kind.
    pub fn has(&self, block: usize, place: Place) -> bool {
        self.sites_of[block].1 & place.bit() != 0
    }

    /// The twin's register count.
    pub fn registers(&self, unit: &Unit<'_>) -> u32 {
        let needed = self.sites.iter().map(|site| u32::from(site.scratch.highest_register()) + 1 + HARDWARE_REGISTERS);
        needed.fold(unit.kernel().registers, u32::max)
    }

    /// The registers that count rounds, if a loop needs them.
    pub fn rounds(&self) -> Option<Rounds> {
        self.budget.rounds.filter(|_| self.sites.iter().any(|site| site.counted == Counted::Round))
    }

    pub fn spills(&self) -> bool {
        self.sites.iter().any(|site| !site.scratch.spilled().is_empty())
    }

    /// Column 0 marks the rows that probes have touched. So does column 1, which counts the warps that start.
    fn assign_columns(&mut self) -> Result<(), Refusal> {
        if self.sites.len() >= MOST_PROBES {
            return Err(Refusal::TooManyProbes(self.sites.len()));
        }
        let columns = &mut self.derivation.columns;
        columns.reserve_exact(row_length(self.sites.len() + 1));
        columns.push(Histogram::EMPTY);
        let rank = |site: &Site| match site.counted {
            _ if site.refresh == Refresh::Start => Some(0),
            Counted::Round => None,
            counted if counted.is_active() || site.marks_row() => Some(2),
            _ => Some(1),
        };
        for wanted in 0..3 {
            self.dense = columns.len();
            for site in self.sites.iter_mut().filter(|site| rank(site) == Some(wanted)) {
                site.column = columns.len() as u32;
                columns.push(site.histogram);
            }
        }
        columns.resize(row_length(columns.len()), Histogram::EMPTY);
        Ok(())
    }
}

struct Planner<'p, 'a> {
    unit: &'p Unit<'a>,
    blocks: &'p Blocks,
    liveness: Liveness<'p>,
    states: &'p States,
    network: Network,
    plan: Plan,
}

/// A probe among a block's instructions.
#[derive(Clone, Copy)]
struct Inside {
    before: usize,
    /// The probe that counts the warps that start has none.
    span: Option<usize>,
    histogram: Histogram,
}

/// What one block needs, kept for the next.
#[derive(Default)]
struct Buffers {
    placement: Placement,
    /// Before each instruction.
    live: Vec<RegisterSet>,
    inside: Vec<Inside>,
    /// For each span.
    histograms: Vec<u32>,
}

pub fn plan(unit: &Unit<'_>, blocks: &Blocks, frugality: Frugality) -> Result<Plan, Refusal> {
    let budget = Budget::new(unit, frugality);
    let (liveness, states) = (Liveness::new(unit, blocks), States::new(unit, &unit.words, blocks));
    let endings = endings(unit, blocks, &budget, &liveness, &states.on_entry);
    let mut derivation = Derivation::new(endings.len());
    let network = network(unit, blocks, &endings, &mut derivation);
    let plan = Plan {
        budget,
        sites: Vec::with_capacity(endings.len() * 4 + unit.guarded),
        sites_of: Vec::with_capacity(endings.len()),
        endings,
        pointer_calls: Vec::new(),
        watched: RegisterSet::EMPTY,
        description: Description::new(unit, blocks.real().len()),
        derivation,
        dense: 0,
    };
    let mut planner = Planner { unit, blocks, liveness, states: &states, network, plan };
    let mut buffers = Buffers::default();
    for number in 0..blocks.real().len() {
        let first = planner.plan.sites.len();
        planner.add_block(number, &mut buffers)?;
        let Plan { sites, sites_of, .. } = &mut planner.plan;
        sites_of.push((first..sites.len(), sites[first..].iter().fold(0, |bits, site| bits | site.place.bit())));
    }
    planner.plan.assign_columns()?;
    Ok(planner.plan)
}

impl Planner<'_, '_> {
    fn add_block(&mut self, number: usize, buffers: &mut Buffers) -> Result<(), Refusal> {
        let Buffers { placement, inside, histograms, .. } = buffers;
        let (unit, block) = (self.unit, &self.blocks.all[number]);
        let Passage { arrivals, body: Some(body), .. } = self.network.passages[number] else {
            self.describe_unreached(block.range.clone());
            return Ok(());
        };
        let derives_last = matches!(self.plan.endings[number], Ending::Splits { .. } | Ending::Thins);
        placement.place(unit, block, body.is_probed || number == 0, derives_last);
        if let Some(histogram) = arrivals {
            self.add_arrival(number, histogram)?;
        }

        inside.clear();
        if number == 0 && self.blocks.has_predecessor(0) {
            self.add_at_start_of(0, Place::Prologue, self.network.entry, Refresh::Start)?;
        } else if number == 0 {
            let before = placement.setup(unit, block);
            placement.spans[0].before = placement.spans[0].before.max(before);
            inside.push(Inside { before, span: None, histogram: self.network.entry });
        }
        if body.is_probed && !self.add_rounds(number, body.histogram)? {
            inside.push(Inside { before: placement.spans[0].before, span: Some(0), histogram: body.histogram });
        }
        let derivation = &mut self.plan.derivation;
        histograms.clear();
        histograms.push(derivation.publish(body.histogram));
        for (place, span) in placement.spans.iter().enumerate().skip(1) {
            let histogram = if let Some(opposite) = span.opposite {
                let rest = derivation.sum([(body.histogram, 1), (Histogram(histograms[opposite]), -1)]);
                derivation.complete_guard(rest, body.histogram, Unprobed::NoneTrue);
                rest
            } else {
                let own = derivation.histogram();
                inside.push(Inside { before: span.before, span: Some(place), histogram: own });
                own
            };
            histograms.push(derivation.publish(histogram));
        }
        inside.sort_unstable_by_key(|probe| (probe.before, probe.span));

        self.plan.description.add_block(block.range.end, histograms[0]);
        for &(index, span) in &placement.uses {
            self.plan
                .description
                .add_guard(index, span.map_or(GuardProbe::Never, |it| GuardProbe::Histogram(histograms[it])));
        }
        if !inside.is_empty() {
            self.add_sites_inside(number, buffers)?;
        }
        self.add_ending(number)
    }

    fn add_sites_inside(&mut self, block: usize, buffers: &mut Buffers) -> Result<(), Refusal> {
        let Buffers { placement, live, inside, .. } = buffers;
        let passage = self.network.passages[block];
        self.liveness.within(block, live);
        let (start, mut pending) = (self.blocks.all[block].range.start, Cow::Borrowed(&self.states.on_entry[block]));
        // Guards that the kernel has used must last until their probes.
        let mut deferred = placement.spans[1..].iter().filter(|span| span.first_use < span.before).peekable();
        let (mut issued, mut late) = (start, Vec::<&Span>::new());
        for &Inside { before: index, span, histogram } in inside.iter() {
            if issued < index {
                pending =
                    Cow::Owned(pending.after_all(&self.unit.words[issued..index], &self.unit.decoded[issued..index]));
            }
            issued = index;
            late.extend(std::iter::from_fn(|| deferred.next_if(|span| span.first_use < index)));
            late.retain(|span| span.before >= index);
            let live = live[index - start] | late.iter().filter_map(|span| span.guard.register()).collect();
            let (place, moment) = (Place::Before(index), Moment { index, live, pending: &pending });
            match span {
                None => self.add_site(place, Counted::Active, histogram, moment)?.refresh = Refresh::Start,
                Some(0) => _ = self.add_site(place, Counted::Active, histogram, moment)?,
                Some(span) => self.add_guard(placement.spans[span], histogram, &passage, moment)?,
            }
        }
        Ok(())
    }

    fn describe_unreached(&mut self, range: Range<usize>) {
        let (empty, description) = (Histogram::EMPTY.0, &mut self.plan.description);
        description.add_block(range.end, empty);
        for (index, decoded) in range.clone().zip(&self.unit.decoded[range]) {
            match decoded.guard {
                Guard::Always => {}
                Guard::Never => description.add_guard(index, GuardProbe::Never),
                _ => description.add_guard(index, GuardProbe::Histogram(empty)),
            }
            if !decoded.flow.is_next() {
                description.add_branch(index, branches::unsplit(self.unit, index));
            }
        }
    }
}
