"""The registry of methods. A new scorer is one module and one line here."""

from inspect import signature
from pkgutil import resolve_name
from typing import Any

from annotation.engine.scorers.base import Scorer

# Named, not imported, so that a process loads only the methods that it uses.
SCORERS = {
    "learned": "learned:Learned",
    "zero-shot": "zero_shot:ZeroShot",
    "sco": "sco:Sco",
    "ncp": "ncp:Ncp",
    "ncp-embedding": "ncp:NcpEmbedding",
    "fiksvm": "fiksvm:FikSvm",
    "fiksvm-embedding": "fiksvm:FikSvmEmbedding",
}


def scorer_class(method: str) -> type[Scorer]:
    return resolve_name(f"{__name__}.{SCORERS[method]}")


def make_scorer(method: str, **settings: Any) -> Scorer:
    """The method's scorer, given those of the `settings` that its constructor names."""
    scorer = scorer_class(method)
    accepted = signature(scorer).parameters
    return scorer(**{name: value for name, value in settings.items() if name in accepted})
