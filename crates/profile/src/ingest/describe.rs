//! Gets the text, the source lines and the hash of every function that ran, on all cores.
//!
//! Nothing here can fail the profile: the counts are worth keeping without their text.

use std::collections::{BTreeSet, HashMap};
use std::error::Error;

use rayon::prelude::*;
use warpcount_cubin::Cubin;
use warpcount_cubin::lines::{LineTable, LocationIndex, SourceFile};
use warpcount_sass::INSTRUCTION_BYTES;
use warpcount_spool::{ModuleHash, Spool};
use warpcount_toolkit::Disassembler;
use xxhash_rust::xxh3::xxh3_128;

use super::survey::Survey;

/// About a second of nvdisasm's work, which is worth its start.
const BYTES_PER_CALL: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Module {
    pub arch: u32,
    pub functions: HashMap<String, Function>,
    pub files: Vec<SourceFile>,
    /// A place's call comes before it.
    pub places: Vec<Place>,
    pub has_text: bool,
    pub complaints: Vec<String>,
}

pub(super) struct Function {
    pub hash: u128,
    pub registers: u32,
    /// By instruction; empty if nvdisasm failed.
    pub texts: Vec<String>,
    /// By instruction, into [`Module::places`].
    pub places: Vec<Option<usize>>,
}

/// A location of the line table that outlives its cubin.
pub(super) struct Place {
    pub file: usize,
    pub line: u32,
    pub inlined: Option<String>,
    pub call: Option<usize>,
}

pub(super) fn modules(spool: &Spool, surveys: &[Survey], disassembler: &Disassembler) -> HashMap<ModuleHash, Module> {
    let mut wanted = HashMap::<_, BTreeSet<&str>>::new();
    for code in surveys.iter().flat_map(|survey| &survey.kernels).filter_map(|kernel| kernel.code.as_ref()) {
        wanted.entry(code.module).or_default().extend(code.functions.iter().map(|function| function.name.as_str()));
    }
    let describe = |(hash, names): (ModuleHash, BTreeSet<&str>)| {
        let mut module = Module::default();
        if let Err(error) = module.read(spool, hash, &names, disassembler) {
            module.complaints.push(format!("the SASS text of some kernels is missing: {error}"));
        }
        (hash, module)
    };
    Vec::from_iter(wanted).into_par_iter().with_max_len(1).map(describe).collect()
}

impl Module {
    fn read(
        &mut self,
        spool: &Spool,
        hash: ModuleHash,
        names: &BTreeSet<&str>,
        disassembler: &Disassembler,
    ) -> Result<(), Box<dyn Error>> {
        let bytes = spool.load_cubin(hash)?;
        let cubin = Cubin::parse(&bytes)?;
        self.arch = cubin.arch().0;
        let mut lines = LineTable::read(&cubin).unwrap_or_else(|error| {
            self.complaints.push(format!("the source lines of some kernels are missing: {error}"));
            LineTable::default()
        });

        let (mut known, mut code_bytes) = (HashMap::new(), 0);
        for function in cubin.functions() {
            let name = cubin.section(function.text).name.strip_prefix(".text.").unwrap_or(function.name);
            if names.contains(name) {
                let code = cubin.code(function);
                let locations = (0..code.len() as u32).step_by(INSTRUCTION_BYTES);
                let locations = locations.map(|offset| lines.locate(function.text, offset));
                let places = locations.map(|location| Some(self.place(&lines, location?, &mut known))).collect();
                let described = Function { hash: xxh3_128(code), registers: function.registers, texts: vec![], places };
                self.functions.insert(name.to_owned(), described);
                code_bytes += code.len();
            }
        }
        self.files = std::mem::take(&mut lines.files);

        let names = Vec::from_iter(names);
        let calls = (code_bytes / BYTES_PER_CALL).clamp(1, rayon::current_num_threads());
        let batches = names.par_chunks(names.len().div_ceil(calls).max(1));
        let batches = batches.map(|batch| disassembler.disassemble(&bytes, batch)).collect::<Result<Vec<_>, _>>()?;
        for listing in batches.into_iter().flatten() {
            if let Some(function) = self.functions.get_mut(&listing.name) {
                function.texts = listing.lines.into_iter().map(|line| line.text).collect();
            }
        }
        self.has_text = true;
        Ok(())
    }

    /// Keeps a location and the calls around it.
    fn place(
        &mut self,
        lines: &LineTable<'_>,
        index: LocationIndex,
        known: &mut HashMap<LocationIndex, usize>,
    ) -> usize {
        let outwards = std::iter::successors(Some(index), |&index| lines.location(index).call);
        let new: Vec<_> = outwards.take_while(|index| !known.contains_key(index)).collect();
        for &index in new.iter().rev() {
            let location = lines.location(index);
            let (inlined, call) = (location.inlined.map(str::to_owned), location.call.map(|call| known[&call]));
            known.insert(index, self.places.len());
            self.places.push(Place { file: location.file, line: location.line, inlined, call });
        }
        known[&index]
    }
}
