//! The last error, and the names and descriptions of errors.

use std::ffi::{CStr, c_char};

use warpcount_inject::cuda::Status;

use super::entry::{Entry, LAST_ERROR};
use crate::error::Result;
use crate::foreign::Out;

/// The code, the runtime's name, the driver's if it has one, and the text that programs expect to see. These are the
/// errors that we return, and those that programs commonly raise themselves.
#[rustfmt::skip]
const ERRORS: &[(i32, &CStr, &CStr, &CStr)] = &[
    (0, c"cudaSuccess", c"CUDA_SUCCESS", c"no error"),
    (1, c"cudaErrorInvalidValue", c"CUDA_ERROR_INVALID_VALUE", c"invalid argument"),
    (2, c"cudaErrorMemoryAllocation", c"CUDA_ERROR_OUT_OF_MEMORY", c"out of memory"),
    (3, c"cudaErrorInitializationError", c"CUDA_ERROR_NOT_INITIALIZED", c"initialization error"),
    (4, c"cudaErrorCudartUnloading", c"CUDA_ERROR_DEINITIALIZED", c"driver shutting down"),
    (9, c"cudaErrorInvalidConfiguration", c"", c"invalid configuration argument"),
    (12, c"cudaErrorInvalidPitchValue", c"", c"invalid pitch argument"),
    (13, c"cudaErrorInvalidSymbol", c"", c"invalid device symbol"),
    (17, c"cudaErrorInvalidDevicePointer", c"", c"invalid device pointer"),
    (21, c"cudaErrorInvalidMemcpyDirection", c"", c"invalid copy direction for memcpy"),
    (35, c"cudaErrorInsufficientDriver", c"", c"CUDA driver version is insufficient for CUDA runtime version"),
    (46, c"cudaErrorDevicesUnavailable", c"CUDA_ERROR_DEVICE_UNAVAILABLE",
        c"CUDA-capable device(s) is/are busy or unavailable"),
    (52, c"cudaErrorMissingConfiguration", c"", c"__global__ function call is not configured"),
    (98, c"cudaErrorInvalidDeviceFunction", c"", c"invalid device function"),
    (100, c"cudaErrorNoDevice", c"CUDA_ERROR_NO_DEVICE", c"no CUDA-capable device is detected"),
    (101, c"cudaErrorInvalidDevice", c"CUDA_ERROR_INVALID_DEVICE", c"invalid device ordinal"),
    (200, c"cudaErrorInvalidKernelImage", c"CUDA_ERROR_INVALID_IMAGE", c"device kernel image is invalid"),
    (201, c"cudaErrorDeviceUninitialized", c"CUDA_ERROR_INVALID_CONTEXT", c"invalid device context"),
    (209, c"cudaErrorNoKernelImageForDevice", c"CUDA_ERROR_NO_BINARY_FOR_GPU",
        c"no kernel image is available for execution on the device"),
    (215, c"cudaErrorUnsupportedLimit", c"CUDA_ERROR_UNSUPPORTED_LIMIT",
        c"limit is not supported on this architecture"),
    (217, c"cudaErrorPeerAccessUnsupported", c"CUDA_ERROR_PEER_ACCESS_UNSUPPORTED",
        c"peer access is not supported between these two devices"),
    (218, c"cudaErrorInvalidPtx", c"CUDA_ERROR_INVALID_PTX", c"a PTX JIT compilation failed"),
    (301, c"cudaErrorFileNotFound", c"CUDA_ERROR_FILE_NOT_FOUND", c"file not found"),
    (400, c"cudaErrorInvalidResourceHandle", c"CUDA_ERROR_INVALID_HANDLE", c"invalid resource handle"),
    (401, c"cudaErrorIllegalState", c"CUDA_ERROR_ILLEGAL_STATE",
        c"the operation cannot be performed in the present state"),
    (500, c"cudaErrorSymbolNotFound", c"CUDA_ERROR_NOT_FOUND", c"named symbol not found"),
    (600, c"cudaErrorNotReady", c"CUDA_ERROR_NOT_READY", c"device not ready"),
    (700, c"cudaErrorIllegalAddress", c"CUDA_ERROR_ILLEGAL_ADDRESS", c"an illegal memory access was encountered"),
    (701, c"cudaErrorLaunchOutOfResources", c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
        c"too many resources requested for launch"),
    (702, c"cudaErrorLaunchTimeout", c"CUDA_ERROR_LAUNCH_TIMEOUT", c"the launch timed out and was terminated"),
    (704, c"cudaErrorPeerAccessAlreadyEnabled", c"CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED",
        c"peer access is already enabled"),
    (705, c"cudaErrorPeerAccessNotEnabled", c"CUDA_ERROR_PEER_ACCESS_NOT_ENABLED", c"peer access has not been enabled"),
    (710, c"cudaErrorAssert", c"CUDA_ERROR_ASSERT", c"device-side assert triggered"),
    (712, c"cudaErrorHostMemoryAlreadyRegistered", c"CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
        c"part or all of the requested memory range is already mapped"),
    (713, c"cudaErrorHostMemoryNotRegistered", c"CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED",
        c"pointer does not correspond to a registered memory region"),
    (715, c"cudaErrorIllegalInstruction", c"CUDA_ERROR_ILLEGAL_INSTRUCTION", c"an illegal instruction was encountered"),
    (716, c"cudaErrorMisalignedAddress", c"CUDA_ERROR_MISALIGNED_ADDRESS", c"misaligned address"),
    (719, c"cudaErrorLaunchFailure", c"CUDA_ERROR_LAUNCH_FAILED", c"unspecified launch failure"),
    (720, c"cudaErrorCooperativeLaunchTooLarge", c"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
        c"too many blocks in cooperative launch"),
    (800, c"cudaErrorNotPermitted", c"CUDA_ERROR_NOT_PERMITTED", c"operation not permitted"),
    (801, c"cudaErrorNotSupported", c"CUDA_ERROR_NOT_SUPPORTED", c"operation not supported"),
    (900, c"cudaErrorStreamCaptureUnsupported", c"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
        c"operation not permitted when stream is capturing"),
    (901, c"cudaErrorStreamCaptureInvalidated", c"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
        c"operation failed due to a previous error during capture"),
    (902, c"cudaErrorStreamCaptureMerge", c"CUDA_ERROR_STREAM_CAPTURE_MERGE",
        c"operation would result in a merge of separate capture sequences"),
    (903, c"cudaErrorStreamCaptureUnmatched", c"CUDA_ERROR_STREAM_CAPTURE_UNMATCHED",
        c"capture was not ended in the same stream as it began"),
    (904, c"cudaErrorStreamCaptureUnjoined", c"CUDA_ERROR_STREAM_CAPTURE_UNJOINED",
        c"capturing stream has unjoined work"),
    (905, c"cudaErrorStreamCaptureIsolation", c"CUDA_ERROR_STREAM_CAPTURE_ISOLATION",
        c"dependency created on uncaptured work in another stream"),
    (906, c"cudaErrorStreamCaptureImplicit", c"CUDA_ERROR_STREAM_CAPTURE_IMPLICIT",
        c"operation would make the legacy stream depend on a capturing blocking stream"),
    (907, c"cudaErrorCapturedEvent", c"CUDA_ERROR_CAPTURED_EVENT",
        c"operation not permitted on an event last recorded in a capturing stream"),
    (910, c"cudaErrorGraphExecUpdateFailure", c"CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE",
        c"the graph update was not performed because it included changes which violated constraints specific to instantiated graph update"),
    (912, c"cudaErrorInvalidClusterSize", c"CUDA_ERROR_INVALID_CLUSTER_SIZE",
        c"a kernel launch error has occurred due to cluster misconfiguration"),
    (999, c"cudaErrorUnknown", c"CUDA_ERROR_UNKNOWN", c"unknown error"),
];

const UNKNOWN: &CStr = c"unrecognized error code";

fn find(status: Status) -> Option<&'static (i32, &'static CStr, &'static CStr, &'static CStr)> {
    ERRORS.iter().find(|error| error.0 == status.0)
}

extern "C" fn name(status: Status) -> *const c_char {
    find(status).map_or(UNKNOWN, |error| error.1).as_ptr()
}

extern "C" fn description(status: Status) -> *const c_char {
    find(status).map_or(UNKNOWN, |error| error.3).as_ptr()
}

extern "C" fn take_last() -> Status {
    LAST_ERROR.replace(Status::SUCCESS)
}

extern "C" fn peek_at_last() -> Status {
    LAST_ERROR.get()
}

/// Those whose result says nothing about the call itself.
pub fn irregular() -> Vec<Entry> {
    vec![
        Entry { name: "cudaGetErrorName", since: 0, address: name as *const () },
        Entry { name: "cudaGetErrorString", since: 0, address: description as *const () },
        Entry { name: "cudaGetLastError", since: 0, address: take_last as *const () },
        Entry { name: "cudaPeekAtLastError", since: 0, address: peek_at_last as *const () },
    ]
}

fn driver_text(status: Status, out: Out<*const c_char>, describe: bool) -> Result {
    let text = find(status).filter(|error| !error.2.is_empty()).map(|error| if describe { error.3 } else { error.2 });
    out.set(text.map_or(std::ptr::null(), CStr::as_ptr))?;
    Ok(text.map(drop).ok_or(Status::INVALID_VALUE)?)
}

entry_points! { entries, anytime, call;
    [] [cuGetErrorName] (status: Status, out: Out<*const c_char>) => driver_text(status, out, false);
    [] [cuGetErrorString] (status: Status, out: Out<*const c_char>) => driver_text(status, out, true);
}
