//! Extraction from an e-graph of the `egg` crate.

use std::collections::HashMap;

use egg::{Analysis, EGraph, Id, Language, RecExpr};

use crate::{ClassId, Cost, Problem, Selection};

/// The problem of an `egg` e-graph, and the way back from a selection to an expression.
///
/// ```
/// use egg::{EGraph, SymbolLang};
/// use wavesat_extract::{DEFAULT_WORK, EggProblem, exact};
///
/// let mut graph = EGraph::<SymbolLang, ()>::default();
/// let [shared, apart] = ["(f (g (h x)) (g (h x)))", "(k a b c d)"].map(|text| graph.add_expr(&text.parse().unwrap()));
/// graph.union(shared, apart);
/// graph.rebuild();
///
/// // As a tree the first has seven nodes, and as a DAG four.
/// let from_egg = EggProblem::new(&graph, &[shared], |_| 1);
/// let best = exact(from_egg.problem(), DEFAULT_WORK)?;
/// assert!(best.is_optimal());
/// assert_eq!(from_egg.expression(&best.selection).0.to_string(), "(f (g (h x)) (g (h x)))");
/// # Ok::<(), wavesat_extract::Infeasible>(())
/// ```
pub struct EggProblem<'a, L> {
    problem: Problem,
    nodes: Vec<&'a L>,
}

impl<'a, L: Language> EggProblem<'a, L> {
    /// Takes the classes that `roots` reach. `cost` prices a node without its children.
    pub fn new<A: Analysis<L>>(graph: &'a EGraph<L, A>, roots: &[Id], mut cost: impl FnMut(&L) -> Cost) -> Self {
        let (mut problem, mut nodes, mut pending) = (Problem::new(), Vec::new(), Vec::new());
        let mut classes = HashMap::new();
        let mut class_of = |id: Id, problem: &mut Problem, pending: &mut Vec<(Id, ClassId)>| {
            *classes.entry(graph.find(id)).or_insert_with(|| {
                let class = problem.add_class();
                pending.push((id, class));
                class
            })
        };
        for &root in roots {
            let class = class_of(root, &mut problem, &mut pending);
            problem.add_root(class);
        }
        while let Some((id, class)) = pending.pop() {
            for node in &graph[id].nodes {
                let children = node.children().iter().map(|&child| class_of(child, &mut problem, &mut pending));
                let children: Vec<ClassId> = children.collect();
                problem.add_node(class, cost(node), &children);
                nodes.push(node);
            }
        }
        Self { problem, nodes }
    }

    /// What to solve.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// A selection for this problem as one expression, with the place of each root in it.
    pub fn expression(&self, selection: &Selection) -> (RecExpr<L>, Vec<Id>) {
        let (mut expression, mut places) = (RecExpr::default(), HashMap::new());
        for node in selection.bottom_up(&self.problem) {
            let mut copy = self.nodes[node.index()].clone();
            copy.children_mut().iter_mut().zip(self.problem.children(node)).for_each(|(id, child)| *id = places[child]);
            places.insert(self.problem.class(node), expression.add(copy));
        }
        (expression, self.problem.roots().iter().map(|root| places[root]).collect())
    }
}
