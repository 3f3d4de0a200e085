//! What happens when the first way does not work.

use super::{Direct, properties::Subject};
use crate::{ClErrorKind, algorithms::tuning::Tuning};

#[test]
fn a_form_that_does_not_build_or_fit_gives_way_to_the_next() {
    let keys = Vec::from_iter((0..7000u32).rev());
    let sorted = Vec::from_iter(0..7000);
    // The kernel refuses a block this small.
    let good = super::tunings()[0];
    let unbuildable = Tuning { sort_block: 256, ..good };
    let mut direct = Direct::trying(&[unbuildable, good]);
    assert_eq!(direct.sort(&keys), sorted);
    assert_eq!(direct.algorithms.engine.tuning, good);
    // Other algorithms still get the first.
    assert_eq!(direct.scan(true, &[1u32, 2], None), [1, 3]);
    assert_eq!(direct.algorithms.engine.tuning, unbuildable);

    let mut alone = Direct::trying(&[unbuildable]);
    let buffer = alone.buffer(&keys);
    assert_eq!(alone.algorithms.sort(&alone.queue, &buffer).unwrap_err().kind(), ClErrorKind::Build);
}

/// With no patience every group adds up all the blocks before it, as if no other group ran. With some,
/// it finds more block totals than it looks at in one go, if the device runs that many groups at once.
#[test]
fn oclgrind_scan_needs_no_other_group() {
    let input = Vec::from_iter((0..5000u32).map(|i| i.wrapping_mul(0x9e37_79b9)));
    for (scan_patience, copies) in [(0, 1), (64, 8)] {
        let input = input.repeat(copies);
        let add = |sum: &mut u32, number: &u32| Some(std::mem::replace(sum, sum.wrapping_add(*number)));
        let mut direct = Direct::trying(&[Tuning { scan_patience, scan_block: 1024, ..Tuning::GPU }]);
        assert!(direct.scan(false, &input, Some(&input)) == Vec::from_iter(input.iter().scan(0, add)));
    }
}
