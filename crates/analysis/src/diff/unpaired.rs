//! Kernels whose growth could hide in the total, because it is not known which of the other profile's they are.

use std::collections::BTreeMap;

use super::names::StableName;
use super::{Group, KernelDiff};

/// So many kernels of a list are named.
const MOST_NAMED: usize = 3;

/// A message for each doubt.
pub(super) fn find(kernels: &[KernelDiff]) -> Vec<String> {
    let mut messages = renamed(kernels).map_or_else(|| retuned(kernels), |message| vec![message]);
    messages.extend(kernels.iter().filter_map(taken_together));
    messages
}

fn has_figures(group: &Option<Box<Group>>) -> bool {
    group.as_ref().is_some_and(|group| group.known_launches() != 0)
}

fn has_vanished(kernel: &KernelDiff) -> bool {
    kernel.new.is_none() && has_figures(&kernel.old)
}

fn is_new(kernel: &KernelDiff) -> bool {
    kernel.old.is_none() && has_figures(&kernel.new)
}

/// Any new kernel may be any vanished one under another name.
fn renamed(kernels: &[KernelDiff]) -> Option<String> {
    let vanished = list(kernels.iter().filter(|it| has_vanished(it)))?;
    let new = list(kernels.iter().filter(|it| is_new(it)))?;
    Some(format!("{vanished} vanished and {new} appeared; if a kernel was renamed, pair it with --match OLD=NEW"))
}

/// One place in the program may have gone over to another instance of a template, while others still use the first.
fn retuned(kernels: &[KernelDiff]) -> Vec<String> {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for kernel in kernels.iter().filter(|it| it.launches()[0] != it.launches()[1]) {
        let name = kernel.new.iter().chain(&kernel.old).find_map(|group| group.names.first());
        families.entry(name.map(|name| StableName::of(name).plain())).or_default().push(kernel);
    }
    let doubt = |family: Vec<&KernelDiff>| {
        family.iter().find(|it| has_vanished(it) || is_new(it))?;
        let losers = list(family.iter().copied().filter(|it| it.launches()[1] < it.launches()[0]))?;
        let gainers = list(family.iter().copied().filter(|it| it.launches()[1] > it.launches()[0]))?;
        Some(format!("launches of {losers} may have gone over to {gainers}, and were not compared with them"))
    };
    families.into_values().filter_map(doubt).collect()
}

fn taken_together(kernel: &KernelDiff) -> Option<String> {
    let most = kernel.old.as_ref()?.counted_kernels.max(kernel.new.as_ref()?.counted_kernels);
    let name = &kernel.name;
    (most > 1).then(|| {
        format!("{most} kernels share the name {name} and cannot be told apart, so only their mean was compared")
    })
}

/// `a, b, c and 2 more`, or `None` for no kernels.
fn list<'a>(mut kernels: impl Iterator<Item = &'a KernelDiff>) -> Option<String> {
    let named = Vec::from_iter(kernels.by_ref().take(MOST_NAMED).map(|it| it.name.as_str()));
    let more = match kernels.count() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    (!named.is_empty()).then(|| named.join(", ") + &more)
}
