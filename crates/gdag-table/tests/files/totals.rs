//! Rows of totals are found however they are labelled or placed, and data are left alone.

use gdag::rand_distr::StandardNormal;
use gdag_table::{Error, Table};
use rand::RngExt;

type Line = (String, Vec<f64>);

/// The position among the `rows` of one that is refused.
fn refused(rows: &[Line], decimals: usize) -> Option<usize> {
    let width = rows[0].1.len();
    let mut text = format!("id,group{}\n", ",x".repeat(width));
    for (label, numbers) in rows {
        let cells: String = numbers
            .iter()
            .map(|number| format!(",{number:.decimals$}"))
            .collect();
        text += &format!("{label},g{cells}\n");
    }
    let table = Table::parse(text.as_bytes(), &[]).unwrap();
    match table.refuse_totals(&Vec::from_iter(1..width + 2)) {
        Ok(()) => None,
        Err(Error::Line { line, .. }) => Some(line - 2),
        Err(error) => panic!("{error}"),
    }
}

fn total(label: &str, rows: &[Line]) -> Line {
    let sum = |column| rows.iter().map(|row: &Line| row.1[column]).sum();
    (label.into(), (0..rows[0].1.len()).map(sum).collect())
}

fn amounts(count: usize, width: usize, seed: u64) -> Vec<Line> {
    let mut generator = gdag::seeded(seed);
    let mut numbers = || {
        (0..width)
            .map(|_| generator.random_range(5.0..50.0))
            .collect()
    };
    (0..count).map(|_| ("site".into(), numbers())).collect()
}

#[test]
fn a_total_is_found_with_any_label_in_any_place() {
    for (seed, label) in (0..).zip(["Total", "Grand total:", "Yhteensä", "", "99"]) {
        for (width, place) in [(1, 0), (1, 17), (1, 40), (3, 0), (3, 17), (3, 40)] {
            let mut rows = amounts(40, width, seed);
            rows.insert(place, total(label, &rows));
            assert_eq!(refused(&rows, 2), Some(place), "{label}, {width}");
        }
    }
}

#[test]
fn a_row_of_means_is_found_by_its_label() {
    for (seed, label) in (0..).zip(["Average", "Mittelwert:", "site"]) {
        let mut rows = amounts(40, 2, seed);
        let (_, sums) = total("", &rows);
        rows.push((label.into(), sums.iter().map(|sum| sum / 40.0).collect()));
        assert_eq!(
            refused(&rows, 2),
            (label != "site").then_some(40),
            "{label}"
        );
    }
    // A treatment may be called so.
    let mut rows = amounts(300, 1, 3);
    rows.iter_mut()
        .step_by(3)
        .for_each(|row| row.0 = "average".into());
    assert_eq!(refused(&rows, 1), None);
}

#[test]
fn subtotals_are_found_above_or_below_their_groups() {
    for (seed, label) in (0..).zip(["Kent Total", "Välisumma", ""]) {
        for (is_above, has_grand_total) in
            [(false, false), (false, true), (true, false), (true, true)]
        {
            let (data, mut rows) = (amounts(30, 2, seed), Vec::new());
            for group in data.chunks(6) {
                let mut group = group.to_vec();
                group.insert(if is_above { 0 } else { 6 }, total(label, &group));
                rows.extend(group);
            }
            rows.extend(has_grand_total.then(|| total(label, &data)));
            assert_eq!(rows[refused(&rows, 2).expect(label)].0, label);
        }
    }
}

#[test]
fn a_labelled_total_of_small_counts_is_found() {
    let mut rows = Vec::from_iter([3.0, 0.0, 5.0, 2.0, 4.0].map(|count| ("a".into(), vec![count])));
    rows.push(total("TOTAL", &rows));
    assert_eq!(refused(&rows, 0), Some(5));
}

#[test]
fn designs_are_not_totals() {
    let designs: [fn(f64) -> f64; 8] = [
        |t| t,
        |t| t / 7.0,
        |t| 100.0 * (t - 3.0),
        |t| 2_f64.powf(t),
        |t| 1000.0 / 2_f64.powf(t),
        |t| 1.618_033_988_75_f64.powf(t),
        |t| (t * std::f64::consts::PI / 6.0).sin(),
        |t| if t % 4.0 == 0.0 { 1.0 } else { 1.0 / 3.0 },
    ];
    for (index, design) in designs.iter().enumerate() {
        for count in 1..40 {
            let rows: Vec<_> = (1..=count)
                .map(|t| ("a".into(), vec![design(t.into())]))
                .collect();
            assert_eq!(refused(&rows, 9), None, "design {index}, {count} rows");
        }
    }
}

#[test]
fn random_data_are_not_totals() {
    let mut generator = gdag::seeded(1);
    let shapes: [fn(f64) -> f64; 4] = [
        |z| z,
        |z| 50.0 + 10.0 * z,
        |z| (2.0 * z).exp(),
        |z| (30.0 * z).max(0.0),
    ];
    for trial in 0..2000 {
        let (shape, width, decimals) = (shapes[trial % 4], 1 + trial % 3, trial % 5);
        let rows = (0..generator.random_range(3..60)).map(|_| {
            let label = ["a", "b", "c", "d", "e", ""][generator.random_range(0..6)];
            (
                label.into(),
                (0..width)
                    .map(|_| shape(generator.sample(StandardNormal)))
                    .collect(),
            )
        });
        assert_eq!(
            refused(&rows.collect::<Vec<_>>(), decimals),
            None,
            "trial {trial}"
        );
    }
}

#[test]
fn a_group_may_be_called_total() {
    let mut rows = amounts(300, 1, 1);
    for (row, brand) in rows
        .iter_mut()
        .zip(["Shell", "Esso", "Total"].iter().cycle())
    {
        row.0 = (*brand).into();
    }
    assert_eq!(refused(&rows, 1), None);
}
