//! The GPU engine: a library that is preloaded into the profiled program and wraps the public driver calls.
//!
//! It gives each kernel a counting twin, and launches a twin in place of its kernel. A small kernel drains the
//! counters of several launches into host memory, where a thread collects them. Whatever goes wrong, the program's own
//! call is made unchanged and the launch is recorded as uncounted.

#![allow(unsafe_code)]

mod agent;
mod apart;
mod arguments;
mod batch;
mod children;
mod collector;
mod compare;
mod context;
mod drain;
mod driver;
mod due;
mod error;
mod graph;
mod hooks;
mod image;
mod kernel;
mod launch;
mod measure;
mod preferences;
mod registry;
mod ring;
mod slots;
mod target;
mod worker;
