//! Puts a cubin's parts at the offsets that their headers give.

use object::elf::{ProgramHeader64, SectionHeader64};
use object::{LittleEndian as Le, pod};

use crate::elf::Header;
use crate::{Cubin, Section};

impl Cubin<'_> {
    /// The file again, byte for byte.
    pub fn to_bytes(&self) -> Vec<u8> {
        assemble(Vec::new(), &self.header, self.segments, &self.sections)
    }
}

/// Writes them over what `file` holds.
pub(crate) fn assemble(
    mut file: Vec<u8>,
    header: &Header,
    segments: &[ProgramHeader64<Le>],
    sections: &[Section<'_>],
) -> Vec<u8> {
    let headers: Vec<SectionHeader64<Le>> = sections.iter().map(|section| section.header).collect();
    let tables = [
        (0, pod::bytes_of(header)),
        (header.e_phoff.get(Le), pod::bytes_of_slice(segments)),
        (header.e_shoff.get(Le), pod::bytes_of_slice(&headers)),
    ];
    let contents = sections.iter().map(|section| (section.header.sh_offset.get(Le), &section.data[..]));
    let parts = contents.chain(tables).filter(|(_, bytes)| !bytes.is_empty()).map(|(at, bytes)| (at as usize, bytes));
    file.resize(parts.clone().map(|(at, bytes)| at + bytes.len()).fold(file.len(), usize::max), 0);
    for (at, bytes) in parts {
        file[at..at + bytes.len()].copy_from_slice(bytes);
    }
    file
}
