//! A query that is satisfiable if one of some claims is false.

use std::collections::BTreeSet;

use hashbrown::HashMap;

use super::float::{self, Float};
use super::{Vector, all, any, integer};
use crate::ops::{Bits, Domain, FloatMode, Latitude, Op, Operation};
use crate::rules::check::claim::{Claim, Goal};
use crate::term::Step;

/// How much the solver is told of the operations that [`is_costly`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Only that they are functions, and which commute. That is often enough, and quick.
    Opaque,
    /// All that is encoded.
    Exact,
}

/// Whether an operation makes a large circuit.
pub fn is_costly(op: Op) -> bool {
    use Op::*;
    let is_cheap = matches!(op, Canonicalize | FminIeee | FmaxIeee | Minimum | Maximum | Minimumnum | Maximumnum);
    match op.domain() {
        Domain::Int | Domain::Sign => matches!(op, Mul | Umulh | Smulh | Udiv | Urem | Sdiv | Srem),
        _ => !is_cheap && !matches!(op, Fcmp | Fpclass | Minnum | Maxnum),
    }
}

/// The operation that has the same reference result and an encoding.
pub(super) fn reference(op: Op) -> Op {
    match op {
        Op::CtlzNonzero => Op::Ctlz,
        Op::CttzNonzero => Op::Cttz,
        Op::Fmuladd => Op::Fma,
        Op::FdivLoose => Op::Fdiv,
        Op::SqrtLoose => Op::Sqrt,
        Op::Minnum => Op::Minimumnum,
        Op::Maxnum => Op::Maximumnum,
        Op::Fptosi => Op::FptosiSat,
        Op::Fptoui => Op::FptouiSat,
        _ => op,
    }
}

pub struct Query {
    precision: Precision,
    pub(super) mode: FloatMode,
    commands: Vec<String>,
    functions: BTreeSet<String>,
    /// The terms that have names, and the inputs. Claims share them, which spares the solver much repeated work.
    pub(super) named: HashMap<String, Vector>,
    /// For each claim, a formula that says it is false.
    refutations: BTreeSet<String>,
    /// The steps of the last claim.
    steps: Vec<Vector>,
}

impl Query {
    pub fn new(precision: Precision) -> Self {
        Self {
            precision,
            mode: FloatMode::default(),
            commands: Vec::new(),
            functions: BTreeSet::new(),
            named: HashMap::new(),
            refutations: BTreeSet::new(),
            steps: Vec::new(),
        }
    }

    pub fn add(&mut self, claim: &Claim, mode: FloatMode) {
        self.mode = mode;
        let mut steps: Vec<Vector> = Vec::with_capacity(claim.graph.steps().len());
        let gather = |steps: &[Vector], ids: &[u32]| Vec::from_iter(ids.iter().map(|&id| steps[id as usize].clone()));
        let uses = claim.graph.uses(claim.roots());
        for (at, step) in claim.graph.steps().iter().enumerate() {
            steps.push(match step {
                Step::Apply(operation, _) if uses[at] == 0 => (&Bits::zero(operation.result_bits())).into(),
                Step::Input { index, width } => {
                    self.once(format!("input {index} {width}"), |this| this.declare(*width))
                }
                Step::Constant(bits) => bits.into(),
                Step::Apply(operation, operands) => self.any_result(*operation, &gather(&steps, operands)),
            });
        }
        let is_set = |bit: u32| format!("(= {} #b1)", steps[bit as usize]);
        let goals = all(claim.goals().map(|goal| match goal {
            Goal::Holds(bit) => is_set(bit),
            Goal::Allows { loose, result } => {
                let (operation, operands) = claim.graph.application(loose).expect("a loose operation is not folded");
                self.allowed(operation, &gather(&steps, &operands), &steps[result as usize])
            }
        }));
        self.refute(all(claim.assumptions.iter().map(|&bit| is_set(bit)).chain([format!("(not {goals})")])));
        self.steps = steps;
    }

    /// Makes the query satisfiable if the formula is.
    pub(super) fn refute(&mut self, formula: String) {
        self.refutations.insert(formula);
    }

    /// The commands up to `check-sat`.
    pub(super) fn script(&self) -> String {
        let (commands, refutation) = (self.commands.join("\n"), any(self.refutations.iter().cloned()));
        let logic = match (self.functions.is_empty(), commands.contains("to_fp") || refutation.contains("to_fp")) {
            (true, false) => "QF_BV",
            (false, false) => "QF_UFBV",
            (true, true) => "QF_BVFP",
            (false, true) => "ALL",
        };
        let functions: String = self.functions.iter().map(String::as_str).collect();
        format!("(set-logic {logic})\n{functions}{commands}\n(assert {refutation})\n(check-sat)\n")
    }

    /// The terms whose values make a counterexample: one for each step of the last claim.
    pub(super) fn steps(&self) -> &[Vector] {
        &self.steps
    }

    fn declare(&mut self, width: u32) -> Vector {
        let name = format!("v{}", self.commands.len());
        self.commands.push(format!("(declare-fun {name} () (_ BitVec {width}))"));
        Vector { text: name, width }
    }

    fn define(&mut self, width: u32, term: &str) -> Vector {
        self.once(term.to_owned(), |this| {
            let name = format!("v{}", this.commands.len());
            this.commands.push(format!("(define-fun {name} () (_ BitVec {width}) {term})"));
            Vector { text: name, width }
        })
    }

    fn once(&mut self, key: String, make: impl FnOnce(&mut Self) -> Vector) -> Vector {
        let vector = self.named.get(&key).cloned().unwrap_or_else(|| make(self));
        self.named.entry(key).or_insert(vector).clone()
    }

    /// A value that may be any result that the operation allows.
    pub(super) fn any_result(&mut self, operation: Operation, operands: &[Vector]) -> Vector {
        if !operation.op.is_loose() {
            return self.result(operation, operands);
        }
        let choice = self.declare(operation.result_bits());
        // Of the other loose operations, `allowed` knows only some results.
        let is_free = match self.is_unconstrained(operation, operands) {
            Some(unconstrained) => unconstrained,
            None if matches!(operation.op, Op::Fmuladd | Op::Minnum | Op::Maxnum) => {
                self.allowed(operation, operands, &choice)
            }
            None => return choice,
        };
        let reference = self.result(operation, operands);
        self.define(choice.width, &format!("(ite {is_free} {choice} {reference})"))
    }

    /// The reference result, with any quiet NaN where arithmetic makes one.
    fn result(&mut self, operation: Operation, operands: &[Vector]) -> Vector {
        let op = reference(operation.op);
        let operation = if op == operation.op { operation } else { Operation::new(op, operation.ty) };
        let key = format!("{operation:?} {operands:?} {:?}", self.mode);
        self.once(key, |this| this.encode(operation, operands))
    }

    fn encode(&mut self, operation: Operation, operands: &[Vector]) -> Vector {
        let op = operation.op;
        // By a constant with few bits set, a product or an unsigned quotient is cheap.
        let is_sparse = |operand: &Vector| operand.text.starts_with("#b") && operand.text.matches('1').count() <= 2;
        let is_cheap = !is_costly(op)
            || op == Op::Mul && is_sparse(&operands[0])
            || matches!(op, Op::Mul | Op::Udiv | Op::Urem) && is_sparse(&operands[1]);
        let (width, is_told) = (operation.result_bits(), self.precision == Precision::Exact || is_cheap);
        let encoded = is_told.then(|| match op.domain() {
            Domain::Int | Domain::Sign => integer::encode(operation, operands),
            Domain::Wave => None,
            Domain::FromFloat => float::from_float(operation, operands, self.mode),
            Domain::Float | Domain::ToFloat => float::to_float(operation, operands, self.mode),
        });
        let encoded = encoded.flatten();
        if !(op.domain() == Domain::Float || op.domain() == Domain::ToFloat && encoded.is_some()) {
            let term = encoded.unwrap_or_else(|| self.opaque(operation, operands));
            return self.define(width, &term);
        }
        let float = Float::new(operation, &self.declare(width)).expect("the operation makes a float");
        let (bits, is_nan, is_quiet) = (&float.bits, float.is_nan(), float.is_quiet_nan());
        let Some(term) = encoded else {
            let opaque = Float { bits: Vector { text: self.opaque(operation, operands), width }, ..float };
            self.commands.push(format!("(assert {is_quiet})"));
            return self.define(width, &format!("(ite {} {bits} {})", opaque.is_nan(), opaque.bits));
        };
        self.commands.push(format!("(assert (and (= {} {term}) (=> {is_nan} {is_quiet})))", float.value()));
        self.define(width, &float.flushed(self.mode).bits.text)
    }

    /// An uninterpreted function. Products and quotients are functions of the magnitudes, with the signs put back.
    fn opaque(&mut self, operation: Operation, operands: &[Vector]) -> String {
        let Operation { op, ty, .. } = operation;
        let (magnitude, unsigned, negation) = match op {
            Op::Fmul | Op::Fdiv => (Op::Fabs, op, format!("bvxor {}", Vector::from(&Bits::sign_bit(ty.width())))),
            Op::Sdiv => (Op::Abs, Op::Udiv, "bvneg".to_owned()),
            Op::Srem => (Op::Abs, Op::Urem, "bvneg".to_owned()),
            _ => return self.uninterpreted(operation, operands),
        };
        let magnitudes = [0, 1].map(|at| self.result(Operation::new(magnitude, ty), &operands[at..=at]));
        let result = self.uninterpreted(Operation::new(unsigned, ty), &magnitudes);
        let [a, b] = [0, 1].map(|at| operands[at].has_bit(ty.width() - 1));
        let is_negative = if op == Op::Srem { a } else { format!("(xor {a} {b})") };
        format!("(ite {is_negative} ({negation} {result}) {result})")
    }

    fn uninterpreted(&mut self, operation: Operation, operands: &[Vector]) -> String {
        let Operation { op, ty, parameter } = operation;
        let mode = u8::from(self.mode.flush_f32) + 2 * u8::from(self.mode.flush_f16_f64);
        let name = format!("{}.{ty:?}.{}.{parameter}.{mode}", op.name(), operands[0].width);
        let sorts: String = operands.iter().map(|operand| format!("(_ BitVec {})", operand.width)).collect();
        self.functions.insert(format!("(declare-fun {name} ({sorts}) (_ BitVec {}))\n", operation.result_bits()));
        let mut arguments: Vec<String> = operands.iter().map(Vector::to_string).collect();
        if let (true, [a, b, ..]) = (op.commutes(), operands) {
            arguments[0] = format!("(ite (bvule {a} {b}) {a} {b})");
            arguments[1] = format!("(ite (bvule {a} {b}) {b} {a})");
        }
        format!("({name} {})", arguments.join(" "))
    }

    fn is_unconstrained(&self, operation: Operation, operands: &[Vector]) -> Option<String> {
        match operation.op {
            op @ (Op::Fptosi | Op::Fptoui) => {
                let fits = Float::new(operation, &operands[0])?.fits(operation.ty.width(), op == Op::Fptosi);
                Some(format!("(not {fits})"))
            }
            op => integer::is_unconstrained(op, operands),
        }
    }

    /// A formula that implies [`Operation::allows`]. It leaves out bounds in ulps, and the rarer formulas.
    pub(super) fn allowed(&mut self, operation: Operation, operands: &[Vector], result: &Vector) -> String {
        let reference = self.result(operation, operands);
        if let Some(unconstrained) = self.is_unconstrained(operation, operands) {
            return format!("(or {unconstrained} (= {result} {reference}))");
        }
        let mut apply = |op, operands: &[Vector]| self.result(Operation::new(op, operation.ty), operands);
        let approximate = Latitude::unpack(operation.parameter).approximate;
        let other = match operation.op {
            Op::Minnum => Some(apply(Op::FminIeee, operands)),
            Op::Maxnum => Some(apply(Op::FmaxIeee, operands)),
            Op::Fmuladd => {
                let product = apply(Op::Fmul, &operands[..2]);
                Some(apply(Op::Fadd, &[product, operands[2].clone()]))
            }
            Op::FdivLoose if approximate => {
                let reciprocal = apply(Op::HwRcp, &operands[1..]);
                Some(apply(Op::Fmul, &[operands[0].clone(), reciprocal]))
            }
            Op::SqrtLoose if approximate => Some(apply(Op::HwSqrt, operands)),
            _ => None,
        };
        let is = |expected: Vector| {
            let floats = [result, &expected].map(|bits| Float::new(operation, bits));
            match (operation.op.domain(), floats) {
                (Domain::Float, [Some(a), Some(b)]) => {
                    format!("(or (= {result} {expected}) (and {} {}))", a.is_quiet_nan(), b.is_quiet_nan())
                }
                _ => format!("(= {result} {expected})"),
            }
        };
        any([reference].into_iter().chain(other).map(is))
    }
}
