//! Stand-in weights for exact rows.
//!
//! Any positive weight gives the same answer in exact arithmetic. One that matches its surroundings
//! also keeps the matrix well conditioned. An exact row pins down its vaguest variable by the
//! others, so the second vaguest sets its scale.

use gdag_sparse::{log_product, parallel};

use super::{Kind, Numbers, RUN, Sites, Structure};

/// A chain of exact rows can shrink variances without end while its means stay as they are. The
/// stand-ins follow only this far, since rounding the means would outweigh tighter ones.
const LEAST_RELATIVE_SD: f64 = 1e-10;

/// Sets the weight of each exact row, and scales its multiplier to a magnitude of about 1.
pub(super) fn choose(structure: &Structure, numbers: &mut Numbers, sites: Sites<'_>) {
    let layout = &structure.layout;
    if layout.exact.is_empty() {
        return;
    }
    let mut variances = conditional_variances(structure, numbers, sites);
    let typical = geometric_mean(&variances);
    for row in &layout.exact {
        let entries = row.entries.clone().filter(|&entry| entry != row.multiplier);
        let terms = entries
            .map(|entry| (layout.columns[entry] as usize, numbers.coefficients[entry]))
            .filter(|&(_, a)| a != 0.0);
        let (mut vaguest, mut second, mut sum, mut steepest) = (0.0f64, 0.0f64, 0.0, 0.0f64);
        for (column, a) in terms.clone() {
            steepest = steepest.max(a * a);
            let variance = a * a * variances[column];
            if variance.is_finite() {
                (vaguest, second, sum) = (
                    vaguest.max(variance),
                    second.max(vaguest.min(variance)),
                    sum + variance,
                );
            }
        }
        let has_unknown = terms
            .clone()
            .any(|(column, _)| variances[column].is_infinite());
        let variance = match row.kind {
            _ if vaguest == 0.0 => steepest * typical,
            Kind::PartialSum => sum,
            _ if has_unknown || second == 0.0 => vaguest,
            _ => second,
        };
        let variance = variance.max((LEAST_RELATIVE_SD * numbers.targets[row.index]).powi(2));
        let variance = if variance > 0.0 {
            variance.clamp(1e-200, 1e200)
        } else {
            typical
        };
        for (column, a) in terms {
            variances[column] = variances[column].min(variance / (a * a));
        }
        // A power of two, so that the multiplier's diagonal entry cancels exactly.
        let sd = (variance.log2() / 2.0).round().exp2();
        numbers.precisions[row.index] = (sd * sd).recip();
        numbers.coefficients[row.multiplier] = sd;
    }
}

/// Of the variances that are neither 0 nor infinite, or 1 if none is.
fn geometric_mean(variances: &[f64]) -> f64 {
    let of_run = |run: &[f64]| {
        let count = run.iter().filter(|variance| variance.is_normal()).count();
        (
            count,
            log_product(
                run,
                |variance| if variance.is_normal() { variance } else { 1.0 },
            ),
        )
    };
    let (counts, logarithms): (Vec<usize>, Vec<f64>) = parallel::map(variances.chunks(RUN), of_run)
        .into_iter()
        .unzip();
    (logarithms.iter().sum::<f64>() / counts.iter().sum::<usize>().max(1) as f64).exp()
}

/// The variance of each variable given all others, by the random rows alone.
fn conditional_variances(structure: &Structure, numbers: &Numbers, sites: Sites<'_>) -> Vec<f64> {
    let (chunks, scatter) = (&structure.layout.chunks, &structure.layout.vector);
    let (mut precisions, mut spill) = (
        vec![[0.0]; structure.size()],
        vec![[0.0]; scatter.spill_len()],
    );
    let parts = chunks
        .iter()
        .zip(scatter.parts(&mut precisions, &mut spill));
    parallel::for_each(parts, |(chunk, part)| {
        let own = numbers.of(structure, chunk, sites);
        part.fill(|(slots, precisions)| {
            for row in chunk.rows_of(..Kind::Exact) {
                for (&slot, a) in row.of(slots).iter().zip(row.of(own.coefficients)) {
                    precisions[slot as usize][0] += own.weight(row).abs() * a * a;
                }
            }
        })
    });
    scatter.collect(&mut precisions, &mut spill);
    let mut values = precisions.into_flattened();
    for &(column, term) in &structure.cross.by_column {
        values[column as usize] += numbers.cross.magnitude(&structure.cross, term as usize);
    }
    values.iter_mut().for_each(|value| *value = value.recip());
    values
}
