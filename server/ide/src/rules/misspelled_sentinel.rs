use fortwarp_source::{FileRange, SuspectKind, SuspectSentinel, TextRange, TextSize};
use fortwarp_syntax::parse_directive;

use super::invalid_directive::is_turned_off;
use crate::directives::{Signature, faults, sentinel_text};
use crate::edit::Writer;
use crate::left_out::awaits_macro;
use crate::rule::{Check, Rule, rule};
use crate::{Fix, TextEdit};

rule! {
    /// A line that was meant as a directive, or as part of one, is a comment to the compiler.
    ///
    /// `!acc`, `$!acc` and `! $omp` are ordinary comments, so the compiler says nothing and the directive is lost.
    /// They are reported only before a valid directive. To turn a directive off on purpose, write `!!$acc`.
    ///
    /// The rule also finds a broken continuation: a missing or dangling `&`, or a continuation line with no sentinel
    /// or another model's. In fixed form it finds text past the last column, which the compiler drops, and a sentinel
    /// that does not start in column 1. If you compile with longer lines, set `fixed-line-length`.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine send(a)
    ///   real :: a(100)
    ///   !acc update device(a)
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine send(a)
    ///   real :: a(100)
    ///   !$acc update device(a)
    /// end subroutine
    /// ```
    pub(super) const MISSPELLED_SENTINEL: Rule = Rule::warning("misspelled-sentinel", check);
}

fn check(check: &mut Check) {
    let (snapshot, cooked) = (check.snapshot, &check.source.cooked);
    let line_of = |suspect: &SuspectSentinel| snapshot.text(suspect.range.file).line_of(suspect.range.range.start());
    let continues = |first: &SuspectSentinel, next: &SuspectSentinel| {
        let is_marked = snapshot.text(first.range.file).line(line_of(first)).contains('&');
        first.kind == next.kind && first.directive == next.directive && is_marked
    };
    for lines in cooked.suspects.chunk_by(continues) {
        let suspect = &lines[0];
        let Some((directive, problems)) = parse_directive(&suspect.directive) else { continue };
        if is_turned_off(check, directive.sentinel) {
            continue;
        }
        let sentinel = sentinel_text(directive.sentinel);
        let edit = |line: &SuspectSentinel| Some(TextEdit { range: trimmed(check, line), text: line.repair.clone()? });
        let mut edits: Option<Vec<TextEdit>> = lines.iter().map(edit).collect();
        let (message, title) = match suspect.kind {
            SuspectKind::Misspelled => {
                let is_standard = Signature::of(&directive).is_some_and(|it| it.is_standard());
                let is_known = |name: &str| Signature::of(&directive).is_some_and(|it| it.clause(name).is_some());
                let is_plain = directive.clauses.iter().all(|it| it.has_parentheses || is_known(&it.name.text));
                if !(is_standard
                    && is_plain
                    && problems.is_empty()
                    && faults(&directive, &suspect.directive).is_empty())
                {
                    continue;
                }
                let written = snapshot.text(suspect.range.file).slice(suspect.range.range);
                let message = match written.eq_ignore_ascii_case(sentinel) {
                    true => format!("`{written}` needs a blank after it; as it is, this directive is a comment"),
                    false => format!("`{written}` is not `{sentinel}`, so this directive is only a comment"),
                };
                (message, format!("Write `{sentinel}`"))
            }
            SuspectKind::MissingAmpersand => {
                ("the next line continues this directive, but this one does not end in `&`".into(), "Add `&`".into())
            }
            SuspectKind::DanglingAmpersand if goes_on_under_a_macro(check, suspect.range) => continue,
            SuspectKind::DanglingAmpersand => {
                ("this directive ends in `&`, but no line continues it".into(), "Remove `&`".into())
            }
            SuspectKind::ContinuationSentinel => (
                format!("this line continues a directive, so it must start with `{sentinel}`"),
                format!("Write `{sentinel}`"),
            ),
            SuspectKind::Indented => (
                "in fixed form a sentinel must start in column 1; anywhere else it starts a comment".into(),
                "Move the sentinel to column 1".into(),
            ),
            SuspectKind::PastColumnLimit => {
                edits = Writer::edits(snapshot, |writer| writer.wrap_line(suspect.range));
                let limit = cooked.column_limit;
                (
                    format!("this text lies past column {limit}, where the compiler stops reading"),
                    "Continue it on a new line".into(),
                )
            }
        };
        // Bringing a comment to life changes the program; the other lines could not have been compiled.
        let safe = matches!(suspect.kind, SuspectKind::MissingAmpersand);
        check.report_text(suspect.range, message).fix(edits.map(|edits| Fix { title, safe, edits }));
    }
}

/// Whether the next line opens a block that a macro would switch on, while the user has given none.
fn goes_on_under_a_macro(check: &Check, ampersand: FileRange) -> bool {
    let (snapshot, text) = (check.snapshot, check.snapshot.text(ampersand.file));
    let line = text.line_of(ampersand.range.start());
    let is_next = |block: &&FileRange| block.file == ampersand.file && text.line_of(block.range.start()) == line + 2;
    check.source.cooked.inactive.iter().find(is_next).is_some_and(|block| awaits_macro(snapshot, *block))
}

/// A removal takes the blanks before it along.
fn trimmed(check: &Check, suspect: &SuspectSentinel) -> FileRange {
    let FileRange { file, range } = suspect.range;
    if suspect.repair.as_deref() != Some("") {
        return suspect.range;
    }
    let before = check.snapshot.text(file).slice(TextRange::up_to(range.start()));
    FileRange { file, range: range.cover_offset(TextSize::of(before.trim_end_matches(' '))) }
}

#[cfg(test)]
mod tests {
    use crate::fixture::{check_fix, check_only};

    const CODE: &str = "misspelled-sentinel";

    #[test]
    fn near_misses_before_valid_directives_are_reported() {
        check_only(
            &[CODE],
            "
            real :: a(9)
            !acc update device(a)  ! warning: [misspelled-sentinel] \"`!acc`\"
            $!acc wait  ! warning: [misspelled-sentinel]
            ! $omp target update to(a)  ! warning: [misspelled-sentinel]
            !$ acc wait  ! warning: [misspelled-sentinel]
            !$accwait  ! warning: [misspelled-sentinel] \"blank\"
            !$opm barrier  ! warning: [misspelled-sentinel]
            end
            ",
        );
    }

    #[test]
    fn prose_and_directives_turned_off_on_purpose_are_quiet() {
        check_only(
            &[CODE],
            "
            !!$acc wait
            !acc is the running total
            !acc loop over the cells
            !omp parallel version, see NOTES
            !acc update
            !acc do NOT touch
            ! acc wait
            end
            ",
        );
    }

    #[test]
    fn the_lines_of_one_directive_are_repaired_together() {
        let program = |sentinel: &str| format!("real a, b\n{sentinel} update device(a) &\n{sentinel} self(b)\nend\n");
        check_fix(CODE, &program("!acc"), &program("!$acc"));
    }

    #[test]
    fn broken_continuations_are_repaired() {
        let program = |lines: &str| format!("real a, b\n!$acc update device(a){lines}\nend\n");
        check_fix(CODE, &program("\n!$acc& self(b)"), &program(" &\n!$acc& self(b)"));
        check_fix(CODE, &program(" &\na = 1"), &program("\na = 1"));
        check_fix(CODE, &program(" &\nself(b)"), &program(" &\n!$acc self(b)"));
        check_fix(CODE, &program(" &\n!$omp& self(b)"), &program(" &\n!$acc& self(b)"));
        check_fix(CODE, &program(" &\n!acc self(b)"), &program(" &\n!$acc self(b)"));
    }

    #[test]
    fn fixed_form_has_a_first_and_a_last_column() {
        let program = |lines: &str| format!("!--- a.f\n      real a, b\n{lines}\n      end\n");
        let long = "c$acc update device(a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a)";
        check_fix(CODE, &program(&format!("{long} self(b)")), &program(&format!("{long}\nc$acc& self(b)")));
        check_fix(CODE, &program("      !$acc wait"), &program("!$acc wait"));
        check_fix(CODE, &program("c $acc wait"), &program("c$acc wait"));
    }
}
