//! The FFT, matrix products, maps and blurs through the direct API. Each row checks a result first.

use std::{f64::consts::TAU, ffi::c_void, ptr::null_mut, sync::LazyLock};

use bevy::math::{DVec2, UVec3, Vec2};
use bevy_opencl::{
    ClBuildOptions, ClCache, ClError,
    algorithms::{Algorithms, ImageFilter, MapArg, MatMulOptions},
    driver::{Buffer, ChannelOrder, ChannelType, Context, DeviceType, Image, ImageFormat, ImageType, Queue},
};
use bytemuck::{cast_slice, pod_collect_to_vec};
use rayon::prelude::*;
use rustfft::{Fft, FftPlanner, num_complex::Complex32};

use crate::{
    Outcome, Row, Stop, Timing, context_on,
    cuda::{Baselines, nvidia_context},
    median, time_ms,
};

pub const ROWS: &[Row] = &[
    Row::new("fft_vs_cufft", fft_versus_cufft),
    Row::new("fft_vs_rustfft", fft_versus_rustfft),
    Row::new("matmul_vs_cublas", matmul_versus_cublas),
    Row::new("matmul_vs_clblast", matmul_versus_clblast),
    Row::new("map_vs_copy", map_versus_copy),
    Row::new("blur_vs_copy", blur_versus_copy),
];

// `maths.cu` has the same number of rounds and runs.
const ROUNDS: usize = 7;
const GPU_RUNS: usize = 100;
const GPU_MATMUL_RUNS: usize = 10;

static CUDA: Baselines = Baselines::new(include_str!("../maths.cu"), &["-lcufft", "-lcublas"]);

/// Random numbers from -1 to 1, enough for any row.
static NUMBERS: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    (0..1 << 25).map(|_| random.f32() * 2.0 - 1.0).collect()
});

fn start(context: &Context) -> (Queue, Algorithms) {
    (context.queue(), Algorithms::new(context, &ClCache::off()))
}

fn is_cpu(context: &Context) -> bool {
    context.device().device_type() == DeviceType::Cpu
}

/// The milliseconds that `run` takes, over `runs` of them back to back. It is told its number.
fn time(queue: &Queue, runs: usize, run: impl FnMut(usize) -> Result<(), ClError>) -> Outcome<f64> {
    Ok(time_ms(|| Ok((0..runs).try_for_each(run).and_then(|()| queue.finish())?))? / runs as f64)
}

fn check(found: f32, expected: f64, tolerance: f64) -> Outcome<()> {
    if (f64::from(found) - expected).abs() < tolerance {
        return Ok(());
    }
    Err(format!("the result is wrong: {found}, not {expected}").into())
}

/// Times `runs` transforms in place. They go forward and back in turn, which keeps the numbers finite.
pub fn fft_timer(context: &Context, shape: UVec3, batch: usize) -> Outcome<impl FnMut(usize) -> Outcome<f64> + use<>> {
    let (queue, mut algorithms) = start(context);
    let (width, len) = (shape.x as usize, shape.element_product() as usize);
    let numbers: &[Vec2] = cast_slice(&NUMBERS[..2 * len * batch]);
    let data = Buffer::from_slice(context, numbers)?;

    // The frequency that has one wave along x and none along y.
    algorithms.fft(&queue, &data, shape)?;
    let of_column = |x: usize| {
        let sum: DVec2 = numbers[x..len].iter().step_by(width).map(|z| z.as_dvec2()).sum();
        sum.rotate(DVec2::from_angle(-TAU * x as f64 / width as f64)).y
    };
    check(queue.read(&data.slice(1..2)?).wait()?[0].y, (0..width).map(of_column).sum(), 0.02)?;

    let directions = [Algorithms::inverse_fft, Algorithms::fft];
    Ok(move |runs| time(&queue, runs, |run| directions[run % 2](&mut algorithms, &queue, &data, shape)))
}

fn fft_versus_cufft() -> Outcome {
    let context = nvidia_context()?;
    let of_case = |(case, [width, height], batch): (&str, [u32; 2], usize)| {
        let cufft = |way| CUDA.median_ms(context.device(), &format!("{case}/{way}"));
        let baseline = cufft("in_place")?.min(cufft("out_of_place")?);
        let mut timer = fft_timer(&context, UVec3::new(width, height, 1), batch)?;
        let ours = (0..ROUNDS).map(|_| timer(GPU_RUNS)).collect::<Outcome<_>>()?;
        Ok(Timing::new(context.device(), median(ours), baseline).case(case))
    };
    let cases = [("2048x2048", [2048; 2], 1), ("4096x4096", [4096; 2], 1), ("16384_of_1024", [1024, 1], 16384)];
    cases.into_iter().map(of_case).collect()
}

/// Transforms the columns of a square into the rows of another, a cached strip at a time on each core.
fn transform_columns(fft: &dyn Fft<f32>, input: &[Complex32], output: &mut [Complex32]) {
    const STRIP: usize = 8;
    let (side, scratch) = (fft.len(), || vec![Complex32::ZERO; fft.get_inplace_scratch_len()]);
    output.par_chunks_mut(STRIP * side).enumerate().for_each_init(scratch, |scratch, (strip, rows)| {
        for (y, row) in input.chunks(side).enumerate() {
            row[strip * STRIP..][..STRIP].iter().enumerate().for_each(|(x, element)| rows[x * side + y] = *element);
        }
        fft.process_with_scratch(rows, scratch);
    });
}

fn fft_versus_rustfft() -> Outcome {
    const SIDE: usize = 1024;
    const RUNS: usize = 4;
    let context = context_on("a CPU driver", |device| device.device_type() == DeviceType::Cpu)?;
    let mut timer = fft_timer(&context, UVec3::new(SIDE as u32, SIDE as u32, 1), 1)?;
    let input = Vec::from_iter(NUMBERS[..2 * SIDE * SIDE].chunks(2).map(|pair| Complex32::new(pair[0], pair[1])));
    let (fft, mut data, mut spare) = (FftPlanner::new().plan_fft_forward(SIDE), input.clone(), input.clone());
    let rustfft = || {
        // Four runs do not overflow.
        data.copy_from_slice(&input);
        let all = || {
            for _ in 0..RUNS {
                transform_columns(&*fft, &data, &mut spare);
                transform_columns(&*fft, &spare, &mut data);
            }
            Ok(())
        };
        Ok(time_ms(all)? / RUNS as f64)
    };
    Ok(vec![Timing::interleaved(context.device(), 2 * ROUNDS, || timer(RUNS), rustfft)?])
}

/// Two random square matrices, and room for their product.
struct Matrices {
    side: usize,
    buffers: [Buffer<f32>; 3],
}

impl Matrices {
    fn new(context: &Context, side: usize) -> Outcome<Self> {
        let matrix = |index| Buffer::from_slice(context, &NUMBERS[index * side * side..][..side * side]);
        Ok(Self { side, buffers: [matrix(0)?, matrix(1)?, Buffer::zeroed(context, side * side)?] })
    }

    fn multiply(&self, algorithms: &mut Algorithms, queue: &Queue) -> Result<(), ClError> {
        let [a, b, product] = &self.buffers;
        algorithms.mat_mul(queue, a, b, product, MatMulOptions::default())
    }

    /// Checks the last element of the product's first row, and clears it.
    fn check(&self, queue: &Queue) -> Outcome<()> {
        let (side, corner) = (self.side, self.buffers[2].slice(self.side - 1..self.side)?);
        let expected = (0..side).map(|k| f64::from(NUMBERS[k] * NUMBERS[(side + k + 1) * side - 1])).sum();
        check(queue.read(&corner).wait()?[0], expected, 0.01)?;
        Ok(queue.fill(&corner, &[0.0]).wait()?)
    }
}

/// Times `runs` products of two squares.
pub fn matmul_timer(context: &Context, side: usize) -> Outcome<impl FnMut(usize) -> Outcome<f64> + use<>> {
    let ((queue, mut algorithms), matrices) = (start(context), Matrices::new(context, side)?);
    matrices.multiply(&mut algorithms, &queue)?;
    matrices.check(&queue)?;
    Ok(move |runs| time(&queue, runs, |_| matrices.multiply(&mut algorithms, &queue)))
}

fn matmul_versus_cublas() -> Outcome {
    let context = nvidia_context()?;
    let baseline = CUDA.median_ms(context.device(), "MatMul")?;
    let mut timer = matmul_timer(&context, 4096)?;
    let round = |_| timer(GPU_MATMUL_RUNS);
    Ok(vec![Timing::new(context.device(), median((0..ROUNDS).map(round).collect::<Outcome<_>>()?), baseline)])
}

type Handle = *mut c_void;
/// `CLBlastSgemm`: the layout and transposes, the sizes, then each matrix with its offset and row length.
#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(
    i32, i32, i32, usize, usize, usize,
    f32, Handle, usize, usize, Handle, usize, usize, f32, Handle, usize, usize,
    *mut Handle, *mut Handle,
) -> i32;
const ROW_MAJOR: i32 = 101;
const NOT_TRANSPOSED: i32 = 111;

fn matmul_versus_clblast() -> Outcome {
    // SAFETY: CLBlast does nothing when it is loaded.
    let library = unsafe { libloading::Library::new("libclblast.so.1") };
    // It keeps programs until the process ends.
    let library = Box::leak(Box::new(library.map_err(|_| Stop::Skipped("it needs CLBlast's libclblast.so.1".into()))?));
    // SAFETY: the type is that of clblast_c.h.
    let sgemm: Sgemm = *unsafe { library.get(b"CLBlastSgemm") }?;
    let context = Context::best()?;
    let (queue, mut algorithms) = start(&context);
    let (sides, runs) = if is_cpu(&context) { (&[512][..], 2) } else { (&[1024, 4096][..], GPU_MATMUL_RUNS) };

    let of_side = |&n: &usize| {
        let matrices = Matrices::new(&context, n)?;
        let [a, b, c] = matrices.buffers.each_ref().map(Buffer::as_raw);
        let clblast = |_| {
            let (layout, plain, queue) = (ROW_MAJOR, NOT_TRANSPOSED, &mut queue.as_raw());
            // SAFETY: each buffer holds a square of side `n`, and the queue is finished before they are used again.
            match unsafe {
                sgemm(layout, plain, plain, n, n, n, 1.0, a, 0, n, b, 0, n, 0.0, c, 0, n, queue, null_mut())
            } {
                0 => Ok(()),
                status => Err(ClError::new(bevy_opencl::ClErrorKind::Invalid, format!("CLBlast returned {status}"))),
            }
        };
        matrices.multiply(&mut algorithms, &queue)?;
        matrices.check(&queue)?;
        time(&queue, 1, clblast)?;
        matrices.check(&queue)?;
        let ours = || time(&queue, runs, |_| matrices.multiply(&mut algorithms, &queue));
        Ok(Timing::interleaved(context.device(), ROUNDS, ours, || time(&queue, runs, clblast))?.case(n))
    };
    sides.iter().map(of_side).collect()
}

/// Times `ours` against a copy of `bytes` from one buffer to another.
fn versus_copy(queue: &Queue, bytes: usize, mut ours: impl FnMut() -> Result<(), ClError>) -> Outcome<Timing> {
    let context = queue.context();
    let source = Buffer::from_slice(context, &NUMBERS[..bytes / size_of::<f32>()])?;
    let target = Buffer::<f32>::zeroed(context, source.len())?;
    let (rounds, runs) = if is_cpu(context) { (3, 1) } else { (ROUNDS, GPU_RUNS) };
    let copy = || time(queue, runs, |_| queue.copy(&source, &target).enqueue());
    Timing::interleaved(context.device(), rounds, || time(queue, runs, |_| ours()), copy)
}

fn map_versus_copy() -> Outcome {
    let context = Context::best()?;
    let ((queue, mut algorithms), len) = (start(&context), NUMBERS.len());
    let (x, y) = (Buffer::from_slice(&context, &NUMBERS)?, Buffer::<f32>::zeroed(&context, len)?);
    let (args, options) =
        ([MapArg::buffer("x", &x), MapArg::buffer("y", &y), MapArg::value("a", 3f32)], ClBuildOptions::default());
    // SAFETY: the statement touches only its own elements.
    let map = || unsafe { algorithms.map(&queue, "y = a * x + 1", &args, &options) };
    let timing = versus_copy(&queue, len * size_of::<f32>(), map)?;
    check(queue.read(&y.slice(len - 1..)?).wait()?[0], 3.0 * f64::from(NUMBERS[len - 1]) + 1.0, 1e-6)?;
    Ok(vec![timing])
}

fn blur_versus_copy() -> Outcome {
    const SIZE: [usize; 3] = [3840, 2160, 1];
    const SIGMA: f32 = 4.0;
    let context = Context::best()?;
    let ((queue, mut algorithms), pixels) = (start(&context), SIZE[0] * SIZE[1]);
    let image = |channel| Image::zeroed(&context, ImageType::D2, ImageFormat::new(ChannelOrder::Rgba, channel), SIZE);
    let (noise, blurred) = (image(ChannelType::Float32)?, image(ChannelType::Float32)?);
    queue.write(&noise, cast_slice(&NUMBERS[..4 * pixels])).wait()?;

    // The red of the pixel whose window starts at the image's corner.
    let blur = ImageFilter::gaussian(SIGMA);
    algorithms.filter(&queue, &noise, &blurred, &blur)?;
    let weight = |tap: usize| (-((tap as f64 - 12.0) / f64::from(SIGMA)).powi(2) / 2.0).exp();
    let term = |i: usize| weight(i % 25) * weight(i / 25) * f64::from(NUMBERS[4 * (i / 25 * SIZE[0] + i % 25)]);
    let expected = (0..25 * 25).map(term).sum::<f64>() / (0..25).map(weight).sum::<f64>().powi(2);
    check(pod_collect_to_vec(&queue.read(&blurred.region([12, 12, 0], [1; 3])?).wait()?)[0], expected, 1e-5)?;

    let of_format = |(case, channel)| {
        let (input, output) = (image(channel)?, image(channel)?);
        algorithms.filter(&queue, &noise, &input, &ImageFilter::gaussian(0.0))?;
        let bytes = pixels * input.format().pixel_bytes();
        Ok(versus_copy(&queue, bytes, || algorithms.filter(&queue, &input, &output, &blur))?.case(case))
    };
    let formats =
        [("rgba32f", ChannelType::Float32), ("rgba16f", ChannelType::Float16), ("rgba8", ChannelType::Unorm8)];
    formats.into_iter().map(of_format).collect()
}
