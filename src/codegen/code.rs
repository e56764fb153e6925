//! Machine code, first on virtual registers and then on physical ones.

use std::ops::Range;

use smallvec::SmallVec;

use crate::target::{Encoding, File, Inline, Instruction, Isa, Modifiers, Part, Register};

/// Where a virtual register must end up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    /// Any registers of a file.
    Any(File),
    /// Any two SGPRs, and VCC for preference.
    Mask,
    /// These registers.
    Fixed(Register),
    /// SCC, which is not allocated.
    Scc,
}

impl Bank {
    /// The file that it is allocated from.
    pub fn file(self) -> Option<File> {
        match self {
            Self::Any(file) => Some(file),
            Self::Mask => Some(File::Scalar),
            Self::Fixed(register) if register != Register::EXEC => Some(register.file),
            Self::Fixed(_) | Self::Scc => None,
        }
    }
}

/// A tuple of 32-bit units that will be consecutive registers.
#[derive(Clone, Copy, Debug)]
pub struct Tuple {
    pub bank: Bank,
    pub units: Virtual,
}

/// Consecutive units of one tuple. Units are numbered through the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Virtual {
    pub tuple: u32,
    pub first: u32,
    pub count: u16,
}

impl Virtual {
    pub fn units(self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.count)
    }

    /// Each unit by itself.
    pub fn singles(self) -> impl Iterator<Item = Self> {
        (self.first..self.first + u32::from(self.count)).map(move |first| Self { first, count: 1, ..self })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument<R> {
    Register(R),
    Inline(Inline),
    Literal(u32),
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// Defines the arguments.
    Enter,
    /// Goes once registers are allocated, or becomes a move.
    Copy,
    /// With a `destination` that is not whole, the last operand is the register whose other bits are kept.
    Compute {
        instruction: &'static Instruction,
        encoding: Encoding,
        destination: Part,
    },
    /// The operands are the address and, for a store, the data.
    Memory {
        instruction: &'static Instruction,
        offset: i32,
    },
    /// The head of a loop, by the position of its block in the skeleton.
    Label(usize),
    Jump {
        instruction: &'static Instruction,
        label: usize,
    },
    /// Waits until at most so many vector memory instructions are outstanding, or for everything.
    Wait(Option<u32>),
    /// Passes so many wait states.
    Idle(u32),
    /// The operands are the results.
    Return,
}

impl Action {
    /// The instruction that is issued, if any.
    pub fn instruction(self) -> Option<&'static Instruction> {
        match self {
            Self::Compute { instruction, .. } | Self::Memory { instruction, .. } | Self::Jump { instruction, .. } => {
                Some(instruction)
            }
            Self::Wait(_) => Some(Isa::get().required("s_waitcnt")),
            Self::Idle(_) => Some(Isa::get().required("s_nop")),
            Self::Return => Some(Isa::get().required("s_setpc_b64")),
            Self::Enter | Self::Copy | Self::Label(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Op<R> {
    pub action: Action,
    pub results: SmallVec<[R; 2]>,
    pub operands: SmallVec<[(Argument<R>, Modifiers); 4]>,
    /// The value of the plan that it computes.
    pub value: Option<u32>,
}

impl<R: Copy> Op<R> {
    pub fn new(action: Action, results: &[R], operands: &[Argument<R>]) -> Self {
        Self {
            action,
            results: results.into(),
            operands: operands.iter().map(|&operand| (operand, Modifiers::default())).collect(),
            value: None,
        }
    }

    pub fn copy(to: R, from: R) -> Self {
        Self::new(Action::Copy, &[to], &[Argument::Register(from)])
    }

    /// An instruction that code generation needs for itself, with no modifiers.
    pub fn compute(name: &str, encoding: Encoding, results: &[R], operands: &[Argument<R>]) -> Self {
        Self::new(
            Action::Compute { instruction: Isa::get().required(name), encoding, destination: Part::Whole },
            results,
            operands,
        )
    }

    /// The registers that it reads.
    pub fn reads(&self) -> impl Iterator<Item = R> {
        self.operands.iter().filter_map(|(operand, _)| match operand {
            Argument::Register(register) => Some(*register),
            _ => None,
        })
    }
}

/// A run of code that the wave enters only at the top.
///
/// A lane follows the edges of the IR, while the wave goes through every block in turn with some lanes switched off.
/// VGPRs are live along the former and SGPRs along the latter.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub ops: Vec<Op<Virtual>>,
    pub lane_predecessors: Vec<usize>,
    pub wave_predecessors: Vec<usize>,
    pub loop_depth: u32,
}

/// A function on virtual registers.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub blocks: Vec<Block>,
    pub tuples: Vec<Tuple>,
}

impl Code {
    pub fn unit_count(&self) -> usize {
        self.tuples.last().map_or(0, |last| last.units.units().end)
    }

    pub fn new_tuple(&mut self, bank: Bank, count: u16) -> Virtual {
        let units = Virtual { tuple: self.tuples.len() as u32, first: self.unit_count() as u32, count };
        self.tuples.push(Tuple { bank, units });
        units
    }

    pub fn new_mask(&mut self) -> Virtual {
        self.new_tuple(Bank::Mask, 2)
    }

    pub fn new_fixed(&mut self, register: Register) -> Virtual {
        self.new_tuple(Bank::Fixed(register), register.count)
    }

    pub fn new_scc(&mut self) -> Virtual {
        self.new_tuple(Bank::Scc, 1)
    }

    pub fn bank(&self, register: Virtual) -> Bank {
        self.tuples[register.tuple as usize].bank
    }
}
