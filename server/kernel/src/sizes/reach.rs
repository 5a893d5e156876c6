//! What a kernel reaches of one array.

use super::interval::Interval;

type Ranges = Vec<(f64, f64)>;

#[derive(Default)]
pub(super) struct Reach {
    /// The hull of each subscript.
    pub dimensions: Vec<Interval>,
    /// The same for its reads alone, and for its writes.
    pub read: Vec<Interval>,
    pub written: Vec<Interval>,
    /// Under sequence association, that of the offset.
    pub offset: Option<Interval>,
    /// For reads and for writes: the ranges of each subscript, and how many accesses there are.
    touched: [(Vec<Ranges>, f64); 2],
}

impl Reach {
    pub fn add(&mut self, subscripts: &[Interval], offset: Option<Interval>, is_write: bool, weight: f64) {
        for hulls in [&mut self.dimensions, if is_write { &mut self.written } else { &mut self.read }] {
            hulls.extend(&subscripts[hulls.len().min(subscripts.len())..]);
            hulls.iter_mut().zip(subscripts).for_each(|(hull, subscript)| *hull = hull.hull(*subscript));
        }
        self.offset = offset.into_iter().chain(self.offset).reduce(Interval::hull);
        let (ranges, count) = &mut self.touched[usize::from(is_write)];
        ranges.resize(subscripts.len(), Vec::new());
        for (ranges, subscript) in ranges.iter_mut().zip(subscripts) {
            if !ranges.contains(&(subscript.low, subscript.high)) {
                ranges.push((subscript.low, subscript.high));
            }
        }
        *count += weight;
    }

    /// The elements read plus those written, each counted once, in an array of this size.
    pub fn elements_moved(&self, size: f64) -> f64 {
        let covered = |ranges: &Ranges| {
            let mut sorted = ranges.clone();
            sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
            sorted
                .into_iter()
                .fold((0.0, f64::NEG_INFINITY), |(total, end), (low, high)| {
                    (total + (high - low.max(end + 1.0) + 1.0).max(0.0), end.max(high))
                })
                .0
        };
        let of =
            |(ranges, count): &(Vec<Ranges>, f64)| ranges.iter().map(covered).product::<f64>().min(*count).min(size);
        self.touched.iter().map(of).sum()
    }
}
