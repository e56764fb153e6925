//! From a rule to its verdict: which typings to prove it at, and how to cover their parameters and constants.

use std::time::Instant;

use hashbrown::HashSet;

use super::claim::Claim;
use super::decide::{Decider, Stop};
use super::smt::{Solver, is_costly};
use super::unknowns::{Instance, USUAL_WIDTHS, Unknowns, WIDE_WIDTHS};
use super::{Obstacle, Proof, Verdict, tester, waves};
use crate::ops::{Bits, Type};
use crate::rules::Rule;
use crate::source::Diagnostic;
use crate::term::{Kind, TermId};

const TRIALS: usize = 12_000;
/// How many typings to prove beyond those that bring a new width or number of lanes.
const MORE_TYPINGS: usize = 10;
/// The most combinations of parameters and constants at one typing.
const MAX_INSTANCES: usize = 20_000;
/// Constants with this many bits between them are tried in full.
const ENUMERATED_BITS: u32 = 10;

/// Tests rules and then proves them. The verdicts are the same on every run with the same solvers.
#[derive(Clone, Debug, Default)]
pub struct Prover {
    solvers: Vec<Solver>,
}

impl Prover {
    /// A prover that tries these solvers in turn. With none, it proves by identity and exhaustion alone.
    pub fn new(solvers: impl IntoIterator<Item = Solver>) -> Self {
        Self { solvers: solvers.into_iter().collect() }
    }

    /// A prover with [`Solver::installed`], if there is one.
    pub fn installed() -> Self {
        Self::new(Solver::installed())
    }

    /// Its solvers.
    pub fn solvers(&self) -> &[Solver] {
        &self.solvers
    }

    /// Checks one rule.
    pub fn check(&self, rule: &Rule) -> Verdict {
        let start = Instant::now();
        let verdict = match waves::crosses_lanes(rule) {
            true => waves::verdict(rule),
            false => self.verdict(&Unknowns::of(rule)),
        };
        let verdict = verdict.unwrap_or_else(Verdict::False);
        log::debug!("{:.3} s for {}: {verdict}", start.elapsed().as_secs_f64(), rule.name);
        verdict
    }

    fn verdict(&self, unknowns: &Unknowns) -> Result<Verdict, Diagnostic> {
        let typings = tester::test(unknowns, TRIALS)?;
        if unknowns.rule.trusted {
            return Ok(Verdict::Tested(Obstacle::Trusted));
        }
        let (mut decider, mut proof) = (Decider::new(unknowns, &self.solvers), Proof::default());
        // Where the solver fails at one width, it would only spend longer failing at the wider ones.
        let mut too_wide = u32::MAX;
        for typing in worth_proving(unknowns, typings) {
            let ty = unknowns.summary(&typing);
            decider.uses_solver = ty.width() < too_wide;
            match prove_typing(&mut decider, &typing) {
                Ok(()) => proof.types.extend([ty]),
                Err(Stop::False(counterexample)) => return Err(counterexample),
                Err(Stop::Undecided(obstacle)) => {
                    if obstacle != Obstacle::Constants {
                        too_wide = too_wide.min(ty.width());
                    }
                    proof.unproved.insert(ty);
                    proof.obstacle.get_or_insert(obstacle);
                }
            }
        }
        proof.methods = decider.methods;
        proof.types = &proof.types - &proof.unproved;
        // A proof for a few bits says little of a rule that is meant for more.
        Ok(match proof.obstacle.take_if(|_| proof.types.iter().all(|ty| ty.width() < 8)) {
            Some(obstacle) => Verdict::Tested(obstacle),
            None => Verdict::Proved(proof),
        })
    }
}

/// The typings to prove, the most important first. Each usual width appears in each place that allows it, as does each
/// number of lanes. Wide widths are for rules that make small circuits, and odd ones for rules that allow no other.
fn worth_proving(unknowns: &Unknowns, mut typings: Vec<Instance>) -> Vec<Instance> {
    let widths = |typing: &Instance| Vec::from_iter(unknowns.widths.iter().map(|&at| typing.bindings.slots[at] as u32));
    let oddness = |typing: &Instance| {
        let of_width = |width| match width {
            _ if USUAL_WIDTHS.contains(&width) => 0,
            _ if WIDE_WIDTHS.contains(&width) => 1,
            _ => 2,
        };
        widths(typing).into_iter().map(of_width).max().unwrap_or(0)
    };
    let most_odd = typings.iter().map(oddness).min().unwrap_or(0).max(u32::from(!has_costly(unknowns.rule)));
    typings.retain(|typing| oddness(typing) <= most_odd);
    typings.sort_by_cached_key(|typing| {
        let ty = unknowns.summary(typing);
        // Among vectors, pairs of 16 bits matter most.
        let size = if ty.lanes() > 1 { ty.width().abs_diff(16) } else { ty.width() };
        (ty.lanes(), oddness(typing), !ty.width().is_power_of_two(), size)
    });
    let (mut seen, mut more) = (HashSet::new(), 0..MORE_TYPINGS);
    typings.retain(|typing| {
        let slots = unknowns.lanes.iter().chain(&unknowns.widths);
        let new = slots.filter(|&&slot| seen.insert((slot, typing.bindings.slots[slot]))).count();
        match unknowns.summary(typing).lanes() {
            1 => new > 0 || more.next().is_some(),
            lanes => new > 0 && (lanes <= 3 || seen.len() == new),
        }
    });
    typings
}

fn has_costly(rule: &Rule) -> bool {
    rule.terms.iter().any(|(_, term)| matches!(term.kind, Kind::Op { op, .. } if is_costly(op)))
}

/// Constants that can be left open may also be few enough to try each. Under a product or a quotient, that comes first.
fn prove_typing(decider: &mut Decider, typing: &Instance) -> Result<(), Stop> {
    let Unknowns { rule, pinned, read, .. } = decider.unknowns;
    if read.len() == pinned.len() {
        return prove_each(decider, typing, pinned);
    }
    let [first, second] = if has_costly(rule) { [read, pinned] } else { [pinned, read] };
    match prove_each(decider, typing, first) {
        Err(Stop::Undecided(obstacle)) => prove_each(decider, typing, second).map_err(|stop| match stop {
            Stop::Undecided(Obstacle::Constants) => obstacle.into(),
            stop => stop,
        }),
        outcome => outcome,
    }
}

/// Proves a typing for each value of the parameters and of these constants.
fn prove_each(decider: &mut Decider, typing: &Instance, constants: &[TermId]) -> Result<(), Stop> {
    let unknowns = decider.unknowns;
    let mut instances = vec![typing.clone()];
    for &(slot, term) in &unknowns.parameters {
        let values = unknowns.parameter_values(term, typing);
        instances = product(&instances, &values, |instance, &value| instance.bindings.slots[slot] = value)?;
    }
    let width = |variable: TermId| unknowns.lane_width(variable, typing);
    let is_small = constants.iter().map(|&variable| width(variable)).sum::<u32>() <= ENUMERATED_BITS;
    let candidates = |&variable: &TermId| match is_small {
        true => (variable, (0..1 << width(variable)).map(|value| Bits::new(width(variable), value)).collect()),
        false => (variable, likely_values(width(variable), unknowns.summary(typing), instances.len() == 1)),
    };
    let lists: Vec<(TermId, Vec<Bits>)> = constants.iter().map(candidates).collect();
    if !is_small {
        let claims = instances.iter().filter_map(|instance| Claim::is_listed(unknowns, instance.clone(), &lists));
        decider.confirm_listed(&Vec::from_iter(claims))?;
    }
    for (variable, values) in &lists {
        instances = product(&instances, values, |instance, bits| instance.constants.push((*variable, bits.clone())))?;
    }
    let claims = instances.into_iter().filter_map(|instance| Claim::new(unknowns, instance));
    decider.prove(&Vec::from_iter(claims.filter(|claim| !claim.is_trivial())))
}

fn product<T>(instances: &[Instance], values: &[T], set: impl Fn(&mut Instance, &T)) -> Result<Vec<Instance>, Stop> {
    if instances.len() * values.len() > MAX_INSTANCES {
        return Err(Obstacle::Constants.into());
    }
    let with = |instance: &Instance, value| {
        let mut instance = instance.clone();
        set(&mut instance, value);
        instance
    };
    Ok(instances.iter().flat_map(|instance| values.iter().map(|value| with(instance, value))).collect())
}

/// What guards tend to confine a constant to: a position in the type, or the neighbourhood of a power of two.
fn likely_values(width: u32, ty: Type, with_powers: bool) -> Vec<Bits> {
    let mut values: Vec<Bits> = (0..=ty.bits().max(width)).map(|value| Bits::new(width, value.into())).collect();
    for power in (0..=width).filter(|_| with_powers).map(|at| Bits::new(width, 1).shl(at)) {
        values.extend((-1..=1).map(|step| power.add(&Bits::signed(width, step))).chain([power.neg()]));
    }
    values.sort_by(Bits::ucmp);
    values.dedup();
    values
}
