//! What a build tells the prescanner.

use std::sync::Arc;

use crate::scan::{strip_word, with_line_feeds};
use crate::{FileId, Form};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Found from the suffix and the text if absent.
    pub form: Option<Form>,
    /// The last column of fixed-form text; found from the text if absent.
    pub fixed_columns: Option<u32>,
    /// Macros and their values. A name may carry parameters: `MAX(a,b)`.
    pub defines: Vec<(String, String)>,
    pub models: Models,
}

/// The models that are compiled. They define `_OPENACC`, `_OPENMP` and `_CUDA`, and turn `!@acc`, `!$` and `!@cuf`
/// lines into code. Directive lines are kept whatever the models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Models {
    pub openacc: bool,
    pub openmp: bool,
    pub cuda: bool,
    pub stdpar: bool,
}

impl Models {
    pub fn union(self, other: Self) -> Self {
        Self {
            openacc: self.openacc || other.openacc,
            openmp: self.openmp || other.openmp,
            cuda: self.cuda || other.cuda,
            stdpar: self.stdpar || other.stdpar,
        }
    }
}

/// Finds the files that `include` and `#include` name.
pub trait Includes {
    fn find(&self, name: &str, from: FileId) -> Option<(FileId, Arc<str>)>;

    /// After `find` has failed, if the file is there all the same.
    fn why_unreadable(&self, _name: &str, _from: FileId) -> Option<String> {
        None
    }
}

/// Finds nothing.
pub struct NoIncludes;

impl Includes for NoIncludes {
    fn find(&self, _name: &str, _from: FileId) -> Option<(FileId, Arc<str>)> {
        None
    }
}

/// The models whose directives or statements appear in `text`, active or not. OpenMP counts only with a `target`
/// directive, and `stdpar` never does.
pub fn models_mentioned(text: &str) -> Models {
    let mut models = Models::default();
    for line in with_line_feeds(text).trim_start_matches('\u{feff}').lines() {
        let code = line.trim_ascii_start();
        let comment = match (line.as_bytes(), code.as_bytes()) {
            (_, [b'!', ..]) | ([b'c' | b'C' | b'*', b'$' | b' ', ..], _) => Some(&code[1..]),
            (_, [b'#', ..]) => code.find("!$").map(|at| &code[at + 1..]),
            _ => None,
        };
        match comment {
            Some(comment) => {
                models.openacc |= strip_word(comment, "$acc").is_some();
                models.cuda |= strip_word(comment, "$cuf").is_some();
                models.openmp |= strip_word(comment, "$omp").is_some_and(is_target_directive);
            }
            None => models.cuda = models.cuda || is_cuda_statement(code),
        }
    }
    models
}

fn is_target_directive(text: &str) -> bool {
    let text = strip_word(text.trim_ascii_start(), "begin").unwrap_or(text).trim_ascii_start();
    let text = strip_word(text, "declare").unwrap_or(text);
    strip_word(text.trim_ascii_start(), "target").is_some()
}

/// Whether a line gives variables the `device` or `managed` attribute of CUDA Fortran.
pub fn declares_device_data(line: &str) -> bool {
    let attributes =
        line.split_once("::").map(|(before, _)| before).filter(|before| !before.contains(['!', '"', '\'']));
    let is_cuda = |attribute: &str| {
        let attribute = attribute.trim_ascii();
        let listed = strip_word(attribute, "attributes").map(|rest| rest.trim_matches([' ', '(', ')']));
        ["device", "managed"].iter().any(|it| listed.unwrap_or(attribute).eq_ignore_ascii_case(it))
    };
    attributes.is_some_and(|attributes| attributes.split(',').any(is_cuda))
}

fn is_cuda_statement(code: &str) -> bool {
    let after = |word| strip_word(code, word).map(str::trim_ascii_start);
    if let Some(rest) = after("use") {
        return strip_word(rest, "cudafor").is_some();
    }
    if let Some(rest) = after("attributes").and_then(|rest| rest.strip_prefix('(')) {
        let rest = rest.trim_ascii_start();
        return ["global", "device", "host", "grid_global", "managed"].iter().any(|it| strip_word(rest, it).is_some());
    }
    declares_device_data(code)
        || after("call").is_some_and(|rest| rest.split(['!', '(']).next().is_some_and(|callee| callee.contains("<<<")))
}
