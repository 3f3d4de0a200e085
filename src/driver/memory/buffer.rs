//! Linear device memory.

use std::{
    ffi::c_void,
    fmt,
    marker::PhantomData,
    ops::{Bound, Range, RangeBounds},
    ptr::null_mut,
    sync::Arc,
};

use bytemuck::Pod;

use super::{
    object::{Access, MemObject},
    view::{Location, Memory, Sealed, View},
};
use crate::driver::{
    context::{
        handle::Context,
        resource::{PoolKey, Resource, size_class},
        store::Backend,
    },
    sys::{
        api::Ptr,
        call::{call, create},
        cl,
        error::{Result, fail},
        native::ObjectKind,
    },
};

/// Elements of type `T` on the device. Clones and slices are views of the same memory.
pub struct Buffer<T> {
    pub(in crate::driver) object: Arc<MemObject>,
    /// In bytes.
    pub(in crate::driver) offset: usize,
    len: usize,
    element: PhantomData<T>,
}

/// The size of `len` elements of `T`.
pub(crate) fn byte_size<T>(len: usize) -> Result<usize> {
    let name = std::any::type_name::<T>();
    if size_of::<T>() == 0 {
        return Err(fail!(Invalid, "`{name}` has no size, so a buffer cannot hold it"));
    }
    len.checked_mul(size_of::<T>())
        .ok_or_else(|| fail!(OutOfMemory, "the size of {len} elements of `{name}` overflows"))
}

/// Resolves `range` among `len` elements.
pub(crate) fn within(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        return Err(fail!(Invalid, "the range {start}..{end} does not lie within the buffer's {len} elements"));
    }
    Ok(start as usize..end as usize)
}

impl<T: Pod + Send + Sync> Buffer<T> {
    /// A copy of `data` in host memory that a driver uses in place where it can.
    pub(in crate::driver) fn in_host_memory(context: &Context, data: &[T]) -> Result<Self> {
        /// Drivers use host memory in place only when it is whole pages.
        #[derive(Clone)]
        #[repr(C, align(4096))]
        struct Page([u8; 4096]);

        unsafe extern "system" fn free(_: Ptr, pages: Ptr) {
            // SAFETY: `pages` is the box made below, and the driver calls back once.
            drop(unsafe { Box::from_raw(pages.cast::<Vec<Page>>()) });
        }

        let bytes = byte_size::<T>(data.len())?;
        context.check_fits(bytes)?;
        let mut pages = vec![Page([0; 4096]); bytes.div_ceil(size_of::<Page>()).max(1)];
        for (page, chunk) in pages.iter_mut().zip(bytemuck::cast_slice::<T, u8>(data).chunks(size_of::<Page>())) {
            page.0[..chunk.len()].copy_from_slice(chunk);
        }
        // SAFETY: the pages are freed only by the callback below, or after the release of an object
        // that no command has used.
        let resource = unsafe { over_host_memory(context, pages.as_mut_ptr().cast(), size_of_val(&*pages)) }?;
        let pages = Box::into_raw(Box::new(pages));
        // SAFETY: the object is alive, and `free` takes over `pages`.
        let set = unsafe { call!(clSetMemObjectDestructorCallback(resource.object.raw(), free, pages.cast())) };
        if let Err(error) = set {
            drop(resource);
            // SAFETY: the driver refused the callback, so the box is still ours.
            drop(unsafe { Box::from_raw(pages) });
            return Err(error);
        }
        Ok(Self::over(MemObject::new(&context.0.store, resource, Access::ReadWrite), data.len()))
    }

    /// `len` elements with unspecified values, often those that an earlier buffer left. It saves a fill
    /// where all of it is written before it is read.
    pub fn uninitialised(context: &Context, len: usize) -> Result<Self> {
        Self::allocate(context, len, Access::ReadWrite)
    }

    pub(in crate::driver) fn allocate(context: &Context, len: usize, access: Access) -> Result<Self> {
        let bytes = byte_size::<T>(len)?;
        context.check_fits(bytes)?;
        let store = &context.0.store;
        let room = size_class(bytes).min(context.allocation_limit() as usize);
        let key = (access == Access::ReadWrite).then_some(PoolKey::Device(room));
        let resource = match key.and_then(|key| store.reuse(key)) {
            Some(resource) => resource,
            None => Resource { bytes: room as u64, key, ..context.retrying(|| create_buffer(context, room, access))? },
        };
        Ok(Self::over(MemObject::new(store, resource, access), len))
    }

    pub(in crate::driver) fn over(object: impl Into<Arc<MemObject>>, len: usize) -> Self {
        Self { object: object.into(), offset: 0, len, element: PhantomData }
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// What kernels may do with it.
    pub fn access(&self) -> Access {
        self.object.access
    }

    /// A range of it, for transfers. It costs no driver call. A kernel takes a slice that starts at
    /// zero, or else a [`sub_buffer`](Self::sub_buffer).
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = within(range, self.len)?;
        Ok(Self { offset: self.offset + range.start * size_of::<T>(), len: range.len(), ..self.clone() })
    }

    /// A range of it that a kernel can take. The range has to start at a multiple of
    /// [`Limits::alignment`](crate::driver::Limits::alignment) bytes.
    pub fn sub_buffer(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let slice = self.slice(range)?;
        if slice.offset == 0 || slice.is_empty() {
            return Ok(Self { offset: 0, ..slice });
        }
        // OpenCL has no sub-buffers of sub-buffers.
        let (root, base) = self.object.root();
        let (start, bytes) = (base + slice.offset, slice.len * size_of::<T>());
        let alignment = root.store().devices.iter().map(|device| device.limits().alignment).max().unwrap_or(1);
        if !start.is_multiple_of(alignment) {
            return Err(fail!(
                Invalid,
                "a range for a kernel has to start at a multiple of {alignment} bytes on this device, not at byte {}; \
                 align it, or pass the whole buffer and an offset",
                slice.offset
            ));
        }
        Ok(Self::over(root.sub_buffer(start, bytes)?, slice.len))
    }

    /// The same memory as elements of another type, a whole number of which has to fit.
    pub fn cast<U: Pod + Send + Sync>(&self) -> Result<Buffer<U>> {
        let (bytes, size) = (self.len * size_of::<T>(), byte_size::<U>(1)?);
        if !bytes.is_multiple_of(size) {
            return Err(fail!(Invalid, "{bytes} bytes are not a whole number of `{}`", std::any::type_name::<U>()));
        }
        Ok(Buffer { object: self.object.clone(), offset: self.offset, len: bytes / size, element: PhantomData })
    }

    /// The same memory as bytes.
    pub fn bytes(&self) -> Buffer<u8> {
        Buffer {
            object: self.object.clone(),
            offset: self.offset,
            len: self.len * size_of::<T>(),
            element: PhantomData,
        }
    }

    /// Whether the two have a byte in common, through any slices, casts and sub-buffers.
    pub fn overlaps<U>(&self, other: &Buffer<U>) -> bool {
        let ((own_allocation, own), (other_allocation, other)) = (self.span(), other.span());
        own_allocation == other_allocation && own.start.max(other.start) < own.end.min(other.end)
    }

    /// Whether the two begin at the same byte of the same allocation, whatever their lengths.
    pub fn starts_with<U>(&self, other: &Buffer<U>) -> bool {
        let ((own_allocation, own), (other_allocation, other)) = (self.span(), other.span());
        own_allocation == other_allocation && own.start == other.start
    }

    pub(crate) fn is_of(&self, context: &Context) -> bool {
        self.object.context_id() == context.id()
    }

    /// The `cl_mem` that it is a view of, for other OpenCL bindings. The view starts at
    /// [`raw_offset`](Self::raw_offset), and the object may go on past its end. Memory whose handle was
    /// taken is never reused for another buffer, so the handle can be retained. It is null on the built-in device.
    pub fn as_raw(&self) -> *mut c_void {
        self.object.export()
    }

    /// The bytes from the start of [`as_raw`](Self::as_raw)'s object to its first element. Only a
    /// [`slice`](Self::slice) has any.
    pub fn raw_offset(&self) -> usize {
        self.offset
    }
}

impl<T> Buffer<T> {
    /// The allocation that it lies in, and its bytes there.
    fn span(&self) -> (u64, Range<usize>) {
        let (allocation, base) = self.object.start();
        let start = base + self.offset;
        (allocation, start..start + self.len * size_of::<T>())
    }
}

fn create_buffer(context: &Context, bytes: usize, access: Access) -> Result<Resource> {
    match context.backend() {
        Backend::Native(native) => {
            // SAFETY: the context is alive, and no host memory is passed.
            let raw = unsafe { create!(clCreateBuffer(native.raw(), access.raw(), bytes, null_mut())) }?;
            Ok(Resource::new(raw, ObjectKind::Memory))
        }
        #[cfg(feature = "builtin")]
        Backend::BuiltIn(builtin) => Ok(Resource::of(crate::driver::context::resource::Object::Buffer(
            builtin.device.buffer(bytes as u64)?.into(),
        ))),
    }
}

/// A buffer object that uses `bytes` at `memory` in place.
///
/// # Safety
/// The memory has to stay valid until the object is released and its commands are over.
pub(crate) unsafe fn over_host_memory(context: &Context, memory: Ptr, bytes: usize) -> Result<Resource> {
    let flags = cl::CL_MEM_READ_WRITE | cl::CL_MEM_USE_HOST_PTR;
    let native = context.backend().raw()?;
    // SAFETY: the context is alive, and the caller vouches for the memory.
    let raw = context.retrying(|| unsafe { create!(clCreateBuffer(native, flags, bytes, memory)) })?;
    Ok(Resource { bytes: bytes as u64, ..Resource::new(raw, ObjectKind::Memory) })
}

impl<T> Sealed for Buffer<T> {
    fn view(&self) -> View<'_> {
        View { object: &self.object, bytes: self.len * size_of::<T>(), place: Location::Offset(self.offset) }
    }
}

impl<T: Pod + Send + Sync> Memory for Buffer<T> {
    type Element = T;
}

impl<T> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self { object: self.object.clone(), ..*self }
    }
}

/// Two buffers are equal when they are the same view of the same memory.
impl<T> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.object, &other.object) && (self.offset, self.len) == (other.offset, other.len)
    }
}

impl<T> Eq for Buffer<T> {}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>({})", std::any::type_name::<T>(), self.len)
    }
}
