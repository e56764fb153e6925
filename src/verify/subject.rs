//! A function or a kernel together with its code.

use std::ops::Range;

use fastrand::Rng;

use super::dispatch::{Dispatch, Item};
use super::emulator::{self, Assembly, Code, Conditions, Halt, Kernel, KernelArgument, Observed};
use super::grid::Grids;
use super::interpreter::{Globals, UNSIZED_LOCAL_BYTES};
use super::memory::{Address, Block, Contents, KERNEL_ARGUMENTS, LOCAL_BYTES, Region};
use super::reach::Reach;
use super::value::Shape;
use crate::ir::{CallingConvention, Function, Module, Parameter, Type};
use crate::ops::{Bits, FloatMode};
use crate::target::abi::{self, Interface};
use crate::target::kernel::code_object_version;
use crate::target::{Processor, space};

/// The most bytes of a `byref` argument of a kernel.
const MAX_BY_REFERENCE: u64 = 1 << 16;

/// How the code is started.
pub(super) enum Entry<'a> {
    Call(Interface),
    Launch(Kernel<'a>),
}

pub(super) struct Subject<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub processor: &'static Processor,
    pub reach: Reach<'a>,
    pub grids: Grids,
    pub mode: FloatMode,
    pub entry: Entry<'a>,
    pub parameters: Vec<Shape>,
    pub result: Shape,
    pub code: Code<'a>,
    has_unsized_local: bool,
}

impl<'a> Subject<'a> {
    /// Returns the addresses of the globals too. The error says what is not supported.
    pub fn new(
        module: &'a Module,
        function: &'a Function,
        assembly: &'a Assembly,
        processor: &'static Processor,
    ) -> Result<(Self, Globals<'a>), String> {
        if function.is_declaration() || function.intrinsic().is_some() {
            return Err("the IR only declares the function".to_owned());
        }
        let unsupported = |what| format!("{what} is not supported");
        let shape = |ty| Shape::of(module, ty).map_err(unsupported);
        let is_kernel = function.convention == CallingConvention::AmdgpuKernel;
        let interface = (!is_kernel).then(|| Interface::of(module, function, processor)).transpose();
        let interface = interface.map_err(|fault| unsupported(fault.message))?;
        if function.parameters.iter().any(|it| by_reference(module, it).is_some_and(|size| size > MAX_BY_REFERENCE)) {
            return Err(unsupported(format!("a `byref` argument of more than {MAX_BY_REFERENCE} bytes")));
        }
        let reach = Reach::new(module, function);
        let globals = Globals::new(module, &reach, assembly, is_kernel);
        let callees = reach.definitions().skip(1).map(Function::name);
        let subject = Self {
            module,
            function,
            processor,
            grids: Grids::new(module, &reach),
            mode: abi::float_mode(function).map_err(|fault| unsupported(fault.message))?,
            parameters: function.parameters.iter().map(|parameter| shape(parameter.ty)).collect::<Result<_, _>>()?,
            result: shape(function.return_type)?,
            code: Code::new(assembly, processor, function.name(), callees, globals.externals.clone())?,
            entry: interface.map_or_else(
                || Kernel::new(assembly, processor, function.name()).map(Entry::Launch),
                |it| Ok(Entry::Call(it)),
            )?,
            reach,
            has_unsized_local: globals.has_unsized_local,
        };
        Ok((subject, globals))
    }

    /// Whether a parameter has a `half` that travels as a `float`, which does not keep the bits of a NaN.
    pub fn passes_as_float(&self, parameter: usize) -> bool {
        matches!(&self.entry, Entry::Call(interface) if has_half_as_float(&interface.parameters[parameter]))
    }

    /// The same of the result.
    pub fn returns_as_float(&self) -> bool {
        matches!(&self.entry, Entry::Call(interface) if has_half_as_float(&interface.result))
    }

    /// Gives a dispatch its room for arguments and in LDS. Returns the part of LDS that pointer arguments may lead into.
    pub fn furnish(&self, dispatch: &mut Dispatch) -> Range<u64> {
        let Entry::Launch(kernel) = &self.entry else { return 0..LOCAL_BYTES };
        let fixed = kernel.fixed_local_bytes().min(LOCAL_BYTES);
        let takes_local =
            self.function.parameters.iter().any(|it| self.module.types().address_space(it.ty) == Some(space::LOCAL));
        dispatch.argument_bytes = self.argument_places().last().map_or(0, |place| place.end);
        dispatch.unsized_local_bytes = if self.has_unsized_local { UNSIZED_LOCAL_BYTES } else { 0 };
        dispatch.dynamic_local_bytes =
            if takes_local { LOCAL_BYTES - fixed } else { 0 }.max(dispatch.unsized_local_bytes);
        fixed + dispatch.unsized_local_bytes..fixed + dispatch.dynamic_local_bytes
    }

    /// Where the IR has each of a kernel's arguments in their segment.
    fn argument_places(&self) -> impl Iterator<Item = Range<u64>> {
        self.function.parameters.iter().scan(0, |end: &mut u64, parameter| {
            let referred = parameter.attributes.ty("byref");
            let (size, natural) =
                self.module.layout(referred.unwrap_or(parameter.ty)).map_or((0, 1), |it| (it.size, it.align));
            let start = end.next_multiple_of(
                referred.and(parameter.attributes.number("align")).unwrap_or(natural).min(MAX_BY_REFERENCE),
            );
            *end = start + size;
            Some(start..*end)
        })
    }

    /// What the host passes. For a `byref` parameter, the argument is a pointer to the value.
    fn kernel_arguments(&self, arguments: &[Bits], memory: &dyn Contents) -> Vec<KernelArgument> {
        let pass = |((parameter, shape), bits): ((&Parameter, &Shape), &Bits)| {
            let start = Address { region: Region::Global, offset: bits.low_u64() };
            match (by_reference(self.module, parameter), &self.module[parameter.ty]) {
                (Some(size), _) => KernelArgument {
                    bytes: (0..size).map(|at| memory.byte(start.plus(at))).collect(),
                    kinds: &["by_value"],
                },
                (None, Type::Pointer(space::LOCAL)) => {
                    KernelArgument { bytes: shape.image(bits), kinds: &["dynamic_shared_pointer"] }
                }
                (None, Type::Pointer(_)) => KernelArgument {
                    bytes: shape.image(bits),
                    kinds: &["global_buffer", "image", "sampler", "pipe", "queue"],
                },
                _ => KernelArgument { bytes: shape.image(bits), kinds: &["by_value", "sampler"] },
            }
        };
        self.function.parameters.iter().zip(&self.parameters).zip(arguments).map(pass).collect()
    }

    /// What the runtime has prepared for a launch, as the IR sees it, and the values of the parameters.
    pub fn stage(&self, dispatch: &Dispatch, arguments: &[Bits], memory: &dyn Contents) -> (Vec<Block>, Vec<Bits>) {
        let (mut block, mut values) = (Block::new(KERNEL_ARGUMENTS, dispatch.argument_bytes), arguments.to_vec());
        for (at, (place, argument)) in self.argument_places().zip(self.kernel_arguments(arguments, memory)).enumerate()
        {
            block.copy(place.start, &argument.bytes);
            if self.function.parameters[at].attributes.has("byref") {
                values[at] = Bits::new(values[at].width(), (KERNEL_ARGUMENTS + place.start).into());
            }
        }
        (self.runtime_blocks(dispatch).into_iter().chain([block]).collect(), values)
    }

    /// The dispatch packet and the hidden arguments. Before code object version 5 these have another layout.
    pub fn runtime_blocks(&self, dispatch: &Dispatch) -> Vec<Block> {
        let is_known = code_object_version(self.module) >= 5;
        is_known.then(|| dispatch.hidden_block()).into_iter().chain([dispatch.packet()]).collect()
    }

    /// Emulates the code: a call in the lanes of `items`, or a launch with the arguments of the first.
    pub fn emulate<'c>(&self, conditions: Conditions<'c>, items: &[Item], rng: &mut Rng) -> Result<Observed<'c>, Halt> {
        match &self.entry {
            Entry::Call(interface) => emulator::call(conditions, interface, &self.result, items, rng),
            Entry::Launch(kernel) => {
                kernel.launch(conditions, &self.kernel_arguments(&items[0].arguments, conditions.memory), rng)
            }
        }
    }
}

/// The size of what a `byref` parameter refers to.
fn by_reference(module: &Module, parameter: &Parameter) -> Option<u64> {
    Some(module.layout(parameter.attributes.ty("byref")?)?.size)
}

fn has_half_as_float<'a>(fields: impl IntoIterator<Item = &'a abi::Field>) -> bool {
    fields.into_iter().flat_map(|field| &field.pieces).any(|piece| piece.extension == abi::Extension::Float)
}
