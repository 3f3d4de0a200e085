//! What a readback delivers.

use std::fmt;

use bevy::prelude::*;
use bytemuck::Pod;
use wgpu_types::TextureFormat;

use crate::{
    driver::{ClError, Staging, fail},
    memory::check_pixels,
    program::ElementType,
};

/// What one source of a readback held.
#[derive(Clone)]
pub struct ClReadbackData(pub(super) Staging, pub(super) Elements);

/// What the bytes of a source stand for.
#[derive(Clone, Copy)]
pub(super) enum Elements {
    Of(ElementType),
    Pixels(TextureFormat),
}

impl ClReadbackData {
    /// The bytes, without a copy. An image's rows have no padding.
    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    /// The elements, if `T` is their type or that of their numbers. For an image, `T` is a pixel, one channel or a byte.
    pub fn try_to_vec<T: Pod>(&self) -> Result<Vec<T>, ClError> {
        match self.1 {
            Elements::Of(element) => element.read(self.bytes()),
            Elements::Pixels(format) => {
                let (wanted, pixel) = (ElementType::of::<T>(), format.block_copy_size(None).unwrap_or(0) as usize);
                check_pixels(format, wanted)?;
                let size = wanted.size();
                if size != 1 && size != pixel && size * usize::from(format.components()) != pixel {
                    return Err(fail!(
                        Invalid,
                        "a pixel of {format:?} has {pixel} bytes, and a `{wanted}` {size}; read a type of that size"
                    ));
                }
                Ok(self.reinterpret())
            }
        }
    }

    /// The same, but a wrong `T` is logged, and gives no elements.
    pub fn to_vec<T: Pod>(&self) -> Vec<T> {
        self.try_to_vec().inspect_err(|error| tracing::error!("readback: {error}")).unwrap_or_default()
    }

    /// The bytes as elements of `T`, whatever they hold. Any that are left over are dropped.
    pub fn reinterpret<T: Pod>(&self) -> Vec<T> {
        let bytes = self.bytes();
        match bytes.len().checked_rem(size_of::<T>()) {
            Some(left_over) => bytemuck::pod_collect_to_vec(&bytes[..bytes.len() - left_over]),
            None => Vec::new(),
        }
    }
}

impl fmt::Debug for ClReadbackData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.bytes().len())
    }
}

/// The result of a [`ClReadback`](crate::ClReadback).
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct ClReadbackComplete {
    /// The entity that has the readback.
    pub entity: Entity,
    /// The frame in which it was enqueued, from 0.
    pub frame: u64,
    /// The fixed tick in which it was enqueued, from 0; outside one, how many had passed.
    pub tick: u64,
    /// Which run of its entity it followed, from 0.
    pub run: u64,
    pub(super) sources: Vec<ClReadbackData>,
}

impl ClReadbackComplete {
    /// The first source, as [`ClReadbackData::try_to_vec`] gives it.
    pub fn try_to_vec<T: Pod>(&self) -> Result<Vec<T>, ClError> {
        self.sources[0].try_to_vec()
    }

    /// The first source as elements of `T`. If that is not their type, this is logged and there are none.
    pub fn to_vec<T: Pod>(&self) -> Vec<T> {
        self.sources[0].to_vec()
    }

    /// The first source, as [`ClReadbackData::reinterpret`] gives it.
    pub fn reinterpret<T: Pod>(&self) -> Vec<T> {
        self.sources[0].reinterpret()
    }

    /// Each source, in the order in which they were named.
    pub fn sources(&self) -> &[ClReadbackData] {
        &self.sources
    }
}
