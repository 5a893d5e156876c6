//! The shape of the tables, and looking things up in them.

use std::sync::{LazyLock, OnceLock};

use fortwarp_sema::hir::{Association, Model};
use fortwarp_syntax::ast::{Directive, Sentinel};
use fortwarp_syntax::parse_directive;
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
const SENTINELS: [Sentinel; 3] = [Sentinel::Acc, Sentinel::Omp, Sentinel::Cuf];

/// The rows of the clauses with this spelling.
fn clauses_named(sentinel: Sentinel, name: &str) -> &'static [&'static ClauseRow] {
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

pub(crate) fn sentinel_text(sentinel: Sentinel) -> &'static str {
    match sentinel {
        Sentinel::Acc => "!$acc",
        Sentinel::Omp => "!$omp",
        Sentinel::Cuf => "!$cuf",
    }
}

/// Its words with single blanks, without `end`.
pub(crate) fn name_of(directive: &Directive) -> String {
    directive.words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// Every name worth suggesting, combined ones included.
pub(crate) fn names(sentinel: Sentinel) -> &'static [String] {
    static NAMES: [OnceLock<Vec<String>>; 3] = [const { OnceLock::new() }; 3];
    NAMES[sentinel as usize].get_or_init(|| find_names(sentinel))
}

/// Slow, since it asks the parser which constructs combine.
fn find_names(sentinel: Sentinel) -> Vec<String> {
    let rows = table(sentinel).directives.iter().filter(|row| !row.about.is_empty());
    let mut names: Vec<String> = rows.clone().map(|row| row.name.into()).collect();
    let mut next = 0;
    while let Some(start) = names.get(next).cloned() {
        for longer in rows.clone().map(|row| format!("{start} {}", row.name)) {
            let parsed = parse_directive(&format!("{} {longer}", sentinel_text(sentinel)));
            if parsed.is_some_and(|(directive, _)| name_of(&directive) == longer) && !names.contains(&longer) {
                names.push(longer);
            }
        }
        next += 1;
    }
    let is_usual = |name: &String| !openmp::UNUSUAL_COMBINATIONS.iter().any(|words| name.contains(words));
    names.retain(|name| Signature::named(sentinel, name, false).is_some() && is_usual(name));
    names
}

/// What one directive, combined or not, allows.
pub(crate) struct Signature {
    pub sentinel: Sentinel,
    pub name: String,
    pub is_end: bool,
    /// Outermost first; never empty.
    pub rows: Vec<&'static DirectiveRow>,
}

impl Signature {
    pub(crate) fn of(directive: &Directive) -> Option<Self> {
        Self::named(directive.sentinel, &name_of(directive), directive.is_end)
    }

    pub(crate) fn named(sentinel: Sentinel, name: &str, is_end: bool) -> Option<Self> {
        let row = |name: &str| table(sentinel).directives.iter().find(|row| row.name == name);
        let rows = row(name).map(|row| vec![row]).or_else(|| name.split(' ').map(row).collect())?;
        let is_whole = !name.ends_with("distribute parallel") && !name.ends_with("teams parallel do");
        is_whole.then(|| Self { sentinel, name: name.into(), is_end, rows })
    }

    pub(crate) fn innermost(&self) -> &'static DirectiveRow {
        self.rows[self.rows.len() - 1]
    }

    /// Whether an `end` directive may close it.
    pub(crate) fn may_end(&self) -> bool {
        let model = if self.sentinel == Sentinel::Acc { Model::OpenAcc } else { Model::OpenMp };
        Association::of(model, &self.name) != Association::Standalone
    }

    pub(crate) fn lists(&self) -> impl Iterator<Item = Words> {
        self.rows.iter().map(|row| if self.is_end { row.end_clauses } else { row.clauses })
    }

    /// The meaning that a clause of this name has here, or would have if it were allowed.
    pub(crate) fn clause(&self, name: &str) -> Option<&'static ClauseRow> {
        let mut named = clauses_named(self.sentinel, name).iter().copied();
        let special = named.clone().find(|clause| self.rows.iter().any(|row| row.name == clause.only_on));
        special.or_else(|| named.clone().find(|clause| clause.only_on.is_empty())).or(named.next())
    }

    pub(crate) fn allows(&self, clause: &str) -> bool {
        let clause = self.clause(clause).map_or(clause, |row| row.name());
        let has = |name: &str| self.rows.iter().any(|row| row.name == name);
        // A team always waits at the end of `parallel`, and threadprivate data does not reach a device.
        let is_withdrawn = self.rows.len() > 1
            && match clause {
                "nowait" => has("parallel") && !has("target") && !has("single"),
                "copyin" => has("target"),
                "ordered" => has("distribute"),
                _ => false,
            };
        !is_withdrawn && self.lists().any(|list| list.accepts(clause))
    }

    pub(crate) fn suggested_clauses(&self) -> Vec<&'static ClauseRow> {
        let mut names: Vec<&str> = self.lists().flat_map(Words::suggested).filter(|name| self.allows(name)).collect();
        names.sort_unstable();
        names.dedup();
        names.into_iter().filter_map(|name| self.clause(name)).collect()
    }

    pub(crate) fn exclude_each_other(&self, first: &str, second: &str) -> bool {
        let levels = Words("gang worker vector");
        let sets = table(self.sentinel).exclusive.iter().chain((self.name == "routine").then_some(&levels));
        first != second && sets.into_iter().any(|set| set.accepts(first) && set.accepts(second))
    }

    /// "`parallel loop`", or "`end do`".
    pub(crate) fn quoted(&self) -> String {
        format!("`{}{}`", if self.is_end { "end " } else { "" }, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_suggested_name_parses_and_every_suggested_clause_is_explained() {
        for (sentinel, name) in SENTINELS.into_iter().flat_map(|it| names(it).iter().map(move |name| (it, name))) {
            let (directive, problems) = parse_directive(&format!("{} {name}", sentinel_text(sentinel))).unwrap();
            assert_eq!((name_of(&directive), problems), (name.clone(), Vec::new()));
            let signature = Signature::of(&directive).unwrap();
            for clause in signature.lists().flat_map(Words::suggested) {
                assert!(signature.clause(clause).is_some_and(|row| row.about.ends_with('.')), "{name} {clause}");
            }
        }
    }

    #[test]
    fn names_are_worked_out_once_for_each_model() {
        assert!(SENTINELS.into_iter().all(|sentinel| std::ptr::eq(names(sentinel), names(sentinel))));
        assert_eq!(names(Sentinel::Cuf), ["kernel do"]);
    }

    #[test]
    fn combined_names_come_from_the_grammar() {
        let names = names(Sentinel::Omp);
        let has = |name: &str| names.iter().any(|own| own == name);
        assert!(has("target teams distribute parallel do simd") && has("parallel masked taskloop"));
        assert!(!has("teams distribute parallel") && !has("target do") && !has("distribute parallel sections"));
    }
}
