//! Counts by rank, and how evenly a job's work fell on its ranks.

use std::collections::BTreeMap;

use warpcount_profile::{Error, KernelId, Process, ProcessId, Profile, Selection};

use crate::Tally;

/// One of those that share a job's work: all processes of a rank, or a process that has no rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Member {
    Rank(u32),
    Process(ProcessId),
}

impl From<&Process> for Member {
    fn from(process: &Process) -> Self {
        process.rank.map_or(Self::Process(process.id), Self::Rank)
    }
}

#[derive(Debug, Default)]
pub struct Load {
    pub all: Tally,
    /// Warp instructions.
    kernels: BTreeMap<KernelId, u64>,
}

/// Every member of a profile, even one with no selected launch.
#[derive(Debug)]
pub struct Loads(pub BTreeMap<Member, Load>);

/// Warp instructions over the members.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub least: u64,
    pub mean: f64,
    pub most: u64,
    pub busiest: Member,
}

impl Loads {
    pub fn of(profile: &Profile, selection: &Selection) -> Result<Self, Error> {
        let mut loads: BTreeMap<_, _> = profile.processes().map(|process| (process.into(), Load::default())).collect();
        profile.for_each_group(selection, |launch, length| {
            let mut series = Tally::default();
            series.add_series(&launch.outcome, length);
            let load = loads.entry(profile.process(launch.process)?.into()).or_default();
            load.all.merge(&series);
            let executed = load.kernels.entry(launch.kernel).or_default();
            *executed = executed.saturating_add(series.totals.inst_executed);
            Ok::<_, Error>(())
        })?;
        Ok(Self(loads))
    }

    /// Of one kernel, or of all. Beside ranks, a process without one is a helper and is not compared.
    /// `None` if those that are compared ran nothing.
    pub fn spread(&self, kernel: Option<KernelId>) -> Option<Spread> {
        let has_ranks = self.ranks().next().is_some();
        let peers = self.0.iter().filter(|(member, _)| matches!(member, Member::Rank(_)) == has_ranks);
        let executed = peers.map(|(&member, load)| match kernel {
            Some(kernel) => (member, load.kernels.get(&kernel).copied().unwrap_or(0)),
            None => (member, load.all.totals.inst_executed),
        });
        let (busiest, most) = executed.clone().rev().max_by_key(|&(_, count)| count).filter(|&(_, most)| most != 0)?;
        let counts = executed.map(|(_, count)| count);
        let mean = counts.clone().map(u128::from).sum::<u128>() as f64 / counts.clone().count() as f64;
        Some(Spread { least: counts.min()?, mean, most, busiest })
    }

    /// In ascending order.
    pub fn ranks(&self) -> impl Iterator<Item = u32> {
        self.0.keys().map_while(|member| if let Member::Rank(rank) = *member { Some(rank) } else { None })
    }
}
