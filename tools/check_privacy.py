"""Checks that no package of `liushui` uses a private member that only other packages define."""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

_OF_NAMED_TUPLES = ("_asdict", "_fields", "_make", "_replace")


def violations(package: Path) -> Iterator[str]:
    trees = {file: ast.parse(file.read_text("utf-8")) for file in sorted(package.glob("*/**/*.py"))}
    rooms = {file: file.relative_to(package).parts[0] for file in trees}
    owners: dict[str, set[str]] = defaultdict(set)
    for file, tree in trees.items():
        for name in _defined(tree):
            owners[name].add(rooms[file])
    for file, tree in trees.items():
        for line, name in _used(tree, package.parent):
            is_private = (
                name.startswith("_") and not name.endswith("_") and name not in _OF_NAMED_TUPLES
            )
            if is_private and owners[name] and rooms[file] not in owners[name]:
                yield f"{file}:{line}: {name} is private to {' and '.join(sorted(owners[name]))}"


def _defined(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield from [node.attr] if ast.unparse(node.value) == "self" else []


def _used(tree: ast.AST, root: Path) -> Iterator[tuple[int, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            yield node.lineno, node.attr
        elif isinstance(node, ast.ImportFrom):
            # From a package come its modules, whose imports are for import-linter to judge.
            is_package = root.joinpath(*str(node.module).split(".")).is_dir()
            yield from [] if is_package else ((node.lineno, alias.name) for alias in node.names)


if __name__ == "__main__":
    default = Path(__file__).parents[1] / "python/liushui"
    sys.exit("\n".join(violations(Path(sys.argv[1]) if len(sys.argv) > 1 else default)) or 0)
