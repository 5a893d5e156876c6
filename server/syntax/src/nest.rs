//! Nests statements into constructs and units. A missing `end` costs one problem, and loses no statement.

mod end;
mod frame;

use fortwarp_source::CookedRange;

use crate::ast::*;
use crate::line::{Closer, Context, Line, LineKind};
use frame::{Frame, Open};

/// The most units, definitions and constructs within each other.
pub const MAX_NESTING: usize = 128;

#[derive(Default)]
pub(crate) struct Nester {
    file: File,
    stack: Vec<Frame>,
    /// The end of the last statement that was added.
    end: u32,
    /// The current procedure has a problem, which would explain any further fault in its nesting.
    troubled: bool,
    /// Constructs past `MAX_NESTING` that are still open. Their statements go to the deepest that was kept.
    unnested: usize,
}

impl Nester {
    /// For statements without the unit around them.
    pub fn within_unit() -> Self {
        let mut nester = Self::default();
        nester.enter_body(CookedRange::default());
        nester
    }

    pub fn context(&self) -> Context {
        let Some(frame) = self.stack.last() else { return Context::OutsideUnits };
        match (&frame.open, frame.construct()) {
            (Open::Definition(DeclarationKind::Interface(_)), _) => Context::Interface,
            (Open::Definition(DeclarationKind::Type(_)), _) if frame.after_contains => Context::Bindings,
            (_, Some(StatementKind::Select(select))) if select.kind == SelectKind::Rank => Context::SelectRank,
            _ => Context::Other,
        }
    }

    /// Takes the problems that reading the line found.
    pub fn add(&mut self, Line { kind, label, range }: Line, problems: &mut Vec<SyntaxProblem>) {
        let is_broken = problems.iter().any(|problem| !problem.is_in_directive());
        self.troubled |= is_broken;
        self.file.problems.append(problems);
        let is_directive = matches!(
            kind,
            LineKind::Declaration(DeclarationKind::Directive(_)) | LineKind::Statement(StatementKind::Directive(_))
        );
        match kind {
            LineKind::Unit(unit) => {
                self.open_unit(unit, range);
                self.troubled = is_broken;
            }
            LineKind::Contains => self.contains(range),
            LineKind::Declaration(kind) => self.declare(Declaration { kind, range }),
            LineKind::Definition(kind) => {
                self.enter_body(range);
                self.push(Open::Definition(kind), range);
            }
            LineKind::Structure(definition, fields) => self.structure(definition, fields, range),
            LineKind::Statement(kind) => self.statement(Statement { kind, label, range }),
            LineKind::Construct(kind, ends_at) => {
                self.enter_body(range);
                self.push(Open::Construct { statement: Statement { kind, label, range }, ends_at }, range);
            }
            LineKind::Arm(..) | LineKind::Case(_) if self.unnested > 0 => {}
            LineKind::Arm(closer, condition) => self.arm(closer, Arm { condition, header: range, body: Vec::new() }),
            LineKind::Case(guard) => self.case(Case { guard, header: range, body: Vec::new() }),
            // A bare `end` inside a construct is half typed. If it did end the unit, what follows will show that.
            LineKind::End("", _) if self.stack.last().is_some_and(|frame| frame.unit().is_none()) => {
                self.end = range.end;
                self.abandon_above(self.stack.len() - 1);
            }
            LineKind::End(closer, name) => self.end(closer, name, label, range),
            LineKind::UnfinishedEnd(letters) => {
                if let Some(closer) = self.stack.last().map(Frame::closer).filter(|it| it.starts_with(letters.as_str()))
                {
                    self.end(closer, None, label, range);
                }
            }
            member => self.member(member, range),
        }
        if is_directive && let Some(unit) = self.stack.iter_mut().rev().find_map(Frame::unit_mut) {
            unit.has_directives = true;
        }
        self.end = range.end;
    }

    pub fn finish(mut self) -> File {
        self.abandon_above(0);
        self.file.problems.sort_by_key(|problem| problem.range.start);
        self.file
    }

    fn complain(&mut self, range: CookedRange, message: String) {
        if !std::mem::replace(&mut self.troubled, true) {
            self.file.problems.push(SyntaxProblem { range, message, kind: SyntaxProblemKind::Nesting });
        }
    }

    fn push(&mut self, open: Open, header: CookedRange) {
        if self.stack.len() < MAX_NESTING {
            return self.stack.push(Frame { open, header, after_contains: false });
        }
        self.unnested += 1;
        if self.unnested > 1 {
            return;
        }
        self.complain(
            header,
            format!("constructs nest over {MAX_NESTING} deep here, and deeper ones are not analysed"),
        );
        self.append(Statement { kind: StatementKind::Unreadable(Vec::new()), label: None, range: header });
    }

    /// Closes the innermost frame at the last statement added.
    fn pop(&mut self) {
        let Some(mut frame) = self.stack.pop() else { return };
        frame.body().map(Vec::shrink_to_fit);
        frame.declarations().map(Vec::shrink_to_fit);
        let range = CookedRange::new(frame.header.start, self.end.max(frame.header.end));
        match frame.open {
            Open::Construct { statement, .. } => self.append(Statement { range, ..statement }),
            Open::Definition(kind) => self.append_declaration(Declaration { kind, range }),
            Open::Unit { mut unit, .. } => {
                unit.range = range;
                unit.contained.shrink_to_fit();
                match self.stack.last_mut().map(|parent| &mut parent.open) {
                    Some(Open::Unit { unit: host, .. }) => host.contained.push(*unit),
                    Some(Open::Definition(DeclarationKind::Interface(interface))) => interface.bodies.push(*unit),
                    _ => self.file.units.push(*unit),
                }
            }
        }
    }

    /// Closes frames that lack their `end`, until `depth` are left.
    fn abandon_above(&mut self, depth: usize) {
        self.unnested = 0;
        while let Some(frame) = self.stack.get(depth..).and_then(<[Frame]>::last) {
            let message = match frame.open {
                Open::Unit { implied: true, .. } => "this statement is outside any program unit".to_owned(),
                Open::Construct { ends_at: Some(label), .. } => format!("no statement labelled {label} ends this `do`"),
                _ => format!("this `{0}` has no `end {0}`", frame.closer()),
            };
            self.complain(frame.header, message);
            self.pop();
        }
    }

    /// Closes the innermost frames for as long as they are `unwanted`.
    fn abandon_while(&mut self, unwanted: impl Fn(&Frame) -> bool) {
        let count = self.stack.iter().rev().take_while(|frame| unwanted(frame)).count();
        if count > 0 {
            self.abandon_above(self.stack.len() - count);
        }
    }

    /// The innermost wanted frame within the current unit.
    fn find(&self, wanted: impl Fn(&Frame) -> bool) -> Option<usize> {
        let index = self.stack.iter().rposition(|frame| wanted(frame) || frame.unit().is_some())?;
        wanted(&self.stack[index]).then_some(index)
    }

    fn append(&mut self, statement: Statement) {
        if let Some(body) = self.stack.iter_mut().rev().find_map(Frame::body) {
            body.push(statement);
        }
    }

    fn append_declaration(&mut self, declaration: Declaration) {
        let is_directive = matches!(declaration.kind, DeclarationKind::Directive(_));
        let mut frames = self.stack.iter_mut().rev().filter(|frame| !is_directive || frame.unit().is_some());
        if let Some(declarations) = frames.find_map(Frame::declarations) {
            declarations.push(declaration);
        }
    }

    fn open_unit(&mut self, unit: Box<Unit>, range: CookedRange) {
        if matches!(unit.kind, UnitKind::Subroutine | UnitKind::Function | UnitKind::SeparateProcedure) {
            self.abandon_while(|frame| match frame.closer() {
                "interface" | "module" | "submodule" => false,
                _ => frame.unit().is_none() || !frame.after_contains,
            });
            if let Some(host) = self.stack.last_mut().filter(|host| host.unit().is_some() && !host.after_contains) {
                host.after_contains = true;
                self.complain(range, "a `contains` statement must come before this procedure".to_owned());
            }
        } else {
            self.abandon_above(0);
        }
        self.push(Open::Unit { unit, implied: false }, range);
    }

    /// Makes sure that there is a unit to take an ordinary statement.
    fn enter_body(&mut self, range: CookedRange) {
        self.abandon_while(|frame| matches!(frame.open, Open::Definition(_)));
        let kind = match self.stack.last() {
            None => UnitKind::Program,
            Some(frame) if frame.after_contains => {
                self.complain(range, "only procedures may follow `contains`".to_owned());
                UnitKind::Subroutine
            }
            Some(_) => return,
        };
        self.push(Open::Unit { unit: Box::new(Unit::new(kind, range)), implied: true }, range);
    }

    fn contains(&mut self, range: CookedRange) {
        self.abandon_while(|frame| frame.unit().is_none() && (frame.closer() != "type" || frame.after_contains));
        if self.stack.is_empty() {
            self.enter_body(range);
        }
        if self.stack.last_mut().is_some_and(|frame| std::mem::replace(&mut frame.after_contains, true)) {
            self.complain(range, "this unit already has a `contains`".to_owned());
        }
    }

    fn declare(&mut self, declaration: Declaration) {
        let in_type = self.stack.last().is_some_and(|frame| frame.closer() == "type");
        match declaration.kind {
            DeclarationKind::Directive(_) => {}
            DeclarationKind::Unreadable(_) if !self.stack.is_empty() => {}
            DeclarationKind::Entities { .. } if in_type => {}
            _ => self.enter_body(declaration.range),
        }
        self.append_declaration(declaration);
    }

    fn structure(&mut self, definition: Box<TypeDefinition>, entities: Vec<Entity>, range: CookedRange) {
        if entities.is_empty() || self.stack.last().is_none_or(|frame| frame.closer() != "type") {
            self.enter_body(range);
        } else {
            let type_spec = Some(TypeSpec::Derived { name: Some(definition.name.clone()), polymorphic: false }.into());
            let kind = DeclarationKind::Entities { type_spec, attributes: Vec::new(), entities };
            self.append_declaration(Declaration { kind, range });
        }
        self.push(Open::Definition(DeclarationKind::Type(definition)), range);
    }

    fn member(&mut self, member: LineKind, range: CookedRange) {
        match (self.stack.last_mut().map(|frame| &mut frame.open), member) {
            (Some(Open::Definition(DeclarationKind::Type(it))), LineKind::Bindings(more)) => it.bindings.extend(more),
            (Some(Open::Definition(DeclarationKind::Interface(it))), LineKind::Procedures(more)) => {
                it.procedures.extend(more)
            }
            (Some(Open::Definition(DeclarationKind::Enum(it))), LineKind::Enumerators(more)) => it.extend(more),
            (Some(Open::Definition(_)), LineKind::Ignored) => {}
            _ => self.complain(range, "this statement belongs in a type definition or an enumeration".to_owned()),
        }
    }

    fn statement(&mut self, statement: Statement) {
        let (label, range) = (statement.label, statement.range);
        let takes_statements = |frame: &Frame| !frame.after_contains && !matches!(frame.open, Open::Definition(_));
        match statement.kind {
            // Neither is a reason to close a definition or to open a procedure.
            StatementKind::Unreadable(_) if !self.stack.last().is_some_and(takes_statements) => return,
            StatementKind::Directive(_) if !self.stack.last().is_some_and(takes_statements) => {
                return self.append(statement);
            }
            _ => self.enter_body(range),
        }
        if let Some(index) = label.and_then(|label| self.find(|frame| frame.ends_at(label))) {
            self.abandon_above(index + 1);
        }
        self.append(statement);
        self.end = range.end;
        self.end_labelled_loops(label);
    }

    fn end_labelled_loops(&mut self, label: Option<Label>) {
        while self.stack.last().zip(label).is_some_and(|(frame, label)| frame.ends_at(label)) {
            self.pop();
        }
    }

    /// The innermost construct that `closer` would end, once those within it are closed.
    fn divide(&mut self, closer: Closer, range: CookedRange) -> Option<&mut StatementKind> {
        let Some(index) = self.find(|frame| frame.closer() == closer) else {
            self.complain(range, format!("this statement is in no `{closer}` construct"));
            return None;
        };
        self.abandon_above(index + 1);
        self.stack[index].body().map(Vec::shrink_to_fit);
        match &mut self.stack[index].open {
            Open::Construct { statement, .. } => Some(&mut statement.kind),
            _ => None,
        }
    }

    fn arm(&mut self, closer: Closer, arm: Arm) {
        if let Some(StatementKind::If(branches) | StatementKind::Where(branches)) = self.divide(closer, arm.header) {
            branches.arms.reserve_exact(1);
            branches.arms.push(arm);
        }
    }

    fn case(&mut self, case: Case) {
        if let Some(StatementKind::Select(select)) = self.divide("select", case.header) {
            select.cases.push(case);
        }
    }
}
