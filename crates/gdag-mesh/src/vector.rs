//! Vectors in space.

pub(crate) type Vector = [f64; 3];

pub(crate) fn minus(a: Vector, b: Vector) -> Vector {
    [0, 1, 2].map(|axis| a[axis] - b[axis])
}

pub(crate) fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn cross(a: Vector, b: Vector) -> Vector {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i])
}

pub(crate) fn length(a: Vector) -> f64 {
    dot(a, a).sqrt()
}

/// `a`, stretched to this `size`.
pub(crate) fn resized(a: Vector, size: f64) -> Vector {
    let factor = size / length(a);
    a.map(|coordinate| factor * coordinate)
}

/// Unit vectors to the east and the north, where `up` is the vertical. At a pole, and so on the
/// plane, they are the first two axes.
pub(crate) fn compass(up: Vector) -> [Vector; 2] {
    let east = match up {
        [0.0, 0.0, _] => [1.0, 0.0, 0.0],
        [x, y, _] => resized([-y, x, 0.0], 1.0),
    };
    [east, resized(cross(up, east), 1.0)]
}
