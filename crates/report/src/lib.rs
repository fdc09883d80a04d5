//! Reports for a terminal or a browser. Every report says where its numbers came from and what they leave out.

mod branches;
mod chosen;
mod classes;
mod context;
mod diff;
mod explanation;
mod findings;
mod fit;
mod frame;
mod html;
mod imported;
mod kernels;
mod launches;
mod listing;
pub mod manual;
mod measured;
mod notices;
mod opcodes;
mod options;
mod paint;
mod ptx;
mod ranges;
mod ranks;
mod sass;
mod source;
mod suite;
pub mod table;

use std::io::Write;

pub use context::Context;
pub use diff::DiffReport;
pub use explanation::write_explanation;
pub use html::Page;
pub use measured::Measured;
pub use options::Options;
pub use suite::Suite;
use warpcount_analysis::join::Role;
pub use warpcount_profile::OutputError as Error;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum View {
    #[default]
    Kernels,
    Launches,
    Ranges,
    Ranks,
    Opcodes,
    Classes,
    Branches,
    Source,
    Ptx,
    Sass,
    Findings,
}

impl Context<'_> {
    /// A view, between where its numbers came from and what they leave out.
    pub fn report(&self, view: View, out: &mut dyn Write) -> Result<(), Error> {
        if self.options.metrics.is_empty() && Measured::takes([self.profile], view) {
            return Measured::new(std::slice::from_ref(self)).report(view, out);
        }
        self.write_heading(out)?;
        if self.options.has_chosen_metrics() {
            writeln!(out)?;
            let reasons = chosen::write(self, view, out)?;
            return write_warnings(&[reasons, self.warnings_about(view)].concat(), out);
        }
        let listed = view == View::Launches && self.overview.all.launches != 0 && !self.has_imports();
        if self.overview.all.counted != 0 || listed {
            writeln!(out)?;
            match view {
                View::Kernels => kernels::write(self, out).and_then(|()| ranks::write_summary(self, out))?,
                View::Launches => launches::write(self, out)?,
                View::Ranges => ranges::write(self, out)?,
                View::Ranks => ranks::write(self, out)?,
                View::Opcodes => opcodes::write(self, out)?,
                View::Classes => classes::write(self, out)?,
                View::Branches => branches::write(self, out)?,
                View::Source => source::write(self, out)?,
                View::Ptx => ptx::write(self, out)?,
                View::Sass => sass::write(self, out)?,
                View::Findings => findings::write(self, out)?,
            }
        }
        if Role::of(self.profile) > Some(Role::Counts) {
            writeln!(out, "\nThis view needs counts, which a run without --time and --hardware gives.")?;
        }
        if self.has_imports() && self.overview.all.launches != 0 {
            writeln!(out)?;
            imported::write(self, view, out)?;
        }
        write_warnings(&self.warnings_about(view), out)
    }

    fn warnings_about(&self, view: View) -> Vec<String> {
        self.warnings().into_iter().chain(self.warning_of_mixed_tools(view)).collect()
    }
}

/// Apart from what stands above them.
fn write_warnings(warnings: &[String], out: &mut dyn Write) -> Result<(), Error> {
    if !warnings.is_empty() {
        writeln!(out)?;
    }
    Ok(warnings.iter().try_for_each(|warning| writeln!(out, "{warning}"))?)
}
