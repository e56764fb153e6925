//! Which globals go into a file.

use hashbrown::{HashMap, HashSet};

use crate::ir::{Global, GlobalId, Linkage, Module, Variable};
use crate::source::Fault;
use crate::target::space;

/// Every function, every variable and alias that another module can name, and all that those name.
pub fn everything(module: &Module) -> Vec<GlobalId> {
    let is_root = |&id: &GlobalId| match module.global(id) {
        Global::Function(_) => is_defined(module, id),
        Global::Variable(variable) if is_note(variable) => true,
        other => !other.symbol().linkage.is_local() && is_defined(module, id),
    };
    let mut globals = with_needs(module, module.global_ids().filter(is_root));
    globals
        .sort_by_key(|&id| (!matches!(module.global(id), Global::Function(_)), module.global(id).symbol().span.start));
    globals
}

/// A function, and then all that it names, directly or not.
pub fn needed_by(module: &Module, function: GlobalId) -> Vec<GlobalId> {
    with_needs(module, [function].into_iter())
}

fn with_needs(module: &Module, roots: impl Iterator<Item = GlobalId>) -> Vec<GlobalId> {
    let mut seen = HashSet::new();
    let mut found: Vec<GlobalId> = roots.filter(|&root| seen.insert(root)).collect();
    let mut next = 0;
    while let Some(&id) = found.get(next) {
        if module.global(id).symbol().linkage != Linkage::AvailableExternally {
            found.extend(module.references().from(id).all().filter(|&named| seen.insert(named)));
        }
        next += 1;
    }
    found.retain(|&id| !matches!(module.global(id), Global::Variable(variable) if has_no_symbol(module, variable)));
    found
}

/// Whether a variable only speaks to the compiler, as `llvm.used` does.
fn is_note(variable: &Variable) -> bool {
    matches!(&*variable.symbol.name, "llvm.used" | "llvm.compiler.used")
}

fn has_no_symbol(module: &Module, variable: &Variable) -> bool {
    let is_unfilled = |id| module.is_undefined(id);
    let is_empty_list =
        variable.symbol.linkage == Linkage::Appending && module.layout(variable.ty).is_some_and(|it| it.size == 0);
    is_note(variable)
        || is_empty_list
        || variable.symbol.section.as_deref() == Some("llvm.metadata")
        || variable.symbol.address_space == space::LOCAL && variable.initializer.is_none_or(is_unfilled)
}

/// Whether this module supplies the contents of a global.
pub(super) fn is_defined(module: &Module, id: GlobalId) -> bool {
    let global = module.global(id);
    global.symbol().linkage != Linkage::AvailableExternally
        && match global {
            Global::Function(function) => !function.is_declaration(),
            Global::Variable(variable) => variable.initializer.is_some(),
            Global::Alias(_) => true,
        }
}

/// What cannot be written without the `missing` definitions: whatever names one that no other file could supply, and
/// every kernel that might call one, since its counts of registers would be guesses.
pub(super) fn dependents(module: &Module, globals: &[GlobalId], missing: &[GlobalId]) -> HashMap<GlobalId, Fault> {
    let mut faults = HashMap::new();
    if missing.is_empty() {
        return faults;
    }
    let references = module.references();
    // `None` stands for any function whose address is taken.
    let mut users: HashMap<Option<GlobalId>, Vec<GlobalId>> = HashMap::new();
    let mut taken = HashSet::new();
    for &id in globals.iter().filter(|&&id| is_defined(module, id)) {
        let mentions = references.from(id);
        let named = mentions.all().map(Some).chain(mentions.calls_indirectly.then_some(None));
        named.for_each(|named| users.entry(named).or_default().push(id));
        taken.extend(mentions.addresses.iter().copied());
    }
    let mut absent: HashSet<GlobalId> = missing.iter().copied().collect();
    let mut uncounted = HashSet::new();
    // Each entry is a global, and the missing one that it leads to.
    let mut pending: Vec<_> = missing.iter().rev().map(|&id| (id, id)).collect();
    while let Some((id, cause)) = pending.pop() {
        let is_callable = matches!(module.global(id), Global::Function(function) if !function.is_kernel());
        let is_irreplaceable = absent.contains(&id) && module.global(id).symbol().linkage.is_local();
        let indirect = if is_callable && taken.contains(&id) { users.remove(&None) } else { None };
        let direct = users.get(&Some(id)).into_iter().flatten().map(|&user| (user, true));
        for (user, names_it) in direct.chain(indirect.into_iter().flatten().map(|user| (user, false))) {
            let global = module.global(user);
            let calls_it = is_callable && (!names_it || references.from(user).callees.binary_search(&id).is_ok());
            let fails = match global {
                Global::Function(function) => names_it && is_irreplaceable || calls_it && function.is_kernel(),
                Global::Variable(_) => is_irreplaceable,
                Global::Alias(_) => absent.contains(&id),
            };
            if fails && absent.insert(user) {
                let name = module.global(cause).symbol().name.escape_debug();
                faults.insert(user, global.symbol().span.fault(format!("it needs `@{name}`, which was not compiled")));
                pending.push((user, cause));
            } else if calls_it && uncounted.insert(user) {
                pending.push((user, cause));
            }
        }
    }
    faults
}
