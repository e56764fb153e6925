//! `--emit json`, `--verify`, and what goes to a terminal.

use super::*;

#[test]
fn json_has_the_figures_of_each_function() {
    let printed = Shell::new().run("wavesat compile sum.ll --emit json --mcpu gfx1030:wavefrontsize64+");
    let json: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(json["processor"], "gfx1030:wavefrontsize64+");
    let sum = &json["functions"][0];
    assert_eq!([&sum["name"], &sum["stop"]], ["sum", "saturated"]);
    assert_eq!([&sum["cost"], &sum["vgprs"], &sum["stack_bytes"], &sum["occupancy"]], [1, 2, 0, 16]);
}

#[test]
fn verify_keeps_back_code_that_is_not_shown_right() {
    let shell = Shell::new();
    assert_eq!(shell.run("wavesat compile sum.ll --verify --waves 2"), shell.run("wavesat compile sum.ll"));
    shell.write("out.s", "older");

    // The test of a rule misses the one input, but the verifier tries the function's constants.
    shell.write("rare.rules", "(rule rare (eq (mul.i128 ?a ?a) ?c) 0 :if (const ?c) (= ?c 1524157875323881726870921383936) :trusted :replace)");
    shell.write(
        "rare.ll",
        "define i128 @f(i128 %a) { %p = mul i128 %a, %a  %is = icmp eq i128 %p, 1524157875323881726870921383936
           %r = select i1 %is, i128 1234567890123456, i128 %a  ret i128 %r }",
    );
    for options in ["", "--keep-going", "--emit hip"] {
        let printed =
            shell.exits(1, &format!("wavesat compile rare.ll --rules rare.rules --verify -o out.s {options}"));
        assert_says(&printed, &["@f: differ", "nothing is written"]);
    }

    shell.write("open.ll", "declare i32 @elsewhere()\ndefine i32 @f() { %x = call i32 @elsewhere() ret i32 %x }");
    assert_says(&shell.exits(1, "wavesat compile open.ll --verify -o out.s"), &["@f: could not judge"]);
    assert_eq!(shell.read("out.s"), "older");
    shell.exits(1, "wavesat compile open.ll --verify --keep-going -o out.s");
    assert_says(&shell.read("out.s"), &["f:"]);
}

#[test]
fn colour_is_only_for_a_terminal() {
    let shell = Shell::new();
    shell.write("broken.ll", "define");
    for command in ["wavesat compile broken.ll", "wavesat compile absent.ll"] {
        assert!(!shell.exits(1, command).contains('\x1b'));
        assert!(shell.exits(1, &format!("TERM=xterm script -qec '{command}' /dev/null")).contains("\x1b["));
    }
}

#[test]
fn the_log_is_off_until_it_is_asked_for() {
    let shell = Shell::new();
    assert_eq!(shell.run("wavesat compile sum.ll -o sum.s"), "");
    assert_says(&shell.run("RUST_LOG=wavesat=debug wavesat compile sum.ll -o sum.s"), &["@sum: cost 1"]);
}

#[test]
fn bash_completes_commands_and_values() {
    let complete = |words: &str, last: &str| {
        let (count, before) = (words.split(' ').count(), words.rsplit(' ').next().unwrap());
        Shell::new().run(&format!(
            "source <(wavesat completions bash); COMP_WORDS=({words} {last}); COMP_CWORD={count}
             _wavesat wavesat {last} {before}; echo ${{COMPREPLY[@]}}"
        ))
    };
    assert_eq!(complete("wavesat", "ver"), "verify\n");
    assert_eq!(complete("wavesat compile --emit", "h"), "hip\n");
}
