//! GL sharing: through the double on EGL, and on GLX where the driver has it.

use bevy_opencl::driver::{ClErrorKind::*, *};
use glow::{HasContext, PixelPackData, PixelUnpackData};

use crate::{
    double::{self, run_with_double},
    gl_window_system::{Api, egl, glx},
    support::*,
};

fn shared_context() -> Result<Context, ClError> {
    // SAFETY: the tests' GL contexts are never destroyed.
    unsafe { Context::from_gl(&[device()], GlContext::current()?) }
}

/// An immutable buffer that GL can only copy, as wgpu makes them.
fn shared_buffer(gl: &glow::Context, context: &Context, data: &[u32]) -> (glow::Buffer, GlObject) {
    // SAFETY: the GL context is current, and the buffer outlives its view.
    unsafe {
        let (buffer, bytes) = (gl.create_buffer().unwrap(), bytemuck::cast_slice(data));
        gl.bind_buffer(glow::ARRAY_BUFFER, Some(buffer));
        gl.buffer_storage(glow::ARRAY_BUFFER, bytes.len() as i32, Some(bytes), 0);
        (buffer, GlObject::buffer(context, buffer.0.get(), Access::ReadWrite).unwrap())
    }
}

/// Three RGBA8 pixels in a row.
fn gl_texture(gl: &glow::Context) -> glow::Texture {
    // SAFETY: the GL context is current.
    unsafe {
        let texture = gl.create_texture().unwrap();
        gl.bind_texture(glow::TEXTURE_2D, Some(texture));
        gl.tex_storage_2d(glow::TEXTURE_2D, 1, glow::RGBA8, 3, 1);
        texture
    }
}

fn read_gl_buffer(gl: &glow::Context, buffer: glow::Buffer, len: usize) -> Vec<u32> {
    let (source, target, bytes) = (glow::COPY_READ_BUFFER, glow::COPY_WRITE_BUFFER, 4 * len as i32);
    // SAFETY: the GL context is current, and the mapping has `len` words.
    unsafe {
        gl.bind_buffer(source, Some(buffer));
        gl.bind_buffer(target, Some(gl.create_buffer().unwrap()));
        gl.buffer_data_size(target, bytes, glow::STREAM_READ);
        gl.copy_buffer_sub_data(source, target, 0, 0, bytes);
        let words =
            std::slice::from_raw_parts(gl.map_buffer_range(target, 0, bytes, glow::MAP_READ_BIT).cast(), len).to_vec();
        gl.unmap_buffer(target);
        words
    }
}

/// The RGBA8 pixels of what `attach` attaches to the framebuffer.
fn read_gl_pixels(gl: &glow::Context, [width, height]: [usize; 2], attach: impl FnOnce(u32, u32)) -> Vec<u8> {
    let mut pixels = vec![0; width * height * 4];
    // SAFETY: the GL context is current, and `pixels` has room.
    unsafe {
        gl.bind_framebuffer(glow::FRAMEBUFFER, Some(gl.create_framebuffer().unwrap()));
        attach(glow::FRAMEBUFFER, glow::COLOR_ATTACHMENT0);
        let target = PixelPackData::Slice(Some(&mut pixels));
        gl.read_pixels(0, 0, width as i32, height as i32, glow::RGBA, glow::UNSIGNED_BYTE, target);
        assert_eq!(gl.get_error(), glow::NO_ERROR);
    }
    pixels
}

fn a_kernel_writes_a_buffer_and_a_texture(gl: &glow::Context, context: &Context) {
    let source = "kernel void paint(global uint *data, write_only image2d_t image) {
        int x = get_global_id(0);
        data[x] += 10;
        write_imagef(image, (int2)(x, 0), (float4)(x / 255.0f, 0, 1, 1));
    }";
    let (queue, mut paint) = (context.queue(), kernel(context, source));
    let (buffer, words) = shared_buffer(gl, context, &[1, 2, 3]);
    let texture = gl_texture(gl);
    // SAFETY: the texture is never deleted.
    let pixels = unsafe { GlObject::texture(context, texture.0.get(), GlTarget::D2, 0, Access::WriteOnly) }.unwrap();
    for round in 1..=2 {
        let acquired = queue.acquire_gl([&words, &pixels, &words]).unwrap();
        paint.set_arg("data", acquired.buffer(&words).unwrap()).unwrap();
        paint.set_arg("image", acquired.image(&pixels).unwrap()).unwrap();
        launch(&queue, &paint, 3).enqueue().unwrap();
        if round == 1 {
            drop(acquired)
        } else {
            acquired.release().unwrap().wait().unwrap()
        }
        assert_eq!(read_gl_buffer(gl, buffer, 3), [1, 2, 3].map(|value| value + 10 * round));
    }
    // SAFETY: the GL context is current.
    let attach = |target, slot| unsafe { gl.framebuffer_texture_2d(target, slot, glow::TEXTURE_2D, Some(texture), 0) };
    assert_eq!(read_gl_pixels(gl, [3, 1], attach), [0, 1, 2].map(|x| [x, 0, 255, 255]).concat());
    refused(launch(&queue, &paint, 3).enqueue(), Invalid, "not acquired");
}

/// Checks that OpenCL sees `before` in `object`, and writes other pixels, which it returns.
fn replace_pixels(context: &Context, object: &GlObject, size: [usize; 3], before: &[u8]) -> Vec<u8> {
    let (queue, after) =
        (context.queue(), Vec::from_iter(before.iter().enumerate().map(|(i, byte)| !byte ^ i as u8 >> 1)));
    let acquired = queue.acquire_gl([object]).unwrap();
    let image = acquired.image(object).unwrap();
    assert_eq!((image.size(), image.format(), read(context, image).as_slice()), (size, ImageFormat::RGBA8, before));
    queue.write(image, &*after).enqueue().unwrap();
    after
}

fn every_sort_of_texture_goes_both_ways(gl: &glow::Context, context: &Context) {
    let face = glow::TEXTURE_CUBE_MAP_NEGATIVE_Y;
    for (target, binding, part, level, depth) in [
        (GlTarget::D2, glow::TEXTURE_2D, glow::TEXTURE_2D, 0, 1),
        (GlTarget::D2, glow::TEXTURE_2D, glow::TEXTURE_2D, 1, 1),
        (GlTarget::CubeFace(3), glow::TEXTURE_CUBE_MAP, face, 0, 1),
        (GlTarget::D2Array, glow::TEXTURE_2D_ARRAY, glow::TEXTURE_2D_ARRAY, 0, 3),
        (GlTarget::D3, glow::TEXTURE_3D, glow::TEXTURE_3D, 0, 3),
    ] {
        println!("{target:?}, level {level}");
        let side = 4 >> level;
        let before = Vec::from_iter((0..side * side * depth * 4).map(|index| index as u8));
        // SAFETY: the GL context is current, the pixels fill the level, and the texture is never deleted.
        unsafe {
            let (texture, data) = (gl.create_texture().unwrap(), PixelUnpackData::Slice(Some(&before)));
            gl.bind_texture(binding, Some(texture));
            if depth == 1 {
                gl.tex_storage_2d(binding, 3, glow::RGBA8, 4, 4);
                gl.tex_sub_image_2d(part, level, 0, 0, side, side, glow::RGBA, glow::UNSIGNED_BYTE, data);
            } else {
                gl.tex_storage_3d(binding, 1, glow::RGBA8, 4, 4, depth);
                gl.tex_sub_image_3d(part, 0, 0, 0, 0, side, side, depth, glow::RGBA, glow::UNSIGNED_BYTE, data);
            }
            let object = GlObject::texture(context, texture.0.get(), target, level as u8, Access::ReadWrite).unwrap();
            let after = replace_pixels(context, &object, [side, side, depth].map(|len| len as usize), &before);
            let layers = (0..depth).flat_map(|layer| {
                read_gl_pixels(gl, [side as usize; 2], |target, slot| match depth {
                    1 => gl.framebuffer_texture_2d(target, slot, part, Some(texture), level),
                    _ => gl.framebuffer_texture_layer(target, slot, Some(texture), level, layer),
                })
            });
            assert_eq!(Vec::from_iter(layers), after);
        }
    }
}

fn a_renderbuffer_goes_both_ways(gl: &glow::Context, context: &Context) {
    // SAFETY: the GL context is current, and the renderbuffer is never deleted.
    unsafe {
        let renderbuffer = gl.create_renderbuffer().unwrap();
        gl.bind_renderbuffer(glow::RENDERBUFFER, Some(renderbuffer));
        gl.renderbuffer_storage(glow::RENDERBUFFER, glow::RGBA8, 3, 2);
        let attach = |target, slot| gl.framebuffer_renderbuffer(target, slot, glow::RENDERBUFFER, Some(renderbuffer));
        let before = read_gl_pixels(gl, [3, 2], |target, slot| {
            attach(target, slot);
            gl.clear_buffer_f32_slice(glow::COLOR, 0, &[1.0, 0.2, 0.0, 1.0]);
        });
        let object = GlObject::renderbuffer(context, renderbuffer.0.get(), Access::ReadWrite).unwrap();
        let after = replace_pixels(context, &object, [3, 2, 1], &before);
        assert_eq!(read_gl_pixels(gl, [3, 2], attach), after);
    }
}

fn share_everything(gl: &glow::Context) {
    let context = shared_context().unwrap();
    a_kernel_writes_a_buffer_and_a_texture(gl, &context);
    every_sort_of_texture_goes_both_ways(gl, &context);
    a_renderbuffer_goes_both_ways(gl, &context);
}

#[test]
fn the_double_shares_every_sort_of_object() {
    require!(device().has_images(), "images");
    for (mode, api) in [(double::GL, Api::Gles), (double::GL_EVENT, Api::Desktop)] {
        run_with_double("gl::the_double_shares_every_sort_of_object", &[mode], |double| {
            share_everything(&egl(api));
            assert_eq!(double.live_objects(), 0);
        });
    }
}

fn driver_shares(device: &Device) -> bool {
    device.has_extension("cl_khr_gl_sharing") || device.platform().vendor().starts_with("NVIDIA")
}

#[test]
fn the_driver_shares_every_sort_of_object_on_glx() {
    require!(driver_shares(&device()), "cl_khr_gl_sharing");
    share_everything(&glx());
}

#[test]
fn sharing_needs_a_gl_context_and_a_driver_that_has_it() {
    refused(GlContext::current(), Invalid, "no GL context");
    refused(context().queue().acquire_gl([]), Unsupported, "from_gl");
    if !driver_shares(&device()) {
        egl(Api::Gles);
        refused(shared_context(), Unsupported, "cl_khr_gl_sharing");
    }
}

#[test]
fn misuse_never_reaches_the_driver() {
    run_with_double("gl::misuse_never_reaches_the_driver", &[double::GL], |double| {
        let (gl, context) = (egl(Api::Gles), shared_context().unwrap());
        let (queue, (buffer, object)) = (context.queue(), shared_buffer(&gl, &context, &[1]));
        let other = shared_buffer(&gl, &context, &[2]).1;
        let acquired = queue.acquire_gl([&object]).unwrap();
        let escaped = acquired.buffer(&object).unwrap().cast::<u32>().unwrap();
        refused(acquired.buffer(&other), Invalid, "not among");
        refused(acquired.image(&object), Invalid, "not an image");
        refused(queue.acquire_gl([&object]), Invalid, "already acquired");
        let mut mapping = queue.map_mut(&escaped).wait().unwrap();
        mapping[0] = 5;
        refused(queue.acquire_gl([&object]), Invalid, "mapped");
        drop(mapping);

        double.fail_next("clEnqueueReleaseGLObjects", 1, double::CL_OUT_OF_RESOURCES);
        refused(acquired.release(), Driver, "clEnqueueReleaseGLObjects");
        assert_eq!(read_gl_buffer(&gl, buffer, 1), [5]);
        refused(queue.read(&escaped).wait(), Invalid, "not acquired");
        std::thread::scope(|scope| {
            scope.spawn(|| refused(queue.acquire_gl([&object]), Invalid, "not current"));
        });
    });
}

#[test]
fn the_double_notices_a_gl_object_that_goes_before_its_view() {
    run_with_double("gl::the_double_notices_a_gl_object_that_goes_before_its_view", &[double::GL], |double| {
        let (gl, context) = (egl(Api::Gles), shared_context().unwrap());
        let (buffer, object) = shared_buffer(&gl, &context, &[1]);
        // SAFETY: the GL context is current, and the double's view does not point into the buffer.
        unsafe { gl.delete_buffer(buffer) };
        drop(object);
        assert_eq!(double.breaches(), 1);
        double.forgive_breaches();
    });
}

#[test]
fn a_fault_in_sharing_is_an_error_or_harmless() {
    require!(device().has_images(), "images");
    run_with_double("gl::a_fault_in_sharing_is_an_error_or_harmless", &[double::GL], |double| {
        {
            let (gl, context) = (egl(Api::Gles), shared_context().unwrap());
            let (queue, buffer, texture) = (context.queue(), shared_buffer(&gl, &context, &[0]).0, gl_texture(&gl));
            let mut value = 0u32;
            double.fail_each_call(true, || {
                value += 1;
                // SAFETY: the GL objects are never deleted.
                let (words, pixels) = unsafe {
                    let pixels = GlObject::texture(&context, texture.0.get(), GlTarget::D2, 0, Access::ReadWrite)?;
                    (GlObject::buffer(&context, buffer.0.get(), Access::ReadWrite)?, pixels)
                };
                let acquired = queue.acquire_gl([&words, &pixels])?;
                queue.write(acquired.buffer(&words)?, value.to_ne_bytes()).enqueue()?;
                acquired.release()?.wait()?;
                Ok::<_, ClError>(read_gl_buffer(&gl, buffer, 1) == [value])
            });
        }
        assert_eq!(double.live_objects(), 0);
    });
}
