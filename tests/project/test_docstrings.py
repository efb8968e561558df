"""Whatever users reach has a docstring that explains its arguments, and each example runs."""

import doctest
import functools
import importlib
import inspect
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import liushui as ls
from vendor_fixtures import ports  # noqa: F401 (keeps every example offline)

PACKAGE = Path(ls.__file__).parent
PUBLIC_MODULES = ("liushui", "liushui.factors", "liushui.qka", "liushui.spark")
MAIN_NAMES = (
    "Data Backtest Strategy Rotation Signals Rules Table sweep walk_forward analyze import_data "
    "next_orders"
)
WITH_EXAMPLES = {
    ".".join(["liushui", *file.relative_to(PACKAGE).with_suffix("").parts]): prompts
    for file in sorted(PACKAGE.rglob("*.py"))
    if (prompts := len(re.findall(r"^ *>>> [^#]", file.read_text("utf-8"), re.MULTILINE)))
}


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run(name, datadir, tmp_path, monkeypatch):
    module = importlib.import_module(name.removesuffix(".__init__"))
    found = doctest.DocTestFinder().find(module, globs={"ls": ls, "pd": pd, "__name__": "__main__"})
    assert sum(len(each.examples) for each in found) == WITH_EXAMPLES[name], "doctest misses some"
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failures = []
    for docstring in (each for each in found if each.examples):
        shutil.copytree(datadir, tmp_path / docstring.name / "datadir")
        monkeypatch.chdir(tmp_path / docstring.name)
        runner.run(docstring, out=failures.append)
    assert runner.failures == 0, "".join(failures)


@pytest.mark.parametrize("name", MAIN_NAMES.split())
def test_a_main_name_has_an_example(name):
    examples = doctest.DocTestParser().get_examples(getattr(ls, name).__doc__ or "")
    assert [example for example in examples if doctest.SKIP not in example.options]


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").partition(".")[0] == "liushui"


def docstring_of(thing):
    text = (thing.__doc__ if inspect.isclass(thing) else inspect.getdoc(thing)) or ""
    is_generated = inspect.isclass(thing) and text.startswith(f"{thing.__name__}(")
    return "" if is_generated else text  # as a dataclass's or a named tuple's is


def unexplained(function, text):
    """The arguments that neither head an entry under `Args:` nor stand in backticks."""
    heads = re.findall(r"^ +([\w*, ]+):", text.partition("Args:")[2], re.MULTILINE)
    named = re.findall(r"\w+", " ".join([*heads, *re.findall(r"`([^`]+)`", text)]))
    arguments = inspect.signature(function).parameters.keys() - {"self", "cls"}
    return sorted(name for name in arguments if name not in named and not name.startswith("_"))


def faults_of(thing, *, is_called=True):
    """What the docstring of a function or class lacks. Users do not call a result's class."""
    label, text = f"{thing.__module__}.{thing.__qualname__}", docstring_of(thing)
    if not text:
        return {f"{label} has no docstring"}
    if inspect.isclass(thing):
        is_called &= inspect.isfunction(thing.__init__) or inspect.isfunction(thing.__new__)
        text += f"\n{thing.__init__.__doc__}"
    missing = unexplained(thing, text) if is_called else []
    return {f"{label} does not explain {', '.join(missing)}"} if missing else set()


def faults_of_members(cls):
    faults = set()
    for name in (name for name in dir(cls) if not name.startswith("_")):
        member = getattr(cls, name)
        if isinstance(member, property):
            member = member.fget
        elif isinstance(member, functools.cached_property):
            member = member.func
        elif type(member).__name__ == "_Assignable":
            member = member._getter
        if inspect.isroutine(member) and is_ours(member):
            faults |= faults_of(member)
    return faults


@pytest.mark.parametrize("name", PUBLIC_MODULES)
def test_each_public_name_and_its_members_are_explained(name):
    module, faults = importlib.import_module(name), set()
    for thing in filter(callable, (getattr(module, public) for public in module.__all__)):
        is_error = inspect.isclass(thing) and issubclass(thing, Exception)
        faults |= faults_of(thing, is_called=not is_error)
        if inspect.isclass(thing):
            faults |= faults_of_members(thing)
    assert not faults, "\n".join(sorted(faults))


def test_each_result_and_its_members_are_explained(use_the_library):
    classes = set()
    use_the_library(lambda _, thing: classes.add(type(thing)))
    faults = set()
    for cls in filter(is_ours, classes):
        faults |= faults_of(cls, is_called=False) | faults_of_members(cls)
    assert not faults, "\n".join(sorted(faults))


def test_an_argument_is_explained_only_by_an_entry_or_in_backticks():
    text = "Buys at a price within `limit`.\n\nArgs:\n    start, end: The dates, and the size.\n"
    assert unexplained(lambda price, limit, start, end, size: None, text) == ["price", "size"]
