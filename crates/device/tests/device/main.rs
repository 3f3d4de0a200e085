//! The device and the compiler, on a real adapter.

mod buffers;
mod failures;
mod faults;
mod generated;
mod images;
mod language;
mod launches;
mod library;
mod printing;
mod support;
