//! What checking a rule found.

use std::collections::BTreeSet;
use std::fmt;

use crate::ops::Type;
use crate::source::Diagnostic;

/// What checking a rule found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It is true at the types of the proof, and passed its tests at all others.
    Proved(Proof),
    /// It passed its tests.
    Tested(Obstacle),
    /// It has a counterexample, or nothing satisfies its guards.
    False(Diagnostic),
}

/// How a rule was proved, and where. A type stands for the rule's most lanes and its widest variable width.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proof {
    /// The methods that it took.
    pub methods: BTreeSet<Method>,
    /// The types at which the rule is proved.
    pub types: BTreeSet<Type>,
    /// The types at which a proof was wanted and not found.
    pub unproved: BTreeSet<Type>,
    /// What first stood in the way at those.
    pub obstacle: Option<Obstacle>,
}

/// A way to prove a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    /// Both sides are the same operations on the same bits, once instructions are replaced by their meanings.
    Identity,
    /// Every input was tried.
    Exhaustion,
    /// A solver found that there is no counterexample.
    Solver,
    /// Both sides combine the same lanes, with an operator that is associative and commutative.
    Algebra,
}

/// Why there is no proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The rule is marked `:trusted`.
    Trusted,
    /// It needs a solver, and there is none.
    NoSolver,
    /// The solver reached its limit.
    Limit,
    /// The solver failed, with this message.
    Failure(String),
    /// It rests on an error bound, or on an operation that has no encoding.
    Inexpressible,
    /// It has to be proved for each value of a constant, and there are too many.
    Constants,
    /// It looks across the lanes of a wave.
    Lanes,
}

impl Verdict {
    /// The error, if the rule is false.
    pub fn into_result(self) -> Result<(), Diagnostic> {
        if let Self::False(diagnostic) = self { Err(diagnostic) } else { Ok(()) }
    }

    /// Whether the rule is proved at every type that was tried.
    pub fn is_complete(&self) -> bool {
        matches!(self, Self::Proved(proof) if proof.unproved.is_empty())
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proved(proof) => proof.fmt(f),
            Self::Tested(obstacle) => write!(f, "tested only: {obstacle}"),
            Self::False(_) => f.write_str("false"),
        }
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |types: &BTreeSet<Type>| Vec::from_iter(types.iter().map(|ty| ty.spelled(false))).join(" ");
        let methods = self.methods.iter().map(|method| match method {
            Method::Identity => "identity",
            Method::Exhaustion => "exhaustion",
            Method::Solver => "solver",
            Method::Algebra => "algebra",
        });
        write!(f, "proved at {} ({})", list(&self.types), Vec::from_iter(methods).join(", "))?;
        self.obstacle.iter().try_for_each(|obstacle| write!(f, "; tested only at {}: {obstacle}", list(&self.unproved)))
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Trusted => "a trusted recipe of AMD's",
            Self::NoSolver => "no solver",
            Self::Limit => "the solver reached its limit",
            Self::Failure(message) => return write!(f, "the solver failed: {message}"),
            Self::Inexpressible => "it rests on an error bound or an operation that the solver is not told of",
            Self::Lanes => "it looks across lanes",
            Self::Constants => "too many constants to try each",
        })
    }
}
