//! Constant pointers: offsets, casts and comparisons.

use super::arithmetic::has_poison;
use super::known::lane_by_lane;
use super::{Address, Evaluator, Known, Operand};
use crate::ir::{CastOp, ConstantKind, Global, IntPredicate, Linkage, Symbol, Type, TypeId, Variable};
use crate::ops::{self, Bits, Env, Operation};

impl<'m> Evaluator<'m> {
    pub(super) fn element_address(&self, stepped: TypeId, ty: TypeId, operands: &[Operand]) -> Option<Known> {
        let width = self.module.data_layout().index_width(self.module.types().address_space(ty)?);
        lane_by_lane(self.module, ty, operands.iter().filter_map(|it| it.known), |lane| {
            if has_poison(operands, lane) {
                return Some(Known::Poison);
            }
            let base = operands[0].known?.lane(lane);
            let offset = self.offset(stepped, &operands[1..], lane, width)?;
            match base {
                Known::Address(address) => {
                    let offset = offset.add(&Bits::signed(width, address.offset.into())).to_i128()?.try_into().ok()?;
                    Some(Known::Address(Address { offset, ..*address }))
                }
                Known::Number(bits) if bits.width() == width => Some(Known::Number(bits.add(&offset))),
                _ => None,
            }
        })
    }

    fn offset(&self, stepped: TypeId, indices: &[Operand], lane: u32, width: u32) -> Option<Bits> {
        let (module, mut total, mut outer) = (self.module, Bits::zero(width), None);
        for index in indices {
            let index = index.known?.lane(lane).number()?;
            let (inner, bytes) = match outer.map(|ty| (ty, &module[ty])) {
                Some((ty, Type::Struct { fields, .. })) => {
                    let field = index.low_u64() as usize;
                    (fields[field], Bits::new(width, module.layout(ty)?.field_offsets[field].into()))
                }
                Some((_, &Type::Array { element, .. })) => (element, self.stride(element, index, width)?),
                Some(_) => return None,
                None => (stepped, self.stride(stepped, index, width)?),
            };
            (total, outer) = (total.add(&bytes), Some(inner));
        }
        Some(total)
    }

    fn stride(&self, element: TypeId, index: &Bits, width: u32) -> Option<Bits> {
        let size = self.module.layout(element).filter(|_| self.has_fixed_size(element, &mut 256))?.size;
        Some(index.sext(width).mul(&Bits::new(width, size.into())))
    }

    /// Whether a type's layout is the same on every processor of its target, as far as `patience` members show.
    fn has_fixed_size(&self, ty: TypeId, patience: &mut u32) -> bool {
        *patience = patience.saturating_sub(1);
        match &self.module[ty] {
            Type::Vector { scalable, .. } => !scalable,
            Type::Target { .. } => false,
            Type::Array { element, .. } => self.has_fixed_size(*element, patience),
            Type::Struct { fields, .. } => {
                fields.iter().all(|&field| *patience > 0 && self.has_fixed_size(field, patience))
            }
            _ => true,
        }
    }

    pub(super) fn cast_pointer(&self, cast: CastOp, source: Operand, ty: TypeId) -> Option<Known> {
        let (source, width) = (source.known?, self.module.lane_shape(ty)?.width());
        lane_by_lane(self.module, ty, [source], |lane| match (cast, source.lane(lane)) {
            (_, Known::Poison) => Some(Known::Poison),
            (CastOp::AddrSpaceCast, Known::Address(address)) => {
                self.is_inside(address).then_some(Known::Address(*address))
            }
            // Each address space has a null of its own.
            (CastOp::AddrSpaceCast, _) => None,
            (_, Known::Undef) => Some(Known::Number(Bits::zero(width))),
            (_, other) => Some(Known::Number(other.number()?.zext(width))),
        })
    }

    pub(super) fn compare_pointers(
        &self,
        predicate: IntPredicate,
        ty: TypeId,
        mut operands: [&Known; 2],
        pointer: TypeId,
    ) -> Option<Known> {
        let (op, swapped) = predicate.operation();
        operands.rotate_left(swapped.into());
        let compare = |a: Bits, b: Bits| {
            Known::Number(Operation::new(op, ops::Type::scalar(a.width())).eval(&[a, b], &Env::default()))
        };
        let as_if = |equal: bool| compare(true.into(), equal.into());
        lane_by_lane(self.module, ty, operands, |lane| match operands.map(|it| it.lane(lane)) {
            [Known::Poison, _] | [_, Known::Poison] => Some(Known::Poison),
            [Known::Undef, _] | [_, Known::Undef] => Some(as_if(true)),
            [Known::Number(a), Known::Number(b)] => Some(compare(a.clone(), b.clone())),
            [a, b] if a == b => Some(as_if(true)),
            [a, b] => {
                let is_equality = matches!(op, ops::Op::Eq | ops::Op::Ne);
                (is_equality && self.differ(a, b, self.module.types().scalar(pointer))).then(|| as_if(false))
            }
        })
    }

    /// Whether two pointers that are not written alike are sure to differ.
    fn differ(&self, a: &Known, b: &Known, pointer: TypeId) -> bool {
        let module = self.module;
        let is_native = |address: &Address| module[address.base].ty == pointer;
        match (a, b) {
            (Known::Address(a), Known::Address(b)) if is_native(a) && is_native(b) => {
                let is_unique = |address| {
                    let has_identity = |variable: &Variable| variable.symbol.unnamed_addr.is_none();
                    self.is_inside(address) && self.variable(address).is_some_and(has_identity)
                };
                a.base == b.base && module.knows_data_layout() || is_unique(a) && is_unique(b)
            }
            (Known::Address(address), Known::Number(null)) | (Known::Number(null), Known::Address(address)) => {
                let exists = match module[address.base].kind {
                    ConstantKind::Global(id) => match module.global(id) {
                        Global::Alias(_) => false,
                        global => global.symbol().linkage != Linkage::ExternWeak,
                    },
                    _ => true,
                };
                let is_start_or_inside = address.offset == 0 || self.is_inside(address);
                null.is_zero() && pointer == TypeId::PTR && is_native(address) && exists && is_start_or_inside
            }
            _ => false,
        }
    }

    /// Whether an address is that of a byte of a variable.
    fn is_inside(&self, address: &Address) -> bool {
        let size = self.variable(address).and_then(|variable| self.module.layout(variable.ty)).map_or(0, |it| it.size);
        u64::try_from(address.offset).is_ok_and(|offset| offset < size)
    }

    /// The variable that an address is based on, unless linking may put another in its place.
    pub(super) fn variable(&self, address: &Address) -> Option<&'m Variable> {
        let ConstantKind::Global(id) = self.module[address.base].kind else { return None };
        match self.module.global(id) {
            Global::Variable(variable) if self.is_final(&variable.symbol) => Some(variable),
            _ => None,
        }
    }

    /// Whether linking leaves a symbol with this definition or an equivalent one.
    pub(super) fn is_final(&self, symbol: &Symbol) -> bool {
        use Linkage::{Appending, Common, ExternWeak, LinkOnce, Weak};
        !matches!(symbol.linkage, Weak | LinkOnce | Common | ExternWeak | Appending)
            && (symbol.dso_local || self.module.flag("SemanticInterposition").is_none_or(Bits::is_zero))
    }
}
