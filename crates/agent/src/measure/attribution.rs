//! Finds the kernel and the instruction that each sample belongs to, and sums the samples until they are written.
//!
//! A sample names a function, a cubin and an offset, but no launch. So a kernel that ran both in recorded launches and in
//! others has the samples of both, and a function that several kernels call has no owner.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use warpcount_sass::INSTRUCTION_BYTES;
use warpcount_spool::{Channel, ChannelKind, KernelId, ModuleHash, Samples};

use super::cupti::sampling::FunctionSamples;
use crate::modules::kernel::TWIN_MARK;
use crate::modules::original::PlainCode;

/// The names of our own kernels start with this.
const OWN_MARK: &str = "warpcount_";

#[derive(Default)]
pub struct Attribution {
    /// Every kernel that has been launched unmodified. One stays when its module is unloaded, since samples come late.
    kernels: Vec<SampledKernel>,
    /// These two give indices of `kernels`. Code that is loaded again has another id, but is the same kernel.
    by_id: HashMap<u64, usize>,
    by_content: HashMap<(ModuleHash, Option<u64>, String), usize>,
    /// The key is the name of a function.
    homes: HashMap<String, Vec<Home>>,
    unplaced: Tally,
    has_sampled_callee: bool,
}

/// Where a function stands in one kernel's code, counted in instructions.
#[derive(Clone, Copy)]
struct Home {
    kernel: usize,
    checksum: Option<u64>,
    start: u32,
    length: u32,
}

#[derive(Default)]
pub struct SampledKernel {
    /// The numbers of its first and its latest selected launch.
    selected: Option<(u64, u64)>,
    /// Whether it has also run in a launch that was not selected.
    was_left_out: bool,
    /// It is set once a launch has been recorded.
    pub id: Option<KernelId>,
    /// The sums are by reason, and then by instruction.
    unwritten: BTreeMap<Arc<str>, HashMap<u32, u64>>,
    written: u64,
}

/// What became of the samples that CUPTI gave a place.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub recorded: u64,
    pub outside: u64,
    /// These fell in twins, or in our own kernels.
    pub ours: u64,
    /// These fell in a function that several kernels call.
    pub shared: u64,
}

impl Attribution {
    /// Gives the entry for this code. `checksum` is called only the first time.
    pub fn kernel(&mut self, code: &PlainCode, checksum: impl FnOnce() -> Option<u64>) -> &mut SampledKernel {
        let index = match self.by_id.get(&code.id) {
            Some(&index) => index,
            None => self.add_kernel(code, checksum()),
        };
        &mut self.kernels[index]
    }

    fn add_kernel(&mut self, code: &PlainCode, checksum: Option<u64>) -> usize {
        let name = code.functions.first().map(|(name, _)| name.clone()).unwrap_or_default();
        let kernel = *self.by_content.entry((code.hash, checksum, name)).or_insert(self.kernels.len());
        if kernel == self.kernels.len() {
            self.kernels.push(SampledKernel::default());
            let mut start = 0;
            for &(ref name, length) in &code.functions {
                self.homes.entry(name.clone()).or_default().push(Home { kernel, checksum, start, length });
                start += length;
            }
        }
        self.by_id.insert(code.id, kernel);
        kernel
    }

    pub fn add(&mut self, FunctionSamples { name, checksum, hits }: FunctionSamples) {
        let all: u64 = hits.iter().map(|&(_, _, samples)| u64::from(samples)).sum();
        let namesakes = self.homes.get(&name).map_or(&[][..], Vec::as_slice);
        let mut homes = Vec::from_iter(namesakes.iter().filter(|home| home.checksum == Some(checksum)));
        // The driver may change a cubin as it loads it. Then the name must do, as long as only one cubin has it.
        if homes.is_empty() && namesakes.iter().all(|home| home.checksum == namesakes[0].checksum) {
            homes.extend(namesakes);
        }
        log::debug!("{all} samples in {name}, of the cubin {checksum:x}, which {} kernels reach", homes.len());
        self.has_sampled_callee |= homes.iter().any(|home| home.start > 0);
        let is_selected = |home: &Home| self.kernels[home.kernel].selected.is_some();
        let home = match homes[..] {
            [] if name.contains(TWIN_MARK) || name.starts_with(OWN_MARK) => return self.unplaced.ours += all,
            _ if !homes.iter().any(|home| is_selected(home)) => return self.unplaced.outside += all,
            [&home] => home,
            _ => return self.unplaced.shared += all,
        };
        for (offset, reason, samples) in hits {
            let index = offset / INSTRUCTION_BYTES as u64;
            if index < home.length.into() {
                let sums = self.kernels[home.kernel].unwritten.entry(reason).or_default();
                *sums.entry(home.start + index as u32).or_default() += u64::from(samples);
            } else {
                self.unplaced.outside += u64::from(samples);
            }
        }
    }

    /// Takes out the sums of the kernels that have been recorded.
    pub fn take_records(&mut self) -> Vec<Samples> {
        let mut records = Vec::new();
        for kernel in &mut self.kernels {
            let Some(id) = kernel.id else { continue };
            for (reason, sums) in std::mem::take(&mut kernel.unwritten) {
                let mut counts = Vec::from_iter(sums);
                counts.sort_unstable();
                kernel.written += counts.iter().map(|&(_, samples)| samples).sum::<u64>();
                let channel = Channel::new(&format!("stall_{reason}"), "sample", ChannelKind::Samples);
                records.push(Samples { kernel: id, channel, counts });
            }
        }
        records
    }

    /// Whether the written samples of some kernel may include launches that the profile lacks. The program has withdrawn
    /// those before `first_launch`.
    pub fn includes_other_launches(&self, first_launch: u64) -> bool {
        let is_mixed =
            |kernel: &SampledKernel| kernel.was_left_out || kernel.selected.is_some_and(|it| it.0 < first_launch);
        self.kernels.iter().any(|kernel| kernel.written > 0 && kernel.stays(first_launch) && is_mixed(kernel))
    }

    /// Whether selected kernels have separate functions, and no sample has been found in any.
    pub fn has_only_unsampled_callees(&self) -> bool {
        let is_callee = |home: &Home| home.start > 0 && self.kernels[home.kernel].selected.is_some();
        !self.has_sampled_callee && self.homes.values().flatten().any(is_callee)
    }

    pub fn has_selected_launch(&self) -> bool {
        self.kernels.iter().any(|kernel| kernel.selected.is_some())
    }

    pub fn tally(&self, first_launch: u64) -> Tally {
        let mut tally = self.unplaced;
        for kernel in &self.kernels {
            tally.outside += kernel.unwritten.values().flat_map(HashMap::values).sum::<u64>();
            *if kernel.stays(first_launch) { &mut tally.recorded } else { &mut tally.outside } += kernel.written;
        }
        tally
    }
}

impl SampledKernel {
    /// Notes a launch, which has a number if it is selected.
    pub fn launched(&mut self, number: Option<u64>) {
        match number {
            Some(number) => self.selected = Some((self.selected.map_or(number, |(first, _)| first), number)),
            None => self.was_left_out = true,
        }
    }

    /// Whether it has a launch that the program has not withdrawn.
    fn stays(&self, first_launch: u64) -> bool {
        self.selected.is_some_and(|(_, latest)| latest >= first_launch)
    }
}
