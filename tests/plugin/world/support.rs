//! Asking the world from a test.

use bytemuck::{Pod, Zeroable};

pub use crate::compute::support::*;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Question {
    pub origin: Vec3,
    pub radius: f32,
    pub direction: Vec3,
    pub limit: f32,
}

pub fn ray(origin: Vec3, direction: Vec3) -> Question {
    Question { origin, radius: 0.0, direction, limit: f32::INFINITY }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Answer {
    pub point: Vec3,
    pub distance: f32,
    pub normal: Vec3,
    /// Whether `bcl_any_hit` found one.
    pub any_hit: f32,
    pub entity: ClEntity,
    padding: u64,
}

#[derive(Resource)]
struct Queries(Handle<ClProgram>);

/// An `App` with meshes, whose clock stands still.
pub fn world_app() -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, assets(), TransformPlugin, plugin())).init_asset::<Mesh>();
    start(&mut app);
    app.set_frame_time(std::time::Duration::ZERO);
    let program = app.program(include_str!("queries.cl"));
    app.insert_resource(Queries(program));
    app
}

pub fn query(app: &App, name: &str) -> ClKernel {
    ClKernel::new(app.world().resource::<Queries>().0.clone(), name).arg("layers", u32::MAX)
}

#[track_caller]
pub fn ask(app: &mut App, name: &str, questions: &[Question]) -> Vec<Answer> {
    ask_with(app, query(app, name), questions)
}

/// Runs the kernel once, with no wait for any build.
#[track_caller]
pub fn ask_with(app: &mut App, kernel: ClKernel, questions: &[Question]) -> Vec<Answer> {
    const GROUP: usize = 8;
    let mut padded = questions.to_vec();
    padded.resize(questions.len().next_multiple_of(GROUP), default());
    let input = app.spawn(ClBuffer::from_slice(&bytemuck::pod_collect_to_vec::<_, Vec4>(&padded)));
    let output = app.spawn(ClBuffer::zeroed::<Vec4>(3 * padded.len()));
    let dispatch = ClDispatch::grid(padded.len()).with_group(GROUP).once();
    let job = app.spawn((kernel.arg("questions", input).arg("answers", output), dispatch));
    let answers = app.read::<Answer>(output);
    let failures = &app.world().resource::<crate::app::Failures>().0;
    assert!(failures.iter().all(|(entity, _)| *entity != job), "{failures:#?}");
    app.despawn([job, input, output]);
    answers[..questions.len()].to_vec()
}

/// How far a ray from `x`, 10, 0 goes down.
#[track_caller]
pub fn drop_at(app: &mut App, x: f32) -> f32 {
    ask(app, "rays", &[ray(vec3(x, 10.0, 0.0), Vec3::NEG_Y)])[0].distance
}

#[track_caller]
pub fn assert_near(found: f32, expected: f32) {
    assert!(
        found == expected || (found - expected).abs() < 1e-4 * expected.abs().clamp(1.0, 1e9),
        "{found} is not {expected}"
    );
}

pub fn add_mesh(app: &mut App, mesh: impl Into<Mesh>) -> Handle<Mesh> {
    app.world_mut().resource_mut::<Assets<Mesh>>().add(mesh)
}

pub fn mesh_of(corners: Vec<Vec3>) -> Mesh {
    Mesh::new(bevy::mesh::PrimitiveTopology::TriangleList, default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners)
}

/// Each coordinate is within `reach` of zero.
pub fn scatter(random: &mut fastrand::Rng, reach: f32) -> Vec3 {
    (vec3(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0) * reach
}
