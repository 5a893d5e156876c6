mod atomic;
mod branches;
mod continuation;
mod declarative;
mod default_none;
mod items;
mod loops;
mod nesting;
mod pairing;
mod text;
mod variables;

#[cfg(test)]
mod tests;

use std::cell::LazyCell;
use std::ops::Range;

use fortwarp_sema::hir::{Association, Body, Directive, Model, Statement};
use fortwarp_sema::{Program, ScopeId};
use fortwarp_source::{CookedRange, Span};
use fortwarp_syntax::ast::{self, Sentinel};

use crate::bodies::as_region;
use crate::rule::{Check, Rule, rule};
use crate::walk::directives_of;
use crate::{Finding, Severity};

rule! {
    /// A directive breaks the rules of OpenACC 3.3, OpenMP 5.2 or CUDA Fortran, so the compiler will reject it.
    ///
    /// | Kind | Examples |
    /// |---|---|
    /// | Spelling | An unknown directive, clause, modifier or keyword |
    /// | Clauses | One that is misplaced, missing, repeated, or at odds with another, as `seq` is with `gang` |
    /// | Arguments | An undeclared name, a value of the wrong type, a variable that is both private and shared, a section of the wrong rank |
    /// | Pairing | A region with no `end`, or an `end` with no region |
    /// | Loops | No counted loop below a loop directive; `collapse` or `tile` deeper than the nest |
    /// | Nesting | A gang loop or a gang routine inside a vector loop; `distribute` outside `teams` |
    /// | Placement | A declarative directive after a statement; an `atomic` on a statement that is not one |
    /// | `default(none)`, `defaultmap(none)` | A variable that no clause names |
    /// | Branches | `return`, `exit`, `cycle` or `goto` across the edge of a region |
    ///
    /// Vendors' extensions and the additions of OpenMP 6.0 are accepted. So is an unknown word in capitals amid lower
    /// case, which may be a macro that the build defines. If you set `models`, the directives of other models are
    /// comments. If you do not, a fault in host OpenMP is only a hint in a procedure that also has OpenACC.
    ///
    /// Some compilers let scalars go unlisted under OpenACC's `default(none)`. After a procedure's first three,
    /// one finding lists the rest.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine clear(a)
    ///   real :: a(512, 512)
    ///   !$acc parallel loop colapse(2)
    ///   do j = 1, 512
    ///     do i = 1, 512
    ///       a(i, j) = 0
    ///     end do
    ///   end do
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine clear(a)
    ///   real :: a(512, 512)
    ///   !$acc parallel loop collapse(2)
    ///   do j = 1, 512
    ///     do i = 1, 512
    ///       a(i, j) = 0
    ///     end do
    ///   end do
    /// end subroutine
    /// ```
    pub(super) const INVALID_DIRECTIVE: Rule = Rule::error("invalid-directive", check);
}

/// One program unit, as a compiler sees it with one model on.
struct Unit<'a> {
    program: &'a Program,
    scope: ScopeId,
    body: &'a Body,
    /// The directives that could not be read in full, or whose faults are already reported, in source order.
    doubtful: &'a [CookedRange],
}

impl Unit<'_> {
    fn trusts(&self, directive: &Directive) -> bool {
        self.doubtful.binary_search(&directive.span.range).is_err()
    }
}

fn check(check: &mut Check) {
    let (program, source) = (check.snapshot.program(), check.source);
    let written = LazyCell::new(|| source.text.borrowed());
    let hides_declarations = LazyCell::new(|| may_hide_declarations(&written));
    let unit_text =
        |unit| written.get(Range::<usize>::from(source.cooked.map.top_range(unit).range)).unwrap_or_default();
    for (scope, syntax) in check
        .scopes()
        .filter(|(_, scope)| scope.has_directives)
        .filter_map(|(id, scope)| Some((id, source.sema.unit(scope)?)))
    {
        let all = directives_of(syntax);
        for (sentinel, model) in
            [(Sentinel::Acc, Model::OpenAcc), (Sentinel::Omp, Model::OpenMp), (Sentinel::Cuf, Model::Cuda)]
        {
            let own: Vec<&ast::Directive> = all.iter().copied().filter(|it| it.sentinel == sentinel).collect();
            if own.is_empty() || is_turned_off(check, sentinel) {
                continue;
            }
            let first_finding = check.findings.len();
            let read = text::check(check, &own);
            let body = program.body_under(scope, model);
            let unit = Unit { program, scope, body: &body, doubtful: &read.doubtful };
            if is_on(check, sentinel) || !*hides_declarations {
                variables::check(check, &unit);
            }
            let is_other_build = sentinel == Sentinel::Omp
                && !is_on(check, sentinel)
                && has_other_structure_with_openmp(unit_text(syntax.range));
            if read.all_named && !is_other_build && is_whole(check, syntax.range) && pairing::check(check, &unit) {
                declarative::check(check, &unit);
                check_governed(check, &unit);
                nesting::check(check, &unit);
                branches::check(check, &unit);
                default_none::check(check, &unit);
            }
            if !is_on(check, sentinel) && all.iter().any(|other| is_on(check, other.sentinel)) {
                check.findings[first_finding..].iter_mut().for_each(mark_as_for_another_build);
            }
        }
    }
}

/// The statements that loop directives and `atomic` apply to.
fn check_governed(check: &mut Check, unit: &Unit) {
    unit.body.walk(&mut |statement| {
        let Some(region) = as_region(statement).filter(|region| unit.trusts(&region.directive)) else { return };
        match region.directive.association() {
            Association::Loop => loops::check(check, unit, region),
            Association::Atomic => atomic::check(check, unit, region),
            Association::Block | Association::Standalone => {}
        }
    });
}

/// Ports often keep their old host OpenMP beside the OpenACC, and no longer compile it.
fn mark_as_for_another_build(finding: &mut Finding) {
    finding.severity = Severity::Hint;
    finding.message += " (only a build with OpenMP reads this)";
}

fn is_on(check: &Check, sentinel: Sentinel) -> bool {
    let models = check.snapshot.models();
    match sentinel {
        Sentinel::Acc => models.openacc,
        Sentinel::Omp => models.openmp,
        Sentinel::Cuf => models.cuda,
    }
}

/// Host OpenMP turns no model on by itself, and is checked unless the user has chosen the models.
pub(super) fn is_turned_off(check: &Check, sentinel: Sentinel) -> bool {
    check.snapshot.config().models.is_some() && !is_on(check, sentinel)
}

/// With OpenMP off, `!$` lines and `#ifdef _OPENMP` blocks are not read.
fn may_hide_declarations(file_text: &str) -> bool {
    file_text.contains("$ ") || file_text.contains("_OPENMP")
}

/// With OpenMP off, a `!$ do` is not read, and directives under the `#else` of `#ifdef _OPENMP` are.
fn has_other_structure_with_openmp(unit_text: &str) -> bool {
    let mut conditionals: Vec<bool> = Vec::new();
    unit_text.lines().map(|line| line.trim_start().to_ascii_lowercase()).any(|line| {
        match line.strip_prefix('#').map(str::trim_start) {
            Some(test) if test.starts_with("if") => conditionals.push(test.contains("_openmp")),
            Some(test) if test.starts_with("endif") => drop(conditionals.pop()),
            _ => {}
        }
        let after_sentinel = line.get(1..).and_then(|rest| rest.strip_prefix('$')).unwrap_or_default();
        after_sentinel.trim_start().starts_with("do ")
            || (after_sentinel.starts_with("omp") && conditionals.contains(&true))
    })
}

/// Whether every statement in the range was read, so that its structure can be believed.
fn is_whole(check: &Check, range: CookedRange) -> bool {
    !check.source.ast().problems.iter().any(|problem| !problem.is_in_directive() && range.contains(problem.range))
}

/// Visits every statement with those around it, outermost first.
fn walk_with_path<'a>(body: &'a Body, visit: &mut dyn FnMut(&'a Statement, &[&'a Statement])) {
    let mut path: Vec<&Statement> = Vec::new();
    let mut pending: Vec<(&Statement, usize)> = body.statements.iter().rev().map(|statement| (statement, 0)).collect();
    while let Some((statement, depth)) = pending.pop() {
        path.truncate(depth);
        visit(statement, &path);
        path.push(statement);
        pending.extend(statement.bodies().into_iter().flatten().rev().map(|inner| (inner, depth + 1)));
    }
}

fn line_of(check: &Check, span: Span) -> u32 {
    check.snapshot.locate(span).line
}
