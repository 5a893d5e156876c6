//! Text from the user's files stays text in all that fortwarp writes.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::{Value, json};

use crate::client::Client;
use crate::project::Project;

const MARKUP: &str = "<img src=x> [a](command:b) &amp; \x1b]0;title\x07 \u{9b}2J \u{ffff} */ ??/ \\";
const NAME: &str = "a <b>*c* [d](1)\x1b[2J\n# error\n%0A\\.f90";

fn project() -> Project {
    let source = format!(
        "subroutine s(a, n)\n!> {MARKUP}\n!! ====\nreal :: a(n)\n!$acc data copyin(a)\n\
         !$acc parallel loop ! {MARKUP}\ndo i = 1, n\n\ta(i) = a(i) * 2 ! {MARKUP}\nend do\n\
         print *, a, '{MARKUP}'\n!$acc end data\nend\nsubroutine t\ninclude '{MARKUP}'\nend\n"
    );
    Project::new(&[(NAME, &source)])
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let (project, place) = (project(), format!("{NAME}:7"));
    let formats = ["text", "json", "sarif", "github"].map(|format| vec!["check", "--format", format]);
    let others =
        [vec!["loops"], vec!["timeline", &place], vec!["measure", "--emit-cuda", &place], vec!["check", MARKUP]];
    for arguments in formats.into_iter().chain(others) {
        let run = project.run(&arguments);
        let said = run.stdout + &run.stderr;
        assert!(said.contains("<img") || said.contains("<b>"), "{arguments:?}: {said}");
        assert!(
            !said.contains(|letter: char| letter.is_control() && !"\n\t".contains(letter)),
            "{arguments:?}: {said:?}"
        );
    }
    let coloured = project.command(&["check"]).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output().unwrap();
    let coloured = String::from_utf8(coloured.stdout).unwrap();
    let is_colour = |code: &str| code.trim_start_matches(|it: char| it == '[' || it.is_ascii_digit()).starts_with('m');
    assert!(coloured.contains('\x1b') && coloured.split('\x1b').skip(1).all(is_colour), "{coloured:?}");
}

#[test]
fn json_keeps_every_character_and_sarif_and_github_gain_no_link_or_command() {
    let project = project();
    let findings = project.json(&["check"])["findings"].take();
    let last = findings.as_array().unwrap().last().unwrap();
    assert!(last["file"] == NAME && last["message"].as_str().unwrap().contains(MARKUP));

    let annotations = project.run(&["check", "--format", "github"]).stdout;
    assert_eq!(annotations.lines().count(), findings.as_array().unwrap().len());

    let sarif: Value = serde_json::from_str(&project.run(&["check", "--format", "sarif"]).stdout).unwrap();
    let result = sarif["runs"][0]["results"].as_array().unwrap().last().unwrap();
    assert!(result["message"]["text"].as_str().unwrap().contains(r"\[a\](command:b)"));
    let uri = "a%20%3Cb%3E%2Ac%2A%20%5Bd%5D%281%29%1B%5B2J%0A%23%20error%0A%250A%5C.f90";
    assert_eq!(
        result["locations"][0]["physicalLocation"]["artifactLocation"],
        json!({"uri": uri, "uriBaseId": "%SRCROOT%"})
    );
    assert_eq!(
        sarif["runs"][0]["originalUriBaseIds"]["%SRCROOT%"]["uri"],
        format!("file://{}/", project.root.display())
    );
}

#[test]
fn cuda_has_source_text_only_in_comments_that_end_with_their_line() {
    let cuda = project().json(&["measure", "--emit-cuda", &format!("{NAME}:7")])["cuda"].take();
    let quoting: Vec<&str> =
        cuda.as_str().unwrap().lines().filter(|line| line.contains("<img") || line.contains("# error")).collect();
    assert!(!quoting.is_empty());
    for line in quoting {
        assert!(line.trim_start().starts_with("// ") && !line.contains(['\\', '?', '\x1b']), "{line}");
    }
}

#[test]
fn a_picture_is_well_formed_and_has_only_its_own_elements() {
    let picture = project().run(&["timeline", "--svg", &format!("{NAME}:7")]).stdout;
    let picture = roxmltree::Document::parse(&picture).unwrap();
    assert!(picture.descendants().all(|node| ["", "svg", "rect", "text"].contains(&node.tag_name().name())));
    assert!(picture.descendants().any(|node| node.text().is_some_and(|text| text.contains("<img src=x>"))));
}

#[test]
fn hovers_and_reports_gain_no_markup() {
    let project = project();
    let mut client = Client::start(&project);
    client.open(NAME);
    let mut pages: Vec<String> = [(7, 1), (5, 8), (9, 9), (4, 12)]
        .map(|(line, column)| {
            client.request_at("hover", NAME, line, column)["contents"]["value"].as_str().unwrap().into()
        })
        .into();
    assert!(pages[0].contains("img src"));
    for command in ["fortwarp.timeline", "fortwarp.measure", "fortwarp.ncuCommand"] {
        client.execute(command, json!({"uri": client.uri(NAME), "line": 6}));
        pages.push(client.report());
    }
    for page in pages {
        for event in Parser::new(&page) {
            let is_foreign = match &event {
                Event::Start(Tag::Image { dest_url, .. }) => {
                    !dest_url.ends_with(".svg") || dest_url.contains([':', '/'])
                }
                other => matches!(
                    other,
                    Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Emphasis)
                ),
            };
            assert!(!is_foreign, "{event:?} in {page}");
        }
        let headings = Parser::new(&page).filter(|event| matches!(event, Event::Start(Tag::Heading { .. })));
        assert_eq!(headings.count(), usize::from(page.starts_with("# ")), "{page}");
    }
}

#[test]
fn a_notice_has_no_link() {
    let project = Project::new(&[("fortwarp.toml", "'[Fix this](command:x)' = 1")]);
    let notice = Client::start(&project).next("window/showMessage")["message"].take();
    assert!(notice.as_str().unwrap().contains("`[Fix this] (command:x)`"), "{notice}");
}
