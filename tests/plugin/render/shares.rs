//! `ClShared`: textures, material buffers and meshes.

use bevy::{
    asset::{RenderAssetUsages, uuid_handle},
    camera::Viewport,
    image::ImageSampler,
    log::Level,
    prelude::*,
    render::{
        gpu_readback::{Readback, ReadbackComplete},
        render_resource::{AsBindGroup, Extent3d, TextureDimension, TextureFormat},
        storage::ShaderBuffer,
    },
    shader::{Shader, ShaderRef},
    sprite_render::Material2d,
};
use bevy_opencl::prelude::*;

use super::stage::{SIZE, Stage, Way, logged};
use crate::{app::TestApp, double};

on_every_route!(a_texture_follows_its_image, buffers_and_meshes_follow_theirs, no_frame_is_torn_or_lost);

const PAINT: &str = "kernel void paint(write_only image2d_t canvas, float blue) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(canvas, at, (float4)((convert_float2(at) + 0.5f) / convert_float2(get_image_dim(canvas)), blue, 1));
}";

/// What `PAINT` shows at a pixel, when its image of `size` is stretched over the canvas.
pub fn painted(size: UVec2, blue: f32) -> impl Fn(u32, u32) -> Vec3 {
    move |x, y| (((UVec2::new(x, y) * size / SIZE).as_vec2() + 0.5) / size.as_vec2()).extend(blue)
}

/// A shared image with a kernel that paints it, on one entity, and its texture.
pub fn painter(stage: &mut Stage, size: UVec2) -> (Entity, Handle<Image>) {
    let texture = stage.world().add_asset(Image { sampler: ImageSampler::nearest(), ..default() });
    let canvas = stage.spawn((ClImage::new_2d(size, TextureFormat::Rgba8Unorm), ClShared::image(texture.clone())));
    let kernel = ClKernel::new(stage.program(PAINT), "paint").arg("canvas", canvas).arg("blue", 0f32);
    stage.world().entity_mut(canvas).insert((kernel, ClDispatch::over(canvas)));
    (canvas, texture)
}

pub fn quad(stage: &mut Stage, image: Handle<Image>) -> Entity {
    let rectangle = stage.world().add_asset(Rectangle::from_size(SIZE.as_vec2()));
    let material = stage.world().add_asset::<ColorMaterial>(image);
    stage.spawn((Mesh2d(rectangle), MeshMaterial2d(material)))
}

fn sprite(image: Handle<Image>) -> Sprite {
    Sprite { image, custom_size: Some(SIZE.as_vec2()), ..default() }
}

fn a_texture_follows_its_image(stage: &mut Stage) {
    if stage.way == Way::GlCopy {
        // Only a driver tries that route.
        let tries = usize::from(!double::is_on_built_in());
        assert_eq!(logged(Level::WARN, "the `gl` route to the renderer is not used").len(), tries);
    }
    let camera = stage.camera((Camera2d, IsDefaultUiCamera));
    let (canvas, texture) = painter(stage, SIZE);
    let sprite = stage.spawn(sprite(texture.clone()));
    stage.warm_up();
    for blue in [0.25f32, 1.0] {
        stage.get::<ClKernel>(canvas).set_arg("blue", blue);
        stage.shoot().check(0, painted(SIZE, blue));
    }

    // A still image costs no call, and survives Bevy uploading its asset anew.
    stage.get::<ClDispatch>(canvas).set_paused(true);
    stage.world().resource_mut::<Assets<Image>>().get_mut(&texture).unwrap().data =
        Some(vec![9; 4 * SIZE.element_product() as usize]);
    stage.shoot().check(0, painted(SIZE, 1.0));
    stage.frames(70);
    let calls = stage.double.calls();
    stage.shoot().check(0, painted(SIZE, 1.0));
    assert_eq!(stage.double.calls(), calls);
    stage.get::<ClDispatch>(canvas).set_paused(false);

    // A material and a UI node, after a resize.
    stage.despawn([sprite]);
    let quad = quad(stage, texture.clone());
    stage.warm_up();
    stage.get::<ClImage>(canvas).resize((SIZE / 4).extend(1));
    stage.shoot().check(0, painted(SIZE / 4, 1.0));
    stage.despawn([quad]);
    let node =
        stage.spawn((ImageNode::new(texture.clone()), Node { width: percent(100), height: percent(100), ..default() }));
    stage.warm_up();
    stage.shoot().check(0, painted(SIZE / 4, 1.0));
    stage.despawn([node]);

    // After a swap it shows what its entity then holds, to both of two cameras.
    let green = Image::new_fill(
        Extent3d { width: 25, height: 15, ..default() },
        TextureDimension::D2,
        &[0, 255, 0, 255],
        TextureFormat::Rgba8Unorm,
        RenderAssetUsages::all(),
    );
    let other = stage.spawn(ClImage::from_image(&green).unwrap());
    stage.world().entity_mut(canvas).insert(ClDispatch::over(canvas).once().swap_each(canvas, other));
    stage.spawn(self::sprite(texture));
    let half =
        |x| Some(Viewport { physical_position: UVec2::new(x, 0), physical_size: UVec2::new(50, 60), ..default() });
    stage.get::<Camera>(camera).viewport = half(0);
    stage.camera((Camera2d, Camera { order: 1, viewport: half(50), clear_color: ClearColorConfig::None, ..default() }));
    stage.warm_up();
    stage.shoot().check(0, |_, _| Vec3::Y);

    // Despawned with a frame in flight, it leaves its last picture.
    stage.get::<ClImage>(canvas).write(&[[255u8, 0, 0, 255]; 25 * 15]).unwrap();
    stage.frames(1);
    stage.despawn([canvas]);
    stage.shoot().check(0, |_, _| Vec3::X);

    let image = ClShared::image(stage.world().add_asset(Image::default()));
    let depth = stage.spawn((ClImage::new_2d(SIZE, TextureFormat::Depth32Float), image.clone()));
    stage.refused(depth, &["Depth32Float cannot be shared", "Rgba8Unorm", "Rgba16Float"]);
    let buffer = stage.spawn((ClBuffer::zeroed::<u32>(4), image));
    stage.refused(buffer, &["needs a `ClImage`"]);
}

/// Divides a mesh among the colours of a buffer.
#[derive(Asset, TypePath, AsBindGroup, Clone)]
pub struct Stripes {
    #[storage(0, read_only, visibility(fragment))]
    colors: Handle<ShaderBuffer>,
}

const STRIPES: Handle<Shader> = uuid_handle!("6f1c0a52-3d7e-4b59-9a51-0c8e2f4d7b13");
const STRIPES_SOURCE: &str = "#import bevy_sprite::mesh2d_vertex_output::VertexOutput
@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<storage, read> colors: array<vec4<f32>>;
@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    return colors[u32(in.uv.x * f32(arrayLength(&colors)))];
}";

impl Material2d for Stripes {
    fn fragment_shader() -> ShaderRef {
        STRIPES.into()
    }
}

fn buffers_and_meshes_follow_theirs(stage: &mut Stage) {
    stage
        .world()
        .resource_mut::<Assets<Shader>>()
        .insert(&STRIPES, Shader::from_wgsl(STRIPES_SOURCE, "stripes"))
        .unwrap();
    stage.camera(Camera2d);
    let colors = stage.world().add_asset(ShaderBuffer::default());
    let material = stage.world().add_asset::<Stripes>(Stripes { colors: colors.clone() });
    let source =
        "kernel void ramp(global float4 *colors) { colors[get_global_id(0)] = (float4)(get_global_id(0), 1, 0, 1); }
        kernel void shift(global float *vertices, float by) { vertices[8 * get_global_id(0)] += by; }";
    let program = stage.program(source);
    let buffer = stage.spawn((ClBuffer::zeroed::<Vec4>(2), ClShared::buffer(colors).with_material(&material)));
    stage.spawn((ClKernel::new(program.clone(), "ramp").arg("colors", buffer), ClDispatch::over(buffer)));

    // Another mesh comes first in the renderer's slab.
    let _first = stage.world().add_asset::<Mesh>(Mesh::from(Rectangle::default()));
    let rectangle = Mesh::from(Rectangle::from_size(SIZE.as_vec2()));
    let vertices =
        ClBuffer::from_slice::<f32>(&bytemuck::pod_collect_to_vec(&rectangle.create_packed_vertex_buffer_data()));
    // The mesh's own positions are out of view.
    let mesh = stage.world().add_asset(rectangle.translated_by(Vec3::X * 1e4));
    let vertices = stage.spawn((vertices, ClShared::mesh(mesh.clone())));
    let shift = ClKernel::new(program, "shift").arg("vertices", vertices).arg("by", 10f32);
    let shift = stage.spawn((shift, ClDispatch::grid(4).on_request()));
    stage.spawn((Mesh2d(mesh.clone()), MeshMaterial2d(material)));
    stage.warm_up();

    let stripes = |count: u32, left: u32| {
        move |x: u32, _| x.checked_sub(left).map_or(Vec3::ZERO, |x| Vec3::new((x * count / SIZE.x) as f32, 1.0, 0.0))
    };
    stage.shoot().check(0, stripes(2, 0));
    stage.get::<ClDispatch>(shift).request();
    stage.shoot().check(0, stripes(2, 10));
    stage.get::<ClBuffer>(buffer).resize(10).unwrap();
    stage.frames(1);
    stage.shoot().check(0, stripes(10, 10));

    // Bevy uploads a changed mesh again, and the kernel's vertices stay.
    stage.world().resource_mut::<Assets<Mesh>>().get_mut(&mesh).unwrap().into_inner();
    stage.shoot().check(0, stripes(10, 10));

    stage.despawn([shift, vertices]);
    let short = stage.spawn((ClBuffer::zeroed::<Vec3>(4), ClShared::mesh(mesh)));
    stage.refused(short, &["48 bytes", "4 vertices of 32 bytes", "Vertex_Normal"]);
}

#[derive(Resource, Default)]
struct Stamps(Vec<u32>);

fn no_frame_is_torn_or_lost(stage: &mut Stage) {
    const FRAMES: usize = 1000;
    let asset = stage.world().add_asset(ShaderBuffer::default());
    let buffer = stage.spawn((ClBuffer::zeroed::<u32>(1 << 18), ClShared::buffer(asset.clone())));
    let program = stage.program("kernel void stamp(global uint *data, uint frame) { data[get_global_id(0)] = frame; }");
    stage.spawn((
        ClKernel::new(program, "stamp").arg("data", buffer).arg("frame", ClArg::frame()),
        ClDispatch::over(buffer),
    ));
    stage.warm_up();

    stage.world().init_resource::<Stamps>();
    stage.world().spawn(Readback::buffer(asset)).observe(|seen: On<ReadbackComplete>, mut stamps: ResMut<Stamps>| {
        let bytes = &seen.data;
        assert!(
            bytes.len() == 4 << 18 && bytes[4..] == bytes[..bytes.len() - 4],
            "the renderer saw two stamps at once"
        );
        stamps.0.push(bytemuck::pod_read_unaligned(&bytes[..4]));
    });
    stage.frames(FRAMES);
    stage.until(|world| world.resource::<Stamps>().0.len() >= FRAMES);
    let mut stamps = stage.world().remove_resource::<Stamps>().unwrap().0;
    stamps.sort_unstable();
    assert!(
        stamps[0] > 0 && stamps[..FRAMES - 10].windows(2).all(|pair| pair[1] == pair[0] + 1),
        "a frame was repeated or left out"
    );
    stage.world().init_resource::<Stamps>();
}
