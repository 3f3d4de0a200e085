//! One crowd twice: as `ClInstances`, and as ordinary entities.

use std::mem::offset_of;

use bevy::{light::CascadeShadowConfigBuilder, prelude::*, render::render_resource::TextureFormat};
use bevy_opencl::prelude::*;
use bytemuck::{Pod, Zeroable};

use crate::{
    app::TestApp,
    render::{
        renderer,
        stage::{Picture, Stage},
    },
};

const SIZE: UVec2 = UVec2::new(240, 160);
/// The two sides round differently, so an edge may fall on either side of a sample.
const MISSES: usize = 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Member {
    pub rotation: Quat,
    pub color: LinearRgba,
    pub position: Vec3,
    pub previous: Vec3,
    pub scale: Vec3,
    pub padding: Vec3,
}

impl Member {
    pub fn transform(&self) -> Transform {
        Transform { translation: self.position, rotation: self.rotation, scale: self.scale }
    }
}

/// They reach past every edge of the view, and some are mirrored.
pub fn members(count: usize) -> Vec<Member> {
    let mut rng = fastrand::Rng::with_seed(14);
    let mut draw = || Vec3::new(rng.f32(), rng.f32(), rng.f32());
    let member = |index| {
        let position = (draw() - Vec3::new(0.5, -0.1, 0.5)) * Vec3::new(18.0, 4.0, 14.0);
        Member {
            rotation: Quat::from_scaled_axis(draw() * 4.0),
            color: LinearRgba::from_vec3(draw() * 0.8 + 0.2),
            position,
            previous: position + draw() * 0.5,
            scale: (draw() * 0.8 + 0.3) * Vec3::new(if index % 7 == 3 { -1.0 } else { 1.0 }, 1.0, 1.0),
            padding: Vec3::ZERO,
        }
    };
    (0..count).map(member).collect()
}

/// It lies beside its origin, which culling has to heed.
pub fn brick() -> Mesh {
    Mesh::from(Cuboid::new(1.4, 0.8, 1.0)).translated_by(Vec3::X).with_generated_tangents().unwrap()
}

/// A floor, a sun that casts no shadows yet, and a camera. Returns the camera and the sun.
pub fn landscape(stage: &mut Stage) -> (Entity, Entity) {
    stage.canvas = stage.world().add_asset(renderer::canvas(SIZE, TextureFormat::Rgba16Float));
    let floor = stage.world().add_asset(Mesh::from(Plane3d::new(Vec3::Y, Vec2::splat(20.0))));
    let gray = stage.world().add_asset::<StandardMaterial>(StandardMaterial::from(Color::linear_rgb(0.5, 0.5, 0.5)));
    stage.spawn((Mesh3d(floor), MeshMaterial3d(gray), Transform::from_xyz(0.0, -1.0, 0.0)));
    stage.world().insert_resource(bevy::light::DirectionalLightShadowMap { size: 512 });
    stage.world().insert_resource(bevy::light::PointLightShadowMap { size: 256 });
    let cascades = CascadeShadowConfigBuilder { num_cascades: 3, maximum_distance: 30.0, ..default() }.build();
    let light = DirectionalLight { illuminance: 3000.0, ..default() };
    let sun = stage.spawn((light, cascades, facing_the_middle(8.0, 7.0, 3.0)));
    // For the ranges in a sun's shadows, Bevy 0.19 looks up the camera's id in the render world. If a view there has
    // that id, ordinary entities lose their shadows for a frame. So the camera gets a higher one.
    stage.world().spawn_batch([(); 10_000]);
    (stage.camera((Camera3d::default(), facing_the_middle(0.0, 7.0, 10.0))), sun)
}

pub fn facing_the_middle(x: f32, y: f32, z: f32) -> Transform {
    Transform::from_xyz(x, y, z).looking_at(Vec3::ZERO, Vec3::Y)
}

pub fn instances_of<M: Material>(mesh: Handle<Mesh>, material: Handle<M>, buffer: Entity) -> ClInstances {
    ClInstances::new(mesh, material, ClField::new::<Vec3>(buffer, offset_of!(Member, position)))
        .with_rotations(ClField::new::<Quat>(buffer, offset_of!(Member, rotation)))
        .with_scales(ClField::new::<Vec3>(buffer, offset_of!(Member, scale)))
        .with_colors(ClField::new::<LinearRgba>(buffer, offset_of!(Member, color)))
}

#[derive(Clone)]
pub struct Twins {
    pub buffer: Entity,
    pub instances: Entity,
    pub parent: Entity,
    pub entities: Vec<Entity>,
    /// How many pixels may differ.
    pub misses: usize,
    last: Option<Picture>,
}

impl Twins {
    pub fn new(stage: &mut Stage, mesh: &Mesh, members: &[Member]) -> Self {
        let material = stage.world().add_asset::<StandardMaterial>(StandardMaterial::default());
        let place = Transform::from_xyz(0.3, 0.0, -0.5)
            .with_rotation(Quat::from_rotation_y(0.4))
            .with_scale(Vec3::new(1.1, 0.8, 1.0));
        let buffer = stage.spawn(ClBuffer::from_slice(members));
        let instances = instances_of(stage.world().add_asset(mesh.clone()), material.clone(), buffer);
        let (instances, parent) = (stage.spawn((instances, place)), stage.spawn((place, Visibility::Hidden)));
        let mut spawn = |member: &Member| {
            let mut mesh = mesh.clone();
            let own = mesh.attribute(Mesh::ATTRIBUTE_COLOR).map(|it| bytemuck::pod_collect_to_vec(it.get_bytes()));
            let own: Vec<Vec4> = own.unwrap_or(vec![Vec4::ONE; mesh.count_vertices()]);
            let colors = Vec::from_iter(own.into_iter().map(|own| own * member.color.to_vec4()));
            mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, colors);
            let mesh = Mesh3d(stage.world().add_asset(mesh));
            stage.spawn((mesh, MeshMaterial3d(material.clone()), member.transform(), ChildOf(parent)))
        };
        Self::of(buffer, instances, parent, members.iter().map(&mut spawn).collect())
    }

    pub fn of(buffer: Entity, instances: Entity, parent: Entity, entities: Vec<Entity>) -> Self {
        Self { buffer, instances, parent, entities, misses: MISSES, last: None }
    }

    /// Gives both sides a component.
    pub fn insert(&self, stage: &mut Stage, bundle: impl Bundle + Clone) {
        for &entity in self.entities.iter().chain([&self.instances]) {
            stage.world().entity_mut(entity).insert(bundle.clone());
        }
    }

    pub fn remove<B: Bundle>(&self, stage: &mut Stage) {
        for &entity in self.entities.iter().chain([&self.instances]) {
            stage.world().entity_mut(entity).remove::<B>();
        }
    }

    pub fn set_material<M: Material>(&self, stage: &mut Stage, material: M) {
        let material = stage.world().add_asset::<M>(material);
        stage.get::<ClInstances>(self.instances).set_material(material.clone());
        for &entity in &self.entities {
            let mut entity = stage.world().entity_mut(entity);
            entity.remove::<MeshMaterial3d<StandardMaterial>>().insert(MeshMaterial3d(material.clone()));
        }
    }

    fn show(&self, stage: &mut Stage, shown: Entity) {
        for side in [self.instances, self.parent] {
            *stage.get(side) = if side == shown { Visibility::Inherited } else { Visibility::Hidden };
        }
        stage.warm_up();
    }

    /// Asserts that both sides draw the same picture, and that it is not the one before.
    #[track_caller]
    pub fn agree(&mut self, stage: &mut Stage, case: &str) {
        self.agree_on(stage, case, |stage, _| stage.shoot());
    }

    /// The same, for the picture that `shoot` takes of each side in turn.
    #[track_caller]
    pub fn agree_on(&mut self, stage: &mut Stage, case: &str, shoot: impl Fn(&mut Stage, &Self) -> Picture) {
        let [wanted, seen] = [self.parent, self.instances].map(|side| {
            self.show(stage, side);
            shoot(stage, self)
        });
        let (wrong, changed) = (differences(&seen, &wanted), self.last.as_ref().map(|last| differences(&seen, last)));
        eprintln!("{case}: {wrong} pixels differ between the sides, and {changed:?} from the picture before");
        assert!(wrong <= self.misses, "{case}: {:?} differs from {:?}", seen.save(), wanted.save());
        assert!(changed.is_none_or(|changed| changed > 5 * self.misses), "{case}: it has no effect");
        self.last = Some(seen);
    }

    /// Lets the next picture be like the last.
    pub fn start_over(&mut self) {
        self.last = None;
    }
}

pub fn differences(seen: &Picture, wanted: &Picture) -> usize {
    let differs = |(seen, wanted): &(&Vec3, &Vec3)| !seen.abs_diff_eq(**wanted, 0.01 + 0.02 * wanted.max_element());
    seen.pixels.iter().zip(&wanted.pixels).filter(differs).count()
}
