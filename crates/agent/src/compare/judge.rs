//! Decides whether a twin that differs from its kernel is wrong, or the kernel differs from itself.
//!
//! Atomics and races let a kernel's results depend on timing, and a twin has other timing. So after a difference the
//! two take turns, mostly beside a kernel of ours that disturbs them. Every word on which the kernel's own runs disagree
//! is left out from then on. The twin is blamed only if it keeps differing on other words, long after the kernel has
//! last shown a new one.

use warpcount_inject::cuda::Function;
use warpcount_instrument::Twin;
use warpcount_spool::{Difference, Verdict};

use super::trial::{Differences, Mishap, Trial};
use crate::driver::Address;

/// A kernel that shows new unsteady words in this many runs is set aside.
const MOST_SURPRISES: u32 = 4;
/// To be blamed, a twin must differ in this many runs, within at least [`CALM_RUNS`] without a surprise.
const DIFFERING_RUNS: u32 = 8;
const CALM_RUNS: u32 = 64;
/// Where the kernel has unsteady words, this many runs of the twin that differ in no other word clear it.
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
    /// The kernel's runs that showed new unsteady words.
    surprises: u32,
}

/// A run that gave no result.
pub enum Culprit {
    Kernel(Mishap),
    Twin(Mishap),
}

impl<'a, 'b> Judge<'a, 'b> {
    pub fn new(trial: &'a mut Trial<'b>, pointers: &'a [(u32, Address)]) -> Self {
        Self { trial, pointers, kernel_runs: 0, surprises: 0 }
    }

    pub fn judge(&mut self, twin: &Twin, function: Function) -> Result<Verdict, Culprit> {
        let first = self.run_twin(twin, function, None)?;
        if self.surprises >= MOST_SURPRISES {
            return Ok(Verdict::Unsteady);
        }
        if first.words == 0 {
            return Ok(if self.surprises == 0 { Verdict::Same } else { Verdict::SameWhereSteady });
        }
        // The evidence counts only since the kernel's last surprise, which may have explained all before it.
        let mut evidence = Some(self.describe(first)?);
        let mut runs = 1;
        loop {
            if self.is_surprised()? {
                if self.surprises >= MOST_SURPRISES {
                    return Ok(Verdict::Unsteady);
                }
                evidence = None;
                runs = 0;
            }
            runs += 1;
            let found = self.run_twin(twin, function, (runs % 2 == 0).then_some(self.kernel_runs))?;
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
    }

    /// Runs the kernel once more, and gives whether that showed new unsteady words.
    fn is_surprised(&mut self) -> Result<bool, Culprit> {
        self.kernel_runs += 1;
        let disturbance = (!self.kernel_runs.is_multiple_of(5)).then_some(self.kernel_runs);
        let words = self.trial.run_kernel(disturbance).map_err(|it| Culprit::Kernel(self.trial.explain(it)))?;
        self.surprises += u32::from(words > 0);
        Ok(words > 0)
    }

    fn run_twin(&mut self, twin: &Twin, function: Function, disturbance: Option<u32>) -> Result<Differences, Culprit> {
        self.trial.run_twin(twin, function, disturbance).map_err(|it| Culprit::Twin(self.trial.explain(it)))
    }

    /// The program's memory is still as the run that differed has left it.
    fn describe(&self, found: Differences) -> Result<Difference, Culprit> {
        let [twin_wrote, kernel_wrote] = self.trial.values_at(found.lowest).map_err(|it| Culprit::Twin(it.into()))?;
        let offsets = self.pointers.iter().filter_map(|&(number, at)| Some((number, found.lowest.checked_sub(at)?)));
        let parameter = offsets.filter(|&(_, offset)| offset < FARTHEST_OFFSET).min_by_key(|&(_, offset)| offset);
        Ok(Difference {
            words: found.words,
            address: found.lowest,
            parameter,
            kernel_wrote,
            twin_wrote,
            differing_runs: 1,
            runs: 1,
        })
    }
}
