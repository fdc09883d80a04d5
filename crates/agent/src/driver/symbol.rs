//! Finds the driver's functions past our own `dlsym` and our own exports.

use std::ffi::{c_char, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

pub type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// Keeps what `find` gives, unless that is null. No lock is taken, since the loader may hold its own.
fn cached(cache: &AtomicPtr<c_void>, find: impl FnOnce() -> *mut c_void) -> Option<NonNull<c_void>> {
    NonNull::new(cache.load(Ordering::Acquire)).or_else(|| {
        let found = find();
        cache.store(found, Ordering::Release);
        NonNull::new(found)
    })
}

/// The C library's `dlsym`.
pub fn real_dlsym() -> Dlsym {
    static DLSYM: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    unsafe extern "C" fn nothing(_: *mut c_void, _: *const c_char) -> *mut c_void {
        ptr::null_mut()
    }
    // SAFETY: every glibc for x86-64 has this version of the function, with this signature.
    unsafe {
        cached(&DLSYM, || libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr()))
            .map_or(nothing, |address| std::mem::transmute::<*mut c_void, Dlsym>(address.as_ptr()))
    }
}

/// The driver, if the program has loaded it. Our reference keeps it loaded from then on.
fn library() -> Option<NonNull<c_void>> {
    static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: nothing is loaded, so nothing runs.
    cached(&LIBRARY, || unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
}

/// One of the driver's exports.
pub struct Symbol {
    /// Ends with a zero.
    name: &'static str,
    address: AtomicPtr<c_void>,
}

impl Symbol {
    pub const fn new(name: &'static str) -> Self {
        assert!(name.as_bytes()[name.len() - 1] == 0);
        Self { name, address: AtomicPtr::new(ptr::null_mut()) }
    }

    pub fn name(&self) -> &'static str {
        self.name.trim_end_matches('\0')
    }

    pub fn address(&self) -> Option<NonNull<c_void>> {
        cached(&self.address, || {
            // SAFETY: the handle is open and the name ends with a zero.
            library()
                .map_or(ptr::null_mut(), |library| unsafe { real_dlsym()(library.as_ptr(), self.name.as_ptr().cast()) })
        })
    }
}
