//! A vertex separator, and what it is judged by.

/// The smaller side holds at least this share of the vertices, which bounds the depth of a
/// dissection.
const LEAST_SHARE: f64 = 0.1;

/// Where a cut puts a vertex.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
    Separator,
}

/// A separator, and the two sides that no edge joins.
#[derive(Clone)]
pub struct Cut {
    pub sides: Vec<Side>,
    /// The weight of the vertices on each [`Side`].
    pub sizes: [u32; 3],
}

impl Cut {
    pub fn cost(&self) -> f64 {
        cost(self.sizes)
    }

    pub fn by_cost(&self, other: &Self) -> std::cmp::Ordering {
        self.cost().total_cmp(&other.cost())
    }
}

/// Small separators and even sides are cheap.
pub fn cost(sizes: [u32; 3]) -> f64 {
    let [left, right, separator] = sizes.map(f64::from);
    if left.min(right) < LEAST_SHARE * (left + right + separator) {
        return f64::INFINITY;
    }
    separator / (left * right)
}
