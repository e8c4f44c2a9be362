"""The rules of docs/architecture.md that import-linter cannot see."""

import ast
from pathlib import Path

import klucb
from klucb._policies.contract import KINDS

PACKAGE = Path(klucb.__file__).parent


def test_only_the_contract_reaches_into_a_policy():
    private = {name for kind in KINDS.values() for name in dir(kind)} | set(vars(klucb.KLUCB(1)))
    private = {name for name in private if name.startswith("_") and not name.endswith("__")}
    private -= set(dir(klucb.Experiment))  # its own `_export` and `_import`
    reached = [
        f"{path.name}: {ast.unparse(node)}"
        for path in PACKAGE.rglob("*.py")
        if "_policies" not in path.parts
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in private
        if ast.unparse(node.value) != "self"
    ]
    assert len(private) > 20
    assert reached == []
