//! Small random graphs with cycles and sharing, against brute force.

mod common;

use fastrand::Rng;
use wavesat_extract::{ClassId, Cost, DEFAULT_WORK, Problem, exact, heuristic};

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
fn the_exact_method_equals_brute_force() {
    for seed in 0..4 * CASES {
        let problem = random_problem(seed);
        let found = exact(&problem, DEFAULT_WORK).ok();
        found.iter().for_each(|found| common::validate(&problem, &found.selection));
        let least = optimum(&brute_force(&problem), problem.roots());
        assert_eq!(found.map(|it| [it.selection.cost(), it.lower_bound]), least.map(|it| [it; 2]), "seed {seed}");
    }
}

#[test]
fn a_search_that_is_cut_short_brackets_the_optimum() {
    let mut unproved = 0;
    for seed in 0..CASES {
        let problem = random_problem(seed);
        let (Ok(found), Ok(rough)) = (exact(&problem, seed % 50 * 20), heuristic(&problem)) else { continue };
        common::validate(&problem, &found.selection);
        let least = optimum(&brute_force(&problem), problem.roots()).unwrap();
        assert!([found.lower_bound, least, found.selection.cost(), rough.cost()].is_sorted(), "seed {seed}");
        unproved += u64::from(!found.is_optimal());
    }
    assert!(unproved > 100, "the limit stopped only {unproved} searches");
}

/// Too large for brute force, and for the proof under a low limit, so that windows of it are solved.
#[test]
fn large_problems_improve_within_any_limit() {
    let mut improved = 0;
    for seed in 0..20 {
        let (mut rng, mut problem) = (Rng::with_seed(seed), Problem::new());
        let classes: Vec<ClassId> = (0..600).map(|_| problem.add_class()).collect();
        for (at, &class) in classes.iter().enumerate() {
            problem.add_node(class, 40, &classes[at.saturating_sub(2)..at]);
            for _ in 0..3 {
                let near = [(); 2].map(|()| classes[rng.usize(at.saturating_sub(8)..600.min(at + 3))]);
                problem.add_node(class, rng.u64(1..20), &near);
            }
        }
        classes.iter().step_by(7).for_each(|&root| problem.add_root(root));
        let found = exact(&problem, 200_000).unwrap();
        common::validate(&problem, &found.selection);
        assert_eq!(exact(&problem, 200_000).as_ref(), Ok(&found));
        let rough = heuristic(&problem).unwrap().cost();
        assert!([found.lower_bound, found.selection.cost(), rough].is_sorted(), "seed {seed}");
        improved += u32::from(!found.is_optimal() && found.selection.cost() < rough);
    }
    assert!(improved >= 10, "only {improved} were improved without a proof");
}

#[test]
fn answers_are_deterministic() {
    for seed in 0..100 {
        assert_eq!(heuristic(&random_problem(seed)), heuristic(&random_problem(seed)));
    }
}
