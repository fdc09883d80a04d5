//! Names the library like NVIDIA's driver, so that once it is preloaded it satisfies both linking and `dlopen`.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libcuda.so.1");
}
