//! How sizes are written, alike in flags, comments, settings and an editor's commands.

/// The items of a list such as `n=8, hi(1,2)=64`.
pub fn size_settings(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    })
}

/// A name as kernels spell it: `this%hi(1,2)` for `This % HI(1, 2)`.
pub fn size_name(written: &str) -> String {
    written.to_lowercase().split_whitespace().collect()
}
