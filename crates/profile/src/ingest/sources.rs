//! Reads source files, and notices those that have changed since they were compiled.
//!
//! A line table holds the size and the time of each file, but no checksum. Another size proves a change. Another time
//! does not, since a checkout or a copy sets it too.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ReadCache};
use warpcount_cubin::lines::SourceFile;
use warpcount_spool::Process;

const LARGEST_SOURCE_BYTES: u64 = 64 << 20;
const MOST_NAMED: usize = 3;

#[derive(Default)]
pub(super) struct Sources {
    /// The program of the process whose files are being read.
    program: Option<String>,
    /// The files whose text was taken though it may not be what was compiled.
    doubtful: BTreeSet<String>,
}

impl Sources {
    pub fn begin_process(&mut self, process: &Process) {
        self.program = process.command.first().cloned();
    }

    /// A file whose size has changed would put counts beside the wrong lines, and is left out.
    pub fn read(&mut self, file: &SourceFile) -> Option<String> {
        let now = fs::metadata(&file.exact_path).ok().filter(Metadata::is_file)?;
        let has_its_size = file.size == 0 || file.size == now.len();
        if !has_its_size || !(1..=LARGEST_SOURCE_BYTES).contains(&now.len()) {
            return None;
        }
        let bytes = fs::read(&file.exact_path).ok()?;
        if self.was_written_since(file, &now) {
            self.doubtful.insert(file.path.clone());
        }
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// What a reader must know about the text that was taken.
    pub fn doubt(&self) -> Option<String> {
        let named = Vec::from_iter(self.doubtful.iter().take(MOST_NAMED).map(String::as_str)).join(", ");
        let files = match self.doubtful.len() {
            0 => return None,
            1..=MOST_NAMED => named,
            count => format!("{named} and {} more", count - MOST_NAMED),
        };
        Some(format!("{files} changed after the build, so the text shown may not be what was counted; build again"))
    }

    fn was_written_since(&self, file: &SourceFile, now: &Metadata) -> bool {
        if file.modified != 0 {
            return file.modified.cast_signed() != now.mtime();
        }
        // ptxas notes no time for a file that it cannot find, which is any whose path is not ASCII.
        self.build_time().zip(now.modified().ok()).is_some_and(|(built, modified)| modified > built)
    }

    /// When the program was built, if it holds kernels itself. An interpreter's age says nothing about its kernels.
    fn build_time(&self) -> Option<SystemTime> {
        let program = self.program.as_ref()?;
        let built = fs::metadata(program).ok().filter(Metadata::is_file)?.modified().ok()?;
        let contents = ReadCache::new(File::open(program).ok()?);
        ElfFile64::<LittleEndian, _>::parse(&contents).ok()?.section_by_name(".nv_fatbin").map(|_| built)
    }
}
