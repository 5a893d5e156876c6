use super::*;

/// Checks the one suspect of `text`, and that its repair leaves none.
#[track_caller]
fn check_repair(name: &str, text: &str, kind: SuspectKind, repaired: &str) {
    let cooked = Files(&[(name, text)]).cook();
    let [suspect] = cooked.suspects.as_slice() else { panic!("{:?}", cooked.suspects) };
    let mut edited = text.to_owned();
    edited.replace_range(std::ops::Range::<usize>::from(suspect.range.range), suspect.repair.as_ref().unwrap());
    assert_eq!((suspect.kind, edited.as_str()), (kind, repaired));
    assert_eq!(Files(&[(name, repaired)]).cook().suspects, []);
}

#[test]
fn near_misses_are_suspects() {
    for written in ["!acc", "$!acc", "! $acc", "!$ acc", "$acc", "!#acc"] {
        let text = format!("  {written} loop gang\n");
        check_repair("a.f90", &text, SuspectKind::Misspelled, "  !$acc loop gang\n");
        let cooked = Files(&[("a.f90", &text)]).cook_with(&Options { models: ALL_MODELS, ..Options::default() });
        assert_eq!((cooked.text.as_str(), cooked.suspects[0].directive.as_str()), ("", "!$acc loop gang"));
    }
    check_repair("a.f90", "!$OPM target\n", SuspectKind::Misspelled, "!$OMP target\n");
    check_repair("a.f90", "!$accloop\n", SuspectKind::Misspelled, "!$acc loop\n");
    check_repair("a.f", "c $omp target\n", SuspectKind::Misspelled, "c$omp target\n");
}

#[test]
fn disabled_directives_and_prose_are_not() {
    let text =
        "!!$acc loop\n! !$acc loop\n!$!acc loop\n! acc loop\n!accumulate\n!$ompx foo\n!@acc a = 1\n!$ acc_n = 1\n";
    assert_eq!(Files(&[("a.f90", text)]).cook().suspects, []);
}

#[test]
fn the_lines_of_a_misspelled_directive_are_judged_together() {
    let cooked = Files(&[("a.f90", "!acc data copy(a, &\n!acc b)\n")]).cook();
    let directives: Vec<_> = cooked.suspects.iter().map(|suspect| suspect.directive.as_str()).collect();
    assert_eq!(directives, ["!$acc data copy(a, b)"; 2]);
}

#[test]
fn broken_continuations_are_suspects() {
    use SuspectKind::*;
    let whole = "!$acc data &\n!$acc& copy(a)\n";
    check_repair("a.f90", "!$acc data\n!$acc& copy(a)\n", MissingAmpersand, whole);
    check_repair("a.f90", "!$acc data &\n!$omp& copy(a)\n", ContinuationSentinel, whole);
    check_repair("a.f90", "!$acc data &\n!acc& copy(a)\n", Misspelled, whole);
    check_repair("a.f90", "!$acc data &\n  copy(a)\n", ContinuationSentinel, "!$acc data &\n  !$acc copy(a)\n");
    check_repair("a.f", "!$acc data\n     & copy(a)\n", ContinuationSentinel, "!$acc data\n!$acc& copy(a)\n");
    check_repair("a.f", "!$acc data copy(a,\n     & b)\n", ContinuationSentinel, "!$acc data copy(a,\n!$acc& b)\n");
    check_repair("a.f90", "!$acc loop &\ncopy(i) = 1\n", DanglingAmpersand, "!$acc loop \ncopy(i) = 1\n");
}

#[test]
fn a_directive_past_the_last_column_is_a_suspect() {
    let text = format!("{:72}copy(a)\n{:72}SUB00010\n", "c$acc data", "c$acc wait");
    let files = Files(&[("a.f", &text)]);
    let cooked = files.cook();
    assert_eq!(lines(&cooked), ["!$acc data copy(a)", "!$acc wait"]);
    let found: Vec<_> = cooked.suspects.iter().map(|it| (it.kind, files.text(it.range))).collect();
    assert_eq!(found, [(SuspectKind::PastColumnLimit, "copy(a)")]);
    assert_eq!(files.cook_with(&Options { fixed_columns: Some(132), ..Options::default() }).suspects, []);
}

#[test]
fn an_empty_continuation_line_ends_a_directive() {
    check("a.f90", "!$acc data copy(a) &\n!$acc&\n!$acc wait\n", &["!$acc data copy(a)", "!$acc wait"]);
}
