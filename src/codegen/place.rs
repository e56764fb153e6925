//! The block that each pure value is computed in: as late as its uses allow, but outside every loop that it can be.

use crate::saturate::{Place, Plan, Skeleton};

pub fn blocks_of_values(skeleton: &Skeleton, plan: &Plan) -> Vec<usize> {
    let flow = &skeleton.flow;
    let mut blocks: Vec<Option<usize>> = vec![None; plan.values.len()];
    let note_use = |blocks: &mut [Option<usize>], value: usize, block: usize| {
        blocks[value] = Some(blocks[value].map_or(block, |other| flow.common_parent(other, block)));
    };
    for (at, block) in skeleton.blocks.iter().enumerate() {
        let incoming = block.phis.iter().flat_map(|phi| phi.incoming.iter().copied());
        for (block, used) in skeleton.uses_in(at).map(|used| (at, used)).chain(incoming) {
            note_use(&mut blocks, plan.uses[used].0, block);
        }
    }
    for (id, value) in plan.values.iter().enumerate().rev() {
        let (earliest, latest) = (value.earliest.block as usize, blocks[id].expect("a planned value is used"));
        assert!(flow.reaches(earliest, latest), "a value is used where its operands do not exist");
        let candidates = std::iter::successors(Some(latest), |&block| flow.blocks[block].parent)
            .take_while(|&block| block >= earliest);
        // SCC would not survive until the loop.
        let hoists = flow.blocks[latest].depth > 0 && value.place != Place::Scc;
        let best =
            if hoists { candidates.min_by_key(|&block| flow.blocks[block].depth).unwrap_or(latest) } else { latest };
        blocks[id] = Some(best);
        value.inputs.iter().for_each(|&input| note_use(&mut blocks, input, best));
    }
    blocks.into_iter().flatten().collect()
}
