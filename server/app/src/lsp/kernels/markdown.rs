//! Reports of measurements as Markdown, laid out so that they read well as plain text too.

use fortwarp_device::units;
use fortwarp_ide::Rows;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::lsp::jobs;
use crate::lsp::markup::{escaped, escaped_cell};
use crate::measure::Report;

const NOT_IN_LINKS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A list with an item for each label. A label with several rows gets a list of its own.
pub fn list(rows: &Rows) -> String {
    let text = |row: &Vec<String>| escaped(&row[1..].join(" ").replace('\n', " "));
    let item = |rows: &[Vec<String>]| match rows {
        [only] => format!("- **{}**: {}\n", only[0], text(only)),
        _ => {
            format!("- **{}**:\n", rows[0][0])
                + &rows.iter().map(|row| format!("  - {}\n", text(row))).collect::<String>()
        }
    };
    rows.0.chunk_by(|_, next| next[0].is_empty()).map(item).collect()
}

/// The first row is the heading. Cells are padded, as most editors show the table as it is written.
pub fn table(rows: &Rows) -> String {
    let cells = |row: &Vec<String>| row.iter().map(|cell| escaped_cell(cell)).collect();
    let mut rows: Vec<Vec<String>> = rows.0.iter().map(cells).collect();
    let width =
        |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).fold(3, usize::max);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    rows.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
    let line = |row: &Vec<String>| {
        let cell =
            |(column, width): (usize, &usize)| format!("| {:<width$} ", row.get(column).map_or("", String::as_str));
        widths.iter().enumerate().map(cell).collect::<String>() + "|\n"
    };
    rows.iter().map(line).collect()
}

/// `stem` names the report's files.
pub fn of_kernel(stem: &str, report: &Report) -> jobs::Report {
    let mut page = jobs::Report::new(format!("{stem}.md"), "");
    add_kernel(&mut page, "#", stem, report);
    page
}

/// Each kernel comes with its line, and with its report or why it has none.
pub fn of_procedure(stem: &str, title: &str, kernels: &[(u32, anyhow::Result<Report>)]) -> jobs::Report {
    let mut rows = Rows(vec![["line", "time", "share", "registers", "occupancy", "remark"].map(String::from).into()]);
    let reports = || kernels.iter().filter_map(|(_, report)| report.as_ref().ok());
    let total: f64 = reports().filter_map(|report| Some(report.time_us?.median)).sum();
    for (line, report) in kernels {
        let cells = match report {
            Ok(report) => summary(report, total),
            Err(error) => [None, None, None, None, Some(format!("{error:#}"))],
        };
        rows.0.push([Some(line.to_string())].into_iter().chain(cells).map(Option::unwrap_or_default).collect());
    }
    let together = match reports().filter(|report| report.measured).count() {
        0 => "Nothing was timed.".to_owned(),
        timed => format!("One pass of each timed kernel ({timed} of {}) takes {}.", kernels.len(), units::time(total)),
    };
    let text =
        format!("# {}\n\n{together} The figures are those of fortwarp's kernels.\n\n{}", escaped(title), table(&rows));
    let mut page = jobs::Report::new(format!("{stem}.md"), text);
    for report in reports() {
        add_kernel(&mut page, "\n##", &format!("{stem}-{}", report.line), report);
    }
    page
}

fn summary(report: &Report, total: f64) -> [Option<String>; 5] {
    let percent = |fraction: f64| format!("{:.0}%", 100.0 * fraction);
    let time = report.time_us.map(|time| time.median);
    let bound = report.verdict.as_ref().map(|verdict| verdict.bound.to_string());
    let remarks: Vec<String> = bound.into_iter().chain(report.previous.as_ref().map(|old| old.change())).collect();
    [
        time.map(units::time),
        time.map(|time| percent(time / total)),
        report.registers.map(|registers| registers.to_string()),
        report.occupancy.map(percent),
        Some(if report.refusal.is_some() { report.brief() } else { remarks.join("; ") }),
    ]
}

fn add_kernel(page: &mut jobs::Report, heading: &str, stem: &str, report: &Report) {
    let (title, brief) = (escaped(&report.title()), escaped(&report.brief()));
    page.text += &format!("{heading} {title}\n\n{brief}\n\n{}", list(&report.rows()));
    for (label, picture) in [("roofline", report.roofline()), ("occupancy", report.occupancy_plot())] {
        let Some(picture) = picture else { continue };
        let name = format!("{stem}-{label}.svg");
        page.text += &format!("\n![{label}]({})\n", utf8_percent_encode(&name, NOT_IN_LINKS));
        page.attachments.push((name, picture));
    }
}
