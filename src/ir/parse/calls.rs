//! The grammar of `call`, `invoke` and `callbr`.

use std::ops::Range;

use super::attributes::Place;
use super::instructions::Operation;
use super::lexer::Token;
use super::{Operand, Parser, Result};
use crate::ir::{Attributes, Call, ConstantKind, Flags, InlineAsm, Op, Signature, Tail, Type, TypeId, Value};

impl Parser<'_> {
    pub(super) fn call(&mut self, tail: Option<Tail>) -> Result<Operation> {
        let flags = self.flags(Flags::FAST);
        Ok((Op::Call(self.call_site(tail)?), flags, TypeId::VOID))
    }

    pub(super) fn invoke(&mut self) -> Result<Operation> {
        let call = self.call_site(None)?;
        for word in ["to", "unwind"] {
            self.expect_word(word)?;
            self.label()?;
        }
        Ok((Op::Invoke(call), Flags::NONE, TypeId::VOID))
    }

    pub(super) fn call_br(&mut self) -> Result<Operation> {
        let call = self.call_site(None)?;
        self.expect_word("to")?;
        self.label()?;
        self.label_list()?;
        Ok((Op::CallBr(call), Flags::NONE, TypeId::VOID))
    }

    fn call_site(&mut self, tail: Option<Tail>) -> Result<Box<Call>> {
        let convention = self.calling_convention()?;
        let return_attributes = self.attributes(Place::Result)?;
        let space = self.address_space()?.unwrap_or(self.module.data_layout.program_address_space);
        let type_span = self.span;
        let written = self.any_type()?;
        let pointer = if space == 0 { TypeId::PTR } else { self.intern_type(Type::Pointer(space), type_span) };
        if self.word() == "asm" {
            self.inline_asm(pointer)?;
        } else {
            self.operand_of(pointer)?;
        }
        let open = self.span;
        let (argument_attributes, forwards) = self.parameter_list(Self::argument)?;
        if forwards && tail != Some(Tail::Must) {
            return Err(self.since(open).fault("only a `musttail` call may pass on `...`"));
        }
        // A bare result type stands for the signature that the arguments have.
        let ty = if self.module.types.signature(written).is_some() {
            written
        } else {
            let parameters = self.body.operands[1..].iter().map(|operand| operand.ty).collect();
            self.intern_signature(Signature { result: written, parameters, variadic: false }, type_span)?
        };
        let attributes = self.attributes(Place::Function)?;
        let bundles = if self.eat(Token::OpenBracket) { self.list(Token::CloseBracket, Self::bundle)? } else { vec![] };
        let (argument_attributes, bundles) = (argument_attributes.into(), bundles.into());
        Ok(Box::new(Call { ty, convention, tail, attributes, return_attributes, argument_attributes, bundles }))
    }

    fn argument(&mut self) -> Result<Attributes> {
        let ty = self.argument_type()?;
        let attributes = self.attributes(Place::Parameter)?;
        self.operand_of(ty)?;
        Ok(attributes)
    }

    fn bundle(&mut self) -> Result<(Box<str>, Range<usize>)> {
        let tag = self.string()?;
        let first = self.body.operands.len();
        self.expect(Token::OpenParen)?;
        self.list(Token::CloseParen, |parser| parser.argument_type().and_then(|ty| parser.operand_of(ty)))?;
        Ok((tag, first..self.body.operands.len()))
    }

    fn inline_asm(&mut self, ty: TypeId) -> Result<()> {
        let start = self.span;
        self.advance();
        let side_effect = self.eat_word("sideeffect");
        for word in ["alignstack", "inteldialect", "unwind"] {
            self.eat_word(word);
        }
        let text = self.exact_string()?;
        self.expect(Token::Comma)?;
        let asm = InlineAsm { text, constraints: self.string()?, side_effect };
        let value = Value::Constant(self.intern_constant(ty, ConstantKind::InlineAsm(Box::new(asm))));
        self.body.operands.push(Operand { value, ty, span: self.since(start) });
        Ok(())
    }
}
