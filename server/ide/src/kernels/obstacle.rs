//! Why a loop is not parallel, in the words that hovers, findings and refused edits share.

use fortwarp_kernel::dependence::{Obstacle, Overlap};
use fortwarp_kernel::ir::Kernel;
use fortwarp_workspace::Snapshot;

/// What ties a loop's iterations together, as the end of a sentence.
pub(crate) fn describe_obstacle(snapshot: &Snapshot, kernel: &Kernel, obstacle: &Obstacle) -> String {
    let (text, line) = (|span| snapshot.cooked_text(span).trim(), |span| snapshot.locate(span).line);
    match obstacle {
        Obstacle::Array { write, other, overlap } => {
            let (written, other) = (text(write.span), text(other.span));
            match overlap {
                Overlap::AtDistance(distance) => {
                    format!(
                        "`{written}` and `{other}` are the same element, {} apart in the loop",
                        distance.saturating_abs()
                    )
                }
                Overlap::Always => format!("every iteration writes `{written}`"),
                Overlap::Conditionally => format!("every iteration that reaches it writes the same `{written}`"),
                Overlap::Sometimes if written == other => format!("several iterations write the same `{written}`"),
                Overlap::Sometimes => format!("one iteration's `{written}` is another's `{other}`"),
                _ if written == other => format!("two iterations may write the same `{written}`"),
                _ => format!("`{written}` may be another iteration's `{other}`"),
            }
        }
        Obstacle::Scalar { variable, read, .. } => {
            format!("`{}` brings a value from the iteration before (line {})", kernel[*variable].name, line(*read))
        }
        Obstacle::Alias { written, other } => {
            format!("`{}` and `{}` may be the same memory", kernel[*written].name, kernel[*other].name)
        }
        Obstacle::Exit(span) => format!("line {} leaves the loop", line(*span)),
        Obstacle::Unknown(span) => format!("what line {} does is not known", line(*span)),
    }
}
