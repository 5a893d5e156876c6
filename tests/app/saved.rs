//! Files as people save them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::Value;

use crate::project::{Project, on_path, repository, skip};

const BROKEN: &str = "program p\n  x = = 1\nend program\n";

/// One fix removes text, and one adds a line. Part of each program is included.
const FREE: &str = "subroutine s(b) ! café\n  include 'é b.inc'\n  !$acc data copyin(a, g)\n  !$acc parallel loop\n  \
                    do i = 1, 9\n    a(i) = i\n  end do\n  b = a(1)\n  !$acc end data\nend\n";
const FIXED: &str = "c café\n      subroutine s(b)\n#include \"é b.inc\"\nc$acc data copyin(a, g)\nc$acc parallel loop\n      \
                     do 10 i = 1,\n     &  9\n      a(i) = i\n   10 continue\n      b = a(1)\nc$acc end data\n      end\n";
const INCLUDED: &str = "      real a(9) ! à\n      parameter (g = 9.8)\n";

type Saving = fn(&str) -> Vec<u8>;

const ENCODINGS: [(&str, Saving); 7] = [
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("a byte order mark", |text| format!("\u{feff}{text}").into()),
    ("Latin-1", |text| text.chars().map(|letter| letter as u8).collect()),
    ("UTF-16", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
    ("big-endian UTF-16", |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect()),
    ("no final newline", |text| text.trim_end().into()),
];

const SPELLINGS: [(&str, Saving); 3] = [
    ("upper case", |text| text.to_uppercase().replace("É B.INC", "é b.inc").into()),
    ("tabs", |text| text.replace("\n      ", "\n\t").replace("\n     &", "\n\t1").replace("\n  !", "\n\t!").into()),
    ("blanks at the ends of lines", |text| text.replace('\n', " \t\n").into()),
];

fn plain(text: &str) -> Vec<u8> {
    text.into()
}

fn saved(name: &str, source: &str, save: Saving) -> Project {
    let project = Project::new(&[]);
    project.write(name, save(source));
    project.write("mes données/é b.inc", save(INCLUDED));
    project
}

const SOURCES: [(&str, &str); 2] = [("mes données/é [1].F90", FREE), ("mes données/é #2.F", FIXED)];

#[test]
fn sources_give_the_same_findings_at_the_same_columns() {
    for (name, source) in SOURCES {
        let found = |save, fields: &[&str]| -> Vec<Vec<Value>> {
            let findings = saved(name, source, save).json(&["check"])["findings"].take();
            let pick = |finding: &Value| fields.iter().map(|field| finding[field].clone()).collect();
            findings.as_array().unwrap().iter().map(pick).collect()
        };
        assert_eq!(found(plain, &["code"]), [["constant-in-data-clause"], ["stale-host-read"]]);
        let fields = ["file", "line", "symbol", "message", "column", "end_column"];
        for (ways, fields) in [(&ENCODINGS[..], &fields[..]), (&SPELLINGS, &fields[..4])] {
            let expected = found(plain, fields);
            ways.iter().for_each(|(way, save)| assert_eq!(found(*save, fields), expected, "{name} with {way}"));
        }
    }
}

#[test]
fn fixing_keeps_the_way_a_file_was_saved() {
    for (name, source) in SOURCES {
        let fixed = |save| {
            let project = saved(name, source, save);
            assert_eq!(project.run(&["check", "--unsafe-fixes"]).status, 0);
            fs::read(project.root.join(name)).unwrap()
        };
        let expected = String::from_utf8(fixed(plain)).unwrap();
        assert!(!expected.contains(", g") && expected.contains("update self("), "{expected}");
        ENCODINGS.iter().for_each(|(way, save)| assert_eq!(fixed(*save), save(&expected), "{name} with {way}"));
    }
}

#[test]
fn patch_applies_the_diff_of_a_file_in_its_own_bytes() {
    let Some(patch) = on_path("patch") else { return skip("patch") };
    let (name, source) = SOURCES[0];
    for (way, save) in ENCODINGS.into_iter().filter(|(way, _)| !way.contains("UTF-16") && *way != "CR") {
        let project = saved(name, source, save);
        project.write("fix.diff", project.command(&["check", "--diff"]).output().unwrap().stdout);
        let mut patch = Command::new(&patch);
        patch.args(["-p0", "--binary", "--fuzz=0", "--batch", "-i", "fix.diff"]).current_dir(&project.root);
        assert!(patch.output().unwrap().status.success(), "{way}");
        assert_eq!(fs::read(project.root.join(name)).unwrap(), save(&source.replace("(a, g)", "(a)")), "{way}");
    }
}

#[test]
fn settings_and_logs_are_read_however_they_are_saved() {
    let settings = [
        ("fortwarp.toml", "# café\n[defines]\nN = 2\n"),
        ("fpm.toml", "author = 'Zoë'\n[preprocess.cpp]\nmacros = ['N=2']\n"),
        (".fortls", "{ // café\n\"pp_defs\": {\"N\": 2}}\n"),
        ("compile_commands.json", "[{\"directory\": \"é\",\n\"file\": \"a.F90\", \"command\": \"ftn -DN=2\"}]\n"),
    ];
    let log = fs::read_to_string(repository().join("examples/spectral/logs/before.txt")).unwrap();
    for (way, save) in ENCODINGS {
        // TOML forbids a bare CR, and says so.
        for (name, text) in settings.into_iter().filter(|(name, _)| way != "CR" || !name.ends_with("toml")) {
            let project = Project::new(&[("a.F90", "#if N == 2\nx = = 1\n#endif\nend\n")]);
            project.write(name, save(text));
            assert_eq!(project.findings(&[]), ["a.F90:2 syntax-error"], "{name} with {way}");
        }
        let project = Project::new(&[]);
        project.write("é b.txt", save(&log));
        assert_eq!(
            project.json(&["profile", "é b.txt", "--gpu", "a100", "--root", "."])["kernels"][0]["calls"],
            2000,
            "{way}"
        );
    }
}

#[test]
fn a_pasted_blank_or_dash_is_named() {
    let project = Project::new(&[("a.f90", "real\u{a0}x\n\u{a0} x = 1\nx = 2 \u{2212} 1\n!$acc wait\u{a0}(1)\nend\n")]);
    let report = project.run(&["check"]).stdout;
    assert_eq!((report.matches("(U+00A0)").count(), report.matches("(U+2212)").count()), (3, 1), "{report}");
}

#[test]
fn a_name_that_is_not_unicode_is_checked_and_keeps_its_bytes_in_a_uri() {
    let project = Project::new(&[]);
    if fs::write(project.root.join(OsStr::from_bytes(b"\xe9.f90")), BROKEN).is_err() {
        return skip("a file system that takes any name");
    }
    assert_eq!(project.findings(&[]), ["\u{fffd}.f90:2 syntax-error"]);
    assert!(project.run(&["check", "--format", "sarif"]).stdout.contains(r#""uri": "%E9.f90""#));
}

#[test]
fn links_and_their_loops_count_each_file_once() {
    let project = Project::new(&[("src/a.f90", BROKEN)]);
    for (target, link) in
        [("..", "src/up"), ("src", "again"), ("src/a.f90", "b.f90"), ("self.f90", "self.f90"), ("gone", "c.f90")]
    {
        symlink(target, project.root.join(link)).unwrap();
    }
    assert_eq!(project.findings(&[]), ["src/a.f90:2 syntax-error"]);
    assert_eq!(project.run(&["check"]).stderr.matches(".f90 is a link that leads to no file").count(), 2);
}

#[test]
fn a_linked_source_has_the_settings_of_the_project_that_links_to_it() {
    let source = "#ifdef MINE\nx = = 1\n#endif\nend\n";
    let project = Project::new(&[("shared/a.F90", source), ("mine/fortwarp.toml", "defines.MINE = 1")]);
    symlink("../shared/a.F90", project.root.join("mine/a.F90")).unwrap();
    for path in ["mine", "mine/a.F90"] {
        assert_eq!(project.findings(&[path]), ["shared/a.F90:2 syntax-error"], "{path}");
    }
}

#[test]
fn a_folder_that_cannot_be_listed_is_an_omission_if_it_was_asked_for() {
    // Permissions do not stop root, but a path that is too long for the system stops anyone.
    let half = vec!["d".repeat(200); 12].join("/");
    let project =
        Project::new(&[("fortwarp.toml", ""), ("src/a.f90", "end\n"), (&format!("lower/{half}/b.f90"), BROKEN)]);
    let upper = project.root.join("deep").join(&half);
    fs::create_dir_all(&upper).unwrap();
    fs::rename(project.root.join("lower"), upper.join("lower")).unwrap();

    let status = |arguments: &[&str]| project.run(arguments).status;
    assert_eq!([&["check"][..], &["check", "deep"], &["loops"], &["check", "src"]].map(status), [2, 2, 2, 0]);
    let sarif: Value = serde_json::from_str(&project.run(&["check", "--format", "sarif"]).stdout).unwrap();
    let omission = &sarif["runs"][0]["invocations"][0]["toolExecutionNotifications"][0];
    assert!(omission["message"]["text"].as_str().unwrap().starts_with("cannot list "), "{omission}");
    project.write("fortwarp.toml", "exclude = ['deep']");
    assert_eq!(status(&["check"]), 0);
}

#[test]
fn an_unreadable_file_does_not_stop_the_rest() {
    let project = Project::new(&[("a.f90", BROKEN), ("b.f90", "include 'pipe.f90'\ninclude '/dev/zero'\nend\n")]);
    fs::File::create(project.root.join("huge.f90")).unwrap().set_len(1 << 30).unwrap();
    assert!(Command::new("mkfifo").arg(project.root.join("pipe.f90")).status().unwrap().success());
    assert_eq!(
        project.findings(&[]),
        ["a.f90:2 syntax-error", "b.f90:1 unresolved-include", "b.f90:2 unresolved-include"]
    );
    assert_eq!(project.run(&["check"]).stderr, "warning: huge.f90 was skipped: it is larger than 256 MiB\n");
    assert!(
        project.run(&["check"]).stdout.contains("cannot read the include file `pipe.f90`: it is not a regular file")
    );
    assert_eq!(project.run(&["check", "huge.f90"]).status, 2);
    assert_eq!(project.run(&["check", "pipe.f90"]).status, 2);

    let sarif: Value = serde_json::from_str(&project.run(&["check", "--format", "sarif"]).stdout).unwrap();
    let invocation = &sarif["runs"][0]["invocations"][0];
    assert_eq!(invocation["executionSuccessful"], false);
    assert!(
        invocation["toolExecutionNotifications"][0]["message"]["text"].as_str().unwrap().starts_with("huge.f90 was")
    );
}
