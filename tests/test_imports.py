import re
from graphlib import TopologicalSorter

import grimp

from wsl_viz.storage import PACKAGE


def test_no_files_import_one_another_in_a_circle():
    """Imports inside functions and for type checking count too. A CycleError names the files."""
    graph = grimp.build_graph("wsl_viz", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("wsl_viz.errors") < order.index("wsl_viz.ui.server")


def test_only_documented_parts_of_streamlit_are_imported():
    sources = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    assert set(re.findall(r"(?:from|import) streamlit\.([\w.]+)", sources)) <= {"typing", "web.cli"}
