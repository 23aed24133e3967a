//! Ill-conditioned samples. Each is an exact transformation of easy ones, which give the truth.

use gdag::precision::{Error, Estimator, Mean};

use super::*;

/// Noise with so few bits that sums of it are exact.
fn coarse(count: usize, size: usize) -> Samples {
    changed(&noise(count, size, 5), |variable, x| {
        (x[variable] * 256.0).round() / 256.0
    })
}

fn fit(samples: &Samples, mean: Mean) -> Result<Mat<f64>, Error> {
    let estimate = Estimator::new()
        .mean(mean)
        .fit(&complete(samples.variables()), samples)?;
    Ok(dense_factor(&estimate.factor))
}

#[test]
fn nearly_collinear_parents_keep_ten_digits() {
    for (size, mean) in [(4, Mean::Zero), (4, Mean::Estimated), (110, Mean::Zero)] {
        let easy = coarse(3 * size + 11, size);
        for gap in [-4, -8, -11, -14, -20, -27, -34].map(|power| 2f64.powi(power)) {
            let hard = changed(&easy, |variable, x| match variable {
                2 => x[3] + gap * x[2],
                _ => x[variable],
            });
            let mut back = Mat::<f64>::identity(size, size);
            (back[(2, 2)], back[(2, 3)]) = (1.0 / gap, -1.0 / gap);
            let (found, expected) = (fit(&hard, mean).unwrap(), fit(&easy, mean).unwrap() * back);
            for row in 0..size {
                let [found, expected] =
                    [&found, &expected].map(|all| all.subrows(row, 1).to_owned());
                assert_matrices_close(&found, &expected, 1e-9);
            }
        }
    }
}

#[test]
fn an_estimated_mean_may_be_huge() {
    let easy = coarse(37, 5);
    let hard = changed(&easy, |variable, x| x[variable] + 1e10 * variable as f64);
    let [found, expected] = [hard, easy].map(|samples| fit(&samples, Mean::Estimated).unwrap());
    assert_matrices_close(&found, &expected, 1e-13);
}

#[test]
fn units_do_not_matter() {
    let (easy, scales) = (noise(30, 4, 1), [1e90, 1e-90, 1.0, 1e-40]);
    let hard = changed(&easy, |variable, x| x[variable] * scales[variable]);
    let found = fit(&hard, Mean::Zero).unwrap();
    let found = Mat::from_fn(4, 4, |row, column| found[(row, column)] * scales[column]);
    assert_matrices_close(&found, &fit(&easy, Mean::Zero).unwrap(), 1e-13);
}

#[test]
fn a_variable_in_its_parents_span_differs_from_collinear_parents() {
    let samples = changed(&noise(50, 4, 1), |variable, x| match variable {
        1 => 0.3 * x[2] - 1.7 * x[3],
        _ => x[variable],
    });
    let samples = samples.named(["a", "b", "c", "d"]).unwrap();
    let refusal = fit(&samples, Mean::Zero).unwrap_err();
    assert!(matches!(&refusal, Error::Unbounded { rows } if rows.indices() == [1]));
    assert!(refusal.to_string().contains("`b`"));

    let star = FactorPattern::new(4, [(0, 1), (0, 2), (0, 3)]).unwrap();
    let Err(Error::Collinear { rows, redundant }) = Estimator::new().fit(&star, &samples) else {
        panic!("the first row has no unique estimate");
    };
    assert_eq!((rows.indices(), redundant.indices()), (&[0][..], &[1][..]));
}

#[test]
fn rounding_does_not_hide_a_dependence() {
    // The second variable is a small difference of large ones, which were rounded.
    let difference = changed(&noise(50, 4, 1), |variable, x| match variable {
        2 => 1e9 + x[3] + x[1],
        3 => 1e9 + x[3],
        _ => x[variable],
    });
    let constant = changed(&noise(50, 4, 1), |variable, x| match variable {
        1 => (0.1 + x[0]) - x[0],
        _ => x[variable],
    });
    for samples in [difference, constant] {
        let refusal = fit(&samples, Mean::Estimated).unwrap_err();
        assert!(matches!(&refusal, Error::Unbounded { rows } if rows.indices() == [1]));
    }
}

#[test]
fn repeated_samples_do_not_count() {
    let few = table(&noise(3, 5, 1));
    let samples = Samples::from_fn(30, 5, |sample, variable| few[(sample % 3, variable)]).unwrap();
    let refusal = fit(&samples, Mean::Zero).unwrap_err();
    assert!(matches!(&refusal, Error::Unbounded { rows } if rows.indices() == [0, 1]));
}
