"""The words of a page, in Chinese or English."""

import locale
import os
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from liushui._base.doubts import DOUBTS
from liushui._base.errors import choose
from liushui._base.warnings import CASES_SHOWN, Notice, wordings

LANGUAGES = ("en", "zh")  # the order of each pair in the files under words/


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
        place = LANGUAGES.index(self.language)
        return {name: pair[place] for name, pair in read_words(topic).items()}

    def label(self, topic: str, name: str) -> str:
        """The entry for `name`, or else `name` itself, which may come from a later version."""
        return self.all_of(topic).get(name, name)

    def warning(self, text: str) -> str:
        """Translates a warning. One with no code, or with an unknown one, is left as it is."""
        if self.language == "en" or not isinstance(text, Notice):
            return text
        wording = wordings().get(text.code, {}).get(self.language)
        if wording is None or wording.count("{}") != len(text.arguments):
            return text
        sentence = wording.format(*map(self.warning, text.arguments))
        if text.code in DOUBTS:  # the reader needs the code, to pass it to `accept`
            sentence = f"{text.code}：{sentence}"
        if not text.total:
            return sentence
        shown = [f"{case.subject} {case.date}".strip() for case in text.cases[:CASES_SHOWN]]
        examples = "、".join(shown) + (" 等" if text.total > len(shown) else "")
        return sentence + self("page.cases", count=f"{text.total:,}", examples=examples)


@cache
def read_words(topic: str) -> dict[str, Any]:
    return tomllib.loads((files("liushui._report") / "words" / f"{topic}.toml").read_text("utf-8"))


def _system_language() -> str:
    settings = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, settings), None) or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"
