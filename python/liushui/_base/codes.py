"""Companies that changed their code, as `engine/market/code_changes.h` describes them."""

from liushui._base.native import core

company_of = core.company_of
codes_of = core.codes_of
once_each = core.once_each
