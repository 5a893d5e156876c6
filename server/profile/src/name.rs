//! The names that nvfortran gives its kernels.

use crate::formats::pattern;

pub(crate) struct Parts {
    pub procedure: String,
    pub line: Option<u32>,
    pub is_reduction: bool,
}

/// `nvkernel_stiff__F1L12_1_` for OpenMP, `stiff_12_gpu` or `stiff_12_gpu__red` for other directives, and
/// `module_stiff_` for a CUDA Fortran kernel. Nsight Compute cuts a name off at `_gpu`.
pub(crate) fn split(name: &str) -> Parts {
    let name = name.split('(').next().unwrap_or(name).trim().to_lowercase();
    let numbered = pattern!(r"^nvkernel_(.+?)_*f\d+l(\d+)(?:_\d+)?_*(red)?_*$")
        .captures(&name)
        .or_else(|| pattern!(r"^(.+)_(\d+)_gpu(?:_\d+)?(_+red)?$").captures(&name))
        .or_else(|| pattern!(r"^(.+)_(\d+)$").captures(&name));
    match numbered {
        Some(parts) => {
            Parts { procedure: parts[1].into(), line: parts[2].parse().ok(), is_reduction: parts.get(3).is_some() }
        }
        None => Parts { procedure: name.trim_end_matches('_').into(), line: None, is_reduction: false },
    }
}

/// A regular expression for the names of a procedure's kernels, as Nsight Compute matches them. It has no colon,
/// since `--kernel-id` splits at those.
pub fn kernel_pattern(procedure: &crate::Procedure) -> String {
    let name = procedure.name().replace('$', "[$]");
    match () {
        _ if procedure.is_kernel => format!("(^|_){name}_?$"),
        _ if procedure.is_main => format!("(^|_)({name}|MAIN)_+(F[0-9]+L)?[0-9]+(_|$)"),
        _ => format!("(^|_){name}_+(F[0-9]+L)?[0-9]+(_|$)"),
    }
}
