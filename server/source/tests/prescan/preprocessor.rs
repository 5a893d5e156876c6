use super::*;

#[test]
fn macros_expand() {
    for (text, expected) in [
        ("#define N 10 /* size */\na = N + NN + 'N'", "a = 10 + NN + 'N'"),
        ("#define N 10 ! size\na = N + 1", "a = 10 + 1"),
        ("#define SQ(x) ((x)*(x))\na = SQ(f(1,2)) + SQ", "a = ((f(1,2))*(f(1,2))) + SQ"),
        ("#define F(x,y) x+\\\n y\na = F(1, &\n F(2,3))", "a = 1+ 2+ 3"),
        ("#define A(x) x ## _d + x/**/_h\na = A(u)", "a = u_d + u_h"),
        ("#define S(x) #x\na = S(u+1)", "a = \"u+1\""),
        ("#define L(...) f(__VA_ARGS__)\na = L(1,2)", "a = f(1,2)"),
        ("#define G(x) -x\n#define H G\na = H(1)", "a = -1"),
        ("#define a a+1\nb = a", "b = a+1"),
        ("#define K real\n#define P dp\ncall solve_&\n  &K&\n  &_&\n  &P&\n  &()", "call solve_real_dp()"),
        ("#define K real\na = 'x&\n  &K'", "a = 'xK'"),
        ("#define WP 8\na = 1.0_WP", "a = 1.0_8"),
        ("#define N 1\n#undef N\na = N", "a = N"),
        ("\n\ncall f(__FILE__, __LINE__)", "call f(\"a.f90\", 3)"),
        ("# 12 \"b.fypp\" 1\na = __LINE__", "a = 12"),
        ("/* a\n header */\n// more\na = 1 /* b */ + 2", "a = 1 + 2"),
        ("#define VL 64\n!$acc loop vector(VL)", "!$acc loop vector(64)"),
    ] {
        check("a.f90", text, &[expected]);
    }
}

#[test]
fn a_macro_may_be_a_sentinel_a_comment_or_several_statements() {
    let text = "#define ACC !$acc\n#define OFF !!!\nACC data &\nACC copy(a)\nOFF loop &\nb = 1\n";
    check("a.f90", text, &["!$acc data copy(a)", "b = 1"]);
    check("a.f90", "#define UP(x) !$acc update self(x)\n  UP(u)\n", &["!$acc update self(u)"]);
    check("a.f90", "#define TWO a = 1; b = 2\nTWO\n", &["a = 1", "b = 2"]);
}

#[test]
fn fixed_form_expands_with_the_definitions_of_its_own_line() {
    check("a.F", "#define N 1\n      a = N\n#undef N\n      b = N\n", &["a = 1", "b = N"]);
    check("a.F", "      a = __LINE__\nc\n      end\n", &["a = 1", "end"]);
}

#[test]
fn conditions_are_evaluated() {
    let options = Options { defines: vec![("V".into(), "3".into())], models: ALL_MODELS, ..Options::default() };
    for (condition, holds) in [
        ("defined(V) && !defined W", true),
        ("V * 2 + 1 == 7 && (V << 1) > 0x5", true),
        ("W || 1 / 0", false),
        ("V > 2 ? 0 : 1", false),
        ("_OPENACC >= 201111 && defined(_CUDA) && _OPENMP", true),
        ("VERSION_GE(3, 1)", false),
        ("V != 3 // why", false),
    ] {
        let cooked = Files(&[("a.f90", &format!("#if {condition}\nyes\n#else\nno\n#endif\n"))]).cook_with(&options);
        assert_eq!(
            (cooked.text.as_str(), cooked.problems),
            (if holds { "yes\n" } else { "no\n" }, vec![]),
            "{condition}"
        );
    }
}

#[test]
fn conditionals_nest_and_may_cut_a_statement() {
    let files =
        Files(&[("a.f90", "call f(a, &\n#if 0\n#if 1\nb, &\n#endif\n#elif 1\nc, &\n#else\nd, &\n#endif\ne)\n")]);
    let cooked = files.cook();
    assert_eq!(lines(&cooked), ["call f(a, c, e)"]);
    let inactive: Vec<_> = cooked.inactive.iter().map(|&range| files.text(range)).collect();
    assert_eq!(inactive, ["#if 1\nb, &\n#endif\n", "d, &\n"]);
}

fn problems(files: &Files) -> Vec<(ProblemKind, String)> {
    files.cook().problems.iter().map(|problem| (problem.kind, files.text(problem.range).to_owned())).collect()
}

#[test]
fn bad_conditionals_are_reported() {
    for (text, line) in [("#endif", "#endif"), ("#ifdef A\na", "#ifdef A"), ("#if 1 +\n#endif", "#if 1 +")] {
        assert_eq!(problems(&Files(&[("a.f90", text)])), [(ProblemKind::BadConditional, line.to_owned())]);
    }
}

#[test]
fn includes_are_read_or_recorded_as_missed() {
    let header = "#ifndef H\n#define H 2\n#include \"h.h\"\n#endif\n";
    let files = Files(&[("a.f90", "#include <h.h>\na = H\nINCLUDE 'gone.h' ! why\ninclude = 1\n"), ("h.h", header)]);
    let cooked = files.cook();
    assert_eq!(
        (lines(&cooked), cooked.included),
        (vec!["a = 2".to_owned(), "include = 1".to_owned()], vec![FileId(1)])
    );
    assert_eq!(cooked.missed_includes, [MissedInclude { name: "gone.h".into(), from: FileId(0), cooked_offset: 6 }]);
    assert_eq!(problems(&files), [(ProblemKind::UnresolvedInclude, "INCLUDE 'gone.h'".to_owned())]);
}

#[test]
fn each_limit_gives_one_problem() {
    let passed = |files: &[(&str, &str)], at: &str| {
        assert_eq!(problems(&Files(files)), [(ProblemKind::LimitPassed, at.to_owned())])
    };
    passed(&[("a.f90", &" ".repeat(limits::FILE_BYTES + 1))], "");
    passed(&[("a.f90", "include 'a.f90'\ninclude 'a.f90'\n")], "include 'a.f90'");
    passed(&[("a.f90", &format!("y = 1; x = {}\n", "1".repeat(limits::STATEMENT_BYTES)))], "x");
    passed(&[("a.f90", &format!("!$acc wait({})\n", "1".repeat(limits::DIRECTIVE_BYTES)))], "!");
    for seed in ["x", ""] {
        let doubling: String = (1..60).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)).collect();
        passed(&[("a.f90", &format!("#define M0 {seed}\n{doubling}a = M59\n"))], "M59");
    }
    let chain = |copies: usize, depth: usize| {
        let file =
            |n: usize| (n.to_string(), format!("include '{}'\n", n + 1).repeat(if n == depth { 0 } else { copies }));
        let files: Vec<_> = (0..=depth).map(file).collect();
        passed(&files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect::<Vec<_>>(), "include '1'");
    };
    chain(1, limits::INCLUDE_DEPTH + 1);
    chain(2, 30);
}
