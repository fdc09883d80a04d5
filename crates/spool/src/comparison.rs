//! What `warpcount check` asks of the agent, and what the agent answers for each launch. No profile stores these.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Which launches are compared with their twins, and with which twins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CheckSettings {
    /// Try a twin for every form of probe, and not only the one that counting would use.
    pub all_probes: bool,
    /// The most launches to compare of one kernel with one grid and block.
    pub per_shape: u32,
    /// The most launches to compare of one kernel.
    pub per_kernel: u32,
}

impl fmt::Display for CheckSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.all_probes, self.per_shape, self.per_kernel)
    }
}

impl CheckSettings {
    /// Reads what `Display` writes.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        fn next<'a, T: FromStr>(words: &mut impl Iterator<Item = &'a str>) -> Option<T> {
            words.next()?.parse().ok()
        }
        let words = &mut text.split(' ');
        Some(Self { all_probes: next(words)?, per_shape: next(words)?, per_kernel: next(words)? })
    }
}

/// What became of one launch. A launch without one was being compared when its process ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Comparison {
    /// Enough launches of this kernel have been compared already.
    Repeat,
    /// The launch ran as the program asked, and could not be compared.
    Impossible { reason: String },
    /// With the name of each form of probe.
    Made { verdicts: Vec<(String, Verdict)> },
}

/// How one twin did on one launch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    /// It left the same memory as the kernel.
    Same,
    /// The kernel's own runs disagree on some words, and the twin agrees with it on all the others.
    SameWhereSteady,
    /// The kernel's own runs keep disagreeing on new words, so the twin's differences prove nothing.
    Unsteady,
    /// The twin differed too seldom to rule out a rare race in the kernel itself.
    Seldom(Difference),
    /// The twin differed again and again, on words that all runs of the kernel agree on.
    Differs(Difference),
    /// The twin faulted or did not finish, or its counters do not add up.
    Broken { reason: String },
    /// There is no twin of this form, or it could not be tried.
    Untried { reason: String },
}

impl Verdict {
    pub fn is_wrong(&self) -> bool {
        matches!(self, Self::Differs(_) | Self::Broken { .. })
    }
}

/// The evidence against a twin. The words are those of the first of its runs that differed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// How many words of 32 bits differed.
    pub words: u64,
    /// Where the first of them is.
    pub address: u64,
    /// The parameter that points nearest below that address, numbered from 0, and the distance in bytes.
    pub parameter: Option<(u32, u64)>,
    pub kernel_wrote: u32,
    pub twin_wrote: u32,
    pub differing_runs: u32,
    /// The kernel ran as often, and agreed with itself on these words each time.
    pub runs: u32,
}
