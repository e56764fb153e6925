//! The block that each pure value is computed in: as late as its uses allow, but outside every loop that it can be.

use crate::saturate::{Definition, Origin, Place, Plan, Skeleton, Value};
use crate::target::{Encoding, Family, Isa};

pub fn blocks_of_values(skeleton: &Skeleton, plan: &Plan) -> Vec<usize> {
    let flow = &skeleton.flow;
    let mut blocks: Vec<Option<usize>> = vec![None; plan.values.len()];
    let note_use = |blocks: &mut [Option<usize>], value: usize, block: usize| {
        blocks[value] = Some(blocks[value].map_or(block, |other| flow.common_parent(other, block)));
    };
    for (at, block) in skeleton.blocks.iter().enumerate() {
        let incoming =
            block.phis.iter().flat_map(|phi| phi.incoming.iter().filter_map(|&(from, used)| Some((from, used?))));
        for (block, used) in skeleton.uses_in(at).map(|used| (at, used)).chain(incoming) {
            plan.uses[used].values.iter().for_each(|&value| note_use(&mut blocks, value, block));
        }
    }
    let anchored = anchored(skeleton, plan);
    for (id, value) in plan.values.iter().enumerate().rev() {
        let (earliest, latest) = (value.earliest.block as usize, blocks[id].expect("a planned value is used"));
        assert!(flow.reaches(earliest, latest), "a value is used where its operands do not exist");
        // SCC would not survive until the loop.
        let outside =
            flow.loops_around(latest).take_while(|&header| header > earliest && value.place != Place::Scc).last();
        let best = if anchored[id] {
            earliest
        } else {
            outside.and_then(|header| flow.blocks[header].parent).unwrap_or(latest)
        };
        blocks[id] = Some(best);
        value.inputs.iter().for_each(|&input| note_use(&mut blocks, input, best));
    }
    blocks.into_iter().flatten().collect()
}

/// For each value, whether it stays in its first block: what depends on the active lanes, and what reads that directly.
fn anchored(skeleton: &Skeleton, plan: &Plan) -> Vec<bool> {
    let is_exec = |value: &Value| match value.definition {
        Definition::Leaf(leaf) => skeleton.leaves[leaf as usize].origin == Origin::Exec,
        _ => false,
    };
    let mut anchored: Vec<bool> = Vec::with_capacity(plan.values.len());
    for value in &plan.values {
        let crosses = matches!(&value.definition, Definition::Instruction(selected)
            if matches!(selected.encoded.encoding, Encoding::Dpp(_))
                || matches!(Isa::get()[selected.encoded.instruction].family, Family::ReadLane | Family::Permute | Family::PermuteRows));
        let follows = |&input: &usize| {
            let given = &plan.values[input];
            let is_passed_on = is_exec(given) || matches!(given.definition, Definition::View(_) | Definition::LaneBits);
            anchored[input] && (value.whole_wave || given.whole_wave || is_passed_on && value.place != Place::Scc)
        };
        anchored.push(crosses || is_exec(value) || value.inputs.iter().any(follows));
    }
    anchored
}
