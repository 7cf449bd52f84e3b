import os
import shutil

import numpy as np
import pytest
from commands import call
from scenes import blocks, labels_of, save, write_folder
from segbench.preprocessing.cache import Cache, atomic
from segbench.preprocessing.sources import File
from segbench.preprocessing.upkeep import cache_in_use, clear_cache

from segbench.errors import InputError


@pytest.fixture
def reads(monkeypatch):
    paths, read = [], File.read
    monkeypatch.setattr(File, "read", lambda file: paths.append(file.path) or read(file))
    return paths


def test_each_file_is_decoded_once_for_each_setting(root, load, reads):
    write_folder(root)
    first = load(root)
    assert len(reads) == 12
    assert load(root).digest == first.digest
    assert len(reads) == 12
    assert load(root, size="24x16").image(first.splits["val"][0]).shape == (32, 48, 3)
    assert len(reads) == 24


def test_an_edit_is_noticed_even_with_its_size_and_time_put_back(root, load):
    write_folder(root, suffix="bmp")
    before, path = load(root), root / "masks/0.bmp"
    status = path.stat()
    save(path, blocks(99))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    after = load(root)
    np.testing.assert_array_equal(labels_of(after)["images/0.png"], blocks(99))
    assert after.digest != before.digest


def test_deleted_arrays_are_made_again(root, load):
    truth = write_folder(root)
    shutil.rmtree(load(root).cache.root / "arrays")
    np.testing.assert_equal(labels_of(load(root)), truth)


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(OSError, match="full"), atomic(tmp_path / "folder/file") as partial:
        partial.write_text("half")
        raise OSError("full")
    assert list((tmp_path / "folder").iterdir()) == []


def test_the_last_user_brings_the_cache_down_to_its_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("SEGBENCH_CACHE", str(tmp_path))
    monkeypatch.setenv("SEGBENCH_CACHE_GB", "2.5e-5")
    cache, mine = Cache(), save(tmp_path / "mine.txt", "not the cache's")
    with cache_in_use():
        with cache_in_use():
            for age, key in enumerate(("new", "recent", "old")):
                cache.save(key, np.zeros(10_000, np.uint8))
                os.utime(next(tmp_path.rglob(f"{key}.npy")), (1e9 - age, 1e9 - age))
        assert "old" in cache
        with pytest.raises(InputError, match="is using the cache"):
            clear_cache()
    assert [key in cache for key in ("new", "recent", "old")] == [True, True, False]
    assert "0.00 GB" in call("segbench", "cache", "--clear").stdout
    assert "new" not in cache
    assert mine.exists()


@pytest.mark.parametrize(
    "array",
    [np.arange(24, dtype=">u2").reshape(2, 3, 4), np.eye(3, 5, 1).T, np.empty((0, 3)), np.array(7)],
    ids=["big-endian", "by columns", "empty", "one number"],
)
def test_an_array_comes_back_as_numpy_saved_it(array, tmp_path):
    Cache(tmp_path).save("key", array)
    loaded = Cache(tmp_path).load("key")
    np.testing.assert_array_equal(loaded, array, strict=True)
    assert not loaded.flags.writeable
