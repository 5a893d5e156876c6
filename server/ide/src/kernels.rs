//! Kernels as people see them, each planned once for a snapshot.

mod figures;
mod find;
mod given;
mod hints;
mod hover;
mod mapping;
mod obstacle;
mod own;

use std::sync::{Arc, OnceLock};

use fortwarp_kernel::cuda::{Translation, translate};
use fortwarp_kernel::ir::Refusal;
use fortwarp_kernel::known::{Effort, Values};
use fortwarp_kernel::plan::{Options, Plan};
use fortwarp_kernel::stable_hash;
use fortwarp_sema::Program;
use fortwarp_source::Span;
use fortwarp_workspace::{Snapshot, before_slow_work};

pub use figures::{describe_launch, describe_occupancy, describe_sizes, value_text};
pub use find::{in_file, kernel_at, measurable_at, procedure_at};
pub use fortwarp_kernel::Subject;
pub(crate) use given::given_sizes;
pub use given::size_comment;
pub use hints::{Hint, hints};
pub use hover::{Figures, Registers, hover, title};
pub use mapping::{ArrayUse, LoopRow, Mapping, MappingSource};
pub(crate) use obstacle::describe_obstacle;
pub use own::Own;

/// A kernel's plan, and its CUDA once that is asked for.
pub struct Planned {
    pub plan: Plan,
    translation: OnceLock<Result<Translation, Refusal>>,
}

impl Planned {
    /// Sizes come from the configuration, the comment above the loop, the flags and `options`, the later the stronger.
    pub fn new(snapshot: &Snapshot, subject: Subject, options: &Options) -> Self {
        before_slow_work();
        let program = snapshot.program();
        let mut overrides = given_sizes(snapshot, Some(subject));
        overrides.extend(options.overrides.clone());
        let plan = Plan::new(
            program,
            &snapshot.cached((), Values::default),
            subject,
            &Options { overrides, ..options.clone() },
        );
        Self { plan, translation: OnceLock::new() }
    }

    /// The plan that hover shows and rules judge.
    pub fn of(snapshot: &Snapshot, subject: Subject) -> Arc<Self> {
        before_slow_work();
        let plan = || Self::new(snapshot, subject, &Options { effort: Effort::Quick, ..Options::default() });
        snapshot.cached(subject.span(snapshot.program()), plan)
    }

    pub fn translation(&self, snapshot: &Snapshot) -> Result<&Translation, &Refusal> {
        self.translation
            .get_or_init(|| translate(snapshot.program(), &self.plan, &|span| snapshot.locate(span).short()))
            .as_ref()
    }

    /// A hash of the statements of the loop and its callees. Comments, blanks, case and its place do not count.
    pub fn fingerprint(&self, snapshot: &Snapshot) -> u64 {
        let (program, kernel) = (snapshot.program(), &self.plan.kernel);
        let callees = kernel.callees.iter().map(|callee| callee.span(program.scope(*callee).range));
        text_hash(program, [kernel.span].into_iter().chain(callees))
    }
}

/// A hash of code, whatever its comments, blanks and case.
pub fn text_hash(program: &Program, spans: impl IntoIterator<Item = Span>) -> u64 {
    let bytes = spans.into_iter().flat_map(|span| program.text(span).bytes());
    stable_hash(bytes.filter(|byte| !byte.is_ascii_whitespace()).map(|byte| byte.to_ascii_lowercase()))
}
