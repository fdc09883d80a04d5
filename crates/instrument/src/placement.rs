//! Where in its block each probe stands.
//!
//! The active lanes are the same all through a block, and a predicate from its first use as a guard until it is
//! written. Within that span a probe costs least where the warp waits for a load anyway, and most before a memory
//! barrier, which would wait for it.

use warpcount_sass::{Guard, Timing};

use crate::blocks::Block;
use crate::forecast::{Outlook, accesses_memory};
use crate::unit::Unit;

/// A predicate with one value. [`Guard::Always`] stands for the block's active lanes.
#[derive(Clone, Copy)]
pub struct Span {
    /// That of its first use.
    pub guard: Guard,
    /// Whether another instruction has the opposite guard.
    pub has_opposite: bool,
    pub first_use: usize,
    /// The instruction that its probe or its filter stands before.
    pub before: usize,
    pub outlook: Outlook,
    /// The guard of its first load or store.
    on_memory: Option<Guard>,
    is_hidden: bool,
}

/// Reused from block to block.
#[derive(Default)]
pub struct Placement {
    /// The block's own comes first.
    pub spans: Vec<Span>,
    /// The instructions that have a guard, each with its span. `@!PT` needs none.
    pub uses: Vec<(usize, Option<usize>)>,
    open: Vec<usize>,
}

impl Span {
    fn new(guard: Guard, index: usize) -> Self {
        let outlook = Outlook::Mixed;
        Span { guard, has_opposite: false, first_use: index, before: index, outlook, on_memory: None, is_hidden: false }
    }

    /// Whether any of its instructions has this guard.
    pub fn uses(&self, guard: Guard) -> bool {
        guard == self.guard || self.has_opposite
    }
}

impl Placement {
    /// `is_probed` says whether its active lanes need a probe. With `derives_last`, the guard of the last instruction is
    /// left out: its shortcut tells it.
    pub fn place(&mut self, unit: &Unit<'_>, block: &Block, is_probed: bool, derives_last: bool) {
        let Self { spans, uses, open } = self;
        spans.clear();
        spans.push(Span::new(Guard::Always, block.range.start));
        uses.clear();
        open.clear();
        open.push(0);
        let end = block.range.end - usize::from(derives_last);
        if !is_probed && unit.decoded[block.range.start..end].iter().all(|decoded| decoded.guard == Guard::Always) {
            return;
        }
        // The scoreboards that loads from global memory hold.
        let (mut loading, mut follows_barrier) = (0, false);
        for (index, decoded) in block.range.clone().zip(&unit.decoded[block.range.clone()]) {
            if decoded.guard == Guard::Never {
                uses.push((index, None));
            } else if decoded.guard != Guard::Always && index < end {
                let is_same = |&number: &usize| spans[number].guard.register() == decoded.guard.register();
                let number = open.iter().copied().find(is_same).unwrap_or_else(|| {
                    open.push(spans.len());
                    spans.push(Span::new(decoded.guard, index));
                    spans.len() - 1
                });
                let span = &mut spans[number];
                span.has_opposite |= span.guard != decoded.guard;
                span.on_memory = span.on_memory.or_else(|| accesses_memory(unit, index).then_some(decoded.guard));
                uses.push((index, Some(number)));
            }

            let wait = if loading == 0 { 0 } else { unit.words[index].control().wait };
            let waits = wait & loading != 0;
            if waits || follows_barrier {
                for &number in open.iter() {
                    let span = &mut spans[number];
                    if follows_barrier || !span.is_hidden {
                        (span.before, span.is_hidden) = (index, waits);
                    }
                }
            }
            loading &= !wait;
            follows_barrier = decoded.timing == Timing::Queued && decoded.mnemonic == "MEMBAR";
            if decoded.timing == Timing::Queued && matches!(decoded.mnemonic, "LDG" | "LD") {
                loading |= unit.words[index].control().write_scoreboard.map_or(0, |number| 1 << number);
            }
            if open.len() > 1 && decoded.writes.has_predicate() {
                open.retain(|&number| spans[number].guard.register().is_none_or(|it| !decoded.writes.contains(it)));
            }
        }
    }

    /// Gives a filter to each guard that seldom has another value. `outlook` takes the first use, and the guard of the
    /// first load or store.
    pub fn add_filters(&mut self, outlook: impl Fn(usize, Option<Guard>) -> Outlook) {
        for span in &mut self.spans[1..] {
            span.outlook = outlook(span.first_use, span.on_memory);
            if span.outlook != Outlook::Mixed {
                span.before = span.first_use;
            }
        }
    }

    /// Where the first block can set the probes up: before any that stand in line, and best while it waits for a load.
    pub fn setup(&self, unit: &Unit<'_>, block: &Block) -> usize {
        let waits = |&index: &usize| unit.words[index].control().wait != 0;
        let own = &self.spans[0];
        let best = if own.is_hidden { own.before } else { block.range.clone().find(waits).unwrap_or(own.before) };
        let in_line = self.spans[1..].iter().filter(|span| span.outlook == Outlook::Mixed);
        in_line.map(|span| span.before).fold(best, usize::min)
    }
}
