//! Launches through the crate's own interface: what stops them, and what does not depend on the host.
//!
//! Whole programs and the goldens are tested through the command, which supplies the CUDA runtime.

mod faults;
mod regrouping;
mod scheduling;

use std::num::NonZero;
use std::sync::Mutex;

use warpcount_emulator::{Device, Launch, LaunchError, MemoryKind, Module, Observer};
use warpcount_sass::Arch;
use warpcount_spool::Counts;
use warpcount_testkit::{GOLDEN_FLAGS, cubin, disassembler};

const ARRAY_BYTES: u64 = 256;

/// A file of `tests/programs/emulator`, and the array that its kernels take.
struct Fixture {
    device: Device,
    module: Module,
    array: u64,
}

impl Fixture {
    fn new(threads: usize) -> Self {
        Self::of("faults.cu", threads)
    }

    fn of(file: &str, threads: usize) -> Self {
        let device = Device::new(Arch(90)).unwrap().with_threads(NonZero::new(threads).unwrap());
        let bytes = std::fs::read(cubin(format!("programs/emulator/{file}"), GOLDEN_FLAGS)).unwrap();
        let module = Module::load(&device, bytes, &disassembler()).unwrap();
        let array = device.memory().allocate(ARRAY_BYTES, MemoryKind::Device).unwrap();
        Self { device, module, array }
    }

    /// Runs blocks of 64 threads.
    fn launch(&self, kernel: &str, blocks: u32, observer: &dyn Observer) -> Result<Counts, LaunchError> {
        let parameters = self.array.to_le_bytes();
        self.module.kernel(kernel).unwrap().launch(&Launch::new([blocks, 1, 1], [64, 1, 1], &parameters), observer)
    }
}

#[derive(Default)]
struct Transcript(Mutex<Vec<u8>>);

impl Observer for Transcript {
    fn print(&self, text: &[u8]) {
        self.0.lock().unwrap().extend(text);
    }

    fn assertion_failed(&self, text: &[u8]) {
        self.print(text);
    }
}
