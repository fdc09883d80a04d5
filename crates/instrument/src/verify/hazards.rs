//! Inserted code touches only registers that exist and are at rest, and waits long enough for its own results.

use warpcount_sass::encode::STACK_POINTER;
use warpcount_sass::{Decoded, Flow, Register, RegisterSet, Timing};

use super::counting::round_count;
use super::{Inserted, Pair, Run, Violation, require};
use crate::budget::{HARDWARE_REGISTERS, usable_registers};
use crate::pending::Pending;

// In cycles, and no smaller than what NVIDIA's compiler leaves.
const PROGRAM_SETTLED: u32 = 15;
const PREDICATE_OVERWRITE: u32 = 6;
const SLOW_RESULT: u32 = 13;
const SCOREBOARD_VISIBLE: u32 = 2;

/// These read and write uniform registers this many cycles sooner than the rest of the uniform datapath writes them.
const EARLY_UNIFORM: ([&str; 3], u32) = (["UMOV", "ULDC", "VOTEU"], 7);

fn is_early(decoded: &Decoded) -> bool {
    EARLY_UNIFORM.0.contains(&decoded.mnemonic)
}

/// From issuing `producer` to issuing a `reader` of `register`; `None` stands for any instruction.
fn latency(producer: &Decoded, register: Register, reader: Option<&Decoded>) -> u32 {
    match (register, reader.filter(|reader| reader.mnemonic.starts_with('U'))) {
        (Register::General(_), _) => 6,
        (Register::Uniform(_), Some(_)) if is_early(producer) => 3,
        (Register::Uniform(_), Some(reader)) if is_early(reader) => EARLY_UNIFORM.1,
        (Register::Uniform(_), Some(_)) => 4,
        _ if producer.mnemonic == "ELECT" => 15,
        _ => SLOW_RESULT,
    }
}

pub struct Hazards<'h, 'p, 'a> {
    pair: &'h Pair<'p, 'a>,
    used: RegisterSet,
    /// What no inserted instruction may write.
    forbidden: RegisterSet,
    /// What is loaded for good, so that nothing waits for its readers.
    pub constants: RegisterSet,
    /// The count of rounds, which may have been written just before any run.
    rounds: RegisterSet,
    /// Whether the prologue has loaded the stack pointer, which shows that R1 is one.
    has_stack: bool,
}

impl<'h, 'p, 'a> Hazards<'h, 'p, 'a> {
    pub fn new(pair: &'h Pair<'p, 'a>, runs: &[Run]) -> Self {
        let used = pair.unit.used;
        let shared =
            used.iter().filter(|register| matches!(register, Register::Uniform(_) | Register::UniformPredicate(_)));
        let count = usable_registers(pair.unit).min(pair.function.registers.saturating_sub(HARDWARE_REGISTERS));
        let absent = (count as u8..u8::MAX).map(Register::General);
        let forbidden = pair.unit.untouchable | shared.chain(absent).collect();
        let is_unwatched =
            |each: &&Inserted| each.decoded.mnemonic == "REDG" && each.word.control().read_scoreboard.is_none();
        let adds = runs.iter().flat_map(|run| &run.code).filter(is_unwatched);
        let constants =
            (adds.fold(RegisterSet::EMPTY, |all, add| all | add.decoded.reads) & RegisterSet::GENERAL) - used;
        Self { pair, used, forbidden, constants, rounds: round_count(runs), has_stack: false }
    }

    /// `late` are the guards that the kernel has used already.
    pub fn check(&mut self, run: &Run, program: &Pending, late: RegisterSet) -> Result<(), Violation> {
        let (index, inserted) = (run.before, &run.code);
        let is_prologue = inserted[0].position == self.pair.blocks.front();
        let sets_up = inserted.iter().any(|each| each.decoded.mnemonic == "S2UR");
        let fixed = self.forbidden | if sets_up { RegisterSet::EMPTY } else { self.constants };
        let (next, next_wait) = (&self.pair.unit.decoded[index], self.pair.unit.words[index].control().wait);
        let stack_pointer = RegisterSet::from_iter([Register::General(STACK_POINTER)]);
        // Before the first instruction nothing is in flight.
        let settled = if is_prologue { 0 } else { PROGRAM_SETTLED };
        // What the inserted code has in flight, and of that the results.
        let (mut program, mut own, mut awaited) = (program.clone(), Pending::default(), Pending::default());
        let (mut cycle, mut waited, mut taken_at) = (0, 0, [None; 8]);
        let mut results: Vec<(u32, &Decoded)> = Vec::new();
        let mut written = RegisterSet::EMPTY;

        for each @ Inserted { position, word, decoded } in inserted {
            let rule = |holds, text| require(holds, *position, text);
            let control = word.control();
            rule(matches!(decoded.flow, Flow::Next | Flow::Branch { .. }), "a probe changes the active lanes")?;
            let too_early = |number: usize| taken_at[number].is_some_and(|taken| cycle < taken + SCOREBOARD_VISIBLE);
            rule(!(0..6).any(|number| control.wait >> number & 1 != 0 && too_early(number)), "a wait comes too early")?;
            program.wait(control.wait);
            own.wait(control.wait);
            awaited.wait(control.wait);
            waited |= control.wait;

            rule(!decoded.writes.intersects(fixed), "a probe writes a register that it may not")?;
            rule(is_prologue || !decoded.writes.intersects(stack_pointer), "a probe moves the stack pointer")?;
            self.has_stack |= decoded.writes.intersects(stack_pointer);
            rule(self.has_stack || !decoded.reads.intersects(stack_pointer), "a probe uses a stack that is not there")?;
            // What the next instruction reads is as ready for us as for it, once we have waited as it does.
            let ready = late | if waited & next_wait == next_wait { next.reads } else { RegisterSet::EMPTY };
            let inherited = (decoded.reads & self.used) - written - stack_pointer;
            let needs_rest = (inherited - ready) | decoded.writes;
            rule(
                !(needs_rest - stack_pointer).intersects(program.all()),
                "a register of the kernel is still in flight",
            )?;
            rule(
                cycle >= settled || (inherited - late - next.reads).is_empty(),
                "a register of the kernel is read too early",
            )?;
            let overwritten = decoded.writes & self.used;
            let rest =
                if overwritten.intersects(RegisterSet::GENERAL) { settled } else { settled.min(PREDICATE_OVERWRITE) };
            rule(cycle >= rest || overwritten.is_empty(), "a register of the kernel is written too early")?;

            let awaits_round = (decoded.reads | decoded.writes).intersects(self.rounds) && !each.counts_round();
            rule(!awaits_round || sets_up || cycle >= SLOW_RESULT, "a probe takes the count of rounds too early")?;

            let unfinished = own.all() - stack_pointer;
            rule(!decoded.writes.intersects(unfinished), "a probe overwrites a register that it has in flight")?;
            rule(
                !decoded.reads.intersects(awaited.all() - stack_pointer),
                "a probe reads a result that it has not waited for",
            )?;
            let overtakes = |&(issued, earlier): &(u32, &Decoded)| {
                earlier.writes.intersects(decoded.writes) && !is_early(earlier) && cycle < issued + EARLY_UNIFORM.1
            };
            rule(!(is_early(decoded) && results.iter().any(overtakes)), "a write overtakes an earlier one")?;
            for register in (decoded.reads & written).iter() {
                let producer = results.iter().rfind(|(_, producer)| producer.writes.contains(register));
                let is_too_soon = producer.is_some_and(|&(issued, producer)| {
                    producer.timing == Timing::Fixed && cycle < issued + latency(producer, register, Some(decoded))
                });
                rule(!is_too_soon, "a probe reads a result too early")?;
            }

            let is_clean = decoded.flow.is_next() || (own.all() - self.constants).is_empty();
            rule(is_clean, "a probe leaves a register in flight")?;

            own.issue(*word, decoded);
            awaited.issue(*word, &Decoded { reads: RegisterSet::EMPTY, ..*decoded });
            for number in control.read_scoreboard.into_iter().chain(control.write_scoreboard) {
                taken_at[usize::from(number)] = Some(cycle);
            }
            results.push((cycle, decoded));
            written |= decoded.writes;
            cycle += u32::from(control.stall);
        }

        let end = inserted[inserted.len() - 1].position;
        require((own.all() - self.constants).is_empty(), end, "a probe leaves a register in flight")?;
        let is_late = |&(issued, producer): &(u32, &Decoded)| {
            let is_round = producer.writes == self.rounds && producer.reads.intersects(self.rounds);
            let mut written = producer.writes.iter();
            producer.timing == Timing::Fixed
                && !is_round
                && written.any(|register| cycle < issued + latency(producer, register, None))
        };
        require(!results.iter().any(is_late), end, "the kernel goes on before a probe's last write is done")
    }
}
