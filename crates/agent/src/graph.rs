//! Graphs. The program keeps its own executable graph, untouched; a recorded replay runs a private one with twins.
//!
//! Beside each executable graph stands a plain clone of what it was made from. The program's updates are repeated on
//! that clone, and the private graph is rebuilt from it when next needed. A graph that the driver cannot clone gets
//! its twins in place instead.

mod layout;
mod patched;
mod private;
mod replay;
mod twins;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use warpcount_inject::cuda::{Graph, GraphExec};
use warpcount_inject::lock;

pub use replay::Replay;

use crate::agent::Agent;

#[derive(Default)]
pub struct Graphs(Mutex<HashMap<GraphExec, Arc<Mutex<Replay>>>>);

impl Graphs {
    pub fn instantiated(&self, agent: &'static Agent, exec: GraphExec, graph: Graph) {
        let replay = Arc::new(Mutex::new(Replay::new(agent, exec, graph)));
        lock(&self.0).insert(exec, replay);
    }

    pub fn destroyed(&self, exec: GraphExec) {
        let replay = lock(&self.0).remove(&exec);
        // Its destructor calls the driver, so it runs without the lock.
        drop(replay);
    }

    pub fn with<T>(&self, exec: GraphExec, body: impl FnOnce(&mut Replay) -> T) -> Option<T> {
        let replay = lock(&self.0).get(&exec).cloned()?;
        Some(body(&mut lock(&replay)))
    }
}
