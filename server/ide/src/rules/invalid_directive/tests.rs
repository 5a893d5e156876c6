use std::io::Write;
use std::process::{Command, Stdio};

use crate::fixture::{Fixture, check_fix, check_only};

const CODE: &str = "invalid-directive";

/// The lines of a list, each with the procedure that it stands for.
fn programs(list: &str) -> impl Iterator<Item = (&str, String)> {
    const HEAD: &str = "subroutine s(a, b, n) | implicit none | type particle | real :: mass | end type \
        | type(particle) :: cell | integer, parameter :: two = 2 | integer :: n, i, j | real :: a(n), b(n, n), x, kept \
        | logical :: ok | common /store/ kept";
    list.lines().filter(|line| !line.starts_with('#')).map(|line| {
        let parts = [HEAD, line, "end subroutine"].join(" | ");
        let lines = parts.split(" | ").map(|part| match part {
            "LOOP" => "do i = 1, n\na(i) = 0\nend do\n".into(),
            "NEST" => "do j = 1, n\ndo i = 1, n\nb(i, j) = 0\nend do\nend do\n".into(),
            _ => format!("{part}\n"),
        });
        (line, lines.collect())
    })
}

/// The same program in fixed form, with each directive broken after every blank.
fn in_fixed_form(program: &str) -> String {
    let mut text = String::from("!--- a.f\n");
    let mut continues = false;
    for line in program.lines() {
        if let Some(directive) = line.strip_prefix("!$") {
            let (model, words) = directive.trim_end_matches(" &").split_at(3);
            let mark = if continues { '&' } else { ' ' };
            text += &format!("c${model}{mark}{}\n", words.trim().replace(' ', &format!("\nc${model}+ ")));
        } else {
            text += &line.strip_prefix("9 ").map_or(format!("      {line}\n"), |rest| format!("9     {rest}\n"));
        }
        continues = line.ends_with('&');
    }
    text
}

fn messages(program: &str) -> Vec<String> {
    let is_wanted = |code: &str| matches!(code, CODE | "syntax-error" | "misspelled-sentinel");
    let findings = Fixture::new(program).findings().into_iter().filter(|finding| is_wanted(finding.code));
    findings.map(|finding| format!("{}: {}", finding.code, finding.message)).collect()
}

#[test]
fn each_invalid_directive_gets_one_finding_in_both_forms() {
    let mut wrong = Vec::new();
    for (line, program) in programs(include_str!("invalid.txt")) {
        for found in [messages(&program), messages(&in_fixed_form(&program))] {
            if !matches!(&found[..], [only] if only.starts_with(CODE)) {
                wrong.push(format!("{line}\n  {found:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn valid_directives_are_quiet_in_both_forms() {
    for (line, program) in programs(include_str!("valid.txt")) {
        assert_eq!([messages(&program), messages(&in_fixed_form(&program))].concat(), [""; 0], "{line}");
    }
}

fn first_section(list: &str) -> &str {
    list.split("\n#").next().unwrap()
}

/// `None` with no gfortran.
fn gfortran_accepts(program: &str, stage: &[&str]) -> Option<bool> {
    let mut command = Command::new("gfortran");
    command.args(["-fopenacc", "-fopenmp", "-ffree-form", "-ffree-line-length-none", "-x", "f95", "-"]).args(stage);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?;
    child.stdin.take()?.write_all(program.as_bytes()).ok()?;
    Some(child.wait().ok()?.success())
}

#[test]
fn gfortran_agrees_with_the_lists() {
    if gfortran_accepts("end", &["-fsyntax-only"]) != Some(true) {
        return eprintln!("skipped: gfortran is not installed");
    }
    // gfortran finds faults of nesting and of `default(none)` only when it generates code.
    let compiles = |program: &str| gfortran_accepts(program, &["-S", "-o", "-"]) == Some(true);
    let (parsed, rejected): (Vec<_>, Vec<_>) = programs(first_section(include_str!("invalid.txt")))
        .partition(|(_, program)| gfortran_accepts(program, &["-fsyntax-only"]) == Some(true));
    println!("gfortran rejects {} with -fsyntax-only; {} are left for its later stages", rejected.len(), parsed.len());
    let portable = first_section(include_str!("valid.txt"));
    let accepted = parsed.into_iter().filter(|(_, program)| compiles(program));
    let disputed = accepted.chain(programs(portable).filter(|(_, program)| !compiles(program)));
    assert_eq!(disputed.map(|(line, _)| line).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn faults_are_repaired() {
    for (before, after) in [
        ("!$acc paralel loop gang | LOOP", "!$acc parallel loop gang | LOOP"),
        ("!$ACC PARALLEL LOP | LOOP", "!$ACC PARALLEL LOOP | LOOP"),
        ("!$omp target teams distribute parallel for | LOOP", "!$omp target teams distribute parallel do | LOOP"),
        ("!$acc update devcie(a)", "!$acc update device(a)"),
        ("!$acc update device(cell%mas, kept)", "!$acc update device(cell%mass, kept)"),
        ("!$acc update device(kpet)", "!$acc update device(kept)"),
        ("!$omp target enter data map(aloc: a)", "!$omp target enter data map(alloc: a)"),
        ("!$acc wait async(1) async(2)", "!$acc wait async(1)"),
        ("!$acc parallel loop collapse(3) | NEST", "!$acc parallel loop collapse(2) | NEST"),
        ("!$acc kernels | LOOP | x = 1", "!$acc kernels | LOOP | !$acc end kernels | x = 1"),
        ("!$acc serial | LOOP | !$acc end kernels", "!$acc serial | LOOP | !$acc end serial"),
        ("!$acc update self(a) | !$acc self(b)", "!$acc update self(a) & | !$acc self(b)"),
        (
            "!$acc serial async & | !$acc loop | LOOP | !$acc end serial",
            "!$acc serial async | !$acc loop | LOOP | !$acc end serial",
        ),
        ("!$omp parallel do default(none) shared(n) | LOOP", "!$omp parallel do default(none) shared(n, a) | LOOP"),
    ] {
        let [before, after] = [before, after].map(|line| programs(line).next().unwrap().1);
        check_fix(CODE, &before, &after);
    }
}

#[test]
fn a_routine_is_called_outside_the_levels_that_it_uses() {
    check_only(
        &[CODE],
        "
        module m
        contains
          subroutine column()
            !$acc routine vector
          end subroutine
          subroutine run()
            !$acc parallel loop gang
            do i = 1, 9
              call column()
              !$acc loop vector
              do j = 1, 9
                call column()  ! error: [invalid-directive] column
              end do
            end do
          end subroutine
        end module
        ",
    );
}

#[test]
fn what_is_missing_or_turned_off_is_not_blamed() {
    check_only(&[CODE], "subroutine s\nuse elsewhere\nimplicit none\n!$acc update self(field)\nend");
    check_only(&[CODE], "!--- fortwarp.toml\nmodels = ['openacc']\n!--- a.f90\n!$omp paralel\nend");
    check_only(&[CODE], "implicit none\n!$ integer :: id\n!$omp parallel private(id)\n!$omp end parallel\nend");
}

#[test]
fn a_stray_continuation_mark_joins_two_directives() {
    let faulty = include_str!("../../../../../tests/cases/joined-directives/faulty/joined_directives.f90");
    let repaired = include_str!("../../../../../tests/cases/joined-directives/repaired/joined_directives.f90");
    check_only(&[CODE], &faulty.replace("gang vector", "gang vector  ! error: [invalid-directive] \"continuation\""));
    check_only(&[CODE], repaired);
}

#[test]
fn a_module_only_declares() {
    check_only(
        &[CODE],
        "
        module m
          real :: u(9), v(9)
          !$acc declare create(u) copyout(v)  ! error: [invalid-directive] \"copyout\"
          !$acc update device(u)  ! error: [invalid-directive] \"in a procedure\"
        end module
        subroutine s
          use m
          !$acc update self(/absent/)  ! error: [invalid-directive] \"no common block\"
        end
        ",
    );
}

#[test]
fn host_openmp_beside_openacc_is_only_hinted_at() {
    check_only(
        &[CODE],
        "
        subroutine ported(a, n)
          real :: a(n)
          !$omp parallel do default(none) shared(a)
          !$acc parallel loop
          do i = 1, 9
            a(i) = n  ! hint: [invalid-directive] n \"only a build with OpenMP\"
          end do
        end
        subroutine on_host(a, n)
          real :: a(n)
          !$omp parallel do default(none) shared(a)
          do i = 1, 9
            a(i) = n  ! error: [invalid-directive] n
          end do
        end
        ",
    );
}

#[test]
fn the_other_half_of_a_region_may_stand_under_an_undefined_macro() {
    check_only(
        &[CODE, "misspelled-sentinel"],
        "
        !--- a.F90
        real :: a(9), b(9)
        !$acc enter data create(a) &
        #ifdef NVIDIA
        !$acc create(b)
        #endif
        #ifdef NVIDIA
        !$acc data copy(a)
        #endif
        a = 0
        !$acc end data
        !$acc end kernels  ! error: [invalid-directive] \"closes nothing\"
        end
        ",
    );
}

#[test]
fn a_procedures_later_unlisted_scalars_share_one_error() {
    check_only(
        &[CODE],
        "
        subroutine s(a, b, t, u, v, x, y)
          real :: a(9), b(9)
          !$acc parallel loop default(none) present(a)
          do i = 1, 9
            a(i) = t  ! error: [invalid-directive] t
            a(i) = u  ! error: [invalid-directive] u
            a(i) = v  ! error: [invalid-directive] v
            a(i) = x  ! error: [invalid-directive] \"2 more times\"
            a(i) = y
            a(i) = b(i)  ! error: [invalid-directive] b
          end do
        end
        ",
    );
}

#[test]
fn host_openmp_is_not_judged_by_the_branch_for_builds_without_it() {
    let program = |test: &str, mark: &str| {
        format!(
            "!--- a.F90\nreal :: a(9)\n!$omp parallel do\ndo i = 1, 9\n#ifndef {test}\n!$omp ordered{mark}\n#endif\n\
             a(1) = i\n#ifndef {test}\n!$omp end ordered\n#endif\nend do\nend"
        )
    };
    crate::fixture::check(&program("_OPENMP", ""));
    crate::fixture::check(&program("OTHER", " ! error: [invalid-directive]"));
    let uses_library = "subroutine s\n#ifdef _OPENMP\nuse omp_lib\n#endif\nreal";
    crate::fixture::check(&program("OTHER", " ! error: [invalid-directive]").replace("real", uses_library));
    crate::fixture::check("real x\n!$omp parallel do\n!$ do i = 1, 9\ncall work\n!$ end do\nend");
}

#[test]
fn a_fault_that_a_macro_brings_names_it() {
    crate::fixture::check(
        "
        !--- a.F90
        #define ON_DEVICE shared
        real :: a(9)
        !$acc kernels ON_DEVICE(a) ! error: [invalid-directive] \"in the expansion of `ON_DEVICE`\"
        a = 0
        !$acc end kernels
        end
        ",
    );
}
