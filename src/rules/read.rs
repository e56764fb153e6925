//! From the forms of a rule file to rules.

use std::sync::Arc;

use hashbrown::HashSet;

use super::guard::Guard;
use super::rule::Definition;
use super::{Effect, Rule};
use crate::ops::{Op, Type};
use crate::source::{Diagnostic, Fault, Source};
use crate::target::{Features, Isa};
use crate::term::{Checker, Helpers, Kind, Number, Options, Sexp, Term};

impl Rule {
    /// Reads and type-checks the rules of a file. It does not test whether they are true.
    pub fn read_all(source: Source) -> Result<Vec<Self>, Diagnostic> {
        let source = Arc::new(source);
        let read = || {
            let (helpers, forms) = Helpers::read(source.text())?;
            let mut names = HashSet::new();
            let checked = |form: &Sexp| match rule(&source, form, &helpers)? {
                rule if names.insert(rule.name.clone()) => Ok(Self { built_in: false, ..rule }),
                rule => Err(form.span.fault(format!("there is already a rule `{}` in this file", rule.name))),
            };
            forms.iter().map(checked).collect::<Result<_, Fault>>()
        };
        read().map_err(|fault| source.diagnose(fault))
    }
}

/// The name and the left side of a `(rule …)` or `(refine …)` form.
pub(super) fn header<'s, 'a>(form: &'s Sexp<'a>) -> Result<(&'s str, &'s Sexp<'a>), Fault> {
    match form.call() {
        Some(("rule" | "refine", [name, left, ..])) => Ok((name.expect_atom("the rule's name")?, left)),
        _ => Err(form.span.fault("expected `(rule NAME LEFT RIGHT …)`, `refine`, `define` or `each`")),
    }
}

/// Some of what a rule needs, which shows without compiling it.
pub(super) struct Glance {
    /// The width of the root's lanes, if the left side is a core operation with a type such as `i32` or `v2f16`.
    width: Option<u32>,
    /// Those after `:needs`, and those of an instruction at the root of the right side.
    features: Features,
}

impl Glance {
    pub(super) fn at(form: &Sexp) -> Result<Self, Fault> {
        let (isa, options) = (Isa::get(), Options::unchecked(form.items()));
        let head = |at: usize| Some(options.positional.get(at)?.call()?.0);
        let typed = head(2).and_then(|head| head.split_once('.'));
        let ty = typed.filter(|(name, ty)| Op::named(name).is_some() && !ty.contains('?'));
        let width = ty.and_then(|(_, ty)| ty.rsplit_once(['i', 'f'])?.1.parse().ok());
        let of_instruction = head(3).and_then(|name| isa.named(name)).map(|instruction| instruction.needs);
        Ok(Self { width, features: isa.features(options.values(":needs"))?.union(of_instruction.unwrap_or_default()) })
    }

    pub(super) fn fits(&self, ty: Type, features: Features) -> bool {
        self.width.is_none_or(|width| width == ty.width() || width == ty.bits()) && features.contains(self.features)
    }
}

pub(super) fn rule(source: &Arc<Source>, form: &Sexp, helpers: &Helpers) -> Result<Rule, Fault> {
    let (name, _) = header(form)?;
    let isa = Isa::get();
    let expanded = expand_operands(form)?;
    let (keyword, arguments) = expanded.as_ref().unwrap_or(form).call().unwrap_or_default();
    let options = Options::new(arguments, &[":if", ":where", ":needs", ":replace", ":keep", ":default", ":trusted"])?;
    let [_, left, right] = options.positional else {
        return Err(form.span.fault(format!("expected `({keyword} NAME LEFT RIGHT OPTION…)`")));
    };
    if options.flag(":keep")? && options.flag(":replace")? {
        return Err(form.span.fault("a rule either keeps its left side or replaces it"));
    }
    let effect = match (keyword, options.flag(":replace")?) {
        ("refine", true) => return Err(form.span.fault("a refinement cannot replace the operation that it refines")),
        ("refine", false) => Effect::Refine,
        (_, true) => Effect::Replace,
        (_, false) => Effect::Equate,
    };

    let mut checker = Checker::new(helpers, isa);
    let left = checker.pattern(left)?;
    let mut definitions = Vec::new();
    for clause in options.values(":where") {
        let Some([name, value]) = clause.list() else { return Err(clause.span.fault("expected `(?name NUMBER)`")) };
        let value = checker.number(value)?;
        definitions.push(Definition { variable: Number::Dim(checker.declare_number(name)?), value });
    }
    let guards = options.values(":if").iter().map(|guard| Guard::read(guard, &mut checker));
    let mut guards: Vec<Guard> = guards.collect::<Result<_, _>>()?;
    let (span, right) = (right.span, checker.term(right)?);
    checker.same_type(left, right, span)?;
    let defined = definitions.iter_mut().flat_map(|Definition { variable, value }| [variable, value]);
    let terms = checker.finish(defined.chain(guards.iter_mut().filter_map(Guard::number_mut)))?;

    let (default, needs) = (options.flag(":default")?, isa.features(options.values(":needs"))?);
    let guard_texts = options.values(":if").iter().map(Sexp::to_string).collect();
    let keeps_format = |term: &Term| match (&term.kind, &terms[left].kind) {
        (Kind::Op { op, .. }, Kind::Op { op: root, bfloat: false, .. }) => op == root || op.is_structural(),
        (kind, _) => matches!(kind, Kind::Variable(_)),
    };
    let any_format = expanded.is_some() && terms.iter().all(|(_, term)| keeps_format(term));
    Rule {
        effect,
        default,
        needs,
        definitions,
        guards,
        guard_texts,
        any_format,
        trusted: options.flag(":trusted")?,
        ..Rule::new(name, source, form.span, terms, (left, right))
    }
    .finish()
}

/// Where the left side is `(OP ?x ...)`, repeats whatever stands before a `...` for each operand of `OP`, and
/// passes on its parameter.
fn expand_operands<'a>(form: &Sexp<'a>) -> Result<Option<Sexp<'a>>, Fault> {
    let Some((head, [operand, dots])) = form.items().get(2).and_then(Sexp::call) else { return Ok(None) };
    if dots.atom() != Some("...") {
        return Ok(None);
    }
    let op = Op::named(base_name(head)).ok_or_else(|| dots.span.fault("`...` needs a core operation before it"))?;
    Ok(Some(repeat(form, op, operand.expect_atom("a variable")?)))
}

fn base_name(head: &str) -> &str {
    head.split_once('.').map_or(head, |(name, _)| name)
}

fn repeat<'a>(sexp: &Sexp<'a>, op: Op, variable: &str) -> Sexp<'a> {
    let Some(items) = sexp.list() else { return sexp.clone() };
    let mut repeated: Vec<Sexp> = Vec::with_capacity(items.len());
    for item in items {
        let Some(template) = repeated.pop_if(|_| item.atom() == Some("...")) else {
            repeated.push(repeat(item, op, variable));
            continue;
        };
        if op.has_parameter() && sexp.call().is_some_and(|(head, _)| base_name(head) == op.name()) {
            repeated.push(Sexp::new_atom(item.span, "?parameter"));
        }
        let copy = |index| template.map_atoms(&|atom| (atom == variable).then(|| format!("{variable}{index}")));
        repeated.extend((0..op.operands().len()).map(copy));
    }
    Sexp::new_list(sexp.span, repeated)
}
