"""Makes every Python process with this folder on its path import the sanitized extension."""

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location


class SanitizedCoreFinder:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != "liushui._core":
            return None
        return spec_from_file_location(name, os.environ["LIUSHUI_SANITIZED_CORE"])


sys.meta_path.insert(0, SanitizedCoreFinder())
