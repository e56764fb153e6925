//! The rules that need a whole function or module. The parser has already typed each instruction by itself.

mod annotations;
mod calls;
pub(super) mod flow;
mod symbols;

use super::{Function, Instruction, Module, Op};
use crate::source::{Fault, Span};

type Result<T = ()> = std::result::Result<T, Fault>;

/// Finds the first rule that a module breaks.
pub(super) fn check(module: &Module) -> Result {
    symbols::check(module)?;
    for function in module.functions() {
        annotations::check_header(module, function)?;
        calls::check_header(module, function)?;
    }
    for function in module.definitions() {
        flow::check(module, function)?;
        for instruction in &function.instructions {
            annotations::check_instruction(module, function, instruction)?;
            calls::check_instruction(module, function, instruction)?;
            check_stack_space(module, instruction)?;
        }
    }
    Ok(())
}

fn require(holds: bool, span: Span, message: &str) -> Result {
    if holds { Ok(()) } else { Err(span.fault(message)) }
}

/// Each operand of an instruction with its text.
fn operands(function: &Function, instruction: &Instruction) -> impl Iterator<Item = (super::Value, Span)> {
    instruction.operands.iter().enumerate().map(|(at, &value)| (value, function.operand_span(instruction, at)))
}

fn check_stack_space(module: &Module, instruction: &Instruction) -> Result {
    let misplaced = matches!(instruction.op, Op::Alloca { .. })
        && module.triple().is_some_and(|triple| triple.starts_with("amdgcn"))
        && module.types().address_space(instruction.ty) != Some(5);
    require(!misplaced, instruction.span, "an `alloca` for AMDGPU must be in `addrspace(5)`")
}
