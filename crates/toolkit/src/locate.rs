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

const ROOT_VARIABLE: &str = "WARPCOUNT_CUDA";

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

/// Lazy, because asking Python takes longer than everything else.
fn usual_folders() -> impl Iterator<Item = PathBuf> {
    let in_packages = |folder: PathBuf| {
        std::iter::once(()).flat_map(|()| PYTHON_PACKAGES.iter()).map(move |packages| packages.join(&folder))
    };
    let wheel_bin = Path::new(WHEEL_ROOT).join("bin");
    let search_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    (build_folder().map(|folder| folder.join(FETCHED_FOLDER).join(&wheel_bin)).into_iter())
        .chain(in_packages(wheel_bin))
        .chain(["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(path_in).map(|root| root.join("bin")))
        .chain(search_path.into_iter().filter(|folder| folder.is_absolute()))
        .chain([PathBuf::from("/usr/local/cuda/bin")])
        .chain(in_packages("nvidia/cuda_nvcc/bin".into()))
        .chain(in_packages("triton/backends/nvidia/bin".into()))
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
