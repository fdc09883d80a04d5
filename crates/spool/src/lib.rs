//! The records that a profiled process writes, and the files that hold them.
//!
//! A spool is a folder with one file of records per process image and one file per cubin. Whatever kills a process,
//! everything that it flushed can be read.

mod comparison;
mod folder;
mod frame;
mod measure;
mod names;
mod reader;
mod readings;
mod record;
mod resync;
mod secrets;
mod settings;
mod totals;
mod writer;

pub use comparison::{CheckSettings, Comparison, Difference, Verdict};
pub use folder::{Spool, SpoolError};
pub use measure::{DURATION, Measure, NO_COUNTER_PERMISSION, NO_CUPTI};
pub use names::{KernelPattern, demangle, short_name};
pub use reader::Reader;
pub use readings::{Figure, Origin, Reading, Statistic, Tool};
pub use record::*;
pub use secrets::mask_secrets;
pub use settings::{NVTX_NEXT_VARIABLE, Settings, parse_launches};
pub use writer::Writer;

/// Of NVTX ranges. Engines record no deeper, and readers refuse what is.
pub const DEEPEST_NESTING: usize = 1024;
