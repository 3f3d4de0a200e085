//! What a command does, apart from where and when.

use std::{any::Any, sync::Arc};

use smallvec::SmallVec;

use super::{native::EnqueueArgs, work_size::WorkSize};
use crate::driver::{
    context::{hazards::UseKind, in_flight::HostData},
    memory::{object::MemObject, view::View},
    program::kernel::Kernel,
    sys::{api::Raw, error::Result},
};

/// What a back end is asked to do. It has passed its checks: no range is empty or leaves its allocation, and the host
/// memory that it names is kept alive, and left alone, until it is over.
pub(crate) enum Call<'a> {
    Marker,
    Barrier,
    /// Stands for another library's commands: it holds them back until its wait list is over, or follows them.
    Fence,
    /// With OpenCL's flags.
    Migrate(&'a MemObject, u64),
    Read(View<'a>, Raw),
    Write(View<'a>, Raw),
    /// From the first to the second, which is of its size.
    Copy(View<'a>, View<'a>),
    /// `size` is the bytes in a row, and the rows.
    CopyRows {
        source: Rows<'a>,
        target: Rows<'a>,
        size: [usize; 2],
    },
    /// Repeats the first `width` bytes of the pattern, which are a power of two that divides the offset and the size.
    Fill {
        target: Range<'a>,
        pattern: [u8; 128],
        width: usize,
    },
    /// Repeats any other pattern, of `period` bytes. The host has a `seed` of whole repeats, shorter than the target.
    Repeat {
        target: Range<'a>,
        seed: Raw,
        seed_bytes: usize,
        #[cfg_attr(not(feature = "builtin"), expect(dead_code, reason = "a driver doubles the seed"))]
        period: usize,
    },
    FillImage {
        object: &'a MemObject,
        origin: [usize; 3],
        size: [usize; 3],
        color: [u32; 4],
    },
    /// Whoever makes this vouches for what the kernel does.
    Launch(&'a Kernel, WorkSize),
    /// What only a driver does: mapping in place, and hand-overs to graphics APIs.
    Native(Box<dyn FnMut(&EnqueueArgs) -> Result<()> + 'a>),
    /// What only the built-in device does: wgpu's own commands.
    #[cfg(all(feature = "builtin", feature = "render"))]
    Encode(Arc<dyn Fn(&mut wgpu::CommandEncoder) + Send + Sync>),
}

/// Bytes of an allocation.
#[derive(Clone, Copy)]
pub(crate) struct Range<'a> {
    pub object: &'a MemObject,
    pub offset: usize,
    pub bytes: usize,
}

/// Rows that lie `pitch` bytes apart.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub object: &'a MemObject,
    pub offset: usize,
    pub pitch: usize,
}

impl Call<'_> {
    /// The bytes that it moves to the device, and those that it moves to the host.
    #[inline]
    pub fn traffic(&self) -> [usize; 2] {
        match self {
            Self::Write(view, _) => [view.bytes, 0],
            Self::Repeat { seed_bytes, .. } => [*seed_bytes, 0],
            Self::Read(view, _) => [0, view.bytes],
            _ => [0, 0],
        }
    }
}

/// Makes a command's result, once it is complete.
pub(crate) type Output<R> = Box<dyn FnOnce() -> R + Send + Sync>;

/// A checked command. One that has no host memory and no result allocates nothing, since a box of a closure that
/// captures nothing is free.
pub(crate) struct Operation<'a, R> {
    pub uses: SmallVec<[(&'a MemObject, UseKind); 8]>,
    pub call: Call<'a>,
    pub host: Option<HostData>,
    /// Whether it needs an event although the caller wants none.
    pub needs_event: bool,
    /// Runs once the command is in the queue.
    pub then: Box<dyn FnOnce() -> Output<R> + 'a>,
}

impl<'a> Operation<'a, ()> {
    #[inline]
    pub fn new(uses: impl IntoIterator<Item = (&'a MemObject, UseKind)>, call: Call<'a>) -> Self {
        let then = Box::new(|| Box::new(|| ()) as Output<()>);
        Self { uses: uses.into_iter().collect(), call, host: None, needs_event: false, then }
    }

    /// OpenCL refuses empty transfers and launches. Here they do nothing, in order.
    pub fn nothing() -> Self {
        Self::new([], Call::Marker)
    }

    /// Keeps `host` alive until the command is over.
    pub fn keep_alive(self, host: impl Any + Send + Sync) -> Self {
        Self { host: Some(Arc::new(host)), ..self }
    }

    pub fn with_output<R, F: FnOnce() -> R + Send + Sync + 'static>(
        self,
        then: impl FnOnce() -> F + 'a,
    ) -> Operation<'a, R> {
        let then = Box::new(|| Box::new(then()) as Output<R>);
        Operation { uses: self.uses, call: self.call, host: self.host, needs_event: self.needs_event, then }
    }
}
