"""Where a run keeps data too large for memory."""

import os
from pathlib import Path

from firth.errors import file_errors


def usable_work_folder(given: str | os.PathLike[str] | None) -> Path:
    """The given folder or the user's cache, since the temporary folder may be memory.

    Work files are nameless (`tempfile.TemporaryFile`), so even a killed run leaves none.
    """
    import platformdirs

    folder = platformdirs.user_cache_path("firth") if given is None else Path(given)
    with file_errors("make the work folder (work_folder chooses another)", folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder
