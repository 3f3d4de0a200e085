//! A native kernel, and what is bound to it. Only what has changed is bound again.

use std::sync::Arc;

use bevy::prelude::Entity;

use super::{
    arg::Given,
    arguments::{Arguments, Origin},
    binding::{Bound, Resolved},
    counter::Counter,
    fit::Wanted,
    groups::{Grouping, Launches},
};
use crate::{
    driver::{
        Arg, Context, ElementType, GroupInfo, Kernel, Layout, Limits, Param, ParamKind, Queue, Result, Signature,
        WorkSize, fail, lock,
    },
    memory::{Access, BufferRef, MemoryRef},
    pass::{
        definition::Readiness,
        inputs::Inputs,
        record::{Clock, Record, TimedLaunch},
    },
    program::{Build, Compiled},
};

struct Parameter {
    bound: Bound,
    origin: Origin,
    layout: Option<Layout>,
    is_derived: bool,
}

pub(super) struct Instance {
    /// With a counter, the kernel that calls the game's.
    kernel: Kernel,
    parameters: Box<[Parameter]>,
    launches: Launches,
    /// Whether the next launch has to look at every argument, not only at values and clocks.
    is_stale: bool,
    counter: Option<Box<Counter>>,
    /// What `launches` add up to.
    size: WorkSize,
    is_splittable: bool,
    group: GroupInfo,
    pub build: Arc<Build>,
    /// Takes every other repeat of a kernel whose memory is swapped, so that neither has to be bound again.
    twin: Option<Box<Instance>>,
    /// The Rust structs whose fields are known to fit, each with the index of its parameter.
    fitting: Vec<(usize, ElementType)>,
}

fn compiled(build: &Build) -> Result<&Compiled> {
    build.result().and_then(|result| result.as_ref().ok()).ok_or_else(|| fail!(Build, "its program is not built"))
}

impl Instance {
    pub fn new(build: &Arc<Build>, name: &str, counter: Option<Counter>, queue: &Queue) -> Result<Self> {
        let kernel = match &counter {
            Some(counter) => compiled(&counter.build)?.program.kernel(Counter::KERNEL)?,
            None => compiled(build)?.program.kernel(name)?,
        };
        let (compiled, signature) = (compiled(build)?, counter.as_ref().map_or(kernel.signature(), |it| &it.signature));
        let Some(params) = &signature.params else {
            return Err(fail!(Unsupported, "the driver does not give the names of its parameters"));
        };
        let parameters = params.iter().map(|param| Parameter {
            bound: Bound::Nothing,
            origin: Origin::Missing,
            layout: compiled.layout(&param.type_name),
            is_derived: compiled.structs.is_derived(&param.type_name),
        });
        Ok(Self {
            parameters: parameters.collect(),
            launches: Launches::new(),
            is_stale: true,
            size: 0.into(),
            is_splittable: compiled.is_splittable(&signature.name),
            group: kernel.group_info(queue.device())?,
            kernel,
            counter: counter.map(Box::new),
            build: build.clone(),
            twin: None,
            fitting: Vec::new(),
        })
    }

    pub fn is_counted(&self) -> bool {
        self.counter.is_some()
    }

    /// Of the game's kernel.
    fn signature(&self) -> &Signature {
        self.counter.as_ref().map_or(self.kernel.signature(), |counter| &counter.signature)
    }

    fn params(&self) -> &[Param] {
        self.signature().params.as_deref().unwrap_or_default()
    }

    fn origins(&self) -> impl Iterator<Item = (&Param, Origin)> {
        self.params().iter().zip(self.parameters.iter().map(|parameter| parameter.origin))
    }

    /// The memory that it was last checked with, what it does to that, and whether it gets that by its type.
    pub fn memory(&self, args: Arguments) -> impl Iterator<Item = (Entity, Access, bool)> {
        self.origins().filter_map(move |(param, origin)| {
            let Given::Memory(slice) = args.get(origin)? else { return None };
            let access = if param.read_only { Access::Read } else { Access::Write };
            Some((slice.entity, access, matches!(origin, Origin::Typed(_))))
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
        Wanted { param: &self.params()[index], layout, is_derived }
    }

    /// Checks the arguments. On the built-in device, it is `Pending` until there is a pipeline for them.
    pub fn prepare(&mut self, args: Arguments, cx: &Inputs) -> Result<Readiness> {
        self.check(args, cx)?;
        let Some(extent) = cx.extent.filter(|_| cx.queue.device().is_builtin()) else { return Ok(Readiness::Ready) };
        let size = self.size(extent.resolve(cx.slots)?)?;
        for index in 0..self.parameters.len() {
            let Some(given) = args.get(self.parameters[index].origin) else { continue };
            let resolved = Resolved::new(given, self.wanted(index), cx, &Clock::default(), group_items(size))?;
            self.bind(index, resolved, cx.context())?;
        }
        if let (Some(counter), Some(count)) = (&mut self.counter, cx.count()) {
            counter.bind(&mut self.kernel, count, size, cx)?;
        }
        Ok(if self.kernel.prepare(size)? { Readiness::Ready } else { Readiness::Pending })
    }

    /// Finds all that would stop a launch, and lets go of memory that is no longer an argument.
    fn check(&mut self, args: Arguments, cx: &Inputs) -> Result<()> {
        (self.is_stale, self.twin) = (true, None);
        let limits = cx.queue.device().limits();
        let size = cx.extent.map(|extent| {
            let size = self.size(extent.resolve(cx.slots)?)?;
            check_group_extent(size, limits).map(|()| size)
        });
        let items = if let Some(Ok(size)) = size { group_items(size) } else { Some(1) };
        let (mut result, mut local_bytes) = (self.match_arguments(args), self.group.local_memory);
        for index in 0..self.parameters.len() {
            let given = args.get(self.parameters[index].origin);
            let resolved = given.map(|given| Resolved::new(given, self.wanted(index), cx, &Clock::default(), items));
            let bound = &mut self.parameters[index].bound;
            if matches!(bound, Bound::Buffer(..) | Bound::Image(_))
                && !matches!(&resolved, Some(Ok(it)) if bound.is(it))
            {
                *bound = Bound::Nothing;
                self.kernel.clear_arg(index);
            }
            let host = match (given, &resolved) {
                (_, Some(Ok(Resolved::Buffer(buffer)))) => Some(buffer.element),
                (Some(Given::Value(element, _) | Given::Local { element, .. }), Some(Ok(_))) => Some(*element),
                (Some(Given::Resource(element, _)), Some(Ok(_))) => Some(element()),
                _ => None,
            };
            if let Some(host) = host {
                result = result.and_then(|()| self.check_fields(index, host));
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
        if let Some(count) = cx.count() {
            let is_written =
                self.memory(args).any(|(entity, access, _)| (entity, access) == (count.entity, Access::Write));
            let reset = self.counter.as_mut().map(|counter| counter.reset(&mut self.kernel, is_written, cx));
            result = result.and(reset.unwrap_or(Ok(())));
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

    fn check_fields(&mut self, index: usize, host: ElementType) -> Result<()> {
        if host.numbers().is_none() && !self.fitting.contains(&(index, host)) {
            self.wanted(index).check_fields(host, &compiled(&self.build)?.structs)?;
            self.fitting.push((index, host));
        }
        Ok(())
    }

    fn check_buffer(&mut self, index: usize, buffer: BufferRef<'_>, context: &Context) -> Result<()> {
        let (wanted, bytes, most) = (self.wanted(index), buffer.range.len(), context.device().limits().constant_buffer);
        if wanted.param.kind == ParamKind::Constant && bytes as u64 > most {
            let hint = format!("the device has {most} bytes of constant memory, so declare it `global const`");
            return Err(wanted.refuse(format_args!("{bytes} bytes"), &hint));
        }
        // Making the sub-buffer shows whether the device takes the range.
        if buffer.range.start > 0 { self.bind(index, Resolved::Buffer(buffer), context) } else { Ok(()) }
    }

    /// Finds each parameter's argument.
    fn match_arguments(&mut self, args: Arguments) -> Result<()> {
        for index in 0..self.parameters.len() {
            self.parameters[index].origin = args.find(&self.params()[index]);
        }
        if self.origins().filter(|(_, origin)| matches!(origin, Origin::Named(_))).count() < args.named.len() {
            args.check_names(self.signature())?;
        }
        for (index, (param, origin)) in self.origins().enumerate() {
            let others = self.origins().filter(|(other, _)| other.name != param.name);
            match origin {
                Origin::Missing => return Err(args.missing(self.wanted(index))),
                Origin::Typed(binding) => args.check_type(param, &args.typed[binding], others)?,
                Origin::Named(_) => {}
            }
        }
        Ok(())
    }

    fn bind(&mut self, index: usize, resolved: Resolved<'_>, context: &Context) -> Result<()> {
        if !self.parameters[index].bound.is(&resolved) {
            let bound = resolved.bind(&mut self.kernel, index, context);
            self.parameters[index].bound =
                bound.map_err(|error| error.about(format_args!("argument `{}`", self.params()[index].name)))?;
        }
        Ok(())
    }

    /// Binds what has changed, and enqueues. The arguments have passed [`Self::check`].
    pub fn launch(&mut self, args: Arguments, cx: &mut Record) -> Result<()> {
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
    fn new_twin(&self, args: Arguments, cx: &Inputs) -> Result<Box<Self>> {
        let counter = self.counter.as_ref().map(|it| Counter::new(it.signature.clone(), it.build.clone()));
        let mut twin = Box::new(Self::new(&self.build, &self.signature().name, counter, cx.queue)?);
        twin.check(args, cx).map(|()| twin)
    }

    /// Memory that `may_have_moved` has kept its size and type, or there would have been a check.
    fn bind_and_launch(&mut self, args: Arguments, cx: &mut Record, may_have_moved: bool) -> Result<()> {
        let (queue, inputs) = (cx.queue(), cx.inputs);
        // A buffer of messages grows with no check.
        if self.is_stale || self.counter.is_some() {
            self.resize(cx.size()?, queue)?;
        }
        if self.launches.is_empty() {
            return Ok(());
        }
        let mut has_bands = false;
        for index in 0..self.parameters.len() {
            let Parameter { bound, origin, .. } = &mut self.parameters[index];
            let given = args.get(*origin).ok_or_else(|| fail!(Argument, "it was replaced without change detection"))?;
            match (given, bound) {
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
        if let Some(counter) = &mut self.counter {
            let count = inputs.count().ok_or_else(|| fail!(Invalid, "its count has gone since it was checked"))?;
            counter.bind(&mut self.kernel, count, self.size, &inputs)?;
            counter.keep(count, &inputs)?;
        }

        for size in &self.launches {
            // SAFETY: the arguments fit the signature. What the kernel does with them is the game's
            // affair, as the documentation of `ClKernel` says.
            let launch = unsafe { queue.launch(&self.kernel, *size) };
            match &mut cx.outputs.timed {
                Some(timed) => {
                    let kernel = self.signature().name.clone();
                    timed.push(TimedLaunch {
                        entity: cx.inputs.entity,
                        kernel,
                        event: launch.track_unflushed()?.into_event(),
                    })
                }
                None => launch.enqueue()?,
            }
        }
        if has_bands { self.check_bands(args, cx) } else { Ok(()) }
    }

    fn resize(&mut self, size: WorkSize, queue: &Queue) -> Result<()> {
        let size = self.size(size)?;
        if size != self.size {
            let (name, mut histories) = (&self.signature().name, lock(&self.build.launches));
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

    fn check_bands(&self, args: Arguments, cx: &Inputs) -> Result<()> {
        for (Param { name, .. }, origin) in self.origins() {
            if let Some(&Given::Memory(slice)) = args.get(origin)
                && let MemoryRef::Buffer(BufferRef { bands: Some(bands), .. }) = cx.slots.get(slice)?
            {
                let entity = cx.slots.label(slice.entity);
                bands.check(cx.queue).map_err(|it| it.about(format_args!("argument `{name}` (buffer {entity})")))?;
            }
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
