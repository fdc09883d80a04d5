//! What the agent needs to launch a twin and to read its counters.
//!
//! The counters are `[SM][lanes][probe]`, 64 bits each, and must be zero at the launch.

use warpcount_spool::{BINS, Function, GuardProbe};

use crate::derivation::{Derivation, FULL, Unbalanced};
use crate::description::Description;
use crate::emit::Code;
use crate::plan::Plan;
use crate::roles::Roles;
use crate::unit::Unit;

pub(crate) const COUNTER_BYTES: u32 = 8;
/// Bounds the memory that counters take: 35 KB for each probe on a GPU of 132 SMs.
pub(crate) const MOST_PROBES: usize = 1 << 16;
/// Of a launch's counters. Rows are whole sectors of the cache too.
pub const COUNTER_ALIGNMENT: u32 = 32;

/// The counters in one row.
pub(crate) fn row_length(probes: usize) -> usize {
    probes.next_multiple_of((COUNTER_ALIGNMENT / COUNTER_BYTES) as usize)
}

#[derive(Clone, Debug)]
pub struct Twin {
    pub name: String,
    /// How many parameters come before the address of the counters.
    pub parameter_count: usize,
    /// Where that address stands, from the first parameter.
    pub parameter_offset: usize,
    /// The counters in a row.
    pub probe_count: usize,
    /// The first so many counters of a row may be anything. The others are zero unless one of the first two is not.
    pub dense: usize,
    /// Where each instruction of the functions stands in the twin, counted in instructions.
    pub positions: Vec<u32>,
    /// How many instructions stand before the twin's own code, to keep computed addresses valid.
    pub front: usize,
    pub(crate) description: Description,
    pub(crate) roles: Roles,
    pub(crate) derivation: Derivation,
}

/// What one execution of a probe adds to the totals. It takes away where a probe counts the groups that turn off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    /// The instructions whose active lanes it counts.
    pub executed: i64,
    /// The instructions whose true lanes it counts.
    pub predicated_on: i64,
    /// True lanes that it stands for, whichever row it adds to.
    pub true_lanes: i64,
}

impl Twin {
    pub(crate) fn new(name: String, unit: &Unit<'_>, plan: Plan, code: Code) -> Self {
        Twin {
            name,
            parameter_count: unit.parameter.ordinal.into(),
            parameter_offset: unit.parameter.offset.into(),
            probe_count: plan.derivation.columns.len(),
            dense: plan.dense,
            positions: code.positions,
            front: code.front,
            description: plan.description,
            roles: code.roles,
            derivation: plan.derivation,
        }
    }

    /// Which histograms describe each instruction.
    pub fn functions(&self) -> Vec<Function> {
        self.description.functions()
    }

    /// The bytes from one SM's counters to the next one's.
    pub fn stride(&self) -> u32 {
        self.probe_count as u32 * COUNTER_BYTES * BINS
    }

    /// The spool's bins, from the counters that are not zero, summed over SMs, as (place within an SM's, count).
    pub fn histograms(&self, counters: &[(u32, u64)]) -> Result<Vec<(u32, u64)>, Unbalanced> {
        self.derivation.bins(counters)
    }

    /// One for each counter of a row. With these the drain computes each SM's totals.
    pub fn weights(&self) -> Vec<Weight> {
        let [mut executed, mut predicated_on] = [(); 2].map(|()| vec![0; self.derivation.histogram_count()]);
        for probes in self.description.instructions() {
            executed[probes.active as usize] += 1;
            match probes.guard {
                GuardProbe::Unguarded => predicated_on[probes.active as usize] += 1,
                GuardProbe::Histogram(guard) => predicated_on[guard as usize] += 1,
                GuardProbe::Never => {}
            }
        }
        // Where a guard's probe leaves out full warps, every execution counts as one, and the probe takes that back.
        let mut flat = vec![0; executed.len()];
        for (guard, active) in self.derivation.guards_without_full_bin() {
            let lanes = predicated_on[guard.0 as usize] * i64::from(FULL);
            flat[active.0 as usize] += lanes;
            flat[guard.0 as usize] -= lanes;
        }
        let [executed, predicated_on, flat] =
            [executed, predicated_on, flat].map(|it| self.derivation.column_weights(it));
        let weight = |column: usize| Weight {
            executed: executed[column],
            predicated_on: predicated_on[column],
            true_lanes: flat[column],
        };
        (0..self.probe_count).map(weight).collect()
    }
}
