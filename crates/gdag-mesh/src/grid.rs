//! Recognises points that lie on a rectangular grid.

use crate::Point;

/// A coordinate may miss its line by this share of the spacing, as rounded ones do.
pub(crate) const ROUNDING: f64 = 0.02;
/// Points are not on a grid that has this many cells for each: they are only rounded.
const EMPTIEST: f64 = 8.0;
/// Nor on one whose cells are this many times as long as they are wide.
const THINNEST: f64 = 3.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    pub corner: Point,
    pub spacing: Point,
}

impl Grid {
    /// The grid of these distinct `points`, if they have one.
    pub fn of(points: &[Point]) -> Option<Self> {
        let [across, up] =
            [0, 1].map(|axis| lines(points.iter().map(|point| point[axis]).collect()));
        let ((left, width, columns), (bottom, height, rows)) = (across?, up?);
        let is_full = columns * rows <= EMPTIEST * points.len() as f64;
        (is_full && width.max(height) <= THINNEST * width.min(height)).then_some(Self {
            corner: [left, bottom],
            spacing: [width, height],
        })
    }

    /// The side of a square with the area of a cell.
    pub fn edge(self) -> f64 {
        (self.spacing[0] * self.spacing[1]).sqrt()
    }

    /// The grid whose spacing is the whole multiple or fraction of this one's that is nearest `edge`.
    pub fn with_edge(self, edge: f64) -> Self {
        let ratio = edge / self.edge();
        let factor = if ratio >= 1.0 {
            ratio.round()
        } else {
            ratio.recip().round().recip()
        };
        Self {
            spacing: self.spacing.map(|spacing| factor * spacing),
            ..self
        }
    }
}

/// The first of the evenly spaced lines that hold all `values`, their spacing and their number.
fn lines(mut values: Vec<f64>) -> Option<(f64, f64, f64)> {
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    let gaps = || values.windows(2).map(|pair| pair[1] - pair[0]);
    let least = gaps().reduce(f64::min)?;
    // Counting gap by gap keeps the rounding of the least from adding up.
    let steps: f64 = gaps().map(|gap| (gap / least).round()).sum();
    let (first, spacing) = (values[0], (values[values.len() - 1] - values[0]) / steps);
    let is_on_line = |value: &f64| {
        let steps = (value - first) / spacing;
        (steps - steps.round()).abs() <= ROUNDING
    };
    values
        .iter()
        .all(is_on_line)
        .then_some((first, spacing, steps + 1.0))
}
