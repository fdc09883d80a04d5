//! CUPTI, loaded at run time, and the table of its functions that we call.
//!
//! A function that a version lacks is an error only when it is called. The library is never unloaded.

pub mod activity;
mod block;
pub mod profiler;
pub mod sampling;

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};

use warpcount_driver_api::cuda::Context;

use super::error::{Error, Result};
use crate::driver;
use crate::symbol::real_dlsym;

/// The CUDA releases whose CUPTI is known, the latest first.
const RELEASES: [u32; 2] = [13, 12];
/// CUPTI opens it by its bare name, which the loader finds only if it is loaded or on the search path.
const COMPANION: &str = "libnvperf_host.so";

const CUPTI_ERROR_OUT_OF_MEMORY: c_int = 8;
const HARDWARE_BUSY: c_int = 26;
const INSUFFICIENT_PRIVILEGES: c_int = 35;
const MULTIPLE_SUBSCRIBERS: c_int = 39;
const VIRTUALIZED_INSUFFICIENT_PRIVILEGES: c_int = 40;

/// A `CUpti_SubscriberHandle`.
pub type Subscriber = usize;
pub type Callback = unsafe extern "C" fn(user: *mut c_void, domain: c_int, id: u32, data: *const c_void);
type Lend = unsafe extern "C" fn(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize);
type GiveBack = unsafe extern "C" fn(context: usize, stream: u32, buffer: *mut u8, size: usize, filled: usize);

/// `CUpti_SubscriberParams`.
#[repr(C)]
struct Subscription {
    size: usize,
    name: *const c_char,
    holder: *mut u8,
    holder_size: usize,
}

/// Defines [`Cupti`], with a method for each function that turns its status into a result.
macro_rules! table {
    ($($name:ident($($parameter:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Cupti {
            result_string: Option<unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int>,
            $($name: Option<unsafe extern "C" fn($($type),*) -> c_int>,)*
        }

        // The types of the transmutations are those of the fields.
        #[allow(non_snake_case, clippy::missing_transmute_annotations)]
        impl Cupti {
            fn resolve(library: NonNull<c_void>) -> Self {
                // SAFETY: the library is open, names end with a zero, and the signatures are those of CUPTI's headers.
                unsafe {
                    let find = |name: &str| real_dlsym()(library.as_ptr(), name.as_ptr().cast());
                    Self {
                        result_string: std::mem::transmute(find("cuptiGetResultString\0")),
                        $($name: std::mem::transmute(find(concat!(stringify!($name), "\0"))),)*
                    }
                }
            }

            $(unsafe fn $name(&self, $($parameter: $type),*) -> Result<()> {
                let function = self.$name.ok_or(Error::TooOld(stringify!($name)))?;
                // SAFETY: the caller keeps the function's contract.
                self.judge(stringify!($name), unsafe { function($($parameter),*) })
            })*
        }
    };
}

table! {
    cuptiSubscribe(subscriber: *mut Subscriber, callback: Callback, user: *mut c_void);
    cuptiSubscribe_v2(subscriber: *mut Subscriber, callback: Callback, user: *mut c_void, more: *mut Subscription);
    cuptiGetCallbackName(domain: c_int, id: u32, name: *mut *const c_char);
    cuptiEnableCallback(enable: u32, subscriber: Subscriber, domain: c_int, id: u32);
    cuptiGetVersion(version: *mut u32);

    cuptiActivityRegisterCallbacks(lend: Lend, give_back: GiveBack);
    cuptiActivityEnable(kind: c_int);
    cuptiActivityEnableContext(context: Context, kind: c_int);
    cuptiActivityDisableContext(context: Context, kind: c_int);
    cuptiActivityFlushAll(flags: u32);
    cuptiActivityGetNextRecord(buffer: *mut u8, filled: usize, record: *mut *const c_int);

    cuptiGetCubinCrc(block: *mut c_void);
    cuptiPCSamplingEnable(block: *mut c_void);
    cuptiPCSamplingDisable(block: *mut c_void);
    cuptiPCSamplingGetNumStallReasons(block: *mut c_void);
    cuptiPCSamplingGetStallReasons(block: *mut c_void);
    cuptiPCSamplingSetConfigurationAttribute(block: *mut c_void);
    cuptiPCSamplingGetData(block: *mut c_void);

    cuptiProfilerInitialize(block: *mut c_void);
    cuptiDeviceGetChipName(block: *mut c_void);
    cuptiProfilerGetCounterAvailability(block: *mut c_void);
    cuptiProfilerHostInitialize(block: *mut c_void);
    cuptiProfilerHostDeinitialize(block: *mut c_void);
    cuptiProfilerHostConfigAddMetrics(block: *mut c_void);
    cuptiProfilerHostGetConfigImageSize(block: *mut c_void);
    cuptiProfilerHostGetConfigImage(block: *mut c_void);
    cuptiProfilerHostGetNumOfPasses(block: *mut c_void);
    cuptiProfilerHostEvaluateToGpuValues(block: *mut c_void);
    cuptiRangeProfilerEnable(block: *mut c_void);
    cuptiRangeProfilerDisable(block: *mut c_void);
    cuptiRangeProfilerGetCounterDataSize(block: *mut c_void);
    cuptiRangeProfilerCounterDataImageInitialize(block: *mut c_void);
    cuptiRangeProfilerSetConfig(block: *mut c_void);
    cuptiRangeProfilerStart(block: *mut c_void);
    cuptiRangeProfilerStop(block: *mut c_void);
    cuptiRangeProfilerDecodeData(block: *mut c_void);
    cuptiRangeProfilerGetCounterDataInfo(block: *mut c_void);
}

impl Cupti {
    /// A copy that the program has loaded comes first, because two in one process would compete. Then comes the first
    /// of `candidates` that is not too new for the driver.
    pub fn load(candidates: &[PathBuf]) -> Result<&'static Self> {
        let name = |release: &u32| PathBuf::from(format!("libcupti.so.{release}"));
        let driver = driver::version()? / 1000;
        let too_new: Vec<_> = RELEASES.iter().filter(|&&release| release > driver).map(name).collect();
        let suits = |path: &&PathBuf| !too_new.iter().any(|name| path.ends_with(name));
        let library = match RELEASES.iter().find_map(|release| open(&name(release), libc::RTLD_NOLOAD).ok()) {
            Some(loaded) => loaded,
            None => open(candidates.iter().find(suits).ok_or(Error::Missing)?, 0)?,
        };
        let cupti = Box::leak(Box::new(Self::resolve(library)));
        log::info!("CUPTI is {:?}", cupti.path().unwrap_or(Path::new("of unknown origin")));
        Ok(cupti)
    }

    /// Claims CUPTI for this process. `callback` hears nothing until a domain is enabled.
    pub fn subscribe(&self, callback: Callback) -> Result<Subscriber> {
        let mut subscriber = 0;
        let mut holder = [0; 256];
        let size = size_of::<Subscription>();
        let name = c"warpcount".as_ptr();
        let mut more = Subscription { size, name, holder: holder.as_mut_ptr(), holder_size: holder.len() - 1 };
        // SAFETY: as in cupti_callbacks.h; the holder's name keeps its last zero.
        let result = unsafe {
            match self.cuptiSubscribe_v2(&raw mut subscriber, callback, ptr::null_mut(), &raw mut more) {
                Err(Error::TooOld(_)) => self.cuptiSubscribe(&raw mut subscriber, callback, ptr::null_mut()),
                result => result,
            }
        };
        let named = CStr::from_bytes_until_nul(&holder).unwrap_or_default().to_string_lossy();
        match result {
            // Before CUDA 13 CUPTI names nobody, but NVIDIA's tools enter a process through this variable.
            Err(Error::Held(_)) if named.is_empty() => Err(Error::Held(std::env::var("CUDA_INJECTION64_PATH").ok())),
            Err(Error::Held(_)) => Err(Error::Held(Some(named.trim_start_matches("CUPTI for ").to_owned()))),
            result => result.map(|()| subscriber),
        }
    }

    /// Loads the library that reading counters needs from beside CUPTI. If it is not there it may be on the search path,
    /// and otherwise CUPTI reports it.
    fn load_companion(&self) {
        let _ = self.path().map(|own| open(&own.with_file_name(COMPANION), 0));
    }

    fn path(&self) -> Option<&Path> {
        // SAFETY: `dladdr` only compares addresses, and the name lives as long as the library.
        let name = unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            let address = self.result_string? as *const c_void;
            (libc::dladdr(address, &raw mut found) != 0).then(|| CStr::from_ptr(found.dli_fname))
        };
        Some(Path::new(OsStr::from_bytes(name?.to_bytes())))
    }

    fn judge(&self, call: &'static str, status: c_int) -> Result<()> {
        Err(match status {
            0 => return Ok(()),
            CUPTI_ERROR_OUT_OF_MEMORY => Error::Full,
            HARDWARE_BUSY => Error::Busy,
            INSUFFICIENT_PRIVILEGES | VIRTUALIZED_INSUFFICIENT_PRIVILEGES => Error::Permission,
            MULTIPLE_SUBSCRIBERS => Error::Held(None),
            _ => {
                let mut name = ptr::null();
                // SAFETY: as in cupti_result.h; the name is a static string.
                let name = unsafe {
                    let is_named = self.result_string.is_some_and(|function| function(status, &raw mut name) == 0);
                    (is_named && !name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
                };
                Error::Cupti { call, status: name.unwrap_or_else(|| format!("error {status}")) }
            }
        })
    }
}

fn open(path: &Path, flags: c_int) -> Result<NonNull<c_void>> {
    let path = CString::new(path.as_os_str().as_bytes()).map_err(|_| Error::Missing)?;
    // SAFETY: the libraries are NVIDIA's or the user's own choice, and `dlerror` gives a string or null.
    unsafe {
        NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | flags)).ok_or_else(|| {
            let reason = NonNull::new(libc::dlerror()).map(|reason| CStr::from_ptr(reason.as_ptr()));
            Error::Unloadable(reason.unwrap_or_default().to_string_lossy().into_owned())
        })
    }
}
