"""pack, info, verify and sample."""

import csv
import errno
import io
import shutil
import signal

import h5py
import numpy as np
import pytest
from commands import (
    BUILD,
    SHARDLINE,
    dump,
    execute,
    fingerprint,
    kill_switch,
    pretending,
    report,
    shardline,
)
from PIL import Image


def read_with_h5py(folder):
    samples = []
    for path in sorted(folder.glob("shard-*.h5")):
        with h5py.File(path) as f:
            images, names = f["offsets/image"][:], f["names/offsets"][:]
            for i, label in enumerate(f["fields/label"]):
                name = f["names/bytes"][names[i] : names[i + 1]].tobytes().decode()
                jpeg = f["fields/image"][images[i] : images[i + 1]].tobytes()
                samples.append((name, f["classes"].asstr()[label], jpeg))
    return samples


@pytest.fixture
def source(pictures, tmp_path):
    return shutil.copytree(pictures, tmp_path / "source")


def test_h5py_reads_every_picture_with_its_class_and_pixels(pictures, shards):
    samples = read_with_h5py(shards)
    names = [name for name, _, _ in samples]
    assert sorted(names) == sorted(str(p.relative_to(pictures)) for p in pictures.glob("*/*"))
    assert names != sorted(names)
    for name, label, jpeg in samples:
        assert name.startswith(label + "/")
        assert np.array_equal(Image.open(io.BytesIO(jpeg)), Image.open(pictures / name))


def test_h5py_reads_every_type_from_shards_and_dumps(tmp_path):
    execute([BUILD / "tests/write_types", tmp_path / "d"])
    raw = bytes(i + 1 if i % 2 == 0 else 0 for i in range(32))
    names = [f"{kind}{bits}" for kind in "ui" for bits in (8, 16, 32, 64)]
    names += ["f16", "f32", "f64", "c64", "c128"]
    expected = {name: np.frombuffer(raw, f"<{name[0]}{int(name[1:]) // 8}", 2) for name in names}
    expected["bool"] = np.array([True, False])
    expected["bf16"] = (expected["u16"].astype(np.uint32) << 16).view(np.float32)
    delivered = dump(tmp_path / "d", tmp_path / "dump")
    with h5py.File(tmp_path / "d/shard-00000.h5") as file:
        assert set(file["fields"]) == set(expected)
        for name, values in expected.items():
            for got in (file["fields"][name][0], delivered[f"fields/{name}"][0]):
                assert got.dtype == values.dtype, name
                assert np.array_equal(got, values), name


def test_no_tiles_keeps_the_bytes_and_tiles_keep_the_orientation(source, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.new("RGB", (9, 9)).save(source / "dots/turned.jpg", exif=exif, icc_profile=b"profile")
    shardline("pack", source, tmp_path / "plain", "--no-tiles")
    assert all(
        jpeg == (source / n).read_bytes() for n, _, jpeg in read_with_h5py(tmp_path / "plain")
    )
    assert "not be tiled" not in shardline("pack", source, tmp_path / "tiled").stdout
    jpeg = {name: jpeg for name, _, jpeg in read_with_h5py(tmp_path / "tiled")}["dots/turned.jpg"]
    stored = Image.open(io.BytesIO(jpeg))
    assert b"Shardline tiles" in jpeg
    assert (stored.getexif()[0x112], stored.info["icc_profile"]) == (6, b"profile")


def test_lossy_packing_shrinks_only_what_is_too_large(pictures, shards, tmp_path):
    shardline("pack", pictures, tmp_path / "d", "--max-side", 380)
    shrunk = 0
    for name, _, jpeg in read_with_h5py(tmp_path / "d"):
        stored, original = Image.open(io.BytesIO(jpeg)), Image.open(pictures / name)
        scale = min(380 / max(original.size), 1)
        assert stored.size == tuple(round(side * scale) for side in original.size)
        error = np.abs(
            np.asarray(stored, int) - original.resize(stored.size, Image.BILINEAR)
        ).mean()
        assert error < 5 if scale < 1 else error == 0
        shrunk += scale < 1
    assert 0 < shrunk < 26
    shardline("pack", pictures, tmp_path / "e", "--quality", 30)
    assert report("info", tmp_path / "e")["bytes"] < 0.6 * report("info", shards)["bytes"]


def test_info_describes_the_dataset(shards):
    info = report("info", shards)
    assert (info["samples"], info["shards"]) == (26, len(list(shards.glob("*.h5"))))
    assert info["shards"] > 2
    assert info["classes"] == ["checks", "dots", "rings", "stripes"]
    assert [(f["name"], f["kind"]) for f in info["fields"]] == [
        ("image", "image"),
        ("label", "tensor"),
    ]
    assert "label: i64" in shardline("info", shards).stdout


@pytest.mark.parametrize(("ranks", "workers"), [(1, 1), (2, 3), (3, 1), (4, 2)])
def test_ids_do_not_depend_on_ranks_or_threads(pictures, shards, tmp_path, ranks, workers):
    shardline("pack", pictures, tmp_path / "d", "--workers", workers, ranks=ranks)
    assert read_with_h5py(tmp_path / "d") == read_with_h5py(shards)
    assert fingerprint(tmp_path / "d") == fingerprint(shards)
    assert "intact: 26 samples" in shardline("verify", tmp_path / "d", ranks=ranks).stdout


def test_the_seed_changes_the_ids(pictures, shards, tmp_path):
    shardline("pack", pictures, tmp_path / "d", "--seed", 1)
    assert read_with_h5py(tmp_path / "d") != read_with_h5py(shards)
    assert sorted(read_with_h5py(tmp_path / "d")) == sorted(read_with_h5py(shards))


def test_nested_linked_and_oddly_named_files(source, tmp_path):
    (source / "dots/deep/er").mkdir(parents=True)
    (source / "dots/deep/er/é 1.JPEG").symlink_to(source / "checks/00000.jpg")
    for stray in ["README.txt", "dots/Thumbs.db", "dots/._00001.jpg"]:
        (source / stray).write_text("not a picture")
    assert "passed over 3 hidden or stray files" in shardline("pack", source, tmp_path / "d").stderr
    assert ("dots/deep/er/é 1.JPEG", "dots") in [s[:2] for s in read_with_h5py(tmp_path / "d")]
    (source / "dots/deep/up").symlink_to(source / "dots")
    assert "circle" in shardline("pack", source, tmp_path / "e", status=1).stderr


def test_validation_takes_its_labels_from_training(source, shards, tmp_path):
    shutil.rmtree(source / "dots")
    shardline("pack", source, tmp_path / "d", "--classes-from", shards)
    assert report("info", tmp_path / "d")["classes"] == report("info", shards)["classes"]
    assert all(name.startswith(label) for name, label, _ in read_with_h5py(tmp_path / "d"))
    (source / "rings").rename(source / "zigzags")
    result = shardline("pack", source, tmp_path / "e", "--classes-from", shards, status=1)
    assert "no class zigzags" in result.stderr


@pytest.mark.parametrize("ranks", [None, 3])
def test_bad_pictures_are_named_once(source, tmp_path, ranks):
    (source / "dots/cut.jpg").write_bytes((source / "dots/00001.jpg").read_bytes()[:-2000])
    result = shardline("pack", source, tmp_path / "d", ranks=ranks, status=1)
    assert result.stderr.count("dots/cut.jpg: field image: bad JPEG") == 1
    assert not (tmp_path / "d").exists()

    (source / "dots/empty.jpg").touch()
    (source / "dots/gone.jpg").symlink_to("nowhere")
    (source / "dots/phone.JPEG").write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    (source / "dots/device.jpg").symlink_to("/dev/null")
    result = shardline("pack", source, tmp_path / "d", "--on-bad", "skip", ranks=ranks)
    with (tmp_path / "d/skipped.csv").open() as file:
        listed = {row["name"]: row["cause"] for row in csv.DictReader(file)}
    causes = {"cut.jpg": "cut short", "empty.jpg": "is empty", "gone.jpg": "No such file"}
    causes |= {"phone.JPEG": "HEIF", "device.jpg": "not a regular file"}
    assert len(listed) == len(causes)
    for name, cause in causes.items():
        assert result.stderr.count(cause) == 1
        assert cause in listed[f"dots/{name}"]
    assert "26 pictures" in result.stdout
    assert "5 skipped" in result.stdout


def test_a_new_dataset_drops_the_list_of_the_old(source, tmp_path):
    for i in range(30):
        (source / f"dots/empty-{i}.jpg").touch()
    result = shardline("pack", source, tmp_path / "d", "--on-bad", "skip")
    assert result.stderr.count("is empty") == 20
    assert (tmp_path / "d/skipped.csv").read_text().count("is empty") == 30
    shardline("pack", source / "rings", tmp_path / "d", "--overwrite")
    assert not (tmp_path / "d/skipped.csv").exists()


def test_a_failing_disk_is_never_skipped(source, tmp_path):
    failing = pretending(source / "dots/00001.jpg", fault=errno.EIO, every_read=1)
    result = shardline("pack", source, tmp_path / "d", "--on-bad", "skip", within=failing, status=1)
    assert "00001.jpg: cannot" in result.stderr
    assert "Input/output error" in result.stderr


@pytest.mark.parametrize("replacing", [False, True])
def test_a_kill_at_any_step_leaves_the_old_dataset_or_the_new(
    pictures, shards, tmp_path, replacing
):
    arguments = ["--shard-size", "700K", "--seed", 1, "--overwrite"]
    shardline("pack", pictures, tmp_path / "new", *arguments)
    old, new = fingerprint(shards) if replacing else None, fingerprint(tmp_path / "new")
    outcomes = []
    for step in range(1, 100):
        out = tmp_path / f"victim-{step}"
        if replacing:
            shutil.copytree(shards, out)
        switch = kill_switch(out.name, step)
        result = shardline("pack", pictures, out, *arguments, env=switch, status=None)
        if result.returncode == 0:
            break
        assert result.returncode == -signal.SIGKILL
        if shardline("verify", out, status=None).returncode == 0:
            outcomes.append(fingerprint(out))
        else:
            assert "has not finished" in shardline("info", out, status=1).stderr
            outcomes.append(None)
        shardline("pack", pictures, out, *arguments)
        assert fingerprint(out) == new
        assert len(list(out.iterdir())) == len(list((tmp_path / "new").iterdir()))
    assert set(outcomes) == {old, new}


@pytest.mark.parametrize("room", ["4k", "300k", "600k"])
def test_a_full_disk_is_named_and_left_empty(pictures, shards, tmp_path, room):
    mount = (
        'mount -t tmpfs -o size="$1" none "$2" && cd "$2" && shift 2 && "$@"; s=$?; ls -A; exit $s'
    )
    on_small_disk = ["unshare", "-rm", "sh", "-c", mount, "sh", room, tmp_path]
    if execute([*on_small_disk, "true"], status=None).returncode:
        pytest.skip("cannot mount a small file system")
    result = execute(
        [*on_small_disk, SHARDLINE, "pack", pictures, "d", "--shard-size", "99K"], status=1
    )
    assert result.stderr.endswith("cannot write: No space left on device\n")
    assert result.stdout == ""
    result = execute([*on_small_disk, SHARDLINE, "run", shards, "--dump", "d"], status=1)
    assert result.stderr.endswith("cannot write: No space left on device\n")


def test_nothing_is_overwritten_unasked(pictures, shards):
    assert "there already" in shardline("pack", pictures, shards, status=1).stderr
    assert "other files" in shardline("pack", pictures, pictures, "--overwrite", status=1).stderr
    assert "holds files" in shardline("sample", pictures, status=1).stderr


def test_verify_names_each_damaged_shard(shards, tmp_path):
    copy = shutil.copytree(shards, tmp_path / "d")
    data = bytearray((copy / "shard-00000.h5").read_bytes())
    data[len(data) // 2] ^= 4
    (copy / "shard-00000.h5").write_bytes(data)
    (copy / "shard-00002.h5").unlink()
    errors = shardline("verify", copy, ranks=2, status=1).stderr
    assert errors.count("checksum mismatch") == errors.count("shard-00002.h5: cannot open") == 1
    assert "2 of " in errors
