//! How often each block will run and how each guard will turn out, so that probes go where they run least.
//!
//! The forecast rests on earlier launches if there were any, and otherwise on guesses. A wrong one costs only time.

use warpcount_sass::{Flow, Guard, Timing};

use crate::blocks::{Block, Blocks};
use crate::budget::ProbeForm;
use crate::endings::Ending;
use crate::observed::{Executions, Observed};
use crate::unit::Unit;

const LOOP_ROUNDS: f32 = 8.0;
/// Keeps long chains of guesses within what a float holds.
const RANGE: (f32, f32) = (1e-30, 1e30);
/// Beside what was observed, a guess only breaks ties.
const MOST_OF_A_GUESS: f32 = 1e-3;
/// A block is hot if a launch runs it so often. Marking a row each time would then cost more than reading all rows.
const HOT_RUNS: f32 = 1000.0;
/// If the lanes disagree on a guard in this share of its executions, a filter saves less than it costs.
const OFTEN_MIXED: f32 = 0.3;
/// In instructions.
const SHORT_LOOP: usize = 48;

/// Of one block, in one launch.
#[derive(Clone, Copy, Default)]
pub struct Frequency {
    pub runs: f32,
    /// The runs in which the whole group takes the branch or the exit at the end.
    pub taken: f32,
    /// The runs in which the whole group goes on into the next block.
    pub fell: f32,
    pub is_hot: bool,
}

/// Which of a block's ways a launch is expected to go at all.
#[derive(Clone, Copy, Default)]
pub struct Warmth {
    pub body: bool,
    /// That of the groups in which some lanes take its branch.
    pub taken: bool,
    /// That of the groups that miss its shortcut.
    pub missed: bool,
}

/// What to expect of a guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// This guard, which is the same or its opposite, holds in no lane as a rule. `happens` says whether it ever does.
    Seldom { unusual: Guard, happens: bool },
    /// The lanes often disagree.
    Mixed,
}

pub struct Forecast<'f> {
    unit: &'f Unit<'f>,
    observed: Option<&'f [Executions]>,
    probe_form: ProbeForm,
    pub blocks: Vec<Frequency>,
}

impl<'f> Forecast<'f> {
    pub fn new(
        unit: &'f Unit<'f>,
        blocks: &Blocks,
        endings: &[Ending],
        observed: Option<&'f Observed>,
        probe_form: ProbeForm,
    ) -> Self {
        let observed = observed.map(|it| &it.instructions[..]).filter(|it| it.len() == unit.len());
        let mut frequencies = guess_frequencies(unit, blocks, endings);
        if let Some(observed) = observed {
            for ((frequency, block), ending) in frequencies.iter_mut().zip(blocks.real()).zip(endings) {
                *frequency = frequency.corrected(observed[block.range.end - 1], *ending);
            }
        }
        if probe_form == ProbeForm::Contrary {
            let invert = |runs: f32| runs.clamp(RANGE.0, RANGE.1).recip();
            for frequency in &mut frequencies {
                let Frequency { runs, taken, fell, is_hot } = *frequency;
                *frequency =
                    Frequency { runs: invert(runs), taken: invert(taken), fell: invert(fell), is_hot: !is_hot };
            }
        }
        Self { unit, observed, probe_form, blocks: frequencies }
    }

    /// For each block.
    pub fn warmth(&self, blocks: &Blocks, endings: &[Ending]) -> Vec<Warmth> {
        let of_block = |(number, (block, &ending)): (usize, (&Block, _))| match (self.probe_form, self.observed) {
            // This parts all neighbours that can be parted, and so tests what only tuned twins have otherwise.
            (ProbeForm::Contrary, _) => {
                Warmth { body: number % 2 == 0, taken: number % 3 == 0, missed: number % 3 == 1 }
            }
            (_, Some(observed)) => Warmth::seen(observed[block.range.end - 1], ending),
            (_, None) => Warmth { body: true, ..Warmth::default() },
        };
        blocks.real().iter().zip(endings).enumerate().map(of_block).collect()
    }

    /// For the guard of the instruction `first_use`. `on_memory` is that guard or its opposite, if a load or a store
    /// of the block has it.
    pub fn guard(&self, first_use: usize, on_memory: Option<Guard>, is_in_short_loop: bool) -> Outlook {
        let outlook = match self.observed.map(|observed| observed[first_use]).filter(|seen| seen.all > 0.0) {
            Some(seen) => observed_outlook(self.unit.decoded[first_use].guard, seen),
            None => self.guess_outlook(first_use, on_memory, is_in_short_loop),
        };
        match (self.probe_form, outlook) {
            (ProbeForm::Fastest, _) => outlook,
            (ProbeForm::Contrary, Outlook::Seldom { unusual, .. }) => {
                Outlook::Seldom { unusual: unusual.opposite(), happens: false }
            }
            (ProbeForm::Contrary, Outlook::Mixed) => {
                Outlook::Seldom { unusual: self.unit.decoded[first_use].guard, happens: false }
            }
            // The other forms are there to be tested, so their probes should run as often as they can.
            _ => Outlook::Mixed,
        }
    }

    fn guess_outlook(&self, first_use: usize, on_memory: Option<Guard>, is_in_short_loop: bool) -> Outlook {
        let decoded = &self.unit.decoded[first_use];
        let unusual = match on_memory {
            // It checks bounds.
            Some(guard) => guard.opposite(),
            // It stands for a short branch on each lane's data.
            None if is_in_short_loop && matches!(decoded.guard, Guard::Lane { .. }) => return Outlook::Mixed,
            // It corrects a special case, as in a division or an exponential.
            None => decoded.guard,
        };
        Outlook::Seldom { unusual, happens: false }
    }
}

impl Frequency {
    /// `last` are the executions of the block's last instruction.
    fn corrected(self, last: Executions, ending: Ending) -> Self {
        let (taken, fell) = match ending {
            Ending::Thins => (last.all_true, last.none_true),
            _ => (last.all_took, (last.all - last.all_took - last.split).max(0.0)),
        };
        let with_guess = |seen: f32, guess: f32| seen + MOST_OF_A_GUESS * guess / (1.0 + guess);
        Self {
            runs: with_guess(last.all, self.runs),
            taken: with_guess(taken, self.taken),
            fell: with_guess(fell, self.fell),
            is_hot: last.all >= HOT_RUNS,
        }
    }
}

impl Warmth {
    /// `last` are the executions of the block's last instruction.
    fn seen(last: Executions, ending: Ending) -> Self {
        let missed = match ending {
            Ending::Splits { .. } => last.split > 0.0,
            Ending::Thins => last.none_true < last.all,
            Ending::Meets => last.partial > 0.0,
            _ => false,
        };
        Self { body: last.all > 0.0, taken: last.all_took + last.split > 0.0, missed }
    }
}

/// Whether the block is a loop of its own, in which a probe would be a large part of each round.
pub fn is_short_loop(blocks: &Blocks, endings: &[Ending], block: usize) -> bool {
    let ending = endings[block];
    ending.falls() && ending.target() == Some(block) && blocks.all[block].range.len() <= SHORT_LOOP
}

/// Whether the instruction waits in the queue of the loads and stores.
pub fn accesses_memory(unit: &Unit<'_>, index: usize) -> bool {
    let decoded = &unit.decoded[index];
    decoded.timing == Timing::Queued && ["LD", "ST"].iter().any(|start| decoded.mnemonic.starts_with(start))
}

fn observed_outlook(guard: Guard, seen: Executions) -> Outlook {
    let mixed = seen.all - seen.all_true - seen.none_true;
    if mixed > OFTEN_MIXED * seen.all {
        return Outlook::Mixed;
    }
    let unusual = if seen.all_true > seen.none_true { guard.opposite() } else { guard };
    Outlook::Seldom { unusual, happens: seen.all_true.max(seen.none_true) < seen.all }
}

/// For one warp. Every loop counts as hot.
fn guess_frequencies(unit: &Unit<'_>, blocks: &Blocks, endings: &[Ending]) -> Vec<Frequency> {
    let real = blocks.real();
    let mut all = vec![Frequency::default(); real.len()];
    let mut is_loop = vec![false; real.len()];
    let mut earliest_loop = real.len();
    for (number, ending) in endings.iter().enumerate().rev() {
        if let Some(target) = ending.target().filter(|&target| target <= number && ending.falls()) {
            is_loop[target] = true;
            earliest_loop = earliest_loop.min(target);
        }
        all[number].is_hot = earliest_loop <= number;
    }
    all[0].runs = 1.0;
    for number in 0..real.len() {
        let runs = (all[number].runs * if is_loop[number] { LOOP_ROUNDS } else { 1.0 }).clamp(RANGE.0, RANGE.1);
        let taken = match (endings[number], endings[number].target()) {
            (Ending::Jumps(_), _) => 1.0,
            (Ending::Thins, _) => 0.05,
            (_, None) => 0.0,
            (_, Some(target)) if target <= number => 1.0 - 1.0 / LOOP_ROUNDS,
            _ if is_rare(unit, &real[number + 1]) => 0.95,
            (_, Some(target)) if is_rare(unit, &real[target]) => 0.05,
            _ => 0.4,
        };
        all[number] = Frequency { runs, taken: runs * taken, fell: runs * (1.0 - taken), ..all[number] };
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
