//! What the rewriter must know about an instruction: its registers, its timing and where it leads.

use crate::{Guard, RegisterSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoded {
    /// The name without modifiers, as nvdisasm prints it.
    pub mnemonic: &'static str,
    pub guard: Guard,
    pub flow: Flow,
    pub timing: Timing,
    /// Every register read, the guard and implicit operands included.
    pub reads: RegisterSet,
    /// Every register written. One that may keep part of its old value although the guard is true is in `reads` too.
    pub writes: RegisterSet,
}

/// When an instruction touches its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// Within 15 cycles; stall counts alone order it.
    Fixed,
    /// Ordered by stall counts too, but may take longer: the warp-wide matrix instructions.
    Tensor,
    /// At some later time, through a queue: loads, stores, `MUFU`, `S2R`. It can hold scoreboards.
    Queued,
    /// At some later time that no scoreboard tells: the warpgroup matrix instructions.
    Warpgroup,
}

/// Where control goes. A distance is in bytes from the end of the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// To the next instruction, with the same lanes.
    Next,
    /// To the next instruction, perhaps with other lanes: `BSYNC`, `WARPSYNC`, `BAR`, `YIELD`, `NANOSLEEP`, `BPT`.
    Regroup,
    /// `BRA`. It is `conditional` if something besides its guard can keep lanes from taking it.
    Branch { distance: i64, conditional: bool },
    /// `BRX`, `BRXU`: to a register plus the distance.
    IndexedBranch { distance: i64, conditional: bool },
    /// `CALL.REL` with a fixed target.
    Call { distance: i64, conditional: bool },
    /// `CALL.REL` to a register plus the distance.
    IndexedCall { distance: i64 },
    /// `CALL.ABS`: to the address in a pair of general registers, or else to one in the word, a constant bank or
    /// uniform registers.
    AbsoluteCall { register: Option<u8> },
    /// `RET.REL`, to a register plus the distance, or `RET.ABS`, which has none.
    Return { distance: Option<i64>, conditional: bool },
    /// `EXIT`, `KILL`.
    Exit { conditional: bool },
    /// `BSSY`, which names the place where its lanes meet again and goes on to the next instruction.
    PrepareReconvergence { distance: i64 },
    /// `WARPSYNC.COLLECTIVE`, which opens a region that ends at the distance.
    BeginCollective { distance: i64 },
    /// `ENDCOLLECTIVE`.
    EndCollective,
    /// `LEPC`, which loads a code address: the one at the distance, or before Hopper its own.
    LoadAddress { distance: Option<i64> },
}

impl Flow {
    #[inline]
    pub fn is_next(self) -> bool {
        matches!(self, Flow::Next)
    }

    /// The operand that must change when the instruction moves.
    #[inline]
    pub fn distance(self) -> Option<i64> {
        match self {
            Flow::Branch { distance, .. }
            | Flow::IndexedBranch { distance, .. }
            | Flow::Call { distance, .. }
            | Flow::IndexedCall { distance }
            | Flow::PrepareReconvergence { distance }
            | Flow::BeginCollective { distance } => Some(distance),
            Flow::Return { distance, .. } | Flow::LoadAddress { distance } => distance,
            Flow::Next | Flow::Regroup | Flow::AbsoluteCall { .. } | Flow::Exit { .. } | Flow::EndCollective => None,
        }
    }
}
