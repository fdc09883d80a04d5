//! Lanes part and join as they were seen to on an H100, in cases that the goldens have few of.

use warpcount_emulator::Launch;
use warpcount_spool::{BINS, Counts};
use warpcount_testkit::disassembler;

use crate::{Fixture, Transcript};

/// `leaving` tells how many lanes leave the loop after each trip.
fn run(fixture: &Fixture, kernel: &str, leaving: &[usize]) -> Counts {
    let trips: Vec<u32> = (1..).zip(leaving).flat_map(|(trips, &lanes)| vec![trips; lanes]).collect();
    fixture.device.memory().write(fixture.array, bytemuck::cast_slice(&trips)).unwrap();
    let (kernel, parameters) = (fixture.module.kernel(kernel).unwrap(), fixture.array.to_le_bytes());
    kernel.launch(&Launch::new([1; 3], [32, 1, 1], &parameters), &Transcript::default()).unwrap()
}

#[test]
fn groups_that_were_put_off_join_but_for_the_latest() {
    let fixture = Fixture::of("regrouping.cu", 1);
    let listing = disassembler().disassemble(fixture.module.cubin(), &["plain_loop"]).unwrap().remove(0);
    let meeting = listing.texts.iter().position(|text| text.starts_with("BSYNC")).unwrap();
    let histogram = fixture.module.kernel("plain_loop").unwrap().code().functions[0].instructions[meeting].active;

    // With how often Nsight Compute saw the `BSYNC` after the loop executed.
    let measured: [(&[usize], u64); 9] = [
        (&[24, 6, 2], 3),
        (&[8, 8, 8, 8], 4),
        (&[20, 8, 3, 1], 3),
        (&[17, 8, 4, 2, 1], 3),
        (&[16, 8, 4, 2, 1, 1], 6),
        (&[21, 9, 1, 1], 3),
        (&[1, 20, 8, 3], 4),
        (&[20, 1, 8, 3], 4),
        (&[10, 12, 6, 3, 1], 4),
    ];
    for (leaving, expected) in measured {
        let bins = run(&fixture, "plain_loop", leaving).bins;
        let executed: u64 = bins.iter().filter(|(bin, _)| bin / BINS == histogram).map(|(_, count)| count).sum();
        assert_eq!(executed, expected, "{leaving:?}");
    }
}

#[test]
fn a_convergence_barrier_does_not_wait_for_lanes_that_yield() {
    let (fixture, mut active) = (Fixture::of("regrouping.cu", 1), [0u32; 32]);
    run(&fixture, "yielding_loop", &[8; 4]);
    fixture.device.memory().read(fixture.array + 128, bytemuck::cast_slice_mut(&mut active)).unwrap();
    assert_eq!(active, std::array::from_fn(|lane| 0xff << (lane / 8 * 8)));
}
