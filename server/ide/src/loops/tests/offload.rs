//! "Offload this loop", and the hover that says what prevents it.

use super::CODES;
use crate::fixture::Fixture;
use crate::loops::{hover, offload};

const DECLARATIONS: &str = "subroutine s(n, a, u, total, last)\nreal :: a(n), u(n, n), w(n), last\n";

/// The lines that the action adds or changes, which must leave no race behind, or else the hover.
fn outcome(before: &str, body: &str) -> String {
    let text = format!("{before}{DECLARATIONS}$0{}\nend\n", body.replace("; ", "\n"));
    let fixture = Fixture::new(&text);
    let Some(fix) = offload(&fixture.cursor()) else {
        return hover(&fixture.cursor()).map_or(String::new(), |hover| hover.blocks[0].text().to_owned());
    };
    let edited = fixture.edited(&fix.edits);
    let findings = edited.findings().into_iter().map(|finding| finding.code);
    let faults = findings.filter(|code| CODES.contains(code) || matches!(*code, "syntax-error" | "invalid-directive"));
    assert_eq!(faults.filter(|code| *code != "uncoalesced-access").collect::<Vec<_>>(), [""; 0]);
    let lines = edited.snapshot.sources()[0].text.text().lines();
    lines.filter(|line| !text.contains(line)).collect::<Vec<_>>().join("; ")
}

const NEST: &str = "do j = 1, n; do i = 1, n, 2; t = u(i, j); total = total + t; u(i, j) = t * t; end do; end do";

#[test]
fn the_directive_is_written_in_the_model_of_the_file() {
    let clauses = "collapse(2) private(t) reduction(+:total)";
    assert_eq!(outcome("", NEST), format!("!$acc parallel loop {clauses}"));
    let openmp = "subroutine other(x)\n!$omp target\nx = 1\n!$omp end target\nend\n";
    assert_eq!(outcome(openmp, NEST), format!("!$omp target teams distribute parallel do {clauses}"));
    assert_eq!(
        outcome("!--- fortwarp.toml\nmodels = ['stdpar']\n!--- a.f90\n", NEST),
        "do concurrent (j = 1:n) reduce(+:total); do concurrent (i = 1:n:2) local(t) reduce(+:total)"
    );
    let cuda = "!--- a.cuf\nmodule m\nreal, device :: d(9)\ncontains\n";
    let in_cuda = |body| outcome(cuda, &format!("do i = 1, 9; {body}; end do; end subroutine"));
    assert_eq!(in_cuda("d(i) = 0"), "!$cuf kernel do(1) <<<*, *>>>");
    assert!(in_cuda("a(i) = 0").contains("`a` is a host array"));
}

#[test]
fn only_independent_rectangular_loops_are_collapsed() {
    for (body, clauses) in [
        ("do i = 1, n; do k = 2, n; u(i, k) = u(i, k - 1); end do; end do", ""),
        ("do j = 1, n; do i = 1, j; u(i, j) = 0; end do; end do", ""),
        ("do j = 1, n; do i = 1, n; a(j) = a(j) + u(i, j); end do; end do", ""),
        ("do j = 1, n; w = u(:, j); do i = 2, n; u(i, j) = w(i - 1); end do; end do", " private(w)"),
        ("do i = 1, n; if (a(i) > last) last = a(i); end do", " reduction(max:last)"),
        ("do i = 1, n; t = a(i); a(i) = t; end do; t = 0; print *, t", " private(t)"),
    ] {
        assert_eq!(outcome("", body), format!("!$acc parallel loop{clauses}"), "{body}");
    }
}

#[test]
fn hover_says_what_prevents_it() {
    for (body, reason) in [
        ("do i = 2, n; a(i) = a(i - 1); end do", "`a(i)` and `a(i - 1)` are the same element"),
        ("do i = 1, n; a(int(w(i))) = i; end do", "two iterations may write"),
        ("do i = 1, n; if (a(i) < 0) exit; end do", "leaves the loop"),
        ("do i = 1, n; print *, a(i); end do", "output"),
        ("do i = 1, n; a(i) = omp_get_thread_num(); end do", "depends on `omp_get_thread_num()`"),
        ("do i = 1, n; call other(a(i)); end do", "`other` is not in the workspace"),
        ("do i = 1, n; last = a(i); end do", "`last`, whose last value"),
        ("do i = 1, n; t = a(i); end do; print *, t", "`t`, whose last value"),
        ("do i = 1, n; a(i) = 0; end do; print *, i", "`i`, whose last value"),
        ("do i = 1, n; if (a(i) > 0) t = a(i); a(i) = t; end do", "`t` brings a value"),
        ("do j = 1, n; w(2:) = u(2:, j); u(:, j) = w; end do", "cannot be offloaded"),
    ] {
        let said = outcome("", body);
        assert!(said.contains(reason), "{body}: {said}");
    }
}

#[test]
fn a_loop_that_has_directives_is_left_alone() {
    assert_eq!(outcome("", "do k = 1, 9; !$acc kernels; a = 0; !$acc end kernels; end do"), "");
}

#[test]
fn a_time_loop_that_launches_kernels_through_calls_is_left_alone() {
    let fixture = crate::fixture::Fixture::new(
        "real :: a(9)\n$0do it = 1, 9\ncall advance(a)\nend do\nend
        subroutine advance(a)\nreal :: a(9)\ncall relax(a)\nend
        subroutine relax(a)\nreal :: a(9)\n!$acc kernels\na = a / 2\n!$acc end kernels\nend",
    );
    assert_eq!(crate::loops::hover(&fixture.cursor()), None);
}

#[test]
fn a_loop_that_runs_a_whole_program_is_refused_without_inlining_it() {
    let level =
        |at: u32| format!("subroutine f{at}(a)\nreal :: a(9)\na(1) = 1\ncall f{0}(a)\ncall f{0}(a)\nend\n", at + 1);
    let levels = (0..20).map(level).collect::<String>() + "subroutine f20(a)\nend\n";
    assert!(outcome(&levels, "do i = 1, n; call f0(a); end do").contains("over 20000 statements"));
    assert!(outcome(&levels, "do i = 1, n; call other(a); call f0(a); end do").contains("`other` is not in"));
}
