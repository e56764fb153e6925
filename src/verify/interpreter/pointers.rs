//! Arithmetic on pointers and casts of them, for instructions and constant expressions alike.

use std::ops::Range;

use smallvec::SmallVec;

use super::datum::Datum;
use super::globals::{GAP, MADE_UP_GLOBAL, MADE_UP_SEGMENT};
use crate::ir::{CastOp, Flags, Module, Type, TypeId};
use crate::ops::{self, Bits, Env, Op, Operation};
use crate::target::Space;
use crate::verify::dispatch::WorkItem;
use crate::verify::memory::{Address, PRIVATE_APERTURE, Region, SHARED_APERTURE, space_of};

/// What the flat null pointer is cast to in LDS and the stack, where 0 is an address like any other.
const SEGMENT_NULL: u64 = 0xffff_ffff;

#[derive(Clone, Copy)]
pub struct Operand<'v> {
    pub ty: TypeId,
    pub value: &'v Datum,
}

/// The space of a pointer, or of a vector of them.
pub fn space_of_type(module: &Module, ty: TypeId) -> Option<Space> {
    module.types().address_space(ty).and_then(space_of)
}

/// Whether a pointer leads into what only the interpreter has at that address.
pub fn is_made_up(space: Space, pointer: u64) -> bool {
    let Address { region, offset } = Address::of(space, pointer, WorkItem::ANY);
    let Range { start, end } = if region == Region::Global { MADE_UP_GLOBAL } else { MADE_UP_SEGMENT };
    // A pointer may stray a little below its object.
    (start - GAP..end).contains(&offset)
}

/// A pointer as a number, which is not known if the compiler picks the address.
pub fn as_number(space: Option<Space>, pointer: &Datum) -> Datum {
    let is_picked = space.is_some_and(|space| is_made_up(space, pointer.bits.low_u64()));
    if is_picked { pointer.blurred() } else { pointer.clone() }
}

/// A cast that is no core operation, unless it is not supported.
pub fn cast(module: &Module, op: CastOp, Operand { ty: from, value }: Operand, to: TypeId) -> Option<Datum> {
    if op == CastOp::Bitcast {
        return Some(value.clone());
    }
    let (shape, source) = (module.shape(to).ok()?, space_of_type(module, from));
    let on_lane = |lane| {
        let lane = value.lane(lane, shape.lanes());
        match op {
            CastOp::AddrSpaceCast => change_space(source?, space_of_type(module, to)?, &lane),
            _ => {
                let resize = Operation::new(Op::Zext, ops::Type::scalar(shape.width()));
                Some(Datum::apply(resize, &[&as_number(source, &lane)], &Env::default()))
            }
        }
    };
    (0..shape.lanes()).map(on_lane).collect::<Option<Vec<_>>>().map(Datum::join)
}

fn change_space(from: Space, to: Space, pointer: &Datum) -> Option<Datum> {
    let aperture = |space| match space {
        Space::Local => Some(SHARED_APERTURE),
        Space::Stack => Some(PRIVATE_APERTURE),
        _ => None,
    };
    let bits = pointer.certain().map(Bits::low_u64);
    let (width, cast) = match (aperture(from), aperture(to)) {
        (None, None) => return Some(pointer.clone()),
        (Some(base), None) if to == Space::Flat => (64, bits.map(|it| if it == SEGMENT_NULL { 0 } else { base | it })),
        (None, Some(base)) if from == Space::Flat => {
            let offset = |it: u64| Some(it ^ base).filter(|&offset| offset <= SEGMENT_NULL);
            (32, bits.and_then(|it| if it == 0 { Some(SEGMENT_NULL) } else { offset(it) }))
        }
        _ => return None,
    };
    Some(cast.map_or_else(|| Datum::poison(width), |bits| Bits::new(width, bits.into()).into()))
}

/// A `getelementptr`, unless it is not supported.
pub fn element_addresses(
    module: &Module,
    stepped: TypeId,
    flags: Flags,
    operands: &[Operand],
    ty: TypeId,
) -> Option<Datum> {
    let (layout, space) = (module.data_layout(), module.types().address_space(ty)?);
    let width = Some(layout.index_width(space)).filter(|&width| width == layout.pointer_width(space))?;
    let on_lane = |lane: u32| {
        let in_lane = |Operand { ty, value }: &Operand| match module.types().lanes(*ty) {
            1 => value.certain().map(|bits| bits.sext(width)),
            lanes => value.lane(lane, lanes).certain().map(|bits| bits.sext(width)),
        };
        match operands.iter().map(in_lane).collect::<Option<SmallVec<[Bits; 4]>>>() {
            Some(operands) => element_address(module, stepped, flags, &operands),
            None => Some(Datum::poison(width)),
        }
    };
    (0..module.types().lanes(ty)).map(on_lane).collect::<Option<SmallVec<[Datum; 1]>>>().map(Datum::join)
}

fn element_address(module: &Module, stepped: TypeId, flags: Flags, operands: &[Bits]) -> Option<Datum> {
    let (mut address, width) = (operands[0].clone(), operands[0].width());
    let (mut outer, mut wrapped) = (None, false);
    for index in operands[1..].iter().cloned() {
        let (inner, count, size) = match outer.map(|ty| (ty, &module[ty])) {
            None => (stepped, index, module.layout(stepped)?.size),
            Some((_, Type::Array { element, .. } | Type::Vector { element, .. })) => {
                (*element, index, module.layout(*element)?.size)
            }
            Some((ty, Type::Struct { fields, .. })) => {
                let field = index.low_u64() as usize;
                (fields[field], Bits::new(width, 1), module.layout(ty)?.field_offsets[field])
            }
            Some(_) => return None,
        };
        let next = address.add(&count.mul(&Bits::new(width, size.into())));
        let wraps = |count: Option<i128>| {
            let exact = count.and_then(|it| it.checked_mul(size.into())?.checked_add(address.low_u128() as i128));
            exact != Some(next.low_u128() as i128)
        };
        wrapped |= flags.contains(Flags::NUSW) && wraps(count.to_i128())
            || flags.contains(Flags::NUW) && wraps(Some(count.low_u128() as i128));
        (outer, address) = (Some(inner), next);
    }
    Some(if wrapped { Datum::from(address).poisoned() } else { address.into() })
}
