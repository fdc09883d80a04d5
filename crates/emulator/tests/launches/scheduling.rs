//! How blocks are spread over host threads changes neither results nor counts.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use warpcount_emulator::Observer;

use crate::{Fixture, Transcript};

#[test]
fn counts_do_not_depend_on_the_number_of_threads() {
    const BLOCKS: u32 = 300;
    let length = |start| {
        std::iter::successors(Some(start), |&x: &u64| (x != 1).then(|| if x % 2 == 1 { 3 * x + 1 } else { x / 2 }))
            .count()
            - 1
    };
    let odd = (1..=u64::from(BLOCKS) * 64).filter(|&start| length(start) % 2 == 1).count() as u32;
    let [one, two, seven] = [1, 2, 7].map(|threads| {
        let (fixture, mut result) = (Fixture::new(threads), [0; 4]);
        let counts = fixture.launch("odd_lengths", BLOCKS, &Transcript::default()).unwrap();
        fixture.device.memory().read(fixture.array, &mut result).unwrap();
        assert_eq!(u32::from_le_bytes(result), odd);
        counts
    });
    // The first histogram is that of the kernel's entry, where all warps are full.
    assert_eq!(one.bins[0], (32, u64::from(BLOCKS) * 2));
    assert_eq!(one, two);
    assert_eq!(one, seven);
}

/// Runs `on_job` for each job that a host thread takes, and ends a launch that takes them without end.
struct Jobs<F> {
    taken: AtomicU32,
    on_job: F,
}

const ENDLESS: u32 = 200_000;

impl<F: Fn() + Sync> Observer for Jobs<F> {
    fn print(&self, _: &[u8]) {}
    fn assertion_failed(&self, _: &[u8]) {}
    fn progress(&self, _: u64, _: u64) {
        assert!(self.taken.fetch_add(1, Ordering::Relaxed) < ENDLESS, "the launch does not end");
        (self.on_job)();
    }
    fn stalled(&self) -> bool {
        true
    }
}

#[test]
fn the_grid_goes_on_after_many_waiting_blocks_end_at_once() {
    let jobs = Jobs { taken: AtomicU32::new(0), on_job: || () };
    let counts = Fixture::new(1).launch("wait_for_block_500", 600, &jobs).unwrap();
    assert_eq!(counts.bins[0], (32, 600 * 2));
}

#[test]
fn a_panic_on_one_thread_ends_the_others() {
    let launcher = thread::current().id();
    let jobs = Jobs { taken: AtomicU32::new(0), on_job: || assert_eq!(thread::current().id(), launcher) };
    let launch = || Fixture::new(2).launch("wait_for_block_500", 400, &jobs);
    assert!(catch_unwind(AssertUnwindSafe(launch)).is_err());
    assert!(jobs.taken.into_inner() < ENDLESS);
}

#[test]
fn the_host_can_end_a_spin() {
    struct LateWriter<'a>(&'a Fixture);

    impl Observer for LateWriter<'_> {
        fn print(&self, _: &[u8]) {}
        fn assertion_failed(&self, _: &[u8]) {}
        fn stalled(&self) -> bool {
            self.0.device.memory().write(self.0.array + 20, &[1]).is_ok()
        }
    }

    let fixture = Fixture::new(2);
    fixture.launch("spin", 2, &LateWriter(&fixture)).unwrap();
}
