//! A quick run of each target, on seeded mutations of the project's own files.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use super::*;

/// The texts under a folder of the repository, in the order of their paths.
fn texts_under(folder: &Path, texts: &mut Vec<String>) {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        match path.is_dir() {
            true => texts_under(&path, texts),
            false => texts.push(String::from_utf8_lossy(&fs::read(path).unwrap()).into()),
        }
    }
}

fn words() -> Vec<String> {
    let unescape = |word: &str| {
        let mut parts = word.split("\\x");
        let mut bytes = parts.next().unwrap().as_bytes().to_vec();
        for part in parts {
            bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
            bytes.extend(part[2..].bytes());
        }
        String::from_utf8(bytes).unwrap()
    };
    include_str!("../words.dict")
        .lines()
        .filter_map(|line| line.strip_prefix('"')?.strip_suffix('"'))
        .map(unescape)
        .collect()
}

fn mutate(target: fn(&str), folder: &str, cases: u32) {
    let mut texts = Vec::new();
    texts_under(folder.as_ref(), &mut texts);
    let edits = prop::collection::vec((any::<Index>(), 0..12usize, select(words())), 1..12);
    let config = ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let outcome = TestRunner::new(config).run(&(select(texts), edits), |(mut text, edits)| {
        for (at, removed, word) in edits {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + removed), &word);
        }
        run(target, text.as_bytes());
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_readers_of_source_take_any_text() {
    for target in [prescanner, preprocessor, directives] {
        mutate(target, "tests/cases", 300);
    }
}

#[test]
fn the_log_readers_take_any_text() {
    mutate(logs, "server/profile/tests/profile/logs", 200);
}

#[test]
fn the_whole_analysis_takes_any_text() {
    mutate(analysis, "tests/cases", 200);
    mutate(analysis, "tests/translation", 20);
}

#[test]
fn the_least_integer_overflows_nothing() {
    for statement in ["k = -9e30\na(k) = 0", "a = -9e30", "a(i * (-9223372036854775807_8 - 1)) = 0"] {
        let text =
            format!("integer(8) :: a(9), k\n!$acc kernels\ndo i = 1, 9\n{statement}\nend do\n!$acc end kernels\nend\n");
        run(analysis, text.as_bytes());
    }
}
