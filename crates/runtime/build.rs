//! How the library is linked.

fn main() {
    // The C library's thread destructors take the loader's lock, which a constructor that launches a kernel holds
    // while it waits for our threads. Without the function, Rust keeps a list of its own.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--defsym=__cxa_thread_atexit_impl=0");
    // Under the driver's name, the preloaded library satisfies both linking and `dlopen`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libcuda.so.1");
}
