//! The instructions that only move bits, and with them `undef`, `poison` and addresses.

use super::known::{each_lane, is_small, lane_by_lane, members};
use super::{Evaluator, Known, Operand};
use crate::ir::TypeId;
use crate::ops::Bits;

impl Evaluator<'_> {
    pub(super) fn select(&self, ty: TypeId, operands: &[Operand]) -> Option<Known> {
        let [condition, yes, no] = [0, 1, 2].map(|at| operands[at].known);
        let choose = |condition: &Known, yes: Option<&Known>, no: Option<&Known>| match condition {
            Known::Number(bit) => if bit.is_zero() { no } else { yes }.cloned(),
            Known::Poison => Some(Known::Poison),
            _ => [no, yes].into_iter().flatten().min_by_key(|arm| arm.is_arbitrary()).cloned(),
        };
        match condition? {
            Known::Members(lanes) => each_lane(self.module, ty, |at| {
                choose(&lanes[at as usize], yes.map(|it| it.lane(at)), no.map(|it| it.lane(at)))
            }),
            whole => choose(whole.lane(0), yes, no),
        }
    }

    pub(super) fn freeze(&self, value: &Known, ty: TypeId) -> Option<Known> {
        let module = self.module;
        match value {
            Known::Undef | Known::Poison => Known::zero(module, ty),
            Known::Number(_) | Known::Zeros => Some(value.clone()),
            // The `inbounds` that led to it is forgotten, so it may be poison.
            Known::Address(_) => None,
            Known::Splat(lane) => Some(Known::Splat(self.freeze(lane, module.types().scalar(ty))?.into())),
            Known::Members(parts) => {
                let type_at = |at| module.types().member(ty, at).unwrap_or(module.types().scalar(ty));
                let frozen = (0..).zip(parts.iter()).map(|(at, part)| self.freeze(part, type_at(at)));
                frozen.collect::<Option<_>>().map(Known::Members)
            }
        }
    }

    /// The lane that an index names. The error is the result of an instruction with an index that names none.
    fn lane_index(&self, vector: TypeId, index: &Known) -> Result<u32, Option<Known>> {
        let (lanes, scalable) = self.module.types().shape(vector).ok_or(None)?;
        let lane = index.number().and_then(Bits::to_u128).filter(|&lane| lane < lanes.into());
        lane.map(|lane| lane as u32).ok_or((!scalable).then_some(Known::Poison))
    }

    pub(super) fn extract_element(&self, vector: Operand, index: Option<&Known>) -> Option<Known> {
        match (vector.known, index.map(|index| self.lane_index(vector.ty, index))) {
            (_, Some(Err(Some(poison)))) => Some(poison),
            (Some(Known::Members(lanes)), None) => lanes.iter().all(|it| *it == lanes[0]).then(|| lanes[0].clone()),
            (known, lane) => Some(known?.lane(lane.and_then(Result::ok).unwrap_or(0)).clone()),
        }
    }

    pub(super) fn insert_element(&self, ty: TypeId, operands: &[Operand]) -> Option<Known> {
        let [vector, element, index] = [0, 1, 2].map(|at| operands[at].known);
        if let (Some(vector), Some(element)) = (vector, element)
            && vector.all(&|lane| lane == element)
        {
            return Some(vector.clone());
        }
        match self.lane_index(ty, index?) {
            Ok(lane) => {
                each_lane(self.module, ty, |at| if at == lane { element } else { Some(vector?.lane(at)) }.cloned())
            }
            Err(result) => result,
        }
    }

    pub(super) fn shuffle(&self, ty: TypeId, operands: &[Operand]) -> Option<Known> {
        let (mask, count) = (operands[2].known?, self.module.types().lanes(operands[0].ty));
        lane_by_lane(self.module, ty, [mask], |at| match mask.lane(at).number().map(|it| it.low_u64() as u32) {
            Some(from) => Some(operands[..2].get((from / count) as usize)?.known?.lane(from % count).clone()),
            None => Some(Known::Poison),
        })
    }

    pub(super) fn extract_value(&self, aggregate: Operand, path: &[u32]) -> Option<Known> {
        let descend = |(known, ty): (Known, TypeId), &at: &u32| {
            let inner = self.module.types().member(ty, at.into())?;
            Some((known.member(self.module, at, inner)?, inner))
        };
        Some(path.iter().try_fold((aggregate.known?.clone(), aggregate.ty), descend)?.0)
    }

    pub(super) fn insert_value(&self, aggregate: &Known, ty: TypeId, path: &[u32], new: &Known) -> Option<Known> {
        let Some((&changed, rest)) = path.split_first() else { return Some(new.clone()) };
        let member = |(at, ty)| {
            let old = aggregate.member(self.module, at, ty)?;
            if at == changed { self.insert_value(&old, ty, rest, new) } else { Some(old) }
        };
        members(self.module, ty).map(member).collect::<Option<_>>().map(Known::Members)
    }

    pub(super) fn bitcast(&self, value: &Known, from: TypeId, to: TypeId) -> Option<Known> {
        let (module, types) = (self.module, self.module.types());
        let (total, from_lanes, to_lanes) = (module.bit_width(from)?, types.lanes(from), types.lanes(to));
        let (from_width, to_width) = (total / from_lanes, module.bit_width(to)? / to_lanes);
        if value.is_arbitrary() || types.shape(from) == types.shape(to) {
            return Some(value.clone());
        }
        if value.all(&|lane| lane.number().is_some_and(Bits::is_zero)) {
            return Known::zero(module, to);
        }
        if !is_small(module, from) || from_lanes != to_lanes && !module.knows_data_layout() {
            return None;
        }
        // Lane 0 comes first in memory, so on a big-endian target it has the highest bits.
        let from_lowest = |at, lanes| if module.data_layout().big_endian { lanes - 1 - at } else { at };
        let lane = |at: u32| {
            let start = from_lowest(at, to_lanes) * to_width;
            let covering = start / from_width..(start + to_width).div_ceil(from_width);
            let parts: Vec<&Known> = covering.map(|part| value.lane(from_lowest(part, from_lanes))).collect();
            match parts[..] {
                [only] if from_width == to_width => Some(only.clone()),
                _ => Self::joined(&parts, from_width, |bits| bits.slice(start % from_width, to_width)),
            }
        };
        if types.shape(to).is_some() { each_lane(module, to, lane) } else { lane(0) }
    }

    /// Scalars of one width side by side, the first lowest. Among numbers, `undef` and poison are 0.
    pub(super) fn joined(parts: &[&Known], width: u32, cut: impl FnOnce(Bits) -> Bits) -> Option<Known> {
        if parts.iter().all(|part| **part == Known::Poison) {
            return Some(Known::Poison);
        }
        if parts.iter().all(|part| part.is_arbitrary()) {
            return Some(Known::Undef);
        }
        let bits = |part: &&Known| if part.is_arbitrary() { Some(Bits::zero(width)) } else { part.number().cloned() };
        Some(Known::Number(cut(Bits::join(parts.iter().map(bits).collect::<Option<Vec<_>>>()?))))
    }
}
