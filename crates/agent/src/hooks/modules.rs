//! Every call that loads or unloads code, or that would let a twin differ from its kernel or show.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;

use warpcount_driver_api::cuda::{Function, Library, Module, Status};
use warpcount_driver_api::image_bytes;

use super::caller::is_called_by;
use super::wrapper::{after, hooks};
use crate::agent::Agent;
use crate::driver::call::call;
use crate::driver::{self, JitOptions};
use crate::error::{Error, Result, status_name};
use crate::measure::meter::Meter;
use crate::modules::image::{Image, Reach};
use crate::modules::kernel::TWIN_MARK;

type Values = *mut *mut c_void;

hooks! {
    cuModuleLoadData @ 2000, cuModuleLoadFatBinary @ 2000 (module: *mut usize, image: *const c_void) |agent, real| {
        let ours = Image::from_pointer(agent, image, Reach::Context, &JitOptions::default());
        load(agent, module, ours, |bytes| load_module(module, bytes), || real(module, image))
    };
    cuModuleLoadDataEx @ 2010 (module: *mut usize, image: *const c_void, count: u32, keys: *mut c_int, values: Values) |agent, real| {
        let ours = Image::from_pointer(agent, image, Reach::Context, &JitOptions::new(count, keys, values));
        let with = |image| real(module, image, count, keys, values);
        load(agent, module, ours, with, || with(image))
    };
    cuModuleLoad @ 2000 (module: *mut usize, path: *const c_char) |agent, real| {
        let ours = Image::from_file(agent, path, Reach::Context, &JitOptions::default());
        load(agent, module, ours, |bytes| load_module(module, bytes), || real(module, path))
    };
    cuLibraryLoadData @ 12000
    (library: *mut usize, image: *const c_void, keys: *mut c_int, values: Values, count: u32, own_keys: *mut c_int, own_values: Values, own_count: u32)
    |agent, real| {
        let ours = Image::from_pointer(agent, image, Reach::Process, &JitOptions::new(count, keys, values));
        let with = |image| real(library, image, keys, values, count, own_keys, own_values, own_count);
        load(agent, library, ours, with, || with(image))
    };
    cuLibraryLoadFromFile @ 12000
    (library: *mut usize, path: *const c_char, keys: *mut c_int, values: Values, count: u32, own_keys: *mut c_int, own_values: Values, own_count: u32)
    |agent, real| {
        let ours = Image::from_file(agent, path, Reach::Process, &JitOptions::new(count, keys, values));
        let with = |image| {
            status_of(call!(cuLibraryLoadData(
                library => *mut usize, image => *const c_void, keys => *mut c_int, values => Values, count => u32,
                own_keys => *mut c_int, own_values => Values, own_count => u32,
            )))
        };
        load(agent, library, ours, with, || real(library, path, keys, values, count, own_keys, own_values, own_count))
    };
    cuModuleUnload @ 2000, cuLibraryUnload @ 12000 (handle: usize) |agent, real| agent.unload(handle, || real(handle));

    cuModuleGetFunction @ 2000 (function: *mut Function, module: Module, name: *const c_char) |agent, real|
        after(real(function, module, name), || load_twin(agent, *function));
    cuKernelGetFunction @ 12000 (function: *mut Function, kernel: Function) |agent, real| {
        agent.prepare_meter();
        after(real(function, kernel), || load_twin(agent, kernel))
    };
    cuLibraryGetKernel @ 12000 (kernel: *mut Function, library: Library, name: *const c_char) |agent, real| {
        agent.prepare_meter();
        real(kernel, library, name)
    };
    cuLibraryGetModule @ 12000 (module: *mut Module, library: Library) |agent, real| {
        agent.prepare_meter();
        real(module, library)
    };
    cuFuncLoad @ 12040 (function: Function) |agent, real| after(real(function), || load_twin(agent, function));
    cuFuncGetAttribute @ 2020 (value: *mut c_int, attribute: c_int, function: Function) |agent, real|
        after(real(value, attribute, function), || load_twin(agent, function));
    cuKernelGetAttribute @ 12000 (value: *mut c_int, attribute: c_int, kernel: Function, device: c_int) |agent, real|
        after(real(value, attribute, kernel, device), || load_twin(agent, kernel));

    cuFuncSetAttribute @ 9000 (function: Function, attribute: c_int, value: c_int) |agent, real|
        after(real(function, attribute, value), || agent.modules.preferences.changed(function));
    cuKernelSetAttribute @ 12000 (attribute: c_int, value: c_int, kernel: Function, device: c_int) |agent, real|
        after(real(attribute, value, kernel, device), || agent.modules.preferences.changed(kernel));
    cuFuncSetCacheConfig @ 3000 (function: Function, config: c_int) |agent, real|
        after(real(function, config), || agent.modules.preferences.cache_config_changed(function, config));
    cuKernelSetCacheConfig @ 12000 (kernel: Function, config: c_int, device: c_int) |agent, real|
        after(real(kernel, config, device), || agent.modules.preferences.cache_config_changed(kernel, config));
    cuCtxSetCacheConfig @ 3020 (config: c_int) |agent, real|
        after(real(config), || agent.modules.preferences.context_cache_config_changed(config));

    cuModuleGetFunctionCount @ 12040 (count: *mut u32, module: Module) |_, real|
        after(real(count, module), || count_own(count, driver::module_functions(module)));
    cuLibraryGetKernelCount @ 12040 (count: *mut u32, library: Library) |_, real|
        after(real(count, library), || count_own(count, driver::library_kernels(library)));
    cuModuleEnumerateFunctions @ 12040 (list: *mut Function, room: u32, module: Module) |_, real|
        list_own(list, room, driver::module_functions(module)).unwrap_or_else(|| real(list, room, module));
    cuLibraryEnumerateKernels @ 12040 (list: *mut Function, room: u32, library: Library) |_, real|
        list_own(list, room, driver::library_kernels(library)).unwrap_or_else(|| real(list, room, library));
}

impl Image {
    /// # Safety
    /// `image` is as a load call takes it.
    unsafe fn from_pointer(agent: &Agent, image: *const c_void, reach: Reach, options: &JitOptions) -> Result<Self> {
        // SAFETY: the caller's promise.
        Image::new(&agent.modules.rewriter, unsafe { image_bytes(image) }?, reach, options)
    }

    /// # Safety
    /// `path` is null or a string.
    unsafe fn from_file(agent: &Agent, path: *const c_char, reach: Reach, options: &JitOptions) -> Result<Self> {
        // SAFETY: the caller's promise.
        let path = if path.is_null() { c"" } else { unsafe { CStr::from_ptr(path) } };
        let bytes = std::fs::read(OsStr::from_bytes(path.to_bytes())).map_err(|_| Error::NoCode)?;
        Image::new(&agent.modules.rewriter, &bytes, reach, options)
    }
}

fn status_of(result: Result<()>) -> Status {
    match result {
        Ok(()) => Status::SUCCESS,
        Err(Error::Driver { status, .. }) => status,
        Err(_) => Status::UNKNOWN,
    }
}

/// # Safety
/// The arguments are as `cuModuleLoadData` takes them.
unsafe fn load_module(module: *mut usize, image: *const c_void) -> Status {
    // SAFETY: the caller's promise.
    status_of(unsafe { call!(cuModuleLoadData(module => *mut usize, image => *const c_void)) })
}

/// Loads our image, or else the program's own.
///
/// # Safety
/// Each of the two loads writes `handle` if it succeeds.
unsafe fn load(
    agent: &Agent,
    handle: *mut usize,
    mut image: Result<Image>,
    ours: impl Fn(*const c_void) -> Status,
    theirs: impl FnOnce() -> Status,
) -> Status {
    agent.prepare_meter();
    let ours = |bytes: &[u8]| ours(bytes.as_ptr().cast());
    if image.as_ref().is_ok_and(Image::is_lone_kernel) && is_called_by(b"libcufft") {
        image = Err(Error::NoRoomForTwin);
    }
    let status = match image.as_ref().ok().and_then(Image::replacement).map(ours) {
        Some(Status::SUCCESS) => Status::SUCCESS,
        Some(status) => {
            image = Err(Error::Driver { call: "loading its rewritten module", status });
            theirs()
        }
        None => theirs(),
    };
    agent.meter().into_iter().for_each(Meter::code_changes);
    match &image {
        _ if status != Status::SUCCESS => log::warn!("the program's module did not load: {}", status_name(status)),
        Ok(image) => log::debug!("a module is loaded: {image}"),
        Err(reason) => log::info!("a module is loaded unchanged: {reason}"),
    }
    // SAFETY: the caller's promise.
    after(status, || agent.modules.registry.insert(unsafe { *handle }, image))
}

/// Loading code may wait for running kernels, so programs whose kernels wait for each other load them all beforehand,
/// with calls such as these. Their twins must be loaded as early.
fn load_twin(agent: &Agent, function: Function) {
    // A failure shows at the launch.
    let _ = driver::current_context().map(|context| agent.contexts.get(context)?.targets.get(function));
}

fn without_twins(all: Result<Vec<Function>>) -> Option<Vec<Function>> {
    let is_own = |&function: &Function| !driver::name(function).is_ok_and(|(name, _)| name.contains(TWIN_MARK));
    Some(all.ok()?.into_iter().filter(is_own).collect())
}

/// # Safety
/// `count` can be written.
unsafe fn count_own(count: *mut u32, all: Result<Vec<Function>>) {
    if let Some(own) = without_twins(all) {
        // SAFETY: the caller's promise.
        unsafe { count.write(own.len() as u32) };
    }
}

/// # Safety
/// `list` is null or has room for `room`.
unsafe fn list_own(list: *mut Function, room: u32, all: Result<Vec<Function>>) -> Option<Status> {
    let own = without_twins(all).filter(|_| !list.is_null())?;
    // SAFETY: the caller's promise.
    unsafe { list.copy_from(own.as_ptr(), own.len().min(room as usize)) };
    Some(Status::SUCCESS)
}
