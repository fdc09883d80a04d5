//! The call with which a program stops a sampler of its own. No drain of ours may be launched meanwhile.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;

use warpcount_recorder::guard;

use crate::agent::Agent;
use crate::symbol::real_dlsym;

pub const NAME: &CStr = c"cuptiPCSamplingDisable";
pub const WRAPPER: Disable = cuptiPCSamplingDisable;
/// `CUPTI_ERROR_NOT_INITIALIZED`.
const NO_CUPTI: c_int = 15;

type Disable = unsafe extern "C" fn(*mut c_void) -> c_int;

/// CUPTI's own function, if it is loaded. It often belongs to a plug-in, and is then not in the global scope.
pub fn real() -> Option<*mut c_void> {
    loaded_libraries().iter().find_map(|library| {
        // SAFETY: nothing is loaded, so nothing runs. Our failures must not pass for the program's.
        unsafe {
            let handle = ptr::NonNull::new(libc::dlopen(library.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD));
            let found = handle.map(|handle| real_dlsym()(handle.as_ptr(), NAME.as_ptr()));
            handle.inspect(|handle| _ = libc::dlclose(handle.as_ptr()));
            libc::dlerror();
            found.filter(|&found| !found.is_null() && found != WRAPPER as *mut c_void)
        }
    })
}

fn loaded_libraries() -> Vec<CString> {
    unsafe extern "C" fn note(library: *mut libc::dl_phdr_info, _: usize, names: *mut c_void) -> c_int {
        // SAFETY: the loader names each library, and passes on the list that it was given below.
        unsafe { (*names.cast::<Vec<CString>>()).push(CStr::from_ptr((*library).dlpi_name).to_owned()) };
        0
    }
    let mut names = Vec::<CString>::new();
    // SAFETY: the list outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut names).cast()) };
    names
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuptiPCSamplingDisable(parameters: *mut c_void) -> c_int {
    let Ok(Some(real)) = guard(real) else { return NO_CUPTI };
    // SAFETY: the signature is the one in cupti_pcsampling.h, and the caller keeps that call's contract.
    let call = || unsafe { std::mem::transmute::<*mut c_void, Disable>(real)(parameters) };
    Agent::existing().map_or_else(call, |agent| agent.collector.pause.around(call))
}
