//! Addresses that come from an earlier access's.

use fastrand::Rng;

use super::*;

/// A kernel that sums the elements at `x + n * stride + k`. Some indices may wrap, and some loads are under a branch.
fn column(seed: u64, is_plain: bool) -> String {
    let (mut rng, mut body) = (Rng::with_seed(seed), String::new());
    for at in 0..6 {
        let [flags, extension] = match is_plain {
            true => ["nsw", "sext"],
            false => *rng
                .choice(&[["nsw", "sext"], ["nsw", "sext"], ["nuw", "zext"], ["nuw", "sext"], ["", "sext"]])
                .unwrap(),
        };
        let least = if flags == "nuw" { 0 } else { -3 };
        let (rows, columns, next) = (rng.i32(least..4), rng.i32(least..4), at + 1);
        let is_taken = if is_plain || rng.bool() { "true" } else { "%odd" };
        body += &format!(
            "%m{at} = mul {flags} i32 %stride, {rows}  %r{at} = add {flags} i32 %x, %m{at}
             %i{at} = add {flags} i32 %r{at}, {columns}  %w{at} = {extension} i32 %i{at} to i64
             %p{at} = getelementptr inbounds i32, ptr addrspace(1) %in, i64 %w{at}
             br i1 {is_taken}, label %t{at}, label %b{next}
             t{at}: %v{at} = load i32, ptr addrspace(1) %p{at}  %a{at} = add i32 %s{at}, %v{at}  br label %b{next}
             b{next}: %s{next} = phi i32 [ %a{at}, %t{at} ], [ %s{at}, %b{at} ]\n"
        );
    }
    format!(
        "define i32 @f{seed}(ptr addrspace(1) %in, i32 %lane, i32 inreg %width) {{
         b0: %low = and i32 %lane, 63  %x = add nuw nsw i32 %low, 64  %stride = and i32 %width, 15
             %odd = trunc i32 %lane to i1  %s0 = add i32 %lane, 1
         {body} ret i32 %s6 }}\n"
    )
}

#[test]
fn accesses_at_uniform_distances_agree() {
    let module = module(&(0..programs(30)).map(|seed| column(seed, seed % 4 == 0)).collect::<String>());
    for name in ["gfx803", "gfx900", "gfx942"] {
        verified_by(&Compiler::new(name).unwrap(), &module);
    }
}

#[test]
fn only_the_first_index_is_scaled_in_each_lane() {
    let load = |at| {
        format!(
            "%i{next} = add nsw i32 %i{at}, %stride  %w{at} = sext i32 %i{at} to i64
             %p{at} = getelementptr inbounds i32, ptr addrspace(1) %in, i64 %w{at}
             %v{at} = load i32, ptr addrspace(1) %p{at}  %s{next} = xor i32 %s{at}, %v{at}\n",
            next = at + 1
        )
    };
    let body: String = (0..4).map(load).collect();
    let text =
        format!("define i32 @f(ptr addrspace(1) %in, i32 %i0, i32 inreg %stride, i32 %s0) {{ {body} ret i32 %s4 }}");
    let code = verified(&module(&text)).assembly;
    assert_eq!(code.matches("v_mad_i64_i32").count() + code.matches("v_lshlrev_b64").count(), 1, "{code}");
}
