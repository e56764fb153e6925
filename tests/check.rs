//! Checking rules: what is refused, what is proved, and the state of the built-in rules.

use std::process::{Command, Output};

use rayon::prelude::*;
use wavesat::Source;
use wavesat::rules::Rule;
use wavesat::rules::check::{self, Obstacle, Prover, Solver, Verdict};

const EVEN_PRODUCT: &str = "(rule even-product (and (mul ?a (add ?a 1)) 1) 0)";

/// Rules that need no solver to be refused, each with a part of its error.
const REFUSED: &[(&str, &str)] = &[
    ("(rule r (shl (shl ?a ?n) ?m) (shl ?a (add ?n ?m)))", "is false: for shl."),
    ("(rule r (lshr (lshr ?a ?c) ?d) (lshr ?a (add ?c ?d)) :if (const ?c) (const ?d))", "is false"),
    ("(rule r (mul.i32 ?a ?b) (v_mul_u32_u24 ?a ?b))", "is false: for mul.i32 with ?a:i32 = 0x"),
    ("(rule r (mul.i32 ?a ?b) (v_mul_u32_u24 ?a ?b) :if (fits-unsigned ?a 24) (fits-unsigned ?b 25))", "is false"),
    ("(rule r (fadd ?x 0.0) ?x)", "is false"),
    ("(rule r (fadd.f32 ?x 0.0) (canonicalize ?x))", "the left side gives 0x0 and the right side 0x80000000"),
    ("(rule r (fabs (fmul ?x ?x)) (fmul ?x ?x))", "is false"),
    // True at 8 bits.
    ("(rule r (and.i?w ?a 0xff) ?a :if (| (= ?w 8) (= ?w 32)))", "for and.i32"),
    // The high bits of narrow values, at the root and below it.
    ("(rule r (lshr.i16 ?a 1) (v_lshrrev_b32 1 ?a))", "unspecified high bits of operand 2 of `v_lshrrev_b32`"),
    ("(rule r (add.i16 ?a ?b) (trunc (v_add_u32.i32 ?a ?b)))", "with zeros in those bits"),
    ("(rule r (and.i8 ?a 0) (v_lshrrev_b32 8 ?a))", "unspecified high bits"),
    // Wrong on one input.
    ("(rule r (select (eq.i32 ?a 0x7b3d91c5) 0 ?a) ?a)", "?a:i32 = 0x7b3d91c5"),
    ("(rule r (ne.i32 (xor (add ?a 0x1234567) 0x5a5a1111) 0x7b3d91c5) 1)", "?a:i32 = 0x20443b6d"),
    ("(rule r (slt.i32 (abs ?a) 0) 0)", "?a:i32 = 0x80000000"),
    // Modes, NaNs, lanes, parameters and loose operations.
    ("(rule r (canonicalize ?a) ?a :if (never ?a signaling-nan))", "subnormals flushed"),
    ("(rule r (fneg ?a) (fsub -0.0 ?a) :if (keeps-subnormals (width ?a)))", "is false"),
    ("(rule r (add.v2i16 ?a ?b) (v_add_u32 ?a ?b))", "for add.v2i16"),
    ("(rule r (fcmp ?p ?a ?b) (fcmp ?p ?b ?a))", "the parameter of `fcmp`"),
    ("(rule r (udiv ?a ?a) 1)", "is false"),
    ("(rule r (fmuladd ?a ?b ?c) (fma ?a ?b ?c))", "is false"),
    ("(refine r (sdiv ?a ?b) (udiv ?a ?b))", "is false"),
    ("(refine r (sqrt_loose.f32 ?l ?a) (hw_sqrt ?a) :if (flushes 32))", "approximations erring"),
    // Guards that only save work prove nothing, and others must be satisfiable.
    ("(rule r (umin ?a ?c) ?a :if (const ?c) (unless (!= (signed ?c) -1)))", "is false"),
    ("(rule r (add ?a ?c) ?a :if (const ?c) (> ?c 5) (< ?c 3))", "nothing satisfies its guards"),
    ("(rule r (add ?a 1) (add ?a ?b))", "`?b` is not bound"),
    ("(rule r (xorr ?a ?a) 0)", "did you mean `xor`?"),
];

/// Rules that are true, some of them only just.
const TRUE: &[&str] = &[
    EVEN_PRODUCT,
    "(rule r (and.i8 ?a 0xff) ?a)",
    "(rule r (canonicalize ?a) ?a :if (never ?a (| signaling-nan subnormal)))",
    "(rule r (fabs (fmul ?a ?b)) (fabs (fmul (fneg ?a) ?b)))",
    "(rule r (xor.i32 ?a ?c) (xor ?a 0x7b3d91c4) :if (const ?c) (= (+ ?c 1) 0x7b3d91c5))",
    "(rule r (add.i77 ?a ?a) (shl ?a 1))",
    "(rule r (udiv.i32 ?a ?c) (lshr ?a ?n) :where (?n (floor-log2 ?c)) :if (const ?c) (is-power-of-two ?c))",
    "(refine r (udiv.i16 ?a ?a) 1)",
    "(refine r (fmuladd ?a ?b ?c) (fadd (fmul ?a ?b) ?c))",
];

fn read(text: &str) -> Result<Rule, wavesat::Diagnostic> {
    Ok(Rule::read_all(Source::new("mine.rules", text))?.remove(0))
}

fn with_solver() -> Prover {
    Prover::new([Solver::installed().expect("scripts/install-solver installs a solver")])
}

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavesat"));
    command.args(["rules", "check"]).args(arguments);
    command
}

/// The exit code, the output and the errors of checking a folder with one file.
fn run(rules: &str, arguments: &[&str]) -> (Option<i32>, String, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mine.rules"), rules).unwrap();
    texts(command(arguments).arg(folder.path()).output().unwrap())
}

fn texts(Output { status, stdout, stderr }: Output) -> (Option<i32>, String, String) {
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn built_in_rules_pass_their_tests() {
    let rules = check::built_in();
    let faults: Vec<_> = rules.par_iter().filter_map(|rule| Some(check::test(rule).err()?.to_string())).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn bad_rules_are_refused_without_a_solver() {
    for (text, expected) in REFUSED {
        let error = read(text).and_then(|rule| check::test(&rule)).expect_err(text).to_string();
        assert!(error.starts_with("mine.rules:1:") && error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn true_rules_pass_their_tests() {
    for text in TRUE {
        assert_eq!(check::test(&read(text).unwrap()), Ok(()));
    }
}

#[test]
#[ignore = "needs an SMT solver"]
fn true_rules_are_proved() {
    let prover = with_solver();
    for text in TRUE {
        let verdict = prover.check(&read(text).unwrap());
        assert!(verdict.is_complete(), "{text}: {verdict}");
    }
}

#[test]
#[ignore = "needs an SMT solver"]
fn a_solver_finds_the_one_input_that_tests_miss() {
    let rule = read("(rule r (ne.i32 (mul (xor ?a (lshr ?a 15)) 0x2c1b3c6d) 0x7b3d91c5) 1)").unwrap();
    assert_eq!(check::test(&rule), Ok(()));
    let error = with_solver().check(&rule).into_result().unwrap_err();
    assert!(error.message.ends_with("the left side gives 0x0 and the right side 0x1"), "{error}");
}

#[test]
#[ignore = "needs an SMT solver"]
fn constants_that_cannot_all_be_tried_are_not_proved() {
    let rule = read("(rule r (fshr.i64 ?a ?b ?c) (slice (% ?c 64) (concat ?b ?a)) :if (const ?c))").unwrap();
    assert_eq!(with_solver().check(&rule), Verdict::Tested(Obstacle::Constants));
}

#[test]
fn without_a_solver_small_inputs_are_exhausted() {
    let (code, output, _) = run(EVEN_PRODUCT, &["--no-solver"]);
    assert_eq!(code, Some(0));
    assert!(output.starts_with("even-product: proved at i1 i8 i16 (exhaustion); tested only at i24"), "{output}");
    assert!(output.ends_with(": no solver\n"), "{output}");
}

#[test]
#[ignore = "needs an SMT solver"]
fn the_command_proves_a_new_rule_at_every_usual_width() {
    let (code, output, _) = run(EVEN_PRODUCT, &[]);
    assert_eq!(code, Some(0));
    assert!(output.starts_with("even-product: proved at i1 i8 i16 i24 i32 i64 "), "{output}");
}

#[test]
fn the_command_fails_on_a_false_rule_and_shows_its_place() {
    let (code, output, errors) = run("\n(rule wrong (sub ?a 1) (add ?a 1))", &["--no-solver"]);
    assert_eq!((code, &*output), (Some(1), "wrong: false\n"));
    assert!(errors.contains("mine.rules:2:1") && errors.contains("the left side gives"), "{errors}");
}

#[test]
fn the_command_fails_on_a_solver_that_does_not_work() {
    for solver in ["no-such-solver", "true", "cat"] {
        let (code, _, errors) = run(EVEN_PRODUCT, &["--solver", solver]);
        assert_eq!(code, Some(1));
        assert!(errors.contains(&format!("the solver `{solver}` does not work")), "{errors}");
    }
}

#[test]
#[ignore = "needs an SMT solver"]
fn nine_in_ten_built_in_rules_are_proved_and_the_others_are_listed() {
    let (code, output, errors) = texts(command(&["--unproved"]).output().unwrap());
    assert_eq!(code, Some(0), "{errors}");
    let listed = include_str!("../rewrites/unproved.txt");
    let lacking = |all: &str, some: &str| Vec::from_iter(all.lines().filter(|line| !some.contains(line))).join("\n");
    assert!(
        output == listed,
        "refresh the list: cargo run -- rules check --unproved > rewrites/unproved.txt\nnew:\n{}\ngone:\n{}",
        lacking(&output, listed),
        lacking(listed, &output)
    );
    assert!(10 * output.matches(": tested only: ").count() <= check::built_in().len(), "{errors}");
}

/// What proofs by algebra rest on. A float is a factor once it is canonical.
#[test]
#[ignore = "needs an SMT solver"]
fn the_operators_that_combine_lanes_obey_their_laws() {
    let laws = "
        (define (doubled ?a) (shl ?a 1))
        (define (cancelled ?a) 0)
        (each w (32 64)
          (each (with op own twice)
            ((sum add bits doubled) (all and bits bits) (any or bits bits) (parity xor bits cancelled)
             (least-signed smin bits bits) (most-signed smax bits bits) (least-unsigned umin bits bits)
             (most-unsigned umax bits bits) (least-float minimumnum canonicalize canonicalize)
             (most-float maximumnum canonicalize canonicalize))
            (rule {op}-associates-{w} ({op}.i{w} ({op} ?a ?b) ?c) ({op} ?a ({op} ?b ?c)))
            (rule {op}-commutes-{w} ({op}.i{w} ?a ?b) ({op} ?b ?a))
            (rule {op}-has-identity-{w} ({op}.i{w} ?a ?c) ({own} ?a) :if (const ?c) (= ?c (identity {with} {w})))
            (rule {op}-of-repeats-{w} ({op}.i{w} ?a ?a) ({twice} ?a)))
          (each op (min max)
            (rule {op}-of-factors-{w} ({op}imumnum.f{w} ?a ?b) (f{op}_ieee (canonicalize ?a) (canonicalize ?b)))
            (rule {op}-is-a-factor-{w} (canonicalize ({op}imumnum.f{w} ?a ?b)) ({op}imumnum ?a ?b))))";
    let prover = with_solver();
    Rule::read_all(Source::new("laws.rules", laws)).unwrap().par_iter().for_each(|law| {
        let verdict = prover.check(law);
        // That the least of three floats does not depend on the grouping is beyond the solver.
        let is_hard = law.name.contains("num-associates") && matches!(verdict, Verdict::Tested(_));
        assert!(verdict.is_complete() || is_hard, "{}: {verdict}", law.name);
    });
}

#[test]
fn a_scan_is_proved_only_if_each_lane_is_in_it_once() {
    let verdict = |right: &str| {
        let rule = read(&format!("(refine r (wave_scan.i?w sum ?a ?exec) {right})")).unwrap();
        Prover::default().check(&rule)
    };
    assert!(verdict("(add ?a (wave_prefix sum ?a ?exec))").is_complete());
    assert!(matches!(verdict("(add (add ?a ?a) (wave_prefix sum ?a ?exec))"), Verdict::False(_)));
    // Wrong only where a lane holds one value, which no test comes upon.
    let rarely_wrong = "(add (select (eq ?a 0x7b3d91c5) 0 ?a) (wave_prefix sum ?a ?exec))";
    assert_eq!(verdict(rarely_wrong), Verdict::Tested(Obstacle::Lanes));
}
