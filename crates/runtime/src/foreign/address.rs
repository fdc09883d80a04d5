//! Addresses that copies and fills work on. Device memory is host memory here, so one type serves both.

use std::ptr;

/// A device address is checked against the allocations before it is used. For a host address the program vouches.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(pub u64);

impl Address {
    pub const NULL: Self = Self(0);

    /// Wraps around; the check against the allocations then fails.
    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes as u64))
    }

    fn pointer(self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.0 as usize)
    }

    pub fn copy_from(self, source: Self, bytes: usize) {
        // SAFETY: both ranges are valid, as the type says. They may overlap.
        unsafe { self.pointer().copy_from(source.pointer(), bytes) };
    }

    pub fn fill(self, element: &[u8], count: usize) {
        // SAFETY: the range is valid, as the type says.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.pointer(), element.len() * count) };
        match element {
            &[byte] => bytes.fill(byte),
            _ => bytes.chunks_exact_mut(element.len()).for_each(|each| each.copy_from_slice(element)),
        }
    }
}
