//! Finds the fatbins and cubins in a file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, bail, ensure};
use object::elf::FileHeader64;
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as Le, ReadCache, ReadRef};
use warpcount_cubin::{fatbin, is_elf};

const EM_CUDA: u16 = 190;
const LINKED_CODE: &[u8] = b".nv_fatbin";
/// What `-rdc` leaves for the device linker. It stays in the executable, but never runs.
const UNLINKED_CODE: &[u8] = b"__nv_relfatbin";
const PAGE_BYTES: u64 = 4096;
/// How much of a section is searched at once.
const CHUNK_BYTES: u64 = 1 << 20;

/// Ranges of the file, each within it.
pub fn find(file: &File) -> Result<Vec<Range<u64>>> {
    let (whole, cache) = (0..file.metadata()?.len(), ReadCache::new(file));
    let start = read(file, 0..whole.end.min(PAGE_BYTES))?;
    if fatbin::is_fatbin(&start) {
        fatbins(file, whole)
    } else if is_elf(&start) {
        in_elf(file, &cache, whole)
    } else if start.starts_with(&object::archive::MAGIC) {
        let mut found = Vec::new();
        for member in ArchiveFile::parse(&cache)?.members() {
            let (offset, size) = member?.file_range();
            if cache.read_bytes_at(offset, 4).is_ok_and(is_elf) {
                found.extend(in_elf(file, &cache, within(&whole, offset, size)?)?);
            }
        }
        Ok(found)
    } else {
        bail!("it is no executable, library, object file, fatbin or cubin")
    }
}

pub fn read(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start).map(|()| bytes)
}

fn in_elf(file: &File, cache: &ReadCache<&File>, elf: Range<u64>) -> Result<Vec<Range<u64>>> {
    let data = cache.range(elf.start, elf.end - elf.start);
    let header = FileHeader64::<Le>::parse(data)?;
    if header.e_machine(Le) == EM_CUDA {
        return Ok(vec![elf]);
    }
    let sections = header.sections(Le, data)?;
    let is_named = |section, name| sections.section_name(Le, section) == Ok(name);
    let is_linked = sections.iter().any(|section| is_named(section, LINKED_CODE));
    let mut stored = Vec::new();
    for section in sections.iter().filter(|&section| !(is_linked && is_named(section, UNLINKED_CODE))) {
        if let Some((offset, size)) = section.file_range(Le) {
            let holds_only_fatbins = is_named(section, LINKED_CODE) || is_named(section, UNLINKED_CODE);
            stored.push((within(&elf, offset, size)?, holds_only_fatbins));
        }
    }
    stored.sort_by_key(|(range, _)| range.start);

    let mut found = Vec::new();
    let mut searched_to = 0;
    for (range, holds_only_fatbins) in stored {
        // Sections overlap only in a damaged file, which must not make us read it many times over.
        let fresh = range.start.max(searched_to)..range.end;
        searched_to = searched_to.max(range.end);
        found.extend(if holds_only_fatbins { fatbins(file, fresh)? } else { fatbins_among_data(file, fresh)? });
    }
    Ok(found)
}

/// A library that loads its modules itself keeps them in sections of its own choice, between other data.
fn fatbins_among_data(file: &File, mut rest: Range<u64>) -> Result<Vec<Range<u64>>> {
    let magic = fatbin::MAGIC.to_le_bytes();
    let mut found = Vec::new();
    while !rest.is_empty() {
        // Chunks overlap, so that each start is whole in one of them.
        let base = rest.start;
        let chunk = read(file, base..rest.end.min(base + CHUNK_BYTES + fatbin::START_BYTES as u64))?;
        for at in memchr::memmem::find_iter(&chunk, &magic).filter(|&at| fatbin::is_likely_start(&chunk[at..])) {
            let start = base + at as u64;
            let end = start.saturating_add(fatbin::length(&chunk[at..])?);
            if start >= rest.start && end <= rest.end {
                found.push(start..end);
                rest.start = end;
            }
        }
        rest.start = rest.start.max(base + CHUNK_BYTES);
    }
    Ok(found)
}

/// Fatbins one after another, with zeros between them.
fn fatbins(file: &File, mut rest: Range<u64>) -> Result<Vec<Range<u64>>> {
    let mut found = Vec::new();
    while !rest.is_empty() {
        let page = read(file, rest.start..rest.end.min(rest.start + PAGE_BYTES))?;
        let zeros = page.iter().take_while(|&&byte| byte == 0).count() as u64;
        if zeros == 0 {
            let length = fatbin::length(&page).with_context(|| format!("at offset {:#x}", rest.start))?;
            found.push(within(&rest, 0, length)?);
            rest.start += length;
        }
        rest.start += zeros;
    }
    Ok(found)
}

fn within(outer: &Range<u64>, offset: u64, size: u64) -> Result<Range<u64>> {
    ensure!(offset.saturating_add(size) <= outer.end - outer.start, "it is cut short");
    Ok(outer.start + offset..outer.start + offset + size)
}
