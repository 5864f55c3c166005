"""Features by the names that people type, such as "mfcc,energy,deltas"."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import earmark.features
from earmark.core.errors import OptionError
from earmark.features.derived import Derived
from earmark.features.feature import Feature
from earmark.features.stack import Stack

_OTHER_SPELLINGS = {"fbank": "logmel", "delta": "deltas", "normalized": "normalised", "cmvn": "normalised"}


def feature_classes() -> dict[str, Any]:
    """Every kind of feature by name: ours, and those that the program has defined."""
    for name in earmark.features.__all__:
        getattr(earmark.features, name)
    found, kinds = Feature.__subclasses__(), {}
    for kind in found:
        found += kind.__subclasses__()
        if kind not in (Stack, Derived) and not kind.__name__.startswith("_"):
            kinds[re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", kind.__name__).lower()] = kind
    return dict(sorted(kinds.items()))


def named_features(features: str | Feature | Sequence[str | Feature], **options: Any) -> tuple[Feature, ...]:
    """Features from names. Each option goes to every named feature that has it.

    "deltas" adds the deltas of all that comes before it, and "normalised" replaces all that.
    """
    result: list[Any] = []
    unused = set(options)
    for item in features if isinstance(features, list | tuple) else [features]:
        if not isinstance(item, str):
            result.append(item)
            continue
        for name in filter(None, re.split(r"[\s,;+]+", item)):
            kind = _class_named(name)
            fields = {field.name for field in dataclasses.fields(kind)}
            if issubclass(kind, Derived):
                if not result:
                    raise OptionError(f"{name} must follow another feature, as in mfcc,{name}")
                earlier = result[0] if len(result) == 1 else Stack(tuple(result))
                result = [*result, kind(earlier)] if kind.keeps_source else [kind(earlier)]
            else:
                result.append(kind(**{key: value for key, value in options.items() if key in fields}))
                unused -= fields
    if unused and result:
        raise OptionError(f"none of these features has the option {min(unused)}")
    return tuple(result)


def _class_named(name: str) -> Any:
    kinds = feature_classes()
    key = re.sub(r"[-_]", "", name.lower())
    for known, kind in kinds.items():
        if known.replace("_", "") == _OTHER_SPELLINGS.get(key, key):
            return kind
    raise OptionError(f"there is no feature {name!r}; choose from {', '.join(kinds)}")
