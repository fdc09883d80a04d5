//! The images that are loaded, and their kernels by name.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use warpcount_inject::cuda::Module;
use warpcount_inject::lock;

use crate::error::{Error, Result};
use crate::image::{Image, Kernel};

#[derive(Default)]
pub struct Registry(Mutex<Loaded>);

#[derive(Default)]
struct Loaded {
    /// By the handle of their module or library. The driver may read an image at any time until it is unloaded.
    images: HashMap<usize, Result<Image>>,
    kernels: HashMap<String, Vec<Arc<Kernel>>>,
}

impl Registry {
    /// `image` is an error if the program's own was loaded because ours could not be made or loaded.
    pub fn insert(&self, handle: usize, image: Result<Image>) {
        // A context takes its modules with it, and their handles may come again.
        self.remove(handle);
        let mut loaded = lock(&self.0);
        for kernel in image.iter().flat_map(|image| &image.kernels) {
            loaded.kernels.entry(kernel.entry.name().to_owned()).or_default().push(Arc::clone(kernel));
        }
        loaded.images.insert(handle, image);
    }

    pub fn remove(&self, handle: usize) -> Option<Result<Image>> {
        let mut loaded = lock(&self.0);
        let image = loaded.images.remove(&handle)?;
        for kernel in image.iter().flat_map(|image| &image.kernels) {
            let name = kernel.entry.name();
            let Some(namesakes) = loaded.kernels.get_mut(name) else { continue };
            namesakes.retain(|other| !Arc::ptr_eq(other, kernel));
            if namesakes.is_empty() {
                loaded.kernels.remove(name);
            }
        }
        Some(image)
    }

    /// The latest first.
    pub fn kernels_named(&self, name: &str) -> Vec<Arc<Kernel>> {
        lock(&self.0).kernels.get(name).into_iter().flatten().rev().cloned().collect()
    }

    /// The module that holds the twins of this one's kernels.
    pub fn home_of_twins(&self, module: Module) -> Module {
        lock(&self.0).images.get(&module.0).and_then(|image| image.as_ref().ok()?.companion).unwrap_or(module)
    }

    /// Why the module or library of this handle has no twins.
    pub fn failure(&self, handle: usize) -> Option<Error> {
        lock(&self.0).images.get(&handle)?.as_ref().err().cloned()
    }
}
