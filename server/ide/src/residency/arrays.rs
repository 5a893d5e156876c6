//! The arrays in scope at a line, and where each lives.

use fortwarp_flow::{Newest, Presence, Question, Situation};
use fortwarp_sema::{Attributes, Program, ScopeId, SymbolId, SymbolKind, Type};
use fortwarp_source::{FileId, Span};
use fortwarp_workspace::Snapshot;
use rustc_hash::FxHashSet;
use serde::Serialize;
use smol_str::SmolStr;

use super::sizes;
use crate::table::aligned;
use crate::walk::whole_lines;

/// Members are listed this many types deep, and this many for one variable.
const MAX_DEPTH: usize = 5;
const MAX_MEMBERS: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ArrayState {
    pub name: String,
    pub present: &'static str,
    pub newest: &'static str,
    pub bytes: Option<u64>,
    /// As written: `this%queue`, `1`. The default queue or stream is `default`.
    pub queues: Vec<String>,
    /// Not every path to the line could be followed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

pub(super) struct Variable {
    pub name: String,
    pub parts: Vec<SymbolId>,
}

/// One answer for all callers and passes.
pub(super) fn joined(situations: &[Situation]) -> (Presence, Newest) {
    let presence = situations.iter().map(|own| own.presence).reduce(Presence::join);
    let newest = situations.iter().map(|own| own.newest).reduce(Newest::join);
    (presence.unwrap_or(Presence::Unknown), newest.unwrap_or(Newest::Unknown))
}

/// The state of each array just before a line (from 0) runs.
pub fn arrays_at(snapshot: &Snapshot, file: FileId, line: u32) -> Vec<ArrayState> {
    let program = snapshot.program();
    let Some(at) = snapshot.cursor_from_line(file, line).map(|at| statement_start(snapshot, at)) else {
        return Vec::new();
    };
    let Some(scope) = program.find_file(at.file).and_then(|file| file.scope_at(at.range.start)) else {
        return Vec::new();
    };
    let (unit, residency) = (program.unit_of(scope), snapshot.residency());
    let state = |Variable { name, parts }| {
        let question = Question { procedure: unit, parts: &parts, offsets: &[at.range.start] };
        let situations = residency.situations(program, question).concat();
        let (presence, newest) = joined(&situations);
        let mut queues: Vec<String> =
            situations.iter().flat_map(|own| &own.queues).map(|label| queue_name(label)).collect();
        queues.sort();
        queues.dedup();
        let bytes = sizes::bytes(snapshot, unit, at, &parts);
        let partial = situations.iter().any(|own| own.is_partial);
        ArrayState { name, present: presence.name(), newest: newest.name(), bytes, queues, partial }
    };
    arrays_in_scope(program, scope).into_iter().map(state).collect()
}

/// The empty span at the start of the statement or directive line that holds a span.
pub(super) fn statement_start(snapshot: &Snapshot, mut at: Span) -> Span {
    if let Some(source) = snapshot.source(at.file) {
        at.range.start = whole_lines(&source.cooked.text, at.range).start;
        at.range.end = at.range.start;
    }
    at
}

fn queue_name(label: &str) -> String {
    match label.split_once(' ') {
        Some(("queue" | "stream", name)) => name.to_owned(),
        _ if label.contains("nowait") => "nowait".to_owned(),
        _ => "default".to_owned(),
    }
}

impl ArrayState {
    pub fn table(arrays: &[Self]) -> String {
        let row = |array: &Self| {
            let size = array.bytes.map_or("?".to_owned(), fortwarp_device::units::bytes);
            let present = format!("{}{}", array.present, if array.partial { " (partial)" } else { "" });
            vec![array.name.clone(), present, array.newest.into(), size, array.queues.join(", ")]
        };
        let head = ["array", "on device", "newest", "size", "queued on"].map(String::from).to_vec();
        aligned(&[vec![head], arrays.iter().map(row).collect()].concat(), "  ").join("\n")
    }
}

/// Those of the scope itself first, then those of its hosts and modules.
pub(super) fn arrays_in_scope(program: &Program, scope: ScopeId) -> Vec<Variable> {
    let mut scopes: Vec<ScopeId> = program.hosts(scope).collect();
    let mut seen: FxHashSet<ScopeId> = scopes.iter().copied().collect();
    let mut names: Vec<&SmolStr> =
        program.dummies(program.unit_of(scope)).map(|dummy| &program.symbol(dummy).name).collect();
    let mut next = 0;
    while let Some(&owner) = scopes.get(next) {
        names.extend(program.scope(owner).symbols.iter().map(|symbol| &symbol.name));
        for (statement, module) in program.scope(owner).uses.iter().zip(program.used_modules(owner)) {
            names.extend(statement.items.iter().map(|item| &item.local.text));
            scopes.extend(module.filter(|module| !statement.only && seen.insert(*module)));
        }
        next += 1;
    }
    let (mut listed, mut variables) = (FxHashSet::default(), Vec::new());
    for name in names.into_iter().filter(|name| listed.insert(*name)) {
        let Some(symbol) = program.lookup_declared(scope, name) else { continue };
        let own = program.symbol(symbol);
        if own.is_data() && !own.is_constant() {
            let parts = selector_parts(program, symbol).unwrap_or(vec![symbol]);
            let limit = variables.len() + MAX_MEMBERS;
            add_arrays(program, Variable { name: name.to_string(), parts }, limit, &mut variables);
        }
    }
    variables
}

/// The variable that an associate name is just another name for.
fn selector_parts(program: &Program, symbol: SymbolId) -> Option<Vec<SymbolId>> {
    let selector = program
        .declared(symbol)
        .initial
        .as_ref()
        .filter(|_| matches!(program.symbol(symbol).kind, SymbolKind::Alias))?;
    let designator =
        selector.designator().filter(|designator| selector.rank == 0 || designator.last().subscripts.is_empty())?;
    Some(designator.parts.iter().map(|part| part.symbol).collect())
}

fn add_arrays(program: &Program, variable: Variable, limit: usize, variables: &mut Vec<Variable>) {
    let Some(declared) = variable.parts.last().map(|last| program.declared(*last)) else { return };
    let components = match declared.ty {
        Type::Derived(derived) if variable.parts.len() < MAX_DEPTH => program.components(derived),
        _ => Vec::new(),
    };
    let members: Vec<Variable> = components
        .into_iter()
        .filter(|component| {
            !variable.parts.contains(component) && !program.symbol(*component).has(Attributes::EXTERNAL)
        })
        .map(|component| Variable {
            name: format!("{}%{}", variable.name, program.symbol(component).name),
            parts: [&variable.parts[..], &[component]].concat(),
        })
        .collect();
    if declared.is_array() {
        variables.push(variable);
    }
    for member in members {
        if variables.len() < limit {
            add_arrays(program, member, limit, variables);
        }
    }
}
