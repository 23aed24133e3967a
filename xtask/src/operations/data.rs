//! The inputs that are timed through both Rust and the shell.

use std::fmt::Write;

use anyhow::Result;
use gdag::rand_distr::StandardNormal;
use gdag::sampling::Draws;
use gdag::seeded;
use gdag_benches::Shape;
use gdag_tests::Description;
use rand::RngExt;

pub const LINEAR: &str = "y ~ x";
pub const MULTILEVEL: &str = "y ~ x + (x | group)";
pub const SERIES: &str = "y ~ ar1(time)";
pub const STATIONS: &str = "y ~ matern(east, north):ar1(day)";

const CHAINS: usize = 4;

/// A space-time model of `size` latent nodes on a 5 × 5 lattice.
pub fn lattice(size: usize) -> Description {
    Shape::Star([5, 5, size / 25]).generate()
}

/// A table for the formulas above, in which every twentieth response is missing.
pub fn table(rows: usize) -> Result<String> {
    const PLACES: [[u8; 2]; 4] = [[0, 0], [1, 0], [0, 2], [3, 3]];
    let (mut rng, groups) = (seeded(1), 10.max(rows / 100));
    let mut normal = || rng.sample::<f64, _>(StandardNormal);
    let effects: Vec<_> = (0..groups).map(|_| [normal(), normal()]).collect();
    let mut text = String::from("x,group,time,day,east,north,y\n");
    let mut states = [0.0; PLACES.len()];
    for time in 0..rows {
        let (x, group, day) = (normal(), time * groups / rows, time / PLACES.len());
        let ([level, slope], [east, north]) = (effects[group], PLACES[time % PLACES.len()]);
        let state = &mut states[time % PLACES.len()];
        *state = 0.9 * *state + 0.4 * normal();
        write!(text, "{x:.4},g{group},{time},{day},{east},{north},")?;
        if time % 20 != 7 {
            let y = level + (1.0 + 0.5 * slope) * x + *state + normal();
            write!(text, "{y:.4}")?;
        }
        text.push('\n');
    }
    Ok(text)
}

/// So many draws in all of four variables.
pub fn draws(count: usize) -> Result<Draws> {
    let names = ["a", "b", "c", "d"].map(String::from);
    let values = seeded(1).sample_iter(StandardNormal);
    let values = values.take(count / CHAINS * CHAINS * names.len());
    Ok(Draws::new(names.into(), CHAINS, values.collect())?)
}

/// `draws` as `gdag diagnose` reads them.
pub fn draws_table(draws: &Draws) -> Result<String> {
    let mut text = format!("chain,draw,{}\n", draws.names().join(","));
    for (index, row) in draws.rows().enumerate() {
        let (chain, draw) = (index / draws.length(), index % draws.length());
        write!(text, "{},{}", chain + 1, draw + 1)?;
        row.iter().try_for_each(|value| write!(text, ",{value}"))?;
        text.push('\n');
    }
    Ok(text)
}
