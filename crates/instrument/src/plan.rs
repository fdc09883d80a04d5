//! Decides which probes a twin gets, what each one counts and which registers it takes.

mod accesses;
mod branches;
mod guards;
mod sites;

use std::borrow::Cow;
use std::ops::Range;

use warpcount_sass::{Guard, RegisterSet};
use warpcount_spool::GuardProbe;

use crate::Refusal;
use crate::allocation::{HARDWARE_REGISTERS, Usable};
use crate::blocks::Blocks;
use crate::budget::{Budget, ProbeForm, Rounds};
use crate::derivation::{Derivation, Histogram};
use crate::description::Description;
use crate::endings::{Ending, endings};
use crate::forecast::{Forecast, Outlook, Warmth, is_short_loop};
use crate::liveness::Liveness;
use crate::memory::{Loan, MemoryPlan, unwatchable};
use crate::observed::Observed;
use crate::pending::States;
use crate::placement::{Placement, Span};
use crate::scratch::Moment;
use crate::spanning_tree::{Flows, Passage, flows};
use crate::twin::{MOST_PROBES, row_length};
use crate::unit::Unit;
pub use guards::Filter;
pub use sites::{Counted, Place, PointerCall, Refresh, Site};

/// The drain reads all rows of a probe that does not mark them, 35 KB on a GPU of 132 SMs.
const MOST_DENSE: usize = 64;

pub struct Plan {
    pub budget: Budget,
    pub endings: Vec<Ending>,
    pub warmth: Vec<Warmth>,
    /// By block. Those before instructions are in the order of the code.
    sites: Vec<Site>,
    /// For each block, its part of those and the bits of their places.
    sites_of: Vec<(Range<usize>, u8)>,
    /// In the order of the code.
    pub filters: Vec<Filter>,
    pub pointer_calls: Vec<PointerCall>,
    pub memory: MemoryPlan,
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

    pub fn sites_of(&self, filter: &Filter) -> &[Site] {
        &self.sites[filter.sites.clone()]
    }

    /// Whether the block has a probe at a place of this kind.
    pub fn has(&self, block: usize, place: Place) -> bool {
        self.sites_of[block].1 & place.bit() != 0
    }

    /// The twin's register count.
    pub fn registers(&self, unit: &Unit<'_>) -> u32 {
        // Where a warp has grown beyond the kernel's count, probes take only registers that the kernel has shown.
        if unit.resizes {
            return unit.kernel().registers;
        }
        let of_sites = self.sites.iter().map(|site| site.scratch.highest_register());
        let highest = of_sites.chain(self.memory.loans().map(Loan::highest_register));
        highest.map(|highest| u32::from(highest) + 1 + HARDWARE_REGISTERS).fold(unit.kernel().registers, u32::max)
    }

    /// The registers that count rounds, if a loop needs them.
    pub fn rounds(&self) -> Option<Rounds> {
        self.budget.rounds.filter(|_| self.sites.iter().any(|site| site.counted == Counted::Round))
    }

    pub fn spills(&self) -> bool {
        self.sites.iter().any(|site| !site.scratch.spilled().is_empty())
            || self.memory.loans().any(|loan| !loan.spilled.is_empty())
    }

    /// Column 0 marks the rows that probes have touched. So does column 1, which counts the warps that start.
    fn assign_columns(&mut self) -> Result<(), Refusal> {
        let probes = self.sites.len() + self.memory.columns as usize;
        if probes >= MOST_PROBES {
            return Err(Refusal::TooManyProbes(probes));
        }
        let columns = &mut self.derivation.columns;
        columns.reserve_exact(row_length(probes + 1));
        columns.push(Histogram::EMPTY);
        let rank = |site: &Site| match site.counted {
            _ if site.refresh == Refresh::Start => Some(0),
            Counted::Round => None,
            counted if counted.is_active() || site.marks_row => Some(2),
            _ => Some(1),
        };
        for wanted in 0..3 {
            self.dense = columns.len();
            for site in self.sites.iter_mut().filter(|site| rank(site) == Some(wanted)) {
                site.column = columns.len() as u32;
                columns.push(site.histogram);
            }
        }
        // The columns of memory probes count no lanes, so to the derivation they are empty.
        self.memory.first_column = columns.len() as u32;
        columns.resize(row_length(columns.len() + self.memory.columns as usize), Histogram::EMPTY);
        Ok(())
    }
}

struct Planner<'p, 'a> {
    unit: &'p Unit<'a>,
    blocks: &'p Blocks,
    liveness: Liveness<'p>,
    states: &'p States,
    usable: Usable,
    forecast: Forecast<'p>,
    flows: Flows,
    /// How many more probes may go without marking their rows.
    dense_left: usize,
    /// Whether the block at hand runs often.
    is_hot: bool,
    has_memory_probes: bool,
    /// As [`unwatchable`] gives it, for the memory probes.
    unwatchable: RegisterSet,
    plan: Plan,
}

/// What stands among a block's instructions. Where several stand before one, they are in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Inside {
    /// The probe that counts the warps that start.
    Start,
    /// The probe of the active lanes.
    Active,
    /// The probes of the span of this number.
    Votes(usize),
    Filter(usize),
    /// The memory probes of the instruction.
    Access,
}

/// What one block needs, kept for the next.
#[derive(Default)]
struct Buffers {
    placement: Placement,
    /// Before each instruction.
    live: Vec<RegisterSet>,
    /// Each with the instruction that it stands before.
    inside: Vec<(usize, Inside)>,
    /// For each span, the histograms of its guard and of the opposite one.
    histograms: Vec<[Histogram; 2]>,
    shareable: accesses::Shareable,
}

pub fn plan(
    unit: &Unit<'_>,
    blocks: &Blocks,
    probe_form: ProbeForm,
    observed: Option<&Observed>,
    has_memory_probes: bool,
) -> Result<Plan, Refusal> {
    let budget = Budget::new(unit, probe_form);
    let (liveness, states) = (Liveness::new(unit, blocks), States::new(unit, &unit.words, blocks));
    let endings = endings(unit, blocks, &budget, &liveness, &states.on_entry);
    let forecast = Forecast::new(unit, blocks, &endings, observed, probe_form);
    let mut derivation = Derivation::new(endings.len());
    let flows = flows(blocks, &endings, &forecast.blocks, &mut derivation);
    let plan = Plan {
        budget,
        sites: Vec::with_capacity(endings.len() * 4 + unit.guarded),
        sites_of: Vec::with_capacity(endings.len()),
        warmth: forecast.warmth(blocks, &endings),
        endings,
        filters: Vec::new(),
        pointer_calls: Vec::new(),
        memory: MemoryPlan::default(),
        watched: RegisterSet::EMPTY,
        description: Description::new(unit, blocks.real().len()),
        derivation,
        dense: 0,
    };
    let usable = Usable::new(unit, blocks);
    let mut planner = Planner {
        unit,
        blocks,
        liveness,
        states: &states,
        usable,
        forecast,
        flows,
        dense_left: MOST_DENSE,
        is_hot: false,
        has_memory_probes,
        unwatchable: if has_memory_probes { unwatchable(unit) } else { RegisterSet::ALL },
        plan,
    };
    let mut buffers = Buffers::default();
    for number in 0..blocks.real().len() {
        let first = planner.plan.sites.len();
        planner.is_hot = planner.forecast.blocks[number].is_hot;
        planner.add_block(number, &mut buffers)?;
        let Plan { sites, sites_of, .. } = &mut planner.plan;
        sites_of.push((first..sites.len(), sites[first..].iter().fold(0, |bits, site| bits | site.place.bit())));
    }
    planner.plan.assign_columns()?;
    Ok(planner.plan)
}

impl Planner<'_, '_> {
    fn add_block(&mut self, number: usize, buffers: &mut Buffers) -> Result<(), Refusal> {
        let Buffers { placement, inside, .. } = buffers;
        let (unit, block) = (self.unit, &self.blocks.all[number]);
        let Passage { arrivals, body: Some(body), .. } = self.flows.passages[number] else {
            self.describe_unreached(block.range.clone());
            return Ok(());
        };
        let derives_last = matches!(self.plan.endings[number], Ending::Splits { .. } | Ending::Thins);
        placement.place(unit, block, body.is_probed || number == 0, derives_last);
        // A collective region allows no branch.
        if self.plan.budget.has_unanimous_branches && !block.is_collective {
            let is_short_loop = is_short_loop(self.blocks, &self.plan.endings, number);
            placement.add_filters(|first_use, on_memory| self.forecast.guard(first_use, on_memory, is_short_loop));
        }
        if let Some(histogram) = arrivals {
            self.add_arrival(number, histogram)?;
        }

        inside.clear();
        if number == 0 && self.blocks.has_predecessor(0) {
            self.add_at_start_of(0, Place::Prologue, self.flows.entry, Refresh::Start)?;
        } else if number == 0 {
            let before = placement.setup(unit, block);
            placement.spans[0].before = placement.spans[0].before.max(before);
            inside.push((before, Inside::Start));
        }
        if body.is_probed && !self.add_rounds(number, body.histogram)? {
            inside.push((placement.spans[0].before, Inside::Active));
        }
        for (number, span) in placement.spans.iter().enumerate().skip(1) {
            let kind = if span.outlook == Outlook::Mixed { Inside::Votes(number) } else { Inside::Filter(number) };
            inside.push((span.before, kind));
        }
        // A collective region allows no branch.
        if self.has_memory_probes && !block.is_collective {
            let accesses = block.range.clone().filter(|&index| accesses::measurable(unit, index).is_some());
            inside.extend(accesses.map(|index| (index, Inside::Access)));
        }
        inside.sort_unstable();
        if !inside.is_empty() {
            self.add_sites_inside(number, buffers)?;
        }

        let Plan { description, derivation, .. } = &mut self.plan;
        description.add_block(block.range.end, derivation.publish(body.histogram));
        for &(index, span) in &buffers.placement.uses {
            let probe = span.map_or(GuardProbe::Never, |span| {
                let is_opposite = unit.decoded[index].guard != buffers.placement.spans[span].guard;
                GuardProbe::Histogram(derivation.publish(buffers.histograms[span][usize::from(is_opposite)]))
            });
            description.add_guard(index, probe);
        }
        self.add_ending(number)
    }

    fn add_sites_inside(&mut self, block: usize, buffers: &mut Buffers) -> Result<(), Refusal> {
        let Buffers { placement, live, inside, histograms, shareable } = buffers;
        shareable.clear();
        let active = self.flows.passages[block].active();
        histograms.resize(placement.spans.len(), [Histogram::EMPTY; 2]);
        self.liveness.within(block, live);
        let (start, mut pending) = (self.blocks.all[block].range.start, Cow::Borrowed(&self.states.on_entry[block]));
        // Guards that the kernel has used must last until their probes.
        let mut deferred = placement.spans[1..].iter().filter(|span| span.first_use < span.before).peekable();
        let (mut issued, mut late) = (start, Vec::<&Span>::new());
        let setup = inside.iter().find(|(_, kind)| *kind == Inside::Start).map_or(start, |&(index, _)| index);
        for &(index, kind) in inside.iter() {
            if issued < index {
                pending =
                    Cow::Owned(pending.after_all(&self.unit.words[issued..index], &self.unit.decoded[issued..index]));
            }
            issued = index;
            late.extend(std::iter::from_fn(|| deferred.next_if(|span| span.first_use < index)));
            late.retain(|span| span.before >= index);
            let live = live[index - start] | late.iter().filter_map(|span| span.guard.register()).collect();
            let place = Place::Before(index);
            let moment = Moment { index, live, pending: &pending, usable: self.usable.before(index) };
            match kind {
                Inside::Start => {
                    self.add_site(place, Counted::Active, self.flows.entry, moment)?.refresh = Refresh::Start;
                }
                Inside::Active => _ = self.add_site(place, Counted::Active, active, moment)?,
                Inside::Access => self.add_access(moment, shareable),
                Inside::Votes(span) | Inside::Filter(span) => {
                    let first = self.plan.sites.len();
                    histograms[span] = self.add_guards(&placement.spans[span], active, moment)?;
                    // The few groups that go aside before the setup make their own, so that it can follow the first loads.
                    if index < setup {
                        let site = &mut self.plan.sites[first];
                        (site.refresh, site.marks_row) = (Refresh::Everything, true);
                    }
                }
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
