//! The thread on which the built-in device makes its pipelines.

use std::{
    sync::Mutex,
    thread::{self, JoinHandle},
};

use crossbeam_channel::{Receiver, Sender};

use crate::driver::sys::{
    browser::{IS_BROWSER, run_later},
    error::{Result, fail},
    lock,
};

/// The compiler recurses on nested code.
const STACK_BYTES: usize = 16 << 20;

type Task = Box<dyn FnOnce() + Send>;

/// It starts with its first task.
#[derive(Default)]
pub(crate) struct Worker(Mutex<Option<Running>>);

struct Running {
    sender: Sender<Task>,
    waiting: Receiver<Task>,
    thread: JoinHandle<()>,
}

impl Worker {
    pub fn run(&self, task: impl FnOnce() + Send + 'static) -> Result<()> {
        if IS_BROWSER {
            run_later(task);
            return Ok(());
        }
        let running = match &mut *lock(&self.0) {
            Some(running) => running.sender.clone(),
            none => none.insert(start()?).sender.clone(),
        };
        // `Running` holds a receiver, so this cannot fail.
        let _ = running.send(Box::new(task));
        Ok(())
    }
}

fn start() -> Result<Running> {
    let (sender, waiting) = crossbeam_channel::unbounded::<Task>();
    let tasks = waiting.clone();
    let work = move || {
        for task in tasks {
            task();
        }
    };
    let thread = thread::Builder::new().name("OpenCL pipelines".into()).stack_size(STACK_BYTES).spawn(work);
    let thread = thread.map_err(|error| fail!(OutOfMemory, "no thread could be started for the build: {error}"))?;
    Ok(Running { sender, waiting, thread })
}

impl Drop for Worker {
    /// Waits for the task that has begun: a process that exits inside a driver's compiler crashes.
    fn drop(&mut self) {
        if let Some(Running { sender, waiting, thread }) = lock(&self.0).take() {
            drop(sender);
            while waiting.try_recv().is_ok() {}
            let _ = thread.join();
        }
    }
}
