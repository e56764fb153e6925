//! The body of a function: its blocks, and the names of its values.

use std::mem::take;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use super::cursor::{Name, Numbering};
use super::lexer::Token;
use super::{Operand, Parser, Result};
use crate::ir::{Attachments, Block, BlockId, ConstantKind, Function, InstId, Instruction, Op, TypeId, Value};
use crate::source::Span;

/// Until the end of a body, an instruction id from here up stands for an entry of [`Body::forward_uses`].
const FORWARD: u32 = 1 << 31;

/// What a name with `%` stands for.
#[derive(Clone, Copy)]
enum Local {
    Value(Value, TypeId),
    Block(BlockId),
}

/// The state of the function being read. Its tables are kept for the next function.
#[derive(Default)]
pub(super) struct Body<'s> {
    locals: HashMap<Name<'s>, Local>,
    numbering: Numbering,
    arguments: u32,
    /// Values used before their definition, with the type that each use expects.
    forward_uses: Vec<(Name<'s>, TypeId, Span)>,
    /// Every use of a label. Until the end of the body, an instruction's labels are positions in this list.
    label_uses: Vec<(Name<'s>, Span)>,
    pub(super) metadata_uses: Vec<(Value, Span)>,
    /// The operands and labels of the instruction being read.
    pub(super) operands: Vec<Operand>,
    labels: Vec<BlockId>,
}

impl<'s> Body<'s> {
    pub(super) fn start(&mut self) {
        // Clearing costs as much as the table's capacity, which one large function must not impose on all others.
        self.locals.clear();
        self.locals.shrink_to(1024);
        self.numbering = Numbering::default();
        self.arguments = 0;
        self.forward_uses.clear();
        self.label_uses.clear();
    }

    fn define(&mut self, written: Option<Name<'s>>, local: Local, span: Span) -> Result<Name<'s>> {
        let name = self.numbering.assign(written, span)?;
        match self.locals.entry(name.clone()) {
            Entry::Occupied(_) => return Err(span.fault(format!("`%{name}` is defined twice"))),
            Entry::Vacant(entry) => entry.insert(local),
        };
        Ok(name)
    }

    pub(super) fn define_argument(&mut self, written: Option<Name<'s>>, ty: TypeId, span: Span) -> Result<Box<str>> {
        self.arguments += 1;
        Ok(self.define(written, Local::Value(Value::Argument(self.arguments - 1), ty), span)?.boxed())
    }
}

impl<'s> Parser<'s> {
    pub(super) fn function_body(&mut self, function: &mut Function) -> Result<()> {
        self.expect(Token::OpenBrace)?;
        self.block(function)?;
        while self.token != Token::CloseBrace && self.word() != "uselistorder" {
            self.block(function)?;
        }
        while self.word() == "uselistorder" {
            let start = self.span;
            self.advance();
            if self.word() == "label" {
                self.label()?;
            } else {
                self.operand()?;
            }
            self.use_order(start)?;
        }
        self.expect(Token::CloseBrace)?;
        // In a module of many small functions, spare capacity would be most of the memory.
        function.blocks.shrink_to_fit();
        function.instructions.shrink_to_fit();
        function.metadata_uses = take(&mut self.body.metadata_uses);
        self.resolve_locals(function)
    }

    fn block(&mut self, function: &mut Function) -> Result<()> {
        let (id, span) = (BlockId::new(function.blocks.len()), self.span);
        let written = (self.token == Token::Label).then(|| self.name(Token::Label)).transpose()?;
        let name = self.body.define(written, Local::Block(id), span)?;
        let first = function.instructions.len() as u32;
        loop {
            while self.token == Token::DebugRecord {
                self.debug_record()?;
            }
            if matches!(self.token, Token::Label | Token::CloseBrace) {
                return Err(self.expected(&format!("a terminator such as `ret` or `br` to end block `%{name}`")));
            }
            let instruction = self.instruction(function, id)?;
            let ends_block = instruction.op.is_terminator();
            function.instructions.push(instruction);
            if ends_block {
                let instructions = first..function.instructions.len() as u32;
                function.blocks.push(Block { name: name.boxed(), span, instructions });
                return Ok(());
            }
        }
    }

    fn instruction(&mut self, function: &mut Function, block: BlockId) -> Result<Instruction> {
        let start = self.span;
        let mut written = None;
        if self.token == Token::Local {
            written = Some(self.name(Token::Local)?);
            self.expect(Token::Equals)?;
        }
        self.body.operands.clear();
        self.body.labels.clear();
        let opcode = self.span;
        let (op, flags, stated) = self.operation()?;
        let span = self.since(opcode);
        let operands = take(&mut self.body.operands);
        let stated = if matches!(op, Op::Ret) { function.return_type } else { stated };
        let ty = self.result_type(&op, &operands, stated, span)?;
        self.check_fast_math(flags, &op, ty, span)?;

        let mut attachments = Vec::new();
        while self.eat(Token::Comma) {
            attachments.push(self.attachment()?);
        }
        if ty != TypeId::VOID {
            let value = Value::Instruction(InstId::new(function.instructions.len()));
            self.body.define(written, Local::Value(value, ty), start)?;
        } else if written.is_some() {
            return Err(start.fault(format!("this `{}` has no result to name", op.name())));
        }
        let instruction = Instruction {
            op,
            ty,
            operands: operands.iter().map(|operand| operand.value).collect(),
            labels: self.body.labels.as_slice().into(),
            flags,
            attachments: Attachments(attachments.into()),
            block,
            span: self.since(start),
            first_operand: function.operand_spans.len() as u32,
        };
        function.operand_spans.extend(operands.iter().map(|operand| operand.span));
        self.body.operands = operands;
        Ok(instruction)
    }

    /// Reads a value of type `ty`.
    pub(super) fn value(&mut self, ty: TypeId) -> Result<Operand> {
        let start = self.span;
        let value = if ty == TypeId::METADATA {
            let metadata = self.local_metadata()?;
            Value::Constant(self.intern_constant(ty, ConstantKind::Metadata(metadata)))
        } else if self.token == Token::Local {
            let name = self.name(Token::Local)?;
            if let Some(&local) = self.body.locals.get(&name) {
                self.local_value(&name, local, ty, start)?
            } else {
                self.body.forward_uses.push((name, ty, start));
                Value::Instruction(InstId(FORWARD + self.body.forward_uses.len() as u32 - 1))
            }
        } else {
            Value::Constant(self.constant(ty)?)
        };
        Ok(Operand { value, ty, span: self.since(start) })
    }

    fn local_value(&self, name: &Name, local: Local, expected: TypeId, span: Span) -> Result<Value> {
        match local {
            Local::Value(value, ty) if ty == expected => Ok(value),
            Local::Value(_, ty) => {
                Err(span.fault(format!("`%{name}` has type {}, but is used as {}", self.show(ty), self.show(expected))))
            }
            Local::Block(_) => Err(span.fault(format!("`%{name}` is a block, not a value"))),
        }
    }

    /// Reads the next operand of the instruction, whose type is already known.
    pub(super) fn operand_of(&mut self, ty: TypeId) -> Result<()> {
        let operand = self.value(ty)?;
        self.body.operands.push(operand);
        Ok(())
    }

    /// Reads a type and the next operand of the instruction.
    pub(super) fn operand(&mut self) -> Result<TypeId> {
        let ty = self.value_type()?;
        self.operand_of(ty)?;
        Ok(ty)
    }

    /// Reads `count` operands with their types, separated by commas.
    pub(super) fn operands(&mut self, count: usize) -> Result<()> {
        self.operand()?;
        for _ in 1..count {
            self.expect(Token::Comma)?;
            self.operand()?;
        }
        Ok(())
    }

    /// Reads `label %name` as the next label of the instruction.
    pub(super) fn label(&mut self) -> Result<()> {
        self.expect_word("label")?;
        self.bare_label()
    }

    pub(super) fn bare_label(&mut self) -> Result<()> {
        let span = self.span;
        let name = self.name(Token::Local)?;
        self.body.labels.push(BlockId::new(self.body.label_uses.len()));
        self.body.label_uses.push((name, span));
        Ok(())
    }

    fn resolve_locals(&self, function: &mut Function) -> Result<()> {
        let Body { locals, forward_uses, label_uses, .. } = &self.body;
        let value = |(name, ty, span): &(Name, TypeId, Span)| match locals.get(name) {
            Some(&local) => self.local_value(name, local, *ty, *span),
            None => Err(span.fault(format!("undefined value `%{name}`"))),
        };
        let block = |(name, span): &(Name, Span)| match locals.get(name) {
            Some(&Local::Block(block)) => Ok(block),
            Some(Local::Value(..)) => Err(span.fault(format!("`%{name}` is a value, not a block"))),
            None => Err(span.fault(format!("undefined label `%{name}`"))),
        };
        let values = forward_uses.iter().map(value).collect::<Result<Vec<_>>>()?;
        let blocks = label_uses.iter().map(block).collect::<Result<Vec<_>>>()?;
        let resolve = |value: &mut Value| {
            if let Value::Instruction(InstId(id @ FORWARD..)) = *value {
                *value = values[(id - FORWARD) as usize];
            }
        };
        for instruction in &mut function.instructions {
            instruction.operands.iter_mut().for_each(resolve);
            instruction.labels.iter_mut().for_each(|label| *label = blocks[label.index()]);
        }
        function.metadata_uses.iter_mut().for_each(|(value, _)| resolve(value));
        Ok(())
    }
}
