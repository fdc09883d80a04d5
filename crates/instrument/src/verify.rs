//! Checks a twin by rule, from the bytes of the rewritten cubin and what the twin claims them to be.
//!
//! An emulator cannot see a missing stall or scoreboard, and a GPU shows one only now and then.

mod counting;
mod filters;
mod hazards;
mod layout;
mod memory;
mod paths;
mod values;

use warpcount_cubin::{CallGraph, Cubin, Function};
use warpcount_sass::{Decoded, Flow, Guard, INSTRUCTION_BYTES, Word, decode, with_distance};

use crate::blocks::Blocks;
use crate::liveness::Liveness;
use crate::pending::States;
use crate::roles::Role;
use crate::unit::Unit;
use crate::{Refusal, Twin};
use counting::LateGuard;
use memory::MemoryProbes;

#[derive(Debug, thiserror::Error)]
pub enum Violation {
    #[error("the kernel or its twin is missing")]
    Missing,
    #[error(transparent)]
    Unreadable(#[from] Refusal),
    #[error("the twin's {0} is wrong")]
    Metadata(&'static str),
    #[error("in the twin at {offset:#06x}: {rule}")]
    Code { offset: usize, rule: &'static str },
}

impl Violation {
    fn at(position: usize, rule: &'static str) -> Self {
        Violation::Code { offset: position * INSTRUCTION_BYTES, rule }
    }
}

fn require(holds: bool, position: usize, rule: &'static str) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation::at(position, rule)) }
}

pub struct Verifier<'c, 'a> {
    original: &'c Cubin<'a>,
    rewritten: &'c Cubin<'a>,
    calls: CallGraph,
}

/// An instruction that the rewriter put in.
struct Inserted {
    position: usize,
    word: Word,
    decoded: Decoded,
}

/// A kernel beside its twin.
struct Pair<'p, 'a> {
    unit: &'p Unit<'a>,
    blocks: &'p Blocks,
    twin: &'p Twin,
    function: &'p Function<'a>,
    words: Vec<Word>,
    roles: Vec<Role>,
}

impl Pair<'_, '_> {
    /// What the twin claims each word to be, up to the table.
    fn roles(&self) -> impl Iterator<Item = (usize, Role)> {
        self.roles.iter().copied().enumerate()
    }

    /// What its stack must grow by if it spills.
    fn spill_bytes(&self) -> u32 {
        crate::probe::spill_bytes(self.twin.memory.as_ref().is_some_and(|memory| !memory.probes.is_empty()))
    }

    fn note_of_sm(&self) -> Vec<Word> {
        crate::probe::note_of_sm(self.unit, self.twin.probe_count)
    }

    fn role(&self, position: usize) -> Option<Role> {
        self.roles.get(position).copied()
    }

    fn decode(&self, position: usize) -> Result<Decoded, Violation> {
        let offset = position * INSTRUCTION_BYTES;
        decode(self.words[position], self.unit.family).map_err(|error| Refusal::Instruction { offset, error }.into())
    }

    /// Where the relative operand leads.
    fn target(&self, position: usize) -> Result<Option<usize>, Violation> {
        let distance = self.decode(position)?.flow.distance();
        Ok(distance.map(|distance| (position as i64 + 1 + distance / INSTRUCTION_BYTES as i64) as usize))
    }

    /// Whether that word was inserted, and is this one but for its target and its control.
    fn is(&self, position: usize, wanted: Word) -> bool {
        matches!(self.role(position), Some(Role::Inserted(_))) && {
            let word = self.words[position].with_control(wanted.control());
            with_distance(word, self.unit.family, 0).unwrap_or(word) == wanted
        }
    }

    /// Where an unconditional branch leads; `None` for any other instruction.
    fn jump_target(&self, position: usize) -> Result<Option<usize>, Violation> {
        let decoded = self.decode(position)?;
        let is_jump = decoded.guard == Guard::Always && matches!(decoded.flow, Flow::Branch { conditional: false, .. });
        Ok(self.target(position)?.filter(|_| is_jump))
    }

    /// The inserted code, in runs that are entered only at their start. They are in the order of the instructions that
    /// they come before.
    fn runs(&self, memory: &MemoryProbes) -> Result<Vec<Run>, Violation> {
        let mut is_target = vec![false; self.words.len()];
        let table = self.twin.table;
        let end = table + if self.blocks.computes_addresses { self.unit.len() } else { 0 };
        for position in 0..end {
            let is_plain = |index: usize| self.unit.decoded[index].flow.is_next();
            if !matches!(self.role(position), Some(Role::Copy(index)) if is_plain(index as usize))
                && (position < table || self.words[position] != self.unit.words[position - table])
                && let Some(flag) = self.target(position)?.and_then(|target| is_target.get_mut(target))
            {
                *flag = true;
            }
        }
        // Only before the first instruction may the note take whatever registers it likes.
        let note = self.note_of_sm();
        let is_noted = self.words.starts_with(&note) && !is_target[..note.len()].contains(&true);
        require(is_noted, 0, "a block does not note its SM once")?;
        let mut runs: Vec<Run> = Vec::new();
        for (position, role) in self.roles().skip(note.len()).filter(|(_, role)| matches!(role, Role::Inserted(_))) {
            let inserted = Inserted { position, word: self.words[position], decoded: self.decode(position)? };
            let inserted = memory.summarized(inserted);
            let goes_on = || self.role(position - 1) == Some(role) && memory.has(position - 1) == memory.has(position);
            match runs.last_mut() {
                Some(run) if !is_target[position] && goes_on() => run.code.push(inserted),
                _ => runs.push(Run { before: role.index(), code: vec![inserted] }),
            }
        }
        runs.sort_by_key(|run| run.before);
        Ok(runs)
    }
}

struct Run {
    before: usize,
    code: Vec<Inserted>,
}

impl<'c, 'a> Verifier<'c, 'a> {
    pub fn new(original: &'c Cubin<'a>, rewritten: &'c Cubin<'a>) -> Result<Self, warpcount_cubin::Error> {
        Ok(Self { original, rewritten, calls: CallGraph::new(original)? })
    }

    pub fn verify(&self, kernel: &str, twin: &Twin) -> Result<(), Violation> {
        let find =
            |cubin: &'c Cubin<'a>, name| cubin.kernels().find(|each| each.name == name).ok_or(Violation::Missing);
        let (kernel, function) = (find(self.original, kernel)?, find(self.rewritten, &twin.name)?);
        let unit = Unit::new(self.original, &self.calls, kernel)?.with_planes(twin.planes);
        let blocks = Blocks::new(&unit)?;
        let words = Word::all(self.rewritten.code(function)).collect();
        let pair = Pair { unit: &unit, blocks: &blocks, twin, function, words, roles: twin.roles.iter().collect() };
        let running = layout::check_code(&pair)?;
        let memory = MemoryProbes::new(&pair)?;
        let runs = pair.runs(&memory)?;
        memory.check_kept_registers(&pair, &runs)?;
        layout::check_metadata(&pair, &runs, self.original, self.rewritten)?;
        let counting = counting::Counting::new(&pair, &runs)?;

        let filters = filters::Filters::new(&pair, &counting)?;
        let (liveness, mut live) = (Liveness::new(&unit, &blocks), Vec::new());
        let mut hazards = hazards::Hazards::new(&pair, &runs);
        let mut runs = runs.iter().peekable();
        for ((number, block), mut pending) in
            blocks.real().iter().enumerate().zip(States::new(&unit, &running, &blocks).on_entry)
        {
            liveness.within(number, &mut live);
            // Guards that have been used, and whose probes are still to come.
            let mut late: Vec<LateGuard> = Vec::new();
            for (index, &live) in block.range.clone().zip(&live) {
                while let Some(run) = runs.next_if(|run| run.before == index) {
                    let is_due =
                        |guard: &&LateGuard| guard.probe_before > index || guard.span.contains(&run.code[0].position);
                    let late = late.iter().filter(is_due).map(|guard| guard.predicate).collect();
                    values::check(&run.code, (live | late) - hazards.constants, pair.spill_bytes())?;
                    hazards.check(run, &pending, late)?;
                }
                late.retain(|guard| guard.probe_before > index);
                if !filters.counts_guard(block, index) {
                    late.extend(counting.check_guard(block, index, &filters)?);
                }
                pending.issue(running[index], &unit.decoded[index]);
            }
        }
        paths::check(&pair, &counting, &filters, &memory)
    }
}
