//! The pass that checks an entity's fields, and packs them into a buffer of the renderer's.

use std::sync::{LazyLock, Mutex};

use bevy::{ecs::entity::EntityHashMap, pbr::MeshUniform, prelude::*, render::render_resource::ShaderSize};

use super::{
    checks::{check_components, check_renderer, check_settings, may_read_matrices},
    component::ClInstances,
    parts::Assembly,
    poses::{self, History, Playback},
};
use crate::{
    disabling::EvenDisabled,
    driver::{Arg, Buffer, ClError, Queue, Result, Scalar, fail, lock},
    memory::{ClField, Slots},
    pass::{ClPass, Prepare, Readiness, Record, Uses},
    program::ClProgram,
    render::{
        bridge::{ClSharing, Outbox},
        field::{Field, FieldStamp, Role},
        interpolation::{Blended, Blender},
        kernels::{Kernels, embedded},
        upload::{Contents, Upload},
    },
};

/// How many instances one workgroup of cull.wgsl takes.
pub(super) const GROUP: u32 = 256;
/// The buffer is made of rows of four words: a header, and then for each instance three, one more with its previous
/// position, and two more with its pose.
const ROW_BYTES: usize = 16;
const ROWS: u32 = 3;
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
    pub layout: Layout,
    /// Whether each needs a record of its own, because the material may read its matrices.
    pub has_records: bool,
}

impl Instances {
    /// The most that the buffer can hold.
    pub fn room(&self) -> u32 {
        (self.buffer.size() / (self.layout.stride as usize * ROW_BYTES) as u64) as u32
    }
}

/// The rows of one instance. `Packed` in instance.wgsl explains the fields.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub stride: u32,
    pub previous_row: u32,
    pub pose_row: u32,
}

impl Layout {
    fn of(instances: &ClInstances) -> Self {
        let (has_previous, has_poses) = (instances.previous_positions.is_some(), instances.poses.is_some());
        let without_poses = ROWS + u32::from(has_previous);
        Self {
            stride: without_poses + 2 * u32::from(has_poses),
            previous_row: if has_previous { ROWS } else { 0 },
            pose_row: if has_poses { without_poses } else { 0 },
        }
    }
}

/// This frame's instances, by their entity and by each of its parts. It is absent if there is no `PbrPlugin`.
#[derive(Resource, Default)]
pub(super) struct Packed(pub Mutex<EntityHashMap<Instances>>);

/// The kernels of a [`ClInstances`], and what it has sent.
#[derive(Default)]
pub struct Packer {
    kernels: Kernels,
    upload: Upload<Stamp>,
    blender: Blender,
    pose_blender: Blender,
    history: History,
}

#[derive(PartialEq)]
struct Stamp {
    fields: [FieldStamp; 6],
    poses: [FieldStamp; 2],
    are_poses_still: bool,
}

struct Fields {
    /// In the order of the kernel's parameters.
    all: [Field; 6],
    poses: Field,
    /// The times of the poses between two ticks.
    times: Field,
    /// The share of a tick by which the poses are ahead of those.
    ahead: f32,
    len: usize,
    layout: Layout,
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
        Ok(Self {
            all,
            poses: poses::find(slots, instances.poses, len)?,
            times: default(),
            ahead: 0.0,
            len,
            layout: Layout::of(instances),
        })
    }

    fn replace(&mut self, Blended { positions, rotations, previous_positions, .. }: Blended) {
        (self.all[0], self.all[1], self.all[4]) = (positions, rotations, previous_positions);
    }

    fn args(&self) -> impl Iterator<Item = Arg<'_>> {
        self.all.iter().flat_map(|field| field.args(&self.all[0]))
    }

    fn poses(&self) -> [&Field; 2] {
        [&self.poses, &self.times]
    }

    /// Begins the pipelines that the built-in device needs for them.
    fn prepare(&self, kernels: &mut Kernels) -> Result<[Readiness; 2]> {
        let instances = kernels.prepare("pack_instances", self.args())?;
        if !self.poses.is_present() {
            return Ok([instances, Readiness::Ready]);
        }
        Ok([instances, kernels.prepare("pack_poses", self.poses().into_iter().flat_map(|it| it.args(&self.poses)))?])
    }

    fn bytes(&self, len: usize) -> usize {
        (1 + len * self.layout.stride as usize) * ROW_BYTES
    }

    /// The most instances that one buffer of the renderer's can bind, and one dispatch can cull. It is an
    /// error to have more.
    fn limit(&self, limits: &wgpu::Limits, has_records: bool) -> Result<usize> {
        let bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size) as usize;
        let each = if has_records { RECORD_BYTES as usize } else { self.layout.stride as usize * ROW_BYTES };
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
        let fields =
            [Some(self.positions), self.rotations, self.scales, self.colors, self.previous_positions, self.poses];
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
        static PROGRAM: LazyLock<ClProgram> = embedded!("instances/pack.cl", "instances/poses.cl");
        if !cx.world().contains_resource::<Packed>() {
            return Err(fail!(Unsupported, "it needs Bevy's `PbrPlugin`; add that before `OpenClPlugin`"));
        }
        check_renderer(cx.world(), GROUP)?;
        check_settings(self)?;
        let mut fields = Fields::find(cx.slots, self)?;
        if let Some(sharing) = cx.world().get_resource::<ClSharing>() {
            fields.limit(&sharing.renderer.limits(), false)?;
        }
        let playback = Playback::of(self);
        let mut all = vec![packer.blender.prepare(self, cx)?, packer.pose_blender.prepare(&playback, cx)?];
        let Some(program) = cx.build(&PROGRAM, &default())? else { return Ok(Readiness::Pending) };
        packer.kernels.load(&program, cx.context().device())?;
        // Instances that are drawn already wait for a new pipeline within the frame, and do not blink.
        if !self.is_drawn && cx.context().device().is_builtin() && !all.contains(&Readiness::Pending) {
            all.extend(fields.prepare(&mut packer.kernels)?);
            if let Some((readiness, blended)) = packer.pose_blender.prepare_pipelines(&playback, cx)? {
                fields.times = blended.positions;
                all.push(readiness);
            }
            if let Some((readiness, blended)) = packer.blender.prepare_pipelines(self, cx)? {
                fields.replace(blended);
                all.push(readiness);
                all.extend(fields.prepare(&mut packer.kernels)?);
            }
        }
        Ok(if all.contains(&Readiness::Pending) { Readiness::Pending } else { Readiness::Ready })
    }

    /// The entity and its parts, or none while those are not all there.
    fn proxies(&self, world: &World, entity: Entity) -> Result<Option<Vec<Entity>>> {
        if !self.has_parts() {
            return Ok(Some(vec![entity]));
        }
        let Some(Assembly { plan, parts, .. }) = world.get(entity) else { return Ok(None) };
        let plan = plan.as_ref().map_err(Clone::clone)?;
        Ok(plan.is_some().then(|| [&[entity], &parts[..]].concat()))
    }

    fn pack(&self, packer: &mut Packer, cx: &Record) -> Result<()> {
        let Packer { kernels, upload, blender, pose_blender, history } = packer;
        let (world, entity) = (cx.world(), cx.entity());
        let Some(sharing) = world.get_resource::<ClSharing>() else { return Ok(()) };
        let mut fields = Fields::find(cx.slots, self)?;
        let Some(proxies) = self.proxies(world, entity)? else { return Ok(()) };
        proxies.iter().try_for_each(|proxy| check_components(world, *proxy))?;
        let has_records = |proxy| world.get::<Mesh3d>(proxy).is_some() && may_read_matrices(world, proxy);
        let limit = fields.limit(&sharing.renderer.limits(), proxies.iter().copied().any(has_records))?;
        let (len, layout) = (fields.len, fields.layout);
        if len == 0 || !world.get::<InheritedVisibility>(entity).is_some_and(|visibility| visibility.get()) {
            *history = default();
            return Ok(());
        }
        if let Some(blended) = blender.blend(self, cx)? {
            fields.replace(blended);
        }
        if let Some(blended) = pose_blender.blend(&Playback::of(self), cx)? {
            (fields.times, fields.ahead) = (blended.positions, 1.0 - blended.fraction);
        }

        let stamp = Stamp {
            fields: fields.all.each_ref().map(Field::stamp),
            poses: fields.poses().map(Field::stamp),
            are_poses_still: !fields.poses.is_present() || history.is_still(fields.poses()),
        };
        let usage = wgpu::BufferUsages::STORAGE;
        let contents = Contents { stamp, bytes: fields.bytes(len), limit: fields.bytes(limit), usage };
        let fill = |slot: &Buffer<u8>| launch(&sharing.queue, kernels, history, &fields, slot);
        let buffer = upload.send((sharing, world.resource::<Outbox>()), contents, fill)?;
        let mut packed = lock(&world.resource::<Packed>().0);
        for proxy in proxies {
            let (buffer, has_records) = (buffer.clone(), has_records(proxy));
            packed.insert(proxy, Instances { buffer, len: len as u32, layout, has_records });
        }
        Ok(())
    }
}

/// Packs `fields` into `slot`, which has room for them.
fn launch(
    queue: &Queue,
    kernels: &mut Kernels,
    history: &mut History,
    fields: &Fields,
    slot: &Buffer<u8>,
) -> Result<()> {
    let Layout { stride, previous_row, pose_row } = fields.layout;
    let header = UVec4::new(fields.len as u32, stride, previous_row, pose_row);
    let (args, size) = (fields.args().chain([Arg::value(&header), slot.into()]), kernels.at_least(fields.len));
    // SAFETY: these are the kernel's arguments in order, each field has `len` values, and the slot has room.
    unsafe { kernels.launch(queue, "pack_instances", args, size) }?;
    if fields.poses.is_present() {
        history.pack((queue, kernels), (fields.poses(), fields.ahead), (fields.len, stride, pose_row), slot)?;
    }
    Ok(())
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
