//! Bounds on the work that one file can cause, all well above real use.

/// Bytes in one file.
pub const FILE_BYTES: usize = 8 << 20;
/// Bytes that one file reads through all its includes.
pub const INCLUDED_BYTES: usize = 16 << 20;
/// Includes that one file reads, counting repeats and those that are not found.
pub const INCLUDES: usize = 50_000;
/// Includes within includes.
pub const INCLUDE_DEPTH: usize = 64;
/// Macros within macros, and parentheses in an `#if`.
pub const MACRO_DEPTH: usize = 100;
/// Bytes that macros produce in one file.
pub const MACRO_BYTES: usize = 8 << 20;
/// Bytes that macros produce in one statement.
pub const MACRO_BYTES_PER_STATEMENT: usize = 1 << 20;
/// Bytes in one statement with all its lines. Fortran 2023 allows a million characters.
pub const STATEMENT_BYTES: usize = 1 << 20;
/// Bytes in one directive with all its lines.
pub const DIRECTIVE_BYTES: usize = 64 << 10;
