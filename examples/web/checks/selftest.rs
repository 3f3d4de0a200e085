//! The checks of `bevy_opencl selftest`.

#[path = "../../../src/bin/bevy_opencl/selftest/algorithms.rs"]
mod algorithms;
#[path = "../../../src/bin/bevy_opencl/selftest/checks.rs"]
mod checks;
#[path = "../../../src/bin/bevy_opencl/selftest/headers.rs"]
mod headers;
#[path = "../../../src/bin/bevy_opencl/selftest/transfers.rs"]
mod transfers;

use bevy::{prelude::*, tasks::IoTaskPool};
use bevy_opencl::{
    driver::{self, Context},
    prelude::*,
};

use crate::Result;

/// Lets the page go on until the command is over.
async fn result_of<R>(command: driver::Command<'_, R>) -> Result<R> {
    let (pending, (sender, receiver)) = (command.track()?, async_channel::bounded(1));
    pending.event().on_complete(move |_| _ = sender.try_send(()))?;
    receiver.recv().await?;
    Ok(pending.wait()?)
}

pub fn start(context: Res<ClContext>) {
    let devices = context.devices().to_vec();
    let run = async move {
        for (name, check) in [transfers::CHECKS, headers::CHECKS, algorithms::CHECKS].concat() {
            match check(&Context::new(&devices).unwrap()).await {
                Ok(()) => info!("{name}: ok"),
                Err(error) if error.is::<checks::Skipped>() && name.ends_with("doubles") => info!("{name}: {error}"),
                Err(error) => panic!("{name}: {error}"),
            }
        }
        info!("passed");
    };
    IoTaskPool::get().spawn_local(run).detach();
}
