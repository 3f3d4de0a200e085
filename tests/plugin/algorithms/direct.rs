//! What only the direct API has. The crate's own tests check its results with each tuning.

use bevy_opencl::{
    ClCache,
    algorithms::Algorithms,
    driver::{Buffer, Context, Queue, QueueOptions},
};

#[test]
fn queues_can_share_one_set_of_algorithms() {
    let context = Context::best().unwrap();
    let mut algorithms = Algorithms::new(&context, &ClCache::off());
    let unordered = QueueOptions::default().with_out_of_order(context.device().has_out_of_order_queues());
    let queues = [context.queue(), Queue::new(&context, context.device(), unordered).unwrap()];

    let mut rng = fastrand::Rng::with_seed(7);
    let lists = [70_000, 90_000, 5, 40_000].map(|len| Vec::from_iter((0..len).map(|_| rng.i32(..))));
    let buffers = lists.each_ref().map(|keys| Buffer::from_slice(&context, keys).unwrap());
    for (buffer, queue) in buffers.iter().zip(queues.iter().cycle()) {
        algorithms.sort(queue, buffer).unwrap();
    }
    for (mut expected, buffer) in lists.into_iter().zip(&buffers) {
        expected.sort_unstable();
        assert!(queues[0].read(buffer).wait().unwrap() == expected);
    }
}

#[test]
fn sub_buffers_and_host_memory_serve_as_operands() {
    let context = Context::best().unwrap();
    let (queue, mut algorithms) = (context.queue(), Algorithms::new(&context, &ClCache::off()));
    let data = Buffer::host_backed(&context, &[1u32; 2000]).unwrap();
    let (front, back) = (data.slice(..3).unwrap(), data.sub_buffer(1024..1027).unwrap());
    algorithms.inclusive_scan(&queue, &front, &back).unwrap();
    assert_eq!(queue.read(&data.slice(1023..1028).unwrap()).wait().unwrap(), [1, 1, 2, 3, 1]);

    for input in [data.clone(), data.sub_buffer(1024..).unwrap()] {
        let error = algorithms.sum(&queue, &input, &back).unwrap_err();
        assert_eq!(error.to_string(), "reduce: `result` overlaps `input`; give it a buffer of its own");
    }
}

#[test]
fn small_floats_do_not_vanish_from_a_long_sum() {
    const LEN: usize = 1 << 22;
    let context = Context::best().unwrap();
    let (queue, mut algorithms) = (context.queue(), Algorithms::new(&context, &ClCache::off()));
    let (data, total) =
        (Buffer::from_slice(&context, &vec![0.1f32; LEN]).unwrap(), Buffer::zeroed(&context, 1).unwrap());
    algorithms.sum(&queue, &data, &total).unwrap();
    algorithms.inclusive_scan(&queue, &data, &data).unwrap();
    // One running `f32` would be 4% out.
    for last in [total, data.slice(LEN - 1..).unwrap()] {
        let error = queue.read(&last).wait().unwrap()[0] / (0.1 * LEN as f32) - 1.0;
        assert!(error.abs() < 1e-3, "{error}");
    }
}
