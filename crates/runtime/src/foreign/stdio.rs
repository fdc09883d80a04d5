//! The program's C streams. Kernels print through them, as under CUDA, so their text keeps its place among the host's.

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    static mut stderr: *mut libc::FILE;
    fn ftrylockfile(stream: *mut libc::FILE) -> libc::c_int;
}

pub fn print(text: &[u8]) {
    // SAFETY: the C library keeps the stream valid and locks it.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
}

pub fn print_error(text: &[u8]) {
    // SAFETY: as above.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stderr) };
}

/// Ends the process without its exit handlers, which would call CUDA again.
pub fn flush_and_exit() -> ! {
    // SAFETY: as above. A thread that holds the stream may be waiting for us, so the lock is only tried.
    unsafe {
        if ftrylockfile(stdout) == 0 {
            libc::fflush(stdout);
        }
        libc::_exit(1)
    }
}

pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: a preloaded library stays mapped until the process is gone.
    unsafe { libc::atexit(handler) };
}
