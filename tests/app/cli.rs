//! The command line: statuses, formats, workspaces and files as people save them.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::project::Project;

const CLEAN: &str = "program p\n  x = 1\nend program\n";
const BROKEN: &str = "program p\n  x = = 1\nend program\n";
const INCLUDER: &str = "program p\n  include 'n.inc'\nend program\n";
const NONE: [&str; 0] = [];

#[test]
fn the_exit_status_tells_clean_from_faulty_from_unable() {
    let project = Project::new(&[("clean/a.f90", CLEAN), ("hint/a.f90", INCLUDER), ("broken/a.f90", BROKEN)]);
    let status = |arguments: &[&str]| project.run(arguments).status;
    assert_eq!(["clean", "hint", "broken", "gone"].map(|path| status(&["check", path])), [0, 0, 1, 2]);
    assert_eq!(status(&["check", "--ignore", "syntax-error"]), 0);
    assert_eq!(status(&["check", "--memory", "shared"]), 2);
    assert!(project.run(&["check", "--select", "syntax-eror"]).stderr.contains("did you mean `syntax-error`?"));
}

#[test]
fn text_shows_the_source_line() {
    let project = Project::new(&[("a.f90", INCLUDER)]);
    let expected = "\
hint[unresolved-include]: cannot find the include file `n.inc`
 --> a.f90:2:3
  |
2 |   include 'n.inc'
  |   ^^^^^^^^^^^^^^^

1 hint in 1 file (3 lines). `fortwarp explain CODE` describes a rule.
";
    assert_eq!(project.run(&["check"]).stdout, expected);
}

#[test]
fn json_has_every_field_and_counts_from_one() {
    let project = Project::new(&[("a.f90", INCLUDER), ("b.f90", BROKEN)]);
    let document = project.json(&["check", "--select", "unresolved-include"]);
    let finding = json!({
        "code": "unresolved-include", "severity": "hint", "file": "a.f90", "line": 2, "column": 3, "end_line": 2,
        "end_column": 18, "symbol": null, "message": "cannot find the include file `n.inc`", "related": [], "fixes": [],
    });
    assert_eq!(document["findings"], json!([finding]));
    assert_eq!(document["summary"], json!({"files": 2, "lines": 6, "files_with_syntax_errors": 1}));
}

#[test]
fn source_text_stays_text_in_sarif_and_github_annotations() {
    let project = Project::new(&[("é, b.f90", "include '{0}%0A::x'\nend\n")]);
    let sarif: Value = serde_json::from_str(&project.run(&["check", "--format", "sarif"]).stdout).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "%C3%A9%2C%20b.f90");
    assert_eq!(result["message"]["text"], "cannot find the include file `{{0}}%0A::x`");
    let rule = &sarif["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(rule["id"], result["ruleId"]);
    assert_eq!(
        project.run(&["check", "--format", "github"]).stdout,
        "::notice file=é%2C b.f90,line=1,endLine=1,col=1,endColumn=20,title=unresolved-include::\
         cannot find the include file `{0}%250A::x`\n"
    );
}

#[test]
fn a_file_is_checked_alone_within_the_nearest_marked_folder() {
    let project = Project::new(&[("src/a.f90", INCLUDER), ("src/b.f90", BROKEN), ("inc/n.inc", "n = 1")]);
    assert_eq!(project.findings(&["src/a.f90"]), ["src/a.f90:2 unresolved-include"]);
    assert_eq!(project.findings(&["src/a.f90", "-I", "inc"]), NONE);
    assert_eq!(project.findings(&["src/a.f90", "--root", "."]), NONE);
    project.write("fpm.toml", "name = 'p'");
    assert_eq!(project.findings(&["src/a.f90"]), NONE);
    assert_eq!(project.findings(&["src/b.f90", "src", "."]).iter().filter(|found| found.contains("b.f90")).count(), 1);
}

#[test]
fn stronger_settings_override_weaker_ones() {
    let source: String = (1..=5).map(|n| format!("#if N == {n}\ninclude 'from-{n}'\n#endif\n")).collect();
    let project = Project::new(&[("a.F90", &(source + "end\n"))]);
    let layers = [
        ("fpm.toml", "preprocess.cpp.macros = ['N=1']"),
        ("build/compile_commands.json", r#"[{"directory": ".", "file": "a.F90", "command": "ftn -DN=2"}]"#),
        (".fortls", "{pp_defs: {N: 3}}"),
        ("fortwarp.toml", "\u{feff}defines.N = 4\r\n"),
    ];
    for (index, (name, text)) in layers.into_iter().enumerate() {
        project.write(name, text);
        assert_eq!(project.findings(&[]), [format!("a.F90:{} unresolved-include", index * 3 + 2)], "{name}");
    }
    assert_eq!(project.findings(&["-DN=5"]), ["a.F90:14 unresolved-include"]);
}

#[test]
fn a_fault_in_its_own_settings_stops_it_and_one_in_anothers_does_not() {
    let project = Project::new(&[("a.f90", CLEAN), (".fortls", "{")]);
    let run = project.run(&["check"]);
    assert_eq!((run.status, run.stderr.starts_with("warning: .fortls: ")), (0, true));
    project.write("fortwarp.toml", "launcher = 'true'\n");
    let run = project.run(&["check"]);
    assert_eq!((run.status, run.stderr.starts_with("error: fortwarp.toml: line 1: unknown key `launcher`")), (2, true));
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let project = Project::new(&[("a.f90", BROKEN)]);
    for (arguments, status) in [(&["check"][..], 1), (&["completions", "bash"], 0), (&["explain"], 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = project.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(status), Vec::new()));
    }
}

#[test]
fn occupancy_names_its_limit_and_counts_waves() {
    let project = Project::new(&[]);
    let arguments = ["occupancy", "--gpu", "h100", "--registers", "128", "--block", "128"];
    let answer = project.json(&arguments);
    assert_eq!(
        ["blocks_per_sm", "occupancy", "limited_by", "waves_per_sm"].map(|key| answer[key].clone()),
        [json!(4), json!(0.25), json!("registers"), Value::Null]
    );
    assert_eq!(project.json(&[&arguments[..], &["--grid", "1056"]].concat())["waves_per_sm"], 2.0);
    assert!(project.run(&arguments).stdout.contains("25%, 4 blocks per SM, limited by registers"));
}

#[test]
fn doctor_says_how_to_get_what_is_missing() {
    let project = Project::new(&[("fortwarp.toml", "")]);
    let diagnosis = project.json(&["doctor", "--nvrtc", "nowhere"]);
    assert_eq!(diagnosis["nvrtc"]["found"], false);
    assert!(diagnosis["nvrtc"]["help"].as_str().unwrap().contains("pip install"));
    assert!(diagnosis["configuration"]["detail"].as_str().unwrap().starts_with("fortwarp.toml in "));
}

#[test]
fn doctor_tries_the_gfortran_that_verification_would_run() {
    let output = Project::new(&[]).command(&["doctor"]).env("FORTWARP_GFORTRAN", "nowhere").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("cannot run nowhere (FORTWARP_GFORTRAN)"));
}

#[test]
fn text_cuts_a_flood_short_and_select_shows_it_whole() {
    let uses: String = (0..12).map(|number| format!("use library{number}\n")).collect();
    let text = |name| format!("subroutine {name}\n{uses}end\n");
    let project = Project::new(&[("a.f90", &text("a")), ("b.f90", &text("b"))]);
    let brief = project.run(&["check"]).stdout;
    assert_eq!(brief.matches("hint[unknown-module]").count(), 10);
    assert!(brief.contains("14 more of `unknown-module`") && brief.contains("24 hints"), "{brief}");
    assert_eq!(project.run(&["check", "--select", "unknown-module"]).stdout.matches("hint[").count(), 24);
}

#[test]
fn a_macro_that_hides_the_gpu_code_is_named() {
    let project = Project::new(&[("a.F90", "real :: a(9)\n#ifdef GPU\n!$acc enter data create(a)\n#endif\nend\n")]);
    for command in ["check", "loops"] {
        assert!(project.run(&[command]).stderr.contains("`-D GPU`"));
        assert!(project.json(&[command])["notes"][0].as_str().unwrap().contains("`-D GPU`"));
        assert_eq!(project.run(&[command, "-D", "GPU"]).stderr, "");
    }
}
