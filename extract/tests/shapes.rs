//! The shapes that instruction selection makes, each with its known optimum.

mod common;

use std::collections::HashMap;

use wavesat_extract::{ClassId, Cost, Problem, heuristic};

/// Reads `class = cost child… | cost child…` on each line, and the roots.
fn parse<'a>(lines: &[&'a str], roots: &'a str) -> (Problem, HashMap<&'a str, ClassId>) {
    let mut problem = Problem::new();
    let mut classes = HashMap::new();
    let mut class = |problem: &mut Problem, name| *classes.entry(name).or_insert_with(|| problem.add_class());
    for line in lines {
        let (name, nodes) = line.split_once(" = ").unwrap();
        let owner = class(&mut problem, name);
        for mut words in nodes.split('|').map(str::split_whitespace) {
            let cost = words.next().unwrap().parse().unwrap();
            let children: Vec<ClassId> = words.map(|name| class(&mut problem, name)).collect();
            problem.add_node(owner, cost, &children);
        }
    }
    for name in roots.split_whitespace() {
        let root = class(&mut problem, name);
        problem.add_root(root);
    }
    (problem, classes)
}

/// Checks that the heuristic finds `optimum`, in many orders of the lines, since ties depend on the order.
#[track_caller]
fn check(lines: &[&str], roots: &str, optimum: Cost) {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut lines = lines.to_vec();
    for _ in 0..20 {
        let (problem, _) = parse(&lines, roots);
        let selection = heuristic(&problem).unwrap();
        common::validate(&problem, &selection);
        assert_eq!(selection.cost(), optimum, "{lines:#?}");
        rng.shuffle(&mut lines);
    }
}

#[test]
fn no_roots_cost_nothing() {
    check(&[], "", 0);
    check(&["a = 1"], "", 0);
}

#[test]
fn repeated_children_and_roots_are_paid_once() {
    check(&["square = 1 x x | 12", "x = 10"], "square square", 11);
}

#[test]
fn children_are_kept_as_given() {
    let (problem, classes) = parse(&["a = 7 c b c"], "a");
    let node = problem.nodes().next().unwrap();
    assert_eq!(problem.children(node), [classes["c"], classes["b"], classes["c"]]);
    assert_eq!(problem.cost(node), 7);
}

#[test]
fn nodes_of_a_class_need_not_be_adjacent() {
    check(&["a = 9", "b = 5", "a = 1 b", "b = 2"], "a", 3);
}

#[test]
fn costs_saturate() {
    let dearest = |class| format!("{class} = {}", Cost::MAX);
    check(&[&dearest("a"), &dearest("b"), "c = 1 a b"], "c", Cost::MAX);
    check(&[&dearest("a"), &dearest("b"), "c = 1 a b | 5"], "c", 5);
}

#[test]
fn copies_go_one_way() {
    check(&["v = 1 s | 9", "s = 1 v | 4"], "v s", 5);
    check(&["v = 0 s | 3", "s = 0 v | 4"], "v s", 3);
}

#[test]
fn a_copy_is_turned_around() {
    check(&["v = 9 s | 11", "s = 1 v | 10"], "v s", 12);
}

#[test]
fn a_pair_is_cut_or_joined() {
    check(&["pair = 0 lo hi | 3", "lo = 0 pair | 2", "hi = 0 pair | 2"], "lo hi pair", 3);
    check(&["pair = 0 lo hi | 3", "lo = 0 pair | 2", "hi = 0 pair | 2"], "lo hi", 3);
    check(&["pair = 0 lo hi | 5", "lo = 0 pair | 2", "hi = 0 pair | 2"], "lo hi pair", 4);
    check(&["pair = 0 lo hi | 3", "lo = 0 pair | 2", "hi = 0 pair | 2"], "lo", 2);
}

#[test]
fn a_second_result_is_free() {
    check(&["both = 1", "sum = 1 | 0 both", "carry = 0 both"], "sum carry", 1);
    check(&["both = 3", "sum = 2 | 0 both", "carry = 2 | 0 both"], "sum carry", 3);
    check(&["both = 3", "sum = 2 | 0 both", "carry = 0 both"], "sum", 2);
}

#[test]
fn a_second_result_is_adopted_through_unused_projections() {
    let lines = ["both = 3", "sum = 0 both | 2", "carry = 0 both | 2", "a = 1 sum | 2", "b = 1 carry | 3"];
    check(&lines, "a b", 5);
}

#[test]
fn a_constant_is_made_in_one_place() {
    let lines = [
        "s = 1032 | 1028 v",
        "v = 1032 | 1028 s",
        "a = 1028 s | 1028 v",
        "b = 1028 s | 1028 v",
        "c = 1028 v",
        "d = 1032 | 1028 s",
        "e = 1032 | 1028 s",
    ];
    check(&lines, "a b c d e", 1032 + 3 * 1028 + 2 * 1032);
    check(&lines, "a b d e", 1032 + 4 * 1028);
    check(&lines, "d e", 2 * 1032);
}

#[test]
fn all_users_move_to_a_place_that_was_a_copy() {
    let lines = ["s = 10", "v = 9 s | 11", "a = 1 s | 1 v", "b = 1 s | 1 v", "c = 1 v | 10"];
    check(&lines, "a b c", 14);
}

#[test]
fn a_constant_that_is_dear_as_a_literal_is_shared() {
    check(&["s = 10", "a = 5 | 1 s", "b = 5 | 1 s", "c = 5 | 1 s"], "a b c", 13);
    check(&["s = 10", "a = 5 | 1 s", "b = 5 | 1 s", "c = 5 | 1 s"], "a b", 10);
}

#[test]
fn a_child_is_bypassed_only_if_it_then_dies() {
    let lines = ["x = 50", "y = 50", "add = 4 x y", "a = 4 add | 5 x y", "b = 4 add | 5 x y", "c = 4 add"];
    check(&lines, "a", 105);
    check(&lines, "a b", 110);
    check(&lines, "a c", 112);
    check(&lines, "a b c", 116);
}

#[test]
fn two_users_bypass_a_child_together() {
    // As trees, the fused nodes look dearer, since they read `y`.
    let lines = ["x = 50", "y = 50", "add = 4 x", "a = 4 add | 5 x y", "b = 4 add | 5 x y"];
    check(&lines, "a b y", 110);
}

#[test]
fn infeasible_and_unreachable_classes_are_left_out() {
    let lines = ["a = 0 empty | 0 loop | 0 a | 7 b", "loop = 0 back", "back = 0 loop b", "b = 1", "unused = 0 a"];
    check(&lines, "a", 8);
}

#[test]
fn failure_tells_which_classes_are_feasible() {
    let (problem, classes) = parse(&["a = 1", "b = 1 a empty | 1 b", "unused = 1 a", "lost = 1 b"], "a b");
    let error = heuristic(&problem).unwrap_err();
    assert_eq!(error.root, classes["b"]);
    for (name, class) in classes {
        assert_eq!(error.is_feasible(class), ["a", "unused"].contains(&name), "{name}");
    }
}

#[test]
#[should_panic(expected = "belongs to another problem")]
fn a_foreign_class_is_refused() {
    let foreign = Problem::new().add_class();
    Problem::new().add_root(foreign);
}

#[test]
fn a_leaf_is_shared_by_users_that_also_need_each_other() {
    // Each round adds a constant: in two steps with a literal, or in one from a register that something must fill.
    let round = |at: usize| {
        let before = if at == 0 { "x".to_owned() } else { format!("r{}", at - 1) };
        [format!("s{at} = 10 {before} w{at}"), format!("r{at} = 11 s{at} | 10 {before} w{at} k"), format!("w{at} = 1")]
    };
    let lines: Vec<String> = (0..20).flat_map(round).chain(["x = 1".to_owned(), "k = 30".to_owned()]).collect();
    check(&lines.iter().map(String::as_str).collect::<Vec<_>>(), "r19", 20 * 11 + 31);
}
