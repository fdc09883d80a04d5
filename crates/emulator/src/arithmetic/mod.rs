//! What the arithmetic instructions compute, as pure functions on bits.
//!
//! Nothing here knows about warps, listings or memory, and nothing depends on the host's rounding mode beyond its
//! default. The GPU's answers in `tests/semantics` are the specification.

pub mod compare;
pub mod convert;
pub mod double;
pub mod format;
mod fused;
pub mod half;
mod host;
pub mod integer;
pub mod matrix;
pub mod single;
pub mod special;
