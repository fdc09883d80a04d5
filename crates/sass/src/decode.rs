//! From an instruction's bits to its effects, without nvdisasm.
//!
//! Each submodule lists the opcodes of one kind, a row each. A word that no row covers, or whose operands depend on a
//! modifier with an unknown value, is an error. Modifiers that change no operand are not checked. Nothing allocates.

mod arithmetic;
mod asynchronous;
mod control;
mod convert;
mod distance;
mod matrix;
mod memory;
mod operands;
mod system;
mod table;
mod texture;

use crate::{Decoded, Family, Word};
use operands::Operands;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("unknown opcode {:#05x} in the instruction {word:?}", word.opcode())]
    UnknownOpcode { word: Word },
    #[error("unknown form of {mnemonic} (opcode {:#05x}) in the instruction {word:?}", word.opcode())]
    UnknownForm { mnemonic: &'static str, word: Word },
}

pub fn decode(word: Word, family: Family) -> Result<Decoded, DecodeError> {
    let row = table::find(word, family).ok_or(DecodeError::UnknownOpcode { word })?;
    let mut operands = Operands::new(word, family, row);
    (row.shape)(&mut operands);
    operands.finish().ok_or(DecodeError::UnknownForm { mnemonic: row.mnemonic, word })
}

/// Re-encodes the operand that [`Flow::distance`](crate::Flow::distance) reports. `None` if the instruction has none,
/// or if its field cannot hold `distance`.
pub fn with_distance(word: Word, family: Family, distance: i64) -> Option<Word> {
    let flow = decode(word, family).ok()?.flow;
    distance::Encoding::of(flow, family)?.write(word, distance)
}
