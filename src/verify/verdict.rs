//! What verifying or running a function comes to.

use std::fmt;

/// The outcome of testing a function in the emulator. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The IR and the assembly gave the same bits, and the assembly broke no rule of the machine or the ABI.
    Agree {
        /// How many different inputs were compared; at least one.
        inputs: u64,
    },
    /// The assembly is wrong: the input and both values, or the line and the rule that it breaks.
    Differ(String),
    /// Nothing is known either way, and why.
    CouldNotJudge(String),
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agree { inputs } => write!(f, "agree on {inputs} emulated input{}", plural(*inputs)),
            Self::Differ(difference) => write!(f, "differ in the emulator: {difference}"),
            Self::CouldNotJudge(reason) => write!(f, "could not judge: {reason}"),
        }
    }
}

/// Why a single call gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RunError {
    /// There are too many arguments or too few.
    #[error("`{function}` takes {expected} argument{}, but got {found}", plural(*.expected as u64))]
    ArgumentCount {
        /// The function's name.
        function: String,
        /// How many parameters it has.
        expected: usize,
        /// How many arguments were given.
        found: usize,
    },
    /// An argument is not a value of its parameter's type.
    #[error("argument {position}, `{text}`, {cause}")]
    Argument {
        /// Its position, from 1.
        position: usize,
        /// Its text.
        text: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The function is missing from the assembly, or uses something that the emulator does not know.
    #[error("cannot emulate: {0}")]
    Unsupported(String),
    /// The assembly broke a rule of the machine or the ABI.
    #[error("{0}")]
    Violation(String),
}

fn plural(count: u64) -> &'static str {
    if count == 1 { "" } else { "s" }
}
