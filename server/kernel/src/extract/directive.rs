//! Directives inside and on a kernel: loop clauses, privates and reductions.

use fortwarp_sema::Type;
use fortwarp_sema::hir::{self, Association, Clause, Directive, Model};

use super::Extractor;
use super::view::Binding;
use crate::ir::*;

/// The clauses of a loop directive, on their way to its loops.
pub(super) struct Pending<'a> {
    /// Goes to the next loop.
    pub written: Option<Written>,
    /// Go into the innermost of the loops that the directive joins.
    clauses: Vec<&'a Clause>,
    loops_left: usize,
}

impl<'a> Extractor<'a> {
    /// The clauses, without those that `device_type` keeps for other makers' devices.
    fn applying<'d>(&self, directive: &'d Directive) -> Vec<&'d Clause> {
        let mut applies = true;
        let is_kept = |clause: &&Clause| {
            if directive.model == Model::OpenAcc && matches!(&*clause.name, "device_type" | "dtype") {
                let types = self.program.text(clause.span).to_ascii_lowercase();
                applies = ["nvidia", "tesla", "*"].iter().any(|own| types.contains(own));
            }
            applies
        };
        directive.clauses.iter().filter(is_kept).collect()
    }

    pub(super) fn region(&mut self, region: &'a hir::Region) {
        let directive = &region.directive;
        let is_one_update = match &region.body[..] {
            [hir::Statement { kind: hir::StatementKind::Assign(target, _), .. }] => {
                target.rank == 0 && !matches!(target.ty, Type::Derived(_))
            }
            _ => false,
        };
        if directive.association() == Association::Atomic || (directive.name == "critical" && is_one_update) {
            return self.atomic(region);
        }
        if matches!(directive.name.as_str(), "critical" | "ordered") {
            self.refuse(directive.span, format!("`{}` is not supported", directive.name));
        }
        // A last value matters only to what follows inside the kernel.
        let is_inner = directive.span != self.kernel.header;
        let needs_order = |clause: &&Clause| {
            clause.name == "linear" || clause.has_modifier("inscan") || (is_inner && clause.name == "lastprivate")
        };
        if let Some(clause) = directive.clauses.iter().find(needs_order) {
            self.refuse(clause.span, format!("{} is not supported", self.quote(clause.span)));
        }
        self.launch_clauses(directive);
        let outer = (self.in_teams, self.in_threads);
        if directive.model == Model::OpenMp {
            self.in_teams |= directive.has_word("teams");
            self.in_threads |= directive.has_word("parallel");
        }
        if directive.association() == Association::Loop {
            self.loop_directive(directive);
            self.statements(&region.body);
            self.pending = None;
        } else if let Some(level) = self.numbered_level(region) {
            let clauses: Vec<&Clause> = directive.clauses.iter().collect();
            let written = Written {
                directive: Some(directive.span),
                independence: Independence::Declared,
                levels: level,
                reductions: self.reductions(&clauses),
                ..Written::default()
            };
            self.pending = Some(Pending { written: Some(written), clauses, loops_left: 1 });
            self.numbered_loop(region, level);
        } else {
            let clauses: Vec<&Clause> = directive.clauses.iter().collect();
            self.with_clauses(&clauses, |extractor| {
                let reductions = extractor.reductions(&clauses);
                extractor.kernel.reductions.extend(reductions);
                extractor.statements(&region.body);
            });
        }
        (self.in_teams, self.in_threads) = outer;
    }

    fn launch_clauses(&mut self, directive: &'a Directive) {
        for clause in self
            .applying(directive)
            .into_iter()
            .filter(|clause| !clause.has_modifier("static") && !clause.has_modifier("dim"))
        {
            let Some(first) = clause.arguments.first() else { continue };
            match clause.name.as_str() {
                "num_gangs" | "num_teams" | "gang" => {
                    let counts: Option<Vec<Expr>> =
                        clause.arguments.iter().map(|count| self.host_value(count)).collect();
                    self.kernel.launch.grid[0] = counts.and_then(|counts| counts.into_iter().reduce(Expr::times));
                }
                "vector_length" | "vector" | "thread_limit" | "num_threads" => {
                    self.kernel.launch.block[0] = self.host_value(first)
                }
                "num_workers" | "worker" => self.kernel.launch.workers = self.host_value(first),
                "<<<" => {
                    self.kernel.launch.grid = self.axes(first);
                    self.kernel.launch.block =
                        clause.arguments.get(1).map(|block| self.axes(block)).unwrap_or_default();
                }
                _ => {}
            }
        }
    }

    fn axes(&mut self, source: &'a hir::Expr) -> [Option<Expr>; 3] {
        let items = match &source.kind {
            hir::ExprKind::Array(items) => &items[..],
            _ => std::slice::from_ref(source),
        };
        [0, 1, 2].map(|axis| self.host_value(items.get(axis)?))
    }

    fn count(&self, expression: Option<&hir::Expr>) -> Option<usize> {
        usize::try_from(self.program.constant_integer(expression?)?).ok()
    }

    fn loop_directive(&mut self, directive: &'a Directive) {
        let mut written =
            Written { directive: Some(directive.span), independence: Independence::Declared, ..Written::default() };
        let collapse = self.applying(directive).into_iter().rfind(|clause| clause.name == "collapse");
        written.collapse = self.count(collapse.and_then(|clause| clause.arguments.first())).unwrap_or(0);
        match directive.model {
            Model::OpenAcc => self.openacc_loop(directive, &mut written),
            Model::OpenMp => self.openmp_loop(directive, &mut written),
            Model::Cuda => {
                written.levels = Levels::GANG | Levels::VECTOR;
                written.collapse =
                    self.count(directive.argument.as_ref().and_then(|count| count.arguments.first())).unwrap_or(1);
            }
            Model::Stdpar => {}
        }
        let mut clauses: Vec<&Clause> = directive.clauses.iter().collect();
        written.reductions = self.reductions(&clauses);
        // Directives stacked on one loop add up, as `distribute` and `parallel do` do.
        if let Some(Pending { written: Some(outer), clauses: outer_clauses, .. }) = self.pending.take() {
            written.levels |= outer.levels;
            written.collapse = written.collapse.max(outer.collapse);
            written.reductions.extend(outer.reductions);
            clauses.extend(outer_clauses);
        }
        self.pending = Some(Pending { loops_left: written.collapse.max(1), written: Some(written), clauses });
    }

    fn openacc_loop(&mut self, directive: &Directive, written: &mut Written) {
        let clauses = self.applying(directive);
        let clause = |name: &str| clauses.iter().rfind(|clause| clause.name == name);
        let has = |name: &str| clause(name).is_some();
        for (name, level) in [("gang", Levels::GANG), ("worker", Levels::WORKER), ("vector", Levels::VECTOR)] {
            written.levels.set(level, has(name));
        }
        let in_kernels = self.kernel.form == Form::Kernels && self.frames.len() == 1;
        if has("seq") {
            written.independence = Independence::Sequential;
        } else if has("auto") || (in_kernels && !has("independent")) {
            written.independence = Independence::Auto;
        }
        if let Some(tile) = clause("tile") {
            let default = |position: usize| if position == 0 { 32 } else { 4 };
            let size =
                |(position, size)| self.count(Some(size)).map_or(default(position), |size| size.clamp(1, 1024) as u32);
            written.tile = tile.arguments.iter().enumerate().map(size).collect();
            written.collapse = written.tile.len();
        }
    }

    fn openmp_loop(&mut self, directive: &Directive, written: &mut Written) {
        let is_bound = |word| directive.clause("bind").is_some_and(|bind| bind.has_modifier(word));
        written.levels.set(Levels::GANG, directive.has_word("distribute"));
        let has_threads = directive.has_word("do")
            || (directive.has_word("simd") && !self.in_threads && !directive.has_word("taskloop"));
        written.levels.set(Levels::VECTOR, has_threads);
        if is_bound("thread") || (written.levels.is_empty() && !directive.has_word("loop")) {
            written.independence = Independence::Sequential;
        } else if directive.has_word("loop")
            && !is_bound("teams")
            && (is_bound("parallel") || self.in_threads || !self.in_teams)
        {
            written.levels = Levels::VECTOR;
        }
    }

    /// Gives the locality of a `do concurrent` to its loops, with any directive's clauses.
    pub(super) fn add_locality(&mut self, locality: &'a [Clause], depth: usize) {
        let mut pending = self.pending.take().unwrap_or(Pending { written: None, clauses: Vec::new(), loops_left: 1 });
        let clauses: Vec<&Clause> = locality.iter().collect();
        pending.written.get_or_insert_default().reductions.extend(self.reductions(&clauses));
        pending.clauses.extend(clauses);
        pending.loops_left = pending.loops_left.max(depth);
        self.pending = Some(pending);
    }

    /// The clauses that the loop being entered must apply: none until the innermost of a collapsed nest.
    pub(super) fn take_innermost_clauses(&mut self) -> Vec<&'a Clause> {
        let Some(pending) = &mut self.pending else { return Vec::new() };
        pending.loops_left = pending.loops_left.saturating_sub(1);
        self.pending.take_if(|pending| pending.loops_left == 0).map(|pending| pending.clauses).unwrap_or_default()
    }

    fn reductions(&mut self, clauses: &[&'a Clause]) -> Vec<Reduction> {
        let mut reductions = Vec::new();
        for clause in clauses.iter().filter(|clause| matches!(clause.name.as_str(), "reduction" | "reduce")) {
            let Some(operator) = clause.modifiers.iter().find_map(|modifier| Operator::parse(modifier)) else {
                self.refuse(clause.span, format!("the operator of {} is not supported", self.quote(clause.span)));
                continue;
            };
            for item in &clause.arguments {
                let Some(view) = item.designator().and_then(|designator| self.view(&designator.parts, item.span))
                else {
                    continue;
                };
                reductions.push(Reduction { operator, variable: self.leaf(view.root, &view.members) });
            }
        }
        reductions
    }

    /// Runs `build` with the variables of `private` and `firstprivate` clauses replaced by copies.
    pub(super) fn with_clauses(&mut self, clauses: &[&'a Clause], build: impl FnOnce(&mut Self)) {
        let (mut outer, reduced) = (Vec::new(), self.reduced_arrays.len());
        for clause in clauses.iter().filter(|clause| matches!(clause.name.as_str(), "private" | "firstprivate")) {
            let is_copied = clause.name == "firstprivate";
            for part in clause.arguments.iter().filter_map(|item| Some(item.designator()?.root())) {
                // A scalar that is assigned gets its own copy anyway, and a copy of anything else only hides its value.
                let is_each_iteration = self.program.text(clause.span).to_ascii_lowercase().starts_with("local_init");
                let is_own = is_each_iteration || self.program.declared(part.symbol).is_array();
                let needs_no_copy = is_copied && !(self.modified.contains(&part.symbol) && is_own);
                if needs_no_copy
                    || self.is_running_index(part)
                    || self.pointers.repointed.contains(&part.symbol)
                    || self.program.declared(part.symbol).ty == Type::Unknown
                {
                    self.kernel.firstprivate.extend(is_copied.then_some(part.symbol));
                    continue;
                }
                outer.push((part.symbol, self.bindings.get(&part.symbol).cloned()));
                let Binding::View(original) = self.binding(part) else { continue };
                let kind = if is_copied { LocalKind::Declared } else { LocalKind::Private(part.symbol) };
                let copy = self.declare(part.symbol, kind, Some(&original));
                if is_copied {
                    self.copy(copy, original);
                }
            }
        }
        let reductions = self.reductions(clauses);
        self.reduced_arrays.extend(
            reductions.iter().map(|reduction| reduction.variable).filter(|variable| self.kernel[*variable].is_array()),
        );
        build(self);
        self.reduced_arrays.truncate(reduced);
        outer.into_iter().rev().for_each(|(symbol, binding)| self.restore(symbol, binding));
    }

    fn is_running_index(&self, part: &hir::Part) -> bool {
        let Some(Binding::View(view)) = self.bindings.get(&part.symbol) else { return false };
        self.leaves.get(&(view.root, Vec::new())).is_some_and(|variable| self.indices.contains(variable))
    }
}
