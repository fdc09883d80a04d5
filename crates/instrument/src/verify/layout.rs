//! The twin is the kernel: the same instructions in the same order, every target right, and metadata to match.

use warpcount_cubin::{Cubin, Parameter};
use warpcount_sass::{Control, Flow, Guard, INSTRUCTION_BYTES, Word, with_distance};

use super::{Pair, Violation, require};
use crate::Refusal;
use crate::blocks::is_indexed;
use crate::budget::allocation;
use crate::metadata::offset_list_step;
use crate::probe::SPILL_BYTES;

/// Gives each original instruction as it will run.
pub fn check_code(pair: &Pair<'_, '_>) -> Result<Vec<Word>, Violation> {
    let (unit, positions) = (pair.unit, &pair.twin.positions);
    let in_order = positions.len() == unit.len()
        && positions.is_sorted_by(|a, b| a < b)
        && pair.position(0) >= unit.len()
        && pair.position(unit.len() - 1) < pair.words.len();
    require(in_order, 0, "the copy is out of order")?;

    require(jump_target(pair, 0)? == Some(unit.len()), 0, "the entry does not lead to the prologue")?;
    for &entry in &pair.blocks.entries[1..] {
        let arrives = jump_target(pair, entry)? == Some(pair.gap(entry).start);
        require(arrives, entry, "a computed address does not lead into the copy")?;
    }
    (0..unit.len()).map(|index| check_instruction(pair, index)).collect()
}

fn target(pair: &Pair<'_, '_>, position: usize) -> Result<Option<usize>, Violation> {
    let distance = pair.decode(position)?.flow.distance();
    Ok(distance.map(|distance| (position as i64 + 1 + distance / INSTRUCTION_BYTES as i64) as usize))
}

/// Where an unconditional branch leads; `None` for any other instruction.
fn jump_target(pair: &Pair<'_, '_>, position: usize) -> Result<Option<usize>, Violation> {
    let decoded = pair.decode(position)?;
    let is_jump = decoded.guard == Guard::Always && matches!(decoded.flow, Flow::Branch { conditional: false, .. });
    Ok(target(pair, position)?.filter(|_| is_jump))
}

fn check_instruction(pair: &Pair<'_, '_>, index: usize) -> Result<Word, Violation> {
    let (unit, mut position) = (pair.unit, pair.position(index));
    let (original, flow) = (unit.words[index], unit.decoded[index].flow);
    if flow == (Flow::LoadAddress { distance: None }) {
        let there_and_back =
            [jump_target(pair, position)?, jump_target(pair, index + 1)?] == [Some(index), Some(position + 1)];
        require(there_and_back, position, "LEPC does not run at its own address")?;
        position = index;
    }
    let running = pair.words[position];

    let mut restored = Some(running);
    if let (Some(distance), Some(wanted)) = (flow.distance(), unit.relative_target(index)) {
        let found = target(pair, position)?.unwrap_or(usize::MAX);
        let right = match wanted {
            _ if is_indexed(flow) => found == wanted,
            // A loop to the first instruction passes its probes, but need not repeat the prologue.
            0 => {
                pair.gap(0).contains(&found)
                    && pair.inserted(0)?.iter().all(|each| each.position >= found || !each.adds())
            }
            _ => found == pair.gap(wanted).start,
        };
        require(right, position, "a relative operand has the wrong target")?;
        restored = with_distance(running, unit.family, distance);
    }
    let (before, after) = (original.control(), running.control());
    let allowed =
        Control { reuse: after.reuse, read_scoreboard: before.read_scoreboard.or(after.read_scoreboard), ..before };
    require(restored == Some(original.with_control(allowed)), position, "an instruction has changed")?;
    let is_interrupted = index + 1 < unit.len() && !pair.gap(index + 1).is_empty();
    let reuse_is_right = after.reuse == 0 || after.reuse == before.reuse && !is_interrupted;
    require(reuse_is_right, position, "an operand is cached across a probe")?;
    Ok(running)
}

pub fn check_metadata(pair: &Pair<'_, '_>, original: &Cubin<'_>, rewritten: &Cubin<'_>) -> Result<(), Violation> {
    let holds = |condition: bool, what| if condition { Ok(()) } else { Err(Violation::Metadata(what)) };
    let (kernel, twin) = (pair.unit.kernel(), pair.function);
    holds((kernel.registers..=allocation(pair.unit)).contains(&twin.registers), "register count")?;
    holds(original.shared_bytes(kernel) == rewritten.shared_bytes(twin), "shared memory")?;
    let kept = rewritten.function_in(kernel.text).is_some_and(|kept| rewritten.code(kept) == original.code(kernel));
    holds(kept, "copy of the kernel")?;

    let mut expected = original.parameter_bank(kernel).map_err(Refusal::from)?;
    let offset = expected.size.next_multiple_of(8);
    holds(
        (pair.twin.parameter_count, pair.twin.parameter_offset) == (expected.parameters.len(), offset as usize),
        "description",
    )?;
    expected.parameters.push(Parameter { offset, size: 8 });
    let bank = rewritten.parameter_bank(twin).map_err(Refusal::from)?;
    holds(
        (bank.base, bank.size, &bank.parameters) == (expected.base, offset + 8, &expected.parameters),
        "parameter list",
    )?;
    holds(rewritten.section(bank.section).size() == u64::from(bank.base + bank.size), "constant bank")?;

    let is_store = |position| pair.decode(position).is_ok_and(|decoded| decoded.mnemonic == "STL");
    let spills = (0..pair.unit.len()).flat_map(|index| pair.gap(index)).any(is_store);
    let stack = kernel.stack_bytes.map(|bytes| bytes.saturating_add(if spills { SPILL_BYTES } else { 0 }));
    holds(twin.stack_bytes == stack, "stack size")?;

    let is_copied =
        |offset: u64| pair.twin.positions.binary_search(&((offset / INSTRUCTION_BYTES as u64) as u32)).is_ok();
    for record in rewritten.function_attributes(twin).map_err(Refusal::from)? {
        if let Some(step) = offset_list_step(record.kind) {
            holds(record.words().into_iter().step_by(step).all(|offset| is_copied(offset.into())), "list of offsets")?;
        }
    }
    let relocations = rewritten.relocations(twin.text).map_err(Refusal::from)?;
    let mut moved: Vec<_> = relocations
        .iter()
        .filter(|each| is_copied(each.offset))
        .map(|each| (each.offset / INSTRUCTION_BYTES as u64, each.kind))
        .collect();
    let lists = pair.unit.relocations.iter();
    let mut expected: Vec<_> = lists
        .flat_map(|(&index, list)| list.iter().map(move |each| (pair.position(index) as u64, each.kind)))
        .collect();
    moved.sort_unstable();
    expected.sort_unstable();
    holds(moved == expected, "list of relocations")
}
