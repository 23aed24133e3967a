//! Triangular meshes on the plane and the sphere, for random fields.
//!
//! A [`Region`] makes a [`Mesh`] around some points or inside a boundary. A mesh can also be read
//! from a Wavefront file. It [locates](Mesh::locate) any point as a weighted mean of three vertices.
//!
//! ```
//! use gdag_mesh::{Region, Surface};
//!
//! let stations = [[0.0, 0.0], [4.0, 1.0], [1.0, 3.0]];
//! let mesh = Region::around(Surface::Plane, &stations)?.mesh(0.5)?;
//! let weights = mesh.locate([1.2, 0.7]).unwrap().weights;
//! let east: f64 = weights.iter().map(|&(vertex, weight)| weight * mesh.point(vertex)[0]).sum();
//! assert!((east - 1.2).abs() < 1e-12);
//! # Ok::<(), gdag_mesh::Error>(())
//! ```

mod chart;
mod element;
mod error;
mod globe;
mod grid;
mod mesh;
mod region;
mod surface;
mod triangulate;
mod vector;
mod wavefront;

pub use element::Element;
pub use error::{Error, Result};
pub use mesh::{Location, Mesh};
pub use region::Region;
pub use surface::{Point, Surface};
