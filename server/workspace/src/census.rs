//! What the sources tell of a build that nobody has described: which macros switch GPU code on, and whether
//! `do concurrent` is meant for the GPU.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use fortwarp_sema::SymbolId;
use fortwarp_source::scan::{is_word_byte, strip_word};
use fortwarp_source::{FileRange, Models, Span, declares_device_data, models_mentioned};
use smol_str::SmolStr;

use crate::variant::macros_wanted;
use crate::{Snapshot, Source, in_parallel};

/// Fewer `do concurrent` loops than this are no sign of how a program is ported.
const MANY_LOOPS: usize = 10;

#[derive(Debug, Default)]
pub struct Census {
    /// The lines of GPU code that are read.
    pub gpu_lines: usize,
    /// For each undefined macro, the lines of GPU code that it leaves out.
    pub left_out: BTreeMap<SmolStr, usize>,
    pub concurrent_loops: usize,
    /// Compute constructs and launches.
    kernels: usize,
    /// For one source: the words of the left-out blocks that declare CUDA data, in lower case.
    device_words: BTreeSet<SmolStr>,
    /// For one source: where the statements start whose compute directive an undefined macro leaves out.
    would_be_kernels: Vec<u32>,
}

impl Census {
    fn of(snapshot: &Snapshot, source: &Source) -> Self {
        let mut census = Self::default();
        let has_gpu_code = is_gpu_code(&source.cooked.text);
        for line in source.cooked.text.lines() {
            let is_directive = line.starts_with("!$");
            census.gpu_lines += usize::from(has_gpu_code && is_gpu_code(line));
            census.kernels += usize::from(if is_directive { starts_kernel(line) } else { line.contains("<<<") });
            census.concurrent_loops += usize::from(starts_concurrent_loop(line));
        }
        let mut texts = BTreeMap::new();
        for &range in &source.cooked.inactive {
            let whole = texts.entry(range.file).or_insert_with(|| snapshot.text(range.file).borrowed());
            let text = whole.get(Range::<usize>::from(range.range)).unwrap_or_default();
            let lines = text.lines().filter(|line| is_gpu_code(line)).count();
            let macros = if lines > 0 { snapshot.macros_that_would_read(range) } else { Vec::new() };
            if !macros.is_empty() && text.lines().any(declares_device_data) {
                let code = text.lines().filter_map(|line| line.split('!').next());
                let words = code
                    .flat_map(|line| line.split(|character: char| !u8::try_from(character).is_ok_and(is_word_byte)));
                census.device_words.extend(words.map(|word| word.to_ascii_lowercase().into()));
            }
            let mut code = text.lines().map(str::trim_ascii).filter(|line| !line.is_empty());
            if !macros.is_empty() && code.clone().all(|line| line.starts_with('!')) && code.any(offloads_next_statement)
            {
                let next = source.cooked.map.cooked_offset_at_or_after(range.file, range.range.end());
                census.would_be_kernels.extend(next);
            }
            macros.into_iter().for_each(|name| *census.left_out.entry(name).or_default() += lines);
        }
        census
    }

    fn add(&mut self, other: &Self) {
        self.gpu_lines += other.gpu_lines;
        self.concurrent_loops += other.concurrent_loops;
        self.kernels += other.kernels;
        other.left_out.iter().for_each(|(name, lines)| *self.left_out.entry(name.clone()).or_default() += lines);
    }

    pub fn is_mostly_concurrent(&self) -> bool {
        self.concurrent_loops > self.kernels
    }
}

fn is_gpu_code(line: &str) -> bool {
    models_mentioned(line) != Models::default()
}

fn starts_kernel(directive: &str) -> bool {
    let mut words = directive.split([' ', '(']).filter(|word| !word.is_empty()).skip(1);
    let is_one_of = |word: Option<&str>, list: &[&str]| {
        word.is_some_and(|word| list.iter().any(|own| own.eq_ignore_ascii_case(word)))
    };
    let (first, second) = (words.next(), words.next());
    match strip_word(directive, "!$omp") {
        Some(_) => is_one_of(first, &["target"]) && !is_one_of(second, &["data", "enter", "exit", "update"]),
        None => is_one_of(first, &["parallel", "kernels", "serial", "kernel"]),
    }
}

fn offloads_next_statement(line: &str) -> bool {
    let is_loop = strip_word(line, "!$acc").is_some_and(|rest| strip_word(rest.trim_ascii_start(), "loop").is_some());
    is_loop || (is_gpu_code(line) && starts_kernel(line))
}

fn starts_concurrent_loop(line: &str) -> bool {
    strip_word(line, "do").is_some_and(|rest| strip_word(rest.trim_ascii_start(), "concurrent").is_some())
}

impl Snapshot {
    pub fn census(&self) -> Arc<Census> {
        self.cached((), || {
            let mut all = Census::default();
            in_parallel(self.sources(), |source| self.census_of(source)).iter().for_each(|own| all.add(own));
            all
        })
    }

    /// The undefined macros that decide the conditional which leaves some lines out, the models' own aside.
    pub fn macros_that_would_read(&self, left_out: FileRange) -> Vec<SmolStr> {
        let is_open = |name: &&str| {
            !matches!(*name, "_OPENACC" | "_OPENMP" | "_CUDA") && !self.config().defines.contains_key(*name)
        };
        macros_wanted(self.text(left_out.file), left_out.range).into_iter().filter(is_open).map(Into::into).collect()
    }

    /// Whether the program seems to compute in `do concurrent` loops, and nobody has said where those run.
    pub fn doubts_concurrent_loops(&self) -> bool {
        self.config().models.is_none() && {
            let census = self.census();
            census.concurrent_loops >= MANY_LOOPS && census.is_mostly_concurrent()
        }
    }

    /// Whether the build that compiles the CUDA kernels, which nobody has described, may make a variable device data.
    pub fn may_be_device_data(&self, variable: SymbolId) -> bool {
        let source = self.source(variable.scope.file).filter(|_| self.config().models.is_none());
        source.is_some_and(|source| self.census_of(source).device_words.contains(&self.program().symbol(variable).name))
    }

    /// Whether a statement would be a kernel but for a macro, and nobody has said which macros the build defines.
    pub fn may_be_kernel(&self, statement: Span) -> bool {
        let source = self.source(statement.file).filter(|_| self.config().defines.is_empty());
        source.is_some_and(|source| self.census_of(source).would_be_kernels.contains(&statement.range.start))
    }

    fn census_of(&self, source: &Source) -> Arc<Census> {
        self.program().kept(source.file, || Census::of(self, source))
    }
}
