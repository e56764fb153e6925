//! Arithmetic on numbers whose values are left open, in core operations.
//!
//! A number is a signed value just wide enough never to wrap. Where a [`Function`] would fail, so that the rule would
//! not fire, an assumption rules the case out.

use super::graph::Graph;
use crate::ops::Op;
use crate::term::{Builder, Function, StepId};

/// The width of the numbers that rules compute with.
pub const NUMBER_BITS: u32 = i128::BITS;

pub struct Arithmetic<'a> {
    pub graph: &'a mut Graph,
    pub assumptions: &'a mut Vec<StepId>,
}

type Encoding = fn(&mut Arithmetic, &[StepId]) -> StepId;

/// A function's meaning in core operations. The constants that a function without one reads are enumerated.
pub fn encoding(function: &Function) -> Option<Encoding> {
    Some(match function.name {
        "+" => |this, n| this.binary(Op::Add, n, 1),
        "-" => |this, n| this.binary(Op::Sub, n, 1),
        "*" => |this, n| this.binary(Op::Mul, n, this.graph.width(n[0]).min(this.graph.width(n[1]))),
        "/" => |this, n| this.divide(Op::Sdiv, n),
        "%" => |this, n| this.divide(Op::Srem, n),
        "&" => |this, n| this.binary(Op::And, n, 0),
        "|" => |this, n| this.binary(Op::Or, n, 0),
        "^" => |this, n| this.binary(Op::Xor, n, 0),
        "<<" => |this, n| this.shift_left(n[0], n[1]),
        ">>" => |this, n| this.shift_right(n[0], n[1]),
        "=" => |this, n| this.compare(Op::Eq, n[0], n[1]),
        "!=" => |this, n| this.compare(Op::Ne, n[0], n[1]),
        "<" => |this, n| this.compare(Op::Slt, n[0], n[1]),
        "<=" => |this, n| this.compare(Op::Sle, n[0], n[1]),
        ">" => |this, n| this.compare(Op::Slt, n[1], n[0]),
        ">=" => |this, n| this.compare(Op::Sle, n[1], n[0]),
        "least" => |this, n| this.binary(Op::Smin, n, 0),
        "greatest" => |this, n| this.binary(Op::Smax, n, 0),
        "floor-log2" => |this, n| this.floor_log2(n[0]),
        "count-ones" => |this, n| this.count_ones(n[0]),
        "trailing-zeros" => |this, n| this.trailing_zeros(n[0]),
        _ => return None,
    })
}

impl Arithmetic<'_> {
    pub fn literal(&mut self, value: i128) -> StepId {
        let magnitude = if value < 0 { !value } else { value };
        self.graph.integer(NUMBER_BITS + 1 - magnitude.leading_zeros(), value)
    }

    /// The number that some bits stand for.
    pub fn value(&mut self, bits: StepId, signed: bool) -> StepId {
        let extended = self.graph.resize(bits, self.graph.width(bits) + u32::from(!signed), Op::Zext);
        self.narrowed(extended)
    }

    /// Assumes that a number is from 0 to `most`.
    pub fn assume_at_most(&mut self, number: StepId, most: i128) {
        let (zero, most) = (self.literal(0), self.literal(most));
        self.assume(Op::Sle, zero, number);
        self.assume(Op::Sle, number, most);
    }

    pub fn assume_nonzero(&mut self, number: StepId) {
        let nonzero = self.graph.apply_to(Op::Ne, number, 0);
        self.assumptions.push(nonzero);
    }

    pub fn assume(&mut self, test: Op, a: StepId, b: StepId) {
        let holds = self.binary(test, &[a, b], 0);
        self.assumptions.push(holds);
    }

    /// Assumes that a result did not overflow.
    fn narrowed(&mut self, number: StepId) -> StepId {
        let width = self.graph.width(number);
        if width <= NUMBER_BITS {
            return number;
        }
        let narrow = self.graph.slice(number, 0, NUMBER_BITS);
        self.assume(Op::Eq, narrow, number);
        narrow
    }

    /// An operation at the width of its wider operand and `spare` bits more.
    fn binary(&mut self, op: Op, operands: &[StepId], spare: u32) -> StepId {
        let width = self.graph.width(operands[0]).max(self.graph.width(operands[1])) + spare;
        let operands = [0, 1].map(|at| self.graph.resize(operands[at], width, Op::Sext));
        let result = self.graph.apply(op, &operands);
        self.narrowed(result)
    }

    fn compare(&mut self, test: Op, a: StepId, b: StepId) -> StepId {
        let holds = self.binary(test, &[a, b], 0);
        self.value(holds, false)
    }

    fn divide(&mut self, op: Op, operands: &[StepId]) -> StepId {
        self.assume_nonzero(operands[1]);
        self.binary(op, operands, 1)
    }

    fn shift_left(&mut self, value: StepId, amount: StepId) -> StepId {
        let most = NUMBER_BITS - 2;
        self.assume_at_most(amount, most.into());
        let known = self.graph.as_constant(amount).map(|bits| bits.low_u64().min(most.into()) as u32);
        let width = self.graph.width(value) + known.unwrap_or(most);
        let operands = [value, amount].map(|number| self.graph.resize(number, width, Op::Sext));
        let shifted = self.graph.apply(Op::Shl, &operands);
        self.narrowed(shifted)
    }

    fn shift_right(&mut self, value: StepId, amount: StepId) -> StepId {
        self.assume_at_most(amount, u32::MAX.into());
        let width = self.graph.width(value);
        let top = self.literal((width - 1).into());
        let amount = self.binary(Op::Smin, &[amount, top], 0);
        let amount = self.graph.resize(amount, width, Op::Zext);
        self.graph.apply(Op::Ashr, &[value, amount])
    }

    fn floor_log2(&mut self, number: StepId) -> StepId {
        let (zero, top) = (self.literal(0), self.literal((self.graph.width(number) - 1).into()));
        self.assume(Op::Slt, zero, number);
        let zeros = self.count(Op::Ctlz, number);
        self.binary(Op::Sub, &[top, zeros], 0)
    }

    fn count_ones(&mut self, number: StepId) -> StepId {
        let zero = self.literal(0);
        self.assume(Op::Sle, zero, number);
        self.count(Op::Ctpop, number)
    }

    fn trailing_zeros(&mut self, number: StepId) -> StepId {
        self.assume_nonzero(number);
        self.count(Op::Cttz, number)
    }

    fn count(&mut self, op: Op, number: StepId) -> StepId {
        let count = self.graph.apply(op, &[number]);
        self.graph.resize(count, NUMBER_BITS.ilog2() + 2, Op::Zext)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ops::Env;
    use crate::rules::check::sampler::Sampler;
    use crate::term::Program;

    #[test]
    fn each_encoding_gives_the_result_of_its_function_wherever_that_has_one() {
        let mut sampler = Sampler::new();
        for function in Function::names().filter_map(Function::named) {
            let Some(encode) = encoding(function) else { continue };
            for _ in 0..3000 {
                let (mut graph, mut assumptions, mut inputs) = (Graph::default(), Vec::new(), Vec::new());
                let (mut values, mut steps) = (Vec::new(), Vec::new());
                let mut arithmetic = Arithmetic { graph: &mut graph, assumptions: &mut assumptions };
                for _ in 0..function.arity {
                    let width = *sampler.pick(&[1, 2, 3, 8, 9, 33, 64, 127, 128]);
                    let bits = sampler.value(width, false);
                    let value = bits.to_i128().unwrap();
                    values.push(value);
                    steps.push(if sampler.rng.bool() {
                        arithmetic.literal(value)
                    } else {
                        inputs.push(bits);
                        arithmetic.graph.input(width)
                    });
                }
                let result = encode(&mut arithmetic, &steps);
                let mut program = Program::default();
                for step in graph.steps() {
                    program.push(step.clone());
                }
                [result].iter().chain(&assumptions).for_each(|&step| program.output(step));
                let outputs = program.eval(&inputs, &Env::default());
                let found = outputs[0].to_i128().filter(|_| outputs[1..].iter().all(|bit| !bit.is_zero()));
                // `%` alone fails where its result would fit.
                if values != [i128::MIN, -1] {
                    assert_eq!(found, function.apply(&values), "{function:?} {values:?}");
                }
            }
        }
    }
}
