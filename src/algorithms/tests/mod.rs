//! The direct API with each tuning, whatever the device would choose.

#[path = "../../../tests/plugin/algorithms/cases.rs"]
mod cases;
#[path = "../../../tests/plugin/algorithms/properties.rs"]
mod properties;
#[path = "../../../tests/common/skips.rs"]
mod skips;

mod fallback;
mod fft;
mod filter;
mod map;
mod matrices;

use bevy::math::{DVec2, UVec3, Vec2, Vec3, Vec4};

use self::{
    cases::{Cases, Op, Pattern},
    properties::{Element, Subject},
};
use super::{Algorithms, ClGrid, tuning::Tuning};
use crate::{
    ClCache,
    driver::{Buffer, Context, DeviceType, Queue},
};

struct Direct {
    algorithms: Algorithms,
    queue: Queue,
}

impl Direct {
    /// Allows few groups, so that at lengths that are quick to test each has several blocks.
    fn new(tuning: Tuning) -> Self {
        Self::trying(&[Tuning { max_reduce_groups: 2, max_scan_groups: 2, max_sort_spans: 2, ..tuning }])
    }

    fn trying(tunings: &[Tuning]) -> Self {
        let mut direct = Self::best();
        direct.algorithms.engine.tunings = tunings.into();
        direct
    }

    /// With the device's own tuning, and no other to hide that it fails.
    fn best() -> Self {
        let context = Context::best().unwrap();
        let mut algorithms = Algorithms::new(&context, &ClCache::off());
        algorithms.engine.tunings.truncate(1);
        Self { algorithms, queue: context.queue() }
    }

    fn buffer<T: Element>(&self, data: &[T]) -> Buffer<T> {
        Buffer::from_slice(self.context(), data).unwrap()
    }

    fn read<T: Element>(&self, buffer: &Buffer<T>) -> Vec<T> {
        self.queue.read(buffer).wait().unwrap()
    }
}

impl Subject for Direct {
    fn context(&self) -> &Context {
        self.queue.context()
    }

    fn reduce<T: Element>(&mut self, op: Op, input: &[T]) -> T {
        let (input, result) = (self.buffer(input), self.buffer(&[T::zeroed()]));
        let method = [Algorithms::sum, Algorithms::product, Algorithms::min, Algorithms::max][op as usize];
        method(&mut self.algorithms, &self.queue, &input, &result).unwrap();
        self.read(&result)[0]
    }

    fn scan<T: Element>(&mut self, inclusive: bool, input: &[T], output: Option<&[T]>) -> Vec<T> {
        let input = self.buffer(input);
        let output = output.map_or(input.clone(), |output| self.buffer(output));
        let method = if inclusive { Algorithms::inclusive_scan } else { Algorithms::exclusive_scan };
        method(&mut self.algorithms, &self.queue, &input, &output).unwrap();
        self.read(&output)
    }

    fn sort<K: Element>(&mut self, keys: &[K]) -> Vec<K> {
        let keys = self.buffer(keys);
        self.algorithms.sort(&self.queue, &keys).unwrap();
        self.read(&keys)
    }

    fn sort_with_values<K: Element>(&mut self, keys: &[K], values: &[u32]) -> (Vec<K>, Vec<u32>) {
        let (keys, values) = (self.buffer(keys), self.buffer(values));
        self.algorithms.sort_with_values(&self.queue, &keys, &values).unwrap();
        (self.read(&keys), self.read(&values))
    }

    fn compact<T: Element>(&mut self, flags: &[u32], input: &[T], output: &[T]) -> (u32, Vec<T>) {
        let [flags, count] = [flags, &[u32::MAX]].map(|data| self.buffer(data));
        let [input, output] = [input, output].map(|data| self.buffer(data));
        self.algorithms.compact(&self.queue, &flags, &count, &input, &output).unwrap();
        (self.read(&count)[0], self.read(&output))
    }

    fn grid(&mut self, positions: &[Vec4], origin: Vec3, cell_size: f32, cells: UVec3) -> Vec<u32> {
        let grid = self.buffer(&vec![u32::MAX; ClGrid::buffer_len(positions.len(), cells)]);
        self.algorithms.grid(&self.queue, &self.buffer(positions), &grid, origin, cell_size, cells).unwrap();
        self.read(&grid)
    }
}

/// `f32` or `f64`.
trait Real: Element {
    type Pair: Element;
    const EPSILON: f64;

    fn narrow(number: f64) -> Self;
    fn widen(self) -> f64;

    fn widen_all(numbers: &[Self]) -> Vec<f64> {
        numbers.iter().map(|number| number.widen()).collect()
    }

    /// From -1 to 1, and the same for the same length.
    fn random(len: usize) -> Vec<Self> {
        let mut rng = fastrand::Rng::with_seed(len as u64);
        (0..len).map(|_| Self::narrow(rng.f64() * 2.0 - 1.0)).collect()
    }

    /// For an output, to show what is left unwritten.
    fn poison(len: usize) -> Vec<Self> {
        vec![Self::narrow(f64::NAN); len]
    }
}

macro_rules! reals {
    ($($real:ident $pair:ident)*) => {$(
        impl Real for $real {
            type Pair = $pair;
            const EPSILON: f64 = $real::EPSILON as f64;

            fn narrow(number: f64) -> Self {
                number as Self
            }

            fn widen(self) -> f64 {
                self.into()
            }
        }
    )*};
}
reals!(f32 Vec2 f64 DVec2);

/// The CPU's sort takes more private memory than other devices have, but `PORTABLE` has the same loops.
fn tunings() -> Vec<Tuning> {
    let context = Context::best().unwrap();
    let best = Tuning::for_devices(context.devices())[0];
    let parallel = if best == Tuning::WEB { Tuning::WEB } else { Tuning::GPU };
    let serial = if context.device().device_type() == DeviceType::Cpu && !context.device().is_builtin() {
        Tuning::CPU
    } else {
        Tuning::PORTABLE
    };
    if properties::has_long_loops(&context) { vec![parallel, serial] } else { vec![parallel] }
}

/// Makes two tests of each property: one at the lengths round its blocks, and one that is small
/// enough for Oclgrind to simulate, in which a group still goes on to a second block.
macro_rules! test_properties {
    ($($property:ident, $test:ident, $small_test:ident: |$tuning:ident| $blocks:expr;)*) => {$(
        #[test]
        fn $test() {
            for $tuning in tunings() {
                let blocks = $blocks;
                let cases = Cases::around(&[&blocks[..], &[Tuning::GPU.group_size, 2 * blocks[0]]].concat());
                properties::$property(&mut Direct::new($tuning), &cases);
            }
        }

        #[test]
        fn $small_test() {
            for $tuning in tunings() {
                let cases = Cases { lengths: vec![2 * $blocks[0] + 7, 0, 1, 97], patterns: &[Pattern::Random] };
                properties::$property(&mut Direct::new($tuning), &cases);
            }
        }
    )*};
}

test_properties! {
    reduce, reduce_matches_a_fold, oclgrind_reduce: |tuning| [4, 2, 1].map(|per_quad| per_quad * tuning.reduce_block);
    scan, scan_matches_running_sums, oclgrind_scan: |tuning| [tuning.scan_block, tuning.wide_scan_block];
    sort, sort_matches_a_stable_sort, oclgrind_sort: |tuning| [tuning.sort_block];
    compact, compact_matches_a_filter, oclgrind_compact: |tuning| [tuning.compact_block];
    grid, grid_finds_what_brute_force_does, oclgrind_grid: |tuning| [tuning.sort_block];
}
