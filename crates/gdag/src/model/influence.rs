//! What each parameter does in a model, read from the tape and from the nodes that use it.
//!
//! A positive parameter that multiplies a node's noise or one of its coefficients is a *scale*. Any
//! other is a *shape*, of the term whose scale it shares a coefficient or a node with.

use gdag_infer::{Role, Support};

use super::noise::Measure;
use super::slots::Step;
use super::{Model, conditional};

/// The roles of a model's parameters.
pub(crate) struct Influence {
    pub roles: Vec<Role>,
    /// The first two correlations of each process that has several along one axis.
    pub waves: Vec<[usize; 2]>,
    pub observations: usize,
    /// The scale of the first observation that has one.
    pub noise: Option<usize>,
    /// Whether some scale is that of latent nodes' own noise, as a field's is.
    has_field: bool,
}

/// How a slot depends on the parameters.
#[derive(Clone, Copy, Default)]
struct Dependence {
    /// A positive parameter, and the power of it that the slot is proportional to.
    factor: Option<(u32, f32)>,
    /// A bit for each of the first 64 parameters that it depends on at all.
    parameters: u64,
}

fn members(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(first)
    })
}

impl Model {
    pub(crate) fn influence(&self) -> Influence {
        let (slots, joint) = self.dependences();
        let unknown = Role::Shape {
            scale: None,
            is_deceptive: true,
        };
        let mut found = Influence {
            roles: vec![unknown; self.parameters.len()],
            waves: Vec::new(),
            observations: 0,
            noise: None,
            has_field: false,
        };
        let mut placed = 0;
        for (index, node) in (0..).zip(&self.nodes) {
            let is_observed = node.role() == conditional::Role::Observed;
            let noise = if node.is_random() {
                slots[node.scale as usize]
            } else {
                Dependence::default()
            };
            let scale = noise.factor.map(|(scale, _)| scale as usize);
            found.observations += usize::from(is_observed);
            found.noise = found.noise.or(scale.filter(|_| is_observed));
            found.has_field |= scale.is_some() && !is_observed;
            // A precision goes as a standard deviation to the power −2, and a coefficient as one.
            found.note(noise, -2.0, scale, true, &mut placed);
            for edge in &self.edges[self.edge_range(index)] {
                let coefficient = slots[edge.slot as usize];
                match coefficient.factor {
                    Some((own, _)) => {
                        found.note(coefficient, 1.0, Some(own as usize), false, &mut placed)
                    }
                    None => found.note(
                        coefficient,
                        1.0,
                        scale.filter(|_| !is_observed),
                        true,
                        &mut placed,
                    ),
                }
            }
        }
        joint.into_iter().for_each(|set| found.note_series(set));
        found
    }

    /// That of each slot, and each set of correlations that one function takes together.
    fn dependences(&self) -> (Vec<Dependence>, Vec<u64>) {
        let (mut slots, mut joint) = (vec![Dependence::default()], Vec::new());
        let mut correlations = 0;
        for (range, step) in &self.slots.steps {
            let union = |inputs: &mut dyn Iterator<Item = u32>| {
                inputs.fold(0, |set, slot| set | slots[slot as usize].parameters)
            };
            let dependence = match step {
                Step::Parameter(index) => {
                    let support = self.parameters[*index].prior.support();
                    let bit = 1_u64.checked_shl(*index as u32).unwrap_or(0);
                    if support.bounds() == (-1.0, 1.0) {
                        correlations |= bit;
                    }
                    Dependence {
                        factor: (support == Support::Positive).then_some((*index as u32, 1.0)),
                        parameters: bit,
                    }
                }
                Step::Product((factors, measure)) => {
                    let factor = factors.iter().find_map(|&slot| slots[slot as usize].factor);
                    let exponent = match measure {
                        Measure::Precision => 1.0,
                        Measure::Variance => -1.0,
                        Measure::Sd => -2.0,
                    };
                    Dependence {
                        factor: factor.map(|(index, power)| (index, power * exponent)),
                        parameters: union(&mut factors.iter().copied()),
                    }
                }
                Step::Supplied => Dependence::default(),
                Step::Derive { inputs, .. } => {
                    let parameters = union(&mut inputs.iter().map(|input| input.1));
                    let set = parameters & correlations;
                    if set.count_ones() > 1 && !joint.contains(&set) {
                        joint.push(set);
                    }
                    Dependence {
                        factor: None,
                        parameters,
                    }
                }
            };
            slots.resize(range.end, dependence);
        }
        (slots, joint)
    }
}

impl Influence {
    /// Notes a use of a slot that goes as a standard deviation to the power `exponent`, in a term
    /// with this `scale`. The parameters that are `placed` have their roles already.
    #[inline]
    fn note(
        &mut self,
        slot: Dependence,
        exponent: f32,
        scale: Option<usize>,
        is_deceptive: bool,
        placed: &mut u64,
    ) {
        if let Some((index, power)) = slot.factor {
            self.roles[index as usize] = Role::Scale {
                power: f64::from(exponent / power),
                is_redundant: false,
            };
            *placed |= 1_u64.checked_shl(index).unwrap_or(0);
        }
        if scale.is_some() {
            for index in members(slot.parameters & !*placed) {
                self.roles[index] = Role::Shape {
                    scale,
                    is_deceptive,
                };
            }
            *placed |= slot.parameters;
        }
    }

    /// Takes a `set` of a process's correlations for partial autocorrelations. Those beyond the
    /// second only refine the pattern.
    fn note_series(&mut self, set: u64) {
        let is_of_process = |&index: &usize| {
            matches!(
                self.roles[index],
                Role::Shape {
                    is_deceptive: true,
                    ..
                }
            )
        };
        if let [first, second, ref later @ ..] =
            Vec::from_iter(members(set).filter(is_of_process))[..]
        {
            self.waves.push([first, second]);
            for &index in later {
                if let Role::Shape { is_deceptive, .. } = &mut self.roles[index] {
                    *is_deceptive = false;
                }
            }
        }
    }

    /// Marks the noise's line as redundant where it is, given that only the ratios of the scales
    /// matter. One who must be `sparing` also does without it if no field could replace the noise.
    pub fn spare_a_line(&mut self, sparing: bool) {
        let scales = self
            .roles
            .iter()
            .filter(|role| matches!(role, Role::Scale { .. }))
            .count();
        if let Some(Role::Scale { is_redundant, .. }) =
            self.noise.map(|noise| &mut self.roles[noise])
        {
            *is_redundant = scales <= 2 || sparing && !self.has_field;
        }
    }
}
