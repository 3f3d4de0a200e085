//! A native kernel, and what is bound to it. Only what has changed is bound again.

use std::{ops::Range, sync::Arc};

use super::{
    Named,
    arg::{Bytes, Given, SamplerSettings},
    fit::Wanted,
};
use crate::{
    compute::{BufferRef, MemoryRef, Run, Scope, Stop, Storage, job::Clock},
    driver::{
        Arg, Buffer, Context, GroupInfo, Image, ImageType, Kernel, Layout, Limits, ParamKind, Result, Sampler,
        WorkSize, fail,
    },
    program::{Build, Compiled},
};

/// An argument as it is for one launch.
enum Resolved<'a> {
    Value(&'a [u8]),
    Computed(Bytes),
    Buffer(BufferRef<'a>),
    Image(&'a Image),
    Local(usize),
    Sampler(SamplerSettings),
    Null,
}

/// An argument as the driver has it.
enum Bound {
    Nothing,
    Value(Bytes),
    Buffer(Buffer<u8>, Range<usize>),
    Image(Image),
    Local(usize),
    Sampler(SamplerSettings),
    Null,
}

impl Bound {
    fn is(&self, resolved: &Resolved<'_>) -> bool {
        match (self, resolved) {
            (Self::Value(bound), Resolved::Value(bytes)) => bound[..] == **bytes,
            (Self::Value(bound), Resolved::Computed(bytes)) => bound == bytes,
            (Self::Buffer(whole, range), Resolved::Buffer(buffer)) => whole == buffer.whole && *range == buffer.range,
            (Self::Image(bound), Resolved::Image(image)) => bound == *image,
            (Self::Local(bound), Resolved::Local(bytes)) => bound == bytes,
            (Self::Sampler(bound), Resolved::Sampler(settings)) => bound == settings,
            (Self::Null, Resolved::Null) => true,
            _ => false,
        }
    }
}

struct Slot {
    layout: Option<Layout>,
    /// Its place among the component's arguments, which are only ever added to.
    arg: Option<usize>,
    bound: Bound,
}

pub(super) struct Instance {
    pub build: Arc<Build>,
    kernel: Kernel,
    slots: Vec<Slot>,
    group: GroupInfo,
}

impl Instance {
    pub fn new(build: &Arc<Build>, compiled: &Compiled, name: &str, context: &Context) -> Result<Self> {
        let kernel = compiled.program.kernel(name)?;
        if kernel.signature().params.is_none() {
            return Err(fail!(Unsupported, "the driver does not give the names of its parameters"));
        }
        let slots = kernel.params().iter().map(|param| Slot {
            layout: compiled.layout(&param.type_name),
            arg: None,
            bound: Bound::Nothing,
        });
        Ok(Self { build: build.clone(), slots: slots.collect(), group: kernel.group_info(context.device())?, kernel })
    }

    /// Settles the group size, and checks it.
    fn size(&self, size: WorkSize) -> Result<WorkSize> {
        let size = match (size.group, self.group.required_size) {
            (Some(group), Some(required)) if group != required => {
                return Err(fail!(
                    Invalid,
                    "it requires groups of {required:?}, not {group:?}; leave out `with_group`"
                ));
            }
            (None, Some(required)) => {
                let dimensions = required.iter().rposition(|extent| *extent > 1).unwrap_or(0) as u32 + 1;
                WorkSize { group: Some(required), dimensions: size.dimensions.max(dimensions), ..size }
            }
            (Some(_), None) if group_items(size) > Some(self.group.max_size) => {
                let (group, most) = (size.group.unwrap_or_default(), self.group.max_size);
                return Err(fail!(
                    Invalid,
                    "a group of {group:?} is more than the {most} work-items that the device allows it"
                ));
            }
            _ => size,
        };
        size.check().map(|()| size)
    }

    /// Finds all that would stop a launch, so that no pipeline stops halfway, and lets go of memory
    /// that is no longer an argument.
    pub fn check(&mut self, args: &[Named], scope: &Scope) -> Result<(), Stop> {
        let (storage, limits) = (scope.storage, scope.context.device().limits());
        let size = scope.dispatch.map(|dispatch| -> Result<_, Stop> {
            let size = self.size(dispatch.extent.resolve(storage)?)?;
            check_group_extent(size, limits)?;
            Ok(size)
        });
        let mut local_bytes = self.group.local_memory;
        let items = size.as_ref().map_or(Some(1), |size| size.as_ref().map_or(Some(1), |size| group_items(*size)));
        let mut result = self.match_names(args);
        for index in 0..self.slots.len() {
            let Some(arg) = self.slots[index].arg else { continue };
            let resolved = self.resolve(index, &args[arg].value.0, storage, Clock::default(), items);
            let bound = &mut self.slots[index].bound;
            if matches!(bound, Bound::Buffer(..) | Bound::Image(_)) && !resolved.as_ref().is_ok_and(|now| bound.is(now))
            {
                *bound = Bound::Nothing;
                self.kernel.clear_arg(index);
            }
            result = result.and_then(|()| match resolved? {
                Resolved::Local(bytes) => {
                    local_bytes = local_bytes.saturating_add(bytes as u64);
                    Ok(())
                }
                Resolved::Buffer(buffer) => self.check_buffer(index, buffer, scope.context),
                _ => Ok(()),
            });
        }
        if result.is_ok() && local_bytes > limits.local_memory {
            let most = limits.local_memory;
            return Err(fail!(
                Argument,
                "it needs {local_bytes} bytes of local memory, and the device has {most}; use less, or smaller groups"
            )
            .into());
        }
        result.and(size.transpose().map(drop))
    }

    fn check_buffer(&mut self, index: usize, buffer: BufferRef<'_>, context: &Context) -> Result<(), Stop> {
        let (wanted, bytes, most) = (self.wanted(index), buffer.range.len(), context.device().limits().constant_buffer);
        if wanted.param.kind == ParamKind::Constant && bytes as u64 > most {
            let cure = format!("the device has {most} bytes of constant memory, so declare it `global const`");
            return Err(wanted.refuse(format_args!("{bytes} bytes"), &cure).into());
        }
        // Making the sub-buffer shows whether the device takes the range.
        let (is_range, resolved) = (buffer.range.start > 0, Resolved::Buffer(buffer));
        if is_range && !self.slots[index].bound.is(&resolved) {
            self.bind(index, resolved, context)?;
        }
        Ok(())
    }

    fn match_names(&mut self, args: &[Named]) -> Result<(), Stop> {
        let params = self.kernel.params();
        for (slot, param) in self.slots.iter_mut().zip(params).filter(|(slot, _)| slot.arg.is_none()) {
            slot.arg = args.iter().position(|arg| arg.name == param.name);
        }
        if self.slots.iter().filter(|slot| slot.arg.is_some()).count() < args.len()
            && let Some(unknown) = args.iter().find(|arg| params.iter().all(|param| param.name != arg.name))
        {
            let signature = self.kernel.signature();
            return Err(
                fail!(Argument, "there is no argument `{}`; use the names in `{signature}`", unknown.name).into()
            );
        }
        match self.slots.iter().position(|slot| slot.arg.is_none()) {
            None => Ok(()),
            Some(index) => {
                let wanted = self.wanted(index);
                let (name, declared, cure) = (&wanted.param.name, wanted.param.declared_type(), wanted.cure());
                Err(fail!(Argument, "argument `{name}` (`{declared}`) is missing; {cure} with `.arg(\"{name}\", …)`")
                    .into())
            }
        }
    }

    fn wanted(&self, index: usize) -> Wanted<'_> {
        Wanted { param: &self.kernel.params()[index], layout: self.slots[index].layout }
    }

    fn resolve<'a>(
        &self,
        index: usize,
        given: &'a Given,
        storage: &'a Storage,
        clock: Clock,
        group_items: Option<usize>,
    ) -> Result<Resolved<'a>, Stop> {
        use ParamKind::*;
        let wanted = self.wanted(index);
        let about = |stop: Stop| stop.about(format_args!("argument `{}`", wanted.param.name));
        let count = |count, wraps| {
            wanted.count(count, wraps).unwrap_or_else(|| Err(wanted.mismatch(given))).map(Resolved::Computed)
        };
        let time = |seconds| wanted.time(seconds).map(Resolved::Computed).ok_or_else(|| wanted.mismatch(given));
        Ok(match (given, wanted.param.kind) {
            (Given::Value(host, bytes), Value) => wanted.check_value(*host, bytes).map(|()| Resolved::Value(bytes))?,
            (Given::Memory(slice), kind @ (Global | Constant | Image)) => match storage.get(*slice).map_err(about)? {
                MemoryRef::Buffer(buffer) if kind != Image => {
                    wanted.check_elements(buffer.element).map(|()| Resolved::Buffer(buffer))?
                }
                MemoryRef::Image(image, _)
                    if kind == Image
                        && ImageType::from_c_name(&wanted.param.type_name)
                            .is_none_or(|shape| shape == image.image_type()) =>
                {
                    Resolved::Image(image)
                }
                MemoryRef::Buffer(_) => return Err(wanted.refuse("a buffer", &wanted.cure()).into()),
                MemoryRef::Image(image, _) => {
                    return Err(wanted
                        .refuse(format_args!("an `{}`", image.image_type().c_name()), &wanted.cure())
                        .into());
                }
            },
            (Given::Local { element, len, per_item }, Local) => {
                wanted.check_elements(*element)?;
                let items = if *per_item { group_items } else { Some(1) };
                let items =
                    items.ok_or_else(|| wanted.refuse("memory for each work-item", "set `ClDispatch::with_group`"))?;
                Resolved::Local(element.layout.size.saturating_mul(*len).saturating_mul(items))
            }
            (Given::Sampler(settings), Sampler) => Resolved::Sampler(*settings),
            (Given::Null, Global | Constant) => Resolved::Null,
            (Given::Len(slice), Value) => count(storage.buffer(*slice).map_err(about)?.len() as u64, false)?,
            (Given::Frame, Value) => count(clock.frame, true)?,
            (Given::Tick, Value) => count(clock.tick, true)?,
            (Given::RepeatIndex, Value) => count(clock.repeat.into(), true)?,
            (Given::DeltaSecs, Value) => time(clock.delta_secs.into())?,
            (Given::ElapsedSecs, Value) => time(clock.elapsed_secs)?,
            _ => return Err(wanted.mismatch(given).into()),
        })
    }

    fn bind(&mut self, index: usize, resolved: Resolved<'_>, context: &Context) -> Result<()> {
        let kernel = &mut self.kernel;
        self.slots[index].bound = match resolved {
            Resolved::Value(bytes) => {
                kernel.set_arg(index, Arg::bytes(bytes)).map(|()| Bound::Value(Bytes::from_slice(bytes)))
            }
            Resolved::Computed(bytes) => kernel.set_arg(index, Arg::bytes(&bytes)).map(|()| Bound::Value(bytes)),
            Resolved::Buffer(buffer) => {
                let name = &kernel.params()[index].name;
                let part = buffer.sub_buffer().map_err(|error| error.about(format_args!("argument `{name}`")))?;
                kernel.set_arg(index, &part).map(|()| Bound::Buffer(buffer.whole.clone(), buffer.range))
            }
            Resolved::Image(image) => kernel.set_arg(index, image).map(|()| Bound::Image(image.clone())),
            Resolved::Local(bytes) => kernel.set_arg(index, Arg::local::<u8>(bytes)).map(|()| Bound::Local(bytes)),
            Resolved::Sampler(settings @ (normalized, addressing, filter)) => kernel
                .set_arg(index, &Sampler::new(context, normalized, addressing, filter)?)
                .map(|()| Bound::Sampler(settings)),
            Resolved::Null => kernel.set_arg(index, Arg::null()).map(|()| Bound::Null),
        }?;
        Ok(())
    }

    pub fn launch(&mut self, args: &[Named], run: &mut Run) -> Result<(), Stop> {
        let Run { queue, storage, clock, .. } = *run;
        let size = self.size(run.extent.resolve(storage)?)?;
        if size.is_empty() {
            return Ok(());
        }
        let mut guarded = Vec::new();
        for index in 0..self.slots.len() {
            let arg = &args[self.slots[index].arg.ok_or(Stop::Wait)?];
            let given = &arg.at(clock.moment).0;
            let resolved = self.resolve(index, given, storage, clock, group_items(size))?;
            if let (Resolved::Buffer(BufferRef { bands: Some(bands), .. }), Given::Memory(slice)) = (&resolved, given) {
                guarded.push((*bands, &arg.name, slice.entity()));
            }
            if !self.slots[index].bound.is(&resolved) {
                self.bind(index, resolved, queue.context())?;
            }
        }

        // SAFETY: the arguments fit the signature. What the kernel does with them is the game's
        // affair, as the documentation of `ClKernel` says.
        let launch = unsafe { queue.launch(&self.kernel, size) };
        match &mut run.times {
            Some(times) => {
                times.add(clock.frame, &self.kernel.signature().name, launch.track_unflushed()?.into_event())
            }
            None => launch.enqueue()?,
        }
        for (bands, name, entity) in guarded {
            bands.check(queue).map_err(|error| error.about(format_args!("argument `{name}` (buffer {entity})")))?;
        }
        Ok(())
    }
}

fn check_group_extent(size: WorkSize, limits: &Limits) -> Result<()> {
    match (size.group, limits.group_extent) {
        (Some(group), most) if group.iter().zip(most).any(|(extent, most)| *extent > most) => {
            Err(fail!(Invalid, "a group of {group:?} is longer than the {most:?} that the device allows"))
        }
        _ => Ok(()),
    }
}

fn group_items(size: WorkSize) -> Option<usize> {
    size.group.map(|group| group.into_iter().fold(1, usize::saturating_mul))
}
