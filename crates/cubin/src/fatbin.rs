//! Fatbins: one module as cubins and PTX for several architectures.

mod choice;
mod concatenated;

use std::borrow::Cow;

use warpcount_sass::Arch;

use crate::Error;
use crate::error::slice;
pub use choice::{Jit, NoChoice, select};

/// Opens the structure that nvcc registers; a pointer to the fatbin stands at offset 8.
pub const WRAPPER_MAGIC: u32 = 0x4662_43b1;
pub const MAGIC: u32 = 0xba55_ed50;
pub const HEADER_BYTES: usize = 16;
/// How many bytes [`is_likely_start`] reads.
pub const START_BYTES: usize = HEADER_BYTES + ENTRY_HEADER_BYTES as usize;
/// The most that one entry may unpack to.
pub const MAX_ENTRY_BYTES: u64 = 1 << 30;

const ENTRY_HEADER_BYTES: u64 = 64;
// Offsets in an entry's header.
const KIND: usize = 0;
const HEADER_SIZE: usize = 4;
const PAYLOAD_SIZE: usize = 8;
const PACKED_SIZE: usize = 16;
/// Where the rest of the header is described, if there is more than a name.
const EXTRAS: usize = 20;
const VERSION: usize = 24;
const ARCH: usize = 28;
const NAME: usize = 32;
const NAME_SIZE: usize = 36;
const FLAGS: usize = 40;
const UNPACKED_SIZE: usize = 56;

const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const ARCH_SPECIFIC: u64 = 0x10_0000;
const FAMILY_SPECIFIC: u64 = 0x20_0000;
/// An LZ4 block cannot shrink its input further than this.
const LZ4_BEST_RATIO: u64 = 256;
/// Nor can Zstandard, whose best is a run of 128 KB in four bytes.
const ZSTD_BEST_RATIO: u64 = 32768;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ptx,
    Cubin,
    /// Input for link-time optimisation, which only a linker takes.
    LinkerInput,
    /// The portable form of Tile kernels.
    TileIr,
    /// A kind that we do not know, by its number. It may hold code.
    Unknown(u16),
}

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub kind: Kind,
    pub arch: Arch,
    /// These two are shared by all members of a concatenated entry.
    header: &'a [u8],
    payload: &'a [u8],
    /// Its own header, if it is such a member.
    member: Option<&'a [u8]>,
}

/// A little-endian number of `BYTES` bytes. The caller has checked the length.
fn number<const BYTES: usize>(bytes: &[u8], offset: usize) -> u64 {
    bytes[offset..offset + BYTES].iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

pub fn is_fatbin(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_le_bytes())
}

/// Tells a fatbin that has entries from other data that happens to hold [`MAGIC`].
pub fn is_likely_start(bytes: &[u8]) -> bool {
    if !is_fatbin(bytes) || bytes.len() < START_BYTES {
        return false;
    }
    let has_usual_header = number::<2>(bytes, 4) == 1 && number::<2>(bytes, 6) == HEADER_BYTES as u64;
    let first = &bytes[HEADER_BYTES..];
    let first_header = number::<4>(first, HEADER_SIZE);
    let first_fits = first_header.saturating_add(number::<8>(first, PAYLOAD_SIZE)) <= number::<8>(bytes, 8);
    has_usual_header && first_header >= ENTRY_HEADER_BYTES && first_fits
}

/// The whole length of the fatbin, from its first [`HEADER_BYTES`].
pub fn length(bytes: &[u8]) -> Result<u64, Error> {
    if !is_fatbin(bytes) {
        return Err(Error::NotFatbin);
    }
    let header = slice(bytes, 0, HEADER_BYTES as u64, "a fatbin header")?;
    match number::<2>(header, 6) {
        own if own >= HEADER_BYTES as u64 => Ok(own.saturating_add(number::<8>(header, 8))),
        _ => Err(Error::Malformed { what: "fatbin header", offset: 6 }),
    }
}

/// The fatbins in an executable's `.nv_fatbin` section, which may have zeros between them.
pub fn split(mut section: &[u8]) -> Result<Vec<&[u8]>, Error> {
    let mut found = Vec::new();
    while let Some(start) = section.iter().position(|&byte| byte != 0) {
        let fatbin = slice(section, start as u64, length(&section[start..])?, "a fatbin")?;
        section = &section[start + fatbin.len()..];
        found.push(fatbin);
    }
    Ok(found)
}

/// The members of a concatenated entry stand in its place.
pub fn entries(fatbin: &[u8]) -> Result<Vec<Entry<'_>>, Error> {
    let fatbin = slice(fatbin, 0, length(fatbin)?, "a fatbin")?;
    let (mut offset, mut found) = (number::<2>(fatbin, 6), Vec::new());
    while offset < fatbin.len() as u64 {
        let fixed = slice(fatbin, offset, ENTRY_HEADER_BYTES, "a fatbin entry")?;
        let header_size = number::<4>(fixed, HEADER_SIZE);
        if header_size < ENTRY_HEADER_BYTES {
            return Err(Error::Malformed { what: "fatbin entry", offset });
        }
        let header = slice(fatbin, offset, header_size, "a fatbin entry")?;
        let payload = slice(fatbin, offset + header_size, number::<8>(fixed, PAYLOAD_SIZE), "a fatbin entry")?;
        let is_concatenated = number::<2>(fixed, KIND) as u16 == concatenated::KIND;
        match is_concatenated.then(|| concatenated::members(header)).flatten() {
            Some(members) => found.extend(members.into_iter().map(|member| Entry::new(header, payload, Some(member)))),
            None => found.push(Entry::new(header, payload, None)),
        }
        offset += header_size + payload.len() as u64;
    }
    Ok(found)
}

/// A fatbin of these entries. One with new contents becomes an unpacked cubin for the same architecture.
pub fn write<'a>(entries: impl IntoIterator<Item = (Entry<'a>, Option<&'a [u8]>)>) -> Vec<u8> {
    let mut fatbin = [&MAGIC.to_le_bytes()[..], &[1, 0, HEADER_BYTES as u8, 0], &[0; 8]].concat();
    let mut entries = entries.into_iter().peekable();
    while let Some((entry, replacement)) = entries.next() {
        let Some(cubin) = replacement else {
            match entry.member {
                // Members that stay together share their payload again.
                Some(first) => {
                    let is_sibling = |(next, replacement): &(Entry<'_>, Option<_>)| {
                        replacement.is_none() && std::ptr::eq(next.header, entry.header)
                    };
                    let siblings = std::iter::from_fn(|| entries.next_if(is_sibling)?.0.member);
                    let members: Vec<_> = [first].into_iter().chain(siblings).collect();
                    fatbin.extend(concatenated::header_with(entry.header, &members));
                }
                None => fatbin.extend(entry.header),
            }
            fatbin.extend(entry.payload);
            continue;
        };
        let start = fatbin.len();
        let header = entry.own_header();
        fatbin.extend(header);
        let padded = cubin.len().next_multiple_of(8);
        let mut set = |offset, bytes: &[u8]| fatbin[start + offset..][..bytes.len()].copy_from_slice(bytes);
        set(KIND, &2u16.to_le_bytes());
        set(HEADER_SIZE, &(header.len() as u32).to_le_bytes());
        set(PAYLOAD_SIZE, &(padded as u64).to_le_bytes());
        set(PACKED_SIZE, &[0; 4]);
        set(FLAGS, &(number::<8>(header, FLAGS) & !(LZ4 | ZSTD)).to_le_bytes());
        set(UNPACKED_SIZE, &[0; 8]);
        fatbin.extend(cubin);
        fatbin.resize(start + header.len() + padded, 0);
    }
    let body = (fatbin.len() - HEADER_BYTES) as u64;
    fatbin[8..HEADER_BYTES].copy_from_slice(&body.to_le_bytes());
    fatbin
}

impl<'a> Entry<'a> {
    fn new(header: &'a [u8], payload: &'a [u8], member: Option<&'a [u8]>) -> Self {
        let own_header = member.unwrap_or(header);
        let kind = match number::<2>(own_header, KIND) as u16 {
            1 => Kind::Ptx,
            2 => Kind::Cubin,
            8 => Kind::LinkerInput,
            0x80 => Kind::TileIr,
            other => Kind::Unknown(other),
        };
        Self { kind, arch: Arch(number::<4>(own_header, ARCH) as u32), header, payload, member }
    }

    /// The architecture as nvcc spells it, with its `a` or `f`.
    pub fn target(&self) -> String {
        let suffix = [(ARCH_SPECIFIC, "a"), (FAMILY_SPECIFIC, "f")].into_iter().find(|&(flag, _)| self.has_flag(flag));
        format!("{}{}", self.arch, suffix.map_or("", |(_, suffix)| suffix))
    }

    pub fn runs_on(&self, device: Arch) -> bool {
        match self.kind {
            Kind::LinkerInput | Kind::TileIr | Kind::Unknown(_) => false,
            _ if self.has_flag(ARCH_SPECIFIC) => self.arch == device,
            Kind::Ptx if !self.has_flag(FAMILY_SPECIFIC) => self.arch <= device,
            Kind::Ptx | Kind::Cubin => self.arch <= device && self.arch.major() == device.major(),
        }
    }

    /// The cubin or the PTX text, unpacked. Zeros may follow either.
    pub fn contents(&self) -> Result<Cow<'a, [u8]>, Error> {
        let whole = self.unpacked_payload()?;
        let Some(member) = self.member else { return Ok(whole) };
        let offset = number::<4>(member, concatenated::MEMBER_OFFSET);
        Ok(slice(&whole, offset, number::<8>(member, PAYLOAD_SIZE), "a member of a fatbin entry")?.to_vec().into())
    }

    fn unpacked_payload(&self) -> Result<Cow<'a, [u8]>, Error> {
        let packing = number::<8>(self.header, FLAGS);
        if packing & (LZ4 | ZSTD) == 0 {
            return Ok(self.payload.into());
        }
        let packed = slice(self.payload, 0, number::<4>(self.header, PACKED_SIZE), "a packed fatbin entry")?;
        let size = number::<8>(self.header, UNPACKED_SIZE);
        let best_ratio = if packing & LZ4 != 0 { LZ4_BEST_RATIO } else { ZSTD_BEST_RATIO };
        let mut unpacked = Vec::new();
        if size > MAX_ENTRY_BYTES.min(packed.len() as u64 * best_ratio)
            || unpacked.try_reserve_exact(size as usize).is_err()
        {
            return Err(Error::TooLarge(size));
        }
        let length = if packing & LZ4 != 0 {
            unpacked.resize(size as usize, 0);
            lz4_flex::block::decompress_into(packed, &mut unpacked).map_err(|error| error.to_string())
        } else {
            let unpack = |mut zstd: zstd::bulk::Decompressor<'_>| zstd.decompress_to_buffer(packed, &mut unpacked);
            zstd::bulk::Decompressor::new().and_then(unpack).map_err(|error| error.to_string())
        };
        unpacked.truncate(length.map_err(Error::Compression)?);
        Ok(unpacked.into())
    }

    fn own_header(&self) -> &'a [u8] {
        self.member.unwrap_or(self.header)
    }

    fn has_flag(&self, flags: u64) -> bool {
        number::<8>(self.own_header(), FLAGS) & flags != 0
    }
}
