//! Keeps ordinary mistakes from ending the process inside a compiler or a driver.

use std::thread;

use super::signature::{ParamKind, Signature};
use crate::driver::sys::{
    browser::IS_BROWSER,
    error::{Result, fail},
};

/// Compilers recurse on nested code, at up to 7 KiB a level. Only the pages that they touch take memory.
const COMPILER_STACK_BYTES: usize = 256 << 20;

/// Runs `compile` on a thread with a stack that is large enough, and waits for it. A browser has only one stack.
pub(crate) fn with_large_stack<T: Send>(compile: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if IS_BROWSER {
        return compile();
    }
    thread::scope(|scope| {
        let thread = thread::Builder::new().name("OpenCL compiler".into()).stack_size(COMPILER_STACK_BYTES);
        let running = thread.spawn_scoped(scope, compile);
        let running =
            running.map_err(|error| fail!(OutOfMemory, "no thread could be started for the build: {error}"))?;
        running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// PoCL reads past the end of the options for a missing value, and others take the next flag for it.
pub(super) fn check_options(options: &str) -> Result<()> {
    let mut words = options.split_whitespace().peekable();
    let mut is_quoted = false;
    while let Some(word) = words.next() {
        let example = match word {
            "-D" if !is_quoted => "-D NAME=1",
            "-I" if !is_quoted => "-I folder",
            "-U" if !is_quoted => "-U NAME",
            _ => {
                is_quoted ^= word.matches('"').count() % 2 == 1;
                continue;
            }
        };
        if words.peek().is_none_or(|next| next.starts_with('-')) {
            return Err(fail!(Build, "the flag `{word}` lacks its value, as in `{example}`"));
        }
    }
    Ok(())
}

/// PoCL knows an image by the name of its type, and takes one behind a `typedef` for a buffer.
pub(super) fn check_image_types(signature: &Signature) -> Result<()> {
    const IMAGES: [&str; 3] = ["image1d_", "image2d_", "image3d_"];
    let is_plain = |name: &str| name.ends_with("_t") && IMAGES.iter().any(|start| name.starts_with(start));
    let mut params = signature.params.iter().flatten();
    match params.find(|param| param.kind == ParamKind::Image && !is_plain(&param.type_name)) {
        Some(param) => Err(fail!(
            Build,
            "`{}` takes `{}` as a `{}`, which is a `typedef` of an image. PoCL misreads that and can crash; \
             name the image's own type, such as `image2d_t`, or use a `#define`",
            signature.name,
            param.name,
            param.type_name
        )),
        None => Ok(()),
    }
}
