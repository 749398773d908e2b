"""Files that are replaced in one move, and records that carry their format's version."""

import errno
import os
import stat
import sys

import pytest

from mask_kernels._disk import reading_record, replace_file, replacing, write_record


def fsync_fails(monkeypatch, number):
    def fsync(_descriptor):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", fsync)


def test_a_write_that_breaks_off_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    (path := tmp_path / "kept").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    fsync_fails(monkeypatch, errno.ENOSPC)
    with pytest.raises(OSError, match="kept was not written, and is as it was: No space"):
        replace_file(path, b"new")
    assert ([*tmp_path.iterdir()], path.read_bytes()) == ([path], b"old")


def test_a_file_system_that_cannot_sync_is_written_to_all_the_same(tmp_path, monkeypatch):
    fsync_fails(monkeypatch, errno.EINVAL)
    replace_file(tmp_path / "new" / "marks.csv", b"new")
    assert (tmp_path / "new" / "marks.csv").read_bytes() == b"new"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions.")
@pytest.mark.parametrize(("mode", "after"), [(0o666, 0o640), (0o600, 0o600)])
def test_a_file_keeps_its_permissions_within_those_asked_for(tmp_path, mode, after):
    (path := tmp_path / "kept").touch()
    path.chmod(0o640)
    replace_file(path, b"new", mode)
    assert stat.S_IMODE(path.stat().st_mode) == after


def test_a_record_is_read_by_its_own_release_and_later_ones(tmp_path):
    def read(version, name):
        with reading_record(path, version, damaged="Damaged.", newer="Newer.") as record:
            return record[name]

    write_record(path := tmp_path / "record.json", 2, {"marks": [7]})
    assert read(2, "marks") == read(3, "marks") == [7]
    with pytest.raises(ValueError, match="Newer"):
        read(1, "marks")
    with pytest.raises(ValueError, match="Damaged"):
        read(2, "students")
