//! GL contexts without a window. Each is current on the thread that made it, and lasts until the process ends.

#[path = "../../examples/common/glx.rs"]
mod glx;

use std::{
    ffi::{c_char, c_void},
    ptr::null_mut,
};

use libloading::Library;

type Ptr = *mut c_void;

#[derive(Clone, Copy)]
pub enum Api {
    Gles,
    Desktop,
}

/// A context on EGL's surfaceless platform.
pub fn egl(api: Api) -> glow::Context {
    const PLATFORM_SURFACELESS: u32 = 0x31DD;
    const MAJOR_VERSION: i32 = 0x3098;
    const NONE: i32 = 0x3038;
    let api = match api {
        Api::Gles => 0x30A0,
        Api::Desktop => 0x30A2,
    };
    // SAFETY: the signatures are EGL's, the list ends in `NONE`, and the library is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(Library::new("libEGL.so.1").unwrap()));
        macro_rules! egl {
            ($name:ident($($arg:expr => $type:ty),*) -> $result:ty) => {
                library.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name).as_bytes()).unwrap()($($arg),*)
            };
        }
        let display =
            egl!(eglGetPlatformDisplay(PLATFORM_SURFACELESS => u32, null_mut() => Ptr, null_mut() => Ptr) -> Ptr);
        assert_eq!(egl!(eglInitialize(display => Ptr, null_mut() => Ptr, null_mut() => Ptr) -> u32), 1);
        assert_eq!(egl!(eglBindAPI(api => u32) -> u32), 1);
        let (none, attributes) = (null_mut(), [MAJOR_VERSION, 3, NONE]);
        let context = egl!(eglCreateContext(display => Ptr, none => Ptr, none => Ptr, &attributes => &[i32; 3]) -> Ptr);
        assert!(!context.is_null());
        assert_eq!(egl!(eglMakeCurrent(display => Ptr, none => Ptr, none => Ptr, context => Ptr) -> u32), 1);
        glow::Context::from_loader_function_cstr(|name| egl!(eglGetProcAddress(name.as_ptr() => *const c_char) -> Ptr))
    }
}

/// A context on a pixel buffer of the X server that `DISPLAY` names.
pub fn glx() -> glow::Context {
    // SAFETY: the functions are those of the current context.
    unsafe { glow::Context::from_loader_function_cstr(glx::make_current()) }
}
