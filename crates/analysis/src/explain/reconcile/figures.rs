//! Compares each metric that both sides have, or that one has by true lanes and the other at a coarser level.
//!
//! With as many launches on both sides, their sums are compared. Otherwise the mean of the fewer must lie within the
//! range of the others, which can show a conflict but proves agreement only if that range is a point.

use warpcount_metrics::{
    ACTIVE, BRANCH_EFFICIENCY, BRANCH_TARGETS, DURATION, EFFICIENCY, INST_EXECUTED, INST_ISSUED, INST_PER_WARP, Metric,
    THREAD_INST_EXECUTED, THREAD_INST_EXECUTED_TRUE, UNIFORM_TARGETS, WARP_LANES, WARPS_LAUNCHED, mnemonic,
};
use warpcount_profile::Level;

use super::Party;
use crate::explain::account::{Account, Entry, Form, Source};
use crate::explain::amount::Amount;
use crate::explain::{Section, Verdict, causes, row};

/// Each with its numerator, its denominator and its factor.
const RATIOS: [(&Metric, &Metric, &Metric, f64); 4] = [
    (&ACTIVE, &THREAD_INST_EXECUTED, &INST_EXECUTED, 100.0 / WARP_LANES as f64),
    (&EFFICIENCY, &THREAD_INST_EXECUTED_TRUE, &INST_EXECUTED, 100.0 / WARP_LANES as f64),
    (&BRANCH_EFFICIENCY, &UNIFORM_TARGETS, &BRANCH_TARGETS, 100.0),
    (&INST_PER_WARP, &INST_EXECUTED, &WARPS_LAUNCHED, 1.0),
];

/// A figure in the form in which it is compared.
struct Shown {
    amount: Amount,
    text: String,
    is_range: bool,
}

fn shown(entry: &Entry, own: &Account, other: &Account) -> Shown {
    let point = |amount: Amount| Shown { amount, text: amount.to_string(), is_range: false };
    match own.launches.cmp(&other.launches) {
        std::cmp::Ordering::Equal => point(entry.sum),
        std::cmp::Ordering::Less => point(entry.sum.per(own.launches.into()).unwrap_or(entry.sum)),
        _ if entry.least == entry.most => point(entry.least),
        _ => {
            let text = format!("Min {} to Max {}", entry.least, entry.most);
            Shown { amount: Amount::between(entry.least, entry.most), text, is_range: true }
        }
    }
}

pub(super) fn compare(parties: [Party<'_>; 2], section: &mut Section) {
    let [left, right] = parties;
    let mut zeros = Vec::new();
    for metric in Metric::all().filter(|metric| metric.is_additive() && **metric != DURATION) {
        let pairs = counterparts(metric, left.account, right.account);
        let zero = |(own, other): &(&Entry, &Entry)| own.sum == Amount::ZERO && other.sum == Amount::ZERO;
        if !pairs.is_empty() && pairs.iter().all(zero) {
            zeros.push(metric.name);
        } else if pairs.is_empty() {
            for (coarse, fine) in [(left, right), (right, left)] {
                compare_levels(metric, coarse, fine, &mut zeros, section);
            }
        } else {
            pairs.into_iter().for_each(|(own, other)| compare_alike(parties, [own, other], section));
        }
    }
    if !zeros.is_empty() {
        section.say(Verdict::Agrees, format!("0 in both: {}", zeros.join(", ")));
    }
    compare_ratios(parties, section);
    for (hardware, counted) in [(left, right), (right, left)] {
        let alone = counted.account.sum(&INST_ISSUED).is_none();
        if let Some(issued) = hardware.account.sum(&INST_ISSUED).filter(|_| alone) {
            let text =
                format!("the {issued} issued in {} include replays, which {} cannot know", hardware.name, counted.name);
            section.say(Verdict::CannotBeTold, text);
        }
    }
}

/// Like with like, and then the hardware's figure where the other side has none.
fn counterparts<'a>(metric: &Metric, left: &'a Account, right: &'a Account) -> Vec<(&'a Entry, &'a Entry)> {
    let mut pairs: Vec<(&Entry, &Entry)> = Vec::new();
    for source in [Source::Instrumented, Source::Hardware] {
        let pair = left.prefer(metric, source).zip(right.prefer(metric, source));
        // Figures that we worked out on both sides say nothing, but for one that shows the launches' size.
        let stated = pair.filter(|(own, other)| {
            own.source != Source::Derived || other.source != Source::Derived || *metric == WARPS_LAUNCHED
        });
        let new = stated.filter(|(own, other)| pairs.iter().all(|(a, b)| a.name != own.name || b.name != other.name));
        pairs.extend(new);
    }
    pairs
}

fn compare_alike(parties: [Party<'_>; 2], entries: [&Entry; 2], section: &mut Section) {
    let ([left, right], [own, other]) = (parties, entries);
    let (first, second) = (shown(own, left.account, right.account), shown(other, right.account, left.account));
    let spelled = if own.name == other.name { String::new() } else { format!(" ({})", other.name) };
    let text = format!("{}: {} in {}, {} in {}{spelled}", own.name, first.text, left.name, second.text, right.name);
    if first.amount.agrees(second.amount) {
        return match first.is_range || second.is_range {
            true => section.say(Verdict::Consistent, text + "; which launch it was cannot be told"),
            false => section.say(Verdict::Agrees, text),
        };
    }
    let same_code = causes::other_code(left.account, right.account).is_none();
    let (verdict, cause) = match (own.source == Source::Hardware, other.source == Source::Hardware) {
        _ if first.is_range || second.is_range => {
            return section.say(Verdict::Differs, text + "; that is outside the range");
        }
        _ if row::SHAPE.contains(&own.metric) => (Verdict::Differs, "the launches are not of one size".to_owned()),
        (true, false) if same_code => causes::of_hardware(own.metric, first.amount, second.amount, right.account),
        (false, true) if same_code => causes::of_hardware(own.metric, second.amount, first.amount, left.account),
        _ => causes::of_runs(own.metric, left.account, right.account),
    };
    let difference = second.amount - first.amount;
    let share = (difference * 100).per(first.amount).map(|share| format!(" or {}%", share.abs())).unwrap_or_default();
    let direction = if difference.value() > 0.0 { "more" } else { "fewer" };
    section.say(verdict, format!("{text}, {}{share} {direction}: {cause}", difference.abs()));
}

/// A count of warps times 32 is an upper bound for active lanes, and either is one for true lanes.
fn compare_levels(
    metric: &'static Metric,
    coarse: Party<'_>,
    fine: Party<'_>,
    zeros: &mut Vec<&str>,
    section: &mut Section,
) {
    let Some(((bound, level), lanes)) =
        upper_bound(metric, coarse.account).zip(fine.account.prefer(metric, Source::Instrumented))
    else {
        return;
    };
    let factor = if level == Level::Thread { 1 } else { WARP_LANES };
    let (warps, actual) = (shown(bound, coarse.account, fine.account), shown(lanes, fine.account, coarse.account));
    let limit = warps.amount * factor;
    if limit == Amount::ZERO && actual.amount == Amount::ZERO {
        return zeros.push(metric.name);
    }
    let arithmetic = match factor {
        1 => format!("{} active lanes", warps.text),
        _ if warps.is_range => format!("32 × ({}) lanes", warps.text),
        _ => format!("32 × {} = {limit} lanes", warps.text),
    };
    let (kind, lost) = match factor {
        _ if *metric == THREAD_INST_EXECUTED => ("active", "inactive"),
        1 => ("true", "predicated off"),
        _ => ("true", "predicated off or inactive"),
    };
    let text =
        format!("{}: {arithmetic} in {}, {} {kind} lanes in {}", lanes.name, coarse.name, actual.text, fine.name);
    let (verdict, rest) = if !actual.amount.within(limit) {
        (
            Verdict::Differs,
            format!("; {kind} lanes cannot exceed that bound, so the code or the launch was not the same"),
        )
    } else if warps.is_range || actual.is_range {
        (Verdict::Consistent, "; the first is an upper bound, and which launch it was cannot be told".to_owned())
    } else if limit.agrees(actual.amount) {
        (Verdict::Agrees, String::new())
    } else {
        let members = coarse.account.opcodes.keys().filter(|opcode| row::is_in_class(opcode, metric));
        let mut members: Vec<&str> = members.map(|opcode| mnemonic(opcode)).collect();
        members.dedup();
        let of = if members.is_empty() { String::new() } else { format!(" of {}", members.join(", ")) };
        (Verdict::AccountedFor, format!("; the other {} lanes{of} were {lost}", limit - actual.amount))
    };
    section.say(verdict, text + &rest);
}

fn upper_bound<'a>(metric: &Metric, account: &'a Account) -> Option<(&'a Entry, Level)> {
    let coarser = account.entries.iter().filter(|entry| entry.metric == metric).find_map(|entry| match entry.form {
        Form::Coarser(level) => Some((entry, level)),
        Form::Value(_) => None,
    });
    let total = |(metric, level)| Some((account.prefer(metric, Source::Instrumented)?, level));
    let totals = [(&THREAD_INST_EXECUTED, Level::Thread), (&INST_EXECUTED, Level::Warp)];
    let wanted = totals.into_iter().skip(usize::from(*metric == THREAD_INST_EXECUTED));
    coarser.or_else(|| wanted.filter(|_| row::LANE_TOTALS.contains(&metric)).find_map(total))
}

fn compare_ratios(parties: [Party<'_>; 2], section: &mut Section) {
    if parties[0].account.launches != parties[1].account.launches {
        return;
    }
    for (ratio, part, whole, factor) in RATIOS {
        let stated = parties.map(|party| party.account.stated_ratio(ratio).map(|it| (it.amount, it.text)));
        let derived = |account: &Account| {
            let amount = account.sum(part)?.per(account.sum(whole)?)?.scaled(factor);
            Some((amount, format!("{} is {amount}{}", ratio.name, if ratio.unit == "%" { "%" } else { "" })))
        };
        // With the counts on both sides, their ratio adds nothing.
        if stated.iter().all(Option::is_none) || parties.iter().all(|party| derived(party.account).is_some()) {
            continue;
        }
        let [own, other] = stated;
        let Some((own, other)) = own.or(derived(parties[0].account)).zip(other.or(derived(parties[1].account))) else {
            continue;
        };
        let text = format!("{} in {}, and {} in {}", own.1, parties[0].name, other.1, parties[1].name);
        match own.0.agrees(other.0) {
            true => section.say(Verdict::Agrees, text),
            false => {
                let (verdict, cause) = causes::of_runs(ratio, parties[0].account, parties[1].account);
                section.say(verdict, format!("{text}: {cause}"));
            }
        }
    }
}
