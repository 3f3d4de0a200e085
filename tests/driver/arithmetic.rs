//! Seeded property tests of slices, fills and regions against a model on the host.

use std::ops::Bound;

use bevy_opencl::driver::*;
use fastrand::Rng;

use crate::support::*;

/// Mostly near `0..=len`, sometimes where a sum overflows.
fn index(rng: &mut Rng, len: usize) -> usize {
    if rng.u8(..12) == 0 { usize::MAX - rng.usize(..3) } else { rng.usize(..len + 2) }
}

#[test]
fn slices_of_slices_match_the_hosts() {
    let (context, mut rng) = (context(), Rng::with_seed(3));
    let model: Vec<u16> = (0..60).collect();
    let whole = buffer(&context, model.clone());
    for _ in 0..3000 {
        let (mut part, mut expected) = (whole.clone(), model.as_slice());
        for _ in 0..3 {
            let range = [(); 2].map(|()| match rng.u8(..5) {
                0 => Bound::Unbounded,
                1 | 2 => Bound::Included(index(&mut rng, expected.len())),
                _ => Bound::Excluded(index(&mut rng, expected.len())),
            });
            let range = (range[0], range[1]);
            match expected.get(range) {
                Some(inner) => (part, expected) = (part.slice(range).unwrap(), inner),
                None => refused(part.slice(range), ClErrorKind::Invalid, "does not lie within"),
            }
        }
        assert_eq!(read(&context, &part), expected);
    }
}

#[test]
fn fills_writes_and_copies_touch_only_their_range() {
    let (context, mut rng) = (context(), Rng::with_seed(4));
    let (queue, mut model) = (context.queue(), vec![0u8; 1024]);
    let whole = Buffer::<u8>::zeroed(&context, model.len()).unwrap();
    for _ in 0..1000 {
        let period = if rng.bool() { 1 << rng.u32(..9) } else { rng.usize(1..20) };
        let len = period * rng.usize(..=512 / period);
        let start = rng.usize(..=512) & usize::MAX << rng.u32(..9);
        let part = whole.slice(start..start + len).unwrap();
        let pattern: Vec<u8> = (0..period).map(|_| rng.u8(..)).collect();
        let (data, from) = (pattern.repeat(len / period), rng.usize(..=512));
        match rng.u8(..4) {
            0 if from.abs_diff(start) < len => {
                let source = whole.slice(from..from + len).unwrap();
                refused(queue.copy(&source, &part).enqueue(), ClErrorKind::Invalid, "overlap");
            }
            0 => {
                queue.copy(&whole.slice(from..from + len).unwrap(), &part).enqueue().unwrap();
                model.copy_within(from..from + len, start);
            }
            way => {
                if way == 1 { queue.write(&part, &*data) } else { queue.fill(&part, &pattern) }.enqueue().unwrap();
                model[start..start + len].copy_from_slice(&data);
            }
        }
        assert_eq!(read(&context, &whole), model, "{len} bytes at {start}, period {period}");
    }
}

#[test]
fn regions_of_regions_match_the_hosts() {
    let (context, mut rng) = (context(), Rng::with_seed(5));
    require!(context.device().has_images(), "images");
    let pixels = |origin: [usize; 3], [width, height, depth]: [usize; 3]| -> Vec<u8> {
        let at = |i| [origin[0] + i % width, origin[1] + i / width % height, origin[2] + i / width / height, 0];
        (0..width * height * depth).flat_map(at).map(|value| value as u8).collect()
    };
    for (image_type, size) in SHAPES {
        let whole = Image::zeroed(&context, image_type, ImageFormat::RGBA8, size).unwrap();
        context.queue().write(&whole, pixels([0; 3], size)).enqueue().unwrap();
        for _ in 0..300 {
            let (mut part, mut corner) = (whole.clone(), [0; 3]);
            for _ in 0..12 {
                let room = part.size();
                let (origin, size) = (room.map(|len| index(&mut rng, len / 3)), room.map(|len| index(&mut rng, len)));
                if (0..3).all(|axis| origin[axis] as u128 + size[axis] as u128 <= room[axis] as u128) {
                    part = part.region(origin, size).unwrap();
                    corner = std::array::from_fn(|axis| corner[axis] + origin[axis]);
                    assert_eq!(read(&context, &part), pixels(corner, size), "{part:?} at {corner:?}");
                } else {
                    refused(part.region(origin, size), ClErrorKind::Invalid, "do not lie within");
                }
            }
        }
    }
}
