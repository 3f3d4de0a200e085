//! Turns the records that kernels leave into what they printed.

use std::{collections::VecDeque, mem, sync::Arc};

use bevy_opencl_compiler::Print;

use super::{event::Readback, printf};
use crate::{error::Result, program::pipeline::Pipeline};

/// The most text that is kept until it is taken.
const KEPT_BYTES: usize = 16 << 20;
const OVERFLOW: &str = "(printf: there was no room for the rest)\n";

#[derive(Default)]
pub(super) struct Messages {
    expected: VecDeque<(Readback, Arc<Pipeline>)>,
    text: String,
}

impl Messages {
    pub fn expect(&mut self, records: Readback, pipeline: Arc<Pipeline>) {
        self.expected.push_back((records, pipeline));
    }

    /// Formats the records that have arrived, which frees their buffers.
    pub fn collect(&mut self) -> Result<()> {
        while let Some((records, pipeline)) = self.expected.front() {
            if !records.event().is_complete()? {
                break;
            }
            let is_whole = format_records(&mut self.text, &records.to_vec()?, &pipeline.shader.prints);
            if !is_whole && !self.text.ends_with(OVERFLOW) {
                self.text += OVERFLOW;
            }
            self.expected.pop_front();
        }
        Ok(())
    }

    pub fn take(&mut self) -> Result<String> {
        self.collect()?;
        Ok(mem::take(&mut self.text))
    }
}

/// Returns whether all that the kernel printed is there. The first word counts the words that it asked for.
fn format_records(text: &mut String, words: &[u32], prints: &[Print]) -> bool {
    let (wanted, records) = (words[0] as usize, &words[1..]);
    let mut rest = records.iter().copied().take(wanted);
    while let Some(print) = rest.next().and_then(|number| prints.get((number as usize).checked_sub(1)?)) {
        if text.len() > KEPT_BYTES {
            return false;
        }
        printf::format(text, print, &mut rest);
    }
    wanted <= records.len()
}
