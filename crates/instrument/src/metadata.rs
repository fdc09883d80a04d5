//! A twin's `.nv.info`: the kernel's records, with code offsets moved into the copy and one more parameter.

use warpcount_cubin::attribute::{self, Attribute, Value};
use warpcount_cubin::{Cubin, SymbolIndex};
use warpcount_sass::INSTRUCTION_BYTES;

use crate::Refusal;
use crate::emit::Code;
use crate::unit::{Piece, Unit, branch_tables};

/// Records that are lists of entries, each starting with an instruction's offset: (kind, words in an entry).
const OFFSET_LISTS: [(u8, usize); 17] = [
    (0x1c, 1), // exits
    (0x1d, 1), // reads of the block's index
    (0x25, 1), // loads with a cache modifier
    (0x27, 1), // system-wide atomics
    (0x28, 1), // cooperative-group instructions
    (0x2d, 1), // emulated half-precision atomics
    (0x2e, 2), // emulated 16-bit atomics, with a register
    (0x31, 1), // warp-wide instructions
    (0x39, 4), // mbarrier instructions
    (0x3a, 1), // coroutine resumes
    (0x40, 3), // instructions with their registers
    (0x44, 2), // loads with unused bytes
    (0x46, 1), // system calls
    (0x47, 1), // system-wide memory barriers
    (0x57, 1), // stack canary traps
    (0x59, 1), // asynchronous stores within the block
    (0x65, 1), // bulk copies that ignore bounds
];
/// Notes for tools, such as which instructions spill. They hold offsets, and the driver does not need them.
const ANNOTATIONS: u8 = 0x55;
/// Records of several words that hold no code offset.
const PLAIN: [u8; 21] = [
    0x05, 0x0f, 0x10, 0x11, 0x12, 0x17, 0x1e, 0x23, 0x29, 0x2f, 0x32, 0x33, 0x36, 0x37, 0x3b, 0x3d, 0x3f, 0x42, 0x45,
    0x4f, 0x5a,
];

/// How many words each entry has, if the record is a list of code offsets.
pub fn offset_list_step(kind: u8) -> Option<usize> {
    OFFSET_LISTS.iter().find(|&&(known, _)| known == kind).map(|&(_, step)| step)
}

/// All but the records of the parameter bank, which [`parameter_records`] supplies.
pub fn moved_records<'c>(
    cubin: &'c Cubin<'_>,
    unit: &Unit<'_>,
    code: &Code,
    registers: u32,
) -> Result<Vec<Attribute<'c>>, Refusal> {
    let mut records: Vec<Attribute<'c>> = Vec::new();
    for piece in &unit.pieces {
        if piece.function.is_kernel && cubin.tile_kernel(&piece.function)?.is_some_and(|it| it.has_hidden_parameters) {
            return Err(Refusal::HiddenParameters);
        }
        for mut record in cubin.function_attributes(&piece.function)? {
            let kind = record.kind;
            if let Some(words) = moved_list(piece, code, &record)? {
                match records.iter_mut().find(|known| known.kind == kind) {
                    Some(list) => *list = Attribute::from_words(kind, list.words().into_iter().chain(words)),
                    None => records.push(Attribute::from_words(kind, words)),
                }
                continue;
            }
            if matches!(kind, attribute::PARAMETER_BANK | attribute::PARAMETER_BYTES | ANNOTATIONS) {
                continue;
            }
            let is_unknown = matches!(record.value, Value::Sized(_)) && !PLAIN.contains(&kind);
            if is_unknown && record.words().into_iter().any(|word| could_be_offset(piece, word)) {
                return Err(Refusal::Attribute(kind));
            }
            if let (attribute::MAX_REGISTERS, Value::Inline { bits, .. }) = (kind, &mut record.value) {
                *bits = (*bits).max(registers as u16);
            }
            // The linker has passed on to the kernel whatever else its callees need.
            if piece.function.is_kernel {
                records.push(record);
            }
        }
    }
    Ok(records)
}

/// Each CUDA release brings new kinds of record. Most are flags, which need not stop us.
fn could_be_offset(piece: &Piece<'_>, word: u32) -> bool {
    let offset = word as usize;
    offset.is_multiple_of(INSTRUCTION_BYTES) && (1..piece.range.len()).contains(&(offset / INSTRUCTION_BYTES))
}

/// The words of a record that lists things for one function, as the twin has them; `None` for any other record.
fn moved_list(piece: &Piece<'_>, code: &Code, record: &Attribute<'_>) -> Result<Option<Vec<u32>>, Refusal> {
    const STEP: u32 = INSTRUCTION_BYTES as u32;
    let kind = record.kind;
    let into_copy = |offset: &mut u32| {
        let position =
            code.positions[piece.range.clone()].get((*offset / STEP) as usize).filter(|_| offset.is_multiple_of(STEP));
        *offset = position.ok_or(Refusal::Attribute(kind))? * STEP;
        Ok::<(), Refusal>(())
    };
    if let Some(step) = offset_list_step(kind) {
        let mut words = record.words();
        words.iter_mut().step_by(step).try_for_each(into_copy)?;
        Ok(Some(words))
    } else if kind == attribute::INDIRECT_BRANCH_TARGETS {
        // The branch stands in the copy and in the table, and tools expect the targets of each.
        let (mut words, mut in_table) = (record.words(), Vec::<u32>::new());
        let start = (code.table + piece.range.start) as u32 * STEP;
        for (branch, targets) in branch_tables(&mut words).ok_or(Refusal::Attribute(kind))? {
            targets.iter_mut().for_each(|target| *target += start);
            in_table.extend([*branch + start, 0, targets.len() as u32].iter().chain(&*targets));
            into_copy(branch)?;
        }
        Ok(Some([words, in_table].concat()))
    } else {
        Ok(matches!(kind, attribute::EXTERNS | attribute::COOPERATIVE_MASKS).then(|| record.words()))
    }
}

/// The counters' parameter, and the bank that now ends with it.
pub fn parameter_records(unit: &Unit<'_>, others: &[Attribute<'_>], bank: SymbolIndex) -> [Attribute<'static>; 3] {
    const SIZE: u32 = 8;
    /// What the compiler writes for a parameter that is passed in the constant bank.
    const IN_CONSTANT_BANK: u32 = 0x1f000;
    let parameter = unit.parameter;
    let place = u32::from(parameter.offset) << 16 | u32::from(parameter.ordinal);
    let (base, total) = (parameter.in_bank - parameter.offset, parameter.offset + SIZE as u16);
    [
        if others.iter().any(|record| record.kind == attribute::LARGE_PARAMETER) {
            Attribute::from_words(attribute::LARGE_PARAMETER, [0, place, SIZE])
        } else {
            Attribute::from_words(attribute::PARAMETER, [0, place, SIZE << 18 | IN_CONSTANT_BANK])
        },
        Attribute::from_u16(attribute::PARAMETER_BYTES, total),
        Attribute::from_words(attribute::PARAMETER_BANK, [bank.0, u32::from(total) << 16 | u32::from(base)]),
    ]
}
