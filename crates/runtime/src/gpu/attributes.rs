//! The device's attributes, and `cudaDeviceProp`, which is a selection of them.
//!
//! Features that the engine lacks, such as access to pageable memory and sharing between processes, are reported as
//! absent, so that programs take their other path.

use warpcount_emulator::Properties;
use warpcount_sass::Arch;

pub const UUID: [u8; 16] = *b"warpcount on CPU";
pub const PCI_BUS_ID: &str = "0000:01:00.0";
const LAST_ATTRIBUTE: u32 = 161;

/// By `CUdevice_attribute`, whose numbers the runtime shares. `None` for a number that CUDA 13.5 does not have.
pub fn attribute(device: &Properties, attribute: u32) -> Option<u32> {
    let axis = |first: u32| (attribute - first) as usize;
    let caches_persist = device.arch.major() >= 8;
    Some(match attribute {
        1 => Properties::MAX_THREADS_PER_BLOCK,
        2..=4 => Properties::MAX_BLOCK[axis(2)],
        5..=7 => Properties::MAX_GRID[axis(5)],
        8 => Properties::DEFAULT_SHARED_BYTES_PER_BLOCK,
        9 => Properties::CONSTANT_BYTES,
        10 => 32,              // warp size
        11 => i32::MAX as u32, // pitch
        12 | 82 => Properties::REGISTERS_PER_SM,
        13 => device.clock_khz,
        14 | 30 => 512, // texture and surface alignment
        16 => device.sm_count,
        33 => 1, // PCI bus
        36 => device.memory_clock_khz,
        37 => device.memory_bus_bits,
        38 => device.l2_bytes,
        39 => device.max_threads_per_sm,
        40 => 3,  // copy engines
        51 => 32, // texture pitch alignment
        75 => device.arch.major(),
        76 => device.arch.minor(),
        81 => device.shared_bytes_per_sm,
        87 => single_to_double_speed(device.arch),
        97 => device.max_shared_bytes_per_block(),
        106 => device.max_blocks_per_sm,
        108 if caches_persist => device.l2_bytes / 8 * 5,
        109 if caches_persist => 134_217_728, // access policy window
        111 => device.reserved_shared_bytes,
        120 => device.has_clusters().into(),
        // Memory synchronisation domains.
        126 if device.has_clusters() => 4,
        126 => 1,
        131 | 134 => u32::MAX,                      // no NUMA node
        149 => 1,                                   // locality domains
        150 => device.max_shared_bytes_per_block(), // nothing is oversized
        157 => device.sm_count,                     // of the one locality domain
        // Overlap, mapped memory, concurrent kernels, unified addresses, priorities, L1 caches and managed memory.
        15 | 19 | 31 | 41 | 78..=80 | 83 | 89 => 1,
        // Pre-emption, registered memory, cooperative launches, virtual memory, pools and stream memory operations.
        90 | 91 | 95 | 99 | 102 | 115 | 122 | 123 => 1,
        // The limits of textures and surfaces are among these.
        _ if (1..=LAST_ATTRIBUTE).contains(&attribute) => 0,
        _ => return None,
    })
}

fn single_to_double_speed(arch: Arch) -> u32 {
    match arch.0 {
        80 | 90 | 100 => 2,
        75 => 32,
        _ => 64,
    }
}

enum Field {
    /// An `int` for each attribute.
    Ints(&'static [u32]),
    /// Likewise, but removed in CUDA 13.
    OldInts(&'static [u32]),
    /// A `size_t` for each attribute.
    Sizes(&'static [u32]),
}

use Field::{Ints, OldInts, Sizes};

/// `cudaDeviceProp` after `totalGlobalMem`.
#[rustfmt::skip]
const FIELDS: &[Field] = &[
    Sizes(&[8]), Ints(&[12, 10]), Sizes(&[11]), Ints(&[1, 2, 3, 4, 5, 6, 7]), OldInts(&[13]),
    // totalConstMem
    Sizes(&[9]), Ints(&[75, 76]), Sizes(&[14, 51]), OldInts(&[15]), Ints(&[16]), OldInts(&[17]), Ints(&[18, 19]),
    OldInts(&[20]),
    // maxTexture1D
    Ints(&[21, 77]), OldInts(&[69]),
    Ints(&[22, 23, 73, 74, 70, 71, 72, 45, 46, 24, 25, 26, 47, 48, 49, 52, 42, 43, 27, 28, 29, 53, 54]),
    // maxSurface1D
    Ints(&[55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68]), Sizes(&[30]),
    // concurrentKernels
    Ints(&[31, 32, 33, 34, 50, 35, 40, 41]), OldInts(&[36]), Ints(&[37, 38, 108, 39, 78, 79, 80]),
    // sharedMemPerMultiprocessor
    Sizes(&[81]), Ints(&[82, 83, 84, 85, 86]), OldInts(&[87]), Ints(&[88, 89, 90, 91, 95]), OldInts(&[96]),
    // sharedMemPerBlockOptin
    Sizes(&[97]), Ints(&[100, 101, 106, 109]), Sizes(&[111]),
    // hostRegisterSupported
    Ints(&[99, 112, 113, 114, 115, 116, 117, 118, 119, 121, 125, 120, 129, 130, 131, 133, 134, 139, 140, 143]),
];

/// The bytes of `cudaDeviceProp` as CUDA 12 or 13 lays it out.
pub fn device_properties(device: &Properties, cuda_12: bool) -> Vec<u8> {
    const NAME_BYTES: usize = 256;
    const LUID_AND_MASK_BYTES: usize = 16;
    let mut bytes = device.name.as_bytes().to_vec();
    bytes.resize(NAME_BYTES, 0);
    bytes.extend(UUID.iter().chain(&[0; LUID_AND_MASK_BYTES]).chain(&device.memory_bytes.to_le_bytes()));
    for field in FIELDS {
        let (attributes, width) = match *field {
            OldInts(_) if !cuda_12 => continue,
            Ints(attributes) | OldInts(attributes) => (attributes, 4),
            Sizes(attributes) => (attributes, 8),
        };
        bytes.resize(bytes.len().next_multiple_of(width), 0);
        for &number in attributes {
            bytes.extend(&u64::from(attribute(device, number).unwrap_or(0)).to_le_bytes()[..width]);
        }
    }
    const RESERVED_BYTES: usize = 56 * 4;
    bytes.resize((bytes.len() + RESERVED_BYTES).next_multiple_of(8), 0);
    bytes
}
