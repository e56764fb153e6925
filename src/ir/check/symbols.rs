//! Linkage, and what aliases point at.

use super::{Result, require};
use crate::ir::{Alias, ConstantKind, Global, GlobalId, Linkage, Module, Symbol, Type};

pub(super) fn check(module: &Module) -> Result {
    for function in module.functions() {
        let allowed = !matches!(function.symbol.linkage, Linkage::Common | Linkage::Appending);
        check_linkage(&function.symbol, function.is_declaration(), allowed, "function")?;
    }
    for variable in module.variables() {
        let allowed = match variable.symbol.linkage {
            Linkage::Appending => matches!(module[variable.ty], Type::Array { .. }),
            Linkage::Common => !variable.constant && variable.symbol.comdat.is_none(),
            _ => true,
        };
        check_linkage(&variable.symbol, variable.initializer.is_none(), allowed, "variable")?;
    }
    for alias in module.aliases() {
        let allowed = !matches!(alias.symbol.linkage, Linkage::Common | Linkage::Appending);
        check_linkage(&alias.symbol, false, allowed, "alias")?;
    }
    check_alias_chains(module)
}

fn check_linkage(symbol: &Symbol, is_declaration: bool, allowed: bool, noun: &str) -> Result {
    let suits = match symbol.linkage {
        Linkage::External => true,
        Linkage::ExternWeak => is_declaration,
        _ => !is_declaration && allowed,
    };
    if !suits {
        let noun = if is_declaration { "declaration" } else { noun };
        return Err(symbol.span.fault(format!("this {noun} cannot have `{}` linkage", symbol.linkage.name())));
    }
    require(!is_declaration || symbol.comdat.is_none(), symbol.span, "a declaration cannot be in a comdat")
}

/// The global that an alias is a cast of, or an offset from.
fn aliased(module: &Module, alias: &Alias) -> Option<GlobalId> {
    let mut constant = alias.target;
    loop {
        match &module[constant].kind {
            ConstantKind::Global(id) => return Some(*id),
            ConstantKind::Expression(expression) => constant = expression.operands[0],
            _ => return None,
        }
    }
}

/// Following aliases must end at a definition.
fn check_alias_chains(module: &Module) -> Result {
    // The start of the walk that first met each global. Earlier walks ended well, so none is repeated.
    let mut met_from = vec![None; module.globals.len()];
    for start in module.aliases().iter().filter(|alias| !alias.ifunc) {
        let (mut alias, walk) = (start, start.symbol.id);
        while met_from[alias.symbol.id.index()].is_none() {
            met_from[alias.symbol.id.index()] = Some(walk);
            let defined = match aliased(module, alias).map(|id| module.global(id)) {
                Some(Global::Alias(next)) if !next.ifunc => {
                    let cycles = met_from[next.symbol.id.index()] == Some(walk);
                    require(!cycles, alias.symbol.span, "these aliases form a cycle")?;
                    alias = next;
                    true
                }
                Some(Global::Function(function)) => !function.is_declaration(),
                Some(Global::Variable(variable)) => variable.initializer.is_some(),
                Some(Global::Alias(_)) => true,
                None => matches!(module[alias.target].kind, ConstantKind::Expression(_)),
            };
            require(defined, alias.symbol.span, "an alias must point at a definition")?;
        }
    }
    Ok(())
}
