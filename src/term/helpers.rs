//! Named helper terms.

use std::sync::LazyLock;

use hashbrown::HashMap;

use super::{Function, Sexp};
use crate::ops::Op;
use crate::source::Fault;

static PRELUDE: LazyLock<Helpers<'static>> = LazyLock::new(|| {
    let mut helpers = Helpers::default();
    let read = Sexp::read(include_str!("prelude.terms"));
    let rest = read.and_then(|forms| helpers.take_definitions(forms)).expect("the prelude is well formed");
    debug_assert!(rest.is_empty());
    helpers
});

/// `(define NAME BODY)` or `(define (NAME ?parameter…) BODY)`.
pub(super) struct Helper<'a> {
    pub parameters: Vec<Sexp<'a>>,
    pub body: Sexp<'a>,
}

/// The helpers of one file. Those of the prelude are always there too.
#[derive(Default)]
pub struct Helpers<'a> {
    by_name: HashMap<String, Helper<'a>>,
}

impl<'a> Helpers<'a> {
    /// Reads a file: its helpers, and its other forms.
    pub fn read(text: &'a str) -> Result<(Self, Vec<Sexp<'a>>), Fault> {
        let mut helpers = Self::default();
        let forms = helpers.take_definitions(Sexp::read(text)?)?;
        Ok((helpers, forms))
    }

    fn take_definitions(&mut self, forms: Vec<Sexp<'a>>) -> Result<Vec<Sexp<'a>>, Fault> {
        let mut rest = Vec::with_capacity(forms.len());
        for form in forms {
            let Some(("define", arguments)) = form.call() else {
                rest.push(form);
                continue;
            };
            let malformed = || form.span.fault("expected `(define (NAME ?parameter…) BODY)` or `(define NAME BODY)`");
            let [header, body] = arguments else { return Err(malformed()) };
            let (name, parameters) = header.items().split_first().ok_or_else(malformed)?;
            let name = name.expect_atom("a name")?;
            if let Some(odd) = parameters.iter().find(|p| !p.atom().is_some_and(|text| text.starts_with('?'))) {
                return Err(odd.span.fault("a parameter's name starts with `?`"));
            }
            let helper = Helper { parameters: parameters.to_vec(), body: body.clone() };
            let built_in = Op::named(name).is_some() || Function::named(name).is_some();
            if built_in || self.by_name.insert(name.to_owned(), helper).is_some() {
                return Err(header.span.fault(format!("`{name}` is already defined")));
            }
        }
        Ok(rest)
    }

    /// The helper, and whether its text is in this file.
    pub(super) fn get(&self, name: &str) -> Option<(&Helper<'a>, bool)> {
        self.by_name.get(name).map(|own| (own, true)).or_else(|| Some((PRELUDE.by_name.get(name)?, false)))
    }

    /// The core operation at the root of a term, where that shows without checking the term.
    pub fn root_operation(&self, term: &Sexp) -> Option<Op> {
        fn name<'s>(term: &'s Sexp) -> Option<&'s str> {
            term.call()?.0.split('.').next()
        }
        let names = std::iter::successors(name(term), |&helper| name(&self.get(helper)?.0.body));
        names.take(4).find_map(Op::named)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().chain(PRELUDE.by_name.keys()).map(String::as_str)
    }
}
