//! The edits that the residency fixes share, in the model of the code around them.

use fortwarp_flow::{Direction, Fault, FaultKind};
use fortwarp_sema::hir::{Clause, Model, Statement, StatementKind};
use fortwarp_sema::{Program, SymbolKind};
use fortwarp_source::Span;
use fortwarp_syntax::ast::Sentinel;
use fortwarp_workspace::Snapshot;

use super::evidence;
use crate::bodies::{directive_around, directive_of, statements_around, unit_at};
use crate::edit::{Code, Writer, sentinel_of};
use crate::rule::Report;

/// What a data clause copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Copies {
    pub to_device: bool,
    pub to_host: bool,
}

/// The spelling of data directives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect(pub Sentinel);

impl Dialect {
    pub fn of(model: Model) -> Self {
        Self(sentinel_of(model))
    }

    /// That of the directive which mapped a fault's variable, or else that of the workspace.
    pub fn near(snapshot: &Snapshot, fault: &Fault) -> Option<Self> {
        let spans = fault.mapped.iter().map(|spot| spot.span).chain(fault.directive);
        let models = spans.filter_map(|span| Some(directive_around(snapshot.program(), span)?.model));
        models
            .into_iter()
            .find(|model| matches!(model, Model::OpenAcc | Model::OpenMp))
            .map(Self::of)
            .or(Self::of_workspace(snapshot))
    }

    pub fn of_workspace(snapshot: &Snapshot) -> Option<Self> {
        let models = snapshot.models();
        models.openacc.then_some(Self(Sentinel::Acc)).or(models.openmp.then_some(Self(Sentinel::Omp)))
    }

    pub fn is_openmp(self) -> bool {
        self.0 == Sentinel::Omp
    }

    /// A directive, given in each model's words.
    pub fn line(self, openacc: impl Into<String>, openmp: impl Into<String>) -> Code {
        Code::Directive(self.0, if self.is_openmp() { openmp.into() } else { openacc.into() })
    }

    pub fn update(self, direction: Direction, item: &str, if_present: bool) -> Code {
        let (acc, omp) = if direction == Direction::ToDevice { ("device", "to") } else { ("self", "from") };
        let guard = if if_present { " if_present" } else { "" };
        self.line(format!("update {acc}({item}){guard}"), format!("target update {omp}({item})"))
    }

    pub fn release(self, items: &str) -> String {
        if self.is_openmp() { format!("map(release: {items})") } else { format!("delete({items})") }
    }

    pub fn clause(self, copies: Copies, items: &str) -> String {
        let (acc, omp) = match (copies.to_device, copies.to_host) {
            (true, true) => ("copy", "tofrom"),
            (true, false) => ("copyin", "to"),
            (false, true) => ("copyout", "from"),
            (false, false) => ("create", "alloc"),
        };
        if self.is_openmp() { format!("map({omp}: {items})") } else { format!("{acc}({items})") }
    }
}

impl Copies {
    pub const BOTH: Self = Self { to_device: true, to_host: true };

    pub fn of(clause: &Clause) -> Option<Self> {
        let kinds = ["to", "from", "alloc", "release", "delete"];
        let kind = match clause.name.as_str() {
            "map" if clause.has_modifier("always") => return None,
            "map" => kinds.into_iter().find(|kind| clause.has_modifier(kind)).unwrap_or("copy"),
            "to" | "from" => return None,
            name => name,
        };
        let known = ["copy", "copyin", "copyout", "create", "present"].contains(&kind) || kinds.contains(&kind);
        known.then_some(Self {
            to_device: matches!(kind, "copy" | "copyin" | "to"),
            to_host: matches!(kind, "copy" | "copyout" | "from"),
        })
    }
}

/// The clause that an item should move to, given what it should copy.
pub(crate) fn changed_clause(snapshot: &Snapshot, item: Span, change: impl FnOnce(Copies) -> Copies) -> Option<String> {
    let directive = directive_around(snapshot.program(), item)?;
    let clause = directive.clauses.iter().find(|clause| clause.span.contains(item))?;
    let (before, text) = (Copies::of(clause)?, snapshot.cooked_text(item).to_lowercase());
    let (after, dialect) = (change(before), Dialect::of(directive.model));
    match (directive.has_word("enter"), directive.has_word("exit")) {
        _ if (after == before && clause.name != "present") || text.starts_with('/') => None,
        (true, _) if after.to_host => None,
        (_, true) if after.to_device => None,
        (_, true) if !after.to_host => Some(dialect.release(&text)),
        _ => Some(dialect.clause(after, &text)),
    }
}

/// Offers to move an item to the clause that copies what it should. `None` if there is no such clause.
pub(crate) fn offer_clause(
    report: &mut Report,
    snapshot: &Snapshot,
    item: Span,
    change: impl FnOnce(Copies) -> Copies,
) -> Option<()> {
    let clause = changed_clause(snapshot, item, change)?;
    report.fix_to_review(format!("Use `{clause}`"), |writer| move_item(writer, snapshot.program(), item, &clause));
    Some(())
}

/// Moves an item of a directive into another clause.
pub(crate) fn move_item(writer: &mut Writer, program: &Program, item: Span, clause: &str) -> Option<()> {
    let own = directive_around(program, item)?.clauses.iter().find(|clause| clause.span.contains(item))?;
    if own.arguments.len() == 1 {
        return writer.replace_clause(item, clause);
    }
    writer.remove_item(item)?;
    writer.add_clause(item, clause)
}

/// The variable at a span as a clause can name it: with the subscripts of its outer parts, and none of its own.
pub(crate) fn whole_item(program: &Program, variable: Span) -> Option<String> {
    let text: String = program.text(variable).to_lowercase().split_whitespace().collect();
    let mut depth = 0;
    let last_part = text.char_indices().rev().find(|(_, letter)| {
        depth += i32::from(*letter == ')') - i32::from(*letter == '(');
        depth == 0 && *letter == '%'
    });
    let start = last_part.map_or(0, |(at, _)| at);
    let whole = &text[..text[start..].find('(').map_or(text.len(), |at| start + at)];
    let symbol = program.lookup(unit_at(program, variable)?, whole);
    let is_group = |symbol| matches!(program.symbol(symbol).kind, SymbolKind::Namelist(_));
    let has_extent = symbol.is_none_or(|symbol| !is_group(symbol) && !program.declared(symbol).is_assumed_size());
    (has_extent && whole.starts_with(char::is_alphabetic)).then(|| whole.to_owned())
}

/// As `whole_item`, where the span may name a namelist group that holds a fault's variable.
fn item_or_member(program: &Program, variable: Span, fault: &Fault) -> Option<String> {
    whole_item(program, variable).or_else(|| {
        let group = program.lookup_declared(unit_at(program, variable)?, &program.text(variable).to_lowercase())?;
        let SymbolKind::Namelist(members) = &program.symbol(group).kind else { return None };
        members.iter().find(|member| member.text == fault.origin).map(|member| member.text.to_string())
    })
}

/// The item to name in a fix at the place where a fault is reported.
pub(crate) fn item_at_place(snapshot: &Snapshot, fault: &Fault) -> Option<String> {
    let item = item_or_member(snapshot.program(), fault.place(), fault)?;
    let name = evidence::name(snapshot, fault);
    match fault.call {
        Some((argument, _)) if !evidence::is_argument(fault, argument) => None,
        Some(_) if name != item && !item.contains('(') => Some(name),
        _ => Some(item),
    }
}

/// The statement around a span that a directive should stand next to: outside any loops that only the host runs.
pub(crate) fn host_statement(program: &Program, span: Span) -> Option<&Statement> {
    let is_plain = |statement: &Statement| {
        let mut is_plain = true;
        statement.walk(&mut |inner| {
            is_plain &= directive_of(inner)
                .is_none_or(|directive| directive.model == Model::OpenMp && !directive.has_word("target"));
            inner.for_each_own_call(&mut |call| is_plain &= call.targets.is_empty() && call.chevrons.is_none());
        });
        is_plain
    };
    let around = statements_around(program, span);
    let has_element = fortwarp_flow::written_name(program, span).contains('%') && program.text(span).contains(")%");
    let is_nest = |statement: &&&Statement| {
        matches!(statement.kind, StatementKind::Do(_) | StatementKind::Where(_) | StatementKind::Region(_))
    };
    let is_kernel = |statement: &&&Statement| directive_of(statement).is_some_and(|directive| directive.is_compute());
    let kernel = around.iter().find(is_kernel);
    kernel
        .or_else(|| around.iter().filter(is_nest).find(|statement| !has_element && is_plain(statement)))
        .or(around.last())
        .copied()
}

/// The compute construct around a span, or else the statement that holds it.
pub(crate) fn launching_statement(program: &Program, span: Span) -> Option<&Statement> {
    let around = statements_around(program, span);
    let is_kernel = |statement: &&&Statement| directive_of(statement).is_some_and(|directive| directive.is_compute());
    around.iter().find(is_kernel).or(around.last()).copied()
}

/// The line that waits for a queue, written to stand at a span. `source` is where the queue was named.
pub(crate) fn wait_for(program: &Program, queue: &str, source: Option<Span>, at: Span) -> Option<Code> {
    if queue.contains("stream") {
        let has_runtime = program.lookup_declared(unit_at(program, at)?, "cudasuccess").is_some();
        return has_runtime.then(|| Code::Verbatim("if (cudaDeviceSynchronize() /= cudaSuccess) error stop".into()));
    }
    Some(match queue_number(program, queue, source, at) {
        _ if queue.contains("nowait") => Code::Directive(Sentinel::Omp, "taskwait".into()),
        Some(number) => Code::Directive(Sentinel::Acc, format!("wait({number})")),
        None => Code::Directive(Sentinel::Acc, "wait".into()),
    })
}

/// An OpenACC queue's number, if it means the same at a span.
pub(crate) fn queue_number<'q>(program: &Program, queue: &'q str, source: Option<Span>, at: Span) -> Option<&'q str> {
    let number = queue.strip_prefix("queue ")?;
    let is_nearby = source.is_some_and(|source| {
        let loops = |span| {
            statements_around(program, span).into_iter().filter(|own| matches!(own.kind, StatementKind::Do(_))).count()
        };
        unit_at(program, source) == unit_at(program, at) && loops(source) == 0 && loops(at) == 0
    });
    (is_nearby || number.parse::<u32>().is_ok()).then_some(number)
}

/// The variable at a span as a clause can name just those elements.
pub(crate) fn section_of(program: &Program, variable: Span) -> String {
    let text = program.text(variable).to_lowercase();
    let is_element = text.ends_with(')') && !text.contains([':', ',', '%']);
    let (name, index) = text.split_once('(').filter(|_| is_element).unwrap_or((&text, ""));
    index.strip_suffix(')').map_or(text.clone(), |index| format!("{name}({index}:{index})"))
}

/// Brings the host's last write to the device, right after that write.
pub(crate) fn upload_after_write(writer: &mut Writer, snapshot: &Snapshot, fault: &Fault) -> Option<()> {
    let (program, written) = (snapshot.program(), fault.written.as_ref()?);
    let (dialect, statement) = (Dialect::near(snapshot, fault)?, host_statement(program, written.span)?);
    let item = item_or_member(program, written.span, fault)?;
    let is_elsewhere =
        !written.calls.is_empty() && fault.mapped.as_ref().is_some_and(|mapped| mapped.scope != written.scope);
    // The rest of the array may be newer on the device, now or on a later pass.
    let spares_rest = fault.device_is_newer || (fault.is_partial && fault.kind == FaultKind::StaleDeviceRead);
    let section = matches!(statement.kind, StatementKind::Assign(..)).then(|| section_of(program, written.span));
    let section = section.filter(|_| spares_rest || fault.sections > 1);
    let (is_own_section, item) = (section.is_some(), section.unwrap_or(item));
    if spares_rest && !is_own_section {
        writer.insert_before(statement.span, dialect.update(Direction::ToHost, &item, is_elsewhere))?;
    }
    writer.insert_after(statement.span, dialect.update(Direction::ToDevice, &item, is_elsewhere))
}

/// Makes the host wait, just before a fault, for the work that it runs into.
pub(crate) fn wait_before(writer: &mut Writer, program: &Program, fault: &Fault) -> Option<()> {
    let (queued, queue) = fault.queued.as_ref()?;
    let directive = fault.directive.filter(|_| fault.call.is_none());
    let anchor = directive.or_else(|| Some(host_statement(program, fault.place())?.span))?;
    // What follows a one-line `if` needs the wait as well.
    let is_inline = |outer: &&Statement| matches!(&outer.kind, StatementKind::If(branches) if branches.inline);
    let anchor = statements_around(program, anchor).into_iter().find(is_inline).map_or(anchor, |outer| outer.span);
    writer.insert_before(anchor, wait_for(program, queue, Some(queued.span), anchor)?)
}
