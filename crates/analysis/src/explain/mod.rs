//! Checks the identities between the figures of one file, and reconciles those of two.
//!
//! Each file is split into sides by the origin of its numbers, and each side into an account for each kernel. Every
//! conclusion comes with its arithmetic, and none is drawn beyond what the rounding of its source allows.

mod account;
mod amount;
mod causes;
mod identities;
mod lanes;
mod pairing;
mod reconcile;
mod roll_ups;
mod row;
mod side;

use side::Side;
use warpcount_profile::{Error, Profile, Selection};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Agrees,
    /// The figures differ, for a reason that is given.
    AccountedFor,
    /// One figure lies within what the other allows, which proves no more than that.
    Consistent,
    /// Arithmetic with nothing to check it against.
    Follows,
    CannotBeTold,
    /// They should agree, and nothing known explains why they do not.
    Differs,
}

impl Verdict {
    pub fn words(self) -> &'static str {
        match self {
            Self::Agrees => "agrees",
            Self::AccountedFor => "accounted for",
            Self::Consistent => "consistent",
            Self::Follows => "follows",
            Self::CannotBeTold => "cannot be told",
            Self::Differs => "differs",
        }
    }

    fn of(agrees: bool) -> Self {
        if agrees { Self::Agrees } else { Self::Differs }
    }
}

/// About one kernel. Its texts hold names from the files as they are.
#[derive(Debug)]
pub struct Section {
    pub name: String,
    /// What follows the name: its launches.
    pub scope: String,
    pub points: Vec<(Verdict, String)>,
}

impl Section {
    fn new(name: String) -> Self {
        Self { name, scope: String::new(), points: Vec::new() }
    }

    fn say(&mut self, verdict: Verdict, text: impl Into<String>) {
        self.points.push((verdict, text.into()));
    }
}

/// One of the files cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct FileError {
    /// Its position among them.
    pub file: usize,
    pub error: Error,
}

/// Of one profile, its identities too; of two, only how they compare.
pub fn explain(profiles: &[&Profile], selection: &Selection) -> Result<Vec<Section>, FileError> {
    let mut sides = Vec::new();
    for (file, profile) in profiles.iter().enumerate() {
        sides.extend(Side::all(profile, file, selection).map_err(|error| FileError { file, error })?);
    }
    let mut sections = Vec::new();
    if profiles.len() == 1 {
        for side in &sides {
            let source = if sides.len() == 1 { String::new() } else { format!(", in {}", side.tool()) };
            sections.extend(side.kernels.iter().map(|kernel| identities::check(&kernel.account, &source)));
        }
    }
    for (position, left) in sides.iter().enumerate() {
        for right in sides[position + 1..].iter().filter(|right| profiles.len() == 1 || right.file != left.file) {
            sections.extend(reconcile::sides(left, right)?);
        }
    }
    Ok(sections)
}
