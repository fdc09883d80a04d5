//! Which entry of a fatbin the driver would run on a device.

use warpcount_sass::Arch;

use super::{ARCH_SPECIFIC, Entry, FAMILY_SPECIFIC, Kind};

/// What the user has told the driver about compiling PTX as it loads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Jit {
    /// A fatbin's machine code is passed over.
    pub is_forced: bool,
    /// No PTX is compiled.
    pub is_disabled: bool,
}

/// Why no entry can be chosen. Each message speaks of the module as "it".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoChoice {
    #[error("it has no code for this device")]
    NoCode,
    #[error("CUDA_FORCE_PTX_JIT passes over its machine code, and it has no PTX for this device")]
    JitForced,
    #[error("it needs its PTX compiled, which CUDA_DISABLE_PTX_JIT forbids")]
    JitDisabled,
    #[error("it needs its Tile IR compiled, which only the driver can do; build it for this device's architecture")]
    TileIr,
    #[error("its code for this device may be in a fatbin entry of kind {0:#x}, which warpcount cannot read")]
    Unreadable(u16),
}

/// The newest cubin that the device can run, or else the newest PTX. If the driver might prefer an entry that we cannot
/// read, there is no choice: other code would give other counts, and perhaps other results.
pub fn select<'e, 'a>(entries: &'e [Entry<'a>], device: Arch, jit: Jit) -> Result<&'e Entry<'a>, NoChoice> {
    let rank = |entry: &&Entry<'_>| (entry.arch, entry.has_flag(ARCH_SPECIFIC), entry.has_flag(FAMILY_SPECIFIC));
    // Of equals the first wins.
    let best = |kind| entries.iter().rev().filter(|entry| entry.kind == kind && entry.runs_on(device)).max_by_key(rank);
    let cubin = best(Kind::Cubin).filter(|_| !jit.is_forced);

    for entry in entries.iter().filter(|entry| entry.arch <= device) {
        // An entry that names no architecture may hold any.
        let is_beaten = |cubin: &Entry<'_>| cubin.arch == device || (entry.arch != Arch(0) && entry.arch < cubin.arch);
        match entry.kind {
            Kind::Unknown(kind) if !cubin.is_some_and(is_beaten) => return Err(NoChoice::Unreadable(kind)),
            Kind::TileIr if cubin.is_none() => return Err(NoChoice::TileIr),
            _ => {}
        }
    }
    match (cubin, best(Kind::Ptx)) {
        (Some(cubin), _) => Ok(cubin),
        (None, Some(_)) if jit.is_disabled => Err(NoChoice::JitDisabled),
        (None, Some(ptx)) => Ok(ptx),
        (None, None) if best(Kind::Cubin).is_some() => Err(NoChoice::JitForced),
        (None, None) => Err(NoChoice::NoCode),
    }
}
