//! Which loops are declared parallel, and which variables their iterations share under each model's rules.

use fortwarp_kernel::ir::{Independence, Levels, LocalKind, Loop, LoopOrigin, Origin, VariableId, outer_loops};
use fortwarp_kernel::schedule::Reason;
use fortwarp_sema::Program;
use fortwarp_sema::hir::{self, Association, Clause, Directive, LoopKind, Model, StatementKind};
use fortwarp_source::{CookedRange, Span};

use super::Analysed;
use crate::bodies::as_region;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Private,
    /// A scalar that the compiler makes private if it is written before it is read.
    Inferred,
    Shared,
}

/// A loop that a directive or `do concurrent` declares parallel.
pub struct Declared<'a> {
    program: &'a Program,
    analysed: &'a Analysed,
    pub nest: &'a Loop,
    /// The loop that has the directive.
    pub head: &'a Loop,
    /// How many loops further in than `head` it is.
    pub depth: usize,
    /// The levels at which its iterations run at once. Empty if it is predicted to lie between two levels.
    pub levels: Levels,
    pub model: Model,
    /// All around it, outermost first.
    pub directives: Vec<&'a Directive>,
    /// The locality of `do concurrent`, or the clauses of the loop's own directives.
    own_clauses: Vec<&'a Clause>,
}

pub fn names(clause: &Clause, name: &str) -> bool {
    item(clause, name).is_some()
}

/// The item of a clause that names a variable, or a structure that holds it.
pub fn item<'c>(clause: &'c Clause, name: &str) -> Option<&'c hir::Expr> {
    let root = name.split('%').next().unwrap_or(name);
    clause.arguments.iter().find(|item| item.designator().is_some_and(|designator| designator.root().name == root))
}

fn privatizes(clause: &Clause, name: &str) -> bool {
    match clause.name.as_str() {
        "private" | "firstprivate" | "lastprivate" | "linear" | "reduction" | "in_reduction" => names(clause, name),
        "default" => clause.has_modifier("private") || clause.has_modifier("firstprivate"),
        _ => false,
    }
}

impl<'a> Declared<'a> {
    /// Outer loops first.
    pub fn all(program: &'a Program, analysed: &'a Analysed) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        let is_declared = |nest: &&Loop| nest.written.independence == Independence::Declared && analysed.owns(nest);
        for head in analysed.kernel.loops().into_iter().filter(is_declared) {
            let only_inner = |nest: &&'a Loop| match outer_loops(&nest.body)[..] {
                [only] => Some(only),
                _ => None,
            };
            let members = std::iter::successors(Some(head), only_inner).take(head.written.collapse.max(1));
            for (depth, nest) in members.enumerate() {
                if !all.iter().any(|earlier| earlier.nest.id == nest.id) {
                    all.extend(Self::new(program, analysed, nest, head, depth));
                }
            }
        }
        all
    }

    fn new(program: &'a Program, analysed: &'a Analysed, nest: &'a Loop, head: &'a Loop, depth: usize) -> Option<Self> {
        let (kernel, role) = (&analysed.kernel, analysed.schedule.loops.get(&head.id)?);
        matches!(role.reason, None | Some(Reason::BetweenLevels)).then_some(())?;
        let path = program.body(kernel.procedure).path_to(head.header);
        let (statement, around) = path.split_last()?;
        let StatementKind::Do(source) = &statement.kind else { return None };
        let own = around.iter().rev().map_while(|outer| as_region(outer)).map(|region| &region.directive);
        let own = own.take_while(|directive| directive.association() == Association::Loop);
        let mut own_clauses: Vec<&Clause> = own.flat_map(|directive| &directive.clauses).collect();
        if let LoopKind::Concurrent { locality, is_forall, .. } = &source.kind {
            (!is_forall).then_some(())?;
            own_clauses.extend(locality);
        }
        own_clauses.iter().all(|clause| clause.name != "ordered").then_some(())?;
        let mut levels = role.levels;
        if kernel.has_one_gang() && kernel.model != Some(Model::Cuda) {
            levels -= Levels::GANG;
        }
        if has_lock(statement) {
            levels &= Levels::GANG;
        }
        (levels.is_empty() == role.levels.is_empty()).then_some(())?;
        let directives = analysed.directives_around(program, head.header);
        Some(Self { program, analysed, nest, head, depth, levels, model: kernel.model?, directives, own_clauses })
    }

    /// The loop's own directive, which `do concurrent` need not have.
    pub fn directive(&self) -> Option<&'a Directive> {
        let written = self.head.written.directive?;
        self.directives.iter().copied().find(|directive| directive.span == written && directive.model != Model::Stdpar)
    }

    /// Only SIMD lanes run it, and they keep their temporaries in registers.
    pub fn is_simd(&self) -> bool {
        self.directive().is_some_and(|own| matches!(own.name.as_str(), "simd" | "target simd"))
    }

    /// The `shared` clause that names a variable, and how many it names.
    pub fn listed_shared(&self, name: &str) -> Option<(Span, usize)> {
        let clause = self.own_clauses.iter().find(|clause| clause.name == "shared" && names(clause, name))?;
        let end = clause.span.range.end + u32::from(!self.program.text(clause.span).ends_with(')'));
        Some((Span { range: CookedRange::new(clause.span.range.start, end), ..clause.span }, clause.arguments.len()))
    }

    pub fn sharing(&self, variable: VariableId) -> Sharing {
        let (kernel, own) = (&self.analysed.kernel, &self.analysed.kernel[variable]);
        let is_index = || {
            self.analysed.nests().any(|nest| nest.origin != LoopOrigin::Array && kernel[nest.index].name == own.name)
        };
        match own.origin {
            Origin::Local { kind: LocalKind::Temporary, .. } => Sharing::Private,
            _ if !own.is_array() && is_index() => Sharing::Private,
            _ if self.model == Model::OpenMp && self.directive().is_some() => self.in_openmp(variable),
            _ if self.own_clauses.iter().any(|clause| privatizes(clause, &own.name)) => Sharing::Private,
            _ => self.in_openacc(variable),
        }
    }

    /// `!$cuf kernel do` and `do concurrent` treat their scalars as OpenACC does.
    fn in_openacc(&self, variable: VariableId) -> Sharing {
        let own = &self.analysed.kernel[variable];
        let role = self.analysed.schedule.loops[&self.head.id];
        let is_outermost = self.directives.iter().filter(|outer| outer.association() == Association::Loop).count() <= 1;
        let region_reduces = self.analysed.kernel.reductions.iter().any(|reduction| reduction.variable == variable);
        let is_said_shared = self.listed_shared(&own.name).is_some();
        // Where the levels are left open, the compiler can keep a gang's own array from its lanes.
        let has_lanes =
            self.levels.intersects(Levels::GANG.below()) && (role.is_written || !self.levels.contains(Levels::GANG));
        match () {
            _ if region_reduces && is_outermost => Sharing::Private,
            _ if own.is_array() && own.is_local() && !has_lanes && !self.levels.is_empty() => Sharing::Private,
            _ if own.is_array() || is_said_shared => Sharing::Shared,
            _ if own.is_shared && !own.is_local() && self.directive().is_some() => Sharing::Shared,
            _ => Sharing::Inferred,
        }
    }

    /// A variable is private only if each team or thread that shares the loop has made a copy.
    fn in_openmp(&self, variable: VariableId) -> Sharing {
        let (own, last) = (&self.analysed.kernel[variable], self.directives.len() - 1);
        let directive = self.directives[last];
        let innermost = |word| self.directives.iter().rposition(|outer| outer.has_word(word));
        let is_nested = directive.name == "loop"
            && self.directives[..last].last().is_some_and(|outer| outer.association() == Association::Loop);
        let starter = match () {
            _ if is_nested || self.is_simd() => Some(last),
            _ if directive.has_word("do") => innermost("parallel"),
            _ => innermost("parallel").max(innermost("teams")),
        };
        let Some(starter) = starter else {
            // An orphaned loop is run by threads that each called the procedure, and so have their own variables.
            let is_listed = self.own_clauses.iter().any(|clause| privatizes(clause, &own.name));
            return if own.is_array() && !own.is_local() && !is_listed { Sharing::Shared } else { Sharing::Private };
        };
        let is_copied_from = |start: usize, is_team: bool| {
            let copies = |outer: &&Directive| {
                let is_for_threads = is_team && outer.has_word("distribute") && !outer.has_word("teams");
                outer
                    .clauses
                    .iter()
                    .any(|clause| privatizes(clause, &own.name) && !(is_for_threads && clause.name == "reduction"))
            };
            self.directives[start..].iter().any(copies) || self.is_declared_after(variable, self.directives[start])
        };
        let teams =
            innermost("teams").filter(|_| directive.has_word("distribute") && self.levels.contains(Levels::GANG));
        match () {
            _ if is_copied_from(starter, false) && teams.is_none_or(|teams| is_copied_from(teams, true)) => {
                Sharing::Private
            }
            _ if !own.is_array() && (self.is_simd() || (is_nested && is_copied_from(0, false))) => Sharing::Inferred,
            _ => Sharing::Shared,
        }
    }

    /// Whether it belongs to a `block` inside a directive's region.
    fn is_declared_after(&self, variable: VariableId, directive: &Directive) -> bool {
        let (own, header) = (&self.analysed.kernel[variable], self.nest.header);
        let scope = self.program.file(header.file).scope_at(header.range.start).filter(|_| own.is_local());
        let symbol = scope.and_then(|scope| self.program.lookup(scope, own.root_name()));
        symbol.is_some_and(|symbol| {
            symbol.scope.file == header.file
                && self.program.scope(symbol.scope).range.start > directive.span.range.start
        })
    }
}

/// A `critical` section or a lock keeps the threads of one team apart, but not the teams.
fn has_lock(nest: &hir::Statement) -> bool {
    let mut found = false;
    nest.walk(&mut |statement| {
        found |= as_region(statement).is_some_and(|region| region.directive.name == "critical");
        statement.for_each_own_call(&mut |call| found |= call.name.starts_with("omp_") && call.name.ends_with("_lock"));
    });
    found
}
