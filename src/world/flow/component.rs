//! The flow field as a pass.

use std::sync::OnceLock;

use bevy::{
    ecs::{lifecycle::HookContext, world::DeferredWorld},
    prelude::*,
};

use super::{
    grid::{Grid, bcl_flow_field},
    solver::{Run, Solver, Words},
};
use crate::{
    driver::{Result, fail},
    memory::{ClBuffer, ClField},
    pass::{ClKernelState, ClPass, ElementType, Inputs, Prepare, Readiness, Record, Uses, clone_with_references},
    world::level::ClWorld,
};

/// A pass that finds, for each cell of a plane, the way and the distance to the nearest goal, round the
/// [`ClCollider`](crate::ClCollider)s. Each run finds all of it anew, so it follows goals and walls that move.
///
/// Its entity gets a buffer, and is the argument for a `global const bcl_flow_field *` of `<bevy_opencl/flow.h>`.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// fn hunt(commands: &mut Commands, chase: ClKernel, enemies: Entity, players: Entity) {
///     let area = Rect::new(-64.0, -64.0, 64.0, 64.0);
///     let flow = commands.spawn(ClFlowField::new(players, area, 1.0).on_ground(0.5).with_radius(0.3)).id();
///     let chase = commands.spawn((chase.arg("field", flow), ClDispatch::over(enemies))).id();
///     commands.spawn(ClPipeline::fixed()).add_related::<ClPassOf>(&[flow, chase]);
/// }
/// ```
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = add_buffer, clone_behavior = Custom(clone_with_references::<Self>))]
#[require(ClKernelState)]
pub struct ClFlowField {
    #[entities]
    goals: ClField,
    #[entities]
    count: Option<ClField>,
    #[entities]
    costs: Option<ClField>,
    grid: Grid,
    /// The buffer of the colliders, which is known once the component is in a world.
    colliders: OnceLock<Entity>,
}

impl ClFlowField {
    /// A field over `area` in the plane of `x` and `y`, with up to 4,096 cells along a side. `goals` are `Vec2`s in the
    /// plane, or `Vec3`s or `Vec4`s whose height above it is ignored. One that is not finite is left out.
    pub fn new(goals: impl Into<ClField>, area: Rect, cell_size: f32) -> Self {
        let grid = Grid { area, cell_size, ground: None, radius: cell_size / 100.0, layers: u32::MAX };
        Self { goals: goals.into(), count: None, costs: None, grid, colliders: OnceLock::new() }
    }

    /// Lays it in the plane of `x` and `z`, at the `height` of the walkers' centres. A floor has to be further below
    /// that than their radius, or in other layers.
    pub fn on_ground(mut self, height: f32) -> Self {
        self.grid.ground = Some(height);
        self
    }

    /// Takes only ways that a sphere of this radius can go: a hundredth of a cell by default, and at most 7 cells.
    pub fn with_radius(mut self, radius: f32) -> Self {
        self.grid.radius = radius;
        self
    }

    /// Goes round only the colliders that are in one of these layers.
    pub fn with_layers(mut self, layers: u32) -> Self {
        self.grid.layers = layers;
        self
    }

    /// Multiplies the length of a way through each cell by an `f32`. They are in rows, from the area's lowest corner.
    /// Costs are clamped to between 1 and 1,000, and one that is not finite makes its cell a wall.
    pub fn with_costs(self, costs: impl Into<ClField>) -> Self {
        Self { costs: Some(costs.into()), ..self }
    }

    /// Takes only as many goals as the first `u32` of `count` says when the pass runs, and at most all.
    pub fn with_count(self, count: impl Into<ClField>) -> Self {
        Self { count: Some(count.into()), ..self }
    }

    /// How many cells it has along each side.
    pub fn size(&self) -> UVec2 {
        self.grid.size()
    }

    fn plan(&self, cx: &Inputs) -> Result<Run> {
        self.grid.check()?;
        let points = [ElementType::of::<Vec2>(), ElementType::of::<Vec3>(), ElementType::of::<Vec4>()];
        let goals = words(cx, "goals", self.goals, &points, 0)?;
        let cells = self.grid.cells();
        let costs =
            self.costs.map(|costs| words(cx, "costs", costs, &[ElementType::of::<f32>()], cells)).transpose()?;
        let count = self.count.map(|count| words(cx, "count", count, &[ElementType::of::<u32>()], 1)).transpose()?;
        let field = cx.buffer::<bcl_flow_field>(cx.entity())?;
        if field.len() != self.grid.buffer_len() {
            return Err(fail!(Invalid, "its buffer has the wrong length; leave its `ClBuffer` alone"));
        }
        let (colliders, _) = cx.untyped_buffer(cx.world().resource::<ClWorld>().buffer())?;
        Ok(Run { grid: self.grid, field, colliders, goals, costs, count })
    }
}

/// Finds at least `least` values of one of `types`.
fn words(cx: &Inputs, role: &str, field: ClField, types: &[ElementType], least: usize) -> Result<Words> {
    const WORD: usize = size_of::<u32>();
    let values = cx.field(field).map_err(|error| error.about(format_args!("`{role}`")))?;
    let (element, len) = (values.element, values.len);
    if !types.contains(&element) {
        let names = Vec::from_iter(types.iter().map(|it| format!("`{it}`"))).join(" or ");
        return Err(fail!(Invalid, "`{role}` holds `{element}`; give {names}"));
    }
    if len < least {
        return Err(fail!(Invalid, "`{role}` has {len} elements; give it {least}"));
    }
    if !(values.start | values.stride).is_multiple_of(WORD) || values.buffer.len() / WORD >= u32::MAX as usize {
        return Err(fail!(Invalid, "`{role}` has to lie on whole words, in a buffer of less than 16 GiB"));
    }
    let [start, stride, lanes] = [values.start, values.stride, element.size()].map(|bytes| (bytes / WORD) as u32);
    Ok(Words { buffer: values.buffer, start, stride, lanes, len: len as u32 })
}

fn add_buffer(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let (Some(field), Some(colliders)) = (world.get::<ClFlowField>(entity), world.get_resource::<ClWorld>()) else {
        return;
    };
    field.colliders.get_or_init(|| colliders.buffer());
    let len = field.grid.buffer_len();
    world.commands().entity(entity).queue_silenced(move |mut entity: EntityWorldMut| {
        if entity.get::<ClBuffer>().is_none_or(|buffer| buffer.len() != len) {
            entity.insert(ClBuffer::zeroed::<bcl_flow_field>(len));
        }
    });
}

impl ClPass for ClFlowField {
    type State = Solver;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        let colliders = self.colliders.get().map(|buffer| ClField::from(*buffer));
        for field in [Some(self.goals), self.costs, self.count, colliders].into_iter().flatten() {
            uses.read(field);
        }
        uses.write_own();
    }

    fn prepare(&self, solver: &mut Solver, cx: &mut Prepare) -> Result<Readiness> {
        self.plan(cx).and_then(|run| solver.prepare(&run, cx)).map_err(|error| error.about("flow field"))
    }

    fn record(&self, solver: &mut Solver, cx: &mut Record) -> Result<()> {
        self.plan(cx).and_then(|run| solver.enqueue(&run, cx.queue())).map_err(|error| error.about("flow field"))
    }
}
