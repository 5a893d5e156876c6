//! Names, types and constants across files.

use std::sync::Arc;

use fortwarp_sema::hir::StatementKind;
use fortwarp_sema::{Memory, Program, ScopeId, Settings, SourceFile, SymbolId, Type, Value};
use fortwarp_source::{FileId, Models, Options};

fn program(files: &[(&str, &str)]) -> Program {
    let models = Models { openacc: true, openmp: true, ..Models::default() };
    let options = Options { models, ..Options::default() };
    let read =
        |(id, (name, text)): (u32, &(&str, &str))| Arc::new(SourceFile::from_text(FileId(id), name, text, &options));
    Program::new(
        (0..).zip(files).map(read).collect(),
        Settings { models, memory: Memory::Separate, deep_copy: false, default_real: 4 },
    )
}

fn procedure(program: &Program, name: &str) -> ScopeId {
    program.executables().find(|id| program.scope(*id).name == name).unwrap()
}

fn symbol(program: &Program, scope: &str, name: &str) -> SymbolId {
    program.lookup(procedure(program, scope), name).unwrap()
}

fn called(program: &Program, caller: &str) -> Vec<String> {
    let mut names = Vec::new();
    program.body(procedure(program, caller)).walk(&mut |statement| {
        statement.for_each_own_call(&mut |call| {
            names.extend(call.targets.iter().map(|id| program.scope(*id).name.to_string()))
        });
    });
    names
}

#[test]
fn kinds_and_constants_resolve_through_renames_in_other_files() {
    let program = program(&[
        (
            "kinds.f90",
            "module kinds\nuse iso_fortran_env\ninteger, parameter :: wp = real64, halo(3) = [1, 2, 3]\nend\n",
        ),
        (
            "a.f90",
            "subroutine s\nuse kinds, only: dp => wp, halo\ninteger, parameter :: n = 2**3**2 - sum(halo(2:))\ncomplex(dp) z(-1:n)\nend\n",
        ),
    ]);
    assert_eq!(program.declared(symbol(&program, "s", "n")).value, Some(Value::Integer(507)));
    assert_eq!(program.declared(symbol(&program, "s", "z")).ty, Type::Complex(8));
    assert_eq!(program.constant_bytes(symbol(&program, "s", "z")), Some(509 * 16));
}

#[test]
fn private_and_renamed_names_are_not_seen() {
    let program = program(&[("a.f90", "module m\nreal a, b\nprivate b\nend\nsubroutine s\nuse m, c => a\nend\n")]);
    let visible = |name| program.lookup_declared(procedure(&program, "s"), name).is_some();
    assert_eq!(["a", "b", "c"].map(visible), [false, false, true]);
}

#[test]
fn implicit_rules_and_names_come_from_the_host() {
    let program =
        program(&[("a.f90", "program p\nimplicit real*8 (a-h)\nk = 1\ncontains\nsubroutine s\nb = k + x\nend\nend\n")]);
    assert_eq!(symbol(&program, "s", "k"), symbol(&program, "p", "k"));
    let types = ["b", "k", "x"].map(|name| program.declared(symbol(&program, "s", name)).ty);
    assert_eq!(types, [Type::Real(8), Type::INTEGER, Type::Real(4)]);
}

#[test]
fn a_missing_module_makes_a_name_unknown_and_not_implicit() {
    let program =
        program(&[("a.f90", "subroutine s\nuse gone\nx = 1\nend\nsubroutine t\nuse gone, only: y\nx = y\nend\n")]);
    let unresolved =
        [("s", "x"), ("t", "x"), ("t", "y")].map(|(scope, name)| program.is_unresolved(symbol(&program, scope, name)));
    assert_eq!(unresolved, [true, false, true]);
}

#[test]
fn common_members_are_matched_by_offset() {
    let program =
        program(&[("a.f90", "subroutine s\ncommon /c/ a, b, n\nend\nsubroutine t\ncommon /c/ v(2), m\nend\n")]);
    let storage = |scope, name| program.storage(symbol(&program, scope, name));
    assert_eq!(storage("s", "n"), storage("t", "m"));
    assert_ne!(storage("s", "b"), storage("t", "m"));
}

#[test]
fn generics_bindings_and_submodules_lead_to_their_definitions() {
    let module = "module m\ntype, abstract :: base\ncontains\nprocedure(step), deferred :: go\nend type\n\
                  type, extends(base) :: fast\ncontains\nprocedure :: go => sprint\nend type\n\
                  interface put\nmodule procedure one, many\nend interface\n\
                  interface\nmodule subroutine apart(x)\nreal x\nend subroutine\nend interface\ncontains\n\
                  subroutine one(x)\nreal x\nend\nsubroutine many(x)\nreal x(:)\nend\n\
                  subroutine sprint(this)\nclass(fast) this\nend\nend\n";
    let program = program(&[
        ("m.f90", module),
        ("inner.f90", "submodule (m) inner\ncontains\nmodule procedure apart\ncall put(x)\nend procedure\nend\n"),
        (
            "a.f90",
            "subroutine s(any, v)\nuse m\nclass(base) any\nreal v(3)\ncall put(v)\ncall any%go\ncall apart(v(1))\nend\n",
        ),
    ]);
    assert_eq!(called(&program, "s"), ["many", "sprint", "apart"]);
    assert_eq!(called(&program, "apart"), ["one"]);
}

#[test]
fn of_equal_module_names_the_nearest_is_used() {
    let module = |value| format!("module m\ninteger, parameter :: n = {value}\nend\n");
    let program =
        program(&[("cpu/m.f90", &module(1)), ("gpu/m.f90", &module(2)), ("gpu/a.f90", "subroutine s\nuse m\nend\n")]);
    assert_eq!(program.declared(symbol(&program, "s", "n")).value, Some(Value::Integer(2)));
}

#[test]
fn circular_declarations_have_no_value_and_end() {
    let source = "module m\nuse m\ninteger, parameter :: a = b + b, b = a * a\nreal(kind(x)) x(size(x))\nreal(8), parameter :: big = huge(big)\n\
                  type, extends(t) :: t\nend type\ncontains\nsubroutine s\ntype(t) v\nv%w = a\nend\nend\n";
    let program = program(&[("a.f90", source)]);
    let value = |name| program.declared(symbol(&program, "s", name)).value.clone();
    assert_eq!(["a", "x", "big"].map(value), [None, None, Some(Value::Real(f64::MAX))]);
    assert_eq!(program.body(procedure(&program, "s")).statements.len(), 1);
}

#[test]
fn stacked_models_leave_only_openacc() {
    let source = "subroutine s(a)\nreal a(9)\n!$omp target teams loop\n!$acc parallel loop\ndo i = 1, 9\na(i) = 0\nend do\n!$acc end parallel\nend\n";
    let program = program(&[("a.f90", source)]);
    let body = program.body(procedure(&program, "s"));
    let [only] = &body.statements[..] else { panic!("{body:?}") };
    let StatementKind::Region(region) = &only.kind else { panic!("{only:?}") };
    assert!(region.directive.name == "parallel loop" && region.end.is_some() && body.stray_ends.is_empty());
}

#[test]
fn the_properties_of_a_cuda_device_have_their_members() {
    let program = program(&[("a.f90", "subroutine s\nuse cudafor\ntype(cudaDeviceProp) :: p\nend")]);
    let Type::Derived(properties) = program.declared(symbol(&program, "s", "p")).ty else { panic!("no type") };
    for member in ["name", "multiprocessorcount", "canmaphostmemory", "unifiedaddressing", "managedmemory"] {
        assert!(program.member(properties, member).is_some(), "{member}");
    }
}

#[test]
fn a_dummy_whose_last_bound_is_a_written_one_has_an_assumed_size() {
    let source = "subroutine s(star, one, last, first, named)\nparameter (nz = 1)\n\
                  real star(*), one(1), last(3, 1), first(1, 3), named(3, nz), local(1)\nend";
    let program = program(&[("a.f90", source)]);
    let mut names = vec!["star", "one", "last", "first", "named", "local"];
    names.retain(|name| program.has_assumed_size(symbol(&program, "s", name)));
    assert_eq!(names, ["star", "one", "last"]);
}
