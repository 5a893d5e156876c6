//! Translates a compute region, a CUDA kernel or a plain loop into the loop IR.
//!
//! Translation never stops: what it cannot do is recorded as a refusal, so that the mapping is still known.

mod array;
mod assignment;
mod atomic;
mod call;
mod definitions;
mod device;
mod directive;
mod effects;
mod expression;
mod intrinsic;
mod loops;
mod pointer;
mod runtime;
mod search;
mod statement;
mod variable;
mod view;

use fortwarp_sema::hir::{self, Label, Model};
use fortwarp_sema::{Program, ScopeId, SymbolId};
use fortwarp_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::Subject;
use crate::ir::*;
pub(crate) use call::is_retyped;
pub(crate) use effects::repointed_in;
pub(crate) use pointer::cray_pairs;
pub(crate) use variable::machine_type;
use variable::{Object, Root};
use view::Binding;

/// Inlining stops here.
const MAX_STATEMENTS: usize = 200_000;
/// A loop with no directive may be one that runs the whole program, and is asked about on every hover.
const MAX_HOST_STATEMENTS: usize = 20_000;

pub fn extract<'a>(program: &'a Program, subject: Subject<'a>) -> Kernel {
    let procedure = subject.procedure();
    let directive = subject.region().map(|region| &region.directive).filter(|directive| directive.is_compute());
    let (model, form) = match (subject, directive) {
        (Subject::Global(_), _) => (Some(Model::Cuda), Form::Global),
        (Subject::Routine(_), _) => (Some(model_of_routine(program, procedure)), Form::Parallel),
        (_, Some(directive)) if directive.has_word("kernels") => (Some(directive.model), Form::Kernels),
        (_, Some(directive)) if directive.has_word("serial") => (Some(directive.model), Form::Serial),
        (_, Some(directive)) => (Some(directive.model), Form::Parallel),
        (_, None) => (None, Form::Kernels),
    };
    let kernel = Kernel {
        procedure,
        model,
        form,
        span: subject.span(program),
        header: subject.header(program),
        variables: Vec::new(),
        body: Vec::new(),
        launch: WrittenLaunch::default(),
        reductions: Vec::new(),
        firstprivate: Vec::new(),
        conforming: Vec::new(),
        refusals: Vec::new(),
        unseen_writes: Vec::new(),
        notes: Vec::new(),
        callees: Vec::new(),
        counts_threads: false,
        replaced: Vec::new(),
    };
    let mut extractor = Extractor::new(program, kernel);
    match subject {
        Subject::Statement(_, statement) => {
            extractor.share_enclosing_data(statement.span);
            let body = std::slice::from_ref(statement);
            extractor.modified = effects::modified_in(program, body);
            extractor.pointers.repointed = repointed_in(body);
            extractor.find_labels(body);
            extractor.statements(body);
        }
        Subject::Global(_) | Subject::Routine(_) => extractor.own_procedure(),
    }
    extractor.finish()
}

/// The model of a routine's own directives.
fn model_of_routine(program: &Program, procedure: ScopeId) -> Model {
    let mut model = None;
    program.body(procedure).walk(&mut |statement| {
        if let hir::StatementKind::Region(region) = &statement.kind {
            model.get_or_insert(region.directive.model);
        }
    });
    model.unwrap_or(Model::OpenAcc)
}

struct Extractor<'a> {
    program: &'a Program,
    kernel: Kernel,
    /// The statement list being built.
    output: Vec<Statement>,
    /// The Fortran statement being translated.
    span: Span,
    statement_count: usize,
    next_id: u32,
    /// Names that no longer mean the variable outside the kernel.
    bindings: FxHashMap<SymbolId, Binding>,
    objects: Vec<Object>,
    leaves: FxHashMap<(Root, Vec<SymbolId>), VariableId>,
    /// Of the structures that were copied or initialised, at any depth.
    members_visited: usize,
    shapes: FxHashMap<(Root, Vec<SymbolId>), Vec<Dimension>>,
    /// The scalars that data clauses make shared.
    mapped: Vec<SymbolId>,
    /// The counted loops around the statement being translated.
    loops: Vec<LoopId>,
    indices: Vec<VariableId>,
    pointers: pointer::Pointers,
    /// The variables that the kernel or its callees may assign.
    modified: FxHashSet<SymbolId>,
    frames: Vec<Frame>,
    /// The kernel is a whole procedure, so it may `return`.
    is_own_procedure: bool,
    /// A directive's loop clauses, waiting for its loop.
    pending: Option<directive::Pending<'a>>,
    /// The OpenMP constructs around the statement being translated.
    in_teams: bool,
    in_threads: bool,
    /// The loops that stand for teams and threads which share out their work by number.
    team_loop: Option<runtime::Numbered>,
    thread_loop: Option<runtime::Numbered>,
    /// Arrays under a `reduction` clause, whose updates are made atomic.
    reduced_arrays: Vec<VariableId>,
    /// The array that the current assignment writes.
    assigned: Option<VariableId>,
    /// Above 0 while translating what the host evaluates, where a failure is no refusal.
    tentative: u32,
    has_failed: bool,
}

/// One procedure being translated.
struct Frame {
    procedure: ScopeId,
    allowed: Levels,
    /// Where `return` goes, once one has needed it.
    end: Option<LoopId>,
    labels: FxHashMap<Label, LoopId>,
    constructs: Vec<Construct>,
}

/// A construct that `exit` or `cycle` may name.
struct Construct {
    name: Option<SmolStr>,
    id: LoopId,
    is_loop: bool,
    is_left: bool,
}

impl Frame {
    fn new(procedure: ScopeId, allowed: Levels) -> Self {
        Self { procedure, allowed, end: None, labels: FxHashMap::default(), constructs: Vec::new() }
    }
}

impl<'a> Extractor<'a> {
    fn new(program: &'a Program, kernel: Kernel) -> Self {
        Self {
            program,
            span: kernel.header,
            frames: vec![Frame::new(kernel.procedure, Levels::all())],
            kernel,
            output: Vec::new(),
            statement_count: 0,
            next_id: 0,
            bindings: FxHashMap::default(),
            objects: Vec::new(),
            leaves: FxHashMap::default(),
            members_visited: 0,
            shapes: FxHashMap::default(),
            mapped: Vec::new(),
            loops: Vec::new(),
            indices: Vec::new(),
            pointers: pointer::Pointers::default(),
            modified: FxHashSet::default(),
            is_own_procedure: false,
            pending: None,
            in_teams: false,
            in_threads: false,
            team_loop: None,
            thread_loop: None,
            reduced_arrays: Vec::new(),
            assigned: None,
            tentative: 0,
            has_failed: false,
        }
    }

    fn finish(mut self) -> Kernel {
        self.define_inputs();
        if !self.kernel.refusals.is_empty() {
            let may_change = |(_, variable): &(VariableId, &Variable)| {
                variable.is_local() || variable.path().is_some_and(|path| self.modified.contains(&path[0]))
            };
            self.kernel.unseen_writes = self.kernel.variables().filter(may_change).map(|(id, _)| id).collect();
        }
        self.kernel.body = self.output;
        self.kernel
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the kernel's own frame stays")
    }

    fn fresh_id(&mut self) -> LoopId {
        self.next_id += 1;
        LoopId(self.next_id - 1)
    }

    fn emit(&mut self, kind: StatementKind) {
        self.statement_count += 1;
        self.output.push(Statement { kind, span: self.span });
    }

    fn assign(&mut self, target: Reference, value: Expr) {
        let value = value.to(self.kernel.type_at(&target));
        if self.reduced_arrays.contains(&target.variable) {
            self.atomic_update(target, value);
        } else {
            self.emit(StatementKind::Assign(target, value));
        }
    }

    /// Collects the statements that `build` emits.
    fn nested(&mut self, build: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let (outer, span) = (std::mem::take(&mut self.output), self.span);
        build(self);
        self.span = span;
        std::mem::replace(&mut self.output, outer)
    }

    /// Records why the kernel cannot be measured.
    fn refuse(&mut self, span: Span, reason: impl Into<String>) {
        self.has_failed = true;
        if self.tentative == 0 {
            let refusal = Refusal { span, reason: reason.into() };
            // Repeats lie close together, and searching all would be quadratic.
            if !self.kernel.refusals.iter().rev().take(64).any(|earlier| *earlier == refusal) {
                self.kernel.refusals.push(refusal);
            }
            self.emit(StatementKind::Unknown);
        }
    }

    /// Refuses, and gives a value to go on with.
    fn refused_value(&mut self, span: Span, reason: impl Into<String>) -> Expr {
        self.refuse(span, reason);
        Expr::UNKNOWN
    }

    fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if self.tentative == 0 && !self.kernel.notes.contains(&note) {
            self.kernel.notes.push(note);
        }
    }

    /// An expression as the host would evaluate it before the launch, if that needs no statements.
    fn host_value(&mut self, expression: &'a hir::Expr) -> Option<Expr> {
        let (bindings, had_failed) =
            (std::mem::take(&mut self.bindings), std::mem::replace(&mut self.has_failed, false));
        let mut has_call = false;
        expression.walk(&mut |inner| has_call |= matches!(inner.kind, hir::ExprKind::Call(_)));
        let mut value = None;
        self.tentative += 1;
        let statements = self.nested(|extractor| value = (!has_call).then(|| extractor.scalar(expression)));
        self.tentative -= 1;
        self.bindings = bindings;
        let has_failed = std::mem::replace(&mut self.has_failed, had_failed);
        value.filter(|_| statements.is_empty() && !has_failed)
    }

    /// A short quotation of the source, for a message.
    fn quote(&self, span: Span) -> String {
        let text = self.program.text(span).lines().next().unwrap_or_default().trim();
        match text.char_indices().nth(48) {
            Some((end, _)) => format!("`{}...`", &text[..end]),
            None => format!("`{text}`"),
        }
    }
}
