//! Sum, scan and sort through the direct API, against CUB on an NVIDIA GPU and rayon on a CPU.

use std::hint::black_box;

use bevy_opencl::{
    ClCache, ClError,
    algorithms::Algorithms,
    driver::{Buffer, Context, DeviceType, Queue},
};
use rayon::prelude::*;

use crate::{
    Outcome, Row, Timing, context_on,
    cuda::{Baselines, nvidia_context},
    median, time_ms,
};

pub const ROWS: &[Row] = &[
    Row::new("sum_vs_cub", || versus_cub(Task::Sum)),
    Row::new("scan_vs_cub", || versus_cub(Task::Scan)),
    Row::new("sort_vs_cub", || versus_cub(Task::Sort)),
    Row::new("sum_vs_rayon", || Ok(vec![versus_rayon(Task::Sum, LEN)?])),
    Row::new("sort_vs_rayon", || Ok(vec![versus_rayon(Task::Sort, LEN)?])),
    Row::report("sort_sizes_vs_rayon", sort_sizes_versus_rayon),
];

// `cub.cu` has the same three.
const LEN: usize = 1 << 25;
const GPU_ROUNDS: usize = 7;
const GPU_RUNS: usize = 100;

const CPU_ROUNDS: usize = 20;
const CPU_RUNS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    Sum,
    Scan,
    Sort,
}

impl Task {
    /// Does it with rayon, or for the scan with a loop. Both sides sort a fresh copy of the keys.
    fn on_host(self, keys: &[u32], output: &mut [u32]) {
        let sum = |keys: &[u32]| keys.iter().copied().fold(0, u32::wrapping_add);
        match self {
            Self::Sum => output[0] = keys.par_chunks(1 << 16).map(sum).reduce(|| 0, u32::wrapping_add),
            Self::Scan => {
                let mut before = 0u32;
                for (key, slot) in keys.iter().zip(output) {
                    (*slot, before) = (before, before.wrapping_add(*key));
                }
            }
            Self::Sort => {
                output.copy_from_slice(keys);
                output.par_sort_unstable();
            }
        }
    }
}

/// A task with random keys, on the host and on a device.
pub struct Bench {
    task: Task,
    queue: Queue,
    algorithms: Algorithms,
    input: Buffer<u32>,
    output: Buffer<u32>,
}

impl Bench {
    /// Returns the keys too. It fails unless the device gets the right answer.
    pub fn new(context: &Context, task: Task, len: usize) -> Outcome<(Self, Vec<u32>)> {
        let mut random = fastrand::Rng::with_seed(1);
        let keys: Vec<_> = (0..len).map(|_| random.u32(..)).collect();
        let mut expected = vec![0; if task == Task::Sum { 1 } else { len }];
        task.on_host(&keys, &mut expected);

        let (input, output) = (Buffer::from_slice(context, &keys)?, Buffer::zeroed(context, expected.len())?);
        let algorithms = Algorithms::new(context, &ClCache::off());
        let mut bench = Self { task, queue: context.queue(), algorithms, input, output };
        bench.enqueue()?;
        if bench.queue.read(&bench.output).wait()? != expected {
            return Err("the result is wrong".into());
        }
        Ok((bench, keys))
    }

    fn enqueue(&mut self) -> Result<(), ClError> {
        let Self { task, queue, algorithms, input, output } = self;
        match task {
            Task::Sum => algorithms.sum(queue, input, output),
            Task::Scan => algorithms.exclusive_scan(queue, input, output),
            Task::Sort => queue.copy(input, output).enqueue().and_then(|()| algorithms.sort(queue, output)),
        }
    }

    /// The milliseconds that a run takes, over `runs` of them back to back.
    pub fn time(&mut self, runs: usize) -> Outcome<f64> {
        let all = || Ok((0..runs).try_for_each(|_| self.enqueue()).and_then(|()| self.queue.finish())?);
        Ok(time_ms(all)? / runs as f64)
    }

    /// That time in three parts: enqueueing, the flush, and waiting for the device.
    pub fn time_parts(&mut self, runs: usize) -> Outcome<[f64; 3]> {
        let enqueue = time_ms(|| Ok((0..runs).try_for_each(|_| self.enqueue())?))?;
        let flush = time_ms(|| Ok(self.queue.flush()?))?;
        let wait = time_ms(|| Ok(self.queue.finish()?))?;
        Ok([enqueue, flush, wait].map(|ms| ms / runs as f64))
    }
}

fn versus_rayon(task: Task, len: usize) -> Outcome<Timing> {
    let context = context_on("a CPU driver", |device| device.device_type() == DeviceType::Cpu)?;
    let (mut bench, keys) = Bench::new(&context, task, len)?;
    let mut output = vec![0; bench.output.len()];
    let mut rayon = || {
        (0..CPU_RUNS).for_each(|_| task.on_host(black_box(&keys), black_box(&mut output)));
        Ok(())
    };
    Timing::interleaved(
        context.device(),
        CPU_ROUNDS,
        || bench.time(CPU_RUNS),
        || Ok(time_ms(&mut rayon)? / CPU_RUNS as f64),
    )
}

fn sort_sizes_versus_rayon() -> Outcome {
    let at = |power: u32| Ok(versus_rayon(Task::Sort, 1 << power)?.case(format_args!("2^{power}")));
    [13, 16, 19, 22].into_iter().map(at).collect()
}

fn versus_cub(task: Task) -> Outcome {
    static CUB: Baselines = Baselines::new(include_str!("../cub.cu"), &[]);
    let context = nvidia_context()?;
    let baseline = CUB.median_ms(context.device(), &format!("{task:?}"))?;
    let (mut bench, _) = Bench::new(&context, task, LEN)?;
    let ours = (0..GPU_ROUNDS).map(|_| bench.time(GPU_RUNS)).collect::<Outcome<_>>()?;
    Ok(vec![Timing::new(context.device(), median(ours), baseline)])
}
