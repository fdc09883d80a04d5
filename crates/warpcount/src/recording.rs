//! A spool, from its creation beside the profile until the profile is safe.
//!
//! Beside the profile there is room for it, and other hosts of a job can reach it. It holds a manifest, which its
//! recorder keeps locked: a spool with an unlocked manifest has been abandoned. Only success removes a spool that has
//! launches in it. The manifest is written before the program starts and emptied once the profile is safe, so a spool
//! without one is mere litter, wherever its recorder was killed.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use warpcount_profile::{Ingested, Notice, NoticeKind, Options, Run, ingest, quote_command};
use warpcount_spool::Spool;
use warpcount_toolkit::{Disassembler, Replacement, fresh_private_folder, is_private_folder};

use crate::output::{checked_target, unwritable};
use crate::placement::Placement;
use crate::run::libraries::is_injected;
use crate::{cli, terminal};

const PREFIX: &str = ".warpcount-spool-";
const MANIFEST: &str = "manifest";
/// The whole profile, until it has found its name.
const FINISHED: &str = "profile";

#[derive(Serialize, Deserialize)]
struct Manifest {
    run: Run,
    source: bool,
    /// The profile's name in the folder that holds the spool.
    file_name: Vec<u8>,
}

impl Manifest {
    /// The records are worth more than what is known about their run.
    fn in_place_of_damaged() -> Self {
        let run = Run { version: env!("CARGO_PKG_VERSION").to_owned(), command: "?".to_owned(), ..Run::default() };
        Self { run, source: false, file_name: cli::DEFAULT_PROFILE.into() }
    }
}

pub enum Saved {
    /// It is not at the path that was asked for if another run has taken that.
    Profile(PathBuf),
    /// No launch was recorded, for these reasons or for none.
    Nothing { problems: Vec<String> },
}

pub struct Recording {
    spool: Spool,
    manifest: Manifest,
    lock: File,
    /// `None` for an abandoned spool, whose profile goes wherever it is told.
    placement: Option<Placement>,
}

impl Recording {
    /// Proves on the way that `output` can be written.
    pub fn begin(output: &Path, run: Run, source: bool) -> Result<Self> {
        let begin = || -> Result<Self> {
            let target = checked_target(output)?;
            let (folder, name) = target.parent().zip(target.file_name()).context("it names no file")?;
            let spool = fresh_private_folder(folder, PREFIX)?;
            let manifest = Manifest { run, source, file_name: name.to_owned().into_vec() };
            let mut lock = File::create_new(spool.path().join(MANIFEST))?;
            // Some file systems have no locks, and must work all the same.
            let _ = lock.lock();
            ensure!(spool.path().join(MANIFEST).exists(), "`warpcount recover` took the new spool for litter");
            lock.write_all(&postcard::to_stdvec(&manifest)?)?;
            Ok(Self { spool: Spool::at(spool.keep()), manifest, lock, placement: Some(Placement::begin(&target)) })
        };
        begin().with_context(|| unwritable(output))
    }

    /// The abandoned spools of this user in a folder, oldest first; or the folder itself, if it is one.
    pub fn abandoned(folder: &Path) -> io::Result<Vec<Self>> {
        let mut found: Vec<_> = spools(folder)?.filter_map(Self::adopt).collect();
        found.sort_by_key(|recording| recording.manifest.run.started);
        Ok(found)
    }

    /// Removes what killed recorders have left in a folder, but for the spools that have something to give.
    pub fn sweep(folder: &Path) -> io::Result<()> {
        Replacement::sweep(folder);
        for spool in spools(folder)? {
            let lock = File::options().append(true).create(true).open(spool.join(MANIFEST))?;
            if try_lock(&lock) && lock.metadata()?.len() == 0 {
                remove(&spool, lock);
            }
        }
        Ok(())
    }

    fn adopt(folder: PathBuf) -> Option<Self> {
        let mut lock = OpenOptions::new().read(true).write(true).open(folder.join(MANIFEST)).ok()?;
        // A recorder writes its manifest only once it has the lock.
        let mut bytes = Vec::new();
        if lock.metadata().ok()?.len() == 0 || !try_lock(&lock) || lock.read_to_end(&mut bytes).ok()? == 0 {
            return None;
        }
        let manifest = postcard::from_bytes(&bytes).unwrap_or_else(|_| Manifest::in_place_of_damaged());
        Some(Self { spool: Spool::at(folder), manifest, lock, placement: None })
    }

    pub fn folder(&self) -> &Path {
        self.spool.folder()
    }

    pub fn run(&self) -> &Run {
        &self.manifest.run
    }

    /// The profile that the run asked for.
    pub fn target(&self) -> PathBuf {
        self.folder().with_file_name(std::ffi::OsString::from_vec(self.manifest.file_name.clone()))
    }

    /// Whether some process of this host that records here is still running.
    pub fn has_live_writers(&self) -> bool {
        self.spool.writers().unwrap_or_default().into_iter().any(is_injected)
    }

    /// Writes the profile, and removes the spool unless it has more to give.
    pub fn save(
        self,
        target: &Path,
        exit_status: Option<i32>,
        notices: &[Notice],
        disassembler: &Disassembler,
    ) -> Result<Saved> {
        let is_growing = self.has_live_writers();
        let run = Run { exit_status, ..self.manifest.run.clone() };
        let losses = self.losses();
        let notices = Vec::from_iter(notices.iter().cloned().chain(losses.iter().cloned().map(incomplete)));
        let options = Options { run: &run, notices: &notices, disassembler, source: self.manifest.source };
        let (ingested, path) = self.write(target, &options).map_err(|error| {
            anyhow!("{}: {error}; the counts are kept, for `{}`", unwritable(target), self.recovery_command(target))
        })?;
        if is_growing || ingested == (Ingested::Written { whole: false }) {
            let again = self.recovery_command(&path);
            terminal::say(format_args!("the records are kept, so that `{again}` can write a fuller profile later"));
        } else {
            self.discard();
        }
        Ok(match ingested {
            Ingested::Written { .. } => Saved::Profile(path),
            Ingested::Nothing { problems } => Saved::Nothing { problems: [problems, losses].concat() },
        })
    }

    /// A sentence for each process that had to stop recording.
    fn losses(&self) -> Vec<String> {
        let loss = |pid| format!("process {pid} could not write its records, so its launches from then on are missing");
        self.spool.stopped().unwrap_or_default().into_iter().map(loss).collect()
    }

    fn recovery_command(&self, profile: &Path) -> String {
        quote_command(&["warpcount", "recover", &self.folder().to_string_lossy(), "-o", &profile.to_string_lossy()])
    }

    /// Also gives the profile's path.
    fn write(&self, target: &Path, options: &Options<'_>) -> Result<(Ingested, PathBuf)> {
        let Some(placement) = &self.placement else {
            return Ok((ingest(&self.spool, target, options)?, target.into()));
        };
        let finished = self.folder().join(FINISHED);
        let ingested = ingest(&self.spool, &finished, options)?;
        let path = if let Ingested::Written { .. } = ingested { placement.place(&finished)? } else { target };
        Ok((ingested, path.into()))
    }

    pub fn discard(self) {
        // If this fails, the removal below still does the job, unless we are killed during it.
        let _ = self.lock.set_len(0);
        remove(self.spool.folder(), self.lock);
    }
}

fn incomplete(message: String) -> Notice {
    Notice { kind: NoticeKind::Incomplete, process: None, message }
}

/// This user's spools in a folder, or the folder itself if it is one.
fn spools(folder: &Path) -> io::Result<impl Iterator<Item = PathBuf>> {
    let folder = folder.canonicalize()?;
    let named =
        |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()));
    let entries = fs::read_dir(&folder)?.filter_map(|entry| Some(entry.ok()?.path()));
    Ok(entries.chain([folder]).filter(move |path| named(path) && is_private_folder(path)))
}

fn remove(spool: &Path, lock: File) {
    let mut removed = fs::remove_dir_all(spool);
    if removed.is_err() {
        // On NFS a folder cannot go while a file in it is open.
        drop(lock);
        removed = fs::remove_dir_all(spool);
    }
    if let Err(error) = removed
        && error.kind() != io::ErrorKind::NotFound
    {
        terminal::say(format_args!("cannot remove {}: {error}", spool.display()));
    }
}

/// False only if someone else holds the lock. Some file systems have no locks, and must work all the same.
fn try_lock(file: &File) -> bool {
    !matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}
