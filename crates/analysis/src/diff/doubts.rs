//! Why a comparison that shows no growth may still not prove that there is none.

use warpcount_metrics::figures::counted;

use super::{Diff, KernelDiff, Request, Side, unpaired};

pub struct Doubt {
    pub kind: DoubtKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DoubtKind {
    Architecture,
    Incomplete,
    Uncounted,
    Unavailable,
    Unpaired,
    NothingInCommon,
}

impl DoubtKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Architecture => "architecture",
            Self::Incomplete => "incomplete",
            Self::Uncounted => "uncounted",
            Self::Unavailable => "unavailable",
            Self::Unpaired => "unpaired",
            Self::NothingInCommon => "nothing_in_common",
        }
    }
}

/// `sm_80 and sm_90`.
pub fn architecture_names<'a>(architectures: impl IntoIterator<Item = &'a u32>) -> String {
    Vec::from_iter(architectures.into_iter().map(|arch| format!("sm_{arch}"))).join(" and ")
}

pub(super) fn find(diff: &Diff, request: &Request) -> Vec<Doubt> {
    let none_in_common = !diff.kernels.iter().any(KernelDiff::is_compared);
    let messages = [
        (DoubtKind::Architecture, Vec::from_iter(architecture(diff))),
        (DoubtKind::Incomplete, incomplete(&diff.old, &diff.new)),
        (DoubtKind::Uncounted, diff.kernels.iter().filter_map(newly_uncounted).collect()),
        (DoubtKind::Unavailable, (0..diff.measures.len()).filter_map(|it| unavailable(diff, it, request)).collect()),
        (DoubtKind::Unpaired, unpaired::find(&diff.kernels)),
        (
            DoubtKind::NothingInCommon,
            Vec::from_iter(none_in_common.then(|| "no kernel has figures in both profiles".into())),
        ),
    ];
    messages.into_iter().flat_map(|(kind, all)| all.into_iter().map(move |message| Doubt { kind, message })).collect()
}

fn architecture(diff: &Diff) -> Option<String> {
    let codes =
        diff.kernels.iter().filter_map(|it| Some((&it.old.as_ref()?.architectures, &it.new.as_ref()?.architectures)));
    let devices = [&diff.old, &diff.new].map(|side| Vec::from_iter(side.architectures.iter().copied()));
    let mut pairs = [(&devices[0], &devices[1])].into_iter().chain(codes);
    let (old, new) = pairs.find(|(old, new)| old != new && !old.is_empty() && !new.is_empty())?;
    let [old, new] = [old, new].map(architecture_names);
    Some(format!("the architectures differ ({old}, then {new}), and with them the machine code"))
}

fn incomplete(old: &Side, new: &Side) -> Vec<String> {
    let gaps = [("old", old), ("new", new)].into_iter().filter_map(|(name, side)| {
        let more = if side.gaps.len() > 1 { format!(" (and {} more)", side.gaps.len() - 1) } else { String::new() };
        Some(format!("the {name} profile is incomplete: {}{more}", side.gaps.first()?))
    });
    let statuses = old.run.exit_status.zip(new.run.exit_status).filter(|(before, after)| before != after);
    let ending = statuses.map(|(before, after)| format!("the program ended with status {before}, then with {after}"));
    gaps.chain(ending).collect()
}

/// A kernel that could never be counted is named, but must not fail every build from now on.
fn newly_uncounted(kernel: &KernelDiff) -> Option<String> {
    let launches = kernel.new.as_ref()?.uncounted_launches();
    let excused = kernel
        .old
        .as_ref()
        .map_or(0, |old| if old.known_launches() == 0 { u64::MAX } else { old.uncounted_launches() });
    let launches = (launches > excused).then(|| counted(launches, "launch", "launches"))?;
    Some(format!("the new profile lacks the counts of {launches} of {}", kernel.name))
}

fn unavailable(diff: &Diff, measure: usize, request: &Request) -> Option<String> {
    diff.kernels.iter().filter(|kernel| kernel.is_compared()).find_map(|kernel| {
        let change = &kernel.changes[measure];
        if request.only_available && change.old.is_err() && change.new.is_err() {
            return None;
        }
        let (side, why) = change.old.err().map(|why| ("old", why)).or(change.new.err().map(|why| ("new", why)))?;
        Some(format!("the {side} profile has no {} for {}: {why}", diff.measures[measure], kernel.name))
    })
}
