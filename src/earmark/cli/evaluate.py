"""`earmark evaluate`."""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli import terminal
from earmark.cli import training_options as shared
from earmark.cli.options import Jobs, Tier, plot_option
from earmark.cli.segment import parse_merges

if TYPE_CHECKING:
    from earmark.recognition.evaluation import Evaluation

_SHOWN = 10  # mistakes, or recordings


def evaluate(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA...", help="Labelled data, as for train; or two label files: true, then found."
        ),
    ],
    model: Annotated[
        str | None, typer.Option("--model", "-m", metavar="MODEL", help="The model to score.")
    ] = None,
    by: Annotated[
        str | None, typer.Option("--by", metavar="UNIT", help="Cross-validate by fold, group or recording.")
    ] = None,
    labels: shared.Labels = None,
    tier: Tier = None,
    background: shared.Background = True,
    merge: Annotated[
        list[str] | None, typer.Option("--merge", metavar="OLD=NEW", help="Count one label as another.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option("--tolerance", metavar="SECONDS", help="How far off a boundary may be.")
    ] = 0.5,
    strict: Annotated[
        bool, typer.Option("--strict", help="Compare labels literally, silence and gaps too.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every mistake.")] = False,
    plot: Annotated[str | None, plot_option("the confusion matrix")] = None,
    method: shared.Method = None,
    features: shared.Features = None,
    size: shared.Size = None,
    rate: shared.Rate = None,
    budget: shared.Budget = None,
    priors: shared.Priors = None,
    seed: shared.Seed = None,
    jobs: Jobs = None,
) -> None:
    """Score a model or a label file, or cross-validate training.

    With neither -m nor --by, it scores the built-in model if the data has only its labels or is one
    recording, and otherwise cross-validates.
    """
    from earmark.cli.plotting import check_plot, save_confusion
    from earmark.io.datasets import BACKGROUND
    from earmark.io.datasets.loading import holds_recordings

    if plot is not None:
        check_plot(plot, [*data, model, *(labels or [])])
    scoring = {"merge": parse_merges(merge or []), "tolerance": tolerance, "strict": strict}
    options = shared.given(
        method=method,
        features=features,
        size=size,
        rate=rate,
        budget=budget,
        priors=priors,
        random_state=seed,
    )
    if len(data) == 2 and not (model or by or labels or options or any(map(holds_recordings, data))):
        from earmark.cli.score_labels import score_label_files

        scores = score_label_files(data[0], data[1], as_json=as_json, tier=tier, **scoring)  # type: ignore[arg-type]
        if plot is not None:
            save_confusion(plot, scores.confusion)
        return

    from earmark.recognition import evaluation

    options |= {"labels": labels, "by": by, "background": BACKGROUND if background else None, "tier": tier}
    with terminal.progress_bar("Reading") as report:
        result = evaluation.evaluate(data, model, scoring=scoring, progress=report, n_jobs=jobs, **options)
    if as_json:
        sys.stdout.write(json.dumps(result.as_dict(), indent=2) + "\n")
    else:
        _show(result)
    if plot is not None:
        save_confusion(plot, result.confusion)


def _show(result: "Evaluation") -> None:
    from earmark.cli.model_view import plain_table
    from earmark.cli.score_labels import confusion_tables, print_segment_scores

    out = terminal.console()
    out.print(result.subject)
    interval = "95% interval: {:.1%} to {:.1%}".format(*result.interval) if result.interval else ""
    if result.segments:
        print_segment_scores(result.segments)
        parts = list(result.parts.items())[: _SHOWN if len(result.parts) > 1 else 0]
        tables = []
        out.print(interval, end="\n" if interval else "")
    else:
        out.print(f"Accuracy: {result.accuracy:.1%} of {result.confusion.matrix.sum():,} clips", style="bold")
        out.print(f"{interval}\nExpected calibration error: {result.calibration_error:.3f}")
        parts, tables = list(result.parts.items()), confusion_tables(result.confusion, "clips")
    if parts:
        header = ["worst recordings" if result.segments else "fold", "accuracy"]
        tables.append(plain_table(header, [(name, f"{accuracy:.1%}") for name, accuracy in parts]))
    if result.mistakes:
        rows = [(*mistake[:3], f"{mistake.confidence:.0%}") for mistake in result.mistakes[:_SHOWN]]
        tables.append(plain_table(["worst mistakes", "true", "found", "confidence"], rows, text_columns=3))
    for table in tables:
        out.print()
        out.print(table)
