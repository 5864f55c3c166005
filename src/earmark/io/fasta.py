"""FASTA files, read in pieces so that a chromosome is never in memory whole."""

import io
import os
import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from earmark.core.errors import DataError

_NAME = re.compile(r"[^.].*\.(fa|fasta|fna|fas|ffn|fsa|mfa)(\.(gz|bgz|bz2|xz|zst))?", re.IGNORECASE)
_BLOCK = 2**20  # characters
_CONTINUED = "\x01"  # names the rest of a record that an earlier block began
_BASES = b"acgtunrykmswbdhvxACGTUNRYKMSWBDHVX-.*"


class Piece(NamedTuple):
    record: str  # the first word of its header
    start: int  # 0 in a record's first piece
    bases: bytes


def is_fasta(path: str | os.PathLike[str]) -> bool:
    """By its name."""
    return _NAME.fullmatch(os.path.basename(path)) is not None


def read_fasta(path: str | os.PathLike[str]) -> Iterator[Piece]:
    """The DNA of a plain or compressed file, in order. Records with no bases are left out."""
    record, start, is_empty = "", 0, True
    for header, text in _parse(path):
        if header != _CONTINUED:
            record, start = next(iter(header.split()), ""), 0
        bases = text.encode("ascii").translate(None, string.whitespace.encode())
        if bases and not record:
            raise DataError(f"{path}: a record has no name; FASTA begins with a line such as >chr1")
        if foreign := bases.translate(None, _BASES):
            position = start + bases.index(foreign[:1]) + 1
            raise DataError(f"{path}: not DNA: {record} has {chr(foreign[0])!r} as base {position:,}")
        if bases:
            yield Piece(record, start, bases)
            start, is_empty = start + len(bases), False
    if is_empty:
        raise DataError(f"{path}: has no bases")


def _parse(path: str | os.PathLike[str]) -> Iterator[tuple[str, str]]:
    """dnaio holds each record whole, so it is given the file in blocks, each made a small FASTA file."""
    import dnaio
    from xopen import xopen

    header = ""
    with open(path, "rb") as raw:
        try:
            with xopen(raw, "rt", threads=0, encoding="utf-8-sig", errors="replace") as file:
                while block := file.read(_BLOCK) + file.readline(_BLOCK):
                    if "\0" in block:
                        raise DataError(f"{path}: not FASTA in plain or UTF-8 text")
                    content = f">{header}\n{block}".encode("ascii", "backslashreplace")
                    for record in dnaio.FastaReader(io.BytesIO(content)):
                        yield record.name, record.sequence
                    header = _CONTINUED
        except DataError:
            raise
        except Exception as error:  # each decompressor has errors of its own
            raise DataError(f"{path}: damaged or cut short: {error}") from error
