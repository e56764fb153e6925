//! Strongly connected components, by Tarjan's algorithm on an explicit stack.

use crate::ClassId;
use crate::graph::{ClassMap, Graph};
use crate::lists::Lists;

const UNSEEN: usize = 0;
const FINISHED: usize = usize::MAX;

/// A class whose successors are being explored.
struct Visit<'a> {
    unexplored: std::slice::Iter<'a, ClassId>,
    /// The class's place, from 1, on the stack of classes that have no component yet.
    place: usize,
    /// The lowest such place that it is known to reach.
    lowest: usize,
}

/// The components of the classes that `roots` reach, children before parents.
pub(crate) fn components(graph: &Graph, roots: &[ClassId]) -> Lists<ClassId> {
    let mut components = Lists::with_capacity(graph.class_count(), graph.class_count());
    let mut places = ClassMap::new(graph.class_count(), UNSEEN);
    let mut open = Vec::new();
    let mut suspended = Vec::new();
    // The search starts at an imaginary parent of all roots.
    let mut visit = Visit { unexplored: roots.iter(), place: 0, lowest: 0 };
    loop {
        while let Some(&class) = visit.unexplored.next() {
            if places[class] == UNSEEN {
                open.push(class);
                let place = open.len();
                places[class] = place;
                suspended.push(visit);
                visit = Visit { unexplored: graph.successors(class).iter(), place, lowest: place };
            } else {
                visit.lowest = visit.lowest.min(places[class]);
            }
        }
        let Some(parent) = suspended.pop() else { return components };
        if visit.lowest == visit.place {
            components.push(open.drain(visit.place - 1..).inspect(|&class| places[class] = FINISHED));
        }
        visit = Visit { lowest: parent.lowest.min(visit.lowest), ..parent };
    }
}
