//! Work on a capture waits for a picture, and for nothing that will not come.

use std::sync::mpsc;

use bevy::{
    asset::RenderAssetUsages,
    camera::{RenderTarget, Viewport},
    ecs::entity_disabling::Disabled,
    prelude::*,
    render::{
        render_resource::{Extent3d, TextureDimension, TextureFormat},
        storage::ShaderBuffer,
    },
};
use bevy_opencl::prelude::*;

use super::stage::{SIZE, Stage, Way, run};
use crate::app::{Failures, Results, TestApp};

on_every_route!(the_first_run_finds_a_picture);

fn extent(size: UVec2) -> Extent3d {
    Extent3d { width: size.x, height: size.y, ..default() }
}

fn heights(asset_usage: RenderAssetUsages) -> Image {
    let size = extent(UVec2::new(3, 2));
    Image::new_fill(size, TextureDimension::D2, &2f32.to_ne_bytes(), TextureFormat::R32Float, asset_usage)
}

fn the_first_run_finds_a_picture(stage: &mut Stage) {
    let asset = stage.world().add_asset(ShaderBuffer::new(&7u32.to_ne_bytes(), default()));
    let (capture, copy) = (stage.spawn(ClCapture::buffer(asset)), stage.spawn(ClBuffer::zeroed::<u32>(1)));
    let follower = stage.spawn((ClBuffer::zeroed::<u32>(0), ClMatchLen::of(capture)));
    stage.spawn((ClCopy::new(capture, copy), ClDispatch::default().once()));
    stage.spawn(ClReadback::of(capture));
    assert_eq!((stage.read::<u32>(copy), stage.read::<u32>(follower)), (vec![7], vec![0]));
    stage.until(|world| !world.resource::<Results>().0.is_empty());
    assert_eq!(stage.world().resource::<Results>().0[0].to_vec::<u32>(), [7]);

    // A new camera does not know its size yet.
    let camera = stage.camera(Camera3d::default());
    let depth = stage.spawn(ClCapture::depth(camera));
    assert_eq!(stage.read::<f32>(depth).len(), SIZE.element_product() as usize);
}

#[test]
fn a_run_waits_for_an_image_to_load() {
    run(module_path!(), "a_run_waits_for_an_image_to_load", Way::Vulkan, |stage| {
        let (sender, receiver) = mpsc::channel();
        let loading = std::future::poll_fn(move |task| {
            task.waker().wake_by_ref();
            receiver.try_recv().map_or(std::task::Poll::Pending, |image| Ok::<Image, ClError>(image).into())
        });
        let image = stage.world().resource::<AssetServer>().add_async(loading);
        let (capture, copy) = (stage.spawn(ClCapture::image(image)), stage.spawn(ClBuffer::zeroed::<f32>(6)));
        stage.spawn((ClCopy::new(capture, copy), ClDispatch::default().once()));
        // Longer than a source that is there may take.
        stage.frames(70);
        sender.send(heights(default())).unwrap();
        assert_eq!(stage.read::<f32>(copy), [2.0; 6]);
        assert_eq!(stage.get::<ClImage>(capture).format(), TextureFormat::R32Float);
    });
}

/// Asserts that `job` gets one failure for want of a picture. Others may fail too.
#[track_caller]
fn assert_finds_no_picture(stage: &mut Stage, job: Entity) {
    stage.until(|world| world.resource::<Failures>().0.iter().any(|(entity, _)| *entity == job));
    stage.frames(3);
    let mut failures = stage.failures();
    failures.retain(|(entity, _)| *entity == job);
    assert!(matches!(&failures[..], [(_, error)] if error.to_string().contains("no picture")), "{failures:#?}");
}

#[test]
fn a_job_fails_until_its_capture_has_a_picture() {
    run(module_path!(), "a_job_fails_until_its_capture_has_a_picture", Way::Vulkan, |stage| {
        let idle = stage.camera((Camera3d::default(), Camera { is_active: false, ..default() }));
        let depth = stage.spawn(ClCapture::depth(idle));
        let reader = stage.spawn(ClReadback::of(depth).once());
        assert_finds_no_picture(stage, reader);
        assert!(stage.get::<ClImage>(depth).native().is_none());
        stage.get::<Camera>(idle).is_active = true;
        stage.until(|world| !world.resource::<Results>().0.is_empty());
        assert_eq!(stage.world().resource::<Results>().0[0].to_vec::<f32>().len(), SIZE.element_product() as usize);
        // From now on it has one to keep.
        stage.get::<Camera>(idle).is_active = false;
        stage.frames(4);
        assert_eq!(stage.read::<f32>(depth).len(), SIZE.element_product() as usize);

        let image = stage.world().add_asset::<Image>(heights(RenderAssetUsages::MAIN_WORLD));
        let capture = stage.spawn(ClCapture::image(image.clone()));
        let copy = stage.spawn(ClBuffer::from_slice(&[1f32; 6]));
        let job = stage.spawn((ClCopy::new(capture, copy), ClDispatch::default().once()));
        assert_finds_no_picture(stage, job);
        assert_eq!(stage.read::<f32>(copy), [1.0; 6]);
        stage.world().resource_mut::<Assets<Image>>().get_mut(&image).unwrap().asset_usage = default();
        stage.until(|world| world.get(job) == Some(&ClKernelState::Ready));
        assert_eq!(stage.read::<f32>(copy), [2.0; 6]);
    });
}

#[test]
fn a_request_is_dropped_if_its_picture_will_not_come() {
    run(module_path!(), "a_request_is_dropped_if_its_picture_will_not_come", Way::Vulkan, |stage| {
        let image = stage.world().add_asset::<Image>(heights(default()));
        let stops: [fn(EntityWorldMut); 3] =
            [|mut it| _ = it.insert(Disabled), |mut it| _ = it.remove::<ClCapture>(), |it| it.despawn()];
        for stop in stops {
            let capture = stage.spawn(ClCapture::image(image.clone()));
            let copy = stage.spawn(ClBuffer::from_slice(&[1f32; 6]));
            let job = stage.spawn((ClCopy::new(capture, copy), ClDispatch::default().on_request()));
            stage.get::<ClDispatch>(job).request();
            stage.frames(1);
            stop(stage.world().entity_mut(capture));
            assert_eq!(stage.read::<f32>(copy), [1.0; 6]);
            stage.frames(2);
            let failures = stage.failures();
            assert!(matches!(&failures[..], [(failed, _)] if *failed == job), "{failures:#?}");
            stage.despawn([job]);
        }

        // Without the component, the memory is the game's.
        let capture = stage.spawn((ClCapture::image(image), Disabled));
        stage.frames(2);
        stage.world().entity_mut(capture).remove::<Disabled>();
        stage.frames(1);
        stage.world().entity_mut(capture).remove::<ClCapture>();
        stage.get::<ClImage>(capture).write(&[3f32; 6]).unwrap();
        assert_eq!(stage.read::<f32>(capture), [3.0; 6]);
    });
}

#[test]
fn a_capture_is_emptied_with_its_source() {
    run(module_path!(), "a_capture_is_emptied_with_its_source", Way::Vulkan, |stage| {
        let asset = stage.world().add_asset::<ShaderBuffer>(ShaderBuffer::default());
        let capture = stage.spawn(ClCapture::buffer(asset.clone()));
        for words in [&[7u32, 8][..], &[], &[9]] {
            let data = Some(bytemuck::cast_slice(words).to_vec());
            stage.world().resource_mut::<Assets<ShaderBuffer>>().get_mut(&asset).unwrap().data = data;
            assert_eq!(stage.read::<u32>(capture), words);
        }
    });
}

#[test]
fn a_filter_follows_a_resize_of_its_capture() {
    run(module_path!(), "a_filter_follows_a_resize_of_its_capture", Way::Vulkan, |stage| {
        let target = Image::new_target_texture(SIZE.x, SIZE.y, TextureFormat::Rgba8Unorm, None);
        let target = stage.world().add_asset::<Image>(target);
        let red = Camera { clear_color: Color::from(LinearRgba::RED).into(), ..default() };
        stage.spawn((Camera2d, red, RenderTarget::from(target.clone())));
        let capture = stage.spawn(ClCapture::image(target.clone()));
        let blurred = stage.spawn(ClImage::new_2d(SIZE, TextureFormat::Rgba8Unorm));
        stage.spawn(ClFilter::gaussian(capture, blurred, 1.0));
        stage.warm_up();
        // Several sizes in a row are a window's edge that is dragged.
        for sizes in [&[[131, 37]][..], &[[1, 1]], &[[30, 90], [31, 91], [32, 92], [33, 93]]] {
            for size in sizes.iter().copied().map(UVec2::from) {
                stage.world().resource_mut::<Assets<Image>>().get_mut(&target).unwrap().resize(extent(size));
                stage.get::<ClImage>(blurred).resize(size.extend(1));
                stage.frames(1);
                assert_eq!(stage.get::<ClImage>(capture).size(), size.extend(1));
            }
            let [width, height] = sizes[sizes.len() - 1];
            assert_eq!(stage.read::<[u8; 4]>(blurred), vec![[255, 0, 0, 255]; (width * height) as usize]);
        }
    });
}

#[test]
fn regular_runs_go_on_while_a_viewport_grows() {
    run(module_path!(), "regular_runs_go_on_while_a_viewport_grows", Way::Vulkan, |stage| {
        let camera = stage.camera(Camera3d::default());
        let (depth, runs) = (stage.spawn(ClCapture::depth(camera)), stage.spawn(ClBuffer::zeroed::<u32>(1)));
        let count = stage.program("kernel void count(read_only image2d_t depth, global uint *runs) { ++*runs; }");
        let count = ClKernel::new(count, "count").arg("depth", depth).arg("runs", runs);
        stage.spawn((count, ClDispatch::grid(1)));
        stage.warm_up();
        let before = stage.read::<u32>(runs)[0];
        for side in 20..30 {
            stage.get::<Camera>(camera).viewport = Some(Viewport { physical_size: UVec2::splat(side), ..default() });
            stage.frames(1);
        }
        assert_eq!(stage.read::<u32>(runs), [before + 11]);
    });
}
