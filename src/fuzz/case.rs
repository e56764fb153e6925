//! One generated function, and its text.

use std::fmt;

use super::campaign::{Generated, effort};
use super::types::Type;
use crate::{Compiler, OptLevel};

/// A position in [`Case::nodes`].
pub(super) type NodeId = usize;

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub ty: Type,
    pub kind: Kind,
    /// Attributes of a parameter; flags and metadata of an instruction. It is valid without any of them.
    pub extras: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Parameter,
    Constant(String),
    Instruction {
        /// The opcode, or the intrinsic's base name.
        name: String,
        /// What follows the opcode and flags, with a `$` for each operand.
        text: String,
        /// Earlier nodes.
        operands: Vec<NodeId>,
    },
}

impl Node {
    pub fn operands(&self) -> &[NodeId] {
        if let Kind::Instruction { operands, .. } = &self.kind { operands } else { &[] }
    }
}

/// A function with no branches or memory, and how to compile it. It displays as a module.
#[derive(Clone, Debug)]
pub struct Case {
    pub(super) seed: u64,
    /// `None` is no effort at all: default lowerings only.
    pub(super) level: Option<OptLevel>,
    pub(super) attributes: Vec<&'static str>,
    pub(super) nodes: Vec<Node>,
    pub(super) result: NodeId,
}

impl Case {
    /// The nodes that the result depends on, operands first.
    pub(super) fn live(&self) -> Vec<NodeId> {
        let mut live = vec![false; self.nodes.len()];
        live[self.result] = true;
        for id in (0..=self.result).rev() {
            if live[id] {
                self.nodes[id].operands().iter().for_each(|&operand| live[operand] = true);
            }
        }
        (0..live.len()).filter(|&id| live[id]).collect()
    }

    fn spelled(&self, id: NodeId) -> String {
        if let Kind::Constant(text) = &self.nodes[id].kind { text.clone() } else { format!("%v{id}") }
    }
}

impl Generated for Case {
    const WAVES: u32 = 3;

    fn generate(seed: u64) -> Self {
        Self::generate(seed)
    }

    fn configure(&self, compiler: Compiler) -> Compiler {
        compiler.effort(effort(self.level))
    }

    fn shrink(mut self, fails: impl Fn(&Self) -> bool) -> Self {
        while let Some(simpler) = self.simplifications().into_iter().find(&fails) {
            self = simpler;
        }
        self
    }

    /// The names of its instructions, in order.
    fn summary(&self) -> String {
        let name =
            |id: NodeId| if let Kind::Instruction { name, .. } = &self.nodes[id].kind { Some(&**name) } else { None };
        self.live().into_iter().filter_map(name).collect::<Vec<_>>().join(" ")
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let live = self.live().into_iter().map(|id| (id, &self.nodes[id]));
        let spaced = |words: Vec<&String>| words.iter().map(|word| format!(" {word}")).collect::<String>();
        let parameters = live.clone().filter(|(_, node)| matches!(node.kind, Kind::Parameter));
        let parameters: Vec<String> = parameters
            .map(|(id, node)| format!("{}{} %v{id}", node.ty, spaced(node.extras.iter().collect())))
            .collect();
        let (ty, attributes) = (&self.nodes[self.result].ty, self.attributes.iter().map(|it| format!("{it} ")));
        let level = self.level.map_or("effort 0".to_owned(), |level| format!("-{level:?}"));
        writeln!(f, "; seed {}, {level}\ntarget triple = \"amdgcn-amd-amdhsa\"", self.seed)?;
        writeln!(f, "define {ty} @f({}) {}{{", parameters.join(", "), attributes.collect::<String>())?;
        for (id, node) in live {
            let Kind::Instruction { name, text, operands } = &node.kind else { continue };
            let (metadata, flags): (Vec<_>, _) = node.extras.iter().partition(|extra| extra.starts_with('!'));
            write!(f, "  %v{id} = {}{} ", if text.contains('@') { "call" } else { name }, spaced(flags))?;
            let mut operands = operands.iter().map(|&operand| self.spelled(operand));
            text.split('$').try_for_each(|part| write!(f, "{part}{}", operands.next().unwrap_or_default()))?;
            metadata.iter().try_for_each(|attachment| write!(f, ", {attachment}"))?;
            writeln!(f)?;
        }
        writeln!(f, "  ret {ty} {}\n}}", self.spelled(self.result))
    }
}
