//! A layout as changes to the directives of each model.

use std::collections::BTreeSet;

use fortwarp_kernel::dependence::Verdict;
use fortwarp_kernel::ir::{Form, Levels, LocalKind, Origin, loops_in};
use fortwarp_sema::hir::{Directive, Expr, Model, Region};
use fortwarp_source::Span;
use fortwarp_syntax::ast::Sentinel;

use super::{Lanes, Layout};
use crate::edit::{Code, Writer};
use crate::tune::Site;
use crate::tune::launch::set_chevrons;
use crate::tune::nest::Member;

/// The clauses that a layout decides.
const SCHEDULING: &[&str] = &["gang", "worker", "vector", "seq", "auto", "collapse", "tile"];
/// The other clauses that an inner directive may have, if it is to go.
const DISPENSABLE: &[&str] =
    &["independent", "private", "reduction", "bind", "shared", "default", "order", "schedule", "simdlen"];
const OF_THREADS: &[&str] = &["num_threads", "schedule", "simdlen", "proc_bind", "if"];

pub fn tile_clause(sizes: &[u32]) -> String {
    format!("tile({})", sizes.iter().map(u32::to_string).collect::<Vec<_>>().join(","))
}

fn collapse(depth: usize) -> Option<String> {
    (depth > 1).then(|| format!("collapse({depth})"))
}

fn listed(name: &str, items: &[String]) -> Option<String> {
    (!items.is_empty()).then(|| format!("{name}({})", items.join(", ")))
}

pub fn layout<'a>(site: Site<'a>, writer: &mut Writer<'a>, nest: &[Member<'a>], layout: &Layout<'a>) -> Option<()> {
    if nest.iter().any(Member::is_bound) {
        return None;
    }
    let model = site.plan.kernel.model?;
    if model == Model::Cuda {
        let directive = nest[0].directive()?;
        let words = site.words_of(directive.span)?;
        let name = directive
            .argument
            .as_ref()
            .map_or(words, |count| Span { range: words.range.cover(count.span.range), ..words });
        writer.replace_words(name, &format!("kernel do({})", layout.depth))?;
        return set_chevrons(site, writer, directive, "*", Some("*"));
    }
    let mut rewriter = Rewriter { site, writer, model, nest, for_head: Vec::new() };
    let groups = if let Lanes::Inner(groups) = &layout.lanes { &groups[..] } else { &[] };
    for (position, member) in nest.iter().enumerate().skip(1) {
        match groups.iter().find_map(|group| group.iter().position(|own| own.ir.id == member.ir.id)) {
            Some(0) => {}
            Some(_) => rewriter.remove(member)?,
            None if position < layout.depth => rewriter.remove(member)?,
            None => rewriter.make_sequential(member)?,
        }
    }
    if matches!(layout.lanes, Lanes::Outer) {
        for inner in
            loops_in(&nest[nest.len() - 1].ir.body).into_iter().filter(|inner| inner.written.directive.is_some())
        {
            match site.member(inner) {
                Some(member) => rewriter.make_sequential(&member)?,
                // A callee's parallel loop needs the lanes.
                None => site.plan.schedule.group_of(inner.id).is_none().then_some(())?,
            }
        }
    }
    groups.iter().try_for_each(|group| rewriter.make_vector(group))?;
    rewriter.make_head(layout)
}

fn items<'d>(directive: Option<&'d Directive>, name: &'d str) -> impl Iterator<Item = &'d Expr> {
    let clauses = directive.into_iter().flat_map(|directive| &directive.clauses);
    clauses.filter(move |clause| clause.name == name).flat_map(|clause| &clause.arguments)
}

struct Rewriter<'a, 'w> {
    site: Site<'a>,
    writer: &'w mut Writer<'a>,
    model: Model,
    nest: &'w [Member<'a>],
    /// What the directives that go had made private.
    for_head: Vec<String>,
}

impl<'a> Rewriter<'a, '_> {
    fn name(&self, item: &Expr) -> String {
        self.site.snapshot.program().text(item.span).trim().to_lowercase()
    }

    /// Those of `names` that a directive must still make private: no index, and none that it has in a clause.
    fn lacking(&self, directive: Option<&Directive>, names: impl IntoIterator<Item = String>) -> Vec<String> {
        let named = directive.into_iter().flat_map(|own| &own.clauses).flat_map(|clause| &clause.arguments);
        let indices = self.nest.iter().map(|member| self.site.index(member.ir).to_owned());
        let mut seen: BTreeSet<String> = named.map(|item| self.name(item)).chain(indices).collect();
        names.into_iter().filter(|name| seen.insert(name.clone())).collect()
    }

    /// The scalars that each lane needs for itself. A callee's and a block's are its own already.
    fn temporaries(&self, member: &Member) -> Vec<String> {
        let (kernel, program) = (&self.site.plan.kernel, self.site.snapshot.program());
        let all = self.site.plan.schedule.dependences[&member.ir.id].temporaries.iter().map(|id| &kernel[*id]);
        let is_declared_outside = |origin: &Origin| !matches!(origin, Origin::Local { kind: LocalKind::Temporary, .. });
        let text = program.text(member.statement.span).to_lowercase();
        all.filter(|own| {
            is_declared_outside(&own.origin) && crate::words::words(&text).any(|(_, word)| word == own.name)
        })
        .map(|own| own.name.to_string())
        .collect()
    }

    fn remove(&mut self, member: &Member) -> Option<()> {
        let Some(Region { directive, end, .. }) = member.region else { return Some(()) };
        let may_go = |name: &str| SCHEDULING.contains(&name) || DISPENSABLE.contains(&name);
        directive.clauses.iter().all(|clause| may_go(&clause.name)).then_some(())?;
        let privates: Vec<String> = items(Some(directive), "private").map(|item| self.name(item)).collect();
        self.for_head.extend(privates);
        [directive.span].iter().chain(end).try_for_each(|span| self.writer.remove_directive(*span))
    }

    fn make_sequential(&mut self, member: &Member) -> Option<()> {
        match member.directive() {
            None => Some(()),
            Some(directive) if self.model == Model::OpenAcc => {
                directive.clause("independent").map_or(Some(()), |clause| self.writer.remove_clause(clause.span))?;
                self.set(member, "loop", vec!["seq".into()], Vec::new())
            }
            Some(_) => self.remove(member),
        }
    }

    /// Gives a loop's directive these scheduling clauses and no others, and adds `more`. A new one is called `name`.
    fn set(&mut self, member: &Member, name: &str, mut wanted: Vec<String>, more: Vec<String>) -> Option<()> {
        let Some(directive) = member.directive() else {
            let sentinel = if self.model == Model::OpenAcc { Sentinel::Acc } else { Sentinel::Omp };
            let text = [vec![name.to_owned()], wanted, more].concat().join(" ");
            return self.writer.insert_before(member.statement.span, Code::Directive(sentinel, text));
        };
        // A tile sets the vector length itself.
        let keeps_counts = !wanted.iter().any(|text| text.starts_with("tile"));
        for clause in directive.clauses.iter().filter(|clause| SCHEDULING.contains(&clause.name.as_str())) {
            let written = self.site.snapshot.program().text(clause.span).to_lowercase().replace(' ', "");
            match wanted
                .iter()
                .position(|text| text.split('(').next() == Some(&clause.name))
                .map(|at| wanted.remove(at))
            {
                Some(text) if text == written || (keeps_counts && !text.contains('(')) => {}
                Some(text) => self.writer.replace_clause(clause.span, &text)?,
                None => self.writer.remove_clause(clause.span)?,
            }
        }
        wanted.iter().chain(&more).try_for_each(|clause| self.writer.add_clause(directive.span, clause))
    }

    /// In `kernels`, a loop that only its directive vouches for stays parallel only if the new one does so too.
    fn independent(&self, group: &[Member]) -> Option<String> {
        let is_proved =
            |own: &Member| self.site.plan.schedule.dependences[&own.ir.id].verdict() == Verdict::Independent;
        let has_it = group[0].directive().is_some_and(|directive| directive.has_clause("independent"));
        (self.site.plan.kernel.form == Form::Kernels && !has_it && !group.iter().all(is_proved))
            .then(|| "independent".into())
    }

    fn make_vector(&mut self, group: &[Member]) -> Option<()> {
        let (first, head, plan) = (&group[0], self.nest[0].directive(), self.site.plan);
        let mut names = self.temporaries(first);
        if self.nest.iter().any(|member| member.ir.id == first.ir.id) {
            let directives = self.nest.iter().map(Member::directive);
            names.extend(directives.flat_map(|directive| items(directive, "private")).map(|item| self.name(item)));
        }
        let mut more: Vec<String> = listed("private", &self.lacking(first.directive(), names)).into_iter().collect();
        let is_touched =
            |id| plan.schedule.accesses.within(first.ir.id).any(|access| access.variable == id && access.is_write);
        let of_arrays = self.nest[0].ir.written.reductions.iter().filter(|own| is_touched(own.variable));
        for reduction in plan.schedule.dependences[&first.ir.id].reductions.iter().chain(of_arrays) {
            let name = self.site.clause_name(reduction.variable)?;
            let clause = format!("reduction({}:{name})", reduction.operator.spelling());
            if !first.ir.written.reductions.contains(reduction) && !more.contains(&clause) {
                more.push(clause);
            }
        }
        let (name, level) = match self.model {
            Model::OpenAcc => ("loop", Some("vector".to_owned())),
            _ if head?.has_word("loop") => ("loop", None),
            _ => ("parallel do", None),
        };
        if self.model == Model::OpenMp && first.directive().is_some_and(|own| !own.name.starts_with(name)) {
            return None;
        }
        more.extend(self.independent(group));
        self.set(first, name, level.into_iter().chain(collapse(group.len())).collect(), more)
    }

    fn make_head(&mut self, layout: &Layout) -> Option<()> {
        let (head, has_lanes) = (self.nest[0], matches!(layout.lanes, Lanes::Outer));
        let had_lanes = self.site.plan.schedule.loops[&head.ir.id].levels.contains(Levels::VECTOR);
        let mut names = std::mem::take(&mut self.for_head);
        if has_lanes && !had_lanes {
            names.extend(self.temporaries(&head));
        }
        // What the head shares or copies in cannot also be private to it.
        let is_private = |name: &String| items(head.directive(), "private").any(|item| self.name(item) == *name);
        let needed = self.lacking(None, names.into_iter().filter(|name| !is_private(name)));
        (self.lacking(head.directive(), needed.clone()) == needed).then_some(())?;
        let more = listed("private", &needed).into_iter().chain(self.independent(&self.nest[..layout.depth])).collect();
        let mut wanted: Vec<String> = Vec::new();
        if self.model == Model::OpenAcc {
            wanted.extend(["gang".to_owned()].into_iter().chain(has_lanes.then(|| "vector".into())));
        } else {
            self.rename_openmp(head.region?, layout)?;
        }
        wanted.extend(if layout.tile.is_empty() { collapse(layout.depth) } else { Some(tile_clause(layout.tile)) });
        self.set(&head, "loop", wanted, more)
    }

    /// `distribute` gains or loses its `parallel do`. `loop` takes whatever levels the loops inside it leave.
    fn rename_openmp(&mut self, Region { directive, end, .. }: &Region, layout: &Layout) -> Option<()> {
        let has_lanes = matches!(layout.lanes, Lanes::Outer);
        if directive.has_word("loop") {
            return (!directive.has_clause("bind")).then_some(());
        }
        if directive.has_word("do") == has_lanes {
            return Some(());
        }
        let (stem, rest) = directive.name.split_once("distribute")?;
        if !has_lanes && OF_THREADS.iter().any(|name| directive.has_clause(name)) || has_lanes && !rest.is_empty() {
            return None;
        }
        let name = format!("{stem}distribute{}", if has_lanes { " parallel do" } else { "" });
        [directive.span]
            .iter()
            .chain(end)
            .try_for_each(|span| self.writer.replace_words(self.site.words_of(*span)?, &name))
    }
}
