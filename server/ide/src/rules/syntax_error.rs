use fortwarp_source::scan::word_end;
use fortwarp_source::{CookedRange, FileRange, ProblemKind};
use fortwarp_syntax::ast::SyntaxProblemKind::{Nesting, UnknownStatement};
use fortwarp_workspace::nearest_spelling;
use rustc_hash::FxHashSet;

use super::undefined_macro::macros_ending;
use crate::Severity;
use crate::navigation::keywords::{ACTIONS, STATEMENTS};
use crate::rule::{Check, Rule, rule};
use crate::walk::{units_around, whole_lines};

rule! {
    /// The source cannot be parsed.
    ///
    /// Only the statement at fault is lost: the rest of the file is still analysed. If your compiler accepts the
    /// line, it probably sees other macros than fortwarp does. Pass them with `-D`, or set `defines` in
    /// `fortwarp.toml`.
    ///
    /// A file that another includes is checked as part of its includer. Nothing is reported where a missing include
    /// or an undefined macro may be the cause; see `unresolved-include` and `undefined-macro`. A macro that holds a
    /// marker such as `NEWLINE`, for the build to replace, gets one hint in each file.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program area
    ///   real :: r = 2
    ///   print *, 3.14 * (r * r
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program area
    ///   real :: r = 2
    ///   print *, 3.14 * (r * r)
    /// end program
    /// ```
    pub(crate) const SYNTAX_ERROR: Rule = Rule::error("syntax-error", check);
}

/// The longest name that Fortran allows.
const MAX_NAME: usize = 63;

fn check(check: &mut Check) {
    let (cooked, ast) = (&check.source.cooked, check.source.ast());
    for problem in cooked.problems.iter().filter(|problem| problem.kind != ProblemKind::UnresolvedInclude) {
        check.report_text(problem.range, &problem.message);
    }
    if check.source.sema.is_fragment() {
        return;
    }
    let is_cpp = |range: FileRange| {
        let text = check.snapshot.text(range.file);
        text.line(text.line_of(range.range.start())).trim_start().starts_with('#')
    };
    let lacks_header =
        cooked.problems.iter().any(|problem| problem.kind == ProblemKind::UnresolvedInclude && is_cpp(problem.range));
    let mut faulty_macros = FxHashSet::default();
    for problem in ast.problems.iter().filter(|problem| !problem.is_in_directive()) {
        if check.is_full() {
            return;
        }
        let statement = whole_lines(&cooked.text, problem.range);
        let unit = units_around(ast, problem.range).pop();
        let text = cooked.slice(statement);
        let unknown_word = (problem.kind == UnknownStatement).then(|| unlike_a_keyword(text)).flatten();
        // The missing text may define a macro that this statement uses, or hold the other half of a construct.
        let may_be_explained = cooked.missed_includes.iter().any(|missed| {
            let is_in_unit = unit.is_none_or(|unit| unit.range.touches(missed.cooked_offset));
            let may_define_macros = lacks_header
                && missed.cooked_offset <= statement.start
                && (may_use_macro(text) || unknown_word.is_some_and(|word| word.starts_with(char::is_uppercase)));
            may_define_macros || (is_in_unit && problem.kind == Nesting)
        });
        if may_be_explained || !macros_ending(check, problem.range).is_empty() {
            continue;
        }
        let (span, message) = (check.span(problem.range), &problem.message);
        let Some(name) = check.macro_around(problem.range) else {
            let declares = text.contains("::")
                || text.split_whitespace().nth(1).is_some_and(|word| word.eq_ignore_ascii_case("function"));
            let advice =
                unknown_word.filter(|_| declares).map(|word| format!("; if `{word}` is a macro, define it with `-D`"));
            check.report(span, format!("{message}{}", advice.unwrap_or_default()));
            continue;
        };
        let message = format!("{message}, in the expansion of `{name}`");
        if !starts_at_marker(cooked.slice(CookedRange::new(problem.range.start, statement.end))) {
            check.report(span, message);
        } else if faulty_macros.insert(name) {
            let advice = "if your build rewrites the line after the preprocessor, ignore this";
            check
                .report(span, format!("{message}; {advice}. Its statements are not analysed"))
                .severity(Severity::Hint);
        }
    }
}

/// The first word of a statement, unless it looks like a slip in typing a keyword.
fn unlike_a_keyword(statement: &str) -> Option<&str> {
    let word = &statement[..word_end(statement.as_bytes(), 0)];
    let keywords = STATEMENTS.iter().chain(ACTIONS).copied();
    let may_be_name = (1..=MAX_NAME).contains(&word.len());
    (may_be_name && nearest_spelling(&word.to_ascii_lowercase(), keywords).is_none()).then_some(word)
}

/// A macro cannot break its line, so some builds write `&` or a word in capitals there, for `sed` to replace. The
/// parser stumbles on it, or on the word before.
fn starts_at_marker(rest: &str) -> bool {
    let is_marker =
        |word: &str| word.starts_with('&') || (may_use_macro(word) && word_end(word.as_bytes(), 0) == word.len());
    rest.contains(char::is_lowercase) && rest.split_whitespace().take(2).any(is_marker)
}

/// By custom a macro's name has two capitals in a row, or starts with an underscore.
fn may_use_macro(statement: &str) -> bool {
    let mut words = statement.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    words.any(|word| {
        word.starts_with('_') || word.as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_uppercase))
    })
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;

    #[test]
    fn a_broken_statement_spoils_only_itself() {
        check(
            "
            subroutine s(a)
              a = (1 +  ! error: [syntax-error]
              a = 2
            end
            ",
        );
    }

    #[test]
    fn a_fragment_that_nobody_includes_is_quiet() {
        check("integer :: n\ndo i = 1, n\n");
    }

    #[test]
    fn a_broken_first_line_does_not_make_a_fragment() {
        for text in ["modul m\ninteger :: n\nend module\n", "x = = 1\nmodule m\nend module\n"] {
            assert!(crate::fixture::Fixture::new(text).findings().iter().any(|finding| finding.code == "syntax-error"));
        }
    }

    #[test]
    fn a_fault_in_a_macro_names_it_and_a_marker_for_the_build_is_one_hint() {
        check(
            "
            !--- a.F90
            #define MAKE(x) allocate(x(9)) NEWLINE call count(x)
            #define ONCE(x) if (.not. allocated(x)) then NEWLINE allocate(x(9)) NEWLINE end if
            #define TWICE(x) x * * 2 2
            real, allocatable :: a(:), b(:)
            MAKE(a)  ! hint: [syntax-error] \"in the expansion of `MAKE`\"
            MAKE(b)
            ONCE(b)  ! hint: [syntax-error]
            y = TWICE(1)  ! error: [syntax-error] \"in the expansion of `TWICE`\"
            end
            ",
        );
    }

    #[test]
    fn a_type_that_may_be_a_macro_comes_with_advice() {
        check("status_t :: code ! error: [syntax-error] \"if `status_t` is a macro\"\nend");
    }

    #[test]
    fn the_inside_of_a_module_that_nobody_includes_is_quiet() {
        check("integer :: n\ncontains\nsubroutine s\nend subroutine\n");
    }

    #[test]
    fn a_missing_fortran_include_defines_no_macros() {
        check("INCLUDE 'mpif.h'\nRANK = = 1 ! error: [syntax-error]\nEND\n");
    }

    #[test]
    fn a_missing_include_excuses_only_what_it_could_explain() {
        check(
            "
            !--- a.F90
            #include \"kinds.h\"  ! hint: [unresolved-include]
            subroutine s(a)
              REAL_T :: a
              PetscErrorCode ierr
              Vec :: x
              Prnt *, a  ! error: [syntax-error]
              a = = 2  ! error: [syntax-error]
            end
            ",
        );
    }
}
