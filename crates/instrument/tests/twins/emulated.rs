//! In the emulator a twin leaves the same memory as its kernel, and its probes count what the emulator counts.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZero;
use std::path::Path;

use warpcount_cubin::Cubin;
use warpcount_emulator::{Device, Launch, MemoryKind, Module, Observer};
use warpcount_gpu_check::stress;
use warpcount_instrument::{COUNTER_ALIGNMENT, Observed, Options, Planes, ProbeForm};
use warpcount_spool::{BINS, Function, GuardProbe, Probes};
use warpcount_testkit::{GOLDEN_FLAGS, GOLDEN_PROGRAMS, disassembler};

use crate::memory::{self, TAKES_ELEMENTS};
use crate::{Case, OTHER_ARCHS};

const BUFFER_WORDS: u32 = 1 << 14;
/// Every scalar argument. The buffers hold numbers below 64, so that they serve as indices too.
const SCALAR: u32 = 21;

pub struct Silent;

impl Observer for Silent {
    fn print(&self, _: &[u8]) {}

    fn assertion_failed(&self, _: &[u8]) {}
}

/// Blocks and their shape. Most kernels take any.
fn shape(kernel: &str) -> (u32, [u32; 3]) {
    let needs = [
        (TAKES_ELEMENTS, (1, [32, 1, 1])),
        ("generic_pointer", (1, [32, 1, 1])),
        ("transpose_", (2, [32, 32, 1])),
        ("sgemm", (1, [16, 16, 1])),
        ("reduce", (2, [256, 1, 1])),
        ("stress", (1, [stress::THREADS as u32, 1, 1])),
        ("tensor_tile", (1, [32, 1, 1])),
        ("split_shuffle", (1, [64, 1, 1])),
        ("scan", (1, [64, 1, 1])),
        ("halves", (1, [64, 1, 1])),
        ("meeting", (1, [64, 1, 1])),
        ("collective", (1, [64, 1, 1])),
        // With one block it does not spin.
        ("grid_barrier", (1, [72, 1, 1])),
    ];
    needs.into_iter().find(|(name, _)| kernel.contains(name)).map_or((2, [72, 1, 1]), |(_, shape)| shape)
}

type Histogram = Vec<(u32, u64)>;

/// The histograms of every instruction: its active lanes, its guard, the lanes that took it and the ways they went.
fn by_instruction(functions: &[Function], bins: &BTreeMap<u32, u64>) -> Vec<[Option<Histogram>; 4]> {
    let histogram = |number: u32, from: u32| -> Histogram {
        bins.range(number * BINS + from..(number + 1) * BINS).map(|(bin, &count)| (bin % BINS, count)).collect()
    };
    let describe = |probes: &Probes| {
        let guard = |from| match probes.guard {
            GuardProbe::Unguarded => histogram(probes.active, from),
            GuardProbe::Never => Vec::new(),
            GuardProbe::Histogram(number) => histogram(number, from),
        };
        [
            Some(histogram(probes.active, 0)),
            Some(guard(0)),
            probes.branch.map(|branch| branch.taken.map_or(guard(1), |taken| histogram(taken, 1))),
            probes.branch.map(|branch| branch.ways.map_or(Vec::new(), |ways| histogram(ways, 2))),
        ]
    };
    functions.iter().flat_map(|function| &function.instructions).map(describe).collect()
}

/// Gives what each twin has observed.
pub fn check(case: &Case) -> Vec<Observed> {
    let mut observed = Vec::new();
    let cubin = Cubin::parse(&case.original).unwrap();
    let device = Device::new(cubin.arch()).unwrap().with_threads(NonZero::<usize>::MIN);
    let memory = device.memory();
    let load = |bytes: &[u8]| Module::load(&device, bytes, &disassembler()).unwrap();
    let (plain, probed) = (load(&case.original), load(&case.rewritten));
    let contents = |address, bytes: usize| {
        let mut contents = vec![0; bytes];
        memory.read(address, &mut contents).unwrap();
        contents
    };

    for (name, twin) in &case.twins {
        let function = cubin.kernels().find(|kernel| kernel.name == name).unwrap();
        let place = format!("{}, {name}", case.label);
        let (blocks, block) = shape(name);
        let run = |module: &Module, name: &str, counters: Option<u64>| {
            let (mut parameters, mut buffers) = (Vec::new(), Vec::new());
            for parameter in cubin.parameter_bank(function).unwrap().parameters {
                parameters.resize(parameter.offset as usize, 0);
                if parameter.size == 4 {
                    parameters.extend(SCALAR.to_le_bytes());
                    continue;
                }
                let words = (0..BUFFER_WORDS).map(|index| match parameter.offset {
                    0 if name.contains(TAKES_ELEMENTS) => memory::element(index),
                    offset => (index + offset).wrapping_mul(0x9e37_79b9) >> 26,
                });
                let buffer = memory.allocate(u64::from(BUFFER_WORDS) * 4, MemoryKind::Device).unwrap();
                memory.write(buffer, &words.flat_map(u32::to_le_bytes).collect::<Vec<_>>()).unwrap();
                parameters.extend(buffer.to_le_bytes());
                buffers.push(buffer);
            }
            if let Some(counters) = counters {
                parameters.resize(twin.parameter_offset, 0);
                parameters.extend(counters.to_le_bytes());
            }
            let kernel = module.kernel(name).unwrap_or_else(|error| panic!("{place}: {error}"));
            let launch = Launch {
                cooperative: name.contains("grid_barrier"),
                ..Launch::new([blocks, 1, 1], block, &parameters)
            };
            let counts =
                kernel.launch(&launch, &Silent).unwrap_or_else(|error| panic!("{place}, running {name}: {error}"));
            let left: Vec<_> = buffers.into_iter().map(|buffer| contents(buffer, BUFFER_WORDS as usize * 4)).collect();
            let bins = counts.bins.into_iter().collect();
            let lanes = by_instruction(&kernel.code().functions, &bins);
            let values = memory::values(&kernel.code().channels, &bins, lanes.len());
            (left, lanes, values)
        };

        // No more SMs than blocks are used.
        let bytes = twin.stride() as usize * device.properties().sm_count as usize;
        let alignment = u64::from(COUNTER_ALIGNMENT);
        let counters =
            memory.allocate(bytes as u64 + alignment, MemoryKind::Device).unwrap().next_multiple_of(alignment);
        memory.write(counters, &vec![0; bytes]).unwrap();
        let ((expected_memory, expected, expected_values), (found_memory, ..)) =
            (run(&plain, name, None), run(&probed, &twin.name, Some(counters)));
        assert!(expected_memory == found_memory, "{place}: the memory differs");

        let (mut bins, zeros) = (BTreeMap::new(), vec![0; twin.stride() as usize]);
        for sm in contents(counters, bytes).chunks(zeros.len()).filter(|&sm| sm != zeros) {
            for (bin, count) in (0..).zip(sm.as_chunks().0).filter(|(_, count)| **count != [0; 8]) {
                *bins.entry(bin).or_default() += u64::from_le_bytes(*count);
            }
        }
        if twin.planes != Planes::BySm {
            // The blocks have run on the first SMs, and the sum of their numbers is no count.
            assert_eq!(bins.remove(&1).unwrap_or(0), u64::from(blocks - 1), "{place}");
        }
        let (row, weights) = (twin.probe_count as u32, twin.weights());
        let is_marked = |cell: u32| (0..2).any(|column| bins.contains_key(&(cell / row * row + column)));
        assert!(bins.keys().all(|&cell| cell % row < twin.dense as u32 || is_marked(cell)), "{place}");
        let weighted = bins.iter().map(|(cell, &count)| {
            let (weight, count, lanes) = (weights[(cell % row) as usize], count as i64, i64::from(cell / row));
            [count * weight.executed, count * lanes * weight.predicated_on]
        });
        let counted = expected.iter().map(|[active, guard, ..]| {
            let lanes = guard.iter().flatten().map(|&(lanes, count)| i64::from(lanes) * count as i64);
            [active.iter().flatten().map(|&(_, count)| count as i64).sum(), lanes.sum()]
        });
        let add = |sum: [i64; 2], part: [i64; 2]| [sum[0] + part[0], sum[1] + part[1]];
        assert_eq!(weighted.fold([0; 2], add), counted.fold([0; 2], add), "{place}");

        let bins = twin.histograms(&Vec::from_iter(bins)).unwrap_or_else(|error| panic!("{place}: {error}"));
        observed.push(twin.observed(&bins, 1));
        let bins = bins.into_iter().collect();
        let found = by_instruction(&twin.functions(), &bins);
        assert!(expected.len() == found.len() && expected[0][0] != Some(Vec::new()), "{place}");
        for (index, (expected, found)) in expected.iter().zip(&found).enumerate() {
            assert_eq!(expected, found, "{place} at {:#x}", index * 16);
        }
        let channels = twin.channels();
        let found_values = memory::values(&channels, &bins, found.len());
        for ((expected, found_values), channel) in expected_values.iter().zip(found_values).zip(channels) {
            for index in (0..found.len()).filter(|&index| found[index][0] != Some(Vec::new())) {
                assert_eq!(
                    expected[index],
                    found_values[index],
                    "{place} at {:#x}: {}",
                    index * 16,
                    channel.channel.name
                );
            }
        }
    }
    observed
}

#[test]
fn twins_that_are_made_from_an_earlier_launch() {
    for source in ["corpus/basics.cu", "corpus/control.cu", "programs/shapes.cu"] {
        let first = Case::new(source, GOLDEN_FLAGS, ProbeForm::Fastest);
        for ((name, _), observed) in first.twins.iter().zip(check(&first)) {
            let wanted = |kernel: &str| kernel == name;
            let options = Options { wanted: &wanted, observed: Some(&observed), ..Options::default() };
            check(&Case::with(format!("{source}, observed"), first.original.clone(), &options));
        }
    }
}

#[test]
fn a_tuned_twin_has_the_code_that_ran_before_the_code_that_did_not() {
    let first = Case::new("programs/gpu/rare_paths.cu", GOLDEN_FLAGS, ProbeForm::Fastest);
    let observed = &check(&first)[0];
    let options = Options { observed: Some(observed), ..Options::default() };
    let tuned = Case::with("rare_paths, observed".into(), first.original.clone(), &options);
    check(&tuned);
    let idle_on_the_way = |case: &Case| {
        let places = || case.twins[0].1.positions.iter().zip(&observed.instructions);
        let (exit, _) = places().rfind(|(_, seen)| seen.all > 0.0).unwrap();
        places().filter(|&(position, seen)| position < exit && seen.all == 0.0).count()
    };
    assert!(idle_on_the_way(&first) > 200);
    assert_eq!(idle_on_the_way(&tuned), 0);
}

#[test]
fn twins_with_planes_by_block() {
    for source in ["corpus/control.cu", "programs/shapes.cu"] {
        let original = Case::new(source, GOLDEN_FLAGS, ProbeForm::Fastest).original;
        for probe_form in [ProbeForm::Fastest, ProbeForm::Spilled] {
            let options = Options { probe_form, planes: Planes::for_grid([2, 1, 1]), ..Options::default() };
            let case = Case::with(format!("{source}, by block"), original.clone(), &options);
            assert!(case.twins.iter().all(|(_, twin)| twin.planes == options.planes));
            check(&case);
        }
    }
}

#[test]
fn the_corpus_with_every_form_of_probe() {
    for source in
        GOLDEN_PROGRAMS.map(|program| format!("corpus/{program}.cu")).iter().chain([&"programs/shapes.cu".into()])
    {
        for (_, probe_form) in ProbeForm::NAMES {
            check(&Case::new(source, GOLDEN_FLAGS, probe_form));
        }
    }
}

#[test]
fn the_other_architectures() {
    for arch in OTHER_ARCHS {
        for source in ["corpus/control.cu", "corpus/runtime.cu", "programs/shapes.cu"] {
            check(&Case::new(source, &[arch], ProbeForm::Fastest));
        }
        for probe_form in [ProbeForm::Contrary, ProbeForm::Spilled, ProbeForm::Stackless] {
            check(&Case::new("programs/shapes.cu", &[arch], probe_form));
        }
    }
}

#[test]
fn functions_in_sections_of_their_own() {
    for flags in [&["-arch=sm_90", "-G"][..], &["-arch=sm_80", "-G"], &["-arch=sm_90", "-rdc=true", "-dlink"]] {
        for source in ["corpus/control.cu", "programs/shapes.cu"] {
            check(&Case::new(source, flags, ProbeForm::Fastest));
        }
        check(&Case::new("corpus/control.cu", flags, ProbeForm::Contrary));
    }
}

#[test]
fn generated_kernels() {
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stress.cu");
    fs::write(&source, stress::program(100, 6, 1)).unwrap();
    for arch in ["-arch=sm_90", "-arch=sm_75", "-arch=sm_120"] {
        check(&Case::new(source.to_str().unwrap(), &[arch], ProbeForm::Fastest));
    }
}

#[test]
fn a_crowded_kernel_has_short_probes_if_it_calls_the_driver_only_to_fail() {
    // Without separate compilation a pointer leads only to functions in the kernel's own section.
    for (flags, pointer_stays) in [(GOLDEN_FLAGS, true), (&["-arch=sm_90", "-rdc=true", "-dlink"], false)] {
        let case = Case::new("programs/gpu/crowded.cu", flags, ProbeForm::Fastest);
        check(&case);
        let is_short = |kernel: &str| {
            let probes = &case.twins.iter().find(|(name, _)| name == kernel).unwrap().1.probes;
            probes.iter().any(|probe| probe.form < ProbeForm::Vector)
        };
        assert_eq!(["asserting", "printing", "pointing"].map(is_short), [true, false, pointer_stays], "{flags:?}");
    }
}
