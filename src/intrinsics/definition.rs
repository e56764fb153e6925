//! The definitions in the `.terms` files: `(intrinsic NAME (ARGUMENT…) RESULT… [:where (?name NUMBER)…])`.
//!
//! There is one result for each field of what the call returns, and it takes its type from there. Of several
//! definitions with one name, the first whose types fit is taken.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::expansion::{Argument, Draft, StepIds};
use crate::ops::Type;
use crate::source::{Fault, Source};
use crate::target::{Isa, embed};
use crate::term::{Bindings, Checker, Dim, Helpers, Number, Options, Sexp, TermId, Terms};

static DEFINITIONS: LazyLock<HashMap<String, Vec<Definition>>> = LazyLock::new(|| {
    let mut table = HashMap::<_, Vec<_>>::new();
    for (path, text) in embed!("src/intrinsics": "generic.terms" "amdgcn.terms") {
        let read = Helpers::read(text).and_then(|(helpers, forms)| {
            forms.iter().map(|form| Definition::read(form, &helpers)).collect::<Result<Vec<_>, _>>()
        });
        for (name, definition) in read.unwrap_or_else(|fault| panic!("{}", Source::new(path, text).diagnose(fault))) {
            table.entry(name).or_default().push(definition);
        }
    }
    table
});

pub(super) struct Definition {
    terms: Terms,
    /// A variable for each argument, and then one that only carries the type of each result.
    variables: Vec<TermId>,
    /// The `:where` clauses: each variable, and its value.
    numbers: Vec<(Number, Number)>,
    results: Vec<TermId>,
}

impl Definition {
    pub fn named(name: &str) -> impl Iterator<Item = &'static Self> {
        DEFINITIONS.get(name).into_iter().flatten()
    }

    fn read<'s>(form: &'s Sexp<'s>, helpers: &'s Helpers<'s>) -> Result<(String, Self), Fault> {
        let malformed = || form.span.fault("expected `(intrinsic NAME (ARGUMENT…) RESULT… [:where (?name NUMBER)…])`");
        let Some(("intrinsic", rest)) = form.call() else { return Err(malformed()) };
        let options = Options::new(rest, &[":where"])?;
        let [name, arguments, bodies @ ..] = options.positional else { return Err(malformed()) };
        let carriers: Vec<Sexp> =
            (0..bodies.len()).map(|at| Sexp::new_atom(form.span, format!("?result{at}"))).collect();

        let mut checker = Checker::new(helpers, Isa::get());
        let variables = arguments.items().iter().chain(&carriers).map(|variable| checker.pattern(variable));
        let variables: Vec<TermId> = variables.collect::<Result<_, _>>()?;
        let mut numbers = Vec::new();
        for clause in options.values(":where") {
            let [name, value] = clause.items() else { return Err(malformed()) };
            let value = checker.number(value)?;
            numbers.push((Number::Dim(checker.declare_number(name)?), value));
        }
        let mut results = Vec::new();
        for (body, &carrier) in bodies.iter().zip(&variables[arguments.items().len()..]) {
            let result = checker.term(body)?;
            checker.same_type(carrier, result, body.span)?;
            results.push(result);
        }
        let terms = checker.finish(numbers.iter_mut().flat_map(|(name, value)| [name, value]))?;
        Ok((name.expect_atom("a name")?.to_owned(), Self { terms, variables, numbers, results }))
    }

    /// Builds the results, unless the types do not fit.
    pub fn expand(&self, arguments: &[Argument], results: &[Type], draft: &mut Draft) -> Option<StepIds> {
        if results.len() != self.results.len() || arguments.len() + results.len() != self.variables.len() {
            return None;
        }
        let mut bindings = Bindings::new(&self.terms);
        for (&variable, ty) in self.variables.iter().zip(arguments.iter().map(|it| &it.ty).chain(results)) {
            let shape = self.terms[variable].shape;
            bind(&mut bindings.slots, shape.lanes, ty.lanes().into())?;
            bind(&mut bindings.slots, shape.width, ty.width().into())?;
        }
        for (variable, argument) in self.variables.iter().zip(arguments) {
            bindings.values[variable.index()] = Some(argument.step);
        }
        for (name, value) in &self.numbers {
            let (&Number::Dim(dim), value) = (name, self.terms.number(value, &bindings, draft)?) else { return None };
            bind(&mut bindings.slots, dim, value)?;
        }
        self.results.iter().map(|&result| self.terms.build(result, &mut bindings, draft)).collect()
    }
}

/// Gives a dimension its value, unless it has another. A slot holds 0 until then.
fn bind(slots: &mut [i128], dim: Dim, value: i128) -> Option<()> {
    match dim {
        Dim::Slot(slot) if slots[usize::from(slot)] == 0 => slots[usize::from(slot)] = value,
        Dim::Slot(slot) if slots[usize::from(slot)] == value => {}
        Dim::Fixed(fixed) if i128::from(fixed) == value => {}
        _ => return None,
    }
    Some(())
}
