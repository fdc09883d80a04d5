//! Which of a kernel's source lines in one profile is which in the other.
//!
//! Paths and numbers say nothing, since checkouts differ and lines move. Lines are paired by their text: first those
//! that kept their order, then those that moved, and last those that were edited in place.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// The part of their words that an edited line must share with its former self.
const LEAST_LIKENESS: f64 = 0.5;
/// How far an edited line is looked for, which bounds the work for a kernel that was rewritten.
const SEARCHED_LINES: usize = 50;

/// What lines are known by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keys {
    /// It is compared without its spacing.
    Text,
    /// For a text that is not known. They are never alike but for being equal, and a stretch that was replaced by one
    /// as long is taken for edited.
    StandIns,
}

/// Positions in `old` and `new`. Each is in at most one pair.
pub(super) fn pair(old: &[String], new: &[String], keys: Keys) -> Vec<(usize, usize)> {
    let dense = |lines: &[String]| Vec::from_iter(lines.iter().map(|it| it.split_whitespace().collect::<String>()));
    let (old_keys, new_keys) = (dense(old), dense(new));
    let (mut pairs, mut gaps) = (Vec::new(), Vec::new());
    for step in capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys) {
        match step.as_tag_tuple() {
            (DiffTag::Equal, before, after) => pairs.extend(before.zip(after)),
            (_, before, after) => gaps.push((before, after)),
        }
    }

    let mut arrivals = HashMap::<_, VecDeque<_>>::new();
    for after in gaps.iter().flat_map(|(_, after)| after.clone()) {
        arrivals.entry(&new_keys[after]).or_default().push_back(after);
    }
    let departures = gaps.iter().flat_map(|(before, _)| before.clone());
    pairs.extend(departures.filter_map(|before| Some((before, arrivals.get_mut(&old_keys[before])?.pop_front()?))));

    let (old_paired, new_paired): (HashSet<_>, HashSet<_>) = pairs.iter().copied().unzip();
    let left = |gap: Range<usize>, paired: &HashSet<usize>| Vec::from_iter(gap.filter(|it| !paired.contains(it)));
    for (before, after) in gaps {
        let (before, mut after) = (left(before, &old_paired), left(after, &new_paired));
        if before.len() == after.len() && (keys == Keys::StandIns || before.len() == 1) {
            pairs.extend(before.into_iter().zip(after));
        } else if keys == Keys::Text {
            pairs.extend(before.into_iter().filter_map(|it| Some((it, take_likest(&old[it], &mut after, new)?))));
        }
    }
    pairs
}

fn take_likest(line: &str, candidates: &mut Vec<usize>, texts: &[String]) -> Option<usize> {
    let scores = candidates.iter().take(SEARCHED_LINES).map(|&it| likeness(line, &texts[it])).enumerate();
    let (best, _) = scores.filter(|&(_, score)| score >= LEAST_LIKENESS).min_by(|a, b| b.1.total_cmp(&a.1))?;
    Some(candidates.remove(best))
}

fn likeness(left: &str, right: &str) -> f64 {
    let [left, right] = [left, right].map(|text| {
        let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
        words.filter(|word| !word.is_empty()).collect::<HashSet<_>>()
    });
    2.0 * left.intersection(&right).count() as f64 / (left.len() + right.len()).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paired(old: &[&str], new: &[&str], keys: Keys) -> Vec<(usize, usize)> {
        let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(|&it| it.to_owned())));
        let mut pairs = pair(&old, &new, keys);
        pairs.sort();
        pairs
    }

    #[test]
    fn lines_are_found_after_moving_and_reformatting() {
        let old = ["a = f(x);", "sync();", "b = g(y);", "sync();", "c = h(z);"];
        let new = ["c = h(z);", "extra();", "  a=f( x );", "sync();", "b = g(y);", "sync();"];
        assert_eq!(paired(&old, &new, Keys::Text), [(0, 2), (1, 3), (2, 4), (3, 5), (4, 0)]);
    }

    #[test]
    fn an_edited_line_is_told_from_a_new_one_beside_it() {
        let old = ["start();", "sum += a[i] * 2;", "gone(q);", "end();"];
        let new = ["start();", "check(n);", "sum += a[i] / d;", "log(m);", "end();"];
        assert_eq!(paired(&old, &new, Keys::Text), [(0, 0), (1, 2), (3, 4)]);
    }

    #[test]
    fn stand_ins_are_paired_by_their_place() {
        assert_eq!(
            paired(&["1", "2", "3", "4"], &["1", "7", "8", "4"], Keys::StandIns),
            [(0, 0), (1, 1), (2, 2), (3, 3)]
        );
        assert_eq!(paired(&["1", "2 5", "4"], &["1", "2 6", "8", "4"], Keys::StandIns), [(0, 0), (2, 3)]);
    }
}
