//! How blocks are spread over host threads changes neither results nor counts.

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
