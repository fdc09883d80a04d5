//! The records that a profiled process writes, and the files that hold them.

mod record;

pub use record::*;
