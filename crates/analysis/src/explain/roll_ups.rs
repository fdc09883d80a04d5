//! The identities between one metric's figures: under two names, and over SMs, sub-partitions and launches.

use warpcount_metrics::{DURATION, INST_ISSUED, Part, Rollup};

use super::account::{Account, Entry, Form, Source};
use super::amount::{Amount, TWO_DECIMALS};
use super::{Section, Verdict, causes, row};

pub(super) fn check(account: &Account, section: &mut Section) {
    for (position, entry) in
        account.entries.iter().enumerate().filter(|(_, entry)| entry.metric.is_additive() && *entry.metric != DURATION)
    {
        let earlier = account.entries[..position].iter().find(|it| it.metric == entry.metric && it.form == entry.form);
        match (earlier, entry.form) {
            (Some(earlier), Form::Value(Rollup::Whole)) => check_twins(account, earlier, entry, section),
            (None, Form::Value(Rollup::Avg(part))) => check_average(account, entry, part, section),
            _ => {}
        }
    }
    let spread =
        |entry: &&Entry| entry.least != entry.most && entry.metric.is_additive() && entry.source != Source::Derived;
    if let Some(Entry { name, sum, least, most, .. }) =
        account.entries.iter().find(spread).filter(|_| account.summarised)
    {
        let launches = Amount::from(account.launches);
        let text = format!(
            "Min, Max and Avg run over the launches, so none is a total: one launch had {least} of {name} and one \
             {most}, and all together {launches} × Avg = {sum}"
        );
        section.say(Verdict::Follows, text);
    }
}

fn check_twins(account: &Account, left: &Entry, right: &Entry, section: &mut Section) {
    let text = format!("{} is {}, and {} is {}", left.name, left.sum, right.name, right.sum);
    let (verdict, cause) = match (left.source, right.source) {
        _ if left.sum.agrees(right.sum) => return section.say(Verdict::Agrees, text),
        (Source::Hardware, Source::Instrumented) => causes::of_hardware(left.metric, left.sum, right.sum, account),
        (Source::Instrumented, Source::Hardware) => causes::of_hardware(left.metric, right.sum, left.sum, account),
        _ => (Verdict::Differs, "they count the same, but perhaps in separate passes".to_owned()),
    };
    section.say(verdict, format!("{text}: {cause}"));
}

/// An average runs over all units of the GPU, idle ones too.
fn check_average(account: &Account, average: &Entry, part: Part, section: &mut Section) {
    let Entry { name, metric, .. } = average;
    // A whole average is printed without its decimals, for each launch.
    let mean = if let Amount::Exact(_) = average.sum {
        average.sum.loosened(TWO_DECIMALS * account.launches as f64)
    } else {
        average.sum
    };
    let units = if part == Part::Sm { "SMs" } else { "sub-partitions" };
    let total = account.prefer(metric, average.source).filter(|total| total.source != Source::Derived);
    match (account.sms.map(|sms| sms * u64::from(part.per_sm())), total) {
        (Some(count), Some(total)) => {
            let text = format!(
                "{name} × {count} {units} = {} × {count} = {}; {} is {}",
                average.sum,
                mean * count,
                total.name,
                total.sum
            );
            section.say(Verdict::of((mean * count).agrees(total.sum)), text);
        }
        (_, None) if !row::TOTALS.contains(metric) && **metric != INST_ISSUED => {}
        (Some(count), None) => {
            section.say(Verdict::Follows, format!("{name} × {count} {units} = {} in all", mean * count))
        }
        (None, Some(total)) => {
            if let Some(count) = total.sum.per(mean) {
                let text =
                    format!("{} / {name} = {} / {} = {:.0} {units}", total.name, total.sum, average.sum, count.value());
                section.say(Verdict::Follows, text);
            }
        }
        (None, None) => {
            let text = format!("{name}, {}, is an average over {units}; the total needs their number", average.sum);
            section.say(Verdict::CannotBeTold, text);
        }
    }
    let finer = account.all(metric, Form::Value(Rollup::Avg(Part::SubPartition))).next().filter(|_| part == Part::Sm);
    if let Some(finer) = finer {
        let four = finer.sum.loosened(TWO_DECIMALS * account.launches as f64) * u64::from(Part::SubPartition.per_sm());
        let text = format!("an SM has four sub-partitions: 4 × {} = {four}; {name} is {}", finer.sum, average.sum);
        section.say(Verdict::of(four.agrees(mean)), text);
    }
}
