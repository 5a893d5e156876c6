//! Finding one's way in a syntax tree by position.

use fortwarp_source::CookedRange;
use fortwarp_syntax::ast::{Declaration, DeclarationKind, Directive, File, Statement, StatementKind, Unit};

/// Widens a range to the cooked lines that it touches, each of which is one statement.
pub fn whole_lines(cooked: &str, range: CookedRange) -> CookedRange {
    let bytes = cooked.as_bytes();
    let (start, end) = ((range.start as usize).min(bytes.len()), (range.end as usize).min(bytes.len()));
    let start = bytes[..start].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    let end = bytes[end..].iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |at| end + at);
    let line = CookedRange::new(start as u32, end as u32).slice(cooked);
    let start = start + line.len() - line.trim_start().len();
    CookedRange::new(start as u32, (start + line.trim().len()) as u32)
}

/// The contained procedures and interface bodies directly inside a unit.
pub fn inner_units(unit: &Unit) -> impl DoubleEndedIterator<Item = &Unit> {
    let interface_bodies = unit.declarations.iter().flat_map(|declaration| match &declaration.kind {
        DeclarationKind::Interface(interface) => interface.bodies.as_slice(),
        _ => &[],
    });
    interface_bodies.chain(&unit.contained)
}

/// The units of a file at every depth, in source order.
pub fn units(file: &File) -> impl Iterator<Item = &Unit> {
    let mut pending: Vec<&Unit> = file.units.iter().rev().collect();
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        pending.extend(inner_units(next).rev());
        Some(next)
    })
}

/// The units around a range, outermost first.
pub fn units_around(file: &File, range: CookedRange) -> Vec<&Unit> {
    let holds = |unit: &&Unit| unit.range.contains(range);
    std::iter::successors(file.units.iter().find(holds), |unit| inner_units(unit).find(holds)).collect()
}

/// The statements around a range, outermost first.
pub fn statements_around(file: &File, range: CookedRange) -> Vec<&Statement> {
    let around = |list| range.holder_in(list, |statement: &Statement| statement.range);
    let outermost = units_around(file, range).pop().and_then(|unit| around(&unit.body));
    std::iter::successors(outermost, |statement| statement.bodies().into_iter().find_map(around)).collect()
}

/// The directive around a range, whether executable or declarative.
pub fn directive_around(file: &File, range: CookedRange) -> Option<&Directive> {
    let declarations = match statements_around(file, range).pop().map(|statement| &statement.kind) {
        Some(StatementKind::Directive(directive)) => return Some(directive),
        Some(StatementKind::Block(block)) => block.declarations.as_slice(),
        _ => &[],
    };
    let mut declarations = declarations.iter().chain(&units_around(file, range).pop()?.declarations);
    declarations.find_map(|Declaration { kind, .. }| match kind {
        DeclarationKind::Directive(directive) if directive.range.contains(range) => Some(&**directive),
        _ => None,
    })
}

/// A unit's own directives, executable and declarative, in source order.
pub fn directives_of<'a>(unit: &'a Unit) -> Vec<&'a Directive> {
    let declarative = |declaration: &'a Declaration| match &declaration.kind {
        DeclarationKind::Directive(directive) => Some(&**directive),
        _ => None,
    };
    let mut directives: Vec<&Directive> = unit.declarations.iter().filter_map(declarative).collect();
    for outer in &unit.body {
        outer.walk(&mut |statement| match &statement.kind {
            StatementKind::Directive(directive) => directives.push(directive),
            StatementKind::Block(block) => directives.extend(block.declarations.iter().filter_map(declarative)),
            _ => {}
        });
    }
    directives.sort_by_key(|directive| directive.range);
    directives
}

/// The `end` directive that closes the one that opens a region, if both stand in one body.
pub fn closing_directive<'a>(file: &'a File, opening: &Directive) -> Option<&'a Directive> {
    let around = statements_around(file, opening.range);
    let siblings = match around.iter().rev().nth(1) {
        Some(parent) => parent.bodies(),
        None => vec![&*units_around(file, opening.range).pop()?.body],
    };
    let words = |directive: &'a Directive| directive.words.iter().map(|word| &word.text);
    let later = siblings.into_iter().flatten().filter_map(|statement| match &statement.kind {
        StatementKind::Directive(directive) if directive.range.start > opening.range.start => Some(&**directive),
        _ => None,
    });
    let mut depth = 1;
    later
        .filter(|other| {
            other.sentinel == opening.sentinel && words(other).eq(opening.words.iter().map(|word| &word.text))
        })
        .find(|other| {
            depth += if other.is_end { -1 } else { 1 };
            depth == 0
        })
}
