//! What the GPU agent and the CPU runtime share: CUDA's types, the panic guard, NVTX and the recorder.
//!
//! Everything here runs inside somebody else's process. Nothing happens until the program uses CUDA or NVTX, no
//! failure reaches the program, and a forked child starts with state of its own.

#![allow(unsafe_code)]

pub mod client;
pub mod cuda;
mod filter;
mod fork;
mod guard;
mod image;
mod jit;
mod nvtx;
mod process;
mod recorder;
mod regions;
mod sink;
mod staging;

pub use fork::PerProcess;
pub use guard::{Panic, guard, lock};
pub use image::image_bytes;
pub use jit::jit_settings;
pub use process::{host, rank};
pub use recorder::{KernelCode, KernelEntry, LaunchShape, Recorder};
