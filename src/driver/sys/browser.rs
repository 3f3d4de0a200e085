//! What is different on a web page: it has one thread, and that hears from the device only between its tasks.

use super::error::{ClError, fail};

/// Whether this is a build for the web. Code tests it with a plain `if`, so that every target checks both branches.
pub(crate) const IS_BROWSER: bool = cfg!(target_family = "wasm");

/// The error of a call that would have to block.
pub(crate) fn cannot_wait() -> ClError {
    fail!(
        Unsupported,
        "a browser cannot wait for the device; use a `ClReadback`, or `track` the command and poll it in a later frame"
    )
}

/// Runs `task` after the caller has returned. A browser makes it a task of the page's, and can draw between two.
pub(crate) fn run_later(task: impl FnOnce() + Send + 'static) {
    cfg_select! {
        target_family = "wasm" => page::set_timeout(wasm_bindgen::closure::Closure::once_into_js(task)),
        _ => drop(std::thread::spawn(task)),
    }
}

#[cfg(all(target_family = "wasm", feature = "builtin"))]
pub(crate) fn has_webgpu() -> bool {
    page::GPU.with(|gpu| gpu.is_object())
}

#[cfg(target_family = "wasm")]
mod page {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen]
    extern "C" {
        #[wasm_bindgen(js_name = setTimeout)]
        pub fn set_timeout(task: JsValue);

        #[wasm_bindgen(thread_local_v2, js_namespace = navigator, js_name = gpu)]
        pub static GPU: JsValue;
    }
}
