//! A GLX context with no window.

use std::{
    ffi::{CStr, c_void},
    ptr::{null, null_mut},
};

use x11_dl::{glx, xlib};

/// Makes a context on the X server that `DISPLAY` names, which stays current on this thread until
/// the process ends. Returns the function that finds GL's functions.
pub fn make_current() -> impl Fn(&CStr) -> *const c_void {
    let xlib = Box::leak(Box::new(xlib::Xlib::open().expect("libX11 is missing")));
    let glx = &*Box::leak(Box::new(glx::Glx::open().expect("libGL is missing")));
    // SAFETY: each handle is checked before its use, the lists end in zero, and the libraries are never unloaded.
    unsafe {
        let display = (xlib.XOpenDisplay)(null());
        assert!(!display.is_null(), "GLX needs an X server");
        let (wanted, mut count) = ([glx::GLX_DRAWABLE_TYPE, glx::GLX_PBUFFER_BIT, 0], 0);
        let configs = (glx.glXChooseFBConfig)(display, (xlib.XDefaultScreen)(display), wanted.as_ptr(), &mut count);
        assert!(count > 0, "GLX has no pixel buffers");
        let size = [glx::GLX_PBUFFER_WIDTH, 16, glx::GLX_PBUFFER_HEIGHT, 16, 0];
        let surface = (glx.glXCreatePbuffer)(display, *configs, size.as_ptr());
        let context = (glx.glXCreateNewContext)(display, *configs, glx::GLX_RGBA_TYPE, null_mut(), 1);
        assert_eq!((glx.glXMakeContextCurrent)(display, surface, surface, context), 1);
    }
    // SAFETY: the name ends in a zero.
    |name| unsafe { (glx.glXGetProcAddress)(name.as_ptr().cast()) }.map_or(null(), |function| function as *const c_void)
}
