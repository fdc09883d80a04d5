//! `--match OLD=NEW`: the kernels that the user's two names stand for.

use std::collections::BTreeSet;

use super::SIDES;
use super::census::Launched;
use super::pairing::{Choice, Pairing};

/// So many signatures are listed for a name that fits several.
const MOST_CANDIDATES: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum MatchError {
    #[error("the {side} profile has no kernel {name:?} that is still without a partner")]
    Unknown { side: &'static str, name: String },
    #[error("{name:?} may be {} in the {side} profile; give the whole signature", candidates.join(" or "))]
    Ambiguous { side: &'static str, name: String, candidates: Vec<String> },
}

/// A name may hold `=` itself, as in `operator=`, so each is tried as the separator.
pub(super) fn follow(text: &str, pairing: &mut Pairing<'_>) -> Result<(), MatchError> {
    let mut failure = None;
    for (at, _) in text.match_indices('=') {
        match pair([text[..at].trim(), text[at + 1..].trim()], pairing) {
            Ok(()) => return Ok(()),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    Err(failure.unwrap_or_else(|| MatchError::Unknown { side: SIDES[1], name: String::new() }))
}

fn pair(names: [&str; 2], pairing: &mut Pairing<'_>) -> Result<(), MatchError> {
    let chosen: Choice = [find(names[0], pairing, 0)?, find(names[1], pairing, 1)?];
    if pairing.pair_chosen(chosen.clone()) {
        return Ok(());
    }
    let signatures =
        |side: usize| BTreeSet::from_iter(chosen[side].iter().map(|&it| &pairing.kernels[side][it].name.signature));
    let side = if signatures(0).len() > 1 { 0 } else { 1 };
    let candidates = signatures(side).into_iter().take(MOST_CANDIDATES).cloned().collect();
    Err(MatchError::Ambiguous { side: SIDES[side], name: names[side].to_owned(), candidates })
}

/// By the fullest spelling that fits any kernel. Namespaces may be left out, from the outside in.
fn find(wanted: &str, pairing: &Pairing<'_>, side: usize) -> Result<Vec<usize>, MatchError> {
    let in_namespace = format!("::{wanted}");
    // Tools differ in the spaces of a signature, and nobody types the return type of a template.
    let dense = |signature: &str| signature.strip_prefix("void ").unwrap_or(signature).replace(' ', "");
    let wanted_signature = dense(wanted);
    let spellings: [&dyn Fn(&Launched<'_>) -> bool; 5] = [
        &|it| it.kernel.name == wanted || dense(&it.name.signature) == wanted_signature,
        &|it| it.name.short == wanted,
        &|it| it.name.short.ends_with(&in_namespace),
        &|it| it.name.plain() == wanted,
        &|it| it.name.plain().ends_with(&in_namespace),
    ];
    let kernels = pairing.kernels[side];
    let alone = (0..kernels.len()).filter(|&position| pairing.is_alone(side, position));
    let mut found = spellings.iter().map(|fits| Vec::from_iter(alone.clone().filter(|&it| fits(&kernels[it]))));
    let unknown = || MatchError::Unknown { side: SIDES[side], name: wanted.to_owned() };
    found.find(|positions| !positions.is_empty()).ok_or_else(unknown)
}
