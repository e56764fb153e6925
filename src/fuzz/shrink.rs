//! Making a failing case smaller.

use super::case::{Case, Kind, Node, NodeId};
use crate::OptLevel;

impl Case {
    /// The cases that are one step simpler, boldest first.
    pub(super) fn simplifications(&self) -> Vec<Self> {
        let mut simpler = Vec::new();
        let mut offer = |change: &dyn Fn(&mut Self)| {
            let mut case = self.clone();
            change(&mut case);
            simpler.push(case);
        };
        let live = self.live();
        let computed = || live.iter().copied().filter(|&id| !self.nodes[id].operands().is_empty());
        for id in computed().filter(|&id| id != self.result) {
            offer(&|case| case.result = id);
        }
        for id in computed().rev() {
            let ty = &self.nodes[id].ty;
            for extras in [vec![], vec!["inreg".to_owned()]] {
                offer(&|case| case.nodes[id] = Node { ty: ty.clone(), kind: Kind::Parameter, extras: extras.clone() });
            }
            for &operand in self.nodes[id].operands().iter().filter(|&&operand| self.nodes[operand].ty == *ty) {
                offer(&|case| case.redirect(id, operand));
            }
        }
        for &id in &live {
            (0..self.nodes[id].extras.len()).for_each(|at| offer(&|case| _ = case.nodes[id].extras.remove(at)));
        }
        if !self.attributes.is_empty() {
            offer(&|case| case.attributes.clear());
        }
        // The default level is the easiest to try again.
        if self.level != Some(OptLevel::default()) {
            offer(&|case| case.level = Some(OptLevel::default()));
        }
        simpler
    }

    /// Makes every use of one node a use of an earlier one.
    fn redirect(&mut self, from: NodeId, to: NodeId) {
        let operands = self.nodes.iter_mut().flat_map(|node| match &mut node.kind {
            Kind::Instruction { operands, .. } => &mut operands[..],
            _ => &mut [],
        });
        operands.chain([&mut self.result]).filter(|used| **used == from).for_each(|used| *used = to);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::Generated;

    #[test]
    fn one_instruction_is_left_of_many() {
        let adds = |case: &Case| case.summary().split(' ').any(|name| name == "add");
        let large = (0..).map(Case::generate).find(|case| adds(case) && case.live().len() > 20).unwrap();
        assert_eq!(large.shrink(adds).summary(), "add");
    }
}
