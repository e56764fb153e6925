//! Calling conventions, intrinsics and inline assembly.

use super::{Result, operands, require};
use crate::ir::intrinsic::{self, Pattern};
use crate::ir::{
    Call, CallingConvention, ConstantKind, Function, Global, InlineAsm, Instruction, Module, Type, TypeId,
    UPGRADE_LINE, Value,
};

pub(super) fn check_header(module: &Module, function: &Function) -> Result {
    let span = function.symbol.span;
    if function.convention == CallingConvention::AmdgpuKernel {
        require(function.return_type == TypeId::VOID, span, "a kernel must return `void`")?;
        for parameter in &function.parameters {
            let on_stack = parameter.attributes.has("byval") || parameter.attributes.has("sret");
            require(!on_stack, parameter.span, "a kernel cannot have a `byval` or `sret` parameter")?;
        }
    }
    if function.variadic {
        let fixed = [CallingConvention::AmdgpuKernel, CallingConvention::Fast, CallingConvention::Cold];
        require(!fixed.contains(&function.convention), span, "this calling convention does not allow `...`")?;
    }
    if function.intrinsic().is_some() {
        return require(function.is_declaration(), span, "an intrinsic cannot have a body");
    }
    let types = function.parameters.iter().map(|parameter| parameter.ty).chain([function.return_type]);
    for ty in types {
        if matches!(ty, TypeId::METADATA | TypeId::TOKEN) {
            return Err(span.fault(format!("only an intrinsic may take or return `{}`", module.display_type(ty))));
        }
    }
    Ok(())
}

pub(super) fn check_instruction(module: &Module, function: &Function, instruction: &Instruction) -> Result {
    let call = instruction.call();
    for (value, span) in operands(function, instruction).skip(call.iter().len()) {
        require(!is_intrinsic(module, value), span, "an intrinsic has no address: it can only be called")?;
    }
    let Some(call) = call else { return Ok(()) };
    require(call.convention != CallingConvention::AmdgpuKernel, instruction.span, "a kernel cannot be called")?;
    if let Some(callee) = module.callee(instruction).filter(|callee| callee.intrinsic().is_some()) {
        return check_intrinsic_call(module, function, instruction, call, callee);
    }
    match instruction.operands[0].as_constant().map(|callee| &module[callee].kind) {
        Some(ConstantKind::InlineAsm(asm)) => check_inline_asm(module, instruction, asm),
        _ => Ok(()),
    }
}

fn is_intrinsic(module: &Module, value: Value) -> bool {
    let Some(ConstantKind::Global(id)) = value.as_constant().map(|id| &module[id].kind) else { return false };
    matches!(module.global(*id), Global::Function(function) if function.intrinsic().is_some())
}

fn check_intrinsic_call(
    module: &Module,
    function: &Function,
    instruction: &Instruction,
    call: &Call,
    callee: &Function,
) -> Result {
    let (name, base, types) = (callee.name(), callee.intrinsic().unwrap_or_default(), module.types());
    let (span, ty) = (function.operand_span(instruction, 0), types.display(call.ty));
    if call.ty != callee.ty {
        return Err(
            span.fault(format!("`@{name}` is declared as `{}`, but called as `{ty}`", types.display(callee.ty)))
        );
    }
    let signature = types.signature(call.ty).expect("a call is given a function type");
    let patterns = intrinsic::parameters(base, signature, types).map_err(|_| {
        span.fault(format!("the intrinsic `llvm.{base}` has no signature `{ty}`")).with_help(UPGRADE_LINE)
    })?;
    let whole_byte_pairs = types.int_width(instruction.ty).is_some_and(|width| width % 16 == 0);
    require(base != "bswap" || whole_byte_pairs, span, "`llvm.bswap` needs an even number of bytes")?;
    for (at, (parameter, (value, span))) in
        callee.parameters.iter().zip(operands(function, instruction).skip(1)).enumerate()
    {
        let immediate = matches!(patterns.get(at), Some(Pattern::Immediate(_))) || parameter.attributes.has("immarg");
        require(!immediate || module.scalar_bits(value).is_some(), span, "this argument must be a constant number")?;
        if let Some(Pattern::Choice(words)) = patterns.get(at)
            && !words.split(' ').any(|word| Some(word) == module.metadata_string(value))
        {
            return Err(span.fault(format!("this argument must be one of: {words}")));
        }
    }
    Ok(())
}

/// The constraints must name as many outputs and inputs as the call has.
fn check_inline_asm(module: &Module, call: &Instruction, asm: &InlineAsm) -> Result {
    let (mut outputs, mut inputs) = (0, 0);
    for constraint in asm.constraints.split_terminator(',') {
        let code = constraint.trim_start_matches(['~', '!', '=', '*', '&', '%']);
        if code.is_empty() || code.rfind('{') > code.rfind('}') {
            return Err(call.span.fault(format!("malformed constraint `{}`", constraint.escape_debug())));
        }
        match constraint.as_bytes() {
            [b'~' | b'!', ..] => {}
            [b'=', b'*', ..] => inputs += 1,
            [b'=', ..] => outputs += 1,
            _ => inputs += 1,
        }
    }
    let results = match &module[call.ty] {
        Type::Void => 0,
        Type::Struct { fields, .. } => fields.len(),
        _ => 1,
    };
    if (outputs, inputs) == (results, call.arguments().len()) {
        return Ok(());
    }
    Err(call.span.fault(format!("the call does not match its constraints (outputs: {outputs}, inputs: {inputs})")))
}
