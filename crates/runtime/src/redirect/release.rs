//! The release of the program's CUDA 13 runtime, such as 13050 for 13.5, which our `cudaRuntimeGetVersion` must give.
//!
//! The runtime's own function cannot be asked, since it starts NVIDIA's driver first. So its public functions tell.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::api::CUDA_13;

/// A function that each release brought. 13.4 and 13.5 have the same ones, and both count as the later.
const MARKS: [(&str, u32); 4] = [
    ("cudaGraphGetId", 13010),
    ("cudaFuncGetParamCount", 13020),
    ("cudaStreamBeginRecaptureToGraph", 13030),
    ("cudaMemGetLocationInfo", 13050),
];

static LATEST: AtomicU32 = AtomicU32::new(CUDA_13);

/// That of the latest runtime in the process.
pub fn runtime_release() -> u32 {
    LATEST.load(Ordering::Relaxed)
}

/// `has` says whether a runtime has the function of a name.
pub fn note(has: impl Fn(&str) -> bool) {
    for (_, release) in MARKS.into_iter().filter(|(name, _)| has(name)) {
        LATEST.fetch_max(release, Ordering::Relaxed);
    }
}
