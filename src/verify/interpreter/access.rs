//! Addresses, loads and stores.

use super::datum::Datum;
use super::frame::Frame;
use super::{Interpreter, Stop};
use crate::ir::{Access, Flags, InstId, Type, TypeId, Value, is_global};
use crate::ops::Bits;
use crate::verify::value::Shape;

/// Wide enough that no sum of 64-bit indices times 64-bit sizes wraps.
const EXACT_BITS: u32 = 192;

impl Frame<'_> {
    /// One lane of a `getelementptr`.
    pub fn element_address(&self, id: InstId, stepped: TypeId, lane: u32) -> Result<Datum, Stop> {
        let Interpreter { module, function, .. } = self.interpreter;
        let (instruction, layout) = (&function[id], module.data_layout());
        let width = match module[module.types().scalar(instruction.ty)] {
            Type::Pointer(space) if layout.index_width(space) == layout.pointer_width(space) => {
                layout.index_width(space)
            }
            _ => return Err(self.unsupported(id)),
        };
        let in_lane = |operand: Value| {
            let lanes = module.types().lanes(self.type_of(operand));
            Ok(self.value(operand)?.lane(lane % lanes, lanes).certain().cloned())
        };
        let Some(mut address) = in_lane(instruction.operands[0])? else {
            return Ok(Datum::poison(width));
        };
        let layout_of = |ty| module.layout(ty).ok_or_else(|| self.unsupported(id));
        let (mut outer, mut wrapped) = (None, false);
        for &index in &instruction.operands[1..] {
            let Some(index) = in_lane(index)?.map(|bits| bits.sext(width)) else {
                return Ok(Datum::poison(width));
            };
            let (inner, count, size) = match outer.map(|ty| (ty, &module[ty])) {
                None => (stepped, index, layout_of(stepped)?.size),
                Some((_, Type::Array { element, .. } | Type::Vector { element, .. })) => {
                    (*element, index, layout_of(*element)?.size)
                }
                Some((ty, Type::Struct { fields, .. })) => {
                    let field = index.low_u64() as usize;
                    (fields[field], Bits::new(width, 1), layout_of(ty)?.field_offsets[field])
                }
                Some(_) => return Err(self.unsupported(id)),
            };
            let next = address.add(&count.mul(&Bits::new(width, size.into())));
            let wraps = |count: Bits| {
                address.zext(EXACT_BITS).add(&count.mul(&Bits::new(EXACT_BITS, size.into()))) != next.zext(EXACT_BITS)
            };
            wrapped |= instruction.flags.contains(Flags::NUSW) && wraps(count.sext(EXACT_BITS))
                || instruction.flags.contains(Flags::NUW) && wraps(count.zext(EXACT_BITS));
            (outer, address) = (Some(inner), next);
        }
        Ok(if wrapped { Datum::from(address).poisoned() } else { address.into() })
    }

    pub fn load(&mut self, id: InstId, access: &Access, shape: &Shape) -> Result<Datum, Stop> {
        let start = self.address(id, self.interpreter.function[id].operands[0], access)?;
        let mut leaves = Vec::with_capacity(shape.leaves.len());
        for leaf in &shape.leaves {
            let byte = |at: u32| self.load_byte(start.wrapping_add(leaf.offset + u64::from(at)));
            let bytes = Datum::join((0..leaf.width().div_ceil(8)).map(byte).collect::<Result<Vec<_>, _>>()?);
            // Where a type does not fill its bytes, only a store of that type leaves something to load.
            if !bytes.slice(leaf.width(), 8).least().is_zero() {
                return Err(Stop::Undefined);
            }
            leaves.push(bytes.slice(0, leaf.width()));
        }
        Ok(Datum::join(leaves))
    }

    fn load_byte(&mut self, address: u64) -> Result<Datum, Stop> {
        self.read.insert(address);
        let initial = || Some(Bits::new(8, self.memory.byte(address)?.into()).into());
        self.written.get(&address).cloned().or_else(initial).ok_or(Stop::Undefined)
    }

    pub fn store(&mut self, id: InstId, access: &Access) -> Result<(), Stop> {
        let operands = &self.interpreter.function[id].operands;
        let (value, start) = (self.value(operands[0])?.clone(), self.address(id, operands[1], access)?);
        let layout = self.interpreter.module.layout(self.type_of(operands[0])).ok_or_else(|| self.unsupported(id))?;
        let leaves = self.shape_of(operands[0])?.leaves;
        // Padding is left undefined.
        let mut image = Datum::undef(8 * layout.store_size as u32);
        let mut at = 0;
        for leaf in leaves {
            image = image.replacing(8 * leaf.offset as u32, &value.slice(at, leaf.width()));
            at += leaf.width();
        }
        for byte in 0..layout.store_size {
            let address = start.wrapping_add(byte);
            self.memory.byte(address).ok_or(Stop::Undefined)?;
            self.written.insert(address, image.slice(8 * byte as u32, 8));
        }
        Ok(())
    }

    fn address(&self, id: InstId, pointer: Value, access: &Access) -> Result<u64, Stop> {
        let module = self.interpreter.module;
        if module.data_layout().big_endian
            || !module.types().address_space(self.type_of(pointer)).is_some_and(is_global)
        {
            return Err(self.unsupported(id));
        }
        Some(self.certain(pointer)?.low_u64()).filter(|address| address % access.align == 0).ok_or(Stop::Undefined)
    }
}
