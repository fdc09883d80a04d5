//! Runs one launch again and again from the same memory, as the kernel or as one of its twins.

use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

use warpcount_inject::cuda::{Function, Status, Stream};
use warpcount_instrument::{Twin, Unbalanced};

use super::obstacle::Obstacle;
use super::tools::{Action, Tools};
use super::waiting::{PATIENCE, wait_for_stream};
use crate::arguments::Arguments;
use crate::driver::{self, Address};
use crate::error::Error;
use crate::launch::Issue;

/// The words in which comparing leaves its result.
const RESULT_WORDS: usize = 2;
/// Of the parts of our buffers.
const ALIGNMENT: u64 = 256;
/// A run has hung once it takes this many times as long as the kernel's first, and [`HANG_MARGIN`] more.
const HANG_FACTOR: u32 = 200;
const HANG_MARGIN: Duration = Duration::from_secs(20);

pub struct Trial<'a> {
    tools: &'a mut Tools,
    stream: Stream,
    issue: Issue<'a>,
    arguments: Arguments,
    words: u64,
    /// The copy of the memory from before the launch.
    before: Address,
    /// The copy of the memory that the kernel's first run left.
    expected: Address,
    has_expected: bool,
    /// A byte for each word, which is set if the kernel's runs disagree on it.
    unsteady: Address,
    /// Few launches need the marks, so they are cleared only when the kernel runs again.
    has_marks: bool,
    results: Address,
    hang_limit: Duration,
}

/// The words in which a run differed from the kernel's first, apart from those known to be unsteady.
#[derive(Clone, Copy)]
pub struct Differences {
    pub words: u64,
    pub lowest: Address,
}

/// Why a run gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Mishap {
    /// The context is lost.
    #[error("failed with {0}")]
    Fault(String),
    /// The stream is blocked for good.
    #[error("did not finish within {} s", .0.as_secs())]
    Hang(Duration),
    #[error("left wrong counts: {0}")]
    Unbalanced(#[from] Unbalanced),
    #[error("could not be run: {0}")]
    Call(#[from] Error),
}

impl<'a> Trial<'a> {
    /// Saves the regions. The device is idle. `stride` is the largest of any twin that will run.
    pub fn new(
        tools: &'a mut Tools,
        regions: Vec<Range<Address>>,
        stride: u32,
        stream: Stream,
        issue: Issue<'a>,
        arguments: Arguments,
    ) -> Result<Self, Obstacle> {
        let words = tools.cover(regions, stream)?.next_multiple_of(ALIGNMENT);
        let before = tools.copies.reserve(9 * words).map_err(|_| Obstacle::NoRoom)?;
        let results = tools.results.reserve(result_bytes(stride, tools.sm_limit))?;
        tools.answers.reserve(RESULT_WORDS + cells(stride))?;
        let mut trial = Self {
            tools,
            stream,
            issue,
            arguments,
            words,
            before,
            expected: before + 4 * words,
            unsteady: before + 8 * words,
            has_expected: false,
            has_marks: false,
            results,
            hang_limit: HANG_MARGIN,
        };
        trial.visit(Action::Save, before)?;
        // A launch may be allowed to start before the kernel in front of it has ended.
        driver::wait_for_stream(stream)?;
        Ok(trial)
    }

    /// Waits for the program's own launch, which has just been made, and keeps the memory that it leaves.
    pub fn keep_expected(&mut self) -> Result<(), Obstacle> {
        let started = Instant::now();
        self.visit(Action::Save, self.expected)?;
        self.has_expected = true;
        match self.wait(PATIENCE) {
            Ok(()) => self.hang_limit += started.elapsed() * HANG_FACTOR,
            Err(Mishap::Fault(status)) => return Err(Obstacle::Fault(status)),
            Err(_) => return Err(Obstacle::Unfinished),
        }
        Ok(())
    }

    /// Runs the kernel again, and marks the words on which it disagrees with its first run. Gives how many are new.
    pub fn run_kernel(&mut self, disturbance: Option<u32>) -> Result<u64, Mishap> {
        if !std::mem::replace(&mut self.has_marks, true) {
            driver::clear(self.unsteady, self.words, self.stream)?;
        }
        self.prepare(ALIGNMENT, disturbance)?;
        launched("a further launch of the kernel", (self.issue)(None))?;
        self.visit(Action::CompareAndMark, self.expected)?;
        Ok(self.collect(RESULT_WORDS)?[0])
    }

    /// It also fails if the twin's counters do not add up.
    pub fn run_twin(
        &mut self,
        twin: &Twin,
        function: Function,
        disturbance: Option<u32>,
    ) -> Result<Differences, Mishap> {
        let cells = cells(twin.stride());
        let sums = self.results + (RESULT_WORDS * size_of::<u64>()) as u64;
        let counters = self.results + result_bytes(twin.stride(), 0);
        self.prepare(result_bytes(twin.stride(), self.tools.sm_limit), disturbance)?;
        let status = self.arguments.with_counters(twin, counters, |it| (self.issue)(Some((function, it))))?;
        launched("the launch of its twin", status)?;
        self.visit(Action::Compare, self.expected)?;
        self.tools.sum(counters, sums, cells as u32, self.stream)?;

        let (result, sums) = self.collect(RESULT_WORDS + cells)?.split_at(RESULT_WORDS);
        let counted: Vec<_> = (0..).zip(sums.iter().copied()).filter(|&(_, count)| count != 0).collect();
        twin.histograms(&counted)?;
        Ok(Differences { words: result[0], lowest: !result[1] })
    }

    /// What the latest run left at an address, and what the kernel's first run left there.
    pub fn values_at(&self, address: Address) -> Result<[u32; 2], Error> {
        self.tools.values_at(address, self.expected, self.stream)
    }

    /// Gives the program the memory that the kernel's first run left.
    pub fn finish(mut self) -> Result<(), Mishap> {
        self.visit(Action::Restore, self.expected)?;
        self.wait(self.hang_limit)
    }

    /// Puts the program's memory back, and clears so many bytes of the results.
    fn prepare(&mut self, result_bytes: u64, disturbance: Option<u32>) -> Result<(), Mishap> {
        self.visit(Action::Restore, self.before)?;
        // This also keeps a launch that may start early from overlapping the kernel that restores.
        driver::clear(self.results, result_bytes, self.stream)?;
        if let Some(seed) = disturbance {
            // The disturbance is short, so the launch must follow it at once.
            self.wait(self.hang_limit)?;
            self.tools.disturb(seed)?;
        }
        Ok(())
    }

    fn visit(&mut self, action: Action, copy: Address) -> Result<(), Error> {
        self.tools.visit(action, copy, self.has_marks.then_some(self.unsteady), self.results, self.stream)
    }

    fn collect(&mut self, words: usize) -> Result<&[u64], Mishap> {
        self.tools.answers.download(self.results, words, self.stream)?;
        self.wait(self.hang_limit)?;
        // SAFETY: the stream has finished the download.
        Ok(unsafe { self.tools.answers.words() })
    }

    fn wait(&self, limit: Duration) -> Result<(), Mishap> {
        match wait_for_stream(self.stream, limit) {
            Ok(true) => Ok(()),
            Ok(false) => Err(Mishap::Hang(limit)),
            Err(Error::Driver { status, .. }) => Err(Mishap::Fault(driver::status_name(status))),
            Err(error) => Err(error.into()),
        }
    }

    /// A kernel may fault before we wait for it. Then the next call fails, whichever that is.
    pub fn explain(&self, mishap: Mishap) -> Mishap {
        match (&mishap, driver::memory::is_idle(self.stream)) {
            (Mishap::Call(_), Err(Error::Driver { status, .. })) => Mishap::Fault(driver::status_name(status)),
            _ => mishap,
        }
    }
}

impl Drop for Trial<'_> {
    /// After a panic of ours the program goes on, and must still find the kernel's results.
    fn drop(&mut self) {
        if thread::panicking() && self.has_expected {
            let _ = self.visit(Action::Restore, self.expected);
        }
    }
}

fn launched(call: &'static str, status: Status) -> Result<(), Error> {
    status.result().map_err(|status| Error::Driver { call, status })
}

fn cells(stride: u32) -> usize {
    stride as usize / size_of::<u64>()
}

/// The room for the result of comparing, the sums of the counters, and the counters of so many SMs.
fn result_bytes(stride: u32, sms: u32) -> u64 {
    (u64::from(stride) + ALIGNMENT).next_multiple_of(ALIGNMENT) + u64::from(stride) * u64::from(sms)
}
