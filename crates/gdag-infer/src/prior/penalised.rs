//! Penalised-complexity priors (Simpson, Rue, Riebler, Martins and Sørbye, 2017).
//!
//! Each is exponential in a distance from a simpler model. The user sets its rate by the
//! probability of a tail.

use std::f64::consts::{LN_2, SQRT_2};
use std::fmt;
use std::sync::Arc;

use super::{Family, Prior};
use crate::Support;

/// A tabulated distance is known at these logits: the first, their spacing and their number.
const TABLE: (f64, f64, usize) = (-6.0, 0.25, 65);

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Penalised {
    distance: Distance,
    /// The statement that set the rate.
    value: f64,
    probability: f64,
    rate: f64,
}

#[derive(Clone, Debug, PartialEq)]
enum Distance {
    /// `1/range`, for a field in two dimensions (Fuglstad, Simpson, Lindgren and Rue, 2019).
    Range,
    /// `√−log(1 − ρ²)` from no correlation, and `√(1 − ρ)` from a full one (Sørbye and Rue, 2017).
    FromZero,
    FromOne,
    /// The logarithms of a weight's distances at the logits of the [`TABLE`].
    Table(Arc<[f64]>),
}

impl Prior {
    /// The penalised-complexity prior of a standard deviation, which is `above` that value with
    /// this `probability`. It is exponential, and is INLA's `pc.prec`.
    pub fn pc_sd(above: f64, probability: f64) -> Self {
        // Two wrong signs must not cancel.
        Self::exponential(-probability.ln() / above.max(0.0))
    }

    /// That of the range of a field in two dimensions, which is `below` that value with this
    /// `probability`. It is INLA's `prior.range`.
    pub fn pc_range(below: f64, probability: f64) -> Self {
        Self::penalised(Distance::Range, below, probability, |distance| {
            -probability.ln() / distance
        })
    }

    /// That of a correlation which shrinks to 0, and is further from it than `beyond` with this
    /// `probability`. It is INLA's `pc.cor0`.
    pub fn pc_cor0(beyond: f64, probability: f64) -> Self {
        Self::penalised(Distance::FromZero, beyond, probability, |distance| {
            -probability.ln() / distance
        })
    }

    /// That of a correlation which shrinks to 1, and is `above` that value with this `probability`.
    /// It is INLA's `pc.cor1`. The probability must exceed `√((1 − above)/2)`.
    pub fn pc_cor1(above: f64, probability: f64) -> Self {
        Self::penalised(Distance::FromOne, above, probability, |distance| {
            let within = |rate: f64| (-rate * distance).exp_m1() / (-rate * SQRT_2).exp_m1();
            let halve = |(low, high): (f64, f64), _| match low.midpoint(high) {
                middle if within(middle.exp()) < probability => (middle, high),
                middle => (low, middle),
            };
            let is_possible = probability > distance / SQRT_2;
            if is_possible {
                (0..70).fold((-30.0, 30.0), halve).0.exp()
            } else {
                f64::NAN
            }
        })
    }

    /// That of a weight between 0 and 1 which shrinks to 0, and is `below` that value with this
    /// `probability`. `distance` rises with the weight from 0, without a limit.
    ///
    /// # Errors
    /// Those of `distance`.
    pub fn pc_weight<E>(
        below: f64,
        probability: f64,
        mut distance: impl FnMut(f64) -> Result<f64, E>,
    ) -> Result<Self, E> {
        let weight = |index| 1.0 / (1.0 + (-TABLE.0 - TABLE.1 * index as f64).exp());
        let table = (0..TABLE.2).map(|index| distance(weight(index)).map(f64::ln));
        let table = Distance::Table(table.collect::<Result<_, E>>()?);
        Ok(Self::penalised(table, below, probability, |distance| {
            -(-probability).ln_1p() / distance
        }))
    }

    /// `rate` is given the distance at `value`.
    fn penalised(
        distance: Distance,
        value: f64,
        probability: f64,
        rate: impl FnOnce(f64) -> f64,
    ) -> Self {
        let rate = rate(distance.at(value)[0]);
        Self(Family::Penalised(Penalised {
            distance,
            value,
            probability,
            rate,
        }))
    }
}

impl Penalised {
    /// What the statement lacks, if anything.
    pub fn problem(&self) -> Option<&'static str> {
        let (lower, upper) = self.support().bounds();
        if !(self.probability > 0.0 && self.probability < 1.0) {
            Some("a probability between 0 and 1")
        } else if !(lower < self.value && self.value < upper)
            || self.distance == Distance::FromZero && self.value <= 0.0
        {
            Some("a value inside the parameter's range")
        } else if self.rate.is_finite() && self.rate > 0.0 {
            None
        } else if self.distance == Distance::FromOne {
            Some("a higher probability or a higher value")
        } else {
            Some("a weight that changes the model")
        }
    }

    pub fn centre(&self) -> f64 {
        match self.distance {
            Distance::Range => self.rate / LN_2,
            Distance::FromZero => 0.0,
            Distance::FromOne | Distance::Table(_) => self.value,
        }
    }

    pub fn support(&self) -> Support {
        match self.distance {
            Distance::Range => Support::Positive,
            Distance::FromZero | Distance::FromOne => Support::Interval {
                lower: -1.0,
                upper: 1.0,
            },
            Distance::Table(_) => Support::Interval {
                lower: 0.0,
                upper: 1.0,
            },
        }
    }

    pub fn log_density(&self, value: f64) -> f64 {
        let [distance, slope, _] = self.distance.at(value);
        // The exponential's mass over the distances that occur, counting each as often as it does.
        let mass = match self.distance {
            Distance::FromZero => 2.0,
            Distance::FromOne => -(-self.rate * SQRT_2).exp_m1(),
            _ => 1.0,
        };
        let log_density = (self.rate * slope.abs() / mass).ln() - self.rate * distance;
        if log_density.is_nan() {
            f64::NEG_INFINITY
        } else {
            log_density
        }
    }

    pub fn log_density_derivative(&self, value: f64) -> f64 {
        let [_, slope, bend] = self.distance.at(value);
        bend - self.rate * slope
    }
}

impl Distance {
    /// The distance, its derivative, and the derivative of the logarithm of that.
    fn at(&self, value: f64) -> [f64; 3] {
        match self {
            Self::Range => [value.recip(), -value.powi(-2), -2.0 / value],
            Self::FromZero if value.abs() < 1e-5 => [value.abs(), value.signum(), 1.5 * value],
            Self::FromZero => {
                let (distance, rest) = ((-(-value * value).ln_1p()).sqrt(), 1.0 - value * value);
                let slope = value / (rest * distance);
                [
                    distance,
                    slope,
                    value.recip() + 2.0 * value / rest - slope / distance,
                ]
            }
            Self::FromOne => [
                (1.0 - value).sqrt(),
                -0.5 / (1.0 - value).sqrt(),
                0.5 / (1.0 - value),
            ],
            Self::Table(logarithms) => {
                let spread = value * (1.0 - value);
                let [height, slope, bend] = spline(
                    logarithms,
                    (value.ln() - (-value).ln_1p() - TABLE.0) / TABLE.1,
                );
                let (slope, bend) = (slope / TABLE.1, bend / TABLE.1.powi(2));
                [
                    height.exp(),
                    height.exp() * slope / spread,
                    (slope + bend / slope + 2.0 * value - 1.0) / spread,
                ]
            }
        }
    }
}

/// The cubic B-spline with these `coefficients` at the whole numbers, and its first two derivatives.
/// It goes on straight at both ends.
fn spline(coefficients: &[f64], place: f64) -> [f64; 3] {
    let last = coefficients.len() - 1;
    let [a, b, c, d] = [-1.0, 0.0, 1.0, 2.0].map(|offset| {
        let index = place.floor() + offset;
        let near = (index as usize).min(last - 1);
        coefficients[near] + (index - near as f64) * (coefficients[near + 1] - coefficients[near])
    });
    let (t, slope, bend, twist) = (
        place - place.floor(),
        (c - a) / 2.0,
        a - 2.0 * b + c,
        d - a + 3.0 * (b - c),
    );
    [
        b + bend / 6.0 + t * (slope + t * (bend / 2.0 + t * twist / 6.0)),
        slope + t * (bend + t * twist / 2.0),
        bend + t * twist,
    ]
}

impl fmt::Display for Penalised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.distance {
            Distance::Range => "pc_range",
            Distance::FromZero => "pc_cor0",
            Distance::FromOne => "pc_cor1",
            Distance::Table(_) => "pc_phi",
        };
        write!(f, "{name}({}, {})", self.value, self.probability)
    }
}
