//! How fast assembly is read and verified, on a small and a large function.

use criterion::{BenchmarkId, Criterion, Throughput};
use wavesat::ir::Module;
use wavesat::source::Source;
use wavesat::target::Processor;
use wavesat::verify::{Assembly, Verdict, Verifier};

/// The IR and the assembly of Horner's rule with this many steps.
fn polynomial(steps: usize) -> (Source, Source) {
    let step = |at| format!("%p{} = call float @llvm.fma.f32(float %p{at}, float %x, float 0.5)\n", at + 1);
    let body: String = (0..steps).map(step).collect();
    let ir = format!("define float @f(float %p0, float %x) {{\n{body}ret float %p{steps}\n}}");
    let code = format!("f:\ns_waitcnt 0\n{}s_setpc_b64 s[30:31]", "v_fma_f32 v0, v0, v1, 0.5\n".repeat(steps));
    (Source::new("polynomial.ll", ir), Source::new("polynomial.s", code))
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let verifier = Verifier::new(Processor::named("gfx900").unwrap());
    let mut group = criterion.benchmark_group("verify");
    group.sample_size(10);
    for steps in [10, 1000] {
        let (ir, code) = polynomial(steps);
        let (module, assembly) = (Module::parse(ir).unwrap(), Assembly::parse(code.clone()).unwrap());
        let compare = || verifier.verify(&module, module.function("f").unwrap(), &assembly, Some(&[]));
        assert!(matches!(compare(), Verdict::Agree { .. }));
        group.throughput(Throughput::Elements(steps as u64));
        group.bench_function(BenchmarkId::new("read", steps), |bencher| bencher.iter(|| Assembly::parse(code.clone())));
        group.bench_function(BenchmarkId::new("compare", steps), |bencher| bencher.iter(compare));
    }
    group.finish();
    criterion.final_summary();
}
