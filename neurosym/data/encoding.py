"""Text files in the encodings that editors and spreadsheets save."""

import codecs
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from neurosym.core.columns import composed
from neurosym.core.errors import InputError

_BLOCK = 1 << 20
_NOT_WESTERN = re.compile(rb"[\x00\x81\x8d\x8f\x90\x9d]|[\x80-\xff]{4}")
"""Bytes that Windows-1252 text lacks, or whole words outside ASCII, as other scripts have."""
logger = logging.getLogger(__name__)


def encoding_of(file: Path, opener: Callable[[Path], Any] = lambda file: file.open("rb")) -> str:
    """UTF-8, UTF-16 by its byte-order mark, or with a warning Windows-1252, as Excel's CSV is."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with opener(file) as stream:
        block = first = stream.read(_BLOCK)
        if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        try:
            while block:
                if not block.isascii():
                    decoder.decode(block)
                block = stream.read(_BLOCK)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            if first.startswith(codecs.BOM_UTF8) or _NOT_WESTERN.search(block):
                raise not_text(file, error) from error
            logger.warning(
                "%s is read as Windows-1252. If its accents look wrong, save it as UTF-8.", file
            )
            return "cp1252"
    return "utf-8-sig"


def not_text(file: Path, error: UnicodeDecodeError) -> InputError:
    return InputError(f"{file} is not UTF-8 text ({error.reason}). Save it as UTF-8.")


def read_text(file: Path) -> str:
    """The whole of a file, with its accents composed."""
    try:
        return composed(file.read_text(encoding=encoding_of(file)))
    except UnicodeDecodeError as error:
        raise not_text(file, error) from error
