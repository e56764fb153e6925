//! The e-graph as plain data.

use egg::Language;

use super::node::Head;
use super::{Lifted, Origin};
use crate::rules::Graph;
use crate::target::Isa;
use crate::term::Builder;

/// A node of the e-graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeView {
    /// Its class.
    pub class: usize,
    /// What it is, as rules spell it: `add.i32`, `v_add_u32`, `0x7`. A leaf is its argument's register, or `leaf3`.
    pub label: String,
    /// The classes of its operands.
    pub operands: Vec<usize>,
    /// What it costs by itself. None for a core operation that is not yet an instruction.
    pub cost: Option<u32>,
}

impl Lifted<'_> {
    /// Every node, by class.
    pub fn nodes(&self) -> Vec<NodeView> {
        let (graph, settings) = (&self.graph, &self.graph.settings);
        let mut views = Vec::new();
        for class in graph.graph.classes() {
            for node in &class.nodes {
                let (label, cost) = match node.head {
                    Head::Op(operation) => {
                        let parameter = if operation.op.has_parameter() {
                            format!(" {}", operation.parameter)
                        } else {
                            String::new()
                        };
                        let first = graph.width(node.children()[0]);
                        let at = if node.children().len() == 1 { operation.parameter } else { first };
                        (
                            format!("{operation}{parameter}"),
                            (operation.op.is_structural() && at.is_multiple_of(32)).then_some(0),
                        )
                    }
                    Head::Constant(_) => {
                        (graph.as_constant(class.id).map(ToString::to_string).unwrap_or_default(), Some(0))
                    }
                    Head::Leaf(leaf) => match self.skeleton.leaves[leaf as usize].origin {
                        Origin::Argument(register) => (register.to_string(), Some(0)),
                        _ => (format!("leaf{leaf}"), Some(0)),
                    },
                    Head::Instruction { id, .. } => {
                        let instruction = &Isa::get()[id];
                        (instruction.name.clone(), Some(settings.price(instruction)))
                    }
                    Head::AnyOf => ("any of".to_owned(), Some(0)),
                    Head::Result { index, .. } => (format!("result {index}"), Some(0)),
                };
                let operands = node.children().iter().map(|&operand| graph.canonical(operand).into()).collect();
                views.push(NodeView { class: class.id.into(), label, operands, cost });
            }
        }
        for (class, refinements) in self.offered_refinements() {
            for application in refinements.into_iter().map(|at| &graph.applications[at]) {
                let (label, operands) =
                    (format!("refine {}", application.rule.name), vec![graph.canonical(application.result).into()]);
                views.push(NodeView { class: class.into(), label, operands, cost: Some(0) });
            }
        }
        views.sort_by(|a, b| (a.class, &a.label, &a.operands).cmp(&(b.class, &b.label, &b.operands)));
        views.dedup();
        views
    }

    /// The classes that the skeleton uses.
    pub fn roots(&self) -> Vec<usize> {
        self.skeleton
            .uses
            .iter()
            .flat_map(|used| &used[0])
            .map(|&(class, _)| self.graph.canonical(class).into())
            .collect()
    }
}
