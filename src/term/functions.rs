//! The functions on numbers that terms may call.

use std::fmt;

use crate::ops::Combiner;

/// A named function on integers. It fails where its result is undefined or would pass 128 bits.
pub struct Function {
    /// The name in terms.
    pub name: &'static str,
    /// The number of arguments.
    pub arity: usize,
    apply: fn(&[i128]) -> Option<i128>,
}

impl Function {
    /// The most arguments of any.
    pub const MAX_ARITY: usize = 2;

    /// The function of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    /// Every function's name.
    pub fn names<'a>() -> impl Iterator<Item = &'a str> {
        FUNCTIONS.iter().map(|function| function.name)
    }

    /// The result. Truth is 1 and falsehood 0.
    pub fn apply(&self, arguments: &[i128]) -> Option<i128> {
        (self.apply)(arguments)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

const fn function(name: &'static str, arity: usize, apply: fn(&[i128]) -> Option<i128>) -> Function {
    Function { name, arity, apply }
}

static FUNCTIONS: &[Function] = &[
    function("+", 2, |n| n[0].checked_add(n[1])),
    function("-", 2, |n| n[0].checked_sub(n[1])),
    function("*", 2, |n| n[0].checked_mul(n[1])),
    function("/", 2, |n| n[0].checked_div(n[1])),
    function("%", 2, |n| n[0].checked_rem(n[1])),
    function("&", 2, |n| Some(n[0] & n[1])),
    function("|", 2, |n| Some(n[0] | n[1])),
    function("^", 2, |n| Some(n[0] ^ n[1])),
    function("<<", 2, |n| {
        let by = u32::try_from(n[1]).ok().filter(|&by| by < 127)?;
        Some(n[0] << by).filter(|shifted| shifted >> by == n[0])
    }),
    function(">>", 2, |n| Some(n[0].unbounded_shr(n[1].try_into().ok()?))),
    function("=", 2, |n| Some((n[0] == n[1]).into())),
    function("!=", 2, |n| Some((n[0] != n[1]).into())),
    function("<", 2, |n| Some((n[0] < n[1]).into())),
    function("<=", 2, |n| Some((n[0] <= n[1]).into())),
    function(">", 2, |n| Some((n[0] > n[1]).into())),
    function(">=", 2, |n| Some((n[0] >= n[1]).into())),
    function("least", 2, |n| Some(n[0].min(n[1]))),
    function("greatest", 2, |n| Some(n[0].max(n[1]))),
    function("floor-log2", 1, |n| n[0].checked_ilog2().map(Into::into)),
    function("identity", 2, |n| {
        let width = n[1].try_into().ok().filter(|width| (1..=64).contains(width))?;
        Some(Combiner::numbered(n[0].try_into().ok()?)?.identity(width)?.low_u64().into())
    }),
    function("count-ones", 1, |n| (n[0] >= 0).then(|| n[0].count_ones().into())),
    function("trailing-zeros", 1, |n| (n[0] != 0).then(|| n[0].trailing_zeros().into())),
];
