//! CUPTI's continuous PC sampling. Once in each period every SM notes one warp's next instruction, and why it waits.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::Arc;

use foldhash::HashMap;
use warpcount_driver_api::cuda::Context;

use super::Cupti;
use super::block::call;
use crate::measure::error::{Error, Result};

/// This version, of CUDA 12.4, gave [`Place`] its present size.
const OLDEST_VERSION: u32 = 22;
const SAMPLING_PERIOD: c_int = 1;
const STALL_REASON: c_int = 2;
const HARDWARE_BUFFER_SIZE: c_int = 4;
const COLLECTION_MODE: c_int = 5;
const SAMPLING_DATA_BUFFER: c_int = 8;
const CONTINUOUS: u64 = 1;
/// `CUPTI_ACTIVITY_KIND_FUNCTION`.
const FUNCTION_RECORDS: c_int = 26;
const REASON_NAME_BYTES: usize = 128;
/// A reason's name follows this. Each has a namesake that ends in [`SUBSET`], and counts some of its samples again.
const REASON_PREFIX: &str = "smsp__pcsamp_warps_issue_stalled_";
const SUBSET: &str = "_not_issued";
/// It holds the samples that CUPTI's threads have yet to decode. A quarter of the default is enough for seconds of them.
const HARDWARE_BUFFER_BYTES: u64 = 128 << 20;
/// The places that one call fetches, and those that CUPTI can hand over as sampling ends. It drops any more.
const PLACES_PER_FETCH: usize = 1 << 12;
const PLACES_AT_THE_END: usize = 1 << 15;

/// `CUpti_PCSamplingConfigurationInfo`.
#[repr(C)]
struct Attribute {
    kind: c_int,
    status: c_int,
    value: [u64; 3],
}

/// `CUpti_PCSamplingStallReason`.
#[repr(C)]
struct ReasonCount {
    reason: u32,
    samples: u32,
}

/// `CUpti_PCSamplingPCData`.
#[repr(C)]
struct Place {
    _size: usize,
    checksum: u64,
    offset: u64,
    _function_index: [u32; 2],
    function: *const c_char,
    count: usize,
    reasons: *mut ReasonCount,
    _correlation: u32,
}

/// `CUpti_PCSamplingData`. Its counts are of the samples since it was last filled.
#[repr(C)]
struct Data {
    size: usize,
    room: usize,
    taken: u64,
    _dropped: u64,
    filled: usize,
    remaining: usize,
    _range: u64,
    places: *mut Place,
    in_foreign_code: u64,
    _is_full: u8,
}

/// Room for samples. CUPTI's threads may write to it at any time, so all of it is behind raw pointers.
struct Buffer {
    data: *mut Data,
    places: *mut [Place],
}

// SAFETY: the buffer owns its memory, and CUPTI may be called from any thread.
unsafe impl Send for Buffer {}

/// The samples that one or more fetches have brought.
#[derive(Default)]
pub struct Batch {
    /// All that the hardware took, including those that were then dropped.
    pub taken: u64,
    /// The samples in code that is no kernel of the program's: the driver's own, and CUPTI's at each kernel's start and end.
    pub in_foreign_code: u64,
    /// Whether the hardware's buffer ran over, so that an unknown number of samples is missing.
    pub has_overflowed: bool,
    pub functions: Vec<FunctionSamples>,
}

pub struct FunctionSamples {
    pub name: String,
    /// It is the checksum of its cubin, as [`Cupti::checksum`] gives it.
    pub checksum: u64,
    /// Each has an offset in the function's section, a reason such as `long_scoreboard`, and a number of samples.
    pub hits: Vec<(u64, Arc<str>, u32)>,
}

/// The sampling of one context. It must be [closed](Self::close) before the context ends.
pub struct Session {
    cupti: &'static Cupti,
    pub context: Context,
    /// The ordinal of the context's device.
    pub device: u32,
    /// The key is CUPTI's number for the reason.
    reasons: HashMap<u32, Arc<str>>,
    fetched: Buffer,
    /// CUPTI keeps samples here until they are fetched, so it may be freed only once the session is closed.
    staging: &'static mut Buffer,
}

impl Cupti {
    /// Gives the number by which samples name this cubin.
    pub fn checksum(&self, cubin: &[u8]) -> Result<u64> {
        // It is a `CUpti_GetCubinCrcParams`.
        let mut block = [size_of::<[u64; 4]>(), cubin.len(), cubin.as_ptr().expose_provenance(), 0];
        // SAFETY: as in cupti_pcsampling.h.
        unsafe { self.cuptiGetCubinCrc(block.as_mut_ptr().cast()) }.map(|()| block[3] as u64)
    }

    /// Gives the reasons to sample, by their numbers, and how many CUPTI knows in all.
    fn stall_reasons(&self, context: Context) -> Result<(HashMap<u32, Arc<str>>, usize)> {
        let mut count = 0;
        // SAFETY: as in cupti_pcsampling.h.
        unsafe {
            call!(self, cuptiPCSamplingGetNumStallReasons { context: Context = context, count: *mut usize = &raw mut count })
        }?;
        let mut numbers = vec![0; count];
        let mut names = vec![[0u8; REASON_NAME_BYTES]; count];
        let mut pointers = Vec::from_iter(names.iter_mut().map(|name| name.as_mut_ptr()));
        if count > 0 {
            // SAFETY: as in cupti_pcsampling.h; both lists have room for `count`.
            unsafe {
                call!(self, cuptiPCSamplingGetStallReasons {
                    context: Context = context, count: usize = count, numbers: *mut u32 = numbers.as_mut_ptr(),
                    names: *mut *mut u8 = pointers.as_mut_ptr(),
                })
            }?;
        }
        let reason = |(number, name): (u32, &[u8; REASON_NAME_BYTES])| {
            let name = CStr::from_bytes_until_nul(name).ok()?.to_str().ok()?.strip_prefix(REASON_PREFIX)?;
            (!name.ends_with(SUBSET)).then(|| (number, name.into()))
        };
        let reasons: HashMap<_, _> = numbers.into_iter().zip(&names).filter_map(reason).collect();
        if reasons.is_empty() { Err(Error::NoSampling) } else { Ok((reasons, count)) }
    }

    fn stop_sampling(&self, context: Context) -> Result<()> {
        // SAFETY: as in cupti_pcsampling.h.
        unsafe { call!(self, cuptiPCSamplingDisable { context: Context = context }) }.map(drop)
    }
}

impl Session {
    /// Each SM will take a sample in every 2 to the power of `period` cycles.
    pub fn open(cupti: &'static Cupti, context: Context, device: u32, period: u32) -> Result<Self> {
        cupti.load_companion();
        let mut version = 0;
        // SAFETY: as in cupti_version.h and cupti_pcsampling.h.
        unsafe {
            cupti.cuptiGetVersion(&raw mut version)?;
            if version < OLDEST_VERSION {
                return Err(Error::TooOld("suitable PC sampling"));
            }
            call!(cupti, cuptiPCSamplingEnable { context: Context = context })?;
        }
        Self::configure(cupti, context, device, period).inspect_err(|_| _ = cupti.stop_sampling(context))
    }

    fn configure(cupti: &'static Cupti, context: Context, device: u32, period: u32) -> Result<Self> {
        let (reasons, known) = cupti.stall_reasons(context)?;
        let mut numbers = Vec::from_iter(reasons.keys().copied());
        let staging = Box::leak(Box::new(Buffer::new(PLACES_AT_THE_END, known)));
        let attribute = |kind, first, second| Attribute { kind, status: 0, value: [first, second, 0] };
        let mut attributes = [
            attribute(SAMPLING_PERIOD, period.into(), 0),
            attribute(STALL_REASON, numbers.len() as u64, numbers.as_mut_ptr().expose_provenance() as u64),
            attribute(COLLECTION_MODE, CONTINUOUS, 0),
            attribute(SAMPLING_DATA_BUFFER, staging.data.expose_provenance() as u64, 0),
            attribute(HARDWARE_BUFFER_SIZE, HARDWARE_BUFFER_BYTES, 0),
        ];
        // SAFETY: as in cupti_pcsampling.h. The buffer stays until sampling has stopped.
        unsafe {
            call!(cupti, cuptiPCSamplingSetConfigurationAttribute {
                context: Context = context, count: usize = attributes.len(),
                attributes: *mut Attribute = attributes.as_mut_ptr(),
            })
        }?;
        Ok(Self { cupti, context, device, fetched: Buffer::new(PLACES_PER_FETCH, known), reasons, staging })
    }

    /// Makes CUPTI note the separate functions (`-G`, `-rdc`) of the modules that are loaded from now on. Otherwise it takes
    /// the samples in them for the driver's. It does so only while it writes records of functions, which nobody reads.
    pub fn place_separate_functions(&self) -> Result<()> {
        // SAFETY: as in cupti_activity.h. The timer has lent CUPTI its buffers.
        unsafe { self.cupti.cuptiActivityEnableContext(self.context, FUNCTION_RECORDS) }
    }

    /// Adds the samples that CUPTI has decoded to the batch. It does not wait for the device.
    pub fn fetch(&mut self, batch: &mut Batch) -> Result<()> {
        loop {
            // SAFETY: as in cupti_pcsampling.h. CUPTI is done with this buffer when the call returns.
            let has_more = unsafe {
                let fetched = call!(self.cupti, cuptiPCSamplingGetData {
                    context: Context = self.context, data: *mut Data = self.fetched.data,
                });
                if let Err(Error::Full) = fetched {
                    batch.has_overflowed = true;
                    return Ok(());
                }
                fetched?;
                self.fetched.empty_into(batch, &self.reasons)
            };
            if !has_more {
                return Ok(());
            }
        }
    }

    /// Stops sampling, and adds all samples that are left to the batch. It may wait for the device.
    pub fn close(mut self, batch: &mut Batch) -> Result<()> {
        let fetched = self.fetch(batch);
        // A module that loads with those records on and sampling off never gets a sample placed, even in its kernels.
        // SAFETY: as in cupti_activity.h. It fails if they were never on.
        let _ = unsafe { self.cupti.cuptiActivityDisableContext(self.context, FUNCTION_RECORDS) };
        self.cupti.stop_sampling(self.context)?;
        // SAFETY: CUPTI's threads have ended, and the buffer was leaked from a box.
        unsafe { Box::from_raw(self.staging).empty_into(batch, &self.reasons) };
        fetched
    }
}

impl Buffer {
    fn new(room: usize, reason_count: usize) -> Self {
        // SAFETY: all zeros are a valid value of these structures.
        unsafe {
            // CUPTI moves samples between our buffers and does not say how, so each place has an allocation of its own.
            let reasons = || libc::calloc(reason_count, size_of::<ReasonCount>()).cast::<ReasonCount>();
            let places = (0..room).map(|_| Place { reasons: reasons(), ..std::mem::zeroed() });
            let places: Box<[Place]> = places.take_while(|place| !place.reasons.is_null()).collect();
            let room = places.len();
            let places = Box::into_raw(places);
            let data = Data { size: size_of::<Data>(), room, places: places.cast(), ..std::mem::zeroed() };
            Self { data: Box::into_raw(Box::new(data)), places }
        }
    }

    /// Gives whether CUPTI has more.
    ///
    /// # Safety
    /// CUPTI is not writing to the buffer.
    unsafe fn empty_into(&mut self, batch: &mut Batch, reasons: &HashMap<u32, Arc<str>>) -> bool {
        // SAFETY: the caller's promise. A function's name is a string that CUPTI shares and we never free.
        unsafe {
            let data = &mut *self.data;
            let mut functions = HashMap::default();
            let places = (*self.places).iter().take(data.filled);
            for place in places.filter(|place| !place.function.is_null()) {
                let index = *functions.entry((place.function, place.checksum)).or_insert_with(|| {
                    let name = CStr::from_ptr(place.function).to_string_lossy().into_owned();
                    batch.functions.push(FunctionSamples { name, checksum: place.checksum, hits: Vec::new() });
                    batch.functions.len() - 1
                });
                let counts = &*ptr::slice_from_raw_parts(place.reasons, place.count.min(reasons.len()));
                let hit = |it: &ReasonCount| Some((place.offset, Arc::clone(reasons.get(&it.reason)?), it.samples));
                batch.functions[index].hits.extend(counts.iter().filter(|it| it.samples > 0).filter_map(hit));
            }
            batch.taken += std::mem::take(&mut data.taken);
            batch.in_foreign_code += std::mem::take(&mut data.in_foreign_code);
            std::mem::take(&mut data.filled) > 0 && std::mem::take(&mut data.remaining) > 0
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: both came from boxes and the lists from `calloc`, and CUPTI is done with a buffer that is dropped.
        unsafe {
            Box::from_raw(self.places).iter().for_each(|place| libc::free(place.reasons.cast()));
            drop(Box::from_raw(self.data));
        }
    }
}
