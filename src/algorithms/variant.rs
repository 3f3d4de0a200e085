//! The programs that the algorithms are built from.

use std::sync::{Arc, LazyLock};

use bevy_opencl::{ClBuildOptions, ClProgram, driver::Scalar};

use super::{
    forms::{FftForm, MapForm, MatMulForm},
    operand::Numeric,
    tuning::Tuning,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Sum,
    Product,
    Min,
    Max,
}

impl Operation {
    pub fn c_name(self) -> &'static str {
        match self {
            Self::Sum => "OP_SUM",
            Self::Product => "OP_PRODUCT",
            Self::Min => "OP_MIN",
            Self::Max => "OP_MAX",
        }
    }
}

/// One build of one file of `kernels/algorithms`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Variant {
    Reduce(Operation, Numeric),
    Scan(Scalar),
    ScanOnce,
    Compact {
        words: usize,
    },
    Sort {
        key: Scalar,
        with_values: bool,
    },
    Grid,
    /// In parts of this type.
    CopyField(Scalar),
    FftStep(FftForm),
    FftConvert(Scalar),
    MatMul(MatMulForm),
    /// For elements of so many bytes.
    Transpose(usize),
    FilterTiles(Operation, usize),
    FilterWindows(Operation),
    Map(Arc<MapForm>),
}

/// The side of the square that a group transposes. Each of its rows has a spare cell.
pub(super) fn transpose_tile(element_bytes: usize, tuning: &Tuning) -> usize {
    [32, 16].into_iter().find(|side| side * (side + 1) * element_bytes <= tuning.local_bytes).unwrap_or(8)
}

/// The side of the squares in which `filter_windows` takes pixels, so that neighbours share a cache.
pub(super) const WINDOW_TILE: usize = 16;

/// The work-items of a group of `filter_tiles`, and the width and height of its tile.
pub(super) fn filter_tile(radius: usize, tuning: &Tuning) -> (usize, [usize; 2]) {
    // A work-item for each column of the tile and its margin.
    const GROUP_SIZE: usize = 128;
    if tuning.is_serial() { (1, [128, 128]) } else { (GROUP_SIZE, [GROUP_SIZE - 2 * radius, 8]) }
}

/// The program of these files, in order. The builder remembers a build while its source lives.
macro_rules! embedded {
    ($name:literal: $($file:literal),*) => {{
        static PROGRAM: LazyLock<ClProgram> = LazyLock::new(|| {
            let source = concat!($(include_str!(concat!("../../kernels/algorithms/", $file))),*);
            ClProgram::from_source(concat!("bevy_opencl/", $name), source)
        });
        PROGRAM.clone()
    }};
}

impl Variant {
    pub fn source(&self, tuning: &Tuning) -> (ClProgram, ClBuildOptions) {
        let groups_of = |size: usize| ClBuildOptions::default().define("GROUP_SIZE", size);
        let blocks_of = |block: usize| groups_of(tuning.group_size).define("BLOCK", block);
        let filter = || embedded!("filter": "base.cl", "filter.cl");
        match *self {
            Self::Reduce(operation, Numeric { scalar, lanes }) => {
                let options = blocks_of(tuning.reduce_block).define("SCALAR", scalar.c_name()).define("WIDTH", lanes);
                (embedded!("reduce": "base.cl", "blocks.cl", "reduce.cl"), options.define(operation.c_name(), 1))
            }
            Self::Scan(scalar) => {
                let options = blocks_of(tuning.scan_block_for(scalar.size())).define("SCALAR", scalar.c_name());
                (embedded!("scan": "base.cl", "blocks.cl", "scan.cl"), options)
            }
            Self::ScanOnce => {
                let options = blocks_of(tuning.scan_block).define("PATIENCE", tuning.scan_patience);
                (embedded!("scan_once": "base.cl", "blocks.cl", "scan.cl", "scan_once.cl"), options)
            }
            Self::Compact { words } => {
                let options = blocks_of(tuning.compact_block).define("WORDS", words);
                (embedded!("compact": "base.cl", "blocks.cl", "compact.cl"), options)
            }
            Self::Sort { key, with_values } => {
                let options = blocks_of(tuning.sort_block).define("MAX_SPANS", tuning.max_sort_spans);
                let options = options.define("PADS", u8::from(tuning.pads_sort_counters));
                let options = options.define(format!("KEY_{}", key.c_name().to_uppercase()), 1);
                let options = if with_values { options.define("WITH_VALUES", 1) } else { options };
                (embedded!("sort": "base.cl", "blocks.cl", "sort.cl"), options)
            }
            Self::Grid => (embedded!("grid": "base.cl", "grid.cl"), ClBuildOptions::default()),
            Self::CopyField(part) => {
                (embedded!("field": "base.cl", "field.cl"), ClBuildOptions::default().define("SCALAR", part.c_name()))
            }
            Self::FftStep(ref form) => (embedded!("fft": "base.cl", "fft_butterfly.cl", "fft.cl"), form.options()),
            Self::FftConvert(scalar) => {
                let options = ClBuildOptions::default().define("SCALAR", scalar.c_name());
                (embedded!("fft_convert": "base.cl", "fft_convert.cl"), options)
            }
            Self::MatMul(form) => (embedded!("matmul": "base.cl", "matmul.cl"), form.options()),
            Self::Transpose(bytes) => {
                let part = [Scalar::U8, Scalar::U16, Scalar::U32][bytes.trailing_zeros().min(2) as usize];
                let options = groups_of(tuning.group_size).define("TILE", transpose_tile(bytes, tuning));
                let options = options.define("SCALAR", part.c_name()).define("WIDTH", bytes / part.size());
                (embedded!("transpose": "base.cl", "transpose.cl"), options)
            }
            Self::FilterTiles(operation, radius) => {
                let (group_size, [width, height]) = filter_tile(radius, tuning);
                let options = groups_of(group_size).define(operation.c_name(), 1).define("RADIUS", radius);
                (filter(), options.define("TILE_WIDTH", width).define("TILE_HEIGHT", height))
            }
            Self::FilterWindows(operation) => {
                let options = ClBuildOptions::default().define(operation.c_name(), 1);
                (filter(), options.define("TILE_WIDTH", WINDOW_TILE).define("TILE_HEIGHT", WINDOW_TILE))
            }
            Self::Map(ref form) => form.source(tuning),
        }
    }

    pub fn needs_doubles(&self) -> bool {
        match self {
            Self::Reduce(_, Numeric { scalar, .. })
            | Self::Scan(scalar)
            | Self::FftStep(FftForm { scalar, .. })
            | Self::FftConvert(scalar)
            | Self::MatMul(MatMulForm { scalar, .. }) => *scalar == Scalar::F64,
            Self::Map(form) => form.needs_doubles(),
            _ => false,
        }
    }
}

/// The type to add and multiply `scalar` in. Signed overflow is undefined in OpenCL C; the unsigned
/// type wraps, and gives the same bits.
pub(super) fn wrapping(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::I32 => Scalar::U32,
        Scalar::I64 => Scalar::U64,
        other => other,
    }
}
