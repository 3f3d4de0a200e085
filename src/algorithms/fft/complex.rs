//! The complex transform of one axis.

use bevy::math::DVec2;
use bevy_opencl::driver::{Arg, Buffer, Queue, Scalar};
use bytemuck::cast_slice;

use crate::algorithms::{
    engine::{Engine, Reals, Scratch, Table, groups_of},
    error::Result,
    forms::fft::{padded_len, root, steps},
    tuning::Tuning,
    variant::Variant,
};

const CONJUGATE: DVec2 = DVec2::new(1.0, -1.0);

/// `lines` runs of `len` complex numbers each, whose elements lie `stride` apart.
#[derive(Clone, Copy)]
pub struct Axis {
    pub len: usize,
    pub stride: usize,
    pub lines: usize,
}

impl Axis {
    /// The axis that is transformed in its place, which has only small factors.
    pub fn padded(self) -> Self {
        Self { len: padded_len(self.len), ..self }
    }

    pub fn count(self) -> usize {
        self.len * self.lines
    }

    pub fn variants(self, scalar: Scalar, tuning: &Tuning) -> Vec<Variant> {
        let steps = |stride| steps(scalar, self.padded().len, stride, tuning).into_iter();
        let mut variants = Vec::from_iter(steps(self.stride).map(|step| Variant::FftStep(step.form)));
        if self.padded().len > self.len {
            variants.push(Variant::FftConvert(scalar));
            variants.extend(steps(1).map(|step| Variant::FftStep(step.form)));
        }
        variants
    }
}

fn upload(engine: &Engine, scalar: Scalar, numbers: impl Iterator<Item = DVec2>) -> Result<Buffer<u8>> {
    match scalar {
        Scalar::F32 => Buffer::from_slice(engine.context(), cast_slice(&Vec::from_iter(numbers.map(|z| z.as_vec2())))),
        _ => Buffer::from_slice(engine.context(), cast_slice(&Vec::from_iter(numbers))),
    }
}

/// Enqueues the parts of a transform. Every buffer that it is given has to hold the elements that go with it.
pub struct Transformer<'a> {
    pub engine: &'a mut Engine,
    pub queue: &'a Queue,
    pub scalar: Scalar,
}

impl Transformer<'_> {
    /// Room for `count` complex numbers.
    pub fn scratch(&mut self, which: Scratch, count: usize) -> Result<Buffer<u8>> {
        self.engine.scratch(which, count * 2 * self.scalar.size())
    }

    /// Complex numbers on the device. They are worked out in `f64`, once.
    pub fn table<I: Iterator<Item = DVec2>>(&mut self, key: Table, numbers: impl FnOnce() -> I) -> Result<Buffer<u8>> {
        self.engine.table(key, |engine| upload(engine, self.scalar, numbers()))
    }

    /// Transforms an axis of at least two elements. `target` may be `source`.
    ///
    /// # Safety
    /// Both have to hold the axis.
    pub unsafe fn transform(&mut self, axis: Axis, is_inverse: bool, [source, target]: [&Buffer<u8>; 2]) -> Result<()> {
        // SAFETY: the caller vouches for the buffers.
        unsafe {
            if axis.padded().len == axis.len {
                self.run_steps(axis, is_inverse, [source, target])
            } else {
                self.convolve_with_chirp(axis, is_inverse, [source, target])
            }
        }
    }

    /// The steps go to a spare buffer and back in turn. The last can work in place, so it always ends in `target`.
    unsafe fn run_steps(&mut self, axis: Axis, is_inverse: bool, [source, target]: [&Buffer<u8>; 2]) -> Result<()> {
        let (steps, mut input) = (steps(self.scalar, axis.len, axis.stride, &self.engine.tuning), source.clone());
        let sign = Reals::new(self.scalar, [if is_inverse { -1.0 } else { 1.0 }]);
        for (index, step) in steps.iter().enumerate() {
            let (form, is_last) = (&step.form, index + 1 == steps.len());
            let output =
                if is_last || index % 2 == 1 { target.clone() } else { self.scratch(Scratch::Spare, axis.count())? };
            let twiddles = self.table(Table::Twiddles(form.clone(), step.done), || step.twiddles())?;
            let (lines, read_stride) = (axis.count() / form.len(), axis.len / form.len() * axis.stride);
            let layout =
                [read_stride, step.done * axis.stride, lines, axis.stride, step.low_bits() as usize].map(|n| n as u32);
            let scale = Reals::new(self.scalar, [if is_inverse && is_last { (axis.len as f64).recip() } else { 1.0 }]);
            let args =
                [(&input).into(), (&output).into(), (&twiddles).into(), Arg::value(&layout), sign.arg(), scale.arg()];
            let size = groups_of(lines.div_ceil(form.lines), form.group_size());
            // SAFETY: the layout's lines cover the axis, and the table was made for this step.
            unsafe { self.engine.launch(self.queue, (&Variant::FftStep(form.clone()), "fft_step"), size, &args) }?;
            input = output;
        }
        Ok(())
    }

    /// Bluestein's algorithm: any transform is a convolution with a chirp, which a longer FFT can do.
    unsafe fn convolve_with_chirp(
        &mut self,
        axis: Axis,
        is_inverse: bool,
        [source, target]: [&Buffer<u8>; 2],
    ) -> Result<()> {
        let (len, padded) = (axis.len, axis.padded());
        // First, so that a size which the device cannot hold is refused before the host fills the tables.
        let work = self.scratch(Scratch::Padded, padded.count())?;
        let chirp_at = |n: usize| root((n as u64 * n as u64 % (2 * len as u64)) as usize, 2 * len);
        let chirp = self.table(Table::Chirp(self.scalar, len), || (0..len).map(chirp_at))?;
        let (queue, scalar) = (self.queue, self.scalar);
        let spectrum = self.engine.table(Table::ChirpSpectrum(scalar, len), |engine| {
            let conjugate_at = |n| if n < len { chirp_at(n) * CONJUGATE } else { DVec2::ZERO };
            let filter = upload(engine, scalar, (0..padded.len).map(|n| conjugate_at(n.min(padded.len - n))))?;
            let line = Axis { stride: 1, lines: 1, ..padded };
            // SAFETY: `filter` holds that line.
            unsafe { Transformer { engine, queue, scalar }.run_steps(line, false, [&filter; 2]) }?;
            Ok(filter)
        })?;

        let [before, after] = if is_inverse { [CONJUGATE, CONJUGATE / len as f64] } else { [DVec2::ONE; 2] };
        // SAFETY: `work` holds the padded axis, the chirp `len` factors, and its spectrum a padded line of them.
        unsafe {
            self.modulate([source, &work], [axis, padded], &chirp, [before, DVec2::ONE])?;
            self.run_steps(padded, false, [&work; 2])?;
            self.modulate([&work; 2], [padded; 2], &spectrum, [DVec2::ONE; 2])?;
            self.run_steps(padded, true, [&work; 2])?;
            self.modulate([&work, target], [padded, axis], &chirp, [DVec2::ONE, after])
        }
    }

    unsafe fn modulate(
        &mut self,
        buffers: [&Buffer<u8>; 2],
        [from, to]: [Axis; 2],
        factors: &Buffer<u8>,
        scales: [DVec2; 2],
    ) -> Result<()> {
        let (old, stride) = (from.len as u32, from.stride as u32);
        let [before, after] = scales.map(|scale| Reals::new(self.scalar, scale.to_array()));
        let more = [factors.into(), Arg::value(&old), Arg::value(&stride), before.arg(), after.arg()];
        // SAFETY: the caller vouches for the buffers.
        unsafe { self.convert("modulate", buffers, [to.count(), to.len], &more) }
    }

    /// Launches a kernel of `fft_convert.cl`, which writes `count` elements for lines of `len`.
    ///
    /// # Safety
    /// `more` are the kernel's other arguments, and the buffers have to hold all that it reads and writes.
    pub unsafe fn convert(
        &mut self,
        kernel: &str,
        [input, output]: [&Buffer<u8>; 2],
        [count, len]: [usize; 2],
        more: &[Arg],
    ) -> Result<()> {
        let variant = Variant::FftConvert(self.scalar);
        let (size, count, len) = (self.engine.at_least(&variant, count), count as u32, len as u32);
        let args = [&[input.into(), output.into(), Arg::value(&count), Arg::value(&len)], more].concat();
        // SAFETY: the caller vouches for the arguments, and the kernel checks its index.
        unsafe { self.engine.launch(self.queue, (&variant, kernel), size, &args) }
    }
}
