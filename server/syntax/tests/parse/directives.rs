use fortwarp_syntax::parse_directive;

use super::*;

#[track_caller]
fn check(problems: usize, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let (directive, found) = parse_directive(text).unwrap();
        assert_eq!((show::directive(&directive).as_str(), found.len()), (*expected, problems), "{text}: {found:?}");
        assert!(found.iter().all(|problem| problem.is_in_directive()));
    }
}

#[test]
fn openacc() {
    check(
        0,
        &[
            ("!$ACC PARALLEL LOOP GANG, VECTOR(128) REDUCTION(+:s)", "parallel,loop gang vector(128) reduction(+|s)"),
            ("!$acc enterdata copyin(readonly: t%a(1:n,:), /blk/)", "enter,data copyin(readonly|t%a(1:n:,::),/blk/)"),
            ("!$acc loop gang(num:4, static:*) tile(*,8)", "loop gang(num,static|4,*) tile(*,8)"),
            ("!$acc wait(devnum: d : queues: 1, 2) async", "wait wait(devnum,queues|1,2|d) async"),
            ("!$acc routine(f) seq bind('g')", "routine routine(f) seq bind(<g>)"),
            ("!$acc endhost_data", "end host_data"),
            ("!$acc atomic update", "atomic update"),
            ("!$acc update if(n > 0) self(a) device_type(*)", "update if({n Greater 0}) self(a) device_type(*)"),
        ],
    );
}

#[test]
fn openmp() {
    check(
        0,
        &[
            ("!$omp target teams distribute paralleldo simd", "target,teams,distribute,parallel,do,simd"),
            ("!$omp target device(1) map(always, mapper(m), to: a)", "target device(1) map(always,mapper,to|a)"),
            ("!$omp target update to(a) if(target update: c)", "target,update to(a) if(target,update|c)"),
            (
                "!$omp simd simdlen(4) linear(i, j: 2) reduction(.and.: q)",
                "simd simdlen(4) linear(i,j|2) reduction(.and.|q)",
            ),
            ("!$omp task depend(iterator(i=1:n), in: a(i))", "task depend(iterator,in|a(i))"),
            ("!$omp declare target (a, b)", "declare,target target(a,b)"),
            (
                "!$omp declare reduction(m : t : omp_out = f(omp_in)) initializer(omp_priv = 0)",
                "declare,reduction reduction() initializer()",
            ),
            (
                "!$omp metadirective when(device={arch(nvptx)}: teams loop) default(parallel do)",
                "metadirective when() default()",
            ),
            ("!$omp end do nowait", "end do nowait"),
            ("!$omp ordered doacross(source:)", "ordered doacross(source|)"),
            ("!$omp cancel do", "cancel do"),
        ],
    );
}

#[test]
fn cuda() {
    check(
        0,
        &[
            ("!$cuf kernel do(2) <<<(*,*), (32,4), stream=s>>>", "kernel,do do(2) <<<([*,*],[32,4],?,s)"),
            ("!$cuf kernel do <<<*, (n)>>> reduce(+:s)", "kernel,do <<<(*,(n)) reduce(+|s)"),
        ],
    );
}

#[test]
fn half_typed_directives_keep_what_they_have() {
    check(
        1,
        &[
            ("!$acc data copyin(u, v", "data copyin(u,v)"),
            ("!$acc data copyin(u, v copyout(w)", "data copyin(u,v) copyout(w)"),
            ("!$acc data copyin(u, v(1:", "data copyin(u,v)"),
            ("!$acc data copyin(u, )", "data copyin(u)"),
            ("!$acc paralel loop", "paralel loop"),
            ("!$acc", ""),
        ],
    );
    assert_eq!(parse_directive("! acc loop"), None);
}

#[test]
fn declarative_directives_go_to_the_declarations() {
    let procedure = unit("subroutine s\n!$acc routine seq\nreal a\n!$acc wait\n!$omp declare target\nend");
    assert_eq!((procedure.declarations.len(), show::body(&procedure.body)), (3, "[!wait]".into()));
}
