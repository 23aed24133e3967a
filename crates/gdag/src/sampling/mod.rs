//! Markov chain Monte Carlo on the parameters and the latent nodes.
