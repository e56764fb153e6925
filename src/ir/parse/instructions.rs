//! The grammar of instructions, other than memory accesses and calls.

use super::cursor::unknown;
use super::lexer::Token;
use super::{Parser, Result};
use crate::ir::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Op, Tail, TypeId};
use crate::source::{Fault, Span};

/// What an opcode and the text after it say, besides operands and labels: the operation, its flags, and the result's
/// type if that is written rather than derived.
pub(super) type Operation = (Op, Flags, TypeId);

/// The opcodes that an error may suggest, besides binary operations and casts.
const COMMON_OPCODES: &str = "alloca atomicrmw br call cmpxchg extractelement extractvalue fcmp fence fneg freeze \
    getelementptr icmp insertelement insertvalue load phi ret select shufflevector store switch unreachable";

fn binary_flags(op: BinaryOp) -> Flags {
    match op {
        BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl => Flags::NUW | Flags::NSW,
        BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::LShr | BinaryOp::AShr => Flags::EXACT,
        BinaryOp::Or => Flags::DISJOINT,
        _ if op.is_float() => Flags::FAST,
        _ => Flags::NONE,
    }
}

fn cast_flags(op: CastOp) -> Flags {
    match op {
        CastOp::Trunc => Flags::NUW | Flags::NSW,
        CastOp::ZExt | CastOp::UiToFp => Flags::NNEG,
        CastOp::FpTrunc | CastOp::FpExt => Flags::FAST,
        _ => Flags::NONE,
    }
}

#[cold]
fn unknown_opcode(word: &str, span: Span) -> Fault {
    let known = BinaryOp::ALL.iter().map(|op| op.name()).chain(CastOp::ALL.iter().map(|op| op.name()));
    unknown("instruction", word, span, known.chain(COMMON_OPCODES.split(' ')))
}

impl Parser<'_> {
    /// Reads as many of the `allowed` flags as there are.
    pub(super) fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::NONE;
        while let Some(flag) = self.eat_keyword(|word| Flags::from_name(word).filter(|&flag| allowed.contains(flag))) {
            flags |= flag;
        }
        flags
    }

    /// Reads an instruction from its opcode up to its metadata. Operands and labels collect in the body.
    pub(super) fn operation(&mut self) -> Result<Operation> {
        if self.token != Token::Word {
            return Err(self.expected("an instruction"));
        }
        let span = self.span;
        let word = self.advance();
        match word {
            _ if let Some(op) = BinaryOp::from_name(word) => {
                let flags = self.flags(binary_flags(op));
                self.operand_pair()?;
                Ok((Op::Binary(op), flags, TypeId::VOID))
            }
            "call" => self.call(None),
            _ if let Some(tail) = Tail::from_name(word) => {
                self.expect_word("call")?;
                self.call(Some(tail))
            }
            _ if let Some(op) = CastOp::from_name(word) => {
                let flags = self.flags(cast_flags(op));
                self.operand()?;
                self.expect_word("to")?;
                Ok((Op::Cast(op), flags, self.value_type()?))
            }
            "icmp" => {
                let flags = self.flags(Flags::SAMESIGN);
                let predicate = self.expect_keyword("an integer predicate such as `eq`", IntPredicate::from_name)?;
                self.operand_pair()?;
                Ok((Op::ICmp(predicate), flags, TypeId::VOID))
            }
            "fcmp" => {
                let flags = self.flags(Flags::FAST);
                let predicate = self.expect_keyword("a float predicate such as `oeq`", FloatPredicate::from_name)?;
                self.operand_pair()?;
                Ok((Op::FCmp(predicate), flags, TypeId::VOID))
            }
            "fneg" => self.plain(Op::FNeg, Flags::FAST, 1),
            "freeze" => self.plain(Op::Freeze, Flags::NONE, 1),
            "select" => self.plain(Op::Select, Flags::FAST, 3),
            "extractelement" => self.plain(Op::ExtractElement, Flags::NONE, 2),
            "insertelement" => self.plain(Op::InsertElement, Flags::NONE, 3),
            "shufflevector" => self.plain(Op::ShuffleVector, Flags::NONE, 3),
            "resume" => self.plain(Op::Resume, Flags::NONE, 1),
            "phi" => self.phi(),
            "getelementptr" => self.get_element_ptr(),
            "alloca" => self.alloca(),
            "load" => self.load(),
            "invoke" => self.invoke(),
            "callbr" => self.call_br(),
            "landingpad" => self.landing_pad(),
            "va_arg" => {
                self.operand()?;
                self.expect(Token::Comma)?;
                Ok((Op::VaArg, Flags::NONE, self.value_type()?))
            }
            _ => Ok((self.operation_of_derived_type(word, span)?, Flags::NONE, TypeId::VOID)),
        }
    }

    /// The instructions that have no flags and do not state a result type.
    fn operation_of_derived_type(&mut self, word: &str, span: Span) -> Result<Op> {
        match word {
            "extractvalue" => self.operands(1).and_then(|()| self.member_path()).map(Op::ExtractValue),
            "insertvalue" => self.operands(2).and_then(|()| self.member_path()).map(Op::InsertValue),
            "store" => self.store(),
            "atomicrmw" => self.atomic_rmw(),
            "cmpxchg" => self.cmp_xchg(),
            "fence" => self.fence(),
            "ret" if self.eat_word("void") => Ok(Op::Ret),
            "ret" => self.operand().map(|_| Op::Ret),
            "br" if self.word() == "label" => self.label().map(|()| Op::Br),
            "br" => {
                self.operand()?;
                for _ in 0..2 {
                    self.expect(Token::Comma)?;
                    self.label()?;
                }
                Ok(Op::CondBr)
            }
            "switch" => self.switch(),
            "indirectbr" => {
                self.operand()?;
                self.expect(Token::Comma)?;
                self.label_list().map(|()| Op::IndirectBr)
            }
            "unreachable" => Ok(Op::Unreachable),
            "catchswitch" => {
                self.token_after("within")?;
                self.label_list()?;
                Ok(Op::CatchSwitch { unwinds_to_caller: self.unwinds_to_caller()? })
            }
            "catchpad" => self.pad().map(|()| Op::CatchPad),
            "cleanuppad" => self.pad().map(|()| Op::CleanupPad),
            "catchret" => {
                self.token_after("from")?;
                self.expect_word("to")?;
                self.label().map(|()| Op::CatchRet)
            }
            "cleanupret" => {
                self.token_after("from")?;
                self.unwinds_to_caller().map(|_| Op::CleanupRet)
            }
            _ => Err(unknown_opcode(word, span)),
        }
    }

    /// An instruction that is flags and then `count` operands with their types.
    fn plain(&mut self, op: Op, allowed: Flags, count: usize) -> Result<Operation> {
        let flags = self.flags(allowed);
        self.operands(count)?;
        Ok((op, flags, TypeId::VOID))
    }

    /// Reads a type and two operands of it.
    fn operand_pair(&mut self) -> Result<()> {
        let ty = self.operand()?;
        self.expect(Token::Comma)?;
        self.operand_of(ty)
    }

    fn member_path(&mut self) -> Result<Box<[u32]>> {
        self.expect(Token::Comma)?;
        let mut path = vec![self.number()?];
        while self.eat_operand_comma() {
            path.push(self.number()?);
        }
        Ok(path.into())
    }

    fn phi(&mut self) -> Result<Operation> {
        let flags = self.flags(Flags::FAST);
        let ty = self.value_type()?;
        let mut more = self.token == Token::OpenBracket;
        while more {
            self.expect(Token::OpenBracket)?;
            self.operand_of(ty)?;
            self.expect(Token::Comma)?;
            self.bare_label()?;
            self.expect(Token::CloseBracket)?;
            more = self.eat_operand_comma();
        }
        Ok((Op::Phi, flags, ty))
    }

    fn switch(&mut self) -> Result<Op> {
        self.operand()?;
        self.expect(Token::Comma)?;
        self.label()?;
        self.expect(Token::OpenBracket)?;
        while !self.eat(Token::CloseBracket) {
            self.operand()?;
            self.expect(Token::Comma)?;
            self.label()?;
        }
        Ok(Op::Switch)
    }

    /// Reads `[label %a, …]`.
    pub(super) fn label_list(&mut self) -> Result<()> {
        self.expect(Token::OpenBracket)?;
        self.list(Token::CloseBracket, Self::label).map(drop)
    }

    fn landing_pad(&mut self) -> Result<Operation> {
        let ty = self.value_type()?;
        let cleanup = self.eat_word("cleanup");
        while self.eat_word("catch") || self.eat_word("filter") {
            self.operand()?;
        }
        Ok((Op::LandingPad { cleanup }, Flags::NONE, ty))
    }

    fn token_after(&mut self, word: &str) -> Result<()> {
        self.expect_word(word)?;
        self.operand_of(TypeId::TOKEN)
    }

    fn pad(&mut self) -> Result<()> {
        self.token_after("within")?;
        self.expect(Token::OpenBracket)?;
        let argument = |parser: &mut Self| parser.argument_type().and_then(|ty| parser.operand_of(ty));
        self.list(Token::CloseBracket, argument).map(drop)
    }

    /// Reads `unwind to caller` or `unwind label %name`.
    fn unwinds_to_caller(&mut self) -> Result<bool> {
        self.expect_word("unwind")?;
        if self.eat_word("to") { self.expect_word("caller").map(|()| true) } else { self.label().map(|()| false) }
    }
}
