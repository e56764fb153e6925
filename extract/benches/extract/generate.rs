//! Problems shaped like instruction selection for a machine with a vector and a scalar unit.

use fastrand::Rng;
use wavesat_extract::{ClassId, Cost, Problem};

/// One cycle and four bytes.
const SHORT: Cost = 1024 + 4;
/// One cycle and eight bytes.
const LONG: Cost = 1024 + 8;
const LITERAL: Cost = 4;

/// One value in its two places.
#[derive(Clone, Copy)]
struct Value {
    vector: ClassId,
    scalar: ClassId,
    is_uniform: bool,
    is_constant: bool,
    /// The vector operands of an operation that a user can absorb.
    fusable: Option<[ClassId; 2]>,
}

struct Generator {
    problem: Problem,
    rng: Rng,
    values: Vec<Value>,
    constants: Vec<Value>,
    /// Values that have no user yet. Those left at the end are the roots.
    unused: Vec<Value>,
}

/// The problem for a random function of `operations` operations.
pub fn function(operations: usize, seed: u64) -> Problem {
    let rng = Rng::with_seed(seed);
    let mut generator = Generator { problem: Problem::new(), rng, values: vec![], constants: vec![], unused: vec![] };
    for is_uniform in [false, false, true, true] {
        let argument = generator.value(is_uniform);
        generator.problem.add_node(if is_uniform { argument.scalar } else { argument.vector }, 0, &[]);
        generator.publish(argument);
    }
    for _ in 0..operations {
        generator.operation();
    }
    for value in generator.unused {
        generator.problem.add_root(value.vector);
    }
    generator.problem
}

impl Generator {
    fn value(&mut self, is_uniform: bool) -> Value {
        let (vector, scalar) = (self.problem.add_class(), self.problem.add_class());
        self.problem.add_node(vector, SHORT, &[scalar]);
        if is_uniform {
            self.problem.add_node(scalar, SHORT, &[vector]);
        }
        Value { vector, scalar, is_uniform, is_constant: false, fusable: None }
    }

    fn publish(&mut self, value: Value) {
        self.values.push(value);
        self.unused.push(value);
    }

    fn operand(&mut self) -> Value {
        if self.rng.u32(..4) > 0
            && let Some(value) = self.unused.pop()
        {
            return value;
        }
        let recent = self.values.last_chunk::<12>().map_or(&self.values[..], |chunk| chunk);
        recent[self.rng.u32(..recent.len() as u32) as usize]
    }

    fn operand_or_constant(&mut self) -> Value {
        if self.rng.u32(..3) > 0 {
            return self.operand();
        }
        if self.constants.is_empty() || self.rng.u32(..3) == 0 {
            let constant = Value { is_constant: true, ..self.value(true) };
            self.problem.add_node(constant.vector, LONG, &[]);
            self.problem.add_node(constant.scalar, LONG, &[]);
            self.constants.push(constant);
            return constant;
        }
        self.constants[self.rng.u32(..self.constants.len() as u32) as usize]
    }

    fn operation(&mut self) {
        let (a, b) = (self.operand_or_constant(), self.operand());
        let mut result = self.binary(a, b);
        match self.rng.u32(..10) {
            0..3 => result.fusable = Some([a.vector, b.vector]),
            // An instruction that gives a second result too.
            3 => {
                let (both, carry) = (self.problem.add_class(), self.binary(b, a));
                self.problem.add_node(both, LONG, &[a.vector, b.vector]);
                self.problem.add_node(result.vector, 0, &[both]);
                self.problem.add_node(carry.vector, 0, &[both]);
                self.publish(carry);
            }
            // A rewrite into a chain of other operations.
            4 | 5 => {
                let mut step = b;
                for _ in 0..self.rng.u32(1..=3) {
                    let other = if self.rng.bool() { a } else { b };
                    step = self.binary(other, step);
                }
                self.encode(result, step, b, SHORT);
            }
            _ => {}
        }
        self.publish(result);
    }

    fn binary(&mut self, a: Value, b: Value) -> Value {
        let result = self.value(a.is_uniform && b.is_uniform);
        let cost = [SHORT, SHORT, SHORT, LONG, LONG, 3 * 1024 + LONG][self.rng.u32(..6) as usize];
        self.encode(result, a, b, cost);
        result
    }

    /// Adds every way to compute `result` from `a` and `b` with one instruction.
    fn encode(&mut self, result: Value, a: Value, b: Value, cost: Cost) {
        let problem = &mut self.problem;
        problem.add_node(result.vector, cost, &[a.vector, b.vector]);
        if self.rng.u32(..8) > 0 {
            problem.add_node(result.vector, cost, &[a.scalar, b.vector]);
            problem.add_node(result.vector, cost, &[a.vector, b.scalar]);
        }
        if a.is_constant && cost == SHORT {
            problem.add_node(result.vector, cost + LITERAL, &[b.vector]);
        }
        if let Some([x, y]) = b.fusable {
            problem.add_node(result.vector, cost.max(LONG), &[a.vector, x, y]);
            problem.add_node(result.vector, cost.max(LONG), &[a.scalar, x, y]);
        }
        if result.is_uniform && self.rng.u32(..4) > 0 {
            problem.add_node(result.scalar, SHORT, &[a.scalar, b.scalar]);
        }
    }
}
