//! Running out of budget costs quality, never success: with no budget at all, every operation compiles at every type.

use std::collections::BTreeSet;

use rayon::prelude::*;
use wavesat::ops::{Exactness, Op};
use wavesat::saturate::Effort;

use super::*;

/// What is refused for now: each of the operations at each of the types. A type stands for its vectors too, and that
/// of a conversion is `from>to`. `*` is any name. The list is exact, so whoever closes a gap deletes it here.
const GAPS: &[(&str, &str)] = &[("pow sin cos exp2 exp exp10 log2 log log10", "double")];

/// The exact and loose operations that no instruction of IR is, and only rules make.
const MADE_BY_RULES: &str = "concat addc carry subb borrow umulh smulh fma_scaled rsqrt fmin_ieee fmax_ieee";

const INTEGERS: &str = "i1 i8 i16 i24 i32 i48 i64 i128";
const FLOATS: &str = "half bfloat float double";
/// Three lanes split unevenly, and two of 16 bits are packed.
const LANES: [u32; 3] = [1, 2, 3];

/// The types, the operations, and how they are written. `OP` is the operation and `T` the type; `B` and `W` have its
/// lanes, of 1 and of 32 bits.
const FORMS: &[(&str, &str, &str)] = &[
    (INTEGERS, "add sub mul udiv sdiv urem srem shl lshr ashr and or xor", "T = OP T %a, %b"),
    (INTEGERS, "eq ne ult ule slt sle", "B = icmp OP T %a, %b"),
    (INTEGERS, "select", "T = select B %bit, T %a, T %b"),
    (INTEGERS, "ctpop bitreverse", "T = call T @llvm.OP(T %a)"),
    ("i16 i32 i48 i64 i128", "bswap", "T = call T @llvm.OP(T %a)"),
    (INTEGERS, "abs ctlz cttz", "T = call T @llvm.OP(T %a, i1 false)"),
    (INTEGERS, "ctlz cttz", "T = call T @llvm.OP(T %a, i1 true)"),
    (INTEGERS, "umin umax smin smax uadd.sat sadd.sat usub.sat ssub.sat", "T = call T @llvm.OP(T %a, T %b)"),
    (INTEGERS, "fshl fshr", "T = call T @llvm.OP(T %a, T %b, T %c)"),
    (FLOATS, "fneg", "T = OP T %a"),
    (FLOATS, "fadd fsub fmul fdiv frem", "T = OP T %a, %b"),
    (FLOATS, "fdiv", "T = OP arcp T %a, %b"),
    (FLOATS, "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno", "B = fcmp OP T %a, %b"),
    (FLOATS, "fabs canonicalize floor ceil trunc rint round sqrt", "T = call T @llvm.OP(T %a)"),
    (FLOATS, "exp2 exp exp10 log2 log log10 sin cos", "T = call T @llvm.OP(T %a)"),
    (FLOATS, "sqrt", "T = call afn T @llvm.OP(T %a)"),
    (FLOATS, "copysign minnum maxnum minimum maximum minimumnum maximumnum pow", "T = call T @llvm.OP(T %a, T %b)"),
    (FLOATS, "fma fmuladd", "T = call T @llvm.OP(T %a, T %b, T %c)"),
    (FLOATS, "ldexp", "T = call T @llvm.OP(T %a, W %word)"),
    (FLOATS, "is.fpclass", "B = call B @llvm.OP(T %a, i32 613)"),
    ("half float double", "amdgcn.fract amdgcn.frexp.mant", "T = call T @llvm.OP(T %a)"),
    ("float double", "amdgcn.frexp.exp", "W = call W @llvm.OP(T %a)"),
];

/// The types from and to, the conversions, and how they are written, with `R` for the result's type.
const CONVERSIONS: &[(&str, &str, &str, &str)] = &[
    (INTEGERS, INTEGERS, "zext sext trunc", "R = OP T %a to R"),
    (FLOATS, FLOATS, "fpext fptrunc", "R = OP T %a to R"),
    (INTEGERS, FLOATS, "sitofp uitofp", "R = OP T %a to R"),
    (FLOATS, INTEGERS, "fptosi fptoui", "R = OP T %a to R"),
    (FLOATS, INTEGERS, "fptosi.sat fptoui.sat", "R = call R @llvm.OP(T %a)"),
];

/// A function of one instruction.
struct Case {
    /// The operation and the type, as in [`GAPS`].
    name: String,
    text: String,
}

fn pairs<'a>(left: &'a str, right: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    left.split(' ').flat_map(move |left| right.split(' ').map(move |right| (left, right)))
}

fn width(ty: &str) -> u32 {
    match ty {
        "half" | "bfloat" => 16,
        "float" => 32,
        "double" => 64,
        integer => integer[1..].parse().unwrap(),
    }
}

/// An instruction on a scalar, on a scalar that is the same in all lanes, and on vectors that fit in registers.
fn variants(op: &str, form: &str, from: &str, to: Option<&str>) -> impl Iterator<Item = Case> {
    let shapes = LANES.into_iter().map(|lanes| (lanes, "")).chain([(1, "inreg")]);
    let shapes = shapes.filter(move |&(lanes, _)| lanes * width(from) <= 192);
    shapes.map(move |(lanes, place)| {
        let shaped = |ty: &str| if lanes == 1 { ty.to_owned() } else { format!("<{lanes} x {ty}>") };
        let (result, instruction) = form.split_once(" = ").unwrap();
        let parameters = ["T %a", "T %b", "T %c", "B %bit", "W %word"].map(|it| it.replace(' ', &format!(" {place} ")));
        let parameters = parameters.join(", ");
        let mut text = format!("define {result} @f({parameters}) {{\n  %r = {instruction}\n  ret {result} %r\n}}\n");
        for (letter, ty) in [('T', from), ('R', to.unwrap_or(from)), ('B', "i1"), ('W', "i32")] {
            text = text.replace(letter, &shaped(ty));
        }
        let name = to.map_or(format!("{op} {from}"), |to| format!("{op} {from}>{to}"));
        Case { name, text: text.replace("OP", op) }
    })
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for &(types, ops, form) in FORMS {
        cases.extend(pairs(ops, types).flat_map(|(op, ty)| variants(op, form, ty, None)));
    }
    for &(sources, results, ops, form) in CONVERSIONS {
        for (from, to) in pairs(sources, results) {
            let exists = |op: &&str| match *op {
                _ if op.ends_with("ext") => width(from) < width(to),
                _ if op.ends_with("trunc") => width(from) > width(to),
                _ => true,
            };
            cases.extend(ops.split(' ').filter(exists).flat_map(|op| variants(op, form, from, Some(to))));
        }
    }
    cases
}

fn is_gap(name: &str) -> bool {
    let words: Vec<&str> = name.split([' ', '>']).collect();
    GAPS.iter().flat_map(|&(ops, types)| pairs(ops, types)).any(|(op, ty)| {
        let pattern: Vec<&str> = [op].into_iter().chain(ty.split('>')).collect();
        pattern.len() == words.len() && pattern.iter().zip(&words).all(|(part, word)| part == word || *part == "*")
    })
}

#[test]
fn every_operation_compiles_with_no_budget() {
    let compiler = compiler().effort(Effort::NONE).with_refinements();
    let refusal = |Case { name, text }| {
        let module = module(&text);
        match compiler.compile(&module) {
            Ok(compiled) => {
                let agreement = agreement(verifier().waves(2), &module, &compiled, &compiled.assembly);
                agreement.map(|()| None).map_err(|error| format!("{text}{error}"))
            }
            Err(error) if error.diagnostics[0].line == 2 => Ok(Some(name)),
            Err(error) => Err(format!("{text}is refused without naming the instruction: {error}")),
        }
    };
    let outcomes: Vec<_> = cases().into_par_iter().map(refusal).collect();
    let failures: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err().cloned()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));

    let refused: BTreeSet<String> = outcomes.into_iter().flatten().flatten().collect();
    let gaps: BTreeSet<String> = cases().into_iter().map(|case| case.name).filter(|name| is_gap(name)).collect();
    let (new, closed): (Vec<_>, Vec<_>) = (refused.difference(&gaps).collect(), gaps.difference(&refused).collect());
    assert!(new.is_empty() && closed.is_empty(), "refused but not in GAPS: {new:?}\nin GAPS but compiled: {closed:?}");
}

#[test]
fn the_cases_reach_every_operation() {
    let op_of = |case: &Case| {
        let module = module(&case.text);
        let function = module.function("f").unwrap();
        module.meaning(function, &function.instructions[0]).expect(&case.text).operation.op
    };
    let reached: BTreeSet<Op> = cases().iter().map(op_of).collect();
    let missed = Op::within_lane().filter(|op| !reached.contains(op) && op.exactness() != Exactness::Approximate);
    assert_eq!(missed.map(|op| op.name()).collect::<Vec<_>>().join(" "), MADE_BY_RULES);
}
