//! Runs an algorithm as a pass.

use bevy_opencl::{
    ClError, ClField,
    driver::Buffer,
    pass::{FieldValues, Inputs, Prepare, Readiness, Record},
};

use super::{
    engine::{Algorithm, Engine},
    error::{Result, fail},
    operand::{LiveCount, MAX_LEN, Name, Operand},
    staging::{FieldCopies, Staged, is_packed, overlap, span},
};

/// Looks up the buffers of a pass as they are now.
pub(super) struct Operands<'a> {
    pub inputs: &'a Inputs<'a>,
    /// Those of the last run, whose buffers serve again.
    earlier: std::vec::IntoIter<Staged>,
    copies: &'a mut Vec<Staged>,
    outputs: Vec<(Name, FieldValues)>,
}

impl Operands<'_> {
    pub fn input(&mut self, role: impl Into<Name>, field: ClField) -> Result<Operand> {
        let role = role.into();
        self.operand(self.values(&role, field)?, role, false)
    }

    pub fn output(&mut self, role: impl Into<Name>, field: ClField) -> Result<Operand> {
        let role = role.into();
        let values = self.values(&role, field)?;
        // The algorithm's own check sees only the copies of fields.
        for (other, theirs) in self.outputs.iter().filter(|(_, theirs)| !is_packed(theirs) || !is_packed(&values)) {
            if overlap(theirs, &values)? {
                return Err(fail!(Invalid, "`{role}` overlaps `{other}`; give it a field of its own"));
            }
        }
        self.outputs.push((role.clone(), values.clone()));
        self.operand(values, role, true)
    }

    /// For an algorithm whose kernels read a field where it lies.
    pub fn values(&self, role: &str, field: ClField) -> Result<FieldValues> {
        self.inputs.field(field).map_err(about(role))
    }

    /// The kernels get a copy, so all of them see one number, even if the algorithm overwrites it.
    pub fn live_count(&mut self, field: Option<ClField>) -> Result<LiveCount> {
        let Some(field) = field else { return Ok(LiveCount(None)) };
        let mut first = self.values("with_count", field)?;
        (first.len, first.stride) = (first.len.min(1), first.element.size());
        let count = Operand::new("with_count".into(), span(&first)?, first.element);
        count.check_is_u32()?;
        count.check_holds(1)?;
        Ok(LiveCount(Some(self.copy_of(first, false)?)))
    }

    fn operand(&mut self, values: FieldValues, role: Name, is_output: bool) -> Result<Operand> {
        let (element, original) = (values.element, span(&values)?);
        if is_packed(&values) && original.raw_offset() == 0 {
            return Ok(Operand::new(role, original, element));
        }
        if !is_packed(&values) && values.len > MAX_LEN {
            return Err(fail!(Invalid, "`{role}` has {} fields; split it into parts of at most {MAX_LEN}", values.len));
        }
        // A field may share a buffer with anything, because the kernels work on its copy.
        let original = is_packed(&values).then_some(original);
        let bytes = self.copy_of(values, is_output).map_err(about(&role))?;
        Ok(Operand { role, original: original.unwrap_or_else(|| bytes.clone()), bytes, element })
    }

    fn copy_of(&mut self, values: FieldValues, is_output: bool) -> Result<Buffer<u8>> {
        let staged = Staged::new(self.inputs.context(), values, is_output, self.earlier.next())?;
        self.copies.push_mut(staged).copy()
    }
}

fn about(role: &str) -> impl FnOnce(ClError) -> ClError {
    move |error| error.about(format_args!("`{role}`"))
}

/// The kernels and scratch memory of an algorithm's pass.
#[derive(Default)]
pub struct PassState {
    engine: Option<Engine>,
    copies: Vec<Staged>,
}

impl PassState {
    fn plan<A>(&mut self, inputs: &Inputs, plan: impl FnOnce(&mut Operands) -> Result<A>) -> Result<A> {
        let earlier = std::mem::take(&mut self.copies).into_iter();
        plan(&mut Operands { inputs, earlier, copies: &mut self.copies, outputs: Vec::new() })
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
            let (copies, queue) = (FieldCopies(&self.copies), cx.context().queue());
            let variants = |tuning: &_| algorithm.variants(tuning).into_iter().chain(copies.variants(tuning)).collect();
            if engine.load(variants, |program, options| cx.build(program, options))? == Readiness::Pending {
                return Ok(Readiness::Pending);
            }
            let both = [engine.prepare(&algorithm, &queue)?, engine.prepare(&copies, &queue)?];
            Ok(if both.contains(&Readiness::Pending) { Readiness::Pending } else { Readiness::Ready })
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
            let engine = self.engine.get_or_insert_with(|| Engine::new(queue.context()));
            // Outputs go in too, since an algorithm may write only a part of one.
            for staged in &self.copies {
                staged.enqueue(engine, queue, false)?;
            }
            algorithm.enqueue(engine, queue)?;
            self.copies.iter().filter(|it| it.is_output).try_for_each(|staged| staged.enqueue(engine, queue, true))
        });
        enqueued.map_err(|error| error.about(name))
    }
}
