//! The trapezoidal rule for an integrand that is about a standard normal density, in up to three
//! dimensions.
//!
//! For a smooth integrand its error falls exponentially with the spacing (Trefethen and Weideman,
//! 2014). Unlike Gauss and Hermite's rule it can go on outwards for as long as a skewed tail lasts.

/// The most dimensions.
pub(crate) const DIMENSIONS: usize = 3;

pub(crate) type Vector = [f64; DIMENSIONS];

/// By dimension: the widest and the finest spacing; how far below its peak, on the log scale, the
/// integrand is followed; and the most steps from the centre.
const LIMITS: [(f64, f64, f64, u32); DIMENSIONS] = [
    (0.8, 0.02, 21.0, 4000),
    (0.9, 0.1, 17.0, 200),
    (1.0, 0.3, 14.0, 50),
];

pub(crate) struct Grid {
    dimensions: usize,
    spacings: Vector,
    depth: f64,
    steps: u32,
}

impl Grid {
    /// A grid that has about these `spacings`, one for each dimension, or finer ones.
    pub fn new(spacings: &[f64]) -> Self {
        let (widest, finest, depth, steps) = LIMITS[spacings.len().saturating_sub(1)];
        let spacing = |axis| {
            spacings
                .get(axis)
                .map_or(1.0, |own: &f64| own.clamp(finest, widest))
        };
        Self {
            dimensions: spacings.len(),
            spacings: std::array::from_fn(spacing),
            depth,
            steps,
        }
    }

    /// The logarithm of an integral in one dimension.
    pub fn ln_integral(spacing: f64, ln_integrand: impl Fn(f64) -> f64) -> f64 {
        let (grid, mut terms) = (Self::new(&[spacing]), Vec::new());
        let peak = grid.scan(&mut |z| {
            terms.push(ln_integrand(z[0]).max(f64::MIN));
            terms[terms.len() - 1]
        });
        let sum: f64 = terms.iter().map(|term| (term - peak).exp()).sum();
        peak + (sum * grid.volume()).ln()
    }

    /// What each point stands for.
    pub fn volume(&self) -> f64 {
        self.spacings.iter().product()
    }

    /// Calls `ln_integrand` at each point that counts, the origin first. Returns its largest value.
    pub fn scan(&self, ln_integrand: &mut impl FnMut(Vector) -> f64) -> f64 {
        let mut peak = f64::NEG_INFINITY;
        self.scan_from(0, [0.0; DIMENSIONS], &mut peak, ln_integrand)
    }

    fn scan_from(
        &self,
        axis: usize,
        mut z: Vector,
        peak: &mut f64,
        ln_integrand: &mut impl FnMut(Vector) -> f64,
    ) -> f64 {
        if axis == self.dimensions {
            let value = ln_integrand(z);
            *peak = peak.max(value);
            return value;
        }
        let centre = self.scan_from(axis + 1, z, peak, ln_integrand);
        let mut largest = centre;
        for direction in [-1.0, 1.0] {
            let mut last = centre;
            for step in 1..=self.steps {
                z[axis] = direction * f64::from(step) * self.spacings[axis];
                let value = self.scan_from(axis + 1, z, peak, ln_integrand);
                if !(value > last || value > *peak - self.depth) {
                    break;
                }
                (last, largest) = (value, largest.max(value));
            }
        }
        largest
    }
}
