//! Test inputs: edge values, values near the function's constants and near each other, and random ones.

use fastrand::Rng;

use super::reach::Reach;
use super::value::{Scalar, Shape};
use crate::ir::{BinaryOp, IntRange, Module, Op};
use crate::ops::{Bits, Format};

/// A scalar that others are drawn near.
pub(super) type Landmark = (Scalar, Bits);

/// Which values to draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Temper {
    /// Any.
    Wild,
    /// Small ones, on which loops end soon and little overflows.
    Tame,
    /// Integers below 4, which any table can be indexed by.
    Tiny,
    /// Tiny integers, or ones that are large enough to be the size of a grid.
    Roomy,
}

/// Draws scalars for one function.
pub(super) struct Sampler {
    constants: Vec<Landmark>,
    /// Whether the function has an integer division or remainder.
    pub divides: bool,
    /// The scalars that the function loads, and so those that memory should hold.
    pub loaded: Vec<Scalar>,
    /// The most alignment that the function expects of a pointer.
    pub alignment: u64,
    /// The addresses of the functions that a pointer which is called may lead to.
    pub callees: Vec<u64>,
}

impl Sampler {
    pub fn new(module: &Module, reach: &Reach, callees: Vec<u64>) -> Self {
        let calls = reach.instructions().filter_map(|instruction| instruction.call());
        let parameters = reach.definitions().flat_map(|function| &function.parameters).map(|it| &it.attributes);
        let stated =
            parameters.chain(calls.flat_map(|call| &call.argument_attributes)).filter_map(|it| it.number("align"));
        let divides = reach.instructions().any(|instruction| {
            matches!(instruction.op, Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem))
        });
        let alignment = stated.max().unwrap_or(1);
        let mut sampler = Self { constants: Vec::new(), divides, loaded: Vec::new(), alignment, callees };
        let mut seen = hashbrown::HashSet::new();
        for instruction in reach.instructions() {
            for id in instruction.operands.iter().filter_map(|operand| operand.as_constant()) {
                if seen.insert(id)
                    && let Ok(shape) = Shape::of(module, module[id].ty)
                    && let Some(bits) = module.constant_bits(id)
                {
                    sampler.constants.extend(shape.split(&bits));
                }
            }
            sampler.alignment = sampler.alignment.max(instruction.op.access().map_or(1, |access| access.align));
            if let (Some(_), Ok(shape)) = (instruction.op.access(), Shape::of(module, instruction.ty)) {
                let in_memory = if matches!(instruction.op, Op::CmpXchg { .. }) { 1 } else { shape.leaves.len() };
                sampler.loaded.extend(shape.leaves[..in_memory].iter().map(|leaf| leaf.scalar));
            }
        }
        sampler
    }

    /// One scalar. `neighbours` are other values of the same call, which it may equal or nearly equal.
    pub fn draw(&self, scalar: Scalar, neighbours: &[Landmark], temper: Temper, rng: &mut Rng) -> Bits {
        let width = scalar.width();
        let landmark = match rng.u32(..20) {
            0..3 if temper != Temper::Roomy => pick(neighbours, rng),
            3..7 if temper == Temper::Wild => pick(&self.constants, rng),
            _ => None,
        };
        match (landmark, scalar, temper) {
            (Some(landmark), ..) => near(landmark, scalar, rng),
            (_, Scalar::Float(format), Temper::Wild) => float(format, rng),
            (_, Scalar::Float(format), _) => float_of(format, f64::from(rng.i32(-64..=64)) / 4.0),
            (_, _, Temper::Wild) => integer(width, rng),
            (_, _, Temper::Roomy) if width > 8 && rng.bool() => Bits::new(width, rng.u128(16..1000) >> rng.u32(..3)),
            (_, _, Temper::Tiny | Temper::Roomy) => Bits::new(width, rng.u128(..4)),
            _ => Bits::new(width, rng.u128(..32) >> rng.u32(..4)),
        }
    }

    /// A large dividend at or just below a multiple of a divisor, and that divisor. An estimated quotient fails there.
    pub fn hard_division(&self, width: u32, has_divisor: bool, rng: &mut Rng) -> [Bits; 2] {
        // The one quotient that overflows, at this width or at one that the operands are narrowed to.
        if has_divisor && rng.u32(..16) == 0 {
            let narrow = (8 << rng.u32(..5)).min(width);
            return [Bits::sign_bit(narrow).sext(width), Bits::ones(width)];
        }
        let constant = |rng: &mut Rng| pick(&self.constants, rng).map(|(_, bits)| bits.zext(width));
        // A constant may be the mask that narrows the operands.
        let masked = constant(rng).filter(|_| has_divisor && rng.bool()).map(|mask| width - mask.leading_zeros());
        let length = masked.unwrap_or(width).saturating_sub(rng.u32(..2)).max(1);
        let of_length = |length: u32, rng: &mut Rng| random_bits(length, rng).or(&Bits::sign_bit(length)).zext(width);
        let divisor = constant(rng).filter(|_| !has_divisor).unwrap_or_else(|| of_length(rng.u32(1..=length), rng));
        let multiple = of_length(length, rng).udiv(&divisor).map_or_else(|| divisor.clone(), |it| it.mul(&divisor));
        [multiple.sub(&Bits::new(width, (rng.u32(..4) > 0).into())), divisor]
    }
}

pub fn pick<'a, T>(items: &'a [T], rng: &mut Rng) -> Option<&'a T> {
    // Not `usize`, which draws differently on 32-bit hosts.
    items.get(rng.u64(..items.len().max(1) as u64) as usize)
}

pub(super) fn random_bits(width: u32, rng: &mut Rng) -> Bits {
    Bits::join((0..width.div_ceil(128)).map(|_| Bits::new(128, rng.u128(..)))).zext(width)
}

/// The value if it is in the range, and otherwise one that is.
pub(super) fn into_range(value: Bits, range: &IntRange, rng: &mut Rng) -> Bits {
    let size = range.end.sub(&range.start);
    match value.udiv(&size) {
        Some(_) if range.contains(&value) => value,
        Some(_) if rng.u32(..8) == 0 => range.end.sub(&Bits::new(value.width(), 1)),
        Some(quotient) => range.start.add(&value.sub(&quotient.mul(&size))),
        None => value,
    }
}

/// The landmark as this scalar, by its value or by its bits, then perhaps negated and moved a little.
pub(super) fn near((kind, bits): &Landmark, scalar: Scalar, rng: &mut Rng) -> Bits {
    let width = scalar.width();
    let converted = match (*kind, scalar) {
        (Scalar::Float(from), Scalar::Float(to)) if from != to => float_of(to, from.to_f64(bits.low_u64())),
        (Scalar::Integer(_), Scalar::Float(to)) if rng.bool() => float_of(to, bits.sext(64).low_u64() as i64 as f64),
        // Code often looks at the upper word of a wide value alone.
        _ if bits.width() < width && rng.u32(..3) == 0 => bits.zext(width).shl(width - bits.width()),
        _ => bits.sext(width),
    };
    let signed = match scalar {
        Scalar::Float(_) if rng.u32(..3) == 0 => converted.xor(&Bits::sign_bit(width)),
        Scalar::Integer(_) if rng.u32(..6) == 0 => converted.neg(),
        _ => converted,
    };
    match rng.u32(..8) {
        0..4 => signed,
        4..7 => signed.add(&Bits::signed(width, rng.i128(-2..=2))),
        _ => signed.xor(&random_bits(rng.u32(..width), rng).zext(width)),
    }
}

pub fn integer(width: u32, rng: &mut Rng) -> Bits {
    let power = Bits::new(width, 1).shl(rng.u32(..width));
    let wobble = Bits::signed(width, rng.i128(-1..=1));
    let magnitude = match rng.u32(..16) {
        0 => wobble,
        1 => Bits::sign_bit(width).add(&wobble),
        2 | 3 => power.add(&wobble),
        4 | 5 => Bits::new(width, rng.u128(..=70)),
        // Carries run far through bytes of all ones or all zeros.
        6 | 7 => {
            let byte = |_| Bits::new(8, [0, 0, 0xff, 0xff, 0x80, 0x7f, 1, rng.u128(..256)][rng.u32(..8) as usize]);
            Bits::join((0..width.div_ceil(8)).map(byte)).zext(width)
        }
        8 if let Some(format) = Format::of_width(width, false) => float(format, rng),
        8..13 => random_bits(rng.u32(1..=width), rng).zext(width),
        _ => random_bits(width, rng),
    };
    if rng.u32(..4) == 0 { magnitude.neg() } else { magnitude }
}

pub fn float(format: Format, rng: &mut Rng) -> Bits {
    let (unit, one, infinity) = (format.min_normal(), format.from_f64(1.0), format.infinity());
    let fraction = rng.u64(..unit);
    let around_one = |binades: u64, rng: &mut Rng| {
        let reach = (binades * unit).min(one);
        rng.u64(one - reach..one + reach)
    };
    let magnitude = match rng.u32(..20) {
        0..2 => [0, one, infinity, format.quiet_nan()][rng.u32(..4) as usize],
        2 => [1, unit - 1, unit, one - 1, one + 1, infinity - 1, infinity + 1][rng.u32(..7) as usize],
        3 if rng.bool() => infinity | fraction,
        3 | 4 => fraction >> rng.u32(..format.fraction_bits()),
        // Whole numbers, halves and quarters are where rounding decides.
        5 | 6 => format.from_f64(f64::from(rng.u32(..) >> rng.u32(20..32)) / 4.0),
        7 => around_one(70, rng) & !(unit - 1) | fraction & u64::MAX << rng.u32(..=format.fraction_bits()),
        8..13 => around_one(3, rng),
        13..16 => around_one(11, rng),
        16 => around_one(70, rng),
        _ => rng.u64(..infinity),
    };
    Bits::new(format.width(), (magnitude | if rng.u32(..5) < 2 { format.sign() } else { 0 }).into())
}

fn float_of(format: Format, value: f64) -> Bits {
    Bits::new(format.width(), format.from_f64(value).into())
}
