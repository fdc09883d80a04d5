//! Finds the fatbins and cubins in a file, reading only headers.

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
    let section = [LINKED_CODE, UNLINKED_CODE].iter().find_map(|name| sections.section_by_name(Le, name));
    match section.and_then(|(_, section)| section.file_range(Le)) {
        Some((offset, size)) => fatbins(file, within(&elf, offset, size)?),
        None => Ok(Vec::new()),
    }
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
