//! Where the IR leaves freedom, code may use it, and nowhere else.

use wavesat::ir::InstId;
use wavesat::ops::{Op, Operation, Type};
use wavesat::term::{Program, Step};

use super::*;

/// A function up to its result `%r`, a word in it that leaves freedom, and code that is right only with that word.
const PROMISES: &[(&str, &str, &str)] = &[
    ("i32 @f(i32 %a) { %s = add nsw i32 %a, 1  %r = call i32 @llvm.smax(i32 %s, i32 %a)", "nsw", "v_add_u32 v0, 1, v0"),
    ("i32 @f(i32 %a, i32 %b) { %r = sub nuw i32 %a, %b", "nuw", "v_sub_u32 v0, v0, v1 clamp"),
    ("i32 @f(i32 %a) { %s = shl nuw i32 %a, 4  %r = lshr i32 %s, 4", "nuw", ""),
    ("i32 @f(i32 %a) { %r = sdiv exact i32 %a, 4", "exact", "v_ashrrev_i32 v0, 2, v0"),
    ("i32 @f(i32 %a, i32 %b) { %r = or disjoint i32 %a, %b", "disjoint", "v_add_u32 v0, v0, v1"),
    ("i32 @f(i16 signext %a) { %r = zext nneg i16 %a to i32", "nneg", ""),
    ("i32 @f(i32 %a) { %n = trunc nuw i32 %a to i8  %r = zext i8 %n to i32", "nuw", ""),
    (
        "i1 @f(i32 %a, i32 %b) { %r = icmp samesign ult i32 %a, %b",
        "samesign",
        "v_cmp_lt_i32 vcc, v0, v1\nv_cndmask_b32 v0, 0, 1, vcc",
    ),
    ("i1 @f(float %a) { %r = fcmp nnan ord float %a, %a", "nnan", "v_mov_b32 v0, 1"),
    (
        "i1 @f(float %a) { %s = fmul ninf float %a, %a  %r = fcmp oeq float %s, 0x7FF0000000000000",
        "ninf",
        "v_mov_b32 v0, 0",
    ),
    ("i1 @f(float nofpclass(nan) %a) { %r = fcmp uno float %a, %a", "nofpclass(nan)", "v_mov_b32 v0, 0"),
    ("i32 @f(i32 range(i32 1000, 1024) %a) { %r = and i32 %a, 1023", "range(i32 1000, 1024)", ""),
    (
        "<2 x i16> @f(<2 x i16> %a) { %r = sub nuw <2 x i16> %a, <i16 0, i16 900>",
        "nuw",
        "v_mov_b32 v1, 0x3840000\nv_pk_sub_u16 v0, v0, v1 clamp",
    ),
];

fn returning_r(head: &str) -> String {
    format!("define {head}  ret {} %r }}", head.split_once(" @").unwrap().0)
}

#[test]
fn a_promise_frees_the_code() {
    for &(head, word, code) in PROMISES {
        assert_agrees(&verify_f(&returning_r(head), code, Some(&[])), head);
        assert_differs(&verify_f(&returning_r(&head.replace(word, "")), code, Some(&[])), "the IR gives", head);
    }
}

#[test]
fn poison_is_followed_lane_by_lane() {
    let ir = returning_r("<2 x i32> @f(i32 %a) { %r = insertelement <2 x i32> poison, i32 %a, i32 1");
    assert_agrees(&verify_f(&ir, "v_mov_b32 v1, v0\nv_not_b32 v0, v0", None), "a free lane");
    assert_differs(&verify_f(&ir, "", None), "the IR gives", "a lane that is not free");

    let shift = "i32 @f(i32 %a, i32 %n) { %s = shl i32 %a, %n";
    let clamping = "v_min_u32 v1, 31, v1\nv_lshlrev_b32 v0, v1, v0";
    let frozen = returning_r(&format!("{shift}  %t = freeze i32 %s  %r = and i32 %t, 255"));
    assert_agrees(&verify_f(&frozen, &format!("{clamping}\nv_and_b32 v0, 255, v0"), None), "frozen");
    let guarded = returning_r(&format!("{shift}  %in = icmp ult i32 %n, 32  %r = select i1 %in, i32 %s, i32 0"));
    assert_differs(&verify_f(&guarded, clamping, None), "the IR gives 0x00000000", "guarded");
}

#[test]
fn the_bits_of_a_nan_are_followed_through_integers() {
    let product = "i32 @f(float %a, float %b) { %p = fmul float %a, %b  %i = bitcast float %p to i32";
    let sign = returning_r(&format!("{product}  %r = lshr i32 %i, 31"));
    let by_comparison =
        "v_mul_f32 v0, v0, v1\nv_mov_b32 v1, 0x3c\nv_cmp_class_f32 vcc, v0, v1\nv_cndmask_b32 v0, 0, 1, vcc";
    assert_agrees(&verify_f(&sign, by_comparison, None), "the sign is free");

    let exponent = returning_r(&format!("{product}  %r = and i32 %i, 2139095040"));
    let without_nans = "v_mul_f32 v0, v0, v1\nv_max_f32 v0, |v0|, 0\nv_and_b32 v0, 0x7f800000, v0";
    assert_differs(&verify_f(&exponent, without_nans, Some(&[])), "the IR gives 0x7f800000", "the exponent is not");
}

#[test]
fn nothing_compared_is_not_agreement() {
    for body in ["ret i32 poison", "unreachable", "%r = udiv i32 %a, 0  ret i32 %r", "br label %l  l: br label %l"] {
        let verdict = verify_f(&format!("define i32 @f(i32 %a) {{ {body} }}"), "", None);
        assert_not_judged(&verdict, "no input", body);
    }
}

const FMULADD: &str = "define float @f(float %a, float %b, float %c) {
    %r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)
    ret float %r
}";
const FUSED: &str = "v_fma_f32 v0, v0, v1, v2";
const UNFUSED: &str = "v_mul_f32 v0, v0, v1\nv_add_f32 v0, v0, v2";

/// `fmuladd` as `(combine (fmul a b) c)`.
fn refinement(combine: Op) -> Refinement {
    let mut program = Program::default();
    let [a, b, c] = [0, 1, 2].map(|index| program.push(Step::Input { index, width: 32 }));
    let mut apply =
        |op, operands: [u32; 2]| program.push(Step::Apply(Operation::new(op, Type::scalar(32)), operands[..].into()));
    let product = apply(Op::Fmul, [a, b]);
    let result = apply(combine, [product, c]);
    program.output(result);
    Refinement { site: (InstId::new(0), 0), program }
}

#[test]
fn our_code_is_held_to_its_refinements() {
    assert_agrees(&verify_f(FMULADD, FUSED, Some(&[])), "the reference");
    assert_differs(&verify_f(FMULADD, UNFUSED, Some(&[])), "the IR gives", "an unstated choice");
    assert_agrees(&verify_f(FMULADD, UNFUSED, Some(&[refinement(Op::Fadd)])), "a stated choice");
    assert_differs(&verify_f(FMULADD, FUSED, Some(&[refinement(Op::Fadd)])), "the IR gives", "another choice");
    let wrong = UNFUSED.replace("add", "sub");
    assert_differs(&verify_f(FMULADD, &wrong, Some(&[refinement(Op::Fsub)])), "too far", "no refinement at all");
    let mut greedy = refinement(Op::Fadd);
    greedy.program.push(Step::Input { index: 3, width: 32 });
    assert_differs(&verify_f(FMULADD, UNFUSED, Some(&[greedy])), "wrong types", "too many inputs");
}

#[test]
fn other_code_is_explained_or_not_judged() {
    assert_agrees(&verify_f(FMULADD, FUSED, None), "fused");
    assert_agrees(&verify_f(FMULADD, UNFUSED, None), "unfused");
    assert_differs(&verify_f(FMULADD, "", None), "the IR gives", "neither");
    let power = returning_r("float @f(float %a) { %r = call float @llvm.exp2.f32(float %a)");
    assert_not_judged(&verify_f(&power, "", None), "llvm.exp2", "no known way");

    let sum =
        "float @f(float %a, float %b, float %c) { %p = fmul contract float %a, %b  %r = fadd contract float %p, %c";
    assert_agrees(&verify_f(&returning_r(sum), FUSED, None), "contracted");
    assert_agrees(&verify_f(&returning_r(sum), UNFUSED, None), "not contracted");
    assert_differs(&verify_f(&returning_r(&sum.replace("contract", "")), FUSED, None), "the IR gives", "no flag");
}

#[test]
fn a_difference_that_no_way_to_fuse_explains_is_one() {
    let twice = "float @f(float %a, float %b, float %c) {
        %t = call float @llvm.fmuladd.f32(float %a, float %b, float %c)
        %r = call float @llvm.fmuladd.f32(float %t, float %b, float %c)";
    assert_agrees(&verify_f(&returning_r(twice), &format!("{FUSED}\n{UNFUSED}"), None), "one of each");
    let negated = format!("{FUSED}\nv_fma_f32 v0, -v0, v1, v2");
    assert_differs(&verify_f(&returning_r(twice), &negated, None), "the IR gives", "a lost sign");
}
