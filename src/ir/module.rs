//! A module, and the questions that need more than one of its tables.

use std::any::Any;
use std::fmt;
use std::ops::Index;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use hashbrown::HashMap;

use super::table::Table;
use super::{
    Alias, ComdatKind, Constant, ConstantId, ConstantKind, DataLayout, Function, Global, GlobalId, Instruction,
    IntRange, Layout, Metadata, MetadataId, References, Type, TypeId, Types, Value, Variable, check, parse,
};
use crate::ops::Bits;
use crate::source::{Diagnostic, Source, Span};

/// A checked module and its text. Index it with a [`TypeId`], a [`ConstantId`] or a [`MetadataId`].
///
/// Clones share their tables, so making one takes constant time.
#[derive(Clone, Debug)]
pub struct Module {
    pub(super) source: Arc<Source>,
    pub(super) triple: Option<(Box<str>, Span)>,
    pub(super) data_layout: Arc<DataLayout>,
    pub(super) states_data_layout: bool,
    pub(super) use_list_orders: Table<Span>,
    pub(super) assembly: Table<Box<str>>,
    pub(super) types: Types,
    pub(super) layouts: Table<Option<Layout>>,
    pub(super) constants: Table<Constant>,
    pub(super) metadata: Table<Metadata>,
    pub(super) named_metadata: Arc<HashMap<Box<str>, Vec<MetadataId>>>,
    pub(super) comdats: Arc<HashMap<Box<str>, ComdatKind>>,
    pub(super) globals: Table<Slot>,
    pub(super) functions: Table<Function>,
    pub(super) variables: Table<Variable>,
    pub(super) aliases: Table<Alias>,
    references: Arc<OnceLock<References>>,
    derived: Arc<Mutex<Vec<Arc<dyn Any + Send + Sync>>>>,
}

/// Where a module keeps a global.
#[derive(Clone, Copy, Debug)]
pub(super) enum Slot {
    Function(usize),
    Variable(usize),
    Alias(usize),
}

impl Module {
    /// Reads and checks a module.
    pub fn parse(source: Source) -> Result<Self, Diagnostic> {
        let module = match parse::parse(source.text()) {
            Ok(module) => Self { source: Arc::new(source), ..module },
            Err(fault) => return Err(source.diagnose(fault)),
        };
        check::check(&module).map_err(|fault| module.source.diagnose(fault))?;
        Ok(module)
    }

    pub(super) fn empty() -> Self {
        Self {
            source: Arc::new(Source::new("", "")),
            triple: None,
            data_layout: Arc::default(),
            states_data_layout: false,
            use_list_orders: Table::default(),
            assembly: Table::default(),
            types: Types::default(),
            layouts: Table::default(),
            constants: Table::default(),
            metadata: Table::default(),
            named_metadata: Arc::default(),
            comdats: Arc::default(),
            globals: Table::default(),
            functions: Table::default(),
            variables: Table::default(),
            aliases: Table::default(),
            references: Arc::default(),
            derived: Arc::default(),
        }
    }

    /// The text that all spans point into.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The text of a span.
    pub fn text(&self, span: Span) -> &str {
        &self.source.text()[span.start as usize..span.end as usize]
    }

    /// The `target triple`, if stated.
    pub fn triple(&self) -> Option<&str> {
        self.triple.as_ref().map(|(triple, _)| &**triple)
    }

    /// Where the `target triple` is stated.
    pub fn triple_span(&self) -> Option<Span> {
        self.triple.as_ref().map(|&(_, span)| span)
    }

    /// The `target datalayout`. It is AMDGPU's if none is stated, and whatever is stated if the triple is `amdgcn`.
    pub fn data_layout(&self) -> &DataLayout {
        &self.data_layout
    }

    /// Whether [`Module::data_layout`] is the module's: it is stated, or no other target than AMDGPU is.
    pub fn knows_data_layout(&self) -> bool {
        self.states_data_layout || self.triple().is_none_or(|triple| triple.starts_with("amdgcn"))
    }

    /// The text of each `uselistorder` directive, in or outside a function.
    pub fn use_list_orders(&self) -> &[Span] {
        self.use_list_orders.shared()
    }

    /// The lines of `module asm`.
    pub fn assembly(&self) -> &[Box<str>] {
        self.assembly.shared()
    }

    /// The types.
    pub fn types(&self) -> &Types {
        &self.types
    }

    /// Definitions and declarations in the order of the text, then intrinsics that are called but not declared.
    pub fn functions(&self) -> &[Function] {
        self.functions.shared()
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = &Function> {
        self.functions().iter().filter(|function| !function.is_declaration())
    }

    /// Searches for the function of this name, without `@`.
    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions().iter().find(|function| function.name() == name)
    }

    /// The function of this name that has a body. The error suggests a near name.
    pub fn definition(&self, name: &str) -> Result<&Function, String> {
        let hint = || crate::source::suggestion(name, self.definitions().map(Function::name));
        let found = self.definitions().find(|function| function.name() == name);
        found.ok_or_else(|| format!("{} defines no function `{name}`{}", self.source().name(), hint()))
    }

    /// The global variables.
    pub fn variables(&self) -> &[Variable] {
        self.variables.shared()
    }

    /// The aliases and ifuncs.
    pub fn aliases(&self) -> &[Alias] {
        self.aliases.shared()
    }

    /// Every function, variable and alias.
    pub fn global_ids(&self) -> impl ExactSizeIterator<Item = GlobalId> + use<> {
        (0..self.globals.shared().len()).map(GlobalId::new)
    }

    /// Which globals each global names. The first call reads the whole module.
    pub fn references(&self) -> &References {
        self.references.get_or_init(|| References::of(self))
    }

    /// What a later stage works out from the whole module. Each type is made once, however many functions ask.
    pub(crate) fn derived<T: Any + Send + Sync>(&self, make: fn(&Self) -> T) -> Arc<T> {
        let mut all = self.derived.lock().unwrap_or_else(PoisonError::into_inner);
        all.iter().find_map(|any| any.clone().downcast().ok()).unwrap_or_else(|| {
            let made = Arc::new(make(self));
            all.push(made.clone());
            made
        })
    }

    /// What an id names.
    pub fn global(&self, id: GlobalId) -> Global<'_> {
        match self.globals[id.index()] {
            Slot::Function(at) => Global::Function(&self.functions[at]),
            Slot::Variable(at) => Global::Variable(&self.variables[at]),
            Slot::Alias(at) => Global::Alias(&self.aliases[at]),
        }
    }

    /// The selection kind of a comdat, named without `$`.
    pub fn comdat(&self, name: &str) -> Option<ComdatKind> {
        self.comdats.get(name).copied()
    }

    /// The nodes of named metadata such as `llvm.module.flags`.
    pub fn named_metadata(&self, name: &str) -> &[MetadataId] {
        self.named_metadata.get(name).map_or(&[], Vec::as_slice)
    }

    /// The type as LLVM writes it.
    pub fn display_type(&self, ty: TypeId) -> impl fmt::Display {
        self.types.display(ty)
    }

    /// How a type lies in memory, if it has a size. What is loaded, stored, allocated or indexed has one.
    pub fn layout(&self, ty: TypeId) -> Option<&Layout> {
        self.layouts[ty.index()].as_ref()
    }

    /// The bits of an integer, float or pointer, or of a whole vector of them.
    pub fn bit_width(&self, ty: TypeId) -> Option<u32> {
        self.data_layout.bit_width(&self.types, ty)
    }

    /// The type of an operand in `function`.
    pub fn type_of(&self, function: &Function, value: Value) -> TypeId {
        match value {
            Value::Argument(at) => function.parameters[at as usize].ty,
            Value::Instruction(id) => function[id].ty,
            Value::Constant(id) => self[id].ty,
        }
    }

    /// The type that a load, store or atomic operation reads or writes.
    pub fn accessed_type(&self, function: &Function, instruction: &Instruction) -> Option<TypeId> {
        let value = instruction.operands.get(1 - instruction.pointer_operand()?);
        Some(value.map_or(instruction.ty, |&value| self.type_of(function, value)))
    }

    /// Whether a constant is `undef` or `poison` as a whole.
    pub fn is_undefined(&self, id: ConstantId) -> bool {
        matches!(self[id].kind, ConstantKind::Undef | ConstantKind::Poison)
    }

    /// The bits of an operand that is a scalar integer or float constant.
    pub fn scalar_bits(&self, value: Value) -> Option<&Bits> {
        match &self[value.as_constant()?].kind {
            ConstantKind::Int(bits) | ConstantKind::Float(bits) => Some(bits),
            _ => None,
        }
    }

    /// The bits of a scalar or vector constant, lane 0 lowest, if every lane is a number or `null`.
    pub fn constant_bits(&self, id: ConstantId) -> Option<Bits> {
        let Constant { ty, kind } = &self[id];
        let width = self.bit_width(*ty)?;
        match kind {
            ConstantKind::Int(bits) | ConstantKind::Float(bits) => Some(bits.clone()),
            ConstantKind::Zero => Some(Bits::zero(width)),
            ConstantKind::Splat(lane) => Some(self.constant_bits(*lane)?.splat(self.types.lanes(*ty))),
            ConstantKind::Aggregate(lanes) => {
                lanes.iter().map(|&lane| self.constant_bits(lane)).collect::<Option<Vec<_>>>().map(Bits::join)
            }
            _ => None,
        }
    }

    /// For each lane of a `shufflevector`, its index into the two inputs side by side; `None` is poison.
    pub fn shuffle_mask(&self, shuffle: &Instruction) -> impl Iterator<Item = Option<u32>> {
        let mask = shuffle.operands.last().and_then(|mask| mask.as_constant()).map(|mask| &self[mask].kind);
        let index = |lane: ConstantId| self.scalar_bits(Value::Constant(lane)).map(|bits| bits.low_u64() as u32);
        (0..self.types.lanes(shuffle.ty) as usize).map(move |lane| match mask? {
            ConstantKind::Zero => Some(0),
            ConstantKind::Splat(all) => index(*all),
            ConstantKind::Aggregate(lanes) => index(lanes[lane]),
            _ => None,
        })
    }

    /// The function that a direct call calls.
    pub fn callee(&self, call: &Instruction) -> Option<&Function> {
        call.call()?;
        let ConstantKind::Global(id) = self[call.operands[0].as_constant()?].kind else { return None };
        match self.global(id) {
            Global::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The [base name](Function::intrinsic) of the intrinsic that an instruction calls.
    pub fn intrinsic(&self, call: &Instruction) -> Option<&str> {
        self.callee(call)?.intrinsic()
    }

    /// The members of a `!{…}` node; none for other metadata.
    pub fn tuple(&self, node: MetadataId) -> &[MetadataId] {
        match &self[node] {
            Metadata::Tuple(members) => members,
            _ => &[],
        }
    }

    /// The number that `llvm.module.flags` gives a name.
    pub fn flag(&self, name: &str) -> Option<&Bits> {
        self.named_metadata("llvm.module.flags").iter().find_map(|&flag| match *self.tuple(flag) {
            [_, key, value] if matches!(&self[key], Metadata::String(key) if **key == *name) => {
                self.metadata_bits(value)
            }
            _ => None,
        })
    }

    /// The bits of metadata that is a scalar integer or float constant.
    pub fn metadata_bits(&self, id: MetadataId) -> Option<&Bits> {
        match self[id] {
            Metadata::Constant(constant) => self.scalar_bits(Value::Constant(constant)),
            _ => None,
        }
    }

    /// The text of an operand such as `metadata !"round.tonearest"`.
    pub fn metadata_string(&self, value: Value) -> Option<&str> {
        let ConstantKind::Metadata(id) = self[value.as_constant()?].kind else { return None };
        match &self[id] {
            Metadata::String(text) => Some(text),
            _ => None,
        }
    }

    /// The error in ulps that `!fpmath` allows an instruction.
    pub fn fpmath(&self, instruction: &Instruction) -> Option<f32> {
        let ulps = *self.tuple(instruction.attachments.get("fpmath")?).first()?;
        Some(f32::from_bits(self.metadata_bits(ulps)?.low_u64() as u32))
    }

    /// The ranges of an instruction's `!range`; none without it. A result outside all of them is poison.
    pub fn ranges(&self, instruction: &Instruction) -> impl Iterator<Item = IntRange> {
        let bounds = instruction.attachments.get("range").map_or(&[][..], |node| self.tuple(node));
        bounds.as_chunks().0.iter().filter_map(|&[start, end]| {
            Some(IntRange { start: self.metadata_bits(start)?.clone(), end: self.metadata_bits(end)?.clone() })
        })
    }
}

impl Index<TypeId> for Module {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id]
    }
}

impl Index<ConstantId> for Module {
    type Output = Constant;

    fn index(&self, id: ConstantId) -> &Constant {
        &self.constants[id.index()]
    }
}

impl Index<MetadataId> for Module {
    type Output = Metadata;

    fn index(&self, id: MetadataId) -> &Metadata {
        &self.metadata[id.index()]
    }
}
