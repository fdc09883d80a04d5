//! The program's memory, functions and C library.
//!
//! The types here wrap what the program passed to a CUDA call, and are used only as that call's documentation says.
//! Their methods are safe on that footing: a program that passes a wild pointer crashes, as it would with CUDA.

#![allow(unsafe_code)]

mod address;
pub mod mapping;
mod pointer;
pub mod stdio;

pub use address::Address;
pub use pointer::{Arguments, In, Out};
