//! What a kernel needs together with all that it calls.

use hashbrown::HashMap;

use super::Object;
use crate::codegen::Usage;
use crate::ir::{Global, GlobalId, greatest_reached};

/// The resources of a function and its callees.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    pub vgprs: u16,
    pub agprs: u16,
    /// Those with a number.
    pub sgprs: u16,
    pub vcc: bool,
    pub flat_scratch: bool,
    /// For each lane, along the deepest chain of calls that repeats no function.
    pub stack_bytes: u64,
    /// Whether recursion or an unknown callee may take more than that.
    pub dynamic_stack: bool,
}

impl Resources {
    /// As in `llc`, an unknown callee is taken to need the most registers that any function of the module does.
    pub fn of_kernels(object: &Object) -> HashMap<GlobalId, Self> {
        let is_kernel = |id| matches!(object.module.global(id), Global::Function(function) if function.is_kernel());
        let compiled = object.globals.iter().filter_map(|id| Some((*id, &object.code.get(id)?.usage)));
        let (ids, usages): (Vec<GlobalId>, Vec<&Usage>) = compiled.unzip();
        if !ids.iter().any(|&id| is_kernel(id)) {
            return HashMap::new();
        }
        let nodes: HashMap<GlobalId, usize> = ids.iter().copied().zip(0..).collect();
        let unknown = ids.len();
        let callees_of = |usage: &&Usage| {
            let named = usage.callees.iter().map(|callee| nodes.get(callee).copied().unwrap_or(unknown));
            named.chain(usage.calls_unknown.then_some(unknown)).collect()
        };
        let mut callees: Vec<Vec<usize>> = usages.iter().map(callees_of).collect();
        callees.push(Vec::new());
        let (stacks, recursive) = deepest_stacks(&callees, |node| usages.get(node).map_or(0, |it| it.stack_bytes));

        let mut callers = vec![Vec::new(); callees.len()];
        for (caller, callees) in callees.iter().enumerate() {
            callees.iter().for_each(|&callee| callers[callee].push(caller));
        }
        (0..unknown).filter(|&node| !is_kernel(ids[node])).for_each(|node| callers[node].push(unknown));
        let greatest = |own: &dyn Fn(usize) -> u64, assumed: u64| {
            greatest_reached(&callers, (0..unknown).map(|node| (own(node), node)).chain([(assumed, unknown)]))
        };
        let vgprs = greatest(&|node| usages[node].vgprs.into(), 0);
        let agprs = greatest(&|node| usages[node].agprs.into(), 0);
        let sgprs = greatest(&|node| usages[node].sgprs.into(), 0);
        let vcc = greatest(&|node| usages[node].vcc.into(), 1);
        let flat_scratch = greatest(&|node| usages[node].flat_scratch.into(), 1);
        let dynamic_stack = greatest(&|node| recursive[node].into(), 1);
        let resources = |node: usize| Self {
            vgprs: vgprs[node] as u16,
            agprs: agprs[node] as u16,
            sgprs: sgprs[node] as u16,
            vcc: vcc[node] > 0,
            flat_scratch: flat_scratch[node] > 0,
            stack_bytes: stacks[node],
            dynamic_stack: dynamic_stack[node] > 0,
        };
        nodes.iter().filter(|(id, _)| is_kernel(**id)).map(|(&id, &node)| (id, resources(node))).collect()
    }
}

/// For each node, the most stack below it, and whether one of its calls closes a cycle.
fn deepest_stacks(callees: &[Vec<usize>], frame: impl Fn(usize) -> u32) -> (Vec<u64>, Vec<bool>) {
    let mut depths: Vec<Option<u64>> = vec![None; callees.len()];
    let (mut entered, mut recursive) = (vec![false; callees.len()], vec![false; callees.len()]);
    let mut pending: Vec<(usize, bool)> = (0..callees.len()).map(|node| (node, false)).collect();
    while let Some((node, is_leaving)) = pending.pop() {
        if is_leaving {
            recursive[node] = callees[node].iter().any(|&callee| depths[callee].is_none());
            let below = callees[node].iter().filter_map(|&callee| depths[callee]).max();
            depths[node] = Some(u64::from(frame(node)) + below.unwrap_or(0));
        } else if !std::mem::replace(&mut entered[node], true) {
            pending.push((node, true));
            pending.extend(callees[node].iter().map(|&callee| (callee, false)));
        }
    }
    (depths.into_iter().map(Option::unwrap_or_default).collect(), recursive)
}
