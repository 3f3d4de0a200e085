//! The device and the route that each vendor's player gets, as far as the double imitates their drivers. It cannot
//! share memory for them, so a route that needs that is seen to be tried, and then gives way.

use ash::vk;
use bevy::{
    log::Level,
    prelude::*,
    render::{pipelined_rendering::PipelinedRenderingPlugin, renderer::RenderDevice},
};
use bevy_opencl::prelude::*;

use super::{
    renderer::{self, Backend},
    shares::{painted, painter, quad},
    stage::{SIZE, Stage, Way, log_plugin, logged, run},
};
use crate::{
    app::{self, TestApp},
    double::{self, run_with_double},
};

fn name_and_uuids(renderer: &wgpu::Device) -> (String, [[u8; 16]; 2]) {
    let mut id = vk::PhysicalDeviceIDProperties::default();
    // SAFETY: the device is only asked a question, through its own instance.
    unsafe {
        let device = renderer.as_hal::<wgpu::hal::api::Vulkan>().unwrap();
        let (instance, properties) =
            (device.shared_instance().raw_instance(), vk::PhysicalDeviceProperties2::default());
        instance.get_physical_device_properties2(device.raw_physical_device(), &mut properties.push_next(&mut id));
    }
    (renderer.adapter_info().name, [id.device_uuid, id.driver_uuid])
}

/// The second device is the renderer's. `refused` are the routes that are tried before `route`.
fn check(test: &str, setting: (&str, &str), preferred: &str, refused: &[ClRoute], route: ClRoute) {
    let env = [setting, ("POCL_DEVICES", "pthread pthread"), ("WGPU_BACKEND", "vulkan")];
    let env = [&env[..], &[("BEVY_OPENCL_DEVICE", ""), ("BEVY_OPENCL_SHARING", preferred)]].concat();
    run_with_double(&format!("render::vendors::{test}"), &env, |&double| {
        let mut probe = App::new();
        // A render thread that has had no frame would close its device while the next `App` opens one.
        let plugins = renderer::plugins(Backend::Default, None).disable::<PipelinedRenderingPlugin>();
        probe.add_plugins(plugins.set(log_plugin()));
        app::start(&mut probe);
        let (name, uuids) = name_and_uuids(probe.world().resource::<RenderDevice>().wgpu_device());
        double.set_renderer(&name, uuids);
        drop(probe);

        let mut app = App::new();
        app.add_plugins((renderer::plugins(Backend::Default, None).disable::<bevy::log::LogPlugin>(), app::plugin()));
        let mut stage = Stage::new(app, Way::Vulkan, double);
        let world = stage.world();
        assert_eq!(world.resource::<ClContext>().device(), &bevy_opencl::driver::Device::all().unwrap()[1]);
        assert_eq!(world.resource::<ClSharing>().route(), route);
        let warnings = logged(Level::WARN, "route to the renderer is not used");
        assert_eq!(warnings.len(), refused.len(), "{warnings:#?}");
        assert!(refused.iter().zip(&warnings).all(|(route, line)| line.contains(&format!("the `{route}` route"))));

        stage.camera(Camera2d);
        let (_, texture) = painter(&mut stage, SIZE);
        quad(&mut stage, texture);
        stage.warm_up();
        stage.shoot().check(0, painted(SIZE, 0.0));
        assert_eq!(stage.world().resource::<ClSharing>().host_bytes() > 0, route == ClRoute::Copy);
        assert_eq!(stage.failures(), []);
        // Intel's is given a handle only by a renderer that exports a dma-buf.
        let is_imported = double.calls_of("clCreateBufferWithProperties") > 0;
        assert!(setting == double::INTEL_ARC || is_imported == (setting == double::SAME_DRIVER));
        // The buffer of that import is released by now.
        assert_eq!(double.has_imported_descriptor(), is_imported);
    });
}

#[test]
fn amd_is_found_by_its_board() {
    check("amd_is_found_by_its_board", double::AMD_DESKTOP, "", &[ClRoute::Gl], ClRoute::Copy);
    check("amd_is_found_by_its_board", double::AMD_LAPTOP, "", &[], ClRoute::Mapped);
}

#[test]
fn intel_is_found_by_its_uuid_and_asked_for_its_handles() {
    let test = "intel_is_found_by_its_uuid_and_asked_for_its_handles";
    // It shares with GL too, but would stall on a hidden context.
    check(test, double::INTEL_ARC, "", &[ClRoute::External], ClRoute::Copy);
}

#[test]
fn apple_works_in_place_even_if_gl_is_asked_for() {
    check("apple_works_in_place_even_if_gl_is_asked_for", double::APPLE_SILICON, "gl", &[ClRoute::Gl], ClRoute::Mapped);
}

#[test]
fn a_layered_driver_comes_last() {
    check("a_layered_driver_comes_last", double::ON12, "", &[ClRoute::Gl], ClRoute::Copy);
}

#[test]
fn an_opaque_handle_is_not_given_to_another_driver() {
    let test = "an_opaque_handle_is_not_given_to_another_driver";
    check(test, double::OTHER_DRIVER, "", &[ClRoute::External], ClRoute::Copy);
}

#[test]
#[cfg(target_os = "linux")]
fn an_imported_descriptor_is_left_to_the_driver() {
    let test = "an_imported_descriptor_is_left_to_the_driver";
    check(test, double::SAME_DRIVER, "", &[ClRoute::External], ClRoute::Copy);
}

#[test]
fn intel_finishes_the_kernels_before_it_takes_bevys_gl() {
    run(module_path!(), "intel_finishes_the_kernels_before_it_takes_bevys_gl", Way::IntelGl, |stage| {
        stage.camera(Camera2d);
        let (_, texture) = painter(stage, SIZE);
        quad(stage, texture);
        stage.warm_up();
        stage.shoot().check(0, painted(SIZE, 0.0));
    });
}
