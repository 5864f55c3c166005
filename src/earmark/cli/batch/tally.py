"""Counting a batch's work, for its progress bar and its summary."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

from earmark.cli import terminal
from earmark.cli.batch.outputs import Verdict
from earmark.cli.batch.task import Outcome, Recording


class Tally:
    def __init__(self, report: Callable[..., None] | None) -> None:
        self.failed: set[str] = set()  # paths
        self.counts: Counter[str] = Counter()
        self._report = report
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._files = self._bytes = self._bytes_done = 0

    def expect(self, recording: Recording) -> None:
        self._files += 1
        self._bytes += recording.size

    def fail(self, message: str, path: str = "") -> None:
        terminal.note(f"error: {message}")
        self.counts["failed"] += 1
        self.failed.add(path)

    def skip(self, recording: Recording, verdict: Verdict) -> None:
        if verdict.warning:
            terminal.note(f"warning: {verdict.warning}")
        if verdict.failure:
            self.fail(verdict.failure, recording.path)
        else:
            self._add("kept as edited" if verdict.edited else "already done", verdict.seconds)

    def finish(self, recording: Recording, outcome: Outcome) -> None:
        for warning in outcome.warnings:
            terminal.note(f"warning: {warning}")
        self._files -= 1
        self._bytes_done += recording.size
        if outcome.failure:
            self.fail(outcome.failure, recording.path)
        else:
            self._add("done", outcome.seconds)

    def show(self) -> None:
        """Bytes stand for time, since opening every file to ask its length would take too long."""
        title = f"{_span(sum(self._seconds.values()))} done, {self._files:,} files to go"
        if self._report:
            self._report(self._bytes_done, self._bytes, title)

    def summarise(self, strays: int) -> None:
        kinds = ("done", "already done", "kept as edited", "failed")
        counts = ", ".join(f"{self.counts[kind]:,} {kind}" for kind in kinds if self.counts[kind])
        ignored = f"; other files ignored: {strays:,}" if strays else ""
        terminal.note(f"Recordings: {counts}{ignored}")
        total = sum(self._seconds.values())
        width = max(map(len, self._seconds), default=0)
        for label, seconds in sorted(self._seconds.items(), key=lambda pair: (-pair[1], pair[0])):
            terminal.note(f"  {label:<{width}}  {_span(seconds, total):>11}  {seconds / (total or 1):6.1%}")

    def _add(self, kind: str, seconds: Mapping[str, float]) -> None:
        self.counts[kind] += 1
        for label, length in seconds.items():
            self._seconds[label] += length


def _span(seconds: float, scale: float | None = None) -> str:
    """In hours, unless `scale` is too short for them."""
    if (seconds if scale is None else scale) < 3600:
        return f"{seconds / 60:.1f} min"
    return f"{seconds / 3600:,.2f} h"
