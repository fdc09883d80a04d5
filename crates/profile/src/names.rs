//! Kernel names as people read them.

use cpp_demangle::{DemangleOptions, Symbol};

/// The whole signature. A name that is not C++'s stays as it is.
pub fn demangle(name: &str) -> String {
    demangle_with(name, DemangleOptions::new())
}

/// Without the return type and the parameters.
pub fn short_name(name: &str) -> String {
    demangle_with(name, DemangleOptions::new().no_params().no_return_type())
}

fn demangle_with(name: &str, options: DemangleOptions) -> String {
    // Without the prefix, a C kernel called `f` would be read as the type `float`.
    let symbol = name.starts_with("_Z").then(|| Symbol::new(name).ok()).flatten();
    symbol.and_then(|symbol| symbol.demangle(&options).ok()).unwrap_or_else(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mangled_names_change() {
        assert_eq!(demangle("_Z4copyPKfPf"), "copy(float const*, float*)");
        assert_eq!(short_name("_Z4fillILi4EEvPf"), "fill<4>");
        assert_eq!(["f", "_Z", "triton_add"].map(short_name), ["f", "_Z", "triton_add"]);
    }
}
