//! Proving a claim by trying every input.

use super::claim::{Claim, Goal};
use super::trial::{Trial, is_arithmetic_nan};
use super::unknowns::Unknowns;
use crate::ops::{Bits, Domain, Exactness, Op, Operation};
use crate::source::Diagnostic;
use crate::term::{Builder, Step, StepId};

/// What a value in a trial says of the values that other choices would give.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    /// They are the same.
    Fixed,
    /// They are quiet NaNs, like this one.
    SomeNan,
    Unknown,
}

/// How many inputs the claims have between them.
pub fn count(claims: &[Claim]) -> u64 {
    let bits = |claim: &Claim| claim.graph.inputs().iter().map(|&input| claim.graph.width(input)).sum::<u32>();
    claims.iter().map(|claim| 1 << bits(claim).min(u32::BITS)).sum()
}

/// Whether the claim is proved. It is not if the outcome for some input rests on a choice.
pub fn prove(unknowns: &Unknowns, claim: &Claim) -> Result<bool, Diagnostic> {
    let graph = &claim.graph;
    // The three perturbations are all that one approximation in f32 can give. One in f16 is correctly rounded.
    let approximations = graph.operations().filter(|found| found.op.exactness() == Exactness::Approximate);
    let perturbations = match Vec::from_iter(approximations.map(|found| found.ty.width()).filter(|&bits| bits > 16))[..]
    {
        [] => 0..=0,
        [32] => -1..=1,
        _ => return Ok(false),
    };
    let has_choices = graph.operations().any(|found| found.op.is_loose() || found.op.domain() == Domain::Float);
    let (mut trial, mut inputs) = (Trial::new(claim), Vec::new());
    for mut index in 0..u128::from(count(std::slice::from_ref(claim))) {
        inputs.clear();
        for &input in graph.inputs() {
            inputs.push(Bits::new(graph.width(input), index));
            index >>= graph.width(input);
        }
        for &mode in &claim.modes {
            for perturbation in perturbations.clone() {
                (trial.env.mode, trial.env.perturbation) = (mode, perturbation);
                let fires = trial.run(&inputs, |_, _| None) == 0;
                if fires {
                    trial.judge(unknowns)?;
                }
                if has_choices && !is_conclusive(&trial, fires) {
                    return Ok(false);
                }
            }
        }
    }
    Ok(true)
}

/// Whether a trial that did not refute the claim would not have with any other choices.
fn is_conclusive(trial: &Trial, fires: bool) -> bool {
    let claim = trial.claim;
    let mut certainties = Vec::with_capacity(trial.values.len());
    for (step, value) in claim.graph.steps().iter().zip(&trial.values) {
        certainties.push(match step {
            Step::Apply(operation, operands) => certainty(trial, *operation, operands, value, &certainties),
            _ => Certainty::Fixed,
        });
    }
    let is_fixed = |step: &StepId| certainties[*step as usize] == Certainty::Fixed;
    if !fires {
        return claim.assumptions.iter().any(|bit| is_fixed(bit) && trial.value(*bit).is_zero());
    }
    claim.goals().all(|goal| match goal {
        Goal::Holds(bit) => is_fixed(&bit),
        Goal::Allows { loose, result } => claim.graph.application(loose).is_some_and(|(operation, operands)| {
            let any_nan = operation.op.domain() == Domain::Float && certainties[result as usize] == Certainty::SomeNan;
            operands.iter().all(is_fixed)
                && (is_fixed(&result) || any_nan || operation.is_unconstrained(&trial.operands(&operands)))
        }),
    })
}

fn certainty(trial: &Trial, operation: Operation, operands: &[StepId], value: &Bits, of: &[Certainty]) -> Certainty {
    let op = operation.op;
    let operand = |at: usize| of[operands[at] as usize];
    let worst = (0..operands.len()).map(operand).max().unwrap_or(Certainty::Fixed);
    let is_constantly =
        |bit: bool| (0..2).any(|at| operand(at) == Certainty::Fixed && *trial.value(operands[at]) == Bits::from(bit));
    // Bits that are a NaN in one format are not in another, nor as an integer.
    let reads_nans_as_floats = || {
        let is_float = |at: usize| op.is_float(op.operands()[at]) && !operation.ty.has_bfloat();
        (0..operands.len())
            .all(|at| operand(at) == Certainty::Fixed || operand(at) == Certainty::SomeNan && is_float(at))
    };
    match op {
        Op::Select if operand(0) == Certainty::Fixed => operand(if trial.value(operands[0]).is_zero() { 2 } else { 1 }),
        Op::And if is_constantly(false) => Certainty::Fixed,
        Op::Or if is_constantly(true) => Certainty::Fixed,
        _ if !reads_nans_as_floats() => Certainty::Unknown,
        Op::Copysign if operand(0) == Certainty::Fixed && worst != Certainty::Fixed => Certainty::Unknown,
        _ if op.domain() == Domain::Sign => worst,
        _ if op.is_loose()
            && (op.domain() == Domain::Float || operation.is_unconstrained(&trial.operands(operands))) =>
        {
            Certainty::Unknown
        }
        _ if is_arithmetic_nan(operation, value) && operation.ty.has_bfloat() => Certainty::Unknown,
        _ if is_arithmetic_nan(operation, value) => Certainty::SomeNan,
        _ => Certainty::Fixed,
    }
}
