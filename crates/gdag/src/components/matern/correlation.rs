//! How a Matérn field's correlation falls with distance and direction.

use std::sync::{Arc, Mutex};

use super::Smoothness;
use super::curve::Curve;
use super::tree::squared_distance;
use crate::components::spde::exponential;
use crate::{Coefficient, Dual};

/// Outside these, a smoothness gives no correlation.
const SMOOTHNESS: std::ops::RangeInclusive<f64> = 0.05..=5.0;

/// A Matérn field's range, and whatever else of its correlation is to be estimated. A number or a
/// parameter is a range alone.
#[derive(Clone, Copy, Debug)]
pub struct Correlation {
    range: Coefficient,
    smoothness: Option<Coefficient>,
    stretch: [Coefficient; 2],
}

impl<T: Into<Coefficient>> From<T> for Correlation {
    fn from(range: T) -> Self {
        Self {
            range: range.into(),
            smoothness: None,
            stretch: [0.0.into(); 2],
        }
    }
}

impl Correlation {
    /// With any smoothness ν from 0.05 to 5, in place of the fixed [choice](super::Matern).
    #[must_use]
    pub fn smoothness(mut self, smoothness: impl Into<Coefficient>) -> Self {
        self.smoothness = Some(smoothness.into());
        self
    }

    /// With a range that depends on the direction in the first two coordinates, as in
    /// [`Process::anisotropic_spde`](crate::components::Process::anisotropic_spde).
    #[must_use]
    pub fn stretch(mut self, stretch: [impl Into<Coefficient>; 2]) -> Self {
        self.stretch = stretch.map(Into::into);
        self
    }

    /// What a [`Kernel`] is made from.
    pub(super) fn inputs(self, fixed: Smoothness) -> [Coefficient; 4] {
        let smoothness = self.smoothness.unwrap_or(fixed.value().into());
        [self.range, smoothness, self.stretch[0], self.stretch[1]]
    }
}

/// The table of the last smoothness, which all the derivatives of one evaluation share.
#[derive(Default)]
pub(super) struct Curves(Mutex<Option<Arc<Curve>>>);

impl Curves {
    fn of(&self, smoothness: f64) -> Arc<Curve> {
        let mut last = self.0.lock().unwrap_or_else(|poison| poison.into_inner());
        last.take_if(|curve| curve.smoothness != smoothness);
        last.get_or_insert_with(|| Curve::new(smoothness).into())
            .clone()
    }
}

/// A [`Correlation`] at some values.
pub(super) struct Kernel {
    range: Dual,
    smoothness: Dual,
    /// `κ²`, and the change of its logarithm.
    scale: (f64, f64),
    /// What a stretch adds to the squared distance, as a form in the first two coordinates.
    metric: Option<[Dual; 3]>,
    curve: Option<Arc<Curve>>,
}

impl Kernel {
    /// Half-integers have closed forms, which keep every digit. Where noise makes that needless, the
    /// table `is_enough`, and is quicker.
    pub fn new(
        [range, smoothness, along, across]: [Dual; 4],
        curves: &Curves,
        is_enough: bool,
    ) -> Self {
        let is_valid = range.re > 0.0 && SMOOTHNESS.contains(&smoothness.re);
        let is_closed =
            !is_enough && smoothness.eps == 0.0 && [0.5, 1.5, 2.5].contains(&smoothness.re);
        let range = if is_valid { range } else { f64::NAN.into() };
        let is_stretched = [along, across]
            .iter()
            .any(|own| own.re != 0.0 || own.eps != 0.0);
        let ([xx, xy, yy], scale) = (
            exponential(-along, -across),
            smoothness * 8.0 / (range * range),
        );
        Self {
            scale: (scale.re, scale.eps / scale.re),
            metric: is_stretched.then_some([xx - 1.0, xy * 2.0, yy - 1.0]),
            curve: (is_valid && !is_closed).then(|| curves.of(smoothness.re)),
            range,
            smoothness,
        }
    }

    /// One minus the correlation of two points, with all its digits however close they are.
    #[inline(always)]
    pub fn variogram<const D: usize>(&self, a: &[f64; D], b: &[f64; D]) -> Dual {
        let (mut square, mut stretching) = (squared_distance(a, b), self.scale.1);
        if let Some([xx, xy, yy]) = self.metric.filter(|_| D > 1 && square > 0.0) {
            let (x, y) = (a[0] - b[0], a[1 % D] - b[1 % D]);
            let added = xx * (x * x) + xy * (x * y) + yy * (y * y);
            square += added.re;
            stretching += added.eps / square;
        }
        match &self.curve {
            Some(curve) => curve.at(square * self.scale.0, stretching, self.smoothness.eps),
            None => self.closed_form(square.sqrt(), stretching / 2.0),
        }
    }

    fn closed_form(&self, distance: f64, stretching: f64) -> Dual {
        let nu = self.smoothness.re;
        let (linear, quadratic) = (f64::from(nu > 1.0), f64::from(nu > 2.0) / 3.0);
        // The correlation is `e⁻ˢ` times the start of the series of `eˢ`, or nearly so.
        let s = (8.0 * nu).sqrt() * distance / self.range.re;
        let decay = (-s).exp();
        let value = if s < 0.5 {
            let tail = TAIL.iter().rev().fold(0.0, |sum, term| sum * s + term);
            decay * s * (1.0 - linear + s * (0.5 - quadratic + s * tail))
        } else {
            1.0 - decay * (1.0 + s * (linear + s * quadratic))
        };
        let slope = decay * (1.0 - linear + s * (linear - 2.0 * quadratic + s * quadratic));
        Dual::new(value, slope * s * stretching)
    }
}

/// `1/3!, 1/4!, …`, as far as matters below ½.
const TAIL: [f64; 14] = {
    let (mut terms, mut k) = ([1.0 / 6.0; 14], 1);
    while k < terms.len() {
        terms[k] = terms[k - 1] / (k + 3) as f64;
        k += 1;
    }
    terms
};
