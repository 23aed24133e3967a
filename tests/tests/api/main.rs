//! gdag through its public interface, against the oracle and closed forms.

mod cross_products;
mod draws;
mod gradient;
mod kalman;
mod large;
mod posterior;
mod solver;
mod support;
