//! The asset.

use bevy::prelude::*;
use bevy_opencl::{ClBlend, ClProgram};
#[cfg(feature = "pbr")]
use bevy_opencl::{ClField, ClInstances};

use super::{
    shape::ClShape,
    values::{ClRange, ClTrigger, ClZone},
};

/// How particles are born, move and look. Make one in code, or load it from a `.effect.ron` file, and spawn a
/// [`ClEmitter`](crate::ClEmitter) to play it. Particles that are alive follow each change.
///
/// By default they live for a second at their emitter, as white additive discs of width 1.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn torch(mut commands: Commands, assets: Res<AssetServer>) {
///     let fire = ClEffect::default()
///         .with_lifetime(0.6..=1.2)
///         .with_cone(Dir3::Y, 0.3)
///         .with_speed(1.0..=2.0)
///         .with_colors([(0.0, LinearRgba::rgb(8.0, 3.0, 0.5)), (1.0, LinearRgba::NONE)])
///         .with_sizes([(0.0, 0.1), (1.0, 0.4)]);
///     commands.spawn(ClEmitter::rate(assets.add(fire), 200.0));
/// }
/// ```
#[derive(Asset, TypePath, Clone, Debug)]
pub struct ClEffect {
    pub(super) lifetime: ClRange,
    pub(super) shape: ClShape,
    pub(super) is_on_surface: bool,
    pub(super) direction: Direction,
    pub(super) speed: ClRange,
    pub(super) parent_velocity: f32,
    pub(super) angle: ClRange,
    pub(super) spin: ClRange,
    pub(super) is_local: bool,
    pub(super) is_flat: bool,
    pub(super) limit: u32,

    pub(super) gravity: Vec3,
    pub(super) drag: f32,
    pub(super) turbulence: f32,
    pub(super) turbulence_size: f32,
    pub(super) forces: Vec<Force>,
    pub(super) zones: Vec<ClZone>,
    pub(super) collision: Option<Collision>,
    pub(super) children: Vec<Child>,
    pub(super) kernel: Option<(Handle<ClProgram>, String)>,
    /// Each has a type and a name.
    pub(super) fields: Vec<(String, String)>,

    pub(super) size: ClRange,
    pub(super) sizes: Vec<(f32, f32)>,
    pub(super) color: [LinearRgba; 2],
    pub(super) colors: Vec<(f32, LinearRgba)>,
    pub(super) body: Body,
    pub(super) texture: Option<Handle<Image>>,
    pub(super) flipbook: Option<UVec2>,
    pub(super) frames: Option<(ClRange, f32)>,
    pub(super) blend: ClBlend,
    pub(super) stretch: f32,
    pub(super) softness: f32,
    pub(super) lighting: bool,
    /// Its seconds and its points.
    pub(super) trail: Option<(f32, u32)>,
    pub(super) trail_width: f32,
    pub(super) trail_texture: Option<Handle<Image>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Direction {
    Any,
    Cone(Dir3, f32),
    Outward,
    Around(Dir3),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Force {
    pub position: Vec3,
    pub reach: f32,
    pub pull: f32,
    /// The axis times the strength.
    pub swirl: Vec3,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Collision {
    pub bounce: f32,
    pub friction: f32,
    pub layers: u32,
    pub kills: bool,
    pub as_balls: bool,
    /// Of what the camera has drawn, if that counts.
    pub thickness: Option<f32>,
}

impl Default for Collision {
    fn default() -> Self {
        Self { bounce: 0.0, friction: 0.0, layers: u32::MAX, kills: false, as_balls: false, thickness: None }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Child {
    pub trigger: ClTrigger,
    pub effect: Handle<ClEffect>,
    pub count: u32,
}

/// What is drawn at a particle.
#[derive(Clone, Debug)]
pub(super) enum Body {
    Billboards,
    Points,
    Nothing,
    /// The function knows the type of the material.
    #[cfg(feature = "pbr")]
    Meshes(Handle<Mesh>, UntypedHandle, fn(Handle<Mesh>, UntypedHandle, ClField) -> ClInstances),
}

impl Default for ClEffect {
    fn default() -> Self {
        Self {
            lifetime: 1.0.into(),
            shape: Sphere::new(0.0).into(),
            is_on_surface: false,
            direction: Direction::Any,
            speed: default(),
            parent_velocity: 0.0,
            angle: default(),
            spin: default(),
            is_local: false,
            is_flat: false,
            limit: 1 << 23,
            gravity: Vec3::ZERO,
            drag: 0.0,
            turbulence: 0.0,
            turbulence_size: 1.0,
            forces: Vec::new(),
            zones: Vec::new(),
            collision: None,
            children: Vec::new(),
            kernel: None,
            fields: Vec::new(),
            size: 1.0.into(),
            sizes: vec![(0.0, 1.0)],
            color: [LinearRgba::WHITE; 2],
            colors: vec![(0.0, LinearRgba::WHITE)],
            body: Body::Billboards,
            texture: None,
            flipbook: None,
            frames: None,
            blend: ClBlend::Additive,
            stretch: 0.0,
            softness: 0.0,
            lighting: false,
            trail: None,
            trail_width: 1.0,
            trail_texture: None,
        }
    }
}

/// Birth.
impl ClEffect {
    /// Sets the seconds that a particle lives.
    pub fn with_lifetime(self, seconds: impl Into<ClRange>) -> Self {
        Self { lifetime: seconds.into(), ..self }
    }

    /// Has particles start evenly within a shape. For a mesh that is not closed, that is on its triangles.
    pub fn with_shape(self, shape: impl Into<ClShape>) -> Self {
        Self { shape: shape.into(), is_on_surface: false, ..self }
    }

    /// Has particles start evenly on the surface of a shape, or on the outline of a 2D one.
    pub fn with_surface(self, shape: impl Into<ClShape>) -> Self {
        Self { shape: shape.into(), is_on_surface: true, ..self }
    }

    /// Sets the speed at birth, which is in any direction by default.
    pub fn with_speed(self, speed: impl Into<ClRange>) -> Self {
        Self { speed: speed.into(), ..self }
    }

    /// Sends particles off within `angle` radians of `axis`.
    pub fn with_cone(self, axis: Dir3, angle: f32) -> Self {
        Self { direction: Direction::Cone(axis, angle), ..self }
    }

    /// Sends particles off away from the middle of the shape.
    pub fn outward(self) -> Self {
        Self { direction: Direction::Outward, ..self }
    }

    /// Sends particles off anticlockwise round an axis through the middle of the shape.
    pub fn around(self, axis: Dir3) -> Self {
        Self { direction: Direction::Around(axis), ..self }
    }

    /// As a child of another effect, starts with this share of the parent's velocity besides its own.
    pub fn with_parent_velocity(self, share: f32) -> Self {
        Self { parent_velocity: share, ..self }
    }

    /// Sets the angle at birth, in radians. A mesh turns round an axis of its own, which is random.
    pub fn with_angle(self, radians: impl Into<ClRange>) -> Self {
        Self { angle: radians.into(), ..self }
    }

    /// Sets the radians that a particle turns in a second.
    pub fn with_spin(self, radians: impl Into<ClRange>) -> Self {
        Self { spin: radians.into(), ..self }
    }

    /// Has particles move, turn and grow with their emitter. Attractors, vortices and kill zones are then relative to
    /// the emitter too, and not to the world.
    pub fn with_local_space(self, is_local: bool) -> Self {
        Self { is_local, ..self }
    }

    /// Keeps directions and forces in the plane of `x` and `y`.
    pub fn with_2d(self, is_2d: bool) -> Self {
        Self { is_flat: is_2d, ..self }
    }

    /// Sets how many particles may be alive at once: 8,388,608 by default, and at most what one buffer of the device
    /// holds. Births past that are dropped, with one warning. It takes no memory by itself.
    pub fn with_limit(self, limit: u32) -> Self {
        Self { limit, ..self }
    }
}

/// Motion.
impl ClEffect {
    /// Sets a steady acceleration, in the world's axes.
    pub fn with_gravity(self, gravity: Vec3) -> Self {
        Self { gravity, ..self }
    }

    /// Slows particles to 1/e of their speed in `1 / drag` seconds.
    pub fn with_drag(self, drag: f32) -> Self {
        Self { drag, ..self }
    }

    /// Adds an acceleration of about `strength`, in drifting swirls that are about `size` across.
    pub fn with_turbulence(self, strength: f32, size: f32) -> Self {
        Self { turbulence: strength, turbulence_size: size, ..self }
    }

    /// Adds an acceleration toward `position`, or away if `strength` is negative. It fades to nothing at `reach`, which
    /// may be infinite. An effect has up to 8 of these and vortices.
    pub fn with_attractor(mut self, position: Vec3, strength: f32, reach: f32) -> Self {
        self.forces.push(Force { position, reach, pull: strength, swirl: Vec3::ZERO });
        self
    }

    /// Adds an acceleration anticlockwise round an axis through `position`, which fades as an attractor's does.
    pub fn with_vortex(mut self, position: Vec3, axis: Dir3, strength: f32, reach: f32) -> Self {
        self.forces.push(Force { position, reach, pull: 0.0, swirl: axis * strength });
        self
    }

    /// Kills the particles that are in `zone` after a step. An effect has up to 8.
    pub fn with_kill_zone(mut self, zone: impl Into<ClZone>) -> Self {
        self.zones.push(zone.into());
        self
    }

    /// Has each particle start `count` of another effect, with its tint and scale. An effect has up to 8 children, of
    /// up to 10,000 particles each, and they go up to 4 deep.
    pub fn with_child(mut self, trigger: ClTrigger, effect: Handle<Self>, count: u32) -> Self {
        self.children.push(Child { trigger, effect, count });
        if trigger == ClTrigger::Collision { self.colliding(|_| {}) } else { self }
    }

    /// Has the kernel `name` of `program`, which includes `<bevy_opencl/effect.h>`, add to each birth and step.
    pub fn with_kernel(self, program: Handle<ClProgram>, name: impl Into<String>) -> Self {
        Self { kernel: Some((program, name.into())), ..self }
    }

    /// Gives each particle a field for that kernel, such as `("float3", "home")`. The type is `float`, `int` or `uint`,
    /// or a vector of up to four of those. An effect has up to 16.
    pub fn with_field(mut self, c_type: impl Into<String>, name: impl Into<String>) -> Self {
        self.fields.push((c_type.into(), name.into()));
        self
    }
}

/// Collision. Each of these makes particles collide with the [`ClCollider`](crate::ClCollider)s.
impl ClEffect {
    fn colliding(mut self, change: impl FnOnce(&mut Collision)) -> Self {
        change(self.collision.get_or_insert_default());
        self
    }

    /// Sets the share of its speed into a surface that a particle keeps; 0 by default.
    pub fn with_bounce(self, bounce: f32) -> Self {
        self.colliding(|it| it.bounce = bounce)
    }

    /// Sets the coefficient of friction; 0 by default. At 1, a particle rests on a slope of 45°.
    pub fn with_friction(self, friction: f32) -> Self {
        self.colliding(|it| it.friction = friction)
    }

    /// Collides only with the colliders that are in one of these layers.
    pub fn with_collision_layers(self, layers: u32) -> Self {
        self.colliding(|it| it.layers = layers)
    }

    /// Has particles die where they first touch something.
    pub fn with_death_on_collision(self, kills: bool) -> Self {
        self.colliding(|it| it.kills = kills)
    }

    /// Has particles meet colliders as balls of their size, and not as points.
    pub fn with_solid(self, is_solid: bool) -> Self {
        self.colliding(|it| it.as_balls = is_solid)
    }

    /// Also collides with what [a 3D camera](crate::ClEffects::set_depth_camera) has drawn, which is taken to be this
    /// thick.
    pub fn with_depth_collision(self, thickness: f32) -> Self {
        self.colliding(|it| it.thickness = Some(thickness))
    }
}

/// Looks. Most are those of [`ClParticles`](crate::ClParticles).
impl ClEffect {
    /// Sets a particle's width, or the scale of its mesh.
    pub fn with_size(self, size: impl Into<ClRange>) -> Self {
        Self { size: size.into(), ..self }
    }

    /// Multiplies that by a curve of up to 16 keys, each a share of the life from 0 to 1 and a factor.
    pub fn with_sizes(self, keys: impl IntoIterator<Item = (f32, f32)>) -> Self {
        Self { sizes: keys.into_iter().collect(), ..self }
    }

    /// Sets a particle's colour.
    pub fn with_color(self, color: impl Into<LinearRgba>) -> Self {
        Self { color: [color.into(); 2], ..self }
    }

    /// Gives each particle a colour between two.
    pub fn with_color_range(self, first: impl Into<LinearRgba>, last: impl Into<LinearRgba>) -> Self {
        Self { color: [first.into(), last.into()], ..self }
    }

    /// Multiplies that by a curve of up to 16 keys, each a share of the life from 0 to 1 and a colour.
    pub fn with_colors<C: Into<LinearRgba>>(self, keys: impl IntoIterator<Item = (f32, C)>) -> Self {
        Self { colors: keys.into_iter().map(|(time, color)| (time, color.into())).collect(), ..self }
    }

    /// Gives billboards a texture.
    pub fn with_texture(self, texture: Handle<Image>) -> Self {
        Self { texture: Some(texture), ..self }
    }

    /// Divides the texture into columns and rows, whose cells play once in a life.
    pub fn with_flipbook(self, grid: UVec2) -> Self {
        Self { flipbook: Some(grid), ..self }
    }

    /// Has the flipbook start at the cell `first` instead, and go on by `per_life` cells, round and round.
    pub fn with_frames(self, first: impl Into<ClRange>, per_life: f32) -> Self {
        Self { frames: Some((first.into(), per_life)), ..self }
    }

    /// Sets the blending; additive by default. With `Alpha`, billboards are drawn from far to near.
    pub fn with_blend(self, blend: ClBlend) -> Self {
        Self { blend, ..self }
    }

    /// Draws each billboard back to where it was `seconds` ago. A mesh points its `y` axis along its velocity instead.
    pub fn with_stretch(self, seconds: f32) -> Self {
        Self { stretch: seconds, ..self }
    }

    /// Fades billboards and trails out over the last `distance` before a surface.
    pub fn with_softness(self, distance: f32) -> Self {
        Self { softness: distance, ..self }
    }

    /// Has the scene's lights and shadows fall on billboards and trails. It needs the feature `pbr`.
    pub fn with_lighting(self, lighting: bool) -> Self {
        Self { lighting, ..self }
    }

    /// Draws a ribbon through where each particle was in the last `seconds`, which thins and fades toward its end. It has
    /// from 3 to 256 `points`.
    pub fn with_trail(self, seconds: f32, points: u32) -> Self {
        Self { trail: Some((seconds, points)), ..self }
    }

    /// Sets the width of a trail's head, as a share of its particle's; 1 by default.
    pub fn with_trail_width(self, share: f32) -> Self {
        Self { trail_width: share, ..self }
    }

    /// Gives trails a texture, whose left edge is at the particle.
    pub fn with_trail_texture(self, texture: Handle<Image>) -> Self {
        Self { trail_texture: Some(texture), ..self }
    }

    /// Draws each particle as one pixel, which is far quicker for millions.
    pub fn as_points(self) -> Self {
        Self { body: Body::Points, ..self }
    }

    /// Draws each particle as a mesh, as [`ClInstances`] does.
    #[cfg(feature = "pbr")]
    pub fn as_meshes<M: Material>(self, mesh: Handle<Mesh>, material: Handle<M>) -> Self {
        let new = |mesh, material: UntypedHandle, positions| ClInstances::new(mesh, material.typed::<M>(), positions);
        Self { body: Body::Meshes(mesh, material.untyped(), new), ..self }
    }

    /// Draws nothing at a particle: for one that only has a trail or children, or that you draw yourself.
    pub fn as_nothing(self) -> Self {
        Self { body: Body::Nothing, ..self }
    }
}
