"""Loads NLTK's Snowball stemmers without the rest of NLTK.

Any import from `nltk` runs the package's `__init__`, which loads scipy.stats and scikit-learn. That
takes over a second, which an editor would wait in each web worker. The stemmers need none of it,
so their few modules are loaded as private copies. `sys.modules` is left alone, and a site's own use
of NLTK is not affected.
"""

import builtins
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_MODULE = "nltk.stem.snowball"


def stemmer(language: str) -> Callable[[str], str]:
    """Return the function that stems words of a language, which is named as in NLTK."""
    try:
        module = _private_copy(_MODULE)
    except Exception:  # This release of NLTK is laid out in another way.
        module = import_module(_MODULE)
    stem: Callable[[str], str] = module.SnowballStemmer(language).stem
    return stem


@cache
def _private_copy(name: str) -> Any:
    """Run one of NLTK's modules, and return it."""
    spec = PathFinder.find_spec(name, [str(_path(name).parent)])
    if spec is None or spec.loader is None:
        raise ImportError(name)
    module = module_from_spec(spec)
    vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
    spec.loader.exec_module(module)
    return module


def _import(
    name: str, scope: Any = None, local: Any = None, names: Sequence[str] = (), level: int = 0
) -> Any:
    """Do a private copy's imports. Those from NLTK give private copies too."""
    if name.partition(".")[0] != "nltk" or not names:
        return builtins.__import__(name, scope, local, names, level)
    if name == "nltk.corpus":  # For NLTK's lists of stop words, which we don't use.
        return SimpleNamespace(**dict.fromkeys(names))
    if _path(name).is_dir():
        return SimpleNamespace(**{each: _private_copy(f"{name}.{each}") for each in names})
    return _private_copy(name)


def _path(name: str) -> Path:
    """Return the place of one of NLTK's modules, without its suffix."""
    spec = find_spec("nltk")
    if spec is None or spec.origin is None:
        raise ImportError(name)
    return Path(spec.origin).parent.joinpath(*name.split(".")[1:])
