//! Flow fields.

use std::{cmp::Reverse, collections::BinaryHeap};

use fastrand::Rng;

use super::support::*;

const CELL: f32 = 0.5;
const CORNER: Vec2 = Vec2::new(-7.0, 3.0);

/// A map whose walls fill whole cells. A wall's cost is infinite.
struct Map {
    size: IVec2,
    costs: Vec<f32>,
}

impl Map {
    fn cells(&self) -> impl Iterator<Item = IVec2> + use<> {
        let size = self.size;
        (0..size.element_product()).map(move |index| ivec2(index % size.x, index / size.x))
    }

    fn index(&self, cell: IVec2) -> usize {
        (cell.y * self.size.x + cell.x) as usize
    }

    fn area(&self) -> Rect {
        Rect::from_corners(CORNER, CORNER + self.size.as_vec2() * CELL)
    }

    fn cost(&self, cell: IVec2) -> f64 {
        let is_inside = cell.min_element() >= 0 && cell.cmplt(self.size).all();
        if is_inside { self.costs[self.index(cell)].into() } else { f64::INFINITY }
    }

    /// What a step to a neighbour adds. It cannot cut a wall's corner.
    fn step(&self, cell: IVec2, by: IVec2) -> f64 {
        let cuts_corner = (self.cost(cell + by.with_x(0)) + self.cost(cell + by.with_y(0))).is_infinite();
        let length = by.as_dvec2().length() * f64::from(CELL);
        if cuts_corner { f64::INFINITY } else { length * self.cost(cell).midpoint(self.cost(cell + by)) }
    }

    fn dijkstra(&self, goals: &[Vec2]) -> Vec<f64> {
        let (mut distances, mut queue) = (vec![f64::INFINITY; self.costs.len()], BinaryHeap::new());
        for goal in goals {
            let cell = ((goal - CORNER) / CELL).as_ivec2();
            queue
                .push(Reverse(((f64::from(goal.distance(centre(cell))) * self.cost(cell)).to_bits(), cell.to_array())));
        }
        while let Some(Reverse((bits, cell))) = queue.pop() {
            let (distance, cell) = (f64::from_bits(bits), IVec2::from(cell));
            if distance.is_finite() && distance < distances[self.index(cell)] {
                distances[self.index(cell)] = distance;
                for by in (0..9).filter(|way| *way != 4).map(|way| ivec2(way % 3, way / 3) - 1) {
                    queue.push(Reverse(((distance + self.step(cell, by)).to_bits(), (cell + by).to_array())));
                }
            }
        }
        distances
    }

    /// Compares the cells that `is_checked`, and returns how many of them have no way.
    fn check(&self, app: &mut App, field: Entity, goals: &[Vec2], is_checked: impl Fn(usize) -> bool) -> usize {
        let places = Vec::from_iter(self.cells().map(|cell| on_ground(centre(cell))));
        let (answers, expected, mut cut_off) = (sample(app, field, &places), self.dijkstra(goals), 0);
        for (index, cell) in self.cells().enumerate().filter(|(index, _)| is_checked(*index)) {
            let Answer { distance, normal: direction, .. } = answers[index];
            assert_near(distance, expected[index] as f32);
            if distance.is_infinite() {
                assert_eq!(direction, Vec3::ZERO);
                cut_off += 1;
            } else if let Some(goal) = goals.iter().find(|goal| (*goal - centre(cell)).abs().max_element() < CELL / 2.0)
            {
                assert!(direction.xz().distance((goal - centre(cell)).normalize()) < 1e-3);
            } else {
                let by = direction.xz().round().as_ivec2();
                assert_near((expected[self.index(cell + by)] + self.step(cell, by)) as f32, distance);
            }
        }
        cut_off
    }
}

fn centre(cell: IVec2) -> Vec2 {
    CORNER + (cell.as_vec2() + 0.5) * CELL
}

fn on_ground(place: Vec2) -> Vec3 {
    vec3(place.x, 1.0, place.y)
}

/// Runs the field once, and samples it.
fn sample(app: &mut App, field: Entity, places: &[Vec3]) -> Vec<Answer> {
    app.get::<ClDispatch>(field).request();
    let questions = Vec::from_iter(places.iter().map(|place| ray(*place, Vec3::ZERO)));
    ask_with(app, query(app, "samples").arg("field", field), &questions)
}

fn spawn_field(app: &mut App, field: ClFlowField) -> Entity {
    let field = app.spawn((field, ClDispatch::default().on_request()));
    app.update();
    field
}

#[test]
fn distances_are_dijkstras_round_moving_walls_and_over_costs() {
    let (mut app, mut random) = (world_app(), Rng::with_seed(4));
    let costs = Vec::from_iter(
        (0..71 * 43).map(|_| [1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 2.5, 9.0, f32::INFINITY][random.usize(..9)]),
    );
    let (goals, cost_buffer) = (app.spawn(ClBuffer::zeroed::<Vec4>(4)), app.spawn(ClBuffer::from_slice(&costs)));
    let count = app.buffer(&[3]);
    let mut map = Map { size: ivec2(71, 43), costs: costs.clone() };
    let field = ClFlowField::new(goals, map.area(), CELL).on_ground(1.0).with_radius(0.1).with_layers(1);
    let field = spawn_field(&mut app, field.with_costs(cost_buffer).with_count(count));
    let walls = Vec::from_iter((0..400).map(|_| app.spawn(ClCollider::from(Cuboid::new(CELL, 4.0, CELL)))));
    app.spawn(ClCollider::from(Plane3d::new(Vec3::Y, Vec2::splat(100.0))));
    app.spawn(ClCollider::from(Sphere::new(9.0)).with_layers(2));

    for _ in 0..2 {
        map.costs = costs.clone();
        let mut cells = Vec::from_iter(map.cells().filter(|cell| map.cost(*cell).is_finite()));
        random.shuffle(&mut cells);
        for (wall, cell) in walls.iter().zip(&cells[4..]) {
            app.get::<Transform>(*wall).translation = on_ground(centre(*cell));
            let index = map.index(*cell);
            map.costs[index] = f32::INFINITY;
        }
        let places = Vec::from_iter(cells[..4].iter().map(|cell| centre(*cell) + scatter(&mut random, 0.1).xy()));
        let written = Vec::from_iter(places.iter().map(|place| vec4(place.x, 77.0, place.y, 0.0)));
        app.get::<ClBuffer>(goals).write(0, &written).unwrap();
        // From a cell that only its cost bars, the field leads out.
        let cut_off = map.check(&mut app, field, &places[..3], |index| costs[index].is_finite());
        assert!((400..600).contains(&cut_off), "{cut_off}");
    }

    // A winding way takes more rounds than those that have many groups.
    app.despawn(walls);
    let is_wall = |cell: IVec2| cell.y % 2 == 1 && cell.x != if cell.y % 4 == 1 { 70 } else { 0 };
    map.costs = map.cells().map(|cell| if is_wall(cell) { f32::INFINITY } else { 1.0 }).collect();
    let goal = centre(IVec2::ZERO) + 0.1;
    app.get::<ClBuffer>(cost_buffer).write(0, &map.costs).unwrap();
    app.get::<ClBuffer>(goals).write(0, &[on_ground(goal).extend(0.0), Vec4::NAN, Vec4::INFINITY]).unwrap();
    assert_eq!(map.check(&mut app, field, &[goal], |index| map.costs[index].is_finite()), 0);
    app.assert_no_failures();
}

#[test]
fn walkers_get_round_a_thin_wall_and_a_closed_room_has_no_way() {
    let (mut app, mut random) = (world_app(), Rng::with_seed(5));
    let (goals, area) = (app.spawn(ClBuffer::zeroed::<Vec2>(0)), Rect::new(-10.0, -10.0, 10.0, 10.0));
    let field = spawn_field(&mut app, ClFlowField::new(goals, area, 1.0).with_radius(0.2));
    assert_eq!(sample(&mut app, field, &[Vec3::ZERO])[0].distance, f32::INFINITY);

    // The goal and the first walker are in one cell, with the wall between them.
    let goal = vec2(0.1, 0.5);
    app.insert(goals, ClBuffer::from_slice(&[goal]));
    app.spawn(ClCollider::from(Segment2d::new(vec2(0.0, -6.0), vec2(0.7, 6.0))));
    app.spawn((ClCollider::from(Rectangle::new(3.0, 3.0)), Transform::from_xyz(-7.1, 7.1, 0.0)));
    let found = sample(&mut app, field, &[vec3(0.7, 0.5, 0.0), vec3(-7.0, 7.0, 0.0), Vec3::NAN]);
    assert!(found[0].distance > 10.0 && found[0].distance < 16.0, "{found:?}");
    assert_eq!((found[1].distance, found[2].distance), (f32::INFINITY, f32::INFINITY));

    let mut places = vec![vec3(0.7, 0.5, 0.0), vec3(13.0, 0.0, 0.0)];
    places.extend((0..30).map(|_| scatter(&mut random, 4.0) + Vec3::X * 5.0));
    for _ in 0..70 {
        let questions = Vec::from_iter(places.iter().map(|place| ray(*place, Vec3::ZERO)));
        let kernel = query(&app, "samples").arg("field", field);
        let flows = ask_with(&mut app, kernel, &questions);
        let steps =
            places.iter().zip(flows).map(|(place, flow)| Question { radius: 0.2, ..ray(*place, 0.4 * flow.normal) });
        places = ask(&mut app, "slides", &Vec::from_iter(steps)).iter().map(|slide| slide.point).collect();
    }
    assert!(places.iter().all(|place| place.xy().distance(goal) < 0.45 && place.x < 0.3), "{places:?}");

    // A clone has a field of its own, which a new area resizes.
    let clone = app.world_mut().entity_mut(field).clone_and_spawn();
    app.insert(field, ClFlowField::new(goals, Rect::new(-3.0, -3.0, 3.0, 3.0), 0.5));
    assert_eq!(sample(&mut app, field, &[vec3(0.7, 0.5, 0.0)])[0].distance, f32::INFINITY);
    assert_eq!(sample(&mut app, clone, &[vec3(0.7, 0.5, 0.0)])[0].distance, found[0].distance);
    app.assert_no_failures();
}

#[test]
fn a_wrong_field_fails_once_and_says_why() {
    let mut app = world_app();
    let (goals, numbers) = (app.spawn(ClBuffer::zeroed::<Vec2>(1)), app.spawn(ClBuffer::zeroed::<f32>(15)));
    let area = Rect::new(0.0, 0.0, 4.0, 4.0);
    let good = ClFlowField::new(goals, area, 1.0);
    let cases = [
        (ClFlowField::new(goals, area, f32::NAN), "`cell_size`"),
        (ClFlowField::new(goals, area, 1e-9), "4096"),
        (ClFlowField::new(goals, Rect::default(), 1.0), "[0, 0] cells"),
        (ClFlowField::new(numbers, area, 1.0), "`goals` holds `f32`"),
        (good.clone().on_ground(f32::NAN), "not finite"),
        (good.clone().with_radius(8.0), "7 cells"),
        (good.clone().with_costs(numbers), "15 elements; give it 16"),
        (good.with_count(numbers), "give `u32`"),
    ];
    for (field, words) in cases {
        let field = app.spawn(field);
        app.frames(3);
        app.assert_failed(field, ClErrorKind::Invalid, &["flow field", words]);
    }
}
