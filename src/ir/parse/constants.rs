//! The grammar of constants. The type is always known first, and says which forms may follow.

use std::hash::BuildHasher;

use super::lexer::Token;
use super::{Operand, Parser, Result, literals};
use crate::ir::{
    BinaryOp, CastOp, Constant, ConstantId, ConstantKind, ConstantOp, Expression, Flags, GlobalId, Op, Type, TypeId,
    UPGRADE_LINE, Value,
};
use crate::ops::Bits;
use crate::source::{Fault, Span};

impl Parser<'_> {
    pub(super) fn intern_constant(&mut self, ty: TypeId, kind: ConstantKind) -> ConstantId {
        let constant = Constant { ty, kind };
        let (constants, hasher) = (&mut self.module.constants, &self.hasher);
        let entry = self.constant_ids.entry(
            hasher.hash_one(&constant),
            |id| constants[id.index()] == constant,
            |id| hasher.hash_one(&constants[id.index()]),
        );
        let add = || {
            constants.push(constant);
            ConstantId::new(constants.len() - 1)
        };
        *entry.or_insert_with(add).get()
    }

    pub(super) fn typed_constant(&mut self) -> Result<ConstantId> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    /// Reads a constant of type `ty`.
    pub(super) fn constant(&mut self, ty: TypeId) -> Result<ConstantId> {
        let kind = match (self.token, &self.module[ty]) {
            (Token::Integer, &Type::Int(width)) => ConstantKind::Int(self.integer(width)?),
            (Token::Float, &Type::Float(kind)) => {
                let inexact = || self.span.fault(format!("this literal is not exactly a `{}`", kind.name()));
                let bits = literals::float(self.text, kind).ok_or_else(inexact)?;
                self.advance();
                ConstantKind::Float(bits)
            }
            (Token::Global, Type::Pointer(_)) => {
                let span = self.span;
                let global = self.global_reference()?;
                self.deferred.addresses.push((global, ty, span));
                ConstantKind::Global(global)
            }
            (Token::OpenBracket, Type::Array { .. })
            | (Token::OpenAngle, Type::Vector { scalable: false, .. } | Type::Struct { packed: true, .. })
            | (Token::OpenBrace, Type::Struct { packed: false, .. }) => self.nested(|parser| parser.aggregate(ty))?,
            (Token::Word, _) => self.worded_constant(ty)?,
            _ => return Err(self.no_constant(ty)),
        };
        Ok(self.intern_constant(ty, kind))
    }

    #[cold]
    fn no_constant(&self, ty: TypeId) -> Fault {
        let wanted = if self.token == Token::Local { "a constant" } else { "a value" };
        self.expected(&format!("{wanted} of type {}", self.show(ty)))
    }

    pub(super) fn integer(&mut self, width: u32) -> Result<Bits> {
        let span = self.span;
        literals::integer(self.expect(Token::Integer)?, width).ok_or_else(|| span.fault("this integer is too long"))
    }

    fn worded_constant(&mut self, ty: TypeId) -> Result<ConstantKind> {
        let kind = match (self.text, &self.module[ty]) {
            ("true" | "false", Type::Int(1)) => ConstantKind::Int((self.text == "true").into()),
            ("undef", _) => ConstantKind::Undef,
            ("poison", _) => ConstantKind::Poison,
            ("zeroinitializer", &Type::Int(width)) => ConstantKind::Int(Bits::zero(width)),
            ("zeroinitializer", Type::Float(kind)) => ConstantKind::Float(Bits::zero(kind.width())),
            ("zeroinitializer", _) | ("null", Type::Pointer(_)) | ("none", Type::Token) => ConstantKind::Zero,
            ("c", &Type::Array { element: TypeId::I8, len }) => return self.byte_string(len),
            ("splat", &Type::Vector { element, .. }) => {
                self.advance();
                let lane = self.nested(|parser| parser.parenthesized(|parser| parser.member(element)))?;
                return Ok(ConstantKind::Splat(lane));
            }
            ("blockaddress", Type::Pointer(_)) => {
                self.advance();
                let (function, block) = self.parenthesized(Self::function_and_block)?;
                return Ok(ConstantKind::BlockAddress(function, block));
            }
            ("dso_local_equivalent", Type::Pointer(_)) => return self.wrapped_global("dso_local_equivalent", ty),
            ("no_cfi", Type::Pointer(_)) => return self.wrapped_global("no_cfi", ty),
            ("ptrauth", Type::Pointer(_)) => {
                self.advance();
                self.expect(Token::OpenParen)?;
                let operands = self.nested(|parser| parser.list(Token::CloseParen, Self::typed_constant))?;
                return Ok(ConstantKind::Wrapped("ptrauth", operands.into()));
            }
            _ => {
                let start = self.span;
                let expression = self.nested(|parser| parser.expression(ty))?;
                return self.require_type(expression.ty, ty, self.since(start)).and(Ok(expression.kind));
            }
        };
        self.advance();
        Ok(kind)
    }

    fn byte_string(&mut self, len: u64) -> Result<ConstantKind> {
        self.advance();
        let span = self.span;
        let bytes = self.bytes()?;
        if bytes.len() as u64 != len {
            return Err(span.fault(format!("this string has {} bytes, but its type has {len}", bytes.len())));
        }
        Ok(ConstantKind::Bytes(bytes.into()))
    }

    fn wrapped_global(&mut self, wrapper: &'static str, ty: TypeId) -> Result<ConstantKind> {
        self.advance();
        if self.token != Token::Global {
            return Err(self.expected(Token::Global.description()));
        }
        Ok(ConstantKind::Wrapped(wrapper, [self.constant(ty)?].into()))
    }

    /// Reads `@function, %block`.
    pub(super) fn function_and_block(&mut self) -> Result<(GlobalId, Box<str>)> {
        let function = self.global_reference()?;
        self.expect(Token::Comma)?;
        let span = self.span;
        let block = self.name(Token::Local)?.boxed();
        self.deferred.blocks.push((function, block.clone(), span));
        Ok((function, block))
    }

    /// Reads a type, which must be `ty`, and a constant.
    fn member(&mut self, ty: TypeId) -> Result<ConstantId> {
        let start = self.span;
        let written = self.any_type()?;
        self.require_type(written, ty, self.since(start))?;
        self.constant(ty)
    }

    fn aggregate(&mut self, ty: TypeId) -> Result<ConstantKind> {
        let start = self.span;
        self.advance();
        let (count, close, packed) = match &self.module[ty] {
            Type::Array { len, .. } => (*len, Token::CloseBracket, false),
            Type::Struct { fields, packed, .. } => (fields.len() as u64, Token::CloseBrace, *packed),
            _ => (self.module.types.lanes(ty).into(), Token::CloseAngle, false),
        };
        if packed {
            self.expect(Token::OpenBrace)?;
        }
        let mut read = 0;
        let members = self.list(close, |parser| {
            if read == count {
                return Err(parser.span.fault(format!("too many members: {} has {count}", parser.show(ty))));
            }
            let types = &parser.module.types;
            let member = types.member(ty, read).unwrap_or(types.scalar(ty));
            read += 1;
            parser.member(member)
        })?;
        if read < count {
            return Err(self.since(start).fault(format!("too few members: {} has {count}, not {read}", self.show(ty))));
        }
        if packed {
            self.expect(Token::CloseAngle)?;
        }
        Ok(ConstantKind::Aggregate(members.into()))
    }

    /// Reads an expression with no type before it, as the target of an alias is.
    pub(super) fn untyped_expression(&mut self) -> Result<ConstantId> {
        let Constant { ty, kind } = self.expression(TypeId::PTR)?;
        Ok(self.intern_constant(ty, kind))
    }

    /// Reads an expression of any type; an error says that one of type `ty` was expected.
    fn expression(&mut self, ty: TypeId) -> Result<Constant> {
        let start = self.span;
        let mut op = self.expression_op(ty)?;
        let flags = match op {
            ConstantOp::Binary(BinaryOp::Add | BinaryOp::Sub) => self.flags(Flags::NUW | Flags::NSW),
            ConstantOp::GetElementPtr(_) => self.flags(Flags::INBOUNDS | Flags::NUW),
            _ => Flags::NONE,
        };
        if matches!(op, ConstantOp::GetElementPtr(_)) && self.eat_word("inrange") {
            self.integer_pair(64)?;
        }
        self.expect(Token::OpenParen)?;
        let mut stated = TypeId::VOID;
        let mut operands = Vec::new();
        if let ConstantOp::GetElementPtr(source) = &mut op {
            *source = self.sized_type()?;
            self.expect(Token::Comma)?;
        }
        while operands.is_empty() || self.eat(Token::Comma) {
            let ty = self.value_type()?;
            let start = self.span;
            operands.push(Operand { value: Value::Constant(self.constant(ty)?), ty, span: self.since(start) });
        }
        if let ConstantOp::Cast(_) = op {
            self.expect_word("to")?;
            stated = self.value_type()?;
        }
        self.expect(Token::CloseParen)?;
        let span = self.since(start);
        check_operand_count(op, operands.len(), span)?;
        let ty = self.result_type(&op.into(), &operands, stated, span)?;
        let operands = operands.iter().filter_map(|operand| operand.value.as_constant()).collect();
        Ok(Constant { ty, kind: ConstantKind::Expression(Box::new(Expression { op, flags, operands })) })
    }

    /// Reads the opcode of an expression. That of `getelementptr` does not have its type yet.
    fn expression_op(&mut self, ty: TypeId) -> Result<ConstantOp> {
        use CastOp::{AddrSpaceCast, Bitcast, IntToPtr, PtrToAddr, PtrToInt, Trunc};
        let word = self.text;
        let op = match (word, BinaryOp::from_name(word), CastOp::from_name(word)) {
            ("getelementptr", ..) => ConstantOp::GetElementPtr(TypeId::VOID),
            ("extractelement", ..) => ConstantOp::ExtractElement,
            ("insertelement", ..) => ConstantOp::InsertElement,
            ("shufflevector", ..) => ConstantOp::ShuffleVector,
            (_, Some(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)), _) => ConstantOp::Binary(op),
            (.., Some(op @ (Trunc | PtrToInt | PtrToAddr | IntToPtr | Bitcast | AddrSpaceCast))) => {
                ConstantOp::Cast(op)
            }
            ("icmp" | "fcmp" | "select", ..) | (_, Some(_), _) | (.., Some(_)) => {
                let message = format!("`{word}` is no longer a constant expression: use an instruction");
                return Err(self.span.fault(message).with_help(UPGRADE_LINE));
            }
            _ => return Err(self.no_constant(ty)),
        };
        self.advance();
        Ok(op)
    }

    /// Reads `(start, end)`.
    pub(super) fn integer_pair(&mut self, width: u32) -> Result<(Bits, Bits)> {
        self.parenthesized(|parser| {
            let start = parser.integer(width)?;
            parser.expect(Token::Comma)?;
            Ok((start, parser.integer(width)?))
        })
    }
}

fn check_operand_count(op: ConstantOp, count: usize, span: Span) -> Result<()> {
    let wanted = match op {
        ConstantOp::GetElementPtr(_) => count,
        ConstantOp::Cast(_) => 1,
        ConstantOp::Binary(_) | ConstantOp::ExtractElement => 2,
        ConstantOp::InsertElement | ConstantOp::ShuffleVector => 3,
    };
    if count == wanted {
        return Ok(());
    }
    Err(span.fault(format!("wrong number of operands: `{}` takes {wanted}, not {count}", Op::from(op).name())))
}
