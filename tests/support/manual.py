"""Runs the samples of a page of the manual, in order, as a reader would.

| Block | Treatment |
|---|---|
| After a sentence that ends in "`name.ext`:" | Saved as that file, which a later block must name |
| `python` | Run, in one namespace for the page |
| `sh` | Each command is run and must succeed, but for those of `_check_setup_command` |
| `sh` that submits to YARN | Left to tests/cluster/test_spark_on_yarn.py |
| `console` | The `$` command is run, and must print the rest |
| `cpp`, `cmake` | Must be a passage of examples/cpp, which the packaging tests build and run |
| `text`, or no language | A diagram or an output, so it may hold no command |

Any other block fails.
"""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from typer.testing import CliRunner

from liushui._cli import app

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*/*.md")])}

_BLOCK = re.compile(r"(?:`([\w.-]+\.\w+)`[:：]\n\n)?^( *)```(\w*)\n(.*?)^\2```$", re.S | re.M)
_CODE = re.compile(r"^(\$ |(liushui|make|pip|python|cmake|spark-submit|import) )", re.M)
_ON_YARN = "spark-submit --master yarn "


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    file: str

    @property
    def is_sample(self):
        return self.language not in ("", "text") or bool(self.file or _CODE.search(self.text))


def samples_in(text):
    found = _BLOCK.findall(text)
    assert 2 * len(found) == len(re.findall(r"^\s*(```|~~~)", text, re.M)), "an unusual fence"
    blocks = [
        Block(language, re.sub(f"(?m)^{indent}", "", body), file)
        for file, indent, language, body in found
    ]
    return [block for block in blocks if block.is_sample]


def yarn_commands():
    blocks = (block for page in PAGES.values() for block in samples_in(page.read_text("utf-8")))
    return [block.text.replace("\\\n", "") for block in blocks if block.text.startswith(_ON_YARN)]


def follow(page, names=None, *, replacing=None):
    """Works in the current folder. Returns the page's variables, and `printed` by command.

    `replacing` swaps text that stands for something of the reader's, such as a cluster's address.
    """
    text = PAGES[page].read_text("utf-8")
    for old, new in (replacing or {}).items():
        assert old in text, f"{page} no longer holds {old!r}"
        text = text.replace(old, new)
    return run_samples(text, names)


def run_samples(text, names=None):
    names = {"printed": {}, **(names or {})}
    blocks = samples_in(text)
    assert blocks, "there is no sample"
    for place, block in enumerate(blocks):
        if block.file and block.language not in ("sh", "console", "cpp", "cmake"):
            later = "".join(other.text for other in blocks[place + 1 :])
            assert block.file in later, f"no later sample uses {block.file}"
            Path(block.file).write_text(block.text, "utf-8")
        else:
            _run_block(block, names)
    return names


def _run_block(block, names):
    match block.language:
        case "python":
            exec(block.text, names)
        case "sh" if block.text.startswith(_ON_YARN):
            assert re.match(f"{_ON_YARN}--deploy-mode (client|cluster) ", block.text), "not run"
        case "sh":
            for command in block.text.replace("\\\n", "").splitlines():
                if shlex.split(command, comments=True):
                    names["printed"][command] = _run_command(command)
        case "console":
            command, expected = block.text.removeprefix("$ ").split("\n", 1)
            printed = _run_command(command)
            assert printed == expected, f"it printed\n{printed}but the page has\n{expected}"
        case "cpp" | "cmake":
            sources = (file.read_text("utf-8") for file in (ROOT / "examples/cpp").glob("*.*"))
            assert any(block.text in source for source in sources), f"not built:\n{block.text}"
        case _:
            raise AssertionError(f"nothing runs this block:\n{block.text}")


def _run_command(command):
    program, *arguments = shlex.split(command, comments=True)
    if program in ("make", "pip", "source"):
        return _check_setup_command(program, arguments)
    if program == "liushui" and not {"|", ">", "&&"} & set(arguments):
        return _run_liushui(arguments)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def _run_liushui(arguments):
    main = sys.modules["__main__"]
    try:  # running a script changes these three
        with mock.patch.multiple(sys, argv=sys.argv[:], path=sys.path[:]):
            done = CliRunner().invoke(app, arguments)
    finally:
        sys.modules["__main__"] = main
    assert done.exit_code == 0, f"liushui {shlex.join(arguments)}\n{done.output}"
    return done.stdout


def _check_setup_command(program, arguments):
    """These build, install or start the tests, so a test can only check what they name."""
    if program == "make":
        makefile = (ROOT / "Makefile").read_text("utf-8")
        for target in (word for word in arguments if "=" not in word):
            assert re.search(rf"^{re.escape(target)}:", makefile, re.M), f"no target {target}"
    elif program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        for extras in re.findall(r"\[(.*?)\]", " ".join(arguments)):
            assert set(extras.split(",")) <= set(project["optional-dependencies"]), extras
    else:
        assert arguments == [".venv/bin/activate"]
    return ""
