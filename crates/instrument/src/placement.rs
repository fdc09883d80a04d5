//! Where in its block each probe stands.
//!
//! The active lanes are the same all through a block, and a guard from its first use until it is written. Within that
//! span a probe costs least where the warp waits for a load anyway, and most before a memory barrier, which would wait
//! for it.

use warpcount_sass::{Guard, Timing};

use crate::blocks::Block;
use crate::unit::Unit;

/// A guard with one value. [`Guard::Always`] stands for the block's active lanes.
#[derive(Clone, Copy)]
pub struct Span {
    pub guard: Guard,
    pub first_use: usize,
    /// The instruction that its probe stands before.
    pub before: usize,
    /// The span of the opposite uniform guard, which makes a probe needless.
    pub opposite: Option<usize>,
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

impl Placement {
    /// `is_probed` says whether its active lanes need a probe. With `derives_last`, the guard of the last instruction is left out: its shortcut tells it.
    pub fn place(&mut self, unit: &Unit<'_>, block: &Block, is_probed: bool, derives_last: bool) {
        let Self { spans, uses, open } = self;
        let span = |guard, index| Span { guard, first_use: index, before: index, opposite: None, is_hidden: false };
        spans.clear();
        spans.push(span(Guard::Always, block.range.start));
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
                let find = |guard| open.iter().copied().find(|&number| spans[number].guard == guard);
                let opposite = match decoded.guard {
                    Guard::Uniform { predicate, negated } => find(Guard::Uniform { predicate, negated: !negated }),
                    _ => None,
                };
                let number = find(decoded.guard).unwrap_or_else(|| {
                    open.push(spans.len());
                    spans.push(Span { opposite, ..span(decoded.guard, index) });
                    spans.len() - 1
                });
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

    /// Where the first block can set the probes up: before any of them, and best while it waits for something.
    pub fn setup(&self, unit: &Unit<'_>, block: &Block) -> usize {
        let waits = |&index: &usize| unit.words[index].control().wait != 0;
        let own = &self.spans[0];
        let best = if own.is_hidden { own.before } else { block.range.clone().find(waits).unwrap_or(own.before) };
        self.spans[1..].iter().map(|span| span.before).fold(best, usize::min)
    }
}
