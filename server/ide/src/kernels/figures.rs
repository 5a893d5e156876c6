//! The words for a kernel's figures, which hover, the terminal and reports share. Each says where it comes from.

use fortwarp_device::{Gpu, Limiter, Occupancy, units};
use fortwarp_kernel::ir::Form;
use fortwarp_kernel::plan::Plan;
use fortwarp_kernel::shape::Shape;
use fortwarp_kernel::sizes::{Size, Source};
use fortwarp_sema::Value;
use fortwarp_workspace::Snapshot;

pub fn value_text(value: &Value) -> String {
    match value {
        Value::Integer(value) => value.to_string(),
        Value::Logical(value) => format!(".{value}."),
        other => other.real().map_or_else(String::new, |real| format!("{:?}", real as f32)),
    }
}

fn blocks(count: u64) -> String {
    format!("{} block{}", units::grouped(count), if count == 1 { "" } else { "s" })
}

/// A block's or grid's extents, without the 1s at its end.
pub(super) fn used_extents(shape: &[u32; 3]) -> &[u32] {
    &shape[..=shape.iter().rposition(|extent| *extent > 1).unwrap_or(0)]
}

/// One line for each launch.
pub fn describe_launch(plan: &Plan) -> Vec<String> {
    let describe = |shape: &Shape| {
        let extents: Vec<String> = used_extents(&shape.block).iter().map(u32::to_string).collect();
        let threads = format!("{} thread{}", extents.join(" x "), if shape.threads() == 1 { "" } else { "s" });
        let source = match (shape.is_grid_written, shape.is_block_written, shape.grid_source) {
            (_, _, Source::Assumed) if plan.kernel.form == Form::Global => "assumed",
            (_, _, Source::Assumed) => "predicted, at assumed sizes",
            (true, true, _) => "written",
            (true, false, _) => "grid written, block predicted",
            (false, true, _) => "block written, grid predicted",
            (false, false, _) => "predicted",
        };
        let cap = if shape.is_capped && !shape.is_grid_written {
            "; capped for the reduction, so threads stride"
        } else {
            ""
        };
        format!("{} of {threads} ({source}){cap}", blocks(shape.blocks()))
    };
    plan.shapes.iter().map(describe).collect()
}

/// The occupancy, then the next step up if there is one. With no registers it is an upper bound.
pub fn describe_occupancy(gpu: &Gpu, occupancy: &Occupancy, grid: Option<u64>, has_registers: bool) -> Vec<String> {
    if occupancy.blocks_per_sm == 0 {
        return vec![format!(
            "cannot launch on {}: one block needs more {} than an SM has",
            gpu.name, occupancy.limited_by
        )];
    }
    let percent = |fraction: f64| format!("{}%", (fraction * 1000.0).round() / 10.0);
    let limit = if occupancy.limited_by == Limiter::Warps && occupancy.fraction == 1.0 {
        String::new()
    } else {
        format!(", limited by {}", occupancy.limited_by)
    };
    let waves = grid.and_then(|grid| occupancy.waves(grid)).map_or(String::new(), |waves| {
        format!("; {}{waves:.*} waves", if has_registers { "" } else { "at least " }, if waves < 1.0 { 2 } else { 1 })
    });
    let bound = if has_registers { "" } else { "at most " };
    let first = format!(
        "{bound}{} on {}, {} per SM{limit}{waves}",
        percent(occupancy.fraction),
        gpu.name,
        blocks(u64::from(occupancy.blocks_per_sm))
    );
    let step =
        occupancy.next_step.map(|step| format!("{} registers would give {}", step.registers, percent(step.fraction)));
    [first].into_iter().chain(step).collect()
}

/// One line for each source of values.
pub fn describe_sizes(snapshot: &Snapshot, sizes: &[Size]) -> Vec<String> {
    let mut lines: Vec<(String, Vec<String>)> = Vec::new();
    for size in sizes {
        let source = match size.source {
            Source::Constant => "constant".to_owned(),
            Source::User => "set by you".to_owned(),
            Source::Program(span) => format!("from {}", snapshot.locate(span).short()),
            Source::Assumed => "assumed".to_owned(),
        };
        let text = format!("{} = {}", size.name, value_text(&size.value));
        match lines.iter_mut().find(|(own, texts)| *own == source && texts.concat().len() < 64) {
            Some((_, texts)) => texts.push(text),
            None => lines.push((source, vec![text])),
        }
    }
    lines.into_iter().map(|(source, texts)| format!("{}, {source}", texts.join(", "))).collect()
}
