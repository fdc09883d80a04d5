//! Guesses how often each block runs, so that probes go where they run least. A wrong guess costs only time.

use warpcount_sass::Flow;

use crate::blocks::{Block, Blocks};
use crate::endings::Ending;
use crate::unit::Unit;

const LOOP_ROUNDS: f32 = 8.0;
/// Keeps long chains of guesses within what a float holds.
const RANGE: (f32, f32) = (1e-30, 1e30);

#[derive(Clone, Copy, Default)]
pub struct Frequency {
    pub runs: f32,
    /// The part of them that takes the branch at the end.
    pub taken: f32,
    pub is_in_loop: bool,
}

pub fn frequencies(unit: &Unit<'_>, blocks: &Blocks, endings: &[Ending]) -> Vec<Frequency> {
    let real = blocks.real();
    let (mut all, mut is_loop) = (vec![Frequency::default(); real.len()], vec![false; real.len()]);
    let mut earliest_loop = real.len();
    for (number, ending) in endings.iter().enumerate().rev() {
        if let Some(target) = ending.target().filter(|&target| target <= number && ending.falls()) {
            is_loop[target] = true;
            earliest_loop = earliest_loop.min(target);
        }
        all[number].is_in_loop = earliest_loop <= number;
    }
    all[0].runs = 1.0;
    for number in 0..real.len() {
        let runs = (all[number].runs * if is_loop[number] { LOOP_ROUNDS } else { 1.0 }).clamp(RANGE.0, RANGE.1);
        let taken = match (endings[number], endings[number].target()) {
            (Ending::Jumps(_), _) => 1.0,
            (_, None) => 0.0,
            (_, Some(target)) if target <= number => 1.0 - 1.0 / LOOP_ROUNDS,
            _ if is_rare(unit, &real[number + 1]) => 0.95,
            (_, Some(target)) if is_rare(unit, &real[target]) => 0.05,
            _ => 0.4,
        };
        all[number] = Frequency { runs, taken, ..all[number] };
        for &successor in blocks.successors(number).iter().filter(|&&next| next > number && next < real.len()) {
            let share = match endings[number] {
                Ending::Scatters => 1.0 / blocks.successors(number).len() as f32,
                Ending::Jumps(_) => 1.0,
                ending if ending.target() == Some(successor) => taken,
                _ => 1.0 - taken,
            };
            all[successor].runs += runs * share;
        }
    }
    all
}

/// The slow paths of division and the like are calls, and so are failed assertions. A wait mostly succeeds at once.
fn is_rare(unit: &Unit<'_>, block: &Block) -> bool {
    let (first, last) = (&unit.decoded[block.range.start], &unit.decoded[block.range.end - 1]);
    matches!(last.flow, Flow::Call { .. } | Flow::AbsoluteCall { .. })
        || block.range.len() <= 3 && (first.mnemonic == "SYNCS" || matches!(last.mnemonic, "NANOSLEEP" | "BPT"))
}
