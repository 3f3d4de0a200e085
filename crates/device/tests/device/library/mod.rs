//! The built-in functions, against Rust's. With `--nocapture`, the maths tests print the worst error that they saw.

mod accuracy;
mod conversions;
mod geometry;
mod groups;
mod integers;
mod math;
mod numbers;
mod sampling;
mod vectors;
