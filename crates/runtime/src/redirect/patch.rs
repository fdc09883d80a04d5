//! Finds the runtime's functions in one object's symbol table, and overwrites their first bytes with jumps.
//!
//! Only names on our list are touched: `-rdc` and users have functions of their own that start with `cuda`.

use std::collections::HashMap;
use std::fs::File;
use std::io;

use memmap2::Mmap;
use object::LittleEndian as Le;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Sym};

use super::objects::Object;
use super::release;
use crate::api;

const JUMP_BYTES: usize = 12;
/// Functions start at multiples of this, so a shorter one has padding up to there. `__cudaLaunchKernel` has 10 bytes.
const FUNCTION_ALIGNMENT: usize = 16;
const PAGE_BYTES: usize = 4096;

struct Function {
    address: usize,
    bytes: usize,
}

/// Returns whether the object holds a runtime.
pub fn redirect(object: &Object) -> io::Result<bool> {
    // An object without a readable file, such as the vDSO, is left alone. If it does hold a runtime, that runtime
    // soon asks for the driver's private interface, and the program stops there.
    // SAFETY: the loader has the same file mapped, so the program already depends on its staying as it is.
    let Ok(file) = File::open(&object.path).and_then(|file| unsafe { Mmap::map(&file) }) else { return Ok(false) };
    let functions = cuda_functions(object, &file).unwrap_or_default();
    if !functions.contains_key("__cudaRegisterFatBinary") {
        return Ok(false);
    }
    if functions.contains_key("cudaBindTexture") {
        return Err(io::Error::other("it is older than CUDA 12"));
    }
    // Only CUDA 12 has this function, and there some others take other arguments.
    let version = if functions.contains_key("cudaGetDeviceProperties_v2") { api::CUDA_12 } else { api::CUDA_13 };
    release::note(|name| functions.contains_key(name));
    for (name, function) in functions {
        if let Some(target) = api::runtime_function(name, version) {
            let fits = function.bytes >= JUMP_BYTES || function.address.is_multiple_of(FUNCTION_ALIGNMENT);
            if !fits || !object.has_code_at(function.address) {
                return Err(io::Error::other(format!("{name} has no room for a jump")));
            }
            write_jump(function.address, target)?;
        }
    }
    Ok(true)
}

/// The functions that might be the runtime's; `None` if the file is not what was loaded.
fn cuda_functions<'a>(object: &Object, file: &'a [u8]) -> Option<HashMap<&'a str, Function>> {
    let header = FileHeader64::<Le>::parse(file).ok()?;
    let on_disk =
        header.program_headers(Le, file).ok()?.iter().map(|each| (each.p_vaddr.get(Le), each.p_memsz.get(Le)));
    if !on_disk.eq(object.segments.iter().map(|each| (each.p_vaddr, each.p_memsz))) {
        return None;
    }
    let sections = header.sections(Le, file).ok()?;
    let mut functions = HashMap::new();
    for kind in [elf::SHT_SYMTAB, elf::SHT_DYNSYM] {
        let table = sections.symbols(Le, file, kind).ok()?;
        for symbol in table.iter().filter(|symbol| symbol.st_type() == elf::STT_FUNC && !symbol.is_undefined(Le)) {
            let name = symbol.name(Le, table.strings()).ok()?;
            if name.starts_with(b"cuda") || name.starts_with(b"__cuda") {
                let address = object.base + symbol.st_value(Le) as usize;
                functions.insert(str::from_utf8(name).ok()?, Function { address, bytes: symbol.st_size(Le) as usize });
            }
        }
    }
    Some(functions)
}

fn write_jump(address: usize, target: usize) -> io::Result<()> {
    // movabs rax, target; jmp rax. No function on the list takes anything in rax.
    let mut jump = [0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0];
    jump[2..10].copy_from_slice(&target.to_le_bytes());
    let code = std::ptr::with_exposed_provenance_mut::<[u8; JUMP_BYTES]>(address);
    let page = address - address % PAGE_BYTES;
    // SAFETY: the bytes are the start of a function in a mapped object. If they are not our jump yet, the object has
    // not been initialised, so no thread is running them.
    unsafe {
        let protect = |extra| match libc::mprotect(page as _, address + JUMP_BYTES - page, libc::PROT_READ | extra) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        if code.read() != jump {
            protect(libc::PROT_WRITE | libc::PROT_EXEC)?;
            code.write(jump);
            protect(libc::PROT_EXEC)?;
        }
    }
    Ok(())
}
