//! The source line of each instruction, with the calls that were inlined to put it there.
//!
//! `.debug_line` is DWARF with two twists. Every sequence starts at 0, and only a relocation says in which function.
//! And a vendor opcode marks rows as inlined, by naming the earlier row of their sequence that holds the call.

mod paths;
mod ptx;

use std::collections::HashMap;
use std::path::PathBuf;

use gimli::{DebugLine, DebugLineOffset, EndianSlice, LineInstruction, LineProgramHeader, LineRow, LittleEndian};
pub use ptx::{Definition, PtxTable};

use crate::names::Names;
use crate::{Cubin, Error, SectionIndex};

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

/// Its operands are the call's row, counted from 1 (0 for none), and the callee's name in `.debug_str`.
const INLINED_CALL: gimli::DwLne = gimli::DwLne(0x90);
/// The most locations in one [`LineTable::stack`].
pub const DEEPEST_INLINING: usize = 1024;
/// Linux's own limit.
const LONGEST_PATH: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceFile {
    /// For showing. [`Self::exact_path`] differs from it only if it is not UTF-8.
    pub path: String,
    pub exact_path: PathBuf,
    /// Its size when it was compiled, or 0 if that is not known.
    pub size: u64,
    /// When it had last been changed by then, in seconds since 1970, or 0 if that is not known.
    pub modified: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocationIndex(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location<'a> {
    /// An index into [`LineTable::files`].
    pub file: usize,
    pub line: u32,
    /// The mangled name of the inlined function that this line is in.
    pub inlined: Option<&'a str>,
    /// Where that function was called. It is always an earlier location.
    pub call: Option<LocationIndex>,
}

/// Empty for a cubin built without `-lineinfo` or `-G`.
#[derive(Debug, Default)]
pub struct LineTable<'a> {
    pub files: Vec<SourceFile>,
    locations: Vec<Location<'a>>,
    known: HashMap<Location<'a>, LocationIndex>,
    /// By [`address`]; each row holds until the next.
    rows: Vec<(u64, Option<LocationIndex>)>,
}

/// Gives each section 4 GB of its own, so that one sorted list serves all.
fn address(text: SectionIndex, offset: u32) -> u64 {
    u64::from(text.0) << 32 | u64::from(offset)
}

impl<'a> LineTable<'a> {
    pub fn read(cubin: &'a Cubin<'_>) -> Result<Self, Error> {
        Self::read_section(cubin, ".debug_line", None)
    }

    /// `only_file` is the file of a unit that lists none.
    fn read_section(cubin: &'a Cubin<'_>, name: &str, only_file: Option<&str>) -> Result<Self, Error> {
        let mut table = Self::default();
        let Some(section) = cubin.section_named(name) else { return Ok(table) };
        let names = cubin.section_named(".debug_str").map_or(&[][..], |names| &cubin.section(names).data);
        let bytes = relocated(cubin, section)?;
        let (mut start, mut callees) = (0, Callees::new(names));
        while start < bytes.len() {
            let malformed = |_| Error::Malformed { what: "line table", offset: start as u64 };
            start += table.read_unit(&bytes, start, &mut callees, only_file).map_err(malformed)?;
        }
        let mut depths = Vec::new();
        for location in &table.locations {
            depths.push(location.call.map_or(1, |call| depths[call.0] + 1));
        }
        if depths.iter().any(|&depth: &usize| depth > DEEPEST_INLINING) {
            return Err(Error::Limit("the depth of inlining"));
        }
        // Where one sequence ends as another begins, the beginning must come last.
        table.rows.sort_by_key(|&(address, location)| (address, location.is_some()));
        Ok(table)
    }

    /// The innermost location of the instruction at `offset` in a code section.
    pub fn locate(&self, text: SectionIndex, offset: u32) -> Option<LocationIndex> {
        let after = self.rows.partition_point(|&(start, _)| start <= address(text, offset));
        let (start, location) = *self.rows[..after].last()?;
        location.filter(|_| start >= address(text, 0))
    }

    pub fn location(&self, index: LocationIndex) -> &Location<'a> {
        &self.locations[index.0]
    }

    /// A location, then the call that inlined it, and so on outwards.
    pub fn stack(&self, innermost: LocationIndex) -> impl Iterator<Item = &Location<'a>> {
        std::iter::successors(Some(self.location(innermost)), |location| Some(self.location(location.call?)))
    }

    /// Gives the unit's length.
    fn read_unit(
        &mut self,
        section: &[u8],
        start: usize,
        callees: &mut Callees<'a>,
        only_file: Option<&str>,
    ) -> gimli::Result<usize> {
        let mut program = DebugLine::new(section, LittleEndian).program(DebugLineOffset(start), 8, None, None)?;
        let header = program.header().clone();
        let length = header.unit_length() + usize::from(header.format().initial_length_size());
        let first_name = names_start(&header, &section[start..start + length]);
        let first_file = self.files.len();
        self.files.extend(source_files(&header));
        let only_file = only_file.filter(|_| header.file_names().is_empty());
        self.files.extend(only_file.map(|path| SourceFile { path: path.to_owned(), ..SourceFile::default() }));

        let (mut instructions, mut row) = (header.instructions(), LineRow::new(&header));
        let (mut sequence, mut call, mut inlined) = (Vec::new(), None, None);
        while let Some(instruction) = instructions.next_instruction(&header)? {
            if let LineInstruction::UnknownExtended(INLINED_CALL, mut operands) = instruction {
                let call_row = gimli::leb128::read::unsigned(&mut operands)? as usize;
                let name = gimli::leb128::read::unsigned(&mut operands)? as u32;
                call = call_row.checked_sub(1).and_then(|index| *sequence.get(index)?);
                inlined = call.and_then(|_| callees.name(first_name.checked_add(name)?));
            } else if row.execute(instruction, &mut program)? {
                let file = if only_file.is_some() { Some(0) } else { (row.file_index() as usize).checked_sub(1) };
                let file = file.map(|index| index.saturating_add(first_file));
                let location = file.filter(|&file| file < self.files.len() && !row.end_sequence()).map(|file| {
                    let line = row.line().map_or(0, |line| line.get() as u32);
                    self.intern(Location { file, line, inlined, call })
                });
                self.rows.push((row.address(), location));
                sequence.push(location);
                if row.end_sequence() {
                    (sequence, call, inlined) = (Vec::new(), None, None);
                }
                row.reset(&header);
            }
        }
        Ok(length)
    }

    fn intern(&mut self, location: Location<'a>) -> LocationIndex {
        *self.known.entry(location).or_insert_with(|| {
            self.locations.push(location);
            LocationIndex(self.locations.len() - 1)
        })
    }
}

/// The names of inlined functions, each read once however many rows have it.
struct Callees<'a> {
    table: &'a [u8],
    names: Names,
    known: HashMap<u32, Option<&'a str>>,
}

impl<'a> Callees<'a> {
    fn new(table: &'a [u8]) -> Self {
        Self { table, names: Names::of_file(table.len()), known: HashMap::new() }
    }

    fn name(&mut self, offset: u32) -> Option<&'a str> {
        *self.known.entry(offset).or_insert_with(|| self.names.read(self.table, offset).ok())
    }
}

/// The section, with an [`address`] at the start of each sequence.
fn relocated(cubin: &Cubin<'_>, section: SectionIndex) -> Result<Vec<u8>, Error> {
    let mut bytes = cubin.section(section).data.to_vec();
    for relocation in cubin.relocations(section)? {
        let Some((symbol, text)) = cubin.symbol(relocation.symbol).and_then(|symbol| Some((symbol, symbol.section?)))
        else {
            continue;
        };
        if cubin.section(text).is_code() {
            let place = bytes.get_mut(relocation.offset as usize..).and_then(<[u8]>::first_chunk_mut);
            let place = place.ok_or(Error::Truncated { what: "a line table's address", offset: relocation.offset })?;
            let offset = symbol.value.wrapping_add_signed(relocation.addend.unwrap_or(i64::from_le_bytes(*place)));
            *place = address(text, offset as u32).to_le_bytes();
        }
    }
    Ok(bytes)
}

fn source_files<'h>(header: &'h LineProgramHeader<Bytes<'h>>) -> impl Iterator<Item = SourceFile> + 'h {
    let text = |value: gimli::AttributeValue<Bytes<'h>>| match value {
        gimli::AttributeValue::String(text) if text.slice().len() <= LONGEST_PATH => text.slice(),
        _ => &[],
    };
    header.file_names().iter().map(move |file| {
        let exact_path = paths::join(file.directory(header).map(text).unwrap_or_default(), text(file.path_name()));
        let path = exact_path.to_string_lossy().into_owned();
        SourceFile { path, exact_path, size: file.size(), modified: file.timestamp() }
    })
}

/// Where a unit's names start in `.debug_str`. A unit with inlining says so in the last four bytes of its header.
fn names_start(header: &LineProgramHeader<Bytes<'_>>, unit: &[u8]) -> u32 {
    let before_program = &unit[..unit.len() - header.raw_program_buf().len()];
    before_program.last_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes))
}
