//! `gdag fit --plot`.

use crate::Folder;

#[test]
fn each_kind_of_term_gets_its_panels_at_any_scale() {
    let row = |i: usize| {
        let (x, y, noise) = (i % 4, i / 4 % 3, ((i * i) as f64).sin());
        let (month, group, z) = (1 + i / 12, i % 5, x as f64 + noise);
        format!(
            "{x},{y},2020-0{month},<g{group}>,{z},{:e},{}\n",
            1e-60 * noise,
            i % 7
        )
    };
    let rows: String = (0..60).map(row).collect();
    let folder = Folder::with_model(format!("x,y,month,g,z,tiny,count\n{rows}"));
    let titles = [
        ("z~1", "Residuals against normal quantiles"),
        ("tiny~rw1(month)", "rw1(month), centred"),
        ("z~(x|g)", "&lt;g3&gt;"),
        ("z~iid(g):ar1(month)", "Autocorrelation of the residuals"),
        (
            "tiny~ar1(x):ar1(y):ar1(month)",
            "Fitted value at month = 2020-0",
        ),
        (
            "z~star(x,y,month)+(1|g)",
            "star(x, y, month) at month = 2020-0",
        ),
        ("tiny~matern(x,count)", "Variogram of the residuals"),
        (
            "count~ar1(month) --family poisson",
            "Fitted values and data",
        ),
    ];
    for (formula, title) in titles {
        folder.run(&format!("fit model.csv --formula {formula} --plot fit.svg"));
        let figure = folder.text("fit.svg");
        assert!(
            figure.contains(title) && !figure.contains("<g3>"),
            "{formula}"
        );
    }
    folder.run("fit model.csv --formula z~1 --plot fit.png");
    assert!(
        std::fs::read(folder.path("fit.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}
