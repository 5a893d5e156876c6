//! What any Fortran server does: definitions, references, rename, completion and the outline.
//!
//! `mention` finds the names in the syntax tree, and `entity` asks the resolver what each means. All else builds on
//! those two.

mod builtins;
mod calls;
mod comments;
mod completion;
mod definition;
mod describe;
mod entity;
pub(crate) mod keywords;
mod label;
mod mention;
mod outline;
mod overload;
mod preprocessor;
mod ranges;
mod references;
mod rename;
mod resident;
mod signature;
mod tag;
mod tokens;
mod typed;

#[cfg(test)]
mod tests;

pub use calls::{Calls, incoming_calls, outgoing_calls, procedure_at};
pub use completion::{Completion, completions};
pub use definition::{definition, implementations, type_definition};
pub use describe::declaration_hover;
pub use entity::Kind;
pub use outline::{Item, outline, search_symbols};
pub(crate) use preprocessor::macro_hover;
pub use ranges::{folds, selections};
pub use references::{Reference, references};
pub use rename::{rename, renamed_range};
pub use signature::{Signature, SignatureHelp, signature_help};
pub use tokens::{Token, TokenKind, tokens};
