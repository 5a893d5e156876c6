use super::*;

fn find(cooked: &Cooked, text: &str) -> CookedRange {
    let start = cooked.text.find(text).unwrap() as u32;
    CookedRange::new(start, start + text.len() as u32)
}

#[test]
fn a_split_name_has_two_pieces() {
    let files = Files(&[("a.f90", "x = wid&\n  &th + 1\n")]);
    let cooked = files.cook();
    let name = find(&cooked, "width");
    assert_eq!(files.text(cooked.map.display_range(name)), "wid&\n  &th");
    let pieces = cooked.map.editable_pieces(name).unwrap();
    assert_eq!(pieces.iter().map(|&piece| files.text(piece)).collect::<Vec<_>>(), ["wid", "th"]);
}

#[test]
fn a_macros_body_cannot_be_edited_but_its_arguments_can() {
    let files = Files(&[("a.f90", "#define AT(i) field(i)\nx = AT(k)\n")]);
    let cooked = files.cook();
    assert_eq!(files.text(cooked.map.display_range(find(&cooked, "field"))), "AT(k)");
    assert_eq!(cooked.map.editable_pieces(find(&cooked, "field")), None);
    let argument = cooked.map.editable_pieces(find(&cooked, "k")).unwrap()[0];
    assert_eq!(files.text(argument), "k");
    assert_eq!(cooked.map.cooked_offset(FileId(0), argument.range.start()), Some(find(&cooked, "k").start));
}

#[test]
fn included_text_knows_its_line_in_the_top_file() {
    let files = Files(&[("a.f90", "top\n include 'b'\n"), ("b", "#include \"c\"\n"), ("c", "deep\n")]);
    let cooked = files.cook();
    let deep = find(&cooked, "deep");
    assert_eq!(cooked.map.display_range(deep).file, FileId(2));
    assert_eq!(files.text(cooked.map.display_range(find(&cooked, "top\ndeep"))), "top\n include 'b'");
}

#[test]
fn empty_ranges_stay_on_their_line() {
    let cooked = Files(&[("a.f90", "  ab ! c\n  de\n")]).cook();
    let place = |at| u32::from(cooked.map.editable_pieces(CookedRange::new(at, at)).unwrap()[0].range.start());
    assert_eq!([0, 2, 3, 5].map(place), [2, 4, 11, 13]);
}

#[test]
fn comments_have_no_cooked_offset() {
    let map = Files(&[("a.f90", "ab ! c\nde\n")]).cook().map;
    assert_eq!([2, 5, 7].map(|at| map.cooked_offset(FileId(0), at.into())), [Some(2), None, Some(3)]);
    assert_eq!(map.cooked_offset_at_or_after(FileId(0), 5.into()), Some(3));
}
