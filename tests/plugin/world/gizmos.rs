//! The lines that the gizmos hand to Bevy.

use bevy_gizmos::{GizmoAsset, GizmoPlugin, config::GizmoConfigStore};
use bevy_opencl::ClWorldGizmos;

use super::support::*;

fn lines(world: &World) -> Vec<Vec3> {
    let all = world.resource::<Assets<GizmoAsset>>().iter();
    all.flat_map(|(_, gizmo)| gizmo.buffer().buffer().list_positions.clone()).collect()
}

#[test]
fn gizmos_show_colliders_and_fields_while_those_exist() {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, assets(), plugin(), GizmoPlugin, ClWorldGizmosPlugin));
    start(&mut app);
    let cube = app.spawn((ClCollider::from(Cuboid::new(2.0, 4.0, 6.0)), Transform::from_xyz(50.0, 0.0, 0.0)));
    app.frames(2);
    let corners = lines(app.world());
    assert_eq!(corners.len(), 12 * 3 * 2);
    assert!(corners.iter().all(|corner| (corner - Vec3::X * 50.0).abs() == vec3(1.0, 2.0, 3.0)));

    app.despawn([cube]);
    let goals = app.spawn(ClBuffer::from_slice(&[vec2(0.5, 0.5)]));
    let field = app.spawn(ClFlowField::new(goals, Rect::new(0.0, 0.0, 2.0, 1.0), 1.0).on_ground(3.0));
    app.until(|world| lines(world).len() == 4);
    assert!(lines(app.world())[2..].iter().zip([1.5, 0.8]).all(|(end, x)| end.distance(vec3(x, 3.0, 0.5)) < 1e-5));

    let show = |app: &mut App, colliders, flow_fields| {
        let mut store = app.world_mut().resource_mut::<GizmoConfigStore>();
        *store.config_mut::<ClWorldGizmos>().1 = ClWorldGizmos { colliders, flow_fields };
    };
    show(&mut app, Some(Color::WHITE), None);
    app.until(|world| lines(world).is_empty());
    show(&mut app, None, Some(Color::WHITE));
    app.until(|world| lines(world).len() == 4);
    app.despawn([field]);
    app.frames(4);
    assert_eq!(lines(app.world()), []);
    app.assert_no_failures();
}
