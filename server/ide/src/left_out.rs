//! Text that the preprocessor leaves out. Rules stay quiet where it may hold what they miss.

use fortwarp_source::{Cooked, FileRange};
use fortwarp_workspace::Snapshot;

pub(crate) fn texts<'a>(snapshot: &'a Snapshot, cooked: &'a Cooked) -> impl Iterator<Item = &'a str> {
    cooked.inactive.iter().map(|block| snapshot.text(block.file).slice(block.range))
}

/// Whether some macro would switch a block on, while the user has given none.
pub(crate) fn awaits_macro(snapshot: &Snapshot, block: FileRange) -> bool {
    snapshot.config().defines.is_empty() && !snapshot.macros_that_would_read(block).is_empty()
}
