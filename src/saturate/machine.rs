//! Adding machine instructions to the e-graph.

use egg::{Id, Language};
use smallvec::SmallVec;

use super::Saturator;
use super::node::{Head, Node};
use crate::ops::Op;
use crate::rules::Rule;
use crate::target::Isa;
use crate::term::{Bindings, Builder, InstId, Kind, TermId};

impl Saturator<'_> {
    /// Puts the instruction that is a rule's right side into a class.
    pub(super) fn select(&mut self, rule: &Rule, bindings: &mut Bindings<Id>, class: Id) -> Option<Id> {
        self.attach(rule, rule.right, bindings, class)?;
        if let Some((meaning, result)) = rule.also {
            let other = rule.terms.build(meaning, bindings, self)?;
            self.attach(rule, result, bindings, other);
        }
        Some(class)
    }

    /// No pattern looks for machine instructions and nothing is rebuilt after selection, so the node goes straight
    /// into the class, which spares making a class for it and merging the two.
    fn attach(&mut self, rule: &Rule, term: TermId, bindings: &mut Bindings<Id>, class: Id) -> Option<()> {
        let Kind::Inst { id, result } = rule.terms[term].kind else { return None };
        let operands = rule.terms[term].operands.iter().map(|&operand| rule.terms.build(operand, bindings, self));
        let operands: SmallVec<[Id; Op::MAX_OPERANDS]> = operands.collect::<Option<_>>()?;
        let node = self.machine_node(id, result, self.width(class), &operands)?;
        self.attach_node(class, node);
        Some(())
    }

    pub(super) fn attach_node(&mut self, class: Id, node: Node) {
        let nodes = &mut self.graph[class].nodes;
        if !nodes.contains(&node) {
            nodes.push(node);
            if let Some(trace) = &mut self.trace {
                trace.note_attached(class, node);
            }
        }
    }

    /// The node for one result of an instruction. Operands are cut to the bits that it reads.
    pub(super) fn machine_node(&mut self, id: InstId, result: u8, width: u32, operands: &[Id]) -> Option<Node> {
        let instruction = &Isa::get()[id];
        if width > instruction.results[usize::from(result)].ty.bits() || !self.settings.processor.has(instruction) {
            return None;
        }
        let mut node = Node::new(Head::Instruction { id, width }, operands);
        for (operand, port) in node.children_mut().iter_mut().zip(&instruction.operands) {
            *operand = match self.width(*operand) {
                found if found > port.ty.bits() => self.slice(*operand, 0, port.ty.bits()),
                found if !port.takes(found) => return None,
                _ => self.graph.find(*operand),
            };
        }
        if instruction.swapped == Some(id) {
            node.children_mut()[..2].sort_unstable();
        }
        if instruction.usable_results == 1 {
            return Some(node);
        }
        node.head = Head::Instruction { id, width: instruction.results[0].ty.bits() };
        let both = self.add_opaque(node);
        Some(Node::new(Head::Result { index: result, width }, &[both]))
    }
}
