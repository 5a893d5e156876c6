//! The words of the language itself.

#[rustfmt::skip]
pub(crate) const STATEMENTS: &[&str] = &[
    "abstract interface", "allocatable", "associate", "attributes", "block", "block data", "case", "case default",
    "character", "class", "class default", "class is", "common", "complex", "contains", "critical", "data", "dimension",
    "do", "do concurrent", "do while", "double precision", "elemental", "else", "else if", "elsewhere", "end", "enum",
    "enumerator", "equivalence", "external", "final", "format", "function", "generic", "if", "implicit none", "import",
    "impure", "include", "integer", "interface", "intrinsic", "logical", "module", "module procedure", "namelist",
    "parameter", "private", "procedure", "program", "protected", "public", "pure", "real", "recursive", "save",
    "select case", "select rank", "select type", "submodule", "subroutine", "type", "type is", "use",
];

/// The statements that also fit after a one-line `if`.
#[rustfmt::skip]
pub(crate) const ACTIONS: &[&str] = &[
    "allocate", "backspace", "call", "close", "continue", "cycle", "deallocate", "endfile", "error stop", "exit",
    "flush", "forall", "go to", "inquire", "nullify", "open", "print", "read", "return", "rewind", "stop", "sync all",
    "where", "write",
];

#[rustfmt::skip]
pub(super) const CLOSERS: &[&str] = &[
    "do", "if", "subroutine", "function", "select", "associate", "block", "enum", "forall", "interface", "module",
    "procedure", "program", "submodule", "type", "where",
];

#[rustfmt::skip]
pub(super) const ATTRIBUTES: &[&str] = &[
    "allocatable", "asynchronous", "bind(c)", "codimension", "constant", "contiguous", "device", "dimension", "external",
    "intent(in)", "intent(inout)", "intent(out)", "managed", "optional", "parameter", "pinned", "pointer", "private",
    "protected", "public", "save", "shared", "target", "value", "volatile",
];

pub(super) const TYPE_ATTRIBUTES: &[&str] = &["abstract", "bind(c)", "extends", "private", "public"];

pub(super) const BINDING_ATTRIBUTES: &[&str] = &["deferred", "non_overridable", "nopass", "pass"];

/// The words that may follow a dot.
pub(super) const DOTTED: &[&str] =
    &["and.", "or.", "not.", "true.", "false.", "eq.", "ne.", "lt.", "le.", "gt.", "ge.", "eqv.", "neqv."];

pub(super) const TYPES: &[&str] =
    &["integer", "real", "complex", "logical", "character", "double", "type", "class", "procedure"];

/// What a statement takes in its parentheses. The optional ones are in brackets.
pub(super) fn specifiers(statement: &str) -> Option<impl Iterator<Item = &'static str>> {
    let list = match statement {
        "allocate" => "objects... [stat] [errmsg] [source] [mold] [pinned]",
        "deallocate" => "objects... [stat] [errmsg]",
        "open" => {
            "unit [newunit] [file] [status] [form] [access] [action] [position] [recl] [iostat] [iomsg] [err] \
             [asynchronous] [blank] [decimal] [delim] [encoding] [pad] [round] [sign]"
        }
        "close" => "unit [status] [iostat] [iomsg] [err]",
        "read" => {
            "unit [fmt] [nml] [iostat] [iomsg] [end] [err] [eor] [advance] [rec] [pos] [size] [id] [asynchronous]"
        }
        "write" => {
            "unit [fmt] [nml] [iostat] [iomsg] [err] [advance] [rec] [pos] [id] [asynchronous] [decimal] [delim]"
        }
        "inquire" => {
            "[unit] [file] [exist] [opened] [number] [named] [name] [access] [action] [form] [recl] [nextrec] [pos] \
             [position] [size] [iolength] [iostat] [iomsg] [err]"
        }
        "rewind" | "backspace" | "endfile" | "flush" => "unit [iostat] [iomsg] [err]",
        _ => return None,
    };
    Some(list.split_whitespace())
}
