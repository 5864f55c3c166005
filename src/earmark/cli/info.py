"""`earmark info`."""

import json
import os
import sys
from typing import Annotated, Any

import typer


def info(
    model: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="A model file.  [default: the built-in model]")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show a model's classes, features, method, size and estimated accuracy."""
    from earmark.cli.model_view import classifier_facts, show_classifier, show_facts
    from earmark.io.model_file import load_model
    from earmark.recognition.builtin import BUILTIN_PATH
    from earmark.recognition.classifier import Classifier

    path = model or os.fspath(BUILTIN_PATH)
    loaded = load_model(path)
    facts = classifier_facts(loaded) if isinstance(loaded, Classifier) else _other_facts(loaded)
    if as_json:
        sys.stdout.write(
            json.dumps({"model": path, "bytes": os.path.getsize(path), **facts}, indent=2) + "\n"
        )
    elif isinstance(loaded, Classifier):
        show_classifier(loaded, path)
    else:
        show_facts(
            path, {name: ", ".join(fact) if isinstance(fact, list) else fact for name, fact in facts.items()}
        )


def _other_facts(model: Any) -> dict[str, Any]:
    from earmark.recognition.segmenter import Segmenter

    if not isinstance(model, Segmenter):
        return model.describe() if hasattr(model, "describe") else {"kind": type(model).__name__}
    detector = getattr(model.detector, "detector", model.detector)
    features = getattr(getattr(detector, "front_end", None), "features", ())
    return {
        "classes": list(model.labels),
        "method": f"{type(detector).__name__}, decoded by Viterbi",
        "features": [type(feature).__name__ for feature in features],
        "rate": detector.rate,
        "step": detector.step,
    }
