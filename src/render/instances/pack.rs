//! The pass that checks an entity's fields, and packs them into a buffer of the renderer's.

use std::sync::{LazyLock, Mutex};

use bevy::{ecs::entity::EntityHashMap, pbr::MeshUniform, prelude::*, render::render_resource::ShaderSize};

use super::{
    checks::{check_components, check_renderer, may_read_matrices},
    component::ClInstances,
};
use crate::{
    disabling::EvenDisabled,
    driver::{Arg, Buffer, ClError, Queue, Result, Scalar, fail, lock},
    memory::{ClField, Slots},
    pass::{ClPass, Prepare, Readiness, Record, Uses},
    program::ClProgram,
    render::{
        bridge::{Channel, ClSharing, Destination, Outbox},
        field::{Field, FieldStamp, Role},
        interpolation::{Blended, Blender},
        kernels::{Kernels, embedded},
    },
};

/// How many instances one workgroup of cull.wgsl takes.
pub(super) const GROUP: u32 = 256;
/// The buffer is made of rows of four words: one for the count and the stride, then three for each
/// instance, or four with its previous position.
const ROW_BYTES: usize = 16;
const ROWS: usize = 3;
/// What Bevy's shaders know of one mesh.
pub(super) const RECORD_BYTES: u64 = MeshUniform::SHADER_SIZE.get();

const SCALES: Role = Role {
    name: "scales",
    types: "`f32`, `Vec3` or `Vec4`",
    accepts: &[(Scalar::F32, 1), (Scalar::F32, 3), (Scalar::F32, 4)],
};
const PREVIOUS_POSITIONS: Role = Role { name: "previous positions", ..Role::POSITIONS };

/// An entity's instances, as the shaders read them.
pub(super) struct Instances {
    pub buffer: wgpu::Buffer,
    /// How many there are, unless the device's count is less.
    pub len: u32,
    /// Whether each needs a record of its own, because the material may read its matrices.
    pub has_records: bool,
}

impl Instances {
    /// The most that the buffer can ever hold.
    pub fn room(&self) -> u32 {
        (self.buffer.size() / (ROWS * ROW_BYTES) as u64) as u32
    }
}

/// This frame's instances, by entity. It is absent if there is no `PbrPlugin`.
#[derive(Resource, Default)]
pub(super) struct Packed(pub Mutex<EntityHashMap<Instances>>);

/// The kernel of a [`ClInstances`], and what it has sent.
#[derive(Default)]
pub struct Packer {
    kernels: Kernels,
    sent: Sent,
    blender: Blender,
}

#[derive(Default)]
struct Sent {
    /// The [`ClSharing::id`] that the rest belongs to.
    link: Option<u64>,
    channel: Channel,
    buffer: Option<wgpu::Buffer>,
    /// What the buffer holds.
    stamps: Option<[FieldStamp; 6]>,
}

struct Fields {
    /// In the order of the kernel's parameters.
    all: [Field; 6],
    len: usize,
    /// The rows that an instance takes.
    stride: usize,
}

impl Fields {
    fn find(slots: &Slots, instances: &ClInstances) -> Result<Self> {
        let positions = Field::find(slots, Some(instances.positions), Role::POSITIONS, 0)?;
        let len = positions.len;
        let all = [
            positions,
            Field::find(slots, instances.rotations, Role::ROTATIONS, len)?,
            Field::find(slots, instances.scales, SCALES, len)?,
            Field::find(slots, instances.colors, Role::COLORS, len)?,
            Field::find(slots, instances.previous_positions, PREVIOUS_POSITIONS, len)?,
            Field::find(slots, instances.count.map(ClField::from), Role::COUNT, 1)?,
        ];
        Ok(Self { all, len, stride: ROWS + usize::from(instances.previous_positions.is_some()) })
    }

    fn replace(&mut self, Blended { positions, rotations, previous_positions }: Blended) {
        (self.all[0], self.all[1], self.all[4]) = (positions, rotations, previous_positions);
    }

    fn bytes(&self, len: usize) -> usize {
        (1 + len * self.stride) * ROW_BYTES
    }

    /// The most instances that one buffer of the renderer's can bind, and one dispatch can cull. It is an
    /// error to have more.
    fn limit(&self, limits: &wgpu::Limits, has_records: bool) -> Result<usize> {
        let bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) as usize;
        let each = if has_records { RECORD_BYTES as usize } else { self.stride * ROW_BYTES };
        let culled = limits.max_compute_workgroups_per_dimension.min(u16::MAX.into()) * GROUP;
        let (len, limit) = (self.len, (bytes / each).saturating_sub(1).min(culled as usize));
        if len > limit {
            return Err(fail!(Invalid, "{len} instances are more than the renderer's limit of {limit}; split them"));
        }
        Ok(limit)
    }
}

fn about(entity: Entity) -> impl Fn(ClError) -> ClError {
    move |error| error.about(format_args!("`ClInstances` on {entity}"))
}

impl ClPass for ClInstances {
    type State = Packer;

    fn uses(&self, uses: &mut Uses) {
        let fields = [Some(self.positions), self.rotations, self.scales, self.colors, self.previous_positions];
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

impl ClInstances {
    fn build(&self, packer: &mut Packer, cx: &mut Prepare) -> Result<Readiness> {
        static PROGRAM: LazyLock<ClProgram> = embedded!("instances/pack.cl");
        if !cx.world().contains_resource::<Packed>() {
            return Err(fail!(Unsupported, "it needs Bevy's `PbrPlugin`; add that before `OpenClPlugin`"));
        }
        check_renderer(cx.world(), GROUP)?;
        if self.material.has_vertex_shader {
            let name = &self.material.name;
            return Err(fail!(Invalid, "`{name}` has a vertex shader; instances need a material that has none"));
        }
        let mut fields = Fields::find(cx.slots, self)?;
        if let Some(sharing) = cx.world().get_resource::<ClSharing>() {
            fields.limit(&sharing.renderer.limits(), false)?;
        }
        let blends = packer.blender.prepare(self, cx)?;
        let Some(program) = cx.build(&PROGRAM, &default())? else { return Ok(Readiness::Pending) };
        packer.kernels.load(&program, cx.context().device())?;
        // Instances that are drawn already wait for a new pipeline within the frame, and do not blink.
        if self.is_drawn || !cx.context().device().is_builtin() || blends == Readiness::Pending {
            return Ok(blends);
        }
        let mut prepare =
            |all: &[Field]| packer.kernels.prepare("pack_instances", all.iter().flat_map(|it| it.args(&all[0])));
        let mut all = vec![prepare(&fields.all)?];
        if let Some((readiness, blended)) = packer.blender.prepare_pipelines(self, cx)? {
            fields.replace(blended);
            all.extend([readiness, prepare(&fields.all)?]);
        }
        Ok(if all.contains(&Readiness::Pending) { Readiness::Pending } else { Readiness::Ready })
    }

    fn pack(&self, Packer { kernels, sent, blender }: &mut Packer, cx: &Record) -> Result<()> {
        let (world, entity) = (cx.world(), cx.entity());
        let Some(sharing) = world.get_resource::<ClSharing>() else { return Ok(()) };
        let mut fields = Fields::find(cx.slots, self)?;
        check_components(world, entity)?;
        let has_records = may_read_matrices(world, entity);
        let (len, limit) = (fields.len, fields.limit(&sharing.renderer.limits(), has_records)?);
        if len == 0 || !world.get::<InheritedVisibility>(entity).is_some_and(|visibility| visibility.get()) {
            return Ok(());
        }
        if let Some(blended) = blender.blend(self, cx)? {
            fields.replace(blended);
        }
        if sent.link != Some(sharing.id) {
            *sent = Sent { link: Some(sharing.id), ..default() };
        }

        // An eighth to spare, so that a crowd that grows by a little keeps its buffer.
        let buffer = sent.buffer_for(sharing, fields.bytes(len), fields.bytes((len + len / 8).min(limit)))?;
        let stamps = Some(fields.all.each_ref().map(Field::stamp));
        if sent.stamps.take() != stamps || sent.channel.has_missed() {
            let bytes = fields.bytes(len);
            let transfer = sent.channel.send(sharing, bytes, |slot| launch(&sharing.queue, kernels, &fields, slot))?;
            let destination = Destination::Buffer { buffer: buffer.clone(), offset: 0, start: 0, bytes };
            world.resource::<Outbox>().post(transfer, [destination]);
        }
        sent.stamps = stamps;
        lock(&world.resource::<Packed>().0).insert(entity, Instances { buffer, len: len as u32, has_records });
        Ok(())
    }
}

impl Sent {
    /// A buffer of at least `needed` bytes: the one that it has if that suits, or a new one of `wanted`.
    fn buffer_for(&mut self, sharing: &ClSharing, needed: usize, wanted: usize) -> Result<wgpu::Buffer> {
        if let Some(buffer) = self.buffer.as_ref().filter(|old| (needed..=needed * 4).contains(&(old.size() as usize)))
        {
            return Ok(buffer.clone());
        }
        (self.buffer, self.stamps) = (None, None);
        let description = wgpu::BufferDescriptor {
            label: Some("OpenCL instances"),
            size: wanted as u64,
            usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        Ok(self.buffer.insert(sharing.create(|renderer| renderer.create_buffer(&description))?).clone())
    }
}

/// Packs `fields` into `slot`, which has room for them.
fn launch(queue: &Queue, kernels: &mut Kernels, fields: &Fields, slot: &Buffer<u8>) -> Result<()> {
    let (len, stride) = (fields.len as u32, fields.stride as u32);
    let args = fields.all.iter().flat_map(|field| field.args(&fields.all[0]));
    let args = args.chain([Arg::value(&len), Arg::value(&stride), slot.into()]);
    let size = kernels.at_least(fields.len);
    // SAFETY: these are the kernel's arguments in order, each field has `len` values, and the slot has room.
    unsafe { kernels.launch(queue, "pack_instances", args, size) }
}

pub(super) fn mark_drawn(packed: Res<Packed>, mut all: Query<(Entity, &mut ClInstances), EvenDisabled>) {
    let packed = lock(&packed.0);
    for (entity, mut instances) in &mut all {
        instances.bypass_change_detection().is_drawn = packed.contains_key(&entity);
    }
}

pub(super) fn forget_packed(mut packed: ResMut<Packed>) {
    *packed = Packed::default();
}
