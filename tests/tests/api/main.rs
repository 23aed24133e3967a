//! gdag through its public interface, against the oracle and closed forms.

mod cross_products;
mod draws;
mod gradient;
mod kalman;
mod large;
mod posterior;
mod service;
mod solver;
mod support;
