use fortwarp_flow::{Fault, FaultKind};
use fortwarp_sema::hir::{Directive, Model};
use fortwarp_workspace::Snapshot;

use crate::bodies::directive_around;
use crate::edit::{Code, Writer};
use crate::residency::evidence;
use crate::residency::repair::{Copies, Dialect, launching_statement, whole_item};
use crate::rule::{Check, Rule, rule};

rule! {
    /// A kernel uses a member of a derived type that the device's copy of that type does not point to.
    ///
    /// A copy of a derived type is shallow: its allocatable and pointer members keep their host addresses. Map the
    /// parent first and then each member, and do not update the parent as a whole afterwards. OpenMP maps allocatable
    /// members with their parent.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   type grid
    ///     real, allocatable :: h(:)
    ///   end type
    ///   type(grid) :: g
    ///   allocate(g%h(1000))
    ///   !$acc enter data create(g%h)
    ///   !$acc enter data copyin(g)
    ///   !$acc parallel loop default(present)
    ///   do i = 1, 1000
    ///     g%h(i) = i
    ///   end do
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program demo
    ///   type grid
    ///     real, allocatable :: h(:)
    ///   end type
    ///   type(grid) :: g
    ///   allocate(g%h(1000))
    ///   !$acc enter data copyin(g)
    ///   !$acc enter data create(g%h)
    ///   !$acc parallel loop default(present)
    ///   do i = 1, 1000
    ///     g%h(i) = i
    ///   end do
    /// end program
    /// ```
    pub(super) const UNATTACHED_MEMBER: Rule = Rule::error("unattached-member", check);
}

fn check(check: &mut Check) {
    use FaultKind::*;
    let (snapshot, program) = (check.snapshot, check.snapshot.program());
    for fault in evidence::faults(check, &[MemberNotMapped, MemberMappedFirst, MemberOverwritten, MemberNotAttached]) {
        let cause = match fault.kind {
            MemberNotMapped => "it is not on the device: a copy of its parent does not bring it",
            MemberMappedFirst => "it was mapped before its parent, whose copy still points to the host",
            MemberNotAttached => "the device's copy of its parent was never pointed at its data",
            _ => "an update of its parent has overwritten the pointer to it",
        };
        let mut report = evidence::report(check, &fault, |name| format!("a kernel uses {name}, but {cause}"));
        match fault.kind {
            MemberMappedFirst => {
                report.fix_to_review("Map the parent first", |writer| reorder(writer, snapshot, &fault))
            }
            MemberNotMapped => report.fix_to_review("Map the member here", |writer| {
                let kernel = directive_around(program, fault.directive?)?;
                let item = whole_item(program, fault.spot.span).filter(|item| !item.contains('('))?;
                let dialect = Dialect::of(kernel.model);
                let (clause, whole) =
                    (dialect.clause(Copies::BOTH, &item), launching_statement(program, kernel.span)?.span);
                // gfortran 12 refuses a directive that names both a derived type and its member. But a parent that
                // the kernel itself copies must come first.
                if dialect.is_openmp() || !is_only_present(kernel) {
                    return writer.add_clause(kernel.span, &clause);
                }
                writer.insert_before(whole, dialect.line(format!("data {clause}"), format!("target data {clause}")))?;
                writer.insert_after(whole, dialect.line("end data", "end target data"))
            }),
            MemberNotAttached => report.fix_to_review("Attach the member here", |writer| {
                let kernel = directive_around(program, fault.directive?).filter(|own| own.model == Model::OpenAcc)?;
                let item = whole_item(program, fault.spot.span).filter(|item| !item.contains('('))?;
                writer.insert_before(
                    kernel.span,
                    Code::Directive(Dialect::of(kernel.model).0, format!("enter data attach({item})")),
                )
            }),
            _ => continue,
        };
    }
}

fn is_only_present(kernel: &Directive) -> bool {
    kernel.has_clause("present") && kernel.clauses.iter().all(|own| !own.is_data() || own.name == "present")
}

/// Moves the member's mapping to just after its parent's.
fn reorder(writer: &mut Writer, snapshot: &Snapshot, fault: &Fault) -> Option<()> {
    let (program, member, parent) = (snapshot.program(), fault.mapped.as_ref()?, fault.holder.as_ref()?);
    let (early, late) = (directive_around(program, member.span)?, directive_around(program, parent.span)?);
    (member.scope == parent.scope && early.has_word("enter") && late.has_word("enter")).then_some(())?;
    let copies = Copies::of(early.clauses.iter().find(|clause| clause.span.contains(member.span))?)?;
    let dialect = Dialect::of(early.model);
    let clause = dialect.clause(copies, &program.text(member.span).to_lowercase());
    writer.remove_item(member.span)?;
    writer.insert_after(late.span, Code::Directive(dialect.0, format!("{} {clause}", early.name)))
}
