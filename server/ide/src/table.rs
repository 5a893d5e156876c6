//! Text in aligned columns, for hover, the terminal and reports.

/// Lines of cells, aligned in columns.
#[derive(Clone, Debug, Default)]
pub struct Rows(pub Vec<Vec<String>>);

impl Rows {
    pub fn add(&mut self, label: &str, text: impl Into<String>) {
        self.add_all(label, [text.into()]);
    }

    /// One row for each line of each text, with the label on the first.
    pub fn add_all(&mut self, label: &str, texts: impl IntoIterator<Item = String>) {
        let mut label = label.to_owned();
        for text in texts {
            self.0.extend(text.lines().map(|line| vec![std::mem::take(&mut label), line.to_owned()]));
        }
    }

    pub fn render(&self, indent: &str) -> String {
        aligned(&self.0, "   ").iter().map(|line| format!("{indent}{line}\n")).collect()
    }
}

/// A line for each row. The last cell of a row may run past its column.
pub(crate) fn aligned(rows: &[Vec<String>], gap: &str) -> Vec<String> {
    let width = |column: usize| {
        let cells = rows.iter().filter(|row| column + 1 < row.len()).map(|row| row[column].chars().count());
        cells.max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join(gap).trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
