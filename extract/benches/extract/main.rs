//! The heuristic's time per node, on a typical function and on a very large one.

mod generate;

use criterion::{Criterion, Throughput, criterion_main};
use wavesat_extract::{Problem, heuristic};

fn benches() {
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("heuristic");
    // Taking turns among several small problems keeps the branch predictor from learning one by heart.
    for (name, operations, count) in [("small", 150, 32), ("large", 30_000, 1)] {
        let problems: Vec<Problem> = (0..count).map(|seed| generate::function(operations, seed)).collect();
        group.throughput(Throughput::Elements(problems.iter().map(|problem| problem.node_count() as u64).sum()));
        group.bench_function(name, |bencher| bencher.iter(|| problems.iter().map(heuristic).collect::<Vec<_>>()));
    }
    group.finish();
}

criterion_main!(benches);
