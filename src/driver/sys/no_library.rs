//! Takes the place of `library.rs` in a browser, which can load no OpenCL library.

use std::ffi::OsStr;

use super::{
    api::Api,
    error::{Result, fail},
};

pub(crate) const INSTALL: &str = "use the built-in device";

pub(crate) fn api() -> Result<&'static Api> {
    Err(fail!(Unavailable, "a browser has no OpenCL drivers"))
}

pub(crate) fn use_library(_: &'static Api) -> Result<()> {
    api().map(drop)
}

pub(crate) fn has_library_in_use() -> bool {
    false
}

pub(crate) fn load_library(_: &OsStr) -> Result<&'static Api> {
    api()
}
