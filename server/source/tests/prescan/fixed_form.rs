use super::*;

#[test]
fn columns_mark_comments_labels_and_continuations() {
    let text = "c one\n* two\n   10 a = 1 +\nC three\n     $    2 ! four\n     !  + 3\n     0b = 1\nd     c = 1\n";
    check("a.f", text, &["10 a = 1 + 2 + 3", "b = 1"]);
}

#[test]
fn tabs_start_the_statement() {
    check("a.f", "10\ta = 1 +\n\t1 2\n\tend\n", &["10 a = 1 + 2", "end"]);
}

#[test]
fn blanks_mean_nothing() {
    for (written, cooked) in [
        ("goto1", "goto 1"),
        ("go to 1 0", "go to 10"),
        ("do10i=1,n", "do 10 i=1,n"),
        ("do 10 e1 = 1, n", "do 10 e1 = 1, n"),
        ("do 10 i = 1.5", "do10i = 1.5"),
        ("n = 1 000 000", "n = 1000000"),
        ("x = 1. 5 d - 3 * * 2", "x = 1.5d-3 ** 2"),
        ("if (a . gt . 1 .and. b) callf(x y)", "if (a .gt. 1 .and. b) call f(xy)"),
        ("real*8d1", "real*8 d1"),
        ("doubleprecisionfunctionf(x)", "doubleprecision function f(x)"),
        ("implicitreal*8(a-h)", "implicit real*8(a-h)"),
        ("recursive subroutine s", "recursive subroutine s"),
        ("c all f('a b')", "call f('a b')"),
        ("assign10toj", "assign 10 to j"),
    ] {
        check("a.f", &format!("      {written}\n"), &[cooked]);
    }
    check("a.f", "      subroutine s\n      real functional(3)\n", &["subroutine s", "real functional(3)"]);
}

#[test]
fn hollerith_constants_become_strings() {
    check("a.f", "      call f(5Hit's!, 2h;))\n", &["call f('it''s!', ';)')"]);
    check("a.f", "      data a /2*1h//\n      real*8h\n", &["data a /2*'/'/", "real*8 h"]);
    check("a.f", "    1 format(1x3h'a')\n      end\n", &["1 format(1x'''a''')", "end"]);
}

#[test]
fn the_column_limit_is_found_from_the_text() {
    let numbered = format!("{:72}SUB00010\n{:72}SUB00020\n", "      a = b", "      end");
    check("a.f", &numbered, &["a = b", "end"]);
    let wide = format!("{:70}+ cde\n", "      a = b");
    let files = Files(&[("a.f", &wide)]);
    assert_eq!((lines(&files.cook()), files.cook().column_limit), (vec!["a = b + cde".to_owned()], 132));
    assert_eq!(lines(&files.cook_with(&Options { fixed_columns: Some(72), ..Options::default() })), ["a = b +"]);
    check("a.f", &format!("{:140}+ c\n", "      a = b"), &["a = b + c"]);
    assert_eq!(Files(&[("a.f", &format!("{:72}! remark\n", "      a = b"))]).cook().column_limit, 72);
}

#[test]
fn a_token_may_be_cut_at_the_last_column() {
    check("a.f", &format!("{:70}ab\n     &cd\n", "      x ="), &["x = abcd"]);
}

#[test]
fn text_that_is_valid_in_both_forms_reads_the_same() {
    let text = format!("{:72}&\n     & 2\n", "      a = 1 +");
    check("a.f", &text, &["a = 1 + 2"]);
    check("a.f90", &text, &["a = 1 + 2"]);
}

#[test]
fn the_text_overrules_the_suffix() {
    let (fixed, free) = ("c comment\n      a = 1 +\n     $ 2\n", "module m\n  real :: a\nend module\n");
    let indented = "      module m\ncontains\nc = 1\n      end module\n";
    for (name, text, form) in [
        ("a.cuf", fixed, Form::Fixed),
        ("a.f90", fixed, Form::Fixed),
        ("a.F", free, Form::Free),
        ("a.cuf", free, Form::Free),
        ("a.f90", indented, Form::Free),
        ("a.f", "uu\n      end\n", Form::Fixed),
    ] {
        assert_eq!(Files(&[(name, text)]).cook().form, form, "{name}: {text}");
    }
}

#[test]
fn directives_keep_their_place_after_the_statement_before() {
    let text = "      a = 1\nC$ACC PARALLEL\n*$acc+ COPY(a)\n!$omp0barrier\n      b = 1\n";
    check("a.f", text, &["a = 1", "!$ACC PARALLEL COPY(a)", "!$omp barrier", "b = 1"]);
}

#[test]
fn conditional_lines_keep_to_the_columns() {
    let files = Files(&[("a.f", "c$ 10 a = 1 +\n!$   & 2\nc$$$  old = 1\nc$ prose\n")]);
    assert_eq!(lines(&files.cook_with(&Options { models: ALL_MODELS, ..Options::default() })), ["10 a = 1 + 2"]);
}

#[test]
fn included_files_take_the_includers_form() {
    let files = Files(&[("a.f", "      include 'SIZE'\n      end\n"), ("SIZE", "common sense\n      real a\n")]);
    assert_eq!(lines(&files.cook()), ["real a", "end"]);
}

#[test]
fn a_wrapper_with_no_code_takes_the_form_of_the_first_code_that_it_includes() {
    let wrapper = "! for each precision\n#include \"kinds.h\"\n#include \"body.F\"\n";
    let header = "/* kinds\n of reals */\n#define WP 8\n";
    for (body, form) in
        [("subroutine s\n real(WP) a\nend\n", Form::Free), ("c s\n      real(WP) a\n      end\n", Form::Fixed)]
    {
        let cooked = Files(&[("a.F", wrapper), ("kinds.h", header), ("body.F", body)]).cook();
        assert_eq!((cooked.form, lines(&cooked).contains(&"real(8) a".into())), (form, true));
    }
}

#[test]
fn an_include_may_be_continued() {
    let include = "      include\n     & 'n.inc'\n";
    let cooked = Files(&[("a.f", &format!("{include}      end\n")), ("n.inc", "      integer n\n")]).cook();
    assert_eq!(cooked.text, "integer n\nend\n");
    let circular = Files(&[("a.f", include), ("n.inc", include)]).cook();
    assert_eq!(circular.problems[0].kind, ProblemKind::LimitPassed);
}
