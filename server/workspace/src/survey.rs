//! What a glance at a file's text tells before it is parsed.

use fortwarp_source::limits::FILE_BYTES;
use fortwarp_source::scan::{strip_word, word_end};
use fortwarp_source::{Models, models_mentioned};
use smol_str::SmolStr;

use crate::paths::has_suffix;
use crate::{Source, TextFile};

#[derive(Default)]
pub(crate) struct Survey {
    pub models: Models,
    pub bytes: usize,
    /// The modules and subroutines that it seems to define. They only decide which files are parsed first.
    pub defined: Vec<SmolStr>,
}

impl Survey {
    /// Names are of no use where all files are parsed at once.
    pub(crate) fn of(file: &TextFile, with_names: bool) -> Self {
        let text = file.borrowed();
        if text.len() > FILE_BYTES {
            return Self::default();
        }
        let models = models_mentioned(&text);
        Self {
            models: Models { cuda: models.cuda || has_suffix(file.path(), &["cuf"]), ..models },
            bytes: text.len(),
            defined: text.lines().take_while(|_| with_names).filter_map(defined_name).collect(),
        }
    }
}

fn defined_name(line: &str) -> Option<SmolStr> {
    let line = line.trim_ascii_start();
    let rest = strip_word(line, "module ").or_else(|| strip_word(line, "subroutine "))?.trim_ascii_start();
    Some(rest[..word_end(rest.as_bytes(), 0)].to_ascii_lowercase().into())
}

pub(crate) fn used_modules(source: &Source) -> impl Iterator<Item = &SmolStr> {
    source.sema.scopes.iter().flat_map(|scope| &scope.uses).map(|statement| &statement.module.text)
}
