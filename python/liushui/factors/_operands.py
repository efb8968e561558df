"""Puts a caller's field or expression into a formula."""

from liushui._base.errors import Error


def operand(option: str, text: str) -> str:
    """Brackets `text` unless it is a name, so that it binds as one value."""
    if not isinstance(text, str) or not text.strip():
        raise Error(
            f"{option}= takes the name of a field or table, or the text of an expression, "
            f"not {type(text).__name__ if not isinstance(text, str) else 'blank text'}."
        )
    return text if text.isidentifier() else f"({text})"
