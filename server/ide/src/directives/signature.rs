//! What a directive allows, put together from the rows of its constructs.

use fortwarp_sema::hir::{Association, Model};
use fortwarp_syntax::ast::{Directive, Sentinel};

use super::names::name_of;
use super::table::{ClauseRow, DirectiveRow, Words, clauses_named, table};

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

    /// Not a vendor's directive, nor one of a later version.
    pub(crate) fn is_standard(&self) -> bool {
        self.innermost().is_standard()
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
