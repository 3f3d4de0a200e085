//! The limits past which a program is refused. They bound the compiler's time, memory and stack.

/// The bytes of all files together, counted each time that one is included.
pub const SOURCE_BYTES: usize = 32 << 20;
/// Files within files.
pub const INCLUDE_DEPTH: usize = 64;
/// The tokens that the preprocessor handles, with those that macros make.
pub const TOKENS: usize = 4 << 20;
/// Brackets, statements, operators, types and macro arguments within each other.
pub const NESTING: usize = 128;
/// Statements and expressions within each other, counted through all calls.
pub const INLINED_NESTING: usize = 400;
/// Branches and loops within each other, counted through all calls. Browsers and drivers allow few more.
pub const WGSL_NESTING: usize = 60;
/// The operations of a kernel, with its calls inlined and its vectors split.
pub const OPERATIONS: usize = 1 << 20;
/// The branches of a kernel, with its calls inlined. lavapipe's time and memory grow with their square, to gigabytes.
pub const BRANCHES: usize = 4096;
/// The size of a type.
pub const TYPE_BYTES: u32 = 1 << 30;
/// The `constant` variables that a kernel uses. This is the size of WebGPU's uniform buffers.
pub const CONSTANT_BYTES: u32 = 64 << 10;
/// One private variable.
pub const PRIVATE_BYTES: u32 = 256 << 10;
/// All the variables of a kernel that have an address.
pub const VARIABLE_BYTES: u32 = 64 << 20;
/// The arguments of a kernel that are passed by value.
pub const ARGUMENT_BYTES: u32 = 16 << 10;
/// The parameters of a macro or a function.
pub const PARAMETERS: usize = 1024;
/// The argument of the attribute `aligned`.
pub const ALIGNMENT: u32 = 64 << 10;
