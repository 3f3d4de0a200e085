//! What `world.h` answers.

use bevy::{
    asset::RenderAssetUsages,
    ecs::entity_disabling::Disabled,
    math::{DAffine3, DVec3},
    mesh::PrimitiveTopology,
};
use fastrand::Rng;

use super::{reference::Part, support::*};

/// What a collider should be, before its transform.
enum Form {
    Triangles(Vec<[Vec3; 3]>),
    Capsule(Capsule3d),
    Outline(Vec<Vec2>),
    Circle(f32),
}

fn triangles(mesh: impl Into<Mesh>) -> Form {
    Form::Triangles(mesh.into().triangles().unwrap().map(|triangle| triangle.vertices).collect())
}

fn turned(random: &mut Rng) -> Transform {
    Transform::from_translation(scatter(random, 9.0)).with_rotation(Quat::from_scaled_axis(scatter(random, 3.0)))
}

fn spawn_collider(app: &mut App, random: &mut Rng, kind: usize, ring: &(Handle<Mesh>, Mesh)) -> (Entity, Form) {
    let mirror = if random.bool() { -1.0 } else { 1.0 };
    let stretched = turned(random).with_scale((scatter(random, 1.0) + 1.3) * mirror);
    let even = turned(random).with_scale(Vec3::splat(mirror * (0.5 + random.f32())));
    let flat = even.with_rotation(Quat::from_rotation_z(6.0 * random.f32()));
    let (cuboid, capsule) = (Cuboid::from_size(scatter(random, 1.0) + 2.0), Capsule3d::new(0.7, 2.0));
    let (cone, corners) = (Cone::new(1.0, 2.0), [Vec2::ZERO, Vec2::X, vec2(0.3, 1.5)]);
    let (collider, transform, form) = match kind % 11 {
        0 | 1 => (ClCollider::from_mesh(ring.0.clone()), stretched, triangles(ring.1.clone())),
        2 | 3 => (cuboid.into(), stretched, triangles(cuboid)),
        4 => (capsule.into(), even, Form::Capsule(capsule)),
        5 => (Sphere::new(2.5).into(), even, Form::Capsule(Capsule3d::new(2.5, 0.0))),
        6 if kind == 6 => (Sphere::new(1.0).into(), stretched, triangles(Sphere::new(1.0))),
        6 => (cone.into(), stretched, triangles(cone)),
        7 => {
            let heights = Vec::from_iter((0..25).map(|_| random.f32()));
            let mut plane = Plane3d::default().mesh().size(6.0, 4.0).subdivisions(3).build();
            let places = plane.attribute(Mesh::ATTRIBUTE_POSITION).unwrap().as_float3().unwrap();
            let raised = Vec::from_iter(places.iter().zip(&heights).map(|([x, _, z], y)| [*x, *y, *z]));
            plane.insert_attribute(Mesh::ATTRIBUTE_POSITION, raised);
            (ClCollider::heights(vec2(6.0, 4.0), 5, heights), stretched, triangles(plane))
        }
        8 => {
            let outline = vec![vec2(-1.0, -0.2), vec2(1.0, -0.2), vec2(1.0, 0.2), vec2(-1.0, 0.2)];
            (Rectangle::new(2.0, 0.4).into(), flat.with_scale(stretched.scale), Form::Outline(outline))
        }
        9 => (Triangle2d { vertices: corners }.into(), flat, Form::Outline(corners.to_vec())),
        _ => (Circle::new(0.6).into(), flat, Form::Circle(0.6)),
    };
    let entity = app.spawn((collider.with_layers(random.u32(1..4)), transform));
    if kind % 11 == 1 || kind % 11 == 3 {
        // A stretched parent shears it.
        let parent = app.spawn(Transform::from_scale(vec3(1.6, 0.5, 1.0)));
        app.insert(entity, ChildOf(parent));
    }
    (entity, form)
}

/// The parts of the enabled colliders that are in `layers`.
fn parts(app: &App, scene: &[(Entity, Form)], layers: u32) -> Vec<(Entity, Part)> {
    let (mut parts, tall) = (Vec::new(), DVec3::Z * 1e3);
    for (entity, form) in scene {
        let it = app.world().entity(*entity);
        if it.contains::<Disabled>() || it.get::<ClCollider>().unwrap().layers() & layers == 0 {
            continue;
        }
        let transform = DAffine3::from_mat4(it.get::<GlobalTransform>().unwrap().to_matrix().as_dmat4());
        let (place, scale) = (|point: Vec3| transform.transform_point3(point.as_dvec3()), transform.x_axis.length());
        let mut add = |part| parts.push((*entity, part));
        match form {
            Form::Triangles(all) => {
                for triangle in all {
                    add(Part::Triangle(triangle.map(place)));
                }
            }
            Form::Capsule(Capsule3d { radius, half_length }) => {
                let ends = [-half_length, *half_length].map(|y| place(Vec3::Y * y));
                add(Part::Capsule(ends, f64::from(*radius) * scale));
            }
            Form::Circle(radius) => {
                add(Part::Capsule([-tall, tall].map(|z| place(Vec3::ZERO) + z), f64::from(*radius) * scale));
            }
            Form::Outline(corners) => {
                for (a, b) in corners.iter().zip(corners.iter().cycle().skip(1)) {
                    let (a, b) = (place(a.extend(0.0)), place(b.extend(0.0)));
                    add(Part::Triangle([a - tall, b - tall, b + tall]));
                    add(Part::Triangle([a - tall, b + tall, a + tall]));
                }
            }
        }
    }
    parts
}

fn check_scene(app: &mut App, scene: &[(Entity, Form)], random: &mut Rng, layers: u32) {
    const TOLERANCE: f64 = 2e-4;
    let questions = Vec::from_iter((0..61).map(|index| {
        let (origin, limit) = (scatter(random, 11.0), if index % 3 == 0 { 4.0 * random.f32() } else { 100.0 });
        let direction = if index % 7 == 0 { Vec3::AXES[index % 3] } else { scatter(random, 6.0) - origin };
        Question { origin, radius: 0.05 + 0.5 * random.f32(), direction, limit }
    }));
    let [rays, spheres, points] =
        ["rays", "spheres", "points"].map(|name| ask_with(app, query(app, name).arg("layers", layers), &questions));
    let (parts, mut hits) = (parts(app, scene, layers), 0);
    for (index, question) in questions.iter().enumerate() {
        let (origin, direction) = (question.origin.as_dvec3(), question.direction.as_dvec3().normalize());
        let least =
            |measure: &dyn Fn(Part) -> f64| parts.iter().map(|(_, part)| measure(*part)).fold(f64::INFINITY, f64::min);
        let within_limit = |way: f64| if way > question.limit.into() { f64::INFINITY } else { way };
        let cast = |radius| within_limit(least(&|part| part.cast(origin, direction, radius)));
        let check = |name: &str, answer: Answer, [low, high]: [f64; 2]| {
            let (found, story) = (f64::from(answer.distance), format!("{name}: {question:?} gave {answer:?}"));
            assert!(found >= low - TOLERANCE && found <= high + TOLERANCE, "{story}, not {low} to {high}");
            assert_eq!(answer.entity.is_none(), found.is_infinite(), "{story}");
            if found.is_finite() {
                // The point is on that entity, and the normal is that of one of its parts there.
                let (point, normal) = (answer.point.as_dvec3(), answer.normal.as_dvec3());
                let fits =
                    |part: &Part| part.distance(point) < TOLERANCE && part.distance(point + 0.1 * normal) > 0.0995;
                assert!(parts.iter().any(|(entity, part)| *entity == answer.entity.get() && fits(part)), "{story}");
                assert!(answer.normal.is_normalized() && normal.dot(origin - point) > 0.0, "{story}");
            }
        };
        let (room, radius) = (least(&|part| part.distance(origin)), f64::from(question.radius));
        check("closest point", points[index], [within_limit(room); 2]);
        check("ray", rays[index], [cast(0.0); 2]);
        assert_eq!(rays[index].any_hit == 1.0, rays[index].distance.is_finite());
        if room > radius + TOLERANCE {
            check("sphere", spheres[index], [cast(radius + TOLERANCE), cast(radius - TOLERANCE)]);
            hits += usize::from(spheres[index].distance.is_finite());
        }
    }
    assert!(hits > 8, "only {hits} spheres hit");
}

#[test]
fn queries_agree_with_brute_force_while_the_scene_changes() {
    let (mut app, mut random) = (world_app(), Rng::with_seed(1));
    let ring = Torus::new(0.8, 2.0).mesh().minor_resolution(4).major_resolution(7).build();
    let ring = (add_mesh(&mut app, ring.clone()), ring);
    let mut scene = Vec::from_iter((0..33).map(|kind| spawn_collider(&mut app, &mut random, kind, &ring)));
    for layers in [u32::MAX, 1, 2, u32::MAX] {
        check_scene(&mut app, &scene, &mut random, layers);
        for _ in 0..60 {
            let index = random.usize(..scene.len());
            let entity = scene[index].0;
            match random.u32(..10) {
                0 => {
                    app.despawn([entity]);
                    let kind = random.usize(11..22);
                    scene[index] = spawn_collider(&mut app, &mut random, kind, &ring);
                }
                1 => app.insert(entity, Disabled),
                2..5 => {
                    // Bevy does not propagate the transform of a disabled entity.
                    app.world_mut().entity_mut(entity).remove::<Disabled>();
                    app.get::<Transform>(entity).set_changed();
                }
                5..8 => app.get::<Transform>(entity).translation += scatter(&mut random, 0.2),
                _ => app.get::<Transform>(entity).translation = scatter(&mut random, 9.0),
            }
            if random.u32(..6) == 0 {
                app.update();
            }
        }
    }
    app.assert_no_failures();
}

#[test]
fn no_ray_leaks_between_the_triangles_of_a_closed_mesh() {
    let (mut app, mut random) = (world_app(), Rng::with_seed(2));
    let ball = Sphere::new(1.0).mesh().ico(3).unwrap();
    let collider = ClCollider::from_mesh(add_mesh(&mut app, ball.clone()));
    let entity = app.spawn(collider);
    let far = turned(&mut random).with_translation(vec3(900.0, -40.0, 7.0)).with_scale(vec3(0.3, 11.0, 2.0));
    for transform in [Transform::IDENTITY, far] {
        app.insert(entity, transform);
        let mut questions = Vec::new();
        for Triangle3d { vertices: [a, b, c] } in ball.triangles().unwrap() {
            for target in [a, b, c, a.midpoint(b), b.lerp(c, random.f32()), c.lerp(a, random.f32())] {
                for origin in [Vec3::ZERO, scatter(&mut random, 0.5)].map(|origin| transform * origin) {
                    questions.push(ray(origin, transform * target - origin));
                }
            }
        }
        for (question, answer) in questions.iter().zip(ask(&mut app, "rays", &questions)) {
            let is_right = (answer.distance - question.direction.length()).abs() < 0.02 && answer.any_hit == 1.0;
            assert!(is_right, "{question:?} gave {answer:?}");
        }
    }
}

#[test]
fn a_sphere_slides_along_walls_and_passes_through_none() {
    let (mut app, mut random) = (world_app(), Rng::with_seed(3));
    let floor = app.spawn(ClCollider::from(Plane3d::new(Vec3::Y, Vec2::splat(1000.0))));
    let wall = app.spawn((ClCollider::from(Cuboid::new(0.0, 40.0, 40.0)), Transform::from_xyz(5.0, 0.0, 0.0)));
    let go = |origin, direction| Question { radius: 0.5, ..ray(origin, direction) };
    let cases = [
        (go(vec3(0.0, 2.0, 0.0), Vec3::X), vec3(1.0, 2.0, 0.0), Entity::PLACEHOLDER),
        (go(vec3(0.0, 2.0, 0.0), Vec3::X * 1e4), vec3(4.5, 2.0, 0.0), wall),
        (go(vec3(-4.0, 0.5, -1.0), vec3(6.0, -1.0, 0.0)), vec3(2.0, 0.5, -1.0), floor),
        (go(vec3(0.0, 1.0, 0.0), vec3(9.0, -4.0, 3.0)), vec3(4.5, 0.5, 3.0), wall),
        (go(vec3(0.0, 0.1, 0.0), Vec3::ZERO), vec3(0.0, 0.5, 0.0), floor),
        (go(vec3(-3.0, 0.001, 7.0), Vec3::ZERO), vec3(-3.0, 0.5, 7.0), floor),
    ];
    for (answer, (question, end, entity)) in ask(&mut app, "slides", &cases.map(|case| case.0)).iter().zip(cases) {
        assert!(answer.point.distance(end) < 0.02 && answer.entity.get() == entity, "{question:?} gave {answer:?}");
    }
    let overlapping = [Vec3::NEG_Y, Vec3::Y].map(|direction| go(vec3(0.0, 0.3, 9.0), direction));
    assert_eq!(
        Vec::from_iter(ask(&mut app, "spheres", &overlapping).iter().map(|it| it.distance)),
        [0.0, f32::INFINITY]
    );

    // Fast spheres of any size, in a closed room with sharp corners, in a hollow ball, and among others.
    app.despawn([floor, wall]);
    let room =
        Tetrahedron::new(vec3(9.0, 9.0, 9.0), vec3(9.0, -9.0, -9.0), vec3(-9.0, 9.0, -9.0), vec3(-9.0, -9.0, 9.0));
    let centre = vec3(300.0, 20.0, -100.0);
    app.spawn((ClCollider::from(room), Transform::from_translation(centre)));
    app.spawn((ClCollider::from(Sphere::new(11.0)), Transform::from_translation(centre)));
    app.spawn((ClCollider::from(Sphere::new(1.0)), Transform::from_translation(centre + Vec3::X * 4.0)));
    let mut movers = Vec::from_iter(
        (0..64).map(|index| Question { radius: [0.0, 1e-3, 0.1, 1.0][index % 4], ..ray(centre, Vec3::ZERO) }),
    );
    for _ in 0..12 {
        for mover in &mut movers {
            let speed = [0.5, 20.0, 3000.0][random.usize(..3)];
            mover.direction = scatter(&mut random, speed);
        }
        for (answer, mover) in ask(&mut app, "slides", &movers).iter().zip(&mut movers) {
            let place = answer.point - centre;
            let walls = room.vertices.map(|corner| (place + corner / 3.0).dot(corner.normalize()));
            let room = walls.into_iter().fold(11.0 - place.length(), f32::min).min(place.distance(Vec3::X * 4.0) - 1.0);
            assert!(room >= 0.999 * mover.radius - 1e-4, "{mover:?} gave {answer:?}, with room for {room}");
            mover.origin = answer.point;
        }
    }
    assert!(movers.iter().filter(|mover| mover.origin.distance(centre) > 3.0).count() > 32);
}

#[test]
fn a_sphere_that_is_squeezed_between_2d_walls_keeps_its_depth() {
    let mut app = world_app();
    for y in [-0.495, 0.495] {
        app.spawn(ClCollider::from(Segment2d::new(vec2(-2.0, y), vec2(2.0, y))));
    }
    let go = |step: i32| Question { radius: 0.5, ..ray(vec3(0.05 * step as f32, 0.0, 3.0), Vec3::X * 0.3) };
    for answer in ask(&mut app, "slides", &Vec::from_iter((-16..16).map(go))) {
        assert_eq!((answer.point.z, answer.normal.z), (3.0, 0.0), "{answer:?}");
    }
}

#[test]
fn a_sphere_goes_along_a_corridor_of_its_own_width() {
    let mut app = world_app();
    for y in [-0.5, 0.5] {
        app.spawn(ClCollider::from(Segment2d::new(vec2(-2.0, y), vec2(2.0, y))));
    }
    let walker = Question { radius: 0.5, ..ray(Vec3::NEG_X, 2.0 * Vec3::X) };
    let end = ask(&mut app, "slides", &[walker])[0].point;
    assert!(end.distance(Vec3::X) < 0.01, "{end}");
}

#[test]
fn trees_that_would_be_deep_lose_nothing() {
    let mut app = world_app();
    // Each of these triangles pairs with all the smaller ones together. One is there a thousand times.
    let sizes = Vec::from_iter((0..70).map(|power| 1.4f32.powi(power)));
    let fin = |size: &f32| [vec3(1.0, 0.0, -0.1), vec3(1.3, 0.0, 0.0), vec3(1.0, 0.0, 0.1)].map(|it| it * *size);
    let fins = add_mesh(&mut app, mesh_of(sizes.iter().chain(&[1.0; 1000]).flat_map(fin).collect()));
    app.spawn(ClCollider::from_mesh(fins));
    let row = Vec::from_iter((0..211).map(|index| {
        app.update();
        app.spawn((ClCollider::from(Sphere::new(0.4)), Transform::from_xyz(-1.0 - index as f32, 0.0, 0.0)))
    }));
    let down = |x: f32| ray(vec3(x, 1.0, 0.0), Vec3::NEG_Y);
    for answer in ask(&mut app, "rays", &Vec::from_iter(sizes.iter().map(|size| down(1.1 * size)))) {
        assert_near(answer.distance, 1.0);
    }
    let found = ask(&mut app, "rays", &Vec::from_iter((0..211).map(|index| down(-1.0 - index as f32))));
    assert_eq!(Vec::from_iter(found.iter().map(|answer| answer.entity.get())), row);
}

#[test]
fn bad_input_gives_a_miss_or_one_failure() {
    let mut app = world_app();
    assert_eq!(drop_at(&mut app, 0.0), f32::INFINITY);

    let cube = || ClCollider::from(Cuboid::default());
    for scale in [Vec3::ZERO, Vec3::NAN, Vec3::INFINITY, Vec3::splat(1e30), Vec3::splat(1e-42)] {
        app.spawn((cube(), Transform::from_scale(scale)));
        app.spawn((ClCollider::from(Sphere::new(1.0)), Transform::from_scale(scale).with_translation(Vec3::X)));
    }
    app.spawn((cube(), Transform::from_translation(Vec3::NAN)));
    app.spawn(ClCollider::from(Sphere::new(f32::NAN)));
    app.spawn(ClCollider::from(Cuboid::new(1.0, f32::NAN, 1.0)));
    app.spawn(ClCollider::from(Circle::new(-1.0)));
    app.spawn(ClCollider::from(Polyline2d { vertices: Vec::new() }));
    app.spawn(ClCollider::heights(Vec2::ONE, 2, [f32::NAN; 4]));
    let good = [vec3(19.0, 0.0, -1.0), vec3(21.0, 0.0, -1.0), vec3(20.0, 0.0, 1.0)];
    let mixed = [[Vec3::ZERO; 3], [Vec3::NEG_X, Vec3::ZERO, Vec3::X], [Vec3::NAN, Vec3::X, Vec3::Z], good];
    for corners in [mixed.concat(), Vec::new()] {
        let mesh = add_mesh(&mut app, mesh_of(corners));
        app.spawn(ClCollider::from_mesh(mesh));
    }
    assert_eq!((drop_at(&mut app, 0.0), drop_at(&mut app, 20.0)), (f32::INFINITY, 10.0));
    app.assert_no_failures();

    let down = Question { radius: 0.1, ..ray(vec3(20.0, 1.0, 0.0), Vec3::NEG_Y) };
    let questions = [
        Question { origin: Vec3::NAN, ..down },
        Question { origin: down.origin.with_y(f32::INFINITY), ..down },
        Question { limit: f32::NAN, ..down },
        Question { limit: -1.0, ..down },
        Question { direction: Vec3::NAN, ..down },
        Question { direction: Vec3::ZERO, ..down },
        Question { radius: f32::NAN, ..down },
    ];
    for (name, count) in [("points", 4), ("rays", 6), ("spheres", 7)] {
        for answer in ask(&mut app, name, &questions[..count]) {
            assert!(answer.distance == f32::INFINITY && answer.entity.is_none(), "{name}: {answer:?}");
        }
    }

    let mut drawn_only = Mesh::from(Cuboid::default());
    drawn_only.asset_usage = RenderAssetUsages::RENDER_WORLD;
    let points = Mesh::new(PrimitiveTopology::PointList, default());
    let refused = [
        (ClCollider::from_mesh(add_mesh(&mut app, drawn_only)), "MAIN_WORLD"),
        (ClCollider::from_mesh(add_mesh(&mut app, points.clone())), "ATTRIBUTE_POSITION"),
        (
            ClCollider::from_mesh(add_mesh(
                &mut app,
                points.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, good.to_vec()),
            )),
            "PointList",
        ),
        (ClCollider::heights(Vec2::ONE, 3, [0.0; 7]), "7 heights in 3 columns"),
        (ClCollider::mesh(), "no `Mesh3d`"),
    ];
    for (collider, words) in refused {
        let entity = app.spawn(collider);
        for _ in 0..3 {
            app.update();
            app.get::<Transform>(entity).translation.y += 0.1;
        }
        app.assert_failed(entity, ClErrorKind::Invalid, &["collider", words]);
    }
    assert_eq!(drop_at(&mut app, 0.0), f32::INFINITY);
}
