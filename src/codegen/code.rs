//! Machine code, first on virtual registers and then on physical ones.

use std::ops::Range;

use smallvec::SmallVec;

use crate::ir::GlobalId;
use crate::saturate::{Access, Addressing, Finish};
use crate::target::kernel::Input;
use crate::target::ordering::Waits;
use crate::target::{Encoding, Family, File, Inline, Instruction, Isa, Modifiers, Part, Processor, Register};

/// Where a virtual register must end up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    /// Any registers of a file.
    Any(File),
    /// VGPRs that are written with every lane active.
    WholeWave,
    /// The SGPRs of a lane mask, and VCC for preference.
    Mask,
    /// These registers.
    Fixed(Register),
    /// These registers, which are never allocated to anything else.
    Reserved(Register),
    /// SCC, which is not allocated.
    Scc,
    /// Where a register of a file is spilled: an AGPR or a word of the stack for a VGPR, and a lane of a VGPR for an SGPR.
    Slot(File),
}

impl Bank {
    /// The file that it is allocated from.
    pub fn file(self) -> Option<File> {
        match self {
            Self::Any(file) => Some(file),
            Self::WholeWave => Some(File::Vector),
            Self::Mask => Some(File::Scalar),
            Self::Fixed(register) => Some(register.file),
            Self::Reserved(_) | Self::Scc | Self::Slot(_) => None,
        }
    }

    /// The file whose values it holds, if it is allocated.
    pub fn holds(self) -> Option<File> {
        if let Self::Slot(file) = self { Some(file) } else { self.file() }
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
    /// One word of the distance from the program counter to a global, or to its entry in the global offset table.
    Distance {
        global: GlobalId,
        table: bool,
        upper: bool,
        /// The bytes of the waits that a hazard has put between `s_getpc_b64` and the sum.
        skipped: u8,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// Defines its results with no instruction: the arguments, or what may hold anything.
    Define,
    /// Goes once registers are allocated, or becomes a move, a spill or a reload.
    Copy,
    /// An operand beyond the instruction's own is the register whose other bits or lanes are kept.
    Compute {
        instruction: &'static Instruction,
        encoding: Encoding,
        destination: Part,
    },
    /// The operands are the parts of the address, then the data.
    Memory(Access, Addressing),
    /// Computes the address of a global, or with `true` that of its entry in the global offset table.
    Locate(GlobalId, bool),
    Label(usize),
    Jump {
        instruction: &'static Instruction,
        label: usize,
    },
    /// The first operand is the address, and the others and the results are in their fixed registers.
    Call(Option<GlobalId>),
    /// Becomes a wait for all that these counters have outstanding, if there is any.
    Drain(Waits),
    /// Waits until `vmcnt` and `lgkmcnt` are at most so much. With neither it waits for everything.
    Wait([Option<u8>; 2]),
    /// Waits for all stores, where they have a counter of their own.
    WaitForStores,
    /// Passes so many wait states.
    Idle(u32),
    /// The operands are the results.
    Return,
    /// Ends a kernel.
    End,
}

impl Action {
    /// The instruction that is issued, if any.
    pub fn instruction(self) -> Option<&'static Instruction> {
        let name = match self {
            Self::Compute { instruction, .. }
            | Self::Memory(Access { instruction, .. }, _)
            | Self::Jump { instruction, .. } => {
                return Some(instruction);
            }
            Self::Call(_) => "s_swappc_b64",
            Self::Wait(_) => "s_waitcnt",
            Self::WaitForStores => "s_waitcnt_vscnt",
            Self::Idle(_) => "s_nop",
            Self::Return => "s_setpc_b64",
            Self::End => "s_endpgm",
            Self::Define | Self::Copy | Self::Label(_) | Self::Drain(_) | Self::Locate(..) => return None,
        };
        Some(Isa::get().required(name))
    }

    pub fn is_load(self) -> bool {
        matches!(self, Self::Memory(access, _) if access.instruction.family == Family::Load)
    }

    /// Whether the op after it can run next.
    pub fn falls_through(self) -> bool {
        match self {
            Self::Jump { instruction, .. } => !instruction.operands.is_empty(),
            Self::Return | Self::End => false,
            _ => true,
        }
    }
}

/// Whether an op is one half of a dual instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Issue {
    Alone,
    First,
    Second,
}

#[derive(Debug)]
pub struct Op<R> {
    pub action: Action,
    pub results: SmallVec<[R; 2]>,
    pub operands: SmallVec<[(Argument<R>, Modifiers); 4]>,
    /// The value of the plan that it computes.
    pub value: Option<u32>,
    /// Its position in [`Code::effects`].
    pub effect: Option<u32>,
    /// Whether it runs with every lane active.
    pub whole_wave: bool,
    pub issue: Issue,
    pub finish: Finish,
}

/// A `SmallVec` is cloned item by item, which is slower than this.
impl<R: Copy> Clone for Op<R> {
    fn clone(&self) -> Self {
        Self { results: SmallVec::from_slice(&self.results), operands: SmallVec::from_slice(&self.operands), ..*self }
    }
}

impl<R: Copy> Op<R> {
    pub fn new(action: Action, results: &[R], operands: &[Argument<R>]) -> Self {
        Self {
            action,
            results: SmallVec::from_slice(results),
            operands: operands.iter().map(|&operand| (operand, Modifiers::default())).collect(),
            value: None,
            effect: None,
            whole_wave: false,
            issue: Issue::Alone,
            finish: Finish::AsItIs,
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

    pub fn scalar(name: &str, results: &[R], operands: &[Argument<R>]) -> Self {
        Self::compute(name, Encoding::Plain, results, operands)
    }

    /// The scalar instruction on 64 bits of this name, or its twin for a wave of 32 lanes.
    pub fn on_masks(processor: &Processor, name: &str, results: &[R], operands: &[Argument<R>]) -> Self {
        let instruction = processor.on_masks(name);
        Self::new(
            Action::Compute { instruction, encoding: Encoding::Plain, destination: Part::Whole },
            results,
            operands,
        )
    }

    pub fn jump(name: &str, label: usize, operands: &[Argument<R>]) -> Self {
        Self::new(Action::Jump { instruction: Isa::get().required(name), label }, &[], operands)
    }

    /// Whether its last operand is what its destination held.
    pub fn keeps_destination(&self) -> bool {
        matches!(self.action, Action::Compute { destination, .. } if destination != Part::Whole && self.finish == Finish::AsItIs)
            || matches!(self.action, Action::Compute { instruction, .. } if instruction.tied && self.operands.len() == instruction.operands.len())
            || matches!(self.action, Action::Compute { instruction, encoding: Encoding::Dpp(_), .. } if self.operands.len() > instruction.operands.len())
    }

    /// The amount of a shift that [reads past it](Processor::reads_past_amount).
    pub fn faulty_amount(&self, processor: &Processor) -> Option<R> {
        match (self.action, self.operands.first()?.0) {
            (Action::Compute { instruction, .. }, Argument::Register(amount)) => {
                processor.reads_past_amount(instruction).then_some(amount)
            }
            _ => None,
        }
    }

    /// The registers that it reads.
    pub fn reads(&self) -> impl Iterator<Item = R> {
        self.operands.iter().filter_map(|(operand, _)| match operand {
            Argument::Register(register) => Some(*register),
            _ => None,
        })
    }
}

pub fn integer<R>(value: i32) -> Argument<R> {
    if (-16..=64).contains(&value) {
        Argument::Inline(Inline::Integer(value as i8))
    } else {
        Argument::Literal(value as u32)
    }
}

/// What an op that comes from an effect must respect.
#[derive(Clone, Debug, Default)]
pub struct Duties {
    /// The effects that it stays behind.
    pub follows: SmallVec<[u32; 2]>,
    /// Whether it runs even if its results are not used.
    pub essential: bool,
    /// The operands that must be in certain registers, by position, and the registers of the results if they must.
    pub pinned_operands: Vec<(usize, Register)>,
    pub pinned_results: Vec<Register>,
}

/// A run of code that the wave enters only at the top.
///
/// A lane follows the edges of the IR, while the wave may go through other blocks in between with that lane switched
/// off. VGPRs are live along the former and SGPRs along the latter.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub ops: Vec<Op<Virtual>>,
    pub lane_predecessors: Vec<usize>,
    pub wave_predecessors: Vec<usize>,
    pub loop_depth: u32,
}

impl Block {
    /// A block in its place.
    pub fn with_ops(&self, ops: Vec<Op<Virtual>>) -> Self {
        let (lane_predecessors, wave_predecessors) = (self.lane_predecessors.clone(), self.wave_predecessors.clone());
        Self { ops, lane_predecessors, wave_predecessors, loop_depth: self.loop_depth }
    }
}

/// A function on virtual registers.
#[derive(Clone, Debug)]
pub struct Code {
    pub processor: &'static Processor,
    pub blocks: Vec<Block>,
    pub tuples: Vec<Tuple>,
    pub effects: Vec<Duties>,
    /// What a kernel is given, whose registers depend on which of them are used.
    pub inputs: Vec<(Input, Virtual)>,
    /// The tuples that the wave may read without having written them, for no lane. Each is dead before a block.
    pub scopes: hashbrown::HashMap<u32, usize>,
}

impl Code {
    pub fn new(processor: &'static Processor) -> Self {
        let (blocks, tuples, effects, inputs, scopes) = Default::default();
        Self { processor, blocks, tuples, effects, inputs, scopes }
    }

    /// The same registers and effects, for other blocks.
    pub fn without_blocks(&self) -> Self {
        let (tuples, effects, inputs) = (self.tuples.clone(), self.effects.clone(), self.inputs.clone());
        Self { processor: self.processor, blocks: Vec::new(), tuples, effects, inputs, scopes: self.scopes.clone() }
    }

    pub fn unit_count(&self) -> usize {
        self.tuples.last().map_or(0, |last| last.units.units().end)
    }

    /// For each unit, the file in whose numbered registers it will be.
    pub fn unit_files(&self) -> Vec<Option<File>> {
        let file = |tuple: &Tuple| tuple.bank.file().filter(|_| tuple.bank != Bank::Fixed(self.processor.vcc()));
        self.tuples.iter().flat_map(|tuple| std::iter::repeat_n(file(tuple), tuple.units.count.into())).collect()
    }

    pub fn new_tuple(&mut self, bank: Bank, count: u16) -> Virtual {
        let units = Virtual { tuple: self.tuples.len() as u32, first: self.unit_count() as u32, count };
        self.tuples.push(Tuple { bank, units });
        units
    }

    pub fn new_mask(&mut self) -> Virtual {
        self.new_tuple(Bank::Mask, self.processor.mask_words())
    }

    pub fn new_fixed(&mut self, register: Register) -> Virtual {
        self.new_tuple(Bank::Fixed(register), register.count)
    }

    pub fn new_reserved(&mut self, register: Register) -> Virtual {
        self.new_tuple(Bank::Reserved(register), register.count)
    }

    pub fn ops(&self) -> impl Iterator<Item = &Op<Virtual>> + Clone {
        self.blocks.iter().flat_map(|block| &block.ops)
    }

    /// The units as one operand, if they are consecutive and aligned in one tuple.
    pub fn in_a_row(&self, units: &[Virtual]) -> Option<Virtual> {
        let (count, tuple) = (units.iter().map(|unit| unit.count).sum(), self.tuples[units[0].tuple as usize]);
        let aligned =
            |file| ((units[0].first - tuple.units.first) as u16).is_multiple_of(self.processor.alignment(file, count));
        let consecutive = units.is_sorted_by(|a, b| a.tuple == b.tuple && a.first + 1 == b.first);
        (consecutive && tuple.bank.file().is_none_or(aligned)).then_some(Virtual { count, ..units[0] })
    }

    pub fn new_scc(&mut self) -> Virtual {
        self.new_tuple(Bank::Scc, 1)
    }

    pub fn bank(&self, register: Virtual) -> Bank {
        self.tuples[register.tuple as usize].bank
    }
}
