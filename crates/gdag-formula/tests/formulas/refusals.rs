//! Data that do not suit their formula.

use gdag_formula::{Column, Formula, Frame, Graph, Regression};

use crate::{assert_refused, build, frame, noise};

const TABLE: &str = "height,weight,site,one,id,dose,none
1.5,60,Kew,a,1,1,
1.7,65,Kew,a,2,0,
1.6,6o,Wick,a,3,2,
1.9,80,Wick,a,4,inf,
";

#[test]
fn errors_name_the_place_and_the_cure() {
    for (formula, parts) in [
        (
            "height ~ wieght",
            &[
                "no column `wieght`",
                "did you mean `weight`?",
                "         ^^^^^^",
            ][..],
        ),
        ("y ~ x", &["no column `y`", "`height`"]),
        ("height ~ . - stie", &["did you mean `site`?"]),
        (
            "height ~ ar2(id)",
            &["no term or function `ar2`", "did you mean `ar1`?"],
        ),
        (
            "height ~ weight",
            &["line 4", "`6o`", "`weight`", "factor(weight)"],
        ),
        ("site ~ 1", &["line 2", "`Kew`", "not a number"]),
        ("height ~ dose", &["line 5", "`dose` is inf"]),
        ("log(id - 2) ~ 1", &["line 2", "`log(id - 2)` is undefined"]),
        ("height ~ one", &["only one level, `a`"]),
        ("height ~ (1 | one)", &["only one level"]),
        ("height ~ (1 | id)", &["a level for each row"]),
        ("height ~ none", &["`none` is missing in every row"]),
        ("none ~ 1", &["no row has"]),
        ("I(0 * id) ~ 1", &["constant"]),
        ("I(2 * id) ~ id", &["exactly"]),
        ("height ~ scale(poly(id, 2)):ar1(id)", &["only a number"]),
        ("height ~ ar1(id | site)", &["`iid(site):ar1(id)`"]),
        ("height ~ C(site)", &["did you mean `factor`?"]),
        ("height ~ np.log(id)", &["did you mean `log`?"]),
        ("height ~ weekdays(id)", &["expected dates"]),
        (
            "height ~ site + (1 | site)",
            &["`(Intercept)` of each `site`"],
        ),
        (
            "height ~ site + rw1(id %/% 3)",
            &["already fit `rw1(id%/%3)`"],
        ),
        (
            "height ~ id:site + (0 + id | site)",
            &["`id` of each `site`"],
        ),
        ("height ~ site:ar1(id)", &["iid(site)"]),
        ("height ~ poly(id, 4)", &["less than the 4 distinct"]),
        (
            "height ~ besag(site, graph = 'absent.gal')",
            &["absent.gal", "cannot read"],
        ),
    ] {
        assert_refused(build(formula, TABLE), parts);
    }
    assert_refused(build("y ~ x", "x,y\n"), &["no rows"]);
    assert_refused(
        build("y ~ x", "x,x,y\n1,2,3\n2,1,4\n"),
        &["two columns are called `x`"],
    );
    assert_refused(
        build("y ~ x", "x,y\n$5,1\n$6,2\n$9,4\n"),
        &["`$5`", "not a number"],
    );
}

#[test]
fn frames_graphs_weights_and_priors_are_checked() {
    let mut data = frame(&[("y", &noise(1, 4)), ("w", &[1.0, 1.0, -1.0, 1.0])]);
    assert_refused(
        data.add("short", Column::numbers([1.0])),
        &["`short` has 1 rows"],
    );
    assert_refused(Column::categories(["a"], [Some(0), Some(1)]), &["row 2"]);
    data.add(
        "county",
        Column::text(["Kent", "Surrey", "Sussx", "Kent"].map(Some)),
    )
    .unwrap();
    data.add_graph(
        "map",
        Graph::new([("Kent", "Surrey"), ("Kent", "Sussex")], []).unwrap(),
    );
    let with = |formula: gdag_formula::Result<Formula>| Regression::new(&formula?, &data);
    let plain = || Formula::parse("y ~ 1").unwrap();

    assert_refused(
        with(Formula::parse("y ~ besag(county, map)")),
        &["row 3", "`Sussx`", "`Sussex`", "islands = TRUE"],
    );
    assert_refused(
        with(Formula::parse("y ~ besag(county, atlas)")),
        &["choose from `map`"],
    );
    assert_refused(Graph::new([("Kent", "")], []), &["no name"]);
    assert_refused(with(plain().weights("w")), &["row 3", "negative"]);
    assert_refused(
        with(plain().prior("residual", "exponential(1)")),
        &["did you mean `residual_sd`?"],
    );
    assert_refused(
        with(plain().prior("residual_sd", "normal(0, 1)")),
        &["between 0 and inf"],
    );
    assert_refused(
        with(plain().prior("residual_sd", "halfnormal(1)")),
        &["`half_normal`"],
    );
    assert_refused(
        with(plain().prior("residual_sd", "gamma(-1, 1)")),
        &["positive shape"],
    );
    assert_refused(Regression::new(&plain(), &Frame::new()), &["no column `y`"]);

    assert_refused(
        Graph::parse(b"2\na 2\nb\nb 1\na\n"),
        &["line 2", "2 neighbours"],
    );
    assert_refused(
        Graph::parse(b"3\na 1\nb\nb 1\na\n"),
        &["promises 3 regions"],
    );
    assert_refused(Graph::parse(b"from,to,weight\na,b,2\n"), &["two columns"]);
}
