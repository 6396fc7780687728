"""Show each of SQLite's writes to the simulated disk, through a shim over its usual file system.

The structures are those of https://www.sqlite.org/c3ref/vfs.html and c3ref/io_methods.html.
"""

import _sqlite3
import ctypes
import errno
import os
import sqlite3
from ctypes import CFUNCTYPE, Structure, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path

_CREATE, _JOURNAL_OR_LOG = 0x4, 0x800 | 0x80000
_Open = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_int, c_void_p)
_Delete = CFUNCTYPE(c_int, c_void_p, c_char_p, c_int)
_Write = CFUNCTYPE(c_int, c_void_p, c_void_p, c_int, c_int64)
_Truncate = CFUNCTYPE(c_int, c_void_p, c_int64)
_Sync = CFUNCTYPE(c_int, c_void_p, c_int)


class _FileSystem(Structure):
    _fields_ = (
        ("sizes", c_int * 3),
        ("next", c_void_p),
        ("name", c_char_p),
        ("data", c_void_p),
        ("open", _Open),
        ("delete", _Delete),
        ("others", c_void_p * 14),
    )


class _Methods(Structure):
    _fields_ = (
        ("version", c_int),
        ("close_and_read", c_void_p * 2),
        ("write", _Write),
        ("truncate", _Truncate),
        ("sync", _Sync),
        ("others", c_void_p * 13),
    )


class SqliteHooks:
    """SQLite keeps pointers into this, so it must last as long as the process."""

    def __init__(self):
        self.disk = None
        library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
        library.sqlite3_vfs_find.restype = c_void_p
        self._real = _FileSystem.from_address(library.sqlite3_vfs_find(None))
        self._shim = shim = _FileSystem.from_buffer_copy(self._real)
        shim.name, shim.open, shim.delete = b"simulated", _Open(self._open), _Delete(self._delete)
        library.sqlite3_vfs_register(ctypes.byref(shim), 1)
        self._real_methods = None
        self._shims = {}
        """By the address of the real methods. A database and its journal differ in their locks."""
        self._files = {}
        self._new_journals = set()

    def _open(self, _shim, name, file, flags, flags_out):
        path = name and Path(os.fsdecode(ctypes.string_at(name)))
        is_new = path and flags & _CREATE and not path.exists()
        if is_new and _code(self.disk.change, "create", path.name):
            return sqlite3.SQLITE_CANTOPEN
        code = self._real.open(ctypes.addressof(self._real), name, file, flags, flags_out)
        if path and not code:
            self._watch(file, path)
            (self._new_journals.add if flags & _JOURNAL_OR_LOG else self._new_journals.discard)(
                file
            )
        return code

    def _watch(self, file, path):
        pointer = c_void_p.from_address(file)
        if pointer.value not in self._shims:
            self._real_methods = _Methods.from_address(pointer.value)
            self._shims[pointer.value] = methods = _Methods.from_buffer_copy(self._real_methods)
            methods.write, methods.sync = _Write(self._write), _Sync(self._sync)
            methods.truncate = _Truncate(self._truncate)
        pointer.value = ctypes.addressof(self._shims[pointer.value])
        self._files[file] = path.stat().st_ino

    def _delete(self, _shim, name, syncs_folder):
        path = Path(os.fsdecode(name))
        return _code(path.unlink, True) or (syncs_folder and _code(self.disk.sync_folder))

    def _write(self, file, data, size, offset):
        refusal = _code(self.disk.admit_write, self._files[file], offset + size)
        return refusal or self._real_methods.write(file, data, size, offset)

    def _truncate(self, file, size):
        refusal = _code(self.disk.admit_write, self._files[file], size)
        return refusal or self._real_methods.truncate(file, size)

    def _sync(self, file, _flags):
        code = _code(self.disk.sync_file, self._files[file])
        if not code and file in self._new_journals:  # as the real one does, the first time
            self._new_journals.remove(file)
            return _code(self.disk.sync_folder)
        return code


def _code(operation, *arguments):
    try:
        operation(*arguments)
    except OSError as error:
        return sqlite3.SQLITE_FULL if error.errno == errno.ENOSPC else sqlite3.SQLITE_IOERR_WRITE
    return sqlite3.SQLITE_OK
