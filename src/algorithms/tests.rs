//! Each algorithm against plain Rust, with the constants of every kind of device.
