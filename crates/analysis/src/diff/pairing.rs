//! Which kernel of the new profile is which of the old: as the user says, else by signature, else by plain name.

use std::collections::{BTreeMap, HashMap};

use super::names::StableName;
use super::side::Group;

type Named = (StableName, Group);
/// Before and after.
pub(super) type Pair = (Option<Named>, Option<Named>);
type Groups = BTreeMap<StableName, Group>;

#[derive(Debug, thiserror::Error)]
pub enum MatchError {
    #[error("the {side} profile has no kernel {name:?} that is still without a partner")]
    Unknown { side: &'static str, name: String },
    #[error("{name:?} may be {} in the {side} profile; give the whole signature", candidates.join(" or "))]
    Ambiguous { side: &'static str, name: String, candidates: Vec<String> },
}

/// Each of `matches` is `OLD=NEW`. Every group is in exactly one pair, if only with nothing.
pub(super) fn pair(mut old: Groups, mut new: Groups, matches: &[String]) -> Result<Vec<Pair>, MatchError> {
    let mut pairs = Vec::new();
    for text in matches {
        let (before, after) = resolve(text, &old, &new)?;
        pairs.push((old.remove_entry(&before), new.remove_entry(&after)));
    }
    let spellings: [fn(&StableName) -> &str; 2] = [|name| &name.signature, |name| &name.short];
    for spell in spellings {
        let mut owners = HashMap::<_, [Vec<_>; 2]>::new();
        for (side, groups) in [&old, &new].into_iter().enumerate() {
            groups.keys().for_each(|name| owners.entry(spell(name).to_owned()).or_default()[side].push(name.clone()));
        }
        for [before, after] in owners.into_values() {
            if let ([before], [after]) = (&before[..], &after[..]) {
                pairs.push((old.remove_entry(before), new.remove_entry(after)));
            }
        }
    }
    pairs.extend(old.into_iter().map(|group| (Some(group), None)));
    pairs.extend(new.into_iter().map(|group| (None, Some(group))));
    Ok(pairs)
}

/// A name may hold `=` itself, as in `operator=`, so each is tried as the separator.
fn resolve(text: &str, old: &Groups, new: &Groups) -> Result<(StableName, StableName), MatchError> {
    let mut failure = None;
    for (at, _) in text.match_indices('=') {
        match find(&text[..at], old, "old").and_then(|before| Ok((before, find(&text[at + 1..], new, "new")?))) {
            Ok(names) => return Ok(names),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    Err(failure.unwrap_or_else(|| MatchError::Unknown { side: "new", name: String::new() }))
}

/// By the fullest spelling that fits any kernel.
fn find(text: &str, groups: &Groups, side: &'static str) -> Result<StableName, MatchError> {
    let (wanted, tail) = (text.trim(), format!("::{}", text.trim()));
    let in_full = |name: &StableName, group: &Group| name.signature == wanted || group.names.contains(wanted);
    let without_parameters = |name: &StableName, _: &Group| name.short == wanted;
    let without_namespaces = |name: &StableName, _: &Group| name.short.ends_with(&tail);
    for fits in [&in_full as &dyn Fn(&StableName, &Group) -> bool, &without_parameters, &without_namespaces] {
        let found = Vec::from_iter(groups.iter().filter_map(|(name, group)| fits(name, group).then_some(name)));
        match found[..] {
            [] => {}
            [only] => return Ok(only.clone()),
            _ => {
                let candidates = found.iter().map(|name| name.signature.clone()).collect();
                return Err(MatchError::Ambiguous { side, name: wanted.to_owned(), candidates });
            }
        }
    }
    Err(MatchError::Unknown { side, name: wanted.to_owned() })
}
