//! Calls that give a `Result` in place of a code.

use bytemuck::Pod;

use super::{
    api::{Ptr, Raw},
    error::{ClError, Result, fail},
};

#[inline]
pub(crate) fn check(call: &'static str, code: i32) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(ClError::from_code(call, code)) }
}

/// Runs a function that returns an object and writes a code.
pub(crate) fn created(call: &'static str, create: impl FnOnce(*mut i32) -> Ptr) -> Result<Raw> {
    let mut code = 0;
    let raw = create(&mut code);
    check(call, code)?;
    if raw.is_null() { Err(fail!(Driver, "{call} returned nothing")) } else { Ok(Raw(raw)) }
}

/// Calls a function that returns a code: of the library in use, or with `in api,` of that one.
macro_rules! call {
    (in $api:expr, $name:ident($($arg:expr),* $(,)?)) => {
        $crate::driver::sys::call::check(stringify!($name), ($api.$name)($($arg),*))
    };
    ($($call:tt)*) => {
        $crate::driver::sys::library::api().and_then(|api| $crate::driver::sys::call::call!(in api, $($call)*))
    };
}

/// Calls a function that returns an object; its last parameter, the code, is left out.
macro_rules! create {
    ($name:ident($($arg:expr),* $(,)?)) => {
        $crate::driver::sys::library::api()
            .and_then(|api| $crate::driver::sys::call::created(stringify!($name), |code| (api.$name)($($arg,)* code)))
    };
}

/// Calls a `clGet…Info` function; its last three parameters are left out.
macro_rules! query {
    (in $api:expr, $name:ident($($arg:expr),* $(,)?)) => {
        $crate::driver::sys::call::Info::ask(|size, value, needed| {
            $crate::driver::sys::call::call!(in $api, $name($($arg,)* size, value, needed))
        })
    };
    ($($call:tt)*) => {
        $crate::driver::sys::library::api().and_then(|api| $crate::driver::sys::call::query!(in api, $($call)*))
    };
}

pub(crate) use {call, create, query};

/// The answer to a `clGet…Info` call.
#[derive(Default)]
pub(crate) struct Info(pub Vec<u8>);

impl Info {
    pub fn ask(get: impl Fn(usize, Ptr, *mut usize) -> Result<()>) -> Result<Self> {
        let mut size = 0;
        get(0, std::ptr::null_mut(), &mut size)?;
        // Drivers store words through this pointer, so it has to be aligned for them.
        let mut words = vec![0u64; size.div_ceil(8)];
        if size > 0 {
            get(size, words.as_mut_ptr().cast(), std::ptr::null_mut())?;
        }
        Ok(Self(bytemuck::cast_slice(&words)[..size].to_vec()))
    }

    pub fn list<T: Pod>(&self) -> Vec<T> {
        self.0.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }

    /// The first value, or zero if the driver gave too little.
    pub fn get<T: Pod>(&self) -> T {
        self.0.get(..size_of::<T>()).map_or_else(T::zeroed, bytemuck::pod_read_unaligned)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).trim_matches(|c: char| c == '\0' || c.is_whitespace()).to_owned()
    }
}

/// Runs a function that is called once for a count and once more for that many values.
pub(crate) fn list<T: Clone>(blank: T, get: impl Fn(u32, *mut T, *mut u32) -> Result<()>) -> Result<Vec<T>> {
    let mut count = 0;
    get(0, std::ptr::null_mut(), &mut count)?;
    let mut values = vec![blank; count as usize];
    if count > 0 {
        get(count, values.as_mut_ptr(), std::ptr::null_mut())?;
    }
    Ok(values)
}

/// Declares an enum whose variants stand for OpenCL constants.
macro_rules! constants {
    ($(#[$meta:meta])* $name:ident: $raw:ty { $($(#[$doc:meta])* $variant:ident = $value:ident,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", stringify!($value), "`.")] $(#[$doc])* $variant,)*
        }

        #[allow(dead_code, reason = "not every enum is converted both ways")]
        impl $name {
            pub(in crate::driver) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(in crate::driver) fn raw(self) -> $raw {
                match self {
                    $(Self::$variant => $crate::driver::sys::cl::$value,)*
                }
            }

            pub(in crate::driver) fn from_raw(raw: $raw) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.raw() == raw)
            }
        }
    };
}
pub(crate) use constants;
