//! Which values of an array each row is made of.

/// For each row, `width` offsets with their weights.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub width: usize,
    pub offsets: Vec<u32>,
    /// Empty if all are 1.
    pub weights: Vec<f64>,
}

impl From<Vec<u32>> for Placement {
    /// Each row is one value.
    fn from(offsets: Vec<u32>) -> Self {
        Self {
            width: 1,
            offsets,
            weights: Vec::new(),
        }
    }
}

impl Placement {
    /// From the weights of each row, which zeros make equally many.
    pub fn padded<'a>(rows: impl Iterator<Item = &'a Vec<(usize, f64)>> + Clone) -> Self {
        let width = rows.clone().map(Vec::len).max().unwrap_or(1);
        let pad = |own: &'a Vec<(usize, f64)>| {
            (0..width).map(move |at| own.get(at).copied().unwrap_or((own[0].0, 0.0)))
        };
        Self::gather(width, rows.flat_map(pad), width > 1)
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() / self.width
    }

    #[inline]
    pub fn of(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let entry = |at: usize| {
            (
                self.offsets[at] as usize,
                *self.weights.get(at).unwrap_or(&1.0),
            )
        };
        (row * self.width..(row + 1) * self.width).map(entry)
    }

    /// The first offset of each row.
    pub fn cells(&self) -> Vec<u32> {
        self.offsets.iter().step_by(self.width).copied().collect()
    }

    pub fn select(&self, rows: &[u32]) -> Self {
        let entries = rows.iter().flat_map(|&row| self.of(row as usize));
        Self::gather(self.width, entries, !self.weights.is_empty())
    }

    /// The placement in the product of this array and an `other` of `len` values.
    pub fn by(&self, other: &Self, len: usize) -> Self {
        let row = |row| {
            let times = move |(i, a)| other.of(row).map(move |(j, b)| (i * len + j, a * b));
            self.of(row).flat_map(times)
        };
        let has_weights = !(self.weights.is_empty() && other.weights.is_empty());
        let entries = (0..self.rows()).flat_map(row);
        Self::gather(self.width * other.width, entries, has_weights)
    }

    pub fn gather(
        width: usize,
        entries: impl Iterator<Item = (usize, f64)>,
        has_weights: bool,
    ) -> Self {
        let (mut offsets, mut weights) = (Vec::new(), Vec::new());
        for (offset, weight) in entries {
            offsets.push(offset as u32);
            weights.extend(has_weights.then_some(weight));
        }
        Self {
            width,
            offsets,
            weights,
        }
    }
}
