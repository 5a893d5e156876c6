//! The sizes that a program gives its kernels.

use serde_json::{Value, json};

use crate::project::Project;

/// The trip count of a loop over `n` in a procedure that `main` calls.
fn trips(main: &str) -> Value {
    let module = "module m\ntype grid\ninteger :: cells = 12, dims(3)\nend type\ninteger :: width = 5\ncontains\n\
                  subroutine work(n)\nreal a(n)\n!$acc parallel loop\ndo i = 1, n\na(i) = 0\nend do\nend\n\
                  subroutine shaped(v)\nreal v(0:)\ncall work(ubound(v, 1))\nend\n\
                  subroutine of_grid(g)\ntype(grid) g\ncall work(g%cells)\nend\n\
                  subroutine double(k)\nk = 2 * k\nend\n\
                  function made(k)\ntype(grid) made\nmade%cells = k\nend\nend\n";
    let project = Project::new(&[("m.f90", module), ("main.f90", &format!("use m\n{main}\nend\n"))]);
    project.json(&["loops"])["kernels"][0]["loops"][0]["trips"].clone()
}

#[test]
fn values_are_followed_through_calls_members_and_allocations() {
    let cases = [
        ("call work(width)", 5),
        ("call double(width)\ncall work(width + 1)", 11),
        ("type(grid) g\ncall work(g%cells)", 12),
        ("type(grid) g\ng = made(7)\ncall work(g%cells)", 7),
        ("type(grid) g\ndo k = 1, 3\ng%dims(k) = k + 1\nend do\ncall work(product(g%dims))", 24),
        ("real, allocatable :: v(:)\nallocate(v(3:12))\ncall shaped(v)", 9),
        ("namelist /input/ width\nread(5, nml=input)\ncall work(width)", 5),
        ("call mpi_comm_size(world, ranks, error)\ncall work(int(100 / ranks))", 100),
        (
            "real, allocatable :: v(:), w(:)\nallocate(v(9), w(2))\nw = [1, 2, 3]\ncall move_alloc(w, v)\ncall work(size(v))",
            3,
        ),
        ("target n\npointer m2\nn = 1\nm2 => n\nm2 = 20\ncall work(n)", 20),
        ("type(grid) g(2)\ng(1)%cells = 20\ng(2)%cells = 30\ncall work(g(1)%cells)", 20),
        ("type(grid) g(2), h\ng(1) = made(3)\ng(2) = made(4)\nh = g(1)\ncall work(h%cells)", 3),
        ("type(grid) g(2)\ng(1)%cells = 20\ng(2)%cells = 30\ncall of_grid(g(1))", 20),
        ("if (width == 9) call work(width)", 9),
        ("read *, k\nif (k /= 6) stop\ncall work(2 * k)", 12),
        ("select case (width)\ncase (5)\ncase (8, 9)\ncall work(width)\nend select", 8),
        ("if (width > 9) width = 99\ncall work(width)", 5),
        ("read *, k\nif (k < 0) then\nwidth = 1\nstop\nend if\ncall work(width)", 5),
    ];
    for (main, expected) in cases {
        assert_eq!(trips(main), json!(expected), "{main}");
    }
}

#[test]
fn what_input_decides_is_not_known() {
    for main in [
        "read *, width\ncall work(width)",
        "type(grid) g(2)\ng(1)%cells = 20\ng(2)%cells = 30\nread *, k\ncall work(g(k)%cells)",
        "namelist /input/ width\nwidth = -100\nread(5, nml=input)\ncall work(width + 105)",
        "read *, k\nif (k == 7) width = 5\ncall work(k)",
        "type(grid) g\ng%cells = 20\nread *, g\ncall work(g%cells)",
        "call system_clock(width)\ncall work(width)",
        "read *, k\nif (k > 0) then\nn = 1\nelse\nn = 2\nend if\ncall work(n)",
        "read *, k\nif (k > 0) width = 9\ncall work(width)",
        "read *, k\ndo i = 1, k\nwidth = width + 1\nend do\ncall work(width)",
    ] {
        assert_eq!(trips(main), Value::Null, "{main}");
    }
}

#[test]
fn assumed_sizes_fill_a_gpu_and_fit_its_memory() {
    let kernels = [
        (
            "t.f90",
            "subroutine s(a, n)\nreal a(n)\n!$acc parallel loop\ndo i = 1, n\ndo j = i + 1, n\na(i) = a(i) + j\nend do\nend do\nend\n",
        ),
        ("t.f90", "subroutine s(a, n)\nreal a(1)\n!$acc parallel loop\ndo i = 1, n\na(i) = 0\nend do\nend\n"),
        (
            "t.cuf",
            "attributes(global) subroutine s(a, n)\ninteger, value :: n\nreal a(n, n)\ni = (blockIdx%x - 1) * blockDim%x + threadIdx%x\n\
                   j = (blockIdx%y - 1) * blockDim%y + threadIdx%y\nif (i <= n .and. j <= n) a(i, j) = 0\nend\n",
        ),
    ];
    for (file, source) in kernels {
        let report = Project::new(&[(file, source)]).json(&["measure", &format!("{file}:s")])["kernels"][0].take();
        let n = report["sizes"].as_array().unwrap().iter().find(|size| size["name"] == "n").unwrap()["value"]
            .as_u64()
            .unwrap();
        assert!(n >= 1024 && report["bytes"].as_u64().unwrap() <= 4 << 30, "{report}");
    }
}

/// The sizes of the one kernel of a procedure, by name.
fn sizes_of(declarations: &str, body: &str) -> Value {
    let source = format!("subroutine s(a, n, m, k, r, h)\n{declarations}\n{body}\nend\n");
    let report = Project::new(&[("a.f90", &source)]).json(&["measure", "a.f90:s"])["kernels"][0].take();
    assert_eq!(report["refusal"], Value::Null);
    let pair = |size: &Value| (size["name"].as_str().unwrap().to_owned(), size["value"].clone());
    Value::Object(report["sizes"].as_array().unwrap().iter().map(pair).collect())
}

fn in_loop(statement: &str) -> String {
    format!("!$acc parallel loop\ndo i = 1, n\n{statement}\nend do")
}

#[test]
fn assumed_sizes_agree_with_the_conditions_around_the_loop() {
    let guarded = |condition: &str| sizes_of("real a(n)", &format!("if ({condition}) return\n{}", in_loop("a(i) = k")));
    assert_eq!(guarded("n > 5000")["n"], 5000);
    assert_eq!(guarded("n < 20000000")["n"], 20_000_000);
    let other_spin = format!("if (k == 1) then\nelse\n{}\nend if", in_loop("a(i, k) = 0"));
    assert_eq!(sizes_of("real a(n, k)", &other_spin)["k"], 2);
}

#[test]
fn assumed_strides_and_offsets_keep_writes_apart_and_leave_no_gaps() {
    let planes = sizes_of("real a(*)", &in_loop("do j = 1, m\na(i + (j - 1) * k) = 0\nend do"));
    assert_eq!(planes["k"], planes["n"]);
    let halves = sizes_of("real a(*)", &in_loop("a(i + k) = a(i)"));
    assert_eq!(halves["k"], halves["n"]);
}

#[test]
fn reals_that_end_a_loop_are_listed_and_let_it_run() {
    let sizes = sizes_of("real a(*)", "!$acc parallel loop\ndo i = 1, int(r / h)\na(i) = 0\nend do");
    assert!(sizes["r"].as_f64().unwrap() / sizes["h"].as_f64().unwrap() > 10_000.0, "{sizes}");
}

#[test]
fn an_element_is_given_alike_by_a_flag_a_comment_and_the_settings() {
    let trips = |flags: &[&str], comment: &str, settings: &str| {
        let source = format!(
            "subroutine s(a, hi, n)\nreal a(*)\ninteger hi(2, 2)\n{comment}\n\
             !$acc parallel loop\ndo i = 1, hi(1, 2) + n\na(i) = 0\nend do\nend\n"
        );
        let project = Project::new(&[("a.f90", &source), ("fortwarp.toml", settings)]);
        project.json(&[&["loops"], flags].concat())["kernels"][0]["loops"][0]["trips"].take()
    };
    assert_eq!(trips(&["--set", "HI(1, 2)=50,n=7"], "", ""), 57);
    assert_eq!(trips(&["--set", "hi(1,2)=9,n=7", "--set", "hi(1,2)=50"], "", ""), 57);
    assert_eq!(trips(&[], "! fortwarp: HI(1, 2)=50, n=7", ""), 57);
    assert_eq!(trips(&[], "", "[sizes]\n'HI(1, 2)' = 50\nn = 7"), 57);
}
