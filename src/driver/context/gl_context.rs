//! Finding the thread's GL context, by whichever window system made it.

use std::{any::Any, sync::Arc};

use crate::driver::sys::{
    api::{Ptr, Raw},
    cl,
    error::{Result, fail},
};

/// Where a window system keeps its current context.
struct System {
    name: &'static str,
    library: &'static str,
    context: &'static str,
    /// The function that gives the display or share group, and the property that takes it.
    display: (&'static str, isize),
    /// The function that finds `glFinish`, if the library does not export it.
    loader: Option<&'static str>,
}

const SYSTEMS: &[System] = cfg_select! {
    windows => &[System {
        name: "WGL",
        library: "opengl32.dll",
        context: "wglGetCurrentContext",
        display: ("wglGetCurrentDC", cl::CL_WGL_HDC_KHR),
        loader: None,
    }],
    target_os = "macos" => &[System {
        name: "CGL",
        library: "/System/Library/Frameworks/OpenGL.framework/OpenGL",
        context: "CGLGetCurrentContext",
        // CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE
        display: ("CGLGetShareGroup", 0x1000_0000),
        loader: None,
    }],
    _ => &[
        System {
            name: "EGL",
            library: "libEGL.so.1",
            context: "eglGetCurrentContext",
            display: ("eglGetCurrentDisplay", cl::CL_EGL_DISPLAY_KHR),
            loader: Some("eglGetProcAddress"),
        },
        System {
            name: "GLX",
            library: "libGL.so.1",
            context: "glXGetCurrentContext",
            display: ("glXGetCurrentDisplay", cl::CL_GLX_DISPLAY_KHR),
            loader: None,
        },
    ],
};

type Getter = unsafe extern "system" fn() -> Ptr;
type Finish = unsafe extern "system" fn();

/// A GL context that OpenCL can share objects with, through EGL, GLX, WGL or CGL.
#[derive(Clone, Debug)]
pub struct GlContext {
    pub(in crate::driver) system: &'static str,
    context: Raw,
    display: (isize, Raw),
    current: Getter,
    finish: Finish,
    _library: Arc<dyn Any + Send + Sync>,
}

impl GlContext {
    /// The context that is current on this thread.
    pub fn current() -> Result<Self> {
        SYSTEMS
            .iter()
            .find_map(Self::current_in)
            .ok_or_else(|| fail!(Invalid, "no GL context is current on this thread"))
    }

    #[cfg(target_family = "wasm")]
    fn current_in(_: &System) -> Option<Self> {
        None
    }

    #[cfg(not(target_family = "wasm"))]
    fn current_in(system: &System) -> Option<Self> {
        // SAFETY: these are the system's GL libraries, and the signatures are their specifications'.
        unsafe {
            let library = libloading::Library::new(system.library).ok()?;
            let current = *library.get::<Getter>(system.context.as_bytes()).ok()?;
            let context = current();
            if context.is_null() {
                return None;
            }
            let (display, property) = (system.display.0.as_bytes(), system.display.1);
            let display = if cfg!(target_os = "macos") {
                library.get::<unsafe extern "system" fn(Ptr) -> Ptr>(display).ok()?(context)
            } else {
                library.get::<Getter>(display).ok()?()
            };
            let finish = match system.loader {
                Some(loader) => {
                    type Loader = unsafe extern "system" fn(*const std::ffi::c_char) -> Option<Finish>;
                    library.get::<Loader>(loader.as_bytes()).ok()?(c"glFinish".as_ptr())?
                }
                None => *library.get::<Finish>(b"glFinish").ok()?,
            };
            let (context, display) = (Raw(context), (property, Raw(display)));
            Some(Self { system: system.name, context, display, current, finish, _library: Arc::new(library) })
        }
    }

    /// What `clCreateContext` needs to know of it.
    pub(in crate::driver) fn properties(&self) -> Vec<isize> {
        let mut properties = vec![self.display.0, self.display.1.get() as isize];
        if !cfg!(target_os = "macos") {
            properties.extend([cl::CL_GL_CONTEXT_KHR, self.context.get() as isize]);
        }
        properties
    }

    pub(in crate::driver) fn check_current(&self) -> Result<()> {
        // SAFETY: `_library` keeps the function loaded, and any thread may call it.
        if unsafe { (self.current)() } == self.context.get() {
            Ok(())
        } else {
            Err(fail!(Invalid, "the GL context that OpenCL shares with is not current on this thread"))
        }
    }

    /// Waits for all GL commands so far.
    pub(in crate::driver) fn finish(&self) -> Result<()> {
        self.check_current()?;
        // SAFETY: `_library` keeps the function loaded, and a context is current.
        unsafe { (self.finish)() };
        Ok(())
    }
}

/// Intel's driver and rusticl look for the functions of GL and of its window system among the process's global
/// symbols, and Intel's calls them unchecked. Opening a library again makes its symbols global.
pub(super) fn make_symbols_global() {
    #[cfg(all(unix, not(target_vendor = "apple")))]
    for system in SYSTEMS {
        use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
        // SAFETY: these are the system's GL libraries.
        let library = unsafe { Library::open(Some(system.library), RTLD_LAZY | RTLD_GLOBAL) };
        // The driver keeps the addresses.
        std::mem::forget(library);
    }
}
