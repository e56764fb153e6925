//! Loading, removing, explaining and measuring rules, and other cost models.

use wavesat::report::{self, Ablation, Explanation, Stats, Unit};
use wavesat::saturate::{Miss, Stop};
use wavesat::target::Instruction;
use wavesat::{CostModel, OptLevel, Processor, RuleSet};

use super::*;

const TIMES_NINE: &str = "define i32 @f(i32 %a) {\n  %r = mul i32 %a, 9\n  ret i32 %r\n}\n";

fn with_rules(text: &str) -> Compiler {
    let mut rules = RuleSet::built_in().clone();
    rules.add(Source::new("mine.rules", text)).unwrap_or_else(|error| panic!("{error}"));
    compiler().rules(rules)
}

fn without(name: &str) -> Compiler {
    let mut rules = RuleSet::built_in().clone();
    rules.remove(name).unwrap();
    compiler().rules(rules)
}

/// The verified code of a module.
#[track_caller]
fn code(compiler: Compiler, module: &Module) -> Compiled {
    let compiled = compiler.with_refinements().compile(module).unwrap_or_else(|error| panic!("{error}"));
    agreement(verifier(), module, &compiled, &compiled.assembly).unwrap_or_else(|error| panic!("{error}"));
    compiled
}

fn cost(compiler: Compiler, text: &str) -> u32 {
    code(compiler, &module(text)).functions[0].cost
}

#[test]
fn a_loaded_rule_changes_the_code() {
    let even = read(in_project("examples/even.ll"));
    assert_eq!(cost(compiler(), &even), 7);
    assert_eq!(cost(with_rules(&read(in_project("examples/rules/even.rules"))), &even), 1);
}

#[test]
fn a_rule_is_replaced_or_removed_by_name_or_group() {
    assert_eq!(cost(compiler(), TIMES_NINE), 1);
    for compiler in [
        with_rules("(rule mul-one-above-power-of-two (mul ?a 3) (add (shl ?a 1) ?a) :if (> (width ?a) 1))"),
        without("mul-one-above-power-of-two"),
        without("fold/arithmetic"),
        without("fold"),
    ] {
        assert!(cost(compiler, TIMES_NINE) > 1);
    }
    let error = RuleSet::built_in().clone().remove("fold/bitwize").unwrap_err().to_string();
    assert!(error.contains("did you mean `fold/bitwise`"), "{error}");
}

#[test]
fn a_file_with_a_false_rule_changes_nothing() {
    let mut rules = RuleSet::built_in().clone();
    let text = "(rule fine (sub (neg ?a) 0) (neg ?a))\n(rule wrong (mul.i32 ?a ?b) (v_mul_u32_u24 ?a ?b))";
    let error = rules.add(Source::new("mine.rules", text)).unwrap_err().to_string();
    assert!(error.starts_with("mine.rules:2:1: "), "{error}");
    assert!(rules.named("fine").is_err());
}

#[test]
fn rules_that_grow_without_end_still_give_code() {
    let module = module(&read(in_project("examples/even.ll")));
    for options in ["", ":replace", ":default"] {
        let text = format!("(rule grow (add.i32 ?a ?b) (add (mul ?a 3) (sub ?b (shl ?a 1))) {options})");
        let summary = code(with_rules(&text), &module).functions.remove(0);
        assert_eq!(summary.statistics.stop, Stop::Budget, "{options}");
        let most = if options == ":default" { 100_000 } else { 2_000 };
        assert!(summary.statistics.nodes < most, "{options}: {:?}", summary.statistics);
    }
}

#[test]
fn a_rule_that_makes_something_huge_still_gives_code() {
    let text = "(rule double (mul.i?w ?a ?b) (trunc (mul.i?d (zext ?a) (zext ?b))) :where (?d (* 2 ?w)))";
    let summary = code(with_rules(text), &module(&read(in_project("examples/even.ll")))).functions.remove(0);
    assert_eq!((summary.statistics.stop, summary.cost), (Stop::Budget, 7));
}

#[test]
fn a_rule_cannot_make_the_sign_of_a_nan_a_fact() {
    let text = "define float @f(float %a) {
        %square = fmul float %a, %a
        %magnitude = call float @llvm.fabs.f32(float %square)
        ret float %magnitude
    }";
    assert_eq!(cost(with_rules("(rule positive (fmul ?x ?x) (fabs (fmul ?x ?x)))"), text), cost(compiler(), text));
}

#[test]
fn another_cost_model_chooses_other_code() {
    struct CheapProducts;
    impl CostModel for CheapProducts {
        fn price(&self, _: &Processor, instruction: &Instruction) -> u32 {
            if instruction.name.contains("mul") { 1 } else { 5 }
        }
    }
    assert!(code(compiler().cost_model(CheapProducts), &module(TIMES_NINE)).assembly.contains("v_mul_lo_u32"));
}

#[test]
fn explaining_reaches_the_code_that_compiling_does() {
    for path in ir_files("examples").into_iter().chain(ir_files("tests/files")) {
        let module = module(&read(&path));
        for level in [OptLevel::O1, OptLevel::O2, OptLevel::O3] {
            let compiler = compiler().level(level);
            for function in module.definitions() {
                let narrowed = compiler.narrowed(&module, function);
                let prepared = narrowed.prepare(&module, function).unwrap();
                let explanation = Explanation::new(&narrowed, &prepared, None).unwrap();
                let explained: Vec<&str> = explanation.lines.iter().map(|line| line.text.trim_start()).collect();
                let compiled = compiler.compile_one(&module, function).unwrap();
                assert_eq!(explained, instructions(&compiled.assembly).collect::<Vec<_>>(), "{}", path.display());
            }
        }
    }
}

#[test]
fn an_explanation_has_the_chain_and_the_losers() {
    let (compiler, module) = (compiler(), module(TIMES_NINE));
    let prepared = compiler.prepare(&module, &module.functions()[0]).unwrap();
    let text = Explanation::new(&compiler, &prepared, None).unwrap().to_string();
    for expected in [
        "v_lshl_add_u32 v0, v0, 3, v0\n    from  line 2: %r = mul i32 %a, 9\n",
        "by    mul-one-above-power-of-two > v_lshl_add_u32\n",
        "over  v_add_u32 (+1)",
        "over  v_mul_lo_u32 (+3)",
        "no rule had anything left to add",
    ] {
        assert!(text.contains(expected), "no {expected:?} in\n{text}");
    }
}

#[test]
fn each_reason_for_not_firing_is_told_apart() {
    let compiler = compiler();
    for (body, rule, expected) in [
        ("mul i32 %a, %a", "mul-zero", Miss::NoMatch),
        ("mul i32 %a, %a", "mul-u24", Miss::Guard("(fits-unsigned ?a 24)".to_owned())),
        ("mul i32 %a, %a", "s_mul_i32", Miss::Divergent),
        ("mul i32 %a, 8", "v_mul_lo_u32", Miss::Replaced("mul-power-of-two".to_owned())),
    ] {
        let module = module(&TIMES_NINE.replace("mul i32 %a, 9", body));
        let rule = compiler.rule_set().named(rule).unwrap();
        let prepared = compiler.prepare(&module, &module.functions()[0]).unwrap();
        let explanation = Explanation::new(&compiler, &prepared, Some(rule)).unwrap();
        assert_eq!(explanation.account.misses.first().map(|(_, miss)| miss), Some(&expected), "{}", rule.name);
    }
}

#[test]
fn the_exported_graph_is_closed_and_has_its_root() {
    let (compiler, module) = (compiler(), module(TIMES_NINE));
    let prepared = compiler.prepare(&module, &module.functions()[0]).unwrap();
    let saturated = compiler.saturate(&prepared).unwrap();
    let graph: egraph_serialize::EGraph = serde_json::from_str(&report::egraph_json(&saturated.lifted)).unwrap();
    assert!(graph.nodes.values().flat_map(|node| &node.children).all(|child| graph.nodes.contains_key(child)));
    let at_root: Vec<&str> = graph[&graph.root_eclasses[0]].nodes.iter().map(|node| graph[node].op.as_str()).collect();
    assert!(["mul.i32", "add.i32", "v_lshl_add_u32"].iter().all(|label| at_root.contains(label)), "{at_root:?}");
    assert_eq!(report::dot(&saturated.lifted).matches("subgraph").count(), graph.classes().len());
}

#[test]
fn ablation_reruns_only_where_a_rule_fired() {
    let (compiler, modules) = (compiler(), [module(TIMES_NINE), module(&TIMES_NINE.replace("mul", "xor"))]);
    let stats = Stats::new(&compiler, &modules);
    let row = |name: &str| stats.rules.iter().find(|row| row.rule.name == name).unwrap();
    assert_eq!((row("mul-one-above-power-of-two").work.matches, row("mul-one-above-power-of-two").chosen), (1, 1));
    assert_eq!((row("v_mul_lo_u32").work.matches, row("v_mul_lo_u32").chosen), (1, 0));

    let ablation = Ablation::new(&compiler, &stats, Unit::Rule, |_| true);
    let loss = |name| ablation.losses.iter().find(|loss| loss.name == name).map(|l| (l.rerun, l.failed, l.extra_cost));
    assert_eq!(loss("mul-one-above-power-of-two"), Some((1, 0, 1)));
    assert_eq!(loss("v_xor_b32"), Some((1, 1, 0)));
    assert_eq!(loss("v_sub_u32"), None);
}
