//! Runs the Fortran suites in `tests/residency`, and checks the views.

mod fixes;

use std::fs;
use std::path::Path;

use fortwarp_workspace::catch_panic;

use super::{Timeline, arrays_at};
use crate::fixture::{Fixture, check_fix, check_only};

const FAULTS: &[&str] = &[
    "stale-host-read",
    "stale-device-read",
    "uninitialized-device-read",
    "lost-device-write",
    "lost-host-write",
    "not-present",
    "partially-present",
    "freed-while-present",
    "unattached-member",
    "host-pointer-to-device",
    "unknown-extent",
    "missing-routine",
    "missing-declare",
    "missing-wait",
    "queue-race",
    "constant-in-data-clause",
];

/// A suite is checked for these only if it expects one somewhere.
const COSTS: &[&str] = &[
    "transfer-in-loop",
    "redundant-transfer",
    "implicit-data-region",
    "blocks-host",
    "redundant-wait",
    "scalar-in-data-clause",
];

/// Each `!=== title` starts a fixture. One with lines that start with `!+` is run twice: as it is, and as its quiet
/// twin, in which those lines are code and the lines that end in `!-` are gone.
#[test]
fn the_suites_give_the_findings_written_in_them() {
    let (mut failures, mut count) = (Vec::new(), 0);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/residency/suites")).unwrap() {
        let suite = fs::read_to_string(entry.unwrap().path()).unwrap();
        let costs = COSTS.iter().filter(|code| suite.contains(&format!("[{code}]")));
        let codes: Vec<&str> = FAULTS.iter().chain(costs).copied().collect();
        for (title, text) in suite.split("!=== ").skip(1).filter_map(|fixture| fixture.split_once('\n')) {
            let twin = (text.contains("!+") || text.contains("!-\n")).then(|| ("the twin of ", quiet_twin(text)));
            for (role, text) in [("", text.replace("!-\n", "\n"))].into_iter().chain(twin) {
                count += 1;
                failures.extend(
                    catch_panic(|| check_only(&codes, &text)).err().map(|error| format!("{role}{title}: {error}")),
                );
            }
        }
    }
    assert!(count > 0 && failures.is_empty(), "{}", failures.join("\n\n"));
}

fn quiet_twin(text: &str) -> String {
    let is_expectation =
        |line: &str| ["! error: [", "! warning: [", "! hint: ["].iter().filter_map(|mark| line.find(mark)).min();
    let lines = text
        .lines()
        .filter(|line| !line.ends_with("!-"))
        .map(|line| &line[..is_expectation(line).unwrap_or(line.len())]);
    lines.map(|line| line.replacen("!+", "", 1) + "\n").collect()
}

const SOLVER: &str = "
module fields
  real(8), allocatable :: u(:,:), f(:,:)
contains
  subroutine relax(a)
    real(8) :: a(:,:)
    !$acc kernels copy(a) async(2)
    a = a + f
    !$acc end kernels
    !$acc wait(2)
  end subroutine
end module
program solve
  use fields
  real(8) :: spare(10,10)
  allocate(u(1000,500), f(1000,500))
  u = 0
  f = 1
  spare = 0
  !$acc data copy(u)
  do step = 1, 200
    call relax(u)
  end do
  call relax(spare)
  !$acc end data
  print *, u(1,1), spare
end program
";

#[track_caller]
fn hover(before: &str, word: &str) -> String {
    assert!(SOLVER.contains(&format!("{before}{word}")));
    let fixture = Fixture::new(&SOLVER.replacen(&format!("{before}{word}"), &format!("{before}$0{word}"), 1));
    let blocks = crate::hover(&fixture.cursor(), false, None).expect("a hover").blocks;
    blocks.iter().map(|block| block.text()).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let plain = text.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(plain.contains(part), "no `{part}` in\n{text}"));
}

#[test]
fn hover_on_an_array_tells_where_it_lives_and_why() {
    let expected = ["u: real(8), 1000 x 500, 4", "on device no", "named by data copy at main.f90:19"];
    assert_has(&hover("print *, ", "u"), &expected);
    assert_has(
        &hover("call relax(", "u"),
        &["yes, mapped at main.f90:19", "depends on the pass", "later passes on device: yes, newest: device"],
    );
}

#[test]
fn hover_on_a_clause_tells_what_moves_for_each_caller() {
    assert_has(
        &hover("kernels ", "copy"),
        &["from main.f90:21: moves nothing: it is on the device already, from main.f90:19", "from main.f90:23: copies"],
    );
    assert_has(&hover("kernels copy(", "a"), &["depends on the caller", "from main.f90:23 on device: no"]);
    assert_has(&hover("data ", "copy"), &["MB to the device (807 µs), then copies 4", "assumed"]);
}

#[test]
fn hover_on_a_kernel_lists_its_implicit_copies() {
    assert_has(&hover("!$acc ", "kernels"), &["implicit copies at each launch f copies 4"]);
}

#[test]
fn hover_on_a_host_loop_is_a_ledger() {
    assert_has(&hover("  ", "do step"), &["(of 200)", "to device f 4", "to host f 4", "launches 1", "transfers 8"]);
}

#[test]
fn the_arrays_at_a_line_include_those_of_modules_and_their_queues() {
    let fixture = Fixture::new(&format!("{SOLVER}$0"));
    let describe = |line: u32| {
        let arrays = arrays_at(&fixture.snapshot, fixture.position().0, line - 1);
        arrays
            .iter()
            .map(|own| format!("{} {} {} {:?}", own.name, own.present, own.newest, own.queues))
            .collect::<Vec<_>>()
    };
    assert_eq!(describe(24), ["spare no host []", "u yes device []", "f no host []"]);
    assert_eq!(describe(25)[1], "u no host []");
    assert_eq!(describe(9)[0], "a depends depends [\"2\"]");
}

#[test]
fn the_timeline_is_drawn_as_text_and_as_a_picture() {
    let fixture = Fixture::new(&format!("{}$0", SOLVER.replace("spare = 0", "if (1 < 2) spare = 0")));
    let timeline = Timeline::named(&fixture.snapshot, fixture.position().0, "solve").unwrap();
    assert_has(
        &timeline.text(),
        &["line u", "19 . !$acc data copy(u)", "20 = do step", "24 D !$acc end data", "25 . print"],
    );
    assert_has(&timeline.svg(), &["<svg", "if (1 &lt; 2)", "</svg>"]);
}

#[test]
fn buoyancy_keeps_its_data_on_the_device() {
    let before = include_str!("../../../../examples/buoyancy/plume.F90");
    let after = before
        .replace("  do step", "  !$acc data copy(force) copyin(theta, extent, origin)\n  do step")
        .replace(" print *, step, maxval(force)\n  end do", " then\n      !$acc update self(force)\n      print *, step, maxval(force)\n    end if\n  end do\n  !$acc end data");
    check_fix("transfer-in-loop", &format!("!--- plume.F90\n{before}"), &format!("!--- plume.F90\n{after}"));
}

#[test]
fn hoisting_reaches_into_other_files_in_their_own_form_and_model() {
    let program = |import: &str, opening: &str, closing: &str, update: &str| {
        format!(
            "!--- main.f
      PROGRAM RUN
{import}      USE HEAT, ONLY: ADVANCE
{opening}      DO N = 1, 100
        CALL ADVANCE(N)
      END DO
{closing}      END
!--- heat.f90
module heat
  real :: t(5000) = 0
contains
  subroutine advance(n)
    !$omp target teams loop map(tofrom: t)
    do i = 1, 5000
      t(i) = t(i) + 1
    end do
    if (mod(n, 10) == 0) then
{update}      print *, t(1)
    end if
  end subroutine
end module
"
        )
    };
    let after = program(
        "        USE HEAT, ONLY: T\n",
        "!$OMP TARGET DATA MAP(TOFROM: T)\n",
        "!$OMP END TARGET DATA\n",
        "      !$omp target update from(t)\n",
    );
    check_fix("transfer-in-loop", &program("", "", "", ""), &after);
}

#[test]
fn the_arrays_inside_a_kernel_are_as_its_clauses_leave_them() {
    let fixture = Fixture::new(
        "program p\nreal :: w(100), v(100)\nw = 2\n!$acc parallel loop copyout(v)\ndo i = 1, 100\nv(i) = w(i)\nend do\nend\n$0",
    );
    let describe = |line: u32| {
        let arrays = arrays_at(&fixture.snapshot, fixture.position().0, line - 1);
        arrays.iter().map(|own| format!("{} {} {}", own.name, own.present, own.newest)).collect::<Vec<_>>()
    };
    assert_eq!(describe(4), ["w no host", "v no host"]);
    assert_eq!(describe(5), ["w yes both", "v yes neither"]);
}

#[test]
fn a_kernel_that_a_fixed_flag_switches_off_still_knows_its_data() {
    let fixture = Fixture::new(
        "program p\nreal :: u(100)\nlogical :: extra = .false.\n!$acc data create(u)\nif (extra) then\n\
         !$acc kernels\nu = u + 1\n!$acc end kernels\nend if\n!$acc end data\nend\n$0",
    );
    assert_eq!(arrays_at(&fixture.snapshot, fixture.position().0, 5)[0].present, "yes");
    assert!(fixture.findings().iter().all(|finding| finding.code != "uninitialized-device-read"));
}

#[test]
fn a_call_that_leads_to_several_steps_of_the_evidence_is_named_once() {
    let fixture = Fixture::new(
        "program p\nreal u(9)\nu = 0\n!$acc data copyin(u)\ncall relax(u)\nprint *, u\n!$acc end data\nend\n\
         subroutine relax(v)\nreal v(9)\n!$acc kernels copy(v)\nv = v + 1\n!$acc end kernels\nend\n",
    );
    let stale = fixture.findings().into_iter().find(|finding| finding.code == "stale-host-read").unwrap();
    assert_eq!(stale.related.iter().filter(|step| step.message.contains("leads to `relax`")).count(), 1);
}

#[test]
fn hover_takes_sizes_from_callers_unless_the_program_is_too_large_to_follow_quickly() {
    let shown = |lines: usize| {
        let filler = format!("print *, '{}'\n", "x".repeat(8000)).repeat(lines);
        let fixture = Fixture::new(&format!(
            "program main\ncall work(70)\ncall filler\nend\nsubroutine filler\n{filler}end\n\
             subroutine work(n)\nreal :: a(n)\n!$acc enter data create(a)\n$0a = 0\nend"
        ));
        crate::hover(&fixture.cursor(), false, None).unwrap().blocks[0].text().to_owned()
    };
    assert!(shown(1).contains("70, 280 B"), "{}", shown(1));
    assert!(shown(400).contains("shape (n)"), "{}", shown(400));
}

#[test]
fn the_one_mapped_array_among_many_that_a_dummy_stands_for_is_followed() {
    let names: Vec<String> = (0..30).map(|number| format!("a{number}")).collect();
    let calls: String = names.iter().map(|name| format!("call show({name})\n")).collect();
    let fixture = Fixture::new(&format!(
        "program main\nreal, dimension(9) :: {}\n!$acc enter data create(a29)\n{calls}end\n\
         subroutine show(b)\nreal :: b(9)\n$0b = 0\nend",
        names.join(", ")
    ));
    let said = crate::hover(&fixture.cursor(), false, None).unwrap().blocks[0].text().to_owned();
    assert!(said.contains("depends on the caller"), "{said}");
}

#[test]
fn a_call_that_is_not_followed_may_assign_its_arguments_and_module_variables() {
    let filler = format!("print *, '{}'\n", "x".repeat(8000)).repeat(400);
    for (size, is_kept) in [("given", false), ("shared", false), ("own", true)] {
        let fixture = Fixture::new(&format!(
            "module m\ninteger :: shared\nend\nprogram main\nuse m\ninteger :: given, own\nreal, allocatable :: a(:)\n\
             given = 2\nshared = 2\nown = 2\ncall read_input(given)\nallocate(a({size}))\n\
             !$acc enter data create(a)\n$0a = 0\nend\nsubroutine read_input(n)\n{filler}end"
        ));
        let said = crate::hover(&fixture.cursor(), false, None).unwrap().blocks[0].text().to_owned();
        assert_eq!(said.contains("2, 8 B"), is_kept, "{said}");
    }
}

#[test]
fn an_array_that_goes_to_unseen_code_is_unknown_however_far_away() {
    let said =
        |text: String| crate::hover(&Fixture::new(&text).cursor(), false, None).unwrap().blocks[0].text().to_owned();
    let long = format!(
        "module m\nreal :: u(9)\nend\nuse m\n!$acc wait\ncall unseen(u)\n{}$0u = 0\nend",
        "u(1) = 1\n".repeat(400)
    );
    assert!(said(long).contains("cannot be seen"));
    let names: Vec<String> = (0..12).map(|number| format!("a{number}")).collect();
    let calls: String = names.iter().map(|name| format!("call show({name})\n")).collect();
    let many = format!(
        "real, dimension(9) :: {}\n!$acc wait\ncall unseen(a11)\n{calls}end\nsubroutine show(b)\nreal :: b(9)\n$0b = 0\nend",
        names.join(", ")
    );
    assert!(said(many).contains("cannot be seen"));
}

/// Hover in `show`, whose dummy stands for so many mapped arrays that each gets few steps. Also whether the list of
/// arrays calls its answer partial.
fn answers_with_few_steps(before_last_call: &str, after_it: &str) -> (String, bool) {
    let each = |write: fn(usize) -> String| (0..60).map(write).collect::<String>();
    let fixture = Fixture::new(&format!(
        "program main\n{}{}{before_last_call}!$acc exit data delete(a0)\ncall show(a0)\n{after_it}end\n\
         subroutine show(b)\nreal :: b(9)\n$0b = 0\nend",
        each(|number| format!("real :: a{number}(9)\n")),
        each(|number| format!("!$acc enter data create(a{number})\ncall show(a{number})\n")),
    ));
    let (file, offset) = fixture.position();
    let arrays = arrays_at(&fixture.snapshot, file, fixture.snapshot.text(file).line_of(offset));
    (crate::hover(&fixture.cursor(), false, None).unwrap().blocks[0].text().to_owned(), arrays[0].partial)
}

#[test]
fn an_answer_from_some_paths_says_so_and_no_step_goes_to_what_follows_the_last_call() {
    let long = "!$acc update device(a0) if_present\n".repeat(1200);
    let (said, is_partial) = answers_with_few_steps(&long, "");
    assert_has(&said, &["on device yes", "partial too many paths"]);
    assert!(is_partial);
    let (said, is_partial) = answers_with_few_steps("", &long);
    assert_has(&said, &["on device depends on the caller"]);
    assert!(!is_partial && !said.contains("partial"), "{said}");
}

#[test]
fn a_caller_has_one_row_for_its_first_pass_and_one_for_all_later_ones() {
    let fixture = Fixture::new(
        "program main\nreal :: a(9)\ndo i = 1, n\ndo j = 1, n\ncall show(a)\n!$acc enter data create(a)\nend do\n\
         !$acc exit data delete(a) finalize\nend do\nend\nsubroutine show(b)\nreal :: b(9)\nprint *, $0b\nend",
    );
    let said = crate::hover(&fixture.cursor(), false, None).unwrap().blocks[0].text().to_owned();
    assert_has(&said, &["at first on device: no", "later passes on device: depends"]);
    assert_eq!(said.matches("from ").count(), 2, "{said}");
}
