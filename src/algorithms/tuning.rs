//! The constants that fit the kernels to a kind of device.

use bevy_opencl::driver::{Device, DeviceType};

const NVIDIA_ID: u32 = 0x10de;
const MICROSOFT_ID: u32 = 0x1414;

/// A block is what one group handles at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tuning {
    pub group_size: usize,
    /// The local memory that a group may take.
    pub local_bytes: usize,
    /// In runs of four scalars.
    pub reduce_block: usize,
    pub max_reduce_groups: usize,
    /// For four-byte scalars.
    pub scan_block: usize,
    /// For eight-byte scalars.
    pub wide_scan_block: usize,
    /// For compaction too.
    pub max_scan_groups: usize,
    /// How often a group of the single-pass scan looks for another's sum before it works that out itself.
    pub scan_patience: usize,
    pub compact_block: usize,
    pub sort_block: usize,
    pub max_sort_spans: usize,
    pub pads_sort_counters: bool,
    /// The complex `f32`s that a group of the FFT holds.
    pub fft_points: usize,
    pub max_fft_group: usize,
    pub max_fft_radix: usize,
    /// The rows of a tile of a matrix product, and the inner size that it holds at a time, with one work-item.
    pub serial_tile: usize,
    /// How many large tiles a product needs before they pay. They take nearly 256 registers a work-item.
    pub min_large_tiles: Option<usize>,
    /// A blur whose radius is less than this takes one launch.
    pub tiled_radii: usize,
    pub map_group: usize,
    /// The elements of a map that a work-item has on their way from memory at once.
    pub map_items: usize,
}

impl Tuning {
    /// Groups that work together in local memory.
    pub const GPU: Self = Self {
        group_size: 256,
        local_bytes: 26 << 10,
        reduce_block: 1024,
        max_reduce_groups: 1024,
        scan_block: 8192,
        wide_scan_block: 4096,
        max_scan_groups: 4096,
        scan_patience: 64,
        compact_block: 3840,
        sort_block: 5888,
        max_sort_spans: 512,
        pads_sort_counters: false,
        fft_points: 4096,
        max_fft_group: 256,
        max_fft_radix: 16,
        serial_tile: 0,
        min_large_tiles: None,
        tiled_radii: 32,
        map_group: 256,
        map_items: 4,
    };

    /// The same, with the 16 KiB of local memory that WebGPU promises.
    pub const WEB: Self = Self {
        local_bytes: 16 << 10,
        compact_block: 2816,
        sort_block: 3328,
        pads_sort_counters: true,
        fft_points: 2048,
        tiled_radii: 0,
        ..Self::GPU
    };

    /// The same, with the 48 KiB of local memory and the registers that all of NVIDIA's GPUs have.
    pub const NVIDIA: Self = Self { local_bytes: 47 << 10, fft_points: 8192, max_fft_group: 512, ..Self::GPU };

    /// Groups of one work-item, each a plain loop over a block that fits in a core's cache.
    pub const CPU: Self = Self {
        group_size: 1,
        local_bytes: 26 << 10,
        reduce_block: 16384,
        max_reduce_groups: 256,
        scan_block: 32768,
        wide_scan_block: 32768,
        max_scan_groups: 256,
        scan_patience: 0,
        compact_block: 32768,
        sort_block: 32768,
        max_sort_spans: 128,
        pads_sort_counters: false,
        fft_points: 16384,
        max_fft_group: 1,
        max_fft_radix: 8,
        serial_tile: 256,
        min_large_tiles: None,
        tiled_radii: 32,
        // A CPU's compiler turns neighbouring work-items into the lanes of a vector.
        map_group: 256,
        map_items: 1,
    };

    /// Slow, but runs anywhere: the CPU's loops with little private memory.
    pub const PORTABLE: Self = Self {
        sort_block: 600,
        fft_points: 256,
        serial_tile: 16,
        tiled_radii: 0,
        map_group: 1,
        local_bytes: 16 << 10,
        ..Self::CPU
    };

    /// The tunings to try, best first. A program is built for all of a context's devices, so one has to
    /// serve them all.
    pub fn for_devices(devices: &[Device]) -> Vec<Self> {
        let all_run = |tuning: Self| {
            devices.iter().map(Device::limits).all(|limits| {
                limits.group_size.min(limits.group_extent[0]) >= tuning.group_size
                    && limits.local_memory >= tuning.local_bytes as u64
            })
        };
        // Mesa's llvmpipe silently ends a work-item's loops after 65,535 turns in all, and Microsoft's
        // WARP has as little private memory as a GPU. The built-in device runs on one of those if on a CPU.
        let runs_loops = |device: &Device| {
            device.device_type() == DeviceType::Cpu
                && !device.is_builtin()
                && !device.name().contains("llvmpipe")
                && device.vendor_id() != MICROSOFT_ID
        };
        let mut tunings = if devices.iter().all(runs_loops) {
            vec![Self::CPU, Self::PORTABLE]
        } else if devices.iter().any(|device| device.name().contains("SwiftShader")) {
            // Its compiler takes minutes and gigabytes over the unrolled kernels of a GPU.
            vec![Self::PORTABLE]
        } else if all_run(Self::GPU) && devices.iter().all(|device| device.vendor_id() == NVIDIA_ID) {
            let units = devices.iter().map(|device| device.limits().compute_units as usize).max();
            vec![Self { min_large_tiles: units.map(|units| units * 3 / 2), ..Self::NVIDIA }, Self::GPU, Self::PORTABLE]
        } else if all_run(Self::GPU) {
            vec![Self::GPU, Self::PORTABLE]
        } else if all_run(Self::WEB) {
            vec![Self::WEB, Self::PORTABLE]
        } else {
            vec![Self::PORTABLE]
        };
        // The built-in device reads the sort's counters word by word, and is faster with its smaller blocks.
        if devices.iter().any(Device::is_builtin) && !tunings[0].is_serial() {
            tunings[0] = Self { sort_block: Self::WEB.sort_block, pads_sort_counters: true, ..tunings[0] };
        }
        tunings
    }

    /// Whether a group is one work-item.
    pub fn is_serial(&self) -> bool {
        self.group_size == 1
    }

    pub fn scan_block_for(&self, scalar_bytes: usize) -> usize {
        if scalar_bytes > 4 { self.wide_scan_block } else { self.scan_block }
    }
}
