"""Writing a file so that a failure loses no earlier one."""

import ctypes
import os
import secrets
import sys
from pathlib import Path


def write_file(path: str | os.PathLike[str], content: memoryview) -> None:
    """Write as ``open(path, "wb")`` would, but beside `path` and then renaming where that is alike.

    It is not for a pipe, a device, a file with other names or another owner, or a read-only folder.
    """
    target = Path(os.path.realpath(path))
    if os.path.exists(path):
        if not _is_replaceable(target):
            Path(path).write_bytes(content)
            return
        os.close(os.open(target, os.O_WRONLY))  # A rename would not ask for this permission.
    elif not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save {path}: its folder does not exist")
    temporary = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            if target.exists():
                os.fchmod(file.fileno(), target.stat().st_mode & 0o777)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _rename(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def _rename(source: Path, target: Path) -> None:
    if sys.platform == "win32" and target.exists():
        # A plain rename would swap the file's access rights for those of its folder.
        if not ctypes.windll.kernel32.ReplaceFileW(str(target), str(source), None, 0, None, None):
            raise ctypes.WinError()
    else:
        source.replace(target)


def _is_replaceable(target: Path) -> bool:
    if not target.is_file() or target.stat().st_nlink > 1:
        return False
    if sys.platform == "win32":  # Python reports no owners there.
        return True
    is_ours = target.stat().st_uid == os.geteuid()
    return is_ours and os.access(target.parent, os.W_OK, effective_ids=True)
