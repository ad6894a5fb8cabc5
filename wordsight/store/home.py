"""An embedded store's folder: private to its user, and with a little disk space held back for deleting."""

import re
import shutil
import stat
from contextlib import suppress
from pathlib import Path

DATABASE = "wordsight.db"
OBJECTS = "objects"
_PRIVATE = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", OBJECTS, "detached.log")
_NETWORK_FILE_SYSTEM = re.compile(
    r"nfs4?|cifs|smb(3|fs)|afpfs|afs|9p|(web)?dav(fs)?|ceph(-fuse)?|glusterfs|lustre|gpfs|beegfs|juicefs"
    r"|sshfs|rclone|s3fs|gcsfuse|blobfuse2?"
)
_RESERVE = "reserved-space"
_LEAST_RESERVE, _MOST_RESERVE = 1 << 20, 64 << 20


def make_private(home: Path) -> None:
    """Close our files to other users. The folder itself may hold other things, and keeps its permissions."""
    # SQLite gives its journal files the permissions of the database.
    if not (home / DATABASE).exists():
        (home / DATABASE).touch(mode=0o600)
    for path in (home / name for name in _PRIVATE):
        with suppress(FileNotFoundError, PermissionError):
            if (mode := stat.S_IMODE(path.stat().st_mode)) & stat.S_IRWXO:
                path.chmod(mode & stat.S_IRWXU)


def network_file_system(home: Path) -> str | None:
    """The kind that the folder is on, if any. SQLite's write-ahead log needs memory that all its users share."""
    import psutil

    # A later mount hides an earlier one at the same place.
    kinds = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    folder = home.resolve()
    kind = next((kinds[place] for place in (folder, *folder.parents) if place in kinds), "").removeprefix("fuse.")
    return kind if _NETWORK_FILE_SYSTEM.fullmatch(kind) else None


def reserve_bytes(home: Path) -> int:
    """Room for the journal of one deletion, which is never larger than the database."""
    size = (home / DATABASE).stat().st_size if (home / DATABASE).exists() else 0
    return min(max(2 * size, _LEAST_RESERVE), _MOST_RESERVE)


def adjust_reserve(home: Path) -> None:
    """Hold the space while the disk has room, and give it up when it has none: SQLite needs space even to delete."""
    path, wanted, free = home / _RESERVE, reserve_bytes(home), shutil.disk_usage(home).free
    with suppress(OSError):
        if free < wanted:
            path.unlink()
        elif free > 4 * wanted and (not path.exists() or path.stat().st_size < wanted // 2):
            path.write_bytes(bytes(wanted))
