//! Problems on which deep recursion would crash, and quadratic work would take minutes.

mod common;

use wavesat_extract::{ClassId, Cost, Problem, exact, heuristic};

const SIZE: usize = 100_000;

fn classes(problem: &mut Problem) -> Vec<ClassId> {
    (0..SIZE).map(|_| problem.add_class()).collect()
}

/// Solves `problem` for `root` and returns the cost.
fn solve(mut problem: Problem, root: ClassId) -> usize {
    problem.add_root(root);
    let selection = heuristic(&problem).unwrap();
    common::validate(&problem, &selection);
    let bounded = exact(&problem, 1_000_000).unwrap();
    common::validate(&problem, &bounded.selection);
    assert!([bounded.lower_bound, bounded.selection.cost(), selection.cost()].is_sorted());
    selection.cost() as usize
}

#[test]
fn chain() {
    let mut problem = Problem::new();
    let links = classes(&mut problem);
    problem.add_node(links[0], 1, &[]);
    for pair in links.windows(2) {
        problem.add_node(pair[1], 2 * SIZE as Cost, &[]);
        problem.add_node(pair[1], 1, &[pair[0]]);
    }
    assert_eq!(solve(problem, links[SIZE - 1]), SIZE);
}

#[test]
fn two_chains_joined_by_copies() {
    let mut problem = Problem::new();
    let (vector, scalar) = (classes(&mut problem), classes(&mut problem));
    problem.add_node(scalar[0], 1, &[]);
    for i in 0..SIZE {
        problem.add_node(vector[i], 1, &[scalar[i]]);
        problem.add_node(scalar[i], 1, &[vector[i]]);
        if i > 0 {
            problem.add_node(vector[i], 2, &[vector[i - 1]]);
            problem.add_node(scalar[i], 1, &[scalar[i - 1]]);
        }
    }
    assert_eq!(solve(problem, vector[SIZE - 1]), SIZE + 1);
}

#[test]
fn ladder_whose_tree_cost_overflows() {
    let mut problem = Problem::new();
    let (rungs, detours) = (classes(&mut problem), classes(&mut problem));
    problem.add_node(rungs[0], 1, &[]);
    problem.add_node(rungs[1], 1, &[]);
    for i in 2..SIZE {
        let inputs = &rungs[i - 2..i];
        problem.add_node(detours[i], 1, inputs);
        problem.add_node(rungs[i], 1, &[detours[i]]);
        problem.add_node(rungs[i], 3, inputs);
        problem.add_node(rungs[i], 1, inputs);
    }
    assert_eq!(solve(problem, rungs[SIZE - 1]), SIZE);
}

#[test]
fn one_component_whose_cheap_nodes_all_close_cycles() {
    let mut problem = Problem::new();
    let links = classes(&mut problem);
    let top = links[SIZE - 1];
    problem.add_node(links[0], 1, &[]);
    for pair in links.windows(2) {
        problem.add_node(pair[0], 0, &[top]);
        problem.add_node(pair[0], 0, &[pair[1]]);
        problem.add_node(pair[1], 1, &[pair[0]]);
    }
    assert_eq!(solve(problem, top), SIZE);
}

#[test]
fn very_wide_nodes_over_very_many_users_of_one_class() {
    let mut problem = Problem::new();
    let mut users = classes(&mut problem);
    let [shared, root] = [(); 2].map(|()| problem.add_class());
    problem.add_node(shared, 10, &[]);
    for &user in &users {
        problem.add_node(user, 2, &[]);
        problem.add_node(user, 1, &[shared]);
    }
    problem.add_node(root, 1, &users);
    users.reverse();
    problem.add_node(root, 2, &users);
    assert_eq!(solve(problem, root), SIZE + 11);
}
