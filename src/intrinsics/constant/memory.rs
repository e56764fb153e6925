//! Loads from constant globals.

use super::known::{each_lane, is_small, members};
use super::{Address, Evaluator, Known, Operand};
use crate::ir::{ConstantId, ConstantKind, Global, Type, TypeId};
use crate::ops::Bits;

/// The longest chain of aliases that is followed.
const MAX_ALIASES: usize = 16;

/// The innermost part of an initializer that holds a byte.
enum Part {
    /// A scalar or a vector, and the byte's position in it.
    Value(ConstantId, u64),
    /// The byte itself.
    Byte(Known),
}

impl Evaluator<'_> {
    /// What a load of this type gives, if the pointer leads into a constant.
    pub fn load(&self, pointer: &Known, ty: TypeId) -> Option<Known> {
        let &Known::Address(address) = pointer else { return None };
        let (initializer, offset) = self.initializer(address)?;
        let size = |ty| self.module.layout(ty).map(|layout| i128::from(layout.size));
        if !is_small(self.module, ty) {
            return None;
        }
        let is_outside = offset >= size(self.module[initializer].ty)? || offset + size(ty)? <= 0;
        if is_outside && size(ty)? > 0 { Some(Known::Poison) } else { self.read(initializer, offset, ty) }
    }

    /// The lanes that the mask leaves out are not read, and so may lie anywhere.
    pub(super) fn masked_load(&self, ty: TypeId, arguments: &[Operand]) -> Option<Known> {
        let [pointer, .., mask, others] = arguments else { return None };
        let loaded = pointer.known.filter(|_| self.module.knows_data_layout()).and_then(|it| self.load(it, ty));
        self.module.types().shape(ty)?;
        each_lane(self.module, ty, |lane| {
            let is_on = mask.known?.lane(lane).number().is_some_and(|bit| !bit.is_zero());
            Some(if is_on { loaded.as_ref() } else { others.known }?.lane(lane).clone())
        })
    }

    /// The contents that are sure to be behind an address, and its offset in them.
    fn initializer(&self, mut address: Address) -> Option<(ConstantId, i128)> {
        let mut offset = 0;
        for _ in 0..MAX_ALIASES {
            offset += i128::from(address.offset);
            let ConstantKind::Global(id) = self.module[address.base].kind else { return None };
            let Global::Alias(alias) = self.module.global(id) else {
                let variable = self.variable(&address).filter(|it| it.constant && !it.externally_initialized)?;
                return Some((variable.initializer?, offset));
            };
            match self.constant(alias.target)? {
                Known::Address(target) if !alias.ifunc && self.is_final(&alias.symbol) => address = target,
                _ => return None,
            }
        }
        None
    }

    fn read(&self, contents: ConstantId, offset: i128, ty: TypeId) -> Option<Known> {
        let module = self.module;
        let layout = module.layout(ty)?;
        match module[ty] {
            Type::Struct { .. } | Type::Array { .. } => {
                let member = |(at, inner): (u32, TypeId)| {
                    let size = module.layout(inner)?.size;
                    let start = layout.field_offsets.get(at as usize).copied().unwrap_or(u64::from(at) * size);
                    self.read(contents, offset + i128::from(start), inner)
                };
                members(module, ty).map(member).collect::<Option<_>>().map(Known::Members)
            }
            // A value that is loaded as it was written keeps its addresses, and the poison of each lane.
            _ if let Some(Part::Value(id, 0)) = self.part(contents, offset)
                && module[id].ty == ty =>
            {
                self.constant(id)
            }
            Type::Vector { element, .. } if module.bit_width(element)?.is_multiple_of(8) => {
                let size = i128::from(module.bit_width(element)? / 8);
                each_lane(module, ty, |lane| self.read(contents, offset + i128::from(lane) * size, element))
            }
            _ => {
                let width = module.bit_width(ty)?;
                let bytes = (0..layout.store_size).map(|at| self.byte(contents, offset + i128::from(at)));
                let bytes: Vec<Known> = bytes.collect::<Option<_>>()?;
                let mut parts: Vec<&Known> = bytes.iter().collect();
                if module.data_layout().big_endian {
                    parts.reverse();
                }
                match Self::joined(&parts, 8, |bits| bits.zext(width))? {
                    Known::Number(bits) if module.types().shape(ty).is_none() => Some(Known::Number(bits)),
                    // How lanes of odd widths are packed is settled only for little-endian targets.
                    _ if module.types().shape(ty).is_some() && module.data_layout().big_endian => None,
                    Known::Number(bits) => Some(Known::from_bits(module, ty, &bits)),
                    Known::Poison if module.types().shape(ty).is_some() => None,
                    arbitrary => Some(arbitrary),
                }
            }
        }
    }

    fn byte(&self, contents: ConstantId, offset: i128) -> Option<Known> {
        let module = self.module;
        let (id, at) = match self.part(contents, offset)? {
            Part::Byte(byte) => return Some(byte),
            Part::Value(id, at) => (id, at as u32),
        };
        let (ty, big_endian) = (module[id].ty, module.data_layout().big_endian);
        let width = module.bit_width(module.types().scalar(ty))?;
        if module.types().shape(ty).is_some() && !width.is_multiple_of(8) {
            return module.constant_bits(id).filter(|_| !big_endian).map(|it| Known::Number(it.slice(8 * at, 8)));
        }
        let size = width.div_ceil(8);
        let lane = match &module[id].kind {
            ConstantKind::Aggregate(lanes) => self.constant(lanes[(at / size) as usize])?,
            _ => self.constant(id)?.lane(at / size).clone(),
        };
        let from_lowest = if big_endian { size - 1 - at % size } else { at % size };
        Self::joined(&[&lane], width, |bits| bits.slice(8 * from_lowest, 8))
    }

    /// Padding and what lies outside the contents read as zeros, as in LLVM.
    fn part(&self, mut id: ConstantId, offset: i128) -> Option<Part> {
        let module = self.module;
        let number = |byte: u8| Some(Part::Byte(Known::Number(Bits::new(8, byte.into()))));
        let Ok(mut offset) = u64::try_from(offset) else { return number(0) };
        loop {
            let layout = module.layout(module[id].ty)?;
            let (members, at, start) = match (&module[id].kind, &module[module[id].ty]) {
                _ if offset >= layout.store_size => return number(0),
                (ConstantKind::Zero, _) => return number(0),
                (ConstantKind::Undef, _) => return Some(Part::Byte(Known::Undef)),
                (ConstantKind::Poison, _) => return Some(Part::Byte(Known::Poison)),
                (ConstantKind::Bytes(bytes), _) => return number(bytes[offset as usize]),
                (ConstantKind::Aggregate(members), &Type::Array { element, .. }) => {
                    let size = module.layout(element)?.size;
                    (members, (offset / size) as usize, offset - offset % size)
                }
                (ConstantKind::Aggregate(members), Type::Struct { .. }) => {
                    let at = layout.field_offsets.partition_point(|&start| start <= offset) - 1;
                    (members, at, layout.field_offsets[at])
                }
                _ => return Some(Part::Value(id, offset)),
            };
            (id, offset) = (members[at], offset - start);
        }
    }
}
