//! The demo's physics.

use bevy::prelude::*;
use bevy_opencl::prelude::*;

use crate::app::{TestApp, app};

#[test]
fn the_step_gives_the_known_answers() {
    let mut app = app();
    let program = app.world().resource::<AssetServer>().load("particles.cl");
    // The second particle is right under the mouse.
    let motion = app.spawn(ClBuffer::from_slice(&[Vec4::new(100.0, 0.0, 0.0, 0.0), Vec4::ZERO]));
    let look = app.spawn(ClBuffer::from_slice(&[Vec4::new(0.0, 0.0, 0.0, 0.5); 2]));
    let kernel = ClKernel::new(program, "advance")
        .arg("motion", motion)
        .arg("look", look)
        .arg("mouse", Vec2::ZERO)
        .arg("mouse_weight", 0f32)
        .arg("mass_factor", 2f32)
        .arg("speed_factor", 2f32)
        .arg("bounds", Vec2::MAX);
    let kernel = app.spawn((kernel, ClDispatch::over(motion).on_request()));
    app.settle();
    let step = |app: &mut App| {
        app.get::<ClDispatch>(kernel).request();
        app.read::<Vec4>(motion)
    };
    for (x, speed) in [(100.0, -0.035), (99.93, -0.0595)] {
        let moved = step(&mut app)[0];
        assert!(moved.abs_diff_eq(Vec4::new(x, 0.0, speed, 0.0), 1e-5), "{moved}");
    }

    app.get::<ClKernel>(kernel).set_arg("mouse_weight", 0.7f32);
    let moved = step(&mut app);
    assert!((moved[0].z - 0.7 * (-0.0595 - 0.0005 * 99.93 - 140.0 / 99.93)).abs() < 1e-4, "{moved:?}");
    assert_eq!(moved[1], Vec4::ZERO);
    // Three steps of 2% toward a blue.
    assert!((app.read::<Vec4>(look)[1].z - (1.0 - 0.98f32.powi(3))).abs() < 1e-5);
}
