"""The codes of doubts: the warnings that stop a run unless they are accepted."""

from liushui._base.native import core

DOUBTS = tuple(code for code, _, is_doubt in core.warning_kinds() if is_doubt)
