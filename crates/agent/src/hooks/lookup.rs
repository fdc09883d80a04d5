//! Hands out wrappers to programs that look the driver's functions up, as the CUDA runtime does.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::hint::black_box;
use std::ptr;

use warpcount_driver_api::cuda::Status;
use warpcount_recorder::nvrtc;

use super::wrapper::{Hook, after, hooks, is_per_thread};
use super::{contexts, copies, graphs, launches, memory, modules, sampling, streams, waits};
use crate::symbol::{Dlsym, real_dlsym};

hooks! {
    cuGetProcAddress @ 11030 (name: *const c_char, found: *mut *mut c_void, version: c_int, flags: u64) |_, real|
        after(real(name, found, version, flags), || substitute(name, found, |at, version, flags| real(name, at, version, flags)));
    cuGetProcAddress_v2 @ 12000 (name: *const c_char, found: *mut *mut c_void, version: c_int, flags: u64, why: *mut c_int) |_, real|
        after(real(name, found, version, flags, why), || {
            substitute(name, found, |at, version, flags| real(name, at, version, flags, ptr::null_mut()));
        });
}

const LEGACY_STREAM: u64 = 1;
const PER_THREAD_STREAM: u64 = 2;

/// Replaces the address if it is that of a form of the call that we wrap. A later form, whose signature we cannot know,
/// has another address.
///
/// # Safety
/// `name` and `found` are those of a call to `cuGetProcAddress` that succeeded.
unsafe fn substitute(
    name: *const c_char,
    found: *mut *mut c_void,
    look_up: impl Fn(*mut *mut c_void, c_int, u64) -> Status,
) {
    // SAFETY: the driver has just used both.
    let (name, found) = unsafe { (CStr::from_ptr(name).to_bytes(), &mut *found) };
    let is_form = |hook: &&Hook| {
        let full = hook.symbol.name();
        let flags = if is_per_thread(full) { PER_THREAD_STREAM } else { LEGACY_STREAM };
        let mut address = ptr::null_mut();
        (full.as_bytes() == name || full.split('_').next().map(str::as_bytes) == Some(name))
            && (hook.symbol.address().is_some_and(|export| export.as_ptr() == *found)
                || look_up(&raw mut address, hook.version, flags) == Status::SUCCESS && address == *found)
    };
    if let Some(hook) = all().filter(|_| !found.is_null()).find(is_form) {
        *found = (hook.wrapper)();
    }
}

fn all() -> impl Iterator<Item = &'static Hook> {
    let counting = [contexts::HOOKS, graphs::HOOKS, launches::HOOKS, HOOKS, modules::HOOKS, waits::HOOKS];
    counting.into_iter().chain([streams::HOOKS, copies::HOOKS, memory::HOOKS]).flatten()
}

fn hook_named(name: &CStr) -> Option<&'static Hook> {
    name.to_bytes().starts_with(b"cu").then(|| all().find(|hook| hook.symbol.name().as_bytes() == name.to_bytes()))?
}

/// The C library finds the caller's scope by the return address, so every lookup that is not ours reaches it by a jump.
#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    naked_asm!("push rdi", "push rsi", "push rax", "call {route}", "pop rsi", "pop rsi", "pop rdi", "jmp rax", route = sym route)
}

/// Chooses the function that answers a `dlsym`.
unsafe extern "C" fn route(handle: *mut c_void, name: *const c_char) -> *const c_void {
    // SAFETY: the caller of `dlsym` passes a string.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
    let is_in_library = handle != libc::RTLD_DEFAULT && handle != libc::RTLD_NEXT;
    let answer: Dlsym = match name.and_then(hook_named) {
        Some(_) if is_in_library => wrapped,
        None if is_in_library && name.is_some_and(|name| nvrtc::is_watched(name.to_bytes())) => watched,
        None if is_in_library && name == Some(sampling::NAME) => pausing,
        // The global scope has our exports, which must not pass for a driver or a CUPTI that is not loaded.
        Some(hook) if hook.symbol.address().is_none() => past_us,
        None if name == Some(sampling::NAME) && sampling::real().is_none() => past_us,
        _ => real_dlsym(),
    };
    answer as *const c_void
}

unsafe extern "C" fn watched(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: `route` has read the name, which is one of NVRTC's.
    unsafe { nvrtc::wrap(CStr::from_ptr(name).to_bytes(), real_dlsym()(handle, name)) }
}

unsafe extern "C" fn pausing(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    let real = sampling::real();
    // SAFETY: `route` has read the name. The program's own lookup comes last, so that `dlerror` speaks of it.
    let found = unsafe { real_dlsym()(handle, name) };
    if real == Some(found) { sampling::WRAPPER as *mut c_void } else { found }
}

unsafe extern "C" fn past_us(_: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: `route` has read the name. As a tail call this would search from the program, and find us.
    black_box(unsafe { real_dlsym()(libc::RTLD_NEXT, name) })
}

unsafe extern "C" fn wrapped(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: `route` has read the name. The program's own lookup comes last, so that `dlerror` speaks of it.
    unsafe {
        let hook = hook_named(CStr::from_ptr(name)).and_then(|hook| Some((hook, hook.symbol.address()?)));
        let found = real_dlsym()(handle, name);
        hook.filter(|(_, export)| export.as_ptr() == found).map_or(found, |(hook, _)| (hook.wrapper)())
    }
}
