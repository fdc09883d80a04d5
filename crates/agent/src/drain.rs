//! The kernel that follows each twin and empties its counters. Its code is in `drain.ptx`.

use warpcount_inject::cuda::{Function, Stream};
use warpcount_instrument::Twin;

use crate::driver::{self, Address};
use crate::error::Result;
use crate::ring::{self, Ring};

const PTX: &str = concat!(include_str!("drain.ptx"), "\0");
pub const THREADS: u32 = 256;
/// Enough blocks to fill the device; more would only queue to count themselves.
const MOST_BLOCKS_PER_SM: u32 = 8;
pub const CURSOR_BYTES: u64 = 16;

pub struct Drain {
    pub function: Function,
    /// SMs are numbered below this.
    pub sm_limit: u32,
    cursor: Address,
    ring: Address,
}

/// The shape and the parameters of one drain.
pub struct DrainLaunch {
    pub grid: [u32; 2],
    pub values: [u64; 7],
}

impl Drain {
    /// Loads the kernel into the current context, and waits for the device once.
    pub fn new(ring: &Ring, cursor: Address) -> Result<Self> {
        let module = driver::load_module(PTX.as_bytes())?;
        let function = driver::module_function(module, "warpcount_drain")?;
        let ask = driver::module_function(module, "warpcount_sm_limit")?;
        driver::on_own_stream(|stream| {
            driver::clear(cursor, CURSOR_BYTES, stream)?;
            driver::launch(ask, [1, 1], 1, stream, [ring.answer_address()])
        })?;
        Ok(Self { function, sm_limit: ring.answer() as u32, cursor, ring: ring.address() })
    }

    /// The bytes of a twin's counters and of the room that the drain works in.
    pub fn slot_bytes(&self, twin: &Twin) -> u64 {
        let (sms, stride) = (u64::from(self.sm_limit), u64::from(twin.stride()));
        sms * stride + 16 + sms * 24 + stride + stride / 2
    }

    pub fn describe(&self, twin: &Twin, counters: Address, weights: Address, tag: u64) -> DrainLaunch {
        let cells = twin.stride() / 8;
        DrainLaunch {
            grid: [cells.div_ceil(THREADS).min(MOST_BLOCKS_PER_SM), self.sm_limit],
            values: [counters, cells.into(), weights, self.cursor, self.ring, ring::WORDS as u64, tag],
        }
    }

    pub fn launch(&self, launch: &DrainLaunch, stream: Stream) -> Result<()> {
        driver::launch(self.function, launch.grid, THREADS, stream, launch.values)
    }
}
