"""Runs the manual's examples. As a script, it needs nothing but the package."""

import re
from pathlib import Path

MANUAL = Path(__file__).parents[3] / "docs" / "python.md"


def test_the_examples_run_and_the_quick_start_recovers_its_field():
    quick_start, *others = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    names = {}
    exec(quick_start, names)
    fit, truth, gaps = names["fit"], names["truth"], names["data"]["y"].isna()
    assert fit.converged
    assert (fit.fitted - truth)[gaps].std() < 0.5 * truth.std()
    for example in others:
        exec(example, names)


if __name__ == "__main__":
    test_the_examples_run_and_the_quick_start_recovers_its_field()
