//! Opening a device, and making its objects.

use std::{fs, path::Path, sync::Arc};

use bevy_opencl_compiler::{ImageKind, Include, Options, Source, compile};

use crate::{
    adapter::Adapter,
    error::Result,
    gpu::Gpu,
    info::Info,
    memory::{buffer::Buffer, format::Format, image::Image},
    program::kernel::Program,
    queue::submit::Queue,
};

/// An OpenCL device, with its context and its one queue. Clones are the same device.
#[derive(Clone, Debug)]
pub struct Device {
    gpu: Arc<Gpu>,
    queue: Arc<Queue>,
}

impl Device {
    /// The features of a wgpu device that are put to use. None is required.
    pub const FEATURES: wgpu::Features = wgpu::Features::SHADER_INT64
        .union(wgpu::Features::SHADER_F64)
        .union(wgpu::Features::SHADER_INT64_ATOMIC_ALL_OPS)
        .union(wgpu::Features::TIMESTAMP_QUERY);

    pub(crate) fn on(gpu: Gpu) -> Self {
        let gpu = Arc::new(gpu);
        Self { queue: Arc::new(Queue::new(gpu.clone())), gpu }
    }

    /// Works on a wgpu device that is open already. See [`Adapter::of`].
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        Adapter::of(device, queue)?.open()
    }

    /// Opens a wgpu device of its own, on the fastest adapter.
    #[cfg(not(target_family = "wasm"))]
    pub fn open() -> Result<Self> {
        Self::open_with(crate::Capabilities::Adapter)
    }

    /// Like [`Self::open`], with a choice of features and limits.
    #[cfg(not(target_family = "wasm"))]
    pub fn open_with(capabilities: crate::Capabilities) -> Result<Self> {
        Adapter::find(capabilities)?.open()
    }

    /// What it is, and what it can do.
    pub fn info(&self) -> &Info {
        &self.gpu.info
    }

    /// Its queue.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// The wgpu device and queue that it works on.
    pub fn raw(&self) -> (&wgpu::Device, &wgpu::Queue) {
        (&self.gpu.device, &self.gpu.queue)
    }

    /// A buffer of this many bytes, which are zero.
    pub fn buffer(&self, size: u64) -> Result<Buffer> {
        Buffer::new(&self.gpu, size, wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::INDEX)
    }

    /// An image whose pixels are zero. An array's layers lie along the axis after its last, and other axes have size 1.
    pub fn image(&self, kind: ImageKind, format: Format, size: [u32; 3]) -> Result<Image> {
        Image::in_buffer(&self.buffer(Image::bytes(kind, format, size)?)?, kind, format, size)
    }

    /// Checks a program, given the options of `clBuildProgram`. Includes are files beside `name`, or under a `-I`.
    pub fn build(&self, name: &str, text: &str, options: &str) -> Result<Program> {
        let options = Options::parse(options, self.info().features)?;
        let source = Source { name: name.to_owned(), text: text.to_owned() };
        self.build_with(&source, &options, &mut |include| read_include(include, &options.include_directories))
    }

    /// Checks a program whose includes `find` supplies. The device's own features replace those of the options.
    pub fn build_with(
        &self,
        source: &Source,
        options: &Options,
        find: &mut dyn FnMut(&Include) -> Option<Source>,
    ) -> Result<Program> {
        let options = Options { features: self.info().features, ..options.clone() };
        Ok(Program::new(&self.gpu, compile(source, &options, find)?))
    }
}

fn read_include(include: &Include, directories: &[String]) -> Option<Source> {
    let beside = Path::new(include.from).parent().filter(|_| !include.is_angled);
    let mut candidates = beside.into_iter().chain(directories.iter().map(Path::new));
    let path = candidates.find_map(|directory| directory.join(include.path).canonicalize().ok())?;
    let text = String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned();
    Some(Source { name: path.display().to_string(), text })
}
