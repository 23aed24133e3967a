//! The second stage: what a fitted model says of any rows. No prediction changes the model.

mod answer;
mod draws;
mod groups;
mod moments;
mod places;
mod target;
mod validation;

pub use self::answer::{Answer, Columns};
pub use self::groups::GroupAnswer;
pub use self::moments::Prediction;
pub use self::places::Places;
pub use self::target::{Query, Target};
pub use self::validation::Scores;
