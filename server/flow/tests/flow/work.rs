//! Large and deep programs are followed to the end, and an analysis that nobody wants is given up.

use std::sync::atomic::{AtomicUsize, Ordering};

use fortwarp_flow::{FaultKind, Question, Residency};
use fortwarp_source::FileId;

use crate::program_of;

/// A kernel at the end of a chain of calls, whose result the main program reads with no update.
fn chain(depth: usize) -> String {
    let link = |level| format!("subroutine s{level}(a)\nreal a(100)\ncall s{}(a)\nend\n", level + 1);
    let main = "program p\nreal a(100)\n!$acc data create(a)\ncall s0(a)\nprint *, a\n!$acc end data\nend\n";
    let last = format!("subroutine s{depth}(a)\nreal a(100)\n!$acc kernels\na = 1\n!$acc end kernels\nend\n");
    (0..depth).map(link).collect::<String>() + &last + main
}

fn kinds(residency: &Residency) -> Vec<FaultKind> {
    residency.faults(FileId(0)).iter().map(|fault| fault.kind).collect()
}

#[test]
fn a_fault_shows_through_thousands_of_calls() {
    assert_eq!(kinds(&Residency::of(&program_of(&chain(3000)))), [FaultKind::StaleHostRead]);
}

#[test]
fn an_analysis_can_be_given_up_at_any_time_and_spoils_no_later_one() {
    let text = chain(300);
    let asked = AtomicUsize::new(0);
    Residency::unless(&program_of(&text), &|| asked.fetch_add(1, Ordering::Relaxed) == usize::MAX);
    let total = asked.into_inner();
    assert!(total > 300, "it asks for each procedure, and during the walks");
    for allowed in [0, 150, total - 3, total - 1] {
        let (program, asked) = (program_of(&text), AtomicUsize::new(0));
        let given_up = Residency::unless(&program, &|| asked.fetch_add(1, Ordering::Relaxed) >= allowed);
        assert!(kinds(&given_up).is_empty() && asked.into_inner() < allowed + 8);
        assert_eq!(kinds(&Residency::of(&program)), [FaultKind::StaleHostRead]);
    }
}

/// Whether each of `count` module arrays is surely present in a procedure that is called after much work on them all.
/// The procedure maps the first of them itself. Also gives the number of times that it asked whether to go on.
fn presences(count: usize, updates: usize, is_unwanted: bool) -> (Vec<bool>, usize) {
    let each = |write: &dyn Fn(usize) -> String| (0..count).map(write).collect::<String>();
    let text = format!(
        "module m\n{}end\nprogram p\nuse m\n{}{}call s\nend\nsubroutine s\nuse m\n!$acc enter data create(a0)\nprint *, 1\nend\n",
        each(&|number| format!("real a{number}(9)\n")),
        each(&|number| format!("!$acc enter data create(a{number})\n")),
        each(&|number| format!("!$acc update device(a{number})\n")).repeat(updates),
    );
    let program = program_of(&text);
    let (procedure, offsets) = (program.executables().last().unwrap(), [text.find("print").unwrap() as u32]);
    let arrays: Vec<_> = (0..count).map(|number| [program.lookup(procedure, &format!("a{number}")).unwrap()]).collect();
    let questions: Vec<_> = arrays.iter().map(|parts| Question { procedure, parts, offsets: &offsets }).collect();
    let asked = AtomicUsize::new(0);
    let is_unwanted = || asked.fetch_add(1, Ordering::Relaxed) == usize::MAX || is_unwanted;
    (Residency::of(&program).surely_present(&program, &questions, &is_unwanted).concat(), asked.into_inner())
}

#[test]
fn many_questions_at_once_follow_callers_and_can_be_given_up() {
    assert_eq!(presences(3, 500, false).0, [true; 3]);
    assert_eq!(presences(3, 500, true), (vec![false; 3], 3));
}

#[test]
fn a_question_that_needs_too_many_steps_is_answered_by_its_procedure_alone() {
    assert_eq!(presences(5, 41_000, false).0, [true, false, false, false, false]);
}
