//! The effects that need builds of their own.

use bevy_opencl::ClTypePlugin;

use super::support::*;

pub fn particles_bounce_rest_and_splash(app: &mut App) {
    app.spawn((ClCollider::from(Cuboid::new(100.0, 0.01, 100.0)), Transform::from_xyz(0.0, -0.005, 0.0)));
    app.spawn((ClCollider::from(Cuboid::new(2.0, 100.0, 100.0)).with_layers(2), Transform::from_xyz(21.0, 0.0, 0.0)));
    let drop = |app: &mut App, effect: ClEffect, frames: usize, seconds: f32| {
        let effect = ready(app, effect.with_gravity(Vec3::NEG_Y * 10.0));
        app.spawn((ClEmitter::burst(effect.clone(), 1), Transform::from_xyz(0.0, 5.0, 0.0)));
        app.update();
        play(app, frames, seconds);
        living(app, &effect)
    };
    // It lands after a second at a speed of 10, and is at the top of its bounce 0.4 seconds later.
    for frames in [1, 50] {
        let it = drop(app, lasting().with_bounce(0.4), frames, 1.4 / frames as f32)[0];
        assert_near(vec3(it.position.y, it.velocity.y, 0.0), vec3(0.8, 0.0, 0.0), 0.06);
    }

    let thrown = |speed: f32| lasting().with_cone(Dir3::X, 0.0).with_speed(speed);
    let splash = ready(app, lasting().with_cone(Dir3::Y, 0.0).with_speed(1.0));
    let sliding = thrown(8.0).with_friction(0.5).with_child(ClTrigger::Collision, splash.clone(), 3);
    // The landing takes 5 off its speed, and it slides 0.9 further.
    let it = drop(app, sliding, 12, 0.25)[0];
    assert_near(it.position, vec3(8.9, 0.0, 0.0), 0.1);
    assert!(it.position.y > 0.0 && it.velocity.length() < 1e-3, "{it:?}");
    let drops = living(app, &splash);
    assert_eq!(drops.len(), 3);
    assert_near(drops[0].position, vec3(8.0, 2.0, 0.0), 0.02);

    let bullet = thrown(5000.0).with_death_on_collision(true).with_child(ClTrigger::Collision, splash.clone(), 1);
    assert_eq!(drop(app, bullet.clone().with_collision_layers(1), 1, FRAME).len(), 1);
    assert_eq!(drop(app, bullet, 1, FRAME).len(), 0);
    let from_wall = *living(app, &splash).last().unwrap();
    assert_near(from_wall.position, vec3(20.0, 5.0, 0.0), 0.02);
    assert_near(from_wall.velocity, Vec3::NEG_X, 1e-3);
}

const HOMING: &str = "#include <bevy_opencl/effect.h>
typedef float Pull;
kernel void homing(BCL_EFFECT, global const Pull *pull) {
    bcl_particle it = bcl_begin();
    if (it.is_newborn) {
        it.fields.home = it.position;
        it.position.x += 1;
    }
    while (bcl_step(&it)) {
        it.velocity += (it.fields.home - it.position) * *pull * it.dt;
        it.fields.steps++;
        it.size = it.fields.steps > 0 ? it.fields.home.y : -1;
        if (it.fields.home.y == 1 && it.age > 0.5f) bcl_kill(&it);
    }
}";

pub fn a_kernel_adds_to_birth_and_step(app: &mut App) {
    let pull = app.spawn(ClBuffer::from_slice(&[std::f32::consts::PI.powi(2)]));
    ClTypePlugin::default().bind("Pull", pull).build(app);
    let effect = lasting().with_field("uint", "steps").with_field("float3", "home");
    let program = app.program(HOMING);
    let effect = ready(app, effect.with_kernel(program, "homing"));
    for height in [1.0, 2.0] {
        app.spawn((ClEmitter::burst(effect.clone(), 70), Transform::from_xyz(0.0, height, 0.0)));
    }
    app.update();
    // Half a swing. The first burst dies on the way, so the fields of the second have to move with it.
    play(app, 4, 0.25);
    let all = living(app, &effect);
    assert_eq!(all.len(), 70);
    for it in all {
        assert_near(it.position.with_z(it.size), vec3(-1.0, 2.0, 2.0), 0.02);
    }
}
