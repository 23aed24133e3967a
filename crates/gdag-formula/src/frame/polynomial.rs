//! R's `scale` and `poly`. Both pass over missing values.

/// The sum of `term` over the rows where it is not missing.
fn total(rows: usize, term: impl Fn(usize) -> f64) -> f64 {
    (0..rows).map(term).filter(|term| !term.is_nan()).sum()
}

/// `values` less their mean, and over their root mean square.
pub(super) fn standardised(values: &[f64], centres: bool, scales: bool) -> Vec<f64> {
    let count = values.iter().filter(|value| !value.is_nan()).count() as f64;
    let mean = f64::from(centres) * total(values.len(), |row| values[row]) / count;
    let squares = total(values.len(), |row| (values[row] - mean).powi(2));
    let spread = match scales && squares > 0.0 {
        true => (squares / (count - 1.0).max(1.0)).sqrt(),
        false => 1.0,
    };
    values.iter().map(|value| (value - mean) / spread).collect()
}

/// The orthonormal polynomials of degree 1 to `degree`, which is less than the number of distinct
/// values. Orthogonalising against all earlier ones keeps high degrees accurate.
pub(super) fn orthogonal(values: &[f64], degree: usize) -> Vec<Vec<f64>> {
    let x = standardised(values, true, true);
    let dot = |a: &[f64], b: &[f64]| total(a.len(), |row| a[row] * b[row]);
    let mut basis: Vec<Vec<f64>> = Vec::new();
    for _ in 0..=degree {
        let mut next: Vec<f64> = match basis.last() {
            None => x.iter().map(|x| 1.0 + 0.0 * x).collect(),
            Some(last) => x.iter().zip(last).map(|(x, last)| x * last).collect(),
        };
        for earlier in basis.iter().rev() {
            let overlap = dot(&next, earlier);
            next.iter_mut()
                .zip(earlier)
                .for_each(|(next, earlier)| *next -= overlap * earlier);
        }
        let norm = dot(&next, &next).sqrt();
        basis.push(next.into_iter().map(|value| value / norm).collect());
    }
    basis.split_off(1)
}
