//! How a kernel uses each variable, and the mapping that its model implies for it.

use fortwarp_sema::hir::{self, Clause, Directive, Expr, LoopKind, Model, Statement, StatementKind};
use fortwarp_sema::{Attributes, ScopeId, ScopeKind, SymbolId, SymbolKind, Type};
use fortwarp_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowerer;
use super::directive::{Motion, residents};
use crate::ops::{Mode, OpKind, Target};
use crate::path::{Holding, Id, Path};

/// How a kernel's body uses one variable.
pub(super) struct Usage {
    pub path: Path,
    pub first: Span,
    pub read_first: bool,
    /// It is used somewhere other than in the bounds of loops, which compilers may work out on the host.
    pub in_body: bool,
    pub written: Option<Span>,
}

/// What the clauses of a kernel and of the loops in it say about its variables.
#[derive(Default)]
pub(super) struct Sharing {
    pub private: FxHashSet<Id>,
    /// Reduced, or otherwise given back, by the construct itself.
    returned: FxHashSet<Id>,
    reduced_inside: FxHashSet<Id>,
    /// Reduced by a `loop` that stands in no other, with the span of that loop.
    reduced_outermost: Vec<(Id, Span)>,
    device_pointers: FxHashSet<Id>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Implied {
    Nothing,
    Firstprivate,
    Copy,
    Present,
    /// By `defaultmap`.
    Mapped(Motion),
    /// A member that must be on the device already, and attached.
    Reached,
    /// CUDA moves nothing by itself.
    Address,
}

/// What `defaultmap` says of the variables of one category.
fn default_map(directive: &Directive, category: &str) -> Option<Implied> {
    let applies = |clause: &&Clause| {
        clause.name == "defaultmap"
            && (clause.modifiers.len() == 1 || clause.has_modifier(category) || clause.has_modifier("all"))
    };
    match directive.clauses.iter().find(applies)?.modifiers.first()?.as_str() {
        "firstprivate" => Some(Implied::Firstprivate),
        "present" => Some(Implied::Present),
        "tofrom" => Some(Implied::Copy),
        kind => Motion::named(kind).map(Implied::Mapped),
    }
}

impl Lowerer<'_> {
    pub(super) fn is_array(&self, path: &Path) -> bool {
        self.symbol_of(path.last().id).is_some_and(|symbol| self.program.declared(symbol).is_array())
    }

    pub(super) fn is_derived(&self, path: &Path) -> bool {
        self.symbol_of(path.last().id)
            .is_some_and(|symbol| matches!(self.program.declared(symbol).ty, Type::Derived(_)))
    }

    fn symbol_of(&self, id: Id) -> Option<SymbolId> {
        id.symbol().or_else(|| self.common_symbols.get(&id).copied())
    }

    pub(super) fn implied(
        &mut self,
        directive: &Directive,
        sharing: &Sharing,
        listed: &FxHashMap<Id, Vec<Path>>,
        usage: &Usage,
    ) -> Implied {
        let (path, root) = (&usage.path, usage.path.root());
        let has = |attributes| path.0.iter().any(|step| step.id.has(self.program, attributes));
        if has(Attributes::DEVICE | Attributes::CONSTANT | Attributes::MANAGED)
            || sharing.device_pointers.contains(&root)
        {
            return Implied::Nothing;
        }
        let covers =
            |own: &Path| path.below(own).is_some_and(|rest| rest.iter().all(|step| step.holding == Holding::Inline));
        if listed.get(&root).into_iter().flatten().any(covers) {
            return Implied::Nothing;
        }
        let default = |word| directive.clause("default").is_some_and(|clause| clause.has_modifier(word));
        // An associate name stands for its selector here, but the compiler sees a variable of its own.
        let is_member = path.0.len() > 1 && self.program.text(usage.first).contains('%');
        let is_derived = self.is_derived(path);
        let is_array = self.is_array(path);
        let category = match path.0[0].holding {
            Holding::Allocatable => "allocatable",
            Holding::Pointer => "pointer",
            Holding::Inline if is_array || is_member || is_derived => "aggregate",
            Holding::Inline => "scalar",
        };
        if let Some(chosen) = default_map(directive, category).filter(|_| usage.in_body && !is_member)
            && !sharing.returned.contains(&root)
            && !self.is_resident(root)
        {
            return chosen;
        }
        if is_array || is_member || is_derived {
            let has_pointer = path.0[1..].iter().any(|step| step.holding == Holding::Pointer);
            let is_required = default("present");
            return match directive.model {
                _ if !usage.in_body => Implied::Copy,
                Model::Cuda if is_array => Implied::Address,
                Model::OpenAcc if is_member && self.program.settings.deep_copy => Implied::Copy,
                Model::OpenAcc if is_member && path.is_indirect_member() => Implied::Reached,
                Model::OpenMp if is_member && has_pointer => Implied::Reached,
                Model::OpenAcc if is_required && is_array => Implied::Present,
                _ => Implied::Copy,
            };
        }
        let is_reduced = sharing.returned.contains(&root);
        let is_shared = match directive.model {
            _ if is_reduced || self.is_resident(root) => true,
            Model::OpenAcc if directive.has_word("kernels") => usage.read_first || !self.is_in_loop_of(usage),
            Model::OpenAcc => {
                self.is_in_data_clause(path)
                    || (sharing.reduced_inside.contains(&root) && usage.read_first)
                    || sharing.reduced_outermost.iter().any(|(id, nest)| *id == root && nest.contains(usage.first))
            }
            Model::OpenMp => path.is_on_heap(),
            Model::Cuda | Model::Stdpar => usage.read_first && usage.written.is_some(),
        };
        if is_shared { Implied::Copy } else { Implied::Firstprivate }
    }

    /// A scalar that a loop of `kernels` sets before it reads it is made private.
    fn is_in_loop_of(&self, usage: &Usage) -> bool {
        let inside_kernel = self.body.path_to(usage.first).into_iter().skip_while(
            |statement| !matches!(&statement.kind, StatementKind::Region(region) if region.directive.is_compute()),
        );
        !self.is_in_data_clause(&usage.path)
            && inside_kernel.into_iter().any(|statement| matches!(statement.kind, StatementKind::Do(_)))
    }

    fn is_in_data_clause(&self, path: &Path) -> bool {
        self.in_data_clauses.iter().any(|listed| listed.contains(path))
    }

    fn is_resident(&mut self, id: Id) -> bool {
        let program = self.program;
        let owner = id.symbol().map(|symbol| symbol.scope).filter(|owner| program.scope(*owner).is_module());
        let mut declares = |module: ScopeId| {
            let found = || residents(program, program.declarative(module)).into_iter().map(|(id, _)| id).collect();
            self.module_residents.entry(module).or_insert_with(found).contains(&id)
        };
        owner.is_some_and(&mut declares) || self.notes.residents.iter().any(|(own, _)| *own == id)
    }

    fn roots(&mut self, arguments: &[Expr]) -> Vec<Id> {
        arguments.iter().filter_map(|argument| Some(self.place_path(argument)?.root())).collect()
    }

    pub(super) fn sharing(&mut self, region: &hir::Region) -> Sharing {
        let (mut inner, mut counters, mut blocks) = (Vec::<&Clause>::new(), Vec::new(), Vec::new());
        let mut note = |statement| {
            let statement: &Statement = statement;
            match &statement.kind {
                StatementKind::Region(region) => inner.extend(&region.directive.clauses),
                StatementKind::Block(block) => blocks.push(block.scope),
                StatementKind::Do(nest) => {
                    counters.extend(nest.counters().iter().map(|counter| counter.index));
                    if let LoopKind::Concurrent { locality, .. } = &nest.kind {
                        inner.extend(locality);
                    }
                }
                _ => {}
            }
        };
        region.body.iter().for_each(|statement| statement.walk(&mut note));
        let program = self.program;
        let constructs = blocks.into_iter().filter(|scope| program.scope(*scope).kind == ScopeKind::Construct);
        let locals = constructs.flat_map(|scope| program.symbols(scope));
        counters.extend(locals.filter(|symbol| !matches!(program.symbol(*symbol).kind, SymbolKind::Alias)));
        let mut sharing = Sharing {
            private: counters.into_iter().map(|symbol| self.symbol_id(symbol)).collect(),
            ..Sharing::default()
        };
        let own = region.directive.clauses.iter().map(|clause| (clause, true));
        for (clause, is_own) in own.chain(inner.into_iter().map(|clause| (clause, false))) {
            let set = match (clause.name.as_str(), is_own) {
                ("private", _) | ("firstprivate", _) => &mut sharing.private,
                ("reduction" | "reduce" | "lastprivate" | "linear", true) => &mut sharing.returned,
                ("reduction", false) => &mut sharing.reduced_inside,
                ("deviceptr" | "is_device_ptr" | "has_device_addr", _) => &mut sharing.device_pointers,
                _ => continue,
            };
            set.extend(self.roots(&clause.arguments));
        }
        for statement in &region.body {
            let StatementKind::Region(nest) = &statement.kind else { continue };
            for clause in nest.directive.clauses.iter().filter(|clause| clause.name == "reduction") {
                let reduced = self.roots(&clause.arguments);
                sharing.reduced_outermost.extend(reduced.into_iter().map(|id| (id, statement.span)));
            }
        }
        sharing
    }

    /// Lowers the body on trial, to see which variables it uses and how.
    pub(super) fn usages(&mut self, region: &hir::Region, sharing: &Sharing, span: Span) -> Vec<Usage> {
        let (start, marks) = (self.position(), self.marks.len());
        let last_mark = self.marks.last().copied();
        self.forget_reads();
        self.kernel_body(region, sharing.private.clone(), span);
        self.marks
            .iter_mut()
            .take(marks)
            .next_back()
            .zip(last_mark)
            .into_iter()
            .for_each(|(own, before)| *own = before);
        self.forget_reads();
        let mut headers = Vec::new();
        for outer in &region.body {
            outer.walk(&mut |inner| {
                headers.extend(if let StatementKind::Do(nest) = &inner.kind { Some(nest.header) } else { None })
            });
        }
        let (mut usages, mut indices) = (Vec::<Usage>::new(), FxHashMap::default());
        let mut note = |path: &Path, span, writes: bool| {
            let index = *indices.entry(path.clone()).or_insert_with(|| {
                usages.push(Usage {
                    path: path.clone(),
                    first: span,
                    read_first: !writes,
                    in_body: false,
                    written: None,
                });
                usages.len() - 1
            });
            let before = headers.partition_point(|header: &Span| header.range.start <= span.range.start);
            usages[index].in_body |= !headers[..before].last().is_some_and(|header| header.contains(span));
            usages[index].written = usages[index].written.or(writes.then_some(span));
        };
        for op in self.truncate(start, marks) {
            match &op.kind {
                OpKind::Access(access) => note(&access.path, op.span, access.mode == Mode::Write),
                OpKind::Point(point) => {
                    if let Target::Known { path, .. } = &point.target {
                        note(path, op.span, false);
                    }
                }
                OpKind::Call(call) => {
                    for (argument, path) in call.arguments.iter().filter_map(|own| Some((own, own.path()?))) {
                        let has = |intent| argument.dummy.has(self.program, intent);
                        note(path, argument.span, has(Attributes::INTENT_OUT) && !has(Attributes::INTENT_IN));
                        note(path, argument.span, has(Attributes::INTENT_OUT));
                    }
                }
                _ => {}
            }
        }
        let is_alias = |usage: &Usage| {
            let kind = usage
                .path
                .root()
                .symbol()
                .map(|symbol| (&self.program.symbol(symbol).kind, self.program.symbol_span(symbol)));
            matches!(kind, Some((SymbolKind::Alias, declared)) if span.contains(declared))
        };
        usages.retain(|usage| !is_alias(usage));
        usages
    }
}
