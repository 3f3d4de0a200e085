//! Builds programs off the main thread, each distinct one once.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock, Weak},
    thread::{self, JoinHandle},
};

use crossbeam_channel::{Receiver, Sender};

use super::{ClBuildOptions, ClCache, ClProgram, Compiled, compile::compile, include::Sources};
use crate::driver::{Context, Result, fail};

const MAX_THREADS: usize = 4;
/// Compilers recurse deeply, and the probe runs them on this thread's stack.
const STACK_BYTES: usize = 16 << 20;
/// Builds that no kernel uses are kept while their asset lives, up to this many.
const MAX_UNUSED: usize = 64;

/// The result of a build, once there is one.
#[derive(Default)]
pub(crate) struct Build(OnceLock<Result<Compiled>>);

impl Build {
    pub fn get(&self) -> Option<&Result<Compiled>> {
        self.0.get()
    }
}

struct Job {
    sources: Arc<Sources>,
    options: ClBuildOptions,
    build: Arc<Build>,
}

struct Known {
    sources: Weak<Sources>,
    build: Arc<Build>,
}

pub(crate) struct Builder {
    context: Context,
    cache: ClCache,
    known: HashMap<(blake3::Hash, ClBuildOptions), Known>,
    jobs: Option<(Sender<Job>, Receiver<Job>)>,
    threads: Vec<JoinHandle<()>>,
}

impl Builder {
    pub fn new(context: Context, cache: ClCache) -> Self {
        Self { context, cache, known: HashMap::new(), jobs: None, threads: Vec::new() }
    }

    /// The build of `program` with `options`, which is started if it is new.
    pub fn request(&mut self, program: &ClProgram, options: &ClBuildOptions) -> Arc<Build> {
        let (key, sources) = ((program.0.digest, options.clone()), Arc::downgrade(&program.0));
        // A driver's failure, unlike a compiler's, may pass, so it is not remembered.
        let lasting = |build: &Build| !matches!(build.get(), Some(Err(error)) if error.kind() != crate::driver::ClErrorKind::Build);
        if let Some(known) = self.known.get_mut(&key).filter(|known| lasting(&known.build)) {
            known.sources = sources;
            return known.build.clone();
        }
        let build = Arc::new(Build::default());
        self.known.insert(key, Known { sources, build: build.clone() });
        self.start(Job { sources: program.0.clone(), options: options.clone(), build: build.clone() });
        build
    }

    /// Lets go of the builds that nothing uses or is likely to.
    pub fn forget_unused(&mut self) {
        let mut unused = 0;
        self.known.retain(|_, known| {
            Arc::strong_count(&known.build) > 1
                || known.sources.strong_count() > 0 && {
                    unused += 1;
                    unused <= MAX_UNUSED
                }
        });
    }

    fn start(&mut self, job: Job) {
        let (sender, receiver) = self.jobs.get_or_insert_with(crossbeam_channel::unbounded);
        // Half the cores are left to the game.
        let wanted = thread::available_parallelism().map_or(1, |cores| cores.get() / 2).clamp(1, MAX_THREADS);
        if self.threads.len() < wanted {
            let (jobs, context, cache) = (receiver.clone(), self.context.clone(), self.cache.clone());
            let work = move || {
                for Job { sources, options, build } in jobs {
                    build.0.get_or_init(|| compile(&context, &sources, &options, &cache));
                }
            };
            match thread::Builder::new().name("OpenCL builds".into()).stack_size(STACK_BYTES).spawn(work) {
                Ok(thread) => self.threads.push(thread),
                Err(error) if self.threads.is_empty() => {
                    job.build
                        .0
                        .get_or_init(|| Err(fail!(OutOfMemory, "no thread could be started for the build: {error}")));
                    return;
                }
                Err(_) => {}
            }
        }
        // The receiver is held above, so this cannot fail.
        let _ = sender.send(job);
    }
}

impl Drop for Builder {
    /// Waits for the builds that have begun: a process that exits inside a compiler crashes.
    fn drop(&mut self) {
        if let Some((_, waiting)) = self.jobs.take() {
            waiting.try_iter().for_each(drop);
        }
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}
