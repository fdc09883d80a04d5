//! The kernels of one file whose numbers have one origin.

use std::collections::{BTreeMap, HashMap};

use warpcount_profile::{Error, Launch, Origin, Outcome, Profile, Selection};

use super::FileError;
use super::account::{Account, Source};
use super::row::{self, Accountant};

/// Bounds the search for the launch that another file describes.
const MOST_TRIED: usize = 2000;

pub(super) struct Side<'a> {
    profile: &'a Profile,
    /// Its position among the files.
    pub file: usize,
    pub origin: Origin,
    /// By name, whatever the code, in the order of their first launches.
    pub kernels: Vec<Kernel>,
}

pub(super) struct Kernel {
    pub account: Account,
    /// The first launch with each result.
    distinct: Vec<Launch>,
}

impl<'a> Side<'a> {
    pub fn all(profile: &'a Profile, file: usize, selection: &Selection) -> Result<Vec<Self>, Error> {
        let (mut sides, mut places) = (BTreeMap::new(), HashMap::new());
        let mut accountant = Accountant::new(profile);
        for (launch, times) in distinct_launches(profile, selection)? {
            let Some(account) = accountant.account(&launch, times)? else { continue };
            let origin = account.origin;
            let kernels =
                &mut sides.entry(origin).or_insert(Self { profile, file, origin, kernels: Vec::new() }).kernels;
            let place = *places.entry((origin, account.kernel.clone())).or_insert(kernels.len());
            match kernels.get_mut(place) {
                Some(kernel) => {
                    kernel.account.add(account);
                    kernel.distinct.extend((kernel.distinct.len() < MOST_TRIED).then_some(launch));
                }
                None => kernels.push(Kernel { account, distinct: vec![launch] }),
            }
        }
        Ok(sides.into_values().collect())
    }

    pub fn tool(&self) -> &'static str {
        match self.origin {
            Origin::Imported(tool) => tool.name(),
            Origin::Counted => "the GPU's counts",
            Origin::Emulated => "the emulator's counts",
            Origin::Hardware => "the hardware's counters",
            Origin::Timed => "the timings",
        }
    }

    /// The first launch of the kernel whose first count in common with `single` is the same.
    pub fn launch_like(&self, kernel: &Kernel, single: &Account) -> Result<Option<(u64, Account)>, FileError> {
        let mut accountant = Accountant::new(self.profile);
        let counts = row::TOTALS.into_iter().chain(row::class_metrics());
        let common = counts.filter(|metric| kernel.account.sum(metric).is_some());
        let Some(wanted) = common.filter_map(|metric| single.prefer(metric, Source::Instrumented)).next() else {
            return Ok(None);
        };
        for launch in &kernel.distinct {
            let account = accountant.account(launch, 1).map_err(|error| FileError { file: self.file, error })?;
            let same = |account: &Account| {
                account.prefer(wanted.metric, wanted.source).is_some_and(|it| it.sum.agrees(wanted.sum))
            };
            if let Some(account) = account.filter(|account| account.launches == 1 && same(account)) {
                return Ok(Some((launch.number, account)));
            }
        }
        Ok(None)
    }
}

/// Each with the number of launches like it, so that the work does not grow with repetition.
fn distinct_launches(profile: &Profile, selection: &Selection) -> Result<Vec<(Launch, u64)>, Error> {
    let (mut distinct, mut places) = (Vec::<(Launch, u64)>::new(), HashMap::new());
    profile.for_each_group(selection, |launch, times| {
        let result = match launch.outcome {
            Outcome::Counted { counts, .. } => (Some(counts), None),
            Outcome::Read { readings, .. } => (None, Some(readings)),
            Outcome::Uncounted { .. } => return Ok(()),
        };
        let key = (launch.process, launch.device, launch.kernel, launch.grid, launch.block, result);
        let place = *places.entry(key).or_insert(distinct.len());
        match distinct.get_mut(place) {
            Some((_, sum)) => *sum = sum.saturating_add(times),
            None => distinct.push((launch.clone(), times)),
        }
        Ok::<_, Error>(())
    })?;
    Ok(distinct)
}
