//! A procedure's statements against its arrays: where each array lives as each statement starts.

use fortwarp_flow::{Newest, Presence, Question, Situation};
use fortwarp_sema::hir::{Statement, StatementKind};
use fortwarp_sema::{Program, ScopeId};
use fortwarp_source::{CookedRange, FileId, Span};
use fortwarp_workspace::Snapshot;
use serde::Serialize;

use super::arrays::{arrays_in_scope, joined};
use crate::bodies::{directive_of, unit_at, units_of};
use crate::table::aligned;
use crate::walk::whole_lines;

const MAX_ARRAYS: usize = 40;
const MAX_STATEMENTS: usize = 2000;
const MAX_TEXT: usize = 56;

#[derive(Serialize)]
pub struct Timeline {
    pub procedure: String,
    pub arrays: Vec<String>,
    /// How many more arrays reach the device than are shown.
    pub left_out: usize,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub line: u32,
    pub text: String,
    /// For each array, just before the statement runs.
    pub cells: Vec<Cell>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Cell {
    #[serde(rename = "state")]
    pub shade: Shade,
    #[serde(rename = "pending")]
    pub is_pending: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Shade {
    Absent,
    Host,
    Device,
    Both,
    Neither,
    Depends,
    Unknown,
}

/// Each shade with its letter, its meaning and its colour.
pub(super) const LEGEND: [(char, &str, &str); 7] = [
    ('.', "host only", "#eeeeee"),
    ('H', "newer on the host", "#e69f00"),
    ('D', "newer on the device", "#56b4e9"),
    ('=', "equal", "#7fcdb0"),
    ('-', "no whole copy", "#cc79a7"),
    ('~', "depends", "#f0e442"),
    ('?', "unknown", "#bbbbbb"),
];

impl Cell {
    fn of(situations: &[Situation]) -> Self {
        let shade = match joined(situations) {
            (Presence::No, _) => Shade::Absent,
            (Presence::Unknown, _) | (_, Newest::Unknown) => Shade::Unknown,
            (Presence::Depends, _) | (_, Newest::Depends) => Shade::Depends,
            (_, Newest::Host) => Shade::Host,
            (_, Newest::Device) => Shade::Device,
            (_, Newest::Both) => Shade::Both,
            (_, Newest::Neither) => Shade::Neither,
        };
        Self { shade, is_pending: situations.iter().any(|own| !own.queues.is_empty()) }
    }

    pub fn label(self) -> String {
        format!("{}{}", LEGEND[self.shade as usize].0, if self.is_pending { "*" } else { "" })
    }
}

/// The start of each line that does something on the host, with its depth. A kernel is one line.
fn lines_of(statements: &[Statement], depth: usize, lines: &mut Vec<(u32, usize)>) {
    for statement in statements {
        lines.push((statement.span.range.start, depth));
        if directive_of(statement).is_some_and(|directive| directive.is_compute()) {
            continue;
        }
        let is_region = matches!(statement.kind, StatementKind::Region(_));
        let is_one_line = matches!(&statement.kind, StatementKind::If(branches) if branches.inline);
        for body in statement.bodies().into_iter().filter(|_| !is_one_line) {
            lines_of(body, depth + usize::from(!is_region), lines);
        }
        match &statement.kind {
            StatementKind::Region(region) => lines.extend(region.end.map(|end| (end.range.start, depth))),
            StatementKind::Do(nest)
                if nest.body.last().is_some_and(|last| last.span.range.end < statement.span.range.end) =>
            {
                lines.push((statement.span.range.end.saturating_sub(1), depth));
            }
            _ => {}
        }
    }
}

impl Timeline {
    /// That of the procedure around a line (from 0).
    pub fn at_line(snapshot: &Snapshot, file: FileId, line: u32) -> Option<Self> {
        Self::of(snapshot, unit_at(snapshot.program(), snapshot.cursor_from_line(file, line)?)?)
    }

    pub fn named(snapshot: &Snapshot, file: FileId, procedure: &str) -> Option<Self> {
        let program: &Program = snapshot.program();
        Self::of(snapshot, units_of(program, file).find(|unit| program.scope(*unit).name == procedure)?)
    }

    fn of(snapshot: &Snapshot, unit: ScopeId) -> Option<Self> {
        let program = snapshot.program();
        let scope = Some(program.scope(unit)).filter(|scope| scope.is_executable())?;
        let mut lines = Vec::new();
        lines_of(&program.body(unit).statements, 0, &mut lines);
        lines.truncate(MAX_STATEMENTS);
        lines.push((scope.range.end, 0));
        let offsets: Vec<u32> = lines.iter().map(|(offset, _)| *offset).collect();
        let residency = snapshot.residency();
        let mut columns: Vec<(String, Vec<Cell>)> = Vec::new();
        for array in arrays_in_scope(program, unit) {
            let situations =
                residency.situations(program, Question { procedure: unit, parts: &array.parts, offsets: &offsets });
            if situations.iter().flatten().any(|own| matches!(own.presence, Presence::Yes | Presence::Depends)) {
                columns.push((array.name, situations.iter().map(|own| Cell::of(own)).collect()));
            }
        }
        let left_out = columns.len().saturating_sub(MAX_ARRAYS);
        // Those that change say the most.
        columns.sort_by_key(|(_, cells)| cells.iter().all(|cell| *cell == cells[0]));
        columns.truncate(MAX_ARRAYS);
        let cooked = &program.file(unit.file).cooked.text;
        let row = |(index, (offset, depth)): (usize, &(u32, usize))| {
            let span = Span { file: unit.file, range: whole_lines(cooked, CookedRange::new(*offset, *offset)) };
            let mut text = "  ".repeat(*depth) + &program.text(span).split_whitespace().collect::<Vec<_>>().join(" ");
            if text.chars().count() > MAX_TEXT {
                text = text.chars().take(MAX_TEXT - 3).chain("...".chars()).collect();
            }
            Row {
                line: snapshot.locate(span).line,
                text,
                cells: columns.iter().map(|(_, cells)| cells[index]).collect(),
            }
        };
        let rows = lines.iter().enumerate().map(row).collect();
        Some(Self {
            procedure: scope.name.to_string(),
            arrays: columns.into_iter().map(|(name, _)| name).collect(),
            left_out,
            rows,
        })
    }

    pub(super) fn title(&self) -> String {
        let more = if self.left_out > 0 { format!(" ({} more are left out)", self.left_out) } else { String::new() };
        format!("The arrays of {}, just before each line runs{more}", self.procedure)
    }

    pub fn text(&self) -> String {
        if self.arrays.is_empty() {
            return format!("No array in the scope of {} is known to be on the device.\n", self.procedure);
        }
        let head = ["line".to_owned()].into_iter().chain(self.arrays.iter().cloned()).chain([String::new()]).collect();
        let row = |row: &Row| {
            [row.line.to_string()]
                .into_iter()
                .chain(row.cells.iter().map(|cell| cell.label()))
                .chain([row.text.clone()])
                .collect()
        };
        let rows: Vec<Vec<String>> = [head].into_iter().chain(self.rows.iter().map(row)).collect();
        let legend: Vec<String> = LEGEND.iter().map(|(letter, meaning, _)| format!("{letter} {meaning}")).collect();
        format!(
            "{}\n\n{}\n\n{}   * work is queued\n",
            self.title(),
            aligned(&rows, "  ").join("\n"),
            legend.join("   ")
        )
    }
}
