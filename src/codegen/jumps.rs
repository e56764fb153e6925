//! Tidying the jumps once copies have vanished, and bridging those that are too far.

use hashbrown::{HashMap, HashSet};

use super::code::{Action, Argument, Issue, Op};
use crate::target::{Family, Isa, Register};

/// A jump reaches 32,767 words. No op takes more than three, so this many fit with room for the hops between them.
const STRETCH: usize = 6_000;

type Ops = Vec<Op<Register>>;

fn target(op: &Op<Register>) -> Option<usize> {
    if let Action::Jump { label, .. } = op.action { Some(label) } else { None }
}

fn is_label(op: &Op<Register>) -> bool {
    matches!(op.action, Action::Label(_))
}

/// The position of each label.
pub fn labels(ops: &[Op<Register>]) -> HashMap<usize, usize> {
    let label =
        |(at, op): (usize, &Op<Register>)| if let Action::Label(label) = op.action { Some((label, at)) } else { None };
    ops.iter().enumerate().filter_map(label).collect()
}

/// Removes the jumps, labels and writes of EXEC that change nothing, and numbers the labels in order.
pub fn tidy(mut ops: Ops) -> Ops {
    if !ops.iter().any(is_label) {
        return ops;
    }
    // A round can uncover more, but seldom does after the third.
    for _ in 0..4 {
        let before = ops.len();
        thread(&mut ops);
        ops = shorten(ops);
        if ops.len() == before {
            break;
        }
    }
    let (used, mut numbers): (HashSet<usize>, HashMap<usize, usize>) =
        (ops.iter().filter_map(target).collect(), HashMap::new());
    ops.retain(|op| !matches!(op.action, Action::Label(label) if !used.contains(&label)));
    for op in &ops {
        if let Action::Label(label) = op.action {
            numbers.insert(label, numbers.len() + 1);
        }
    }
    for op in &mut ops {
        if let Action::Label(label) | Action::Jump { label, .. } = &mut op.action {
            *label = numbers[label];
        }
    }
    ops
}

/// Makes each jump go where the jumps at its target lead.
fn thread(ops: &mut Ops) {
    // For each label: the last of its neighbours, and the op after those.
    let (mut landings, mut current) = (HashMap::new(), None);
    for (at, op) in ops.iter().enumerate().rev() {
        match op.action {
            Action::Label(label) => landings.extend([(label, *current.get_or_insert((label, at + 1)))]),
            _ => current = None,
        }
    }
    for at in 0..ops.len() {
        let Action::Jump { instruction, label } = ops[at].action else { continue };
        let (mut label, mut landing) = landings[&label];
        for _ in 0..8 {
            match ops[landing].action {
                Action::Jump { instruction: next, label: onward }
                    if next.operands.is_empty() || next.id == instruction.id =>
                {
                    (label, landing) = landings[&onward];
                }
                _ => break,
            }
        }
        let ends = matches!(ops[landing].action, Action::End) && instruction.operands.is_empty();
        ops[at].action = if ends { Action::End } else { Action::Jump { instruction, label } };
    }
}

fn shorten(ops: Ops) -> Ops {
    let used: HashSet<usize> = ops.iter().filter_map(target).collect();
    let mut kept: Ops = Vec::with_capacity(ops.len());
    for op in ops {
        match op.action {
            Action::Label(label) if !used.contains(&label) => continue,
            Action::Label(label) => {
                while kept.pop_if(|last| target(last) == Some(label)).is_some() {}
                if let [.., over, away] = &mut kept[..]
                    && let (Action::Jump { instruction, label: beyond }, Some(elsewhere)) = (over.action, target(away))
                    && beyond == label
                    && !away.action.falls_through()
                    && let Some(opposite) = opposite(&instruction.name)
                {
                    over.action = Action::Jump { instruction: Isa::get().required(opposite), label: elsewhere };
                    kept.pop();
                }
            }
            _ if kept.last().is_some_and(|last| !last.action.falls_through()) => continue,
            _ if matches!(op.action, Action::End) || replaces_exec(&op) => {
                let last = kept.iter().rposition(|earlier| !is_label(earlier));
                last.filter(|&last| writes_only_exec(&kept[last])).map(|last| kept.remove(last));
            }
            _ => {}
        }
        kept.push(op);
    }
    kept
}

fn replaces_exec(op: &Op<Register>) -> bool {
    writes_only_exec(op) && op.reads().all(|read| !read.overlaps(Register::EXEC))
}

fn writes_only_exec(op: &Op<Register>) -> bool {
    matches!(op.results[..], [result] if result.overlaps(Register::EXEC))
}

fn opposite(name: &str) -> Option<&'static str> {
    let pairs = [["s_cbranch_scc0", "s_cbranch_scc1"], ["s_cbranch_execz", "s_cbranch_execnz"]];
    pairs.into_iter().find_map(|pair| Some(pair[1 - pair.iter().position(|&own| own == name)?]))
}

/// Lets far jumps hop by way of islands, which needs no register. None if an island would itself be too long.
pub fn bridge(ops: Ops) -> Option<Ops> {
    if ops.len() <= STRETCH {
        return Some(ops);
    }
    let positions = labels(&ops);
    let mut next_label = positions.len() + 1;
    // The island before each stretch: for each label that it leads towards, its own label and that of the next hop.
    let mut islands: Vec<Vec<(usize, usize)>> = vec![Vec::new(); ops.len().div_ceil(STRETCH)];
    let mut hops: HashMap<(usize, usize), usize> = HashMap::new();
    let mut ops = ops;
    for (at, op) in ops.iter_mut().enumerate() {
        let Action::Jump { label, .. } = &mut op.action else { continue };
        let (goal, from, to) = (*label, at / STRETCH, positions[label] / STRETCH);
        if positions[label].abs_diff(at) <= STRETCH {
            continue;
        }
        // From the island nearest the goal to the one nearest the jump.
        let way: Vec<usize> = if from < to { (from + 1..=to).rev().collect() } else { (to + 1..=from).collect() };
        for island in way {
            let onward = *label;
            *label = *hops.entry((island, goal)).or_insert_with(|| {
                islands[island].push((next_label, onward));
                next_label += 1;
                next_label - 1
            });
        }
    }
    let (mut bridged, mut due) = (Vec::with_capacity(ops.len()), Vec::new());
    for (at, op) in ops.into_iter().enumerate() {
        if at % STRETCH == 0 {
            due = Some(std::mem::take(&mut islands[at / STRETCH])).filter(|island| island.len() < STRETCH / 2)?;
        }
        // A distance counts from the instruction before it.
        if !due.is_empty()
            && op.issue != Issue::Second
            && bridged
                .last()
                .and_then(|last: &Op<Register>| last.action.instruction())
                .is_none_or(|it| it.family != Family::GetPc)
            && !op.operands.iter().any(|(operand, _)| matches!(operand, Argument::Distance { .. }))
        {
            bridged.push(Op::jump("s_branch", next_label, &[]));
            for (label, onward) in due.drain(..) {
                bridged.extend([Op::new(Action::Label(label), &[], &[]), Op::jump("s_branch", onward, &[])]);
            }
            bridged.push(Op::new(Action::Label(next_label), &[], &[]));
            next_label += 1;
        }
        bridged.push(op);
    }
    Some(bridged)
}
