//! The node tables on which everyone is timed.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use gdag_benches::{Shape, masked, with_fixed_effects};
use gdag_tests::{Conditional, Description};
use rand::seq::SliceRandom;
use tempfile::NamedTempFile;
use xshell::cmd;

use super::Tools;
use crate::in_workspace;

#[derive(Args)]
pub struct Variant {
    /// Shuffle the table's rows. Models built through the library keep their parents first
    #[arg(long)]
    shuffle: bool,
    /// Remove about a quarter of the sites of each lattice model, as land does
    #[arg(long)]
    mask: bool,
    /// Add so many coefficients that enter every observation
    #[arg(long, value_name = "COUNT", num_args = 0..=1, default_value_t = 0, default_missing_value = "3")]
    fixed_effects: usize,
}

/// One model, as numbers and as files.
pub struct Table {
    pub description: Description,
    /// The rows with parents first.
    pub ordered: PathBuf,
    /// The rows as the timed programs get them.
    pub path: PathBuf,
}

impl Table {
    pub(super) fn new(tools: &Tools, shape: Shape, variant: &Variant) -> Result<Self> {
        let (Tools { shell, python, .. }, arguments) = (tools, shape.arguments());
        let mut name = arguments.join("-");
        let plain = cached(&name, |mut file| {
            let (script, arguments) = (in_workspace("benches/peers/models.py"), &arguments);
            Ok(file.write_all(
                cmd!(shell, "{python} {script} {arguments...}")
                    .read()?
                    .as_bytes(),
            )?)
        })?;
        let mut description = read(&plain)?;
        if let Some(lattice) = shape.lattice().filter(|_| variant.mask) {
            description = masked(&description, lattice);
            name += "-masked";
        }
        if variant.fixed_effects > 0 {
            description = with_fixed_effects(&description, variant.fixed_effects);
            name += &format!("-fixed-{}", variant.fixed_effects);
        }
        let ordered = cached(&name, |file| Ok(description.write_table(file)?))?;
        if variant.shuffle {
            name += "-shuffled";
        }
        let path = cached(&name, |file| {
            let mut order: Vec<usize> = (0..description.nodes.len()).collect();
            order.shuffle(&mut gdag::seeded(3));
            Ok(description.write_rows(order, file)?)
        })?;
        Ok(Self {
            description,
            ordered,
            path,
        })
    }
}

/// The table of this name. Unless it exists, `write` makes it, and it appears whole or not at all.
fn cached(name: &str, write: impl FnOnce(&File) -> Result<()>) -> Result<PathBuf> {
    let folder = in_workspace("target/node-tables");
    let path = folder.join(format!("{name}.csv"));
    if !path.exists() {
        std::fs::create_dir_all(&folder)?;
        let file = NamedTempFile::new_in(folder)?;
        write(file.as_file())?;
        file.persist(&path)?;
    }
    Ok(path)
}

/// Reads a table whose row `k` is the node `nk`.
pub fn read(path: &Path) -> Result<Description> {
    let mut nodes = Vec::new();
    for row in csv::Reader::from_path(path)?.deserialize() {
        let (name, intercept, precision, value, parents): (String, _, _, _, String) = row?;
        ensure!(
            name == format!("n{}", nodes.len()),
            "{name} is out of order in {}",
            path.display()
        );
        let parents = parents.split_whitespace().map(|term| {
            let (parent, coefficient) = term.strip_prefix('n')?.split_once(':')?;
            Some((parent.parse().ok()?, coefficient.parse().ok()?))
        });
        let parents = parents
            .collect::<Option<_>>()
            .with_context(|| format!("{name} has a bad parent"))?;
        nodes.push(Conditional {
            intercept,
            precision,
            value,
            parents,
        });
    }
    Ok(Description {
        nodes,
        has_parameter: false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_table_reads_back_exactly() {
        for family in gdag_tests::FAMILIES {
            let (description, file) = (family.generate(5), NamedTempFile::new().unwrap());
            description.write_table(file.as_file()).unwrap();
            assert_eq!(read(file.path()).unwrap(), description);
        }
    }
}
