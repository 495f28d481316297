import re

import pytest
from support import ROOT


@pytest.mark.once
def test_the_readmes_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)  # noqa: S102
    flux = names["u"].report["flux"]
    assert flux["0lo"] == pytest.approx(-flux["0hi"], rel=1e-6)
    assert flux["0lo"] != 0
