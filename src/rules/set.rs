//! A set of rules, indexed by the operation at their root.

use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use elsa::sync::FrozenMap;
use rayon::prelude::*;

use super::check::{Prover, Verdict};
use super::{Candidates, Graph, Outline, Rule, Subject, read};
use crate::ops::{Op, Type};
use crate::source::{Diagnostic, Fault, Source, suggestion};
use crate::target::{Features, Instruction, Isa, embed};
use crate::term::{Helpers, Kind, Sexp};

static BUILT_IN: LazyLock<RuleSet> = LazyLock::new(|| {
    let files = embed!("rewrites":
        "fold/structure.rules" "fold/bitwise.rules" "fold/arithmetic.rules" "fold/compare.rules" "fold/select.rules"
        "fold/float.rules" "fold/identities.rules"
        "legalize/lanes.rules" "legalize/widen.rules" "legalize/limbs.rules" "legalize/registers.rules"
        "legalize/bfloat.rules" "legalize/half.rules"
        "lower/bits.rules" "lower/saturate.rules" "lower/small-divisors.rules"
        "lower/divide-by-constant.rules" "lower/divide.rules"
        "lower/float.rules" "lower/float-divide.rules" "lower/remainder.rules" "lower/transcendental.rules"
        "lower/convert.rules" "lower/multiply.rules" "lower/idioms.rules" "lower/doubles.rules" "lower/masks.rules"
        "select/narrow.rules" "select/bits.rules" "select/multiply.rules" "select/dot.rules" "select/pack.rules" "select/media.rules"
        "wave/lanes.rules" "wave/uniform.rules" "wave/dpp.rules" "wave/loop.rules"
    );
    RuleSet::index(&files).unwrap_or_else(|error| panic!("the built-in rules are malformed: {error}"))
});

/// Why a set could not be changed. It is then as it was.
#[derive(Debug, thiserror::Error)]
pub enum RuleSetError {
    /// A rule is malformed or false.
    #[error(transparent)]
    Rule(#[from] Diagnostic),
    /// A file or folder cannot be read, or holds no rule files.
    #[error("cannot read {0}: {1}")]
    Unreadable(String, String),
    /// No rule or group has this name.
    #[error("there is no rule or group `{0}`{1}")]
    Unknown(String, String),
}

struct File {
    source: Arc<Source>,
    helpers: Helpers<'static>,
}

/// What a rule is compiled from.
enum Origin {
    Written { file: Arc<File>, form: Sexp<'static>, glance: read::Glance, rule: OnceLock<Arc<Rule>> },
    Plain(&'static Instruction, OnceLock<Arc<Rule>>),
    Loaded(Arc<Rule>),
}

impl Origin {
    fn name(&self) -> &str {
        match self {
            Self::Written { form, .. } => read::header(form).map_or("", |(name, _)| name),
            Self::Plain(instruction, _) => &instruction.name,
            Self::Loaded(rule) => &rule.name,
        }
    }

    fn source(&self) -> &Source {
        match self {
            Self::Written { file, .. } => &file.source,
            Self::Plain(instruction, _) => &instruction.source,
            Self::Loaded(rule) => &rule.source,
        }
    }

    fn compile(&self) -> Result<Arc<Rule>, Diagnostic> {
        let compiled = match self {
            Self::Written { file, form, .. } => read::rule(&file.source, form, &file.helpers),
            Self::Plain(instruction, _) => Rule::plain(instruction),
            Self::Loaded(rule) => return Ok(rule.clone()),
        };
        compiled.map(Arc::new).map_err(|fault| self.source().diagnose(fault))
    }

    fn rule(&self) -> &Arc<Rule> {
        let compile = || self.compile().unwrap_or_else(|error| panic!("a built-in rule is malformed: {error}"));
        match self {
            Self::Written { rule, .. } | Self::Plain(_, rule) => rule.get_or_init(compile),
            Self::Loaded(rule) => rule,
        }
    }

    /// Whether the rule may apply to such a node, as far as that shows without compiling it.
    fn may_apply(&self, ty: Type, features: Features) -> bool {
        match self {
            Self::Written { glance, .. } => glance.fits(ty, features),
            Self::Plain(instruction, _) => features.contains(instruction.needs),
            Self::Loaded(_) => true,
        }
    }
}

/// The rules with one operation at their root. Each is compiled when a function first has a node that it may fit.
#[derive(Default)]
struct Bucket {
    origins: Vec<Arc<Origin>>,
    candidates: FrozenMap<(Outline, Features), Box<Candidates>>,
}

/// A bucket is only copied to be changed, so what was worked out is left behind.
impl Clone for Bucket {
    fn clone(&self) -> Self {
        Self { origins: self.origins.clone(), ..Self::default() }
    }
}

/// The rules that a compiler applies. Cloning one is cheap.
#[derive(Clone)]
pub struct RuleSet {
    buckets: Vec<Arc<Bucket>>,
}

impl RuleSet {
    /// The rules of `rewrites/`, and the plain selection rule of each instruction in `isa/`.
    pub fn built_in() -> &'static Self {
        &BUILT_IN
    }

    /// Whether no rule has been added or removed.
    pub fn is_built_in(&self) -> bool {
        self.buckets.iter().zip(&BUILT_IN.buckets).all(|(own, original)| Arc::ptr_eq(own, original))
    }

    /// The rules that can match nodes of the subject's outline.
    pub fn candidates<G: Graph>(&self, subject: &Subject<G::Value>, graph: &G) -> &Candidates {
        let bucket = &self.buckets[subject.operation.op as usize];
        let key = (Outline::of(subject.operation, subject.operands, graph), graph.features());
        let fitting = bucket.origins.iter().filter(|origin| origin.may_apply(subject.operation.ty, graph.features()));
        let new = || {
            bucket
                .candidates
                .insert(key, Box::new(Candidates::new(fitting.map(|origin| origin.rule()), subject, graph)))
        };
        bucket.candidates.get(&key).unwrap_or_else(new)
    }

    /// Every rule.
    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.buckets.iter().flat_map(|bucket| {
            let mut rules: Vec<&Rule> = bucket.origins.iter().map(|origin| &**origin.rule()).collect();
            rules.sort_by_key(|rule| rule.stage() as usize);
            rules
        })
    }

    /// The rule of this name.
    pub fn named(&self, name: &str) -> Result<&Rule, RuleSetError> {
        self.iter().find(|rule| rule.name == name).ok_or_else(|| self.unknown(name))
    }

    /// Adds the rules of a file, each in place of any rule of its name. A rule that testing, or an installed solver,
    /// shows to be false is refused.
    pub fn add(&mut self, source: Source) -> Result<(), RuleSetError> {
        self.add_all([source])
    }

    /// The same for a rule file, or for every `*.rules` file in and below a folder.
    pub fn load(&mut self, path: &Path) -> Result<(), RuleSetError> {
        self.add_all(rule_files(path)?)
    }

    fn add_all(&mut self, sources: impl IntoIterator<Item = Source>) -> Result<(), RuleSetError> {
        let mut rules: Vec<Rule> = Vec::new();
        for source in sources {
            rules.extend(Rule::read_all(source)?);
        }
        let mut names = std::collections::HashMap::new();
        for rule in &rules {
            if let Some(first) = names.insert(&rule.name, rule.source.name()) {
                return Err(rule.diagnose(format!("there is already a rule `{}` in {first}", rule.name)).into());
            }
        }
        let prover = Prover::installed();
        let verdicts: Vec<Verdict> = rules.par_iter().map(|rule| prover.check(rule)).collect();
        verdicts.into_iter().try_for_each(Verdict::into_result)?;
        for rule in rules {
            // The first rule that replaces a node hides it from the others, so a rule keeps its predecessor's turn.
            let turn = self.buckets[rule.op() as usize].origins.iter().position(|origin| origin.name() == rule.name);
            self.remove_where(|origin| origin.name() == rule.name);
            let origins = self.edit(rule.op() as usize);
            origins.insert(turn.unwrap_or(origins.len()), Arc::new(Origin::Loaded(Arc::new(rule))));
        }
        Ok(())
    }

    /// Removes the rule of this name, or the rules of this [group](Rule::group) and of the groups below it.
    pub fn remove(&mut self, name: &str) -> Result<(), RuleSetError> {
        match self.remove_where(|origin| origin.name() == name || is_in_group(origin.source(), name)) {
            true => Ok(()),
            false => Err(self.unknown(name)),
        }
    }

    /// The rules of this [group](Rule::group) and of the groups below it.
    pub fn only(&self, group: &str) -> Self {
        let mut set = self.clone();
        set.remove_where(|origin| !is_in_group(origin.source(), group));
        set
    }

    fn unknown(&self, name: &str) -> RuleSetError {
        let origins = self.buckets.iter().flat_map(|bucket| &bucket.origins);
        let known = origins.flat_map(|origin| [origin.name(), group_of(origin.source())]);
        RuleSetError::Unknown(name.to_owned(), suggestion(name, known))
    }

    fn remove_where(&mut self, unwanted: impl Fn(&Origin) -> bool) -> bool {
        let mut removed = false;
        for at in 0..self.buckets.len() {
            if self.buckets[at].origins.iter().any(|origin| unwanted(origin)) {
                self.edit(at).retain(|origin| !unwanted(origin));
                removed = true;
            }
        }
        removed
    }

    fn edit(&mut self, op: usize) -> &mut Vec<Arc<Origin>> {
        let bucket = Arc::make_mut(&mut self.buckets[op]);
        *bucket = Bucket { origins: std::mem::take(&mut bucket.origins), ..Bucket::default() };
        &mut bucket.origins
    }

    fn index(files: &[(&'static str, &'static str)]) -> Result<Self, Diagnostic> {
        let mut set = Self { buckets: Op::ALL.iter().map(|_| Arc::default()).collect() };
        for &(path, text) in files {
            let source = Arc::new(Source::new(path, text));
            set.index_file(&source, text).map_err(|fault| source.diagnose(fault))?;
        }
        for instruction in Isa::get().instructions().iter().filter(|found| found.family.is_pure() && !found.manual) {
            let meaning = instruction.result_terms[instruction.usable_results - 1];
            if let Kind::Op { op, .. } = instruction.terms[meaning].kind {
                set.edit(op as usize).push(Arc::new(Origin::Plain(instruction, OnceLock::new())));
            }
        }
        Ok(set)
    }

    fn index_file(&mut self, source: &Arc<Source>, text: &'static str) -> Result<(), Fault> {
        let (helpers, forms) = Helpers::read(text)?;
        let file = Arc::new(File { source: source.clone(), helpers });
        for form in forms {
            let op = match file.helpers.root_operation(read::header(&form)?.1) {
                Some(op) => op,
                None => read::rule(source, &form, &file.helpers)?.op(),
            };
            let origin =
                Origin::Written { file: file.clone(), glance: read::Glance::at(&form)?, form, rule: OnceLock::new() };
            self.edit(op as usize).push(Arc::new(origin));
        }
        Ok(())
    }
}

impl Rule {
    /// Its file's path without `rewrites/` and the extension, such as `fold/bitwise` or `isa/float`.
    pub fn group(&self) -> &str {
        group_of(&self.source)
    }

    /// Whether `name` is the rule's own, or that of its group or of one above it.
    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || is_in_group(&self.source, name)
    }
}

fn is_in_group(source: &Source, group: &str) -> bool {
    group_of(source)
        .strip_prefix(group.trim_end_matches('/'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn group_of(source: &Source) -> &str {
    let path = source.name().trim_start_matches("./").trim_start_matches("rewrites/");
    path.strip_suffix(".rules").or(path.strip_suffix(".isa")).unwrap_or(path)
}

/// The file at `path`, or every `*.rules` file in and below that folder, in the order of their names.
pub fn rule_files(path: &Path) -> Result<Vec<Source>, RuleSetError> {
    let unreadable = |path: &Path, cause: String| RuleSetError::Unreadable(path.display().to_string(), cause);
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| unreadable(path, std::io::Error::from(error).kind().to_string()))?;
        let named_as_rules = entry.path().extension().is_some_and(|extension| extension == "rules");
        if !entry.file_type().is_dir() && (entry.depth() == 0 || named_as_rules) {
            let text =
                std::fs::read_to_string(entry.path()).map_err(|error| unreadable(entry.path(), error.to_string()))?;
            sources.push(Source::new(entry.path().display().to_string(), text));
        }
    }
    if sources.is_empty() { Err(unreadable(path, "it holds no *.rules file".to_owned())) } else { Ok(sources) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_rule_compiles_and_has_its_own_name() {
        let (mut names, mut faults) = (hashbrown::HashSet::new(), Vec::new());
        for origin in RuleSet::built_in().buckets.iter().flat_map(|bucket| &bucket.origins) {
            match origin.compile() {
                Ok(rule) if names.insert(rule.name.clone()) => {}
                Ok(rule) => faults.push(format!("two rules are named {}", rule.name)),
                Err(fault) => faults.push(fault.to_string()),
            }
        }
        faults.dedup();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}
