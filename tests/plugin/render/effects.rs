//! Billboards that turn, stretch, flip and fade, crowds of small ones, and ribbons, against the CPU.

use std::mem::offset_of;

use bevy::{camera::Viewport, prelude::*};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

use super::{
    billboards::{QUARTERS, texture},
    reference::{Lens, Scene},
    stage::{SIZE, Stage, Way, run},
};
use crate::{app::TestApp, compute::support::slow_source};

#[test]
fn on_vulkan() {
    run(module_path!(), "on_vulkan", Way::Vulkan, effects_match_the_cpu);
}

#[test]
fn on_gl() {
    run(module_path!(), "on_gl", Way::GlCopy, effects_match_the_cpu);
}

fn effects_match_the_cpu(stage: &mut Stage) {
    let texture = texture(stage);
    for lens in [Lens::Perspective, Lens::Flat] {
        let mut scene = Scene::new(stage, lens);
        billboards_take_their_shapes(stage, &scene, &texture);
        ribbons_join_their_positions(stage, &scene, &texture);
        if lens == Lens::Perspective {
            crowds_look_the_same(stage, &mut scene, &texture);
            soft_billboards_fade_before_the_wall(stage, &scene);
        }
        stage.despawn([scene.camera, scene.wall]);
    }
    ribbons_keep_their_width_through_turns(stage);
    mistakes_are_named(stage);
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Puff {
    position: Vec3,
    size: f32,
    velocity: Vec3,
    angle: f32,
    color: Vec3,
    frame: f32,
}

macro_rules! field {
    ($buffer:expr, $name:ident: $type:ty) => {
        ClField::new::<$type>($buffer, offset_of!(Puff, $name))
    };
}

#[derive(Clone, Copy, Default)]
struct Look {
    is_textured: bool,
    is_turned: bool,
    stretch: Option<f32>,
    is_flipped: bool,
    softness: f32,
}

impl Look {
    fn particles(self, buffer: Entity, texture: &Handle<Image>) -> ClParticles {
        let mut particles = ClParticles::billboards(field!(buffer, position: Vec3))
            .with_sizes(field!(buffer, size: f32))
            .with_colors(field!(buffer, color: Vec3))
            .with_softness(self.softness);
        particles.set_texture(self.is_textured.then(|| texture.clone()));
        if self.is_turned {
            particles = particles.with_rotations(field!(buffer, angle: f32));
        }
        if let Some(seconds) = self.stretch {
            particles = particles.with_stretch(field!(buffer, velocity: Vec3), seconds);
        }
        if self.is_flipped {
            particles = particles.with_flipbook(UVec2::splat(2), field!(buffer, frame: f32));
        }
        particles
    }

    /// The light that `puff`, which moves parallel to the wall, adds where its plane is seen at `point`.
    fn light(self, puff: &Puff, point: Vec3, is_before_wall: bool) -> Vec3 {
        let travel = puff.velocity.truncate() * self.stretch.unwrap_or(0.0);
        let (up, from_center) = (travel.normalize_or(Vec2::Y), (point - puff.position).truncate() + travel / 2.0);
        let offset = 2.0 * Vec2::new(from_center.perp_dot(up), from_center.dot(up))
            / Vec2::new(puff.size, puff.size + travel.length());
        let offset = Vec2::from_angle(if self.is_turned { -puff.angle } else { 0.0 }).rotate(offset);
        let quarter = match self.is_flipped {
            true => puff.frame.floor().rem_euclid(4.0) as usize,
            false => usize::from(offset.x > 0.0) + 2 * usize::from(offset.y < 0.0),
        };
        let color = match self.is_textured {
            true => QUARTERS[quarter] * f32::from(offset.abs().max_element() <= 1.0),
            false => Vec3::splat((1.0 - offset.length_squared()).max(0.0).powi(2)),
        };
        color * puff.color * if is_before_wall { (puff.position.z / self.softness).min(1.0) } else { 1.0 }
    }

    fn picture(self, scene: &Scene, puffs: &[Puff], size: UVec2) -> impl Fn(u32, u32) -> Vec3 + use<> {
        let index = move |x, y| (y * size.x + x) as usize;
        let mut pixels = Vec::from_iter((0..size.element_product()).map(|index| scene.background(index % size.x)));
        for puff in puffs {
            let (center, z) = (scene.pixel_of(puff.position), puff.position.z);
            let reach = puff.size + puff.velocity.length() * self.stretch.unwrap_or(0.0);
            let reach = scene.pixel_of(puff.position + Vec3::X * reach).x - center.x + 1.0;
            let (first, end) = ((center - reach).as_uvec2(), (center + reach).as_uvec2().min(size));
            for (x, y) in (first.y..end.y).flat_map(|y| (first.x..end.x).map(move |x| (x, y))) {
                if !scene.is_hidden(x, z) {
                    let point = scene.point_at(UVec2::new(x, y).as_vec2() + 0.5, z);
                    pixels[index(x, y)] += self.light(puff, point, x < size.x / 2);
                }
            }
        }
        move |x, y| pixels[index(x, y)]
    }
}

/// `count` puffs on both sides of the wall. `pixels` gives each one's width.
fn puffs(scene: &Scene, count: usize, pixels: impl Fn(usize) -> f32) -> Vec<Puff> {
    let mut random = fastrand::Rng::with_seed(17);
    let pixel_width = scene.point_at(Vec2::X, 0.0).x - scene.point_at(Vec2::ZERO, 0.0).x;
    let puff = |index| {
        let pixel = Vec2::new(random.f32(), random.f32()) * SIZE.as_vec2();
        let particle = scene.particle(&mut random, pixel, index % 3 == 0);
        let speed = if index % 5 == 0 { 0.0 } else { 30.0 * pixel_width * random.f32() };
        Puff {
            position: particle.position,
            color: particle.color.truncate(),
            size: pixels(index) * pixel_width,
            velocity: (Vec2::from_angle(7.0 * random.f32()) * speed).extend(0.0),
            angle: 200.0 * (random.f32() - 0.5),
            frame: 20.0 * (random.f32() - 0.5),
        }
    };
    (0..count).map(puff).collect()
}

fn billboards_take_their_shapes(stage: &mut Stage, scene: &Scene, texture: &Handle<Image>) {
    let puffs = puffs(scene, 31, |index| 6.0 + (index % 7) as f32);
    let buffer = stage.spawn(ClBuffer::from_slice(&puffs));
    let emitter = stage.spawn(());
    let textured = Look { is_textured: true, ..default() };
    let looks = [
        Look { is_turned: true, ..textured },
        Look { is_flipped: true, ..textured },
        Look { stretch: Some(0.5), ..default() },
        Look { stretch: Some(0.5), is_turned: true, ..textured },
    ];
    for look in looks {
        stage.world().entity_mut(emitter).insert(look.particles(buffer, texture));
        stage.warm_up();
        // The rasteriser rounds corners, which moves a hard edge past a few pixels' centres.
        stage.shoot().check(if look.is_textured { 25 } else { 0 }, look.picture(scene, &puffs, SIZE));
    }
    stage.get::<ClParticles>(emitter).set_stretch(1.0);
    stage.shoot().check(25, Look { stretch: Some(1.0), ..looks[3] }.picture(scene, &puffs, SIZE));
    stage.despawn([emitter, buffer]);
}

fn soft_billboards_fade_before_the_wall(stage: &mut Stage, scene: &Scene) {
    let (puffs, look) = (puffs(scene, 31, |_| 14.0), Look { softness: 2.0, ..default() });
    let buffer = stage.spawn(ClBuffer::from_slice(&puffs));
    let emitter = stage.spawn(look.particles(buffer, &default()));
    for msaa in [Msaa::Off, Msaa::Sample4] {
        stage.world().entity_mut(scene.camera).insert(msaa);
        stage.warm_up();
        let is_hard = msaa != Msaa::Off && stage.way == Way::GlCopy;
        stage.shoot().check(0, if is_hard { Look::default() } else { look }.picture(scene, &puffs, SIZE));
    }
    stage.get::<ClParticles>(emitter).set_softness(0.0);
    stage.warm_up();
    stage.shoot().check(0, Look::default().picture(scene, &puffs, SIZE));
    stage.despawn([emitter, buffer]);
}

/// So many that a compute shader draws the small ones, and the rasteriser only the others.
fn crowds_look_the_same(stage: &mut Stage, scene: &mut Scene, texture: &Handle<Image>) {
    let size = UVec2::new(80, 50);
    let viewport = Viewport { physical_position: UVec2::new(13, 7), physical_size: size, ..default() };
    stage.get::<Camera>(scene.camera).viewport = Some(viewport.clone());
    scene.measure(stage);
    let puffs = puffs(scene, 3001, |index| if index % 5 == 0 { 5.0 } else { 1.0 + (index % 4) as f32 / 2.0 });
    let [buffer, count] = [ClBuffer::from_slice(&puffs), ClBuffer::from_slice(&[2003u32])].map(|it| stage.spawn(it));
    let emitter = stage.spawn(());
    let flipped = Look { is_textured: true, is_flipped: true, is_turned: true, ..default() };
    for look in [Look { softness: 2.0, ..default() }, flipped] {
        stage.world().entity_mut(emitter).insert(look.particles(buffer, texture).with_count(count));
        stage.warm_up();
        stage.frames(2);
        let expected = look.picture(scene, &puffs[..2003], size);
        stage.shoot().check(if look.is_textured { 25 } else { 0 }, |x, y| {
            let inside = UVec2::new(x, y).wrapping_sub(viewport.physical_position);
            if inside.cmplt(size).all() { expected(inside.x, inside.y) } else { Vec3::ZERO }
        });
    }
    stage.get::<Camera>(scene.camera).viewport = None;
    scene.measure(stage);

    // Blending 16-bit floats one by one would lose most of the red. The green overflows its sum.
    let position = scene.point_at(Vec2::new(70.5, 20.5), 1.0);
    let size = scene.point_at(Vec2::new(71.5, 20.5), 1.0).x - position.x;
    let heap = [Puff { position, size, color: Vec3::new(1.0 / 1024.0, 4.0, 0.0), ..default() }; 16_400];
    stage.world().entity_mut(buffer).insert(ClBuffer::from_slice(&heap));
    stage.world().entity_mut(emitter).insert(Look::default().particles(buffer, texture));
    stage.warm_up();
    stage.frames(2);
    let seen = stage.shoot().at(70, 20);
    assert!((seen.x - 16.0).abs() < 0.1 && seen.y > 30_000.0, "{seen}");
    stage.despawn([emitter, buffer, count]);
}

fn ribbons_join_their_positions(stage: &mut Stage, scene: &Scene, texture: &Handle<Image>) {
    // Level strips of 67 positions, a pixel apart, from x = 20 to 86. The second is broken, and the
    // count ends the fifth halfway.
    const LEN: usize = 67;
    let pixel_width = scene.point_at(Vec2::X, 1.0).x - scene.point_at(Vec2::ZERO, 1.0).x;
    let point = |index: usize| {
        let (strip, step) = (index / LEN, index % LEN);
        let position = scene.point_at(Vec2::new(20.0 + step as f32, 10.0 + 10.0 * strip as f32), 1.0);
        let position = if (strip, step) == (1, 40) { Vec3::NAN } else { position };
        Puff { position, size: 6.0 * pixel_width, color: Vec3::splat(step as f32 / 66.0), ..default() }
    };
    let buffer = stage.spawn(ClBuffer::from_slice(&Vec::from_iter((0..5 * LEN).map(point))));
    let count = stage.spawn(ClBuffer::from_slice(&[4 * LEN as u32 + 31]));
    let ribbons = ClParticles::ribbons(field!(buffer, position: Vec3), LEN as u32)
        .with_sizes(field!(buffer, size: f32))
        .with_colors(field!(buffer, color: Vec3));
    let emitter = stage.spawn(());
    for (particles, is_textured, last) in
        [(ribbons.clone().with_texture(texture.clone()), true, 86), (ribbons.with_count(count), false, 50)]
    {
        stage.world().entity_mut(emitter).insert(particles);
        stage.warm_up();
        stage.shoot().check(0, |x, y| {
            let strip = (y.clamp(5, 54) - 5) / 10;
            let is_on = (20..if strip == 4 { last } else { 86 }).contains(&x) && !(strip == 1 && (59..61).contains(&x));
            let across =
                scene.across_level_strip(10.0 + 10.0 * strip as f32, y as f32 + 0.5, 1.0) / (3.0 * pixel_width);
            let color = match is_textured {
                true => QUARTERS[usize::from(x >= 53) + 2 * usize::from(across < 0.0)],
                false => Vec3::splat((1.0 - across * across).powi(2)),
            };
            scene.background(x) + color * (x as f32 - 19.5) / 66.0 * f32::from(is_on && across.abs() < 1.0)
        });
    }
    stage.despawn([emitter, buffer, count]);
}

fn ribbons_keep_their_width_through_turns(stage: &mut Stage) {
    const RADIUS: f32 = 4.0;
    // One unit is a pixel.
    let camera = stage.camera(Camera2d);
    let (start, turn) = (Vec2::new(-40.0, 0.0), Vec2::new(20.0, 0.0));
    let (buffer, white) = (stage.spawn(ClBuffer::zeroed::<Vec2>(4)), stage.world().add_asset(Image::default()));
    let ribbon = ClParticles::ribbons(buffer, 4).with_size(2.0 * RADIUS).with_texture(white);
    let ribbon = stage.spawn(ribbon.with_blend(ClBlend::Opaque));
    let turns = [(0, 15.0), (45, 20.0), (90, 400.0), (-115, 30.0), (130, 30.0), (-179, 50.0), (180, 60.0)];
    for (degrees, length) in turns {
        let end = turn + Vec2::from_angle((degrees as f32).to_radians()) * length;
        // A trail starts with its positions in one place.
        stage.get::<ClBuffer>(buffer).write(0, &[start, start, turn, end]).unwrap();
        stage.warm_up();
        let picture = stage.shoot();
        picture.check(0, |x, y| {
            let point = Vec2::new(x as f32 - 49.5, 29.5 - y as f32);
            // How far outside the rectangle of a leg it lies.
            let outside = |from: Vec2, to: Vec2| {
                let (along, offset) = ((to - from).normalize(), point - from.midpoint(to));
                (along.dot(offset).abs() - from.distance(to) / 2.0).max(along.perp_dot(offset).abs() - RADIUS)
            };
            match outside(start, turn).min(outside(turn, end)) {
                ..-0.1 => Vec3::ONE,
                0.1.. if point.distance(turn) > 2.0 * RADIUS => Vec3::ZERO,
                // On an edge, or at the joint.
                _ => picture.at(x, y),
            }
        });
    }
    stage.despawn([camera, ribbon, buffer]);
}

fn mistakes_are_named(stage: &mut Stage) {
    let [at, numbers] = [ClBuffer::zeroed::<Vec2>(3), ClBuffer::zeroed::<f32>(2)].map(|buffer| stage.spawn(buffer));
    let billboards = || ClParticles::billboards(at);
    let wrong = [
        (billboards().with_rotations(numbers), vec!["rotations", "2 elements, but 3"]),
        (billboards().with_stretch(numbers, 1.0), vec!["velocities", "`f32` is not `Vec2`"]),
        (billboards().with_stretch(at, f32::NAN), vec!["stretch is NaN"]),
        (billboards().with_flipbook(UVec2::ONE, at), vec!["frames", "is not `f32`"]),
        (billboards().with_flipbook(UVec2::X, numbers), vec!["from 1 to 2048"]),
        (billboards().with_softness(-1.0), vec!["softness is -1"]),
        (ClParticles::ribbons(at, 1), vec!["at least 2"]),
        (ClParticles::ribbons(at, 3).with_stretch(at, 1.0), vec!["`with_stretch` is only for"]),
        (ClParticles::points(at).with_lighting(true), vec!["neither lit nor soft"]),
        (ClParticles::canvas().with_blend(ClBlend::Opaque), vec!["a canvas is additive"]),
        (ClParticles::canvas().with_colors(at), vec!["reads no colours"]),
    ];
    for (particles, words) in wrong {
        let particles = stage.spawn(particles);
        stage.refused(particles, &words);
    }
}

#[test]
fn nothing_is_drawn_before_its_initialiser_has_run() {
    run(module_path!(), "nothing_is_drawn_before_its_initialiser_has_run", Way::Vulkan, |stage| {
        const PLACE: &str = "kernel void place(global float4 *at) { *at = (float4)(30, 0, -5, 0); }";
        stage.camera((Camera3d::default(), Projection::from(OrthographicProjection::default_3d())));
        let mesh = stage.world().add_asset::<Mesh>(Cuboid::from_length(8.0));
        let material = stage.world().add_asset::<StandardMaterial>(StandardMaterial { unlit: true, ..default() });
        let draw = |stage: &mut Stage, positions: Entity| {
            let behind = Transform::from_xyz(0.0, 0.0, -20.0);
            stage.spawn((ClParticles::billboards(positions).with_size(8.0), behind));
            stage.spawn((ClParticles::points(positions), behind));
            stage.spawn((ClInstances::new(mesh.clone(), material.clone(), positions), behind));
        };
        // An earlier effect, out of view, has had the programs built.
        let far = stage.spawn(ClBuffer::from_slice(&[Vec4::new(1e4, 0.0, 0.0, 0.0)]));
        draw(stage, far);
        stage.warm_up();

        let (program, finish) = slow_source(stage.world(), PLACE);
        let positions = stage.spawn(ClBuffer::zeroed::<Vec4>(1));
        stage.spawn((ClKernel::new(program, "place").arg("at", positions), ClDispatch::grid(1).once()));
        draw(stage, positions);
        for _ in 0..3 {
            stage.shoot().check(0, |_, _| Vec3::ZERO);
        }
        finish();
        stage.warm_up();
        let picture = stage.shoot();
        assert!(picture.at(80, 30).x > 0.5 && picture.at(50, 30) == Vec3::ZERO, "{:?}", picture.save());
    });
}
