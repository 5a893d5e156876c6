//! The shape of the tables, and looking things up in them.

use std::sync::LazyLock;

use fortwarp_syntax::ast::Sentinel;
use rustc_hash::FxHashMap;

use super::{cuda, openacc, openmp, openmp_clauses};

/// Words separated by blanks. Those after a `|` are accepted and never suggested: old spellings, vendors' additions
/// and later versions. `...` accepts any other word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Words(pub &'static str);

impl Words {
    pub(crate) fn accepts(self, word: &str) -> bool {
        self.all().any(|own| own == word || own == "...")
    }

    pub(crate) fn suggested(self) -> impl Iterator<Item = &'static str> {
        self.all().take_while(|word| *word != "|")
    }

    pub(crate) fn all(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace()
    }

    /// "`a`, `b` or `c`".
    pub(crate) fn listed(self) -> String {
        let words: Vec<String> = self.suggested().map(|word| format!("`{word}`")).collect();
        match words.split_last() {
            Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
            _ => words.concat(),
        }
    }
}

/// What stands in a clause's parentheses, after any modifiers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Bare,
    Variables,
    Condition,
    Integer,
    Integers,
    /// One positive integer constant.
    Count,
    /// One of these words, and perhaps a value after it.
    Word(Words),
    /// Anything: it is not checked.
    Free,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ClauseRow {
    /// The name, then its other spellings.
    pub names: Words,
    pub form: Form,
    /// The parentheses may be left out.
    pub optional: bool,
    pub once: bool,
    pub modifiers: Words,
    pub needs_modifier: bool,
    /// The one directive on which the clause has this meaning; empty for its usual one.
    pub only_on: &'static str,
    pub about: &'static str,
}

pub(super) const fn clause(names: &'static str, form: Form, about: &'static str) -> ClauseRow {
    let once = !matches!(form, Form::Variables | Form::Free);
    let (names, modifiers) = (Words(names), Words(""));
    ClauseRow { names, form, optional: false, once, modifiers, needs_modifier: false, only_on: "", about }
}

pub(super) const fn one_of(words: &'static str) -> Form {
    Form::Word(Words(words))
}

impl ClauseRow {
    pub(super) const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub(super) const fn repeats(self) -> Self {
        Self { once: false, ..self }
    }

    pub(super) const fn with(self, modifiers: &'static str) -> Self {
        Self { modifiers: Words(modifiers), ..self }
    }

    pub(super) const fn needing(self, modifiers: &'static str) -> Self {
        Self { needs_modifier: true, ..self.with(modifiers) }
    }

    pub(super) const fn on(self, only_on: &'static str) -> Self {
        Self { only_on, ..self }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.names.all().next().unwrap_or_default()
    }
}

/// A directive that stands by itself, or one construct of a combined name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DirectiveRow {
    pub name: &'static str,
    pub clauses: Words,
    /// It must have one of these.
    pub needs: Words,
    pub end_clauses: Words,
    /// What may follow the name in parentheses.
    pub argument: Option<ClauseRow>,
    /// Empty for a vendor's directive or that of a later version, which is accepted and never suggested.
    pub about: &'static str,
}

pub(super) const fn directive(name: &'static str, clauses: &'static str, about: &'static str) -> DirectiveRow {
    DirectiveRow { name, clauses: Words(clauses), needs: Words(""), end_clauses: Words(""), argument: None, about }
}

pub(super) const fn unchecked(name: &'static str) -> DirectiveRow {
    directive(name, "| ...", "").taking(clause("", Form::Free, "").optional()).ending("| ...")
}

impl DirectiveRow {
    pub(super) const fn needing(self, needs: &'static str) -> Self {
        Self { needs: Words(needs), ..self }
    }

    pub(super) const fn ending(self, clauses: &'static str) -> Self {
        Self { end_clauses: Words(clauses), ..self }
    }

    pub(super) const fn taking(self, argument: ClauseRow) -> Self {
        Self { argument: Some(argument), ..self }
    }

    pub(super) fn is_standard(&self) -> bool {
        !self.about.is_empty()
    }
}

pub(crate) struct Table {
    pub directives: &'static [DirectiveRow],
    pub clauses: &'static [ClauseRow],
    /// No directive has two clauses of one set.
    pub exclusive: &'static [Words],
}

pub(crate) fn table(sentinel: Sentinel) -> Table {
    let (directives, clauses, exclusive) = match sentinel {
        Sentinel::Acc => (openacc::DIRECTIVES, openacc::CLAUSES, openacc::EXCLUSIVE),
        Sentinel::Omp => (openmp::DIRECTIVES, openmp_clauses::CLAUSES, openmp::EXCLUSIVE),
        Sentinel::Cuf => (cuda::DIRECTIVES, cuda::CLAUSES, &[][..]),
    };
    Table { directives, clauses, exclusive }
}

/// In the order of their discriminants, which index what is worked out once for each.
pub(super) const SENTINELS: [Sentinel; 3] = [Sentinel::Acc, Sentinel::Omp, Sentinel::Cuf];

/// The rows of the clauses with this spelling.
pub(super) fn clauses_named(sentinel: Sentinel, name: &str) -> &'static [&'static ClauseRow] {
    type Index = FxHashMap<&'static str, Vec<&'static ClauseRow>>;
    static INDICES: LazyLock<[Index; 3]> = LazyLock::new(|| {
        SENTINELS.map(|sentinel| {
            let mut index = Index::default();
            for row in table(sentinel).clauses {
                row.names.all().for_each(|name| index.entry(name).or_default().push(row));
            }
            index
        })
    });
    INDICES[sentinel as usize].get(name).map_or(&[], Vec::as_slice)
}

/// In OpenACC, the clauses after this one are for some kinds of device only.
pub(crate) fn is_device_type(clause: &str) -> bool {
    matches!(clause, "device_type" | "dtype")
}
