//! The first pass over a file of records: all that it holds but its launches.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use warpcount_spool::{Device, Kernel, Process, Reader, Record, SpoolError};
use xxhash_rust::xxh3::xxh3_128;

pub(super) struct Survey {
    pub path: PathBuf,
    /// How far the second pass may read; a process that is still running adds more.
    pub whole_bytes: u64,
    pub process: Process,
    pub devices: Vec<Device>,
    /// Those with a launch from `first_launch` on.
    pub kernels: Vec<Kernel>,
    /// The program withdrew the launches before it.
    pub first_launch: u64,
    /// Whether it has a launch, or may have taken one with it when it died.
    pub may_have_launched: bool,
    /// Each once, in the order of their first mention.
    pub problems: Vec<String>,
    pub ended: bool,
    pub torn_bytes: u64,
    pub damaged_magic: bool,
}

impl Survey {
    /// `None` for the file of a process that died before it wrote a record.
    pub fn of(path: PathBuf) -> Result<Option<Self>, SpoolError> {
        let mut reader = Reader::open(&path)?.without_outcomes();
        let process = match reader.next_record()? {
            Some(Record::Process(process)) => process,
            None if reader.torn_bytes() == 0 => return Ok(None),
            _ => return Err(SpoolError::Damaged(path)),
        };
        let (mut devices, mut kernels, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        let (mut first_launch, mut ended) = (0, false);
        let (mut last_launches, mut mentioned) = (HashMap::new(), HashSet::new());
        while let Some(record) = reader.next_record()? {
            match record {
                Record::Device(device) => devices.push(device),
                Record::Kernel(kernel) => kernels.push(kernel),
                Record::Launch(launch) => {
                    let last = last_launches.entry(launch.kernel).or_default();
                    *last = launch.number.max(*last);
                }
                Record::Problem(problem) if mentioned.insert(problem.clone()) => problems.push(problem),
                Record::ProfilerStart { first_launch: first } => first_launch = first,
                Record::End => ended = true,
                Record::Process(_) | Record::Outcome { .. } | Record::Compared { .. } | Record::Problem(_) => {}
            }
        }
        let torn_bytes = reader.torn_bytes();
        let lossy = torn_bytes != 0 || !ended && !kernels.is_empty();
        kernels.retain(|kernel| last_launches.get(&kernel.id).is_some_and(|&last| last >= first_launch));
        let may_have_launched = lossy || !kernels.is_empty();
        Ok(Some(Self {
            path,
            whole_bytes: reader.position(),
            process,
            devices,
            kernels,
            first_launch,
            may_have_launched,
            problems,
            ended,
            torn_bytes,
            damaged_magic: reader.has_damaged_magic(),
        }))
    }

    /// The file's name holds the process's number and the nanosecond in which it began to record.
    pub fn identity(&self) -> u128 {
        xxh3_128(format!("{:?} {} {:?}", self.path.file_name(), self.process.host, self.process.rank).as_bytes())
    }
}
