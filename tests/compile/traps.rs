//! Cases that a plausible rewrite gets wrong, from the files of `tests/traps`, which have lines such as
//! `; expect: name(0x1, 0x2) = 0x3`. Those of atomics need a whole wave, so they have `; verify:` and no such call.

use wavesat::OptLevel;

use super::*;

/// The call and the result of an `; expect:` line.
fn expectation(line: &str) -> Option<(&str, Vec<&str>, &str)> {
    let (call, result) = line.strip_prefix("; expect: ")?.split_once(") = ").expect(line);
    let (name, arguments) = call.split_once('(').expect(line);
    Some((name, arguments.split(", ").filter(|argument| !argument.is_empty()).collect(), result.trim()))
}

fn check(text: &str, compiler: Compiler) -> Result<(), String> {
    let module = module(text);
    let verifier = Verifier::new(compiler.processor());
    let compiled = compiler.with_refinements().compile(&module).map_err(|error| error.to_string())?;
    let assembly = Assembly::parse(Source::new("test.s", compiled.assembly.clone())).unwrap();
    for (name, arguments, expected) in text.lines().filter_map(expectation) {
        let result = verifier.run(&module, module.function(name).unwrap(), &assembly, &arguments);
        let result = result.map_err(|error| error.to_string())?;
        let is_right = match expected {
            "nan" => returns_nan(&module, name, result.bits().low_u64()),
            pattern => result.bits().to_string() == pattern,
        };
        if !is_right {
            return Err(format!("{name}({}) is {result}, not {expected}", arguments.join(", ")));
        }
    }
    agreement(verifier, &module, &compiled, &compiled.assembly)
}

/// Whether the bits are a NaN in the format that a function returns, or whose bits it returns.
fn returns_nan(module: &Module, name: &str, bits: u64) -> bool {
    let ty = module.shape(module.function(name).unwrap().return_type).unwrap();
    let is_bfloat = ty.has_bfloat() || module.source().text().contains("bitcast bfloat");
    ty.with_bfloat(is_bfloat).format().is_some_and(|format| format.is_nan(bits))
}

#[test]
fn every_expectation_holds_at_every_level() {
    let mut failures = Vec::new();
    for file in ir_files("tests/traps") {
        let text = read(&file);
        assert!(text.contains("; expect: ") || text.contains("; verify: "), "{} expects nothing", file.display());
        for level in [OptLevel::O1, OptLevel::O2, OptLevel::O3] {
            failures.extend(
                check(&text, compiler().level(level))
                    .err()
                    .map(|error| format!("{} at -{level:?}: {error}", file.display())),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_expectation_holds_on_every_processor() {
    for file in ir_files("tests/traps") {
        let text = read(&file);
        // The first has no memory but its stack.
        for name in &super::processors::PROCESSORS[usize::from(text.contains("ptr"))..] {
            check(&text, Compiler::new(name).unwrap()).unwrap_or_else(|error| panic!("{file:?} on {name}: {error}"));
        }
    }
}
