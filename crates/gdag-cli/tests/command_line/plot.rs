//! `gdag fit --plot`.

use std::fs::File;
use std::io::BufReader;

use crate::Folder;

#[test]
fn each_kind_of_term_gets_its_panels_at_any_scale() {
    let row = |i: usize| {
        let (x, y, noise) = (i % 4, i / 4 % 3, ((i * i) as f64).sin());
        format!(
            "{x},{y},2020-0{},g{},{},{:e}\n",
            1 + i / 12,
            i % 5,
            x as f64 + noise,
            1e-60 * noise
        )
    };
    let folder = Folder::with_model(format!(
        "x,y,month,g,z,tiny\n{}",
        (0..60).map(row).collect::<String>()
    ));
    let rows_of_panels = [
        ("z~1", 2),
        ("tiny~rw1(month)", 2),
        ("z~(x|g)", 3),
        ("z~iid(g):ar1(month)", 2),
        ("z~ar1(x):ar1(y):ar1(month)", 3),
        ("z~star(x,y,month)+(1|g)", 3),
        ("tiny~matern(x,z)", 3),
    ];
    for (formula, rows) in rows_of_panels {
        folder.run(&format!("fit model.csv --formula {formula} --plot fit.png"));
        let file = BufReader::new(File::open(folder.path("fit.png")).unwrap());
        assert_eq!(
            png::Decoder::new(file).read_info().unwrap().info().height,
            130 + 520 * rows,
            "{formula}"
        );
    }
}
