//! The encodings, held against the evaluator.

use super::query::reference;
use super::{Answer, Precision, Query, Session, Solver, Vector, all, any, float, integer};
use crate::ops::{Bits, Domain, Env, FloatMode, Op, Operation};
use crate::rules::check::sampler::Sampler;

const CASES: usize = 125;

/// A result that the evaluator allows, or does not.
#[derive(Debug)]
struct Case {
    operation: Operation,
    operands: Vec<Bits>,
    mode: FloatMode,
    result: Bits,
    is_allowed: bool,
}

impl Case {
    /// Whether it is known to be wrong, which an operation with no encoding cannot show.
    fn is_excluded(&self) -> bool {
        let operation = Operation { op: reference(self.operation.op), ..self.operation };
        let operands = Vec::from_iter(self.operands.iter().map(Vector::from));
        let encoded = match operation.op.domain() {
            Domain::Int | Domain::Sign => integer::encode(operation, &operands),
            Domain::Wave => None,
            Domain::FromFloat => float::from_float(operation, &operands, self.mode),
            Domain::Float | Domain::ToFloat => float::to_float(operation, &operands, self.mode),
        };
        // The parameter of a loose operation may bring in an approximation, which can be anything.
        !self.is_allowed && encoded.is_some() && (!self.operation.op.is_loose() || self.operation.parameter == 0)
    }

    /// A formula that should be satisfiable just if the result is allowed.
    fn formula(&self, query: &mut Query) -> String {
        let (operands, result) = (Vec::from_iter(self.operands.iter().map(Vector::from)), Vector::from(&self.result));
        // Each case makes its own choice of NaN.
        query.named.clear();
        query.mode = self.mode;
        match self.operation.op.is_loose() && !self.is_allowed {
            true => query.allowed(self.operation, &operands, &result),
            false => format!("(= {} {result})", query.any_result(self.operation, &operands)),
        }
    }
}

/// Whether the solver can give every allowed result, and no other.
fn agrees(session: &mut Session, precision: Precision, cases: &[Case]) -> bool {
    let (mut allowed, mut excluded) = (Query::new(precision), Query::new(precision));
    let every = all(cases.iter().filter(|case| case.is_allowed).map(|case| case.formula(&mut allowed)));
    allowed.refute(every);
    let wrong = cases.iter().filter(|case| case.is_excluded() && precision == Precision::Exact);
    let some = any(wrong.map(|case| case.formula(&mut excluded)));
    excluded.refute(some);
    let answers = [allowed, excluded].map(|query| session.ask(&query, false).unwrap());
    matches!(answers, [Answer::Satisfiable(_), Answer::Unsatisfiable])
}

#[test]
#[ignore = "needs an SMT solver"]
fn each_encoding_gives_the_results_that_the_evaluator_allows() {
    let solver = Solver::installed().expect("scripts/install-solver installs a solver");
    let (mut session, mut sampler) = (Session::new(&solver), Sampler::new());
    for op in Op::within_lane() {
        let mut cases = Vec::new();
        for index in 0..CASES {
            let (operation, operands) = sampler.application(op, 1);
            let mode = FloatMode { flush_f32: index % 4 == 1, flush_f16_f64: index % 4 == 2 };
            let reference = operation.eval(&operands, &Env::from(mode));
            for result in [sampler.alternative(&reference), reference] {
                let is_allowed = operation.allows(&operands, &result, &mode.into());
                cases.push(Case { operation, operands: operands.clone(), mode, result, is_allowed });
            }
        }
        let batches =
            cases.chunks(50).map(|batch| (Precision::Exact, batch)).chain([(Precision::Opaque, &cases[..50])]);
        for (precision, batch) in batches {
            if !agrees(&mut session, precision, batch) {
                let culprit = batch.chunks(1).find(|case| !agrees(&mut session, precision, case));
                panic!("the {precision:?} encoding of {op:?} disagrees with the evaluator on {culprit:#?}");
            }
        }
    }
}
