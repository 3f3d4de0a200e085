//! The pass that checks an entity's fields, and turns them into vertices in a buffer of the renderer's.

use std::sync::{LazyLock, Mutex};

use bevy::{ecs::entity::EntityHashMap, prelude::*};
use bevy_sprite::{Anchor, Sprite};

use super::{
    cells::{Cell, cells},
    component::ClSprites,
};
use crate::{
    algorithms::Sorter,
    disabling::EvenDisabled,
    driver::{Arg, Buffer, ClError, Queue, Result, Scalar, fail, lock},
    memory::{ClField, Slots},
    pass::{ClPass, Prepare, Readiness, Record, Uses},
    program::ClProgram,
    render::{
        bridge::{ClSharing, Outbox},
        field::{Field, FieldStamp, Role},
        interpolation::Blender,
        kernels::{Kernels, embedded},
        upload::{Contents, Upload},
    },
};

/// The buffer starts with the arguments of its draw.
pub(super) const HEADER_BYTES: usize = 32;
/// What Bevy's sprite shader reads of each: a matrix, a colour, and a part of the image.
const SPRITE_BYTES: usize = 80;

const ROTATIONS: Role = Role { name: "rotations", types: "`f32`", accepts: &[(Scalar::F32, 1)] };
const SCALES: Role = Role { name: "scales", types: "`f32` or `Vec2`", accepts: &[(Scalar::F32, 1), (Scalar::F32, 2)] };
const INDICES: Role = Role { name: "indices", ..Role::COUNT };

/// An entity's sprites, as the renderer draws them.
pub(super) struct Vertices {
    pub buffer: bevy::render::render_resource::Buffer,
    /// How many sprites there are. Those beyond the device's count have no size.
    pub len: u32,
    pub image: AssetId<Image>,
}

/// This frame's sprites, by entity. It is absent if there is no `SpriteRenderPlugin`.
#[derive(Resource, Default)]
pub(super) struct Packed(pub Mutex<EntityHashMap<Vertices>>);

/// The kernels of a [`ClSprites`], and what it has sent.
#[derive(Default)]
pub struct Packer {
    kernels: Kernels,
    upload: Upload<([FieldStamp; 6], Look)>,
    blender: Blender,
    /// Only for positions that have a `z`.
    sorter: Option<Sorter>,
    cells: Option<(Vec<Cell>, Buffer<Cell>)>,
}

/// What all the sprites of an entity have in common.
#[derive(Clone, PartialEq)]
struct Look {
    /// The rows of the entity's matrix.
    world: [Vec4; 3],
    tint: Vec4,
    cells: Vec<Cell>,
}

/// In the order of the kernel's parameters.
struct Fields {
    all: [Field; 6],
    len: u32,
}

impl Fields {
    fn find(slots: &Slots, sprites: &ClSprites) -> Result<Self> {
        let positions = Field::find(slots, Some(sprites.positions), Role::POSITIONS, 0)?;
        let len = positions.len;
        let all = [
            positions,
            Field::find(slots, sprites.colors, Role::COLORS, len)?,
            Field::find(slots, sprites.count.map(ClField::from), Role::COUNT, 1)?,
            Field::find(slots, sprites.rotations, ROTATIONS, len)?,
            Field::find(slots, sprites.scales, SCALES, len)?,
            Field::find(slots, sprites.indices, INDICES, len)?,
        ];
        Ok(Self { all, len: u32::try_from(len).unwrap_or(u32::MAX) })
    }

    /// `PARTICLES` in fields.cl.
    fn first_args(&self) -> impl Iterator<Item = Arg<'_>> {
        self.all[..3].iter().flat_map(|field| field.args(&self.all[0])).chain([Arg::value(&self.len)])
    }

    /// Those of `pack_sprites` up to its order. Without one, the kernel does not read what stands in for it.
    fn args<'a>(&'a self, order: Option<&'a Buffer<u32>>) -> impl Iterator<Item = Arg<'a>> {
        let order = order.map_or(self.all[0].args(&self.all[0])[0], Arg::from);
        self.first_args().chain(self.all[3..].iter().flat_map(|field| field.args(&self.all[0]))).chain([order])
    }
}

fn bytes(len: usize) -> usize {
    HEADER_BYTES + len * SPRITE_BYTES
}

fn about(entity: Entity) -> impl Fn(ClError) -> ClError {
    move |error| error.about(format_args!("`ClSprites` on {entity}"))
}

impl ClPass for ClSprites {
    type State = Packer;

    fn uses(&self, uses: &mut Uses) {
        let fields = [Some(self.positions), self.indices, self.rotations, self.scales, self.colors];
        for field in fields.into_iter().chain([self.interpolation.teleports, self.count.map(Into::into)]).flatten() {
            uses.read(field);
        }
    }

    fn prepare(&self, packer: &mut Packer, cx: &mut Prepare) -> Result<Readiness> {
        self.build(packer, cx).map_err(about(cx.entity()))
    }

    fn record(&self, packer: &mut Packer, cx: &mut Record) -> Result<()> {
        self.pack(packer, cx).map_err(about(cx.entity()))
    }
}

impl ClSprites {
    fn build(&self, packer: &mut Packer, cx: &mut Prepare) -> Result<Readiness> {
        static PROGRAM: LazyLock<ClProgram> = embedded!("instances/sprites.cl");
        if !cx.world().contains_resource::<Packed>() {
            return Err(fail!(Unsupported, "it needs Bevy's `SpriteRenderPlugin`; add that before `OpenClPlugin`"));
        }
        let mut fields = Fields::find(cx.slots, self)?;
        let mut all = vec![packer.blender.prepare(self, cx)?];
        let sorter = packer.sorter.take();
        if fields.all[0].has_z() {
            all.push(packer.sorter.insert(sorter.unwrap_or_else(|| Sorter::new(cx.context()))).prepare(cx)?);
        }
        let Some(program) = cx.build(&PROGRAM, &default())? else { return Ok(Readiness::Pending) };
        packer.kernels.load(&program, cx.context().device())?;
        // Sprites that are drawn already wait for a new pipeline within the frame, and do not blink.
        if !self.is_drawn && cx.context().device().is_builtin() && !all.contains(&Readiness::Pending) {
            all.extend(packer.prepare_pipelines(&fields, cx)?);
            if let Some((readiness, blended)) = packer.blender.prepare_pipelines(self, cx)? {
                fields.all[0] = blended.positions;
                all.push(readiness);
                all.extend(packer.prepare_pipelines(&fields, cx)?);
            }
        }
        Ok(if all.contains(&Readiness::Pending) { Readiness::Pending } else { Readiness::Ready })
    }

    fn pack(&self, packer: &mut Packer, cx: &Record) -> Result<()> {
        let (world, entity) = (cx.world(), cx.world().entity(cx.entity()));
        let Some(sharing) = world.get_resource::<ClSharing>() else { return Ok(()) };
        let Some(sprite) = entity.get::<Sprite>() else {
            return Err(fail!(Invalid, "its entity has no `Sprite`; give it one"));
        };
        let mut fields = Fields::find(cx.slots, self)?;
        let len = fields.all[0].len;
        let limit =
            (sharing.renderer.limits().max_buffer_size.min(u32::MAX.into()) as usize - HEADER_BYTES) / SPRITE_BYTES;
        if len > limit {
            return Err(fail!(Invalid, "{len} sprites are more than the renderer's limit of {limit}; split them"));
        }
        let anchor = entity.get().copied().unwrap_or(Anchor::CENTER);
        let Some(cells) = cells(world, sprite, anchor, self.indices.is_some())? else { return Ok(()) };
        if len == 0 || !entity.get::<InheritedVisibility>().is_some_and(|visibility| visibility.get()) {
            return Ok(());
        }
        if let Some(blended) = packer.blender.blend(self, cx)? {
            fields.all[0] = blended.positions;
        }

        let matrix = entity.get().map_or(Mat4::IDENTITY, GlobalTransform::to_matrix);
        let look =
            Look { world: [0, 1, 2].map(|row| matrix.row(row)), tint: sprite.color.to_linear().to_vec4(), cells };
        let Packer { kernels, upload, sorter, cells, .. } = packer;
        let cells = match cells.take().filter(|(known, _)| *known == look.cells) {
            Some(known) => cells.insert(known),
            None => cells.insert((look.cells.clone(), Buffer::from_slice(cx.context(), &look.cells)?)),
        };
        let stamp = (fields.all.each_ref().map(Field::stamp), look.clone());
        let usage = wgpu::BufferUsages::VERTEX | sharing.indirect_usage;
        let contents = Contents { stamp, bytes: bytes(len), limit: bytes(limit), usage };
        let fill =
            |slot: &Buffer<u8>| launch((&sharing.queue, kernels), sorter.as_mut(), &fields, (&look, &cells.1), slot);
        let buffer = upload.send((sharing, world.resource::<Outbox>()), contents, fill)?;
        let vertices = Vertices { buffer: buffer.into(), len: fields.len, image: sprite.image.id() };
        lock(&world.resource::<Packed>().0).insert(entity.id(), vertices);
        Ok(())
    }
}

impl Packer {
    /// Begins the pipelines that the built-in device needs for `fields`.
    fn prepare_pipelines(&mut self, fields: &Fields, cx: &Prepare) -> Result<[Readiness; 2]> {
        if self.sorter.is_none() {
            return Ok([Readiness::Ready, self.kernels.prepare("pack_sprites", fields.args(None))?]);
        }
        let order = Buffer::uninitialised(cx.context(), 1)?;
        let keys = self.kernels.prepare("depth_keys", fields.first_args())?;
        Ok([keys, self.kernels.prepare("pack_sprites", fields.args(Some(&order)))?])
    }
}

/// Packs `fields` into `slot`, which has room for them. `cells` are those of `look`.
fn launch(
    (queue, kernels): (&Queue, &mut Kernels),
    sorter: Option<&mut Sorter>,
    fields: &Fields,
    (look, cells): (&Look, &Buffer<Cell>),
    slot: &Buffer<u8>,
) -> Result<()> {
    let (len, mut order) = (fields.len as usize, None);
    let size = kernels.at_least(len);
    if let Some(sorter) = sorter {
        let keys = Buffer::<f32>::uninitialised(queue.context(), len)?;
        let order = &*order.insert(Buffer::<u32>::uninitialised(queue.context(), len)?);
        let args = fields.first_args().chain([Arg::value(&look.world[2]), (&keys).into(), order.into()]);
        // SAFETY: these are the kernel's arguments in order, and each field and both buffers have `len` values.
        unsafe { kernels.launch(queue, "depth_keys", args, size) }?;
        sorter.sort(queue, &keys, order)?;
    }
    let settings = UVec2::new(cells.len() as u32 - 1, order.is_some().into());
    let args = fields.args(order.as_ref()).chain([cells.into(), Arg::value(&settings)]);
    let args = args.chain(look.world.iter().map(Arg::value)).chain([Arg::value(&look.tint), slot.into()]);
    // SAFETY: these are the kernel's arguments in order, each field has `len` values, the order holds their indices,
    // and the slot has room.
    unsafe { kernels.launch(queue, "pack_sprites", args, size) }
}

pub(super) fn mark_drawn(packed: Res<Packed>, mut all: Query<(Entity, &mut ClSprites), EvenDisabled>) {
    let packed = lock(&packed.0);
    for (entity, mut sprites) in &mut all {
        sprites.bypass_change_detection().is_drawn = packed.contains_key(&entity);
    }
}

pub(super) fn forget_packed(mut packed: ResMut<Packed>) {
    *packed = Packed::default();
}
