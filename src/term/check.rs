//! From s-expressions to typed terms.

use smallvec::SmallVec;

use super::dimensions::{Dimensions, Renumbering};
use super::helpers::Helper;
use super::{Dim, Function, Helpers, InstId, Kind, Number, Sexp, Shape, Term, TermId, Terms};
use crate::ops::{Op, Role, Type};
use crate::source::{Fault, Span};

/// The most terms and numbers in one rule or instruction, with its helpers expanded.
const MAX_SIZE: usize = 4096;
/// The deepest nesting of terms, with helpers expanded.
const MAX_DEPTH: usize = 200;

/// The types of a machine instruction. A term may give it narrower operands and take a narrower result.
pub struct Signature {
    /// Which instruction.
    pub id: InstId,
    /// The operands.
    pub operands: SmallVec<[Type; Op::MAX_OPERANDS]>,
    /// The results that a term may use.
    pub results: SmallVec<[Type; 2]>,
}

/// The machine instructions that terms may name.
pub trait Instructions {
    /// The instruction of this name.
    fn signature(&self, name: &str) -> Option<Signature>;
    /// Every name, for suggestions.
    fn names(&self) -> Vec<&str>;
}

/// For terms of core operations alone.
pub struct NoInstructions;

impl Instructions for NoInstructions {
    fn signature(&self, _: &str) -> Option<Signature> {
        None
    }

    fn names(&self) -> Vec<&str> {
        Vec::new()
    }
}

#[derive(Clone)]
enum Binding {
    Term(TermId),
    Number(Number),
}

/// Checks the terms of one rule or instruction, which share their variables, and infers their types.
pub struct Checker<'s> {
    helpers: &'s Helpers<'s>,
    instructions: &'s dyn Instructions,
    terms: Terms,
    dimensions: Dimensions,
    /// Variables of the patterns and of `:where` clauses.
    variables: Vec<(&'s str, Binding)>,
    /// `let` names and helpers' parameters. A helper sees only those from `frame` on.
    locals: Vec<(&'s str, Binding)>,
    frame: Option<usize>,
    /// While a helper from another file is expanded: the call, which is where faults are shown.
    call_site: Option<Span>,
    in_pattern: bool,
    /// Types to fall back on for instructions' operands and results.
    declared: Vec<(Shape, Type)>,
    size: usize,
    depth: usize,
}

impl<'s> Checker<'s> {
    /// A checker with no variables yet.
    pub fn new(helpers: &'s Helpers<'s>, instructions: &'s dyn Instructions) -> Self {
        Self {
            helpers,
            instructions,
            terms: Terms::default(),
            dimensions: Dimensions::default(),
            variables: Vec::new(),
            locals: Vec::new(),
            frame: None,
            call_site: None,
            in_pattern: false,
            declared: Vec::new(),
            size: 0,
            depth: 0,
        }
    }

    /// Checks a term whose new variables, and whose types, matching will bind.
    pub fn pattern(&mut self, sexp: &'s Sexp<'s>) -> Result<TermId, Fault> {
        self.in_pattern = true;
        let pattern = self.term(sexp);
        self.in_pattern = false;
        pattern
    }

    /// Checks a term over the variables so far.
    pub fn term(&mut self, sexp: &'s Sexp<'s>) -> Result<TermId, Fault> {
        self.nested(sexp, |this| match sexp.atom() {
            Some(text) => this.atom(sexp, text),
            None => this.compound(sexp),
        })
    }

    /// Checks an integer expression. A term variable in it stands for its constant value.
    pub fn number(&mut self, sexp: &'s Sexp<'s>) -> Result<Number, Fault> {
        self.nested(sexp, |this| match sexp.atom() {
            Some(text) => this.number_atom(sexp, text),
            None => this.number_call(sexp),
        })
    }

    /// Declares a number variable whose value the caller will supply.
    pub fn declare_number(&mut self, name: &'s Sexp<'s>) -> Result<Dim, Fault> {
        let name = self.new_name(name)?;
        Ok(self.new_number_variable(name))
    }

    fn new_name(&self, name: &'s Sexp<'s>) -> Result<&'s str, Fault> {
        match name.expect_atom("a variable")? {
            text if text.starts_with('?') && self.lookup(text).is_none() => Ok(text),
            text => Err(name.span.fault(format!("expected a new `?` variable, found `{text}`"))),
        }
    }

    /// Checks a variable that stands for a value.
    pub fn variable(&mut self, sexp: &'s Sexp<'s>) -> Result<TermId, Fault> {
        let term = self.term(sexp)?;
        self.expect_variable(term, sexp.span)
    }

    /// Requires two terms to have one type.
    pub fn same_type(&mut self, expected: TermId, found: TermId, span: Span) -> Result<(), Fault> {
        self.unify(self.terms[expected].shape, self.terms[found].shape, span)
    }

    /// Requires a term's value to have the type spelled `text`.
    pub fn ascribe(&mut self, term: TermId, text: &'s str, span: Span) -> Result<(), Fault> {
        self.apply_type(self.terms[term].shape, text, span)
    }

    /// Settles the types. `numbers` are those checked here and kept by the caller.
    pub fn finish<'n>(mut self, numbers: impl IntoIterator<Item = &'n mut Number>) -> Result<Terms, Fault> {
        for &(shape, ty) in self.declared.iter().rev() {
            if !self.dimensions.is_known(shape.width) {
                self.dimensions.default_to(shape.lanes, ty.lanes());
                self.dimensions.default_to(shape.width, ty.width());
            }
        }
        for term in &self.terms.terms {
            self.dimensions.default_to(term.shape.lanes, 1);
            let follows_operands = matches!(term.kind, Kind::Bits | Kind::Op { op: Op::Concat, .. });
            if !follows_operands && !self.dimensions.is_known(term.shape.width) {
                return Err(term
                    .span
                    .fault("cannot tell the width of this; give it a type, as in `add.i32` or `0:i32`"));
            }
        }
        let mut renumbering = Renumbering { dimensions: &self.dimensions, slots: Vec::new() };
        for term in &mut self.terms.terms {
            term.shape = renumbering.shape(term.shape);
            match &mut term.kind {
                Kind::Op { own, parameter, .. } => {
                    *own = renumbering.shape(*own);
                    parameter.map_dims(&mut |dim| renumbering.dim(dim));
                }
                Kind::Number(number) => number.map_dims(&mut |dim| renumbering.dim(dim)),
                _ => {}
            }
        }
        numbers.into_iter().for_each(|number| number.map_dims(&mut |dim| renumbering.dim(dim)));
        self.terms.slots = renumbering.slots.len();
        Ok(self.terms)
    }

    fn nested<T>(&mut self, sexp: &Sexp, check: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        self.size += 1;
        if self.size > MAX_SIZE || self.depth == MAX_DEPTH {
            let limits = format!("with its helpers expanded, this passes {MAX_SIZE} terms or {MAX_DEPTH} levels");
            return Err(sexp.span.fault(limits));
        }
        self.depth += 1;
        let checked = check(self);
        self.depth -= 1;
        checked
    }

    fn lookup(&self, name: &str) -> Option<&Binding> {
        let visible = match self.frame {
            Some(frame) => self.locals[frame..].iter().rev().chain(&[]),
            None => self.locals.iter().rev().chain(&self.variables[..]),
        };
        visible.into_iter().find(|(known, _)| *known == name).map(|(_, binding)| binding)
    }

    fn binds_variables(&self) -> bool {
        self.in_pattern && self.frame.is_none()
    }

    fn unbound(&self, name: &str, span: Span) -> Fault {
        let known = self.variables.iter().chain(&self.locals).map(|(known, _)| *known).filter(|known| known.len() > 2);
        span.fault(format!("`{name}` is not bound{}", crate::source::suggestion(name, known)))
    }

    fn new_number_variable(&mut self, name: &'s str) -> Dim {
        let dim = self.dimensions.fresh();
        self.dimensions.give(dim);
        self.variables.push((name, Binding::Number(Number::Dim(dim))));
        dim
    }

    fn push(&mut self, kind: Kind, operands: &[TermId], shape: Shape, span: Span) -> TermId {
        if self.in_pattern {
            self.dimensions.give(shape.width);
            if matches!(kind, Kind::Op { op, .. } if !op.is_structural()) {
                self.dimensions.give(shape.lanes);
            }
        }
        self.terms.push(Term { kind, operands: operands.into(), shape, span: self.call_site.unwrap_or(span) })
    }

    fn push_untyped(&mut self, kind: Kind, operands: &[TermId], span: Span) -> TermId {
        let shape = self.dimensions.fresh_shape();
        self.push(kind, operands, shape, span)
    }

    fn unify(&mut self, expected: Shape, found: Shape, span: Span) -> Result<(), Fault> {
        self.unify_dims(expected.lanes, found.lanes, "lanes", span)?;
        self.unify_dims(expected.width, found.width, "bits", span)
    }

    fn unify_dims(&mut self, expected: Dim, found: Dim, unit: &str, span: Span) -> Result<(), Fault> {
        let clash = |(expected, found)| span.fault(format!("expected {expected} {unit} here, found {found}"));
        self.dimensions.unify(expected, found).map_err(clash)
    }

    fn expect_variable(&self, term: TermId, span: Span) -> Result<TermId, Fault> {
        match self.variables.iter().any(|(_, binding)| matches!(binding, Binding::Term(bound) if *bound == term)) {
            true => Ok(term),
            false => Err(span.fault("expected a variable of the left side")),
        }
    }

    fn atom(&mut self, sexp: &'s Sexp<'s>, text: &'s str) -> Result<TermId, Fault> {
        let (name, ty) = text.split_once(':').map_or((text, None), |(name, ty)| (name, Some(ty)));
        let span = sexp.span;
        let term = match self.lookup(name).cloned() {
            Some(Binding::Term(term)) => term,
            None if name.starts_with('?') && self.binds_variables() => {
                let variable = self.push_untyped(Kind::Variable(name.into()), &[], span);
                self.variables.push((name, Binding::Term(variable)));
                variable
            }
            None if let Some(value) = parse_float(name) => self.push_untyped(Kind::Float(value), &[], span),
            _ => {
                let number = self.number_atom(sexp, name)?;
                self.push_untyped(Kind::Number(number), &[], span)
            }
        };
        ty.map_or(Ok(()), |ty| self.ascribe(term, ty, span))?;
        Ok(term)
    }

    fn compound(&mut self, sexp: &'s Sexp<'s>) -> Result<TermId, Fault> {
        let span = sexp.span;
        let (head, arguments) = sexp.call().ok_or_else(|| span.fault("expected `(OPERATION OPERAND…)`"))?;
        let (name, suffix) = head.split_once('.').map_or((head, None), |(name, suffix)| (name, Some(suffix)));
        let term = if let Some(op) = Op::named(name) {
            return self.operation(op, suffix, arguments, span);
        } else if let Some((helper, own)) = self.helpers.get(name) {
            self.expand(name, helper, own, arguments, span, Self::term)?
        } else if let Some(signature) = self.instructions.signature(name) {
            self.instruction(name, &signature, 0, arguments, span)?
        } else if is_number_head(name) {
            let number = self.number_call(sexp)?;
            self.push_untyped(Kind::Number(number), &[], span)
        } else {
            self.special_form(sexp, name, arguments)?
        };
        suffix.map_or(Ok(()), |suffix| self.annotate(term, suffix, span))?;
        Ok(term)
    }

    fn special_form(&mut self, sexp: &'s Sexp<'s>, name: &str, arguments: &'s [Sexp<'s>]) -> Result<TermId, Fault> {
        let span = sexp.span;
        match (name, arguments) {
            ("let", [bindings, body]) => {
                let outer = self.locals.len();
                for binding in bindings.items() {
                    let Some((name, [value])) = binding.call().filter(|(name, _)| name.starts_with('?')) else {
                        return Err(binding.span.fault("expected `(?name TERM)`"));
                    };
                    let value = self.term(value)?;
                    self.locals.push((name, Binding::Term(value)));
                }
                let body = self.term(body);
                self.locals.truncate(outer);
                body
            }
            ("as", [name, value]) if self.binds_variables() => {
                let (name, value) = (self.new_name(name)?, self.term(value)?);
                self.variables.push((name, Binding::Term(value)));
                Ok(value)
            }
            ("bits", [value]) => {
                let value = self.term(value)?;
                Ok(self.push_untyped(Kind::Bits, &[value], span))
            }
            ("lanes", [first, vector]) => {
                let (first, vector) = (self.number(first)?, self.term(vector)?);
                let own = Shape { lanes: self.dimensions.fresh(), width: self.terms[vector].shape.width };
                let parameter = call("*", vec![first, Number::Dim(own.width)]);
                Ok(self.push(Kind::Op { op: Op::Slice, own, bfloat: false, parameter }, &[vector], own, span))
            }
            ("join", [_, _]) => {
                let joined = self.operation(Op::Concat, None, arguments, span)?;
                for part in self.terms[joined].operands.clone() {
                    self.unify_dims(self.terms[joined].shape.width, self.terms[part].shape.width, "bits", span)?;
                }
                Ok(joined)
            }
            ("second", [inner]) => {
                let found =
                    inner.call().and_then(|(name, rest)| Some((name, self.instructions.signature(name)?, rest)));
                match found {
                    Some((name, signature, rest)) if signature.results.len() == 2 => {
                        self.instruction(name, &signature, 1, rest, span)
                    }
                    _ => Err(inner.span.fault("expected an instruction with two results")),
                }
            }
            _ => Err(match SPECIAL_FORMS.iter().find(|(known, _)| *known == name) {
                Some((_, usage)) => span.fault(format!("expected `{usage}`")),
                None if self.instructions.names().contains(&name) => {
                    span.fault(format!("`{name}` does more than compute, so no rule can select it"))
                }
                None => {
                    let ops = Op::ALL.iter().map(|op| op.name());
                    let others = self.helpers.names().chain(SPECIAL_FORMS.iter().map(|(known, _)| *known));
                    sexp.items()[0].unknown("operation", name, ops.chain(others).chain(self.instructions.names()))
                }
            }),
        }
    }

    fn operation(
        &mut self,
        op: Op,
        suffix: Option<&'s str>,
        arguments: &'s [Sexp<'s>],
        span: Span,
    ) -> Result<TermId, Fault> {
        expect_count(op.name(), usize::from(op.has_parameter()) + op.operands().len(), arguments, span)?;
        let own = self.dimensions.fresh_shape();
        suffix.map_or(Ok(()), |suffix| self.apply_type(own, suffix, span))?;
        let (parameter, arguments) = match op.has_parameter() {
            true => (self.number(&arguments[0])?, &arguments[1..]),
            false => (Number::Literal(0), arguments),
        };
        let shape_of = |role| match role {
            Role::Bit => Shape { width: Dim::Fixed(1), ..own },
            Role::Word => Shape { width: Dim::Fixed(32), ..own },
            Role::Mask => Shape { width: Dim::Fixed(64), ..own },
            _ => own,
        };
        let mut operands = SmallVec::<[TermId; Op::MAX_OPERANDS]>::new();
        for (&role, argument) in op.operands().iter().zip(arguments) {
            let operand = self.term(argument)?;
            let found = self.terms[operand].shape;
            match role {
                Role::Whole => {}
                Role::Source => self.unify_dims(own.lanes, found.lanes, "lanes", argument.span)?,
                _ => self.unify(shape_of(role), found, argument.span)?,
            }
            operands.push(operand);
        }
        let types = arguments.iter().filter_map(Sexp::atom).chain(suffix);
        let bfloat = !op.is_structural() && types.into_iter().any(|text| text.ends_with("bf16"));
        Ok(self.push(Kind::Op { op, own, bfloat, parameter }, &operands, shape_of(op.result()), span))
    }

    fn instruction(
        &mut self,
        name: &str,
        signature: &Signature,
        result: u8,
        arguments: &'s [Sexp<'s>],
        span: Span,
    ) -> Result<TermId, Fault> {
        if self.in_pattern {
            return Err(span.fault("a left side is made of core operations, not machine instructions"));
        }
        expect_count(name, signature.operands.len(), arguments, span)?;
        let mut operands = SmallVec::<[TermId; Op::MAX_OPERANDS]>::new();
        for (&ty, argument) in signature.operands.iter().zip(arguments) {
            let operand = self.term(argument)?;
            self.declared.push((self.terms[operand].shape, ty));
            operands.push(operand);
        }
        let term = self.push_untyped(Kind::Inst { id: signature.id, result }, &operands, span);
        self.declared.push((self.terms[term].shape, signature.results[usize::from(result)]));
        Ok(term)
    }

    /// Checks a helper's body with its parameters bound to the arguments.
    fn expand<T>(
        &mut self,
        name: &str,
        helper: &'s Helper<'s>,
        in_this_file: bool,
        arguments: &'s [Sexp<'s>],
        span: Span,
        check: fn(&mut Self, &'s Sexp<'s>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        expect_count(name, helper.parameters.len(), arguments, span)?;
        let mut bound = Vec::with_capacity(arguments.len());
        for (parameter, argument) in helper.parameters.iter().zip(arguments) {
            let binding = match self.is_number(argument) {
                true => Binding::Number(self.number(argument)?),
                false => Binding::Term(self.term(argument)?),
            };
            bound.push((parameter.atom().unwrap_or_default(), binding));
        }
        let (frame, call_site, first) = (self.frame, self.call_site, self.locals.len());
        self.locals.extend(bound);
        self.frame = Some(first);
        self.call_site = call_site.or((!in_this_file).then_some(span));
        let shown_at = self.call_site;
        let body = check(self, &helper.body);
        self.locals.truncate(first);
        (self.frame, self.call_site) = (frame, call_site);
        body.map_err(|fault| Fault { span: shown_at.unwrap_or(fault.span), ..fault })
    }

    /// Whether an argument is a number, which takes a new type at each use.
    fn is_number(&self, mut sexp: &'s Sexp<'s>) -> bool {
        for _ in 0..MAX_DEPTH {
            let name = sexp.call().map(|(name, _)| name).or(sexp.atom()).unwrap_or_default();
            match self.helpers.get(name) {
                Some((helper, _)) => sexp = &helper.body,
                None if sexp.list().is_some() => return is_number_head(name),
                None => return parse_integer(name).is_some() || matches!(self.lookup(name), Some(Binding::Number(_))),
            }
        }
        false
    }

    fn number_atom(&mut self, sexp: &'s Sexp<'s>, text: &'s str) -> Result<Number, Fault> {
        if let Some(value) = parse_integer(text) {
            return Ok(Number::Literal(value));
        }
        match self.lookup(text).cloned() {
            Some(Binding::Number(number)) => Ok(number),
            Some(Binding::Term(term)) => {
                Ok(Number::Value { of: self.expect_variable(term, sexp.span)?, signed: false })
            }
            None if text.starts_with('?') && self.binds_variables() => Ok(Number::Dim(self.new_number_variable(text))),
            None if text.starts_with('?') => Err(self.unbound(text, sexp.span)),
            None if text.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit()) => {
                Err(sexp.span.fault(format!("`{text}` is not an integer of at most 127 bits")))
            }
            None => match self.helpers.get(text) {
                Some((helper, own)) => self.expand(text, helper, own, &[], sexp.span, Self::number),
                None => Err(sexp.unknown("name", text, self.helpers.names())),
            },
        }
    }

    fn number_call(&mut self, sexp: &'s Sexp<'s>) -> Result<Number, Fault> {
        let span = sexp.span;
        let (name, arguments) = sexp.call().ok_or_else(|| span.fault("expected a number"))?;
        // Only a bare variable is bound by matching; what an expression uses must be bound elsewhere.
        let in_pattern = std::mem::take(&mut self.in_pattern);
        let number = if let Some(function) = Function::named(name) {
            expect_count(name, function.arity, arguments, span)?;
            Number::Call(function, arguments.iter().map(|argument| self.number(argument)).collect::<Result<_, _>>()?)
        } else if let Some((helper, own)) = self.helpers.get(name) {
            self.expand(name, helper, own, arguments, span, Self::number)?
        } else if VARIABLE_QUERIES.contains(&name) {
            expect_count(name, 1, arguments, span)?;
            let of = self.variable(&arguments[0])?;
            let shape = self.terms[of].shape;
            match name {
                "signed" => Number::Value { of, signed: true },
                "width" => Number::Dim(shape.width),
                _ => call("*", vec![Number::Dim(shape.lanes), Number::Dim(shape.width)]),
            }
        } else {
            let known = Function::names().chain(VARIABLE_QUERIES).chain(self.helpers.names());
            return Err(sexp.items()[0].unknown("function on numbers", name, known));
        };
        self.in_pattern = in_pattern;
        Ok(number)
    }

    /// Applies the type after a name's dot, which for an operation is its own type.
    fn annotate(&mut self, term: TermId, suffix: &'s str, span: Span) -> Result<(), Fault> {
        let shape = match self.terms[term].kind {
            Kind::Op { own, .. } => own,
            _ => self.terms[term].shape,
        };
        self.apply_type(shape, suffix, span)
    }

    /// Applies `i32`, `v2f16`, `f?w`, `v?n` or `v?n:i?w`. A width with no lanes before it means one lane.
    fn apply_type(&mut self, shape: Shape, part: &'s str, span: Span) -> Result<(), Fault> {
        let malformed = || span.fault(format!("`{part}` is not a type such as `i32`, `v2f16`, `i?w` or `v?n:f?w`"));
        let (lanes, element) = match part.strip_prefix('v') {
            Some(rest) if rest.starts_with('?') => rest.split_once(':').unwrap_or((rest, "")),
            Some(rest) => rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len())),
            None if part.is_empty() => return Err(malformed()),
            None => ("1", part),
        };
        let lanes = self.dimension(lanes, Type::MAX_LANES, span)?.ok_or_else(malformed)?;
        self.unify_dims(lanes, shape.lanes, "lanes", span)?;
        if element.is_empty() {
            return Ok(());
        }
        let width = ["i", "f", "bf"].iter().find_map(|kind| element.strip_prefix(kind)).ok_or_else(malformed)?;
        let width = self.dimension(width, 2 * Type::MAX_WIDTH, span)?.ok_or_else(malformed)?;
        self.unify_dims(width, shape.width, "bits", span)
    }

    fn dimension(&mut self, text: &'s str, most: u32, span: Span) -> Result<Option<Dim>, Fault> {
        let fixed = |count: i128| (1..=most.into()).contains(&count).then_some(Dim::Fixed(count as u32));
        match self.lookup(text) {
            Some(Binding::Number(Number::Dim(dim))) => Ok(Some(*dim)),
            Some(Binding::Number(Number::Literal(count))) => Ok(fixed(*count)),
            Some(_) => Err(span.fault(format!("`{text}` cannot stand in a type; name its value with `:where`"))),
            None if !text.starts_with('?') => Ok(text.parse().ok().and_then(fixed)),
            None if self.binds_variables() => Ok(Some(self.new_number_variable(text))),
            None => Err(self.unbound(text, span)),
        }
    }
}

const SPECIAL_FORMS: [(&str, &str); 6] = [
    ("as", "(as ?name PATTERN)"),
    ("let", "(let ((?name TERM)…) TERM)"),
    ("bits", "(bits TERM)"),
    ("lanes", "(lanes FIRST VECTOR)"),
    ("join", "(join LOW-LANES HIGH-LANES)"),
    ("second", "(second (INSTRUCTION OPERAND…))"),
];

/// Numbers that are read off a variable: its signed value, its lanes' width, and all its bits.
const VARIABLE_QUERIES: [&str; 3] = ["signed", "width", "total-width"];

fn is_number_head(name: &str) -> bool {
    Function::named(name).is_some() || VARIABLE_QUERIES.contains(&name)
}

fn call(name: &str, arguments: Vec<Number>) -> Number {
    Number::Call(Function::named(name).expect("a built-in function"), arguments)
}

fn expect_count(name: &str, expected: usize, arguments: &[Sexp], span: Span) -> Result<(), Fault> {
    match arguments.len() {
        found if found == expected => Ok(()),
        found => Err(span.fault(format!("`{name}` takes {expected} arguments, but has {found}"))),
    }
}

fn parse_integer(text: &str) -> Option<i128> {
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| i128::from_str_radix(digits, 16).ok())
}

fn parse_float(text: &str) -> Option<f64> {
    (text.contains('.') || text.ends_with("inf")).then(|| text.parse().ok()).flatten()
}
