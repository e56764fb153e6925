//! Values that are likely to show a mistake.

use fastrand::Rng;

use crate::ops::{Bits, Format};

pub struct Sampler {
    pub rng: Rng,
    /// The constants of what is tested.
    pub hints: Vec<Bits>,
}

impl Sampler {
    /// The same values on every run.
    pub fn new() -> Self {
        Self { rng: Rng::with_seed(0), hints: Vec::new() }
    }

    /// One of several things. Unlike `Rng::choice`, it is the same on hosts of any word size.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.rng.u32(..items.len() as u32) as usize]
    }

    pub fn uniform(&mut self, width: u32) -> Bits {
        match width {
            ..=128 => Bits::new(width, self.rng.u128(..)),
            _ => self.uniform(128).concat(&self.uniform(width - 128)),
        }
    }

    /// An integer, or as likely a float if `floats` is set and a format has this width.
    pub fn value(&mut self, width: u32, floats: bool) -> Bits {
        match Format::of_width(width, self.rng.u8(..8) == 0) {
            Some(format) if floats && self.rng.u8(..3) > 0 => Bits::new(width, self.float(format).into()),
            _ => self.integer(width),
        }
    }

    fn integer(&mut self, width: u32) -> Bits {
        let bits = self.rng.u32(..width);
        let value = match self.rng.u8(..12) {
            0 => Bits::zero(width),
            1 => Bits::sign_bit(width),
            2 => Bits::new(width, 1).shl(bits),
            3 => Bits::new(width, self.rng.u32(..=2 * width).into()),
            4 => self.uniform(bits + 1).zext(width),
            5 => self.uniform(width).shl(bits),
            6 => Bits::ones(width).lshr(bits).shl(self.rng.u32(..=bits)),
            7 if width >= 16 => self.integer(width / 2).concat(&self.integer(width - width / 2)),
            8 | 9 if !self.hints.is_empty() => self.hints[self.rng.u32(..self.hints.len() as u32) as usize].sext(width),
            _ => self.uniform(width),
        };
        match self.rng.u8(..8) {
            0 => value.neg(),
            1 => value.not(),
            2..=4 => self.near(&value, 1),
            _ => value,
        }
    }

    fn float(&mut self, format: Format) -> u64 {
        let (unit, infinity) = (format.min_normal(), format.infinity());
        let fraction = self.integer(format.fraction_bits()).low_u64();
        let magnitude = match self.rng.u8(..10) {
            0 => *self.pick(&[0, 0, 1, unit - 1, unit, infinity - 1, infinity, infinity + 1, format.quiet_nan()]),
            1 => *self.pick(&[0, infinity]),
            2 => *self.pick(&[0, unit, infinity - unit, infinity]) | fraction,
            3 => format.from_f64(f64::from(self.rng.u32(..8)) / 2.0),
            4 => format.from_f64(f64::from(self.rng.u32(..600)) / 2.0),
            5 => format.from_f64(libm::ldexp(1.0, self.rng.i32(-2..=64))) - self.rng.u64(..2),
            6 | 7 => format.from_f64(libm::ldexp(1.0, self.rng.i32(-12..=12))) | self.rng.u64(..unit),
            _ => self.rng.u64(..format.sign()) & infinity | fraction,
        };
        if self.rng.bool() { magnitude | format.sign() } else { magnitude }
    }

    /// A value at most `distance` away.
    pub fn near(&mut self, value: &Bits, distance: i32) -> Bits {
        value.add(&Bits::signed(value.width(), self.rng.i32(-distance..=distance).into()))
    }

    /// Another result that an operation with a choice might allow.
    pub fn alternative(&mut self, reference: &Bits) -> Bits {
        let (width, other) = (reference.width(), self.integer(reference.width()));
        match (self.rng.u8(..4), Format::of_width(width, false)) {
            (0 | 1, Some(format)) => other.or(&Bits::new(width, format.quiet_nan().into())),
            (2, _) => self.near(reference, 2),
            _ => other,
        }
    }
}

#[cfg(test)]
impl Sampler {
    /// The operation at some type, and operands that it accepts.
    pub fn application(&mut self, op: crate::ops::Op, lanes: u32) -> (crate::ops::Operation, Vec<Bits>) {
        use crate::ops::{Domain, Operation, Role, Type};
        const WIDTHS: [u32; 12] = [1, 2, 3, 8, 16, 16, 24, 32, 32, 33, 64, 128];
        loop {
            let (width, source) = (*self.pick(&WIDTHS), *self.pick(&WIDTHS));
            let floats = op.domain() != Domain::Int;
            let ty = Type::new(lanes, width).with_bfloat(floats && self.rng.u8(..4) == 0);
            let parameter = if op.has_parameter() { self.rng.u32(..16) | self.rng.u32(..4) << 16 } else { 0 };
            let operation = Operation { op, ty, parameter };
            let operand = |role: &Role| {
                let width = match role {
                    Role::Own => width,
                    Role::Source => source,
                    Role::Bit => 1,
                    Role::Word | Role::Mask => 32,
                    Role::Whole => *self.pick(&WIDTHS),
                };
                Bits::join((0..lanes).map(|_| self.value(width, op.is_float(*role))))
            };
            let operands: Vec<Bits> = op.operands().iter().map(operand).collect();
            if operation.accepts(&Vec::from_iter(operands.iter().map(Bits::width))) {
                return (operation, operands);
            }
        }
    }
}
