//! What the reader refuses although LLVM's grammar allows it. Each limit is far above real use.

/// The widest integer type, in bits.
pub const INTEGER_WIDTH: u32 = 1 << 14;

/// The most lanes of a vector.
pub const LANES: u32 = 1 << 14;

/// The most bits of a vector, in all its lanes.
pub const VECTOR_WIDTH: u32 = 1 << 20;

/// How deep types, constants and inline metadata may nest. It is safe to recurse over a type or a constant.
pub const NESTING: u32 = 128;

/// The largest type, in bytes.
pub const TYPE_SIZE: u64 = 1 << 60;
