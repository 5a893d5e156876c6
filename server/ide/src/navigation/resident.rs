//! Which mentions of arrays stand where the array is on the device.

use std::collections::BTreeMap;

use fortwarp_flow::Question;
use fortwarp_sema::{Attributes, ScopeId, SymbolId};
use fortwarp_source::{CookedRange, Models};
use fortwarp_workspace::{Snapshot, Source};
use rustc_hash::FxHashSet;

use super::mention::{Mention, Role};
use crate::walk::whole_lines;

/// Each array of each procedure costs a walk through the program, and colours are asked for after every edit.
const MAX_ARRAYS: usize = 300;

/// Of mentions with their symbols, the ranges of those that are present for every caller and on every pass.
pub(super) fn resident_mentions(
    snapshot: &Snapshot,
    source: &Source,
    mentions: &[(Mention, SymbolId)],
) -> FxHashSet<CookedRange> {
    let program = snapshot.program();
    let mut resident = FxHashSet::default();
    let mut mentioned = BTreeMap::<(ScopeId, Vec<SymbolId>), Vec<CookedRange>>::new();
    for &(mention, id) in mentions.iter().filter(|_| snapshot.models() != Models::default()) {
        let symbol = program.symbol(id);
        if symbol.has(Attributes::DEVICE | Attributes::MANAGED) {
            resident.insert(mention.range);
        } else if symbol.dimensions.is_some()
            && (symbol.has(Attributes::DUMMY) || !snapshot.array_index().mentions(program, id).is_empty())
            && let Some(variable) = variable(snapshot, source, mention, id)
        {
            mentioned.entry(variable).or_default().push(mention.range);
        }
    }
    let start = |range: &CookedRange| whole_lines(&source.cooked.text, *range).start;
    let offsets: Vec<Vec<u32>> =
        mentioned.values().take(MAX_ARRAYS).map(|ranges| ranges.iter().map(start).collect()).collect();
    let questions: Vec<Question> = mentioned
        .keys()
        .zip(&offsets)
        .map(|((procedure, parts), offsets)| Question { procedure: *procedure, parts, offsets })
        .collect();
    if !questions.is_empty() {
        let answers = snapshot.residency().surely_present(program, &questions, &|| snapshot.is_outdated());
        let answered = mentioned.values().flatten().zip(answers.concat());
        resident.extend(answered.filter(|(_, is_present)| *is_present).map(|(range, _)| *range));
    }
    resident
}

/// The procedure that a mention runs in, and the variable with the components that lead to it. `None` in a declaration.
fn variable(snapshot: &Snapshot, source: &Source, mention: Mention, id: SymbolId) -> Option<(ScopeId, Vec<SymbolId>)> {
    let program = snapshot.program();
    let scope = source.sema.scope_at(mention.range.start)?;
    let unit = program.unit_of(scope);
    source.sema.unit(program.scope(unit))?.body.first().filter(|first| first.range.start <= mention.range.start)?;
    let mut parts = match mention.role {
        Role::Member(object) => {
            program.resolve_expression(scope, object).designator()?.parts.iter().map(|part| part.symbol).collect()
        }
        Role::Name(_) => Vec::new(),
        _ => return None,
    };
    parts.push(id);
    Some((unit, parts))
}
