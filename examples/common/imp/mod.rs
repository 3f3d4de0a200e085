//! An imp with a club, made in code as the bytes of a `.glb` file. A game would load one that an artist has made. The
//! tests and benchmarks use this too.

#![allow(dead_code, reason = "each program uses a part of it")]

mod body;
mod clips;

use std::{ops::Range, path::Path};

use bevy::{asset::io::embedded::EmbeddedAssetRegistry, prelude::*};
use bevy_opencl::prelude::*;
use bytemuck::Pod;
use serde_json::{Value, json};

use self::body::{JOINTS, RIGHT_HAND, Tubes};

/// The sides of a limb at each level of detail, which then have 1,026, 270 and 114 triangles.
pub const LEVELS: [u32; 3] = [19, 5, 3];

/// Has Bevy's loader read an imp from memory.
pub fn load(assets: &AssetServer, files: &EmbeddedAssetRegistry, sides: u32) -> Handle<Gltf> {
    let name = format!("imp_{sides}.glb");
    files.insert_asset(name.clone().into(), Path::new(&name), File::imp(sides).to_glb());
    assets.load(format!("embedded://{name}"))
}

/// Imps at all three levels. Their clips are walk, attack and fall.
pub fn crowd(
    assets: &AssetServer,
    files: &EmbeddedAssetRegistry,
    at: ClField,
    margins: [Range<f32>; 2],
) -> ClInstances {
    let ([near, middle, far], [first, second]) = (LEVELS.map(|sides| load(assets, files, sides)), margins);
    let imps = ClInstances::model(near, at).with_clips(["walk", "attack", "fall"]);
    imps.with_model_level(first, middle).with_model_level(second, far)
}

/// Lets an imp be spawned as an ordinary scene. A game has Bevy's feature `reflect_auto_register` for that.
pub fn register_scene_types(world: &World) {
    use bevy::{
        animation::{AnimatedBy, AnimationTargetId},
        camera::{
            primitives::Aabb,
            visibility::{DynamicSkinnedMeshBounds, VisibilityClass},
        },
        mesh::skinning::SkinnedMesh,
    };
    let mut types = world.resource::<AppTypeRegistry>().write();
    types.register::<(Name, ChildOf, Children, Transform, GlobalTransform, TransformTreeChanged)>();
    types.register::<(Visibility, InheritedVisibility, ViewVisibility, VisibilityClass, Aabb)>();
    types.register::<(Mesh3d, MeshMaterial3d<StandardMaterial>, SkinnedMesh, DynamicSkinnedMeshBounds)>();
    types.register::<(AnimationPlayer, AnimatedBy, AnimationTargetId)>();
}

/// A glTF file.
#[derive(Default)]
pub struct File {
    pub json: Value,
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

const U16: u32 = 5123;
const F32: u32 = 5126;

impl File {
    /// Its nodes are the joints, the skinned body, the club and the root.
    pub fn imp(sides: u32) -> Self {
        let mut file = Self::default();
        let (body, club, root) = (JOINTS.len(), JOINTS.len() + 1, JOINTS.len() + 2);
        let mut nodes = Vec::new();
        for (index, &(name, parent, place)) in JOINTS.iter().enumerate() {
            let translation = place - parent.map_or(Vec3::ZERO, |parent| JOINTS[parent].2);
            let children = (0..JOINTS.len()).filter(|child| JOINTS[*child].1 == Some(index));
            let children = Vec::from_iter(children.chain((index == RIGHT_HAND).then_some(club)));
            nodes.push(json!({ "name": name, "translation": translation.to_array() }));
            if !children.is_empty() {
                nodes[index]["children"] = json!(children);
            }
        }
        nodes.push(json!({ "name": "body", "mesh": 0, "skin": 0 }));
        nodes.push(json!({ "name": "club", "mesh": 1 }));
        nodes.push(json!({ "name": "imp", "scale": [1.1, 1.1, 1.1], "children": [0, body] }));

        let meshes = json!([
            { "primitives": [file.primitive(body::skin(sides), 0, true), file.primitive(body::face(sides), 1, true)] },
            { "primitives": [file.primitive(body::club(sides), 2, false)] },
        ]);
        let matte = |color: [f32; 4]| json!({ "baseColorFactor": color, "metallicFactor": 0, "roughnessFactor": 0.6 });
        let materials = json!([
            { "pbrMetallicRoughness": matte([0.9, 0.9, 0.9, 1.0]) },
            { "pbrMetallicRoughness": matte([1.0, 0.9, 0.6, 1.0]), "emissiveFactor": [0.7, 0.55, 0.2] },
            { "pbrMetallicRoughness": matte([0.3, 0.15, 0.08, 1.0]) },
        ]);
        let matrices = file.add(&JOINTS.map(|(.., place)| Mat4::from_translation(-place)), "MAT4", F32);
        let animations = clips::ALL.map(|clip| file.animation(clip));
        file.json = json!({
            "asset": { "version": "2.0" },
            "scene": 0,
            "scenes": [{ "nodes": [root] }],
            "nodes": nodes,
            "meshes": meshes,
            "materials": materials,
            "skins": [{ "joints": Vec::from_iter(0..JOINTS.len()), "inverseBindMatrices": matrices }],
            "animations": animations,
            "accessors": file.accessors,
            "bufferViews": file.views,
            "buffers": [{ "byteLength": file.bytes.len() }],
        });
        file
    }

    pub fn to_glb(&self) -> Vec<u8> {
        let mut json = self.json.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(4), b' ');
        let chunk = |kind: &[u8; 4], bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), kind, bytes].concat();
        let chunks = [chunk(b"JSON", &json), chunk(b"BIN\0", &self.bytes)].concat();
        let (version, len) = (2u32.to_le_bytes(), (12 + chunks.len() as u32).to_le_bytes());
        [b"glTF", &version, &len, &chunks[..]].concat()
    }

    /// Adds `values`, and returns their accessor.
    fn add<T: Pod>(&mut self, values: &[T], shape: &str, scalar: u32) -> usize {
        let index = self.accessors.len();
        self.views.push(json!({ "buffer": 0, "byteOffset": self.bytes.len(), "byteLength": size_of_val(values) }));
        self.accessors
            .push(json!({ "bufferView": index, "count": values.len(), "type": shape, "componentType": scalar }));
        self.bytes.extend(bytemuck::cast_slice::<T, u8>(values));
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        index
    }

    fn primitive(&mut self, tubes: Tubes, material: usize, is_skinned: bool) -> Value {
        let positions = self.add(&tubes.positions, "VEC3", F32);
        self.accessors[positions]["min"] = json!(tubes.positions.iter().fold(Vec3::MAX, |a, b| a.min(*b)).to_array());
        self.accessors[positions]["max"] = json!(tubes.positions.iter().fold(Vec3::MIN, |a, b| a.max(*b)).to_array());
        let mut attributes = json!({ "POSITION": positions, "NORMAL": self.add(&tubes.normals, "VEC3", F32) });
        if is_skinned {
            attributes["JOINTS_0"] = json!(self.add(&tubes.joints, "VEC4", U16));
            attributes["WEIGHTS_0"] = json!(self.add(&tubes.weights, "VEC4", F32));
        }
        json!({ "attributes": attributes, "indices": self.add(&tubes.indices, "SCALAR", U16), "material": material })
    }

    /// It has a curve for whatever the clip changes.
    fn animation(&mut self, (name, duration, pose): clips::Clip) -> Value {
        const KEYS: usize = 13;
        let phases: [f32; KEYS] = std::array::from_fn(|key| key as f32 / (KEYS - 1) as f32);
        let (poses, times) = (phases.map(pose), self.add(&phases.map(|phase| phase * duration), "SCALAR", F32));
        (self.accessors[times]["min"], self.accessors[times]["max"]) = (json!([0.0]), json!([duration]));
        let mut curves = vec![(0, "translation", self.add(&poses.map(|it| JOINTS[0].2 + it.shift), "VEC3", F32))];
        for joint in (0..JOINTS.len()).filter(|joint| poses.iter().any(|it| it.turns[*joint] != Vec3::ZERO)) {
            let rotations = poses.map(|it| Quat::from_scaled_axis(it.turns[joint]));
            curves.push((joint, "rotation", self.add(&rotations, "VEC4", F32)));
        }
        if poses.iter().any(|it| it.swell != 0.0) {
            curves.push((body::HEAD, "scale", self.add(&poses.map(|it| Vec3::splat(1.0 + it.swell)), "VEC3", F32)));
        }
        let (mut channels, mut samplers) = (Vec::new(), Vec::new());
        for (node, path, values) in curves {
            channels.push(json!({ "sampler": samplers.len(), "target": { "node": node, "path": path } }));
            samplers.push(json!({ "input": times, "output": values }));
        }
        json!({ "name": name, "channels": channels, "samplers": samplers })
    }
}
