//! The observations that make a likelihood unbounded.

use gdag_infer::{Maximum, Standing};

use crate::model::Role;
use crate::{Coefficient, Expression, Model, Node, Result, Solver};

/// As the noise vanishes, an observation's leverage nears 1 unless the others predict it exactly.
const MOST_LEVERAGE: f64 = 0.95;

/// Those whose noise vanishes on the way beyond `maximum`, and which the others then predict exactly.
pub(super) fn exact_observations(
    model: &Model,
    solver: &mut Solver,
    maximum: &Maximum,
) -> Result<Vec<Node>> {
    let mut further = maximum.values.clone();
    for ((value, standing), parameter) in further
        .iter_mut()
        .zip(&maximum.standings)
        .zip(model.parameters())
    {
        let support = model.parameter_prior(parameter)?.support();
        let step = match standing {
            Standing::LowerBound => -1.0,
            Standing::UpperBound => 1.0,
            _ => continue,
        };
        *value = support.constrain(support.unconstrain(*value) + step).value;
    }
    let (mut here, mut beyond) = (Vec::new(), Vec::new());
    model.evaluate(&maximum.values, &mut here)?;
    model.evaluate(&further, &mut beyond)?;
    let loses_noise = |node: &Node| {
        let own = &model.nodes[node.index()];
        own.role() == Role::Observed
            && own.is_random()
            && beyond[own.scale as usize] > 2.0 * here[own.scale as usize]
    };
    let suspects: Vec<Node> = model.nodes().filter(loses_noise).collect();
    let mean = |position: usize| {
        let edges = &model.edges[model.edge_range(suspects[position].index() as u32)];
        let terms = edges.iter().filter_map(|edge| {
            Some(Coefficient::from(edge.value(&here)) * model.node(edge.parent as usize)?)
        });
        terms.sum::<Expression>()
    };
    let variances =
        (solver.posterior_at(model, &maximum.values)?).variances_of(suspects.len(), mean)?;
    let is_exact = |&(node, variance): &(&Node, f64)| {
        let own = &model.nodes[node.index()];
        variance * own.precision * here[own.scale as usize] < MOST_LEVERAGE
    };
    Ok(suspects
        .iter()
        .zip(variances)
        .filter(is_exact)
        .map(|(&node, _)| node)
        .collect())
}
