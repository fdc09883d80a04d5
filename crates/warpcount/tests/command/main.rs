//! The command as a user meets it. Kernels run on the CPU engine.

mod completions;
mod diff;
mod endings;
mod errors;
mod findings;
mod forged;
mod frozen;
mod fuzz;
mod hardships;
mod imports;
mod inspect;
mod joins;
mod kills;
mod launch;
mod layers;
mod listings;
mod manual;
mod metrics;
mod names;
mod page;
mod python;
mod sandbox;
mod spools;
mod styles;
mod tutorial;
mod views;
