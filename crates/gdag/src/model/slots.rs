//! The tape from the parameters to every number that depends on them.
//!
//! Each such number has a *slot*. Nodes hold a constant and a slot, so one run of the tape updates
//! the whole model, and one backward run turns derivatives by slot into the gradient.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use gdag_sparse::{LANES, Lanes};
use rustc_hash::FxHashMap;

use super::noise::Measure;
use crate::Dual;

pub(super) type Function = Arc<dyn Fn(&[Dual]) -> Vec<Dual> + Send + Sync>;

/// A product of slots, and the scale on which it measures noise.
type Product = ([u32; 4], Measure);

#[derive(Clone)]
pub(super) enum Step {
    Parameter(usize),
    Product(Product),
    /// A value that a solver supplies. It is 0 until then.
    Supplied,
    Derive {
        /// A constant and a slot each.
        inputs: Vec<(f64, u32)>,
        function: Function,
    },
}

#[derive(Clone)]
pub(crate) struct Tape {
    pub(super) steps: Vec<(Range<usize>, Step)>,
    products: FxHashMap<Product, u32>,
    /// Consecutive nodes mostly repeat a product, which then needs no hashing.
    last_product: (Product, u32),
}

impl Default for Tape {
    fn default() -> Self {
        Self {
            steps: Vec::new(),
            products: FxHashMap::default(),
            last_product: (([0; 4], Measure::Precision), 0),
        }
    }
}

impl fmt::Debug for Tape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} slots", self.len())
    }
}

impl Tape {
    /// Slot 0 always exists and holds 1.
    #[inline]
    pub fn len(&self) -> usize {
        self.steps.last().map_or(1, |(slots, _)| slots.end)
    }

    fn push(&mut self, count: usize, step: Step) -> u32 {
        let first = self.len();
        self.steps.push((first..first + count, step));
        first as u32
    }

    pub(super) fn parameter(&mut self, index: usize) -> u32 {
        self.push(1, Step::Parameter(index))
    }

    pub(super) fn supplied(&mut self) -> u32 {
        self.push(1, Step::Supplied)
    }

    /// The first of the `count` slots that `function` fills.
    pub(super) fn derive(
        &mut self,
        inputs: Vec<(f64, u32)>,
        count: usize,
        function: Function,
    ) -> u32 {
        self.push(count, Step::Derive { inputs, function })
    }

    /// The slot of a product of slots, converted from `measure` to a precision.
    #[inline]
    pub(super) fn product(&mut self, factors: [u32; 4], measure: Measure) -> u32 {
        if factors[0] == 0 || (factors[1] == 0 && measure == Measure::Precision) {
            return factors[0];
        }
        if self.last_product.0 != (factors, measure) {
            self.last_product = ((factors, measure), self.intern((factors, measure)));
        }
        self.last_product.1
    }

    fn intern(&mut self, product: Product) -> u32 {
        if let Some(&slot) = self.products.get(&product) {
            return slot;
        }
        let slot = self.push(1, Step::Product(product));
        self.products.insert(product, slot);
        slot
    }

    /// Fills `values` with the value of every slot.
    pub fn evaluate(&self, parameters: &[f64], values: &mut Vec<f64>) {
        values.clear();
        self.resume(parameters, values, None);
    }

    /// Appends the values of the slots that `values` lacks. A function's run also yields its slopes by
    /// its first varying input, which are appended to `first_slopes` if that is given.
    pub fn resume(
        &self,
        parameters: &[f64],
        values: &mut Vec<f64>,
        mut first_slopes: Option<&mut Vec<f64>>,
    ) {
        if values.is_empty() {
            values.push(1.0);
        }
        let done = self
            .steps
            .partition_point(|(slots, _)| slots.start < values.len());
        for (slots, step) in &self.steps[done..] {
            let Step::Derive { inputs, function } = step else {
                values.push(step.value(parameters, values));
                continue;
            };
            let seeded = varying(inputs).next().filter(|_| first_slopes.is_some());
            let outputs = run(function, inputs, values, seeded, slots.len());
            values.extend(outputs.iter().map(|output| output.re));
            if let Some(slopes) = first_slopes.as_mut().filter(|_| seeded.is_some()) {
                slopes.extend(outputs.iter().map(|output| output.eps));
            }
        }
    }

    /// Moves all the `values` and `first_slopes` to other parameters. Only a function whose inputs change runs.
    pub fn update(&self, parameters: &[f64], values: &mut [f64], mut first_slopes: &mut [f64]) {
        let mut has_changed = vec![false; values.len()];
        for (slots, step) in &self.steps {
            let Step::Derive { inputs, function } = step else {
                let value = step.value(parameters, values);
                has_changed[slots.start] =
                    std::mem::replace(&mut values[slots.start], value) != value;
                continue;
            };
            let Some(seeded) = varying(inputs).next() else {
                continue;
            };
            let slopes = first_slopes
                .split_off_mut(..slots.len())
                .unwrap_or_default();
            if inputs.iter().any(|input| has_changed[input.1 as usize]) {
                let outputs = run(function, inputs, values, Some(seeded), slots.len());
                for ((value, slope), output) in
                    values[slots.clone()].iter_mut().zip(slopes).zip(outputs)
                {
                    (*value, *slope) = (output.re, output.eps);
                }
                has_changed[slots.clone()].fill(true);
            }
        }
    }

    /// The derivatives of all functions at these `values`. Only one with several varying inputs runs
    /// again, unless the `first_slopes` are empty.
    pub fn jacobian(&self, values: &[f64], mut first_slopes: &[f64]) -> Jacobian {
        let of_step = |(slots, step): &(Range<usize>, Step)| {
            let Step::Derive { inputs, function } = step else {
                return Vec::new();
            };
            let mut slopes = Vec::new();
            for input in varying(inputs) {
                if slopes.is_empty()
                    && let Some(known) = first_slopes.split_off(..slots.len())
                {
                    slopes.extend_from_slice(known);
                } else {
                    let outputs = run(function, inputs, values, Some(input), slots.len());
                    slopes.extend(outputs.iter().map(|output| output.eps));
                }
            }
            slopes
        };
        Jacobian(self.steps.iter().map(of_step).collect())
    }

    /// The derivative of each slot by each of these `parameters`.
    pub fn tangents(
        &self,
        values: &[f64],
        jacobian: &Jacobian,
        parameters: Lanes<usize>,
    ) -> Vec<Lanes<f64>> {
        let mut tangents = vec![[0.0; LANES]; self.len()];
        for ((slots, step), slopes) in self.steps.iter().zip(&jacobian.0) {
            let (earlier, own) = tangents[..slots.end].split_at_mut(slots.start);
            if let Step::Parameter(index) = step {
                own[0] = parameters.map(|own| f64::from(own == *index));
            }
            step.for_each_slope(values, slopes, own.len(), |output, input, slope| {
                // A slope that is undefined spoils only the parameters that reach it.
                let lanes = own[output].iter_mut().zip(&earlier[input]);
                for (own, &input) in lanes.filter(|pair| *pair.1 != 0.0) {
                    *own += slope * input;
                }
            });
        }
        tangents
    }

    /// Turns derivatives by slot into derivatives by parameter, using `adjoints` as scratch.
    pub fn pull_back(
        &self,
        values: &[f64],
        jacobian: &Jacobian,
        adjoints: &mut [f64],
        gradient: &mut [f64],
    ) {
        for ((slots, step), slopes) in self.steps.iter().zip(&jacobian.0).rev() {
            let (earlier, own) = adjoints[..slots.end].split_at_mut(slots.start);
            if let Step::Parameter(index) = step {
                gradient[*index] = own[0];
            }
            step.for_each_slope(values, slopes, own.len(), |output, input, slope| {
                // An unused slot may be undefined, which must not spoil the gradient.
                if own[output] != 0.0 {
                    earlier[input] += own[output] * slope;
                }
            });
        }
    }

    /// The same without a Jacobian at hand.
    pub fn gradient(&self, values: &[f64], adjoints: &mut [f64], gradient: &mut [f64]) {
        self.pull_back(values, &self.jacobian(values, &[]), adjoints, gradient);
    }
}

/// For each step that is a function, the slopes of its outputs by each varying input in turn.
pub(crate) struct Jacobian(Vec<Vec<f64>>);

impl Step {
    /// That of any step but a function.
    #[inline]
    fn value(&self, parameters: &[f64], values: &[f64]) -> f64 {
        match self {
            Self::Parameter(index) => parameters[*index],
            Self::Product((factors, Measure::Precision)) => multiply(factors, values),
            Self::Product((factors, measure)) => measure.precision(multiply(factors, values)),
            Self::Supplied | Self::Derive { .. } => 0.0,
        }
    }

    /// Visits the derivative of each of the step's outputs, by position, by each slot that it reads.
    fn for_each_slope(
        &self,
        values: &[f64],
        slopes: &[f64],
        outputs: usize,
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        match self {
            Self::Parameter(_) | Self::Supplied => {}
            Self::Product((factors, measure)) => {
                let slope = measure.slope(multiply(factors, values));
                for (position, &factor) in factors.iter().enumerate() {
                    let mut others = *factors;
                    others[position] = 0;
                    visit(0, factor as usize, slope * multiply(&others, values));
                }
            }
            Self::Derive { inputs, .. } => {
                for (input, slopes) in varying(inputs).zip(slopes.chunks(outputs.max(1))) {
                    for (output, &slope) in slopes.iter().enumerate() {
                        visit(output, inputs[input].1 as usize, slope);
                    }
                }
            }
        }
    }
}

/// The positions of the inputs that depend on the parameters.
fn varying(inputs: &[(f64, u32)]) -> impl Iterator<Item = usize> {
    (0..inputs.len()).filter(|&input| inputs[input].1 != 0)
}

/// A function's `count` outputs, with their derivatives by the slot of the `seeded` input.
fn run(
    function: &Function,
    inputs: &[(f64, u32)],
    values: &[f64],
    seeded: Option<usize>,
    count: usize,
) -> Vec<Dual> {
    let mut arguments = arguments(inputs, values);
    if let Some(input) = seeded {
        arguments[input].eps = inputs[input].0;
    }
    // A function that changes its number of outputs leaves them all undefined.
    let outputs = Some(function(&arguments)).filter(|outputs| outputs.len() == count);
    outputs.unwrap_or_else(|| vec![Dual::new(f64::NAN, f64::NAN); count])
}

#[inline]
pub(crate) fn multiply(factors: &[u32; 4], values: &[f64]) -> f64 {
    factors.iter().map(|&slot| values[slot as usize]).product()
}

pub(super) fn arguments(inputs: &[(f64, u32)], values: &[f64]) -> Vec<Dual> {
    let argument = |&(constant, slot): &(f64, u32)| Dual::from(constant * values[slot as usize]);
    inputs.iter().map(argument).collect()
}
