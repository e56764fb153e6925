//! Addresses, and where everything lies that both sides must find at the same place.

use std::fmt;
use std::ops::Range;

use super::dispatch::WorkItem;
use crate::target::{Family, Space, space};

/// The assembly's data.
pub(super) const DATA: Range<u64> = 0x10 << 32..0x20 << 32;
/// Several of these lie just below a multiple of 2^32, so that offsets carry into the upper word.
pub(super) const CODE: u64 = 0x20_ffff_ff00;
pub(super) const KERNEL_ARGUMENTS: u64 = 0x30_ffff_ff00;
pub(super) const DISPATCH_PACKET: u64 = 0x32 << 32;
pub(super) const QUEUE: u64 = 0x33 << 32;
pub(super) const SCRATCH: u64 = 0x34_ff80_0000;
/// What the module declares and nobody defines.
pub(super) const EXTERNAL: Range<u64> = 0x40 << 32..0x80 << 32;
pub(super) const OFFSET_TABLE: Range<u64> = 5 << 60..6 << 60;
/// The flat addresses of LDS and of a lane's scratch memory.
pub(super) const SHARED_APERTURE: u64 = 6 << 60;
pub(super) const PRIVATE_APERTURE: u64 = 7 << 60;

/// The most LDS that a work-group can have.
pub(super) const LOCAL_BYTES: u64 = 1 << 16;
/// The part of each lane's scratch memory that the pointers which are passed to a function lead into.
pub(super) const CALLERS_FRAME: Range<u64> = 0x100..0x4000;

/// The kind of access that an address space of the IR takes, if it is one that is known.
pub(super) fn space_of(address_space: u32) -> Option<Space> {
    match address_space {
        space::FLAT => Some(Space::Flat),
        space::GLOBAL => Some(Space::Global),
        space::LOCAL => Some(Space::Local),
        space::CONSTANT => Some(Space::Scalar),
        space::PRIVATE => Some(Space::Stack),
        _ => None,
    }
}

/// One memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Region {
    Global,
    /// The LDS of a work-group.
    Local(u32),
    /// The scratch memory of a work-item, by its [number](WorkItem::number).
    Private(u32),
}

/// One byte of any memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Address {
    pub region: Region,
    pub offset: u64,
}

impl Address {
    /// Where a pointer leads a work-item.
    pub fn of(space: Space, pointer: u64, item: WorkItem) -> Self {
        let (aperture, low) = (pointer & !0xffff_ffff, pointer & 0xffff_ffff);
        match (space, aperture) {
            (Space::Local, _) | (Space::Flat, SHARED_APERTURE) => {
                Self { region: Region::Local(item.group), offset: low }
            }
            (Space::Stack, _) | (Space::Flat, PRIVATE_APERTURE) => {
                Self { region: Region::Private(item.number()), offset: low }
            }
            _ => Self { region: Region::Global, offset: pointer },
        }
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// A seed that differs from address to address.
    pub fn mixed_with(self, seed: u64) -> u64 {
        let region = match self.region {
            Region::Global => 0,
            Region::Local(group) => SHARED_APERTURE | u64::from(group) << 32,
            Region::Private(item) => PRIVATE_APERTURE | u64::from(item) << 32,
        };
        seed ^ (region ^ self.offset).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.region {
            Region::Global => write!(f, "{:#x}", self.offset),
            Region::Local(_) => write!(f, "{:#x} of LDS", self.offset),
            Region::Private(_) => write!(f, "{:#x} of the stack", self.offset),
        }
    }
}

/// What the interpreter and the emulator both read where they have not written, and both may write.
pub(super) trait Contents {
    /// The byte at an address, if there is one.
    fn byte(&self, address: Address) -> Option<u8>;
}

/// Memory that is zero wherever a pointer that is passed in may lead.
pub(super) struct Zeros;

impl Contents for Zeros {
    fn byte(&self, address: Address) -> Option<u8> {
        (!matches!(address.region, Region::Private(_)) || address.offset < CALLERS_FRAME.end).then_some(0)
    }
}

/// Global memory that the runtime fills, and that may only be read.
pub(super) struct Block {
    start: u64,
    /// `None` where the runtime puts nothing that is known.
    bytes: Vec<Option<u8>>,
}

impl Block {
    /// The runtime allocates in units of 16 bytes, and loads that are widened count on it.
    pub fn new(start: u64, size: u64) -> Self {
        Self { start, bytes: vec![None; size.next_multiple_of(16) as usize] }
    }

    pub fn put(&mut self, offset: u64, size: u64, value: u64) {
        self.copy(offset, &value.to_le_bytes().map(Some)[..size as usize]);
    }

    pub fn copy(&mut self, offset: u64, bytes: &[Option<u8>]) {
        self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// What it holds at an address, if it reaches there.
    pub fn byte(&self, address: u64) -> Option<Option<u8>> {
        self.bytes.get(usize::try_from(address.checked_sub(self.start)?).ok()?).copied()
    }
}

/// An access that a work-item has made in the emulator.
#[derive(Clone, Copy, Debug)]
pub(super) struct Event {
    pub item: WorkItem,
    pub address: Address,
    pub family: Family,
    /// Whether it is a compare-and-swap that found another value.
    pub failed: bool,
}
