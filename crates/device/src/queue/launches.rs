//! The command that runs a kernel.

use super::{messages::Origin, submit::Queue};
use crate::{error::Result, program::launch::Launch};

impl Queue {
    /// Runs a launch, with the values and the size that it has now.
    pub fn launch(&self, launch: &Launch) -> Result<()> {
        self.gpu.check_owns(&launch.gpu)?;
        let origin = Origin::of(launch);
        launch.split(|groups, parameters| {
            self.record(parameters.len(), |batch| {
                if let Some(origin) = &origin {
                    origin.place_report(batch, parameters);
                }
                self.let_print(batch, &launch.pipeline)?;
                batch.dispatch(&launch.pipeline.raw, &launch.bind_group, groups, Some(parameters));
                Ok(())
            })?
        })
    }
}
