"""What a feature is: frozen settings, from which a stream builds a stage."""

from collections.abc import Callable
from typing import Any, TypeAlias

from earmark.features.clock import Clock
from earmark.io.model_file import Saveable

# Called with the next block of each source, then with whether it is the last. It returns what has become
# ready, and changes none of its inputs.
Stage: TypeAlias = Callable[..., Any]


class Node:
    """A frozen dataclass that describes one step of a front end. Equal nodes are computed once."""

    def sources(self, rate: int) -> tuple["Node", ...]:
        """The nodes that feed this one. With none, it is fed mono float32 samples."""
        return ()

    def clock(self, rate: int) -> Clock:
        return self.sources(rate)[0].clock(rate)

    def stage(self, rate: int) -> Stage:
        """A new stage, for one stream. Impossible options are refused here at the latest."""
        raise NotImplementedError


class Feature(Node, Saveable):
    """A node whose stage returns float32 (frames, columns)."""

    def columns(self, rate: int) -> list[str]:
        raise NotImplementedError


def numbered(name: str, count: int, first: int = 0) -> list[str]:
    return [f"{name}_{number}" for number in range(first, first + count)]
