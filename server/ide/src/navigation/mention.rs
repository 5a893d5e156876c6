//! Every place where the syntax names something, with how that name is to be looked up.

mod declarations;
mod statements;
mod written;

use fortwarp_sema::SourceFile;
use fortwarp_source::CookedRange;
use fortwarp_syntax::ast::{Expr, Name, Statement, Unit};
use fortwarp_syntax::parse_statements;

use super::tag::TagKind;
use crate::edit::line::unquoted;
use crate::walk::{units_around, whole_lines};
use crate::words::{last_word, words};

#[derive(Clone, Copy)]
pub(super) struct Mention<'a> {
    pub(super) range: CookedRange,
    /// In any case.
    pub(super) name: &'a str,
    pub(super) role: Role<'a>,
    /// The statement gives it a value.
    pub(super) is_written: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// Looked up in the scope that holds this offset.
    Name(u32),
    Module,
    /// What a module calls it.
    Exported(&'a Name),
    /// After `%`, behind this object.
    Member(&'a Expr),
    /// The keyword of an argument of this callee.
    Keyword(&'a Expr),
    /// A component or binding of the type being defined.
    OwnMember,
    /// The dummy in a binding's `pass(...)`.
    PassedDummy(&'a Name),
    /// The name of the unit that it stands in.
    Unit,
    /// A parameter of the type of this name.
    TypeParameter(&'a str),
    /// After `%` in code that has no tree. It holds the statement up to the end of the name.
    Path(&'a str),
    Common,
    /// The name of a construct or an entry point, which is declared at this range.
    Tag(TagKind, CookedRange),
}

/// The mentions that touch `within`, in no order.
pub(super) fn mentions(file: &SourceFile, within: CookedRange) -> Vec<Mention<'_>> {
    walk(file, within, None)
}

fn walk<'a>(file: &'a SourceFile, within: CookedRange, lent: Option<(&'a Unit, &'a [Statement])>) -> Vec<Mention<'a>> {
    let (constructs, found) = Default::default();
    let mut walker = Walker { text: &file.cooked.text, within, lent, outer: None, constructs, found };
    file.ast.units.iter().for_each(|unit| walker.unit(unit));
    walker.type_parameters();
    walker.found
}

/// Looks at the mentions that fill any of some ascending ranges. It parses few shed statements, and keeps none.
pub(super) fn for_each_mention_at(file: &SourceFile, mut ranges: &[CookedRange], mut look: impl FnMut(&Mention)) {
    // Takes what it finds out of `wanted`. One walk serves a whole line, which may hold a name thousands of times.
    let mut visit = |line: CookedRange, wanted: &mut Vec<CookedRange>, lent: Option<(&Unit, &[Statement])>| {
        let mut found = walk(file, line, lent);
        found.retain(|mention| wanted.binary_search(&mention.range).is_ok());
        found.iter().for_each(&mut look);
        found.sort_by_key(|mention| mention.range);
        wanted.retain(|range| found.binary_search_by_key(range, |mention| mention.range).is_err());
    };
    let mut need_context = Vec::new();
    while let [first, ..] = ranges {
        let line = whole_lines(&file.cooked.text, *first);
        let (own, rest) = ranges.split_at(ranges.partition_point(|range| range.start < line.end).max(1));
        ranges = rest;
        let code: Vec<u32> = unquoted(line.slice(&file.cooked.text)).map(|(at, _)| line.start + at as u32).collect();
        let mut wanted = Vec::from_iter(own.iter().copied().filter(|range| code.binary_search(&range.start).is_ok()));
        let shed = units_around(&file.ast, *first).into_iter().find(|unit| unit.body.held().is_none());
        visit(line, &mut wanted, shed.map(|unit| (unit, &[][..])));
        if let Some(unit) = shed.filter(|_| !wanted.is_empty()) {
            visit(line, &mut wanted, Some((unit, &parse_statements(&file.cooked, line))));
            need_context.extend((!wanted.is_empty()).then_some((unit, line, wanted)));
        }
    }
    for group in need_context.chunk_by_mut(|one, next| std::ptr::eq(one.0, next.0)) {
        let unit = group[0].0;
        unit.body.with(|body| group.iter_mut().for_each(|(_, line, wanted)| visit(*line, wanted, Some((unit, body)))));
    }
}

pub(super) fn mention_at(file: &SourceFile, offset: u32) -> Option<Mention<'_>> {
    mentions(file, CookedRange::new(offset, offset)).into_iter().min_by_key(|mention| mention.range.end == offset)
}

struct Walker<'a> {
    text: &'a str,
    within: CookedRange,
    /// The statements to take for one unit, in the place of those that it has shed.
    lent: Option<(&'a Unit, &'a [Statement])>,
    /// The names of the constructs around the statement being walked.
    constructs: Vec<&'a Name>,
    /// An offset in the scope of the names being walked, where that is not the scope that they stand in.
    outer: Option<u32>,
    found: Vec<Mention<'a>>,
}

impl<'a> Walker<'a> {
    fn touches(&self, range: CookedRange) -> bool {
        range.start <= self.within.end && self.within.start <= range.end
    }

    fn add(&mut self, name: &'a str, range: CookedRange, role: Role<'a>) {
        if !self.touches(range) || name.starts_with('*') {
            return;
        }
        if !name.starts_with('/') {
            return self.found.push(Mention { range, name, role, is_written: false });
        }
        if let Some((at, block)) = words(range.slice(self.text)).next() {
            let start = range.start + at as u32;
            self.add(block, CookedRange::new(start, start + block.len() as u32), Role::Common);
        }
    }

    /// A name in code that has no tree.
    fn unparsed(&mut self, name: &'a str, range: CookedRange) {
        let start = self.text[..range.start as usize].rfind('\n').map_or(0, |at| at + 1);
        match self.text[start..range.start as usize].trim_end().ends_with('%') {
            true => self.add(name, range, Role::Path(&self.text[start..range.end as usize])),
            false => self.plain(name, range),
        }
    }

    fn unreadable(&mut self, names: &'a [Name]) {
        names.iter().for_each(|name| self.unparsed(&name.text, name.range));
    }

    fn plain(&mut self, name: &'a str, range: CookedRange) {
        self.add(name, range, Role::Name(self.outer.unwrap_or(range.start)));
    }

    fn names(&mut self, names: impl IntoIterator<Item = &'a Name>) {
        names.into_iter().for_each(|name| self.plain(&name.text, name.range));
    }

    fn named(&mut self, names: impl IntoIterator<Item = &'a Name>, role: Role<'a>) {
        names.into_iter().for_each(|name| self.add(&name.text, name.range, role));
    }

    /// A name where it opens a construct, and where the `end` statement repeats it.
    fn opened(&mut self, name: &'a Name, whole: CookedRange, role: Role<'a>) {
        self.add(&name.text, name.range, role);
        let last_line = whole.slice(self.text).rsplit_once('\n').map_or("", |(_, last)| last);
        self.repeated(name, CookedRange::new(whole.end - last_line.len() as u32, whole.end), role);
    }

    fn repeated(&mut self, name: &'a Name, statement: CookedRange, role: Role<'a>) {
        let text = statement.slice(self.text);
        if last_word(text).eq_ignore_ascii_case(&name.text) && text.len() > name.text.len() + "end ".len() {
            self.add(&name.text, CookedRange::new(statement.end - name.text.len() as u32, statement.end), role);
        }
    }
}
