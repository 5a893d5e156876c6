//! What fortwarp had to assume about a build, where the sources suggest that it assumed wrongly.

use std::cmp::Reverse;

use fortwarp_workspace::{Fypp, MemoryMode, SharedMemoryFlag, Snapshot};

/// A macro is mentioned if it leaves out one line of GPU code for this many that are read.
const READ_FOR_ONE_LEFT_OUT: usize = 10;
const MAX_MACROS: usize = 3;

/// A few sentences for each, which end in what to do.
pub fn assumptions(snapshot: &Snapshot) -> Vec<String> {
    [macros(snapshot), memory(snapshot), concurrent_loops(snapshot), templates(snapshot)]
        .into_iter()
        .flatten()
        .collect()
}

fn macros(snapshot: &Snapshot) -> Option<String> {
    let census = snapshot.config().defines.is_empty().then(|| snapshot.census())?;
    let mut macros: Vec<_> = census.left_out.iter().collect();
    macros.retain(|(_, lines)| **lines * READ_FOR_ONE_LEFT_OUT >= census.gpu_lines);
    macros.sort_by_key(|(_, lines)| Reverse(**lines));
    let (first, _) = macros.first()?;
    let listed: Vec<String> =
        macros.iter().take(MAX_MACROS).map(|(name, lines)| format!("{lines} under `{name}`")).collect();
    Some(format!(
        "No macros are defined, which leaves out lines of GPU code: {}, against {} that are read. Give those that \
         your build defines, as in `-D {first}`, or set `defines` in fortwarp.toml.",
        listed.join(", "),
        census.gpu_lines
    ))
}

fn memory(snapshot: &Snapshot) -> Option<String> {
    let models = snapshot.models();
    let SharedMemoryFlag { script, flag, mode } =
        snapshot.shared_memory_flag().filter(|_| models.openacc || models.openmp)?;
    Some(format!(
        "Host and device memory are taken to be separate, but {} has `{flag}`. If your build uses that, pass \
         `--memory {}`, or set `memory` in fortwarp.toml.",
        script.strip_prefix(snapshot.root()).unwrap_or(script).display(),
        if *mode == MemoryMode::Managed { "managed" } else { "unified" }
    ))
}

fn concurrent_loops(snapshot: &Snapshot) -> Option<String> {
    (snapshot.config().models.is_none() && snapshot.census().is_mostly_concurrent()).then_some(())?;
    let found = snapshot.models();
    let models = [(found.openacc, "openacc"), (found.openmp, "openmp"), (found.cuda, "cuda")];
    let models: Vec<&str> = models.into_iter().filter(|(is_found, _)| *is_found).map(|(_, name)| name).collect();
    let with_stdpar = [&models[..], &["stdpar"]].concat().join(",");
    let remedy = format!("If they run on the GPU, pass `--models {with_stdpar}`, or set `models` in fortwarp.toml");
    Some(match snapshot.doubts_concurrent_loops() && !models.is_empty() {
        true => format!(
            "Most parallel loops here are `do concurrent`, so stale data and needless copies are not reported until \
             you say where they run. {remedy}; if not, pass `--models {}`.",
            models.join(",")
        ),
        false => format!("`do concurrent` loops are taken to run on the host. {remedy}."),
    })
}

fn templates(snapshot: &Snapshot) -> Option<String> {
    let count = snapshot.sources().iter().filter(|source| source.fypp == Fypp::NotAllowed).count();
    (count > 0).then(|| {
        format!(
            "fypp templates are not checked ({count} of {} sources), since fypp runs the Python code in them. To allow \
             that, pass `--fypp fypp`, or set `fypp` in your editor.",
            snapshot.sources().len()
        )
    })
}

#[cfg(test)]
mod tests {
    use super::assumptions;
    use crate::fixture::{Fixture, check, check_only};

    fn said(text: &str) -> String {
        assumptions(&Fixture::new(text).snapshot).join("\n")
    }

    const GUARDED: &str = "!--- a.F90
real :: a(9)
#if defined(USE_GPU) && !defined(DEBUG)
!$acc enter data create(a)
#elif defined(OTHER)
print *, a
#endif
#ifndef USE_GPU
a = 0
#else
!$acc exit data delete(a)
#endif
end
";

    #[test]
    fn a_macro_that_hides_gpu_code_is_named_until_macros_are_given() {
        let note = said(GUARDED);
        assert!(note.contains("code: 2 under `USE_GPU`, against 0") && note.contains("`-D USE_GPU`"), "{note}");
        assert_eq!(said(&format!("!--- fortwarp.toml\ndefines.OTHER = '1'\n{GUARDED}")), "");
    }

    #[test]
    fn a_plain_program_needs_no_note() {
        assert_eq!(said("real :: a(9)\n#ifdef _OPENACC\n!$acc kernels\n#endif\na = 0\n!$acc end kernels\nend"), "");
    }

    #[test]
    fn a_flag_for_shared_memory_in_a_build_script_is_named_until_the_mode_is_given() {
        let with = |script: &str| said(&format!("{script}\n!--- a.f90\n!$acc wait\nend"));
        let makefile = "!--- Makefile\nFFLAGS=-gpu=cc80,mem:managed -acc";
        assert!(
            with(makefile)
                .contains("Makefile has `-gpu=cc80,mem:managed`. If your build uses that, pass `--memory managed`")
        );
        assert!(with("!--- site/gpu.cmake\nset(FLAGS \"-acc -gpu=unified\")").contains("`--memory unified`"));
        assert_eq!(with("!--- Makefile\nFFLAGS = -gpu=nomanaged # -gpu=managed"), "");
        assert_eq!(with(&format!("!--- fortwarp.toml\nmemory = 'separate'\n{makefile}")), "");
    }

    #[test]
    fn a_loop_that_a_macro_would_offload_makes_no_stale_read_until_macros_are_given() {
        let program = |mark: &str| {
            format!(
                "!--- a.F90\nreal :: a(9)\n!$acc enter data create(a)\n!$acc kernels\na = 1\n!$acc end kernels\n\
                 #ifdef GPU\n!$acc parallel loop\n#endif\ndo i = 1, 9\na(i) = 2 * a(i){mark}\nend do\nend"
            )
        };
        let (codes, mark) = (["stale-host-read"], " ! error: [stale-host-read]");
        check_only(&codes, &program(""));
        check_only(&codes, &format!("!--- fortwarp.toml\ndefines.OTHER = '1'\n{}", program(mark)));
        check_only(&codes, &program(mark).replace("parallel loop", "update self(a)"));
    }

    #[test]
    fn a_template_is_mentioned() {
        assert!(said("!--- a.fypp\n#:set N = 1\nend").contains("1 of 1 sources"));
    }

    #[test]
    fn many_concurrent_loops_hold_stale_reads_back_until_the_models_are_given() {
        let program = |mark: &str| {
            let loops = "do concurrent (i = 1:9)\na(i) = i\nend do\n".repeat(10);
            format!(
                "!--- a.f90\nreal :: a(9), s\n!$acc enter data create(a)\n{loops}!$acc kernels\ns = sum(a){mark}\n\
                 !$acc end kernels\nprint *, s\nend"
            )
        };
        let codes = ["stale-device-read", "uninitialized-device-read"];
        assert!(said(&program("")).contains("`--models openacc,stdpar`"));
        check_only(&codes, &program(""));
        let on_host = format!("!--- fortwarp.toml\nmodels = ['openacc']\n{}", program(" ! error: [stale-device-read]"));
        assert_eq!(said(&on_host), "");
        check_only(&codes, &on_host);
    }

    #[test]
    fn an_array_that_a_macro_would_make_device_data_is_no_host_address() {
        check(
            "
            !--- a.F90
            real :: a(100), b(100)
            #ifdef USE_CUDA
            attributes(device) :: a
            #endif
            !$cuf kernel do
            do i = 1, 100
              a(i) = 0
              b(i) = 0 ! error: [host-pointer-to-device] b
            end do
            end
            !--- other.f90
            subroutine other
              real :: a(100)
              !$cuf kernel do
              do i = 1, 100
                a(i) = 0 ! error: [host-pointer-to-device] a
              end do
            end
            ",
        );
    }
}
