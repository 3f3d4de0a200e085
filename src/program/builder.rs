//! Builds programs off the main thread, each distinct one once.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, Weak},
    thread::{self, JoinHandle},
};

use crossbeam_channel::{Receiver, Sender};

use super::{
    asset::ClProgram,
    cache::ClCache,
    compile::{Compiled, compile},
    include::Sources,
    options::ClBuildOptions,
};
use crate::driver::{ClErrorKind, Context, IS_BROWSER, Result, fail, run_later};

const MAX_THREADS: usize = 4;
/// Compilers recurse deeply, and the probe runs them on this thread's stack.
const STACK_BYTES: usize = 16 << 20;
/// Builds that no kernel uses are kept while their asset lives, up to this many.
const MAX_UNUSED: usize = 64;

/// A program with its options, which is being built or has been.
pub(crate) struct Build {
    key: Key,
    result: OnceLock<Result<Compiled>>,
    /// By the name of the kernel.
    pub launches: Mutex<HashMap<String, LaunchHistory>>,
}

type Key = (blake3::Hash, ClBuildOptions);

/// What all entities that launch one kernel have in common.
#[derive(Default)]
pub(crate) struct LaunchHistory {
    /// The sizes for which the driver was left to choose the groups.
    pub sizes: Vec<[usize; 3]>,
    pub was_called_slow: bool,
}

impl Build {
    /// None until it is over.
    pub fn result(&self) -> Option<&Result<Compiled>> {
        self.result.get()
    }

    pub fn is_of(&self, program: &ClProgram, options: &ClBuildOptions) -> bool {
        self.key.0 == program.0.digest && self.key.1 == *options
    }

    /// Whether the driver, not the source, failed it. Another try may then succeed.
    pub fn may_pass_later(&self) -> bool {
        matches!(self.result(), Some(Err(error)) if error.kind() != ClErrorKind::Build)
    }
}

/// A build that waits for a thread. It is skipped if nothing wants it by then.
struct Order {
    sources: Arc<Sources>,
    types: Arc<str>,
    build: Weak<Build>,
}

impl Order {
    fn compile(&self, build: &Build, context: &Context, cache: &ClCache) -> Result<Compiled> {
        let mut options = build.key.1.clone();
        options.types.get_or_insert_with(|| self.types.clone());
        compile(context, &self.sources, &options, cache)
    }

    /// A browser has no threads, so there each build is a task of the page's.
    fn run_between_frames(self, context: Context, finished: Sender<Arc<Build>>) {
        run_later(move || {
            let Some(build) = self.build.upgrade() else { return };
            let fetches = &self.sources.storage.fetches;
            if !fetches.is_waiting() {
                let result = self.compile(&build, &context, &ClCache::off());
                // Otherwise it has lacked a file, which is now on its way.
                if !fetches.is_waiting() {
                    build.result.get_or_init(|| result);
                    let _ = finished.send(build);
                    return;
                }
            }
            self.run_between_frames(context, finished);
        });
    }
}

struct Known {
    sources: Weak<Sources>,
    build: Weak<Build>,
    /// Whether a pass wrote its source, and so may write the same again.
    is_generated: bool,
}

pub(crate) struct Builder {
    context: Context,
    cache: ClCache,
    known: HashMap<Key, Known>,
    /// Finished builds, which the threads send and [`Self::forget_unused`] keeps for a while.
    finished: (Sender<Arc<Build>>, Receiver<Arc<Build>>),
    kept: Vec<Arc<Build>>,
    orders: Option<(Sender<Order>, Receiver<Order>)>,
    threads: Vec<JoinHandle<()>>,
}

impl Builder {
    pub fn new(context: Context, cache: ClCache) -> Self {
        let (known, finished) = (HashMap::new(), crossbeam_channel::unbounded());
        Self { context, cache, known, finished, kept: Vec::new(), orders: None, threads: Vec::new() }
    }

    /// The build of `program` with `options`, which is started if it is new. Dropping it before its
    /// turn cancels it. `types` is the `App`'s `<bevy_opencl/types.h>`, which is the same for all builds.
    pub fn request(&mut self, program: &ClProgram, options: &ClBuildOptions, types: Arc<str>) -> Arc<Build> {
        let (key, sources) = ((program.0.digest, options.clone()), Arc::downgrade(&program.0));
        if let Some(known) = self.known.get_mut(&key)
            && let Some(build) = known.build.upgrade().filter(|build| !build.may_pass_later())
        {
            known.sources = sources;
            return build;
        }
        let build = Arc::new(Build { key: key.clone(), result: OnceLock::new(), launches: Mutex::default() });
        self.known.insert(key, Known { sources, build: Arc::downgrade(&build), is_generated: false });
        if let Err(error) = self.start(Order { sources: program.0.clone(), types, build: Arc::downgrade(&build) }) {
            build.result.get_or_init(|| Err(fail!(OutOfMemory, "no thread could be started for the build: {error}")));
        }
        build
    }

    /// Keeps a build that has no asset as if it had one.
    pub fn keep_without_asset(&mut self, build: &Build) {
        if let Some(known) = self.known.get_mut(&build.key) {
            known.is_generated = true;
        }
    }

    /// Lets go of the builds that nothing uses or is likely to.
    pub fn forget_unused(&mut self) {
        if !self.finished.1.is_empty() {
            self.kept.extend(self.finished.1.try_iter());
        }
        let is_unused = |build: &Arc<Build>| Arc::strong_count(build) == 1;
        let mut excess = self.kept.iter().filter(|build| is_unused(build)).count().saturating_sub(MAX_UNUSED);
        let has_asset = |build: &Build| {
            self.known.get(&build.key).is_some_and(|it| it.is_generated || it.sources.strong_count() > 0)
        };
        // The oldest go first.
        self.kept.retain(|build| {
            let goes = is_unused(build) && (excess > 0 || !has_asset(build));
            excess = excess.saturating_sub(goes.into());
            !goes
        });
        if self.known.len() > self.kept.len() {
            self.known.retain(|_, known| known.build.strong_count() > 0);
        }
    }

    fn start(&mut self, order: Order) -> std::io::Result<()> {
        if IS_BROWSER {
            order.run_between_frames(self.context.clone(), self.finished.0.clone());
            return Ok(());
        }
        let (sender, receiver) = self.orders.get_or_insert_with(crossbeam_channel::unbounded);
        // Half the cores are left to the game.
        let wanted = thread::available_parallelism().map_or(1, |cores| cores.get() / 2).clamp(1, MAX_THREADS);
        if self.threads.len() < wanted {
            let (orders, finished) = (receiver.clone(), self.finished.0.clone());
            let (context, cache) = (self.context.clone(), self.cache.clone());
            let work = move || {
                for order in orders {
                    let Some(build) = order.build.upgrade() else { continue };
                    build.result.get_or_init(|| order.compile(&build, &context, &cache));
                    let _ = finished.send(build);
                }
            };
            match thread::Builder::new().name("OpenCL builds".into()).stack_size(STACK_BYTES).spawn(work) {
                Ok(thread) => self.threads.push(thread),
                Err(error) if self.threads.is_empty() => return Err(error),
                Err(_) => {}
            }
        }
        // The receiver is held above, so this cannot fail.
        let _ = sender.send(order);
        Ok(())
    }
}

impl Drop for Builder {
    /// Waits for the builds that have begun: a process that exits inside a compiler crashes.
    fn drop(&mut self) {
        if let Some((_, waiting)) = self.orders.take() {
            waiting.try_iter().for_each(drop);
        }
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}
