//! What OpenACC 3.3, OpenMP 5.2 and CUDA Fortran allow in a directive, and the answers that come from it.

mod cuda;
mod explain;
mod names;
mod openacc;
mod openmp;
mod openmp_clauses;
mod restrictions;
mod signature;
mod suggest;
mod table;
mod validate;

pub(crate) use explain::hover;
pub(crate) use names::{name_of, sentinel_text};
pub(crate) use signature::Signature;
pub(crate) use suggest::legal_after;
pub(crate) use table::{Form, is_device_type};
pub(crate) use validate::{Fault, Repair, faults, is_vendor_directive, may_be_macro};
