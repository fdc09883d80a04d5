//! Holds each entry point's parameters against the headers of CUDA 12 and 13, by symbol and by version.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Mutex;

use warpcount_testkit::headers::Headers;
pub use warpcount_testkit::headers::Parameter;
use warpcount_testkit::{cuda_12, newest};

use super::{CUDA_12, CUDA_13, lookup};
use crate::foreign::{In, Out};

const PER_THREAD: Option<&str> = Some("CUDA_API_PER_THREAD_DEFAULT_STREAM");

/// By address. The tables of entry points fill it when they are built.
pub static DECLARED: Mutex<BTreeMap<usize, Vec<Parameter>>> = Mutex::new(BTreeMap::new());

/// `Typed::<T>::POINTEE` is the inherent constant where there is one, and else the trait's.
pub struct Typed<T>(PhantomData<T>);

pub trait Opaque {
    const POINTEE: usize = 0;
}

impl<T> Opaque for Typed<T> {}

impl<T: Copy> Typed<In<T>> {
    pub const POINTEE: usize = size_of::<T>();
}

impl<T: Copy> Typed<Out<T>> {
    pub const POINTEE: usize = size_of::<T>();
}

fn toolkits() -> [(PathBuf, u32); 3] {
    [(cuda_12(), CUDA_12), (Headers::cuda_13(), CUDA_13), (newest::root(), CUDA_13)]
}

/// Why the function at `address` cannot serve a prototype. Those that only stop the program declare nothing.
fn objection(name: &str, address: Option<usize>, theirs: &[Parameter]) -> Option<String> {
    let Some(address) = address else { return Some(format!("{name} is missing")) };
    let mut ours = DECLARED.lock().unwrap().get(&address)?.clone();
    // Only the start of this structure is filled in, which is all of it in CUDA 12.
    if name == "cudaPointerGetAttributes" && ours[0].pointee < theirs[0].pointee {
        ours[0].pointee = theirs[0].pointee;
    }
    (!Parameter::can_receive(&ours, theirs)).then(|| format!("{name} takes {theirs:?}, not {ours:?}"))
}

#[track_caller]
fn holds(prototypes: BTreeMap<String, Vec<Parameter>>, address: impl Fn(&str) -> Option<usize>) {
    assert!(prototypes.len() > 250, "{}", prototypes.len());
    let objections = prototypes.iter().filter_map(|(name, theirs)| objection(name, address(name), theirs));
    let objections = Vec::from_iter(objections);
    assert!(objections.is_empty(), "{}", objections.join("\n"));
}

#[test]
fn of_the_runtime() {
    for (root, version) in toolkits() {
        for definition in [None, PER_THREAD] {
            let headers = Headers::read(&root, &["cuda_runtime_api.h"], definition);
            holds(headers.prototypes(), |name| lookup::runtime_function(name, version));
        }
    }
}

#[test]
fn of_the_drivers_exports() {
    let exports: BTreeMap<_, _> = lookup::all().map(|entry| (entry.name, entry.address.addr())).collect();
    for (root, _) in toolkits() {
        for definition in [None, PER_THREAD] {
            holds(Headers::read(&root, &["cuda.h"], definition).prototypes(), |name| exports.get(name).copied());
        }
    }
}

#[test]
fn of_each_version_that_a_program_can_ask_the_driver_for() {
    let mut prototypes = Headers::read(&newest::root(), &["cudaTypedefs.h"], None).prototypes();
    prototypes.retain(|name, _| name.starts_with("PFN_"));
    holds(prototypes, |name| {
        let (base, rest) = name["PFN_".len()..].rsplit_once("_v")?;
        let (version, twin) = rest.split_at(rest.find('_').unwrap_or(rest.len()));
        lookup::find(&format!("{base}{twin}"), version.parse().ok()?)
    });
}
