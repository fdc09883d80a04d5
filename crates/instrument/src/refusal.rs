//! Why a kernel gets no twin. Reports print these, after "not counted:".

use warpcount_sass::{Arch, DecodeError};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the kernel filter leaves it out")]
    NotWanted,
    #[error("code for {0} is not supported")]
    Architecture(Arch),
    #[error("its cubin is not linked yet")]
    Unlinked,
    #[error("its cubin cannot be used: {0}")]
    Cubin(#[from] warpcount_cubin::Error),
    #[error("at {offset:#06x}: {error}")]
    Instruction { offset: usize, error: DecodeError },
    #[error("at {offset:#06x}: {what}")]
    Code { offset: usize, what: &'static str },
    #[error("it has an attribute, {0:#04x}, that may hold code addresses in an unknown form")]
    Attribute(u8),
    #[error("its section {0} cannot be copied")]
    Section(String),
    #[error("it launches kernels from the device, {0}")]
    DeviceLaunch(&'static str),
    #[error("it is a Tile kernel with parameters that the driver would not compute for a twin, such as tensor maps")]
    HiddenParameters,
    #[error("its constant bank has no room for one more parameter")]
    NoParameterRoom,
    #[error("the functions that it may call have {0} instructions, too many to copy")]
    TooManyCallees(usize),
    #[error("it needs {0} probes, whose counters would take too much memory")]
    TooManyProbes(usize),
}

impl Refusal {
    pub(crate) fn at(index: usize, what: &'static str) -> Self {
        Refusal::Code { offset: index.saturating_mul(warpcount_sass::INSTRUCTION_BYTES), what }
    }
}
