//! Builds the programs of `tests/programs/cupti`, which use CUPTI themselves.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use warpcount_gpu_check::Table;

use crate::workbench::{Workbench, limited, succeeded};

const SASS_METRICS: &str = "programs/cupti/sass_metrics.cpp";
const KERNEL_TIMES: &str = "programs/cupti/kernel_times.cpp";
const OWN_SAMPLER: &str = "programs/cupti/own_sampler.cu";

/// A copy of CUPTI that has its headers.
pub struct Cupti {
    headers: PathBuf,
    folder: PathBuf,
    file_name: OsString,
}

/// A program in which CUPTI's SASS metrics count one kernel a run.
pub struct Patched {
    program: PathBuf,
    cupti: Cupti,
}

impl Cupti {
    pub fn find() -> Result<Self> {
        let with_headers = |library: &PathBuf| {
            let folder = library.parent()?.to_owned();
            let headers = folder.parent()?.join("include");
            let file_name = library.file_name()?.to_owned();
            headers.join("cupti_sass_metrics.h").is_file().then_some(Self { headers, folder, file_name })
        };
        let copies = warpcount_toolkit::find_cupti();
        let found = copies.iter().find_map(with_headers);
        found.with_context(|| format!("no CUPTI has its headers, of {copies:?}; `pip install nvidia-cuda-cupti` has"))
    }

    /// The shared library that times each kernel of a process.
    pub fn kernel_timer(&self, bench: &Workbench) -> Result<PathBuf> {
        let arguments = [&self.compile_flags()[..], &self.link_flags()].concat();
        bench.compile_with(KERNEL_TIMES, "-O2 -shared -Xcompiler=-fPIC -cudart=none", &arguments)
    }

    /// The program that samples itself, and the variable with which CUPTI then finds its companion libraries.
    pub fn own_sampler(&self, bench: &Workbench) -> Result<(PathBuf, String)> {
        // As a system folder it comes after the compiler's own, whose headers it must not hide.
        let arguments = [&["-isystem".into(), self.headers.clone().into()][..], &self.link_flags()].concat();
        let program = bench.compile_with(OWN_SAMPLER, "-arch=sm_90 -lcuda", &arguments)?;
        Ok((program, format!("LD_LIBRARY_PATH={}", self.search_path()?.display())))
    }

    /// Builds a program as `Workbench::compile` does, so its kernels have the same machine code.
    pub fn patch(self, bench: &Workbench, source: impl AsRef<Path>, flags: &str) -> Result<Patched> {
        // It is compiled apart, so that CUPTI's folder of headers cannot hide the compiler's own from the kernels.
        let object = bench.compile_with(SASS_METRICS, "-O2 -c", &self.compile_flags())?;
        let mut arguments = vec![
            "-include".into(),
            bench.tests.join("programs/cupti/unchecked.h").into(),
            joined("-Xlinker=", object),
            "-Xlinker=--wrap=main,--wrap=__cudaLaunchKernel".into(),
            "-lcuda".into(),
        ];
        arguments.extend(self.link_flags());
        Ok(Patched { program: bench.compile_with(source, flags, &arguments)?, cupti: self })
    }

    /// CUPTI opens its companion libraries by their bare names.
    fn search_path(&self) -> Result<OsString> {
        let others = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let others = env::split_paths(&others).filter(|folder| !folder.as_os_str().is_empty());
        Ok(env::join_paths([self.folder.clone()].into_iter().chain(others))?)
    }

    fn compile_flags(&self) -> [OsString; 1] {
        [joined("-I", &self.headers)]
    }

    /// A wheel has the library only under its versioned name.
    fn link_flags(&self) -> [OsString; 3] {
        [joined("-L", &self.folder), joined("-l:", &self.file_name), joined("-Xlinker=-rpath=", &self.folder)]
    }
}

impl Patched {
    /// Runs only the kernel with this number, from 0 in the order of first launches. Gives what the program printed,
    /// and the counts of each instruction that ran.
    pub fn run(&self, bench: &Workbench, kernel: usize, arguments: &[String]) -> Result<(String, Table)> {
        let counts = bench.new_file("sass-metrics.csv");
        let mut command = limited(&self.program);
        command.args(arguments).env("LD_LIBRARY_PATH", self.cupti.search_path()?);
        command.env("SASS_METRICS_KERNEL", kernel.to_string()).env("SASS_METRICS_OUT", &counts);
        let printed = succeeded(&command.output()?).context("under CUPTI")?;
        Ok((printed, Table::read(&counts)?))
    }
}

fn joined(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut text = OsString::from(flag);
    text.push(value);
    text
}

#[cfg(test)]
mod tests {
    use warpcount_testkit::{nvcc_output, python};

    use super::*;

    #[test]
    fn the_programs_fit_cuptis_headers() {
        let cupti = Cupti::find().unwrap();
        let flags = [&cupti.compile_flags()[..], &cupti.link_flags()].concat();
        let flags: Vec<_> = flags.iter().map(|flag| flag.to_str().unwrap()).collect();
        for source in [SASS_METRICS, OWN_SAMPLER] {
            assert!(nvcc_output(source, &[&flags[..], &["-c", "-Xcompiler=-Wall,-Werror"]].concat(), "o").is_file());
        }

        let library = nvcc_output(KERNEL_TIMES, &[&flags[..], &["-shared", "-Xcompiler=-fPIC"]].concat(), "so");
        let script =
            "import ctypes, sys; it = ctypes.CDLL(sys.argv[1]); it.start_timing, it.take_times, it.stop_timing";
        succeeded(&python().args(["-c", script]).arg(library).output().unwrap()).unwrap();
    }
}
