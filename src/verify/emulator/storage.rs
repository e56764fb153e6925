//! Memory as the assembly sees it.

use std::ops::Range;

use fastrand::Rng;
use hashbrown::HashMap;

use super::assembly::table_entry;
use super::{Conditions, Halt};
use crate::ops::Bits;
use crate::verify::memory::{Address, Block, Event, LOCAL_BYTES, Region};

/// Whose a byte is.
enum Owner {
    /// The code's, to use as it likes. It holds garbage at first.
    Code,
    /// The caller's or the host's, who sees what is stored there.
    Outside(u8),
    /// Nobody may write it. It holds garbage if no value is given.
    ReadOnly(Option<u8>),
}

/// How far LDS and each lane's scratch memory reach, and which parts the code lays out itself.
pub struct Bounds {
    pub own_local: Range<u64>,
    pub local_end: u64,
    pub own_private: Range<u64>,
}

pub struct Storage<'a> {
    conditions: Conditions<'a>,
    bounds: Bounds,
    /// What the runtime has prepared.
    blocks: Vec<Block>,
    garbage: u64,
    own: HashMap<Address, u8>,
    /// The bytes that were stored where others see them.
    pub written: HashMap<Address, u8>,
    /// The accesses of lanes in order, if the conditions ask for them.
    pub events: Vec<Event>,
    /// The most lanes that were active in an atomic instruction.
    pub atomic_lanes: u32,
}

impl<'a> Storage<'a> {
    pub(super) fn new(conditions: Conditions<'a>, bounds: Bounds, blocks: Vec<Block>, garbage: u64) -> Self {
        let (own, written, events) = Default::default();
        Self { conditions, bounds, blocks, garbage, own, written, events, atomic_lanes: 0 }
    }

    pub(super) fn for_call(conditions: Conditions<'a>, own_private: Range<u64>, garbage: u64) -> Self {
        let bounds = Bounds { own_local: 0..0, local_end: LOCAL_BYTES, own_private };
        let dispatch = conditions.dispatch;
        Self::new(conditions, bounds, vec![dispatch.packet(), dispatch.hidden_block()], garbage)
    }

    pub(super) fn record(&mut self, event: Event) {
        if self.conditions.records {
            self.events.push(event);
        }
    }

    fn owner(&self, address: Address) -> Result<Owner, Halt> {
        let (Address { region, offset }, Conditions { code, memory, .. }) = (address, self.conditions);
        let Bounds { own_local, local_end, own_private } = &self.bounds;
        let refuse = |why: &str| Halt::Broke(format!("reaches {address}, which is {why}"));
        let outside = || memory.byte(address).map(Owner::Outside);
        match region {
            Region::Private(_) if own_private.contains(&offset) => Ok(Owner::Code),
            Region::Private(_) if offset >= own_private.end => Err(refuse("past the end of the scratch memory")),
            Region::Private(_) => outside().ok_or_else(|| refuse("in the caller's frame")),
            Region::Local(_) if own_local.contains(&offset) => Ok(Owner::Code),
            Region::Local(_) if offset >= *local_end => Err(refuse("past the end of the work-group's LDS")),
            Region::Local(_) => Ok(outside().unwrap_or(Owner::ReadOnly(None))),
            Region::Global if let Some(byte) = self.blocks.iter().find_map(|block| block.byte(offset)) => {
                Ok(Owner::ReadOnly(byte))
            }
            Region::Global if let Some(entry) = table_entry(offset) => {
                Ok(Owner::ReadOnly(Some(entry.to_le_bytes()[offset as usize % 8])))
            }
            Region::Global => match code.assembly.data(offset, &code.externals).map_err(Halt::Unknown)? {
                Some(stored) => {
                    Ok(stored.byte.filter(|_| stored.writable).map_or(Owner::ReadOnly(stored.byte), Owner::Outside))
                }
                None => outside().ok_or_else(|| refuse("in no buffer")),
            },
        }
    }

    pub fn byte(&self, address: Address) -> Result<u8, Halt> {
        if let Some(&byte) = self.own.get(&address).or_else(|| self.written.get(&address)) {
            return Ok(byte);
        }
        Ok(match self.owner(address)? {
            Owner::Outside(byte) | Owner::ReadOnly(Some(byte)) => byte,
            Owner::Code | Owner::ReadOnly(None) => Rng::with_seed(address.mixed_with(self.garbage)).u8(..),
        })
    }

    pub(super) fn load(&self, start: Address, bits: u32) -> Result<Bits, Halt> {
        let word = |first: u32| {
            let width = (bits - first).min(128);
            let mut bytes = (first / 8..(first + width).div_ceil(8)).rev().map(|at| self.byte(start.plus(at.into())));
            bytes.try_fold(0, |high, byte| Ok(high << 8 | u128::from(byte?))).map(|value| Bits::new(width, value))
        };
        if bits <= 128 {
            word(0)
        } else {
            (0..bits).step_by(128).map(word).collect::<Result<Vec<_>, _>>().map(Bits::join)
        }
    }

    /// Stores up to 16 whole bytes.
    pub(super) fn store(&mut self, start: Address, data: &Bits) -> Result<(), Halt> {
        for (at, byte) in (0..u64::from(data.width() / 8)).zip(data.low_u128().to_le_bytes()) {
            let address = start.plus(at);
            match self.owner(address)? {
                Owner::Code => self.own.insert(address, byte),
                // No other work-item can see that a lane's own byte is written with what it holds.
                Owner::Outside(held) if held == byte && matches!(address.region, Region::Private(_)) => {
                    self.written.remove(&address)
                }
                Owner::Outside(_) => self.written.insert(address, byte),
                Owner::ReadOnly(_) => return Err(format!("stores to {address}, which may only be read").into()),
            };
        }
        Ok(())
    }
}
