"""The state directory's disk. The files are real, and stand for the kernel's cache.

Beside them is kept what has been synced. After a power cut each sector is as it was at the last
sync or as it is now, at random. The folder is as it was at some moment since its own last sync.
"""

import errno
import os
from collections import Counter
from pathlib import Path

SECTOR = 512

_REAL_PWRITE = os.pwrite
_REAL = {name: getattr(Path, name) for name in ("open", "touch", "unlink", "replace")}


class _File:
    def __init__(self, path):
        self.name = path.name
        self.descriptor = os.open(path, os.O_RDONLY)  # outlives a deletion, which may be undone
        self.synced = b""

    @property
    def size(self):
        return os.fstat(self.descriptor).st_size

    def read(self):
        return os.pread(self.descriptor, self.size, 0)

    def after_power_cut(self, chance):
        old, new = self.synced, self.read()
        size, share = chance.choice([len(old), len(new)]), chance.choice([0, 0.5, 0.5, 0.9, 1])
        old, new = old.ljust(size, b"\0"), new + old[len(new) :]
        sectors = range(0, size, SECTOR)
        parts = ((new if chance.random() < share else old)[at : at + SECTOR] for at in sectors)
        return b"".join(parts)[:size]


class Disk:
    def __init__(self, folder, chance):
        folder.mkdir()
        self.folder = folder
        self.is_cut_off = False
        """From a kill until the dead daemon has been cleared away."""
        self.troubles = Counter()
        """How many faults are making it `full`, or `failing` at every write."""
        self.before_change = lambda operation, name: None
        self.changes = self.syncs = 0
        self._chance = chance
        self._files = {}
        self._listings = [{}]

    @property
    def is_healthy(self):
        return not +self.troubles

    @property
    def descriptors(self):
        """How many it holds itself. That of a deleted file stays until the folder is synced."""
        return len(self._files)

    def substitutes(self):
        """For the calls by which Python changes a file."""

        def watched(operation):
            def call(path, *arguments, **options):
                is_reading = (
                    operation == "open" and "r" in (*arguments, options.get("mode", "r"))[0]
                )
                does_nothing = is_reading or (operation == "unlink" and not path.exists())
                if path.parent == self.folder and not does_nothing:
                    self.change(operation, path.name)
                return _REAL[operation](path, *arguments, **options)

            return call

        calls = [(os, "pwrite", self._pwrite), (os, "fsync", self._fsync)]
        return calls + [(Path, operation, watched(operation)) for operation in _REAL]

    def change(self, operation, name):
        """Every change passes here first, and so can be the one at which the daemon dies."""
        if operation != "write":
            self._list()
        if not self.is_cut_off:
            self.changes += 1
            self.before_change(operation, name)
        if self.is_cut_off or self.troubles["failing"]:
            raise OSError(errno.EIO, "Input/output error")

    def admit_write(self, inode, end):
        file = self._file(inode)
        self.change("write", file.name)
        if self.troubles["full"] and end > file.size:
            raise OSError(errno.ENOSPC, "No space left on device")

    def sync_file(self, inode):
        file = self._file(inode)
        self.change("sync", file.name)
        file.synced = file.read()
        self.syncs += 1

    def sync_folder(self):
        self.change("sync", "the folder")
        self._listings = self._listings[-1:]
        for inode in self._files.keys() - self._listings[0].values():
            os.close(self._files.pop(inode).descriptor)

    def cut_power(self):
        self._list()
        listing = self._chance.choice(self._listings)
        left = {name: self._files[n].after_power_cut(self._chance) for name, n in listing.items()}
        self.close()
        for name in os.listdir(self.folder):
            os.unlink(self.folder / name)
        for name, content in left.items():
            with open(self.folder / name, "wb") as file:
                file.write(content)
        self._list()
        self._listings = self._listings[-1:]
        for file in self._files.values():
            file.synced = file.read()

    def sizes(self):
        return {entry.name: entry.stat().st_size for entry in os.scandir(self.folder)}

    def close(self):
        while self._files:
            os.close(self._files.popitem()[1].descriptor)

    def _pwrite(self, descriptor, data, offset):
        was_alive = not self.is_cut_off
        try:
            self.admit_write(os.fstat(descriptor).st_ino, offset + len(data))
        except OSError:
            if was_alive and self.is_cut_off:  # killed in the middle of it
                end = self._chance.randint(offset, offset + len(data)) // SECTOR * SECTOR
                _REAL_PWRITE(descriptor, data[: max(end - offset, 0)], offset)
            raise
        return _REAL_PWRITE(descriptor, data, offset)

    def _fsync(self, descriptor):
        inode = os.fstat(descriptor).st_ino
        if inode == self.folder.stat().st_ino:
            self.sync_folder()
        else:
            self.sync_file(inode)

    def _file(self, inode):
        if inode not in self._files:
            self._list()
        return self._files[inode]

    def _list(self):
        listing = dict(sorted((entry.name, entry.inode()) for entry in os.scandir(self.folder)))
        if listing != self._listings[-1]:
            self._listings.append(listing)
        for name, inode in listing.items():
            if inode not in self._files:
                self._files[inode] = _File(self.folder / name)
            self._files[inode].name = name
