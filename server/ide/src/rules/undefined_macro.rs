use fortwarp_source::{CookedRange, FileRange};
use smol_str::SmolStr;

use crate::edit::line::{Format, Line, LineKind};
use crate::rule::{Check, Rule, rule};
use crate::walk::whole_lines;

rule! {
    /// A statement is cut short, because its last line stands under a macro that is not defined.
    ///
    /// The source expects its build to define one of a few macros. Pass it with `-D`, or set `defines` in
    /// `fortwarp.toml`. Until then, the statement is lost, and so is the one that it runs into.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// !--- main.F90
    /// program show
    ///   print *, max(1, &
    /// #ifdef WIDE
    ///     64)
    /// #endif
    /// #ifdef NARROW
    ///     32)
    /// #endif
    ///   stop
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// !--- fortwarp.toml
    /// defines = { WIDE = "1" }
    /// !--- main.F90
    /// program show
    ///   print *, max(1, &
    /// #ifdef WIDE
    ///     64)
    /// #endif
    /// #ifdef NARROW
    ///     32)
    /// #endif
    ///   stop
    /// end program
    /// ```
    pub(super) const UNDEFINED_MACRO: Rule = Rule::hint("undefined-macro", check);
}

fn check(check: &mut Check) {
    let problems = check.source.ast().problems.iter().filter(|problem| !problem.is_in_directive());
    for problem in problems {
        let names: Vec<String> = macros_ending(check, problem.range).iter().map(|name| format!("`{name}`")).collect();
        if !names.is_empty() {
            let message = format!("this statement has no end unless {} is defined", names.join(" or "));
            check.report(check.span(problem.range), message);
        }
    }
}

/// The undefined macros under which the statement around a range would have had its last line.
pub(super) fn macros_ending(check: &Check, range: CookedRange) -> Vec<SmolStr> {
    let (snapshot, cooked) = (check.snapshot, &check.source.cooked);
    if cooked.inactive.is_empty() {
        return Vec::new();
    }
    let statement = whole_lines(&cooked.text, range);
    let [first, last] = [statement.start, statement.end.saturating_sub(1).max(statement.start)]
        .map(|at| snapshot.file_range(check.span(CookedRange::new(at, at + 1))));
    let is_inside = |left_out: &&FileRange| {
        [first.file, last.file] == [left_out.file; 2] && first.range.cover(last.range).contains_range(left_out.range)
    };
    let ends_statement = |left_out: &&FileRange| {
        let lines = snapshot.text(left_out.file).slice(left_out.range).lines();
        let mut code = lines.map(|line| Line::split(line, Format::of(check.source)));
        code.any(|line| line.kind == LineKind::Statement && !line.is_continued())
    };
    let endings = cooked.inactive.iter().filter(is_inside).filter(ends_statement);
    endings.flat_map(|left_out| snapshot.macros_that_would_read(*left_out)).collect()
}

#[test]
fn a_fault_beside_an_optional_line_is_still_a_syntax_error() {
    crate::fixture::check(
        "
        !--- a.F90
        ! error: [syntax-error]
        print *, max(1, &
        #ifdef WIDE
          64, &
        #endif
          32
        end
        ",
    );
}
