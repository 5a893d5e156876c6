//! Runs the Fortran suites in `tests/loops`, the shared cases and the examples.

mod enumeration;
mod offload;
mod schedules;

use std::fs;
use std::path::{Path, PathBuf};

use crate::Severity;
use crate::fixture::{Fixture, check_fix, check_only};

#[rustfmt::skip]
const CODES: &[&str] = &[
    "loop-carried-dependence", "low-parallelism", "missing-barrier", "missing-private", "missing-reduction",
    "serial-kernel", "uncoalesced-access", "uninitialized-private", "unprotected-scatter",
];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn suite(name: &str) {
    check_only(CODES, &fs::read_to_string(root().join(format!("tests/loops/{name}.f90"))).unwrap());
}

#[test]
fn work_space_and_private_copies() {
    suite("private");
}

#[test]
fn accumulations_and_scatters() {
    suite("accumulation");
}

#[test]
fn dependences_and_barriers() {
    suite("dependence");
}

#[test]
fn slow_mappings() {
    suite("mapping");
}

#[test]
fn cuda_fortran() {
    suite("cuda");
}

#[test]
fn do_concurrent() {
    suite("concurrent");
}

/// These rules' findings in a folder, as `file:line level code symbol`.
fn findings_in(folder: &str) -> Vec<String> {
    let files =
        fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    let text: String = files
        .map(|path| format!("!--- {}\n{}", path.file_name().unwrap().display(), fs::read_to_string(&path).unwrap()))
        .collect();
    let fixture = Fixture::new(&text);
    let findings = fixture.findings().into_iter().filter(|finding| CODES.contains(&finding.code));
    let describe = |finding: crate::Finding| {
        let place = fixture.snapshot.locate_range(finding.range).short();
        format!("{place} {} {} {}", Severity::name(finding.severity), finding.code, finding.symbol.unwrap_or_default())
    };
    findings.map(describe).collect()
}

#[test]
fn the_cases_are_reported_and_their_repairs_are_quiet() {
    for (case, expected) in [
        ("column-buffer", "column_buffer.F90:20 error missing-private net"),
        ("five-fields", "five_fields.f90:12 warning low-parallelism "),
        ("water-ledger", "water_ledger.f90:19 error missing-reduction ledger"),
    ] {
        assert_eq!(findings_in(&format!("tests/cases/{case}/faulty")), [expected]);
        assert_eq!(findings_in(&format!("tests/cases/{case}/repaired")), [""; 0]);
    }
}

#[test]
fn the_examples_have_the_faults_that_their_page_names() {
    assert_eq!(findings_in("examples/spectral"), ["stiff.f:25 warning missing-private c"]);
    assert_eq!(findings_in("examples/streaming"), ["streaming.f90:36 warning uncoalesced-access v"]);
    for quiet in ["buoyancy", "channels", "launch-gaps", "patch-queue"] {
        assert_eq!(findings_in(&format!("examples/{quiet}")), [""; 0]);
    }
}

#[test]
fn an_interchange_leaves_the_directives_and_labels_in_place() {
    let nest = |outer, inner| {
        format!(
            "subroutine s(n, a)\nreal :: a(n, n)\n!$acc parallel loop gang\nrows: do {outer}\n!$acc loop vector\ndo 10 {inner}\n10 a(i, j) = 0\nend do rows\nend\n"
        )
    };
    check_fix("uncoalesced-access", &nest("i = 1, n", "j = 2, n, 2"), &nest("j = 2, n, 2", "i = 1, n"));
}

#[test]
fn a_short_gang_loop_takes_over_the_loops_inside_it() {
    let nest = |outer, inner| {
        format!(
            "real :: q(900, 900, 5)\n!$acc parallel loop {outer}\ndo m = 1, 5\n{inner}do j = 1, 900\ndo i = 1, 900\nq(i, j, m) = 0\nend do\nend do\nend do\nend\n"
        )
    };
    check_fix(
        "low-parallelism",
        &nest("gang", "!$acc loop vector collapse(2)\n"),
        &nest("gang vector collapse(3)", ""),
    );
}

#[test]
fn a_dependence_is_found_among_very_many_accesses_to_other_columns() {
    let columns: String = (1..=300).map(|column| format!("a(i, {column}) = a(i, {column}) * 2\n")).collect();
    crate::fixture::check_only(
        &["loop-carried-dependence"],
        &format!(
            "subroutine s(a, n)\nreal :: a(n, 301)\n!$acc parallel loop\ndo i = 2, n\n{columns}\
             a(i, 301) = a(i - 1, 301) + 1 ! error: [loop-carried-dependence]\nend do\nend"
        ),
    );
}
