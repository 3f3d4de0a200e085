//! What reaches the screen, on every route. Each test runs in a process of its own, over the test
//! double, and on Vulkan under the validation layer.

/// Makes a test of each function on each of `Way`.
macro_rules! on_every_route {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::render::stage::{Way, run};

            #[test]
            fn vulkan() {
                run(module_path!(), "vulkan", Way::Vulkan, super::$test);
            }

            #[test]
            fn vulkan_copy() {
                run(module_path!(), "vulkan_copy", Way::VulkanCopy, super::$test);
            }

            #[test]
            fn direct() {
                run(module_path!(), "direct", Way::Direct, super::$test);
            }

            #[test]
            #[cfg(target_os = "linux")]
            fn gl() {
                run(module_path!(), "gl", Way::Gl, super::$test);
            }

            #[test]
            fn gl_copy() {
                run(module_path!(), "gl_copy", Way::GlCopy, super::$test);
            }
        }
    )*};
}

mod billboards;
mod builtin;
mod capture_waits;
mod captures;
mod counted_meshes;
mod effects;
mod emitters;
mod instances;
mod interpolation;
mod kernels;
mod like_meshes;
mod ordering;
mod points;
mod reference;
#[path = "../../../examples/common/renderer.rs"]
#[allow(dead_code, reason = "the examples use the rest")]
mod renderer;
mod shared_assets;
mod shares;
mod soak;
mod stage;
mod survival;
mod vendors;
