//! How fast each stage of the compiler is, on a small and a large function.

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput};
use wavesat::saturate::{Lifted, Settings};
use wavesat::{Compiler, Module, OptLevel, Source, codegen};

/// A function of this many rounds, each with work for every kind of rule: fields and constants to fold, a 64-bit
/// product to split, a division to lower, and modifiers to select.
fn mixer(rounds: usize) -> Source {
    let round = |at: usize| {
        let (next, constant) = (at + 1, 0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(at as u64 + 1) >> 1);
        format!(
            "%product{at} = mul i64 %state{at}, {constant}
             %top{at} = lshr i64 %product{at}, 40
             %word{at} = trunc i64 %top{at} to i32
             %byte{at} = and i32 %word{at}, 255
             %weight{at} = uitofp i32 %byte{at} to float
             %size{at} = call float @llvm.fabs.f32(float %x{at})
             %sum{at} = fsub float %weight{at}, %size{at}
             %x{next} = fdiv float %x{at}, %sum{at}
             %large{at} = fcmp ogt float %x{next}, 1.0
             %step{at} = select i1 %large{at}, i64 %top{at}, i64 1
             %state{next} = add i64 %product{at}, %step{at}\n"
        )
    };
    let body: String = (0..rounds).map(round).collect();
    Source::new("mixer.ll", format!("define i64 @f(i64 %state0, float %x0) {{\n{body}ret i64 %state{rounds}\n}}"))
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let compiler = Compiler::new("gfx900").unwrap();
    let (processor, effort) = (compiler.processor(), OptLevel::default().effort());
    let mut group = criterion.benchmark_group("stages");
    group.sample_size(20);
    for (size, rounds) in [("small", 2), ("large", 500)] {
        let source = mixer(rounds);
        let read = || Module::parse(source.clone()).unwrap();
        let module = read();
        let function = module.function("f").unwrap();
        let lift = || Lifted::new(&module, function, Default::default(), Settings::new(processor, effort)).unwrap();
        let mut lifted = lift();
        lifted.saturate();
        let plan = lifted.extract().unwrap();
        let generate =
            || codegen::generate(&module, &lifted.skeleton, &plan, Settings::new(processor, effort)).unwrap();
        let listing = generate();
        let assembly = codegen::Assembly { number: 0, listing: &listing };

        let id = |stage| BenchmarkId::new(stage, size);
        group.throughput(Throughput::Elements(function.instructions.len() as u64));
        group.bench_function(id("read"), |bencher| bencher.iter(read));
        // Most rules fire here, as nodes go in. Saturating adds the later rounds and selection.
        group.bench_function(id("lift"), |bencher| bencher.iter(lift));
        group.bench_function(id("saturate"), |bencher| {
            bencher.iter_batched_ref(lift, Lifted::saturate, BatchSize::LargeInput)
        });
        group.bench_function(id("extract"), |bencher| bencher.iter(|| lifted.extract()));
        group.bench_function(id("generate"), |bencher| bencher.iter(generate));
        group.bench_function(id("print"), |bencher| bencher.iter(|| assembly.to_string()));
        group.bench_function(id("whole"), |bencher| bencher.iter(|| compiler.compile(&read()).unwrap()));
    }
    group.finish();
    criterion.final_summary();
}
