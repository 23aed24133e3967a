//! A model as text, for debugging.

use std::fmt;

use super::{CONSTANT, Model, Role};

/// One line per node, at the current values of the parameters.
///
/// ```
/// use gdag::{Flat, Model, Sd};
///
/// let mut model = Model::new();
/// let level = model.latent(0.0, Flat);
/// model.name(level, "level");
/// model.observe(3.0, 1.0 + 2.0 * level, Sd(0.5));
/// assert_eq!(model.to_string(), "`level` ~ flat\nnode 1 = 3 ~ N(1 + 2 `level`, precision 4)\n");
/// ```
impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut slots = Vec::new();
        self.slots.evaluate(&self.parameter_values, &mut slots);
        for (index, node) in (0..).zip(&self.nodes) {
            write!(f, "{}", self.label(index))?;
            if node.role() != Role::Latent {
                write!(f, " = {}", node.value)?;
            }
            if node.is_flat() {
                writeln!(f, " ~ flat")?;
                continue;
            }
            let opening = if node.has_family() { "(" } else { "N(" };
            write!(f, " ~ {opening}{}", node.intercept)?;
            for edge in &self.edges[self.edge_range(index)] {
                write!(f, " + {}", edge.value(&slots))?;
                if edge.parent != CONSTANT {
                    write!(f, " {}", self.label(edge.parent))?;
                }
            }
            if node.has_family() {
                writeln!(f, "; {})", self.families[node.scale as usize].form)?;
                continue;
            }
            let scale = if node.is_exact() {
                1.0
            } else {
                slots[node.scale as usize]
            };
            writeln!(f, ", precision {})", node.precision * scale)?;
        }
        Ok(())
    }
}
