//! Loads, stores and copies.

use smallvec::SmallVec;

use super::Stop;
use super::datum::{Byte, Datum};
use super::memory::{Content, Manner, Memory};
use super::pointers::{is_made_up, space_of_type};
use super::thread::Thread;
use crate::ir::{Access, InstId, Value};
use crate::ops::Bits;
use crate::target::{Space, space};
use crate::verify::memory::{Address, Region};
use crate::verify::value::{Scalar, Shape};

/// The most bytes that one instruction copies or fills.
const MAX_COPY: u64 = 1 << 16;
/// So many bytes of a copy count as one step.
const BYTES_PER_STEP: usize = 4;

/// Where and how an instruction reaches memory.
#[derive(Clone, Copy)]
pub struct Target {
    pub start: Address,
    pub manner: Manner,
}

impl Thread<'_> {
    /// Where a pointer operand of an instruction leads.
    pub fn target(&self, id: InstId, pointer: Value, align: u64) -> Result<Target, Stop> {
        let (frame, module) = (self.frame(), self.frame().body.module);
        let space = space_of_type(module, frame.type_of(pointer)).filter(|_| !module.data_layout().big_endian);
        let (space, instruction) = (space.ok_or_else(|| frame.unsupported(id))?, &frame.body.function[id]);
        let start = Address::of(space, frame.certain(pointer)?.low_u64(), self.at);
        let address_space = match start.region {
            Region::Global => space::GLOBAL,
            Region::Local(_) => space::LOCAL,
            Region::Private(_) => space::PRIVATE,
        };
        let excluded = instruction.attachments.get("noalias.addrspace").map_or(&[][..], |node| module.tuple(node));
        let bound = |id| module.metadata_bits(id).map_or(0, Bits::low_u64);
        let is_excluded =
            excluded.as_chunks().0.iter().any(|&[from, to]| (bound(from)..bound(to)).contains(&address_space.into()));
        if is_excluded || !start.offset.is_multiple_of(align) {
            return Err(Stop::Undefined);
        }
        let manner = match instruction.op.access().and_then(|access| access.ordering) {
            _ if space == Space::Scalar || instruction.attachments.get("invariant.load").is_some() => Manner::Invariant,
            Some(_) => Manner::Atomic,
            None => Manner::Plain,
        };
        Ok(Target { start, manner })
    }

    pub fn load(&self, id: InstId, access: &Access, memory: &mut Memory) -> Result<Datum, Stop> {
        let body = self.frame().body;
        let target = self.target(id, body.function[id].operands[0], access.align)?;
        self.read(target, body.instructions[id.index()].shape()?, memory)
    }

    pub fn store(&self, id: InstId, access: &Access, memory: &mut Memory) -> Result<(), Stop> {
        let (frame, body) = (self.frame(), self.frame().body);
        let operands = &body.function[id].operands;
        let target = self.target(id, operands[1], access.align)?;
        self.write(target, body.instructions[id.index()].shape()?, frame.value(operands[0])?, memory)
    }

    pub fn read(&self, Target { start, manner }: Target, shape: &Shape, memory: &mut Memory) -> Result<Datum, Stop> {
        let mut leaves = SmallVec::<[Datum; 1]>::new();
        for leaf in &shape.leaves {
            let is_pointer = matches!(leaf.scalar, Scalar::Pointer(_));
            let byte = |at: u32| {
                let content = memory.read(start.plus(leaf.offset + u64::from(at)), self.at, manner)?;
                Ok(if is_pointer { content.byte } else { content.as_number() })
            };
            let bytes = (0..leaf.width().div_ceil(8)).map(byte).collect::<Result<SmallVec<[Byte; 16]>, Stop>>()?;
            let bytes = Datum::from(&bytes[..]);
            // Where a type does not fill its bytes, only a store of that type leaves something to load.
            if !bytes.slice(leaf.width(), 8).least().is_zero() {
                return Err(Stop::Undefined);
            }
            let value = bytes.slice(0, leaf.width());
            if value.has_poison() {
                let lanes = (0..leaf.lanes).map(|lane| value.lane(lane, leaf.lanes));
                leaves.extend(lanes.map(|lane| if lane.has_poison() { lane.poisoned() } else { lane }));
            } else {
                leaves.push(value);
            }
        }
        Ok(Datum::join(leaves))
    }

    pub fn write(&self, target: Target, shape: &Shape, value: &Datum, memory: &mut Memory) -> Result<(), Stop> {
        // Padding is left undefined.
        let mut image = SmallVec::<[Content; 16]>::from_elem(Byte::UNDEF.into(), shape.store_size as usize);
        let mut first = 0;
        for leaf in &shape.leaves {
            let value = value.slice(first, leaf.width());
            for at in 0..leaf.width().div_ceil(8) {
                let pointer = || value.lane(8 * at / leaf.scalar.width(), leaf.lanes).bits.low_u64();
                let is_made_up = matches!(leaf.scalar, Scalar::Pointer(space) if is_made_up(space, pointer()));
                image[leaf.offset as usize + at as usize] = Content { byte: value.byte(at), is_made_up };
            }
            first += leaf.width();
        }
        self.fill(target, image, memory)
    }

    fn fill(&self, target: Target, image: impl IntoIterator<Item = Content>, memory: &mut Memory) -> Result<(), Stop> {
        if target.manner == Manner::Invariant {
            return Err(Stop::Undefined);
        }
        (0..)
            .zip(image)
            .try_for_each(|(at, content)| memory.write(target.start.plus(at), self.at, target.manner, content))
    }

    pub fn copy(&mut self, to: Target, from: Target, size: u64, memory: &mut Memory) -> Result<(), Stop> {
        self.count_bytes(size)?;
        let image = (0..size).map(|at| memory.read(from.start.plus(at), self.at, from.manner));
        let image = image.collect::<Result<Vec<_>, _>>()?;
        self.fill(to, image, memory)
    }

    fn count_bytes(&mut self, size: u64) -> Result<(), Stop> {
        self.steps += Some(size).filter(|&size| size <= MAX_COPY).ok_or(Stop::TooLong)? as usize / BYTES_PER_STEP;
        Ok(())
    }

    /// A call of `memcpy`, `memmove` or `memset`.
    pub fn move_bytes(&mut self, id: InstId, name: &str, memory: &mut Memory) -> Result<(), Stop> {
        let frame = self.frame();
        let instruction = &frame.body.function[id];
        let (arguments, call) = (instruction.arguments(), instruction.call().expect("an intrinsic is called"));
        let size =
            u64::try_from(frame.certain(arguments[2])?.to_u128().ok_or(Stop::TooLong)?).map_err(|_| Stop::TooLong)?;
        if size == 0 {
            return Ok(());
        }
        let target =
            |at: usize| self.target(id, arguments[at], call.argument_attributes[at].number("align").unwrap_or(1));
        let to = target(0)?;
        if name.starts_with("memset") {
            let byte = frame.value(arguments[1])?.byte(0);
            self.count_bytes(size)?;
            return self.fill(to, (0..size).map(|_| byte.into()), memory);
        }
        let from = target(1)?;
        let overlaps =
            to.start.region == from.start.region && (1..size).contains(&to.start.offset.abs_diff(from.start.offset));
        if overlaps && name.starts_with("memcpy") { Err(Stop::Undefined) } else { self.copy(to, from, size, memory) }
    }
}
