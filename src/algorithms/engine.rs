//! The kernels and scratch memory that algorithms run with, for passes and the direct API alike.

use bevy_opencl::{
    ClBuildOptions, ClError, ClErrorKind, ClProgram,
    driver::{Addressing, Arg, Buffer, Context, Filter, Image, Kernel, Program, Queue, Sampler, Scalar, WorkSize},
    pass::Readiness,
};
use smallvec::SmallVec;

use super::{
    error::{Result, fail},
    forms::FftForm,
    tuning::Tuning,
    variant::Variant,
};

/// One use of an algorithm, whose buffers have passed its checks.
pub(super) trait Algorithm {
    /// The programs that it needs.
    fn variants(&self, tuning: &Tuning) -> Variants;

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()>;
}

pub(super) type Variants = SmallVec<[Variant; 3]>;

/// The scratch buffers that can be in use at once.
#[derive(Clone, Copy)]
pub(super) enum Scratch {
    /// One result for each group.
    Partials,
    DigitCounts,
    /// What a sort's keys, or an FFT's numbers, move to and back from.
    Spare,
    SpareValues,
    /// The rows of a real FFT, as complex numbers.
    Rows,
    Spectrum,
    Padded,
    /// The lowest and the highest cell of a grid.
    Corners,
    Cells,
    Indices,
}

/// Constants that take a while to work out or to upload.
#[derive(PartialEq)]
pub(super) enum Table {
    /// For a step of an FFT, after steps whose lengths have this product.
    Twiddles(FftForm, usize),
    Chirp(Scalar, usize),
    ChirpSpectrum(Scalar, usize),
    PackingRoots(Scalar, usize),
    Weights(Vec<f32>),
}

/// More than one transform needs. Beyond it, the table that was used longest ago goes.
const MAX_TABLES: usize = 32;

/// The group that suits a kernel which works with any.
const FREE_GROUP: usize = 256;

/// One build, and its kernels or why the device cannot run them.
struct Loaded {
    tuning: Tuning,
    variant: Variant,
    kernels: Result<Vec<Kernel>>,
    /// The largest group, up to [`FREE_GROUP`], that every one of the kernels can have.
    free_group: usize,
}

pub(super) struct Engine {
    /// The first of `tunings` that works for what was loaded last.
    pub tuning: Tuning,
    pub tunings: Vec<Tuning>,
    context: Context,
    loaded: Vec<Loaded>,
    scratch: [Option<Buffer<u8>>; Scratch::Indices as usize + 1],
    pub scratch_image: Option<Image>,
    sampler: Option<Sampler>,
    tables: Vec<(Table, Buffer<u8>)>,
    rehearsal: Option<Rehearsal>,
}

/// A run whose launches are only prepared.
#[derive(Clone, Copy, Default, PartialEq)]
struct Rehearsal {
    launches: usize,
    is_pending: bool,
}

impl Engine {
    pub fn new(context: &Context) -> Self {
        let tunings = Tuning::for_devices(context.devices());
        Self {
            tuning: tunings[0],
            tunings,
            context: context.clone(),
            loaded: Vec::new(),
            scratch: Default::default(),
            scratch_image: None,
            sampler: None,
            tables: Vec::new(),
            rehearsal: None,
        }
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Makes the kernels that it lacks from the programs that `build` gives, which is none while one is
    /// being built. If one does not build or fit, it goes on to the next tuning.
    pub fn load(
        &mut self,
        variants: impl Fn(&Tuning) -> Variants,
        mut build: impl FnMut(&ClProgram, &ClBuildOptions) -> Result<Option<Program>>,
    ) -> Result<Readiness> {
        let mut first_refusal = None;
        'tunings: for index in 0..self.tunings.len() {
            self.tuning = self.tunings[index];
            let mut readiness = Readiness::Ready;
            for variant in variants(&self.tuning) {
                if self.find(&variant).is_none() {
                    self.try_to_build(&variant, &mut build)?;
                }
                match self.find(&variant) {
                    Some(Ok(_)) => {}
                    Some(Err(refusal)) => {
                        first_refusal.get_or_insert(refusal.clone());
                        continue 'tunings;
                    }
                    None => readiness = Readiness::Pending,
                }
            }
            return Ok(readiness);
        }
        first_refusal.map_or(Ok(Readiness::Ready), Err)
    }

    /// Whether a loaded algorithm can run with no wait. The built-in device needs a pipeline for each launch, so there
    /// this goes through a run that launches nothing, and writes only scratch memory.
    pub fn prepare(&mut self, algorithm: &impl Algorithm, queue: &Queue) -> Result<Readiness> {
        if !queue.device().is_builtin() {
            return Ok(Readiness::Ready);
        }
        self.rehearsal = Some(Rehearsal::default());
        let rehearsed = algorithm.enqueue(self, queue);
        let is_pending = self.rehearsal.take().is_some_and(|rehearsal| rehearsal.is_pending);
        rehearsed.map(|()| if is_pending { Readiness::Pending } else { Readiness::Ready })
    }

    fn find(&mut self, variant: &Variant) -> Option<&mut Result<Vec<Kernel>>> {
        let found = self.loaded.iter_mut().find(|loaded| loaded.variant == *variant && loaded.tuning == self.tuning);
        found.map(|loaded| &mut loaded.kernels)
    }

    /// Notes the outcome, if there is one yet. It fails only for what another tuning would not fix.
    fn try_to_build(
        &mut self,
        variant: &Variant,
        build: impl FnOnce(&ClProgram, &ClBuildOptions) -> Result<Option<Program>>,
    ) -> Result<()> {
        let lacking = self.context.devices().iter().find(|device| variant.needs_doubles() && !device.has_doubles());
        if let Some(device) = lacking {
            return Err(fail!(Unsupported, "{} cannot compute with `f64`; use `f32`", device.name()));
        }
        let (program, options) = variant.source(&self.tuning);
        let kernels = match build(&program, &options) {
            Ok(None) => return Ok(()),
            Ok(Some(program)) => {
                let kernels = program.kernels()?;
                self.find_misfit(&kernels)?.map_or(Ok(kernels), Err)
            }
            Err(error) if error.kind() == ClErrorKind::Build => Err(error),
            Err(error) => return Err(error),
        };
        let free_group = self.largest_group(kernels.as_deref().unwrap_or_default())?;
        self.loaded.push(Loaded { tuning: self.tuning, variant: variant.clone(), kernels, free_group });
        Ok(())
    }

    /// A kernel that takes many registers has a lower limit than its device.
    fn largest_group(&self, kernels: &[Kernel]) -> Result<usize> {
        let mut group = FREE_GROUP;
        for device in self.context.devices() {
            group = group.min(device.limits().group_extent[0]);
            for kernel in kernels {
                group = group.min(kernel.group_info(device)?.max_size);
            }
        }
        Ok(group.max(1))
    }

    fn find_misfit(&self, kernels: &[Kernel]) -> Result<Option<ClError>> {
        for device in self.context.devices() {
            for kernel in kernels {
                let info = kernel.group_info(device)?;
                // NVIDIA may report 256 for a kernel that takes more, and only its tuning has larger groups.
                let group = info.required_size.map_or(1, |size| size[0].min(Tuning::GPU.group_size));
                if group > info.max_size || info.local_memory > device.limits().local_memory {
                    let (name, device) = (&kernel.signature().name, device.name());
                    return Ok(Some(fail!(
                        Unsupported,
                        "a group of `{name}` does not fit {device}; use another device"
                    )));
                }
            }
        }
        Ok(None)
    }

    /// At least `bytes` bytes, with whatever the last run left in them.
    pub fn scratch(&mut self, which: Scratch, bytes: usize) -> Result<Buffer<u8>> {
        let slot = &mut self.scratch[which as usize];
        let buffer = match slot.take().filter(|buffer| buffer.len() >= bytes) {
            Some(buffer) => buffer,
            None => Buffer::uninitialised(&self.context, bytes).map_err(|error| error.about("scratch memory"))?,
        };
        Ok(slot.insert(buffer).clone())
    }

    /// One that reads the nearest pixel, at normalised coordinates.
    pub fn sampler(&mut self, edges: Addressing) -> Result<Sampler> {
        let sampler = match self.sampler.take().filter(|sampler| sampler.addressing() == edges) {
            Some(sampler) => sampler,
            None => Sampler::new(&self.context, true, edges, Filter::Nearest)?,
        };
        Ok(self.sampler.insert(sampler).clone())
    }

    /// The table that is kept for `key`, which `make` gives if there is none.
    pub fn table(&mut self, key: Table, make: impl FnOnce(&mut Self) -> Result<Buffer<u8>>) -> Result<Buffer<u8>> {
        let before = self.rehearsal;
        let table = match self.tables.iter().position(|(kept, _)| *kept == key) {
            Some(index) => self.tables.remove(index).1,
            None => make(self)?,
        };
        // It is empty if its kernel was only prepared.
        if self.rehearsal != before {
            return Ok(table);
        }
        self.tables.truncate(MAX_TABLES - 1);
        self.tables.insert(0, (key, table.clone()));
        Ok(table)
    }

    /// The size of a launch of `count` groups of the tuning's size.
    pub fn groups(&self, count: usize) -> WorkSize {
        groups_of(count, self.tuning.group_size)
    }

    /// The size of a launch for a kernel that checks its index. The group is the same for any count,
    /// because a prime count would get groups of one, and PoCL compiles again for each group size.
    pub fn at_least(&self, variant: &Variant, items: usize) -> WorkSize {
        let loaded = self.loaded.iter().find(|loaded| loaded.variant == *variant && loaded.tuning == self.tuning);
        let group = loaded.map_or(1, |loaded| loaded.free_group);
        groups_of(items.div_ceil(group), group)
    }

    /// Enqueues a kernel of a loaded variant.
    ///
    /// # Safety
    /// `args` have to be of the sorts of the kernel's parameters, and to meet what [`Queue::launch`] asks.
    pub unsafe fn launch(
        &mut self,
        queue: &Queue,
        (variant, name): (&Variant, &str),
        size: WorkSize,
        args: &[Arg],
    ) -> Result<()> {
        let mut rehearsal = self.rehearsal;
        let mut kernels = self.find(variant).into_iter().flatten().flatten();
        let kernel = kernels.find(|kernel| kernel.signature().name == name);
        let kernel = kernel.ok_or_else(|| fail!(Build, "the kernel `{name}` has not been built"))?;
        // SAFETY: the caller vouches for the sorts and the accesses.
        let result = unsafe {
            let set = args.iter().enumerate().try_for_each(|(index, arg)| kernel.set_arg_unchecked(index, *arg));
            set.and_then(|()| match &mut rehearsal {
                Some(Rehearsal { launches, is_pending }) => kernel.prepare(size).map(|is_ready| {
                    (*launches, *is_pending) = (*launches + 1, *is_pending || !is_ready);
                }),
                None => queue.launch(kernel, size).enqueue(),
            })
        };
        // The kernel would keep the caller's buffers alive.
        kernel.clear_args();
        self.rehearsal = rehearsal;
        result
    }
}

pub(super) fn groups_of(count: usize, group_size: usize) -> WorkSize {
    WorkSize::new(count * group_size).with_group(group_size)
}

/// A number or a vector, for a kernel that is built for `float` or for `double`.
pub(super) enum Reals<const N: usize> {
    Single([f32; N]),
    Double([f64; N]),
}

impl<const N: usize> Reals<N> {
    pub fn new(scalar: Scalar, numbers: [f64; N]) -> Self {
        if scalar == Scalar::F32 { Self::Single(numbers.map(|number| number as f32)) } else { Self::Double(numbers) }
    }

    pub fn arg(&self) -> Arg<'_> {
        match self {
            Self::Single(numbers) => Arg::value(numbers),
            Self::Double(numbers) => Arg::value(numbers),
        }
    }
}
