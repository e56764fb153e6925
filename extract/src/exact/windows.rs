//! Improves a selection that is too large to solve whole, by solving runs of its classes exactly.
//!
//! The selected classes are taken children first. In a window of them, all that come earlier are free and all that
//! come later are out of reach, so no answer can close a cycle.

use std::collections::HashMap;

use super::parts::Derived;
use crate::graph::{ClassMap, Graph};
use crate::{ClassId, NodeId, Problem, Selection, heuristic};

/// The selected classes of a window, in each pass. Their ends differ, so that a seam of one pass is inside the next.
const SIZES: [usize; 4] = [48, 80, 136, 232];
/// How many other classes a window takes in for each of its own.
const OTHERS_PER_CLASS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unselected,
    Earlier,
    Later,
}

pub(super) fn improve(problem: &Problem, mut best: Selection, mut work: u64) -> Selection {
    let graph = Graph::new(problem);
    for size in SIZES {
        if work > 0 {
            let swept = sweep(problem, &graph, &best, size, &mut work);
            best = if swept.cost() < best.cost() { swept } else { best };
        }
    }
    best
}

fn sweep(problem: &Problem, graph: &Graph, start: &Selection, size: usize, work: &mut u64) -> Selection {
    let mut nodes: Vec<Option<NodeId>> = problem.classes().map(|class| start.node(class)).collect();
    let order = start.bottom_up(problem);
    let mut states = ClassMap::new(problem.class_count(), State::Unselected);
    let mut last_use = ClassMap::new(problem.class_count(), 0);
    for (at, &node) in order.iter().enumerate() {
        states[problem.class(node)] = State::Later;
        problem.children(node).iter().for_each(|&child| last_use[child] = at);
    }
    problem.roots().iter().for_each(|&root| last_use[root] = usize::MAX);

    let windows = order.len().div_ceil(size);
    for (number, selected) in order.chunks(size).enumerate() {
        let own: Vec<ClassId> = selected.iter().map(|&node| problem.class(node)).collect();
        own.iter().for_each(|&class| states[class] = State::Unselected);
        let is_output = |class: ClassId| last_use[class] >= (number + 1) * size;
        let mut share = *work / (windows - number) as u64;
        *work -= share;
        let cheaper = (share > 0).then(|| solve(&window(graph, &states, &own, is_output), &mut share)).flatten();
        *work += share;
        let cost = |nodes: &[NodeId]| nodes.iter().map(|&node| u128::from(problem.cost(node))).sum::<u128>();
        for &node in cheaper.as_deref().filter(|found| cost(found) < cost(selected)).unwrap_or(selected) {
            states[problem.class(node)] = State::Earlier;
            nodes[problem.class(node).index()] = Some(node);
        }
    }
    Selection::needed(problem, &nodes)
}

/// The problem of computing a window's outputs, from its own classes and the nearest unselected ones.
fn window(graph: &Graph, states: &ClassMap<State>, own: &[ClassId], is_output: impl Fn(ClassId) -> bool) -> Derived {
    let (mut window, mut members) = (Derived::default(), own.to_vec());
    let mut places: HashMap<ClassId, ClassId> = own.iter().map(|&class| (class, window.problem.add_class())).collect();
    own.iter().filter(|&&class| is_output(class)).for_each(|class| window.problem.add_root(places[class]));
    let mut next = 0;
    while let Some(&class) = members.get(next).filter(|_| next < own.len() * (1 + OTHERS_PER_CLASS)) {
        next += 1;
        for node in graph.nodes(class) {
            if graph.children(node).iter().any(|&child| states[child] == State::Later) {
                continue;
            }
            let place = |&child: &ClassId| {
                *places.entry(child).or_insert_with(|| {
                    members.push(child);
                    window.problem.add_class()
                })
            };
            let open = graph.children(node).iter().filter(|&&child| states[child] != State::Earlier);
            let children: Vec<ClassId> = open.map(place).collect();
            window.add_node(graph.id(node), places[&class], graph.cost(node), &children);
        }
    }
    window
}

fn solve(window: &Derived, work: &mut u64) -> Option<Vec<NodeId>> {
    let solved = super::prove(&window.problem, heuristic(&window.problem).ok()?, work);
    Some(window.origins_of(&solved.selection).collect())
}
