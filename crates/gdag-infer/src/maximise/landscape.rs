//! What a density may say of where its maxima lie.

/// The structure of a likelihood of variances and correlations.
///
/// Its second maxima are no accidents. A variance can have one at zero and one inside, a field
/// trades against the noise, and a correlation has two signs and many ranges.
#[derive(Clone, Debug)]
pub struct Landscape {
    /// The role of each parameter.
    pub roles: Vec<Role>,
    /// The first two partial autocorrelations of each autoregression. As the second nears −1 the
    /// series becomes a wave, and every peak of the periodogram is a maximum in the first.
    pub waves: Vec<[usize; 2]>,
    /// The scale of the observations' noise, if one is estimated.
    pub noise: Option<usize>,
    /// The number of observations.
    pub observations: usize,
    /// So many probes take too little time to notice. The lines get what they need in any case.
    pub free_probes: usize,
}

/// What a parameter does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It sets the size of a term, or of the noise.
    Scale {
        /// The power of a standard deviation that it is: 2 for a variance, −2 for a precision.
        power: f64,
        /// Whether its line shows nothing that those of the other scales do not.
        is_redundant: bool,
    },
    /// It changes the pattern of a term, as a correlation or a range does.
    Shape {
        /// The term's scale.
        scale: Option<usize>,
        /// Whether even a sharp maximum may not be the highest, as that of a series' correlation.
        is_deceptive: bool,
    },
}

/// The result of [`LogDensity::probe`](crate::LogDensity::probe).
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// At the values as the probe left them.
    pub log_density: f64,
    /// The part of it that rewards a close fit, and never falls as one scale grows. The rest is the
    /// price of flexibility, which never rises.
    pub fit: Option<f64>,
}
