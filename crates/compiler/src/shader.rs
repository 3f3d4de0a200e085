//! A kernel as WGSL: what it is specialised for, what it binds, and the parameters of a dispatch.

use std::borrow::Cow;

use crate::{
    error::{Error, Location, Result},
    fault::Check,
    ir::CONSTANTS_ADDRESS,
    scalar::Scalar,
};

/// All that a shader fixes about a launch. Launches that agree in it can share a pipeline.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Specialization {
    /// The work-items of a group.
    pub group_size: [u32; 3],
    /// Whether the global size may end within a group. The work-items past it then do nothing.
    pub partial_groups: bool,
    /// One for each parameter of the kernel.
    pub arguments: Vec<Argument>,
}

/// What a shader fixes about an argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// A value or a sampler.
    Value,
    /// A `global` or `constant` pointer.
    Buffer {
        /// Any number, which is the same for the arguments that lie in one binding.
        allocation: u32,
        /// Whether to check each access against the argument's own size. One outside it then writes nothing, and
        /// reads zero. Without this, accesses are only kept within the binding.
        guarded: bool,
    },
    /// A `global` or `constant` pointer that is null.
    Null,
    /// A `local` pointer.
    Local {
        /// The size of its memory.
        bytes: u32,
    },
    /// An image, whose texels lie in a buffer.
    Image {
        /// As for a buffer.
        allocation: u32,
        /// Its `cl_channel_order`.
        channel_order: u32,
        /// Its `cl_channel_type`.
        channel_type: u32,
    },
}

/// A kernel as a compute shader, whose entry point is `main`.
#[derive(Clone, Debug)]
pub struct Shader {
    /// Its source.
    pub wgsl: String,
    /// What it binds in group 0, in the order of the binding numbers.
    pub bindings: Vec<Binding>,
    /// The length of what [`Self::parameters`] returns.
    pub parameter_bytes: u32,
    /// The workgroup memory that it uses.
    pub local_bytes: u32,
    /// Its calls of `printf`.
    pub prints: Vec<Print>,
    /// The bytes of the `constant` variables, if it prints.
    pub(crate) strings: Vec<u8>,
    pub(crate) checks: Vec<Check<Location>>,
    pub(crate) layout: ParameterLayout,
}

/// A resource of a shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Binding {
    /// A uniform buffer that holds what [`Shader::parameters`] returns.
    Parameters,
    /// A uniform buffer that holds these bytes, the program's `constant` variables.
    Constants(Vec<u8>),
    /// A storage buffer, whose size is a multiple of 16 bytes.
    Buffer {
        /// The number that [`Argument::Buffer`] gave it.
        allocation: u32,
        /// Whether it is bound as `read_write`.
        writable: bool,
    },
    /// A writable storage buffer for `printf` and for reports, which starts as zeros.
    ///
    /// Its first [`Binding::PRINT_BYTES`] are for `printf`. The first word counts the words that were asked for.
    /// Records follow, up to the end or a zero. Each is one more than an index into [`Shader::prints`], and then the
    /// numbers to print. A report lies further on, where [`Shader::place_report`] puts it.
    Messages,
}

impl Binding {
    /// The room for what one dispatch prints, which is the least that OpenCL allows.
    pub const PRINT_BYTES: u32 = 1 << 20;
}

/// A call of `printf`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Print {
    /// Its format.
    pub format: String,
    /// The arguments after the format.
    pub arguments: Vec<PrintArgument>,
}

/// An argument of `printf`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PrintArgument {
    /// A scalar or a vector with this many lanes. Each takes a word of the record, or two if it has 64 bits.
    Numbers(Scalar, u32),
    /// A string literal, which takes no room in the record.
    Text(String),
}

/// One dispatch of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    /// What `get_work_dim` returns.
    pub dimensions: u32,
    /// The work-items of the whole launch, with 1 for a dimension that it lacks.
    pub global_size: [u32; 3],
    /// The first global id.
    pub global_offset: [u32; 3],
    /// The id of this dispatch's first group, for a launch that takes several dispatches.
    pub first_group: [u32; 3],
}

/// An argument of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// The bytes of a value or a sampler.
    Bytes(&'a [u8]),
    /// A part of a binding.
    Buffer {
        /// The bytes before it.
        offset: u32,
        /// Its bytes.
        size: u32,
    },
    /// An image in a part of a binding.
    Image {
        /// The bytes before it.
        offset: u32,
        /// Its bytes.
        size: u32,
        /// Its width, height, and depth or layers, with 1 for what it lacks.
        extent: [u32; 3],
        /// The bytes from one row to the next, and from one slice or layer to the next.
        pitch: [u32; 2],
    },
    /// For local memory or a null pointer.
    None,
}

/// Where the parameter block holds what is not an argument, in words. Sizes and ids take three.
pub(crate) mod word {
    pub const GLOBAL_SIZE: u32 = 0;
    pub const DIMENSIONS: u32 = 3;
    pub const GLOBAL_OFFSET: u32 = 4;
    /// The word of the messages at which the report starts.
    pub const REPORT: u32 = 7;
    pub const FIRST_GROUP: u32 = 8;
    pub const GROUP_COUNT: u32 = 11;
    /// Always zero, which a driver cannot know.
    pub const ZERO: u32 = 14;
    pub const ARGUMENTS: u32 = 15;
}

/// Where the parameter block holds an argument.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ArgumentPlace {
    Bytes {
        word: u32,
        size: u32,
    },
    /// Three words: the address, the offset in the binding, and the size.
    Buffer {
        word: u32,
        allocation: u32,
    },
    /// The words of a buffer, then three for the extent and two for the pitch.
    Image {
        word: u32,
        allocation: u32,
    },
    None,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ParameterLayout {
    pub slots: Vec<ArgumentPlace>,
    pub group_size: [u32; 3],
    /// The lowest address that no variable has.
    pub first_free_address: u32,
    /// Whether the shader tells buffers apart by their addresses.
    pub compares_addresses: bool,
}

/// The alignment of the largest type, `long16`.
pub(crate) const BASE_ALIGNMENT: u32 = 128;

impl Shader {
    /// The contents of [`Binding::Parameters`] for a dispatch, given a value for each parameter of the kernel.
    pub fn parameters(&self, launch: &Launch, values: &[Value]) -> Result<Vec<u8>> {
        let slots = &self.layout.slots;
        if values.len() != slots.len() {
            return Err(Error::new(format!("the kernel takes {} arguments, not {}", slots.len(), values.len())));
        }
        let mut block = vec![0; self.parameter_bytes as usize];
        let group_count = [0, 1, 2].map(|axis| launch.global_size[axis].div_ceil(self.layout.group_size[axis]));
        write_words(&mut block, word::GLOBAL_SIZE, &launch.global_size);
        write_words(&mut block, word::DIMENSIONS, &[launch.dimensions]);
        write_words(&mut block, word::GLOBAL_OFFSET, &launch.global_offset);
        write_words(&mut block, word::FIRST_GROUP, &launch.first_group);
        write_words(&mut block, word::GROUP_COUNT, &group_count);

        let bases = self.base_addresses(values)?;
        let base_of =
            |allocation| bases.iter().find(|base| base.allocation == allocation).map_or(0, |base| base.address);
        for (index, (slot, value)) in slots.iter().zip(values).enumerate() {
            match (*slot, *value) {
                (ArgumentPlace::Bytes { word, size }, Value::Bytes(bytes)) if bytes.len() == size as usize => {
                    block[4 * word as usize..][..bytes.len()].copy_from_slice(bytes);
                }
                (ArgumentPlace::Buffer { word, allocation }, Value::Buffer { offset, size }) => {
                    write_words(&mut block, word, &[base_of(allocation).wrapping_add(offset), offset, size]);
                }
                (ArgumentPlace::Image { word, allocation }, Value::Image { offset, size, extent, pitch }) => {
                    write_words(&mut block, word, &[base_of(allocation).wrapping_add(offset), offset, size]);
                    write_words(&mut block, word + 3, &extent);
                    write_words(&mut block, word + 6, &pitch);
                }
                (ArgumentPlace::None, Value::None) => {}
                _ => return Err(Error::new(format!("argument {index} is not of its parameter's kind and size"))),
            }
        }
        Ok(block)
    }

    /// The string at an address that `printf` was given, if that is in a `constant` variable or a literal.
    pub fn string_at(&self, address: u32) -> Option<Cow<'_, str>> {
        let rest = self.strings.get(address.checked_sub(CONSTANTS_ADDRESS)? as usize..)?;
        rest.split(|&byte| byte == 0).next().map(String::from_utf8_lossy)
    }

    /// Changes the parameters of a dispatch, so that its report starts at this word of [`Binding::Messages`].
    pub fn place_report(parameters: &mut [u8], first_word: u32) {
        write_words(parameters, word::REPORT, &[first_word]);
    }

    /// Lays the allocations out as far apart as they can be, so that a pointer that strays from one meets no other.
    fn base_addresses(&self, values: &[Value]) -> Result<Vec<Base>> {
        let mut bases: Vec<Base> = Vec::new();
        for (slot, value) in self.layout.slots.iter().zip(values) {
            if let ArgumentPlace::Buffer { allocation, .. } | ArgumentPlace::Image { allocation, .. } = *slot
                && let Value::Buffer { offset, size } | Value::Image { offset, size, .. } = *value
            {
                let end = u64::from(offset) + u64::from(size);
                match bases.iter_mut().find(|base| base.allocation == allocation) {
                    Some(base) => base.size = base.size.max(end),
                    None => bases.push(Base { allocation, address: 0, size: end }),
                }
            }
        }
        let mut next = u64::from(self.layout.first_free_address);
        let taken = next + bases.iter().map(|base| base.size + u64::from(BASE_ALIGNMENT)).sum::<u64>();
        let gap = (u64::from(u32::MAX).saturating_sub(taken) / (bases.len() as u64 + 1)) as u32;
        for base in &mut bases {
            next += u64::from(gap - gap % BASE_ALIGNMENT);
            if next + base.size > u64::from(u32::MAX) {
                if self.layout.compares_addresses {
                    return Err(Error::new("the buffers of a kernel that chooses between them must fit in 4 GiB"));
                }
                next = self.layout.first_free_address.into();
            }
            base.address = next as u32;
            next = (next + base.size + 1).next_multiple_of(BASE_ALIGNMENT.into());
        }
        Ok(bases)
    }
}

/// The addresses of an allocation.
struct Base {
    allocation: u32,
    address: u32,
    size: u64,
}

fn write_words(block: &mut [u8], first: u32, words: &[u32]) {
    for (bytes, word) in block[4 * first as usize..].chunks_exact_mut(4).zip(words) {
        bytes.copy_from_slice(&word.to_le_bytes());
    }
}
