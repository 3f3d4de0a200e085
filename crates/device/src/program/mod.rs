//! Programs, their kernels, and launches that are ready to run.

pub mod argument;
pub mod fault;
pub mod kernel;
pub mod launch;
pub mod pipeline;
pub mod work_size;
