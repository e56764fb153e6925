//! Small random graphs with cycles and sharing, against brute force.

mod common;

use fastrand::Rng;
use wavesat_extract::{ClassId, Cost, Problem, heuristic};

const CASES: u64 = 5000;

fn random_problem(seed: u64) -> Problem {
    let mut rng = Rng::with_seed(seed);
    let mut problem = Problem::new();
    let classes: Vec<ClassId> = (0..rng.u32(1..=10)).map(|_| problem.add_class()).collect();
    let pick = |rng: &mut Rng| classes[rng.u32(..classes.len() as u32) as usize];
    let dearest = [1, 4, 100][rng.u32(..3) as usize];
    for _ in 0..classes.len() as u32 * rng.u32(2..=4) {
        let children: Vec<ClassId> = (0..rng.u32(0..=3)).map(|_| pick(&mut rng)).collect();
        // Dear leaves make the deeper choices worth having.
        let cost = rng.u64(0..=dearest) * if children.is_empty() { 4 } else { 1 };
        problem.add_node(pick(&mut rng), cost, &children);
    }
    for _ in 0..rng.u32(1..=3) {
        problem.add_root(pick(&mut rng));
    }
    problem
}

fn bit_set(classes: &[ClassId]) -> usize {
    classes.iter().fold(0, |set, class| set | 1 << class.index())
}

/// For each set of classes, the least cost of computing just those, one after another.
fn brute_force(problem: &Problem) -> Vec<Option<Cost>> {
    let mut least = vec![None; 1 << problem.class_count()];
    least[0] = Some(0);
    for set in 0..least.len() {
        let Some(so_far) = least[set] else { continue };
        for node in problem.nodes() {
            let larger = set | bit_set(&[problem.class(node)]);
            if larger != set && bit_set(problem.children(node)) & !set == 0 {
                let cost = so_far + problem.cost(node);
                least[larger] = Some(least[larger].map_or(cost, |other: Cost| other.min(cost)));
            }
        }
    }
    least
}

fn optimum(least: &[Option<Cost>], roots: &[ClassId]) -> Option<Cost> {
    let roots = bit_set(roots);
    (0..least.len()).filter(|set| set & roots == roots).filter_map(|set| least[set]).min()
}

#[test]
fn answers_are_valid_and_nearly_always_optimal() {
    let (mut feasible, mut optimal) = (0, 0);
    for seed in 0..CASES {
        let problem = random_problem(seed);
        let least = brute_force(&problem);
        match heuristic(&problem) {
            Ok(selection) => {
                common::validate(&problem, &selection);
                feasible += 1;
                optimal += u64::from(optimum(&least, problem.roots()) == Some(selection.cost()));
            }
            Err(error) => {
                let is_feasible = |class| optimum(&least, &[class]).is_some();
                assert_eq!(problem.roots().iter().find(|&&root| !is_feasible(root)), Some(&error.root), "seed {seed}");
                assert!(problem.classes().all(|class| error.is_feasible(class) == is_feasible(class)), "seed {seed}");
            }
        }
    }
    println!("optimal on {optimal} of {feasible} feasible problems");
    assert!((CASES / 2..CASES).contains(&feasible), "the generator should make both kinds of problem");
    assert!(optimal * 100 >= feasible * 98, "optimal on only {optimal} of {feasible}");
}

#[test]
fn answers_are_deterministic() {
    for seed in 0..100 {
        assert_eq!(heuristic(&random_problem(seed)), heuristic(&random_problem(seed)));
    }
}
