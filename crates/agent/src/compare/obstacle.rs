//! Why a launch is not compared with its twin. `warpcount check` prints these.

use crate::error::Error;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Obstacle {
    /// What would also keep the launch from being counted, or a call of ours that failed.
    #[error(transparent)]
    Agent(#[from] Error),
    #[error("it is in a graph")]
    Graph,
    #[error("a stream was being captured, so the device could not be waited for")]
    Capture,
    #[error("earlier work did not finish, and may be waiting for this launch")]
    Busy,
    #[error("it did not finish by itself, and may be waiting for other work")]
    Unfinished,
    #[error("the kernel itself failed with {0}")]
    Fault(String),
    #[error("the program has surfaces, whose memory cannot be saved")]
    Surfaces,
    #[error("the program's kernels call malloc or free, and their heap cannot be saved")]
    Heap,
    #[error("its variable {0} cannot be found")]
    Variable(String),
    #[error("its parameters point into memory that cannot be saved, such as that of another context or process")]
    ForeignMemory,
    #[error("there is no room for two copies of the program's memory")]
    NoRoom,
}
