//! Decides whether a twin that differs from its kernel is wrong, or the kernel differs from itself.
//!
//! Atomics and races let a kernel's results depend on timing, and a twin has other timing. So after a difference the
//! two take turns, mostly beside a kernel of ours that disturbs them. Every word on which the kernel's own runs disagree
//! is left out from then on. A run of the kernel that shows new such words is called a surprise. The twin is blamed only
//! if it keeps differing on other words, long after the last surprise.

use warpcount_spool::{Difference, Verdict};

use super::trial::{Contender, Differences, Mishap, Trial};
use crate::driver::Address;

/// A kernel with this many surprises is set aside.
const MOST_SURPRISES: u32 = 4;
/// To be blamed, a twin must differ in this many runs, within at least [`CALM_RUNS`] without a surprise.
const DIFFERING_RUNS: u32 = 8;
const CALM_RUNS: u32 = 64;
/// After a surprise, this many runs of the twin that differ in no steady word clear it.
const CLEARING_RUNS: u32 = 4;
/// After this many calm runs, a twin that has not been blamed or cleared is reported as one that differs seldom.
const MOST_RUNS: u32 = 256;
/// A parameter that points further below an address than this is unlikely to have anything to do with it.
const FARTHEST_OFFSET: u64 = 1 << 30;

/// Judges the twins of one launch. What it learns of the kernel serves them all.
pub struct Judge<'a, 'b> {
    trial: &'a mut Trial<'b>,
    /// The number of each parameter that may hold a pointer, with that pointer.
    pointers: &'a [(u32, Address)],
    kernel_runs: u32,
    surprises: u32,
}

/// Whose run gave no result.
pub enum Culprit {
    Kernel(Mishap),
    Twin(Mishap),
}

impl<'a, 'b> Judge<'a, 'b> {
    pub fn new(trial: &'a mut Trial<'b>, pointers: &'a [(u32, Address)]) -> Self {
        Self { trial, pointers, kernel_runs: 0, surprises: 0 }
    }

    /// `first` is what the twin's first run showed, before any word was known to be unsteady.
    pub fn judge(&mut self, twin: Contender<'_>, first: Differences) -> Result<Verdict, Culprit> {
        if first.words == 0 {
            return Ok(Verdict::Same);
        }
        // Runs count only since the last surprise, which may have explained all differences before it.
        let mut evidence = (self.surprises == 0).then(|| self.describe(first)).transpose()?;
        let mut runs = u32::from(evidence.is_some());
        while self.surprises < MOST_SURPRISES {
            if self.is_surprised()? {
                evidence = None;
                runs = 0;
                continue;
            }
            runs += 1;
            let disturbance = runs.is_multiple_of(2).then_some(self.kernel_runs);
            let found = self.trial.run_twin(twin, disturbance).map_err(Culprit::Twin)?;
            match &mut evidence {
                _ if found.words == 0 => {}
                Some(evidence) => evidence.differing_runs += 1,
                None => evidence = Some(self.describe(found)?),
            }
            match evidence.clone().map(|evidence| Difference { runs, ..evidence }) {
                None if runs >= CLEARING_RUNS => return Ok(Verdict::SameWhereSteady),
                Some(it) if runs >= CALM_RUNS && it.differing_runs >= DIFFERING_RUNS => {
                    return Ok(Verdict::Differs(it));
                }
                Some(it) if runs >= MOST_RUNS => return Ok(Verdict::Seldom(it)),
                _ => {}
            }
        }
        Ok(Verdict::Unsteady)
    }

    /// Runs the kernel once more.
    fn is_surprised(&mut self) -> Result<bool, Culprit> {
        self.kernel_runs += 1;
        let disturbance = (self.kernel_runs % 3 != 1).then_some(self.kernel_runs);
        let is_surprise = self.trial.run_kernel(disturbance).map_err(Culprit::Kernel)?.words > 0;
        self.surprises += u32::from(is_surprise);
        Ok(is_surprise)
    }

    fn describe(&self, found: Differences) -> Result<Difference, Culprit> {
        let (address, kernel_wrote) = self.trial.locate(found.first).map_err(|it| Culprit::Twin(it.into()))?;
        let offsets = self.pointers.iter().filter_map(|&(number, at)| Some((number, address.checked_sub(at)?)));
        let parameter = offsets.filter(|&(_, offset)| offset < FARTHEST_OFFSET).min_by_key(|&(_, offset)| offset);
        let Differences { words, value: twin_wrote, .. } = found;
        Ok(Difference { words, address, parameter, kernel_wrote, twin_wrote, differing_runs: 1, runs: 1 })
    }
}
