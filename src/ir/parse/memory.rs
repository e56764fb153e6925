//! The grammar of instructions that address or access memory.

use super::instructions::Operation;
use super::lexer::Token;
use super::{Parser, Result};
use crate::ir::AtomicOrdering::{self, AcqRel, Acquire, Monotonic, Release, Unordered};
use crate::ir::{Access, Flags, Op, RmwOp, Type, TypeId};

/// The alignment of an access that states none, until the layout of every type is known.
pub(super) const UNSTATED: u64 = 0;

impl Parser<'_> {
    pub(super) fn get_element_ptr(&mut self) -> Result<Operation> {
        let flags = self.flags(Flags::INBOUNDS | Flags::NUW);
        let source = self.sized_type()?;
        self.expect(Token::Comma)?;
        self.operand()?;
        while self.eat_operand_comma() {
            self.operand()?;
        }
        Ok((Op::GetElementPtr(source), flags, TypeId::VOID))
    }

    pub(super) fn alloca(&mut self) -> Result<Operation> {
        let start = self.span;
        self.eat_word("inalloca");
        self.eat_word("swifterror");
        let allocated = self.sized_type()?;
        let mut more = self.eat_operand_comma();
        if more && !matches!(self.word(), "align" | "addrspace") {
            self.operand()?;
            more = self.eat_operand_comma();
        }
        let mut align = UNSTATED;
        if more && self.eat_word("align") {
            align = self.alignment()?;
            more = self.eat_operand_comma();
        }
        let space =
            if more { self.address_space()?.ok_or_else(|| self.expected("`align` or `addrspace`"))? } else { 0 };
        Ok((Op::Alloca { allocated, align }, Flags::NONE, self.intern_type(Type::Pointer(space), start)))
    }

    pub(super) fn load(&mut self) -> Result<Operation> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        let ty = self.sized_type()?;
        self.expect(Token::Comma)?;
        self.operand()?;
        let access = self.plain_access(atomic, volatile, "a load", &[Release, AcqRel])?;
        Ok((Op::Load(access), Flags::NONE, ty))
    }

    pub(super) fn store(&mut self) -> Result<Op> {
        let (atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        self.operands(2)?;
        self.plain_access(atomic, volatile, "a store", &[Acquire, AcqRel]).map(Op::Store)
    }

    /// Reads the end of a load or a store.
    fn plain_access(
        &mut self,
        atomic: bool,
        volatile: bool,
        what: &str,
        bad: &[AtomicOrdering],
    ) -> Result<Box<Access>> {
        if !atomic {
            let align = self.trailing_alignment()?;
            return Ok(Box::new(Access { align, volatile, ordering: None, scope: Box::default() }));
        }
        let (scope, ordering) = (self.scope()?, self.ordering(what, bad)?);
        match self.trailing_alignment()? {
            UNSTATED => Err(self.expected("the `align` that an atomic load or store must have")),
            align => Ok(Box::new(Access { align, volatile, ordering: Some(ordering), scope })),
        }
    }

    pub(super) fn atomic_rmw(&mut self) -> Result<Op> {
        let volatile = self.eat_word("volatile");
        let op = self.expect_keyword("an atomic operation such as `add`", RmwOp::from_name)?;
        self.operands(2)?;
        let (scope, ordering) = (self.scope()?, Some(self.ordering("an `atomicrmw`", &[Unordered])?));
        Ok(Op::AtomicRmw(op, Box::new(Access { align: self.trailing_alignment()?, volatile, ordering, scope })))
    }

    pub(super) fn cmp_xchg(&mut self) -> Result<Op> {
        let (weak, volatile) = (self.eat_word("weak"), self.eat_word("volatile"));
        self.operands(3)?;
        let (scope, ordering) = (self.scope()?, Some(self.ordering("a `cmpxchg`", &[Unordered])?));
        let failure = self.ordering("a failed `cmpxchg`", &[Unordered, Release, AcqRel])?;
        let access = Box::new(Access { align: self.trailing_alignment()?, volatile, ordering, scope });
        Ok(Op::CmpXchg { access, failure, weak })
    }

    pub(super) fn fence(&mut self) -> Result<Op> {
        let scope = self.scope()?;
        Ok(Op::Fence(self.ordering("a fence", &[Unordered, Monotonic])?, scope))
    }

    fn scope(&mut self) -> Result<Box<str>> {
        if self.eat_word("syncscope") { self.parenthesized(Self::string) } else { Ok(Box::default()) }
    }

    fn ordering(&mut self, what: &str, bad: &[AtomicOrdering]) -> Result<AtomicOrdering> {
        let span = self.span;
        let ordering = self.expect_keyword("an ordering such as `seq_cst`", AtomicOrdering::from_name)?;
        if bad.contains(&ordering) {
            return Err(span.fault(format!("{what} cannot be `{}`", ordering.name())));
        }
        Ok(ordering)
    }

    fn trailing_alignment(&mut self) -> Result<u64> {
        if !self.eat_operand_comma() {
            return Ok(UNSTATED);
        }
        self.expect_word("align")?;
        self.alignment()
    }
}
