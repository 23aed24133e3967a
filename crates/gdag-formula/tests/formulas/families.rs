//! Other likelihoods, against closed forms.

use gdag::rand_distr::{Distribution, Poisson};
use gdag::{Link, Solver};
use gdag_formula::{Fitted, Formula, Frame, Method, Regression, Result};

use crate::answers::ask;
use crate::{assert_close, assert_refused, column, fit_formula, frame, noise};

fn formula(text: &str, options: &[(&str, &str)]) -> Result<Formula> {
    options
        .iter()
        .try_fold(Formula::parse(text)?, |formula, own| {
            formula.set(own.0, own.1)
        })
}

fn fit_text(text: &str, options: &[(&str, &str)], table: &str) -> Result<Fitted> {
    let formula = formula(text, options)?;
    Regression::new(
        &formula,
        &Frame::read(&formula.table(table.as_bytes())?, &formula)?,
    )?
    .fit(Solver::new())
}

const POISSON: (&str, &str) = ("family", "poisson");
const BINOMIAL: (&str, &str) = ("family", "binomial");

#[test]
fn a_rate_ratio_has_its_textbook_error_and_survives_saving() {
    let table = "y,years,arm\n3,1,a\n9,2,a\n20,1,b\n10,1.5,b\n,2,b\n";
    let fitted = fit_text("y ~ arm + offset(log(years))", &[POISSON], table).unwrap();
    let mut opened = Fitted::from_bytes(&fitted.to_bytes().unwrap(), Solver::new()).unwrap();
    assert_eq!(opened.summary().to_string(), fitted.summary().to_string());
    let (summary, effect) = (fitted.summary(), &fitted.summary().fixed[1]);
    assert!(summary.converged && summary.method == Method::Ml && effect.df.is_none());
    assert_close(effect.mean, 3_f64.ln(), 1e-6);
    assert_close(effect.sd, (1.0 / 12.0 + 1.0 / 30.0_f64).sqrt(), 1e-5);

    let answer = ask(&mut opened, None, |_| ());
    assert_close(answer.column("fitted").unwrap()[4], 24_f64.ln(), 1e-6);
    assert_close(
        answer.column("response").unwrap()[4],
        24.0 * (0.5 / 30.0_f64).exp(),
        1e-4,
    );
}

#[test]
fn every_spelling_of_a_binomial_response_gives_one_odds_ratio() {
    let cells = [
        ("a", "yes", 3),
        ("a", "no", 9),
        ("b", "yes", 8),
        ("b", "no", 4),
    ];
    let long = String::from_iter(
        cells.map(|(arm, y, count)| format!("{arm},{y},{}\n", y == "yes").repeat(count)),
    );
    let (long, wide) = (
        format!("arm,y,flag\n{long}"),
        "arm,s,n,p\na,3,12,0.25\nb,8,12,0.667\nb,0,0,\n",
    );
    let spellings = [
        fit_text("y ~ arm", &[BINOMIAL], &long),
        fit_text("flag ~ arm", &[BINOMIAL], &long),
        fit_text("y == 'yes' ~ arm", &[BINOMIAL], &long),
        fit_text("cbind(s, n - s) ~ arm", &[BINOMIAL], wide),
        fit_text("p ~ arm", &[BINOMIAL, ("weights", "n")], wide),
        fit_text(
            "y ~ arm",
            &[BINOMIAL, ("weights", "n")],
            "arm,y,n\na,1,3\na,0,9\nb,1,8\nb,0,4\n",
        ),
    ];
    for fitted in spellings.map(Result::unwrap) {
        let effect = &fitted.summary().fixed[1];
        assert_close(effect.mean, 6_f64.ln(), 1e-6);
        assert_close(
            effect.sd,
            [3.0, 9.0, 8.0, 4.0]
                .map(f64::recip)
                .iter()
                .sum::<f64>()
                .sqrt(),
            1e-5,
        );
    }
}

#[test]
fn a_dispersion_by_group_is_each_group_s_own_sd() {
    let (g, z) = (column(40, |row| 2020.0 + (row % 2) as f64), noise(4, 40));
    let y = column(40, |row| z[row] * (1.0 + 4.0 * (row % 2) as f64));
    let sd = |group: usize| {
        let own = Vec::from_iter(y[group..].iter().step_by(2));
        let mean = own.iter().copied().sum::<f64>() / 20.0;
        (own.iter().map(|&y| (y - mean).powi(2)).sum::<f64>() / 19.0).sqrt()
    };
    let mut fitted = fit_formula(
        &formula("y ~ g", &[("dispersion", "~ g")]).unwrap(),
        &frame(&[("y", &y), ("g", &g)]),
    );
    let of = |name| fitted.summary().parameter(name).unwrap().estimate;
    assert_close(of("dispersion_g"), (sd(1) / sd(0)).ln(), 1e-3);
    assert_close(
        of("dispersion_Intercept") + 2020.0 * of("dispersion_g"),
        sd(0).ln(),
        1e-3,
    );
    let answer = ask(&mut fitted, Some(&frame(&[("g", &[2021.0])])), |query| {
        query.intervals = true
    });
    let width = answer.column("reading_upper").unwrap()[0] - answer.column("fitted").unwrap()[0];
    assert_close(width, 1.96 * sd(1) * 1.05_f64.sqrt(), 0.02);
}

#[test]
fn censored_readings_give_the_tobit_maximum() {
    let y = Vec::from_iter(noise(7, 60).iter().map(|z| (1.0 + 2.0 * z).max(0.5)));
    let options = [("censored_below", "y <= 0.5"), ("method", "ml")];
    let fitted = fit_formula(&formula("y ~ 1", &options).unwrap(), &frame(&[("y", &y)]));
    let likelihood = |mean: f64, sd: f64| {
        let term = |&y: &f64| match y <= 0.5 {
            true => Link::Probit.inverse((y - mean) / sd).ln(),
            false => -0.5 * ((y - mean) / sd).powi(2) - (sd * std::f64::consts::TAU.sqrt()).ln(),
        };
        y.iter().map(term).sum::<f64>()
    };
    let (summary, mean) = (fitted.summary(), fitted.summary().fixed[0].mean);
    let (sd, best) = (
        summary.residual_sd.unwrap(),
        summary.log_marginal_likelihood,
    );
    assert_close(best, likelihood(mean, sd), 1e-6);
    for (a, b) in [(0.02, 0.0), (-0.02, 0.0), (0.0, 0.02), (0.0, -0.02)] {
        assert!(likelihood(mean + a, sd + b) < best);
    }
}

#[test]
fn counts_with_extra_zeros_have_normal_residuals_and_readings_that_are_covered() {
    let (mut rng, effects, g) = (
        gdag::seeded(1),
        noise(2, 30),
        column(900, |row| (row % 30) as f64),
    );
    let count = |row: usize| {
        Poisson::new((2.5 + 0.5 * effects[row % 30]).exp())
            .unwrap()
            .sample(&mut rng)
            * f64::from(row % 150 >= 30)
    };
    let data = frame(&[("y", &Vec::from_iter((0..900).map(count))), ("g", &g)]);
    let mut fitted = fit_formula(
        &formula("y ~ (1 | g)", &[POISSON, ("zero_inflation", "~ 1")]).unwrap(),
        &data,
    );
    assert_close(
        fitted
            .summary()
            .parameter("zero_inflation_Intercept")
            .unwrap()
            .estimate,
        0.25_f64.ln(),
        0.05,
    );

    let answer = ask(&mut fitted, None, |query| {
        (query.residuals, query.exceeds) = (true, Some(0.0))
    });
    let moment = |name, power| {
        answer
            .column(name)
            .unwrap()
            .iter()
            .map(|own| own.powi(power))
            .sum::<f64>()
            / 900.0
    };
    assert_close(moment("residual", 1), 0.0, 0.1);
    assert_close(moment("residual", 2), 1.0, 0.15);
    assert_close(moment("reading_exceeds", 1), 0.8, 0.03);
    let (rows, groups) = (
        fitted.leave_one_out().unwrap(),
        fitted
            .regression()
            .validate("g", 3, &Solver::new())
            .unwrap(),
    );
    assert!(
        groups.coverage > 0.93
            && groups.log_score < rows.log_score / 900.0
            && rows.rmse < groups.rmse
    );
}

#[test]
fn what_a_family_cannot_be_is_named() {
    let refused = |text, options: &[_], table, parts: &[_]| {
        assert_refused(fit_text(text, options, table), parts)
    };
    refused(
        "y ~ 1",
        &[POISSON],
        "y\n1\n2.5\n",
        &["line 3", "`y`", "whole number"],
    );
    refused("y ~ 1", &[POISSON], "y\n-1\n2\n", &["line 2", "-1"]);
    refused(
        "y ~ 1",
        &[("family", "gamma")],
        "y\n1\n0\n3\n",
        &["line 3", "Tweedie"],
    );
    refused("y ~ 1", &[BINOMIAL], "y\n1\n2\n", &["line 3", "cbind"]);
    refused(
        "y ~ 1",
        &[BINOMIAL],
        "y\nyes\nno\nYes\n",
        &["two labels", "`Yes`"],
    );
    refused(
        "cbind(s, n - s) ~ 1",
        &[BINOMIAL],
        "s,n\n1,2\n5,3\n",
        &["line 3", "5 of 3"],
    );
    refused(
        "cbind(s, n - s) ~ 1",
        &[],
        "s,n\n1,2\n2,3\n",
        &["--family binomial"],
    );
    refused(
        "y ~ g",
        &[POISSON],
        "y,g\n1,a\n2,a\n0,b\n0,b\n",
        &["`gb`", "line", "only zeros"],
    );
    refused(
        "y ~ x",
        &[BINOMIAL],
        "y,x\n0,1\n0,2\n1,3\n1,4\n",
        &["no finite estimate"],
    );
    refused("y ~ 1", &[("family", "poison")], "y\n1\n", &["`poisson`"]);
    refused(
        "y ~ 1",
        &[POISSON, ("dispersion", "~ 1")],
        "y\n1\n2\n",
        &["negative-binomial"],
    );
}

#[test]
fn a_gaussian_fit_of_small_counts_mentions_the_families() {
    let notes = |text, options: &[_]| {
        fit_text(text, options, "y\n0\n2\n1\n5\n")
            .unwrap()
            .summary()
            .notes
            .concat()
    };
    assert!(notes("log(y + 0.5) ~ 1", &[]).contains("--family poisson"));
    assert_eq!(notes("y ~ 1", &[("family", "gaussian")]), "");
}

#[test]
fn likelihoods_of_different_approximations_are_compared_only_once_corrected() {
    let pairs = [
        ["0", "0"],
        ["0", "0"],
        ["0", "1"],
        ["1", "0"],
        ["1", "1"],
        ["1", "1"],
        ["0", "0"],
    ];
    let row = |row: usize| format!("{},{},{}\n", pairs[row / 2 % 7][row % 2], row % 2, row / 2);
    let table = format!("y,x,g\n{}", String::from_iter((0..280).map(row)));
    let fit = |text, laplace| fit_text(text, &[BINOMIAL, ("laplace", laplace)], &table).unwrap();
    let (plain, corrected) = (fit("y ~ 1", "false"), fit("y ~ (1 | g)", "false"));
    assert!(
        Fitted::compare(&[&plain, &corrected]).unwrap().fits[1]
            .p_value
            .unwrap()
            < 0.001
    );
    let all = [&plain, &corrected, &fit("y ~ x + (1 | g)", "true")];
    assert_refused(Fitted::compare(&all), &["different ways"]);

    // Large groups leave Laplace's estimates alone, and a level for each row does not.
    let errors = noise(3, 400);
    let row = |row: usize| {
        format!(
            "{},{},{row}\n",
            (1.0 + (row % 8) as f64 / 8.0 + errors[row]).exp().floor(),
            row % 8
        )
    };
    let table = format!("y,g,row\n{}", String::from_iter((0..400).map(row)));
    let fits = ["y ~ (1 | g)", "y ~ (1 | g) + (1 | row)"]
        .map(|text| fit_text(text, &[POISSON], &table).unwrap());
    let [first, second] = [0, 1].map(|at| fits[at].summary().approximation.unwrap());
    assert_ne!(first.method, second.method);
    let found = Fitted::compare(&[&fits[0], &fits[1]]).unwrap().fits[0].log_likelihood;
    assert_eq!(
        found,
        fits[0].summary().log_marginal_likelihood + first.likelihood_shift.unwrap()
    );
}
