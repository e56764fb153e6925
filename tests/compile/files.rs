//! File tests: in `tests/files/`, each function is followed by the code that it is expected to get. That is for gfx900,
//! unless a line `; on: NAME…` stands before it.
//!
//! `WAVESAT_REFRESH=1 cargo test --test compile files` writes the present code there. Wrong code is never written.

use super::*;

const CODE: &str = ";> ";

/// The text with the code of each function after its closing brace, in place of any that was there.
fn refreshed(text: &str) -> String {
    let (mut refreshed, mut function, mut processors) = (String::new(), String::new(), None);
    for line in text.lines().filter(|line| !line.starts_with(CODE)) {
        refreshed += &format!("{line}\n");
        function += &format!("{line}\n");
        processors = line.strip_prefix("; on: ").or(processors);
        if line != "}" {
            continue;
        }
        let (module, named) = (module(&std::mem::take(&mut function)), processors.take());
        for name in named.unwrap_or("gfx900").split(' ') {
            let assembly = verified_by(&Compiler::new(name).unwrap(), &module).assembly;
            refreshed.extend(named.map(|_| format!("{CODE}{name}:\n")));
            refreshed.extend(instructions(&assembly).map(|line| format!("{CODE}{line}\n")));
        }
    }
    assert!(!function.contains("define "), "each function must end with a line that is just `}}`");
    refreshed
}

#[test]
fn the_code_is_as_expected() {
    for path in ir_files("tests/files") {
        let expected = read(&path);
        let found = refreshed(&expected);
        if std::env::var_os("WAVESAT_REFRESH").is_some() {
            std::fs::write(&path, found).unwrap();
        } else {
            assert!(expected.lines().eq(found.lines()), "{path:?} is now\n\n{found}\nWAVESAT_REFRESH=1 accepts this");
        }
    }
}
