//! Sets the kernels of two sides beside each other, and decides which of their launches can be compared.

mod figures;
mod opcodes;

use std::collections::HashSet;

use warpcount_metrics::figures::counted;

use super::account::Account;
use super::side::{Kernel, Side};
use super::{FileError, Section, Verdict, identities, pairing};

/// One of two accounts, and what the text calls its source.
#[derive(Clone, Copy)]
struct Party<'a> {
    account: &'a Account,
    name: &'static str,
}

pub(super) fn sides(left: &Side<'_>, right: &Side<'_>) -> Result<Vec<Section>, FileError> {
    let names =
        if left.origin == right.origin { ["the first file", "the second file"] } else { [left.tool(), right.tool()] };
    let [own, other] =
        [left, right].map(|side| side.kernels.iter().map(|it| it.account.kernel.as_str()).collect::<Vec<_>>());
    let mut pairs = pairing::pair(&own, &other);
    let assumed = pairs.is_empty() && own.len() == 1 && other.len() == 1;
    pairs.extend(assumed.then_some((0, 0)));

    let mut sections = Vec::new();
    for &(at, other) in &pairs {
        let kernels = [&left.kernels[at], &right.kernels[other]];
        let titles = kernels.map(|kernel| (kernel.account.kernel.is_empty(), identities::title(&kernel.account)));
        let shortest = titles.iter().min_by_key(|(unnamed, title)| (*unnamed, title.len()));
        let mut section = Section::new(shortest.map(|(_, title)| title.clone()).unwrap_or_default());
        if assumed || kernels.iter().any(|kernel| kernel.account.kernel.is_empty()) {
            let [(_, own), (_, other)] = &titles;
            let text = format!("whether {own} is {other}: they are compared because each file has just one kernel");
            section.say(Verdict::CannotBeTold, text);
        }
        compare([left, right], kernels, names, &mut section)?;
        sections.push(section);
    }
    for (position, side) in [left, right].into_iter().enumerate() {
        let paired: HashSet<usize> = pairs.iter().map(|&(left, right)| [left, right][position]).collect();
        let mut section = Section::new(format!("Only in {}", names[position]));
        for (_, kernel) in side.kernels.iter().enumerate().filter(|(at, _)| !paired.contains(at)) {
            let text = format!(
                "{}: no one kernel in {} has a name that fits",
                identities::title(&kernel.account),
                names[1 - position]
            );
            section.say(Verdict::CannotBeTold, text);
        }
        sections.extend((!section.points.is_empty()).then_some(section));
    }
    Ok(sections)
}

fn compare(
    sides: [&Side<'_>; 2],
    kernels: [&Kernel; 2],
    names: [&'static str; 2],
    section: &mut Section,
) -> Result<(), FileError> {
    let mut accounts = kernels.map(|kernel| &kernel.account);
    let launches = accounts.map(|account| counted(account.launches, "launch", "launches"));
    let (more, fewer) = if accounts[0].launches > accounts[1].launches { (0, 1) } else { (1, 0) };
    let unequal = accounts[0].launches != accounts[1].launches;
    section.scope = match unequal {
        true => format!(": {} in {}, {} in {}", launches[0], names[0], launches[1], names[1]),
        false => format!(": {} in each", launches[0]),
    };

    let single = unequal && accounts[fewer].launches == 1;
    let found = if single { sides[more].launch_like(kernels[more], accounts[fewer])? } else { None };
    if let Some((number, account)) = &found {
        let text = format!(
            "launch {number} in {} is the first that fits the one in {}, and is compared with it",
            names[more], names[fewer]
        );
        section.say(Verdict::Follows, text);
        accounts[more] = account;
    } else if unequal {
        let statistics = if accounts[more].summarised {
            "Min and Max are each one launch, not a sum"
        } else {
            "the sums cover different launches"
        };
        let text = format!(
            "{statistics}, so one launch in {}{} is set against their range in {}",
            names[fewer],
            if single { "" } else { ", the mean," },
            names[more]
        );
        section.say(Verdict::Follows, text);
    }

    let (parties, before) =
        ([0, 1].map(|side| Party { account: accounts[side], name: names[side] }), section.points.len());
    figures::compare(parties, section);
    opcodes::compare(parties, section);
    if section.points.len() == before {
        section.say(Verdict::CannotBeTold, "they have no count in common, and none that bounds one of the other");
    }
    for Party { account, name } in parties {
        let faults =
            identities::check(account, "").points.into_iter().filter(|(verdict, _)| *verdict == Verdict::Differs);
        faults.for_each(|(verdict, text)| section.say(verdict, format!("within {name}, {text}")));
    }
    Ok(())
}
