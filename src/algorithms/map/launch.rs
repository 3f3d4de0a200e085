//! A map's arguments, checks and launch.

use std::sync::Arc;

use bevy_opencl::{
    ClBuildOptions,
    driver::{Arg, Buffer, Queue},
    pass::ElementType,
};
use bytemuck::{Pod, bytes_of};
use smallvec::{SmallVec, smallvec};

use super::text::{assigns_to, is_name, tokens};
use crate::algorithms::{
    engine::{Algorithm, Engine, Variants, groups_of},
    error::{Result, fail},
    forms::{MapForm, MapParam, Role},
    operand::{Operand, check_len, check_uses},
    tuning::Tuning,
    variant::Variant,
};

/// A named argument of [`Algorithms::map`](crate::algorithms::Algorithms::map).
#[derive(Clone)]
pub struct MapArg {
    pub(super) name: Arc<str>,
    pub(super) given: Given,
}

#[derive(Clone)]
pub(super) enum Given {
    Buffer(Operand),
    Value(ElementType, SmallVec<[u8; 64]>),
}

impl Given {
    /// Fills `bytes` with zeros to the size that the value has in OpenCL C.
    pub fn value(element: ElementType, mut bytes: SmallVec<[u8; 64]>) -> Self {
        let size = match element.numbers() {
            Some((scalar, 3)) => 4 * scalar.size(),
            _ => element.size(),
        };
        bytes.resize(size, 0);
        Self::Value(element, bytes)
    }
}

impl MapArg {
    /// A buffer. In the statement, `name` stands for one of its elements.
    pub fn buffer<T: Pod + Send + Sync>(name: &str, buffer: &Buffer<T>) -> Self {
        Self { name: name.into(), given: Given::Buffer(Operand::of(name.to_owned(), buffer)) }
    }

    /// A value that is the same for all elements.
    pub fn value<T: Pod>(name: &str, value: T) -> Self {
        Self { name: name.into(), given: Given::value(ElementType::of::<T>(), SmallVec::from_slice(bytes_of(&value))) }
    }
}

impl std::fmt::Debug for MapArg {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("MapArg").field(&self.name).finish()
    }
}

pub struct Map {
    variant: Variant,
    args: Vec<MapArg>,
    len: usize,
}

impl Map {
    pub fn new(statement: Arc<str>, args: Vec<MapArg>, options: &ClBuildOptions) -> Result<Self> {
        let tokens = tokens(&statement);
        if tokens.contains(&"return") {
            return Err(fail!(Invalid, "a `return` would lose what the statement has assigned; use `if`, or `break`"));
        }
        let (mut params, mut inputs, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for (index, MapArg { name, given }) in args.iter().enumerate() {
            if !is_name(name) || args[..index].iter().any(|earlier| earlier.name == *name) {
                return Err(fail!(Invalid, "an argument is called `{name}`; give each a name of its own, as in C"));
            }
            let (role, element) = match given {
                Given::Value(element, _) => (Role::Value, *element),
                Given::Buffer(buffer) if assigns_to(&tokens, name) => {
                    outputs.push(buffer);
                    (Role::Output, buffer.element)
                }
                Given::Buffer(buffer) => {
                    inputs.push(buffer);
                    (Role::Input, buffer.element)
                }
            };
            let param = MapParam::new(name.clone(), role, element);
            if !is_name(param.type_name()) {
                return Err(fail!(
                    Invalid,
                    "`{name}` is of `{element}`, which OpenCL C lacks; use a number, a vector or a struct"
                ));
            }
            params.push(param);
        }
        let Some(first) = outputs.first() else {
            return Err(fail!(Invalid, "`{statement}` assigns to none of its buffers; write one, as in `y = 2 * x`"));
        };
        check_len(first)?;
        inputs.iter().chain(&outputs).try_for_each(|buffer| buffer.check_same_len(first))?;
        check_uses(&inputs, &outputs)?;
        let (len, form) = (first.len(), MapForm { statement, params, options: options.clone() });
        Ok(Self { variant: Variant::Map(form.into()), args, len })
    }
}

impl Algorithm for Map {
    fn variants(&self, _: &Tuning) -> Variants {
        smallvec![self.variant.clone()]
    }

    fn enqueue(&self, engine: &mut Engine, queue: &Queue) -> Result<()> {
        if self.len == 0 {
            return Ok(());
        }
        let (Tuning { map_group, map_items, .. }, len) = (engine.tuning, self.len as u32);
        let given = self.args.iter().map(|arg| match &arg.given {
            Given::Buffer(buffer) => (&buffer.bytes).into(),
            Given::Value(_, bytes) => Arg::bytes(bytes),
        });
        let args = Vec::from_iter(std::iter::once(Arg::value(&len)).chain(given));
        let size = groups_of(self.len.div_ceil(map_group * map_items), map_group);
        // SAFETY: the kernel was written for these arguments, and stays below `len`. Whoever wrote the
        // statement vouches for that.
        unsafe { engine.launch(queue, (&self.variant, "map"), size, &args) }
    }
}
