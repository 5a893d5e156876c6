//! How closely two sets of outputs agree, in figures and in words.

use anyhow::Result;
use fortwarp_device::job::Element;
use fortwarp_device::result::Difference;
use fortwarp_device::units;
use fortwarp_kernel::cuda::Translation;
use fortwarp_kernel::oracle::compare;

use super::programs::Outputs;
use super::{Verification, unproved};

/// Each output's difference and its count of items; `None` if their sizes differ.
pub(super) fn differences(
    translation: &Translation,
    expected: &Outputs,
    actual: &Outputs,
) -> Option<Vec<(Difference, u64)>> {
    let difference = |(index, expected): (&usize, &Vec<u8>)| {
        // An empty array still has one item on the GPU.
        let actual = actual.get(index).filter(|actual| actual.len() == expected.len() || expected.is_empty())?;
        let buffer = &translation.job.buffers[*index];
        Some((compare(&buffer.name, buffer.element, expected, actual), buffer.count))
    };
    expected.iter().map(difference).collect()
}

/// The largest error among those beyond their tolerance.
pub(super) fn worst_error(differences: &[(Difference, u64)]) -> Option<f64> {
    differences
        .iter()
        .filter(|(difference, _)| !difference.agrees())
        .map(|(difference, _)| difference.worst_error)
        .reduce(f64::max)
}

pub(super) fn as_single(difference: &Difference) -> Difference {
    let element = if difference.element.is_real() { Element::F32 } else { difference.element };
    Difference { element, ..difference.clone() }
}

/// The first output that differs, and by how much.
pub(super) fn disagreement(differences: &[(Difference, u64)]) -> Option<String> {
    let (first, _) = differences.iter().find(|(difference, _)| !difference.agrees())?;
    Some(match first.unequal {
        0 => format!("`{}` by {:.1e} relative ({:.0e} allowed)", first.buffer, first.worst_error, first.tolerance()),
        1 => format!("`{}` in one value", first.buffer),
        unequal => format!("`{}` in {} values", first.buffer, units::grouped(unequal)),
    })
}

pub(super) fn agreement(differences: &[(Difference, u64)], what: &str) -> Result<Verification> {
    if differences.iter().all(|(difference, count)| 2 * difference.both_nan > *count) {
        return unproved(format!("{what} and gfortran's are mostly NaN, which proves nothing"));
    }
    let reals = differences.iter().map(|(difference, _)| difference).filter(|difference| difference.element.is_real());
    let closeness =
        match reals.max_by(|a, b| (a.worst_error / a.tolerance()).total_cmp(&(b.worst_error / b.tolerance()))) {
            Some(worst) if worst.worst_error == 0.0 => format!("exactly ({:.0e} relative allowed)", worst.tolerance()),
            Some(worst) => format!("within {:.1e} relative ({:.0e} allowed)", worst.worst_error, worst.tolerance()),
            None => "exactly".to_owned(),
        };
    let not_numbers: u64 = differences.iter().map(|(difference, _)| difference.both_nan).sum();
    let caveat = if not_numbers > 0 {
        format!("; {not_numbers} values are NaN on both sides, which proves nothing")
    } else {
        String::new()
    };
    Ok(Verification { agrees: Some(true), account: format!("{what} match gfortran's {closeness}{caveat}") })
}
