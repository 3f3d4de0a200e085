//! Gathers what an effect needs of other assets, before it is played.

use bevy::{asset::LoadState, prelude::*};

use super::{
    Result,
    buffers::Layout,
    effect::ClEffect,
    invalid,
    layout::{Settings, ShapeKind},
    pieces::Pieces,
    shape::Geometry,
};

/// How many generations of children an effect may have.
pub(super) const MAX_DEPTH: usize = 4;

/// A version of an effect that can be played. It keeps the assets that it names, but not its own.
pub(super) struct Loaded {
    pub effect: ClEffect,
    pub layout: Layout,
    pub shape: Pieces,
    pub settings: Settings,
    /// The longest that a particle and its descendants last.
    pub horizon: f64,
}

impl Loaded {
    /// None while the effect, its children or its shape are loading.
    pub fn new(world: &World, id: AssetId<ClEffect>) -> Result<Option<Self>> {
        let Some(effect) = find(world, id)? else { return Ok(None) };
        effect.check()?;
        let shape = cut_shape(world, effect).map_err(|error| error.about("its shape"))?;
        let (Some(shape), Some(horizon)) = (shape, horizon(world, effect, 0)?) else { return Ok(None) };
        let layout = Layout::of(effect);
        let settings = Settings::new(effect, &layout, &shape);
        Ok(Some(Self { effect: effect.clone(), layout, shape, settings, horizon }))
    }
}

/// None while it is loading.
fn find<A: Asset>(world: &World, id: AssetId<A>) -> Result<Option<&A>> {
    if let Some(asset) = world.get_resource::<Assets<A>>().and_then(|all| all.get(id)) {
        return Ok(Some(asset));
    }
    match world.resource::<AssetServer>().load_state(id) {
        LoadState::Loading => Ok(None),
        LoadState::Failed(error) => Err(invalid(format!("it could not be loaded: {error}"))),
        _ => Err(invalid(format!("its handle names no `{}` in the main world; load or add one", A::short_type_path()))),
    }
}

fn cut_shape(world: &World, effect: &ClEffect) -> Result<Option<Pieces>> {
    let of_mesh = |mesh: &Mesh| Pieces::of_mesh(mesh, effect.is_on_surface);
    Ok(Some(match &effect.shape.0 {
        Geometry::Sphere(radius) => Pieces::exact(ShapeKind::Sphere, Vec3::splat(*radius)),
        Geometry::Cuboid(half_size) => Pieces::exact(ShapeKind::Cuboid, *half_size),
        Geometry::Circle(radius) => Pieces::exact(ShapeKind::Circle, Vec3::splat(*radius)),
        Geometry::Segment(ends) => Pieces::of_segments(&[*ends]),
        Geometry::Generated(mesh) => of_mesh(mesh)?,
        Geometry::Asset(mesh) => return find(world, mesh.id())?.map(of_mesh).transpose(),
    }))
}

/// Of an effect that is `depth` generations below the first. None while one below it is loading.
fn horizon(world: &World, effect: &ClEffect, depth: usize) -> Result<Option<f64>> {
    if depth == MAX_DEPTH && !effect.children.is_empty() {
        return Err(invalid(format!("its children go more than {MAX_DEPTH} deep, or one of them is its own ancestor")));
    }
    let mut longest = 0.0;
    // A child that has failed or has a mistake has its own report, and the rest is played without it.
    for child in effect.children.iter().filter_map(|child| find(world, child.effect.id()).ok()) {
        let Some(child) = child else { return Ok(None) };
        if child.check().is_ok() {
            let Some(seconds) = horizon(world, child, depth + 1)? else { return Ok(None) };
            longest = seconds.max(longest);
        }
    }
    // A kernel of the game's may give any lifetime.
    Ok(Some(if effect.kernel.is_some() { f64::INFINITY } else { f64::from(effect.lifetime.high) + longest }))
}
