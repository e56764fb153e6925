//! Which values an instruction takes its poison from.
//!
//! Only such a value may replace it: `select %c, %x, false` has the bits of `and %c, %x`, but not its poison. Being
//! upstream, the value also dominates the instruction.

use smallvec::SmallVec;

use super::walk::Findings;
use crate::intrinsics::Known;
use crate::ir::{CastOp, ConstantKind, InstId, Instruction, Op, Value};
use crate::ops::Bits;

/// How many lanes upstream are looked at for each lane. It reaches through the inserts that fill the longest vector.
const MAX_SOURCES: usize = 80;

/// One lane of one of a value's fields.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Part {
    value: Value,
    field: usize,
    lane: u32,
}

type Parts = SmallVec<[Part; 16]>;

/// The part is poison whatever its operands are.
struct AlwaysPoison;

impl Findings<'_> {
    /// A value that passes a test, and that is poison only in lanes where this scalar or vector is.
    pub fn poison_source(&self, id: InstId, test: impl Fn(Value) -> bool) -> Option<Value> {
        let (ty, mut candidates) = (self.function[id].ty, None::<SmallVec<[Value; 2]>>);
        for lane in 0..self.module.types().lanes(ty) {
            let Ok(sources) = self.sources(Part { value: Value::Instruction(id), field: 0, lane }) else { continue };
            let in_lane = || sources[1..].iter().filter(|part| part.lane == lane).map(|part| part.value);
            let candidates =
                candidates.get_or_insert_with(|| in_lane().filter(|&it| self.type_of(it) == ty && test(it)).collect());
            candidates.retain(|&mut candidate| in_lane().any(|value| value == candidate));
            if candidates.is_empty() {
                return None;
            }
        }
        candidates?.pop()
    }

    /// A part, and then the nearest of those whose poison is sure to reach it.
    fn sources(&self, start: Part) -> Result<Parts, AlwaysPoison> {
        let (mut parts, mut next) = (Parts::from_elem(start, 1), 0);
        while next < parts.len() && parts.len() < MAX_SOURCES {
            let Part { value, field, lane } = parts[next];
            next += 1;
            if let Value::Instruction(id) = value {
                for source in self.direct_sources(&self.function[id], field, lane)? {
                    let source = Part { value: self.resolve(source.value), ..source };
                    if self.is_poison(source) {
                        return Err(AlwaysPoison);
                    }
                    let is_constant =
                        source.value.as_constant().is_some() || self.found_constant(source.value).is_some();
                    if !is_constant && !parts.contains(&source) {
                        parts.push(source);
                    }
                }
            }
        }
        Ok(parts)
    }

    fn direct_sources(&self, instruction: &Instruction, field: usize, lane: u32) -> Result<Parts, AlwaysPoison> {
        let (module, operands) = (self.module, &instruction.operands);
        let lanes_of = |value| module.types().lanes(self.type_of(value));
        let part = |at: usize, field, lane| Parts::from_elem(Part { value: operands[at], field, lane }, 1);
        let same_lane = |values: &[Value]| -> Parts {
            let part = |&value| Part { value, field: 0, lane: if lanes_of(value) == 1 { 0 } else { lane } };
            values.iter().map(part).collect()
        };
        let index = |at: usize| {
            let index = self.lane_bits(operands[at], 0).and_then(Bits::to_u128);
            index.filter(|&index| index < lanes_of(operands[0]).into()).map(|index| index as u32)
        };
        Ok(match &instruction.op {
            Op::Cast(CastOp::Bitcast) => {
                let (from, to) = (lanes_of(operands[0]), module.types().lanes(instruction.ty));
                let covering = lane * from / to..((lane + 1) * from).div_ceil(to);
                covering.take(MAX_SOURCES).map(|lane| Part { value: operands[0], field: 0, lane }).collect()
            }
            Op::FNeg | Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) => same_lane(operands),
            Op::Select => match self.lane_bits(operands[0], lane) {
                Some(bit) => part(if bit.is_zero() { 2 } else { 1 }, field, lane),
                None => same_lane(&operands[..1]),
            },
            Op::ExtractElement => index(1).map(|lane| part(0, 0, lane)).unwrap_or_default(),
            Op::InsertElement => {
                index(2).map(|at| if at == lane { part(1, 0, 0) } else { part(0, 0, lane) }).unwrap_or_default()
            }
            Op::ShuffleVector if module.shape(instruction.ty).is_ok() => {
                let from = module.shuffle_mask(instruction).nth(lane as usize).flatten().ok_or(AlwaysPoison)?;
                part((from / lanes_of(operands[0])) as usize, 0, from % lanes_of(operands[0]))
            }
            Op::ExtractValue(path) => {
                let first = module.first_field(self.type_of(operands[0]), path);
                first.map(|first| part(0, first + field, lane)).unwrap_or_default()
            }
            Op::InsertValue(path) => {
                match (module.first_field(instruction.ty, path), module.fields(self.type_of(operands[1]))) {
                    (Ok(first), Ok(new)) if (first..first + new.len()).contains(&field) => part(1, field - first, lane),
                    (Ok(_), Ok(_)) => part(0, field, lane),
                    _ => Parts::new(),
                }
            }
            Op::Call(_) if self.spreads_poison(instruction) => same_lane(instruction.arguments()),
            _ => Parts::new(),
        })
    }

    /// Whether a call works lane by lane, and LLVM says that poison goes through it.
    fn spreads_poison(&self, call: &Instruction) -> bool {
        self.module.intrinsic(call).is_some_and(|name| {
            let is_operation = || self.module.lane_meaning(self.function, call).is_some();
            name.ends_with(".with.overflow") || !name.starts_with("amdgcn.") && is_operation()
        })
    }

    /// One lane of a constant, if it is a number that is written out or has been found.
    fn lane_bits(&self, value: Value, lane: u32) -> Option<&Bits> {
        let Value::Constant(id) = value else { return self.found_constant(value)?.lane(lane).number() };
        let lane = match &self.module[id].kind {
            ConstantKind::Aggregate(lanes) => lanes[lane as usize],
            ConstantKind::Splat(lane) => *lane,
            _ => id,
        };
        self.module.scalar_bits(Value::Constant(lane))
    }

    fn is_poison(&self, Part { value, lane, .. }: Part) -> bool {
        let is_vector = self.module.types().shape(self.type_of(value)).is_some();
        match value.as_constant().map(|id| &self.module[id].kind) {
            Some(ConstantKind::Aggregate(lanes)) if is_vector => {
                self.module[lanes[lane as usize]].kind == ConstantKind::Poison
            }
            Some(kind) => *kind == ConstantKind::Poison,
            None => self
                .found_constant(value)
                .is_some_and(|it| *if is_vector { it.lane(lane) } else { it } == Known::Poison),
        }
    }
}
