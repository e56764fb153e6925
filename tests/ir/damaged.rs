//! Correct modules with seeded damage.

use std::ops::Range;

use fastrand::Rng;

use crate::{ACCEPTED, INSTRUCTIONS, opt_accepts, try_read};

/// The words, numbers and names of a text, and each other character that is not white space.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let joins = |byte: &u8| byte.is_ascii_alphanumeric() || b"%@!#$._-+".contains(byte);
    let mut end = 0;
    let runs = text.as_bytes().chunk_by(|a, b| joins(a) && joins(b)).map(|run| {
        end += run.len();
        end - run.len()..end
    });
    runs.filter(|run| !text[run.clone()].trim().is_empty()).collect()
}

/// Changes a token to a similar one, which often parses and so reaches the checks, or makes a cruder change.
fn damage(text: &str, rng: &mut Rng) -> String {
    let tokens = tokens(text);
    let (Some(victim), Some(other)) = (rng.choice(&tokens), rng.choice(&tokens)) else { return String::new() };
    let kind =
        |token: &Range<usize>| text[token.clone()].chars().next().map(|c| if c.is_ascii_digit() { '0' } else { c });
    let similar: Vec<_> = tokens.iter().filter(|token| kind(token) == kind(victim)).collect();
    let mut lines: Vec<_> = text.lines().collect();
    let line = rng.usize(..lines.len());
    let replacement = match rng.u8(..12) {
        0 => "",
        1 => &text[other.clone()],
        2 => rng.choice(["\"", "\\", "0x", "-1", "4294967296", "void", "token", "{}", "undef", "\0"]).unwrap(),
        3 => {
            lines.remove(line);
            return lines.join("\n");
        }
        4 => {
            lines.swap(line, line.saturating_sub(rng.usize(1..4)));
            return lines.join("\n");
        }
        _ => &text[rng.choice(similar).unwrap().clone()],
    };
    [&text[..victim.start], replacement, &text[victim.end..]].concat()
}

#[test]
fn damage_gives_a_module_or_an_error_within_the_text() {
    let mut rng = Rng::with_seed(1);
    let (mut accepted, mut refused) = (0, 0);
    for text in ACCEPTED {
        let truncated = (0..text.len()).step_by(7).map(|end| text[..end].to_owned());
        for text in truncated.chain((0..1000).map(|_| damage(text, &mut rng))) {
            match try_read(&text) {
                Ok(_) => accepted += 1,
                Err(error) => {
                    assert!(error.line <= text.lines().count() + 1 && error.render().starts_with("error"), "{error}");
                    refused += 1;
                }
            }
        }
    }
    assert!(accepted > 500 && refused > 500, "{accepted} accepted, {refused} refused");
}

#[test]
#[ignore = "needs LLVM 22"]
fn opt_agrees_on_damaged_instructions() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let text = damage(INSTRUCTIONS, &mut rng);
        let error = try_read(&text).err();
        let changed = text.lines().zip(INSTRUCTIONS.lines()).find(|(new, old)| new != old);
        assert_eq!(error.is_none(), opt_accepts(&text), "{changed:?} gives {error:?}");
    }
}
