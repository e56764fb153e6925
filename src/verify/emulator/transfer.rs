//! Loads, stores and atomics.

use smallvec::SmallVec;

use super::decode::{Addressing, Decoded, Operand};
use super::output::{Placement, Rest};
use super::wave::Wave;
use super::{Halt, Storage};
use crate::ops::{Bits, Op};
use crate::target::{Family, Processor, Register, Space, abi};
use crate::verify::dispatch::WorkItem;
use crate::verify::memory::{Address, Event, Region, SCRATCH};

/// What a descriptor of scratch memory holds above the 48 bits of its base: words swizzled among the lanes.
const SCRATCH_FORMAT: u128 = 0x00e0_0000_ffff_ffff_8000 << 48;
/// The bytes between the scratch memories of two waves.
const WAVE_SCRATCH: u64 = 1 << 23;

/// Where the scratch memory of a work-item's wave starts.
pub fn scratch_of(item: WorkItem) -> u64 {
    SCRATCH + WAVE_SCRATCH * (1 + u64::from(item.number() / item.lanes) % 256)
}

/// Before gfx9, where a dispatch's scratch memory starts among all that flat instructions reach.
const SCRATCH_OFFSET: u64 = 0x1234_5600;

/// What a kernel makes `flat_scratch` of: an address, or before gfx9 an offset and a size.
pub fn flat_scratch_init(processor: &Processor) -> u64 {
    if processor.has_feature("gfx9") { SCRATCH } else { u64::from(abi::MAX_STACK_BYTES) << 32 | SCRATCH_OFFSET }
}

/// What `flat_scratch` must hold in a work-item's wave: an address, or before gfx9 a size and an offset in 256 bytes.
pub fn flat_scratch(processor: &Processor, item: WorkItem) -> u64 {
    match processor.has_feature("gfx9") {
        true => scratch_of(item),
        false => (scratch_of(item) - SCRATCH + SCRATCH_OFFSET) >> 8 << 32 | u64::from(abi::MAX_STACK_BYTES),
    }
}

pub fn scratch_descriptor(base: u64) -> Bits {
    Bits::new(128, SCRATCH_FORMAT | u128::from(base))
}

impl Wave<'_> {
    pub fn transfer(&mut self, decoded: &Decoded, addressing: Addressing, storage: &mut Storage) -> Result<(), Halt> {
        let instruction = decoded.access.instruction;
        if addressing.space == Space::Scalar {
            let start = self.address(addressing, 0, 0)?;
            for (at, number) in (0..).zip(decoded.access.writes[0].numbers()) {
                self.registers.write(Register::scalar(number, 1), 0, &storage.load(start.plus(4 * at), 32)?);
            }
            return Ok(());
        }
        if instruction.family == Family::Atomic {
            storage.atomic_lanes = storage.atomic_lanes.max(self.registers.exec().count_ones());
        }
        for lane in self.registers.active_lanes() {
            let address = |wave: &Self, place| wave.address(addressing, place, lane);
            let mut event = Event {
                item: self.first.in_lane(lane),
                address: address(self, 0)?,
                family: instruction.family,
                failed: false,
            };
            let is_wide = instruction.operands[0].ty.bits() > 32 && addressing.space == Space::Flat;
            if is_wide && matches!(event.address.region, Region::Private(_)) && !self.processor.has_feature("gfx9") {
                return Err("reaches more than a word of the stack at a flat address".into());
            }
            match instruction.family {
                Family::Store => {
                    for (place, data) in self.data(decoded, lane).iter().enumerate() {
                        storage.store(address(self, place)?, data)?;
                    }
                }
                Family::Load => {
                    let bits = instruction.operands[0].ty.bits();
                    let data = match instruction.pair_stride {
                        Some(_) => storage
                            .load(address(self, 0)?, bits / 2)?
                            .concat(&storage.load(address(self, 1)?, bits / 2)?),
                        None => storage.load(address(self, 0)?, bits)?,
                    };
                    let (value, register) =
                        (instruction.meaning.eval(&[data], &self.env).remove(0), decoded.access.writes[0]);
                    let placement =
                        instruction.half.map_or(Placement::WHOLE, |part| Placement { part, rest: Rest::Kept });
                    self.registers.write(
                        register,
                        lane,
                        &placement.place(&value, || self.registers.read(register, lane)),
                    );
                }
                _ => event.failed = !self.atomic(decoded, event.address, lane, storage)?,
            }
            storage.record(event);
        }
        Ok(())
    }

    /// Says whether it took effect, which only a compare-and-swap may not.
    fn atomic(
        &mut self,
        decoded: &Decoded,
        address: Address,
        lane: usize,
        storage: &mut Storage,
    ) -> Result<bool, Halt> {
        let instruction = decoded.access.instruction;
        let old = storage.load(address, instruction.operands[0].ty.bits())?;
        if !address.offset.is_multiple_of(u64::from(old.width() / 8)) {
            return Err(format!("reaches {address}, which is not aligned").into());
        }
        let mut operands = self.data(decoded, lane);
        operands.insert(0, old.clone());
        self.vary_nan();
        let new = instruction.meaning.eval(&operands, &self.env).remove(0);
        // A swap of a whole word may stand for an operation on a part of it, and leaves the rest as it was.
        for at in (0..old.width()).step_by(8).filter(|&at| old.slice(at, 8) != new.slice(at, 8)) {
            storage.store(address.plus((at / 8).into()), &new.slice(at, 8))?;
        }
        decoded.access.writes.iter().for_each(|&register| self.registers.write(register, lane, &old));
        // A swap that compares has the expected value above the new one, or as an operand beside it.
        Ok(match &operands[1..] {
            [both] if both.width() > old.width() => both.slice(old.width(), old.width()) == old,
            [expected, _] if instruction.name.starts_with("ds_cmpst_") => *expected == old,
            [_, expected] if instruction.name.starts_with("ds_cmpstore_") => *expected == old,
            _ => true,
        })
    }

    /// The operands that come from a lane's registers.
    fn data(&self, decoded: &Decoded, lane: usize) -> SmallVec<[Bits; Op::MAX_OPERANDS]> {
        let instruction = decoded.access.instruction;
        let ports = &instruction.operands[instruction.operands.len() - decoded.operands.len()..];
        let read = |(operand, &port): (&Operand, _)| {
            let mut operand = operand.clone();
            operand.modifiers.part = instruction.half.unwrap_or_default();
            self.read(&operand, port, lane)
        };
        decoded.operands.iter().zip(ports).map(read).collect()
    }

    /// What a lane reaches: its only place, or one of a pair.
    fn address(&self, addressing: Addressing, place: usize, lane: usize) -> Result<Address, String> {
        let Addressing { space, lanes, base, wave_offset, offsets } = addressing;
        let value = |register: Option<Register>| register.map_or(0, |it| self.registers.read(it, lane).low_u64());
        let (item, offset) = (self.first.in_lane(lane), offsets[place].cast_unsigned());
        let sum = || [lanes, base, wave_offset].into_iter().map(value).fold(offset, u64::wrapping_add);
        let processor = self.processor;
        let on_stack = |address| match self.registers.mask(Register::FLAT_SCRATCH) == flat_scratch(processor, item) {
            true => Ok(address),
            false => Err("reaches the stack, but `flat_scratch` is not the wave's".to_owned()),
        };
        match space {
            Space::Local
                if sum() as u32 >= value(Some(Register::M0)) as u32 && processor.has_feature("m0-limits-lds") =>
            {
                Err("reaches LDS beyond the limit in `m0`".to_owned())
            }
            Space::Global | Space::Local => Ok(Address::of(space, sum(), item)),
            // The low bits are dropped, so a load that is not aligned gets other bytes.
            Space::Scalar => Ok(Address::of(space, sum() & !3, item)),
            Space::Flat => {
                // The aperture is chosen before the offset is added.
                let address = Address::of(space, value(lanes), item).plus(offset);
                if matches!(address.region, Region::Private(_)) { on_stack(address) } else { Ok(address) }
            }
            Space::Scratch => {
                let carries = base.is_some() && value(lanes) % 4 + value(base).wrapping_add(offset) % 4 >= 4;
                if carries && processor.has_feature("faulty-scratch-carry") {
                    return Err("has parts of an address that carry out of their two low bits".to_owned());
                }
                on_stack(Address::of(Space::Stack, sum(), item))
            }
            Space::Stack => {
                if base.map(|it| self.registers.read(it, 0)) != Some(scratch_descriptor(scratch_of(item))) {
                    return Err("has a descriptor that is not that of the wave's scratch memory".to_owned());
                }
                // The wave's offset is not swizzled, so it must skip whole rows of one word for each lane.
                if !value(wave_offset).is_multiple_of(4 * u64::from(processor.lanes)) {
                    return Err("has an offset for the wave that is not aligned".to_owned());
                }
                let within = (value(lanes) + offset) as u32;
                Ok(Address::of(space, 0, item)
                    .plus(value(wave_offset) / u64::from(processor.lanes) + u64::from(within)))
            }
        }
    }
}
