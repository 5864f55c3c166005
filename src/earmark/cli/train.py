"""`earmark train`."""

import contextlib
import errno
import os
from typing import Annotated

import typer

from earmark.cli import terminal
from earmark.cli import training_options as shared
from earmark.cli.options import Jobs, Scheduler, Tier, plot_option
from earmark.core.errors import ModelError, OptionError


def train(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA...", help="A folder of class folders, a CSV manifest, or labelled recordings."
        ),
    ],
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="MODEL", help="The model file to write, such as birds.earmark."
        ),
    ] = None,
    labels: shared.Labels = None,
    add_to: Annotated[
        str | None,
        typer.Option(
            "--add-to", metavar="MODEL", help="Add the data to this model; in place unless -o is given."
        ),
    ] = None,
    tier: Tier = None,
    background: shared.Background = True,
    method: shared.Method = None,
    features: shared.Features = None,
    size: shared.Size = None,
    rate: shared.Rate = None,
    budget: shared.Budget = None,
    priors: shared.Priors = None,
    reject: Annotated[
        bool, typer.Option("--reject", help="The model always answers unknown for a clip that fits no class.")
    ] = False,
    plot: Annotated[str | None, plot_option("the held-back accuracy of each method tried")] = None,
    seed: shared.Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Learn your own classes from examples.

    It tries the plausible methods, chooses on held-back recordings, and prints an estimate of the accuracy.
    """
    from earmark.cli.batch import check_output
    from earmark.cli.model_view import show_classifier
    from earmark.cli.plotting import check_plot, save_trials
    from earmark.io.datasets import BACKGROUND, load_dataset
    from earmark.io.fasta import is_fasta
    from earmark.recognition import training

    target = output or add_to
    if target is None:
        raise OptionError("name the model file with -o, as in -o birds.earmark")
    _check_target(target)
    if any(map(is_fasta, data)):
        from earmark.cli.dna import train_dna_model

        unused: dict[str, object] = {
            "--add-to": add_to,
            "--method": method,
            "--features": features,
            "--size": size,
        }
        unused |= {"--rate": rate, "--priors": priors, "--reject": reject, "--scheduler": scheduler}
        train_dna_model(data, labels, target, unused | {"--no-background": not background, "--plot": plot})
        return
    if plot is not None:
        check_plot(plot, [*data, target, add_to, *(labels or [])])
    dataset = load_dataset(data, labels, background=BACKGROUND if background else None, tier=tier)
    check_output(target, dataset.files)
    if dataset.strays:
        terminal.note(f"Skipped {dataset.strays:,} files that are not recordings.")
    options = shared.given(
        method=method,
        features=features,
        size=size,
        rate=rate,
        budget=budget,
        priors=priors,
        reject=reject or None,
        random_state=seed,
    )
    with contextlib.ExitStack() as stack:
        options["n_jobs"] = jobs
        if scheduler:
            from earmark.io.cluster import connect

            dataset = dataset.with_absolute_paths()
            present = [file for file in dataset.files if os.path.exists(file)]
            options["n_jobs"] = stack.enter_context(
                connect(scheduler, paths=present[:: len(present) // 100 + 1])
            )
        report = stack.enter_context(terminal.progress_bar("Reading"))
        model = training.train(dataset, add_to=add_to, progress=report, **options)
    model.save(target)
    show_classifier(model, target)
    if plot is not None:
        save_trials(plot, model)


def _check_target(path: str) -> None:
    """Before the work, not after it."""
    from earmark.io.audio_files import is_recording
    from earmark.io.datasets.labelled import is_label_file
    from earmark.io.model_file import load_model

    if os.path.isdir(path) or path.endswith("/") or is_recording(path) or is_label_file(path):
        raise OptionError(f"-o {path}: name a model file, such as birds.earmark")
    if os.path.isfile(path) and os.path.getsize(path) and not path.lower().endswith(".earmark"):
        try:
            load_model(path)
        except ModelError:
            raise OptionError(f"{path}: is not a model, so it is kept; name a model file") from None
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), folder)
