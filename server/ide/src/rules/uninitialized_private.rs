use fortwarp_kernel::dependence::{Access, Accesses, Affine, Atom};
use fortwarp_kernel::ir::{self, LocalKind, Origin, Statement, VariableId, written_in};
use fortwarp_kernel::scalars::{accumulation, exposed_reads, jumps_out_of};
use fortwarp_sema::hir::{Clause, Directive, LoopKind, Model, StatementKind};
use fortwarp_sema::{Attributes, Program, Type};
use fortwarp_source::{CookedRange, Span};

use crate::edit::Writer;
use crate::loops::sharing::{item, names};
use crate::loops::{Analysed, analysed, clauses};
use crate::rule::{Check, Rule, rule};

rule! {
    /// A private variable is read before anything is written to it.
    ///
    /// A private copy starts with no value, whatever the variable held outside. Use `firstprivate` (`local_init` on
    /// `do concurrent`) to copy that value in, or a reduction if the loop accumulates into it.
    ///
    /// An array counts as set once any element is, unless it has rank 1 and constant subscripts read an element that
    /// nothing writes. A variable that several branches set is not reported; one that only an `if` with no `else` sets is.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine scale(n, u, factor)
    ///   real :: u(n), factor
    ///   !$acc parallel loop private(factor)
    ///   do i = 1, n
    ///     u(i) = factor * u(i)
    ///   end do
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine scale(n, u, factor)
    ///   real :: u(n), factor
    ///   !$acc parallel loop firstprivate(factor)
    ///   do i = 1, n
    ///     u(i) = factor * u(i)
    ///   end do
    /// end subroutine
    /// ```
    pub(super) const UNINITIALIZED_PRIVATE: Rule = Rule::error("uninitialized-private", check);
}

fn check(check: &mut Check) {
    let program = check.snapshot.program();
    for analysed in analysed(check).iter() {
        let (kernel, mut reported) = (&analysed.kernel, Vec::new());
        unlisted(check, analysed);
        let mut flows = std::collections::BTreeMap::new();
        for (id, variable) in kernel.variables() {
            let Origin::Local { owner, kind: LocalKind::Private(symbol) } = variable.origin else { continue };
            let nest = owner.and_then(|owner| analysed.nest(owner));
            let body = nest.map_or(&kernel.body, |nest| &nest.body);
            let exposed = flows.entry(owner).or_insert_with(|| exposed_reads(body));
            let read = match exposed.get(&id) {
                Some(read) if read.is_certain => Some(read.span),
                _ if !kernel.refusals.is_empty() => None,
                // Old codes run one subscript on into the next dimension.
                _ if variable.dimensions.len() > 1 => None,
                _ if variable.is_array() => unset_element(&analysed.schedule.accesses, id),
                Some(_) => after_one_armed_branch(analysed, body, id),
                None => None,
            };
            let Some(read) = read else { continue };
            // A structure may have default values, and a private pointer is set by statements that leave no trace here.
            let has_defaults = match program.declared(symbol).ty {
                Type::Derived(own) => {
                    program.components(own).iter().any(|member| program.symbol(*member).initial.is_some())
                }
                _ => false,
            };
            let name = program.symbol(symbol).name.as_str();
            let inside = nest.map_or(read, |nest| nest.header);
            let Some((directive, clause)) = private_clause(program, analysed, inside, name) else { continue };
            // `invalid-directive` reports a variable that is in both.
            let is_reduced =
                directive.iter().flat_map(|own| &own.clauses).any(|own| own.name == "reduction" && names(own, name));
            if has_defaults
                || is_reduced
                || program.symbol(symbol).has(Attributes::POINTER)
                || reported.contains(&(symbol, clause.span))
            {
                continue;
            }
            reported.push((symbol, clause.span));
            let listed = item(clause, name).map_or(clause.span, |listed| listed.span);
            let mut report = check.report(
                analysed.place(read, listed),
                format!("`{}` is read before it is set; a private copy starts with no value", variable.name),
            );
            report.symbol(&variable.name).related(listed, "made private here").related(read, "read here");
            if let Some((title, cure)) = cure(directive, body, id, name) {
                report.fix_to_review(title, |writer| apply(writer, directive, clause, cure, name));
            }
        }
    }
}

/// The copies that `default(private)` and `lastprivate` make, which start with no value either.
fn unlisted(check: &mut Check, analysed: &Analysed) {
    let (program, kernel) = (check.snapshot.program(), &analysed.kernel);
    let Some(directive) = analysed.directives_around(program, kernel.header).into_iter().next() else { return };
    let default = directive.clause("default").filter(|clause| clause.modifiers == ["private"]);
    if default.is_none() && !directive.has_clause("lastprivate") {
        return;
    }
    for (id, read) in exposed_reads(&kernel.body).into_iter().filter(|(_, read)| read.is_certain) {
        let (variable, is_in_body) = (&kernel[id], analysed.nests().all(|nest| !nest.header.contains(read.span)));
        let Some(&[symbol]) = variable.path().filter(|_| is_in_body && kernel.span.contains(read.span)) else {
            continue;
        };
        let listing: Vec<&Clause> = directive.clauses.iter().filter(|clause| names(clause, &variable.name)).collect();
        let is_written_here = program.text(read.span).to_lowercase().starts_with(&*variable.name);
        let clause = match listing[..] {
            [] if !program.symbol(symbol).is_constant() => default,
            [only] if only.name == "lastprivate" => Some(only),
            _ => None,
        };
        let Some(clause) = clause.filter(|_| is_written_here) else { continue };
        let name = variable.name.as_str();
        check
            .report(read.span, format!("`{name}` is read before it is set; a private copy starts with no value"))
            .symbol(name)
            .related(clause.span, "made private here")
            .fix_to_review(format!("Start `{name}` from its value outside"), |writer| {
                writer.add_clause(directive.span, &format!("firstprivate({name})"))
            });
    }
}

/// A read whose first or last element lies at constant subscripts that no write can reach.
fn unset_element(accesses: &Accesses, array: VariableId) -> Option<Span> {
    let reach = |subscript: &Affine| match subscript.terms[..] {
        [] => Some(subscript.constant..=subscript.constant),
        [(Atom::Index(id), 1)] => {
            let (low, high) = accesses.ranges[&id]
                .ends()
                .filter(|_| accesses.ranges[&id].step.map(i64::saturating_abs) == Some(1))?;
            Some(low.as_constant()? + subscript.constant..=high.as_constant()? + subscript.constant)
        }
        _ => None,
    };
    let misses = |write: &Access, read: &Access, is_last: bool| {
        let mut pairs = write.subscripts.iter().zip(&read.subscripts);
        let is_missed = |(set, taken)| {
            let at = reach(taken)
                .filter(|taken| !taken.is_empty())
                .map(|taken| *if is_last { taken.end() } else { taken.start() });
            at.zip(reach(set)).is_some_and(|(at, set)| !set.contains(&at))
        };
        pairs.any(is_missed)
    };
    accesses.all_to(array).all(|access| !access.is_reshaped).then_some(())?;
    let mut reads = accesses.all_to(array).filter(|read| !read.is_write && read.guards.is_empty());
    let is_unset = |read: &&Access| {
        [false, true]
            .into_iter()
            .any(|is_last| accesses.all_to(array).all(|write| !write.is_write || misses(write, read, is_last)))
    };
    reads.find(is_unset).map(|read| read.span)
}

/// The only assignment stands in an `if` on data with no `else`, and a plain assignment below reads the variable.
fn after_one_armed_branch(analysed: &Analysed, body: &[Statement], variable: VariableId) -> Option<Span> {
    (analysed.schedule.accesses.all_to(variable).count() == 1).then_some(())?;
    let sets_it = |statement: &Statement| {
        matches!(&statement.kind, ir::StatementKind::If(condition, then, otherwise)
            if otherwise.is_empty()
                && condition.any_load(&|load| !load.subscripts.is_empty())
                && then.iter().any(|own| own.target().is_some_and(|target| target.variable == variable)))
    };
    let branch = body.iter().position(sets_it).filter(|_| jumps_out_of(body).is_empty())?;
    body[branch..].iter().find_map(|statement| {
        let ir::StatementKind::Assign(_, value) = &statement.kind else { return None };
        let is_chosen = value.any(&|inner| matches!(inner.kind, ir::ExprKind::Function("merge", _)));
        (value.reads(variable) && !is_chosen).then_some(statement.span)
    })
}

/// The innermost clause around a place that makes a name private, with its directive unless it is a `local`.
fn private_clause<'p>(
    program: &'p Program,
    analysed: &Analysed,
    inside: Span,
    name: &str,
) -> Option<(Option<&'p Directive>, &'p Clause)> {
    let path = program.body(analysed.kernel.procedure).path_to(inside);
    path.into_iter().rev().find_map(|statement| {
        let (directive, clauses) = match &statement.kind {
            StatementKind::Region(region) => (Some(&region.directive), &region.directive.clauses),
            StatementKind::Do(nest) => match &nest.kind {
                LoopKind::Concurrent { locality, .. } => (None, locality),
                _ => return None,
            },
            _ => return None,
        };
        Some((directive, clauses.iter().find(|clause| clause.name == "private" && names(clause, name))?))
    })
}

#[derive(Clone, Copy)]
enum Cure {
    Copy,
    Reduce(&'static str),
    Share,
}

fn cure(directive: Option<&Directive>, body: &[Statement], variable: VariableId, name: &str) -> Option<(String, Cure)> {
    let can_copy = directive.is_none_or(|own| match own.model {
        Model::OpenAcc => own.has_word("parallel") || own.has_word("serial"),
        _ => !matches!(own.name.as_str(), "loop" | "simd"),
    });
    match accumulation(body, variable)
        .filter(|_| directive.is_none_or(|own| own.name != "distribute" && own.name != "target"))
    {
        Some(operator) => Some((format!("Make `{name}` a reduction"), Cure::Reduce(operator.spelling()))),
        None if can_copy => Some((format!("Start `{name}` from its value outside"), Cure::Copy)),
        None => {
            (!written_in(body).contains(&variable)).then(|| (format!("Take `{name}` out of `private`"), Cure::Share))
        }
    }
}

fn apply(writer: &mut Writer, directive: Option<&Directive>, clause: &Clause, cure: Cure, name: &str) -> Option<()> {
    let listed = item(clause, name)?.span;
    match (directive, cure) {
        (Some(directive), Cure::Copy) => clauses::list(writer, directive, "firstprivate", None, name),
        (Some(directive), Cure::Reduce(operator)) => {
            clauses::list(writer, directive, "reduction", Some(operator), name)
        }
        (_, Cure::Share) => writer.remove_item(listed),
        (None, _) => {
            let others = clause.arguments.iter().filter(|other| other.span != listed);
            let others: Vec<&str> = others.map(|other| writer.written(other.span)).collect::<Option<_>>()?;
            let kept = if others.is_empty() { String::new() } else { format!("local({}) ", others.join(", ")) };
            let opening =
                if let Cure::Reduce(operator) = cure { format!("reduce({operator}:") } else { "local_init(".into() };
            // The closing parenthesis stays.
            let range = CookedRange::new(clause.span.range.start, clause.arguments.last()?.span.range.end);
            writer.replace(Span { range, ..listed }, &format!("{kept}{opening}{name}"))
        }
    }
}
