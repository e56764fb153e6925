//! Values that only change registers.

use fastrand::Rng;

use super::*;

fn shuffle(order: &[usize]) -> Module {
    let mask = order.iter().map(|lane| format!("i32 {lane}")).collect::<Vec<_>>().join(", ");
    let text = format!("define T @f(T %a) {{ %r = shufflevector T %a, T poison, T <{mask}>  ret T %r }}");
    module(&text.replace('T', &format!("<{} x i32>", order.len())))
}

#[test]
fn a_permutation_takes_at_most_one_more_move_for_each_cycle() {
    for seed in 0..40 {
        let mut order: Vec<usize> = (0..8).collect();
        Rng::with_seed(seed).shuffle(&mut order);
        let moved = (0..8).filter(|&lane| order[lane] != lane);
        let is_least_of_cycle =
            |&lane: &usize| (0..8).scan(lane, |at, _| Some(std::mem::replace(at, order[*at]))).all(|at| at >= lane);
        let most = moved.clone().count() + moved.filter(is_least_of_cycle).count();
        for name in ["gfx803", "gfx900"] {
            let code = verified_by(&Compiler::new(name).unwrap(), &shuffle(&order)).assembly;
            assert!(
                code.matches("v_mov_b32").count() + 2 * code.matches("v_swap_b32").count() <= most,
                "{order:?}\n{code}"
            );
        }
    }
}

#[test]
fn lanes_that_repeat_agree() {
    for seed in 0..40 {
        let mut rng = Rng::with_seed(seed);
        verified_on(1, &shuffle(&[(); 8].map(|()| rng.usize(..8))));
    }
}
