//! Keeps the profile that a new `warpcount.wcp` replaces, as `warpcount.old.wcp`. Nobody chose to overwrite it, and
//! `diff` compares the two.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::file_kind::FileKind;
use crate::output::checked_target;

pub struct Previous {
    /// Where the replaced profile goes. `None` if its name is not a default one.
    name: Option<PathBuf>,
    force: bool,
}

impl Previous {
    /// Proves on the way that a profile which is at `output` now can be kept.
    pub fn of(output: &Path, force: bool) -> Result<Self> {
        let previous = Self { name: previous_name(output), force };
        previous.place_for(output).map(|_| previous)
    }

    /// Call it just before `target` is replaced. That stays where it is, so a reader never finds it missing.
    pub fn keep(&self, target: &Path) -> Result<()> {
        let Some(place) = self.place_for(target)? else { return Ok(()) };
        let keep = || {
            if place.exists() {
                fs::remove_file(&place)?;
            }
            // Some file systems have no hard links.
            fs::hard_link(target, &place).or_else(|_| fs::copy(target, &place).map(drop))
        };
        keep().with_context(|| cannot_keep(&place))
    }

    /// `None` if there is nothing to keep.
    fn place_for(&self, target: &Path) -> Result<Option<PathBuf>> {
        let Some(name) = self.name.as_ref().filter(|_| target.is_file()) else { return Ok(None) };
        if !FileKind::Profile.is_kind_of(target)? {
            return Ok(None);
        }
        let place = checked_target(name, FileKind::Profile, self.force).with_context(|| cannot_keep(name))?;
        // One name may be a link to the other.
        Ok((place != target.canonicalize()?).then_some(place))
    }
}

fn cannot_keep(name: &Path) -> String {
    format!("the profile that is there cannot be kept as {}", name.display())
}

/// For a rank's default name it is `warpcount.old.rank3.wcp`, which `warpcount.rank*.wcp` does not match.
fn previous_name(output: &Path) -> Option<PathBuf> {
    let rest = output.file_name()?.to_str()?.strip_prefix("warpcount.")?;
    let rank = rest.strip_prefix("rank").and_then(|rest| rest.strip_suffix(".wcp")?.parse::<u32>().ok());
    (rest == "wcp" || rank.is_some()).then(|| output.with_file_name(format!("warpcount.old.{rest}")))
}
