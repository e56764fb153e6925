//! The numbers of the address spaces.

/// Any of global, local and private memory, told apart by the address.
pub const FLAT: u32 = 0;
/// The device's memory.
pub const GLOBAL: u32 = 1;
/// The global data share.
pub const REGION: u32 = 2;
/// LDS, which a work-group shares.
pub const LOCAL: u32 = 3;
/// Global memory that does not change during a dispatch.
pub const CONSTANT: u32 = 4;
/// Scratch memory, which each lane has for itself.
pub const PRIVATE: u32 = 5;
/// Constant memory with addresses of 32 bits.
pub const CONSTANT_32: u32 = 6;

/// Whether the null pointer that `addrspacecast` keeps null has every bit set. The constant `null` is always zero.
pub fn null_is_ones(address_space: u32) -> bool {
    matches!(address_space, REGION | LOCAL | PRIVATE)
}
