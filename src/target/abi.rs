//! The calling convention of `llc` for functions that are not kernels.

use std::ops::Range;

use super::{File, Register};
use crate::ir::{Attributes, CallingConvention, Function, Module, TypeId};
use crate::ops::{FloatMode, Type};
use crate::source::{Fault, Span};

/// Where the caller leaves the address to return to.
pub const RETURN_ADDRESS: Register = Register::scalar(30, 2);

/// The descriptor of scratch memory, which holds the stack.
pub const SCRATCH_DESCRIPTOR: Register = Register::scalar(0, 4);

/// The top of the stack, which grows upward.
pub const STACK_POINTER: Register = Register::scalar(32, 1);

/// The VGPRs that `llc` keeps a plain function within, so that any kernel can call it.
pub const VGPR_BUDGET: u16 = 64;

/// The SGPRs that have a plain number.
pub const SGPR_COUNT: u16 = 102;

/// v31 holds the work-item ids.
const ARGUMENT_VGPRS: Range<u16> = 0..31;
const RESULT_VGPRS: Range<u16> = 0..32;
const ARGUMENT_SGPRS: Range<u16> = 4..30;

/// The SGPRs that a caller fills unless the callee has all of the attributes beside them.
const IMPLICIT_ARGUMENTS: [(Range<u16>, &[&str]); 8] = [
    (4..6, &["amdgpu-no-dispatch-ptr"]),
    (6..8, &["amdgpu-no-queue-ptr"]),
    (8..10, &["amdgpu-no-implicitarg-ptr"]),
    (10..12, &["amdgpu-no-dispatch-id"]),
    (12..13, &["amdgpu-no-workgroup-id-x", "amdgpu-no-cluster-id-x"]),
    (13..14, &["amdgpu-no-workgroup-id-y", "amdgpu-no-cluster-id-y"]),
    (14..15, &["amdgpu-no-workgroup-id-z", "amdgpu-no-cluster-id-z"]),
    (15..16, &["amdgpu-no-lds-kernel-id"]),
];

/// Whether a function must leave a register as it found it. s0 to s3 describe the stack.
pub fn is_preserved(file: File, number: u16) -> bool {
    match (file, number) {
        (File::Vector, _) => number >= 40 && number % 16 >= 8,
        (File::Scalar, 0..4 | 30..40 | 96..106) => true,
        (File::Scalar, 40..96) => number % 16 < 8,
        (File::Scalar, _) => Register::scalar(number, 1).overlaps(Register::EXEC),
    }
}

/// What a register holds above a piece of less than 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// Anything.
    Unspecified,
    /// Zeros.
    Zero,
    /// The sign.
    Sign,
}

/// Up to 32 bits of a value, in the low bits of one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The first bit of the field that it holds.
    pub at: u32,
    /// How many bits.
    pub width: u32,
    /// The register.
    pub register: Register,
    /// The rest of the register.
    pub extension: Extension,
}

/// A scalar or vector of an argument or a result, in the order of [`Module::fields`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its shape.
    pub ty: Type,
    /// Its pieces, lowest first.
    pub pieces: Vec<Piece>,
}

/// Where a function's arguments and result are, and the float mode that it runs in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    /// The fields of each parameter.
    pub parameters: Vec<Vec<Field>>,
    /// The fields of the result.
    pub result: Vec<Field>,
    /// The mode that its callers set.
    pub mode: FloatMode,
}

impl Interface {
    /// The interface of a function. The fault names what is not supported.
    pub fn of(module: &Module, function: &Function) -> Result<Self, Fault> {
        let (span, attributes) = (function.symbol.span, &function.attributes);
        if !matches!(function.convention, CallingConvention::C | CallingConvention::Fast | CallingConvention::Cold) {
            return Err(span.fault(format!("the `{}` calling convention", function.convention)));
        }
        if function.variadic {
            return Err(span.fault("a variable number of arguments"));
        }
        let is_implicit = |number: &u16| {
            let needed = |absent: &[&str]| absent.iter().any(|name| attributes.string(name).is_none());
            IMPLICIT_ARGUMENTS.iter().any(|(registers, absent)| registers.contains(number) && needed(absent))
        };
        let mut sgprs = ARGUMENT_SGPRS.filter(|number| !is_implicit(number)).map(|number| Register::scalar(number, 1));
        let mut vgprs = ARGUMENT_VGPRS.map(|number| Register::vector(number, 1));
        let mut parameters = Vec::with_capacity(function.parameters.len());
        for parameter in &function.parameters {
            let has = |name: &&str| parameter.attributes.has(name);
            if let Some(name) = ["byval", "byref", "inalloca", "preallocated", "swifterror"].into_iter().find(has) {
                return Err(parameter.span.fault(format!("a `{name}` argument")));
            }
            let inreg = has(&"inreg");
            let next = || inreg.then(|| sgprs.next()).flatten().or_else(|| vgprs.next());
            parameters.push(assign(module, parameter.ty, &parameter.attributes, parameter.span, "an argument", next)?);
        }
        let mut vgprs = RESULT_VGPRS.map(|number| Register::vector(number, 1));
        let result =
            assign(module, function.return_type, &function.return_attributes, span, "a result", || vgprs.next())?;
        Ok(Self { parameters, result, mode: float_mode(attributes, span)? })
    }
}

fn assign(
    module: &Module,
    ty: TypeId,
    attributes: &Attributes,
    span: Span,
    what: &str,
    mut next_register: impl FnMut() -> Option<Register>,
) -> Result<Vec<Field>, Fault> {
    let extension = match (attributes.has("zeroext"), attributes.has("signext")) {
        (true, _) => Extension::Zero,
        (_, true) => Extension::Sign,
        _ => Extension::Unspecified,
    };
    let mut fields = Vec::new();
    for ty in module.fields(ty).map_err(|cause| span.fault(cause))? {
        // Lanes of 16 bits travel in pairs, and any other lane starts a register of its own.
        let unit = if ty.width() == 16 { ty.bits() } else { ty.width() };
        let starts = (0..ty.bits()).step_by(unit as usize).flat_map(|lane| (lane..lane + unit).step_by(32));
        let piece = |at: u32| {
            let register = next_register().ok_or_else(|| span.fault(format!("{what} that is passed on the stack")))?;
            let extension = if ty.lanes() == 1 { extension } else { Extension::Unspecified };
            Ok(Piece { at, width: (unit - at % unit).min(32), register, extension })
        };
        fields.push(Field { ty, pieces: starts.map(piece).collect::<Result<_, Fault>>()? });
    }
    Ok(fields)
}

fn float_mode(attributes: &Attributes, span: Span) -> Result<FloatMode, Fault> {
    if attributes.has("strictfp") || attributes.string("amdgpu-ieee") == Some("false") {
        return Err(span.fault("a float environment other than the default (`strictfp` or `amdgpu-ieee`)"));
    }
    let flushes = |key| match attributes.string(key).or(attributes.string("denormal-fp-math")) {
        None | Some("" | "ieee" | "ieee,ieee") => Ok(false),
        Some("preserve-sign" | "preserve-sign,preserve-sign") => Ok(true),
        Some(other) => Err(span.fault(format!("the denormal mode {other:?}"))),
    };
    Ok(FloatMode { flush_f32: flushes("denormal-fp-math-f32")?, flush_f16_f64: flushes("denormal-fp-math")? })
}
