//! Where the processor and its modes come from.

use wavesat::Compiler;

use super::*;

/// A module with one function for each set of attributes.
fn with_attributes(all: &[&str]) -> Module {
    let define = |(at, attributes)| format!("define void @f{at}() {attributes} {{ ret void }}\n");
    module(&all.iter().enumerate().map(define).collect::<String>())
}

fn chosen(all: &[&str], mcpu: Option<&str>) -> Result<String, String> {
    let module = with_attributes(all);
    let target = Target::of(&module, mcpu).map_err(|error| error.to_string())?;
    Compiler::for_target(target).compile(&module).map_err(|error| error.to_string())?;
    Ok(format!("{target} {}", target.processor.lanes))
}

#[test]
fn the_option_wins_over_the_module() {
    let (cpu, wide) = (r#""target-cpu"="gfx906""#, r#""target-features"="-wavefrontsize32,+wavefrontsize64""#);
    for (all, mcpu, expected) in [
        (&[""][..], None, "gfx900 64"),
        (&["", cpu], None, "gfx906 64"),
        (&[cpu, r#""target-cpu"="gfx803""#], Some("gfx90a:xnack-"), "gfx90a:xnack- 64"),
        (&[cpu, r#""target-features"="+xnack,+dot1-insts,-sramecc,-mai-insts""#], None, "gfx906:sramecc-:xnack+ 64"),
        (&[""], Some("gfx1030"), "gfx1030 32"),
        (&["", wide], Some("gfx1030"), "gfx1030 64"),
        (&[r#""target-features"="-xnack""#], Some("gfx1100"), "gfx1100 32"),
    ] {
        assert_eq!(chosen(all, mcpu).as_deref(), Ok(expected));
    }
}

#[test]
fn what_cannot_be_honoured_is_named() {
    let features = |list: &str| format!(r#""target-features"="{list}""#);
    for (all, mcpu, expected) in [
        (vec![r#""target-cpu"="gfx906""#.into(), r#""target-cpu"="gfx803""#.into()], None, "choose one with `--mcpu`"),
        (vec![r#""target-cpu"="gfx7""#.into()], None, "unknown processor `gfx7`; there are: gfx"),
        (vec![], Some("gfx90a:xnack"), "must end in `+` or `-`"),
        (vec![features("+dpp,+cumode")], Some("gfx1030"), "`+cumode` is not supported on gfx1030"),
        (vec![features("+dot1-insts")], None, "`+dot1-insts` is not supported on gfx900"),
        (vec![features("-dpp")], None, "`-dpp` is not supported"),
        (vec![features("+wavefrontsize32")], None, "`+wavefrontsize32` is not supported on gfx900"),
        (vec![features("+xnack")], Some("gfx803"), "`+xnack` is not supported"),
        (vec![features("+xnack"), features("-xnack")], None, "`@f1`: the target feature `-xnack` conflicts"),
        (vec![features("+wavefrontsize32"), features("+wavefrontsize64")], Some("gfx1100"), "waves of 32 lanes"),
    ] {
        let error = chosen(&all.iter().map(String::as_str).collect::<Vec<_>>(), mcpu).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_clang_lists_is_accepted() {
    for name in Target::names() {
        let tools = Tools::on(Target::named(name).unwrap());
        std::fs::write(tools.0.path().join("in.cl"), "void f() {}").unwrap();
        let module = module(
            &tools.run(&format!("clang-22 -target amdgcn-amd-amdhsa -mcpu={name} -nogpulib -S -emit-llvm -o - in.cl")),
        );
        let target = Target::of(&module, None).unwrap();
        assert_eq!((&*target.processor.name, target.check(&module.functions()[0])), (name, Ok(())));
    }
}
