//! The command that runs a kernel.

use super::submit::Queue;
use crate::{error::Result, program::launch::Launch};

impl Queue {
    /// Runs a launch, with the values and the size that it has now.
    pub fn launch(&self, launch: &Launch) -> Result<()> {
        self.gpu.check_owns(&launch.gpu)?;
        launch.split(|groups, parameters| self.dispatch(launch, groups, parameters))
    }

    fn dispatch(&self, launch: &Launch, groups: [u32; 3], parameters: Option<&[u8]>) -> Result<()> {
        let pipeline = &launch.pipeline;
        self.record(parameters.map_or(0, <[u8]>::len), |batch| {
            let Some(messages) = &pipeline.messages else {
                batch.dispatch(&pipeline.raw, &launch.bind_group, groups, parameters);
                return Ok(());
            };
            batch.encoder().clear_buffer(messages, 0, None);
            batch.dispatch(&pipeline.raw, &launch.bind_group, groups, parameters);
            let records = batch.read(messages, 0..messages.size())?;
            self.messages.lock().expect(records, pipeline.clone());
            Ok(())
        })?
    }
}
