//! A profile's notices as lines of text. In a job, each says whose it is, and those of many ranks are folded.

use std::collections::HashMap;

use warpcount_metrics::figures::{counted, grouped};
use warpcount_profile::{NoticeKind, Process, Profile};

/// Of each kind.
const MOST_LINES: usize = 20;

pub(crate) fn lines(profile: &Profile) -> Vec<String> {
    let several = profile.processes().len() > 1;
    let (mut distinct, mut places) = (Vec::new(), HashMap::new());
    for notice in &profile.notices {
        let place = *places.entry((prefix(notice.kind), &notice.message)).or_insert_with(|| {
            distinct.push((notice, Vec::new()));
            distinct.len() - 1
        });
        distinct[place].1.extend(notice.process.filter(|_| several).and_then(|id| profile.process(id).ok()));
    }
    // No number of other notes may hide that a profile is a sample.
    distinct.sort_by_key(|(notice, _)| notice.sample_period().is_none());
    let (mut lines, mut seen) = (Vec::new(), HashMap::<_, usize>::new());
    for (notice, processes) in &distinct {
        let seen = seen.entry(prefix(notice.kind)).or_default();
        *seen += 1;
        if *seen <= MOST_LINES {
            lines.push(format!("{}{}: {}", prefix(notice.kind), whose(notice.kind, processes), notice.message));
        }
    }
    if lines.len() < distinct.len() {
        lines.push(format!(
            "And {} more, in the profile's table `notices`",
            grouped((distinct.len() - lines.len()) as u64)
        ));
    }
    lines
}

fn prefix(kind: NoticeKind) -> &'static str {
    match kind {
        NoticeKind::Problem => "Problem",
        NoticeKind::Incomplete => "The profile is incomplete",
        NoticeKind::Note => "Note",
    }
}

fn whose(kind: NoticeKind, processes: &[&Process]) -> String {
    let Some((first, others)) = processes.split_first() else { return String::new() };
    let name = match first.rank {
        Some(rank) => format!("rank {rank} on {}", first.host),
        // The other kinds name the process where it matters.
        None if kind != NoticeKind::Problem => return String::new(),
        None => format!("process {}", first.pid),
    };
    match others.len() as u64 {
        0 => format!(" in {name}"),
        more => format!(" in {name} and {}", counted(more, "other process", "other processes")),
    }
}
