//! What earlier launches of a kernel did. A twin that is made with this knowledge keeps its probes off their paths.

use warpcount_spool::{BINS, GuardProbe, Probes};

/// One instruction's executions in an average launch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Executions {
    pub all: f32,
    /// Those in which fewer than 32 lanes were active.
    pub partial: f32,
    /// Those in which its guard held in every active lane.
    pub all_true: f32,
    /// Those in which it held in none.
    pub none_true: f32,
    /// Those in which every active lane took the branch.
    pub all_took: f32,
    /// Those in which the branch parted the lanes.
    pub split: f32,
}

/// It decides only where probes and blocks stand, so a twin counts exactly whatever this says.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// In the order of [`crate::Twin::functions`].
    pub instructions: Vec<Executions>,
}

impl Observed {
    /// `bins` are as [`crate::Twin::histograms`] gives them, summed over `launches`.
    pub(crate) fn new(instructions: &[Probes], bins: &[(u32, u64)], launches: u64) -> Self {
        let histogram = |number: u32| {
            let first = bins.partition_point(|&(bin, _)| bin < number * BINS);
            let mut counts = [0.0; BINS as usize];
            for &(bin, count) in bins[first..].iter().take_while(|&&(bin, _)| bin / BINS == number) {
                counts[(bin % BINS) as usize] = count as f32 / launches.max(1) as f32;
            }
            counts
        };
        let executions = |probes: &Probes| {
            let active = histogram(probes.active);
            let guard = match probes.guard {
                GuardProbe::Unguarded => active,
                GuardProbe::Never => [0.0; BINS as usize],
                GuardProbe::Histogram(number) => histogram(number),
            };
            let all: f32 = active.iter().sum();
            let any_true: f32 = guard[1..].iter().sum();
            let taken = probes.branch.and_then(|branch| branch.taken);
            let any_took = taken.map_or(any_true, |taken| histogram(taken)[1..].iter().sum());
            let ways = probes.branch.and_then(|branch| branch.ways);
            let split = ways.map_or(0.0, |ways| histogram(ways)[2..].iter().sum());
            Executions {
                all,
                partial: active[..BINS as usize - 1].iter().sum(),
                // The histograms do not say which executions belong together, so this is an upper bound.
                all_true: active.iter().zip(guard).map(|(active, guard)| active.min(guard)).sum(),
                none_true: all - any_true,
                all_took: (any_took - split).max(0.0),
                split,
            }
        };
        Self { instructions: instructions.iter().map(executions).collect() }
    }
}
