//! The order in which the parts of a twin stand.
//!
//! A short kernel finds its code in no cache, and waits for memory after each far jump. So the parts that are expected to
//! run, the *warm* ones, stand together at the start, each near the place that leads to it.

use crate::blocks::{Blocks, may_fall_through};
use crate::endings::Ending;
use crate::plan::Plan;
use crate::unit::Unit;

/// Only a body may fall out of its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The usual path through the block of this number.
    Body(usize),
    /// The way of the whole groups that take the block's branch, if that has a probe.
    Detour(usize),
    /// The way of the groups that miss the shortcut of the block before this one, and the way in of such groups.
    Seam(usize),
    /// The probes of the filter of this number.
    Aside(usize),
}

pub fn order(unit: &Unit<'_>, blocks: &Blocks, plan: &Plan) -> Vec<Part> {
    let real = blocks.real();
    let goes_on = |block: usize| may_fall_through(unit, real[block].range.end - 1);
    let (bodies, seams) = (warm_bodies(plan, goes_on), warm_seams(blocks, plan));
    let mut parts = Vec::with_capacity(3 * real.len() + plan.filters.len());
    // The warm parts that stand out of line wait for a place where no body falls into the next.
    let mut waiting = Vec::new();
    let mut filters = plan.filters.iter().enumerate().filter(|(_, filter)| filter.is_warm).peekable();
    for (number, block) in real.iter().enumerate() {
        waiting.extend(seams[number].then_some(Part::Seam(number)));
        if bodies[number] {
            if number > 0 && !(bodies[number - 1] && goes_on(number - 1)) {
                parts.append(&mut waiting);
            }
            parts.push(Part::Body(number));
        }
        while let Some((filter, _)) = filters.next_if(|(_, filter)| filter.before < block.range.end) {
            waiting.push(Part::Aside(filter));
        }
        waiting.extend(plan.warmth[number].taken.then_some(Part::Detour(number)));
    }
    parts.append(&mut waiting);

    let all = || 0..real.len();
    parts.extend(all().filter(|&block| !bodies[block]).map(Part::Body));
    parts.extend(all().filter(|&block| !plan.warmth[block].taken).map(Part::Detour));
    parts.extend(all().filter(|&block| !seams[block]).map(Part::Seam));
    parts.extend((0..plan.filters.len()).filter(|&filter| !plan.filters[filter].is_warm).map(Part::Aside));
    parts
}

/// Only whole groups can be sent on by a jump. Where others fall into a block, it stays with the one before it.
fn warm_bodies(plan: &Plan, goes_on: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut warm: Vec<_> = plan.warmth.iter().map(|warmth| warmth.body).collect();
    warm[0] = true;
    let mut first = 0;
    for last in 0..warm.len() {
        if plan.endings[last].falls() || !goes_on(last) || last + 1 == warm.len() {
            let together = &mut warm[first..=last];
            together.fill(together.contains(&true));
            first = last + 1;
        }
    }
    warm
}

fn warm_seams(blocks: &Blocks, plan: &Plan) -> Vec<bool> {
    let mut warm = vec![false; blocks.all.len()];
    for (block, (warmth, &ending)) in plan.warmth.iter().zip(&plan.endings).enumerate() {
        if warmth.missed || warmth.body && ending == Ending::Scatters {
            blocks.successors(block).iter().for_each(|&next| warm[next] = true);
        }
    }
    warm
}
