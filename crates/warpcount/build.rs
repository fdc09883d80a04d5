//! Builds the two injected libraries for the command to embed, since neither `cargo install` nor a wheel carries a
//! shared library. They are always optimised, in a build folder of their own that all of Cargo's profiles share.
//! `WARPCOUNT_LIBRARIES` names a folder that holds them already, for a packager who builds them in another way.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LIBRARIES: [&str; 2] = ["agent", "runtime"];
const PROFILE: &str = "injected";
const PREBUILT: &str = "WARPCOUNT_LIBRARIES";

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("no OUT_DIR")?);
    // Not `env!`: checkouts that share a build folder share this program, which would build the first one's libraries.
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").ok_or("no CARGO_MANIFEST_DIR")?);
    let workspace = package.ancestors().nth(2).ok_or("no workspace")?;
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let built = match env::var_os(PREBUILT) {
        // Clippy makes no executable, so it can do without them.
        _ if cfg!(clippy) => None,
        Some(folder) => Some(PathBuf::from(folder)),
        None => Some(build(workspace, &out)?),
    };

    let mut hasher = DefaultHasher::new();
    for name in LIBRARIES {
        let file = format!("libwarpcount_{name}.so");
        let bytes = match &built {
            Some(folder) => {
                watch(&folder.join(&file))?;
                fs::read(folder.join(&file))?
            }
            None => Vec::new(),
        };
        bytes.hash(&mut hasher);
        fs::write(out.join(file), bytes)?;
    }
    println!("cargo::rustc-env=LIBRARIES_HASH={:016x}", hasher.finish());
    for file in ["Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", workspace.join(file).display());
    }
    Ok(())
}

/// Gives the folder that holds the libraries.
fn build(workspace: &Path, out: &Path) -> Result<PathBuf, Box<dyn Error>> {
    // OUT_DIR is BUILD_FOLDER/PROFILE/build/PACKAGE/out.
    let folder = out.ancestors().nth(4).unwrap_or(out).join(PROFILE);
    let target = env::var("TARGET")?;
    let status = Command::new(env::var_os("CARGO").ok_or("no CARGO")?)
        .current_dir(workspace)
        .args(["build", "--lib", "--profile", PROFILE, "--target", &target])
        .args(LIBRARIES.map(|name| format!("--package=warpcount-{name}")))
        // The outer build holds the lock on its own folder.
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .status()?;
    if !status.success() {
        return Err("the injected libraries did not build".into());
    }
    Ok(folder.join(target).join(PROFILE))
}

/// Cargo lists a library's source files beside it, as a rule in make's syntax.
fn watch(library: &Path) -> Result<(), Box<dyn Error>> {
    if env::var_os(PREBUILT).is_some() {
        println!("cargo::rerun-if-changed={}", library.display());
        return Ok(());
    }
    let rule = fs::read_to_string(library.with_extension("d"))?.replace("\\ ", "\0");
    for source in rule.split_whitespace().skip(1) {
        println!("cargo::rerun-if-changed={}", source.replace('\0', " "));
    }
    Ok(())
}
