//! `wavesat extract`

use serde_json::json;

use super::*;

/// Each node is its id, its class, its cost and its children.
fn graph(nodes: &[(&str, &str, f64, &[&str])], roots: &[&str]) -> String {
    let node = |&(id, class, cost, children): &(&str, &str, f64, &[&str])| {
        (id.to_owned(), json!({ "op": id, "eclass": class, "cost": cost, "children": children }))
    };
    json!({ "nodes": nodes.iter().map(node).collect::<serde_json::Map<_, _>>(), "root_eclasses": roots }).to_string()
}

#[test]
fn a_shared_class_is_paid_once_whatever_the_range_of_costs() {
    for (unit, never) in [(1.0, 100.0), (0.125e-6, 1e300), (1e200, 1e202)] {
        let nodes: [(_, _, _, &[_]); 6] = [
            ("a.own", "a", 3.0 * unit, &[]),
            ("a.part", "a", 0.0, &["both"]),
            ("b.own", "b", 3.0 * unit, &[]),
            ("b.part", "b", 0.0, &["both"]),
            ("b.never", "b", never, &["b.own"]),
            ("both", "c", 4.0 * unit, &[]),
        ];
        let sandbox = Sandbox::with(&[("g.json", &graph(&nodes, &["a", "b"]))]);
        for (option, optimal) in [("", false), ("--exact", true)] {
            let found = sandbox.json(&format!("extract g.json {option}"));
            assert_eq!(found["choices"], json!({ "a": "a.part", "b": "b.part", "c": "both" }));
            assert!((found["cost"].as_f64().unwrap() / unit - 4.0).abs() < 1e-9 && found["micros"].is_u64());
            assert_eq!(found["optimal"], optimal);
        }
    }
}

#[test]
fn the_dearest_nodes_are_told_apart_where_one_is_needed() {
    let nodes: [(_, _, _, &[_]); 3] = [("x", "a", 2e30, &["z"]), ("y", "a", 1e30, &["z"]), ("z", "b", 1e-9, &[])];
    let found = Sandbox::with(&[("g.json", &graph(&nodes, &["a"]))]).json("extract g.json --exact");
    assert_eq!(found["choices"]["a"], "y");
}

#[test]
fn what_is_wrong_with_a_graph_is_named() {
    for (text, words) in [
        (graph(&[("x", "a", 1.0, &[])], &[]), "no `root_eclasses`"),
        (graph(&[("x", "a", 1.0, &[])], &["b"]), "the root \"b\" is not"),
        (graph(&[("x", "a", 1.0, &["y"])], &["a"]), "the child \"y\""),
        (graph(&[("x", "a", -1.0, &[])], &["a"]), "the cost -1"),
        (graph(&[("x", "a", 1.0, &["x"])], &["a"]), "leads to a cycle"),
        ("{\"nodes\": 3}".to_owned(), "g.json is not an e-graph"),
    ] {
        Sandbox::with(&[("g.json", &text)]).says("extract g.json --exact", 1, words);
    }
}

#[test]
fn what_explain_exports_can_be_extracted() {
    let sandbox = Sandbox::with(&[("a.ll", MASKED)]);
    sandbox.run("explain a.ll --egraph-json g.json", 0);
    assert_eq!(sandbox.json("extract g.json --exact")["optimal"], true);
}
