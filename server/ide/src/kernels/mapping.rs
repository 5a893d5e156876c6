//! How a kernel maps onto the GPU, as plain data for hover, hints and `fortwarp loops`.

use fortwarp_kernel::dependence::Pattern;
use fortwarp_kernel::ir::{self, Form, Levels, Loop, LoopOrigin};
use fortwarp_kernel::plan::Plan;
use fortwarp_kernel::schedule::Reason;
use fortwarp_kernel::sizes::{Source, Trips};
use fortwarp_sema::hir::Model;
use fortwarp_source::Span;
use fortwarp_workspace::Snapshot;
use serde::Serialize;

use super::{Own, describe_obstacle};
use crate::Rows;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MappingSource {
    Written,
    Predicted,
    Compiler,
}

#[derive(Clone, Debug)]
pub struct LoopRow {
    pub header: Span,
    /// For array syntax, the dimension in parentheses.
    pub index: String,
    pub levels: Levels,
    pub source: MappingSource,
    pub trips: Option<Trips>,
    /// It is shared out together with the loop before it.
    pub is_joined: bool,
    /// Why it is sequential, or cannot be collapsed.
    pub remark: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ArrayUse {
    pub name: String,
    pub is_read: bool,
    pub is_written: bool,
    /// How neighbouring threads move through it, at worst. `None` outside vector loops.
    pub pattern: Option<Pattern>,
}

#[derive(Clone, Debug)]
pub struct Mapping {
    pub loops: Vec<LoopRow>,
    pub arrays: Vec<ArrayUse>,
}

impl MappingSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Written => "written",
            Self::Predicted => "predicted",
            Self::Compiler => "from your compiler",
        }
    }
}

impl LoopRow {
    /// The count, where the program or the user gives it and every run has as many.
    pub fn known_trips(&self) -> Option<u64> {
        self.trips.filter(|trips| trips.is_exact && trips.source != Source::Assumed)?.most
    }

    pub fn trips_text(&self) -> String {
        match self.trips.filter(|trips| trips.source != Source::Assumed) {
            Some(Trips { most: Some(most), is_exact, .. }) => format!("{}{most}", if is_exact { "" } else { "up to " }),
            _ => "?".to_owned(),
        }
    }

    /// In the words of the kernel's own model.
    pub fn role(&self, model: Option<Model>) -> String {
        let word = |name| match (model, name) {
            (_, "seq") => "sequential",
            (Some(Model::OpenMp), "gang") => "teams",
            (Some(Model::Cuda | Model::Stdpar), "gang") => "blocks",
            (Some(Model::OpenMp | Model::Cuda | Model::Stdpar), "vector") => "threads",
            _ => name,
        };
        self.levels.names().into_iter().map(word).collect::<Vec<_>>().join(" + ")
    }
}

impl ArrayUse {
    pub fn access(&self) -> &'static str {
        match (self.is_read, self.is_written) {
            (true, true) => "read-write",
            (false, true) => "write",
            _ => "read",
        }
    }
}

impl Mapping {
    /// A row for each loop, or for each set of loops that are shared out as one.
    pub fn table(&self, model: Option<Model>) -> Rows {
        let row = |group: &[LoopRow]| {
            let list = |text: fn(&LoopRow) -> String, between| group.iter().map(text).collect::<Vec<_>>().join(between);
            let source =
                [group[0].source.name()].into_iter().chain(group[0].remark.as_deref()).collect::<Vec<_>>().join("; ");
            vec![list(|row| row.index.clone(), ", "), list(LoopRow::trips_text, " x "), group[0].role(model), source]
        };
        Rows(self.loops.chunk_by(|_, next| next.is_joined).map(row).collect())
    }

    pub fn of(snapshot: &Snapshot, plan: &Plan) -> Self {
        let kernel = &plan.kernel;
        let mut loops: Vec<LoopRow> = Vec::new();
        for nest in kernel.loops() {
            let Some(role) = plan.schedule.loops.get(&nest.id) else { continue };
            // Sequential loops that the user never wrote, or that lie in a callee, would only bury the rest.
            let is_own = kernel.span.contains(nest.header) && nest.origin != LoopOrigin::Array;
            let is_top = kernel.body.iter().any(|statement| statement.as_loop().is_some_and(|top| top.id == nest.id));
            let is_in_routine = nest.origin != LoopOrigin::Array && !nest.allowed.is_empty();
            let name = &kernel[nest.index].name;
            let index = if nest.origin == LoopOrigin::Array {
                format!("({})", name.replace('p', "dim "))
            } else {
                name.to_string()
            };
            let is_repeat =
                loops.iter().any(|row| (row.header, &row.index, row.levels) == (nest.header, &index, role.levels));
            if (is_own || is_top || is_in_routine || !role.levels.is_empty()) && !is_repeat {
                loops.push(LoopRow {
                    header: nest.header,
                    index,
                    levels: role.levels,
                    source: if role.is_written { MappingSource::Written } else { MappingSource::Predicted },
                    trips: plan.sizes.trips.get(&nest.id).copied(),
                    is_joined: role.group.is_some_and(|head| head != nest.id),
                    remark: role.reason.and_then(|reason| remark(snapshot, plan, nest, reason)),
                });
            }
        }
        adopt(&Own::of(snapshot, plan), &mut loops);
        Self { loops, arrays: arrays(plan) }
    }
}

/// Puts the compiler's levels in place of fortwarp's.
fn adopt(own: &Own, loops: &mut [LoopRow]) {
    let mut previous = None;
    for row in loops {
        if let Some(levels) = own.levels(row.header) {
            row.remark = row.remark.take().filter(|_| levels == row.levels);
            (row.levels, row.source) = (levels, MappingSource::Compiler);
        }
        let role = Some((row.levels, row.source));
        row.is_joined &= std::mem::replace(&mut previous, role) == role;
    }
}

fn arrays(plan: &Plan) -> Vec<ArrayUse> {
    let (kernel, schedule) = (&plan.kernel, &plan.schedule);
    let mut arrays: Vec<ArrayUse> = Vec::new();
    for access in schedule.accesses.list.iter().filter(|access| kernel[access.variable].path().is_some()) {
        let vector = access
            .loops
            .iter()
            .filter_map(|id| schedule.group_of(*id))
            .find(|group| group.levels.contains(Levels::VECTOR));
        let pattern = vector
            .and_then(|group| group.loops.last())
            .filter(|fastest| access.loops.contains(fastest))
            .map(|fastest| schedule.accesses.pattern(access, *fastest));
        let name = kernel[access.variable].name.as_str();
        let position = arrays.iter().position(|array| array.name == name).unwrap_or_else(|| {
            arrays.push(ArrayUse { name: name.to_owned(), is_read: false, is_written: false, pattern: None });
            arrays.len() - 1
        });
        let array = &mut arrays[position];
        (array.is_read, array.is_written) = (array.is_read || !access.is_write, array.is_written || access.is_write);
        array.pattern = array.pattern.max(pattern);
    }
    arrays
}

fn remark(snapshot: &Snapshot, plan: &Plan, nest: &Loop, reason: Reason) -> Option<String> {
    let (kernel, dependences) = (&plan.kernel, plan.schedule.dependences.get(&nest.id)?);
    let obstacle = dependences.obstacles.first().map(|obstacle| describe_obstacle(snapshot, kernel, obstacle));
    Some(match reason {
        Reason::Written | Reason::InThread => return None,
        Reason::SerialRegion => "`serial` runs on one thread".to_owned(),
        Reason::BetweenLevels => "its levels go to the loops around and inside it".to_owned(),
        Reason::NotIndependent => obstacle?,
        Reason::NoDirective if kernel.form == Form::Parallel && obstacle.is_none() => {
            "it has no loop directive".to_owned()
        }
        Reason::NoDirective | Reason::NoLevelLeft => {
            let outer = kernel
                .loops()
                .into_iter()
                .rfind(|outer| ir::outer_loops(&outer.body).iter().any(|inner| inner.id == nest.id));
            let follows_group = outer.filter(|outer| plan.schedule.group_of(outer.id).is_some());
            let cause = match (obstacle, dependences.reductions.first(), follows_group) {
                (Some(obstacle), ..) => obstacle,
                (_, Some(reduction), _) => format!("it accumulates into `{}`", kernel[reduction.variable].name),
                (.., Some(outer)) if outer.tight_inner().is_none() => "other statements stand beside it".to_owned(),
                _ => return Some("each thread runs all of it".to_owned()),
            };
            if follows_group.is_some() { format!("cannot be collapsed: {cause}") } else { cause }
        }
    })
}
