//! A native kernel, and what is bound to it. Only what has changed is bound again.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use super::{
    arg::Given,
    binding::{Bound, Resolved},
    component::Named,
    fit::Wanted,
    groups::{Grouping, Launches},
};
use crate::{
    driver::{Arg, Context, GroupInfo, Kernel, Layout, Limits, ParamKind, Queue, Result, WorkSize, fail, lock},
    memory::{BufferRef, MemoryRef},
    pass::{
        definition::Readiness,
        inputs::Inputs,
        record::{Clock, Record, TimedLaunch},
    },
    program::{Build, Compiled},
};

struct Parameter {
    bound: Bound,
    /// Its place among the component's arguments.
    arg: usize,
    layout: Option<Layout>,
    is_derived: bool,
}

pub(super) struct Instance {
    kernel: Kernel,
    parameters: Box<[Parameter]>,
    launches: Launches,
    /// Whether the next launch has to look at every argument, not only at values and clocks.
    is_stale: bool,
    /// What `launches` add up to.
    size: WorkSize,
    is_splittable: bool,
    group: GroupInfo,
    pub build: Arc<Build>,
    /// Takes every other repeat of a kernel whose memory is swapped, so that neither has to be bound again.
    twin: Option<Box<Instance>>,
}

impl Instance {
    pub fn new(build: &Arc<Build>, compiled: &Compiled, name: &str, queue: &Queue) -> Result<Self> {
        let kernel = compiled.program.kernel(name)?;
        if kernel.signature().params.is_none() {
            return Err(fail!(Unsupported, "the driver does not give the names of its parameters"));
        }
        let parameters = kernel.params().iter().map(|param| Parameter {
            bound: Bound::Nothing,
            arg: 0,
            layout: compiled.layout(&param.type_name),
            is_derived: compiled.is_derived(&param.type_name),
        });
        Ok(Self {
            parameters: parameters.collect(),
            launches: Launches::new(),
            is_stale: true,
            size: 0.into(),
            is_splittable: compiled.is_splittable(name),
            group: kernel.group_info(queue.device())?,
            kernel,
            build: build.clone(),
            twin: None,
        })
    }

    /// Puts in the group size that the kernel requires, and checks it.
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

    fn wanted(&self, index: usize) -> Wanted<'_> {
        let Parameter { layout, is_derived, .. } = self.parameters[index];
        Wanted { param: &self.kernel.params()[index], layout, is_derived }
    }

    /// Checks the arguments. On the built-in device, it is `Pending` until there is a pipeline for them.
    pub fn prepare(&mut self, args: &[Named], cx: &Inputs) -> Result<Readiness> {
        self.check(args, cx)?;
        let Some(extent) = cx.extent.filter(|_| cx.queue.device().is_builtin()) else { return Ok(Readiness::Ready) };
        let size = self.size(extent.resolve(cx.slots)?)?;
        for index in 0..self.parameters.len() {
            let given = &args[self.parameters[index].arg].value.0;
            let resolved = Resolved::new(given, self.wanted(index), cx, &Clock::default(), group_items(size))?;
            self.bind(index, resolved, cx.context())?;
        }
        Ok(if self.kernel.prepare(size)? { Readiness::Ready } else { Readiness::Pending })
    }

    /// Finds all that would stop a launch, and lets go of memory that is no longer an argument.
    fn check(&mut self, args: &[Named], cx: &Inputs) -> Result<()> {
        (self.is_stale, self.twin) = (true, None);
        let limits = cx.queue.device().limits();
        let size = cx.extent.map(|extent| {
            let size = self.size(extent.resolve(cx.slots)?)?;
            check_group_extent(size, limits).map(|()| size)
        });
        let items = if let Some(Ok(size)) = size { group_items(size) } else { Some(1) };
        let (mut result, mut local_bytes) = (self.match_names(args), self.group.local_memory);
        for index in 0..self.parameters.len() {
            let resolved = args
                .get(self.parameters[index].arg)
                .map(|arg| Resolved::new(&arg.value.0, self.wanted(index), cx, &Clock::default(), items));
            let bound = &mut self.parameters[index].bound;
            if matches!(bound, Bound::Buffer(..) | Bound::Image(_))
                && !matches!(&resolved, Some(Ok(it)) if bound.is(it))
            {
                *bound = Bound::Nothing;
                self.kernel.clear_arg(index);
            }
            result = result.and_then(|()| match resolved.transpose()? {
                Some(Resolved::Local(bytes)) => {
                    local_bytes = local_bytes.saturating_add(bytes as u64);
                    Ok(())
                }
                Some(Resolved::Buffer(buffer)) => self.check_buffer(index, buffer, cx.context()),
                _ => Ok(()),
            });
        }
        if result.is_ok() && local_bytes > limits.local_memory {
            let most = limits.local_memory;
            return Err(fail!(
                Argument,
                "it needs {local_bytes} bytes of local memory, and the device has {most}; use less, or smaller groups"
            ));
        }
        result.and(size.transpose().map(drop))
    }

    fn check_buffer(&mut self, index: usize, buffer: BufferRef<'_>, context: &Context) -> Result<()> {
        let (wanted, bytes, most) = (self.wanted(index), buffer.range.len(), context.device().limits().constant_buffer);
        if wanted.param.kind == ParamKind::Constant && bytes as u64 > most {
            let cure = format!("the device has {most} bytes of constant memory, so declare it `global const`");
            return Err(wanted.refuse(format_args!("{bytes} bytes"), &cure));
        }
        // Making the sub-buffer shows whether the device takes the range.
        if buffer.range.start > 0 { self.bind(index, Resolved::Buffer(buffer), context) } else { Ok(()) }
    }

    /// Finds each parameter's argument. One that has none gets a place past the end.
    fn match_names(&mut self, args: &[Named]) -> Result<()> {
        let params = self.kernel.params();
        for (parameter, param) in self.parameters.iter_mut().zip(params) {
            parameter.arg = args.iter().position(|arg| *arg.name == *param.name).unwrap_or(usize::MAX);
            args.get(parameter.arg).inspect(|arg| arg.is_read_only.store(param.read_only, Relaxed));
        }
        let missing = self.parameters.iter().position(|parameter| parameter.arg == usize::MAX);
        if (missing.is_some() || args.len() > params.len())
            && let Some(unknown) = args.iter().find(|arg| params.iter().all(|param| *param.name != *arg.name))
        {
            let signature = self.kernel.signature();
            return Err(fail!(Argument, "there is no argument `{}`; use the names in `{signature}`", unknown.name));
        }
        let Some(wanted) = missing.map(|index| self.wanted(index)) else { return Ok(()) };
        let (name, declared, cure) = (&wanted.param.name, wanted.param.declared_type(), wanted.cure());
        Err(fail!(Argument, "argument `{name}` (`{declared}`) is missing; {cure} with `.arg(\"{name}\", …)`"))
    }

    fn bind(&mut self, index: usize, resolved: Resolved<'_>, context: &Context) -> Result<()> {
        if !self.parameters[index].bound.is(&resolved) {
            self.parameters[index].bound = resolved.bind(&mut self.kernel, index, context)?;
        }
        Ok(())
    }

    /// Binds what has changed, and enqueues. The arguments have passed [`Self::check`].
    pub fn launch(&mut self, args: &[Named], cx: &mut Record) -> Result<()> {
        if !cx.has_moved || cx.clock.repeat.is_multiple_of(2) {
            return self.bind_and_launch(args, cx, cx.has_moved || self.twin.is_some());
        }
        let twin = match &mut self.twin {
            Some(twin) => twin,
            None => self.twin.insert(self.new_twin(args, cx)?),
        };
        twin.bind_and_launch(args, cx, true)
    }

    #[cold]
    fn new_twin(&self, args: &[Named], cx: &Inputs) -> Result<Box<Self>> {
        let Some(Ok(compiled)) = self.build.result() else { return Err(fail!(Build, "its program is not built")) };
        let mut twin = Box::new(Self::new(&self.build, compiled, &self.kernel.signature().name, cx.queue)?);
        twin.check(args, cx).map(|()| twin)
    }

    /// Memory that `may_have_moved` has kept its size and type, or there would have been a check.
    fn bind_and_launch(&mut self, args: &[Named], cx: &mut Record, may_have_moved: bool) -> Result<()> {
        let (queue, inputs) = (cx.queue(), cx.inputs);
        if self.is_stale {
            self.resize(cx.size()?, queue)?;
        }
        if self.launches.is_empty() {
            return Ok(());
        }
        let mut has_bands = false;
        for index in 0..self.parameters.len() {
            let Parameter { bound, arg, .. } = &mut self.parameters[index];
            let arg = args.get(*arg).ok_or_else(|| fail!(Argument, "it was replaced without change detection"))?;
            match (&arg.value.0, bound) {
                (Given::Value(_, bytes), Bound::Value(bound)) if bound.len() == bytes.len() => {
                    if bound != bytes {
                        // SAFETY: the parameter has taken a value of this size before.
                        unsafe { self.kernel.set_arg_unchecked(index, Arg::bytes(bytes)) }?;
                        bound.copy_from_slice(bytes);
                    }
                }
                (Given::Memory(slice), Bound::Buffer(bound, _))
                    if !self.is_stale && (!may_have_moved || inputs.slots.has_buffer(slice.entity, bound)) => {}
                (given, _) if given.is_steady() && !self.is_stale && !may_have_moved => {}
                (given, _) => {
                    let resolved = Resolved::new(given, self.wanted(index), &inputs, cx.clock, group_items(self.size))?;
                    has_bands |= matches!(resolved, Resolved::Buffer(BufferRef { bands: Some(_), .. }));
                    self.bind(index, resolved, queue.context())?;
                }
            }
        }
        self.is_stale = has_bands;

        for size in &self.launches {
            // SAFETY: the arguments fit the signature. What the kernel does with them is the game's
            // affair, as the documentation of `ClKernel` says.
            let launch = unsafe { queue.launch(&self.kernel, *size) };
            match &mut cx.outputs.timed {
                Some(timed) => {
                    let kernel = self.kernel.signature().name.clone();
                    timed.push(TimedLaunch {
                        entity: cx.inputs.entity,
                        kernel,
                        event: launch.track_unflushed()?.into_event(),
                    })
                }
                None => launch.enqueue()?,
            }
        }
        if has_bands { check_bands(args, cx) } else { Ok(()) }
    }

    fn resize(&mut self, size: WorkSize, queue: &Queue) -> Result<()> {
        let size = self.size(size)?;
        if size != self.size {
            let (name, mut histories) = (&self.kernel.signature().name, lock(&self.build.launches));
            let grouping = Grouping::new(queue.device(), self.group.max_size);
            self.launches = match size.group {
                _ if size.is_empty() => Launches::new(),
                Some(_) => [size].into(),
                // The built-in device fills up the last group by itself.
                None if self.is_splittable && queue.device().is_builtin() => [size].into(),
                None if self.is_splittable => grouping.split(size),
                None => [grouping.whole(size, name, histories.entry(name.clone()).or_default())].into(),
            };
            self.size = size;
        }
        Ok(())
    }
}

fn check_bands(args: &[Named], cx: &Inputs) -> Result<()> {
    for Named { name, value, .. } in args {
        if let Given::Memory(slice) = value.0
            && let MemoryRef::Buffer(BufferRef { bands: Some(bands), .. }) = cx.slots.get(slice)?
        {
            let entity = cx.slots.label(slice.entity);
            bands.check(cx.queue).map_err(|error| error.about(format_args!("argument `{name}` (buffer {entity})")))?;
        }
    }
    Ok(())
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
