//! Finds a difference between the two sides, and looks for choices of the IR under which there is none.

use super::comparison::{Party, is_telling};
use super::emulator::Storage;
use super::interpreter::{Choices, Datum, Interpreter, Outcome, Policy, Scene, Script, Turns};
use super::memory::Address;
use super::value::{Scalar, Shape};
use crate::ops::{Bits, Format};

/// Every script is tried for a party that has at most this many.
const MAX_SCRIPTS: usize = 256;
/// The most runs of the interpreter that this may take for one function.
const SCRIPTED_RUNS: u32 = 8192;

/// What the assembly did in the work-items of one party.
pub(super) struct Found<'a> {
    /// None for a kernel.
    pub results: &'a [Bits],
    pub storage: &'a Storage<'a>,
    /// Whether no other party has made any of the stores.
    pub has_all_stores: bool,
}

impl Found<'_> {
    /// A store to an address that is not expected.
    pub fn stray_store(&self, is_expected: impl Fn(Address) -> bool) -> Option<String> {
        let written = self.storage.written.iter().filter(|_| self.has_all_stores);
        let (address, byte) = written.filter(|(address, _)| !is_expected(**address)).min()?;
        Some(format!("the assembly stores {byte:#04x} at {address}, where the IR stores nothing"))
    }
}

pub(super) struct Explainer<'a> {
    interpreter: &'a Interpreter<'a>,
    result: &'a Shape,
    /// Whether a `half` returns as a `float`, which does not keep the bits of a NaN.
    returns_as_float: bool,
    /// The one that last explained a result comes first.
    policies: Vec<Policy>,
    scripted_runs: u32,
}

impl<'a> Explainer<'a> {
    pub fn new(interpreter: &'a Interpreter<'a>, result: &'a Shape, returns_as_float: bool) -> Self {
        Self { interpreter, result, returns_as_float, policies: Policy::all(interpreter), scripted_runs: 0 }
    }

    pub fn likeliest(&self, perturbation: i8) -> Choices<'_> {
        Choices { policy: &self.policies[0], turns: Turns::Ascending, script: None, perturbation }
    }

    /// The work-item and the words of a difference that no choice which is tried explains. A party is left expecting
    /// what does explain it, or if there is surely no such choice, with no freedom.
    pub fn judge(
        &mut self,
        party: &mut Party,
        found: &Found,
        scene: Scene,
        perturbation: i8,
        may_guess: bool,
    ) -> Option<(usize, String)> {
        let difference = self.difference(&party.expected, found)?;
        if party.expected.freedom.is_none() {
            return Some(difference);
        }
        if may_guess && self.guess(party, found, scene, perturbation)
            || self.try_every_script(party, found, scene, perturbation)
        {
            return None;
        }
        self.difference(&party.expected, found).or(Some(difference))
    }

    fn guess(&mut self, party: &mut Party, found: &Found, scene: Scene, perturbation: i8) -> bool {
        let orders = [Turns::Ascending, Turns::Following(&found.storage.events), Turns::Descending];
        let orders = &orders[..if party.expected.is_contended { orders.len() } else { 1 }];
        let perturbations = &[perturbation, 0][..if perturbation == 0 { 1 } else { 2 }];
        let explains = |at: usize, turns, perturbation| {
            let choices = Choices { policy: &self.policies[at], turns, script: None, perturbation };
            let outcome = self.interpreter.run(&party.items, scene, choices).ok()?;
            (is_telling(&outcome) && self.difference(&outcome, found).is_none()).then_some((at, outcome))
        };
        let with = |&perturbation: &i8| {
            (0..self.policies.len()).find_map(|at| orders.iter().find_map(|&turns| explains(at, turns, perturbation)))
        };
        let Some((policy, outcome)) = perturbations.iter().find_map(with) else { return false };
        self.policies[..=policy].rotate_right(1);
        party.expected = outcome;
        true
    }

    /// Tries all ways to fuse and all turns at atomics, if they are few and nothing else is free.
    fn try_every_script(&mut self, party: &mut Party, found: &Found, scene: Scene, perturbation: i8) -> bool {
        let (mut next, mut first) = (Some(Script::default()), None);
        while let Some(script) = next {
            if self.scripted_runs == SCRIPTED_RUNS {
                return false;
            }
            self.scripted_runs += 1;
            let choices = Choices { script: Some(&script), ..self.likeliest(perturbation) };
            match self.interpreter.run(&party.items, scene, choices) {
                Ok(outcome) if self.difference(&outcome, found).is_none() => {
                    party.expected = outcome;
                    return true;
                }
                Ok(outcome) if outcome.freedom.is_none() && script.breadth() <= MAX_SCRIPTS => {
                    first = first.or(Some(outcome))
                }
                _ => return false,
            }
            next = script.following();
        }
        party.expected = first.expect("there is a first script");
        false
    }

    fn admits(&self, result: &Datum, found: &Bits) -> bool {
        if !self.returns_as_float {
            return result.admits(found);
        }
        let is_nan = |half: &Bits| Format::F16.is_nan(half.low_u64());
        let lanes = self.result.split(&result.bits).zip(self.result.split(found)).map(|((scalar, ir), (_, found))| {
            if scalar == Scalar::Float(Format::F16) && is_nan(&ir) && is_nan(&found) { ir } else { found }
        });
        result.admits(&lanes.reduce(|low, high| low.concat(&high)).expect("the result has a half"))
    }

    fn difference(&self, expected: &Outcome, found: &Found) -> Option<(usize, String)> {
        let apart_from = |datum: &Datum| match datum.certain() {
            Some(_) => String::new(),
            None => format!(", apart from the bits {},", datum.arbitrary()),
        };
        if let Some(at) =
            expected.results.iter().zip(found.results).position(|(result, found)| !self.admits(result, found))
        {
            let result = &expected.results[at];
            let [ir, assembly] = [&result.bits, &found.results[at]].map(|it| self.result.typed(it.clone()));
            return Some((at, format!("the IR gives {ir}{} and the assembly {assembly}", apart_from(result))));
        }
        let in_memory = expected.written.iter().find_map(|(&address, datum)| {
            let left = found.storage.byte(address).ok().map(|byte| Bits::new(8, byte.into()));
            let differs = left.as_ref().is_none_or(|byte| !datum.admits(byte));
            let left = || left.as_ref().map_or("has no such byte".to_owned(), Bits::to_string);
            differs.then(|| {
                format!("at {address} the IR leaves {}{} and the assembly {}", datum.bits, apart_from(datum), left())
            })
        });
        in_memory
            .or_else(|| found.stray_store(|address| expected.written.contains_key(&address)))
            .map(|words| (0, words))
    }
}
