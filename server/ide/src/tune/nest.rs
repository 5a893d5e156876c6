//! The tight nests of a kernel, each loop with its source, its directive and what its dependences allow.

use fortwarp_kernel::dependence::Verdict;
use fortwarp_kernel::ir::{Expr, Independence, Loop, LoopOrigin, Origin, VariableId, loops_in, written_in};
use fortwarp_sema::hir::{self, Association, Directive, Region, StatementKind};
use fortwarp_source::Span;

use super::Site;
use crate::walk::directive_around;

/// These tie a directive to its loops or to its words.
const BINDING: &[&str] = &["device_type", "lastprivate", "linear", "ordered", "safelen"];

/// A `do` loop of the kernel's own text.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub ir: &'a Loop,
    /// The loop with its directive.
    pub statement: &'a hir::Statement,
    pub source: &'a hir::Loop,
    pub region: Option<&'a Region>,
}

impl<'a> Member<'a> {
    pub fn directive(&self) -> Option<&'a Directive> {
        self.region.map(|region| &region.directive)
    }

    pub fn is_bound(&self) -> bool {
        self.directive().is_some_and(|directive| BINDING.iter().any(|name| directive.has_clause(name)))
    }

    pub fn is_whole_body_of(&self, outer: &hir::Loop) -> bool {
        matches!(without_continue(&outer.body)[..], [only] if only.span == self.statement.span)
    }
}

pub fn without_continue(body: &[hir::Statement]) -> Vec<&hir::Statement> {
    body.iter().filter(|statement| !matches!(statement.kind, StatementKind::Continue)).collect()
}

fn loop_region(statement: &hir::Statement) -> Option<&Region> {
    match &statement.kind {
        StatementKind::Region(region) if region.directive.association() == Association::Loop => Some(region),
        _ => None,
    }
}

impl<'a> Site<'a> {
    /// `None` for a loop of a callee or of array syntax, and for one under stacked directives.
    pub fn member(self, ir: &'a Loop) -> Option<Member<'a>> {
        let kernel = &self.plan.kernel;
        if ir.origin != LoopOrigin::Do || !kernel.span.contains(ir.header) {
            return None;
        }
        let path = self.snapshot.program().body(kernel.procedure).path_to(ir.header);
        let (own, outer) = path.split_last()?;
        let StatementKind::Do(source) = &own.kind else { return None };
        let governing: Vec<_> = outer.iter().rev().take_while(|outer| loop_region(outer).is_some()).collect();
        let statement = governing.first().map_or(*own, |outer| **outer);
        (governing.len() < 2).then(|| Member { ir, statement, source, region: loop_region(statement) })
    }

    /// The parallel loops that lie in no other.
    pub fn heads(self) -> Vec<&'a Loop> {
        let groups = self.plan.schedule.groups_in(&self.plan.kernel.body);
        let is_inside = |id| groups.iter().any(|(outer, _)| loops_in(&outer.body).iter().any(|inner| inner.id == id));
        groups.iter().map(|(head, _)| *head).filter(|head| !is_inside(head.id)).collect()
    }

    /// The loops from `head` inwards that may share one space of iterations.
    pub fn collapsible(self, head: &'a Loop) -> Vec<Member<'a>> {
        let changed = written_in(&head.body);
        let is_steady =
            |bound: &&Expr| !bound.reads(head.index) && !bound.any_load(&|load| changed.contains(&load.variable));
        let mut members: Vec<Member> = Vec::new();
        for inner in head.tight_nest() {
            let Some(member) = self.member(inner).filter(|_| self.may_be_parallel(inner)) else { break };
            let reduces_with_head =
                self.plan.schedule.dependences[&inner.id].reductions.iter().chain(&inner.written.reductions).all(
                    |own| {
                        head.written.reductions.contains(own)
                            || self.plan.schedule.dependences[&head.id].reductions.contains(own)
                    },
                );
            if !members.last().is_none_or(|outer| {
                member.is_whole_body_of(outer.source) && inner.bounds().iter().all(is_steady) && reduces_with_head
            }) {
                break;
            }
            members.push(member);
        }
        members
    }

    /// Where the analysis cannot tell, a directive's word is taken; but not for work space, which may be safe only at
    /// the level that the loop has now.
    pub fn may_be_parallel(self, nest: &Loop) -> bool {
        let (kernel, dependences) = (&self.plan.kernel, &self.plan.schedule.dependences[&nest.id]);
        let is_reduced = |id: VariableId| {
            let mut outer = kernel.loops().into_iter().filter(|outer| outer.tight_nest().any(|own| own.id == nest.id));
            outer.any(|outer| outer.written.reductions.iter().any(|reduction| reduction.variable == id))
        };
        let is_vouched_for = self.plan.schedule.group_of(nest.id).is_some_and(|group| {
            kernel
                .loops()
                .iter()
                .any(|own| group.loops.contains(&own.id) && own.written.independence == Independence::Declared)
        });
        let is_excused = |obstacle: &fortwarp_kernel::dependence::Obstacle| match obstacle.variable() {
            Some(id) => is_vouched_for && (is_reduced(id) || (!obstacle.is_proven() && !kernel[id].is_local())),
            None => false,
        };
        (dependences.verdict() == Verdict::Independent || dependences.obstacles.iter().all(is_excused))
            && dependences.temporaries.iter().all(|id| self.clause_name(*id).is_some())
    }

    /// How a clause names a variable; `None` for a member, which no clause can make private.
    pub fn clause_name(self, id: VariableId) -> Option<&'a str> {
        let variable = &self.plan.kernel[id];
        (!matches!(&variable.origin, Origin::Input(path) if path.len() > 1)).then_some(&variable.name)
    }

    /// Whether a loop has no name and no label, so that its lines may be repeated or dropped.
    pub fn is_plain(self, member: &Member) -> bool {
        let header = self.snapshot.program().text(member.source.header).to_lowercase();
        (member.source.name.is_none() && member.statement.label.is_none())
            && header.strip_prefix("do").is_some_and(|rest| rest.trim_start().starts_with(char::is_alphabetic))
    }

    /// The name of a directive, as written.
    pub fn words_of(self, within: Span) -> Option<Span> {
        let words = &directive_around(self.snapshot.source(within.file)?.ast(), within.range)?.words;
        Some(Span { range: words.first()?.range.cover(words.last()?.range), ..within })
    }

    pub fn index(self, nest: &Loop) -> &'a str {
        &self.plan.kernel[nest.index].name
    }

    /// `k, j, i`
    pub fn indices(self, members: &[Member]) -> String {
        members.iter().map(|own| self.index(own.ir)).collect::<Vec<_>>().join(", ")
    }

    /// Says which nest is meant, if the kernel has several.
    pub fn about(self, head: &Loop, description: String) -> String {
        let heads = self.heads();
        match heads.iter().position(|own| own.id == head.id).filter(|_| heads.len() > 1) {
            Some(position) => format!("{description} in nest {}", position + 1),
            None => description,
        }
    }
}
