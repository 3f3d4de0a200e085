//! A kernel and its arguments.

use std::{ffi::c_void, fmt, ptr::null, sync::Arc};

use smallvec::SmallVec;

use super::{
    arg::{Arg, ArgKey, ArgValue, check_arg},
    guards::check_image_types,
    handle::Program,
    names,
    signature::{Param, Signature},
};
use crate::driver::{
    context::{hazards::UseKind, store::Handle},
    device::info::Device,
    memory::{
        object::{Access, MemObject},
        sampler::Sampler,
    },
    sys::{
        api::Ptr,
        call::{call, query},
        cl,
        error::{ClError, Result, fail},
    },
};

/// What a kernel needs of its groups on one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupInfo {
    /// The most work-items in a group.
    pub max_size: usize,
    /// A group is fastest at a multiple of this.
    pub preferred_multiple: usize,
    /// Its `reqd_work_group_size`, if it has one.
    pub required_size: Option<[usize; 3]>,
    /// Bytes of local memory for each group.
    pub local_memory: u64,
    /// Bytes of private memory for each work-item.
    pub private_memory: u64,
}

/// OpenCL does not keep a kernel's arguments alive, so the kernel does.
#[derive(Default)]
enum Binding {
    #[default]
    Unset,
    Plain,
    /// `bytes` is the length of a buffer, and zero for an image.
    Memory {
        object: Arc<MemObject>,
        bytes: usize,
        kind: UseKind,
    },
    Sampler(#[expect(dead_code, reason = "held to keep it alive")] Arc<Handle>),
}

/// An argument that has passed its checks, on its way to the back end.
#[derive(Clone, Copy)]
pub(in crate::driver) enum Passed<'a> {
    Bytes(&'a [u8]),
    /// With the length of a buffer.
    Memory(
        &'a MemObject,
        #[cfg_attr(not(feature = "builtin"), expect(dead_code, reason = "drivers take it whole"))] usize,
    ),
    Sampler(&'a Sampler),
    Local(usize),
    Null,
}

/// One entry point of a [`Program`], with its own arguments. It cannot be cloned, and setting an
/// argument takes `&mut`, so arguments cannot race.
pub struct Kernel {
    pub(in crate::driver) handle: Handle,
    program: Program,
    index: usize,
    bindings: SmallVec<[Binding; 4]>,
    /// Whether a sub-buffer may be among them. Other buffers cannot overlap.
    has_sub_buffers: bool,
    /// It stands in for the driver's kernel.
    #[cfg(feature = "builtin")]
    pub(in crate::driver) builtin: Option<crate::driver::sys::shallow::Shallow<Box<super::builtin::BuiltInKernel>>>,
}

impl Program {
    /// A new instance of a kernel, with arguments of its own.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let Some(index) = names::position(self.signatures.iter().map(|signature| &signature.name), name) else {
            let names: Vec<_> = self.signatures.iter().map(|signature| format!("`{}`", signature.name)).collect();
            let has = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(fail!(Invalid, "the program has no kernel `{name}`; it has {has}"));
        };
        if let Some(param) = self.signatures[index].params.iter().flatten().find(|param| param.is_unsupported()) {
            let Param { name: param, type_name, .. } = param;
            return Err(fail!(
                Unsupported,
                "`{name}` takes `{type_name} {param}`, but this crate has no pipes or device queues; use a buffer"
            ));
        }
        let signature = &self.signatures[index];
        if self.is_on_pocl() {
            check_image_types(signature)?;
        }
        #[cfg(feature = "builtin")]
        if let Some(kernels) = self.builtin_kernels() {
            use crate::driver::context::resource::{Object, Resource};
            let builtin = Some(Box::new(super::builtin::BuiltInKernel::new(kernels[index].clone())).into());
            let handle = self.handle.store.adopt(Resource::of(Object::Plain));
            return Ok(Kernel { builtin, ..Kernel::new(handle, self.clone(), index) });
        }
        Ok(Kernel::new(self.create_kernel(&signature.name)?, self.clone(), index))
    }

    /// A new instance of each kernel.
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        self.signatures.iter().map(|signature| self.kernel(&signature.name)).collect()
    }
}

impl Kernel {
    fn new(handle: Handle, program: Program, index: usize) -> Self {
        let count = program.signatures()[index].params.as_ref().map_or(0, Vec::len);
        Self {
            handle,
            program,
            index,
            bindings: std::iter::repeat_with(Binding::default).take(count).collect(),
            has_sub_buffers: false,
            #[cfg(feature = "builtin")]
            builtin: None,
        }
    }

    /// Its name and parameters.
    pub fn signature(&self) -> &Signature {
        &self.program.signatures()[self.index]
    }

    pub(crate) fn params(&self) -> &[Param] {
        self.signature().params.as_deref().unwrap_or_default()
    }

    /// Sets an argument, which stays for later launches. It has to be of the parameter's sort, and numbers
    /// have to be of its type.
    pub fn set_arg<'a>(&mut self, key: impl Into<ArgKey<'a>>, arg: impl Into<Arg<'a>>) -> Result<()> {
        let (key, arg, signature) = (key.into(), arg.into(), self.signature());
        let Some(params) = &signature.params else {
            return Err(fail!(
                Unsupported,
                "the driver does not describe `{}`; use `set_arg_unchecked`",
                signature.name
            ));
        };
        let index = match key {
            ArgKey::Name(name) => names::position(params.iter().map(|param| &param.name), name),
            ArgKey::Index(index) => (index < params.len()).then_some(index),
        };
        let index = index.ok_or_else(|| fail!(Argument, "`{signature}` has no parameter {key:?}"))?;
        let result = check_arg(&params[index], arg).and_then(|()| {
            // SAFETY: the argument is of the parameter's sort.
            unsafe { self.set_arg_unchecked(index, arg) }
        });
        result.map_err(|error| error.about(format_args!("argument `{}`", self.params()[index].name)))
    }

    /// Sets an argument of a kernel whose parameters the driver does not describe.
    ///
    /// # Safety
    /// The argument has to be of the parameter's sort: the driver takes a value that is passed for a
    /// buffer, image or sampler for a handle, and follows it.
    #[inline]
    pub unsafe fn set_arg_unchecked<'a>(&mut self, index: usize, arg: impl Into<Arg<'a>>) -> Result<()> {
        // SAFETY: the caller vouches for the sort.
        unsafe {
            match arg.into().given {
                ArgValue::Value(bytes) => self.bind(index, Passed::Bytes(bytes), Binding::Plain),
                ArgValue::Buffer { object, offset: 0, bytes } => self.bind_buffer(index, object, bytes),
                ArgValue::Buffer { .. } => Err(fail!(Argument, "a kernel cannot take a slice; pass a `sub_buffer`")),
                ArgValue::Image(image) if image.is_whole => self.bind_memory(index, &image.object, 0),
                ArgValue::Image(_) => Err(fail!(Argument, "a kernel cannot take a region of an image")),
                ArgValue::Sampler(sampler) => {
                    self.check_context(sampler.handle.store.id)?;
                    self.bind(index, Passed::Sampler(sampler), Binding::Sampler(sampler.handle.clone()))
                }
                ArgValue::Local(bytes) => {
                    self.check_local(bytes)?;
                    self.bind(index, Passed::Local(bytes.max(1)), Binding::Plain)
                }
                ArgValue::Null => self.bind(index, Passed::Null, Binding::Plain),
            }
        }
    }

    fn check_context(&self, context_id: u64) -> Result<()> {
        if context_id == self.handle.store.id { Ok(()) } else { Err(fail!(Invalid, "it belongs to another context")) }
    }

    fn check_local(&self, bytes: usize) -> Result<()> {
        match self.handle.store.devices[0].limits().local_memory {
            limit if bytes as u64 <= limit => Ok(()),
            limit => Err(fail!(Argument, "{bytes} bytes of local memory are more than the device's {limit}")),
        }
    }

    /// # Safety
    /// The parameter has to take a buffer.
    unsafe fn bind_buffer(&mut self, index: usize, object: &Arc<MemObject>, bytes: usize) -> Result<()> {
        self.has_sub_buffers |= object.parent.is_some();
        if !self.has_sub_buffers {
            // SAFETY: the caller vouches for the parameter.
            return unsafe { self.bind_memory(index, object, bytes) };
        }
        // Buffers that start at one byte, as in work that is done in place, all get the longest one's object.
        let is_twin = |other: &Arc<MemObject>| other.start() == object.start() && other.access == object.access;
        let mut twins: SmallVec<[_; 2]> = smallvec::smallvec![(index, object.clone(), bytes)];
        let others = self.buffers().filter(|(at, other, ..)| *at != index && is_twin(other));
        twins.extend(others.map(|(at, other, bytes, _)| (at, other.clone(), bytes)));
        let longest = twins.iter().max_by_key(|(.., bytes)| *bytes).map_or(object, |(_, object, _)| object);
        // SAFETY: the caller vouches for this parameter, and the others have taken buffers.
        twins.iter().try_for_each(|(at, _, bytes)| unsafe { self.bind_memory(*at, longest, *bytes) })
    }

    /// The index, object, length and use of each argument that is a buffer with elements.
    fn buffers(&self) -> impl Iterator<Item = (usize, &Arc<MemObject>, usize, UseKind)> {
        self.bindings.iter().enumerate().filter_map(|(index, binding)| match binding {
            Binding::Memory { object, bytes: bytes @ 1.., kind } => Some((index, object, *bytes, *kind)),
            _ => None,
        })
    }

    /// OpenCL leaves it undefined what a kernel sees through two objects that overlap, if it writes one.
    fn check_overlaps(&self) -> Result<()> {
        for (index, object, bytes, _) in self.buffers().filter(|(.., kind)| *kind == UseKind::Write) {
            let (allocation, start) = object.start();
            let overlapping = self.buffers().find(|(_, other, other_bytes, _)| {
                let (other_allocation, other_start) = other.start();
                let has_common_bytes = start < other_start + other_bytes && other_start < start + bytes;
                !is_one_object(other, object) && other_allocation == allocation && has_common_bytes
            });
            // Without descriptions it is not known that the kernel writes.
            let params = self.params();
            if let (Some(written), Some(other)) = (params.get(index), overlapping.and_then(|it| params.get(it.0))) {
                let name = &self.signature().name;
                return Err(fail!(
                    Argument,
                    "`{name}` may write `{}`, which overlaps `{}`; pass ranges that lie apart, or one buffer and an offset",
                    written.name,
                    other.name
                ));
            }
        }
        Ok(())
    }

    /// # Safety
    /// The parameter has to take this sort of memory.
    unsafe fn bind_memory(&mut self, index: usize, object: &Arc<MemObject>, bytes: usize) -> Result<()> {
        self.check_context(object.context_id())?;
        let is_const = self.params().get(index).is_some_and(|param| param.read_only);
        let kind = if is_const || object.access == Access::ReadOnly { UseKind::Read } else { UseKind::Write };
        // SAFETY: the caller vouches for the parameter.
        unsafe {
            self.bind(index, Passed::Memory(object, bytes), Binding::Memory { object: object.clone(), bytes, kind })
        }
    }

    /// # Safety
    /// `passed` has to be of the parameter's sort.
    #[inline]
    unsafe fn bind(&mut self, index: usize, passed: Passed<'_>, binding: Binding) -> Result<()> {
        #[cfg(feature = "builtin")]
        if let Some(builtin) = &mut self.builtin {
            builtin.set(index, passed)?;
            self.bindings[index] = binding;
            return Ok(());
        }
        let handle = match passed {
            Passed::Memory(object, _) => object.raw(),
            Passed::Sampler(sampler) => sampler.handle.raw(),
            _ => Ptr::default(),
        };
        let (size, value) = match passed {
            Passed::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Passed::Local(bytes) => (bytes, null()),
            Passed::Memory(..) | Passed::Sampler(_) | Passed::Null => (size_of::<Ptr>(), (&raw const handle).cast()),
        };
        let raw_index = u32::try_from(index).unwrap_or(u32::MAX);
        // SAFETY: `value` is null or points to `size` bytes, which the driver copies. The caller vouches for the sort,
        // and `&mut self` keeps other threads off the kernel.
        unsafe { call!(clSetKernelArg(self.handle.raw(), raw_index, size, value)) }?;
        if index >= self.bindings.len() {
            self.bindings.resize_with(index + 1, Binding::default);
        }
        self.bindings[index] = binding;
        Ok(())
    }

    /// Lets go of an argument's memory. The kernel cannot be launched until it is set again.
    pub(crate) fn clear_arg(&mut self, index: usize) {
        self.bindings[index] = Binding::Unset;
        #[cfg(feature = "builtin")]
        if let Some(builtin) = &mut self.builtin {
            builtin.clear(index);
        }
    }

    /// Lets go of all arguments, so that the kernel keeps no memory alive. Launches that were enqueued
    /// are not affected, and the next one needs every argument set again.
    pub fn clear_args(&mut self) {
        for index in 0..self.bindings.len() {
            self.clear_arg(index);
        }
        self.has_sub_buffers = false;
    }

    /// Passes each piece of memory that a launch would use to `add`.
    #[inline]
    pub(in crate::driver) fn list_uses<'a>(&'a self, mut add: impl FnMut(&'a MemObject, UseKind)) -> Result<()> {
        for (index, binding) in self.bindings.iter().enumerate() {
            match binding {
                Binding::Memory { object, kind, .. } => add(object, *kind),
                Binding::Plain | Binding::Sampler(_) => {}
                Binding::Unset => return Err(self.unset(index)),
            }
        }
        if self.has_sub_buffers { self.check_overlaps() } else { Ok(()) }
    }

    #[cold]
    fn unset(&self, index: usize) -> ClError {
        let name = self.params().get(index).map_or_else(|| index.to_string(), |param| param.name.clone());
        fail!(Argument, "argument `{name}` of `{}` is not set", self.signature().name)
    }

    /// What it needs of its groups on `device`.
    pub fn group_info(&self, device: &Device) -> Result<GroupInfo> {
        self.program.check_built_for(device)?;
        #[cfg(feature = "builtin")]
        if let Some(builtin) = &self.builtin {
            return Ok(builtin.group_info(device.limits().group_size));
        }
        // SAFETY: the kernel is alive, and the device is one of its own.
        let info = |name| unsafe { query!(clGetKernelWorkGroupInfo(self.as_raw(), device.as_raw(), name)) };
        let required: [usize; 3] = info(cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?.get();
        Ok(GroupInfo {
            max_size: info(cl::CL_KERNEL_WORK_GROUP_SIZE)?.get(),
            preferred_multiple: info(cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)?.get(),
            required_size: (required[0] != 0).then_some(required),
            local_memory: info(cl::CL_KERNEL_LOCAL_MEM_SIZE)?.get(),
            private_memory: info(cl::CL_KERNEL_PRIVATE_MEM_SIZE)?.get(),
        })
    }

    /// The `cl_kernel`, for other OpenCL bindings. It is null on the built-in device.
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.as_raw()
    }
}

/// On NVIDIA, two sub-buffers may have one handle. The built-in device's all have null.
fn is_one_object(a: &Arc<MemObject>, b: &Arc<MemObject>) -> bool {
    a.raw() == b.raw() && a.start() == b.start()
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.signature())
    }
}
