//! Tries the twins of one launch, and turns what happens to them into verdicts.

use warpcount_spool::Verdict;

use super::judge::{Culprit, Judge};
use super::trial::{Contender, Mishap, Trial};
use crate::driver::Address;

/// How the program can go on after its launch has been compared.
pub enum Aftermath {
    /// Its memory is as the kernel left it.
    Restored,
    /// Its context is lost, as it learns at its next call.
    Faulted,
    /// A run has hung, and only the end of the process stops it.
    Hung,
    NotRestored(Mishap),
}

/// Gives a verdict for each twin. The kernel's own first run has finished.
pub fn try_twins(
    mut trial: Trial<'_>,
    twins: &[Contender<'_>],
    pointers: &[(u32, Address)],
) -> (Vec<Verdict>, Aftermath) {
    let firsts = trial.run_twins(twins);
    let mut end = firsts.iter().find_map(|first| ending(first.as_ref().err()?));
    let mut firsts = firsts.into_iter();
    let mut judge = Judge::new(&mut trial, pointers);
    let mut verdicts = Vec::new();
    for &twin in twins {
        let judged = match firsts.next() {
            Some(Err(mishap)) => Err(Culprit::Twin(mishap)),
            Some(Ok(first)) if end.is_none() || first.words == 0 => judge.judge(twin, first),
            Some(Ok(_)) => Ok(untried("its twin differed once, and another run then failed")),
            None => Ok(untried("another twin had failed before its turn")),
        };
        if let Err(Culprit::Kernel(mishap) | Culprit::Twin(mishap)) = &judged {
            end = end.or_else(|| ending(mishap));
        }
        verdicts.push(judged.unwrap_or_else(|culprit| match culprit {
            Culprit::Twin(Mishap::Call(error)) => untried(error),
            Culprit::Twin(mishap) => Verdict::Broken { reason: mishap.to_string() },
            Culprit::Kernel(mishap) => untried(format!("the kernel itself {mishap} when it ran again")),
        }));
    }
    let restore = || trial.finish().map_or_else(Aftermath::NotRestored, |()| Aftermath::Restored);
    (verdicts, end.unwrap_or_else(restore))
}

pub fn untried(reason: impl ToString) -> Verdict {
    Verdict::Untried { reason: reason.to_string() }
}

/// `None` if further runs are possible after this mishap.
fn ending(mishap: &Mishap) -> Option<Aftermath> {
    match mishap {
        Mishap::Fault(_) => Some(Aftermath::Faulted),
        Mishap::Hang(_) => Some(Aftermath::Hung),
        Mishap::Unbalanced(_) | Mishap::Call(_) => None,
    }
}
