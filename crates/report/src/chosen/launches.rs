//! Chosen metrics of launches: one by one, by kernel, by range and by rank.

use std::collections::BTreeMap;
use std::io::Write;

use warpcount_metrics::figures::grouped;
use warpcount_metrics::{Evaluator, Member, Series};
use warpcount_profile::{Launch, Outcome, Span};

use super::Sheet;
use crate::launches::dimensions;
use crate::ranges::enclosing_ranges;
use crate::table::Column;
use crate::{Context, Error, ranks};

pub(super) fn one_by_one(context: &Context<'_>, out: &mut dyn Write) -> Result<Vec<String>, Error> {
    let (profile, skipped) = (context.profile, usize::from(context.profile.processes().len() <= 1));
    let places = ["process", "launch", "grid", "block"].map(Column::right);
    let mut sheet = Sheet::new(context.options, &[&places[skipped..], &[Column::left("kernel")]].concat(), true, out);
    let mut evaluator = Evaluator::new(profile, &sheet.measures);
    profile.for_each_launch(&context.options.selection, |launch| {
        let number = match launch.outcome {
            Outcome::Read { span: span @ Span::Summary { .. }, .. } => format!("all {}", grouped(span.launches())),
            _ => launch.number.to_string(),
        };
        let [grid, block] = [launch.grid, launch.block].map(|it| if it[0] == 0 { "-".into() } else { dimensions(it) });
        let labels = [launch.process.0.to_string(), number, grid, block, context.name(launch.kernel).to_owned()];
        sheet.add(labels[skipped..].to_vec(), &evaluator.launch(launch)?.into())
    })?;
    sheet.finish()
}

pub(super) fn by_kernel(context: &Context<'_>, out: &mut dyn Write) -> Result<Vec<String>, Error> {
    let mut sheet = sums(context, "kernel", out);
    for (kernel, series) in Series::by_kernel(context.profile, &context.options.selection, &sheet.measures)? {
        sheet.add(vec![grouped(series.sum.launches()), context.name(kernel).to_owned()], &series)?;
    }
    sheet.finish()
}

/// A range includes all below it.
pub(super) fn by_range(context: &Context<'_>, out: &mut dyn Write) -> Result<Vec<String>, Error> {
    by_group(context, "range", |launch| enclosing_ranges(context.profile, launch), out)
}

pub(super) fn by_rank(context: &Context<'_>, out: &mut dyn Write) -> Result<Vec<String>, Error> {
    let member = |launch: &Launch| Ok(vec![ranks::name(Member::from(context.profile.process(launch.process)?))]);
    by_group(context, "rank", member, out)
}

/// `groups` gives those that a launch belongs to.
fn by_group(
    context: &Context<'_>,
    title: &'static str,
    groups: impl Fn(&Launch) -> Result<Vec<String>, Error>,
    out: &mut dyn Write,
) -> Result<Vec<String>, Error> {
    let (mut sheet, mut all) = (sums(context, title, out), BTreeMap::<_, Series>::new());
    let (measures, selection) = (&sheet.measures, &context.options.selection);
    Evaluator::new(context.profile, measures).for_each_result(selection, |launch, figures, times| {
        groups(launch)?.into_iter().for_each(|name| all.entry(name).or_default().add_times(measures, figures, times));
        Ok::<_, Error>(())
    })?;
    for (name, series) in all {
        sheet.add(vec![grouped(series.sum.launches()), name], &series)?;
    }
    sheet.finish()
}

fn sums<'a>(context: &Context<'a>, what: &'static str, out: &'a mut dyn Write) -> Sheet<'a> {
    Sheet::new(context.options, &[Column::right("launches"), Column::left(what)], false, out)
}
