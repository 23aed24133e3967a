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
    Derive {
        /// A constant and a slot each.
        inputs: Vec<(f64, u32)>,
        outputs: usize,
        function: Function,
    },
}

#[derive(Clone)]
pub(crate) struct Slots {
    pub(super) steps: Vec<(Range<usize>, Step)>,
    products: FxHashMap<Product, u32>,
    /// Consecutive nodes mostly repeat a product, which then needs no hashing.
    last_product: (Product, u32),
}

impl Default for Slots {
    fn default() -> Self {
        Self {
            steps: Vec::new(),
            products: FxHashMap::default(),
            last_product: (([0; 4], Measure::Precision), 0),
        }
    }
}

impl fmt::Debug for Slots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} slots", self.len())
    }
}

impl Slots {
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

    /// The first of the `count` slots that `function` fills.
    pub(super) fn derive(
        &mut self,
        inputs: Vec<(f64, u32)>,
        count: usize,
        function: Function,
    ) -> u32 {
        self.push(
            count,
            Step::Derive {
                inputs,
                outputs: count,
                function,
            },
        )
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
        self.resume(parameters, values);
    }

    /// Appends the values of the slots that `values` lacks.
    pub(super) fn resume(&self, parameters: &[f64], values: &mut Vec<f64>) {
        if values.is_empty() {
            values.push(1.0);
        }
        let done = self
            .steps
            .partition_point(|(slots, _)| slots.start < values.len());
        for (slots, step) in &self.steps[done..] {
            match step {
                Step::Parameter(index) => values.push(parameters[*index]),
                Step::Product((factors, Measure::Precision)) => {
                    values.push(multiply(factors, values))
                }
                Step::Product((factors, measure)) => {
                    values.push(measure.precision(multiply(factors, values)));
                }
                Step::Derive {
                    inputs, function, ..
                } => {
                    let outputs = function(&arguments(inputs, values));
                    // A function that changes its number of outputs leaves them all undefined.
                    if outputs.len() == slots.len() {
                        values.extend(outputs.iter().map(|output| output.re));
                    }
                    values.resize(slots.end, f64::NAN);
                }
            }
        }
    }

    /// The derivative of each slot by each of the first [`LANES`] parameters.
    pub fn tangents(&self, values: &[f64]) -> Vec<Lanes<f64>> {
        let mut tangents = vec![[0.0; LANES]; self.len()];
        for (slots, step) in &self.steps {
            let (earlier, own) = tangents[..slots.end].split_at_mut(slots.start);
            if let Step::Parameter(index) = step {
                own[0] = std::array::from_fn(|lane| f64::from(lane == *index));
            }
            step.for_each_slope(values, |output, input, slope| {
                // A slope that is undefined spoils only the parameters that reach it.
                for (own, &input) in own[output]
                    .iter_mut()
                    .zip(&earlier[input])
                    .filter(|pair| *pair.1 != 0.0)
                {
                    *own += slope * input;
                }
            });
        }
        tangents
    }

    /// Turns derivatives by slot into derivatives by parameter, using `adjoints` as scratch.
    pub fn gradient(&self, values: &[f64], adjoints: &mut [f64], gradient: &mut [f64]) {
        for (slots, step) in self.steps.iter().rev() {
            let (earlier, own) = adjoints[..slots.end].split_at_mut(slots.start);
            // An unused slot may be undefined, which must not spoil the gradient.
            if own.iter().all(|&adjoint| adjoint == 0.0) {
                continue;
            }
            if let Step::Parameter(index) = step {
                gradient[*index] = own[0];
            }
            step.for_each_slope(values, |output, input, slope| {
                if own[output] != 0.0 {
                    earlier[input] += own[output] * slope;
                }
            });
        }
    }
}

impl Step {
    /// Visits the derivative of each of the step's outputs, by position, by each slot that it reads.
    fn for_each_slope(&self, values: &[f64], mut visit: impl FnMut(usize, usize, f64)) {
        match self {
            Self::Parameter(_) => {}
            Self::Product((factors, measure)) => {
                let slope = measure.slope(multiply(factors, values));
                for (position, &factor) in factors.iter().enumerate() {
                    let mut others = *factors;
                    others[position] = 0;
                    visit(0, factor as usize, slope * multiply(&others, values));
                }
            }
            Self::Derive {
                inputs,
                outputs,
                function,
            } => {
                for (position, &(constant, slot)) in
                    inputs.iter().enumerate().filter(|input| input.1.1 != 0)
                {
                    let mut arguments = arguments(inputs, values);
                    arguments[position].eps = constant;
                    for (output, value) in (0..*outputs).zip(function(&arguments)) {
                        visit(output, slot as usize, value.eps);
                    }
                }
            }
        }
    }
}

#[inline]
pub(crate) fn multiply(factors: &[u32; 4], values: &[f64]) -> f64 {
    factors.iter().map(|&slot| values[slot as usize]).product()
}

pub(super) fn arguments(inputs: &[(f64, u32)], values: &[f64]) -> Vec<Dual> {
    let argument = |&(constant, slot): &(f64, u32)| Dual::from(constant * values[slot as usize]);
    inputs.iter().map(argument).collect()
}
