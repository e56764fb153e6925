//! The interpreter must find each folded function a refinement of the original.

use std::fmt::Write;

use fastrand::Rng;
use wavesat::fuzz::Case;
use wavesat::verify::{Refined, refines};

use crate::{assert_none, corpus, folded, module, setting};

/// What came of the functions that folding changed.
#[derive(Default)]
struct Tally {
    unchanged: usize,
    agreed: usize,
    unjudged: usize,
    faults: Vec<String>,
}

impl Tally {
    fn add(&mut self, name: &str, text: &str) {
        let (old, new) = (module(text), module(&folded(text)));
        for (before, after) in old.definitions().zip(new.definitions()) {
            if old.text(before.span) == new.text(after.span) {
                self.unchanged += 1;
                continue;
            }
            match refines(&old, &new, before.name(), 64) {
                Refined::Yes => self.agreed += 1,
                Refined::Unknown(_) => self.unjudged += 1,
                Refined::No(why) => self.faults.push(format!("{name}: @{}: {why}", before.name())),
            }
        }
    }

    #[track_caller]
    fn conclude(&self, at_least: u64) {
        let Self { unchanged, agreed, unjudged, faults } = self;
        println!("{unchanged} functions are unchanged, {agreed} refined, and {unjudged} could not be run");
        assert_none(faults);
        assert!(*agreed as u64 >= at_least);
    }
}

#[test]
fn files_are_refined() {
    let mut tally = Tally::default();
    corpus().iter().for_each(|(path, text)| tally.add(&path.display().to_string(), text));
    tally.conclude(1);
}

#[test]
fn generated_functions_are_refined() {
    let (mut tally, count) = (Tally::default(), setting("WAVESAT_FUNCTIONS", 1000));
    for seed in 0..count {
        for text in [Case::generate(seed).to_string(), dense_in_identities(&mut Rng::with_seed(seed).fork())] {
            tally.add(&text, &text);
        }
    }
    tally.conclude(count / 2);
}

#[test]
fn more_poison_and_other_bits_are_no_refinement() {
    let with = |last: &str| {
        module(&format!("define i1 @f(i1 %c, i8 %n) {{ %x = trunc nuw i8 %n to i1  %r = {last}  ret i1 %r }}"))
    };
    let verdict = |old: &str, new: &str| {
        let (old, new) = (with(old), with(new));
        refines(&old, &new, "f", 64)
    };
    let (select, and) = ("select i1 %c, i1 %x, i1 false", "and i1 %c, %x");
    assert_eq!(verdict(and, select), Refined::Yes);
    assert!(matches!(verdict(select, and), Refined::No(_)));
    assert!(matches!(verdict(and, "or i1 %c, %x"), Refined::No(_)));
}

/// Forms in which `N`, `B` and `V` are an i4, an i1 and a vector of two i4, after the kind of the result.
const FORMS: &[&str] = &[
    "N {add,add nsw,sub,sub nuw,mul,and,or,or disjoint,xor,shl,lshr,ashr,udiv,sdiv,urem,srem} i4 N, N",
    "N {add,sub,and,or,xor} i4 N, N",
    "N call i4 @llvm.{umin,umax,smin,smax,uadd.sat,ssub.sat}.i4(i4 N, i4 N)",
    "N select i1 B, i4 N, i4 N",
    "N {zext,sext} i1 B to i4",
    "N freeze i4 N",
    "N extractelement <2 x i4> V, i32 {0,1}",
    "B icmp {eq,ne,ult,sle,ugt} i4 N, N",
    "B {and,or,xor} i1 B, B",
    "B select i1 B, i1 B, i1 B",
    "B trunc {nuw,} i4 N to i1",
    "V insertelement <2 x i4> V, i4 N, i32 {0,1}",
    "V shufflevector <2 x i4> V, <2 x i4> V, <2 x i32> <i32 {0,1,2,poison}, i32 {1,0,3,poison}>",
    "V {add nuw,sub,and,or,xor} <2 x i4> V, V",
    "V select i1 B, <2 x i4> V, <2 x i4> V",
];

/// A function of few values and edge constants, with poison on some inputs. Each result is stored.
fn dense_in_identities(rng: &mut Rng) -> String {
    const KINDS: [char; 3] = ['N', 'B', 'V'];
    let constants = [
        &["0", "1", "-1", "7", "-8"][..],
        &["true", "false"],
        &["zeroinitializer", "splat (i4 -1)", "<i4 0, i4 poison>"],
    ];
    let mut values = [vec!["%x".to_owned(), "%n".to_owned()], vec!["%c".to_owned()], vec!["%v".to_owned()]];
    let mut text = "define void @f(ptr %p, i4 %x, i4 %y, i1 %c, <2 x i4> %v) {\n  %n = add nuw i4 %y, %x\n".to_owned();
    for at in 0..8 {
        let (kind, form) = rng.choice(FORMS).unwrap().split_at(1);
        write!(text, "  %r{at} =").unwrap();
        for (position, piece) in form.split(['{', '}']).enumerate() {
            let piece = if position % 2 == 1 { rng.choice(Vec::from_iter(piece.split(','))).unwrap() } else { piece };
            for letter in piece.chars() {
                match (KINDS.iter().position(|&it| it == letter), rng.u32(..24)) {
                    (None, _) => text.push(letter),
                    (Some(_), 0) => text += rng.choice(["undef", "poison"]).unwrap(),
                    (Some(kind), 1..6) => text += rng.choice(constants[kind]).unwrap(),
                    (Some(kind), _) => text += rng.choice(&values[kind]).unwrap(),
                }
            }
        }
        let kind = KINDS.iter().position(|&it| kind.starts_with(it)).unwrap();
        let widened = ["zext i4 % to i8", "zext i1 % to i8", "zext <2 x i4> % to <2 x i8>"][kind];
        writeln!(text, "\n  %w{at} = {}", widened.replace('%', &format!("%r{at}"))).unwrap();
        writeln!(text, "  %p{at} = getelementptr i16, ptr %p, i64 {at}").unwrap();
        writeln!(text, "  store {} %w{at}, ptr %p{at}, align 1", ["i8", "i8", "<2 x i8>"][kind]).unwrap();
        values[kind].push(format!("%r{at}"));
    }
    text + "  ret void\n}\n"
}
