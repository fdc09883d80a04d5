//! Times the six kernels of `tests/corpus/bench.cu` in the emulator, on one host thread and on two, beside the same
//! loops under `g++ -O2 -fno-tree-vectorize`. Run it with `cargo bench -p warpcount-emulator` on an idle machine.
//! Arguments choose kernels by name.

use std::error::Error;
use std::num::NonZero;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use warpcount_emulator::{Device, Launch, MemoryKind, Module, Observer};
use warpcount_sass::Arch;
use warpcount_testkit::{GOLDEN_FLAGS, cubin, disassembler};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SIDE: u32 = 2048;
const ELEMENTS: u32 = SIDE * SIDE;
const ARRAY_BYTES: u64 = 4 * ELEMENTS as u64;
/// Each time is the best of all runs. The rounds take turns, so that a slow spell of the host spoils none of the three.
const ROUNDS: u32 = 6;
const RUNS: u32 = 4;

struct Case {
    name: &'static str,
    /// What the native loop is told.
    size: u32,
    grid: [u32; 3],
    block: [u32; 3],
    inputs: usize,
    /// The kernel's last parameter.
    scalar: Option<u32>,
    integer_output: bool,
}

#[rustfmt::skip]
const CASES: [Case; 6] = [
    Case { name: "triad", size: ELEMENTS, grid: [ELEMENTS / 256, 1, 1], block: [256, 1, 1], inputs: 2, scalar: Some(ELEMENTS), integer_output: false },
    Case { name: "stencil", size: SIDE, grid: [SIDE / 32, SIDE / 8, 1], block: [32, 8, 1], inputs: 1, scalar: Some(SIDE), integer_output: false },
    Case { name: "sgemm", size: 256, grid: [8, 8, 1], block: [32, 32, 1], inputs: 2, scalar: Some(256), integer_output: false },
    Case { name: "mandelbrot", size: 512, grid: [16, 64, 1], block: [32, 8, 1], inputs: 0, scalar: Some(512), integer_output: true },
    Case { name: "collatz", size: 65_536, grid: [256, 1, 1], block: [256, 1, 1], inputs: 0, scalar: None, integer_output: true },
    Case { name: "gather", size: 262_144, grid: [1024, 1, 1], block: [256, 1, 1], inputs: 1, scalar: Some(ELEMENTS - 1), integer_output: false },
];

struct Quiet;

impl Observer for Quiet {
    fn print(&self, _: &[u8]) {}
    fn assertion_failed(&self, _: &[u8]) {}
}

struct Measurement {
    seconds: f64,
    /// The sum of the output.
    sum: f64,
}

fn native(program: &Path, case: &Case) -> Result<Measurement> {
    let output = Command::new(program).args([case.name, &case.size.to_string(), &RUNS.to_string()]).output()?;
    let text = String::from_utf8(output.stdout)?;
    let (seconds, sum) = text.trim().split_once(' ').ok_or("the native program failed")?;
    Ok(Measurement { seconds: seconds.parse()?, sum: sum.parse()? })
}

fn emulated(cubin: &[u8], case: &Case, threads: usize) -> Result<Measurement> {
    let device = Device::new(Arch(90)).ok_or("no sm_90")?.with_threads(NonZero::try_from(threads)?);
    let (memory, module) = (device.memory(), Module::load(&device, cubin, &disassembler())?);
    let (name, _) = module.kernels().find(|(name, _)| name.contains(case.name)).ok_or("a kernel is missing")?;
    let kernel = module.kernel(name)?;

    // The arrays are filled and read a row at a time, so that they are all the memory that the benchmark adds.
    let rows = |array: u64| (array..array + ARRAY_BYTES).step_by(4 * SIDE as usize);
    let (mut parameters, mut output) = (Vec::new(), 0);
    for value in [1.0f32, 2.0].into_iter().take(case.inputs).chain([0.0]) {
        output = memory.allocate(ARRAY_BYTES, MemoryKind::Device)?;
        rows(output).try_for_each(|row| memory.write(row, bytemuck::cast_slice(&[value; SIDE as usize])))?;
        parameters.extend(output.to_le_bytes());
    }
    parameters.extend(case.scalar.into_iter().flat_map(u32::to_le_bytes));

    let mut seconds = f64::MAX;
    for _ in 0..RUNS {
        let start = Instant::now();
        kernel.launch(&Launch::new(case.grid, case.block, &parameters), &Quiet)?;
        seconds = seconds.min(start.elapsed().as_secs_f64());
    }
    let (mut sum, mut words) = (0.0, [0u32; SIDE as usize]);
    for row in rows(output) {
        memory.read(row, bytemuck::cast_slice_mut(&mut words))?;
        let value = |&word: &u32| if case.integer_output { f64::from(word) } else { f32::from_bits(word).into() };
        sum += words.iter().map(value).sum::<f64>();
    }
    Ok(Measurement { seconds, sum })
}

/// Natively, on one thread and on two.
fn best_milliseconds(program: &Path, cubin: &[u8], case: &Case) -> Result<[f64; 3]> {
    let mut best = [f64::MAX; 3];
    for _ in 0..ROUNDS {
        let round = [native(program, case)?, emulated(cubin, case, 1)?, emulated(cubin, case, 2)?];
        let [native, one, two] = round.each_ref().map(|measurement| measurement.sum);
        // The kernels fuse multiplications and additions and g++ does not, which moves the Mandelbrot set's edge.
        if one != two || (one / native - 1.0).abs() > 1e-3 {
            return Err(format!("{}: the sums {native}, {one} and {two} differ", case.name).into());
        }
        best = std::array::from_fn(|way| best[way].min(round[way].seconds * 1e3));
    }
    Ok(best)
}

fn peak_memory_bytes() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    Ok(kibibytes.ok_or("the peak memory is unknown")?.parse::<u64>()? << 10)
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (source, program) = (folder.path().join("native.cpp"), folder.path().join("native"));
    std::fs::write(&source, include_str!("native.cpp"))?;
    if !Command::new("g++").args(["-O2", "-fno-tree-vectorize", "-o"]).args([&program, &source]).status()?.success() {
        return Err("g++ failed".into());
    }
    let cubin = std::fs::read(cubin("corpus/bench.cu", GOLDEN_FLAGS))?;

    println!("kernel      g++ ms  1 core ms  2 cores ms  1 core / g++  1 core / 2 cores");
    let (mut slowdowns, mut speedups) = (Vec::new(), Vec::new());
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for case in CASES.iter().filter(|case| chosen.is_empty() || chosen.iter().any(|name| name == case.name)) {
        let [native, one, two] = best_milliseconds(&program, &cubin, case)?;
        println!("{:10} {native:7.2} {one:10.2} {two:11.2} {:13.2} {:17.2}", case.name, one / native, one / two);
        slowdowns.push(one / native);
        speedups.push(one / two);
    }
    let mean = |ratios: &[f64]| ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
    println!("{:41} {:13.2} {:17.2}", "geometric mean", mean(&slowdowns), mean(&speedups));
    let extra = peak_memory_bytes()?.saturating_sub(3 * ARRAY_BYTES);
    println!("peak memory beyond the kernels' arrays: {:.1} MB", extra as f64 / 1e6);
    Ok(())
}
