use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\n", "\n      ", "\n     &", "\r\n", "\t", " ", "&", "&\n", ";", "'", "\"", "!", "(", ")", ",", "=", ".", "*",
    "/*", "*/", "\\\n", "é", "€", "a", "c", "do", "10", "3h", "if", "real", "function", "data", "format", "end", "$",
    "\n!$acc", "\nc$omp", "\n!$ ", "\n!@cuf", "\n!acc", "\n$", "\n#define M", "\n#define F(a) ", "\n#undef M", "M", "F(",
    "##", "#", "\n#if ", "\n#else", "\n#endif", "defined", "\n#include \"h\"", "\n      include 'h'", "__LINE__",
    "                                                                ",
];

fn text() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..40).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_cooked_character_maps_back(top in text(), header in text()) {
        for form in [None, Some(Form::Free), Some(Form::Fixed)] {
            let files = Files(&[("a.f90", &top), ("h", &header)]);
            let cooked = files.cook_with(&Options { form, models: ALL_MODELS, ..Options::default() });
            let places = cooked.problems.iter().map(|it| it.range).chain(cooked.suspects.iter().map(|it| it.range));
            for place in places.chain(cooked.inactive.iter().copied()) {
                files.text(place);
            }
            for (at, character) in cooked.text.char_indices() {
                let range = CookedRange::new(at as u32, (at + character.len_utf8()) as u32);
                files.text(cooked.map.display_range(CookedRange::new(0, range.end)));
                let shown = cooked.map.display_range(range);
                let written = files.text(shown);
                // The `!` of a fixed-form sentinel stands for any comment character.
                if cooked.map.editable_pieces(range).is_some() && !written.is_empty() && character != '!' {
                    prop_assert_eq!(written.replace('\t', " "), cooked.slice(range).replace('\t', " "));
                    let back = cooked.map.cooked_offset(shown.file, shown.range.start()).unwrap();
                    prop_assert_eq!(cooked.map.display_range(CookedRange::new(back, back + range.end - range.start)), shown);
                }
            }
        }
    }

    #[test]
    fn line_ends_do_not_change_the_cooked_text(top in text()) {
        let unix = top.replace('\r', "");
        let windows = unix.replace('\n', "\r\n");
        for name in ["a.f", "a.f90"] {
            prop_assert_eq!(Files(&[(name, &unix)]).cook().text, Files(&[(name, &windows)]).cook().text);
        }
    }
}
