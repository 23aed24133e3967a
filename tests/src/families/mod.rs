//! Seeded generators of small models.

mod builder;
mod defective;
mod exact;
mod regressions;
mod shapes;

use std::fmt;

use crate::Description;
use builder::Builder;

/// A kind of model, from which a seed picks one.
#[derive(Clone, Copy)]
pub struct Family {
    /// What the family is called on a command line.
    pub name: &'static str,
    build: fn(&mut Builder),
}

macro_rules! families {
    ($($module:ident::$name:ident),* $(,)?) => {
        &[$(Family { name: stringify!($name), build: $module::$name }),*]
    };
}

/// Families whose models are proper, but for the odd accident of a flat prior without data.
pub const FAMILIES: &[Family] = families![
    shapes::random_dag,
    shapes::chain,
    shapes::random_walk,
    shapes::lattice,
    shapes::tree,
    shapes::hub,
    shapes::near_deterministic,
    shapes::offset,
    shapes::flat_priors,
    shapes::observed_parents,
    shapes::repeated_parents,
    shapes::zero_coefficients,
    regressions::crossed,
    regressions::nested,
    regressions::collinear,
    regressions::long_noisy_rows,
    exact::deterministic_nodes,
    exact::seasonal,
    exact::exact_observations,
    exact::shared_parents,
    exact::sum_to_zero,
    exact::long_exact_rows,
    exact::everything,
];

/// Families whose models never have a posterior.
pub const DEFECTIVE_FAMILIES: &[Family] = families![
    defective::unobserved_flat,
    defective::confounded,
    defective::underobserved_walk,
    defective::floating_field,
    defective::dependent_exact,
    defective::malformed,
];

impl Family {
    /// The family of this name.
    pub fn named(name: &str) -> Option<Self> {
        let mut all = FAMILIES.iter().chain(DEFECTIVE_FAMILIES);
        all.find(|family| family.name == name).copied()
    }

    /// A model whose precisions span up to 24 orders of magnitude, as the seed decides.
    pub fn generate(&self, seed: u64) -> Description {
        let decades = [1.0, 2.0, 4.0, 6.0, 9.0, 12.0];
        self.with_spread(seed, decades[(seed % decades.len() as u64) as usize])
    }

    /// A model whose numbers are all of order one.
    pub fn generate_mild(&self, seed: u64) -> Description {
        self.with_spread(seed, 0.5)
    }

    fn with_spread(&self, seed: u64, decades: f64) -> Description {
        let mut builder = Builder::new(seed, decades);
        (self.build)(&mut builder);
        if seed % 5 == 4 {
            regressions::repeat_observations(&mut builder);
        }
        builder.description
    }
}

impl fmt::Debug for Family {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
