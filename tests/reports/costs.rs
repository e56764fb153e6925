//! The built-in cost models and files of prices, and the levels and ways of searching.

use super::*;

#[test]
fn each_model_picks_other_code_and_wins_by_its_own_measure() {
    let (sandbox, idioms) = idioms();
    let found =
        sandbox.json(&format!("compare {idioms} --mcpu gfx1030 --cost cycles,valu,latency,size --no-llc --json -"));
    for (at, model) in [(1, "valu"), (2, "latency"), (3, "size")] {
        let wins = |(_, codes): &(_, Vec<&Value>)| {
            codes[at]["assembly"] != codes[0]["assembly"] && price(codes[at], model) < price(codes[0], model)
        };
        assert!(rows(&found).iter().any(wins), "`{model}` wins nowhere");
    }
}

#[test]
fn a_file_changes_the_choice_and_the_price() {
    let prices =
        "base = 'valu'\nloop-trips = 2\n[classes]\nmultiply = 1\n[[when]]\nfeature = 'gfx10'\nclasses.multiply = 2";
    let dear = "instructions.v_mul_u32_u24 = 50\ninstructions.v_mul_i32_i24 = 50\ninstructions.v_mad_u32_u24 = 50";
    let sandbox = Sandbox::with(&[("a.ll", PRODUCT), ("b.ll", MASKED), ("cheap.toml", prices), ("dear.toml", dear)]);
    let found = sandbox.json("compare a.ll --mcpu gfx900,gfx1030 --cost cheap.toml --no-llc --json -");
    assert_eq!(rows(&found)[0].1.iter().map(|code| price(code, "cheap.toml")).collect::<Vec<_>>(), [1, 2]);
    sandbox.says("compile b.ll", 0, "v_mul_u32_u24");
    assert!(!sandbox.run("compile b.ll --cost dear.toml", 0).contains("v_mul_u32_u24"));
    sandbox.says("verify b.ll --cost dear.toml", 0, "1 agree");
}

#[test]
fn a_mistake_in_a_file_is_named_with_its_place() {
    let sandbox = Sandbox::with(&[("a.ll", PRODUCT)]);
    for (text, words) in [
        ("\nper_byte = 1", "unknown field `per_byte`"),
        ("\nclasses.multipy = 1", "`multiply`"),
        ("\ninstructions.v_mul_lo_u33 = 1", "`v_mul_lo_u32`"),
        ("\ninstructions.v_mul_lo_u32_e64 = 1", "drop the suffix: `v_mul_lo_u32`"),
        ("\nbase = 'cycle'", "`cycles`"),
        ("[[when]]\nfeature = 'gfx7000'", "unknown feature `gfx7000`"),
        ("\nclasses.full = -1", "-1"),
        ("\nclasses.full = 1.5", "1.5"),
        ("\nclasses.full = 70000", "from 0 to 65535"),
        ("\nloop-trips = 0", "from 1 to 32"),
        ("\n[classes", "unclosed table"),
    ] {
        sandbox.write("p.toml", text);
        let printed = sandbox.run("compile a.ll --cost p.toml", 1);
        assert!(printed.contains(words) && printed.contains("p.toml:2:"), "{printed}");
    }
    sandbox.says("compile a.ll --cost speed", 1, "there are: cycles, valu, latency, size");
}

#[test]
fn extreme_prices_still_give_right_code() {
    let (sandbox, idioms) = idioms();
    sandbox.write("free.toml", "every-instruction = 0");
    sandbox.write("dear.toml", "every-instruction = 65535\nper-byte = 1000\nloop-trips = 32");
    rows(&sandbox.json(&format!("compare {idioms} --cost free.toml,dear.toml --waves 1 --no-llc --json -")));
}

#[test]
fn the_highest_level_is_never_dearer_and_phases_cost_something() {
    let (sandbox, idioms) = idioms();
    let found = sandbox.json(&format!("compare {idioms} -O 1,2,3 --phased --waves 1 --no-llc --json -"));
    let mut totals = [0; 2];
    for (name, codes) in rows(&found) {
        let [first, second, phased, third] = [0, 2, 3, 4].map(|at| price(codes[at], "cycles"));
        assert!(third <= first.min(second), "{name}: {first}, {second}, {third}");
        totals = [totals[0] + second, totals[1] + phased];
    }
    assert!(totals[0] < totals[1], "{totals:?}");
}
