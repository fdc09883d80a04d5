//! Finds the names that somebody may have meant.

use crate::Metric;

const SUGGESTIONS: usize = 3;
/// Longer text is no misspelled name, and comparing it would take long.
const LONGEST: usize = 128;

/// The nearest first, and one spelling for each metric.
pub fn near_names(name: &str) -> Vec<String> {
    let wanted: String = name.chars().take(LONGEST).flat_map(char::to_lowercase).collect();
    let wanted = stem(&wanted).replace([' ', '-'], "_");
    let score = |candidate: String| {
        let distance = strsim::damerau_levenshtein(&wanted, stem(&candidate));
        let is_misspelled = distance <= wanted.len().div_ceil(4).min(4);
        let is_part = wanted.len() >= 3 && wanted.split('_').all(|word| candidate.contains(word));
        let other_style = candidate.contains("__") != name.contains("__");
        (is_misspelled || is_part).then_some((!is_misspelled, distance, other_style, candidate))
    };
    let nearest = |metric: &Metric| {
        let names = [Some(metric.name), metric.nvprof.map(|it| it.name)].into_iter().flatten().map(str::to_owned);
        // A rate has its count's name there.
        names.chain(metric.nsight_name().filter(|_| !metric.is_rate())).filter_map(score).min()
    };
    let mut found: Vec<_> = Metric::all().filter_map(nearest).collect();
    found.sort();
    if let Some(&(false, least, ..)) = found.first() {
        found.retain(|&(_, distance, ..)| distance <= least + 1);
    }
    found.into_iter().take(SUGGESTIONS).map(|(.., name)| name).collect()
}

/// `inst_executed` of `smsp__inst_executed.sum`.
fn stem(name: &str) -> &str {
    let name = name.split_once("__").map_or(name, |(_, rest)| rest);
    name.split('.').next().unwrap_or(name)
}
