//! The GPU engine: a library that is preloaded into the profiled program and wraps the public driver calls.
//!
//! It gives each kernel a counting twin, and launches a twin in place of its kernel. A small kernel drains the
//! counters of several launches into host memory, where a thread collects them. Whatever goes wrong, the program's own
//! call is made unchanged and the launch is recorded as uncounted.

#![allow(unsafe_code)]

mod agent;
mod apart;
mod arguments;
mod aside;
mod batch;
mod captures;
mod channel;
mod children;
mod collector;
mod compare;
mod context;
mod drain;
mod driver;
mod error;
mod graph;
mod hooks;
mod image;
mod kernel;
mod launch;
mod measure;
mod pending;
mod preferences;
mod registry;
mod results;
mod ring;
mod skip;
mod slots;
mod sm_totals;
mod stack;
mod target;
mod tuning;
mod worker;
