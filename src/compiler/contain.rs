//! Keeping a panic to the function that caused it.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// The work's result, or a clause that says why it panicked. Functions share nothing that the work changes.
pub(super) fn contain<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        format!("internal error, please report it: {}", text.and_then(|it| it.lines().next()).unwrap_or("a panic"))
    })
}
