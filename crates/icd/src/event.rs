//! Events, and the one path that every command takes.

use std::{ffi::c_void, mem, ptr, sync::LazyLock, time::Instant};

use opencl_sys::*;
use parking_lot::{Condvar, Mutex};

use crate::{
    call::*,
    context::{Context, check_same},
    device::device,
    object::{Handled, Shared, get, register},
    queue::Queue,
};

type Callback = unsafe extern "C" fn(cl_event, cl_int, *mut c_void);

pub struct Event {
    context: Shared<Context>,
    /// None for a user's event.
    queue: Option<Shared<Queue>>,
    command: cl_command_type,
    /// The host's nanoseconds before and after the command.
    times: [u64; 2],
    progress: Mutex<Progress>,
    finished: Condvar,
}

struct Progress {
    status: cl_int,
    /// Each with the address of its data.
    callbacks: Vec<(Callback, usize)>,
}

impl Handled for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

fn new(context: Shared<Context>, queue: Option<Shared<Queue>>, command: cl_command_type, start: u64) -> cl_event {
    let status = if queue.is_some() { CL_COMPLETE } else { CL_SUBMITTED };
    let progress = Mutex::new(Progress { status, callbacks: Vec::new() });
    register(Event { context, queue, command, times: [start, now()], progress, finished: Condvar::new() }).handle()
}

fn now() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_nanos() as u64
}

/// The arguments that every `clEnqueue` function has: the queue, the wait list and its length, and the new event.
pub struct Command(pub cl_command_queue, pub cl_uint, pub *const cl_event, pub *mut cl_event);

impl Command {
    /// Records a command, and waits for it. So it cannot wait for a user's event that is yet to be set.
    pub unsafe fn run(self, command: cl_command_type, record: impl FnOnce(&Shared<Context>) -> Result) -> Result {
        let Self(queue, count, waits, event) = self;
        let queue = get::<Queue>(queue)?;
        for &earlier in list(waits, count, CL_INVALID_EVENT_WAIT_LIST)? {
            let earlier = get::<Event>(earlier).or(Err(CL_INVALID_EVENT_WAIT_LIST))?;
            check_same(&earlier.context, &queue.context)?;
            let status = earlier.progress.lock().status;
            require(status >= CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)?;
            require(status == CL_COMPLETE, CL_INVALID_OPERATION)?;
        }
        let start = now();
        record(&queue.context)?;
        or_code(device()?.queue().finish(), CL_OUT_OF_RESOURCES)?;
        print!("{}", or_code(device()?.queue().take_printed(), CL_OUT_OF_RESOURCES)?);
        if let Some(fault) = or_code(device()?.queue().take_faults(), CL_OUT_OF_RESOURCES)?.first() {
            eprintln!("{fault}");
            return Err(CL_OUT_OF_RESOURCES);
        }
        if !event.is_null() {
            event.write(new(queue.context.clone(), Some(queue), command, start));
        }
        Ok(())
    }

    pub unsafe fn status(self, command: cl_command_type, record: impl FnOnce(&Shared<Context>) -> Result) -> cl_int {
        status(|| self.run(command, record))
    }
}

pub unsafe extern "C" fn create(context: cl_context, error: *mut cl_int) -> cl_event {
    created(error, || Ok(new(get(context)?, None, CL_COMMAND_USER, now())))
}

pub unsafe extern "C" fn set_status(handle: cl_event, new_status: cl_int) -> cl_int {
    status(|| {
        let event = get::<Event>(handle)?;
        require(event.queue.is_none(), CL_INVALID_EVENT)?;
        require(new_status <= CL_COMPLETE, CL_INVALID_VALUE)?;
        let mut progress = event.progress.lock();
        require(progress.status == CL_SUBMITTED, CL_INVALID_OPERATION)?;
        progress.status = new_status;
        let callbacks = mem::take(&mut progress.callbacks);
        drop(progress);
        event.finished.notify_all();
        for (callback, data) in callbacks {
            callback(handle, new_status, data as _);
        }
        Ok(())
    })
}

pub unsafe extern "C" fn set_callback(
    handle: cl_event,
    when: cl_int,
    callback: Option<Callback>,
    data: *mut c_void,
) -> cl_int {
    status(|| {
        let (event, callback) = (get::<Event>(handle)?, callback.ok_or(CL_INVALID_VALUE)?);
        require((CL_COMPLETE..=CL_SUBMITTED).contains(&when), CL_INVALID_VALUE)?;
        let mut progress = event.progress.lock();
        let status = progress.status;
        if status > when {
            progress.callbacks.push((callback, data as usize));
            return Ok(());
        }
        drop(progress);
        callback(handle, if status < CL_COMPLETE { status } else { when }, data);
        Ok(())
    })
}

pub unsafe extern "C" fn wait(count: cl_uint, events: *const cl_event) -> cl_int {
    status(|| {
        require(count > 0, CL_INVALID_VALUE)?;
        for &event in list(events, count, CL_INVALID_VALUE)? {
            let event = get::<Event>(event)?;
            let mut progress = event.progress.lock();
            event.finished.wait_while(&mut progress, |progress| progress.status > CL_COMPLETE);
            require(progress.status == CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)?;
        }
        Ok(())
    })
}

pub unsafe extern "C" fn enqueue_empty<const COMMAND: cl_command_type>(
    queue: cl_command_queue,
    count: cl_uint,
    waits: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    Command(queue, count, waits, event).status(COMMAND, |_| Ok(()))
}

pub unsafe extern "C" fn enqueue_wait(queue: cl_command_queue, count: cl_uint, waits: *const cl_event) -> cl_int {
    enqueue_empty::<CL_COMMAND_BARRIER>(queue, count, waits, ptr::null_mut())
}

pub unsafe extern "C" fn enqueue_marker(queue: cl_command_queue, event: *mut cl_event) -> cl_int {
    enqueue_empty::<CL_COMMAND_MARKER>(queue, 0, ptr::null(), event)
}

pub unsafe extern "C" fn info(handle: cl_event, name: u32, room: usize, to: *mut c_void, size: *mut usize) -> cl_int {
    answer(room, to, size, || {
        let event = get::<Event>(handle)?;
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => pointer(event.queue.as_ref().map_or(ptr::null_mut(), |queue| queue.handle())),
            CL_EVENT_CONTEXT => pointer(event.context.handle()),
            CL_EVENT_COMMAND_TYPE => value(event.command),
            CL_EVENT_COMMAND_EXECUTION_STATUS => value(event.progress.lock().status),
            CL_EVENT_REFERENCE_COUNT => event.reference_count(),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub unsafe extern "C" fn profiling_info(
    handle: cl_event,
    name: u32,
    room: usize,
    to: *mut c_void,
    size: *mut usize,
) -> cl_int {
    answer(room, to, size, || {
        let event = get::<Event>(handle)?;
        let is_profiled = event.queue.as_ref().is_some_and(|queue| queue.properties & CL_QUEUE_PROFILING_ENABLE != 0);
        require(is_profiled, CL_PROFILING_INFO_NOT_AVAILABLE)?;
        match name {
            CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_START => Ok(value(event.times[0])),
            CL_PROFILING_COMMAND_END => Ok(value(event.times[1])),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}
