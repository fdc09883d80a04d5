//! A cubin loaded on a device. Its variables exist from the start; a kernel is translated when it is first asked for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use warpcount_cubin::{CallGraph, Cubin, Function, SectionIndex};
use warpcount_sass::{INSTRUCTION_BYTES, Word};
use warpcount_spool::ModuleHash;
use warpcount_toolkit::{Disassembler, ToolError};

use crate::link::{Image, code_address};
use crate::program::{Listed, Program};
use crate::{Device, Kernel, MemoryError, Requirements};

/// Reading this many more instructions costs nvdisasm about as much as starting again.
const BATCH_BYTES: usize = 20_000 * INSTRUCTION_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Cubin(#[from] warpcount_cubin::Error),
    #[error(transparent)]
    Disassembly(#[from] ToolError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error("the module has no kernel {0:?}")]
    NoKernel(String),
    #[error("the section {section:?} has a relocation of the unsupported kind {kind:#x}")]
    Relocation { section: String, kind: u32 },
    #[error("{0:?} lies outside its section")]
    Misplaced(String),
}

/// A `__device__`, `__constant__` or `__managed__` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub address: u64,
    pub size: u64,
    pub managed: bool,
}

pub struct Module {
    bytes: Arc<[u8]>,
    hash: ModuleHash,
    image: Arc<Image>,
    calls: CallGraph,
    requirements: Vec<(String, Requirements)>,
    disassembler: Disassembler,
    translated: Mutex<Translated>,
}

#[derive(Default)]
struct Translated {
    kernels: HashMap<String, Arc<Kernel>>,
    listings: HashMap<SectionIndex, Listing>,
}

struct Listing {
    /// Where the function was in the bytes that nvdisasm read.
    offset: u64,
    lines: Arc<[String]>,
}

impl Module {
    pub fn load(device: &Device, cubin: impl Into<Arc<[u8]>>, disassembler: &Disassembler) -> Result<Self, LoadError> {
        let bytes = cubin.into();
        let cubin = Cubin::parse(&bytes)?;
        let describe = |kernel: &Function| Ok((kernel.name.to_owned(), Requirements::of(&cubin, kernel)?));
        Ok(Self {
            hash: ModuleHash::of(&bytes),
            image: Arc::new(Image::load(device, &cubin)?),
            calls: CallGraph::new(&cubin)?,
            requirements: cubin.kernels().map(describe).collect::<Result<_, LoadError>>()?,
            disassembler: disassembler.clone(),
            translated: Mutex::default(),
            bytes: bytes.clone(),
        })
    }

    pub fn cubin(&self) -> &[u8] {
        &self.bytes
    }

    pub fn variable(&self, name: &str) -> Option<Variable> {
        self.image.variables.get(name).copied()
    }

    /// The kernels' mangled names and needs. This translates nothing.
    pub fn kernels(&self) -> impl Iterator<Item = (&str, &Requirements)> {
        self.requirements.iter().map(|(name, requirements)| (name.as_str(), requirements))
    }

    /// The first call for a name may run nvdisasm. The kernel keeps the module's variables alive.
    pub fn kernel(&self, name: &str) -> Result<Arc<Kernel>, LoadError> {
        let mut translated = self.translated.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = translated.kernels.get(name) {
            return Ok(kernel.clone());
        }
        let cubin = Cubin::parse(&self.bytes)?;
        let entry =
            cubin.kernels().find(|kernel| kernel.name == name).ok_or_else(|| LoadError::NoKernel(name.into()))?;
        let functions = self.calls.reachable(&cubin, entry);
        self.disassemble(&cubin, &functions, &mut translated.listings)?;

        let list = |function: &Function| {
            let listing = &translated.listings[&function.text];
            Ok(Listed {
                name: function.name.to_owned(),
                address: code_address(function.text),
                listing_offset: listing.offset,
                lines: listing.lines.clone(),
                words: Word::all(cubin.code(function)).collect(),
                patches: self.image.patches(&cubin, function.text)?,
            })
        };
        let program = Program::build(cubin.arch(), functions.iter().map(list).collect::<Result<_, LoadError>>()?);
        let kernel = Arc::new(Kernel::new(&cubin, entry, self.hash, self.image.clone(), program)?);
        translated.kernels.insert(name.to_owned(), kernel.clone());
        Ok(kernel)
    }

    /// Lists what is missing of `wanted` in one call of nvdisasm, which also takes the sections near the kernel's.
    fn disassemble(
        &self,
        cubin: &Cubin,
        wanted: &[Function],
        listings: &mut HashMap<SectionIndex, Listing>,
    ) -> Result<(), LoadError> {
        let missing = |function: &&Function| !listings.contains_key(&function.text);
        let mut batch: Vec<_> = wanted.iter().filter(missing).collect();
        let Some(first) = batch.first().map(|function| function.text) else { return Ok(()) };
        let mut others: Vec<_> = cubin.functions().iter().filter(missing).collect();
        others.sort_by_key(|function| function.text.0.abs_diff(first.0));
        let mut size = 0;
        batch.extend(others.into_iter().take_while(|function| {
            size += cubin.code(function).len();
            size <= BATCH_BYTES
        }));
        // In the order of the file, the bytes and so the cached answer do not depend on which kernel came first.
        batch.sort_by_key(|function| function.text);
        batch.dedup_by_key(|function| function.text);

        let words = |function| Word::all(cubin.code(function));
        let code: Vec<u8> = batch.iter().flat_map(|function| words(function)).flat_map(Word::to_bytes).collect();
        let mut lines = self.disassembler.disassemble_raw(cubin.arch().0, &code)?.into_iter();
        let mut offset = 0;
        for function in batch {
            let count = words(function).len();
            listings.insert(function.text, Listing { offset, lines: lines.by_ref().take(count).collect() });
            offset += (count * INSTRUCTION_BYTES) as u64;
        }
        Ok(())
    }
}
