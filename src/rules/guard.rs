//! The conditions under which a rule holds.

use super::{CONSTANT, Graph};
use crate::facts::Known;
use crate::ops::{FloatClasses, Format, Op};
use crate::source::Fault;
use crate::term::{Bindings, Checker, Number, Sexp, TermId, Terms};

/// What a guard asks of every lane of a variable, given a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// It is the zero extension of that many low bits.
    FitsUnsigned,
    /// It is the sign extension of that many low bits.
    FitsSigned,
    /// The bits of that mask are 0.
    ZeroBits,
    /// As a float, it is in none of those classes.
    Never,
}

/// One condition after `:if`.
#[derive(Clone, Debug)]
pub enum Guard {
    /// The number is not 0.
    Holds(Number),
    /// The variable is a constant.
    Constant(TermId),
    /// The variable's facts show a property.
    Has(Property, TermId, Number),
    /// No bit is set in both variables.
    Disjoint(TermId, TermId),
    /// The function's mode flushes subnormals of this width, or does not.
    Flushes(Number, bool),
    /// The variable's class holds only slices or only concatenations, or holds more. This says nothing of its value.
    Structural(TermId, bool),
    /// The variable is the same in all lanes of the wave.
    Uniform(TermId),
    /// The other guard is not known to hold. This only saves work: the rule must be true without it.
    Unless(Box<Guard>),
}

impl Guard {
    pub(super) fn read<'s>(sexp: &'s Sexp<'s>, checker: &mut Checker<'s>) -> Result<Self, Fault> {
        let (name, arguments) = sexp.call().unwrap_or(("", &[]));
        let property = match name {
            "fits-unsigned" => Some(Property::FitsUnsigned),
            "fits-signed" => Some(Property::FitsSigned),
            "zero-bits" => Some(Property::ZeroBits),
            "never" => Some(Property::Never),
            _ => None,
        };
        Ok(match (name, property, arguments) {
            (_, Some(property), [of, number]) => Self::Has(property, checker.variable(of)?, checker.number(number)?),
            (_, Some(_), _) => return Err(sexp.span.fault(format!("expected `({name} VARIABLE NUMBER)`"))),
            ("const", _, [of]) => Self::Constant(checker.variable(of)?),
            ("uniform", _, [of]) => Self::Uniform(checker.variable(of)?),
            ("disjoint", _, [a, b]) => {
                let (a, b) = (checker.variable(a)?, checker.variable(b)?);
                checker.same_type(a, b, sexp.span)?;
                Self::Disjoint(a, b)
            }
            ("flushes" | "keeps-subnormals", _, [width]) => Self::Flushes(checker.number(width)?, name == "flushes"),
            ("structural" | "computed", _, [of]) => Self::Structural(checker.variable(of)?, name == "structural"),
            ("unless", _, [other]) => Self::Unless(Box::new(Self::read(other, checker)?)),
            (
                "const" | "uniform" | "disjoint" | "flushes" | "keeps-subnormals" | "structural" | "computed"
                | "unless",
                ..,
            ) => {
                return Err(sexp.span.fault(format!("`{name}` has the wrong number of arguments")));
            }
            _ => Self::Holds(checker.number(sexp)?),
        })
    }

    pub(super) fn number_mut(&mut self) -> Option<&mut Number> {
        match self {
            Self::Holds(number) | Self::Has(_, _, number) | Self::Flushes(number, _) => Some(number),
            Self::Unless(other) => other.number_mut(),
            Self::Constant(_) | Self::Uniform(_) | Self::Disjoint(..) | Self::Structural(..) => None,
        }
    }

    /// The variables that it asks about, and its number.
    pub(super) fn inputs(&self) -> (Vec<TermId>, Option<&Number>) {
        match self {
            Self::Holds(number) | Self::Flushes(number, _) => (Vec::new(), Some(number)),
            Self::Constant(of) | Self::Uniform(of) | Self::Structural(of, _) => (vec![*of], None),
            Self::Has(_, of, number) => (vec![*of], Some(number)),
            Self::Disjoint(a, b) => (vec![*a, *b], None),
            Self::Unless(other) => other.inputs(),
        }
    }

    /// Whether the guard is known to hold.
    pub(super) fn holds<G: Graph>(&self, terms: &Terms, bindings: &Bindings<G::Value>, graph: &G) -> bool {
        self.decide(terms, bindings, graph) == Some(true)
    }

    fn decide<G: Graph>(&self, terms: &Terms, bindings: &Bindings<G::Value>, graph: &G) -> Option<bool> {
        let facts = |of: &TermId| Some(graph.facts(bindings.values[of.index()]?));
        Some(match self {
            Self::Holds(number) => terms.number(number, bindings, graph)? != 0,
            Self::Constant(of) => graph.as_constant(bindings.values[of.index()]?).is_some(),
            Self::Uniform(of) => graph.is_uniform(bindings.values[of.index()]?),
            Self::Has(property, of, number) => {
                let (facts, ty) = (facts(of)?, bindings.ty(terms[*of].shape)?);
                let number = u64::try_from(terms.number(number, bindings, graph)?).ok()?;
                let bits = number.min(64) as u32;
                let test = |lane: &Known| match property {
                    Property::FitsUnsigned => lane.fits_unsigned(bits),
                    Property::FitsSigned => lane.fits_signed(bits),
                    _ => number & !lane.zeros == 0,
                };
                let lane = |index| facts.slice(index * ty.width(), ty.width()).known().is_some_and(test);
                match (property, ty.lanes()) {
                    (Property::Never, _) => !facts.classes(ty.format()?.width()).meets(FloatClasses(number as u16)),
                    (_, 1) => test(facts.known()?),
                    (_, lanes) => (0..lanes).all(lane),
                }
            }
            Self::Disjoint(a, b) => {
                let (a, b) = (facts(a)?.known()?, facts(b)?.known()?);
                (a.zeros | b.zeros).count_ones() == a.width
            }
            Self::Flushes(width, wanted) => {
                let width = terms.number(width, bindings, graph)?.try_into().ok()?;
                graph.mode().flushes(Format::of_width(width, false)?) == *wanted
            }
            Self::Structural(of, wanted) => {
                let kinds = graph.operations(bindings.values[of.index()]?);
                [CONSTANT, 0, 1 << Op::Slice as u32, 1 << Op::Concat as u32].contains(&kinds) == *wanted
            }
            Self::Unless(other) => !other.holds(terms, bindings, graph),
        })
    }
}
