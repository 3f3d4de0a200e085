//! Runs an algorithm as a pass.

use bevy_opencl::{
    ClError, ClSlice,
    driver::Buffer,
    pass::{Inputs, Prepare, Readiness, Record},
};

use super::{
    engine::{Algorithm, Engine},
    error::Result,
    operand::{LiveCount, Name, Operand},
};

/// A kernel cannot start partway into a buffer, so such a range is copied to a buffer of its own.
/// A sub-buffer would have to be aligned.
struct RangeCopy {
    range: Buffer<u8>,
    copy: Buffer<u8>,
    is_output: bool,
}

/// Looks up the buffers of a pass as they are now.
pub(super) struct Operands<'a> {
    pub inputs: &'a Inputs<'a>,
    /// Those of the last run, whose buffers serve again.
    earlier: std::vec::IntoIter<RangeCopy>,
    copies: &'a mut Vec<RangeCopy>,
}

impl Operands<'_> {
    pub fn input(&mut self, role: impl Into<Name>, slice: ClSlice) -> Result<Operand> {
        self.find(role.into(), slice, false)
    }

    pub fn output(&mut self, role: impl Into<Name>, slice: ClSlice) -> Result<Operand> {
        self.find(role.into(), slice, true)
    }

    /// The kernels get a copy, so all of them see one number, even if the algorithm overwrites it.
    pub fn live_count(&mut self, slice: Option<ClSlice>) -> Result<LiveCount> {
        let Some(slice) = slice else { return Ok(LiveCount(None)) };
        let count = self.look_up("with_count".into(), slice)?;
        count.check_is_u32()?;
        count.check_holds(1)?;
        Ok(LiveCount(Some(self.copy_of(count.original.slice(..size_of::<u32>())?, false)?)))
    }

    fn find(&mut self, role: Name, slice: ClSlice, is_output: bool) -> Result<Operand> {
        let mut operand = self.look_up(role, slice)?;
        if operand.original.raw_offset() > 0 {
            operand.bytes = self.copy_of(operand.original.clone(), is_output).map_err(about(&operand.role))?;
        }
        Ok(operand)
    }

    fn look_up(&self, role: Name, slice: ClSlice) -> Result<Operand> {
        let (original, element) = self.inputs.untyped_buffer(slice).map_err(about(&role))?;
        Ok(Operand { role, bytes: original.clone(), element, original })
    }

    fn copy_of(&mut self, range: Buffer<u8>, is_output: bool) -> Result<Buffer<u8>> {
        let copy = match self.earlier.next().filter(|earlier| earlier.copy.len() == range.len()) {
            Some(earlier) => earlier.copy,
            None => Buffer::uninitialised(self.inputs.context(), range.len())?,
        };
        self.copies.push(RangeCopy { range, copy: copy.clone(), is_output });
        Ok(copy)
    }
}

fn about(role: &str) -> impl FnOnce(ClError) -> ClError {
    move |error| error.about(format_args!("`{role}`"))
}

/// The kernels and scratch memory of an algorithm's pass.
#[derive(Default)]
pub struct PassState {
    engine: Option<Engine>,
    copies: Vec<RangeCopy>,
}

impl PassState {
    fn plan<A>(&mut self, inputs: &Inputs, plan: impl FnOnce(&mut Operands) -> Result<A>) -> Result<A> {
        let earlier = std::mem::take(&mut self.copies).into_iter();
        plan(&mut Operands { inputs, earlier, copies: &mut self.copies })
    }

    /// `ClPass::prepare` for the algorithm that `plan` gives. `name` stands for it in errors.
    pub(super) fn prepare<A: Algorithm>(
        &mut self,
        name: &str,
        cx: &mut Prepare,
        plan: impl FnOnce(&mut Operands) -> Result<A>,
    ) -> Result<Readiness> {
        let loaded = self.plan(cx, plan).and_then(|algorithm| {
            let engine = self.engine.get_or_insert_with(|| Engine::new(cx.context()));
            match engine.load(|tuning| algorithm.variants(tuning), |program, options| cx.build(program, options))? {
                Readiness::Ready => engine.prepare(&algorithm, &cx.context().queue()),
                pending => Ok(pending),
            }
        });
        loaded.map_err(|error| error.about(name))
    }

    /// `ClPass::record`, likewise.
    pub(super) fn record<A: Algorithm>(
        &mut self,
        name: &str,
        cx: &mut Record,
        plan: impl FnOnce(&mut Operands) -> Result<A>,
    ) -> Result<()> {
        let queue = cx.queue();
        let enqueued = self.plan(cx, plan).and_then(|algorithm| {
            // Outputs go in too, since an algorithm may write only a part of one.
            for RangeCopy { range, copy, .. } in &self.copies {
                queue.copy(range, copy).enqueue()?;
            }
            algorithm.enqueue(self.engine.get_or_insert_with(|| Engine::new(queue.context())), queue)?;
            let mut outputs = self.copies.iter().filter(|copy| copy.is_output);
            outputs.try_for_each(|RangeCopy { range, copy, .. }| queue.copy(copy, range).enqueue())
        });
        enqueued.map_err(|error| error.about(name))
    }
}
