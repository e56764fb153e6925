//! From the text of an instruction to its entry in `isa/`, with every operand in place.

mod constant;
mod dual;
mod lanes;
mod memory;
mod modes;
mod names;
mod operands;
pub mod syntax;
mod vector;

use smallvec::SmallVec;

pub use self::dual::SEPARATOR;
pub use self::lanes::Permutation;
pub use self::memory::Addressing;
use self::names::Form;
pub use self::names::Names;
pub use self::operands::{Operand, Place};
use self::syntax::{Atom, Line, Options, Written};
use super::assembly::Scope;
use super::assembly::text::split_name;
use super::output::{Clamp, Placement};
use super::waits::Counts;
use crate::ops::{Bits, Op};
use crate::target::{Access, Dpp, Encoding, Family, File, Instruction, Origin, Part, Processor, Register};

/// What `s_set_gpr_idx_on` can make relative, by the bits of its mask.
const INDEXED: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];

/// What an instruction does with its meaning.
#[derive(Clone, Debug)]
pub enum Action {
    Vector(Placement, Option<Clamp>),
    Dpp(Dpp, Placement),
    Permute(Permutation),
    Scalar,
    SaveExec,
    FirstLane,
    ReadLane,
    WriteLane,
    Swap,
    /// Whether f32, and whether f16 and f64, are flushed from here on, where that is set.
    SetMode([Option<bool>; 2]),
    /// Which operands of the vector instructions that follow are relative to its own: a mask of [`INDEXED`].
    SetIndex(u8),
    /// A copy with M0 added to the registers that a mask of [`INDEXED`] names.
    Relative(u8),
    Branch(String),
    /// To the address in its operand.
    Jump,
    Call,
    End,
    Trap,
    Barrier,
    Memory(Addressing),
    Wait(Counts),
    /// A hint with this operand.
    Hint(u16),
    /// So many wait states.
    Nop(u32),
    /// Nothing that can be seen in registers or memory.
    Unseen,
}

#[derive(Clone, Debug)]
pub struct Decoded {
    /// The entry, and the registers that it touches.
    pub access: Access,
    pub action: Action,
    /// One for each of the entry's but those that are in memory.
    pub operands: SmallVec<[Operand; Op::MAX_OPERANDS]>,
    /// One for each of the entry's; none for a branch, or for an atomic that returns nothing.
    pub results: SmallVec<[Place; 2]>,
    /// Its size. That of a pair goes with the first.
    pub bytes: u32,
}

impl Decoded {
    /// Decodes an instruction whose literal would be at the scope's place, and after which comes the address `next`.
    /// Of a pair it is the one that runs first, or if `is_second` the other. The error completes a sentence about it.
    pub fn new(text: &str, is_second: bool, names: &Names, scope: Scope, next: u64) -> Result<Self, String> {
        let decode = |text: &str, is_dual| Self::single(text.trim(), is_dual, names, scope, next);
        let Some((first, second)) = text.split_once(SEPARATOR) else { return decode(text, false) };
        let [first, second] = dual::in_sequence(names.processor, [decode(first, true)?, decode(second, true)?])?;
        let bytes = 4 + first.bytes.max(second.bytes);
        Ok(if is_second { Self { bytes: 0, ..second } } else { Self { bytes, ..first } })
    }

    fn single(text: &str, is_dual: bool, names: &Names, scope: Scope, next: u64) -> Result<Self, String> {
        let processor = names.processor;
        let unknown = || format!("is not an instruction that is known for {}", processor.name);
        let (mnemonic, rest) = split_name(text).ok_or_else(unknown)?;
        let (plain, form) = names.find(mnemonic).filter(|(_, form)| form.is_dual == is_dual).ok_or_else(unknown)?;
        let Line { operands: written, mut options } = Line::parse(rest)?;
        let instruction = names.twin(plain, &mut options).ok_or_else(unknown)?;

        // The assembler takes a short encoding with its VCC left out.
        let ports = instruction.results.iter().chain(&instruction.operands);
        let implied_vcc = processor.family(instruction).has_short_encoding()
            && form.encoding != Some(Encoding::Long)
            && written.len() == ports.filter(|port| !port.is_bit()).count();
        let mut decoder = Decoder {
            processor,
            instruction,
            form,
            written: written.into_iter(),
            options,
            implied_vcc,
            scope,
            operands: SmallVec::new(),
            results: SmallVec::new(),
            result_half: None,
            read_halves: SmallVec::new(),
        };
        let action = decoder.action(next)?;
        if form.is_dpp && !matches!(action, Action::Dpp(..)) {
            return Err("has no DPP control".to_owned());
        }
        decoder.finish(action)
    }
}

struct Decoder<'t> {
    processor: &'static Processor,
    instruction: &'static Instruction,
    form: Form,
    written: std::vec::IntoIter<Written<'t>>,
    options: Options<'t>,
    implied_vcc: bool,
    scope: Scope<'t>,
    operands: SmallVec<[Operand; Op::MAX_OPERANDS]>,
    results: SmallVec<[Place; 2]>,
    /// The half that the first result's name has.
    result_half: Option<u8>,
    read_halves: SmallVec<[(Register, u8); 2]>,
}

impl Decoder<'_> {
    fn action(&mut self, next: u64) -> Result<Action, String> {
        let instruction = self.instruction;
        let next = Place::Constant(Bits::new(64, next.into()), Origin::Inline);
        let scalar = |decoder: &mut Self, supplied, action| {
            decoder.read_results(File::Scalar)?;
            decoder.read_operands(supplied)?;
            decoder.check_encoding(&[Encoding::Plain], Part::Whole).map(|()| action)
        };
        match instruction.family {
            Family::Vop1 | Family::Vop2 | Family::Vopc | Family::Vop3 | Family::Vop3p => self.vector(),
            Family::Mixed => self.mixed(),
            Family::CountLanes => self.count_lanes(),
            Family::PermuteRows => self.permute_rows(),
            Family::AccumulatorMove => self.accumulator_move(),
            Family::Hint => self.hint(),
            Family::Load | Family::Store | Family::Atomic => self.memory().map(Action::Memory),
            Family::Permute => self.permute(),
            Family::Salu | Family::MaskLogic => scalar(self, None, Action::Scalar),
            Family::RelativeSource | Family::RelativeDestination => {
                self.read_results(if instruction.name.starts_with("v_") { File::Vector } else { File::Scalar })?;
                self.read_operands(None)?;
                Ok(Action::Relative(if instruction.family == Family::RelativeSource { 0b0001 } else { 0b1000 }))
            }
            Family::SaveExec => scalar(self, None, Action::SaveExec),
            Family::Return => scalar(self, None, Action::Jump),
            Family::Call => scalar(self, Some(next), Action::Call),
            Family::GetPc => scalar(self, Some(next), Action::Scalar),
            Family::Clock if instruction.literal.is_some() => self.question(),
            Family::Clock => scalar(self, Some(Place::Garbage), Action::Scalar),
            Family::GetMode => {
                self.options.take("hwreg").ok_or("needs `hwreg(…)`")?;
                scalar(self, Some(Place::Garbage), Action::Scalar)
            }
            Family::SetMode => self.set_mode(),
            Family::SetIndex => self.set_index(),
            Family::End => Ok(Action::End),
            Family::Barrier => Ok(Action::Barrier),
            Family::Cache => {
                self.skip_cache_bits();
                Ok(Action::Unseen)
            }
            Family::Signal => self.signal(),
            Family::Nop => Ok(Action::Nop(self.immediate(0..16)? as u32 + 1)),
            Family::Wait => self.wait(),
            Family::Swap => {
                self.read_results(File::Vector)?;
                self.read_vgprs(instruction.operands[0]).map(|()| Action::Swap)
            }
            Family::ReadLane => {
                self.read_results(File::Scalar)?;
                self.read_operands(None).map(|()| Action::ReadLane)
            }
            Family::WriteLane => {
                self.read_results(File::Vector)?;
                self.read_operands(None).map(|()| Action::WriteLane)
            }
            Family::FirstLane => {
                self.read_results(File::Scalar)?;
                self.read_vgprs(instruction.operands[0]).map(|()| Action::FirstLane)
            }
            Family::Branch => {
                self.read_operands(None)?;
                let Atom::Name(label) = self.next()?.atom else { return Err("needs a label".to_owned()) };
                Ok(Action::Branch(label.to_owned()))
            }
        }
    }

    fn finish(self, action: Action) -> Result<Decoded, String> {
        let Self {
            processor, instruction, form, written, options, operands, results, result_half, read_halves, ..
        } = self;
        if let Some(name) = options.names().next() {
            return Err(format!("has the option `{name}`, which is not known there"));
        }
        if written.len() > 0 {
            return Err("has too many operands".to_owned());
        }
        let has_literal = operands.iter().any(|it| matches!(it.place, Place::Constant(_, Origin::Literal(_))));
        // The controls of DPP take a word, as a literal does.
        let bytes = processor.bytes(instruction, form.encoding, has_literal || form.is_dpp);
        let mut decoded = Decoded { bytes, ..Decoded::assemble(instruction, action, operands, results) };
        (decoded.access.written_half, decoded.access.read_halves) = (result_half, read_halves);
        check_registers(processor, &decoded.access).map(|()| decoded)
    }
}

/// Refuses registers that the processor lacks, or that the instruction cannot have there.
fn check_registers(processor: &Processor, access: &Access) -> Result<(), String> {
    let Access { instruction, reads, writes, .. } = access;
    let takes_agprs = instruction.family == Family::AccumulatorMove || instruction.family.is_memory();
    let is_wrong = |register: &&Register| match register.file {
        file if !register.first.is_multiple_of(processor.alignment(file, register.count)) => true,
        File::Vector => register.is_accumulator() && !(takes_agprs && processor.has_feature("agprs")),
        File::Scalar => {
            register.first < Register::VCC.first && register.numbers().end > processor.platform().numbered_sgprs
        }
    };
    if let Some(register) = reads.iter().chain(writes).find(is_wrong) {
        return Err(format!("cannot have {register} on {}", processor.name));
    }
    // `llc` lets the result lie on an addend's upper word where the upper word of the sum is not wanted.
    let lowest = |register: &Register| Register { count: 1, ..*register };
    let is_shared = || writes.first().is_some_and(|&result| reads.iter().any(|read| lowest(read).overlaps(result)));
    if instruction.family.is_vector_alu() && processor.needs_distinct_result(instruction) && is_shared() {
        return Err(format!("cannot write a register that it reads on {}", processor.name));
    }
    Ok(())
}

impl Decoded {
    fn assemble(
        instruction: &'static Instruction,
        action: Action,
        operands: SmallVec<[Operand; Op::MAX_OPERANDS]>,
        results: SmallVec<[Place; 2]>,
    ) -> Self {
        let mut access = Access::new(instruction, [], results.iter().filter_map(Place::register));
        if let Action::Memory(addressing) = &action {
            access.reads.extend(addressing.registers());
        }
        access.reads.extend(operands.iter().filter_map(|operand| operand.place.register()));
        match action {
            Action::Swap => {
                access.reads.push(access.writes[0]);
                access.writes.push(access.reads[0]);
            }
            Action::Dpp(..) => access.dpp = true,
            // `llc` does not count `v_fma_mixhi_f16`, nor `op_sel` for the lower half.
            Action::Vector(Placement { part, .. }, _) if instruction.family != Family::Mixed => {
                access.partial = part != Part::Whole && (part != Part::Half(0) || !instruction.op_sel);
            }
            Action::Hint(immediate) => access.immediate = Some(immediate),
            Action::Wait(counts) => access.immediate = counts.waits_for_exports().then_some(0),
            Action::ReadLane | Action::WriteLane => access.lane_select = operands[1].place.register(),
            _ => {}
        }
        Self { access, action, operands, results, bytes: 0 }
    }

    /// The instruction with `index` added to the registers of a file that a mask of [`INDEXED`] names.
    pub fn indexed(&self, indexed_file: File, mask: u8, index: u16) -> Self {
        let Self { mut operands, mut results, action, .. } = self.clone();
        let sources = operands.iter_mut().map(|operand| &mut operand.place).take(3).zip(0..);
        for (place, bit) in sources.chain(results.iter_mut().zip([3])) {
            if let Place::Register(Register { file, first, .. }) = place
                && *file == indexed_file
                && mask >> bit & 1 == 1
            {
                *first += index;
            }
        }
        Self::assemble(self.access.instruction, action, operands, results)
    }
}
