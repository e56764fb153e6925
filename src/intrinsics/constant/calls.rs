//! Calls of intrinsics on constants.

use smallvec::{SmallVec, smallvec};

use super::arithmetic::{Lanes, Pick, apply, has_poison, ignores_environment, run};
use super::known::{each_lane, is_small, lane_by_lane, members};
use super::{Evaluator, Known, Operand};
use crate::intrinsics::{Expansion, Step, repeated};
use crate::ir::{self, Denormals, Function, Instruction, Module, TypeId, Value};
use crate::ops::{Bits, Op, Operation, Type};

/// What an AVX-512 conversion is passed to make it round as the control register says.
const CURRENT_DIRECTION: u64 = 4;

impl Evaluator<'_> {
    pub(super) fn call(&mut self, function: &Function, call: &Instruction, arguments: &[Operand]) -> Option<Known> {
        let (module, ty) = (self.module, call.ty);
        let name = module.intrinsic(call).filter(|name| ir::has_known_signature(name))?;
        let denormals = Denormals::of(function);
        // Such a call runs in whatever float environment the program has set up.
        let is_strict = call.call()?.attributes.has("strictfp") || function.attributes.has("strictfp");
        let compute = |operation: Operation, operands: &[Bits]| {
            apply(operation, operands, denormals).filter(|_| !is_strict || ignores_environment(operation.op))
        };
        if let Some(meaning) = module.lane_meaning(function, call) {
            let (operation, arguments) = (meaning.operation, &arguments[..meaning.inputs.len()]);
            let foldable = !is_strict || ignores_environment(operation.op);
            return foldable.then(|| self.operation(operation, ty, arguments, denormals))?;
        }
        let first = arguments.first()?.known;
        match name {
            _ if let Some(name) = name.strip_prefix("experimental.constrained.") => {
                self.constrained(name, call, arguments, denormals)
            }
            _ if let Some(op) = repeated::reduction(name) => self.reduce(op, arguments, compute),
            _ if name.starts_with("x86.") && !is_strict => self.x86_conversion(name, ty, arguments),
            "wasm.trunc.signed" | "wasm.trunc.unsigned" => lane_by_lane(module, ty, first, |lane| {
                let (float, op) = (first?.lane(lane).number()?, conversion(name.ends_with("unsigned")));
                self.to_integer(op, float, arguments[0].ty, ty)
            }),
            "arm.mve.vctp8" | "arm.mve.vctp16" | "arm.mve.vctp32" | "arm.mve.vctp64" => {
                // Old IR gives `vctp64` four lanes, which are not lanes of the operation.
                let is_current = name != "arm.mve.vctp64" || module.types().lanes(ty) == 2;
                is_current.then(|| self.active_lanes(ty, &Bits::zero(32), first?.number()?))?
            }
            "get.active.lane.mask" => self.active_lanes(ty, first?.number()?, arguments[1].known?.number()?),
            "aarch64.sve.convert.from.svbool" => {
                first?.lane(0).number().filter(|lane| lane.is_zero() && matches!(first, Some(Known::Splat(_))))?;
                Known::zero(module, ty)
            }
            "amdgcn.wave.reduce.umin" | "amdgcn.wave.reduce.umax" => first.filter(|it| it.is_numeric()).cloned(),
            // What is not constant yet may become so once the function is inlined.
            "is.constant" => first?.is_numeric().then(|| Known::Number(true.into())),
            "launder.invariant.group" | "strip.invariant.group" => {
                let is_null = first?.number().is_some_and(Bits::is_zero) && !may_hold_null(module, function, ty);
                first.filter(|it| is_null || it.is_arbitrary()).cloned()
            }
            "masked.load" => self.masked_load(ty, arguments),
            // These are there to be seen by other passes.
            "arithmetic.fence" | "expect" | "expect.with.probability" | "ptrmask" => None,
            _ => self.expanded(name, call, arguments, compute),
        }
    }

    /// A call whose expansion works lane by lane.
    fn expanded(
        &mut self,
        name: &str,
        call: &Instruction,
        arguments: &[Operand],
        compute: impl Fn(Operation, &[Bits]) -> Option<Bits>,
    ) -> Option<Known> {
        let module = self.module;
        let known: SmallVec<[&Known; 4]> = arguments.iter().map(|it| it.known).collect::<Option<_>>()?;
        let is_pair = module.types().member(call.ty, 0).is_some();
        let types: SmallVec<[TypeId; 2]> =
            if is_pair { members(module, call.ty).map(|(_, ty)| ty).take(3).collect() } else { smallvec![call.ty] };
        let shape = module.types().shape(types[0]);
        let fits = |ty| module.types().shape(ty).is_none_or(|other| Some(other) == shape);
        if !arguments.iter().map(|it| it.ty).chain(types.iter().copied()).all(fits) {
            return None;
        }

        let scale = name.trim_end_matches(".sat").ends_with(".fix").then(|| known.get(2)?.number().cloned()).flatten();
        let key = (module.callee(call)?.symbol.id, scale);
        self.expansions.entry(key.clone()).or_insert_with(|| {
            let step = |(at, argument): (u32, &Operand)| {
                let constant = key.1.clone().filter(|_| at == 2).map(Step::Constant);
                Some((constant.unwrap_or(Step::Argument(Value::Argument(at))), module.lane_shape(argument.ty)?))
            };
            let steps = (0..).zip(arguments).map(step).collect::<Option<_>>()?;
            let shapes: Vec<Type> = types.iter().map(|&ty| module.lane_shape(ty)).collect::<Option<_>>()?;
            // AMDGPU's take vectors only as packed operands.
            let is_lane_wise = shape.is_none() || !name.starts_with("amdgcn.");
            Expansion::of_call(if name == "powi" { "powi.constant" } else { name }, steps, &shapes)
                .filter(|_| is_lane_wise)
        });
        let expansion = self.expansions[&key].as_ref()?;

        let lanes_differ = known.iter().any(|it| matches!(it, Known::Members(_)));
        let count = if lanes_differ { shape.filter(|_| is_small(module, types[0]))?.0 } else { 1 };
        let lane = |lane| match has_poison(arguments, lane) && !name.starts_with("amdgcn.") {
            true => Some(None),
            false => run(expansion, &self.numbers(arguments, lane, Pick::for_expansion(name))?, &compute).map(Some),
        };
        let lanes: SmallVec<[Option<Lanes>; 1]> = (0..count).map(lane).collect::<Option<_>>()?;
        let mut fields = types.iter().enumerate().map(|(field, &ty)| {
            lane_by_lane(module, ty, known.iter().copied(), |at| {
                Some(lanes[at as usize].as_ref().map_or(Known::Poison, |it| Known::Number(it[field].clone())))
            })
        });
        if is_pair { fields.collect::<Option<_>>().map(Known::Members) } else { fields.next()? }
    }

    fn reduce(
        &self,
        op: Op,
        arguments: &[Operand],
        compute: impl Fn(Operation, &[Bits]) -> Option<Bits>,
    ) -> Option<Known> {
        let (vector, start) = arguments.split_last()?;
        let operation = Operation::new(op, self.module.lane_shape(vector.ty)?);
        let (lanes, scalable) = self.module.types().shape(vector.ty)?;
        if (0..lanes).any(|lane| has_poison(arguments, lane)) {
            return Some(Known::Poison);
        }
        let lane = |at| self.numbers(&[*vector], at, Pick::Zero)?.pop();
        let mut total = self.numbers(start, 0, Pick::Zero)?.pop();
        for at in 0..lanes {
            total = Some(match total {
                Some(total) => compute(operation, &[total, lane(at)?])?,
                None => lane(at)?,
            });
        }
        // A scalable vector may have more lanes, which must then change nothing.
        let total = total?;
        (!scalable || compute(operation, &[total.clone(), lane(0)?])? == total).then_some(Known::Number(total))
    }

    /// The lanes whose number, added to `base`, is below `limit`.
    fn active_lanes(&self, ty: TypeId, base: &Bits, limit: &Bits) -> Option<Known> {
        if limit.ucmp(base).is_le() {
            return Known::zero(self.module, ty);
        }
        let count = limit.sub(base).to_u128().unwrap_or(u128::MAX);
        self.module.types().shape(ty)?;
        each_lane(self.module, ty, |lane| Some(Known::Number((u128::from(lane) < count).into())))
    }

    /// The conversions of lane 0 to an integer. Those that round by the control register fold only where it is whole.
    fn x86_conversion(&self, name: &str, ty: TypeId, arguments: &[Operand]) -> Option<Known> {
        let (_, mnemonic) = name.rsplit_once('.')?;
        let rest = mnemonic.trim_start_matches('v').strip_prefix("cvt")?;
        let (source, target) = rest.trim_start_matches('t').split_once('2')?;
        if !matches!((source, target.trim_end_matches(char::is_numeric)), ("ss" | "sd", "si" | "usi")) {
            return None;
        }
        if let Some(rounding) = arguments.get(1) {
            rounding.known?.number().filter(|it| it.low_u64() == CURRENT_DIRECTION)?;
        }
        let float = arguments[0].known?.lane(0).number()?;
        let shape = self.module.lane_shape(arguments[0].ty).filter(|it| it.format().is_some())?;
        let whole = apply(Operation::new(Op::Ftrunc, shape), std::slice::from_ref(float), Denormals::IEEE)?;
        let converted = self.to_integer(conversion(target.starts_with('u')), float, arguments[0].ty, ty)?;
        (rest.starts_with('t') || whole == *float).then_some(converted)
    }

    /// A float truncated to an integer, unless it is out of range: targets then trap or give a value of their own.
    fn to_integer(&self, op: Op, float: &Bits, from: TypeId, to: TypeId) -> Option<Known> {
        let ty = self.module.lane_shape(to)?.with_bfloat(self.module.lane_shape(from)?.has_bfloat());
        let (operation, operands) = (Operation::new(op, ty), std::slice::from_ref(float));
        let in_range = !operation.is_undefined(operands);
        in_range.then(|| apply(operation, operands, Denormals::IEEE).map(Known::Number))?
    }
}

fn conversion(unsigned: bool) -> Op {
    if unsigned { Op::Fptoui } else { Op::Fptosi }
}

/// Whether an object may lie at the null pointer of this type.
fn may_hold_null(module: &Module, function: &Function, ty: TypeId) -> bool {
    function.attributes.has("null_pointer_is_valid") || module.types().address_space(ty) != Some(0)
}
