//! `html`: profiles as one page that works offline.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use warpcount_analysis::join::Role;
use warpcount_profile::Profile;
use warpcount_report::{Context, Measured, Options, Page, View};

use crate::file_kind::FileKind;
use crate::output::{self, Output};
use crate::{cli, input, terminal};

pub fn run(arguments: &cli::Html) -> Result<()> {
    let unwritable = || output::unwritable(&arguments.output);
    let options = Options { selection: arguments.filters.selection(), ..Options::default() };
    let output = Output::create(Some(&arguments.output), &arguments.files, FileKind::Page, arguments.force)?;
    let mut out = BufWriter::new(output.writer());
    let mut page = Page::new(arguments.files.len(), &mut out).with_context(unwritable)?;
    let partners = partners(&arguments.files)?;
    for path in &arguments.files {
        let profile = input::open(path)?;
        let partners = Vec::from_iter(partners.iter().filter(|_| Role::of(&profile) == Some(Role::Counts)));
        let added = Context::new(&profile, &options).and_then(|context| {
            context.warnings().iter().for_each(terminal::say);
            page.add(&context, &partners, &path.to_string_lossy())
        });
        added.map_err(|error| input::blame(error, path, unwritable()))?;
    }
    page.finish().and_then(|()| out.flush()).with_context(unwritable)?;
    drop(out);
    output.keep().with_context(unwritable)?;
    // Whoever named the page knows where it is.
    if arguments.output == Path::new(cli::DEFAULT_PAGE) {
        terminal::say(format_args!("saved the page as {}", cli::DEFAULT_PAGE));
    }
    Ok(())
}

/// The timed and the hardware profile, if the files are such as `report` joins.
fn partners(files: &[PathBuf]) -> Result<Vec<Profile>> {
    let few = if (2..=Measured::MOST_PROFILES).contains(&files.len()) { files } else { &[] };
    let mut profiles = few.iter().map(|path| input::open(path)).collect::<Result<Vec<_>>>()?;
    let can_join = Measured::takes(&profiles, View::Kernels);
    profiles.retain(|profile| can_join && Role::of(profile) != Some(Role::Counts));
    Ok(profiles)
}
