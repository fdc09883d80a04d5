//! The figures that are derived from counts, and the sums that they are derived from.

mod catalogue;
mod opcode;
mod overview;

pub use catalogue::*;
pub use opcode::{by_opcode, opcode};
pub use overview::{Overview, Tally};
