//! Words whose bytes come from other words, by any route.

use fastrand::Rng;

use super::*;

/// A function that gathers four bytes of its arguments with shifts, masks and extensions.
fn gathering(seed: u64, words: u32) -> String {
    let (mut rng, mut body, mut so_far) = (Rng::with_seed(seed), String::new(), "0".to_owned());
    for to in 0..4 {
        let (word, from) = (rng.u32(..words), 8 * rng.u32(..4));
        body += &match rng.u8(..4) {
            0 => format!("%s{to} = lshr i32 %w{word}, {from}\n%b{to} = and i32 %s{to}, 255\n"),
            1 => format!("%s{to} = shl i32 %w{word}, {from}\n%b{to} = lshr i32 %s{to}, 24\n"),
            2 => format!("%s{to} = call i32 @llvm.bswap.i32(i32 %w{word})\n%b{to} = and i32 %s{to}, 255\n"),
            _ => format!(
                "%t{to} = trunc i32 %w{word} to i16\n%e{to} = sext i16 %t{to} to i32\n\
                 %s{to} = ashr i32 %e{to}, {from}\n%b{to} = and i32 %s{to}, 255\n"
            ),
        };
        body += &format!("%p{to} = shl i32 %b{to}, {}\n%r{to} = or i32 {so_far}, %p{to}\n", 8 * to);
        so_far = format!("%r{to}");
    }
    format!("define i32 @f{seed}(i32 %w0, i32 %w1, i32 %w2, i32 %w3) {{\n{body}ret i32 {so_far}\n}}\n")
}

#[test]
fn the_bytes_of_two_words_take_one_permutation() {
    for seed in 0..60 {
        let code = verified_on(2, &module(&gathering(seed, 2))).assembly;
        // With the wait, the selector and the return.
        assert!(instructions(&code).count() <= 4, "{code}");
    }
}

#[test]
fn the_bytes_of_four_words_agree() {
    verified_on(2, &module(&(0..60).map(|seed| gathering(seed, 4)).collect::<String>()));
}
