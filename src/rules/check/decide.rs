//! Deciding claims, by the cheapest method that works.

use std::collections::BTreeSet;

use super::claim::Claim;
use super::smt::{Answer, Precision, Query, Session, Solver, is_costly};
use super::trial::Trial;
use super::unknowns::Unknowns;
use super::{Method, Obstacle, exhaustive};
use crate::ops::{Bits, Domain, FloatMode};
use crate::source::Diagnostic;

/// The most inputs to try one by one, and how many take less time than a query.
const MAX_INPUTS: u64 = 1 << 17;
const FEW_INPUTS: u64 = 1 << 10;
/// How many claims go into one query. Most are so easy that the solver's start-up would dominate.
const BATCH: usize = 64;

/// Why claims were not proved.
pub enum Stop {
    False(Diagnostic),
    Undecided(Obstacle),
}

impl From<Diagnostic> for Stop {
    fn from(counterexample: Diagnostic) -> Self {
        Self::False(counterexample)
    }
}

impl From<Obstacle> for Stop {
    fn from(obstacle: Obstacle) -> Self {
        Self::Undecided(obstacle)
    }
}

/// Decides the claims of one rule.
pub struct Decider<'a> {
    pub unknowns: &'a Unknowns<'a>,
    pub uses_solver: bool,
    /// The methods that have succeeded.
    pub methods: BTreeSet<Method>,
    sessions: Vec<Session<'a>>,
}

impl<'a> Decider<'a> {
    pub fn new(unknowns: &'a Unknowns<'a>, solvers: &'a [Solver]) -> Self {
        Self {
            unknowns,
            uses_solver: true,
            methods: BTreeSet::new(),
            sessions: solvers.iter().map(Session::new).collect(),
        }
    }

    /// Proves claims, none of which is trivial.
    pub fn prove(&mut self, claims: &[Claim]) -> Result<(), Stop> {
        let inputs = exhaustive::count(claims);
        let is_hard = |claim: &Claim| {
            claim.graph.operations().any(|found| is_costly(found.op) && found.op.domain() != Domain::Int)
        };
        let exhausts_first = inputs <= FEW_INPUTS || claims.iter().any(is_hard);
        let method = if claims.is_empty() {
            Method::Identity
        } else if exhausts_first && self.exhaust(claims)? {
            Method::Exhaustion
        } else {
            match self.solve(claims) {
                Err(Stop::Undecided(_)) if !exhausts_first && self.exhaust(claims)? => Method::Exhaustion,
                outcome => outcome.map(|()| Method::Solver)?,
            }
        };
        self.methods.insert(method);
        Ok(())
    }

    /// Proves claims from [`Claim::is_listed`]. A counterexample to one is only a constant that was not foreseen.
    pub fn confirm_listed(&mut self, claims: &[Claim]) -> Result<(), Obstacle> {
        for batch in cases(claims).chunks(BATCH / 8) {
            if self.ask(batch, Precision::Exact)? != Answer::Unsatisfiable {
                return Err(Obstacle::Constants);
            }
        }
        Ok(())
    }

    fn exhaust(&self, claims: &[Claim]) -> Result<bool, Diagnostic> {
        let is_small = exhaustive::count(claims) <= MAX_INPUTS;
        claims.iter().try_fold(is_small, |proved, claim| Ok(proved && exhaustive::prove(self.unknowns, claim)?))
    }

    fn solve(&mut self, claims: &[Claim]) -> Result<(), Stop> {
        let has_costly = |claim: &Claim| claim.graph.operations().any(|operation| is_costly(operation.op));
        let is_costly = claims.iter().any(has_costly);
        for batch in cases(claims).chunks(BATCH) {
            let together = is_costly || batch.len() > 1;
            if !together || self.ask(batch, Precision::Opaque)? != Answer::Unsatisfiable {
                batch.iter().try_for_each(|&case| self.solve_one(case, is_costly && batch.len() > 1))?;
            }
        }
        Ok(())
    }

    fn solve_one(&mut self, case @ (claim, mode): (&Claim, FloatMode), opaque_first: bool) -> Result<(), Stop> {
        if opaque_first && self.ask(&[case], Precision::Opaque)? == Answer::Unsatisfiable {
            return Ok(());
        }
        if claim.rests_on_accuracy() {
            return Err(Obstacle::Inexpressible.into());
        }
        match self.ask(&[case], Precision::Exact)? {
            Answer::Unsatisfiable => Ok(()),
            Answer::Unknown => Err(Obstacle::Limit.into()),
            Answer::Satisfiable(values) => {
                self.replay(claim, mode, &values)?;
                Err(Obstacle::Inexpressible.into())
            }
        }
    }

    /// The first definite answer of any solver.
    fn ask(&mut self, cases: &[(&Claim, FloatMode)], precision: Precision) -> Result<Answer, Obstacle> {
        if !self.uses_solver {
            return Err(Obstacle::Limit);
        }
        let mut query = Query::new(precision);
        cases.iter().for_each(|&(claim, mode)| query.add(claim, mode));
        let mut outcome = Err(Obstacle::NoSolver);
        for session in &mut self.sessions {
            let answer = session.ask(&query, cases.len() == 1 && precision == Precision::Exact);
            outcome = answer.map_err(|error| Obstacle::Failure(error.to_string()));
            if matches!(outcome, Ok(Answer::Unsatisfiable | Answer::Satisfiable(_))) {
                break;
            }
        }
        outcome
    }

    /// Only the evaluator calls a rule false: the solver's values may come of what it was not told.
    fn replay(&self, claim: &Claim, mode: FloatMode, values: &[Bits]) -> Result<(), Diagnostic> {
        let inputs: Vec<Bits> = claim.graph.inputs().iter().map(|&step| values[step as usize].clone()).collect();
        let mut trial = Trial::new(claim);
        for perturbation in [0, -1, 1] {
            (trial.env.mode, trial.env.perturbation) = (mode, perturbation);
            if trial.run(&inputs, |step, _| Some(values[step as usize].clone())) == 0 {
                trial.judge(self.unknowns)?;
            }
        }
        Ok(())
    }
}

/// Each claim in each of its modes.
fn cases(claims: &[Claim]) -> Vec<(&Claim, FloatMode)> {
    claims.iter().flat_map(|claim| claim.modes.iter().map(move |&mode| (claim, mode))).collect()
}
