//! Gets the text of chosen functions from nvdisasm. It takes 0.4 s to start, so one call serves all the functions of
//! a cubin that are not in the cache.

use std::collections::HashMap;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use serde::Serialize;
use serde::de::DeserializeOwned;
use warpcount_sass::INSTRUCTION_BYTES;
use xxhash_rust::xxh3::xxh3_128;

use crate::listing;
use crate::{Cache, Listing, Tool, ToolError, ToolKind};

/// Changes whenever the same output of nvdisasm would give another [`Listing`].
const CACHE_FORMAT: u32 = 2;

/// Keeps the list of symbols well below the system's limit for one argument.
const FUNCTIONS_PER_CALL: usize = 4096;

/// May be used by many threads at once.
#[derive(Clone, Debug)]
pub struct Disassembler {
    tool: Tool,
    identity: String,
    cache: Cache,
}

/// How nvdisasm is asked for a function, and how long its answer must be.
struct CodeSection {
    symbol: usize,
    instructions: usize,
}

impl Disassembler {
    pub fn find() -> Result<Self, ToolError> {
        let tool = Tool::find(ToolKind::Nvdisasm)?;
        Ok(Self { identity: tool.identity()?, tool, cache: Cache::open()? })
    }

    pub fn tool(&self) -> &Tool {
        &self.tool
    }

    /// One listing for each of `functions`, in their order. They are named like sections, without `.text.`.
    pub fn disassemble(&self, cubin: &[u8], functions: &[impl AsRef<str>]) -> Result<Vec<Listing>, ToolError> {
        let content = xxh3_128(cubin);
        let cached = |function: &str| self.recall::<Listing>(content, function);

        let functions: Vec<&str> = functions.iter().map(AsRef::as_ref).collect();
        let mut found: HashMap<String, Listing> =
            functions.iter().filter_map(|&function| Some((function.to_owned(), cached(function)?))).collect();
        let missing: Vec<&str> = functions.iter().copied().filter(|&function| !found.contains_key(function)).collect();
        for batch in missing.chunks(FUNCTIONS_PER_CALL) {
            for listing in self.run(cubin, batch)? {
                self.remember(content, &listing.name, &listing);
                found.insert(listing.name.clone(), listing);
            }
        }
        Ok(functions.iter().map(|&function| found[function].clone()).collect())
    }

    /// The text of every 16 bytes of `code`, spelled like [`Listing::texts`], with relative targets as
    /// offsets in `code`. `arch` is 90 for sm_90.
    pub fn disassemble_raw(&self, arch: u32, code: &[u8]) -> Result<Vec<String>, ToolError> {
        let (content, part) = (xxh3_128(code), format!("raw {arch}"));
        if let Some(texts) = self.recall(content, &part) {
            return Ok(texts);
        }
        self.run_raw(arch, code).inspect(|texts| self.remember(content, &part, texts))
    }

    pub(crate) fn run_raw(&self, arch: u32, code: &[u8]) -> Result<Vec<String>, ToolError> {
        // With the suffix nvdisasm also knows the instructions that only this very architecture has.
        let option = format!("--binary=SM{arch}{}", if arch >= 90 { "a" } else { "" });
        let texts = listing::parse_raw(&self.nvdisasm(&option, code)?);
        check_length("the code", texts.len(), code.len() / INSTRUCTION_BYTES)?;
        Ok(texts)
    }

    fn key(&self, content: u128, part: &str) -> String {
        format!("{:032x}.sass", xxh3_128(format!("{CACHE_FORMAT} {} {content:x} {part}", self.identity).as_bytes()))
    }

    pub(crate) fn recall<T: DeserializeOwned>(&self, content: u128, part: &str) -> Option<T> {
        postcard::from_bytes(&self.cache.load(&self.key(content, part))?).ok()
    }

    pub(crate) fn remember(&self, content: u128, part: &str, value: &impl Serialize) {
        if let Ok(bytes) = postcard::to_stdvec(value) {
            // A cache that cannot be written only costs time.
            let _ = self.cache.store(&self.key(content, part), &bytes);
        }
    }

    fn nvdisasm(&self, option: &str, input: &[u8]) -> Result<String, ToolError> {
        let file = self.cache.scratch_file(input)?;
        let options = ["--print-code", "--no-dataflow", option];
        self.tool.run(options.iter().map(AsRef::as_ref).chain([file.path().as_os_str()]))
    }

    fn run(&self, cubin: &[u8], functions: &[&str]) -> Result<Vec<Listing>, ToolError> {
        let sections = code_sections(cubin)?;
        let wanted = functions
            .iter()
            .map(|&function| sections.get(function).ok_or_else(|| ToolError::NoFunction(function.to_owned())))
            .collect::<Result<Vec<_>, _>>()?;
        let symbols = wanted.iter().map(|section| section.symbol.to_string()).collect::<Vec<_>>().join(",");
        let output = self.nvdisasm(&format!("--cuda-function-index={symbols}"), cubin)?;

        let listed: HashMap<_, _> = listing::parse(&output).into_iter().map(|one| (one.name, one.texts)).collect();
        let check = |(&function, section): (&&str, &CodeSection)| {
            let texts = listed.get(function).cloned().unwrap_or_default();
            check_length(function, texts.len(), section.instructions)?;
            Ok(Listing { name: function.to_owned(), texts })
        };
        functions.iter().zip(wanted).map(check).collect()
    }
}

fn check_length(function: &str, listed: usize, expected: usize) -> Result<(), ToolError> {
    if listed == expected {
        Ok(())
    } else {
        Err(ToolError::ShortListing { function: function.into(), listed, expected })
    }
}

/// Goes by the symbols, because in the older ELF dialect a section does not name its own.
fn code_sections(cubin: &[u8]) -> Result<HashMap<&str, CodeSection>, ToolError> {
    let elf = ElfFile64::<LittleEndian>::parse(cubin)?;
    let mut sections = HashMap::new();
    for symbol in elf.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let Some(index) = symbol.section_index() else { continue };
        let section = elf.section_by_index(index)?;
        if let Some(name) = section.name()?.strip_prefix(".text.") {
            let found =
                CodeSection { symbol: symbol.index().0, instructions: section.size() as usize / INSTRUCTION_BYTES };
            if symbol.address() == 0 || !sections.contains_key(name) {
                sections.insert(name, found);
            }
        }
    }
    Ok(sections)
}
