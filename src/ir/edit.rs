//! Changing a function. Between edits it is as well formed as one that was read.

use std::borrow::Cow;
use std::mem::take;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::module::Slot;
use super::{
    Attachments, Attributes, Block, BlockId, Call, CallingConvention, Cfg, Constant, ConstantId, ConstantKind, Flags,
    Function, GlobalId, InstId, Instruction, Module, Op, Parameter, Signature, Symbol, Type, TypeId, Value, check,
};
use crate::source::Span;

/// A function that may differ from the module's own, and a module that has the types and constants that it needs.
///
/// Nothing is copied before the first edit, and then only the function.
#[derive(Clone, Debug)]
pub struct Draft<'m> {
    module: Cow<'m, Module>,
    function: Cow<'m, Function>,
    original: &'m Function,
    cfg: Cfg,
    /// Empty before the first edit.
    origins: Vec<Option<InstId>>,
}

impl<'m> Draft<'m> {
    /// A definition as it is.
    pub fn new(module: &'m Module, function: &'m Function) -> Self {
        let cfg = Cfg::new(function);
        Self {
            module: Cow::Borrowed(module),
            function: Cow::Borrowed(function),
            original: function,
            cfg,
            origins: Vec::new(),
        }
    }

    /// The module. Its own list of functions has the original, and a new constant may repeat an older one.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The function. A new instruction has the span of the one that it was made for.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The function before any edit.
    pub fn original(&self) -> &'m Function {
        self.original
    }

    /// The function's graph.
    pub fn cfg(&self) -> &Cfg {
        &self.cfg
    }

    /// The instruction of the original that computes the same value in the same way, unless this one is new.
    pub fn origin(&self, id: InstId) -> Option<InstId> {
        self.origins.get(id.index()).copied().unwrap_or(Some(id))
    }

    /// Makes changes. Afterwards the blocks are in reverse postorder, none is unreachable, and all ids are new.
    pub(crate) fn edit(&mut self, change: impl FnOnce(&mut Editor)) {
        let function = self.function.to_mut();
        if self.origins.is_empty() {
            self.origins = function.instruction_ids().map(Some).collect();
            function.operand_spans = Vec::new();
            function.metadata_uses = Vec::new();
        }
        let mut editor = Editor {
            module: self.module.to_mut(),
            cfg: &self.cfg,
            bodies: function.blocks.iter().map(|block| block.instructions().collect()).collect(),
            phis: vec![Vec::new(); function.blocks.len()],
            replacements: vec![None; function.instructions.len()],
            constants: HashMap::new(),
            block: BlockId::ENTRY,
            span: function.symbol.span,
            function,
        };
        change(&mut editor);
        let order = editor.finish();
        self.origins = order.iter().map(|old| self.origins.get(old.index()).copied().flatten()).collect();
        self.cfg = Cfg::new(&self.function);
        debug_assert_eq!(check::flow::check(&self.module, &self.function), Ok(()));
    }
}

/// What becomes of an instruction.
pub(crate) enum Outcome {
    /// It stays, after what was emitted for it.
    Keep,
    /// It goes, and nothing uses its result.
    Remove,
    /// It goes, and this takes the place of its result.
    Replace(Value),
}

/// A function in the middle of an edit. Ids stay as they were, and phis may keep entries for edges that are gone.
pub(crate) struct Editor<'a> {
    pub module: &'a mut Module,
    /// Its instructions are all that have been made. Its blocks still list those from before the edit.
    pub function: &'a mut Function,
    /// The graph from before the edit.
    pub cfg: &'a Cfg,
    /// Where [`Editor::emit`] appends.
    pub block: BlockId,
    /// The span of what is emitted.
    pub span: Span,
    pub bodies: Vec<Vec<InstId>>,
    /// The new phis of each block.
    phis: Vec<Vec<InstId>>,
    replacements: Vec<Option<Value>>,
    constants: HashMap<Constant, ConstantId>,
}

impl Editor<'_> {
    /// Visits each instruction after those that dominate it. What is emitted goes before it, in new blocks if need be.
    pub fn rewrite(&mut self, mut visit: impl FnMut(&mut Self, InstId) -> Outcome) {
        let mut ends: Vec<BlockId> = (0..self.bodies.len()).map(BlockId::new).collect();
        let older = self.function.instructions.len();
        for &block in self.cfg.reverse_postorder() {
            self.block = block;
            for id in take(&mut self.bodies[block.index()]) {
                self.resolve_operands(id);
                self.span = self.function[id].span;
                match visit(self, id) {
                    Outcome::Keep => self.bodies[self.block.index()].push(id),
                    Outcome::Remove => {}
                    Outcome::Replace(value) => self.replace(id, value),
                }
            }
            ends[block.index()] = self.block;
        }
        self.rename_sources(older, &ends);
    }

    /// Makes the phis among the first `count` instructions name other blocks as their sources.
    pub fn rename_sources(&mut self, count: usize, names: &[BlockId]) {
        let phis = self.function.instructions[..count].iter_mut().filter(|it| matches!(it.op, Op::Phi));
        phis.flat_map(|phi| &mut phi.labels).for_each(|source| *source = names[source.index()]);
    }

    /// Makes every use of a result a use of `value`.
    pub fn replace(&mut self, id: InstId, value: Value) {
        self.replacements[id.index()] = Some(value);
    }

    pub fn instruction(&mut self, id: InstId) -> &mut Instruction {
        &mut self.function.instructions[id.index()]
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.function, value)
    }

    /// Appends an instruction to the current block.
    pub fn emit(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> InstId {
        let id = self.make(op, ty, operands);
        self.bodies[self.block.index()].push(id);
        id
    }

    /// Adds a phi with no entries yet to any block.
    pub fn phi(&mut self, block: BlockId, ty: TypeId) -> InstId {
        let id = self.make(Op::Phi, ty, &[]);
        self.phis[block.index()].push(id);
        id
    }

    pub fn set_incoming(&mut self, phi: InstId, incoming: impl IntoIterator<Item = (Value, BlockId)>) {
        let (operands, labels): (_, Vec<_>) = incoming.into_iter().unzip();
        let phi = self.instruction(phi);
        (phi.operands, phi.labels) = (operands, labels.into());
    }

    /// Adds an empty block.
    pub fn new_block(&mut self, name: &str) -> BlockId {
        self.function.blocks.push(Block { name: name.into(), span: self.span, instructions: 0..0 });
        self.bodies.push(Vec::new());
        self.phis.push(Vec::new());
        BlockId::new(self.bodies.len() - 1)
    }

    /// The id of a type of modest size.
    pub fn ty(&mut self, ty: Type) -> TypeId {
        let Module { types, layouts, data_layout, .. } = &mut *self.module;
        let id = types.intern(ty);
        if id.index() == layouts.len() {
            layouts.push(data_layout.lay_out(types, id, layouts).ok().flatten());
        }
        id
    }

    pub fn constant(&mut self, ty: TypeId, kind: ConstantKind) -> ConstantId {
        let add = |constant: &Constant| ConstantId::new(self.module.constants.push(constant.clone()));
        *self.constants.entry(Constant { ty, kind }).or_insert_with_key(add)
    }

    /// Declares an intrinsic by its base name, and appends a call of it.
    pub fn call(&mut self, intrinsic: &str, result: TypeId, arguments: &[Value]) -> Value {
        let types: Box<[TypeId]> = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        let parameter = |&ty| Parameter { name: "".into(), ty, attributes: Attributes::default(), span: self.span };
        let parameters = types.iter().map(parameter).collect();
        let ty = self.ty(Type::Function(Signature { result, parameters: types, variadic: false }));
        let id = GlobalId::new(self.module.globals.push(Slot::Function(self.module.functions.len())));
        let symbol = Symbol::external(id, format!("llvm.{intrinsic}").into(), self.span);
        self.module.functions.push(Function::declaration(symbol, ty, result, parameters));
        let call = Call {
            ty,
            convention: CallingConvention::C,
            tail: None,
            attributes: Attributes::default(),
            return_attributes: Attributes::default(),
            argument_attributes: vec![Attributes::default(); arguments.len()].into(),
            bundles: Box::default(),
        };
        let callee = Value::Constant(self.constant(TypeId::PTR, ConstantKind::Global(id)));
        Value::Instruction(self.emit(Op::Call(Box::new(call)), result, &[&[callee], arguments].concat()))
    }

    fn make(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> InstId {
        self.replacements.push(None);
        self.function.instructions.push(Instruction {
            op,
            ty,
            operands: SmallVec::from_slice(operands),
            labels: Box::default(),
            flags: Flags::NONE,
            attachments: Attachments::default(),
            block: self.block,
            span: self.span,
            first_operand: 0,
        });
        InstId::new(self.replacements.len() - 1)
    }

    fn resolve_operands(&mut self, id: InstId) {
        let replacements = &mut self.replacements;
        for operand in &mut self.function.instructions[id.index()].operands {
            let mut step = *operand;
            while let Value::Instruction(used) = *operand
                && let Some(next) = replacements[used.index()]
            {
                *operand = next;
            }
            // Shorten the chain for the next user.
            while let Value::Instruction(used) = step
                && let Some(next) = &mut replacements[used.index()]
            {
                step = std::mem::replace(next, *operand);
            }
        }
    }

    /// Numbers everything anew, and gives the old id of each instruction.
    fn finish(mut self) -> Vec<InstId> {
        let targets = |body: &Vec<InstId>| body.last().map_or(&[][..], |&last| &self.function[last].labels);
        let cfg = Cfg::from_successors(self.bodies.iter().map(|body| targets(body).iter().copied()));
        let (mut order, mut blocks) = (Vec::new(), Vec::new());
        let mut block_ids = vec![BlockId::ENTRY; self.bodies.len()];
        let mut by_source = vec![None; self.bodies.len()];
        for (at, &block) in cfg.reverse_postorder().iter().enumerate() {
            let start = order.len();
            order.extend(self.phis[block.index()].iter().chain(&self.bodies[block.index()]));
            for &id in &order[start..] {
                self.instruction(id).block = block;
                if matches!(self.function[id].op, Op::Phi) {
                    self.function[id].incoming().for_each(|(value, source)| by_source[source.index()] = Some(value));
                    let sources = cfg.predecessors(block).iter().filter(|&&source| cfg.is_reachable(source));
                    let entry = |&source: &BlockId| (by_source[source.index()].expect("each edge has a value"), source);
                    self.set_incoming(id, sources.map(entry));
                }
                self.resolve_operands(id);
            }
            block_ids[block.index()] = BlockId::new(at);
            let Block { name, span, .. } = &mut self.function.blocks[block.index()];
            blocks.push(Block { name: take(name), span: *span, instructions: start as u32..order.len() as u32 });
        }

        let mut ids = vec![None; self.replacements.len()];
        order.iter().enumerate().for_each(|(at, old): (_, &InstId)| ids[old.index()] = Some(InstId::new(at)));
        let mut made: Vec<Option<Instruction>> = take(&mut self.function.instructions).into_iter().map(Some).collect();
        let renumber = |old: &InstId| {
            let mut instruction = made[old.index()].take().expect("an instruction is in one place");
            for operand in &mut instruction.operands {
                if let Value::Instruction(used) = operand {
                    *used = ids[used.index()].expect("what is used was kept");
                }
            }
            let named = instruction.labels.iter_mut().chain([&mut instruction.block]);
            named.for_each(|block| *block = block_ids[block.index()]);
            instruction
        };
        self.function.instructions = order.iter().map(renumber).collect();
        self.function.blocks = blocks;
        order
    }
}
