//! Checking rules.

use rayon::prelude::*;
use wavesat::rules::{RuleSet, check};

#[test]
fn built_in_rules_pass_their_tests() {
    let rules: Vec<_> = RuleSet::built_in().iter().collect();
    let faults: Vec<_> = rules.par_iter().filter_map(|rule| Some(check::test(rule).err()?.to_string())).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
