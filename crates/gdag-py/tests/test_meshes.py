import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import k1

import gdag
from gdag import Mesh, Prior, Process, Sd, Spline

CORNERS = [[0, 0], [4, 0], [4, 4], [0, 4]]


def prior_of(make, weights):
    """The covariances of the first of some weighted sums of a process with each."""
    model = gdag.Model()
    values = weights @ model.field("field", make(model), Sd(1)).ravel()
    return model.posterior().covariance(values[0], values)


def test_a_field_on_a_mesh_is_materns_and_can_be_stretched():
    mesh = Mesh.around(CORNERS, 0.1)
    weights = mesh.weights([[2, 2], [3, 2], [2, 3]])
    assert_allclose(weights @ mesh.points, [[2, 2], [3, 2], [2, 3]])
    for stretch, distances in [(None, [1, 1]), ([np.log(1.44), 0], [1 / 1.2, 1.2])]:
        found = prior_of(lambda m, s=stretch: Process.spde(m, mesh, 1.5, stretch=s), weights)
        scaled = np.sqrt(8) / 1.5 * np.array(distances)
        assert_allclose(found, [1, *(scaled * k1(scaled))], atol=0.03)


def test_a_diffusion_drifts_the_way_that_it_is_told():
    mesh = Mesh.around(CORNERS, 0.25)
    places = mesh.weights([[2, 2], [2.5, 2], [1.5, 2]]).toarray()
    weights = np.hstack([places * [[1], [0], [0]], places * [[0], [1], [1]]])
    found = prior_of(lambda m: Process.diffusion(m, mesh, 2, 2, 5, drift=[0.2, 0]), weights)
    assert found[1] > found[2] + 0.05


def test_a_mesh_survives_a_file_and_names_a_point_outside(tmp_path):
    mesh = Mesh.within([CORNERS, [[1, 1], [2, 1], [1, 2]]], 0.5)
    mesh.write(tmp_path / "mesh.obj")
    for copy in [Mesh.read(tmp_path / "mesh.obj"), Mesh(mesh.points, mesh.triangles)]:
        assert (copy.points == mesh.points).all() and (copy.triangles == mesh.triangles).all()
    with pytest.raises(gdag.Error, match=r"point 1, .* outside the mesh"):
        mesh.weights([[3, 3], [1.2, 1.2]])


def test_a_cyclic_smooth_closes_and_bym2_has_unit_scale():
    spline = Spline(np.arange(24), period=24)
    found = prior_of(lambda _: Process.smooth(spline), spline.weights([0, 24, 12]))
    assert_allclose(found, [1, 1, -7 / 8], atol=1e-4)
    pair = [[0, 1], [1, 0]]
    assert_allclose(prior_of(lambda m: Process.bym2(m, pair, 0.3), np.eye(2)), [1, -0.3])


def test_penalised_priors():
    assert Prior.pc_sd(2, np.exp(-6)).log_density(0) == pytest.approx(np.log(3))
    assert Prior.pc_range(2, np.exp(-1)).log_density(2) == pytest.approx(np.log(0.5) - 1)
    with pytest.raises(gdag.Error, match="higher probability"):
        Prior.pc_cor1(0, 0.5)
