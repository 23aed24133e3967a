"""Exact Bayesian computation in large linear Gaussian DAG models.

`fit` and `sample` take a formula and a data frame. `Model` builds any such model, node by node or
from arrays. `gdag.precision` estimates sparse precision matrices.

Means, variances and likelihoods are right to 1e-6, or the call raises an `Error` that says why.
"""

from . import _native, precision
from ._components import Neighbours, Process
from ._errors import Error
from ._estimates import Estimates
from ._expression import Expression, Node, Parameter, concatenate, stack
from ._family import Family
from ._figure import Figure
from ._fitted import Fitted, LeaveOneOut, compare, load
from ._formula import FormulaSamples, Scores, fit, sample, validate
from ._meshes import Mesh, Spline
from ._model import Model
from ._native import Dual, set_threads, threads
from ._noise import Exact, Flat, Noise, Precision, Sd, Variance
from ._posterior import Accuracy, Draw, Posterior
from ._prior import Prior
from ._progress import set_progress
from ._samples import Diagnosis, Samples, diagnose
from ._solver import Cost, Solver

__version__ = _native.VERSION

__all__ = [
    "Accuracy",
    "Cost",
    "Diagnosis",
    "Draw",
    "Dual",
    "Error",
    "Estimates",
    "Exact",
    "Expression",
    "Family",
    "Figure",
    "Fitted",
    "Flat",
    "FormulaSamples",
    "LeaveOneOut",
    "Mesh",
    "Model",
    "Neighbours",
    "Node",
    "Noise",
    "Parameter",
    "Posterior",
    "Precision",
    "Prior",
    "Process",
    "Samples",
    "Scores",
    "Sd",
    "Solver",
    "Spline",
    "Variance",
    "compare",
    "concatenate",
    "diagnose",
    "fit",
    "load",
    "precision",
    "sample",
    "set_progress",
    "set_threads",
    "stack",
    "threads",
    "validate",
]

# Pickles then hold the public names, which stay when a class moves.
for _name in __all__:
    if getattr(globals()[_name], "__module__", "").startswith("gdag._") and _name != "Dual":
        globals()[_name].__module__ = __name__
