//! Regions with no `end`, and `end` directives with no region.

use fortwarp_sema::hir::{Association, Model, Region, StatementKind};
use fortwarp_source::{CookedRange, Span};
use fortwarp_syntax::{ast, parse_directive};

use super::{Unit, line_of};
use crate::directives::name_of;
use crate::edit::Code;
use crate::left_out::awaits_macro;
use crate::rule::Check;
use crate::walk::directive_around;

/// These govern one statement or open no region of their own, and may have an `end` all the same.
const LOOSE_ENDS: &[&str] = &["metadirective", "allocators", "dispatch"];

/// Returns whether all is paired.
pub(super) fn check(check: &mut Check, unit: &Unit) -> bool {
    let (source, range) = (check.source, unit.program.scope(unit.scope).range);
    let syntax = |span: Span| directive_around(source.ast(), span.range);
    let mut unclosed: Vec<&Region> = Vec::new();
    let mut too_deep = None;
    unit.body.walk(&mut |statement| match &statement.kind {
        StatementKind::Directive(directive) if directive.association() != Association::Standalone => {
            too_deep.get_or_insert(directive.span);
        }
        StatementKind::Region(region) if lacks_end(region) => unclosed.push(region),
        StatementKind::Region(region) if region.directive.name == "critical" => {
            if let Some((opening, end)) = syntax(region.directive.span).zip(region.end.and_then(syntax)) {
                compare_names(check, opening, end);
            }
        }
        // OpenACC compilers take `end parallel` after `parallel loop`; OpenMP compilers want the whole name.
        StatementKind::Region(region)
            if region.directive.model == Model::OpenMp && region.directive.name.contains(' ') =>
        {
            if let Some(end) = region.end.and_then(syntax).filter(|end| name_of(end) != region.directive.name) {
                report_stray(check, end, Some(region));
            }
        }
        _ => {}
    });
    if let Some(span) = too_deep {
        let limit = Region::MAX_NESTING;
        check.report(
            span,
            format!("over {limit} regions are open here, and deeper ones are not analysed; is an `end` missing?"),
        );
        return false;
    }
    let mut strays: Vec<&ast::Directive> = unit.body.stray_ends.iter().filter_map(|span| syntax(*span)).collect();
    strays.retain(|end| !LOOSE_ENDS.contains(&&*name_of(end)));
    let is_paired = unclosed.is_empty() && strays.is_empty();
    // Missing text may hold the other half.
    let may_be_hidden = source.cooked.missed_includes.iter().any(|missed| range.touches(missed.cooked_offset));
    if may_be_hidden || is_paired {
        return is_paired;
    }
    let left_out = left_out_directives(check, range);
    strays.retain(|end| !left_out.contains(&name_of(end).to_string()));
    unclosed.retain(|region| !left_out.contains(&format!("end {}", region.directive.name)));
    for end in strays {
        let is_before = |region: &&Region| region.directive.span.range.start < end.range.start;
        let namesake = unclosed.iter().rposition(|region| is_before(region) && region.directive.name == name_of(end));
        let meant = namesake.or_else(|| unclosed.iter().rposition(is_before)).map(|index| unclosed.remove(index));
        report_stray(check, end, meant);
    }
    for region in unclosed {
        report_unclosed(check, region, syntax(region.directive.span));
    }
    is_paired
}

/// The names of the directives in a range that would be read if the user, who has given no macros, defined one.
fn left_out_directives(check: &Check, range: CookedRange) -> Vec<String> {
    let (snapshot, unit) = (check.snapshot, check.snapshot.file_range(check.span(range)));
    let blocks = check.source.cooked.inactive.iter().filter(|block| {
        block.file == unit.file && unit.range.contains_range(block.range) && awaits_macro(snapshot, **block)
    });
    let lines = blocks.flat_map(|block| snapshot.text(block.file).slice(block.range).lines());
    let directives = lines.filter_map(|line| parse_directive(line.trim().trim_end_matches('&')));
    directives.map(|(own, _)| format!("{}{}", if own.is_end { "end " } else { "" }, name_of(&own))).collect()
}

fn lacks_end(region: &Region) -> bool {
    let is_strict_block = region.directive.model == Model::OpenMp
        && matches!(&region.body[..], [only] if matches!(only.kind, StatementKind::Block(_)));
    region.end.is_none() && region.directive.association() == Association::Block && !is_strict_block
}

fn compare_names(check: &mut Check, opening: &ast::Directive, end: &ast::Directive) {
    let name = |directive: &ast::Directive| {
        let name = directive.argument.as_ref().and_then(|argument| argument.arguments.first());
        name.map(|name| check.source.cooked.slice(name.range).to_lowercase())
    };
    if name(opening) != name(end) {
        let opening = check.span(opening.range);
        check
            .report(check.span(end.range), "`end critical` must have the same name as its `critical`")
            .related(opening, "opened here");
    }
}

fn report_stray(check: &mut Check, end: &ast::Directive, meant: Option<&Region>) {
    let (span, name) = (check.span(end.range), name_of(end));
    let Some(Region { directive: opening, .. }) = meant else {
        let mut report = check.report(span, format!("`end {name}` closes nothing"));
        report.fix_to_review("Remove this directive", |writer| writer.remove_directive(span));
        return;
    };
    let line = line_of(check, opening.span);
    if opening.name == name {
        let message = format!(
            "`end {name}` is not in the same block as the `{name}` of line {line}; regions and constructs must nest"
        );
        check.report(span, message).related(opening.span, "opened here");
        return;
    }
    let words = end.words.iter().map(|word| word.range).reduce(CookedRange::cover).map(|range| check.span(range));
    check
        .report(span, format!("`end {name}` does not match the `{}` of line {line}", opening.name))
        .related(opening.span, "opened here")
        .fix_to_review(format!("Write `end {}`", opening.name), |writer| writer.replace_words(words?, &opening.name));
}

fn report_unclosed(check: &mut Check, region: &Region, syntax: Option<&ast::Directive>) {
    let Region { directive, body, .. } = region;
    // A compute region is most often meant for one nest, and a data region for all that follows.
    let last = match directive.has_word("data") {
        true => body.iter().rfind(|statement| !matches!(statement.kind, StatementKind::Return)),
        false => body.first(),
    };
    let end = format!("end {}", directive.name);
    check
        .report(directive.span, format!("this `{}` region has no `{end}`", directive.name))
        .fix_to_review(format!("Add `{end}`"), |writer| {
            writer.insert_after(last?.span, Code::Directive(syntax?.sentinel, end.clone()))
        });
}
