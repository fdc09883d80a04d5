//! `merge`: one profile from many.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use warpcount_profile::{MergeError, Merger, Origin, Profile};

use crate::file_kind::FileKind;
use crate::output::{checked_target, is_same_file, unwritable};
use crate::request::Request;
use crate::{cli, input, summary, terminal};

pub fn run(arguments: &cli::Merge) -> Result<()> {
    let (files, output) = (&arguments.files, &arguments.output);
    let unwritable = || unwritable(output);
    let overwrites = files.iter().any(|file| is_same_file(file, output));
    ensure!(!overwrites, "{}: it is one of the profiles to merge", unwritable());
    let target = checked_target(output, FileKind::Profile, arguments.force).with_context(unwritable)?;
    if !arguments.force {
        check_no_run_is_lost(output, files)?;
    }
    let mut merger = Merger::create(&target).with_context(unwritable)?;
    let mut origins = BTreeSet::new();
    for file in files {
        let profile = input::open(file)?;
        origins.extend(profile.processes().map(|process| process.origin));
        merger.add(&profile).map_err(|error| match error {
            MergeError::Repeated { earlier, .. } => {
                anyhow!("{} and {} hold the same run: {error}", files[earlier].display(), file.display())
            }
            MergeError::Failed(error) => anyhow!("cannot merge {} into {}: {error}", file.display(), output.display()),
        })?;
    }
    merger.finish().with_context(unwritable)?;
    summary::show(output, Request::usual()?)?;
    if origins.len() > 1 && (origins.contains(&Origin::Timed) || origins.contains(&Origin::Hardware)) {
        terminal::say(
            "a merge keeps timed and hardware runs apart from others; `report FILE FILE` joins them by launch",
        );
    }
    Ok(())
}

/// With the output's name forgotten, `merge -o rank-*.wcp` would replace the profile of the first rank.
fn check_no_run_is_lost(output: &Path, files: &[PathBuf]) -> Result<()> {
    if !output.metadata().is_ok_and(|old| old.len() != 0) {
        return Ok(());
    }
    let refusal =
        |reason: &str| anyhow!("{}: {reason}; choose another name, or replace it with --force", unwritable(output));
    let old = Profile::open(output).map_err(|error| refusal(&error.to_string()))?;
    let mut lost = BTreeSet::from_iter(old.processes().map(|process| process.identity.as_str()));
    for file in files {
        input::open(file)?.processes().for_each(|process| _ = lost.remove(process.identity.as_str()));
        if lost.is_empty() {
            return Ok(());
        }
    }
    Err(refusal("it holds a run that is in none of the profiles to merge"))
}
