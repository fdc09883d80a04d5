//! The user's private folder of derived files. Code is loaded from it, so nobody else may be able to write there.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::ToolError;
use crate::locate::path_in;

#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
}

impl Cache {
    /// The first usable of `WARPCOUNT_CACHE`, the user's cache folder and one under the temporary folder.
    pub fn open() -> Result<Self, ToolError> {
        Self::candidates().next().ok_or(ToolError::NoCache)
    }

    /// Every usable folder, best first. Each is created only when it is reached.
    pub fn candidates() -> impl Iterator<Item = Self> {
        let user = rustix::process::geteuid().as_raw();
        let home = path_in("XDG_CACHE_HOME").or_else(|| Some(path_in("HOME")?.join(".cache")));
        let temporary = std::env::temp_dir().join(format!("warpcount-{user}"));
        [path_in("WARPCOUNT_CACHE"), home.map(|home| home.join("warpcount")), Some(temporary)]
            .into_iter()
            .filter_map(move |folder| Self::private(&folder?, user))
    }

    fn private(folder: &Path, user: u32) -> Option<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder).ok()?;
        // Resolved first, so that a link cannot be turned elsewhere after the check.
        let folder = folder.canonicalize().ok()?;
        let metadata = folder.metadata().ok()?;
        let private = metadata.uid() == user && metadata.mode() & 0o022 == 0;
        (private && tempfile::tempfile_in(&folder).is_ok()).then_some(Self { folder })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn load(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.folder.join(name)).ok()
    }

    /// Other processes see the whole file or none.
    pub fn store(&self, name: &str, bytes: &[u8]) -> Result<PathBuf, ToolError> {
        let path = self.folder.join(name);
        self.scratch_file(bytes)?.persist(&path).map_err(|failure| ToolError::at(&path)(failure.error))?;
        Ok(path)
    }

    /// A file for a tool to read, removed when dropped.
    pub fn scratch_file(&self, bytes: &[u8]) -> Result<NamedTempFile, ToolError> {
        let mut file = NamedTempFile::new_in(&self.folder).map_err(ToolError::at(&self.folder))?;
        file.write_all(bytes).map_err(ToolError::at(&self.folder))?;
        Ok(file)
    }
}
