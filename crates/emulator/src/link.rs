//! Gives a cubin's sections and symbols their addresses, and applies its relocations.
//!
//! Data lives in the device's memory. Code has addresses that no host memory can have: a section's index is in the
//! upper word, an offset in the lower. Functions that the driver supplies have a range of their own.

use std::collections::HashMap;

use warpcount_cubin::{Cubin, Relocation, Section, SectionIndex, SymbolIndex};

use crate::{Allocation, Device, LoadError, MemoryKind, Variable};

const CODE: u64 = 0x1000_0000 << 32;
const EXTERNAL: u64 = 0x2000_0000 << 32;
const MANAGED: u8 = 0x04;

// Kinds of relocation besides those of `Relocation`.
const ADDRESS_32: u32 = 1;
const GENERIC_ADDRESS_64: u32 = 4;
// A kernel's descriptor, which only device-side launches look into, is given the kernel's address.
const DESCRIPTOR_64: u32 = 0x23;
const DESCRIPTOR_LOW_32: u32 = 0x3e;
const DESCRIPTOR_HIGH_32: u32 = 0x3f;
const IMMEDIATE_32: u32 = 0x37;
const CALL_TARGET: u32 = 0x3a;
const LONG_CALL_TARGET: u32 = 0x4b;

pub fn code_address(text: SectionIndex) -> u64 {
    CODE + (u64::from(text.0) << 32)
}

/// A relocation of an instruction, to be applied to the number in its text.
#[derive(Clone, Copy, Debug)]
pub struct Patch {
    kind: u32,
    symbol: u64,
    addend: Option<i64>,
}

impl Patch {
    /// `None` for an unknown kind.
    pub fn apply(self, listed: i64) -> Option<i64> {
        let value = self.symbol.wrapping_add_signed(self.addend.unwrap_or(listed)) as i64;
        match self.kind {
            Relocation::LOW_32 | IMMEDIATE_32 | DESCRIPTOR_LOW_32 => Some(value & 0xffff_ffff),
            Relocation::HIGH_32 | DESCRIPTOR_HIGH_32 => Some(value >> 32),
            CALL_TARGET | LONG_CALL_TARGET => Some(value),
            _ => None,
        }
    }
}

/// A module's data on the device, freed with this value.
pub struct Image {
    pub device: Device,
    pub variables: HashMap<String, Variable>,
    sections: HashMap<SectionIndex, Allocation>,
    externals: HashMap<u64, String>,
}

/// The number of the constant bank that a section holds.
fn bank_number(section: &Section) -> Option<u8> {
    section.name.strip_prefix(".nv.constant")?.split('.').next()?.parse().ok()
}

impl Image {
    pub fn load(device: &Device, cubin: &Cubin) -> Result<Self, LoadError> {
        let (variables, sections, externals) = Default::default();
        let mut image = Self { device: device.clone(), variables, sections, externals };
        // Bank 0 is made anew for each launch.
        let is_data = |section: &Section| section.name.starts_with(".nv.global") || bank_number(section) > Some(0);
        let data: Vec<_> = cubin.sections().filter(|(_, section)| is_data(section)).collect();
        for &(index, section) in &data {
            let (size, kind) = (section.size(), MemoryKind::Internal);
            let address = device.memory().allocate(size, kind)?;
            image.sections.insert(index, Allocation { address, size, kind });
            device.memory().write(address, &section.data)?;
        }
        for &(index, _) in &data {
            for relocation in cubin.relocations(index)? {
                image.relocate(cubin, index, relocation)?;
            }
        }
        for (index, symbol) in cubin.symbols() {
            let address = image.address_of(cubin, index);
            match symbol.section.map(|section| image.sections.get(&section)) {
                Some(Some(section)) if symbol.is_variable() => {
                    if symbol.size != 0 && !section.contains(address, symbol.size) {
                        return Err(LoadError::Misplaced(symbol.name.into()));
                    }
                    let variable = Variable { address, size: symbol.size, managed: symbol.other & MANAGED != 0 };
                    image.variables.insert(symbol.name.into(), variable);
                }
                None if symbol.is_function() => _ = image.externals.insert(address, symbol.name.into()),
                _ => {}
            }
        }
        Ok(image)
    }

    fn address_of(&self, cubin: &Cubin, index: SymbolIndex) -> u64 {
        let Some(symbol) = cubin.symbol(index) else { return 0 };
        let start = match symbol.section {
            None if symbol.is_function() => EXTERNAL + u64::from(index.0),
            Some(text) if cubin.section(text).is_code() => code_address(text),
            // What is left counts from the start of shared or local memory.
            section => section.and_then(|section| self.sections.get(&section)).map_or(0, |data| data.address),
        };
        start.wrapping_add(symbol.value)
    }

    fn relocate(&self, cubin: &Cubin, index: SectionIndex, relocation: Relocation) -> Result<(), LoadError> {
        let name = || cubin.section(index).name.to_string();
        let width = match relocation.kind {
            ADDRESS_32 => 4,
            Relocation::ADDRESS_64 | GENERIC_ADDRESS_64 | DESCRIPTOR_64 => 8,
            kind => return Err(LoadError::Relocation { section: name(), kind }),
        };
        let (section, memory) = (self.sections[&index], self.device.memory());
        let place = section.address.wrapping_add(relocation.offset);
        if !section.contains(place, width as u64) {
            return Err(LoadError::Misplaced(name()));
        }
        let mut stored = [0; 8];
        memory.read(place, &mut stored[..width])?;
        let addend = relocation.addend.unwrap_or(i64::from_le_bytes(stored));
        let value = self.address_of(cubin, relocation.symbol).wrapping_add_signed(addend);
        Ok(memory.write(place, &value.to_le_bytes()[..width])?)
    }

    /// The relocations of a code section, by offset.
    pub fn patches(&self, cubin: &Cubin, text: SectionIndex) -> Result<HashMap<u64, Patch>, LoadError> {
        let patch = |Relocation { offset, kind, symbol, addend }| {
            (offset, Patch { kind, symbol: self.address_of(cubin, symbol), addend })
        };
        Ok(cubin.relocations(text)?.into_iter().map(patch).collect())
    }

    /// The constant banks of a kernel by number, but for bank 0: the module's, then its own.
    pub fn banks(&self, cubin: &Cubin, kernel: SectionIndex) -> HashMap<u8, Allocation> {
        let owned_by = |owner| {
            self.sections.iter().filter_map(move |(&index, &allocation)| {
                let section = cubin.section(index);
                Some((bank_number(section).filter(|_| section.info() == owner)?, allocation))
            })
        };
        owned_by(0).chain(owned_by(kernel.0)).collect()
    }

    /// The name of the function at `address`, if the cubin leaves it to the driver.
    pub fn external(&self, address: u64) -> Option<&str> {
        if address < EXTERNAL { None } else { self.externals.get(&address).map(String::as_str) }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        for section in self.sections.values() {
            // Nothing else frees it, so this cannot fail.
            let _ = self.device.memory().free(section.address);
        }
    }
}
