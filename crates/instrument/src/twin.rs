//! What the agent needs to launch a twin and to read its counters.
//!
//! The counters are `[SM][probe][lanes]`, 64 bits each, and must be zero at the launch.

use warpcount_spool::{BINS, Function, GuardProbe};

use crate::emit::Code;
use crate::plan::Plan;
use crate::unit::Unit;

pub(crate) const COUNTER_BYTES: u32 = 8;
pub(crate) const HISTOGRAM_BYTES: u32 = BINS * COUNTER_BYTES;
/// A probe finds its histogram by a signed offset of 24 bits.
pub(crate) const MOST_PROBES: usize = (1 << 23) / HISTOGRAM_BYTES as usize;
/// Of each SM's counters, so that adding a bin's offset never carries into the high half of the address.
pub const COUNTER_ALIGNMENT: u32 = 512;

/// The bytes from one SM's counters to the next one's.
pub(crate) fn stride(probes: usize) -> u32 {
    (probes as u32 * HISTOGRAM_BYTES).next_multiple_of(COUNTER_ALIGNMENT)
}

#[derive(Clone, Debug)]
pub struct Twin {
    pub name: String,
    /// How many parameters come before the address of the counters.
    pub parameter_count: usize,
    /// Where that address stands, from the first parameter.
    pub parameter_offset: usize,
    pub probe_count: usize,
    /// Which histograms describe each instruction.
    pub functions: Vec<Function>,
    /// Where each instruction of the functions stands in the twin, counted in instructions.
    pub positions: Vec<u32>,
}

/// What one execution of a probe stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    /// The instructions whose active lanes it counts.
    pub executed: u32,
    /// The instructions whose true lanes it counts.
    pub predicated_on: u32,
}

impl Twin {
    pub(crate) fn new(name: String, unit: &Unit<'_>, plan: Plan, code: Code) -> Self {
        let functions = unit.pieces.iter().map(|piece| Function {
            name: piece.function.name.to_owned(),
            instructions: plan.probes[piece.range.clone()].to_vec(),
        });
        Twin {
            name,
            parameter_count: unit.parameter.ordinal.into(),
            parameter_offset: unit.parameter.offset.into(),
            probe_count: plan.sites.len(),
            functions: functions.collect(),
            positions: code.positions,
        }
    }

    /// The bytes from one SM's counters to the next one's.
    pub fn stride(&self) -> u32 {
        stride(self.probe_count)
    }

    /// One for each probe. With these the drain computes each SM's totals.
    pub fn weights(&self) -> Vec<Weight> {
        // One more, for padding.
        let mut weights = vec![Weight::default(); self.probe_count + 1];
        for probes in self.functions.iter().flat_map(|function| &function.instructions) {
            weights[probes.active as usize].executed += 1;
            match probes.guard {
                GuardProbe::Unguarded => weights[probes.active as usize].predicated_on += 1,
                GuardProbe::Histogram(guard) => weights[guard as usize].predicated_on += 1,
                GuardProbe::Never => {}
            }
        }
        weights.truncate(self.probe_count);
        weights
    }
}
