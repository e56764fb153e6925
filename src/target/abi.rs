//! The calling convention of `llc` for functions that are not kernels.

use std::ops::Range;

use super::{File, Processor, Register, Space};
use crate::ir::{Attributes, CallingConvention, Function, Instruction, Module, TypeId, Value};
use crate::ops::{FloatMode, Type};
use crate::source::{Fault, Span};

/// Where the caller leaves the address to return to.
pub const RETURN_ADDRESS: Register = Register::scalar(30, 2);

/// The descriptor of scratch memory, which holds the stack. With architected scratch there is none.
pub const SCRATCH_DESCRIPTOR: Register = Register::scalar(0, 4);

/// The top of the stack, which grows upward. See [`Processor::stack_scale`] for what it counts.
pub const STACK_POINTER: Register = Register::scalar(32, 1);

/// The start of a function's frame, where it keeps one apart from the stack pointer.
pub const FRAME_POINTER: Register = Register::scalar(33, 1);

/// What the stack pointer is a multiple of at a call, in each lane's bytes.
pub const STACK_ALIGN: u32 = 16;

/// The most scratch memory that a lane can have on every processor, in bytes.
pub const MAX_STACK_BYTES: u32 = 131_056;

/// The SGPRs that have a plain number.
pub const SGPR_COUNT: u16 = 102;

/// v31 holds the work-item ids.
const ARGUMENT_VGPRS: Range<u16> = 0..31;
const RESULT_VGPRS: Range<u16> = 0..32;
const ARGUMENT_SGPRS: Range<u16> = 0..30;
/// Callees keep the AGPRs from this one up.
pub const FIRST_PRESERVED_AGPR: u16 = 32;

/// What a caller passes in fixed registers, unless the callee's attributes say that it does without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Implicit {
    /// The address of the dispatch packet.
    DispatchPointer,
    /// The address of the queue.
    QueuePointer,
    /// The address of the kernel's hidden arguments.
    ImplicitArgumentPointer,
    /// The number of the dispatch.
    DispatchId,
    /// The work-group's id along axis 0, 1 or 2.
    WorkGroupId(u8),
    /// The kernel's row in the tables through which callees find LDS.
    LdsKernelId,
    /// The work-item's id along axis 0, 1 or 2, in the ten bits from ten times the axis.
    WorkItemId(u8),
}

impl Implicit {
    /// All of them, in the order of their registers.
    pub const ALL: [Self; 11] = [
        Self::DispatchPointer,
        Self::QueuePointer,
        Self::ImplicitArgumentPointer,
        Self::DispatchId,
        Self::WorkGroupId(0),
        Self::WorkGroupId(1),
        Self::WorkGroupId(2),
        Self::LdsKernelId,
        Self::WorkItemId(0),
        Self::WorkItemId(1),
        Self::WorkItemId(2),
    ];

    /// Where a callee finds it.
    pub fn register(self) -> Register {
        match self {
            Self::DispatchPointer => Register::scalar(4, 2),
            Self::QueuePointer => Register::scalar(6, 2),
            Self::ImplicitArgumentPointer => Register::scalar(8, 2),
            Self::DispatchId => Register::scalar(10, 2),
            Self::WorkGroupId(axis) => Register::scalar(12 + u16::from(axis), 1),
            Self::LdsKernelId => Register::scalar(15, 1),
            Self::WorkItemId(_) => Register::vector(31, 1),
        }
    }

    /// The attributes that together say that a function does without it.
    pub fn absent_with(self) -> &'static [&'static str] {
        match self {
            Self::DispatchPointer => &["amdgpu-no-dispatch-ptr"],
            Self::QueuePointer => &["amdgpu-no-queue-ptr"],
            Self::ImplicitArgumentPointer => &["amdgpu-no-implicitarg-ptr"],
            Self::DispatchId => &["amdgpu-no-dispatch-id"],
            Self::WorkGroupId(0) => &["amdgpu-no-workgroup-id-x", "amdgpu-no-cluster-id-x"],
            Self::WorkGroupId(1) => &["amdgpu-no-workgroup-id-y", "amdgpu-no-cluster-id-y"],
            Self::WorkGroupId(_) => &["amdgpu-no-workgroup-id-z", "amdgpu-no-cluster-id-z"],
            Self::LdsKernelId => &["amdgpu-no-lds-kernel-id"],
            Self::WorkItemId(0) => &["amdgpu-no-workitem-id-x"],
            Self::WorkItemId(1) => &["amdgpu-no-workitem-id-y"],
            Self::WorkItemId(_) => &["amdgpu-no-workitem-id-z"],
        }
    }

    /// What the intrinsic with this base name reads.
    pub fn read_by(intrinsic: &str) -> Option<Self> {
        let name = intrinsic.strip_prefix("amdgcn.")?.replace('.', "-");
        Self::ALL.into_iter().find(|implicit| implicit.absent_with()[0].strip_prefix("amdgpu-no-") == Some(&name))
    }
}

impl Processor {
    /// The registers that describe the stack throughout a function, if there are any.
    pub fn scratch_descriptor(&self) -> Option<Register> {
        (!self.platform().architected_scratch).then_some(SCRATCH_DESCRIPTOR)
    }

    /// Whether a function can tell where LDS and the stack lie among flat addresses: by registers, or else from its
    /// hidden arguments. One that cannot has promised to need no such address.
    pub fn knows_apertures(&self, function: &Function) -> bool {
        self.platform().apertures
            || function.attributes.string(Implicit::ImplicitArgumentPointer.absent_with()[0]).is_none()
    }

    /// The instructions that reach the stack.
    pub fn stack_space(&self) -> Space {
        if self.platform().architected_scratch { Space::Scratch } else { Space::Stack }
    }

    /// What the stack pointer grows by for one byte of each lane.
    pub fn stack_scale(&self) -> u32 {
        if self.platform().architected_scratch { 1 } else { self.lanes }
    }

    /// Whether a function must leave a register as it found it.
    pub fn preserves(&self, file: File, number: u16) -> bool {
        is_preserved(file, number) && (file != File::Scalar || number >= 4 || self.scratch_descriptor().is_some())
    }
}

/// Where the trap handler takes the address of the queue, before gfx9.
pub const TRAP_QUEUE: Register = Register::scalar(0, 2);
/// The code with which `s_trap` aborts.
pub const ABORT: u32 = 2;

/// [`Processor::preserves`] where s0 to s3 describe the stack.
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
    /// Nothing: the piece is a `half`, and the register holds the same value as a `float`.
    Float,
    /// Nothing: the piece is a `bfloat`, in the upper half.
    Upper,
}

/// Where a piece travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// In one register.
    Register(Register),
    /// In the word at so many of each lane's bytes above the stack pointer at the call.
    Stack(u32),
}

impl Location {
    /// The register, unless it is on the stack. A result never is.
    pub fn register(self) -> Option<Register> {
        if let Self::Register(register) = self { Some(register) } else { None }
    }
}

/// The copy of a `byval` argument that the caller makes. The callee's parameter is its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackObject {
    /// How many of each lane's bytes lie between the stack pointer at the call and it.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// What `offset` is a multiple of.
    pub align: u32,
}

/// Up to 32 bits of a value, in the low bits of one register or word of the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The first bit of the field that it holds.
    pub at: u32,
    /// How many bits.
    pub width: u32,
    /// The register or word.
    pub location: Location,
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
    /// The fields of each parameter; none for one that is `byval`. One that is `byref` is a pointer like any other.
    pub parameters: Vec<Vec<Field>>,
    /// For each parameter, its copy if it is `byval`.
    pub by_value: Vec<Option<StackObject>>,
    /// The fields of the result; none if there is a `result_pointer`.
    pub result: Vec<Field>,
    /// For a result too large for registers: the VGPR with the private address at which the callee stores it.
    pub result_pointer: Option<Register>,
    /// How many of each lane's bytes the arguments take above the stack pointer. The callee's frame lies above them.
    pub stack_bytes: u32,
    /// The implicit arguments that it takes.
    pub implicit: Vec<Implicit>,
    /// The mode that its callers set.
    pub mode: FloatMode,
}

/// The attributes that apply at one place: those of a call, then those of its callee.
#[derive(Clone, Copy)]
struct Stated<'m>([Option<&'m Attributes>; 2]);

impl<'m> Stated<'m> {
    fn find<T>(self, read: impl Fn(&'m Attributes) -> Option<T>) -> Option<T> {
        self.0.into_iter().flatten().find_map(read)
    }

    fn has(self, name: &str) -> bool {
        self.0.into_iter().flatten().any(|attributes| attributes.has(name))
    }
}

/// What a definition or a call says of the function.
struct Prototype<'m> {
    convention: CallingConvention,
    variadic: bool,
    attributes: Stated<'m>,
    parameters: Vec<(TypeId, Stated<'m>, Span)>,
    result: (TypeId, Stated<'m>),
    span: Span,
}

impl Interface {
    /// The interface of a function. The fault names what is not supported.
    pub fn of(module: &Module, function: &Function, processor: &Processor) -> Result<Self, Fault> {
        let own = |attributes| Stated([Some(attributes), None]);
        let prototype = Prototype {
            convention: function.convention,
            variadic: function.variadic,
            attributes: own(&function.attributes),
            parameters: function.parameters.iter().map(|it| (it.ty, own(&it.attributes), it.span)).collect(),
            result: (function.return_type, own(&function.return_attributes)),
            span: function.symbol.span,
        };
        Self::lay_out(module, &prototype, float_mode(function)?, processor)
    }

    /// The interface that a direct or indirect call in `caller` assumes of its callee.
    pub fn of_call(
        module: &Module,
        caller: &Function,
        call: &Instruction,
        processor: &Processor,
    ) -> Result<Self, Fault> {
        let site = call.call().ok_or_else(|| call.span.fault("an instruction that is not a call"))?;
        let callee = module.callee(call).filter(|callee| callee.ty == site.ty);
        let parameter = |(at, (&argument, attributes)): (usize, (&Value, _))| {
            let declared = callee.and_then(|callee| callee.parameters.get(at)).map(|it| &it.attributes);
            (module.type_of(caller, argument), Stated([Some(attributes), declared]), call.span)
        };
        let prototype = Prototype {
            convention: site.convention,
            variadic: module.types().signature(site.ty).is_some_and(|signature| signature.variadic),
            attributes: Stated([Some(&site.attributes), callee.map(|callee| &callee.attributes)]),
            parameters: call.arguments().iter().zip(&site.argument_attributes).enumerate().map(parameter).collect(),
            result: (call.ty, Stated([Some(&site.return_attributes), callee.map(|it| &it.return_attributes)])),
            span: call.span,
        };
        Self::lay_out(module, &prototype, float_mode(caller)?, processor)
    }

    fn lay_out(module: &Module, prototype: &Prototype, mode: FloatMode, processor: &Processor) -> Result<Self, Fault> {
        let &Prototype { convention, span, .. } = prototype;
        if !matches!(convention, CallingConvention::C | CallingConvention::Fast | CallingConvention::Cold) {
            return Err(span.fault(format!("the `{convention}` calling convention")));
        }
        if prototype.variadic {
            return Err(span.fault("a variable number of arguments"));
        }
        let lacks = |name: &&str| prototype.attributes.find(|attributes| attributes.string(name)).is_none();
        let implicit: Vec<_> = Implicit::ALL.into_iter().filter(|it| it.absent_with().iter().any(lacks)).collect();
        let taken = implicit.iter().map(|it| it.register()).chain(processor.scratch_descriptor());
        let is_free = |register: &Register| !taken.clone().any(|it| it.overlaps(*register));
        let mut sgprs = ARGUMENT_SGPRS.map(|number| Register::scalar(number, 1)).filter(is_free);
        let mut vgprs = ARGUMENT_VGPRS.map(|number| Register::vector(number, 1));

        let mut results = RESULT_VGPRS.map(|number| Location::Register(Register::vector(number, 1)));
        let (ty, attributes) = prototype.result;
        let result = assign(module, processor, ty, attributes, span, || results.next())?;
        let result_pointer = if result.is_none() { vgprs.next() } else { None };

        let (mut parameters, mut by_value, mut stack_bytes) = (Vec::new(), Vec::new(), 0);
        for &(ty, attributes, span) in &prototype.parameters {
            if let Some(name) = ["inalloca", "preallocated", "swifterror"].into_iter().find(|it| attributes.has(it)) {
                return Err(span.fault(format!("a `{name}` argument")));
            }
            let too_large = || span.fault("arguments that take more stack than a lane can have");
            let mut push = |size: u64, align: u64| {
                let offset = u64::next_multiple_of(stack_bytes, align);
                stack_bytes = offset + size.next_multiple_of(4);
                (stack_bytes <= MAX_STACK_BYTES.into()).then_some(offset as u32)
            };
            if let Some(layout) = attributes.find(|it| it.ty("byval")).and_then(|ty| module.layout(ty)) {
                let stated = attributes.find(|it| it.number("alignstack")).or(attributes.find(|it| it.number("align")));
                let align = stated.unwrap_or(layout.align).clamp(4, 1 << 31);
                let offset = push(layout.size.max(1), align).ok_or_else(too_large)?;
                by_value.push(Some(StackObject { offset, size: layout.size as u32, align: align as u32 }));
                parameters.push(Vec::new());
                continue;
            }
            let inreg = attributes.has("inreg");
            let next = || {
                let register = inreg.then(|| sgprs.next()).flatten().or_else(|| vgprs.next());
                register.map(Location::Register).or_else(|| push(4, 4).map(Location::Stack))
            };
            parameters.push(assign(module, processor, ty, attributes, span, next)?.ok_or_else(too_large)?);
            by_value.push(None);
        }
        let (result, stack_bytes) = (result.unwrap_or_default(), stack_bytes as u32);
        Ok(Self { parameters, by_value, result, result_pointer, stack_bytes, implicit, mode })
    }
}

/// The fields of a value, unless the locations run out.
fn assign(
    module: &Module,
    processor: &Processor,
    ty: TypeId,
    attributes: Stated,
    span: Span,
    mut next_location: impl FnMut() -> Option<Location>,
) -> Result<Option<Vec<Field>>, Fault> {
    let extension = match (attributes.has("zeroext"), attributes.has("signext")) {
        (true, _) => Extension::Zero,
        (_, true) => Extension::Sign,
        _ => Extension::Unspecified,
    };
    let mut fields = Vec::new();
    let is_narrow = processor.traits.narrow;
    for field in module.field_types(ty).map_err(|cause| span.fault(cause))? {
        let ty = module.shape(field).map_err(|cause| span.fault(cause))?;
        let is_float =
            !is_narrow && ty.width() == 16 && module.types().float_kind(module.types().scalar(field)).is_some();
        // Lanes of 16 bits travel in pairs where they can be computed with, and any other starts a register of its own.
        let unit = if ty.width() == 16 && is_narrow { ty.bits() } else { ty.width() };
        let starts = (0..ty.bits()).step_by(unit as usize).flat_map(|lane| (lane..lane + unit).step_by(32));
        let piece = |at: u32| {
            let extension = match () {
                () if is_float => {
                    if ty.has_bfloat() {
                        Extension::Upper
                    } else {
                        Extension::Float
                    }
                }
                () if ty.lanes() == 1 => extension,
                () => Extension::Unspecified,
            };
            Some(Piece { at, width: (unit - at % unit).min(32), location: next_location()?, extension })
        };
        let Some(pieces) = starts.map(piece).collect() else { return Ok(None) };
        fields.push(Field { ty, pieces });
    }
    Ok(Some(fields))
}

/// The float mode that a function or kernel runs in. The fault names what is not supported.
pub fn float_mode(function: &Function) -> Result<FloatMode, Fault> {
    let (attributes, span) = (&function.attributes, function.symbol.span);
    if attributes.has("strictfp")
        || ["amdgpu-ieee", "amdgpu-dx10-clamp"].iter().any(|key| attributes.string(key) == Some("false"))
    {
        return Err(
            span.fault("a float environment other than the default (`strictfp`, `amdgpu-ieee` or `amdgpu-dx10-clamp`)")
        );
    }
    let flushes = |key| match attributes.string(key).or(attributes.string("denormal-fp-math")) {
        None | Some("" | "ieee" | "ieee,ieee") => Ok(false),
        Some("preserve-sign" | "preserve-sign,preserve-sign") => Ok(true),
        Some(other) => Err(span.fault(format!("the denormal mode {other:?}"))),
    };
    Ok(FloatMode { flush_f32: flushes("denormal-fp-math-f32")?, flush_f16_f64: flushes("denormal-fp-math")? })
}
