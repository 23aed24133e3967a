//! The values of all random terms, in one long table.

use std::io::{self, Write};

use gdag_formula::{Component, ComponentEstimates};

use crate::write_table::push_name;

const OWN: [&str; 3] = ["term", "mean", "sd"];

/// Writes `term`, a column for each coordinate of any term, and `mean,sd`.
pub fn write(
    output: &mut dyn Write,
    components: &[Component],
    estimates: &[ComponentEstimates],
) -> io::Result<()> {
    let mut names = Vec::new();
    let columns = Vec::from_iter(components.iter().map(|own| claim_columns(own, &mut names)));
    let mut line = String::from("term");
    for name in &names {
        let suffix = if OWN.contains(name) { "_input" } else { "" };
        line.push(',');
        push_name(&mut line, &format!("{name}{suffix}"));
    }
    writeln!(output, "{line},mean,sd")?;

    let mut digits = zmij::Buffer::new();
    for ((component, estimates), columns) in components.iter().zip(estimates).zip(columns) {
        let mut cells = vec![String::new(); names.len()];
        for (offset, (&mean, &sd)) in estimates.means.iter().zip(&estimates.sds).enumerate() {
            for (&column, label) in columns.iter().zip(component.labels(offset)) {
                cells[column] = label;
            }
            line.clear();
            push_name(&mut line, component.name());
            for cell in &cells {
                line.push(',');
                push_name(&mut line, cell);
            }
            write!(output, "{line},{}", digits.format(mean))?;
            writeln!(output, ",{}", digits.format(sd))?;
        }
    }
    Ok(())
}

/// The position among `names` of each coordinate. Terms share a column, but one term's do not.
fn claim_columns<'a>(component: &'a Component, names: &mut Vec<&'a str>) -> Vec<usize> {
    let mut columns = Vec::new();
    for coordinate in component.dimensions().iter().flatten() {
        let is_free =
            |column: &usize| names[*column] == coordinate.name && !columns.contains(column);
        let column = (0..names.len()).find(is_free).unwrap_or_else(|| {
            names.push(&coordinate.name);
            names.len() - 1
        });
        columns.push(column);
    }
    columns
}
