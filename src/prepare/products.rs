//! Leaves `contract` only on the products that vanish if their sums are fused.

use crate::ir::{Draft, Flags, Fusion};

/// It comes before any other pass, since `verify` must find a fused product among the operands of the original sum.
pub fn keep_needed_apart(draft: &mut Draft) {
    let needed = Fusion::needed_products(draft.function());
    if !needed.is_empty() {
        draft.edit(|editor| {
            needed.iter().for_each(|&id| editor.instruction(id).flags = editor.function[id].flags - Flags::CONTRACT)
        });
    }
}
