//! Facts are sound: computed from facts that admit the operands, they admit every result that the operation allows.

use fastrand::Rng;
use wavesat::facts::Facts;
use wavesat::ops::{Bits, Env, FloatClasses, FloatMode, Format, Latitude, Op, Operation, Role, Type};

use crate::samples;

const TRIALS: usize = 3000;
const WIDTHS: [u32; 12] = [1, 3, 8, 16, 16, 24, 32, 32, 33, 64, 64, 96];

#[test]
fn facts_admit_every_allowed_result() {
    for op in Op::within_lane() {
        let rng = &mut Rng::with_seed(op as u64);
        for _ in 0..TRIALS {
            let (operation, operands) = std::iter::repeat_with(|| draw(op, rng)).take(10_000).flatten().next().unwrap();
            check(operation, &operands, rng);
        }
    }
}

fn check(operation: Operation, operands: &[Bits], rng: &mut Rng) {
    let mode = FloatMode { flush_f32: rng.bool(), flush_f16_f64: rng.bool() };
    let env = Env { mode, nan_bits: rng.u64(..), perturbation: rng.i8(-1..=1) };
    let given: Vec<Facts> = operands.iter().map(|operand| facts_of(operand, operation.ty.lanes(), rng)).collect();
    let facts = Facts::of(operation, &given, mode);

    let mut results = vec![operation.eval(operands, &env)];
    if operation.op.is_loose() {
        let others = candidates(operation, operands, &env, rng);
        results.extend(others.into_iter().filter(|other| operation.allows(operands, other, &env)));
    }
    for result in results {
        assert!(facts.admits(&result), "{operation} of {operands:?} is {result:?} in {env:?}\n{given:x?}\n{facts:x?}");
    }
}

/// The operation at some type, with operands, unless it does not exist there.
fn draw(op: Op, rng: &mut Rng) -> Option<(Operation, Vec<Bits>)> {
    let lanes = if op.is_structural() { 1 } else { rng.choice([1, 1, 1, 2, 3])? };
    let (mut width, others) = (rng.choice(WIDTHS)?, [(); Op::MAX_OPERANDS].map(|()| WIDTHS[rng.usize(..WIDTHS.len())]));
    let parameter = match op {
        Op::Slice => rng.u32(..others[0]),
        Op::Fcmp => rng.u32(..16),
        _ if op.has_parameter() => {
            Latitude { half_ulps: rng.u16(..6), reciprocal: rng.bool(), approximate: rng.bool() }.pack()
        }
        _ => 0,
    };
    if op == Op::Concat {
        width = others[0] + others[1];
    }
    let operand = |(role, other): (&Role, u32)| {
        let width = match role {
            Role::Own => width,
            Role::Bit => 1,
            Role::Word | Role::Mask => 32,
            Role::Source | Role::Whole => other,
        };
        Bits::join((0..lanes).map(|_| samples::lane(width, rng)))
    };
    let operands: Vec<Bits> = op.operands().iter().zip(others).map(operand).collect();
    let operation = Operation { op, ty: Type::new(lanes, width).with_bfloat(rng.u32(..8) == 0), parameter };
    operation.accepts(&operands.iter().map(Bits::width).collect::<Vec<_>>()).then_some((operation, operands))
}

/// Some of what is true of a value.
fn facts_of(value: &Bits, lanes: u32, rng: &mut Rng) -> Facts {
    let width = value.width();
    let apply = |op, facts, constant: Bits| {
        Facts::of(Operation::new(op, Type::scalar(width)), &[facts, Facts::constant(&constant)], FloatMode::default())
    };
    let mut facts = Facts::unknown(width);
    for _ in 0..rng.u32(..4) {
        let [a, b] = [(); 2].map(|()| samples::lane(width, rng));
        facts = facts.meet(&match (rng.u32(..7), Format::of_width(width / lanes, false)) {
            (0, _) => Facts::constant(value),
            (1 | 2, _) => apply(Op::Or, apply(Op::And, Facts::unknown(width), value.or(&a)), value.and(&b)),
            (3..5, Some(format)) => {
                let spare = FloatClasses(rng.u16(..) & rng.u16(..) & rng.u16(..)) & FloatClasses::ALL;
                let classes = value.split(lanes).fold(spare, |all, lane| all | format.classify(lane.low_u64()));
                Facts::of_floats(width, format.width(), classes)
            }
            // Each reach is under half of all values, so the ends do not pass each other.
            _ => Facts::in_range(&value.sub(&a.lshr(1)), &value.add(&b.lshr(1)).add(&Bits::new(width, 1))),
        });
        assert!(facts.admits(value), "{value:?} is outside {facts:#x?}");
    }
    facts
}

/// Results that a loose operation might allow: neighbours of the usual one, any value, and those of other lowerings.
fn candidates(operation: Operation, operands: &[Bits], env: &Env, rng: &mut Rng) -> Vec<Bits> {
    let (ty, usual) = (operation.ty, operation.eval(operands, env));
    let mut found: Vec<Bits> = (-3..=3).map(|step| usual.add(&Bits::signed(ty.bits(), step))).collect();
    found.extend((0..8).map(|_| samples::lane(ty.width(), rng).splat(ty.lanes())));
    let widths: Vec<u32> = operands.iter().map(Bits::width).collect();
    let others = Op::within_lane().map(|op| Operation::new(op, ty));
    let alike = others.filter(|other| other.accepts(&widths) && other.result_bits() == ty.bits());
    found.extend(alike.map(|other| other.eval(operands, env)));
    found
}
