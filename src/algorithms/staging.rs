//! An algorithm's kernels take whole buffers of plain values. So a field, or a range that starts partway into its
//! buffer, is copied to a buffer of its own. A sub-buffer would have to be aligned.

use bevy_opencl::{
    driver::{Arg, Buffer, Context, Queue, Scalar},
    pass::FieldValues,
};

use super::{
    engine::{Algorithm, Engine, Variants},
    error::Result,
    tuning::Tuning,
    variant::Variant,
};

pub(super) struct Staged {
    values: FieldValues,
    /// The memory that the copy is the start of. A mirror's length changes all the time, so it has room to spare.
    room: Buffer<u8>,
    pub is_output: bool,
}

/// Whether the values have nothing between them.
pub(super) fn is_packed(values: &FieldValues) -> bool {
    values.stride == values.element.size()
}

/// The bytes from the first value to the end of the last.
pub(super) fn span(values: &FieldValues) -> Result<Buffer<u8>> {
    match values.len.checked_sub(1) {
        Some(last) => values.buffer.slice(values.start..values.start + last * values.stride + values.element.size()),
        None => values.buffer.slice(..0),
    }
}

/// Whether two fields have a byte in common.
pub(super) fn overlap(a: &FieldValues, b: &FieldValues) -> Result<bool> {
    let distance = (b.start % a.stride + a.stride - a.start % a.stride) % a.stride;
    let are_apart = a.stride == b.stride && distance >= a.element.size() && distance + b.element.size() <= a.stride;
    Ok(!are_apart && span(a)?.overlaps(&span(b)?))
}

impl Staged {
    /// It takes the memory of `earlier`, if that suits.
    pub fn new(context: &Context, values: FieldValues, is_output: bool, earlier: Option<Self>) -> Result<Self> {
        let bytes = values.len * values.element.size();
        let room = match earlier.filter(|earlier| (bytes..=2 * bytes).contains(&earlier.room.len())) {
            Some(earlier) => earlier.room,
            None if is_packed(&values) => Buffer::uninitialised(context, bytes)?,
            None => Buffer::uninitialised(context, (bytes + bytes / 4).min(values.buffer.len()))?,
        };
        Ok(Self { values, room, is_output })
    }

    pub fn copy(&self) -> Result<Buffer<u8>> {
        self.room.slice(..self.values.len * self.values.element.size())
    }

    /// The widest type, up to a word, that the values can be moved in.
    fn part(&self) -> Scalar {
        let FieldValues { start, stride, element, .. } = self.values;
        [Scalar::U8, Scalar::U16, Scalar::U32][(start | stride | element.size()).trailing_zeros().min(2) as usize]
    }

    /// The program that it needs.
    fn variant(&self) -> Option<Variant> {
        (!is_packed(&self.values)).then(|| Variant::CopyField(self.part()))
    }

    /// Fills the copy, or if it `goes_back`, puts its values in their places.
    pub fn enqueue(&self, engine: &mut Engine, queue: &Queue, goes_back: bool) -> Result<()> {
        let (values, copy) = (&self.values, self.copy()?);
        let Some(variant) = self.variant().filter(|_| values.len > 0) else {
            let range = span(values)?;
            return if goes_back { queue.copy(&copy, &range).enqueue() } else { queue.copy(&range, &copy).enqueue() };
        };
        let part = self.part().size();
        let (width, len) = ((values.element.size() / part) as u32, values.len as u32);
        let (start, stride) = ((values.start / part) as u64, (values.stride / part) as u32);
        let mut ends = [
            [(&values.buffer).into(), Arg::value(&start), Arg::value(&stride)],
            [(&copy).into(), Arg::value(&0u64), Arg::value(&width)],
        ];
        if goes_back {
            ends.reverse();
        }
        let (args, size) = (
            [ends.as_flattened(), &[Arg::value(&width), Arg::value(&len)]].concat(),
            engine.at_least(&variant, values.len),
        );
        // SAFETY: both buffers have `len` values at these places, and the kernel checks its index.
        unsafe { engine.launch(queue, (&variant, "copy_field"), size, &args) }
    }
}

/// The copies that take a kernel, which has to be built and prepared as an algorithm's are.
pub(super) struct FieldCopies<'a>(pub &'a [Staged]);

impl Algorithm for FieldCopies<'_> {
    fn variants(&self, _: &Tuning) -> Variants {
        self.0.iter().filter_map(Staged::variant).collect()
    }

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        self.0.iter().filter(|it| it.variant().is_some()).try_for_each(|staged| staged.enqueue(engine, queue, false))
    }
}
