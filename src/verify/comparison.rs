//! Runs both sides wave by wave or launch by launch, and reaches a verdict.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use fastrand::Rng;
use hashbrown::HashSet;

use super::Verdict;
use super::dispatch::Item;
use super::emulator::{Conditions, Halt, Observed, RECIPE_SCALES};
use super::explanation::{Explainer, Found};
use super::inputs::Sampler;
use super::interpreter::{Datum, Freedom, Interpreter, Outcome, Scene, Stop, quote};
use super::launches::Coverage;
use super::subject::{Entry, Subject};
use crate::ir::{Function, Instruction, Op, is_global};
use crate::ops::Bits;

/// How the approximate instructions err in each wave, in turn.
const PERTURBATIONS: [i8; 3] = [0, 1, -1];
/// The instructions that a wave may run whatever the IR does.
const BASE_STEPS: usize = 200_000;

/// Work-items that depend on no others, and what the IR does in them.
pub(super) struct Party {
    pub items: Vec<Item>,
    pub expected: Outcome,
}

pub(super) struct Comparison<'a> {
    pub subject: &'a Subject<'a>,
    pub interpreter: &'a Interpreter<'a>,
    pub sampler: &'a Sampler,
    /// Whether the IR has an instruction that may write global memory.
    pub may_store: bool,
    explainer: Explainer<'a>,
    /// A hash of each input that has been compared, so that none counts twice.
    compared: HashSet<u64>,
    /// The first difference that may be a choice which no guess makes.
    unexplained: Option<String>,
    /// That of the current wave.
    perturbation: i8,
    /// Those of each wave that was emulated.
    cycles: Vec<u64>,
    atomic_lanes: u32,
}

impl<'a> Comparison<'a> {
    pub fn new(subject: &'a Subject<'a>, interpreter: &'a Interpreter<'a>, sampler: &'a Sampler) -> Self {
        let Subject { module, reach, .. } = subject;
        let stores_globally = |function: &Function, instruction: &Instruction| {
            let pointer = match instruction.op {
                Op::Store(_) => instruction.operands[1],
                Op::AtomicRmw(..) | Op::CmpXchg { .. } => instruction.operands[0],
                _ if module.intrinsic(instruction).is_some_and(|name| name.starts_with("mem")) => {
                    *instruction.arguments().first().unwrap_or(&instruction.operands[0])
                }
                _ => return false,
            };
            module.types().address_space(module.type_of(function, pointer)).is_some_and(is_global)
        };
        let may_store = reach.definitions().any(|it| it.instructions.iter().any(|one| stores_globally(it, one)));
        Self {
            subject,
            interpreter,
            sampler,
            may_store,
            explainer: Explainer::new(interpreter, &subject.result, subject.returns_as_float()),
            compared: HashSet::new(),
            unexplained: None,
            perturbation: 0,
            cycles: Vec::new(),
            atomic_lanes: 0,
        }
    }

    pub fn run(mut self, waves: u32, seed: u64) -> Verdict {
        let (mut rng, mut coverage) = (Rng::with_seed(seed), Coverage::default());
        let may_perturb = self.subject.code.separates_recipes() && !self.spells_out_a_recipe();
        for (wave, perturbation) in (0..waves).zip(PERTURBATIONS.into_iter().cycle()) {
            self.perturbation = if may_perturb { perturbation } else { 0 };
            let compared = match self.subject.entry {
                Entry::Call(_) => self.call(wave, &mut rng.fork()),
                Entry::Launch(_) => self.launch(wave, &mut coverage, &mut rng.fork()),
            };
            if let Err(verdict) = compared {
                return verdict;
            }
        }
        if let Err(cause) = self.subject.code.check_every_path(matches!(self.subject.entry, Entry::Call(_))) {
            return Verdict::CouldNotJudge(format!("on a path that no input took, {cause}"));
        }
        let cycles = self.cycles.iter().sum::<u64>().div_ceil(self.cycles.len().max(1) as u64);
        match (self.unexplained, self.compared.len() as u64) {
            (Some(difference), _) => Verdict::CouldNotJudge(difference),
            (None, 0) => Verdict::CouldNotJudge("no input was found on which the IR ends with a defined result".into()),
            (None, inputs) => Verdict::Agree { inputs, cycles, atomic_lanes: self.atomic_lanes },
        }
    }

    /// Whether the IR itself has what marks a trusted recipe. The code would then spare reciprocals that the IR does not.
    fn spells_out_a_recipe(&self) -> bool {
        let Subject { module, reach, .. } = self.subject;
        let is_scale = |word: Bits| RECIPE_SCALES.contains(&word.low_u64());
        reach.instructions().any(|instruction| {
            let mut constants = instruction.operands.iter().filter_map(|it| module.constant_bits(it.as_constant()?));
            module.intrinsic(instruction) == Some("amdgcn.div.scale")
                || constants.any(|bits| (0..bits.width() / 32).any(|at| is_scale(bits.slice(32 * at, 32))))
        })
    }

    /// Runs the IR with the likeliest choices. The outer error is a verdict that other inputs would not change.
    pub fn interpret(&self, items: &[Item], scene: Scene) -> Result<Result<Outcome, Stop>, Verdict> {
        match self.interpreter.run(items, scene, self.explainer.likeliest(self.perturbation)) {
            Err(Stop::Unsupported(what)) => {
                Err(Verdict::CouldNotJudge(format!("the interpreter does not support {what}")))
            }
            Err(Stop::BadRefinement(fault)) => {
                Err(Verdict::Differ(format!("{}, {fault}", self.describe(&items[0], scene))))
            }
            other => Ok(other),
        }
    }

    fn emulate<'s>(&self, passed: &[Item], steps: usize, scene: Scene<'s>, rng: &mut Rng) -> Result<Observed<'s>, Halt>
    where
        'a: 's,
    {
        let conditions = Conditions {
            code: &self.subject.code,
            dispatch: scene.dispatch,
            memory: scene.memory,
            varies_nans: true,
            perturbation: self.perturbation,
            records: self.interpreter.has_atomics(),
            // Room for an instruction that becomes a loop, and for lanes that take their paths in turn.
            step_limit: BASE_STEPS + 100 * steps,
        };
        self.subject.emulate(conditions, passed, rng)
    }

    /// Emulates the code on the arguments that are `passed`, and holds it to what the parties do.
    pub fn compare(
        &mut self,
        parties: &mut [Party],
        passed: &[Item],
        scene: Scene,
        rng: &mut Rng,
    ) -> Result<(), Verdict> {
        let Some(steps) = parties.iter().map(|party| party.expected.steps).max() else { return Ok(()) };
        let any_freedom = |parties: &[Party]| parties.iter().find_map(|party| party.expected.freedom);
        let observed = match self.emulate(passed, steps, scene, rng) {
            Ok(observed) => observed,
            Err(Halt::Unknown(cause)) => return Err(Verdict::CouldNotJudge(cause)),
            Err(Halt::Broke(cause)) => return Err(Verdict::Differ(cause)),
            Err(Halt::Trapped(cause)) => {
                return self.report(format!("{cause}, where the IR does not"), any_freedom(parties));
            }
        };
        let (mut results, is_alone) = (&observed.results[..], parties.len() == 1);
        for party in parties.iter_mut() {
            let own = results.split_off(..party.items.len()).unwrap_or_default();
            let found = Found { results: own, storage: &observed.storage, has_all_stores: is_alone };
            // Once the verdict cannot be to agree, only a difference that no choice could explain still matters.
            let may_guess = self.unexplained.is_none();
            if let Some((at, difference)) = self.explainer.judge(party, &found, scene, self.perturbation, may_guess) {
                self.report(
                    format!("{}, {difference}", self.describe(&party.items[at], scene)),
                    party.expected.freedom,
                )?;
            }
            party.items.iter().for_each(|item| self.count(item, scene));
        }
        let all = Found { results: &[], storage: &observed.storage, has_all_stores: true };
        if let Some(difference) =
            all.stray_store(|address| parties.iter().any(|it| it.expected.written.contains_key(&address)))
        {
            self.report(difference, any_freedom(parties))?;
        }
        self.cycles.extend(&observed.cycles);
        self.atomic_lanes = self.atomic_lanes.max(observed.storage.atomic_lanes);
        Ok(())
    }

    /// Checks that the code traps on an input on which the IR does.
    pub fn expect_trap(&mut self, passed: &Item, freedom: Freedom, scene: Scene, rng: &mut Rng) -> Result<(), Verdict> {
        match self.emulate(std::slice::from_ref(passed), 0, scene, rng) {
            Err(Halt::Trapped(_)) => self.count(passed, scene),
            Err(Halt::Unknown(cause)) => return Err(Verdict::CouldNotJudge(cause)),
            Err(Halt::Broke(cause)) => self.report(cause, freedom)?,
            Ok(_) => self
                .report(format!("{}, the IR traps and the assembly does not", self.describe(passed, scene)), freedom)?,
        }
        Ok(())
    }

    fn count(&mut self, item: &Item, scene: Scene) {
        let place = matches!(self.subject.entry, Entry::Launch(_)).then_some((scene.dispatch.id, item.at));
        self.compared.insert(BuildHasherDefault::<DefaultHasher>::new().hash_one((&item.arguments, place)));
    }

    fn report(&mut self, difference: String, freedom: Freedom) -> Result<(), Verdict> {
        let Some(instruction) = freedom else { return Err(Verdict::Differ(difference)) };
        self.unexplained.get_or_insert_with(|| {
            format!("{difference}; that may be a choice which {} allows", quote(self.subject.module, instruction))
        });
        Ok(())
    }

    fn describe(&self, item: &Item, scene: Scene) -> String {
        let Subject { function, parameters, entry, code, .. } = self.subject;
        let named = function.parameters.iter().zip(parameters).zip(&item.arguments);
        let named: Vec<String> =
            named.map(|((it, shape), bits)| format!("%{} = {}", it.name, shape.typed(bits.clone()))).collect();
        let mut call =
            if named.is_empty() { "with no arguments".to_owned() } else { format!("for {}", named.join(", ")) };
        if let Entry::Launch(_) = entry {
            let ([x, y, z], groups) = (scene.dispatch.group_size, &scene.dispatch.groups);
            call += &format!(", in work-groups {groups:?} of {x}x{y}x{z}");
        }
        match self.perturbation {
            _ if !code.approximates() => call,
            1.. => format!("{call}, with approximations too large"),
            0 => call,
            ..0 => format!("{call}, with approximations too small"),
        }
    }
}

/// Whether a comparison with an outcome shows anything. Every result matches one that is all poison.
pub(super) fn is_telling(outcome: &Outcome) -> bool {
    outcome.results.iter().any(|result| result.width() == 0 || result.constrains())
        || outcome.written.values().any(Datum::constrains)
}
