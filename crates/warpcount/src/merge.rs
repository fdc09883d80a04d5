//! `merge`: one profile from many.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, ensure};
use warpcount_profile::{MergeError, Merger, Origin};

use crate::output::{checked_target, is_same_file, unwritable};
use crate::request::Request;
use crate::{cli, input, summary, terminal};

pub fn run(arguments: &cli::Merge) -> Result<()> {
    let (files, output) = (&arguments.files, &arguments.output);
    let unwritable = || unwritable(output);
    let overwrites = files.iter().any(|file| is_same_file(file, output));
    ensure!(!overwrites, "{}: it is one of the profiles to merge", unwritable());
    let target = checked_target(output).with_context(unwritable)?;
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
