//! Memory that kernels may use although the emulator did not allocate it.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};

use memmap2::{MmapOptions, MmapRaw};
use warpcount_emulator::{Memory, MemoryError, MemoryKind};

use super::Address;

/// Lets kernels use a range that the program has promised to keep until it unregisters or unmaps it.
pub fn register(memory: &Memory, address: Address, bytes: usize, kind: MemoryKind) -> Result<(), MemoryError> {
    // SAFETY: that promise.
    unsafe { memory.register(address.0, bytes as u64, kind) }
}

/// Pages that can be mapped at several addresses.
pub fn create_pages(bytes: usize) -> io::Result<File> {
    // SAFETY: the name is a C string, and a new descriptor has no other owner.
    let file = unsafe {
        match libc::memfd_create(c"warpcount".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => return Err(io::Error::last_os_error()),
            descriptor => File::from_raw_fd(descriptor),
        }
    };
    file.set_len(bytes as u64)?;
    Ok(file)
}

/// A range of addresses that is ours to map pages into.
pub struct Reservation {
    _addresses: MmapRaw,
    pub start: Address,
    pub bytes: usize,
}

impl Reservation {
    pub fn new(bytes: usize, alignment: usize) -> io::Result<Self> {
        let addresses =
            MmapRaw::from(MmapOptions::new().len(bytes.saturating_add(alignment)).no_reserve_swap().map_anon()?);
        let start = Address(addresses.as_mut_ptr().expose_provenance().next_multiple_of(alignment) as u64);
        Ok(Self { _addresses: addresses, start, bytes })
    }

    pub fn contains(&self, address: Address, bytes: usize) -> bool {
        address.0.checked_sub(self.start.0).is_some_and(|offset| (offset as usize).saturating_add(bytes) <= self.bytes)
    }

    /// Puts part of `pages` at `address`, or with `None` takes away what is there.
    pub fn map(&self, address: Address, bytes: usize, pages: Option<(&File, usize)>) -> io::Result<()> {
        if !self.contains(address, bytes) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let (protection, flags, descriptor, offset) = match pages {
            Some((file, offset)) => (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED, file.as_raw_fd(), offset),
            None => (libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0),
        };
        // SAFETY: the range is inside our own mapping, to which Rust holds no reference.
        let mapped =
            unsafe { libc::mmap(address.0 as _, bytes, protection, flags | libc::MAP_FIXED, descriptor, offset as _) };
        if mapped == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}
