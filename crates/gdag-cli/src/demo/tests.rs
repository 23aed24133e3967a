//! The demo's pipeline on a small patch, and its parts against known answers.

use gdag::Solver;
use ndarray::{Zip, arr3};

use super::*;

#[test]
fn a_small_patch_is_filled_better_than_by_interpolation() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("new");
    run_on((8, 12, 24), &out, &Cancellation::new()).unwrap();

    let field = fs::read_to_string(out.join("field.csv")).unwrap();
    let rows: Vec<Vec<&str>> = field
        .lines()
        .skip(1)
        .map(|row| row.split(',').collect())
        .collect();
    assert_eq!(rows.len(), 8 * 12 * 24);
    assert_eq!(rows[0][..4], ["178.333", "-5.000", "2006-04", "29.42"]);
    let column = |index: usize| {
        let numbers = rows.iter().map(|row| row[index].parse::<f64>().unwrap());
        Array3::from_shape_vec((8, 12, 24), numbers.collect()).unwrap()
    };
    let [truth, hidden, mean, sd] = [3, 4, 5, 6].map(column);
    assert!((hidden.mean().unwrap() - 0.3).abs() < 0.01);

    let readings = Zip::from(&truth)
        .and(&hidden)
        .map_collect(|&value, &hidden| (hidden == 0.0).then_some(value));
    let error = root_mean_square_error(&mean, &truth, &readings);
    let baseline = root_mean_square_error(&interpolate(&readings, Axis(0)), &truth, &readings);
    assert!(error < 0.5 * baseline, "{error} against {baseline}");
    let coverage = coverage(&mean, &sd, &truth, &readings);
    assert!((0.85..0.99).contains(&coverage), "{coverage}");

    let figure = fs::read(out.join("demo.png")).unwrap();
    assert!(
        png::Decoder::new(io::Cursor::new(figure))
            .read_info()
            .is_ok()
    );
}

#[test]
fn the_model_has_a_separable_stationary_covariance() {
    let mut readings = Array3::from_elem((3, 4, 5), None);
    readings[(0, 0, 0)] = Some(25.0);
    let (model, _, field) = model::sea_temperature(&readings).unwrap();
    let (rho, sd) = ([0.3, 0.6, 0.9], 0.5);
    let mut solver = Solver::new();
    let mut posterior = solver
        .posterior_at(&model, &[rho[0], rho[1], rho[2], sd, 0.1])
        .unwrap();

    // One reading only fixes the flat level, so differences keep their prior variances.
    let cells: Vec<[usize; 3]> = readings
        .indexed_iter()
        .map(|(cell, _)| cell.into())
        .collect();
    for (first, second) in [(0, 59), (7, 8), (26, 46), (33, 58), (4, 40)] {
        let lag = |axis: usize| cells[first][axis].abs_diff(cells[second][axis]) as i32;
        let correlation: f64 = (0..3).map(|axis| f64::powi(rho[axis], lag(axis))).product();
        let found = posterior.variance(field[first] - field[second]).unwrap();
        assert!((found - 2.0 * sd * sd * (1.0 - correlation)).abs() < 1e-9);
    }
}

#[test]
fn interpolation_is_linear_inside_and_level_at_the_ends() {
    let readings = arr3(&[[[None, Some(1.0), None, None, Some(7.0), None], [None; 6]]]);
    let expected = arr3(&[[[1.0, 1.0, 3.0, 5.0, 7.0, 7.0], [4.0; 6]]]);
    assert_eq!(interpolate(&readings, Axis(2)), expected);
}

#[test]
fn the_embedded_data_cover_the_whole_region() {
    assert!(sea::temperatures(PACIFIC).unwrap().len() >= 100_000);
    assert_eq!(sea::calendar(PACIFIC.0 - 1), (2010, 9));
}

#[test]
fn a_folder_that_cannot_be_made_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = run_on(PACIFIC, file.path(), &Cancellation::new())
        .err()
        .unwrap();
    assert!(error.to_string().starts_with("cannot write in the folder"));
}
