//! What `opt` leaves alone, against the host's own arithmetic: `constrained.roundeven`, and bfloat.

use wavesat::intrinsics::Evaluator;

use crate::{folded, module};

/// The lanes that a call folds to. `T` in the call stands for its type, and `X` for the vector of the inputs.
fn fold_lanes(call: &str, lane: &str, inputs: &[String]) -> Vec<u64> {
    let ty = format!("<{} x {lane}>", inputs.len());
    let vector = inputs.iter().map(|input| format!("{lane} {input}")).collect::<Vec<_>>().join(", ");
    let call = call.replace('T', &ty).replace('X', &format!("{ty} <{vector}>"));
    let module = module(&folded(&format!("define {ty} @f() {{\n %r = call {call}\n ret {ty} %r\n}}")));
    let result = module.functions()[0].instructions[0].operands[0].as_constant().unwrap();
    let result = Evaluator::new(&module).constant(result).expect("the call is folded");
    (0..inputs.len() as u32).map(|at| result.lane(at).number().unwrap().low_u64()).collect()
}

fn widened(bfloat: u64) -> f64 {
    f32::from_bits((bfloat as u32) << 16).into()
}

/// The bfloat nearest to a number, ties to even, by searching the bit patterns, which are in order.
fn nearest_bfloat(value: f64) -> u64 {
    static PATTERNS: std::sync::LazyLock<Vec<u64>> = std::sync::LazyLock::new(|| (0..0x7f80).collect());
    let below = PATTERNS.partition_point(|&bits| widened(bits) <= value.abs()) as u64 - 1;
    let above = if below == 0x7f7f { 2f64.powi(128) } else { widened(below + 1) };
    let middle = (widened(below) + above) / 2.0;
    let rounds_up = value.abs() > middle || value.abs() == middle && below % 2 == 1;
    u64::from(value.is_sign_negative()) << 15 | (below + u64::from(rounds_up))
}

#[track_caller]
fn check_bfloats(call: &str, ulps: u64, expected: fn(f64) -> f64) {
    let inputs: Vec<u64> = (0..=0xffff).step_by(7).collect();
    for inputs in inputs.chunks(1024) {
        let spelled: Vec<String> = inputs.iter().map(|bits| format!("0xR{bits:04X}")).collect();
        let call = call.replace("bf16", &format!("v{}bf16", inputs.len()));
        for (&input, found) in inputs.iter().zip(fold_lanes(&call, "bfloat", &spelled)) {
            let exact = expected(widened(input));
            let agrees =
                if exact.is_nan() { widened(found).is_nan() } else { found.abs_diff(nearest_bfloat(exact)) <= ulps };
            assert!(agrees, "{call} of {input:#x} is {found:#x}, not {exact}");
        }
    }
}

type Function = fn(f64) -> f64;

#[test]
fn bfloats_round_to_integers() {
    let ignore = "metadata !\"fpexcept.ignore\"";
    let functions: [(&str, &str, Function); 5] = [
        ("ceil", "upward", f64::ceil),
        ("floor", "downward", f64::floor),
        ("trunc", "towardzero", f64::trunc),
        ("round", "tonearestaway", f64::round),
        ("roundeven", "tonearest", f64::round_ties_even),
    ];
    for (name, mode, expected) in functions {
        check_bfloats(&format!("T @llvm.{name}.bf16(X)"), 0, expected);
        check_bfloats(&format!("T @llvm.experimental.constrained.{name}.bf16(X, {ignore})"), 0, expected);
        for name in ["rint", "nearbyint"] {
            let call = format!("T @llvm.experimental.constrained.{name}.bf16(X, metadata !\"round.{mode}\", {ignore})");
            check_bfloats(&call, 0, expected);
        }
    }
}

#[test]
fn functions_of_bfloats_are_rounded_once() {
    let functions: [(&str, u64, Function); 13] = [
        ("rint", 0, f64::round_ties_even),
        ("nearbyint", 0, f64::round_ties_even),
        ("fabs", 0, f64::abs),
        ("canonicalize", 0, |x| x),
        ("sqrt", 0, f64::sqrt),
        ("log", 1, f64::ln),
        ("log2", 1, f64::log2),
        ("log10", 1, f64::log10),
        ("exp", 1, f64::exp),
        ("exp2", 1, f64::exp2),
        ("exp10", 1, |x| 10f64.powf(x)),
        ("sin", 1, f64::sin),
        ("cos", 1, f64::cos),
    ];
    for (name, ulps, expected) in functions {
        check_bfloats(&format!("T @llvm.{name}.bf16(X)"), ulps, expected);
    }
    check_bfloats("T @llvm.pow.bf16(X, T splat (bfloat 3.0))", 1, |x| x * x * x);
    check_bfloats("T @llvm.powi.bf16.i32(X, i32 -2)", 1, |x| 1.0 / (x * x));
}

#[test]
fn constrained_roundeven_takes_ties_to_even_without_raising() {
    let inputs: Vec<f64> = (-40..40).map(|at| f64::from(at) / 4.0).chain([-0.0, 1e300, 2f64.powi(51) + 1.5]).collect();
    let spelled: Vec<String> = inputs.iter().map(|input| format!("0x{:016X}", input.to_bits())).collect();
    let call =
        format!("T @llvm.experimental.constrained.roundeven.v{}f64(X, metadata !\"fpexcept.strict\")", inputs.len());
    let expected: Vec<u64> = inputs.iter().map(|input| input.round_ties_even().to_bits()).collect();
    assert_eq!(fold_lanes(&call, "double", &spelled), expected);
}
