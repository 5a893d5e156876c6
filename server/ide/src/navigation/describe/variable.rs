//! A variable as one declaration.

use fortwarp_sema::{Attributes, Program, SymbolId, SymbolKind, Type, Value};
use fortwarp_source::CookedRange;
use fortwarp_source::scan::{digits_end, group_end, skip_blanks, word_end};
use fortwarp_syntax::ast::{Dimension, UpperBound};

use crate::navigation::entity::Entity;
use crate::navigation::keywords::TYPES;
use crate::words::words;

/// A longer value is cut short.
const MAX_VALUE_CHARACTERS: usize = 100;

/// One declaration that gathers all that several statements may say of a variable.
pub fn variable(program: &Program, id: SymbolId) -> String {
    let (symbol, declared) = (program.symbol(id), program.declared(id));
    let text = |range: CookedRange| program.text(id.scope.span(range));
    let is_alias = matches!(symbol.kind, SymbolKind::Alias);
    let is_typed_by_statement =
        symbol.type_spec.is_some() && !is_alias && symbol.declaration != program.scope(id.scope).header;
    let mut line = match symbol.kind {
        _ if is_typed_by_statement => match own_length(program, id) {
            Some(length) => format!("character(len={length})"),
            None => written_type(text(symbol.declaration)).into(),
        },
        _ if symbol.has(Attributes::RESULT) && symbol.type_spec.is_some() => {
            result_type(text(symbol.declaration)).map_or_else(|| program.type_name(declared.ty), Into::into)
        }
        SymbolKind::Procedure(_) => "procedure".into(),
        _ if symbol.type_spec.is_none() && symbol.has(Attributes::EXTERNAL) => "procedure".into(),
        _ => program.type_name(declared.ty),
    };
    match (symbol.has(Attributes::INTENT_IN), symbol.has(Attributes::INTENT_OUT)) {
        (true, true) => line += ", intent(inout)",
        (true, false) => line += ", intent(in)",
        (false, true) => line += ", intent(out)",
        (false, false) => {}
    }
    let unwritten = Attributes::INTENT_IN | Attributes::INTENT_OUT | Attributes::DUMMY | Attributes::RESULT;
    let unwritten = unwritten | Attributes::IN_COMMON | Attributes::POLYMORPHIC | Attributes::UNDECLARED;
    let implied = if line.to_lowercase().starts_with("procedure") { Attributes::EXTERNAL } else { Attributes::empty() };
    for (name, _) in (symbol.attributes - unwritten - implied).iter_names() {
        line += &format!(", {}", name.to_lowercase());
    }

    if !program.scope(id.scope).is_public(&symbol.name) {
        line += ", private";
    }

    line += &format!(" :: {}", Entity::Symbol(id).spelling(program));
    let bounds = |dimension: &Dimension| {
        let lower = dimension.lower.as_ref().map(|lower| format!("{}:", text(lower.range))).unwrap_or_default();
        match &dimension.upper {
            UpperBound::Explicit(upper) => lower + text(upper.range),
            UpperBound::Deferred if lower.is_empty() => ":".into(),
            UpperBound::Deferred => lower,
            UpperBound::AssumedSize => lower + "*",
            UpperBound::AssumedRank => "..".into(),
        }
    };
    match &symbol.dimensions {
        Some(dimensions) => line += &format!("({})", dimensions.iter().map(bounds).collect::<Vec<_>>().join(", ")),
        None if declared.is_array() => line += &format!("({})", vec![":"; declared.dimensions.len()].join(", ")),
        None => {}
    }

    let value = if let Some(Value::Integer(value)) = declared.value { Some(value.to_string()) } else { None };
    // An enumerator's value, or one from `data`, has no text of its own.
    let initial = symbol.initial.as_ref().filter(|initial| initial.range.start > symbol.name_range.start || is_alias);
    let initial =
        initial.map(|initial| text(initial.range)).filter(|initial| !initial.to_lowercase().starts_with("data"));
    if let Some(initial) = initial.or(value.as_deref()) {
        let shown: String = initial.chars().take(MAX_VALUE_CHARACTERS).collect();
        let arrow = if is_alias || symbol.has(Attributes::POINTER) { "=>" } else { "=" };
        line += &format!(" {arrow} {shown}{}", if shown.len() < initial.len() { "..." } else { "" });
    }
    let block = program.scope(id.scope).commons.iter().find(|block| block.members.contains(&id.index));
    let remarks = [
        value.filter(|value| initial.is_some_and(|initial| initial != value)),
        block.map(|block| format!("in common /{}/", block.name)),
        (symbol.type_spec.is_none() && !is_alias && symbol.is_data()).then(|| "typed implicitly".into()),
    ];
    let remarks: Vec<String> = remarks.into_iter().flatten().collect();
    if remarks.is_empty() { line } else { format!("{line}  ! {}", remarks.join(", ")) }
}

/// The length after a name, as in `character a*8, b(2)*(n)`.
fn own_length(program: &Program, id: SymbolId) -> Option<&str> {
    let symbol = program.symbol(id);
    let rest =
        program.text(id.scope.span(CookedRange::new(symbol.name_range.end, symbol.declaration.end))).trim_start();
    let rest = if rest.starts_with('(') { &rest[group_end(rest.as_bytes(), 0)?..] } else { rest };
    let length =
        rest.trim_start().strip_prefix('*').filter(|_| program.declared(id).ty == Type::Character)?.trim_start();
    match length.starts_with('(') {
        true => Some(&length[1..group_end(length.as_bytes(), 0)? - 1]),
        false => Some(&length[..digits_end(length.as_bytes(), 0)]),
    }
}

/// The type among the prefixes of a `function` statement.
fn result_type(header: &str) -> Option<&str> {
    let (start, _) = words(header).find(|(_, word)| TYPES.iter().any(|known| known.eq_ignore_ascii_case(word)))?;
    Some(written_type(&header[start..]))
}

/// The type at the start of a declaration, such as `real(dp)` or `character*8`.
fn written_type(statement: &str) -> &str {
    let bytes = statement.as_bytes();
    let mut end = word_end(bytes, 0);
    match statement[..end].to_lowercase().as_str() {
        "double" => end = word_end(bytes, skip_blanks(bytes, end)),
        "enum" => return "integer",
        "record" | "structure" => return statement.rfind('/').map_or(statement, |slash| &statement[..=slash]),
        _ => {}
    }
    let mut next = skip_blanks(bytes, end);
    if bytes.get(next) == Some(&b'*') {
        next = skip_blanks(bytes, next + 1);
        end = digits_end(bytes, next);
    }
    if bytes.get(next) == Some(&b'(') {
        end = group_end(bytes, next).unwrap_or(end);
    }
    &statement[..end]
}
