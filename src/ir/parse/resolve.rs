//! What must wait for the end of the file: names used before their definition, and all that depends on sizes.

use std::mem::take;

use hashbrown::{HashMap, HashSet};

use super::cursor::{Name, too_deep};
use super::globals::add_slot;
use super::memory::UNSTATED;
use super::{Parser, Result};
use crate::ir::layout::TooLarge;
use crate::ir::{
    Attributes, ConstantKind, Function, GlobalId, Module, Op, Parameter, Symbol, Type, TypeId, Value, limits,
};
use crate::source::Span;

/// Names that get their id when first mentioned, and must be defined exactly once.
pub(super) struct Namespace<'s, Id> {
    noun: &'static str,
    sigil: char,
    entries: HashMap<Name<'s>, Mention<Id>>,
}

struct Mention<Id> {
    id: Id,
    first: Span,
    defined: bool,
}

impl<'s, Id: Copy> Namespace<'s, Id> {
    pub(super) fn new(noun: &'static str, sigil: char) -> Self {
        Self { noun, sigil, entries: HashMap::new() }
    }

    fn entry(&mut self, name: Name<'s>, span: Span, new_id: impl FnOnce(&Name) -> Id) -> &mut Mention<Id> {
        self.entries.entry(name).or_insert_with_key(|name| Mention { id: new_id(name), first: span, defined: false })
    }

    pub(super) fn mention(&mut self, name: Name<'s>, span: Span, new_id: impl FnOnce(&Name) -> Id) -> Id {
        self.entry(name, span, new_id).id
    }

    pub(super) fn define(&mut self, name: Name<'s>, span: Span, new_id: impl FnOnce(&Name) -> Id) -> Result<Id> {
        let entry = self.entry(name.clone(), span, new_id);
        if entry.defined {
            return Err(span.fault(format!("{} `{}{name}` is defined twice", self.noun, self.sigil)));
        }
        entry.defined = true;
        Ok(entry.id)
    }

    fn undefined(&self) -> impl Iterator<Item = (&Name<'s>, &Mention<Id>)> {
        self.entries.iter().filter(|(_, mention)| !mention.defined)
    }

    /// Reports the first name in the text that has no definition, unless it is `implied`.
    fn check_defined(&self, implied: impl Fn(Id) -> bool) -> Result<()> {
        let missing = self.undefined().filter(|(_, mention)| !implied(mention.id));
        match missing.min_by_key(|(_, mention)| mention.first.start) {
            None => Ok(()),
            Some((name, mention)) => {
                Err(mention.first.fault(format!("undefined {} `{}{name}`", self.noun, self.sigil)))
            }
        }
    }
}

/// Demands that the text has made, each with its place.
#[derive(Default)]
pub(super) struct Deferred {
    /// Types that must have a size.
    pub(super) sized_types: Vec<(TypeId, Span)>,
    /// Globals whose address must have this pointer type.
    pub(super) addresses: Vec<(GlobalId, TypeId, Span)>,
    /// Functions that must have a block of this name.
    pub(super) blocks: Vec<(GlobalId, Box<str>, Span)>,
    /// Comdats that must be defined.
    pub(super) comdats: Vec<(Box<str>, Span)>,
}

/// How far the layout of a type has come.
#[derive(Clone, Copy)]
enum Progress {
    Waiting,
    Started,
    Done { height: u32 },
}

impl Parser<'_> {
    pub(super) fn resolve(mut self) -> Result<Module> {
        self.type_names.check_defined(|_| false)?;
        self.declare_called_intrinsics();
        self.global_names.check_defined(|id| self.slots[id.index()].is_some())?;
        self.metadata_numbers.check_defined(|_| false)?;
        self.module.globals = self.slots.iter().flatten().copied().collect();

        let mut progress = vec![Progress::Waiting; self.module.types.ids().len()];
        self.module.layouts = progress.iter().map(|_| None).collect();
        for ty in self.module.types.ids() {
            self.lay_out(ty, 0, &mut progress)?;
        }
        self.check_deferred()?;
        self.fill_in_alignments();
        Ok(self.module)
    }

    /// Declares each intrinsic that is only called, once for every signature that it is called with.
    fn declare_called_intrinsics(&mut self) {
        let undeclared = self.global_names.undefined().map(|(name, mention)| (mention.id, name.boxed()));
        let undeclared: HashMap<_, _> = undeclared.filter(|(_, name)| name.starts_with("llvm.")).collect();
        let mut callees = HashMap::new();
        for caller in 0..self.module.functions.len() {
            let mut instructions = take(&mut self.module.functions[caller].instructions);
            for instruction in &mut instructions {
                if let Some(call) = instruction.call()
                    && let Value::Constant(callee) = instruction.operands[0]
                    && let ConstantKind::Global(id) = self.module[callee].kind
                    && let Some(name) = undeclared.get(&id)
                {
                    let span = self.module.functions[caller].operand_span(instruction, 0);
                    instruction.operands[0] = *callees.entry((id, call.ty)).or_insert_with(|| {
                        let id = if self.slots[id.index()].is_none() { id } else { add_slot(&mut self.slots) };
                        self.declare(Symbol::external(id, name.clone(), span), call.ty);
                        Value::Constant(self.intern_constant(self.module[callee].ty, ConstantKind::Global(id)))
                    });
                }
            }
            self.module.functions[caller].instructions = instructions;
        }
    }

    fn declare(&mut self, mut symbol: Symbol, ty: TypeId) {
        symbol.address_space = self.module.data_layout.program_address_space;
        let signature = self.module.types.signature(ty).expect("a call is given a function type");
        let parameters = signature.parameters.iter().enumerate().map(|(at, &ty)| Parameter {
            name: at.to_string().into(),
            ty,
            attributes: Attributes::default(),
            span: symbol.span,
        });
        let (parameters, variadic) = (parameters.collect(), signature.variadic);
        self.add_function(Function { variadic, ..Function::declaration(symbol, ty, signature.result, parameters) });
    }

    /// Lays out a type after its members, and returns how deep it nests. Named structs nest without the text doing so.
    fn lay_out(&mut self, ty: TypeId, depth: u32, progress: &mut [Progress]) -> Result<u32> {
        let span = self.type_spans[ty.index()];
        match progress[ty.index()] {
            Progress::Done { height } => return Ok(height),
            Progress::Started => return Err(span.fault(format!("type {} contains itself", self.show(ty)))),
            Progress::Waiting if depth > limits::NESTING => return Err(too_deep(span)),
            Progress::Waiting => progress[ty.index()] = Progress::Started,
        }
        let members = match &self.module[ty] {
            Type::Array { element, .. } => vec![*element],
            Type::Struct { fields, .. } => fields.to_vec(),
            _ => Vec::new(),
        };
        let mut height = 0;
        for member in members {
            height = height.max(1 + self.lay_out(member, depth + 1, progress)?);
        }
        if height > limits::NESTING {
            return Err(too_deep(span));
        }
        let Module { data_layout, types, layouts, .. } = &mut self.module;
        layouts[ty.index()] = data_layout.lay_out(types, ty, layouts).map_err(|TooLarge| {
            span.fault(format!("this type is larger than the limit of 2^{} bytes", limits::TYPE_SIZE.ilog2()))
        })?;
        progress[ty.index()] = Progress::Done { height };
        Ok(height)
    }

    fn check_deferred(&self) -> Result<()> {
        let (Deferred { sized_types, addresses, blocks, comdats }, module) = (&self.deferred, &self.module);
        if let Some(&(ty, span)) = sized_types.iter().find(|(ty, _)| module.layout(*ty).is_none()) {
            return Err(span.fault(format!("type {} has no size, which it needs here", self.show(ty))));
        }
        for &(global, ty, span) in addresses {
            let space = module.global(global).symbol().address_space;
            if module[ty] != Type::Pointer(space) {
                let (name, ty) = (self.text_at(span), self.show(ty));
                return Err(span.fault(format!("`{name}` is in address space {space}, but is used as {ty}")));
            }
        }
        let mut missing: HashSet<_> = blocks.iter().map(|(function, name, _)| (*function, &**name)).collect();
        for function in module.functions() {
            for block in &function.blocks {
                missing.remove(&(function.symbol.id, &*block.name));
            }
        }
        if let Some((.., span)) = blocks.iter().find(|(function, name, _)| missing.contains(&(*function, &**name))) {
            return Err(span.fault(format!("undefined label `{}`", self.text_at(*span))));
        }
        match comdats.iter().find(|(name, _)| module.comdat(name).is_none()) {
            None => Ok(()),
            Some((name, span)) => Err(span.fault(format!("undefined comdat `${}`", name.escape_debug()))),
        }
    }

    fn fill_in_alignments(&mut self) {
        let mut functions = take(&mut self.module.functions);
        for at in 0..functions.len() {
            let function = &mut functions[at];
            for id in function.instruction_ids() {
                let layout = |ty| self.module.layout(ty).expect("what is in memory was checked to have a size");
                let operand = |at: usize| layout(self.module.type_of(function, function[id].operands[at]));
                let default = match &function[id].op {
                    Op::Alloca { allocated, align: UNSTATED } => layout(*allocated).preferred_align,
                    op if op.access().is_none_or(|access| access.align != UNSTATED) => continue,
                    Op::Load(_) => layout(function[id].ty).align,
                    Op::Store(_) => operand(0).align,
                    _ => operand(1).store_size,
                };
                match &mut function.instructions[id.index()].op {
                    Op::Alloca { align, .. } => *align = default,
                    Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } => {
                        access.align = default;
                    }
                    _ => {}
                }
            }
        }
        self.module.functions = functions;
    }
}
