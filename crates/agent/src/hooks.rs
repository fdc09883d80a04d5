//! The driver calls that the agent wraps.
//!
//! A program reaches a wrapper by linking to its name, by `dlsym` on the driver, or by `cuGetProcAddress`.

mod caller;
mod contexts;
mod copies;
mod exec;
mod graphs;
mod launches;
mod lookup;
mod memory;
mod modules;
mod sampling;
mod streams;
mod waits;
mod wrapper;
