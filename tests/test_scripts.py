"""The viewer's modules are joined into one scope, where a name that two of them declare stops a whole page."""

import re
from collections import Counter

import pytest

from wsl_viz.viewer.assets import WEB, script

DECLARED = re.compile(r"^(?:export )?(?:async )?(?:function\*?|class|const|let) (\w+)", re.MULTILINE)


@pytest.mark.parametrize("folder", sorted(path.parent.name for path in WEB.glob("*/main.js")))
def test_no_name_is_declared_twice(folder):
    names = Counter(DECLARED.findall(script(f"{folder}/main.js")))
    assert names and [name for name, count in names.items() if count > 1] == []
