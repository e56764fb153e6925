//! Proving a reduction or a scan for every mask and input, from the laws of its operator.
//!
//! Call a lane's *factor* its input if it is active, and the identity if not. An operator that is associative and
//! commutative then makes each value a product of factors, and two values are equal if they have the same ones. A test
//! proves those laws for each operator. For a sum of floats in any order, having each factor once is all that is asked.

use std::array;

use hashbrown::HashMap;

use super::LANES;
use super::sides::{Input, Sides};
use crate::ops::{Bits, Combiner, Domain, Op, Operation, Type};
use crate::rules::Rule;
use crate::rules::check::{Method, Proof};
use crate::target::{Dpp, Feed, RowPermute};
use crate::term::{Step, StepId};

#[derive(Clone, Copy, PartialEq, Eq)]
struct Product {
    /// How often each lane's factor is in it.
    powers: [i16; LANES],
    /// Whether it is a float as it was given, which may be a signaling NaN or a subnormal that arithmetic flushes.
    is_raw: bool,
}

const IDENTITY: Product = Product { powers: [0; LANES], is_raw: false };

/// A value in each lane, where it is a product.
type Lanes = Vec<Option<Product>>;

struct Algebra<'a> {
    sides: &'a Sides,
    combiner: Combiner,
    identity: Bits,
    lanes: usize,
    known: HashMap<(StepId, bool), Lanes>,
}

/// A proof for waves of so many lanes, at each width and with each operator that the rule fires for.
pub fn prove(rule: &Rule, lanes: usize) -> Option<Proof> {
    let mut proof = Proof { methods: [Method::Algebra].into(), ..Proof::default() };
    for width in [32, 64] {
        for number in (0..).take_while(|&number| Combiner::numbered(number).is_some()) {
            let mut open = Vec::new();
            let parameter = |op| {
                open.push(op);
                number.into()
            };
            if let Some(sides) = Sides::of(rule, width, parameter).ok()? {
                let combiner = sides.combiners().next().filter(|&first| sides.combiners().all(|it| it == first))?;
                let identity = combiner.identity(width)?;
                let mut algebra = Algebra { sides: &sides, combiner, identity, lanes, known: HashMap::new() };
                let [left, right] = sides.roots.map(|root| algebra.value(root, false));
                // A product does not say in which order it was made.
                let is_reordered = combiner == Combiner::SerialFsum && sides.program.steps().iter().any(is_shuffle);
                let mut kinds = sides.inputs.iter().map(|&(input, _)| input);
                let has_one_input = kinds.clone().filter(|&input| input == Input::Varying).count() == 1
                    && kinds.len() == 2
                    && kinds.any(|input| input == Input::Exec);
                let agree = (0..lanes).all(|lane| left[lane].is_some() && left[lane] == right[lane]);
                (agree && has_one_input && !is_reordered && open.iter().all(|op| op.combines())).then_some(())?;
                proof.types.insert(Type::scalar(width));
            }
            if open.is_empty() {
                break;
            }
        }
    }
    Some(proof).filter(|proof| !proof.types.is_empty())
}

fn is_shuffle(step: &Step) -> bool {
    matches!(step, Step::Apply(operation, _) if operation.op.domain() == Domain::Wave && !operation.op.combines())
}

impl Algebra<'_> {
    fn step(&self, step: StepId) -> &Step {
        &self.sides.program.steps()[step as usize]
    }

    fn input(&self, step: StepId) -> Option<Input> {
        if let Step::Input { index, .. } = self.step(step) { Some(self.sides.inputs[*index].0) } else { None }
    }

    fn constant(&self, step: StepId) -> Option<&Bits> {
        if let Step::Constant(bits) = self.step(step) { Some(bits) } else { None }
    }

    /// The first operand of a step with this operation.
    fn under(&self, op: Op, step: StepId) -> Option<StepId> {
        if let Step::Apply(found, operands) = self.step(step) { (found.op == op).then(|| operands[0]) } else { None }
    }

    /// The product of the factors of some lanes.
    fn of_lanes(&self, is_in: impl Fn(usize) -> bool) -> Product {
        Product { powers: array::from_fn(|lane| i16::from(lane < self.lanes && is_in(lane))), is_raw: false }
    }

    fn times(&self, a: Product, b: Product, power: i16) -> Option<Product> {
        let mut product = IDENTITY;
        for (lane, own) in product.powers.iter_mut().enumerate() {
            let sum = a.powers[lane].checked_add(b.powers[lane].checked_mul(power)?)?;
            *own = match self.combiner {
                Combiner::Sum | Combiner::Fsum | Combiner::SerialFsum => sum,
                Combiner::Parity => sum % 2,
                _ => sum.min(1),
            };
        }
        Some(product)
    }

    /// A step as each lane has it with all lanes active, or else as it has it if it is one of EXEC.
    fn value(&mut self, step: StepId, whole: bool) -> Lanes {
        if let Some(known) = self.known.get(&(step, whole)) {
            return known.clone();
        }
        let lanes = match self.step(step).clone() {
            Step::Input { .. } if !whole && self.input(step) == Some(Input::Varying) => {
                let is_raw = self.combiner.op().domain() == Domain::Float;
                Some((0..LANES).map(|own| Some(Product { is_raw, ..self.of_lanes(|lane| lane == own) })).collect())
            }
            Step::Constant(bits) if bits == self.identity => Some(vec![Some(IDENTITY); LANES]),
            Step::Apply(operation, operands) if operation.ty == Type::scalar(self.identity.width()) => {
                self.apply(operation, &operands, whole)
            }
            _ => None,
        };
        self.known.entry((step, whole)).or_insert(lanes.unwrap_or_else(|| vec![None; LANES])).clone()
    }

    fn apply(&mut self, operation: Operation, operands: &[StepId], whole: bool) -> Option<Lanes> {
        let inner = operation.mode_of_operand().unwrap_or(whole);
        let values: Vec<Lanes> = operands.iter().map(|&operand| self.value(operand, inner)).collect();
        let zero = self.identity.is_zero().then_some(IDENTITY);
        let fed = |feed, lane: usize| match feed {
            Feed::Lane(from) => values[1][from as usize],
            Feed::Zero => zero,
            Feed::Skipped => values[0][lane],
        };
        let each = |lane: &dyn Fn(usize) -> Option<Product>| Some((0..LANES).map(lane).collect());
        let pair = |lane: usize, power| self.times(values[0][lane]?, values[1][lane]?, power);
        match (operation.op, self.combiner) {
            (op, _) if op.combines() && !whole && self.input(operands[0]) == Some(Input::Varying) => each(&|own| {
                Some(self.of_lanes(|lane| match op {
                    Op::WaveReduce | Op::LoopReduce => true,
                    Op::WaveScan => lane <= own,
                    _ => lane < own,
                }))
            }),
            (op, combiner) if op == combiner.op() => each(&|lane| pair(lane, 1)),
            (Op::Sub, Combiner::Sum) => each(&|lane| pair(lane, -1)),
            (Op::FminIeee, Combiner::Fmin) | (Op::FmaxIeee, Combiner::Fmax) => {
                each(&|lane| pair(lane, 1).filter(|_| values.iter().all(|it| it[lane].is_some_and(|it| !it.is_raw))))
            }
            (Op::Canonicalize, combiner) if combiner.op().domain() == Domain::Float => {
                each(&|lane| Some(Product { is_raw: false, ..values[0][lane]? }))
            }
            (Op::Select, _) => self.filled(operands).filter(|_| whole),
            (Op::WholeWave, _) => each(&|lane| values[0][lane]),
            (Op::ReadLane, _) if inner => {
                let from = Some(self.constant(operands[1])?.low_u64() as usize).filter(|&from| from < self.lanes)?;
                each(&|_| values[0][from])
            }
            (Op::Dpp, _) if whole => {
                let dpp = Dpp::from_parameter(operation.parameter)?;
                each(&|lane| fed(dpp.feed(lane as u32, u64::MAX), lane))
            }
            (Op::RowPermute, _) if whole => {
                let (permute, picks) =
                    (RowPermute::from_parameter(operation.parameter), self.constant(operands[2])?.low_u64());
                each(&|lane| fed(permute.feed(lane as u32, picks, u64::MAX), lane))
            }
            _ => None,
        }
    }

    /// The operands of a choice between a lane's own factor, where it is active, and the identity.
    fn filled(&mut self, operands: &[StepId]) -> Option<Lanes> {
        let is_by_exec = self.input(self.under(Op::LaneBit, operands[0])?) == Some(Input::Exec);
        let own = self.value(self.under(Op::Active, operands[1])?, false);
        let is_own = |lane: usize| own[lane].is_some_and(|it| it.powers == self.of_lanes(|other| other == lane).powers);
        (is_by_exec && self.constant(operands[2]) == Some(&self.identity) && (0..LANES).all(is_own)).then_some(own)
    }
}
