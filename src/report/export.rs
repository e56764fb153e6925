//! The e-graph for other tools.

use std::fmt::Write;

use egraph_serialize::{Cost, EGraph, Node};

use crate::saturate::Lifted;

/// The price of a core operation, which no machine runs. The format has no infinity.
const NOT_AN_INSTRUCTION: u32 = 1_000_000;

/// The e-graph in Graphviz's language: a box for each class, with its instructions shaded.
pub fn dot(lifted: &Lifted) -> String {
    let nodes = lifted.nodes();
    let mut text = String::from("digraph egraph {\n  compound = true\n  node [shape = box]\n");
    let mut edges = String::new();
    for class in nodes.chunk_by(|a, b| a.class == b.class) {
        let id = class[0].class;
        text += &format!("  subgraph cluster_{id} {{\n    style = dotted\n");
        for (at, node) in class.iter().enumerate() {
            let style = if node.cost.is_some_and(|cost| cost > 0) { ", style = filled" } else { "" };
            text += &format!("    n{id}_{at} [label = {:?}{style}]\n", node.label);
            for (position, &operand) in node.operands.iter().enumerate() {
                let head = if operand == id { String::new() } else { format!(", lhead = cluster_{operand}") };
                let _ = writeln!(edges, "  n{id}_{at} -> n{operand}_0 [label = {position}{head}]");
            }
        }
        text += "  }\n";
    }
    text + &edges + "}\n"
}

/// The e-graph in the JSON of `egraph-serialize`. Places and operand modifiers are not in it.
pub fn egraph_json(lifted: &Lifted) -> String {
    let mut graph = EGraph::default();
    for class in lifted.nodes().chunk_by(|a, b| a.class == b.class) {
        for (at, node) in class.iter().enumerate() {
            let children = node.operands.iter().map(|operand| format!("{operand}.0").into()).collect();
            let (eclass, cost) = (node.class.to_string().into(), Cost::from(node.cost.unwrap_or(NOT_AN_INSTRUCTION)));
            graph.add_node(
                format!("{}.{at}", node.class),
                Node { op: node.label.clone(), children, eclass, cost, subsumed: false },
            );
        }
    }
    graph.root_eclasses = lifted.roots().iter().map(|root| root.to_string().into()).collect();
    serde_json::to_string_pretty(&graph).expect("the graph has only strings and numbers") + "\n"
}
