//! What kind of variable a clause may list, and in what shape.

use fortwarp_sema::hir::{Clause, Designator, Directive, Expr, Model, Subscript};
use fortwarp_sema::{Attributes, Extent, SymbolId, SymbolKind, Type};

use super::Unit;

/// Why a resolved item cannot stand in a clause that takes variables.
pub(super) fn misfit(unit: &Unit, directive: &Directive, clause: &Clause, item: &Expr) -> Option<String> {
    let (program, designator, name) = (unit.program, item.designator()?, clause.name.as_str());
    let root = designator.root().symbol;
    (!program.is_unresolved(root)).then_some(())?;
    let is_openmp = directive.model == Model::OpenMp;
    let is_own_result = program.hosts(unit.scope).any(|host| program.scope(host).name == designator.root().name);
    let is_procedure = matches!(program.symbol(root).kind, SymbolKind::Procedure(_)) && !is_own_result;
    let is_plain = matches!(program.symbol(root).kind, SymbolKind::Variable);
    let is_listed_in = |other: &str| {
        let mut items = directive.clauses.iter().filter(|own| own.name == other).flat_map(|own| &own.arguments);
        items.any(|other| other.as_name() == Some(root))
    };
    match name {
        _ if is_procedure && !program.symbol(root).has(Attributes::POINTER) => {
            Some(format!("`{name}` needs a variable, and `{designator}` is a procedure"))
        }
        "private" | "firstprivate" | "lastprivate" | "shared" if is_openmp && designator.as_name().is_none() => {
            Some(format!("`{name}` takes whole variables, not elements, sections or members"))
        }
        "private" | "firstprivate" if directive.name == "target" && is_listed_in("map") => {
            Some(format!("`{designator}` cannot be in both `map` and `{name}`"))
        }
        "copyin" if is_openmp => (is_plain && !is_kept(unit, root))
            .then(|| format!("`copyin` is for threadprivate variables, and `{designator}` is not one")),
        _ if directive.name == "threadprivate" => (is_plain && !is_kept(unit, root))
            .then(|| format!("`{designator}` must be saved, or in a module or common block, to be threadprivate")),
        "attach" | "detach" if !is_openmp && designator.last().symbol != SymbolId::UNKNOWN && is_plain => {
            let is_address =
                program.symbol(designator.last().symbol).has(Attributes::POINTER | Attributes::ALLOCATABLE)
                    || matches!(item.ty, Type::Derived(_));
            (!is_address).then(|| format!("`{name}` needs a pointer or an allocatable, and `{designator}` is neither"))
        }
        _ => wrong_rank(unit, designator).or_else(|| strided(unit, clause, designator)),
    }
}

/// Whether it may outlive a call. An included file or a macro may hold its `save`.
fn is_kept(unit: &Unit, symbol: SymbolId) -> bool {
    unit.program.is_static(symbol) || unit.program.may_be_declared_elsewhere(unit.scope, "")
}

fn wrong_rank(unit: &Unit, designator: &Designator) -> Option<String> {
    designator.parts.iter().filter(|part| part.symbol != SymbolId::UNKNOWN).find_map(|part| {
        let (declared, given) = (unit.program.declared(part.symbol), part.subscripts.len());
        let is_plain = matches!(unit.program.symbol(part.symbol).kind, SymbolKind::Variable)
            && !matches!(declared.ty, Type::Character | Type::Unknown);
        let rank = usize::from(declared.rank());
        let is_known = match declared.dimensions.first() {
            Some(first) => !matches!(first.upper, Extent::AssumedRank),
            None => !unit.program.may_be_declared_elsewhere(part.symbol.scope, &part.name),
        };
        (is_plain && is_known && given > 0 && given != rank)
            .then(|| format!("`{}` has rank {rank}, not {given}", part.name))
    })
}

/// Only an update may skip elements.
fn strided(unit: &Unit, clause: &Clause, designator: &Designator) -> Option<String> {
    let skips = |subscript: &Subscript| match subscript {
        Subscript::Range(range) => range
            .stride
            .as_ref()
            .and_then(|stride| unit.program.constant_integer(stride))
            .is_some_and(|by| by.saturating_abs() > 1),
        Subscript::Index(_) => false,
    };
    (clause.is_data() && designator.last().subscripts.iter().any(skips))
        .then(|| format!("`{}` needs contiguous data, and this section has a stride", clause.name))
}
