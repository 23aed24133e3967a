import ast
import graphlib
from pathlib import Path

import gdag


def test_no_module_imports_itself_by_any_path():
    imports = {}
    for path in Path(gdag.__file__).parent.glob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        own = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.level]
        imports[path.stem] = {node.module or name.name for node in own for name in node.names}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("_handles") < order.index("_model")
