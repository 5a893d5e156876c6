//! Each reader picks out the lines that it knows, so one file may hold them all, amid any other output.

mod acc_time;
mod minfo;
mod nsight_compute;
mod nsight_systems;
mod number;
mod ptxas;

use crate::Entry;

/// For a message that says what can be read.
pub const FORMATS: &str = "-Minfo=accel or -Minfo=mp messages, -gpu=ptxinfo lines, an NV_ACC_TIME summary, the kernel \
                           statistics of `nsys stats`, or the output of `ncu --csv`";

macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("a valid pattern"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// Empty if the text says nothing about any kernel.
pub fn read(text: &str) -> Vec<Entry> {
    let plain = pattern!(r"\x1b\[[0-9;]*[A-Za-z]").replace_all(text, "");
    // Text that is copied from a web page has no-break spaces.
    let plain = pattern!(r"\u{a0}").replace_all(&plain, " ");
    let lines = by_task(
        plain
            .trim_start_matches('\u{feff}')
            .split(['\n', '\r'])
            .map(str::trim_end)
            .filter(|line| !line.is_empty())
            .collect(),
    );
    let readers = [minfo::read, ptxas::read, acc_time::read, nsight_systems::read, nsight_compute::read];
    readers.iter().flat_map(|read| read(&lines)).collect()
}

/// Undoes the interleaving of `srun --label` and of `mpirun --tag-output` or `-l`, which put a task's number before its lines.
fn by_task(lines: Vec<&str>) -> Vec<&str> {
    fn labelled(line: &str) -> Option<(u32, &str)> {
        let label = pattern!(r"^(?: *(\d+):|\[(\d+)\]|\[[^\] ]*,(\d+)\]<std(?:out|err)>:) ?").captures(line)?;
        let task = label.iter().skip(1).flatten().next()?.as_str().parse().ok()?;
        Some((task, &line[label[0].len()..]))
    }
    let opens_report = |line: &&str| {
        labelled(line)
            .is_some_and(|(_, rest)| pattern!(r#"Kernel Timing data|(?i-u:instances|"kernel name")"#).is_match(rest))
    };
    if !lines.iter().any(opens_report) {
        return lines;
    }
    let mut tasks: Vec<(u32, &str)> = lines.iter().map(|line| labelled(line).unwrap_or((u32::MAX, line))).collect();
    tasks.sort_by_key(|(task, _)| *task);
    tasks.into_iter().map(|(_, line)| line).collect()
}

/// Reads one line of CSV at a time, so that a stray quote elsewhere in a log swallows nothing.
struct Fields(csv_core::Reader);

impl Fields {
    /// Parts fields as this header does.
    fn like(header: &str) -> Self {
        let delimiter =
            [b'\t', b';', b','].into_iter().max_by_key(|mark| header.bytes().filter(|byte| byte == mark).count());
        Self(csv_core::ReaderBuilder::new().delimiter(delimiter.unwrap_or(b',')).build())
    }

    fn of(&mut self, line: &str) -> Vec<String> {
        let (mut text, mut ends) = (vec![0; line.len() + 1], vec![0; line.len() + 1]);
        self.0.reset();
        let (_, _, written, ended) = self.0.read_record(line.trim_start().as_bytes(), &mut text, &mut ends);
        // The last field ends with the line.
        let ends = ends[..ended].iter().copied().chain([written]);
        let field = |start: &mut usize, end| {
            Some(String::from_utf8_lossy(&text[std::mem::replace(start, end)..end]).trim().into())
        };
        ends.scan(0, field).collect()
    }
}
