//! Transfers, against the same on the host.

use std::thread;

use bevy_opencl_device::{Device, Rows};
use fastrand::Rng;

use crate::support::{buffer, device, read, receive, web_device};

const SIZE: usize = 1001;

fn random_bytes(rng: &mut Rng, len: usize) -> Vec<u8> {
    (0..len).map(|_| rng.u8(..)).collect()
}

/// Half of the numbers are whole words, for which the queue takes other paths.
fn random_below(rng: &mut Rng, end: usize) -> usize {
    rng.usize(..end) & if rng.bool() { !3 } else { !0 }
}

fn random_rows(rng: &mut Rng, [bytes, rows, _]: [u64; 3]) -> Rows {
    let row_pitch = bytes + rng.u64(..4);
    Rows { offset: rng.u64(..300), row_pitch, slice_pitch: row_pitch * rows + rng.u64(..4) }
}

fn addresses(rows: Rows, [bytes, height, depth]: [u64; 3]) -> impl Iterator<Item = usize> {
    let starts = (0..height * depth).map(move |row| row % height * rows.row_pitch + row / height * rows.slice_pitch);
    starts.flat_map(move |start| (0..bytes).map(move |byte| (rows.offset + start + byte) as usize))
}

#[test]
fn random_transfers_match_the_host() {
    let (device, mut rng) = (device(), Rng::with_seed(1));
    let queue = device.queue();
    let alignment = device.info().buffer_alignment;
    let parent = device.buffer(alignment + 2 * SIZE as u64).unwrap();
    let buffers = [device.buffer(SIZE as u64).unwrap(), parent.sub_buffer(alignment, SIZE as u64).unwrap()];
    let mut models = [vec![0; SIZE], vec![0; SIZE]];
    let mut reads = Vec::new();
    for _ in 0..400 {
        let (source, target) = (rng.usize(..2), rng.usize(..2));
        let [from, to, len] = [(); 3].map(|()| random_below(&mut rng, SIZE / 2 + 2).min(SIZE / 2));
        match rng.u32(..4) {
            0 => {
                let bytes = random_bytes(&mut rng, len);
                queue.write(&buffers[target], to as u64, &bytes).unwrap();
                models[target][to..to + len].copy_from_slice(&bytes);
            }
            1 => {
                queue.copy(&buffers[source], from as u64, &buffers[target], to as u64, len as u64).unwrap();
                let bytes = models[source][from..from + len].to_vec();
                models[target][to..to + len].copy_from_slice(&bytes);
            }
            2 => {
                let period = rng.usize(1..20);
                let pattern = if rng.bool() { random_bytes(&mut rng, period) } else { vec![0; 4] };
                let bytes = pattern.repeat(len / pattern.len());
                queue.fill(&buffers[target], to as u64, bytes.len() as u64, &pattern).unwrap();
                models[target][to..to + bytes.len()].copy_from_slice(&bytes);
            }
            _ => {
                let size = [rng.u64(1..14), rng.u64(1..6), rng.u64(1..5)];
                let (from, to) = (random_rows(&mut rng, size), random_rows(&mut rng, size));
                queue.copy_rows(&buffers[source], from, &buffers[target], to, size).unwrap();
                let before = models[source].clone();
                for (from, to) in addresses(from, size).zip(addresses(to, size)) {
                    models[target][to] = before[from];
                }
            }
        }
        let start = rng.usize(..5);
        let readback = queue.read(&buffers[target], start as u64, (SIZE - start) as u64).unwrap();
        reads.push((readback, models[target][start..].to_vec()));
    }
    for (step, (readback, expected)) in reads.into_iter().enumerate() {
        assert_eq!(receive::<u8>(device, readback), expected, "step {step}");
    }
    let whole = read::<u8>(device, &parent);
    assert_eq!(whole, [vec![0; alignment as usize], models[1].clone(), vec![0; SIZE]].concat());
}

#[test]
fn large_transfers_arrive_whole() {
    // More words than one row of groups copies.
    let (device, size) = (device(), (34 << 20) + 1);
    let bytes = random_bytes(&mut Rng::with_seed(2), 4099).repeat(size / 4099 + 1)[..size].to_vec();
    assert!(read::<u8>(device, &buffer(device, &bytes)) == bytes);
}

#[test]
fn an_empty_read_gives_nothing() {
    let buffer = buffer(device(), &[1u32; 4]);
    for offset in [0, 3, 16] {
        assert_eq!(receive::<u8>(device(), device().queue().read(&buffer, offset, 0).unwrap()), []);
    }
}

#[test]
fn nothing_runs_before_a_flush_and_polling_completes_it() {
    let device = Device::open().unwrap();
    let (queue, data) = (device.queue(), buffer(&device, &[7u32]));
    let readback = queue.read(&data, 0, 4).unwrap();
    drop(data);
    queue.poll().unwrap();
    assert!(!readback.event().is_complete().unwrap());
    assert!(readback.to_vec::<u32>().unwrap_err().to_string().contains("has not arrived"));
    thread::scope(|scope| scope.spawn(|| queue.flush().unwrap()).join().unwrap());
    while !readback.event().is_complete().unwrap() {
        queue.poll().unwrap();
    }
    assert_eq!(readback.to_vec::<u32>().unwrap(), [7]);
}

#[test]
fn large_copies_move_their_bytes_and_no_others() {
    // One copy needs more groups than lie along an axis of the least limits.
    const MOST: usize = 128 << 20;
    for (device, size) in [(device(), 9 << 20), (web_device(), MOST)] {
        let (queue, margin) = (device.queue(), device.info().buffer_alignment);
        let mut bytes = vec![0; size];
        Rng::with_seed(2).fill(&mut bytes);
        let (source, target) = (buffer(device, &bytes), device.buffer(size as u64).unwrap());
        let part = target.sub_buffer(margin, size as u64 - margin).unwrap();
        let cases = [(0, 0, size - 512), (32, 16, (8 << 20) + 13), (16, 48, (8 << 20) + 4), (4, 16, 8 << 20)];
        for (from, to, len) in cases {
            queue.fill(&target, 0, size as u64, &[0]).unwrap();
            queue.copy(&source, from as u64, &part, to as u64, len as u64).unwrap();
            let mut expected = vec![0; size];
            expected[margin as usize + to..][..len].copy_from_slice(&bytes[from..][..len]);
            assert!(read::<u8>(device, &target) == expected, "{len} bytes from {from} to {to}");
        }
        queue.copy(&source, 0, &target, 0, size as u64).unwrap();
        queue.copy(&target, 0, &target, 16, 8 << 20).unwrap();
        bytes.copy_within(..8 << 20, 16);
        assert!(read::<u8>(device, &target) == bytes, "all of it, and then over itself");
    }
}

#[test]
fn threads_share_the_queue() {
    thread::scope(|scope| {
        for thread in 0..4u32 {
            scope.spawn(move || {
                let data = device().buffer(8).unwrap();
                for round in 0..50 {
                    device().queue().write(&data, 0, bytemuck::bytes_of(&[thread, round])).unwrap();
                    assert_eq!(read::<u32>(device(), &data), [thread, round]);
                }
            });
        }
    });
}

#[test]
fn a_given_device_sees_the_buffers() {
    let (raw_device, raw_queue) = device().raw();
    let second = Device::new(raw_device.clone(), raw_queue.clone()).unwrap();
    let (source, copy) = (buffer(&second, &[1u32, 2, 3, 4]), device().buffer(16).unwrap());
    second.queue().flush().unwrap();
    let mut encoder = raw_device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(source.raw(), source.raw_offset(), copy.raw(), 0, 16);
    raw_queue.submit([encoder.finish()]);
    assert_eq!(read::<u32>(device(), &copy), [1, 2, 3, 4]);
}
