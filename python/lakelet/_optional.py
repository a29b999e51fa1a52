"""The libraries that the package works without."""

import importlib
import sys
from typing import Any


def require(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise ModuleNotFoundError(f"{purpose} needs {module}. Run: pip install {module}", name=module) from None


def is_instance(value: object, module: str, *classes: str) -> bool:
    """Imports nothing: a library that is not loaded has made no value."""
    loaded = sys.modules.get(module)
    return any(isinstance(value, getattr(loaded, name, ())) for name in classes)
