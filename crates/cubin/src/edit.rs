//! Adds sections and symbols to a cubin.
//!
//! Nothing is renumbered, since attributes and code hold indices that we cannot all find. Sections that did not change
//! keep their offsets. New ones follow them, and changed ones come last. The driver needs no program headers, so the result has none.

use std::borrow::Cow;

use object::elf::{self, Rel64, Rela64, SectionHeader64, Sym64};
use object::{LittleEndian as Le, U16, U32, U64, pod};

use crate::elf::Header;
use crate::{Cubin, Error, Relocation, Section, SectionIndex, Symbol, SymbolIndex, write};

/// No real section asks for more, and padding must not depend on an unchecked number.
const MAX_ALIGNMENT: u64 = 4096;

pub struct Editor<'a> {
    header: Header,
    sections: Vec<Section<'a>>,
    section_names: SectionIndex,
    symbols: SectionIndex,
    /// The result so far: room for the old sections, then the new ones. Twins are large, so they are copied only once.
    file: Vec<u8>,
}

impl<'a> Editor<'a> {
    pub fn new(cubin: &Cubin<'a>) -> Result<Self, Error> {
        let (symbols, _) = cubin
            .sections()
            .find(|(_, section)| section.kind() == elf::SHT_SYMTAB)
            .ok_or(Error::Malformed { what: "symbol table", offset: 0 })?;
        Ok(Self::of_parts(cubin.header, cubin.sections.clone(), cubin.section_names, symbols))
    }

    /// Sections that own their bytes are laid out anew.
    pub(crate) fn of_parts(
        header: Header,
        sections: Vec<Section<'a>>,
        section_names: SectionIndex,
        symbols: SectionIndex,
    ) -> Self {
        Self { header, sections, section_names, symbols, file: Vec::new() }
    }

    /// How many more sections a symbol could name.
    pub fn room_for_sections(&self) -> usize {
        usize::from(elf::SHN_LORESERVE - 1).saturating_sub(self.sections.len())
    }

    /// The index that the next new symbol will have.
    pub fn next_symbol(&self) -> SymbolIndex {
        SymbolIndex((self.sections[self.symbols.0 as usize].data.len() / size_of::<Sym64<Le>>()) as u32)
    }

    /// Of a section that the cubin had before.
    pub fn data_mut(&mut self, section: SectionIndex) -> &mut Vec<u8> {
        self.sections[section.0 as usize].data.to_mut()
    }

    /// Adds a section like `model`, with another name, `sh_info` and contents.
    pub fn add_section(
        &mut self,
        model: SectionIndex,
        name: &str,
        info: u32,
        data: &[u8],
    ) -> Result<SectionIndex, Error> {
        let mut header = self.sections[model.0 as usize].header;
        header.sh_info.set(Le, info);
        self.push(header, name, data)
    }

    /// Adds the `.rel` and `.rela` sections that these relocations of `target` need.
    pub fn add_relocations(&mut self, target: SectionIndex, relocations: &[Relocation]) -> Result<(), Error> {
        let tables =
            [(".rel", elf::SHT_REL, size_of::<Rel64<Le>>()), (".rela", elf::SHT_RELA, size_of::<Rela64<Le>>())];
        for (prefix, kind, entry_size) in tables {
            let mut data = Vec::new();
            for relocation in relocations.iter().filter(|each| each.addend.is_some() == (kind == elf::SHT_RELA)) {
                relocation.write(&mut data);
            }
            if data.is_empty() {
                continue;
            }
            let mut header = self.sections[0].header;
            header.sh_type.set(Le, kind);
            header.sh_flags.set(Le, elf::SHF_INFO_LINK.into());
            header.sh_link.set(Le, self.symbols.0);
            header.sh_info.set(Le, target.0);
            header.sh_addralign.set(Le, 8);
            header.sh_entsize.set(Le, entry_size as u64);
            self.push(header, &format!("{prefix}{}", self.sections[target.0 as usize].name), &data)?;
        }
        Ok(())
    }

    /// Gives a section of `cubin`, which is the one being edited, these relocations in place of its own.
    pub fn replace_relocations(
        &mut self,
        cubin: &Cubin<'_>,
        target: SectionIndex,
        relocations: &[Relocation],
    ) -> Result<(), Error> {
        let mut rest = relocations.to_vec();
        for &table in cubin.attached(target).iter().filter(|&&table| cubin.section(table).is_relocations()) {
            let has_addends = cubin.section(table).kind() == elf::SHT_RELA;
            let data = self.data_mut(table);
            data.clear();
            rest.extract_if(.., |each| each.addend.is_some() == has_addends).for_each(|each| each.write(data));
        }
        self.add_relocations(target, &rest)
    }

    pub fn resize_symbol(&mut self, symbol: SymbolIndex, size: u64) {
        let entries = pod::slice_from_all_bytes_mut::<Sym64<Le>>(self.data_mut(self.symbols));
        if let Some(entry) = entries.ok().and_then(|entries| entries.get_mut(symbol.0 as usize)) {
            entry.st_size.set(Le, size);
        }
    }

    pub fn add_symbol(&mut self, symbol: &Symbol<'_>) -> SymbolIndex {
        let index = self.next_symbol();
        let names = SectionIndex(self.sections[self.symbols.0 as usize].header.sh_link.get(Le));
        let entry = Sym64 {
            st_name: U32::new(Le, self.add_string(names, symbol.name)),
            st_info: symbol.info,
            st_other: symbol.other,
            st_shndx: U16::new(Le, symbol.section.map_or(elf::SHN_UNDEF, |section| section.0 as u16)),
            st_value: U64::new(Le, symbol.value),
            st_size: U64::new(Le, symbol.size),
        };
        self.data_mut(self.symbols).extend(pod::bytes_of(&entry));
        index
    }

    pub fn finish(mut self) -> Vec<u8> {
        let mut end = self.end_of_placed();
        for section in self.sections.iter_mut().filter(|section| !is_placed(section)) {
            end = place(section, end, section.data.len());
        }
        self.header.e_phoff.set(Le, 0);
        self.header.e_phnum.set(Le, 0);
        self.header.e_shoff.set(Le, end.next_multiple_of(8));
        if let Ok(count @ ..elf::SHN_LORESERVE) = u16::try_from(self.sections.len()) {
            self.header.e_shnum.set(Le, count);
        }
        write::assemble(self.file, &self.header, &[], &self.sections)
    }

    fn end_of_placed(&self) -> u64 {
        let placed = self.sections.iter().filter(|section| is_placed(section) && section.has_bytes());
        placed.map(|it| it.header.sh_offset.get(Le) + it.size()).fold(size_of::<Header>() as u64, u64::max)
    }

    fn push(&mut self, mut header: SectionHeader64<Le>, name: &str, data: &[u8]) -> Result<SectionIndex, Error> {
        if self.room_for_sections() == 0 {
            return Err(Error::TooManySections);
        }
        header.sh_name.set(Le, self.add_string(self.section_names, name));
        if self.file.is_empty() {
            self.file.resize(self.end_of_placed() as usize, 0);
        }
        let mut section = Section { name: name.to_owned().into(), data: Cow::Borrowed(&[]), header };
        place(&mut section, self.file.len() as u64, data.len());
        self.file.resize(section.header.sh_offset.get(Le) as usize, 0);
        self.file.extend_from_slice(data);
        self.sections.push(section);
        Ok(SectionIndex(self.sections.len() as u32 - 1))
    }

    fn add_string(&mut self, table: SectionIndex, text: &str) -> u32 {
        let table = self.data_mut(table);
        let offset = table.len() as u32;
        table.extend(text.as_bytes());
        table.push(0);
        offset
    }
}

/// Whether it has its offset in the result already.
fn is_placed(section: &Section<'_>) -> bool {
    matches!(section.data, Cow::Borrowed(_))
}

/// Gives the section an offset from `free` on, and tells where it ends.
fn place(section: &mut Section<'_>, free: u64, bytes: usize) -> u64 {
    let offset = free.next_multiple_of(section.alignment().clamp(8, MAX_ALIGNMENT));
    section.header.sh_offset.set(Le, offset);
    if !section.has_bytes() {
        return offset;
    }
    section.header.sh_size.set(Le, bytes as u64);
    offset + section.size()
}
