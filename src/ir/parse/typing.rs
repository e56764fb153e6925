//! What each operation demands of its operands, and the type that it yields. Constant expressions share these rules.

use hashbrown::HashSet;

use super::{Operand, Parser, Result};
use crate::ir::{Access, Call, CastOp, ConstantId, ConstantKind, Flags, Op, RmwOp, Type, TypeId, Value};
use crate::ops::Bits;
use crate::source::Span;

impl Parser<'_> {
    pub(super) fn require_type(&self, found: TypeId, wanted: TypeId, span: Span) -> Result<()> {
        if found == wanted {
            return Ok(());
        }
        Err(span.fault(format!("expected type {}, found {}", self.show(wanted), self.show(found))))
    }

    /// The type of an operation's result. The grammar has fixed the number of operands.
    ///
    /// `stated` is the result type where the text gives one, and the function's return type for `ret`.
    pub(super) fn result_type(&mut self, op: &Op, operands: &[Operand], stated: TypeId, span: Span) -> Result<TypeId> {
        let types = &self.module.types;
        let need = |at: usize, holds: bool, wanted: &str| self.require(op, &operands[at], holds, wanted);
        let same = |at: usize, wanted: TypeId| self.require_type(operands[at].ty, wanted, operands[at].span);
        let integer = |at: usize| need(at, matches!(types[operands[at].ty], Type::Int(_)), "an integer");
        let pointer = |at: usize| need(at, matches!(types[operands[at].ty], Type::Pointer(_)), "a pointer");
        let first = operands.first().map_or(TypeId::VOID, |operand| operand.ty);
        let floats = || need(0, types.float_kind(first).is_some(), "floats");
        let vector = || need(0, types.shape(first).is_some(), "a vector");
        match op {
            Op::FNeg => floats().and(Ok(first)),
            Op::Binary(op) if op.is_float() => floats().and(Ok(first)),
            Op::Binary(_) => need(0, types.int_width(first).is_some(), "integers").and(same(1, first)).and(Ok(first)),
            Op::Cast(op) => self.check_cast(*op, first, stated, span).and(Ok(stated)),
            Op::ICmp(_) => {
                need(0, types.int_width(first).or(types.address_space(first)).is_some(), "integers or pointers")?;
                Ok(self.with_shape(TypeId::I1, types.shape(first), span))
            }
            Op::FCmp(_) => {
                floats()?;
                Ok(self.with_shape(TypeId::I1, types.shape(first), span))
            }
            Op::Select => {
                let ty = operands[1].ty;
                let lane_wise = types.scalar(first) == TypeId::I1 && types.shape(first) == types.shape(ty);
                need(0, first == TypeId::I1 || lane_wise, "a condition of one `i1`, or one for each lane")?;
                need(1, ty != TypeId::TOKEN, "values other than tokens").and(same(2, ty)).and(Ok(ty))
            }
            Op::Freeze => Ok(first),
            Op::Phi if stated == TypeId::TOKEN => Err(span.fault("a phi cannot have type `token`")),
            Op::Phi => Ok(stated),
            Op::ExtractElement => vector().and(integer(1)).and(Ok(types.scalar(first))),
            Op::InsertElement => vector().and(same(1, types.scalar(first))).and(integer(2)).and(Ok(first)),
            Op::ShuffleVector => {
                vector().and(same(1, first)).and(self.check_shuffle_mask(first, &operands[2]))?;
                Ok(self.with_shape(types.scalar(first), types.shape(operands[2].ty), span))
            }
            Op::ExtractValue(path) => self.member_at(first, path, span),
            Op::InsertValue(path) => same(1, self.member_at(first, path, span)?).and(Ok(first)),
            Op::GetElementPtr(source) => self.address_type(op, *source, operands, span),
            Op::Alloca { .. } if operands.is_empty() => Ok(stated),
            Op::Alloca { .. } => integer(0).and(Ok(stated)),
            Op::Load(access) => pointer(0).and(self.check_atomic(access, stated, span)).and(Ok(stated)),
            Op::Store(access) => {
                pointer(1).and(self.check_atomic(access, first, operands[0].span))?;
                self.require_size(first, operands[0].span);
                Ok(TypeId::VOID)
            }
            Op::AtomicRmw(rmw, access) => {
                let Operand { ty, span, .. } = operands[1];
                pointer(0)?;
                match rmw {
                    RmwOp::Xchg => need(1, types.shape(ty).is_none(), "a scalar")?,
                    _ if rmw.is_float() => need(1, types.float_kind(ty).is_some(), "floats")?,
                    _ => integer(1)?,
                }
                self.check_atomic(access, ty, span).and(Ok(ty))
            }
            Op::CmpXchg { access, .. } => {
                let Operand { ty, span, .. } = operands[1];
                pointer(0).and(need(
                    1,
                    matches!(types[ty], Type::Int(_) | Type::Pointer(_)),
                    "an integer or pointer",
                ))?;
                same(2, ty).and(self.check_atomic(access, ty, span))?;
                Ok(self.intern_type(Type::Struct { name: None, fields: [ty, TypeId::I1].into(), packed: false }, span))
            }
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => self.call_type(call, operands, span),
            Op::VaArg => pointer(0).and(Ok(stated)),
            Op::Ret if first == stated => Ok(TypeId::VOID),
            Op::Ret => Err(span.fault(format!("the function returns {}, not {}", self.show(stated), self.show(first)))),
            Op::CondBr => same(0, TypeId::I1).and(Ok(TypeId::VOID)),
            Op::Switch => integer(0).and(self.check_cases(first, &operands[1..])).and(Ok(TypeId::VOID)),
            Op::IndirectBr => pointer(0).and(Ok(TypeId::VOID)),
            Op::LandingPad { cleanup: false } if operands.is_empty() => {
                Err(span.fault("a `landingpad` needs `cleanup` or a clause"))
            }
            Op::LandingPad { .. } => Ok(stated),
            Op::CatchSwitch { .. } | Op::CatchPad | Op::CleanupPad => Ok(TypeId::TOKEN),
            Op::Fence(..) | Op::Br | Op::Unreachable | Op::Resume | Op::CatchRet | Op::CleanupRet => Ok(TypeId::VOID),
        }
    }

    fn require(&self, op: &Op, operand: &Operand, holds: bool, wanted: &str) -> Result<()> {
        if holds {
            return Ok(());
        }
        Err(operand.span.fault(format!("`{}` needs {wanted} here, not {}", op.name(), self.show(operand.ty))))
    }

    /// `element`, or a vector of it.
    fn with_shape(&mut self, element: TypeId, shape: Option<(u32, bool)>, span: Span) -> TypeId {
        shape.map_or(element, |(lanes, scalable)| self.intern_type(Type::Vector { element, lanes, scalable }, span))
    }

    /// A phi, select or call may have fast-math flags only if it yields floats.
    pub(super) fn check_fast_math(&self, flags: Flags, op: &Op, ty: TypeId, span: Span) -> Result<()> {
        if !flags.intersects(Flags::FAST) || matches!(op, Op::FCmp(_)) || self.module.types.holds_only_floats(ty) {
            return Ok(());
        }
        Err(span.fault(format!("fast-math flags do not apply to a result of type {}", self.show(ty))))
    }

    fn check_cast(&self, op: CastOp, from: TypeId, to: TypeId, span: Span) -> Result<()> {
        let types = &self.module.types;
        let lane_wise = types.shape(from) == types.shape(to);
        let valid = match (op, &types[types.scalar(from)], &types[types.scalar(to)]) {
            (CastOp::Bitcast, Type::Pointer(a), Type::Pointer(b)) => a == b && types.lanes(from) == types.lanes(to),
            (CastOp::Bitcast, Type::Int(_) | Type::Float(_), Type::Int(_) | Type::Float(_)) => {
                let scalable = |ty| matches!(types[ty], Type::Vector { scalable: true, .. });
                self.module.bit_width(from) == self.module.bit_width(to) && scalable(from) == scalable(to)
            }
            (CastOp::Bitcast, Type::X86Amx, _) => self.module.bit_width(to) == Some(8192),
            (CastOp::Bitcast, _, Type::X86Amx) => self.module.bit_width(from) == Some(8192),
            _ if !lane_wise => false,
            (CastOp::Trunc, Type::Int(a), Type::Int(b)) => a > b,
            (CastOp::ZExt | CastOp::SExt, Type::Int(a), Type::Int(b)) => a < b,
            (CastOp::FpTrunc, Type::Float(a), Type::Float(b)) => a.width() > b.width(),
            (CastOp::FpExt, Type::Float(a), Type::Float(b)) => a.width() < b.width(),
            (CastOp::FpToUi | CastOp::FpToSi, Type::Float(_), Type::Int(_))
            | (CastOp::UiToFp | CastOp::SiToFp, Type::Int(_), Type::Float(_))
            | (CastOp::PtrToInt, Type::Pointer(_), Type::Int(_))
            | (CastOp::IntToPtr, Type::Int(_), Type::Pointer(_)) => true,
            (CastOp::PtrToAddr, Type::Pointer(space), Type::Int(width)) => {
                self.module.data_layout.index_width(*space) == *width
            }
            (CastOp::AddrSpaceCast, Type::Pointer(a), Type::Pointer(b)) => a != b,
            _ => false,
        };
        if valid {
            return Ok(());
        }
        Err(span.fault(format!("`{}` cannot convert {} to {}", op.name(), self.show(from), self.show(to))))
    }

    fn check_shuffle_mask(&self, input: TypeId, mask: &Operand) -> Result<()> {
        let types = &self.module.types;
        let scalable = |ty| types.shape(ty).map(|(_, scalable)| scalable);
        let choices = 2 * types.lanes(input);
        let valid_lane = |lane: &ConstantId| match &self.module[*lane].kind {
            ConstantKind::Int(index) => index.low_u64() < choices.into(),
            kind => matches!(kind, ConstantKind::Undef | ConstantKind::Poison),
        };
        let valid = match mask.value.as_constant().map(|id| &self.module[id].kind) {
            Some(ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison) => true,
            Some(ConstantKind::Splat(lane)) => valid_lane(lane),
            Some(ConstantKind::Aggregate(lanes)) => lanes.iter().all(valid_lane),
            _ => false,
        };
        if valid && types.scalar(mask.ty) == TypeId::I32 && scalable(mask.ty) == scalable(input) {
            return Ok(());
        }
        Err(mask.span.fault(format!("the mask must be a constant vector of `i32` whose lanes are below {choices}")))
    }

    fn member_at(&self, aggregate: TypeId, path: &[u32], span: Span) -> Result<TypeId> {
        path.iter().try_fold(aggregate, |ty, &index| {
            let missing = || span.fault(format!("{} has no member at index {index}", self.show(ty)));
            self.module.types.member(ty, index.into()).ok_or_else(missing)
        })
    }

    /// The result of `getelementptr`: a vector of pointers if any operand is a vector.
    fn address_type(&mut self, op: &Op, source: TypeId, operands: &[Operand], span: Span) -> Result<TypeId> {
        let types = &self.module.types;
        let base = &operands[0];
        self.require(op, base, types.address_space(base.ty).is_some(), "a pointer")?;
        let shape = operands.iter().find_map(|operand| types.shape(operand.ty));
        let mut indexed = source;
        for (at, index) in operands.iter().enumerate().skip(1) {
            self.require(op, index, types.int_width(index.ty).is_some(), "an integer")?;
            let lanes_agree = types.shape(index.ty).is_none_or(|own| Some(own) == shape);
            self.require(op, index, lanes_agree, "as many lanes as its other operands have")?;
            // The first index steps over whole values, and each later one into the value.
            indexed = match types[indexed] {
                _ if at == 1 => source,
                Type::Array { element, .. } | Type::Vector { element, .. } => element,
                Type::Struct { .. } => {
                    let field = self.uniform_integer(index.value).filter(|field| field.width() == 32);
                    let field = field.ok_or_else(|| index.span.fault("a field's index must be a constant `i32`"))?;
                    self.member_at(indexed, &[field.low_u64() as u32], index.span)?
                }
                _ => return Err(index.span.fault(format!("{} has no members to index", self.show(indexed)))),
            };
        }
        Ok(self.with_shape(types.scalar(base.ty), shape, span))
    }

    /// A constant integer, or the one that every lane of a constant vector holds.
    fn uniform_integer(&self, value: Value) -> Option<Bits> {
        let constant = &self.module[value.as_constant()?];
        match &constant.kind {
            ConstantKind::Int(bits) => Some(bits.clone()),
            ConstantKind::Zero => self.module.types.int_width(constant.ty).map(Bits::zero),
            ConstantKind::Splat(lane) => self.uniform_integer(Value::Constant(*lane)),
            ConstantKind::Aggregate(lanes) if lanes.iter().all(|lane| *lane == lanes[0]) => {
                self.uniform_integer(Value::Constant(*lanes.first()?))
            }
            _ => None,
        }
    }

    fn check_atomic(&self, access: &Access, ty: TypeId, span: Span) -> Result<()> {
        let fixed = !matches!(self.module[ty], Type::Vector { scalable: true, .. });
        let whole_bytes = || self.module.bit_width(ty).is_some_and(|width| width >= 8 && width.is_power_of_two());
        if access.ordering.is_none() || fixed && whole_bytes() {
            return Ok(());
        }
        Err(span.fault(format!("{} cannot be atomic: that takes numbers or pointers of 2^n bytes", self.show(ty))))
    }

    fn call_type(&self, call: &Call, operands: &[Operand], span: Span) -> Result<TypeId> {
        let signature = self.module.types.signature(call.ty).expect("a call is given a function type");
        let (given, wanted) = (call.argument_attributes.len(), signature.parameters.len());
        if given < wanted || given > wanted && !signature.variadic {
            let ty = self.show(call.ty);
            return Err(span.fault(format!("wrong number of arguments: {ty} takes {wanted}, not {given}")));
        }
        for (argument, &ty) in operands[1..].iter().zip(&signature.parameters) {
            self.require_type(argument.ty, ty, argument.span)?;
        }
        Ok(signature.result)
    }

    fn check_cases(&self, ty: TypeId, cases: &[Operand]) -> Result<()> {
        let mut seen = HashSet::new();
        for case in cases {
            self.require_type(case.ty, ty, case.span)?;
            if self.module.scalar_bits(case.value).is_none() {
                return Err(case.span.fault("a case must be a constant integer"));
            }
            if !seen.insert(case.value) {
                return Err(case.span.fault("the switch already has this case"));
            }
        }
        Ok(())
    }
}
