//! The functions that the driver supplies to kernels: `printf`, `assert`, `malloc` and `free`.
//!
//! Their own instructions are not counted, as on a GPU.

mod printf;

use warpcount_sass::listing::File;

use crate::Cause;
use crate::fault::Step;
use crate::lower::Layout;
use crate::machine::Machine;
use crate::memory::access::load_lane;
use crate::memory::locate::{Addressing, Pointer};
use crate::rows::{Destination, Mask, Row, Source, first_lane, join, lanes, split};

/// The registers of the calling convention.
pub struct Convention {
    /// From `R4` on, in pairs. The first pair also takes the result.
    arguments: [[Destination; 2]; 4],
    return_address: [Source; 2],
    memory: Pointer,
}

impl Convention {
    pub fn new(layout: &mut Layout) -> Self {
        let site = layout.memory_site();
        let mut pair = |first| [0, 1].map(|part| layout.register(File::General, first, part));
        Self {
            arguments: [4, 6, 8, 10].map(&mut pair),
            return_address: pair(20).map(Destination::source),
            memory: Pointer { addressing: Addressing::Generic, base: [Source::ZERO; 2], offset: 0, site },
        }
    }
}

/// One lane in a call.
struct Caller<'m, 'a> {
    machine: &'m mut Machine<'a>,
    convention: &'a Convention,
    lane: usize,
}

/// Runs a function for each lane, and returns the address to go on from.
pub fn call(machine: &mut Machine, name: &str, mask: Mask) -> Step<u64> {
    let convention = &machine.context.kernel.program.convention;
    for lane in lanes(mask) {
        let mut caller = Caller { machine, convention, lane };
        match name {
            "vprintf" => caller.print()?,
            "__assertfail" => caller.report_assertion()?,
            "malloc" => caller.malloc(1),
            "__cuda_syscall_aligned_malloc" => caller.malloc(caller.argument(1)),
            "free" => caller.free()?,
            _ => return Err(Cause::UnsupportedCall(name.to_owned()).in_lane(lane)),
        }
    }
    if name == "__assertfail" {
        return Err(Cause::Assertion.in_lane(first_lane(mask)));
    }
    Ok(machine.registers.wide(convention.return_address, first_lane(mask)))
}

impl Caller<'_, '_> {
    fn argument(&self, index: usize) -> u64 {
        self.machine.registers.wide(self.convention.arguments[index].map(Destination::source), self.lane)
    }

    fn set_result(&mut self, value: u64) {
        for (register, word) in self.convention.arguments[0].into_iter().zip(split(value)) {
            self.machine.registers.write(register, &Row::splat(word), 1 << self.lane);
        }
    }

    fn read(&mut self, address: u64, bytes: u32) -> Step<u64> {
        let [low, high, ..] = load_lane(self.machine, &self.convention.memory, self.lane, address, bytes)?;
        Ok(join(low, high))
    }

    /// The bytes before the first zero, but at most `limit`.
    fn string(&mut self, address: u64, limit: usize) -> Step<Vec<u8>> {
        let bytes = (0..limit as u64).map(|index| self.read(address.wrapping_add(index), 1).map(|byte| byte as u8));
        bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
    }

    fn print(&mut self) -> Step {
        let result = match (self.argument(0), self.argument(1)) {
            (0, _) => -1,
            (format, arguments) => {
                let (text, count) = printf::format(self, format, arguments)?;
                self.machine.context.observer.print(&text);
                count
            }
        };
        self.set_result(result as u64);
        Ok(())
    }

    fn report_assertion(&mut self) -> Step {
        let [condition, file, function] = [0, 1, 3].map(|index| self.string(self.argument(index), usize::MAX));
        let line = format!(":{}: ", self.argument(2) as u32);
        let ([bx, by, bz], [tx, ty, tz]) = (self.machine.status.block, self.machine.thread_index(self.lane));
        let place = format!(": block: [{bx},{by},{bz}], thread: [{tx},{ty},{tz}] Assertion `");
        let text = [file?, line.into(), function?, place.into(), condition?, "` failed.\n".into()].concat();
        self.machine.context.observer.assertion_failed(&text);
        Ok(())
    }

    fn malloc(&mut self, alignment: u64) {
        let device = self.machine.context.device;
        self.set_result(device.heap().allocate(device.memory(), self.argument(0), alignment).unwrap_or(0));
    }

    fn free(&mut self) -> Step {
        let (address, heap) = (self.argument(0), self.machine.context.device.heap());
        if address == 0 || heap.free(address).is_some() {
            Ok(())
        } else {
            Err(Cause::BadFree(address).in_lane(self.lane))
        }
    }
}
