//! A checker that shares no code with the extractor.

use wavesat_extract::{Cost, Problem, Selection};

/// Asserts that `selection` is complete and acyclic, holds nothing needless, and costs what it says.
pub fn validate(problem: &Problem, selection: &Selection) {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        Unseen,
        Open,
        Done,
    }
    let mut marks = vec![Mark::Unseen; problem.class_count()];
    let mut cost: Cost = 0;
    let mut stack: Vec<_> = problem.roots().iter().map(|&root| (root, Mark::Open)).collect();
    while let Some((class, mark)) = stack.pop() {
        match (marks[class.index()], mark) {
            (Mark::Unseen, _) => {
                let node = selection.node(class).expect("a needed class has a node");
                assert_eq!(problem.class(node), class);
                cost = cost.saturating_add(problem.cost(node));
                stack.push((class, Mark::Done));
                stack.extend(problem.children(node).iter().map(|&child| (child, Mark::Open)));
            }
            (Mark::Open, Mark::Open) => panic!("{class:?} depends on itself"),
            (Mark::Open, _) => {}
            (Mark::Done, _) => continue,
        }
        marks[class.index()] = mark;
    }
    for class in problem.classes() {
        assert_eq!(selection.node(class).is_some(), marks[class.index()] == Mark::Done, "{class:?} is needless");
    }
    assert_eq!(selection.cost(), cost);
}
