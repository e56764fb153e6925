//! The block that each pure value is computed in: as late as its uses allow, but outside every loop that it can be.

use crate::saturate::{Place, Plan, Skeleton};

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
    for (id, value) in plan.values.iter().enumerate().rev() {
        let (earliest, latest) = (value.earliest.block as usize, blocks[id].expect("a planned value is used"));
        assert!(flow.reaches(earliest, latest), "a value is used where its operands do not exist");
        // SCC would not survive until the loop.
        let outside =
            flow.loops_around(latest).take_while(|&header| header > earliest && value.place != Place::Scc).last();
        let best = outside.and_then(|header| flow.blocks[header].parent).unwrap_or(latest);
        blocks[id] = Some(best);
        value.inputs.iter().for_each(|&input| note_use(&mut blocks, input, best));
    }
    blocks.into_iter().flatten().collect()
}
