//! `fold` against `opt -passes=instsimplify`.

use std::collections::BTreeSet;

use wavesat::Module;
use wavesat::intrinsics::{Evaluator, Known};
use wavesat::ir::{Function, Instruction, Op, TypeId};
use wavesat::ops::FloatClasses;

use crate::{assert_none, calls, corpus, folded, module, opt, setting};

const TRANSCENDENTAL: &str = "log log2 log10 exp exp2 exp10 sin cos pow powi amdgcn.sin amdgcn.cos";

/// The constant that a function's one `ret` gives.
fn returned(module: &Module, function: &Function) -> Option<Known> {
    let returns: Vec<_> = function.instructions.iter().filter(|it| matches!(it.op, Op::Ret)).collect();
    let [only] = returns[..] else { return None };
    let constant = only.operands.first()?.as_constant()?;
    // An expression is what `opt` leaves of a constant that it has not reduced.
    Evaluator::new(module).constant(constant).filter(|_| !module.text(only.span).contains(" to "))
}

/// Whether our constant is theirs: any NaN for a NaN, floats within `ulps`, and anything for what is arbitrary.
fn agrees(module: &Module, ty: TypeId, ours: &Known, theirs: &Known, ulps: u64) -> bool {
    let types = module.types();
    if let Some((lanes, _)) = types.shape(ty) {
        return (0..lanes).all(|at| agrees(module, types.scalar(ty), ours.lane(at), theirs.lane(at), ulps));
    }
    if types.member(ty, 0).is_some() {
        return (0..).map_while(|at: u32| Some((at, types.member(ty, at.into())?))).all(|(at, ty)| {
            let [ours, theirs] = [ours, theirs].map(|it| it.member(module, at, ty).unwrap());
            agrees(module, ty, &ours, &theirs, ulps)
        });
    }
    let format = types.float_kind(ty).and_then(|_| module.lane_shape(ty)?.format());
    match (ours, theirs, format) {
        (_, Known::Poison, _) => true,
        (_, Known::Undef, _) => *ours != Known::Poison,
        (Known::Number(ours), Known::Number(theirs), Some(format)) => {
            let [ours, theirs] = [ours.low_u64(), theirs.low_u64()];
            let rank =
                |bits: u64| if bits & format.sign() == 0 { bits as i128 } else { -1 - (bits ^ format.sign()) as i128 };
            match (format.is_nan(ours), format.is_nan(theirs)) {
                (false, false) => rank(ours).abs_diff(rank(theirs)) <= ulps.into(),
                (ours, theirs) => ours && theirs,
            }
        }
        _ => ours == theirs,
    }
}

/// Whether a sum in a dynamic mode has a lane of +0, which `opt` folds although rounding downward gives -0.
fn zero_shows_the_mode(module: &Module, name: &str, call: &str, theirs: &Known, ty: TypeId) -> bool {
    let adds = ["fadd", "fsub", "fma", "fmuladd"].iter().any(|op| name == format!("experimental.constrained.{op}"));
    let is_zero = |at| theirs.lane(at).number().is_some_and(|bits| bits.is_zero());
    adds && call.contains("round.dynamic") && (0..module.types().lanes(ty)).any(is_zero)
}

/// Whether `opt` may keep arithmetic in a dynamic mode just for a signaling NaN, whose exception need not be raised.
fn only_quiets_a_nan(module: &Module, call: &Instruction) -> bool {
    let (text, format) = (module.text(call.span), module.lane_shape(call.ty).and_then(|it| it.format()));
    let signals = |lane: &Known| {
        lane.number()
            .zip(format)
            .is_some_and(|(it, format)| format.classify(it.low_u64()) == FloatClasses::SIGNALING_NAN)
    };
    let mut operands = call.arguments().iter().filter_map(|it| Evaluator::new(module).constant(it.as_constant()?));
    call.arguments().len() > 3
        && text.contains("round.dynamic")
        && !text.contains("fpexcept.strict")
        && operands.any(|operand| !operand.all(&|lane| !signals(lane)))
}

#[test]
#[ignore = "needs LLVM 22"]
fn constant_calls_fold_as_in_opt() {
    let text = calls::module(setting("WAVESAT_CALLS", 6_000) as usize, setting("WAVESAT_SEED", 0));
    let (original, ours, theirs) =
        (module(&text), module(&folded(&text)), module(&opt("instsimplify", &text).unwrap()));
    let (mut faults, mut names, mut compared) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let (mut both, mut only_ours, mut neither, mut signed_zeros) = (0, 0, 0, 0);
    for ((function, our), their) in original.definitions().zip(ours.definitions()).zip(theirs.definitions()) {
        let call = &function.instructions[0];
        let (name, text) = (original.intrinsic(call).unwrap(), original.text(call.span));
        let ulps = TRANSCENDENTAL.split(' ').any(|it| it == name).into();
        // `opt` knows no `roundeven`, and rounds no bfloat to an integer: `rounding.rs` has those.
        let is_unknown = name.ends_with("roundeven") || text.contains("bf16") && call.arguments().len() < 4;
        let must_keep = name.contains("constrained") && !is_unknown && !only_quiets_a_nan(&original, call);
        let ty = if name == "convert.to.fp16" { TypeId::HALF } else { call.ty };
        names.insert(name);
        match (returned(&ours, our), returned(&theirs, their)) {
            (Some(a), Some(b)) if our.instructions.len() == 1 && agrees(&original, ty, &a, &b, ulps) => {
                compared.insert(name);
                both += 1;
            }
            (None, Some(b)) if zero_shows_the_mode(&original, name, text, &b, call.ty) => signed_zeros += 1,
            (Some(_), None) if !must_keep => only_ours += 1,
            (None, None) if our.instructions.len() == 2 => neither += 1,
            (a, b) => faults.push(format!("{text}\n    we give {a:?}\n    opt gives {b:?}")),
        }
    }
    println!("{} intrinsics: both fold {both} calls, only we {only_ours}, neither {neither}", names.len());
    println!("only opt folds {signed_zeros} zeros whose sign depends on a dynamic mode");
    assert_none(&faults);
    assert_eq!(Vec::from_iter(names.difference(&compared)), [&"experimental.constrained.roundeven"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn functions_that_opt_reduces_to_numbers_are_reduced_to_the_same() {
    let (mut faults, mut count) = (Vec::new(), 0);
    for (path, text) in corpus() {
        let Ok(theirs) = opt("instsimplify", &text) else { continue };
        let (ours, theirs) = (module(&folded(&text)), module(&theirs));
        for (our, their) in ours.definitions().zip(theirs.definitions()) {
            let Some(expected) = returned(&theirs, their).filter(Known::is_numeric) else { continue };
            let found = returned(&ours, our);
            count += 1;
            if !found.as_ref().is_some_and(|found| agrees(&ours, our.return_type, found, &expected, 0)) {
                faults.push(format!("{}: @{} is {found:?}, not {expected:?}", path.display(), our.name()));
            }
        }
    }
    println!("opt reduces {count} functions to numbers");
    assert_none(&faults);
    assert!(count > 0);
}

#[test]
#[ignore = "needs LLVM 22"]
fn opt_accepts_what_is_folded() {
    let files = corpus();
    let fault = |(path, text): &(std::path::PathBuf, String)| {
        opt("verify", &folded(text)).err().map(|error| format!("{}: {error}", path.display()))
    };
    println!("{} files", files.len());
    assert_none(&Vec::from_iter(files.iter().filter_map(fault)));
}
