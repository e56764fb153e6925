//! Runs assembly text on whole waves, and holds it to the rules of the machine and of the calling convention.

mod assembly;
mod caller;
mod code;
mod decode;
mod launcher;
mod measure;
mod output;
mod recipes;
mod registers;
mod routine;
mod storage;
mod timing;
mod transfer;
mod vector;
mod waits;
mod wave;

pub use assembly::Assembly;
pub(super) use caller::call;
pub(super) use code::Code;
pub(super) use launcher::{Kernel, KernelArgument};
pub use measure::Measured;
pub(super) use recipes::RECIPE_SCALES;
pub(super) use registers::lanes_of;
pub(super) use storage::Storage;

use super::dispatch::Dispatch;
use super::memory::Contents;
use crate::ops::Bits;

/// What a call or a launch runs under.
#[derive(Clone, Copy)]
pub(super) struct Conditions<'a> {
    pub code: &'a Code<'a>,
    pub dispatch: &'a Dispatch,
    pub memory: &'a dyn Contents,
    /// Whether the NaNs that arithmetic makes have a random sign and payload.
    pub varies_nans: bool,
    /// How approximate instructions err: see [`Env::perturbation`](crate::ops::Env::perturbation).
    pub perturbation: i8,
    /// Whether the order of accesses is recorded.
    pub records: bool,
    /// The most instructions of one wave.
    pub step_limit: usize,
}

/// What a call or a launch did.
pub(super) struct Observed<'a> {
    /// The result of each lane of a call.
    pub results: Vec<Bits>,
    pub storage: Storage<'a>,
    /// The modelled cycles of each wave.
    pub cycles: Vec<u64>,
}

/// Why code did not run to its end. Within a wave, the text completes a sentence about the instruction.
#[derive(Debug)]
pub(super) enum Halt {
    /// It broke a rule.
    Broke(String),
    /// It reached something that the emulator does not know.
    Unknown(String),
    Trapped(String),
}

impl Halt {
    fn map(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Broke(text) => Self::Broke(reword(text)),
            Self::Unknown(text) => Self::Unknown(reword(text)),
            Self::Trapped(text) => Self::Trapped(reword(text)),
        }
    }
}

impl From<String> for Halt {
    fn from(text: String) -> Self {
        Self::Broke(text)
    }
}

impl From<&str> for Halt {
    fn from(text: &str) -> Self {
        Self::Broke(text.to_owned())
    }
}
