"""Pieces that several pages share."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from liushui import _formats
from liushui._report.blocks import Column, Fact
from liushui._report.language import Words


def metric_facts(metrics: Mapping[str, float], keys: Iterable[str], words: Words) -> list[Fact]:
    """Those of `keys` that `metrics` has."""
    return [
        Fact(words(f"metrics.{key}"), metrics[key], _formats.METRICS[key], key)
        for key in keys
        if key in metrics
    ]


def setting_facts(settings: Mapping[str, Any], words: Words) -> list[Fact]:
    return [
        Fact(words.label("settings", name), _setting(name, value, words), key=name)
        for name, value in settings.items()
    ]


def columns_of(
    frame: pd.DataFrame, forms: Mapping[str, str], topic: str, words: Words
) -> list[Column]:
    """Those of the frame's columns that `forms` names, in its order, labelled from `topic`."""
    return [
        Column(words(f"{topic}.{name}"), frame[name], form)
        for name, form in forms.items()
        if name in frame
    ]


def _setting(name: str, value: Any, words: Words) -> Any:
    if isinstance(value, bool):
        return words("page.yes" if value else "page.no")
    if isinstance(value, float):
        return f"{value:,.12g}"
    return words.all_of("settings").get(f"{name} {value}", value)
