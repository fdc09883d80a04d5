//! Where tools are looked for. A variable of ours is the only place searched, so that a mistake in it is noticed.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use crate::tool::command_without_preload;
use crate::{ToolError, ToolKind};

/// Where in Cargo's build folder `cargo xtask` puts NVIDIA's wheels.
const FETCHED_FOLDER: &str = "wheels";

/// The toolkit's root in a folder of installed wheels.
const WHEEL_ROOT: &str = "nvidia/cu13";

pub(crate) const ROOT_VARIABLE: &str = "WARPCOUNT_CUDA";

pub(crate) fn locate(kind: ToolKind) -> Result<PathBuf, ToolError> {
    let chosen = path_in(kind.variable())
        .map(|path| (kind.variable(), path))
        .or_else(|| Some((ROOT_VARIABLE, path_in(ROOT_VARIABLE)?.join("bin").join(kind.name()))));
    let path = match chosen {
        Some((_, path)) if is_executable(&path) => path,
        Some((variable, path)) => return Err(ToolError::Misplaced { kind, variable, path }),
        None => usual_folders()
            .map(|folder| folder.join(kind.name()))
            .find(|path| is_executable(path))
            .ok_or(ToolError::Missing(kind))?,
    };
    std::path::absolute(&path).map_err(ToolError::at(&path))
}

pub(crate) fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn usual_folders() -> impl Iterator<Item = PathBuf> {
    let search_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let bin = |root: PathBuf| root.join("bin");
    (first_roots().map(bin))
        .chain(search_path.into_iter().filter(|folder| folder.is_absolute()))
        .chain(last_roots("nvidia/cuda_nvcc").map(bin))
        .chain(in_packages("triton/backends/nvidia/bin"))
}

/// The toolkits that may hold a library. `cuda_12_wheel` is where its wheel for CUDA 12 puts it.
pub(crate) fn usual_roots(cuda_12_wheel: &'static str) -> impl Iterator<Item = PathBuf> {
    let nvcc = locate(ToolKind::Nvcc).ok().and_then(|nvcc| Some(nvcc.ancestors().nth(2)?.to_owned()));
    first_roots().chain(nvcc).chain(last_roots(cuda_12_wheel))
}

fn first_roots() -> impl Iterator<Item = PathBuf> {
    (build_folder().map(|folder| folder.join(FETCHED_FOLDER).join(WHEEL_ROOT)).into_iter())
        .chain(in_packages(WHEEL_ROOT))
        .chain(["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(path_in))
}

fn last_roots(cuda_12_wheel: &'static str) -> impl Iterator<Item = PathBuf> {
    std::iter::once(PathBuf::from("/usr/local/cuda")).chain(in_packages(cuda_12_wheel))
}

/// Lazy, because asking Python takes longer than everything else.
fn in_packages(folder: &'static str) -> impl Iterator<Item = PathBuf> {
    // The empty first step puts off the use of the static until its items are wanted.
    let of_python = std::iter::once(()).flat_map(|()| PYTHON_PACKAGES.iter().cloned());
    own_packages().into_iter().chain(of_python).map(move |packages| packages.join(folder))
}

/// The packages that were installed with this executable's wheel. Their environment need not be the active one.
fn own_packages() -> Vec<PathBuf> {
    let Some(prefix) = env::current_exe().ok().and_then(|own| Some(own.parent()?.parent()?.to_owned())) else {
        return Vec::new();
    };
    let libraries = ["lib", "lib64"].into_iter().filter_map(|name| prefix.join(name).read_dir().ok());
    let pythons = libraries.flatten().flatten().filter(|it| it.file_name().as_encoded_bytes().starts_with(b"python3"));
    let mut folders: Vec<_> =
        pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.path().join(name))).collect();
    // Where `pip install --target` puts them.
    folders.push(prefix);
    folders.retain(|folder| folder.join("warpcount/py.typed").is_file());
    folders
}

/// Cargo's build folder, if this executable is in its `PROFILE` or `PROFILE/deps`.
fn build_folder() -> Option<PathBuf> {
    let executable = env::current_exe().ok()?;
    let profile = executable.ancestors().skip(1).take(2).find(|folder| folder.join(".fingerprint").is_dir())?;
    profile.parent().map(Path::to_owned)
}

static PYTHON_PACKAGES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let output = command_without_preload(Path::new("python3"))
        .args(["-c", "import sys; print(*sys.path, sep='\\n')"])
        .stdin(Stdio::null())
        .output();
    let listed = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).lines().map(PathBuf::from).filter(|folder| folder.is_absolute()).collect()
});

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}
