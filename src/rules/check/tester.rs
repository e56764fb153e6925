//! Testing a rule without a solver.
//!
//! Inputs take a random walk that keeps the guards true. Some of its moves steer a comparison in the rule toward
//! equality, which both satisfies narrow guards and finds a rule that is wrong on a single input.

use super::claim::Claim;
use super::sampler::Sampler;
use super::trial::Trial;
use super::unknowns::{Instance, USUAL_WIDTHS, Unknowns};
use crate::ops::{Bits, Domain, Exactness, Op, Role};
use crate::source::Diagnostic;
use crate::term::{Builder, Step, StepId};

/// The most typings of one rule to test.
const MAX_TYPINGS: usize = 96;
/// The fewest trials of one instance.
const MIN_TRIALS: usize = 16;
/// How many instances of a typing may be drawn for each one that is wanted.
const DRAWS: usize = 24;
/// How much harder to look before saying that nothing satisfies the guards.
const PERSISTENCE: usize = 64;

/// Runs about `trials` trials, and returns the typings at which the rule fired.
pub fn test(unknowns: &Unknowns, trials: usize) -> Result<Vec<Instance>, Diagnostic> {
    let mut tester = Tester { unknowns, sampler: Sampler::new() };
    let mut typings = unknowns.typings(&mut tester.sampler.rng);
    if typings.len() > MAX_TYPINGS {
        let is_usual = |typing: &Instance| {
            unknowns.widths.iter().all(|&slot| USUAL_WIDTHS.contains(&(typing.bindings.slots[slot] as u32)))
        };
        // Scalars and usual widths are the likeliest to be kept.
        typings.sort_by_cached_key(|typing| {
            let rarity = 4 * u32::from(unknowns.size(typing).0 > 1) + 3 * u32::from(!is_usual(typing));
            tester.sampler.rng.u32(..1 << (16 + rarity))
        });
    }
    for (trials, most) in [(trials, MAX_TYPINGS), (trials * PERSISTENCE, MAX_TYPINGS * PERSISTENCE)] {
        let mut chosen = typings[..typings.len().min(most)].to_vec();
        chosen.sort_by_key(|typing| unknowns.size(typing));
        let (share, mut fired) = (trials / chosen.len().max(1), Vec::new());
        for typing in chosen {
            if tester.typing(&typing, share.max(2 * MIN_TRIALS))? {
                fired.push(typing);
            }
        }
        if !fired.is_empty() {
            return Ok(fired);
        }
    }
    let rule = unknowns.rule;
    Err(rule.diagnose(format!("`{}` never fires: nothing satisfies its guards and its types", rule.name)))
}

struct Tester<'u> {
    unknowns: &'u Unknowns<'u>,
    sampler: Sampler,
}

impl Tester<'_> {
    /// Whether the rule fired.
    fn typing(&mut self, typing: &Instance, trials: usize) -> Result<bool, Diagnostic> {
        let unknowns = self.unknowns;
        let parameters: Vec<_> =
            unknowns.parameters.iter().map(|&(slot, term)| (slot, unknowns.parameter_values(term, typing))).collect();
        let is_single = parameters.is_empty() && unknowns.pinned.is_empty();
        let (wanted, draws) = if is_single { (1, 1) } else { (trials / MIN_TRIALS, trials / MIN_TRIALS * DRAWS) };
        let (mut tested, mut fired) = (0, false);
        for _ in 0..draws {
            self.sampler.hints = unknowns.literals.iter().map(|&value| Bits::signed(i128::BITS, value)).collect();
            let mut instance = typing.clone();
            for (slot, values) in &parameters {
                instance.bindings.slots[*slot] = *self.sampler.pick(values);
            }
            for &variable in &unknowns.pinned {
                instance.constants.push((variable, self.sampler.value(unknowns.lane_width(variable, typing), false)));
            }
            if let Some(claim) = Claim::new(unknowns, instance) {
                fired |= self.walk(&claim, trials / wanted)?;
                tested += 1;
            }
            if tested >= wanted && fired {
                break;
            }
        }
        Ok(fired)
    }

    /// Whether the rule fired.
    fn walk(&mut self, claim: &Claim, trials: usize) -> Result<bool, Diagnostic> {
        if claim.is_trivial() && claim.assumptions.is_empty() {
            return Ok(true);
        }
        let (graph, rule) = (&claim.graph, self.unknowns.rule);
        let (mut comparisons, mut floats, mut approximates) = (Vec::new(), false, false);
        for step in graph.steps() {
            match step {
                Step::Constant(bits) => self.sampler.hints.push(bits.clone()),
                Step::Apply(operation, operands) => {
                    let op = operation.op;
                    floats |= op.domain() != Domain::Int;
                    approximates |= op.exactness() == Exactness::Approximate && !rule.trusted;
                    if op.operands() == [Role::Own; 2] && (op.result() == Role::Bit || op == Op::Xor || op == Op::Sub) {
                        comparisons.push([operands[0], operands[1]]);
                    }
                }
                Step::Input { .. } => {}
            }
        }

        let widths = graph.inputs().iter().map(|&input| graph.width(input));
        let mut inputs: Vec<Bits> = widths.map(|width| self.sampler.value(width, floats)).collect();
        let (mut current, mut next) = (Trial::new(claim), Trial::new(claim));
        let mut fewest_failed = usize::MAX;
        // Moves that the guards refuse are cheap, and count for less.
        let mut budget = 4 * trials;
        while budget > 0 {
            let moved = self.moved(&inputs, &current, &comparisons, floats);
            next.env.mode = *self.sampler.pick(&claim.modes);
            next.env.perturbation = if approximates { self.sampler.rng.i8(-1..=1) } else { 0 };
            let failed = next.run(&moved, |_, reference| Some(self.sampler.alternative(reference)));
            if failed == 0 {
                next.judge(self.unknowns)?;
            }
            budget = budget.saturating_sub(if failed == 0 { 4 } else { 1 });
            if failed <= fewest_failed {
                (inputs, fewest_failed) = (moved, failed);
                std::mem::swap(&mut current, &mut next);
            }
        }
        Ok(fewest_failed == 0)
    }

    /// The next inputs of the walk. `last` is the trial of `inputs`.
    fn moved(&mut self, inputs: &[Bits], last: &Trial, comparisons: &[[StepId; 2]], floats: bool) -> Vec<Bits> {
        let (sampler, mut moved) = (&mut self.sampler, inputs.to_vec());
        if inputs.is_empty() {
            return moved;
        }
        let at = sampler.rng.u32(..inputs.len() as u32) as usize;
        let (old, width) = (&inputs[at], inputs[at].width());
        let evaluated = |step: StepId| last.values.get(step as usize).map(|value| value.sext(width));
        let compared = (!comparisons.is_empty()).then(|| *sampler.pick(comparisons));
        let compared = compared.and_then(|[a, b]| evaluated(a).zip(evaluated(b)));
        moved[at] = match (sampler.rng.u8(..12), compared) {
            (0..=2, Some((a, b))) => {
                let steered = [old.add(&a.sub(&b)), old.add(&b.sub(&a)), old.xor(&a.xor(&b))];
                let steered = sampler.pick(&steered);
                if sampler.rng.u8(..3) == 0 { sampler.near(steered, 1) } else { steered.clone() }
            }
            (3, _) => old.xor(&Bits::new(width, 1).shl(sampler.rng.u32(..width))),
            (4, _) if !last.values.is_empty() => {
                let seen = sampler.pick(&last.values).zext(width);
                sampler.pick(&[seen.not(), seen.neg(), old.and(&seen.not()), seen]).clone()
            }
            (5, _) => {
                let other = sampler.pick(inputs).zext(width);
                sampler.near(&other, 1)
            }
            (6..=8, _) => return inputs.iter().map(|input| sampler.value(input.width(), floats)).collect(),
            _ => sampler.value(width, floats),
        };
        moved
    }
}
