//! The program's contexts, each with its targets and counters, and the threads that collect their results.

pub mod collector;
pub mod context;
pub mod pause;
pub mod stopping;
pub mod table;
