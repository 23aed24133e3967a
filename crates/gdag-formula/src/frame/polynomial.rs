//! R's `scale` and `poly`: learnt from some values, and applied to any.

/// The sum of the `terms` that are not missing.
fn total(terms: impl Iterator<Item = f64>) -> f64 {
    terms.filter(|term| !term.is_nan()).sum()
}

#[derive(Clone, Copy)]
pub(super) struct Scaling {
    centre: f64,
    spread: f64,
}

impl Scaling {
    /// The mean of `values` unless a `centre` is given, and likewise their root mean square about it.
    pub fn new(values: &[f64], centre: Option<f64>, spread: Option<f64>) -> Self {
        let count = values.iter().filter(|value| !value.is_nan()).count() as f64;
        let centre = centre.unwrap_or_else(|| total(values.iter().copied()) / count);
        let squares = total(values.iter().map(|value| (value - centre).powi(2)));
        let own = (squares / (count - 1.0).max(1.0)).sqrt();
        let spread = spread.unwrap_or(if own > 0.0 { own } else { 1.0 });
        Self { centre, spread }
    }

    pub fn apply(self, values: &[f64]) -> Vec<f64> {
        let scaled = |value: &f64| (value - self.centre) / self.spread;
        values.iter().map(scaled).collect()
    }
}

/// Polynomials that are orthonormal over some values.
#[derive(Clone)]
pub(super) struct Polynomials {
    scaling: Scaling,
    /// From degree 0 on: the multiples of the earlier ones that `x` times the last loses, latest
    /// first, and then the norm of what is left.
    steps: Vec<Vec<f64>>,
}

impl Polynomials {
    /// Those up to `degree`, which is less than the number of distinct `values`.
    pub fn new(values: &[f64], degree: usize) -> Self {
        let (scaling, mut steps) = (
            Scaling::new(values, None, None),
            vec![Vec::new(); degree + 1],
        );
        recur(&scaling.apply(values), degree, |degree, next, earlier| {
            let product = total(next.iter().zip(earlier.unwrap_or(next)).map(|(a, b)| a * b));
            let number = earlier.map_or(product.sqrt(), |_| product);
            steps[degree].push(number);
            number
        });
        Self { scaling, steps }
    }

    /// Those of degree 1 and more at `values`.
    pub fn apply(&self, values: &[f64]) -> Vec<Vec<f64>> {
        let mut numbers = self.steps.iter().flatten().copied();
        let next = |_, _: &[f64], _: Option<&[f64]>| numbers.next().unwrap_or(f64::NAN);
        recur(&self.scaling.apply(values), self.steps.len() - 1, next)
    }
}

/// Orthogonalises each power against all earlier ones, which keeps high degrees accurate. `number`
/// gives its product with an earlier one, or its norm.
fn recur(
    x: &[f64],
    degree: usize,
    mut number: impl FnMut(usize, &[f64], Option<&[f64]>) -> f64,
) -> Vec<Vec<f64>> {
    let mut basis: Vec<Vec<f64>> = Vec::new();
    for degree in 0..=degree {
        let mut next: Vec<f64> = match basis.last() {
            None => x.iter().map(|x| 1.0 + 0.0 * x).collect(),
            Some(last) => x.iter().zip(last).map(|(x, last)| x * last).collect(),
        };
        for earlier in basis.iter().rev() {
            let overlap = number(degree, &next, Some(earlier));
            (next.iter_mut().zip(earlier)).for_each(|(next, earlier)| *next -= overlap * earlier);
        }
        let norm = number(degree, &next, None);
        basis.push(next.into_iter().map(|value| value / norm).collect());
    }
    basis.split_off(1)
}
