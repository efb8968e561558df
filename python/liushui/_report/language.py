"""The words of a page, in Chinese or English."""

import locale
import os
import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from liushui._errors import choose

LANGUAGES = ("en", "zh")  # the order of each pair in the files under words/

_CASES = re.compile(r" \((\d+) cases?: (.*)\)", re.DOTALL)
_TRIALS = re.compile(r" \(in ([\d,]+) trials?\)")


class Words:
    """`words("run.equity")` is the entry `equity` of `words/run.toml`."""

    def __init__(self, language: str | None) -> None:
        self.language = (
            _system_language() if language is None else choose("language", language, LANGUAGES)
        )

    def __call__(self, key: str, /, **values: object) -> str:
        topic, name = key.split(".", 1)
        return self.all_of(topic)[name].format(**values)

    def all_of(self, topic: str) -> dict[str, str]:
        return _entries(topic, self.language)

    def label(self, topic: str, name: str) -> str:
        """The name itself if it has no entry, as one from a later version may not."""
        return self.all_of(topic).get(name, name)

    def warning(self, text: str) -> str:
        """Warnings are kept in English. One without a translation is shown as it is."""
        if self.language == "en":
            return text
        for english, chinese in read_words("warnings").items():
            found = re.match(re.escape(english).replace(r"\{\}", "(.+?)"), text)
            if found:
                return str(chinese.format(*found.groups())) + self._cases(text[found.end() :])
        return text

    def _cases(self, ending: str) -> str:
        if cases := _CASES.fullmatch(ending):
            examples = cases[2].replace(" on ", " ").replace("; ...", " 等").replace("; ", "、")
            return self("page.cases", count=f"{int(cases[1]):,}", examples=examples)
        if trials := _TRIALS.fullmatch(ending):
            return self("page.in_trials", count=trials[1])
        return ending


@cache
def read_words(topic: str) -> dict[str, Any]:
    return tomllib.loads((files("liushui._report") / "words" / f"{topic}.toml").read_text("utf-8"))


@cache
def _entries(topic: str, language: str) -> dict[str, str]:
    return {name: pair[LANGUAGES.index(language)] for name, pair in read_words(topic).items()}


def _system_language() -> str:
    settings = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, settings), None) or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"
