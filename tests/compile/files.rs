//! File tests: in `tests/files/`, each function is followed by the code that it is expected to get.
//!
//! `WAVESAT_REFRESH=1 cargo test --test compile files` writes the present code there. Wrong code is never written.

use super::*;

const CODE: &str = ";> ";

/// The text with the code of each function after its closing brace, in place of any that was there.
fn refreshed(text: &str) -> String {
    let assembly = verified(&module(text)).assembly;
    let mut functions = assembly.split("@function").skip(1);
    let mut refreshed = String::new();
    for line in text.lines().filter(|line| !line.starts_with(CODE)) {
        refreshed += &format!("{line}\n");
        if line == "}" {
            refreshed.extend(instructions(functions.next().unwrap()).map(|line| format!("{CODE}{line}\n")));
        }
    }
    assert!(functions.next().is_none(), "each function must end with a line that is just `}}`");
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
