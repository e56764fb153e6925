//! How a function is entered, and what has a known place: its frame, its arguments in memory, and LDS.

use crate::ir::{BlockId, CallingConvention, ConstantId, ConstantKind, Function, Instruction, Module, Op, Value};
use crate::saturate::divergence::Spread;
use crate::saturate::pointers::{Base, Pointer};
use crate::source::Fault;
use crate::target::LocalMemory;
use crate::target::Processor;
use crate::target::abi::{self, Interface, Piece};
use crate::target::kernel::Arguments;
use crate::target::{File, Register, space};

/// What the stack pointer is a multiple of at a call, in each lane's bytes.
pub const STACK_ALIGN: u64 = 16;

/// Where a function's arguments are.
pub enum Entry {
    Callee(Interface),
    Kernel(Arguments),
}

impl Entry {
    pub fn of(module: &Module, function: &Function, processor: &Processor) -> Result<Self, Fault> {
        match function.convention {
            CallingConvention::AmdgpuKernel => Ok(Self::Kernel(Arguments::of(module, function))),
            _ => Interface::of(module, function, processor).map(Self::Callee),
        }
    }

    /// The spread of each argument.
    pub fn spreads(&self) -> Vec<Spread> {
        let is_scalar = |piece: &Piece| piece.location.register().is_some_and(|found| found.file == File::Scalar);
        let spread = |fields: &Vec<abi::Field>| match fields.iter().flat_map(|field| &field.pieces).all(is_scalar) {
            true => Spread::Scalar,
            false => Spread::Divergent,
        };
        match self {
            Self::Callee(interface) => interface.parameters.iter().map(spread).collect(),
            Self::Kernel(arguments) => vec![Spread::Scalar; arguments.offsets.len()],
        }
    }
}

pub struct Frame {
    /// The pointers with a known place.
    pub placed: Vec<(Value, Pointer)>,
    /// What arguments and allocas take of each lane's stack.
    pub bytes: u32,
    pub base: Option<Register>,
}

/// Whether an instruction leaves the function for another.
pub fn is_real_call(module: &Module, instruction: &Instruction) -> bool {
    let is_assembly = |callee: ConstantId| matches!(module[callee].kind, ConstantKind::InlineAsm(_));
    instruction.call().is_some()
        && module.intrinsic(instruction).is_none()
        && !instruction.operands[0].as_constant().is_some_and(is_assembly)
}

/// Takes room at the end of a frame, and returns where it starts.
pub fn reserve(frame_bytes: &mut u32, size: u64, align: u64) -> Result<i64, String> {
    let start = u64::from(*frame_bytes).next_multiple_of(align.max(4));
    let end = start.checked_add(size.max(1)).filter(|&end| end <= abi::MAX_STACK_BYTES.into());
    let end = end.ok_or_else(|| format!("a frame of more than {} bytes", abi::MAX_STACK_BYTES))?;
    *frame_bytes = end.next_multiple_of(4) as u32;
    Ok(start as i64)
}

impl Frame {
    pub fn of(module: &Module, function: &Function, entry: &Entry, local: &LocalMemory) -> Result<Self, Fault> {
        let mut frame = Self { placed: Vec::new(), bytes: 0, base: None };
        for (at, parameter) in function.parameters.iter().enumerate() {
            let place = match entry {
                Entry::Callee(interface) => interface.by_value[at].map(|copy| (Base::Frame, copy.offset.into())),
                Entry::Kernel(arguments) => {
                    parameter.attributes.has("byref").then(|| (Base::Kernarg, arguments.offsets[at] as i64))
                }
            };
            frame.placed.extend(place.map(|(base, offset)| (Value::Argument(at as u32), Pointer::at(base, offset))));
        }
        if let Entry::Callee(interface) = entry {
            let calls = function.instructions.iter().any(|instruction| is_real_call(module, instruction));
            (frame.bytes, frame.base) =
                (interface.stack_bytes, Some(if calls { abi::FRAME_POINTER } else { abi::STACK_POINTER }));
        }
        for id in function.instruction_ids() {
            let instruction = &function[id];
            let place = match (&instruction.op, entry) {
                (Op::Alloca { .. }, _) => {
                    frame.alloca(module, instruction).map_err(|cause| instruction.span.fault(cause))?
                }
                (Op::Call(_), Entry::Kernel(arguments)) => match module.intrinsic(instruction) {
                    Some("amdgcn.kernarg.segment.ptr") => Some(Pointer::at(Base::Kernarg, 0)),
                    Some("amdgcn.implicitarg.ptr") => {
                        Some(Pointer::at(Base::Kernarg, arguments.implicit_offset as i64))
                    }
                    _ => None,
                },
                _ => None,
            };
            frame.placed.extend(place.map(|place| (Value::Instruction(id), place)));
            for constant in instruction.operands.iter().filter_map(|operand| operand.as_constant()) {
                if let ConstantKind::Global(global) = module[constant].kind {
                    let place = local.address(function, global).map(|address| Pointer::at(Base::Zero, address.into()));
                    frame.placed.extend(place.map(|place| (Value::Constant(constant), place)));
                }
            }
        }
        Ok(frame)
    }

    fn alloca(&mut self, module: &Module, alloca: &Instruction) -> Result<Option<Pointer>, String> {
        let Op::Alloca { allocated, align } = alloca.op else { return Ok(None) };
        if module.types().address_space(alloca.ty) != Some(space::PRIVATE) {
            return Ok(None);
        }
        let count = alloca.operands.first().map_or(Some(1), |&count| module.scalar_bits(count)?.to_u128());
        let count = count.filter(|_| alloca.block == BlockId::ENTRY).ok_or("a dynamic `alloca`")?;
        let size = module.layout(allocated).map_or(0, |layout| layout.size);
        let size = size.saturating_mul(count.try_into().unwrap_or(u64::MAX));
        Ok(Some(match self.base {
            Some(_) if align > STACK_ALIGN => {
                let start = reserve(&mut self.bytes, size.saturating_add(align - STACK_ALIGN), STACK_ALIGN)?;
                Pointer::at(Base::Realigned { start: start as u32, align: align as u32 }, 0)
            }
            _ => Pointer::at(Base::Frame, reserve(&mut self.bytes, size, align)?),
        }))
    }
}
