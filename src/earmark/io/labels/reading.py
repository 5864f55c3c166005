"""Reading a label file of any format, and finding one recording in it."""

import itertools
import os
import re
import unicodedata
import warnings
from collections.abc import Iterable
from operator import attrgetter, lt
from pathlib import Path, PurePosixPath

from earmark.core.errors import EarmarkWarning, LabelError
from earmark.core.segments import Segment, segments_from_columns, unify_spellings
from earmark.io.labels.base import one_word
from earmark.io.labels.formats import FORMATS, LABEL_EXTENSIONS, choose_format, detect_format
from earmark.io.text import quoted, read_text


def read_label_table(
    path: str | os.PathLike[str], format: str | None = None, *, tier: str | None = None
) -> dict[str, list[Segment]]:
    """The segments of each recording that a label file names, by start time. One with no name is under "".

    Gaps and overlaps are kept, and a point has `start == end`. `tier` picks a TextGrid's tier, by name or
    number, or the column of a table that holds the labels.
    """
    text = read_text(path)
    reader = FORMATS[choose_format(format) if format else detect_format(text, path)].read
    entries = reader(text, os.fspath(path), tier)
    labels = entries.labels
    if any(old != new for old, new in unify_spellings(set(labels)).items()):
        labels = list(map(unify_spellings(labels).__getitem__, labels))
    rest = iter(segments_from_columns(entries.starts, entries.ends, labels, entries.confidences))
    table: dict[str, list[Segment]] = {}
    for file, run in itertools.groupby(entries.files):
        table.setdefault(file, []).extend(itertools.islice(rest, len(list(run))))
    for segments in table.values():
        starts = [segment.start for segment in segments]
        if not all(map(lt, starts, starts[1:])):
            segments.sort(key=attrgetter("start", "end", "label"))
    return table


def read_label_folder(folder: str | os.PathLike[str], *, tier: str | None = None) -> dict[str, list[Segment]]:
    """As `read_label_table`, for all label files under a folder.

    A file that covers one recording is taken to be named after it, as `earmark segment -o FOLDER/` names it.
    """
    table: dict[str, list[Segment]] = {}
    origins: dict[str, Path] = {}
    for path in sorted(Path(folder).rglob("*")):
        place = path.relative_to(folder).as_posix()
        ending = max((each for each in LABEL_EXTENSIONS if place.lower().endswith(each)), key=len, default="")
        if not ending or "/." in f"/{place}" or not path.is_file():
            continue
        found = read_label_table(path, tier=tier)
        if len(found) < 2:
            found = {place[: -len(ending)]: next(iter(found.values()), [])}
        for name in found:
            if origins.setdefault(name, path) != path:
                raise LabelError(f"{origins[name]} and {path} both label {quoted(name)}; keep one")
        table |= found
    if not table:
        raise LabelError(f"{folder}: holds no label file")
    return table


def read_labels(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    file: str | os.PathLike[str] | None = None,
    tier: str | None = None,
) -> list[Segment]:
    """The segments of one recording. `file` picks it from a table of several; see `read_label_table`."""
    return pick_recording(read_label_table(path, format, tier=tier), path, file)


def pick_recording(
    table: dict[str, list[Segment]], path: str | os.PathLike[str], file: str | os.PathLike[str] | None
) -> list[Segment]:
    """The segments of `file` in a table that was read from `path`."""
    name = None if file is None else find_recording(table, file, Path(path).parent)
    if name is not None:
        return table[name]
    if len(table) > 1:
        names = ", ".join(map(quoted, list(table)[:3])) + (", ..." if len(table) > 3 else "")
        problem = "pick one with file=" if file is None else f"no one of them is clearly {file}"
        raise LabelError(f"{path}: covers {len(table)} recordings ({names}); {problem}")
    name, segments = next(iter(table.items()), ("", []))
    if file is not None and name not in ("", "-"):
        warnings.warn(f"{path}: was made for {quoted(name)}, not for {file}", EarmarkWarning, stacklevel=2)
    return segments


def read_label_pairs(
    reference: str | os.PathLike[str], hypothesis: str | os.PathLike[str], *, tier: str | None = None
) -> list[tuple[list[Segment], list[Segment]]]:
    """What two label files or folders say of each recording that both cover. `tier` is the reference's."""
    truths, guesses = (
        (read_label_folder if os.path.isdir(path) else read_label_table)(path, tier=its_tier)
        for path, its_tier in ((reference, tier), (hypothesis, None))
    )
    mirrored = os.path.isdir(reference) and os.path.isdir(hypothesis)
    for path, table in ((reference, truths), (hypothesis, guesses)):
        if not table:
            raise LabelError(f"{path}: holds no segment")
    if len(truths) == len(guesses) == 1 and not mirrored:
        return [(*truths.values(), *guesses.values())]  # type: ignore[list-item]
    # A file that names no recording is taken to be named after it.
    truths, guesses = (
        {name or os.fspath(path): segments for name, segments in table.items()}
        for path, table in ((reference, truths), (hypothesis, guesses))
    )
    matches = {
        name: name if name in guesses else find_recording(guesses, name, same_folders=mirrored)
        for name in truths
    }
    matches |= {
        match: name
        for name in guesses.keys() - matches.values()
        if (match := find_recording(truths, name, same_folders=mirrored)) and not matches[match]
    }
    pairs = [(truths[name], guesses[match]) for name, match in matches.items() if match]
    if not pairs:
        raise LabelError(f"{reference} and {hypothesis} have no recording in common")
    if missing := [name for name, match in matches.items() if not match]:
        message = f"{hypothesis}: lacks {len(missing)} of the {len(truths)} recordings"
        warnings.warn(
            f"{message}, such as {quoted(missing[0])}; they are not scored", EarmarkWarning, stacklevel=2
        )
    return pairs


def find_recording(
    names: Iterable[str],
    audio_path: str | os.PathLike[str],
    folder: str | os.PathLike[str] | None = None,
    *,
    same_folders: bool = False,
) -> str | None:
    """Which of a table's names means the recording, or None if none does or several do equally well.

    A name may be a path from `folder`, from the working folder or on another machine, with or without the
    extension. The one that agrees with most of the end of `audio_path` wins. A name in other folders
    is passed over if it leads to another file of the same name, or with `same_folders`.
    """
    target = os.path.abspath(audio_path)
    wanted = _parts(target)
    ranks: dict[tuple[int, int], list[str]] = {}
    # Most names of a large table can be passed over cheaply.
    hint = re.split("[^a-z0-9]", wanted[-1].casefold().rpartition(".")[0])
    longest_word = max(hint, key=len)
    for name in (name for name in names if longest_word in name.casefold()):
        parts = _parts(name)
        if not parts or not (likeness := _name_likeness(parts[-1], wanted[-1])):
            continue
        folders = zip(parts[-2::-1], wanted[-2::-1], strict=False)
        depth = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], folders))
        places = {os.path.abspath(os.path.join(folder or "", name)), os.path.abspath(name)}
        present = [place for place in places if os.path.exists(place)]
        if target in places or os.path.realpath(target) in map(os.path.realpath, present):
            depth = len(wanted) + len(parts)
        elif depth < len(parts) - 1:
            # With another extension, it is more likely a converted copy than a namesake.
            if same_folders or (parts[-1] == wanted[-1] and present and os.path.exists(target)):
                continue
            depth -= len(wanted)  # a name in another folder ranks below one that says less
        ranks.setdefault((depth, likeness), []).append(name)
    best = ranks[max(ranks)] if ranks else []
    return best[0] if len(best) == 1 else None


def _parts(path: str) -> list[str]:
    path = unicodedata.normalize("NFC", path)  # macOS may store an accent apart from its letter
    return [one_word(part) for part in path.replace("\\", "/").split("/") if part not in ("", ".")]


def _name_likeness(name: str, wanted: str) -> int:
    if name == wanted:
        return 3
    name, wanted = name.casefold(), wanted.casefold()
    stem = PurePosixPath(wanted).stem
    if name in (wanted, stem):
        return 2
    return int(name.startswith(stem) and PurePosixPath(name).stem == stem)
