//! Turns passes and the game's calls into the device's commands.
//!
//! An entity with passes is a job, and the `graph` has the jobs as the world has them now. A call becomes a command
//! that owns all it needs. The `runner` gives a command to the device; one that cannot go yet, or would overtake one
//! that cannot, waits in the `log`. `enqueue` drives the three, and `submit` takes each command through them.

// What is kept.
mod batch;
mod connection;
mod context;
mod failure;
mod graph;
mod kernel_faults;
mod log;
mod pass_type;
mod preparations;
mod queues;
mod related;
mod runner;
mod scheduler;
mod step;

// What is done with it.
mod changes;
mod connect;
mod enqueue;
mod facts;
mod stall;
mod submit;

// When.
mod diagnostics;
mod frame;
mod plugin;
mod sets;

pub(crate) use self::{
    changes::{prepare_all_again, register},
    connect::{evacuate, install, uninstall},
    context::Settings,
    diagnostics::KernelTimes,
    facts::{JobFacts, job_facts},
    pass_type::{Place, Stage},
    plugin::plugin,
    preparations::{Preparation, Preparations, prepare_with},
    scheduler::report,
    stall::{Awaited, OwnTicks},
};
pub use self::{
    context::{ClContext, ClStatus, ClTick, opencl_available, opencl_ready},
    diagnostics::ClDiagnosticsPlugin,
    failure::ClFailed,
    plugin::ClPassPlugin,
    queues::ClQueue,
    sets::ClSystems,
};
#[cfg(feature = "render")]
pub(crate) use self::{frame::prepare_some, plugin::run_stage, scheduler::Backlog, sets::Submit, stall::is_waiting};
#[cfg(feature = "render")]
pub(crate) use connection::RendererSubmits;
