//! What all pictures share.

/// Source text stays text, and characters that XML forbids are dropped.
pub fn escaped(text: &str) -> String {
    let is_allowed = |letter: &char| !letter.is_control() && !matches!(letter, '\u{fffe}' | '\u{ffff}');
    let printable: String = text.replace('\t', " ").chars().filter(is_allowed).collect();
    printable.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Shapes on a white ground, so that they show under a dark theme too.
pub fn document(width: usize, height: usize, font: &str, shapes: &str) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" font-family=\"{font}\" \
         font-size=\"13\">\n<rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n{shapes}</svg>\n"
    )
}
