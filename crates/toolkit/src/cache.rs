//! The user's private folder of derived files. Code is loaded from it, so nobody else may be able to write there.

use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::ToolError;
use crate::locate::path_in;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const KEPT_DAYS: u32 = 30;
/// Its age is the time since the cache was last pruned.
const PRUNED: &str = "pruned";
/// Only files of ours are ever removed, even if the user has named a folder that holds others.
const ENTRIES: &str = "warpcount-entries";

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
        let is_private = |path: &Path| path.metadata().is_ok_and(|it| it.uid() == user && it.mode() & 0o022 == 0);
        let create = |path: &Path| DirBuilder::new().recursive(true).mode(0o700).create(path).ok();
        create(folder)?;
        // Resolved first, so that a link cannot be turned elsewhere after the check.
        let folder = folder.canonicalize().ok().filter(|folder| is_private(folder))?.join(ENTRIES);
        create(&folder)?;
        (is_private(&folder) && tempfile::tempfile_in(&folder).is_ok()).then_some(Self { folder })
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

    /// At most once a day, removes what has not been used for a month. What cannot be removed stays.
    pub fn prune(&self) {
        if idle_time(&self.folder.join(PRUNED)).is_some_and(|time| time < DAY) || self.store(PRUNED, &[]).is_err() {
            return;
        }
        for path in children(&self.folder) {
            // A folder is in use if anything in it is.
            let used = children(&path).map(|child| idle_time(&child)).min().unwrap_or_else(|| idle_time(&path));
            if used.is_some_and(|time| time > DAY * KEPT_DAYS) {
                let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            }
        }
    }

    /// A file for a tool to read, removed when dropped.
    pub fn scratch_file(&self, bytes: &[u8]) -> Result<NamedTempFile, ToolError> {
        let mut file = NamedTempFile::new_in(&self.folder).map_err(ToolError::at(&self.folder))?;
        file.write_all(bytes).map_err(ToolError::at(&self.folder))?;
        Ok(file)
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn idle_time(path: &Path) -> Option<Duration> {
    let metadata = path.metadata().ok()?;
    metadata.accessed().ok()?.max(metadata.modified().ok()?).elapsed().ok()
}

#[cfg(test)]
mod tests {
    use std::fs::{File, FileTimes, Permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::time::SystemTime;

    use super::*;

    fn open(folder: &Path) -> Option<Cache> {
        Cache::private(folder, rustix::process::geteuid().as_raw())
    }

    #[test]
    fn a_folder_that_others_can_write_to_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(folder.path(), Permissions::from_mode(0o770)).unwrap();
        assert!(open(folder.path()).is_none());
        assert!(open(&folder.path().join("mine")).is_some());
    }

    #[test]
    fn only_what_is_ours_and_long_unused_is_pruned() {
        let folder = tempfile::tempdir().unwrap();
        let cache = open(&folder.path().join("cache")).unwrap();
        let (stale, fresh, foreign) =
            (cache.store("stale", &[]).unwrap(), cache.store("fresh", &[]).unwrap(), folder.path().join("cache/notes"));
        let then = SystemTime::now() - DAY * (KEPT_DAYS + 1);
        for path in [&stale, &foreign] {
            File::create(path).unwrap().set_times(FileTimes::new().set_accessed(then).set_modified(then)).unwrap();
        }
        cache.prune();
        assert_eq!([stale, fresh, foreign].map(|path| path.exists()), [false, true, true]);
    }
}
