//! Why a launch stopped.

use std::fmt;

use crate::Allocation;

/// A thread did something that ends the launch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}, in thread {thread:?} of block {block:?}, at {offset:#06x}: {instruction}")]
pub struct Fault {
    pub cause: Cause,
    /// Mangled.
    pub kernel: String,
    /// The name of the instruction's section without `.text.`.
    pub function: String,
    /// In bytes from the start of that section.
    pub offset: u32,
    pub instruction: String,
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("out-of-bounds {access}{}", Neighbour(.access, .nearest))]
    OutOfBounds { access: Access, nearest: Option<Allocation> },
    #[error("misaligned {0}")]
    Misaligned(Access),
    #[error("stack overflow")]
    StackOverflow,
    #[error("jump to {0:#x}, where no code of this kernel starts")]
    BadJump(u64),
    #[error("unsupported instruction ({0})")]
    UnsupportedInstruction(Unsupported),
    #[error("unsupported call of {0:?}")]
    UnsupportedCall(String),
    #[error("free of {0:#x}, which malloc did not return")]
    BadFree(u64),
    /// `__trap()` or `__brkpt()`.
    #[error("trap")]
    Trap,
    /// The message has gone to [`Observer::assertion_failed`](crate::Observer::assertion_failed).
    #[error("failed assertion")]
    Assertion,
    #[error("deadlock: {0}")]
    Deadlock(Deadlock),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Deadlock {
    #[error("threads wait at a barrier that the others can never reach")]
    Barrier,
    #[error("all remaining threads repeat the same steps, or wait for those that do")]
    Spin,
}

/// What about an instruction the emulator does not know.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unsupported(pub String);

impl From<&str> for Unsupported {
    fn from(what: &str) -> Self {
        Self(what.to_owned())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub operation: Operation,
    pub space: Space,
    /// Within the space.
    pub address: u64,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Read,
    Write,
    Atomic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Shared,
    Local,
    Constant,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operation = match self.operation {
            Operation::Read => "read",
            Operation::Write => "write",
            Operation::Atomic => "atomic update",
        };
        let space = match self.space {
            Space::Global => "global",
            Space::Shared => "shared",
            Space::Local => "local",
            Space::Constant => "constant",
        };
        write!(f, "{}-byte {operation} of {space} memory at {:#x}", self.bytes, self.address)
    }
}

struct Neighbour<'a>(&'a Access, &'a Option<Allocation>);

impl fmt::Display for Neighbour<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Neighbour(access, Some(allocation)) = self else { return Ok(()) };
        let offset = access.address.wrapping_sub(allocation.address) as i64;
        write!(f, " (offset {offset} in an allocation of {} bytes)", allocation.size)
    }
}

/// A [`Fault`] as an instruction sees it, before it is known where it happened.
#[derive(Debug)]
pub struct Trap {
    pub lane: usize,
    pub cause: Cause,
}

/// Boxed, so that success is one zero in a register.
pub type Step<T = ()> = Result<T, Box<Trap>>;

impl Cause {
    #[cold]
    pub(crate) fn in_lane(self, lane: usize) -> Box<Trap> {
        Box::new(Trap { lane, cause: self })
    }
}
