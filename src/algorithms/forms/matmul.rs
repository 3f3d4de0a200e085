//! The tiles of a matrix product.

use bevy_opencl::{ClBuildOptions, driver::Scalar};

use crate::algorithms::tuning::Tuning;

const LARGE_SIDE: usize = 128;
/// The widest vector that a CPU has.
const VECTOR_BYTES: usize = 64;

/// What one build of `matmul.cl` multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatMulForm {
    pub scalar: Scalar,
    transposed: [bool; 2],
    has_whole_quads: bool,
    /// The rows and columns of a group's tile.
    pub tile: [usize; 2],
    depth: usize,
    /// The rows and columns that a work-item holds in registers.
    item: [usize; 2],
    pub group_size: usize,
}

impl MatMulForm {
    pub fn new(scalar: Scalar, transposed: [bool; 2], sizes: [usize; 3], batch: usize, tuning: &Tuning) -> Self {
        let [rows, columns, _] = sizes;
        let large_tiles = batch * (rows / LARGE_SIDE) * (columns / LARGE_SIDE);
        let lanes = VECTOR_BYTES / scalar.size();
        let (tile, depth, item) = match scalar {
            _ if tuning.is_serial() => ([tuning.serial_tile, lanes], tuning.serial_tile, [8, lanes]),
            Scalar::F64 => ([64, 64], 8, [8, 4]),
            _ if tuning.local_bytes < Tuning::GPU.local_bytes => ([64, 64], 8, [8, 4]),
            _ if tuning.min_large_tiles.is_some_and(|least| large_tiles >= least) => ([LARGE_SIDE; 2], 8, [8, 16]),
            _ => ([64, 64], 16, [4, 4]),
        };
        let group_size = if tuning.is_serial() { 1 } else { tile[0] * tile[1] / (item[0] * item[1]) };
        let has_whole_quads = !tuning.is_serial() && sizes.iter().all(|size| size.is_multiple_of(4));
        Self { scalar, transposed, has_whole_quads, tile, depth, item, group_size }
    }

    pub fn options(&self) -> ClBuildOptions {
        ClBuildOptions::default()
            .define("SCALAR", self.scalar.c_name())
            .define("GROUP_SIZE", self.group_size)
            .define("TRANSPOSED_A", u8::from(self.transposed[0]))
            .define("TRANSPOSED_B", u8::from(self.transposed[1]))
            .define("WHOLE_QUADS", u8::from(self.has_whole_quads))
            .define("TILE_ROWS", self.tile[0])
            .define("TILE_COLUMNS", self.tile[1])
            .define("TILE_DEPTH", self.depth)
            .define("ITEM_ROWS", self.item[0])
            .define("ITEM_COLUMNS", self.item[1])
    }
}
