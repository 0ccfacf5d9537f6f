"""Text files, which are UTF-8, with or without a byte-order mark."""

from pathlib import Path

from neurosym.core.columns import composed
from neurosym.core.errors import InputError

ENCODING = "utf-8-sig"


def not_text(file: Path, error: UnicodeDecodeError) -> InputError:
    return InputError(f"{file} is not UTF-8 text ({error.reason}). Save it as UTF-8.")


def read_text(file: Path) -> str:
    """The whole of a file, with its accents composed."""
    try:
        return composed(file.read_text(encoding=ENCODING))
    except UnicodeDecodeError as error:
        raise not_text(file, error) from error
