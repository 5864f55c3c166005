"""The recognisers that are worth trying, and on which views."""

from collections.abc import Sequence
from typing import Any

from earmark.core.checks import check_choice, check_integer
from earmark.core.errors import OptionError
from earmark.features import FrontEnd
from earmark.recognition.fusion import Member
from earmark.recognition.recognisers import (
    DTWRecogniser,
    GaussianRecogniser,
    GMMRecogniser,
    HMMRecogniser,
    MarkovRecogniser,
    VQRecogniser,
)
from earmark.recognition.views import FeatureView, SummaryView, View, default_views

_KINDS: dict[str, Any] = {
    kind.method: kind
    for kind in (
        GaussianRecogniser,
        GMMRecogniser,
        VQRecogniser,
        HMMRecogniser,
        DTWRecogniser,
        MarkovRecogniser,
    )
}
METHODS = ("auto", *_KINDS, "fusion")
_IN_ORDER = ("hmm", "dtw")  # these follow the order of a clip's frames
_LONGEST_ORDERED = 2.0  # seconds: longer clips seldom repeat one course, as a word or a call does


def candidates(method: str | Sequence[Member], features: Any, size: int | None, rate: int) -> list[Member]:
    """Unfitted members, from a method's name and features, or as given."""
    if not isinstance(method, str):
        members = list(method)
        if not members or not all(isinstance(member, Member) for member in members):
            raise OptionError("method must be a name, or a list of Member records")
        if features is not None or size is not None:
            raise OptionError("members carry their own features and sizes, so give no others")
        return members
    check_choice("method", method, METHODS)
    if size is not None:
        check_integer("size", size, high=4096)
        if method in ("auto", "fusion", "gaussian"):
            raise OptionError("a size needs one of the methods gmm, vq, hmm, dtw or markov")
    views: dict[str, View] = default_views(rate)
    if features is not None:
        chosen = FrontEnd(rate, features)
        name = (
            features
            if isinstance(features, str)
            else "+".join(type(each).__name__ for each in chosen.features)
        )
        views = {name: FeatureView(chosen.stacked)}
    members = []
    for kind in [method] if method in _KINDS else ["gaussian", "gmm", *_IN_ORDER]:
        for name, view in views.items():
            is_summary = isinstance(view, SummaryView)
            if features is None and is_summary != (kind == "gaussian"):
                continue
            recogniser = (
                GaussianRecogniser(spread=not is_summary) if kind == "gaussian" else _KINDS[kind](size)
            )
            members.append(Member(f"{kind} on {name}", view, recogniser))
    return members


def by_promise(members: Sequence[Member], seconds: float, *, keep_all: bool) -> list[Member]:
    """The members that suit clips of this typical length, the likeliest first."""
    is_short = seconds <= _LONGEST_ORDERED
    kinds = ("hmm", "dtw", "gaussian", "gmm") if is_short else ("gaussian", "gmm", "hmm", "dtw")

    def rank(member: Member) -> tuple[bool, int]:
        method = member.recogniser.method
        is_second_view = member.name.endswith("on timbre" if is_short else "on shape")
        return is_second_view, kinds.index(method) if method in kinds else 0

    suits = [each for each in members if keep_all or is_short or each.recogniser.method not in _IN_ORDER]
    return sorted(suits, key=rank)
