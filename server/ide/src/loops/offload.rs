//! "Offload this loop": the directive for a plain `do` nest that is provably parallel, or what prevents one.

use fortwarp_kernel::dependence::Obstacle;
use fortwarp_kernel::ir::{Kernel, Loop, LoopOrigin, Origin, Reduction, VariableId, loops_in};
use fortwarp_kernel::schedule::Schedule;
use fortwarp_kernel::{Subject, extract};
use fortwarp_sema::hir::{self, Association, LoopKind, Model, StatementKind};
use fortwarp_sema::{Attributes, Program, ScopeId, SymbolId};
use fortwarp_source::{CookedRange, Span};
use fortwarp_syntax::ast::Sentinel;
use fortwarp_workspace::{Snapshot, before_slow_work};
use rustc_hash::FxHashSet;

use super::scratch::is_work_array;
use super::{control, is_used_after, source_loop, triplet};
use crate::bodies::{as_region, directive_of};
use crate::edit::{Code, Writer};
use crate::kernels::{self, describe_obstacle};
use crate::walk::whole_lines;
use crate::{Block, Cursor, Fix, Hover};

/// The action for the `do` statement at the cursor.
pub fn offload(cursor: &Cursor) -> Option<Fix> {
    let candidate = Candidate::at(cursor)?;
    let parallel = candidate.parallel().ok()?;
    let edits = Writer::edits(cursor.snapshot, |writer| candidate.write(writer, &parallel))?;
    Some(Fix::needs_review("Offload this loop", edits))
}

/// Says whether the `do` statement at the cursor can be offloaded.
pub(crate) fn hover(cursor: &Cursor) -> Option<Hover> {
    let candidate = Candidate::at(cursor)?;
    let outer = candidate.kernel.body.last()?.as_loop()?;
    let name = &candidate.kernel[outer.index].name;
    let text = match candidate.parallel() {
        Ok(parallel) => match candidate.directive(&parallel) {
            Some((_, directive)) => {
                format!("The iterations over `{name}` are independent. \"Offload this loop\" writes `{directive}`.")
            }
            None => format!(
                "The iterations over `{name}` are independent. \"Offload this loop\" makes it a `do concurrent`."
            ),
        },
        Err(reason) => format!("The loop over `{name}` cannot be offloaded as it stands: {reason}."),
    };
    Some(Hover { span: outer.header, blocks: vec![Block::Prose(text)] })
}

/// Whether a loop drives device work through its calls, as a time loop does. Nobody means to offload that.
fn leads_to_device(program: &Program, nest: &hir::Statement) -> bool {
    let (mut seen, mut waiting, mut found) = (FxHashSet::default(), Vec::new(), false);
    let mut visit = |statement: &hir::Statement, waiting: &mut Vec<ScopeId>| {
        let mut drives = directive_of(statement).is_some_and(|own| own.is_compute() || own.has_word("update"));
        if let StatementKind::Do(own) = &statement.kind {
            drives |=
                program.settings.models.stdpar && matches!(own.kind, LoopKind::Concurrent { is_forall: false, .. });
        }
        if let StatementKind::Call(call) = &statement.kind {
            drives |= call.chevrons.is_some();
            waiting.extend(
                call.targets.iter().filter(|own| program.device_routine(**own).is_none() && seen.insert(**own)),
            );
        }
        drives
    };
    nest.walk(&mut |inner| found |= matches!(inner.kind, StatementKind::Call(_)) && visit(inner, &mut waiting));
    while let Some(callee) = waiting.pop().filter(|_| !found) {
        before_slow_work();
        program.with_body(callee, |body| body.walk(&mut |inner| found |= visit(inner, &mut waiting)));
    }
    found
}

struct Candidate<'a> {
    snapshot: &'a Snapshot,
    statement: &'a hir::Statement,
    kernel: Kernel,
    schedule: Schedule,
    model: Model,
}

/// The loops to share out, outermost first, and the clauses that they need.
struct Parallel<'k> {
    loops: Vec<&'k Loop>,
    privates: Vec<VariableId>,
    reductions: Vec<Reduction>,
}

impl<'a> Candidate<'a> {
    fn at(cursor: &Cursor<'a>) -> Option<Self> {
        let (snapshot, program) = (cursor.snapshot, cursor.snapshot.program());
        let line = cursor.span(whole_lines(&cursor.source.cooked.text, cursor.point()));
        let end = Span { range: CookedRange::new(line.range.end.checked_sub(1)?, line.range.end), ..line };
        let procedure = program.unit_of(cursor.source.sema.scope_at(end.range.start)?);
        (program.scope(procedure).is_executable() && program.device_routine(procedure).is_none()).then_some(())?;
        let path = program.body(procedure).path_to(end);
        let statement = *path.last()?;
        let StatementKind::Do(nest) = &statement.kind else { return None };
        (matches!(nest.kind, LoopKind::Counted(_)) && nest.header.contains(end)).then_some(())?;
        let governs_loops = |own: &hir::Statement| {
            as_region(own).is_some_and(|region| {
                region.directive.is_compute() || region.directive.association() == Association::Loop
            })
        };
        let mut has_directive = path.iter().any(|outer| governs_loops(outer));
        statement.walk(&mut |inner| has_directive |= directive_of(inner).is_some());
        (!has_directive && !leads_to_device(program, statement)).then_some(())?;
        // A host loop may inline much of the program.
        before_slow_work();
        let kernel = extract(program, Subject::Statement(procedure, statement));
        Some(Self {
            snapshot,
            statement,
            schedule: Schedule::of(&kernel),
            kernel,
            model: model_for(snapshot, end, procedure),
        })
    }

    fn program(&self) -> &'a Program {
        self.snapshot.program()
    }

    fn parallel(&self) -> Result<Parallel<'_>, String> {
        let line = |span| self.snapshot.locate(span).line;
        if let Some(refusal) = self.kernel.refusals.first() {
            return Err(format!("{} (line {})", refusal.reason, line(refusal.span)));
        }
        if let Some(&(span, stand_in)) = self.kernel.replaced.first() {
            return Err(match stand_in {
                "continue" | "exit" => format!("line {} writes output or stops the program", line(span)),
                _ => format!("what it does depends on `{}` (line {})", self.program().text(span), line(span)),
            });
        }
        let outer = self.kernel.body.last().and_then(|last| last.as_loop()).ok_or("it is not a counted loop")?;
        let mut parallel = self.needs(outer)?;
        for inner in outer
            .tight_nest()
            .skip(1)
            .take_while(|inner| inner.origin == LoopOrigin::Do && self.kernel.span.contains(inner.header))
        {
            let is_rectangular = inner.is_rectangular_in(&parallel.loops);
            let Some(own) =
                self.needs(inner).ok().filter(|own| is_rectangular && own.reductions == parallel.reductions)
            else {
                break;
            };
            // An array that is private to the outer loops but filled across this one keeps the two apart.
            if parallel.privates.iter().any(|variable| !own.privates.contains(variable)) {
                break;
            }
            parallel.loops.push(inner);
        }
        let indices = loops_in(&self.kernel.body)
            .into_iter()
            .filter(|nest| nest.origin == LoopOrigin::Do && self.kernel.span.contains(nest.header));
        for variable in parallel.privates.iter().copied().chain(indices.map(|nest| nest.index)) {
            let name = &self.kernel[variable].name;
            let symbol = self.symbol(variable).filter(|symbol| {
                !self.statement.span.contains(self.program().symbol_span(*symbol))
                    || self.program().symbol(*symbol).has(Attributes::UNDECLARED)
            });
            if symbol
                .is_some_and(|symbol| is_used_after(self.program(), self.kernel.procedure, self.statement.span, symbol))
            {
                return Err(format!("each iteration overwrites `{name}`, whose last value may be used afterwards"));
            }
        }
        if self.model == Model::Cuda {
            self.suits_cuda(&parallel)?;
        }
        Ok(parallel)
    }

    /// What one loop needs to be parallel by itself.
    fn needs<'k>(&self, nest: &'k Loop) -> Result<Parallel<'k>, String> {
        let dependences = &self.schedule.dependences[&nest.id];
        let mut privates = dependences.temporaries.clone();
        for obstacle in &dependences.obstacles {
            match obstacle {
                Obstacle::Array { write, .. } if is_work_array(&self.schedule.accesses, write.variable, nest.id) => {
                    privates.push(write.variable)
                }
                _ => return Err(describe_obstacle(self.snapshot, &self.kernel, obstacle)),
            }
        }
        if let Some(member) =
            dependences.reductions.iter().map(|own| &self.kernel[own.variable].name).find(|name| name.contains('%'))
        {
            return Err(format!("it accumulates into `{member}`, and a reduction needs a plain variable"));
        }
        let is_whole = |variable: &VariableId| {
            self.kernel.variables().all(|(id, other)| {
                self.symbol(id) != self.symbol(*variable)
                    || privates.contains(&id)
                    || !matches!(other.origin, Origin::Input(_))
            })
        };
        match privates.iter().find(|variable| !is_whole(variable)) {
            Some(member) => Err(format!(
                "every iteration writes `{}`, and a member cannot be private by itself",
                self.kernel[*member].name
            )),
            None => Ok(Parallel { loops: vec![nest], privates, reductions: dependences.reductions.clone() }),
        }
    }

    /// `!$cuf kernel do` moves no data and has no `private` clause.
    fn suits_cuda(&self, parallel: &Parallel) -> Result<(), String> {
        let on_device = Attributes::DEVICE | Attributes::MANAGED | Attributes::UNIFIED | Attributes::CONSTANT;
        for (id, array) in self.kernel.variables().filter(|(_, own)| own.is_array()) {
            if parallel.privates.contains(&id) {
                return Err(format!("`{}` would have to be private, which `!$cuf kernel do` cannot say", array.name));
            }
            if array.path().is_some_and(|path| !path.iter().any(|symbol| self.program().symbol(*symbol).has(on_device)))
            {
                return Err(format!("`{}` is a host array, and `!$cuf kernel do` moves no data", array.name));
            }
        }
        Ok(())
    }

    fn symbol(&self, variable: VariableId) -> Option<SymbolId> {
        let (own, start) = (&self.kernel[variable], self.statement.span);
        let by_name = || self.program().lookup(self.program().file(start.file).scope_at(start.range.start)?, &own.name);
        own.path().map(|path| path[0]).or_else(|| own.is_local().then(by_name)?)
    }

    /// `private(a, b)` and the reductions, under a model's names for the two.
    fn clauses(&self, parallel: &Parallel, [private, reduction]: [&str; 2]) -> [Vec<String>; 2] {
        let root = |variable: VariableId| self.kernel[variable].root_name();
        let mut names: Vec<&str> = parallel.privates.iter().map(|variable| root(*variable)).collect();
        names.sort_unstable();
        names.dedup();
        let privates = (!names.is_empty()).then(|| format!("{private}({})", names.join(", ")));
        let mut reductions = parallel.reductions.clone();
        reductions.sort_by_key(|own| own.operator.spelling());
        let clause = |same: &[Reduction]| {
            let names: Vec<&str> = same.iter().map(|own| root(own.variable)).collect();
            format!("{reduction}({}:{})", same[0].operator.spelling(), names.join(", "))
        };
        [privates.into_iter().collect(), reductions.chunk_by(|a, b| a.operator == b.operator).map(clause).collect()]
    }

    fn directive(&self, parallel: &Parallel) -> Option<(Sentinel, String)> {
        let depth = parallel.loops.len();
        let (sentinel, name) = match self.model {
            Model::OpenAcc => (Sentinel::Acc, "parallel loop"),
            Model::OpenMp => (Sentinel::Omp, "target teams distribute parallel do"),
            Model::Cuda => return Some((Sentinel::Cuf, format!("kernel do({depth}) <<<*, *>>>"))),
            Model::Stdpar => return None,
        };
        let mut words = vec![name.to_owned()];
        words.extend((depth > 1).then(|| format!("collapse({depth})")));
        words.extend(self.clauses(parallel, ["private", "reduction"]).concat());
        Some((sentinel, words.join(" ")))
    }

    fn write(&self, writer: &mut Writer, parallel: &Parallel) -> Option<()> {
        if let Some((sentinel, text)) = self.directive(parallel) {
            return writer.insert_before(self.statement.span, Code::Directive(sentinel, text));
        }
        let [locals, reductions] = self.clauses(parallel, ["local", "reduce"]);
        for (depth, nest) in parallel.loops.iter().enumerate() {
            let source = source_loop(self.program(), &self.kernel, nest)?;
            let mut words = vec![format!("concurrent ({})", triplet(writer, source)?)];
            words.extend(locals.iter().filter(|_| depth + 1 == parallel.loops.len()).chain(&reductions).cloned());
            writer.replace(control(self.program(), &self.kernel, nest)?, &words.join(" "))?;
        }
        Some(())
    }
}

/// The model of the nearest kernel in the file, else of the procedure's data directives, else the workspace's.
fn model_for(snapshot: &Snapshot, at: Span, procedure: ScopeId) -> Model {
    let (program, models) = (snapshot.program(), snapshot.models());
    let subjects = kernels::in_file(snapshot, snapshot.file_range(at).file);
    let nearest =
        subjects.into_iter().min_by_key(|subject| subject.header(program).range.start.abs_diff(at.range.start));
    let mut model = nearest.map(|subject| subject.region().map_or(Model::Cuda, |region| region.directive.model));
    program.body(procedure).walk(&mut |statement| {
        let data = directive_of(statement).filter(|own| own.has_word("data") && !models.stdpar);
        model = model.or(data.map(|own| own.model));
    });
    let enabled = [
        (models.stdpar, Model::Stdpar),
        (models.openacc, Model::OpenAcc),
        (models.openmp, Model::OpenMp),
        (models.cuda, Model::Cuda),
    ];
    model.or(enabled.into_iter().find(|(is_on, _)| *is_on).map(|(_, model)| model)).unwrap_or(Model::OpenAcc)
}
