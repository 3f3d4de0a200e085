//! An argument as other code looks at it and changes it.

use bevy::{ecs::entity::MapEntities, prelude::*};

use super::arg::{ClArg, Given};
use crate::{driver::Scalar, memory::ClSlice};

/// Evaluates `$body` with `$number` as the Rust type of `$scalar`.
macro_rules! with_type {
    ($scalar:expr, $number:ident => $body:expr) => {
        with_type!($scalar, $number => $body; F32 f32, F64 f64, U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64)
    };
    ($scalar:expr, $number:ident => $body:expr; $($variant:ident $rust:ty),*) => {
        match $scalar {
            $(Scalar::$variant => {
                type $number = $rust;
                $body
            })*
        }
    };
}

impl ClArg {
    pub(crate) fn named_memory(&self) -> Option<ClSlice> {
        if let Given::Memory(slice) | Given::Len(slice) = self.0 { Some(slice) } else { None }
    }

    /// The type of a value, or else the name of the function that makes such an argument.
    pub(crate) fn kind(&self) -> String {
        match self.0 {
            Given::Value(element, _) => return element.to_string(),
            Given::Flag(_) => "bool",
            Given::Memory(_) => "memory",
            Given::Field(_) => "field",
            Given::Resource(..) => "resource",
            Given::Len(_) => "len",
            Given::Local { .. } => "local",
            Given::Sampler(_) => "sampler",
            Given::Null => "null",
            Given::Camera(..) => "camera",
            Given::DeltaSecs => "delta_secs",
            Given::ElapsedSecs => "elapsed_secs",
            Given::Frame => "frame",
            Given::Tick => "tick",
            Given::RepeatIndex => "repeat_index",
        }
        .to_owned()
    }

    /// The lanes of a number or vector.
    pub(crate) fn numbers(&self) -> Vec<f64> {
        if let Given::Flag(flag) = self.0 {
            return vec![flag.into()];
        }
        let Given::Value(element, bytes) = &self.0 else { return Vec::new() };
        let Some((scalar, lanes)) = element.numbers() else { return Vec::new() };
        let number = |lane| with_type!(scalar, N => bytemuck::pod_read_unaligned::<N>(lane) as f64);
        bytes.chunks_exact(scalar.size()).take(lanes).map(number).collect()
    }

    /// The same, with one of those lanes changed.
    pub(crate) fn with_number(&self, lane: usize, number: f64) -> Self {
        if let Given::Flag(_) = self.0 {
            return (number != 0.0).into();
        }
        let mut changed = self.clone();
        if let Given::Value(element, bytes) = &mut changed.0
            && let Some((scalar, _)) = element.numbers()
            && let Some(lane) = bytes.chunks_exact_mut(scalar.size()).nth(lane)
        {
            with_type!(scalar, N => lane.copy_from_slice(&(number as N).to_ne_bytes()));
        }
        changed
    }
}

impl MapEntities for ClArg {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        match &mut self.0 {
            Given::Memory(slice) | Given::Len(slice) => slice.map_entities(mapper),
            Given::Field(field) => field.map_entities(mapper),
            Given::Camera(entity, _) => entity.map_entities(mapper),
            _ => {}
        }
    }
}
