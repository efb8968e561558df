"""What a page is made of. Every string here is plain text, which the templates escape."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, TypeAlias

from liushui._base import formats

Figure: TypeAlias = dict[str, Any]
"""A Plotly figure: its `data` and `layout`."""


class Fact(NamedTuple):
    label: str
    value: Any
    form: str = formats.TEXT
    key: str = ""
    """The figure's name in the Python API, if it has one."""

    @property
    def text(self) -> str:
        return formats.write(self.value, self.form)


class Column(NamedTuple):
    label: str
    values: Iterable[Any]
    form: str = formats.TEXT


@dataclass
class Block:
    """A titled panel, drawn by the macro in `blocks.html` that has its class's name."""

    title: str
    _: KW_ONLY
    note: str = ""
    span: int = 6
    """The panel's width, in sixths of a wide page."""


@dataclass
class Chart(Block):
    figure: Figure | list[tuple[str, Figure]]
    """One figure, or several with the labels of the buttons that switch between them."""
    height: int = 280


@dataclass
class Table(Block):
    columns: list[Column]
    searchable: bool = False

    def rows(self) -> list[tuple[str, ...]]:
        texts = ([formats.write(v, form) for v in values] for _, values, form in self.columns)
        return list(zip(*texts, strict=True))


@dataclass
class Facts(Block):
    facts: list[Fact]


@dataclass
class Message(Block):
    text: str


@dataclass
class Listing(Block):
    """Preformatted text, folded until it is asked for."""

    text: str


@dataclass
class Meter(Block):
    share: float
    facts: list[Fact]


class Step(NamedTuple):
    title: str
    lines: list[str]
    is_shuffle: bool = False


@dataclass
class Flow(Block):
    steps: list[Step]


class Section(NamedTuple):
    anchor: str
    title: str
    blocks: list[Block]


@dataclass
class Page:
    kind: str
    title: str
    subtitles: list[str]
    headlines: list[Fact]
    sections: list[Section]
    warnings: list[str] = field(default_factory=list)
