import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def dependencies(folder):
    listed = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]
    return {re.match(r"[\w-]+", entry)[0] for entry in listed}


def test_the_client_declares_all_that_it_imports_and_the_whole_product_has_it_too():
    imported = set()
    for path in (ROOT / "client/wordsight_client").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                imported |= {name.partition(".")[0].replace("PIL", "pillow") for name in names}
    assert imported - sys.stdlib_module_names - {"wordsight_client"} == dependencies(ROOT / "client")
    assert dependencies(ROOT / "client") <= dependencies(ROOT)
