"""The options that `train` and `evaluate` share."""

from typing import Annotated, Any

import typer

Labels = Annotated[
    list[str] | None,
    typer.Option(
        "--labels",
        "-l",
        metavar="PATH",
        help="Label files, or folders of them, if not beside the recordings.",
    ),
]
Background = Annotated[
    bool,
    typer.Option(
        "--background/--no-background", help="Whether time that a label file leaves unlabelled is a class."
    ),
]
Method = Annotated[
    str | None,
    typer.Option(
        "--method",
        metavar="NAME",
        help="gaussian, kernel, gmm, vq, hmm, dtw, markov or fusion.  [default: auto]",
    ),
]
Features = Annotated[
    str | None,
    typer.Option("--features", metavar="NAMES", help="Such as mfcc,deltas.  [default: cepstra and texture]"),
]
Size = Annotated[
    int | None,
    typer.Option(
        "--size", metavar="N", help="The method's components, codewords, states, references or symbols."
    ),
]
Rate = Annotated[
    int | None,
    typer.Option("--rate", metavar="HZ", help="The rate of analysis.  [default: from the recordings]"),
]
Budget = Annotated[
    float | None,
    typer.Option(
        "--budget", metavar="SECONDS", help="Work to spend on trials, on a usual core.  [default: 20]"
    ),
]
Priors = Annotated[
    str | None, typer.Option("--priors", metavar="NAME", help="equal or counted.  [default: equal]")
]
Seed = Annotated[
    int | None, typer.Option("--seed", metavar="N", help="One seed gives one model.  [default: 0]")
]


def given(**options: Any) -> dict[str, Any]:
    """Only what the user set, so that the defaults stay the library's. Names may be in any case."""
    return {
        name: value.lower() if isinstance(value, str) else value
        for name, value in options.items()
        if value is not None
    }
