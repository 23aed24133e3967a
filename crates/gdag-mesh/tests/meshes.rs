//! Meshes cover what they should, interpolate exactly, and survive a file.

use std::f64::consts::PI;

use gdag_mesh::{Mesh, Point, Region, Surface};

/// Evenly scattered over a rectangle.
fn scattered(count: u32, [left, bottom]: Point, [width, height]: Point) -> Vec<Point> {
    let point = |index: f64| {
        [
            left + width * (index * 0.754_877_666).fract(),
            bottom + height * (index * 0.569_840_291).fract(),
        ]
    };
    (1..=count).map(f64::from).map(point).collect()
}

fn area(mesh: &Mesh) -> f64 {
    mesh.elements().map(|element| element.area).sum()
}

fn interpolate(mesh: &Mesh, point: Point, field: impl Fn(Point) -> f64) -> f64 {
    let weights = mesh.locate(point).unwrap().weights;
    weights
        .iter()
        .map(|&(vertex, weight)| weight * field(mesh.point(vertex)))
        .sum()
}

#[test]
fn a_plane_mesh_is_fine_among_the_points_and_reaches_far_beyond() {
    for (corner, size) in [
        ([0.0, 0.0], [1.0, 1.0]),
        ([5e5, 6e6], [3e4, 1e3]),
        ([1.0, 2.0], [1e-6, 0.0]),
    ] {
        let points = scattered(200, corner, size);
        let region = Region::around(Surface::Plane, &points).unwrap();
        let edge = region.edge_for(900.0);
        let mesh = region.mesh(edge).unwrap();
        assert!((900..4_000).contains(&mesh.vertices()), "{mesh:?}");
        let field = |[x, y]: Point| (2.0 * (x - corner[0]) - (y - corner[1])) / size[0];
        for point in points {
            assert!((interpolate(&mesh, point, field) - field(point)).abs() < 1e-8);
            assert!((mesh.locate(point).unwrap().edge / edge - 1.0).abs() < 1e-6);
        }
        assert!(
            mesh.locate([corner[0] - 0.15 * size[0], corner[1] - 0.1 * size[0]])
                .is_some()
        );
        assert!(
            mesh.locate([corner[0] - 9.0 * size[0], corner[1]])
                .is_none()
        );
        for element in mesh.elements() {
            let slope = |axis: usize| -> f64 {
                let corners = element.corners.iter().zip(element.slopes);
                corners
                    .map(|(&vertex, slopes)| field(mesh.point(vertex)) * slopes[axis] * size[0])
                    .sum()
            };
            assert!((slope(0) - 2.0).abs() < 1e-4 && (slope(1) + 1.0).abs() < 1e-4);
        }
    }
}

#[test]
fn points_on_a_grid_become_vertices_even_across_the_date_line() {
    let cell = |index: u32| [f64::from(index % 30) / 3.0, f64::from(index / 30) / 4.0];
    let rounded = |[x, y]: Point| {
        [(175.0 + x + 180.0) % 360.0 - 180.0, 40.0 + y].map(|own| (own * 1e3).round() / 1e3)
    };
    let cells = || (0..600).filter(|index| index % 7 != 3).map(cell);
    for (surface, points) in [
        (Surface::Plane, Vec::from_iter(cells())),
        (Surface::EARTH, cells().map(rounded).collect()),
    ] {
        let region = Region::around(surface, &points).unwrap();
        let mesh = region.mesh(region.grid_edge().unwrap()).unwrap();
        assert!(mesh.vertices() < 1_100);
        for point in points {
            assert!(
                mesh.locate(point)
                    .unwrap()
                    .weights
                    .iter()
                    .any(|own| own.1 > 0.99)
            );
        }
    }
    let region = Region::around(Surface::Plane, &scattered(500, [0.0; 2], [1.0; 2]));
    assert_eq!(region.unwrap().grid_edge(), None);
}

#[test]
fn the_sphere_is_closed_and_a_pole_is_like_any_place() {
    let unit = Surface::Sphere { radius: 1.0 };
    let height = |point: Point| point[1].to_radians().sin();
    let world = [
        scattered(300, [-180.0, -90.0], [360.0, 180.0]),
        vec![[0.0, 90.0], [180.0, 0.0], [7.0, -90.0]],
    ]
    .concat();
    let arctic = [
        scattered(300, [0.0, 80.0], [360.0, 10.0]),
        vec![[0.0, 90.0]],
    ]
    .concat();
    for points in [&world, &arctic] {
        let mesh = Region::around(unit, points).unwrap().mesh(0.05).unwrap();
        for &point in points {
            assert!((interpolate(&mesh, point, height) - height(point)).abs() < 1e-3);
        }
        let is_whole = points == &world;
        assert_eq!(mesh.triangles().len() == 2 * mesh.vertices() - 4, is_whole);
        assert_eq!((area(&mesh) / (4.0 * PI) - 1.0).abs() < 1e-3, is_whole);
    }
}

#[test]
fn a_boundary_keeps_its_holes_out() {
    let square = |low: f64, high: f64| {
        vec![
            [low, low],
            [high, low],
            [high, high],
            [low, high],
            [low, low],
        ]
    };
    let rings = [
        square(0.0, 10.0),
        square(3.0, 7.1),
        square(4.0, 5.0),
        vec![[1.0, 1.0], [2.5, 1.1], [1.0, 1.2]],
    ];
    let mesh = Region::within(Surface::Plane, &rings)
        .unwrap()
        .mesh(0.37)
        .unwrap();
    assert!((area(&mesh) - (100.0 - 4.1 * 4.1 + 1.0 - 0.15)).abs() < 1e-9);
    let is_inside = |point| mesh.locate(point).is_some();
    assert_eq!(
        [
            [0.0, 0.0],
            [2.9, 5.0],
            [4.5, 4.5],
            [6.0, 6.0],
            [1.2, 1.1],
            [11.0, 5.0]
        ]
        .map(is_inside),
        [true, true, true, false, false, false]
    );

    let bow = [vec![[0.0, 0.0], [1.0, 1.1], [1.0, 0.0], [0.0, 1.3]]];
    let crossed = Region::within(Surface::Plane, &bow).unwrap().mesh(0.3);
    assert!(crossed.unwrap_err().to_string().contains("crosses itself"));
}

#[test]
fn a_file_gives_the_mesh_back_or_names_its_fault() {
    for surface in [Surface::Plane, Surface::EARTH] {
        let region = Region::around(surface, &scattered(20, [5.0, 45.0], [8.0, 6.0])).unwrap();
        let (mesh, mut bytes) = (region.mesh(region.edge_for(50.0)).unwrap(), Vec::new());
        mesh.write_wavefront(&mut bytes).unwrap();
        let read = Mesh::from_wavefront(str::from_utf8(&bytes).unwrap(), surface).unwrap();
        assert!(read.triangles().eq(mesh.triangles()));
        assert!((area(&read) / area(&mesh) - 1.0).abs() < 1e-12);
    }
    let read = |rest: &str| {
        Mesh::from_wavefront(
            &format!("# a square\nv 0 0 0\nv 9 9\nv 1 0 0\nv 1 1 0\nv 0 1 0\n{rest}"),
            Surface::Plane,
        )
    };
    let square = read("vt 0 0\nf 1/1 3/1 4/1\nf 1 -2 -1 # last").unwrap();
    assert_eq!(
        (square.vertices(), area(&square), square.point(1)),
        (4, 1.0, [1.0, 0.0])
    );
    for (rest, part) in [
        ("", "no triangles"),
        ("f 1 3 4 5", "line 7 is a face that is no triangle"),
        ("f 0 1 2", "numbered from 1"),
        ("f 1 3 6", "no vertex"),
        ("f 1 2 4", "triangle 1 of the mesh has no area"),
        ("f 1 3 4\nf 3 1 4", "triangle 2 of the mesh repeats"),
        ("v 1 nan 0", "line 7 is no vertex"),
        ("v 1 2 3\nf 1 3 4", "level plane"),
    ] {
        let message = read(rest).unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
}
