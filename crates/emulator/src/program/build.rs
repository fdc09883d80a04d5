//! Lowers every instruction, finds the blocks and runs, and puts in the steps that test and count guards.

use warpcount_sass::listing::{File, Instruction, Value};
use warpcount_sass::{Arch, Guard, INSTRUCTION_BYTES};
use warpcount_spool::{GuardProbe, Probes};

use super::{Ending, Functions, GuardedAction, Listed, Pc, Program, Run, Transfer};
use crate::link::Patch;
use crate::lower::{self, Layout, Lowered, Site};
use crate::rows::Source;
use crate::simd::{Action, vectorize};
use crate::system::Convention;
use crate::{Cause, Unsupported};

struct Translated {
    guard: Guard,
    steps: Vec<Action>,
    ending: Option<Ending>,
    overwrites: Vec<(File, u8)>,
}

impl Program {
    pub fn build(arch: Arch, functions: Vec<Listed>) -> Self {
        let (functions, mut layout) = (Functions::new(functions), Layout::new());
        let mut instructions = Vec::new();
        for (_, function) in &functions.list {
            instructions.extend((0..function.lines.len()).map(|index| translate(arch, function, index, &mut layout)));
        }
        let starts_block = resolve_jumps(&functions, &mut instructions);

        let mut program = Self {
            steps: Vec::new(),
            runs: instructions.iter().map(|_| None).collect(),
            constants: Vec::new(),
            rows_per_warp: 0,
            convention: Convention::new(&mut layout),
            memory_sites: layout.memory_sites,
            inflow: Vec::new(),
            probes: Vec::new(),
            functions,
        };
        program.assemble(instructions, &starts_block, &mut layout);
        Self { rows_per_warp: layout.rows_per_warp(), constants: layout.constants, ..program }
    }

    fn assemble(&mut self, instructions: Vec<Translated>, starts_block: &[bool], layout: &mut Layout) {
        // The runs that have started and not ended, with their first steps and histograms.
        let mut open: Vec<(Pc, usize, u32)> = Vec::new();
        // The guard that the machine's enabled lanes stand for. Neighbours that share it share its test and histogram.
        let mut tested = None;
        for (pc, Translated { guard, steps, ending, overwrites }) in (0..).zip(instructions) {
            if starts_block[pc as usize] {
                let histogram = self.add_histogram(open.last().map(|&(.., before)| before));
                open.push((pc, self.steps.len(), histogram));
                tested = None;
            }
            let probe = match tested {
                _ if guard == Guard::Always => GuardProbe::Unguarded,
                Some((known, probe)) if known == guard => probe,
                _ => self.test_guard(pc, guard, layout),
            };
            let guarded = guard != Guard::Always;
            if guarded {
                tested = Some((guard, probe));
            }
            tested = tested.filter(|&(known, _)| !predicate_of(known).is_some_and(|it| overwrites.contains(&it.0)));
            self.probes.extend(open.last().map(|&(.., active)| Probes { active, guard: probe }));
            self.steps.extend(steps.into_iter().map(|action| GuardedAction { action, pc, guarded }));

            if let Some(Ending { transfer, conditional }) = ending {
                let ending = Ending { transfer, conditional: conditional || guarded };
                for (start, first_step, histogram) in open.drain(..) {
                    let (steps, histogram) = (first_step..self.steps.len(), histogram as usize);
                    self.runs[start as usize] = Some(Run { steps, histogram, last: pc, ending });
                }
            }
        }
    }

    fn add_histogram(&mut self, inflow: Option<u32>) -> u32 {
        self.inflow.push(inflow);
        self.inflow.len() as u32 - 1
    }

    fn test_guard(&mut self, pc: Pc, guard: Guard, layout: &mut Layout) -> GuardProbe {
        let (predicate, flip) = match predicate_of(guard) {
            Some(((file, number), negated)) => {
                (layout.register(file, number, 0).source(), if negated { !0 } else { 0 })
            }
            None => (Source::ZERO, 0),
        };
        let histogram = self.add_histogram(None);
        let action = vectorize(
            #[inline(always)]
            move |machine, active| {
                machine.enabled = active & (machine.registers.read(predicate).mask() ^ flip);
                machine.histograms[histogram as usize][machine.enabled.count_ones() as usize] += 1;
                Ok(())
            },
        );
        self.steps.push(GuardedAction { action, pc, guarded: false });
        if guard == Guard::Never { GuardProbe::Never } else { GuardProbe::Histogram(histogram) }
    }
}

/// A guard's predicate, and whether it is negated.
fn predicate_of(guard: Guard) -> Option<((File, u8), bool)> {
    match guard {
        Guard::Always | Guard::Never => None,
        Guard::Lane { predicate, negated } => Some(((File::Predicate, predicate), negated)),
        Guard::Uniform { predicate, negated } => Some(((File::UniformPredicate, predicate), negated)),
    }
}

/// An instruction that cannot be lowered becomes a step that stops the launch.
fn translate(arch: Arch, function: &Listed, index: usize, layout: &mut Layout) -> Translated {
    let offset = (index * INSTRUCTION_BYTES) as u64;
    let site = Site {
        arch,
        word: function.words[index],
        address: function.address + offset,
        listing_origin: function.address - function.listing_offset,
    };
    let parsed = Instruction::parse(&function.lines[index]).map_err(|error| Unsupported(error.to_string()));
    let guard = parsed.as_ref().map_or(Guard::Always, |instruction| instruction.guard);
    let lowered = parsed
        .and_then(|instruction| relocate(instruction, function.patches.get(&offset)))
        .and_then(|instruction| lower::instruction(instruction, site, layout));
    let (steps, mut ending) =
        lowered.unwrap_or_else(|why| (vec![lower::stop(Cause::UnsupportedInstruction(why))], None));
    if index + 1 == function.lines.len() {
        // Running off a function's end is a jump to nowhere.
        let base = site.address + INSTRUCTION_BYTES as u64;
        let transfer = Transfer::Computed { base, distance: [Source::ZERO; 2], anywhere: false };
        ending.get_or_insert(Ending { transfer, conditional: false });
    }
    Translated { guard, steps, ending, overwrites: std::mem::take(&mut layout.written_predicates) }
}

fn relocate<'a>(mut instruction: Instruction<'a>, patch: Option<&Patch>) -> Lowered<Instruction<'a>> {
    let Some(patch) = patch else { return Ok(instruction) };
    let number = instruction.operands.iter_mut().find_map(|operand| match &mut operand.value {
        Value::Integer(number) => Some(number),
        _ => None,
    });
    number.and_then(|number| patch.apply(*number).map(|value| *number = value)).ok_or("its relocation")?;
    Ok(instruction)
}

/// Turns jumps to fixed addresses into jumps to instructions, and tells for each instruction whether it starts a block.
fn resolve_jumps(functions: &Functions, instructions: &mut [Translated]) -> Vec<bool> {
    let mut starts_block = vec![false; instructions.len() + 1];
    starts_block[0] = true;
    for (_, range) in &functions.ranges {
        let range = range.start as usize..range.end as usize;
        let mut jumps_anywhere = false;
        for pc in range.clone() {
            let Some(Ending { transfer, .. }) = &mut instructions[pc].ending else { continue };
            starts_block[pc + 1] = true;
            if let Transfer::Computed { base, distance, anywhere } = *transfer {
                jumps_anywhere |= anywhere;
                if let Some(target) = functions.pc_at(base).filter(|_| distance == [Source::ZERO; 2]) {
                    *transfer = Transfer::Jump(target);
                    starts_block[target as usize] = true;
                }
            }
        }
        if jumps_anywhere {
            starts_block[range].fill(true);
        }
    }
    starts_block
}
