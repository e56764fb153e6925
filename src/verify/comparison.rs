//! Runs both sides wave by wave, and reaches a verdict.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use fastrand::Rng;
use hashbrown::{HashMap, HashSet};

use super::Verdict;
use super::arguments::{Arguments, entry_masks};
use super::emulator::{Call, LANES, RECIPE_SCALES, Returned};
use super::inputs::{Sampler, Temper};
use super::interpreter::{Choices, Datum, Interpreter, Outcome, Policy, Script, Stop};
use super::memory::Contents;
use super::verifier::Subject;
use crate::ir::{InstId, Refinement, Site};
use crate::ops::Bits;

/// How the arguments of a lane are drawn, until the IR determines something for them.
const ATTEMPTS: [Temper; 5] = [Temper::Wild, Temper::Wild, Temper::Wild, Temper::Tame, Temper::Tame];
/// After this many calls that run too long, a wave gets only tame arguments; after twice as many, no more lanes.
const PATIENCE: u32 = 8;
/// How the approximate instructions err in each wave, in turn.
const PERTURBATIONS: [i8; 3] = [0, 1, -1];
/// Every way to fuse is tried for an input with at most this many `fmuladd`s where that matters.
const MAX_FORKS: usize = 8;
/// The most calls of the interpreter that this may take for one function.
const SCRIPTED_CALLS: u32 = 8192;

/// An active lane, and what the IR does in it.
struct Lane {
    index: usize,
    arguments: Vec<Bits>,
    expected: Outcome,
}

/// The bytes that a wave's lanes touch. Lanes run together, so one that races with another has no set outcome.
#[derive(Default)]
struct Footprint {
    read: HashSet<u64>,
    written: HashSet<u64>,
}

impl Footprint {
    /// Adds a lane's bytes, unless it races.
    fn admit(&mut self, outcome: &Outcome) -> bool {
        let races = outcome.read.iter().any(|address| self.written.contains(address))
            || outcome.written.keys().any(|address| self.read.contains(address) || self.written.contains(address));
        if !races {
            self.read.extend(&outcome.read);
            self.written.extend(outcome.written.keys());
        }
        !races
    }
}

pub(super) struct Comparison<'a> {
    subject: &'a Subject<'a>,
    interpreter: Interpreter<'a>,
    refinements: HashMap<Site, &'a Refinement>,
    /// None for our own code. The one that last explained a result comes first.
    policies: Vec<Policy>,
    /// A hash of the arguments of each call that has been compared, so that none counts twice.
    compared: HashSet<u64>,
    /// The first difference that may be a choice which no policy makes.
    unexplained: Option<String>,
    /// That of the current wave.
    perturbation: i8,
    scripted_calls: u32,
}

impl<'a> Comparison<'a> {
    pub fn new(subject: &'a Subject<'a>, refinements: Option<&'a [Refinement]>) -> Self {
        let Subject { module, function, interface, .. } = subject;
        let interpreter = Interpreter::new(module, function, interface.mode);
        Self {
            subject,
            refinements: refinements.into_iter().flatten().map(|it| (it.site, it)).collect(),
            policies: if refinements.is_some() { Vec::new() } else { Policy::all(&interpreter) },
            interpreter,
            compared: HashSet::new(),
            unexplained: None,
            perturbation: 0,
            scripted_calls: 0,
        }
    }

    pub fn run(mut self, waves: u32, seed: u64) -> Verdict {
        let sampler = Sampler::new(self.subject.module, self.subject.function);
        let mut rng = Rng::with_seed(seed);
        let may_perturb = self.subject.routine.separates_recipes && !self.spells_out_a_recipe();
        for (wave, perturbation) in (0..waves).zip(PERTURBATIONS.into_iter().cycle()) {
            self.perturbation = if may_perturb { perturbation } else { 0 };
            for mask in entry_masks(self.subject.function, wave, &mut rng) {
                if let Err(verdict) = self.wave(mask, &sampler, &mut rng.fork()) {
                    return verdict;
                }
            }
        }
        match (self.unexplained, self.compared.len() as u64) {
            (Some(difference), _) => Verdict::CouldNotJudge(difference),
            (None, 0) => Verdict::CouldNotJudge("no input was found on which the IR ends with a defined result".into()),
            (None, inputs) => Verdict::Agree { inputs },
        }
    }

    /// Whether the IR itself has what marks a trusted recipe. The code would then spare reciprocals that the IR does not.
    fn spells_out_a_recipe(&self) -> bool {
        let Subject { module, function, .. } = self.subject;
        let is_scale = |word: Bits| RECIPE_SCALES.contains(&word.low_u64());
        function.instructions.iter().any(|instruction| {
            let mut constants = instruction.operands.iter().filter_map(|it| module.constant_bits(it.as_constant()?));
            module.intrinsic(instruction) == Some("amdgcn.div.scale")
                || constants.any(|bits| (0..bits.width() / 32).any(|at| is_scale(bits.slice(32 * at, 32))))
        })
    }

    /// Compares one wave. The error is a verdict that more waves would not change.
    fn wave(&mut self, mask: u64, sampler: &Sampler, rng: &mut Rng) -> Result<(), Verdict> {
        let mut arguments = Arguments::new(self.subject, sampler);
        let mut lanes = self.draw_lanes(mask, &mut arguments, rng)?;
        let Some(longest) = lanes.iter().map(|lane| lane.expected.steps).max() else { return Ok(()) };
        let memory = &arguments.buffers;
        let call = Call {
            interface: &self.subject.interface,
            lanes: lanes.iter().map(|lane| (lane.index, &lane.arguments[..])).collect(),
            memory,
            varies_nans: true,
            perturbation: self.perturbation,
            // Room for an instruction that becomes a loop, and for lanes that take their paths in turn.
            step_limit: 200_000 + 100 * longest,
        };
        let returned = call.run(&self.subject.routine, rng).map_err(Verdict::Differ)?;
        for (lane, result) in lanes.iter_mut().zip(&returned.results) {
            let found = Found { result, returned: &returned, memory };
            if let Some(difference) = self.difference(&lane.expected, &found)
                && !self.explain(lane, &found)
                && !self.try_every_fusion(lane, &found)
            {
                let difference = self.difference(&lane.expected, &found).unwrap_or(difference);
                self.report(format!("{}, {difference}", self.describe(&lane.arguments)), lane.expected.freedom)?;
            }
            self.compared.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one(&lane.arguments));
        }
        let is_expected = |address| lanes.iter().any(|lane| lane.expected.written.contains_key(address));
        if let Some((address, byte)) = returned.written.iter().find(|(address, _)| !is_expected(*address)) {
            let difference = format!("the assembly stores {byte:#04x} at {address:#x}, where the IR stores nothing");
            self.report(difference, lanes.iter().find_map(|lane| lane.expected.freedom))?;
        }
        Ok(())
    }

    /// Finds arguments for the lanes of a mask. A lane for which none are found is left inactive.
    fn draw_lanes(&self, mask: u64, arguments: &mut Arguments, rng: &mut Rng) -> Result<Vec<Lane>, Verdict> {
        let (mut lanes, mut footprint, mut overlong) = (Vec::new(), Footprint::default(), 0);
        for index in (0..LANES).filter(|index| mask >> index & 1 == 1) {
            for temper in ATTEMPTS {
                if overlong == 2 * PATIENCE {
                    return Ok(lanes);
                }
                let drawn = arguments.draw(if overlong < PATIENCE { temper } else { Temper::Tame }, rng);
                match self.interpreter.call(&drawn, &arguments.buffers, self.choices(0), self.perturbation) {
                    Ok(expected) if is_telling(&expected) && footprint.admit(&expected) => {
                        arguments.share(&drawn);
                        lanes.push(Lane { index, arguments: drawn, expected });
                        break;
                    }
                    Ok(_) | Err(Stop::Undefined) => {}
                    Err(Stop::TooLong) => overlong += 1,
                    Err(Stop::Unsupported(what)) => {
                        return Err(Verdict::CouldNotJudge(format!("the interpreter does not support {what}")));
                    }
                    Err(Stop::BadRefinement(fault)) => {
                        return Err(Verdict::Differ(format!("{}, {fault}", self.describe(&drawn))));
                    }
                }
            }
        }
        Ok(lanes)
    }

    fn choices(&self, policy: usize) -> Choices<'_> {
        self.policies.get(policy).map_or(Choices::Stated(&self.refinements), Choices::Guessed)
    }

    /// Looks for a policy under which the IR does what the assembly did, and expects that instead.
    fn explain(&mut self, lane: &mut Lane, found: &Found) -> bool {
        // Once the verdict cannot be to agree, only a difference that no choice could explain still matters.
        if lane.expected.freedom.is_none() || self.unexplained.is_some() {
            return false;
        }
        let explains = |(policy, perturbation)| {
            let outcome =
                self.interpreter.call(&lane.arguments, found.memory, self.choices(policy), perturbation).ok()?;
            (is_telling(&outcome) && self.difference(&outcome, found).is_none()).then_some((policy, outcome))
        };
        let mut guesses =
            [self.perturbation, 0].into_iter().flat_map(|it| (0..self.policies.len()).map(move |at| (at, it)));
        let Some((policy, outcome)) = guesses.find_map(explains) else { return false };
        self.policies[..=policy].rotate_right(1);
        lane.expected = outcome;
        true
    }

    /// The same among all ways to fuse, if they are few. Where none does it and nothing else is free, the lane is left
    /// with no freedom.
    fn try_every_fusion(&mut self, lane: &mut Lane, found: &Found) -> bool {
        let Some(policy) = self.policies.first().filter(|_| lane.expected.freedom.is_some()) else { return false };
        let (mut next, mut fused) = (Some(Script::default()), None);
        while let Some(script) = next {
            if self.scripted_calls == SCRIPTED_CALLS {
                return false;
            }
            self.scripted_calls += 1;
            let choices = Choices::Scripted(policy, &script);
            match self.interpreter.call(&lane.arguments, found.memory, choices, self.perturbation) {
                Ok(outcome) if self.difference(&outcome, found).is_none() => {
                    lane.expected = outcome;
                    return true;
                }
                Ok(outcome) if outcome.freedom.is_none() && script.forks() <= MAX_FORKS => {
                    fused = fused.or(Some(outcome))
                }
                _ => return false,
            }
            next = script.following();
        }
        lane.expected = fused.expect("there is a first script");
        false
    }

    fn report(&mut self, difference: String, freedom: Option<InstId>) -> Result<(), Verdict> {
        let Some(instruction) = freedom else { return Err(Verdict::Differ(difference)) };
        self.unexplained.get_or_insert_with(|| {
            format!("{difference}; that may be a choice which {} allows", self.interpreter.quote(instruction))
        });
        Ok(())
    }

    fn difference(&self, expected: &Outcome, found: &Found) -> Option<String> {
        let apart_from = |datum: &Datum| match datum.certain() {
            Some(_) => String::new(),
            None => format!(", apart from the bits {},", datum.arbitrary()),
        };
        if !expected.result.admits(found.result) {
            let [ir, assembly] = [&expected.result.bits, found.result].map(|it| self.subject.result.typed(it.clone()));
            return Some(format!("the IR gives {ir}{} and the assembly {assembly}", apart_from(&expected.result)));
        }
        expected.written.iter().find_map(|(&address, datum)| {
            let byte = found.returned.written.get(&address).copied().or_else(|| found.memory.byte(address))?;
            let (byte, ir) = (Bits::new(8, byte.into()), &datum.bits);
            let differs = !datum.admits(&byte);
            differs.then(|| format!("at {address:#x} the IR leaves {ir}{} and the assembly {byte}", apart_from(datum)))
        })
    }

    fn describe(&self, arguments: &[Bits]) -> String {
        let Subject { function, parameters, .. } = self.subject;
        let named = function.parameters.iter().zip(parameters).zip(arguments);
        let named: Vec<String> =
            named.map(|((it, shape), bits)| format!("%{} = {}", it.name, shape.typed(bits.clone()))).collect();
        let call = if named.is_empty() { "with no arguments".to_owned() } else { format!("for {}", named.join(", ")) };
        match self.perturbation {
            _ if !self.subject.routine.approximates() => call,
            1.. => format!("{call}, with approximations too large"),
            0 => call,
            ..0 => format!("{call}, with approximations too small"),
        }
    }
}

/// What the assembly did in one lane.
struct Found<'a> {
    result: &'a Bits,
    returned: &'a Returned,
    memory: &'a dyn Contents,
}

/// Whether a comparison with an outcome shows anything. Every result matches one that is all poison.
fn is_telling(outcome: &Outcome) -> bool {
    outcome.result.width() == 0 || outcome.result.constrains() || outcome.written.values().any(Datum::constrains)
}
