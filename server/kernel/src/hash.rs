//! Hashes that are the same in every run and every release.

/// FNV-1a. Some of these are kept on disk.
pub fn stable_hash(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Stands for a text in the kernel. Trailing blanks do not count, as in Fortran's comparisons.
pub(crate) fn text_code(text: &str) -> i64 {
    text.trim_end().bytes().fold(0i64, |code, byte| (code * 131 + i64::from(byte)) % 1_000_000_007)
}
