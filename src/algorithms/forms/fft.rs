//! How a length is split into steps and stages, and how a step is fitted to a device.

use std::{f64::consts::TAU, fmt::Write};

use bevy::math::DVec2;
use bevy_opencl::{ClBuildOptions, driver::Scalar};
use smallvec::{SmallVec, smallvec};

use crate::algorithms::tuning::Tuning;

type Factors = SmallVec<[usize; 8]>;

/// The primes that have a butterfly, largest first.
const SMALL_PRIMES: [usize; 6] = [13, 11, 7, 5, 3, 2];
const MAX_ODD_RADIX: usize = 15;
const BANKS: usize = 32;

/// The fewest lines side by side that use global memory well: in an axis of one step, and of several,
/// where more steps than needed cost nothing.
const MIN_LINES: usize = 4;
const MIN_LINES_WHEN_SPLIT: usize = 16;
/// The lanes of a CPU's vector.
const SERIAL_LINES: usize = 8;

/// The prime factors of `len`, largest first, unless one of them is large.
fn small_factors(mut len: usize) -> Option<SmallVec<[usize; 32]>> {
    let mut primes = SmallVec::new();
    for prime in SMALL_PRIMES {
        while len > 1 && len.is_multiple_of(prime) {
            primes.push(prime);
            len /= prime;
        }
    }
    (len == 1).then_some(primes)
}

/// The length that is transformed in place of `len`: itself, or if it has a large prime factor, one with
/// room for Bluestein's convolution.
pub fn padded_len(len: usize) -> usize {
    if small_factors(len).is_some() { len } else { (2 * len - 1).next_power_of_two() }
}

/// Writes `len` as a product of few, nearly equal factors of at most `most`, largest first.
fn split(len: usize, most: usize) -> Factors {
    let primes = small_factors(len).unwrap_or_default();
    let among = |count| {
        let mut factors: Factors = smallvec![1; count];
        for prime in &primes {
            factors[count - 1] *= prime;
            factors.sort_unstable_by(|a, b| b.cmp(a));
        }
        factors
    };
    (1..=primes.len()).map(among).find(|factors| factors[0] <= most).unwrap_or_default()
}

/// exp(-2 pi i `turns` / `of`).
pub fn root(turns: usize, of: usize) -> DVec2 {
    DVec2::from_angle(-TAU * (turns % of) as f64 / of as f64)
}

/// What one build of `fft.cl` transforms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FftForm {
    pub scalar: Scalar,
    pub radices: Factors,
    pub lines: usize,
    /// Work-items for each line; none if one work-item has all of them.
    workers: Option<usize>,
    reads_rows: bool,
    writes_rows: bool,
}

/// One launch of `fft.cl`.
pub struct Step {
    pub form: FftForm,
    /// The product of the lengths of the earlier steps.
    pub done: usize,
}

/// The steps of an axis of `len` elements that lie `stride` apart. It has only small factors.
pub fn steps(scalar: Scalar, len: usize, stride: usize, tuning: &Tuning) -> SmallVec<[Step; 3]> {
    let points = tuning.fft_points * size_of::<f32>() / scalar.size();
    let (whole, part) = match (tuning.is_serial(), stride) {
        (true, _) => (points / SERIAL_LINES, points / SERIAL_LINES),
        (false, 1) => (points, points / MIN_LINES_WHEN_SPLIT),
        (false, _) => (points / MIN_LINES, points / MIN_LINES_WHEN_SPLIT),
    };
    let mut done = 1;
    let step = |length: usize| {
        let step =
            Step { form: FftForm::new(scalar, length, [len / length * stride, done * stride], points, tuning), done };
        done *= length;
        step
    };
    split(len, if len <= whole { whole } else { part }).into_iter().map(step).collect()
}

impl FftForm {
    fn new(scalar: Scalar, len: usize, strides: [usize; 2], points: usize, tuning: &Tuning) -> Self {
        // Even radices go last, where they need the least padding.
        let twos = 1 << len.trailing_zeros();
        let mut radices = split(len / twos, MAX_ODD_RADIX);
        radices.extend(split(twos, tuning.max_fft_radix));
        if tuning.is_serial() {
            return Self { scalar, radices, lines: SERIAL_LINES, workers: None, reads_rows: false, writes_rows: false };
        }
        let [reads_rows, writes_rows] = strides.map(|stride| stride == 1);
        let butterflies = len / radices.iter().max().unwrap_or(&1);
        // Rows are fastest in small groups. Other lines want enough neighbours to fill a cache line.
        let wanted = if reads_rows { 128 / butterflies } else { (256 / butterflies).max(2 * MIN_LINES) };
        let mut lines = 1 << wanted.min(points / len).max(1).ilog2();
        loop {
            let workers = Some(butterflies.div_ceil(butterflies.div_ceil(tuning.max_fft_group / lines)));
            let form = Self { scalar, radices: radices.clone(), lines, workers, reads_rows, writes_rows };
            if lines == 1 || lines * form.pitch() * scalar.size() <= tuning.local_bytes {
                return form;
            }
            lines /= 2;
        }
    }

    pub fn len(&self) -> usize {
        self.radices.iter().product()
    }

    pub fn group_size(&self) -> usize {
        self.workers.map_or(1, |workers| workers * self.lines)
    }

    /// The previous radix, the product of all earlier ones, and the radix of each stage.
    pub fn stages(&self) -> impl Iterator<Item = [usize; 3]> {
        self.radices.iter().scan([1, 1, 1], |stage, &radix| {
            *stage = [stage[2], stage[1] * stage[2], radix];
            Some(*stage)
        })
    }

    /// The cells of local memory for a line: room for the kernel's `PADDED`, and then as many as put the
    /// lines of neighbouring work-items in different banks.
    pub fn pitch(&self) -> usize {
        let cells = |[previous, done, _]: [usize; 3]| {
            let gap = if previous % 2 == 0 && done / previous < BANKS { done / previous } else { 0 };
            self.len() / done * (done + gap)
        };
        let Some(cells) = self.stages().skip(1).map(cells).max() else { return 1 };
        match if self.reads_rows { self.workers.unwrap_or(1) } else { BANKS.div_ceil(self.lines) } {
            1 => cells | 1,
            neighbours => cells + neighbours.wrapping_sub(cells) % BANKS,
        }
    }

    pub fn options(&self) -> ClBuildOptions {
        let (mut stages, mut roots, mut first_root) = (String::new(), String::new(), 0);
        let suffix = if self.scalar == Scalar::F32 { "f" } else { "" };
        for [previous, done, radix] in self.stages() {
            _ = write!(stages, "STAGE({previous}, {done}, {radix}, {first_root}) ");
            for part in (0..radix).flat_map(|k| root(k, radix).to_array()) {
                _ = write!(roots, "{part:.17}{suffix}, ");
            }
            first_root += radix;
        }
        let held = |radix: &usize| (self.len() / radix).div_ceil(self.workers.unwrap_or(1)) * radix;
        ClBuildOptions::default()
            .define("SCALAR", self.scalar.c_name())
            .define("GROUP_SIZE", self.group_size())
            .define("LENGTH", self.len())
            .define("LINES", self.lines)
            .define("STAGES", stages)
            .define("ROOTS", roots)
            .define("FIRST_RADIX", self.radices[0])
            .define("LAST_RADIX", self.radices[self.radices.len() - 1])
            .define("ITEMS", self.radices.iter().map(held).max().unwrap_or(1))
            .define("PITCH", self.pitch())
            .define("READS_ROWS", u8::from(self.reads_rows))
            .define("WRITES_ROWS", u8::from(self.writes_rows))
    }
}

impl Step {
    /// How many of the bits of an angle the first of its two tables covers.
    pub fn low_bits(&self) -> u32 {
        (self.done * self.form.len()).ilog2().div_ceil(2)
    }

    /// The kernel's `twiddles`: those of the stages, and two short tables whose products are the step's own.
    pub fn twiddles(&self) -> impl Iterator<Item = DVec2> {
        let of_stage =
            |[_, done, radix]: [usize; 3]| (done..done * radix).map(move |i| root(i / done * (i % done), done * radix));
        let (angles, lows) = (self.done * self.form.len(), 1 << self.low_bits());
        let of_step = (0..lows).chain((0..angles).step_by(lows)).map(move |angle| root(angle, angles));
        std::iter::once(DVec2::X).chain(self.form.stages().flat_map(of_stage)).chain(of_step)
    }
}
