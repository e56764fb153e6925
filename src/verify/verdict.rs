//! What verifying or running a function comes to.

use std::collections::BTreeMap;
use std::fmt;

use super::TypedBits;

/// The outcome of testing a function in the emulator. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The IR and the assembly gave the same bits, and the assembly broke no rule of the machine or the ABI.
    Agree {
        /// How many different inputs were compared; at least one. Each work-item of a launch counts as one.
        inputs: u64,
        /// The mean of the modelled cycles of a wave, with the processor's fixed memory latencies.
        cycles: u64,
        /// The most lanes that were active in an atomic instruction; 0 if none was run.
        atomic_lanes: u32,
    },
    /// The assembly is wrong: the input and both values, or the line and the rule that it breaks.
    Differ(String),
    /// Nothing is known either way, and why.
    CouldNotJudge(String),
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agree { inputs, cycles, atomic_lanes } => {
                write!(
                    f,
                    "agree on {inputs} emulated input{}, {cycles} cycle{} a wave",
                    plural(*inputs),
                    plural(*cycles)
                )?;
                match atomic_lanes {
                    0 => Ok(()),
                    &lanes => write!(f, ", at most {lanes} lane{} in an atomic", plural(lanes.into())),
                }
            }
            Self::Differ(difference) => write!(f, "differ in the emulator: {difference}"),
            Self::CouldNotJudge(reason) => write!(f, "could not judge: {reason}"),
        }
    }
}

impl Verdict {
    /// The geometric mean of the first's cycles over the second's, among the pairs in which both agree, and how many
    /// those are. With the same [`Verifier`](super::Verifier), two assemblies of a function are given the same inputs.
    pub fn cycle_ratio<'v>(pairs: impl IntoIterator<Item = (&'v Self, &'v Self)>) -> Option<(f64, usize)> {
        let logarithm = |pair| match pair {
            (&Self::Agree { cycles, .. }, &Self::Agree { cycles: other, .. }) => {
                Some((cycles.max(1) as f64 / other.max(1) as f64).ln())
            }
            _ => None,
        };
        let logarithms: Vec<f64> = pairs.into_iter().filter_map(logarithm).collect();
        let count = logarithms.len();
        (count > 0).then(|| ((logarithms.iter().sum::<f64>() / count as f64).exp(), count))
    }
}

/// The grid of a single launch. The default is one work-group, as small as the kernel allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// The work-groups along each axis.
    pub groups: Option<[u32; 3]>,
    /// The work-items of a work-group along each axis.
    pub group_size: Option<[u32; 3]>,
}

/// What a single call or launch did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Emulated {
    /// The result.
    pub result: TypedBits,
    /// The bytes that were stored to global memory, by address.
    pub stored: BTreeMap<u64, u8>,
    /// The mean of the modelled cycles of a wave.
    pub cycles: u64,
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
    /// The grid is not one that the function can have.
    #[error("{0}")]
    Launch(String),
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
