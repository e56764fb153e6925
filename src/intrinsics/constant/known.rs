//! Values that are known before the program runs.

use std::rc::Rc;

use crate::ir::{ConstantId, Module, Type, TypeId};
use crate::ops::Bits;

/// The most members of a value that is built member by member. It keeps the work for one instruction bounded.
pub const MAX_MEMBERS: u64 = 1024;

/// A constant without its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Known {
    /// The bits of a scalar, which may be a pointer.
    Number(Bits),
    /// A pointer that only the linker knows the bits of.
    Address(Address),
    /// `undef`, of any type.
    Undef,
    /// `poison`, of any type.
    Poison,
    /// A struct or an array of zeros.
    Zeros,
    /// A vector with this scalar in every lane.
    Splat(Rc<Known>),
    /// Every lane, element or field.
    Members(Rc<[Known]>),
}

/// A place in or near a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The address of the global, or of a block. It may be in another address space.
    pub base: ConstantId,
    /// In bytes.
    pub offset: i64,
}

impl Known {
    /// The zero of a type that has bits.
    pub fn zero(module: &Module, ty: TypeId) -> Option<Self> {
        Some(match module[ty] {
            Type::Vector { element, .. } => Self::Splat(Self::zero(module, element)?.into()),
            Type::Array { .. } | Type::Struct { .. } => Self::Zeros,
            _ => Self::Number(Bits::zero(module.bit_width(ty)?)),
        })
    }

    /// The scalar or vector with these bits, lane 0 lowest.
    pub fn from_bits(module: &Module, ty: TypeId, bits: &Bits) -> Self {
        match module.types().shape(ty) {
            Some((lanes, _)) => Self::Members(bits.split(lanes).map(Self::Number).collect()),
            None => Self::Number(bits.clone()),
        }
    }

    /// One lane of a vector. A scalar is its own lane.
    pub fn lane(&self, at: u32) -> &Self {
        match self {
            Self::Splat(lane) => lane,
            Self::Members(lanes) => &lanes[at as usize],
            _ => self,
        }
    }

    /// An element or field, whose type is `ty`.
    pub fn member(&self, module: &Module, at: u32, ty: TypeId) -> Option<Self> {
        match self {
            Self::Zeros => Self::zero(module, ty),
            _ => Some(self.lane(at).clone()),
        }
    }

    /// The bits of a scalar that is a number.
    pub fn number(&self) -> Option<&Bits> {
        match self {
            Self::Number(bits) => Some(bits),
            _ => None,
        }
    }

    /// Whether it is `undef` or `poison` as a whole.
    pub fn is_arbitrary(&self) -> bool {
        matches!(self, Self::Undef | Self::Poison)
    }

    /// Whether a test holds for every part that has no members.
    pub fn all(&self, test: &impl Fn(&Self) -> bool) -> bool {
        match self {
            Self::Splat(lane) => test(lane),
            Self::Members(members) => members.iter().all(|member| member.all(test)),
            _ => test(self),
        }
    }

    /// Whether it holds nothing but numbers.
    pub fn is_numeric(&self) -> bool {
        self.all(&|part| matches!(part, Self::Number(_) | Self::Zeros))
    }

    /// The bits of each of the [fields](Module::fields), if all are numbers.
    pub fn fields(&self, module: &Module, ty: TypeId) -> Option<Vec<Bits>> {
        if module.bit_width(ty).is_some() {
            let lanes = (0..module.types().lanes(ty)).map(|at| self.lane(at).number().cloned());
            return Some(vec![Bits::join(lanes.collect::<Option<Vec<_>>>()?)]);
        }
        let members = members(module, ty).map(|(at, ty)| self.member(module, at, ty)?.fields(module, ty));
        Some(members.collect::<Option<Vec<_>>>()?.concat())
    }
}

/// The position and type of each member of a struct or array.
pub fn members(module: &Module, ty: TypeId) -> impl Iterator<Item = (u32, TypeId)> {
    (0..).map_while(move |at: u32| Some((at, module.types().member(ty, at.into())?)))
}

/// Whether a type has at most [`MAX_MEMBERS`] members and lanes, at all depths together, and a size that is known.
pub fn is_small(module: &Module, ty: TypeId) -> bool {
    fn remaining(module: &Module, ty: TypeId, allowed: u64) -> Option<u64> {
        match module.types().shape(ty) {
            Some((lanes, scalable)) => allowed.checked_sub(lanes.into()).filter(|_| !scalable),
            None => members(module, ty).try_fold(allowed, |left, (_, ty)| remaining(module, ty, left.checked_sub(1)?)),
        }
    }
    remaining(module, ty, MAX_MEMBERS).is_some()
}

/// A scalar or vector from its lanes. Where no source has lanes that differ, only the first is computed.
pub fn lane_by_lane<'k>(
    module: &Module,
    ty: TypeId,
    sources: impl IntoIterator<Item = &'k Known>,
    mut lane: impl FnMut(u32) -> Option<Known>,
) -> Option<Known> {
    if module.types().shape(ty).is_none() {
        return lane(0);
    }
    if sources.into_iter().any(|source| matches!(source, Known::Members(_))) {
        return each_lane(module, ty, lane);
    }
    lane(0).map(|only| if only.is_arbitrary() { only } else { Known::Splat(only.into()) })
}

/// A vector from each of its lanes.
pub fn each_lane(module: &Module, ty: TypeId, lane: impl FnMut(u32) -> Option<Known>) -> Option<Known> {
    is_small(module, ty).then(|| (0..module.types().lanes(ty)).map(lane).collect::<Option<_>>().map(Known::Members))?
}
