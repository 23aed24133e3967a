//! Meshes as Wavefront (`.obj`) text.

use std::io::{self, Write};

use crate::vector::{Vector, length, resized};
use crate::{Error, Mesh, Result, Surface};

/// The vertices of a sphere may differ by this share in their distance from the origin.
const ROUNDNESS: f64 = 1e-3;

impl Mesh {
    /// Reads the `v` and `f` lines of a Wavefront file, and passes over the others.
    ///
    /// Vertices that all have the same third coordinate, or none, are [points](crate::Point) of
    /// the `surface`. Any others must lie on a sphere about the origin, which is scaled to it.
    ///
    /// # Errors
    /// If a line cannot be read, a face is no triangle, or as for [`Mesh::new`].
    pub fn from_wavefront(text: &str, surface: Surface) -> Result<Self> {
        let (mut vertices, mut triangles) = (Vec::new(), Vec::new());
        for (line, text) in (1..).zip(text.lines()) {
            let words: Vec<&str> = text
                .split_whitespace()
                .take_while(|word| !word.starts_with('#'))
                .collect();
            let refuse = |problem| Error::BadLine { line, problem };
            match words[..] {
                ["v", ref numbers @ ..] => {
                    vertices
                        .push(vertex(numbers).ok_or(refuse("is no vertex; expected `v X Y Z`"))?);
                }
                ["f", a, b, c] => match [a, b, c].map(|word| corner(word, vertices.len())) {
                    [Some(a), Some(b), Some(c)] => triangles.push([a, b, c]),
                    _ => return Err(refuse("names no vertex; they are numbered from 1")),
                },
                ["f", ..] => {
                    return Err(refuse(
                        "is a face that is no triangle; triangulate the mesh",
                    ));
                }
                _ => {}
            }
        }
        if vertices.iter().all(|own| own[2] == vertices[0][2]) {
            let points: Vec<_> = vertices.iter().map(|&[x, y, _]| [x, y]).collect();
            return Self::new(surface, &points, triangles);
        }
        surface.check(&[])?;
        let is_round = |&own: &Vector| (length(own) / length(vertices[0]) - 1.0).abs() < ROUNDNESS;
        match surface {
            Surface::Sphere { radius } if vertices.iter().all(is_round) => {
                let vertices = vertices.into_iter().map(|own| resized(own, radius));
                Self::in_space(surface, vertices.collect(), triangles)
            }
            Surface::Sphere { .. } => {
                Err(Error::BadSurface("lie neither in a plane nor on a sphere"))
            }
            Surface::Plane => Err(Error::BadSurface(
                "do not lie in a level plane, as the points do",
            )),
        }
    }

    /// Writes the vertices, in space, and the triangles.
    pub fn write_wavefront(&self, output: &mut dyn Write) -> io::Result<()> {
        for [x, y, z] in &self.vertices {
            writeln!(output, "v {x} {y} {z}")?;
        }
        self.triangles()
            .try_for_each(|[a, b, c]| writeln!(output, "f {} {} {}", a + 1, b + 1, c + 1))
    }
}

fn vertex(words: &[&str]) -> Option<Vector> {
    let number = |word: &&str| word.parse().ok().filter(|number: &f64| number.is_finite());
    let height = words.get(2).map_or(Some(0.0), number)?;
    Some([number(words.first()?)?, number(words.get(1)?)?, height])
}

/// A texture and a normal may follow a slash. A negative number counts back from the last vertex.
fn corner(word: &str, vertices: usize) -> Option<usize> {
    match word.split('/').next()?.parse::<isize>().ok()? {
        number @ ..0 => vertices.checked_add_signed(number),
        number => (number as usize).checked_sub(1),
    }
}
