//! `explain`: the identities within a file, or two files reconciled.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use warpcount_report::{Context, Options};

use crate::input::{open, unreadable};
use crate::{cli, terminal};

pub fn run(arguments: &cli::Explain) -> Result<()> {
    let paths: Vec<_> = [&arguments.file].into_iter().chain(&arguments.other).collect();
    let profiles = paths.iter().map(|path| open(path)).collect::<Result<Vec<_>>>()?;
    let (selection, width) = (arguments.filters.selection(), terminal::width(io::stdout()));
    let options = Options { selection, width, ..Options::default() };
    let mut files = Vec::new();
    for (profile, path) in profiles.iter().zip(&paths) {
        files.push((path.to_string_lossy(), Context::new(profile, &options).map_err(|error| unreadable(error, path))?));
    }
    let sections = warpcount_analysis::explain(&Vec::from_iter(&profiles), &options.selection);
    let sections = sections.map_err(|failure| unreadable(&failure, paths[failure.file]))?;

    let mut out = BufWriter::new(io::stdout().lock());
    warpcount_report::write_explanation(&files, &sections, width, &mut out)?;
    Ok(out.flush()?)
}
