use super::*;

#[test]
fn comments_go_and_semicolons_split() {
    check("a.f90", "! top\n  A = 'x!;y' ! why; not\n b = 1; c = 2;;\n", &["A = 'x!;y'", "b = 1", "c = 2"]);
}

#[test]
fn continuations_join_tokens_and_strings() {
    check("a.f90", "call fo&\n  &o(1, & ! one\n\n! two\n 2)\n", &["call foo(1, 2)"]);
    check("a.f90", "print *, 'a!&\n! it's a comment\n   &b'\n", &["print *, 'a!b'"]);
    check("a.f90", "real&\nx\n", &["real x"]);
}

#[test]
fn an_unclosed_string_ends_with_its_line() {
    check("a.f90", "a = 'oops\nb = 1 ! fine\n", &["a = 'oops", "b = 1"]);
}

#[test]
fn line_ends_and_byte_order_marks_do_not_matter() {
    check("a.f90", "\u{feff}a = 1 + &\r\n 2\r\n!$acc wait\r\nend", &["a = 1 + 2", "!$acc wait", "end"]);
}

#[test]
fn directives_join_across_comments() {
    let text = "!$ACC parallel loop & ! why\n! note\n  !$acc& copy(a, &\n!$acc b)\ndo\n";
    check("a.f90", text, &["!$ACC parallel loop copy(a, b)", "do"]);
    check("a.f90", "!$omp do\n!$omp &\n!$omp &\n!$omp si&\n!$omp&md\n", &["!$omp do", "!$omp simd"]);
}

#[test]
fn conditional_lines_follow_the_models() {
    let files = Files(&[("a.f90", "!$ a = 1 + &\n!$& 2\n!@acc b = 1\n  !@cuf c = 1\n!$cuf kernel do\n!$Id: x\n")]);
    assert_eq!(lines(&files.cook()), ["!$cuf kernel do"]);
    let cooked = files.cook_with(&Options { models: ALL_MODELS, ..Options::default() });
    assert_eq!(lines(&cooked), ["a = 1 + 2", "b = 1", "c = 1", "!$cuf kernel do"]);
}

#[test]
fn models_are_found_by_a_scan() {
    let none = Models::default();
    assert_eq!(models_mentioned("!$omp parallel do\n!!$acc loop\n! use cudafor\ndo concurrent (i=1:2)"), none);
    assert_eq!(models_mentioned("c$ACC LOOP"), Models { openacc: true, ..none });
    assert_eq!(models_mentioned("#define ACC !$acc"), Models { openacc: true, ..none });
    assert_eq!(models_mentioned("  !$omp declare target"), Models { openmp: true, ..none });
    for cuda in [
        "use cudafor",
        "real(8), Device :: a(n)",
        "attributes (global) subroutine k",
        "call k<<<1,1>>>()",
        "!$cuf kernel do",
    ] {
        assert_eq!(models_mentioned(cuda), Models { cuda: true, ..none }, "{cuda}");
    }
}

#[test]
fn a_tab_is_a_blank_outside_strings() {
    let cooked = Files(&[("a.f90", "!$acc\tend\tdata\ns =\t'\"\t'\t// t\n")]).cook();
    assert_eq!(cooked.text, "!$acc end data\ns = '\"\t' // t\n");
}
