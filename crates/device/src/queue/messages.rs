//! Turns what kernels leave in [`Gpu::messages`](crate::gpu::Gpu::messages) into the text that they printed, and faults.
//!
//! The text is read at the end of a batch, and before another pipeline prints. Each dispatch with checks has a report
//! of its own, and those of a batch are read together.

use std::{
    collections::VecDeque,
    mem,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use bevy_opencl_compiler::{Binding, REPORT_WORDS, Shader};

use super::{batch::Batch, event::Readback, printf, submit::Queue};
use crate::{
    error::Result,
    program::{fault::Fault, launch::Launch, pipeline::Pipeline},
};

/// The most dispatches with checks in one batch.
pub(super) const MOST_REPORTS: usize = 4096;
pub(crate) const MESSAGE_BYTES: u64 = report_start(MOST_REPORTS);

/// The most text and faults that are kept until they are taken.
const KEPT_BYTES: usize = 16 << 20;
const KEPT_FAULTS: usize = 1 << 16;
const OVERFLOW: &str = "(printf: there was no room for the rest)\n";

const fn report_start(index: usize) -> u64 {
    Binding::PRINT_BYTES as u64 + (4 * REPORT_WORDS * index) as u64
}

/// A launch with checks that has been queued. Its dispatches share this.
pub(super) struct Origin {
    pipeline: Arc<Pipeline>,
    kernel: Arc<bevy_opencl_compiler::Kernel>,
    tag: u64,
    dimensions: u32,
    has_failed: AtomicBool,
}

impl Origin {
    pub fn of(launch: &Launch) -> Option<Arc<Self>> {
        launch.pipeline.shader.has_checks().then(|| {
            let (pipeline, kernel) = (launch.pipeline.clone(), launch.signature.clone());
            let (tag, dimensions) = (launch.tag, launch.size.dimensions);
            Arc::new(Self { pipeline, kernel, tag, dimensions, has_failed: AtomicBool::new(false) })
        })
    }

    /// Gives a dispatch the next report of its batch.
    pub fn place_report(self: &Arc<Self>, batch: &mut Batch, parameters: &mut [u8]) {
        Shader::place_report(parameters, (report_start(batch.reporting.len()) / 4) as u32);
        batch.reporting.push(self.clone());
    }

    /// The fault in a report, unless an earlier dispatch has had one.
    fn first_fault(&self, report: &[u32; REPORT_WORDS]) -> Option<Fault> {
        let fault = self.pipeline.shader.fault(report)?;
        let is_first = !self.has_failed.swap(true, Ordering::Relaxed);
        is_first.then(|| Fault {
            kernel: self.kernel.name.clone(),
            tag: self.tag,
            kind: fault.kind,
            location: fault.location,
            work_item: fault.work_item,
            dimensions: self.dimensions,
        })
    }
}

impl Queue {
    /// What completed launches have printed since the last call.
    pub fn take_printed(&self) -> Result<String> {
        let mut messages = self.messages.lock();
        messages.collect()?;
        Ok(mem::take(&mut messages.text))
    }

    /// The faults of the launches that have completed since the last call, in order. A launch has at most one.
    ///
    /// Once the event of a launch is complete, its fault is among these. A fault stops no other command.
    pub fn take_faults(&self) -> Result<Vec<Fault>> {
        let mut messages = self.messages.lock();
        messages.collect()?;
        Ok(mem::take(&mut messages.faults))
    }

    /// Goes before a dispatch of this pipeline.
    pub(super) fn let_print(&self, batch: &mut Batch, pipeline: &Arc<Pipeline>) -> Result<()> {
        let is_printing = batch.printing.as_ref().is_some_and(|printing| Arc::ptr_eq(printing, pipeline));
        if !pipeline.shader.prints.is_empty() && !is_printing {
            // The earlier dispatches are recorded, so it is too late to refuse them.
            self.messages.lock().expect_text(batch).map_err(|error| self.gpu.fail(error))?;
            batch.printing = Some(pipeline.clone());
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Messages {
    records: VecDeque<(Readback, Arc<Pipeline>)>,
    reports: VecDeque<(Readback, Vec<Arc<Origin>>)>,
    text: String,
    faults: Vec<Fault>,
}

impl Messages {
    fn expect_text(&mut self, batch: &mut Batch) -> Result<()> {
        if let Some(pipeline) = batch.printing.take() {
            self.records.push_back((read_and_clear(batch, 0..Binding::PRINT_BYTES.into())?, pipeline));
        }
        Ok(())
    }

    pub fn end_batch(&mut self, batch: &mut Batch) -> Result<()> {
        self.expect_text(batch)?;
        let origins = mem::take(&mut batch.reporting);
        if !origins.is_empty() {
            self.reports.push_back((read_and_clear(batch, report_start(0)..report_start(origins.len()))?, origins));
        }
        Ok(())
    }

    /// Reads the records and the reports that have arrived, which frees their buffers.
    pub fn collect(&mut self) -> Result<()> {
        while let Some((words, pipeline)) = pop_arrived(&mut self.records)? {
            let is_whole = format_records(&mut self.text, &words, &pipeline.shader);
            if !is_whole && !self.text.ends_with(OVERFLOW) {
                self.text += OVERFLOW;
            }
        }
        while let Some((words, origins)) = pop_arrived(&mut self.reports)? {
            let faults =
                origins.iter().zip(words.as_chunks().0).filter_map(|(origin, report)| origin.first_fault(report));
            self.faults.extend(faults.take(KEPT_FAULTS - self.faults.len()));
        }
        Ok(())
    }
}

fn read_and_clear(batch: &mut Batch, bytes: Range<u64>) -> Result<Readback> {
    let buffer = batch.event.gpu().messages.clone();
    let readback = batch.read(&buffer, bytes.clone())?;
    batch.encoder().clear_buffer(&buffer, bytes.start, Some(bytes.end - bytes.start));
    Ok(readback)
}

fn pop_arrived<T>(expected: &mut VecDeque<(Readback, T)>) -> Result<Option<(Vec<u32>, T)>> {
    match expected.front() {
        Some((readback, _)) if readback.event().is_complete()? => {
            let words = readback.to_vec()?;
            Ok(expected.pop_front().map(|(_, owner)| (words, owner)))
        }
        _ => Ok(None),
    }
}

/// Returns whether all that the kernel printed is there. The first word counts the words that it asked for.
fn format_records(text: &mut String, words: &[u32], shader: &Shader) -> bool {
    let (wanted, records) = (words[0] as usize, &words[1..]);
    let mut rest = records.iter().copied().take(wanted);
    while let Some(print) = rest.next().and_then(|number| shader.prints.get((number as usize).checked_sub(1)?)) {
        if text.len() > KEPT_BYTES {
            return false;
        }
        printf::format(text, shader, print, &mut rest);
    }
    wanted <= records.len()
}
