//! Which globals each global names, and the call graph.

use super::{ConstantId, ConstantKind, Function, Global, GlobalId, Module};

/// The references among a module's globals.
#[derive(Clone, Debug)]
pub struct References(Vec<Mentions>);

/// What the body, initializer or target of one global names. The lists are sorted and have no repeats.
#[derive(Clone, Debug, Default)]
pub struct Mentions {
    /// What it calls by name, apart from intrinsics.
    pub callees: Vec<GlobalId>,
    /// What it names in any other way.
    pub addresses: Vec<GlobalId>,
    /// Whether it calls a computed address.
    pub calls_indirectly: bool,
}

impl Mentions {
    /// The callees, then the addresses.
    pub fn all(&self) -> impl Iterator<Item = GlobalId> {
        self.callees.iter().chain(&self.addresses).copied()
    }

    fn of(module: &Module, global: Global) -> Self {
        let mut mentions = Self::default();
        match global {
            Global::Function(function) => mentions.add_body(module, function),
            Global::Variable(variable) => variable.initializer.into_iter().for_each(|id| mentions.add(module, id)),
            Global::Alias(alias) => mentions.add(module, alias.target),
        }
        for list in [&mut mentions.callees, &mut mentions.addresses] {
            list.sort_unstable();
            list.dedup();
        }
        mentions
    }

    fn add_body(&mut self, module: &Module, function: &Function) {
        for instruction in &function.instructions {
            let mut operands = &instruction.operands[..];
            if instruction.call().is_some() {
                let target = operands[0].as_constant().map(|target| &module[target].kind);
                match module.callee(instruction) {
                    Some(callee) => {
                        self.callees.extend(callee.intrinsic().is_none().then_some(callee.symbol.id));
                        operands = &operands[1..];
                    }
                    None => self.calls_indirectly |= !matches!(target, Some(ConstantKind::InlineAsm(_))),
                }
            }
            operands.iter().filter_map(|operand| operand.as_constant()).for_each(|id| self.add(module, id));
        }
    }

    fn add(&mut self, module: &Module, constant: ConstantId) {
        match &module[constant].kind {
            ConstantKind::Global(id) | ConstantKind::BlockAddress(id, _) => self.addresses.push(*id),
            kind => kind.members().iter().for_each(|&member| self.add(module, member)),
        }
    }
}

impl References {
    pub(super) fn of(module: &Module) -> Self {
        Self(module.global_ids().map(|id| Mentions::of(module, module.global(id))).collect())
    }

    /// What a global names.
    pub fn from(&self, id: GlobalId) -> &Mentions {
        &self.0[id.index()]
    }
}

/// For each node of a graph, the greatest number among the `sources` from which `edges` lead to it, or 0.
pub fn greatest_reached(edges: &[Vec<usize>], sources: impl IntoIterator<Item = (u64, usize)>) -> Vec<u64> {
    let mut sources: Vec<_> = sources.into_iter().collect();
    sources.sort_unstable();
    let mut numbers = vec![None; edges.len()];
    for (number, source) in sources.into_iter().rev() {
        let mut pending = vec![source];
        while let Some(node) = pending.pop() {
            if numbers[node].is_none() {
                numbers[node] = Some(number);
                pending.extend(&edges[node]);
            }
        }
    }
    numbers.into_iter().map(Option::unwrap_or_default).collect()
}
