//! The program that both sides of a rule are built into.
//!
//! Equal steps are shared, vectors are taken apart into lanes, and slices see through concatenations,
//! extensions and constant shifts. The two sides of a rule that only rearranges work thus come out as the same steps.

use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::ops::{Bits, Domain, Env, Exactness, FloatClasses, Op, Operation, Type};
use crate::target::{Instruction, Isa};
use crate::term::{Builder, InstId, Program, Step, StepId};

type Operands = SmallVec<[StepId; Op::MAX_OPERANDS]>;

/// An instruction with an operand narrower than the bits that it reads.
pub struct Filled {
    pub instruction: &'static Instruction,
    /// The inputs that stand for the unspecified bits, with their operands' positions.
    pub fillings: Vec<(usize, StepId)>,
    pub value: StepId,
    /// The value if those bits are zeros.
    pub with_zeros: StepId,
}

#[derive(Default)]
pub struct Graph {
    program: Program,
    known: HashMap<Step, StepId>,
    inputs: Vec<StepId>,
    pub filled: Vec<Filled>,
}

impl Graph {
    pub fn steps(&self) -> &[Step] {
        self.program.steps()
    }

    pub fn inputs(&self) -> &[StepId] {
        &self.inputs
    }

    pub fn operations(&self) -> impl Iterator<Item = Operation> {
        self.steps()
            .iter()
            .filter_map(|step| if let Step::Apply(operation, _) = step { Some(*operation) } else { None })
    }

    /// The operation of a step and its operands, unless it is an input or a constant.
    pub fn application(&self, step: StepId) -> Option<(Operation, Operands)> {
        match &self.steps()[step as usize] {
            Step::Apply(operation, operands) => Some((*operation, operands.clone())),
            _ => None,
        }
    }

    /// How often each step is used in computing `roots`.
    pub fn uses(&self, roots: impl IntoIterator<Item = StepId>) -> Vec<u32> {
        let mut uses = vec![0; self.steps().len()];
        roots.into_iter().for_each(|root| uses[root as usize] += 1);
        for (at, step) in self.steps().iter().enumerate().rev() {
            if let (Step::Apply(_, operands), 1..) = (step, uses[at]) {
                operands.iter().for_each(|&operand| uses[operand as usize] += 1);
            }
        }
        uses
    }

    pub fn input(&mut self, width: u32) -> StepId {
        let step = self.program.push(Step::Input { index: self.inputs.len(), width });
        self.inputs.push(step);
        step
    }

    /// A constant in two's complement.
    pub fn integer(&mut self, width: u32, value: i128) -> StepId {
        self.constant(Bits::signed(width, value))
    }

    /// An operation on one lane whose own type is that of its last operand.
    pub fn apply(&mut self, op: Op, operands: &[StepId]) -> StepId {
        let width = self.width(operands[operands.len() - 1]);
        self.lane(Operation::new(op, Type::scalar(width)), operands)
    }

    /// The same with a constant as the second operand.
    pub fn apply_to(&mut self, op: Op, value: StepId, constant: i128) -> StepId {
        let constant = self.integer(self.width(value), constant);
        self.apply(op, &[value, constant])
    }

    /// Whether a float of this type is in one of the classes.
    pub fn is_in(&mut self, ty: Type, value: StepId, classes: FloatClasses) -> StepId {
        let classes = self.integer(32, classes.0.into());
        self.lane(Operation::new(Op::Fpclass, ty), &[value, classes])
    }

    /// Truncates, or extends by `extension`.
    pub fn resize(&mut self, value: StepId, width: u32, extension: Op) -> StepId {
        match width <= self.width(value) {
            true => self.slice(value, 0, width),
            false => self.lane(Operation::new(extension, Type::scalar(width)), &[value]),
        }
    }

    pub fn slice(&mut self, value: StepId, at: u32, width: u32) -> StepId {
        match self.application(value) {
            _ if width == self.width(value) => value,
            Some((Operation { op: Op::Slice, parameter, .. }, whole)) => self.slice(whole[0], parameter + at, width),
            Some((Operation { op: Op::Zext | Op::Sext, .. }, source)) if at + width <= self.width(source[0]) => {
                self.slice(source[0], at, width)
            }
            Some((Operation { op: Op::Concat, .. }, parts)) => match self.width(parts[0]) {
                low if at + width <= low => self.slice(parts[0], at, width),
                low if at >= low => self.slice(parts[1], at - low, width),
                low => {
                    let parts = [self.slice(parts[0], at, low - at), self.slice(parts[1], 0, at + width - low)];
                    self.join(&parts)
                }
            },
            _ => self.lane(Operation { op: Op::Slice, ty: Type::scalar(width), parameter: at }, &[value]),
        }
    }

    /// The parts side by side, the first lowest.
    pub fn join(&mut self, parts: &[StepId]) -> StepId {
        parts[1..].iter().fold(parts[0], |low, &high| {
            let ty = Type::scalar(self.width(low) + self.width(high));
            self.lane(Operation::new(Op::Concat, ty), &[low, high])
        })
    }

    /// The `count` equal parts, lowest first.
    pub fn split(&mut self, value: StepId, count: u32) -> Vec<StepId> {
        let width = self.width(value) / count;
        (0..count).map(|part| self.slice(value, part * width, width)).collect()
    }

    /// An operation on one lane.
    pub fn lane(&mut self, operation: Operation, operands: &[StepId]) -> StepId {
        let op = operation.op;
        // Other results depend on the float mode or on a choice.
        let folds = op.exactness() == Exactness::Exact && matches!(op.domain(), Domain::Int | Domain::Sign);
        if folds && operands.iter().all(|&operand| self.as_constant(operand).is_some()) {
            let values: Vec<Bits> = operands.iter().filter_map(|&step| self.as_constant(step).cloned()).collect();
            return self.constant(operation.eval(&values, &Env::default()));
        }
        if op == Op::Eq && operands[0] == operands[1] {
            return self.constant(true.into());
        }
        if let (Op::Shl | Op::Lshr | Op::Ashr, &[value, amount]) = (op, operands)
            && let Some(amount) = self.as_constant(amount)
            && let amount = amount.zext(Operation::shift_amount_bits(amount.width())).low_u64() as u32
            && amount < self.width(value)
        {
            return self.shift(op, value, amount);
        }
        let mut operands = Operands::from(operands);
        if op.commutes() {
            operands[..2].sort_unstable();
        }
        self.share(Step::Apply(operation, operands))
    }

    fn shift(&mut self, op: Op, value: StepId, amount: u32) -> StepId {
        let width = self.width(value);
        let kept = self.slice(value, if op == Op::Shl { 0 } else { amount }, width - amount);
        match op {
            Op::Shl if amount > 0 => {
                let zeros = self.integer(amount, 0);
                self.join(&[zeros, kept])
            }
            _ => self.resize(kept, width, if op == Op::Ashr { Op::Sext } else { Op::Zext }),
        }
    }

    fn share(&mut self, step: Step) -> StepId {
        *self.known.entry(step).or_insert_with_key(|step| self.program.push(step.clone()))
    }

    /// The low `width` bits of one output of another program.
    fn inline(&mut self, meaning: &Program, inputs: &[StepId], output: u8, width: u32) -> Option<StepId> {
        let mut steps = Vec::with_capacity(meaning.steps().len());
        for step in meaning.steps() {
            steps.push(match step {
                Step::Input { index, .. } => inputs[*index],
                Step::Constant(bits) => self.constant(bits.clone()),
                Step::Apply(operation, operands) => {
                    let operands: Operands = operands.iter().map(|&operand| steps[operand as usize]).collect();
                    self.operation(*operation, &operands)?
                }
            });
        }
        let value = steps[meaning.outputs()[usize::from(output)] as usize];
        (width <= self.width(value)).then(|| self.slice(value, 0, width))
    }
}

impl Builder for Graph {
    type Value = StepId;

    fn width(&self, value: StepId) -> u32 {
        self.program.width(value)
    }

    fn as_constant(&self, value: StepId) -> Option<&Bits> {
        self.program.as_constant(value)
    }

    fn constant(&mut self, bits: Bits) -> StepId {
        self.share(Step::Constant(bits))
    }

    fn operation(&mut self, operation: Operation, operands: &[StepId]) -> Option<StepId> {
        Some(match (operation.op, operation.ty.lanes()) {
            (Op::Slice, _) => self.slice(operands[0], operation.parameter, operation.ty.bits()),
            (_, 1) => self.lane(operation, operands),
            (_, count) => {
                let operands: Vec<_> = operands.iter().map(|&operand| self.split(operand, count)).collect();
                let of_lane = |lane: usize| operands.iter().map(|lanes| lanes[lane]).collect::<Operands>();
                let lanes: Vec<_> =
                    (0..count as usize).map(|lane| self.lane(operation.on_one_lane(), &of_lane(lane))).collect();
                self.join(&lanes)
            }
        })
    }

    /// Like the saturator, this cuts wide operands and abandons one that its port does not take.
    fn instruction(&mut self, id: InstId, result: u8, width: u32, operands: &[StepId]) -> Option<StepId> {
        let instruction = &Isa::get()[id];
        let (mut filled, mut zeroed, mut fillings) = (Operands::new(), Operands::new(), Vec::new());
        for (position, (&operand, port)) in operands.iter().zip(&instruction.operands).enumerate() {
            let (found, read) = (self.width(operand), port.ty.bits());
            if !port.takes(found) {
                return None;
            }
            zeroed.push(self.resize(operand, read, Op::Zext));
            filled.push(if found < read {
                let filling = self.input(read - found);
                fillings.push((position, filling));
                self.join(&[operand, filling])
            } else {
                zeroed[position]
            });
        }
        let value = self.inline(&instruction.meaning, &filled, result, width)?;
        if !fillings.is_empty() {
            let with_zeros = self.inline(&instruction.meaning, &zeroed, result, width)?;
            self.filled.push(Filled { instruction, fillings, value, with_zeros });
        }
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::check::sampler::Sampler;

    /// Each operation is built on operands that are constants, inputs or concatenations, and then sliced.
    #[test]
    fn simplifying_keeps_the_value() {
        let (mut sampler, env) = (Sampler::new(), Env::default());
        for op in Op::within_lane().cycle().take(300 * Op::ALL.len()) {
            let lanes = if op.is_structural() { 1 } else { sampler.rng.u32(1..=3) };
            let (operation, values) = sampler.application(op, lanes);
            let (mut graph, mut inputs, mut operands) = (Graph::default(), Vec::new(), Vec::new());
            for value in &values {
                let cut = if sampler.rng.bool() { 0 } else { sampler.rng.u32(..value.width()) };
                let parts = [value.slice(0, cut), value.slice(cut, value.width() - cut)];
                let mut part = |bits: Bits| match sampler.rng.bool() {
                    true => graph.constant(bits),
                    false => {
                        inputs.push(bits.clone());
                        graph.input(bits.width())
                    }
                };
                let parts = Vec::from_iter(parts.into_iter().filter(|bits| bits.width() > 0).map(&mut part));
                operands.push(graph.join(&parts));
            }
            let (whole, expected) = (graph.operation(operation, &operands).unwrap(), operation.eval(&values, &env));
            let at = sampler.rng.u32(..expected.width());
            let width = sampler.rng.u32(1..=expected.width() - at);
            let part = graph.slice(whole, at, width);
            [whole, part].into_iter().for_each(|step| graph.program.output(step));
            let found = graph.program.eval(&inputs, &env);
            assert_eq!(found[..], [expected.clone(), expected.slice(at, width)], "{operation:?} {values:?}");
        }
    }
}
