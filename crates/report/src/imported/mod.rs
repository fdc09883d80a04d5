//! The views of imported launches. They show the columns that the file can fill, and say so where it can fill none.

mod code;
mod rows;

use std::collections::BTreeSet;
use std::io::Write;

use warpcount_profile::{Launch, Origin, Outcome, Readings};

use crate::{Context, Error, View};

pub(crate) fn write(context: &Context<'_>, view: View, out: &mut dyn Write) -> Result<(), Error> {
    let missing = match view {
        View::Kernels => return rows::kernels(context, out),
        View::Launches => return rows::launches(context, out),
        View::Opcodes if code::opcodes(context, out)? => return Ok(()),
        View::Classes if code::classes(context, out)? => return Ok(()),
        View::Sass if code::sass(context, out)? => return Ok(()),
        View::Opcodes => "counts by opcode, which NVBit's opcode_hist and Nsight Compute's source page give",
        View::Classes => "counts by class or by opcode",
        View::Sass => "counts by instruction, which Nsight Compute's source page gives",
        _ => "data for this view, which needs a profile from `warpcount run`",
    };
    Ok(writeln!(out, "The imported launches have no {missing}.")?)
}

impl Context<'_> {
    pub(crate) fn has_imports(&self) -> bool {
        self.profile.processes().any(|process| matches!(process.origin, Origin::Imported(_)))
    }

    /// The files of several tools are often of the same launches, which a sum then counts more than once.
    pub(crate) fn warning_of_mixed_tools(&self, view: View) -> Option<String> {
        let origins = self.profile.processes().map(|process| process.origin);
        let tools: BTreeSet<_> = origins.filter(|origin| matches!(origin, Origin::Imported(_))).collect();
        let are_apart = view == View::Launches || view == View::Kernels && !self.options.has_chosen_metrics();
        (tools.len() > 1 && !are_apart)
            .then(|| "Note: this view adds up the figures of several tools; `--view launches` keeps them apart".into())
    }

    pub(crate) fn for_each_import(
        &self,
        mut visit: impl FnMut(&Launch, Readings) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.profile.for_each_launch(&self.options.selection, |launch| {
            match (&launch.outcome, self.profile.process(launch.process)?.origin) {
                (&Outcome::Read { readings, .. }, Origin::Imported(_)) => {
                    visit(launch, self.profile.readings(readings)?)
                }
                _ => Ok(()),
            }
        })
    }
}
