"""`earmark features`"""

from typing import Annotated

import typer

from earmark.cli.options import FilesFrom, Force, Inputs, Jobs, Scheduler, plot_option

_KINDS = (
    "mfcc, log_mel, energy, zero_crossings, level_crossings, stft, envelope, filter_bank, lpc, eih, texture; "
    "then deltas or normalised, of all that comes before"
)


def features(
    inputs: Inputs = None,
    kind: Annotated[
        list[str] | None,
        typer.Option("--kind", "-k", metavar="NAMES", help=f"With commas: {_KINDS}.  [default: mfcc]"),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="PATH", help="A file, whose extension picks the format, or FOLDER/."
        ),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(
            "--format", "-f", metavar="NAME", help="npy, csv, htk or ark.  [default: npy in a folder; csv]"
        ),
    ] = None,
    rate: Annotated[
        int | None, typer.Option(metavar="HZ", help="Resample first.  [default: each recording's own rate]")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="kaldi or librosa: give that library's values.")
    ] = None,
    window: Annotated[float | None, typer.Option(metavar="SECONDS", help="The length of a frame.")] = None,
    hop: Annotated[float | None, typer.Option(metavar="SECONDS", help="The step between frames.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="OPTION=VALUE",
            help="Any other option, as in mels=64 or lpc.order=16. Repeatable.",
        ),
    ] = None,
    keys: Annotated[
        str, typer.Option(metavar="NAME", help="What names a recording in an ark: its stem, or its path.")
    ] = "stem",
    track: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Which audio track.  [default: a player's choice]")
    ] = None,
    plot: Annotated[str | None, plot_option("the features")] = None,
    files_from: FilesFrom = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Compute audio features, and write them as NumPy, CSV, HTK or Kaldi ark."""
    from earmark.cli.batch import STANDARD_OUTPUT, run_batch
    from earmark.cli.features_task import Extraction, is_lone, parse_settings, pick_format
    from earmark.features.names import named_features

    output = None if output in STANDARD_OUTPUT else output
    named = {"preset": preset and preset.lower(), "window": window, "hop": hop}
    options = {name: value for name, value in named.items() if value is not None} | parse_settings(
        settings or []
    )
    extraction = Extraction(
        named_features(kind or "mfcc", options), rate, pick_format(format, output), keys, track
    )
    if plot is not None:
        from earmark.cli.plotting import check_lone_input, check_plot

        check_lone_input(inputs, output, files_from, scheduler)
        check_plot(plot, [*(inputs or []), output])
    lone = is_lone(inputs, files_from)
    if output is not None or plot is None:
        if inputs and lone and output is None and scheduler is None:
            extraction.print(inputs[0])
        else:
            task = extraction.task(output, lone)
            run_batch(
                task, inputs, output, files_from=files_from, jobs=jobs, scheduler=scheduler, force=force
            )
    if plot is not None and inputs:
        extraction.plot(inputs[0], plot)
