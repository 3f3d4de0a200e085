//! Shapes, forces and curves, against their formulas.

use bevy::math::bounding::{Aabb3d, BoundingSphere};

use super::support::*;

/// The particles of a burst at `place`, so many frames after their birth.
fn after(app: &mut App, effect: ClEffect, count: u32, place: Vec3, (frames, seconds): (usize, f32)) -> Vec<ClParticle> {
    let effect = ready(app, effect);
    app.spawn((ClEmitter::burst(effect.clone(), count), Transform::from_translation(place)));
    app.update();
    play(app, frames, seconds);
    living(app, &effect)
}

pub fn forces_match_their_formulas(app: &mut App) {
    let thrown = || lasting().with_cone(Dir3::X, 0.0).with_speed(4.0);
    let (gravity, left) = (Vec3::NEG_Y * 10.0, (-2.0f32).exp());
    for frames in [(1, 1.0), (64, FRAME)] {
        let it = after(app, thrown().with_gravity(gravity).with_drag(2.0), 1, Vec3::ZERO, frames)[0];
        assert_near(it.velocity, Vec3::X * 4.0 * left + gravity / 2.0 * (1.0 - left), 1e-3);
        assert_near(it.position, (Vec3::X * 4.0 - gravity / 2.0) * (1.0 - left) / 2.0 + gravity / 2.0, 1e-3);
    }
    // At this pull the orbit is a circle.
    let it = after(app, thrown().with_attractor(Vec3::ZERO, 8.0, f32::INFINITY), 1, Vec3::Y * 2.0, (4, 1.0))[0];
    assert!((it.position.length() - 2.0).abs() < 0.01, "{it:?}");
    let it = after(app, lasting().with_vortex(Vec3::ZERO, Dir3::Z, 8.0, 4.0), 1, Vec3::X * 2.0, (1, FRAME))[0];
    assert_near(it.velocity, Vec3::Y * 4.0 * FRAME, 1e-4);

    let flat = lasting().with_2d(true).with_speed(1.0).with_turbulence(5.0, 1.0);
    let all = after(app, flat, 100, Vec3::Z, (2, 0.25));
    assert!(all.iter().all(|it| it.position.z == 1.0) && all.iter().any(|it| (it.velocity.length() - 1.0).abs() > 0.1));

    let below = Aabb3d { min: Vec3A::NEG_INFINITY, max: Vec3A::new(f32::INFINITY, 0.0, f32::INFINITY) };
    let zoned = lasting().with_shape(Sphere::new(2.0)).with_kill_zone(below);
    let zoned = zoned.with_kill_zone(ClZone::outside(BoundingSphere::new(Vec3::ZERO, 1.0)));
    let all = after(app, zoned, 8000, Vec3::ZERO, (1, FRAME));
    assert!((400..600).contains(&all.len()) && all.iter().all(|it| it.position.y > 0.0 && it.position.length() <= 1.0));
}

pub fn particles_start_in_their_shapes(app: &mut App) {
    let torus = app.world_mut().add_asset(Mesh::from(Torus { minor_radius: 1.0, major_radius: 2.0 }));
    let from_ring = |at: Vec3| (at.xz().length() - 2.0).hypot(at.y);
    // Each has a measure that is 1 on its surface, and the mean of that measure.
    let cases: [(ClEffect, fn(Vec3) -> f32, f32); 9] = [
        (lasting().with_shape(Sphere::new(1.0)), Vec3::length, 0.75),
        (lasting().with_surface(Sphere::new(1.0)), Vec3::length, 1.0),
        (lasting().with_shape(Cuboid::new(2.0, 4.0, 6.0)), |at| (at / vec3(1.0, 2.0, 3.0)).abs().max_element(), 0.75),
        (lasting().with_shape(Circle::new(1.0)), |at| at.length() + 9.0 * at.z.abs(), 2.0 / 3.0),
        (lasting().with_shape(Cylinder::new(1.0, 2.0)), |at| at.xz().length().max(at.y.abs()), 0.75),
        (lasting().with_shape(Rectangle::new(2.0, 2.0)), |at| at.abs().max_element(), 2.0 / 3.0),
        (lasting().with_surface(Rectangle::new(2.0, 2.0)), |at| at.abs().max_element(), 1.0),
        (lasting().with_shape(torus.clone()), from_ring, 2.0 / 3.0),
        (lasting().with_surface(torus), from_ring, 1.0),
    ];
    for (index, (effect, measure, expected)) in cases.into_iter().enumerate() {
        let all = after(app, effect.outward().with_speed(2.0), 2000, Vec3::ZERO, (0, 0.0));
        let mean = all.iter().map(|it| measure(it.position)).sum::<f32>() / 2000.0;
        assert!((mean - expected).abs() < 0.02, "case {index} has a mean of {mean}");
        assert_near(all.iter().map(ClParticle::position).sum::<Vec3>() / 2000.0, Vec3::ZERO, 0.15);
        for it in all {
            assert!(measure(it.position) < 1.07, "case {index} has {it:?}");
            assert_near(it.velocity, 2.0 * it.position.normalize(), 1e-3);
        }
    }
    let all = after(app, lasting().with_cone(Dir3::NEG_Z, 0.3).with_speed(1.0..=2.0), 500, Vec3::ZERO, (0, 0.0));
    let widest = all.iter().map(|it| it.velocity.angle_between(Vec3::NEG_Z)).fold(0.0, f32::max);
    assert!((0.29..0.301).contains(&widest) && all.iter().all(|it| (0.999..2.001).contains(&it.velocity.length())));
}

pub fn particles_follow_their_curves_and_edits(app: &mut App) {
    let effect = ClEffect::default()
        .with_size(2.0)
        .with_sizes([(0.5, 1.0), (1.0, 3.0)])
        .with_colors([(0.0, LinearRgba::RED), (0.5, LinearRgba::GREEN), (0.75, LinearRgba::BLUE)])
        .with_spin(2.0)
        .with_flipbook(UVec2::new(4, 2));
    let effect = ready(app, effect);
    app.spawn(ClEmitter::burst(effect.clone(), 1));
    app.update();
    play(app, 1, 0.25);
    let it = living(app, &effect)[0];
    assert_near(vec3(it.size, it.angle, it.frame), vec3(2.0, 0.5, 2.0), 1e-4);
    assert_near(it.color.to_vec3(), vec3(0.5, 0.5, 0.0), 1e-4);

    // No frame is lost to a build.
    edit(app, &effect, |it| it.with_gravity(Vec3::X * 2.0).with_size(4.0));
    play(app, 5, 0.125);
    let it = living(app, &effect)[0];
    assert_near(vec3(it.size, it.velocity.x, it.age), vec3(10.0, 1.25, 0.875), 1e-4);
    assert_eq!(it.color, LinearRgba::BLUE);

    let varied = lasting().with_color_range(LinearRgba::RED, LinearRgba::GREEN).with_frames(3.0, 0.0);
    let all = after(app, varied.with_flipbook(UVec2::new(4, 2)), 100, Vec3::ZERO, (0, 0.0));
    assert!(all.iter().all(|it| (it.color.red + it.color.green - 1.0).abs() < 1e-4 && it.frame == 3.0));
    assert!(all.iter().any(|it| it.color.red < 0.3) && all.iter().any(|it| it.color.red > 0.7));
    assert_ne!(all[0].seed, all[1].seed);
}

pub fn local_particles_follow_their_emitter(app: &mut App) {
    let effect = ready(app, lasting().with_local_space(true).with_cone(Dir3::X, 0.0).with_speed(1.0));
    let parent = app.spawn(Transform::IDENTITY);
    let emitter = app.spawn((ClEmitter::burst(effect.clone(), 1), ChildOf(parent)));
    app.update();
    play(app, 1, 0.5);
    let turn = Quat::from_rotation_z(std::f32::consts::FRAC_PI_2);
    app.insert(parent, Transform::from_xyz(5.0, 0.0, 0.0).with_rotation(turn).with_scale(Vec3::splat(2.0)));
    play(app, 1, 0.5);
    app.despawn([emitter]);
    play(app, 2, 0.25);
    let it = living(app, &effect)[0];
    assert_near(it.position, vec3(5.0, 3.0, 0.0), 1e-4);
    assert!((it.size - 2.0).abs() < 1e-4);
}
