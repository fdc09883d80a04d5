//! Lays out a twin's code: the prologue, the copy with what stands out of line, and the table.
//!
//! Relative targets stay inside the copy. Computed addresses (returns, jump tables, pointers) keep their values and lead
//! into the *table*: the kernel's own code, in which the first instruction of each block has become a jump into the
//! copy. A kernel that computes none needs no table.
//!
//! The hardware joins groups that it has put off at one address. So each block has one way in for those, as it had in
//! the kernel, and the original instruction that lets them fall through stands right before it.

mod addresses;
mod filters;
mod links;
mod memory;
mod order;
mod shortcuts;

use std::ops::Range;

use warpcount_cubin::Relocation;
use warpcount_sass::encode;
use warpcount_sass::{Flow, Timing, Word};

use crate::blocks::{Blocks, is_indexed, may_fall_through};
use crate::endings::Ending;
use crate::memory::{Placed, is_unwatched_load};
use crate::placed_probe::PlacedProbe;
use crate::plan::{Place, Plan, Site};
use crate::roles::{Role, Roles};
use crate::scratch::WATCH_SCOREBOARD;
use crate::unit::Unit;
use crate::{Refusal, probe};
use links::{LABELS, Label, Link, Target};
use order::{Part, order};

pub struct Code {
    pub words: Vec<Word>,
    /// Where the table starts.
    pub table: usize,
    /// Where each instruction stands in the copy.
    pub positions: Vec<u32>,
    pub roles: Roles,
    pub probes: Vec<PlacedProbe>,
    /// Where each filter stands.
    pub filters: Vec<u32>,
    /// Where each memory probe stands.
    pub memory: Vec<Placed>,
    /// Those of the inserted instructions.
    pub relocations: Vec<Relocation>,
}

struct Emitter<'u, 'a> {
    unit: &'u Unit<'a>,
    blocks: &'u Blocks,
    plan: &'u Plan,
    /// What is left of [`Unit::control`], from the place in a body that has been reached.
    control: &'u [usize],
    /// The numbers of the next filter and the next memory probe from there.
    next_filter: usize,
    next_screen: usize,
    code: Code,
    /// The positions of each block's labels.
    labels: Vec<[u32; LABELS]>,
    /// The position of each filter's probes.
    asides: Vec<u32>,
    /// The position of each routine of the memory probes.
    routines: Vec<usize>,
    links: Vec<Link>,
    /// The instructions that run in the table, as [`Self::run_in_place`] says.
    in_place: Vec<usize>,
}

pub fn emit(unit: &Unit<'_>, blocks: &Blocks, plan: &Plan) -> Result<Code, Refusal> {
    let words = Vec::with_capacity(2 * unit.len() + plan.derivation.columns.len() * 16 + 64);
    let count = blocks.real().len();
    let roles = Roles::with_capacity(plan.derivation.columns.len() * 2 + count);
    let (filters, memory) = (vec![0; plan.filters.len()], vec![Placed::default(); plan.memory.probes.len()]);
    let (probes, relocations) = (Vec::with_capacity(plan.derivation.columns.len()), Vec::new());
    let mut emitter = Emitter {
        unit,
        blocks,
        plan,
        control: &unit.control,
        next_filter: 0,
        next_screen: 0,
        code: Code { words, table: 0, positions: vec![0; unit.len()], roles, probes, filters, memory, relocations },
        labels: vec![[0; LABELS]; count],
        asides: vec![0; plan.filters.len()],
        routines: Vec::new(),
        links: Vec::with_capacity(count * 6),
        in_place: Vec::new(),
    };

    probe::prologue(unit, plan, &mut emitter.code.words);
    emitter.probes(0, Place::Prologue, 0);
    let mut parts = order(unit, blocks, plan).into_iter().peekable();
    while let Some(part) = parts.next() {
        match part {
            Part::Body(block) => {
                emitter.body(block)?;
                if plan.endings[block].falls() && parts.peek() != Some(&Part::Body(block + 1)) {
                    emitter.jump_to_body(block + 1);
                }
            }
            Part::Detour(block) => emitter.detour(block),
            Part::Seam(block) => emitter.seam(block)?,
            Part::Aside(filter) => emitter.aside(filter),
        }
    }
    emitter.calls();
    emitter.table();
    emitter.routines();
    emitter.finish()
}

impl Emitter<'_, '_> {
    fn label(&mut self, block: usize, label: Label) {
        self.labels[block][label as usize] = self.code.words.len() as u32;
    }

    /// Whole groups that fall into the block must not pass the probe of the others. Nor should that probe take room in
    /// the usual path, unless those groups fall into the block, or return or jump to it by a computed address.
    fn arrives_out_of_line(&self, block: usize) -> bool {
        let start = self.blocks.all[block].range.start;
        let is_fallen_into = block.checked_sub(1).is_none_or(|previous| self.plan.endings[previous].falls());
        let is_usual = || may_fall_through(self.unit, start - 1) || self.blocks.entries.binary_search(&start).is_ok();
        self.plan.has(block, Place::Arrival) && (is_fallen_into || !is_usual())
    }

    fn arrival(&mut self, block: usize) {
        self.label(block, Label::Arrival);
        self.probes(block, Place::Arrival, self.blocks.all[block].range.start);
    }

    fn body(&mut self, block: usize) -> Result<(), Refusal> {
        let (range, ending) = (self.blocks.all[block].range.clone(), self.plan.endings[block]);
        self.control = &self.unit.control[self.unit.control.partition_point(|&index| index < range.start)..];
        self.next_filter = self.plan.filters.partition_point(|filter| filter.before < range.start);
        self.next_screen = self.plan.memory.probes.partition_point(|probe| probe.before < range.start);
        if !self.arrives_out_of_line(block) {
            self.arrival(block);
        }
        self.label(block, Label::Body);
        let (mut next, last) = (range.start, range.end - 1);
        for site in self.plan.sites(block) {
            if let Place::Before(index) = site.place {
                self.originals_with_filters(next..index)?;
                self.interrupt();
                self.probe(site);
                next = index;
            }
        }
        self.originals_with_filters(next..last)?;
        self.filters_before(last);
        self.screens_before(last);

        if let Ok(call) = self.plan.pointer_calls.binary_search_by_key(&last, |call| call.call) {
            self.follow_pointer(&self.plan.pointer_calls[call]);
        }
        match ending {
            _ if self.plan.has(block, Place::Missed) => self.shortcut(block, last),
            Ending::Chooses(_) if self.plan.has(block, Place::Taken) => {
                self.code.positions[last] = self.copy(last..last + 1) as u32;
                self.link_last(Target::Block(block, Label::Detour));
            }
            Ending::Jumps(_) | Ending::Chooses(_) => self.original(last, Label::Body)?,
            _ => self.original(last, Label::Arrival)?,
        }
        self.probes(block, Place::Fell, range.end);
        Ok(())
    }

    /// A way into the block from out of line, for the groups that are not whole.
    fn seam(&mut self, block: usize) -> Result<(), Refusal> {
        let has_missed =
            |&before: &usize| self.plan.endings[before].has_shortcut() && self.plan.has(before, Place::Missed);
        if let Some(before) = block.checked_sub(1).filter(has_missed) {
            self.missed(before)?;
        }
        if self.arrives_out_of_line(block) {
            self.arrival(block);
            self.jump_to_body(block);
        }
        Ok(())
    }

    fn jump_to_body(&mut self, block: usize) {
        self.jump(encode::branch(), Target::Block(block, Label::Body), self.blocks.all[block].range.start);
    }

    /// The way of the groups that miss the block's shortcut, which ends with the original instruction.
    fn missed(&mut self, block: usize) -> Result<(), Refusal> {
        let last = self.blocks.all[block].range.end - 1;
        if self.plan.endings[block] == Ending::Thins {
            self.whole_exit(block, last);
        }
        self.label(block, Label::Missed);
        self.probes(block, Place::Missed, last);
        self.label(block, Label::Original);
        self.original(last, Label::Arrival)
    }

    /// The block's probes of one place, which come before the instruction `next`.
    fn probes(&mut self, block: usize, place: Place, next: usize) {
        let sites = if self.plan.has(block, place) { self.plan.sites(block) } else { &[] };
        for site in sites.iter().filter(|site| site.place == place) {
            self.interrupt();
            self.probe(site);
        }
        self.claim(next);
    }

    fn probe(&mut self, site: &Site) {
        let start = self.code.words.len();
        probe::probe(self.unit, self.plan, site, &mut self.code.words);
        self.code.probes.push(PlacedProbe::new(self.plan, site, start..self.code.words.len()));
    }

    /// An operand cannot stay cached across what is inserted next.
    fn interrupt(&mut self) {
        if let Some(last) = self.code.words.last_mut() {
            *last = last.without_reuse();
        }
    }

    /// The words that have no role yet come before the instruction `next`.
    fn claim(&mut self, next: usize) {
        self.code.roles.extend_to(self.code.words.len(), Role::Inserted(next as u32));
    }

    /// Their relative operands are still to be linked.
    fn copy(&mut self, range: Range<usize>) -> usize {
        self.claim(range.start);
        let first = self.code.words.len();
        self.code.words.extend(&self.unit.words[range.clone()]);
        self.code.roles.extend_to(self.code.words.len(), Role::Copy(range.start as u32));
        let watched_results = self.plan.memory.watched_results;
        if !(self.plan.watched | watched_results).is_empty() {
            for (word, decoded) in self.code.words[first..].iter_mut().zip(&self.unit.decoded[range]) {
                if decoded.timing == Timing::Queued
                    && decoded.reads.intersects(self.plan.watched)
                    && !word.control().takes_scoreboard()
                {
                    *word = word.holding_until_read(WATCH_SCOREBOARD);
                }
                if decoded.writes.intersects(watched_results) && is_unwatched_load(*word, decoded) {
                    *word = word.holding_until_written(WATCH_SCOREBOARD);
                }
            }
        }
        first
    }

    /// Instructions that do not end their block.
    fn originals(&mut self, mut range: Range<usize>) -> Result<(), Refusal> {
        while !range.is_empty() {
            while self.control.first().is_some_and(|&index| index < range.start) {
                self.control = &self.control[1..];
            }
            let end = self.control.first().map_or(range.end, |&index| index.min(range.end));
            let first = self.copy(range.start..end) as u32;
            self.code.positions[range.start..end]
                .iter_mut()
                .zip(first..)
                .for_each(|(place, position)| *place = position);
            if end < range.end {
                self.original(end, Label::Arrival)?;
            }
            range.start = end + 1;
        }
        Ok(())
    }

    /// A branch leads to this label of its target.
    fn original(&mut self, index: usize, label: Label) -> Result<(), Refusal> {
        self.code.positions[index] = self.copy(index..index + 1) as u32;
        let flow = self.unit.decoded[index].flow;
        match self.unit.relative_target(index) {
            Some(target) => {
                let target =
                    if is_indexed(flow) { Target::Table(target) } else { Target::Block(self.blocks.at(target), label) };
                self.links.push(Link { position: self.code.positions[index], other: Some(index as u32), target });
            }
            None if flow == (Flow::LoadAddress { distance: None }) => self.run_in_place(index)?,
            None => {}
        }
        Ok(())
    }
}
