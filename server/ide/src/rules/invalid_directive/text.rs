//! Faults in the text of single directives.

use fortwarp_source::CookedRange;
use fortwarp_syntax::ast::Directive;

use super::continuation::{join, separate};
use crate::directives::{Fault, Repair, Signature, faults, is_vendor_directive, may_be_macro};
use crate::rule::Check;

pub(super) struct Read {
    pub doubtful: Vec<CookedRange>,
    /// Whether it is certain what each directive is, so that regions can be paired.
    pub all_named: bool,
}

pub(super) fn check(check: &mut Check, directives: &[&Directive]) -> Read {
    let mut read = Read { doubtful: Vec::new(), all_named: true };
    let (cooked, problems) = (&check.source.cooked, &check.source.ast().problems);
    for (index, &directive) in directives.iter().enumerate() {
        if check.is_full() {
            return Read { all_named: false, ..read };
        }
        let (signature, is_vendors) = (Signature::of(directive), is_vendor_directive(directive));
        let is_named = signature.is_some();
        let problem = problems[problems.partition_point(|problem| problem.range.start < directive.range.start)..]
            .iter()
            .take_while(|problem| problem.range.start <= directive.range.end)
            .find(|problem| problem.is_in_directive() && directive.range.contains(problem.range));
        let is_template = ["${", "@{", "#{"].iter().any(|mark| cooked.slice(directive.range).contains(mark));
        let mut found = faults(directive, &cooked.text);
        let is_doubtful = !found.is_empty() || problem.is_some() || is_vendors;
        let has_macro_clause = directive
            .clauses
            .iter()
            .any(|clause| signature.as_ref().is_some_and(|signature| signature.clause(&clause.name.text).is_none()));
        if is_doubtful || has_macro_clause {
            read.doubtful.push(directive.range);
        }
        let concerns_name = |fault: &Fault| {
            matches!(fault.repair, Some(Repair::EndLineBefore))
                || directive.words.first().is_some_and(|word| word.range.start == fault.range.start)
        };
        read.all_named &= is_named && !is_vendors && !found.iter().any(concerns_name);
        if is_template || is_vendors {
            continue;
        }
        if let Some(problem) = problem.filter(|_| is_named) {
            check.report(check.span(problem.range), problem.message.replace("this statement", "this directive"));
            continue;
        }
        if !is_named && let Some(fix) = index.checked_sub(1).and_then(|at| join(check, directives[at], directive)) {
            let word = &directive.words[0];
            let message = format!("`{}` is a clause, but this line does not continue the directive above", word.text);
            check.report(check.span(word.range), message).fix(Some(fix));
            continue;
        }
        found.retain(|fault| !is_unexpanded(check, directive, fault, is_named));
        found.into_iter().for_each(|fault| report(check, fault));
    }
    read
}

/// Whether the word at fault may be a macro of the build's or of a missing include's.
fn is_unexpanded(check: &Check, directive: &Directive, fault: &Fault, is_named: bool) -> bool {
    let cooked = &check.source.cooked;
    let word = cooked.slice(fault.range);
    let is_capitals = word.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    let stands_out = may_be_macro(fault.range, directive.range, &cooked.text);
    let follows_gap = cooked.missed_includes.iter().any(|missed| missed.cooked_offset <= directive.range.start);
    let has_no_better_reading = fault.repair.is_none() && ((!is_named && stands_out) || follows_gap);
    is_capitals && (has_no_better_reading || (follows_gap && (stands_out || word.contains('_'))))
}

fn report(check: &mut Check, Fault { range, message, repair }: Fault) {
    let span = check.span(range);
    let separation = matches!(repair, Some(Repair::EndLineBefore)).then(|| separate(check, span)).flatten();
    let name = check.snapshot.cooked_text(span).to_lowercase();
    let cause = if separation.is_some() { ", but a continuation mark joins this line to the one above" } else { "" };
    let origin = check.macro_around(range).map(|name| format!(" (in the expansion of `{name}`)")).unwrap_or_default();
    let mut report = check.report(span, message + cause + &origin);
    match repair {
        Some(Repair::Respell(word)) => {
            report.fix_to_review(format!("Write `{word}`"), |writer| writer.replace_words(span, &word))
        }
        Some(Repair::RemoveClause) => {
            report.fix_to_review(format!("Remove `{name}`"), |writer| writer.remove_clause(span))
        }
        Some(Repair::EndLineBefore) | None => report.fix(separation),
    };
}
