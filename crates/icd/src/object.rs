//! Handles. Each is looked up, never followed, so a stale one is an error.

use std::{
    any::Any,
    collections::BTreeMap,
    ffi::c_void,
    ops::Deref,
    sync::{Arc, OnceLock, Weak},
};

use opencl_sys::{cl_icd::cl_icd_dispatch, *};
use parking_lot::Mutex;

use crate::call::{Result, status, value};

/// The driver's functions. It is set before the loader can call any of them.
pub static TABLE: OnceLock<cl_icd_dispatch> = OnceLock::new();
static OBJECTS: Mutex<BTreeMap<usize, Entry>> = Mutex::new(BTreeMap::new());

struct Entry {
    object: Weak<dyn Any + Send + Sync>,
    /// One for each reference that the caller holds. Other objects may keep this one alive too.
    references: Vec<Arc<dyn Any + Send + Sync>>,
}

pub trait Handled: Send + Sync + 'static {
    /// The error for a handle that is not one of these.
    const INVALID: cl_int;
}

/// What a handle points to. The loader reads the first field.
#[repr(C)]
pub struct Object<T> {
    table: Option<&'static cl_icd_dispatch>,
    value: T,
}

pub type Shared<T> = Arc<Object<T>>;

impl<T> Object<T> {
    pub fn new(value: T) -> Self {
        Self { table: TABLE.get(), value }
    }

    pub fn handle(&self) -> *mut c_void {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    pub fn reference_count(&self) -> Vec<u8> {
        value(OBJECTS.lock().get(&self.handle().addr()).map_or(0, |entry| entry.references.len() as cl_uint))
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        OBJECTS.lock().remove(&self.handle().addr());
    }
}

/// Makes an object, to which the caller has one reference.
pub fn register<T: Handled>(value: T) -> Shared<T> {
    let object = Arc::new(Object::new(value));
    let entry = Entry { object: Arc::downgrade(&object) as _, references: vec![object.clone()] };
    OBJECTS.lock().insert(object.handle().addr(), entry);
    object
}

pub fn get<T: Handled>(handle: *mut c_void) -> Result<Shared<T>> {
    let object = OBJECTS.lock().get(&handle.addr()).and_then(|entry| entry.object.upgrade());
    object.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)
}

pub extern "C" fn retain<T: Handled>(handle: *mut c_void) -> cl_int {
    status(|| {
        let object = get::<T>(handle)?;
        OBJECTS.lock().get_mut(&handle.addr()).ok_or(T::INVALID)?.references.push(object);
        Ok(())
    })
}

pub extern "C" fn release<T: Handled>(handle: *mut c_void) -> cl_int {
    status(|| {
        // This outlives the lock, which dropping the object takes.
        let _object = get::<T>(handle)?;
        OBJECTS.lock().get_mut(&handle.addr()).and_then(|entry| entry.references.pop()).ok_or(T::INVALID)?;
        Ok(())
    })
}
