//! Checked terms.

use std::ops::Index;

use smallvec::SmallVec;

use super::Function;
use crate::ops::Op;
use crate::source::Span;

/// A term's position in its [`Terms`]. Operands come before their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(pub(super) u16);

impl TermId {
    /// The position.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A machine instruction's position in the instruction table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstId(pub u16);

/// The position of a number variable: a width, a count of lanes or a parameter.
pub type Slot = usize;

/// A width or a count of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dim {
    /// Known from the text.
    Fixed(u32),
    /// Known once the left side has matched.
    Slot(u16),
}

/// A type that may hold variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The number of lanes.
    pub lanes: Dim,
    /// The bits in each.
    pub width: Dim,
}

/// An integer that is computed while a rule is applied.
#[derive(Clone, Debug)]
pub enum Number {
    /// Written out.
    Literal(i128),
    /// A number variable.
    Dim(Dim),
    /// The value in every lane of a variable, which must be constant.
    Value {
        /// The variable.
        of: TermId,
        /// Whether its top bit is a sign.
        signed: bool,
    },
    /// A function of other numbers.
    Call(&'static Function, Vec<Number>),
}

impl Number {
    /// Calls `visit` on this number and all that it is computed from.
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        if let Self::Call(_, arguments) = self {
            arguments.iter().for_each(|argument| argument.walk(visit));
        }
    }

    pub(super) fn map_dims(&mut self, map: &mut impl FnMut(Dim) -> Dim) {
        match self {
            Self::Dim(dim) => *dim = map(*dim),
            Self::Call(_, arguments) => arguments.iter_mut().for_each(|argument| argument.map_dims(map)),
            Self::Literal(_) | Self::Value { .. } => {}
        }
    }
}

/// What a term is.
#[derive(Clone, Debug)]
pub enum Kind {
    /// A variable. Its uses share one term.
    Variable(Box<str>),
    /// An integer in every lane, wrapped to the width.
    Number(Number),
    /// A float in every lane, rounded to the format of the width.
    Float(f64),
    /// A core operation.
    Op {
        /// Which.
        op: Op,
        /// Its own type.
        own: Shape,
        /// Whether its 16-bit floats are bfloat.
        bfloat: bool,
        /// Its parameter.
        parameter: Number,
    },
    /// One result of a machine instruction.
    Inst {
        /// Which instruction.
        id: InstId,
        /// Which of its results.
        result: u8,
    },
    /// Its operand's bits in another shape.
    Bits,
}

/// A node of a term.
#[derive(Clone, Debug)]
pub struct Term {
    /// What it is.
    pub kind: Kind,
    /// Its operands.
    pub operands: SmallVec<[TermId; Op::MAX_OPERANDS]>,
    /// The type of its value.
    pub shape: Shape,
    /// Where it was written.
    pub span: Span,
}

/// The terms of one rule or instruction, which share variables and subterms.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub(super) terms: Vec<Term>,
    pub(super) slots: usize,
}

impl Terms {
    /// The number of terms.
    pub fn count(&self) -> usize {
        self.terms.len()
    }

    /// The number of number variables.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Every term, operands first.
    pub fn iter(&self) -> impl Iterator<Item = (TermId, &Term)> {
        (0..).map(TermId).zip(&self.terms)
    }

    /// Adds a term that is already typed.
    pub fn push(&mut self, term: Term) -> TermId {
        self.terms.push(term);
        TermId(self.terms.len() as u16 - 1)
    }
}

impl Index<TermId> for Terms {
    type Output = Term;
    fn index(&self, id: TermId) -> &Term {
        &self.terms[id.index()]
    }
}
