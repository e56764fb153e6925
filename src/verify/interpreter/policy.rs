//! Guesses at how another compiler has used the freedom that the IR leaves.

use std::sync::LazyLock;

use super::Interpreter;
use super::body::Body;
use super::datum::{Datum, any_may_be, formats};
use crate::ir::{BinaryOp, Flags, Fusion, Instruction, Op as IrOp};
use crate::ops::{Domain, Env, Exactness, FloatClasses, Op, Operation, Type};
use crate::source::{Fault, Source};
use crate::term::{Bindings, Checker, Helpers, NoInstructions, Program, Sexp, Step};

/// The most policies that are tried for one function.
const MAX_POLICIES: usize = 256;

static WAYS: LazyLock<Vec<Way>> = LazyLock::new(|| {
    let text = include_str!("policies.terms");
    let ways: Result<Vec<Way>, Fault> =
        Helpers::read(text).and_then(|(helpers, forms)| forms.iter().map(|it| Way::read(it, &helpers)).collect());
    let mut ways = ways.unwrap_or_else(|fault| panic!("{}", Source::new("policies.terms", text).diagnose(fault)));
    ways.extend(ways.iter().filter(|way| way.ty.width() == 32).map(Way::for_bfloat).collect::<Vec<_>>());
    ways
});

/// One way to compute one lane of a loose operation.
struct Way {
    op: Op,
    ty: Type,
    program: Program,
}

impl Way {
    fn read<'s>(form: &'s Sexp<'s>, helpers: &'s Helpers<'s>) -> Result<Self, Fault> {
        let malformed = || form.span.fault("expected `(way OPERATION TYPE (OPERAND…) TERM)`");
        let Some(("way", [op, ty, operands, body])) = form.call() else { return Err(malformed()) };
        let mut checker = Checker::new(helpers, &NoInstructions);
        let operands = operands.items().iter().map(|it| checker.pattern(it)).collect::<Result<Vec<_>, _>>()?;
        let result = checker.term(body)?;
        for &term in operands.iter().chain([&result]) {
            checker.ascribe(term, ty.expect_atom("a type")?, ty.span)?;
        }
        let terms = checker.finish([])?;
        let (mut bindings, mut program) = (Bindings::new(&terms), Program::default());
        let ty = bindings.ty(terms[result].shape).ok_or_else(malformed)?;
        for (index, operand) in operands.iter().enumerate() {
            bindings.values[operand.index()] = Some(program.push(Step::Input { index, width: ty.bits() }));
        }
        let output = terms.build(result, &mut bindings, &mut program).ok_or_else(malformed)?;
        program.output(output);
        Ok(Self { op: op.atom().and_then(Op::named).ok_or_else(malformed)?, ty, program })
    }

    /// This way for f32, between conversions from and to bfloat.
    fn for_bfloat(&self) -> Self {
        let (ty, mut program) = (Type::scalar(16).with_bfloat(true), Program::default());
        let widen = |index| {
            let input = program.push(Step::Input { index, width: 16 });
            program.push(Step::Apply(Operation::new(Op::Fpext, self.ty.with_bfloat(true)), [input][..].into()))
        };
        let operands: Vec<_> = (0..self.op.operands().len()).map(widen).collect();
        let result = program.inline(&self.program, &operands);
        let narrowed = program.push(Step::Apply(Operation::new(Op::Fptrunc, ty), result[..].into()));
        program.output(narrowed);
        Self { op: self.op, ty, program }
    }
}

/// One way for each loose operation of a function, and one for contraction.
#[derive(Clone, Default)]
pub struct Policy {
    ways: Vec<(Operation, &'static Program)>,
    /// The operands of a sum to look at for a product to fuse, in order.
    fused_sides: &'static [usize],
    /// Whether a product that has other uses too is left apart.
    spares_needed: bool,
    /// Whether the reciprocal of a constant divisor is folded, and so not perturbed.
    folds_reciprocals: bool,
}

impl Policy {
    /// The policies that make a difference to a function, likeliest first. There is at least one.
    pub fn all(interpreter: &Interpreter) -> Vec<Self> {
        let guessed = || interpreter.bodies.iter().filter(|body| body.refinements.is_none());
        let instructions = || guessed().flat_map(|it| it.function.instructions.iter().map(move |one| (it, one)));
        let mut loose: Vec<Operation> = guessed().flat_map(Body::operations).map(Operation::on_one_lane).collect();
        loose.retain(|operation| operation.op.is_loose());
        loose.sort_unstable();
        loose.dedup();

        let fusing = |fused_sides| Self { fused_sides, ..Self::default() };
        let mut policies = vec![fusing(&[0, 1])];
        if instructions().any(|(body, instruction)| policies[0].fusion(body, instruction).is_some()) {
            policies.extend([fusing(&[1, 0]), fusing(&[])]);
            if guessed().any(|body| !body.needed_products.is_empty()) {
                policies.push(Self { spares_needed: true, ..fusing(&[0, 1]) });
            }
        }
        if instructions().any(|(_, instruction)| divides_by_constant(instruction)) {
            policies.extend(policies.clone().into_iter().map(|policy| Self { folds_reciprocals: true, ..policy }));
        }
        for operation in loose {
            let ways = WAYS.iter().filter(|way| way.op == operation.op && way.ty == operation.ty);
            let choices = ways.map(|way| Some((operation, &way.program))).chain([None]);
            let with = |choice| {
                policies.iter().cloned().map(move |mut policy| {
                    policy.ways.extend::<Option<_>>(choice);
                    policy
                })
            };
            policies = choices.flat_map(with).take(MAX_POLICIES).collect();
        }
        policies
    }

    /// How a one-lane operation is computed, unless by its reference result.
    pub fn way(&self, operation: Operation) -> Option<&'static Program> {
        self.ways.iter().find(|(known, _)| *known == operation).map(|&(_, program)| program)
    }

    pub fn folds_reciprocal(&self, instruction: &Instruction) -> bool {
        self.folds_reciprocals && divides_by_constant(instruction)
    }

    /// The `fma` that an instruction is contracted to.
    pub fn fusion(&self, body: &Body, sum: &Instruction) -> Option<Fusion> {
        let mut possible = self.fused_sides.iter().filter_map(|&side| Fusion::of(body.function, sum, side));
        possible.find(|fusion| !(self.spares_needed && body.needed_products.contains(&fusion.product)))
    }
}

fn divides_by_constant(instruction: &Instruction) -> bool {
    matches!(instruction.op, IrOp::Binary(BinaryOp::FDiv)) && instruction.operands[1].as_constant().is_some()
}

/// Whether LLVM lets a compiler give one lane a result other than the evaluator's.
pub fn leaves_freedom(operation: Operation, flags: Flags, operands: &[&Datum], env: &Env) -> bool {
    if flags.intersects(Flags::REASSOC | Flags::NSZ | Flags::ARCP | Flags::CONTRACT | Flags::AFN) {
        return true;
    }
    // An approximation of a constant may be folded, and is then not perturbed.
    if env.perturbation != 0 && operation.op.exactness() == Exactness::Approximate {
        return true;
    }
    if operation.op.domain() != Domain::Float {
        return false;
    }
    // An operation that is folded away neither quiets a NaN nor flushes.
    let flushes = formats(operation, operands).flatten().any(|format| env.mode.flushes(format));
    let kept = FloatClasses::SIGNALING_NAN | if flushes { FloatClasses::SUBNORMAL } else { FloatClasses::NONE };
    any_may_be(kept, operation, operands)
        || match operation.op {
            Op::Minnum | Op::Maxnum => operands.iter().all(|operand| operand.bits.shl(1).is_zero()),
            op => op.is_loose(),
        }
}
