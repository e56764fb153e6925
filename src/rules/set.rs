//! A set of rules, indexed by the operation at their root.

use std::sync::{Arc, LazyLock, OnceLock};

use super::{Rule, Stage, read};
use crate::ops::Op;
use crate::source::{Diagnostic, Fault, Source};
use crate::target::{Instruction, Isa, embed};
use crate::term::{Helpers, Kind, Sexp};

static BUILT_IN: LazyLock<RuleSet> = LazyLock::new(|| {
    let files = embed!("rewrites":
        "fold/structure.rules" "fold/bitwise.rules" "fold/arithmetic.rules" "fold/compare.rules" "fold/select.rules"
        "fold/float.rules" "legalize/lanes.rules" "legalize/widen.rules" "legalize/limbs.rules"
        "legalize/registers.rules" "lower/bits.rules" "lower/divide.rules" "lower/float.rules"
        "lower/float-divide.rules" "lower/convert.rules" "select/narrow.rules" "select/bits.rules"
        "select/multiply.rules"
    );
    RuleSet::index(&files).unwrap_or_else(|error| panic!("the built-in rules are malformed: {error}"))
});

struct File {
    source: Arc<Source>,
    helpers: Helpers<'static>,
}

/// What a rule is compiled from.
enum Origin {
    Written { file: usize, form: Sexp<'static> },
    Plain(&'static Instruction),
}

/// The rules with one operation at their root. They are compiled when a function first has that operation.
#[derive(Default)]
struct Group {
    origins: Vec<Origin>,
    by_stage: OnceLock<[Vec<Rule>; 3]>,
}

/// The rules of `rewrites/`, and the plain selection rule of each instruction in `isa/`.
pub struct RuleSet {
    files: Vec<File>,
    groups: Vec<Group>,
}

impl RuleSet {
    /// The built-in rules.
    pub fn built_in() -> &'static Self {
        &BUILT_IN
    }

    /// The rules of one stage for an operation, in the order of their files.
    pub fn for_op(&self, op: Op, stage: Stage) -> &[Rule] {
        let group = &self.groups[op as usize];
        let by_stage = group.by_stage.get_or_init(|| {
            let mut by_stage: [Vec<Rule>; 3] = Default::default();
            for origin in &group.origins {
                let rule = self.compile(origin).unwrap_or_else(|error| panic!("a built-in rule is malformed: {error}"));
                by_stage[rule.stage() as usize].push(rule);
            }
            by_stage
        });
        &by_stage[stage as usize]
    }

    /// Every rule.
    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        let stages = [Stage::Replace, Stage::Rewrite, Stage::Select];
        Op::ALL.iter().flat_map(move |&op| stages.into_iter().flat_map(move |stage| self.for_op(op, stage)))
    }

    fn index(files: &[(&'static str, &'static str)]) -> Result<Self, Diagnostic> {
        let mut set = Self { files: Vec::new(), groups: Op::ALL.iter().map(|_| Group::default()).collect() };
        for &(path, text) in files {
            let source = Arc::new(Source::new(path, text));
            set.add_file(&source, text).map_err(|fault| source.diagnose(fault))?;
        }
        for instruction in Isa::get().instructions().iter().filter(|found| found.family.is_pure() && !found.manual) {
            let meaning = instruction.result_terms[instruction.usable_results - 1];
            if let Kind::Op { op, .. } = instruction.terms[meaning].kind {
                set.groups[op as usize].origins.push(Origin::Plain(instruction));
            }
        }
        Ok(set)
    }

    fn add_file(&mut self, source: &Arc<Source>, text: &'static str) -> Result<(), Fault> {
        let (helpers, forms) = Helpers::read(text)?;
        for form in forms {
            let op = match helpers.root_operation(read::header(&form)?.1) {
                Some(op) => op,
                None => read::rule(source, &form, &helpers)?.op(),
            };
            self.groups[op as usize].origins.push(Origin::Written { file: self.files.len(), form });
        }
        self.files.push(File { source: source.clone(), helpers });
        Ok(())
    }

    fn compile(&self, origin: &Origin) -> Result<Rule, Diagnostic> {
        match origin {
            Origin::Written { file, form } => {
                let File { source, helpers } = &self.files[*file];
                read::rule(source, form, helpers).map_err(|fault| source.diagnose(fault))
            }
            Origin::Plain(instruction) => Rule::plain(instruction).map_err(|fault| instruction.source.diagnose(fault)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_rule_compiles_and_has_its_own_name() {
        let set = RuleSet::built_in();
        let (mut names, mut faults) = (hashbrown::HashSet::new(), Vec::new());
        for origin in set.groups.iter().flat_map(|group| &group.origins) {
            match set.compile(origin) {
                Ok(rule) if names.insert(rule.name.clone()) => {}
                Ok(rule) => faults.push(format!("two rules are named {}", rule.name)),
                Err(fault) => faults.push(fault.to_string()),
            }
        }
        faults.dedup();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}
