//! Attributes and metadata must suit the type of what they describe, since they become facts about its bits.

use super::{Result, operands, require};
use crate::ir::{Attribute, Attributes, Function, Instruction, Metadata, MetadataId, Module, Op, Type, TypeId};
use crate::source::Span;

/// The ways to pass a parameter, of which it can have one.
const PASSING: [&str; 6] = ["byval", "byref", "inalloca", "preallocated", "nest", "inreg"];

pub(super) fn check_header(module: &Module, function: &Function) -> Result {
    check_attributes(module, &function.return_attributes, function.return_type, function.symbol.span)?;
    function.parameters.iter().try_for_each(|each| check_attributes(module, &each.attributes, each.ty, each.span))
}

pub(super) fn check_instruction(module: &Module, function: &Function, instruction: &Instruction) -> Result {
    if let Some(call) = instruction.call() {
        check_attributes(module, &call.return_attributes, instruction.ty, instruction.span)?;
        for (attributes, (value, span)) in call.argument_attributes.iter().zip(operands(function, instruction).skip(1))
        {
            check_attributes(module, attributes, module.type_of(function, value), span)?;
        }
    }
    if let Some(node) = instruction.attachments.get("fpmath") {
        check_fpmath(module, instruction, node)?;
    }
    instruction.attachments.get("range").map_or(Ok(()), |node| check_range(module, instruction, node))
}

fn check_attributes(module: &Module, attributes: &Attributes, ty: TypeId, span: Span) -> Result {
    if attributes.iter().next().is_none() {
        return Ok(());
    }
    let types = module.types();
    for attribute in attributes.iter() {
        let Some(name) = attribute.keyword() else { continue };
        let suits = match (attribute, name) {
            (Attribute::Range(range), _) => types.int_width(ty) == Some(range.start.width()),
            (_, "nofpclass") => types.holds_only_floats(ty),
            (_, "zeroext" | "signext" | "noext" | "allocalign") => types.int_width(ty).is_some(),
            (_, "align") => types.address_space(ty).is_some(),
            (_, "noundef") => ty != TypeId::VOID,
            (_, "inreg" | "returned" | "immarg" | "alignstack" | "nofree" | "swiftself" | "swiftasync") => true,
            _ => matches!(types[ty], Type::Pointer(_)),
        };
        if !suits {
            return Err(span.fault(format!("this `{name}` does not apply to type `{}`", types.display(ty))));
        }
    }
    require(!(attributes.has("zeroext") && attributes.has("signext")), span, "`zeroext` and `signext` conflict")?;
    let mut passing = PASSING.iter().filter(|name| attributes.has(name));
    match (passing.next(), passing.next()) {
        (Some(first), Some(second)) => Err(span.fault(format!("`{first}` and `{second}` conflict"))),
        _ => Ok(()),
    }
}

fn constant_type(module: &Module, metadata: MetadataId) -> Option<TypeId> {
    match module[metadata] {
        Metadata::Constant(constant) => Some(module[constant].ty),
        _ => None,
    }
}

fn check_fpmath(module: &Module, instruction: &Instruction, node: MetadataId) -> Result {
    let span = instruction.span;
    require(module.types().holds_only_floats(instruction.ty), span, "`!fpmath` needs a floating-point result")?;
    let valid = matches!(module.tuple(node), &[ulps] if constant_type(module, ulps) == Some(TypeId::FLOAT))
        && module.fpmath(instruction).is_some_and(|ulps| ulps > 0.0 && ulps.is_finite());
    require(valid, span, "`!fpmath` must hold one positive `float`")
}

fn check_range(module: &Module, instruction: &Instruction, node: MetadataId) -> Result {
    let (span, bounds) = (instruction.span, module.tuple(node));
    let produces = matches!(instruction.op, Op::Load(_) | Op::Call(_) | Op::Invoke(_));
    require(produces, span, "`!range` applies only to a load or a call")?;
    let lane = module.types().scalar(instruction.ty);
    let is_bound =
        |&bound: &MetadataId| constant_type(module, bound) == Some(lane) && module.metadata_bits(bound).is_some();
    let paired = !bounds.is_empty() && bounds.len().is_multiple_of(2) && bounds.iter().all(is_bound);
    require(
        paired && matches!(module[lane], Type::Int(_)),
        span,
        "`!range` must hold pairs of the result's integer type",
    )?;
    require(module.ranges(instruction).all(|range| range.start != range.end), span, "a range must not be empty or full")
}
