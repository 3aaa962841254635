"""Folders, archives, WebDataset tars and arrays as sources."""

import gzip
import io
import os
import re
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
import zstandard
from commands import dump, fingerprint, pretending, report, shardline, stored, take_counts


def write_tar(path, members, mode="w", **options):
    """A member is bytes, or a link's type and target."""
    with tarfile.open(path, mode, **options) as tar:
        for name, value in members.items() if isinstance(members, dict) else members:
            entry = tarfile.TarInfo(name)
            if isinstance(value, bytes):
                entry.size = len(value)
            else:
                entry.type, entry.linkname = value
            tar.addfile(entry, io.BytesIO(value) if isinstance(value, bytes) else None)
    return path


def write_zip(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as file:
        for name, value in members.items():
            file.writestr(name, value)
    return path


def write_zstd(path, members):
    plain = write_tar(path, members).read_bytes()
    path.write_bytes(zstandard.ZstdCompressor(write_checksum=True).compress(plain))
    return path


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


WRITERS = {
    "tar": write_tar,
    "gnu.tar": lambda path, members: write_tar(path, members, format=tarfile.GNU_FORMAT),
    "tgz": lambda path, members: write_tar(path, members, "w:gz", compresslevel=1),
    "tar.bz2": lambda path, members: write_tar(path, members, "w:bz2"),
    "tar.xz": lambda path, members: write_tar(path, members, "w:xz", preset=0),
    "tar.zst": write_zstd,
    "zip": write_zip,
    "stored.zip": lambda path, members: write_zip(path, members, zipfile.ZIP_STORED),
    "unnamed": write_zip,
}


@pytest.fixture(scope="module")
def files(pictures):
    """In no sorted order."""
    paths = sorted(pictures.glob("*/*"), key=lambda path: path.name, reverse=True)
    return {str(path.relative_to(pictures)): path.read_bytes() for path in paths}


@pytest.mark.parametrize("top", ["", "./", "../data/my pictürés/"])
@pytest.mark.parametrize("kind", WRITERS)
def test_an_archive_gives_its_folders_shards(files, shards, tmp_path, kind, top):
    members = {top + name: data for name, data in files.items()}
    for stray in ("README.txt", "dots/Thumbs.db", "dots/._00001.jpg", ".git/a.jpg"):
        members[top + stray] = b"no picture"
    members["__MACOSX/dots/00001.jpg"] = b"no picture"
    result = shardline("pack", WRITERS[kind](tmp_path / f"a.{kind}", members), tmp_path / "d")
    assert "passed over 5 hidden or stray files" in result.stderr
    assert fingerprint(tmp_path / "d") == fingerprint(shards)
    assert stored(tmp_path / "d").keys() == files.keys()
    assert sorted(os.listdir(tmp_path / "d")) == ["manifest.shl", "shard-00000.h5"]


@pytest.mark.parametrize("ranks", [None, 2, 4])
def test_ranks_share_several_archives(files, shards, tmp_path, ranks):
    (tmp_path / "parts").mkdir()
    for i, kind in enumerate(["tar", "zip", "tgz"]):
        WRITERS[kind](tmp_path / f"parts/{i}.{kind}", dict([*files.items()][i::3]))
    shardline("pack", tmp_path / "parts", tmp_path / "d", ranks=ranks)
    assert fingerprint(tmp_path / "d") == fingerprint(shards)


def test_classes_are_numbered_as_torchvision_does(files, tmp_path):
    names = ["10", "2", "B", "a", "a b", "a-b", "a.b", "empty", "é"]
    members = {f"{name}/deep/x.JpEg": files["dots/00001.jpg"] for name in names if name != "empty"}
    write_tar(tmp_path / "a.tar", {**members, "empty": (tarfile.DIRTYPE, "")})
    shutil.unpack_archive(tmp_path / "a.tar", tmp_path / "folder")
    for source, out in (("a.tar", "d"), ("folder", "folder/within it")):
        shardline("pack", tmp_path / source, tmp_path / out)
        assert report("info", tmp_path / out)["classes"] == sorted(names)
        for name, sample in stored(tmp_path / out).items():
            assert sample["label"] == sorted(names).index(name.split("/")[0])
    assert fingerprint(tmp_path / "d") == fingerprint(tmp_path / "folder/within it")


def test_a_flat_folder_has_no_labels(pictures, tmp_path):
    flat = shutil.copytree(pictures / "dots", tmp_path / "flat")
    (flat / "00001.jpg").rename(flat / "no ending")
    (flat / "LICENCE").write_text("text")
    dogs = {f"train/dog.{i}.jpg": path.read_bytes() for i, path in enumerate(flat.glob("*.jpg"))}
    for source, count in ((flat, 7), (write_tar(tmp_path / "a.tar", dogs), 6)):
        assert "(image)" in shardline("pack", source, tmp_path / "d", "--overwrite").stdout
        assert len(dump(tmp_path / "d", tmp_path / "dump", "--image", "eval")["id"]) == count
    (flat / "small").mkdir()
    shutil.copy(flat / "no ending", flat / "small/1.jpg")
    assert "--format flat" in shardline("pack", flat, tmp_path / "e", status=1).stderr
    assert "8 pictures" in shardline("pack", flat, tmp_path / "e", "--format", "flat").stdout


def test_a_tar_for_each_class(files, shards, tmp_path):
    for name in ("checks", "dots", "rings", "stripes"):
        own = {
            os.path.basename(path): data for path, data in files.items() if path.startswith(name)
        }
        write_tar(tmp_path / f"{name}.tar", own)
    assert "--format folders" in shardline("pack", ".", "flat").stderr
    shardline("pack", ".", "d", "--format", "folders")
    assert fingerprint("d") == fingerprint(shards)


def test_a_zip_from_windows(files, tmp_path):
    members = dict.fromkeys(
        ["p\\a\\1.jpg", "p\\a\\Q?Q.jpg", "p\\b\\1.jpg"], files["dots/00001.jpg"]
    )
    archive = write_zip(tmp_path / "a.zip", members)
    archive.write_bytes(archive.read_bytes().replace(b"Q?Q.jpg", b"Q\x82Q.jpg"))
    assert "3 pictures of 2 classes" in shardline("pack", archive, "d").stdout


def test_one_folder_of_an_archive(files, shards, tmp_path):
    members = {
        f"all/{side}/{name}": data for name, data in files.items() for side in ("train", "val")
    }
    archive = write_zip(tmp_path / "a.zip", members)
    assert "--within" in shardline("pack", archive, tmp_path / "both").stderr
    shardline("pack", archive, tmp_path / "d", "--within", "all/val/")
    assert fingerprint(tmp_path / "d") == fingerprint(shards)
    assert (
        "no archive has"
        in shardline("pack", archive, tmp_path / "e", "--within", "x", status=2).stderr
    )


def test_links_and_later_copies_in_a_tar(files, tmp_path):
    one, two = files["dots/00001.jpg"], files["checks/00000.jpg"]
    members = [("a/1.jpg", two), ("b/hard.jpg", (tarfile.LNKTYPE, "a/1.jpg")), ("a/1.jpg", one)]
    members += [("b/soft.jpg", (tarfile.SYMTYPE, "../a/2.jpg")), ("a/2.jpg", two)]
    members += [("b/loop.jpg", (tarfile.SYMTYPE, "loop.jpg"))]
    archive = write_tar(tmp_path / "a.tar", members)
    result = shardline("pack", archive, tmp_path / "d", "--no-tiles", "--on-bad", "skip")
    assert "took only the last of members with the same name, as of a/1.jpg" in result.stderr
    assert "a.tar: b/loop.jpg: it is a link to no file" in result.stderr
    got = {name: sample["image"] for name, sample in stored(tmp_path / "d").items()}
    assert got == {"a/1.jpg": one, "a/2.jpg": two, "b/soft.jpg": two, "b/hard.jpg": two}
    archive = write_tar(tmp_path / "b.tar", [*members, ("c", (tarfile.SYMTYPE, "a"))])
    assert "tar -h" in shardline("pack", archive, tmp_path / "e", status=1).stderr


@pytest.mark.parametrize("kind", ["tar", "tgz", "zip"])
def test_no_member_is_written_or_read_outside(files, tmp_path, kind):
    picture = files["dots/00001.jpg"]
    (outside := tmp_path / "outside.jpg").write_bytes(picture)
    names = ["../up.jpg", "a/../../../up.jpg", f"{tmp_path}/absolute.jpg", "a/1.jpg", "b/1.jpg"]
    members = dict.fromkeys(names, picture)
    if kind != "zip":
        members["a/out.jpg"] = (tarfile.SYMTYPE, str(outside))
        members["a/up.jpg"] = (tarfile.LNKTYPE, "../../outside.jpg")
        members["a/pipe.jpg"] = (tarfile.FIFOTYPE, "")
    archive = WRITERS[kind](tmp_path / f"a.{kind}", members)
    (tmp_path / "x/y").mkdir(parents=True)
    shardline("pack", archive, "d", "--on-bad", "skip", cwd=tmp_path / "x/y")
    assert len(stored(tmp_path / "x/y/d")) == 3
    found = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert {path for path in found if path.parent != tmp_path / "x/y/d"} == {archive, outside}


@pytest.mark.parametrize("kind", ["tar", "tgz", "tar.xz", "tar.zst", "zip"])
def test_a_cut_archive_is_refused(files, tmp_path, kind):
    archive = WRITERS[kind](tmp_path / f"a.{kind}", files)
    data = archive.read_bytes()
    cuts = [100, len(data) // 2, len(data) - 3]
    if kind == "tar":
        with tarfile.open(archive) as tar:
            cuts[2] = tar.getmembers()[5].offset
    for cut in cuts:
        archive.write_bytes(data[:cut])
        result = shardline("pack", archive, tmp_path / "d", "--on-bad", "skip", status=1)
        assert "cut short" in result.stderr
        assert not (tmp_path / "d").exists()


def test_checksums_of_archives_are_checked(tmp_path):
    members = {f"{i}.npy": npy(np.full(500, i, "u1")) for i in range(3)}
    plain = write_tar(tmp_path / "a.tgz", members).read_bytes()
    stored_zip = write_zip(tmp_path / "a.zip", members, zipfile.ZIP_STORED).read_bytes()
    for name, data in (("a.tgz", gzip.compress(plain, 0)), ("a.zip", stored_zip)):
        (tmp_path / name).write_bytes(data.replace(b"\1" * 500, b"\1" * 499 + b"\3"))
    assert "corrupt" in shardline("pack", tmp_path / "a.tgz", tmp_path / "d", status=1).stderr
    data = bytearray(write_zip(tmp_path / "b.zip", members).read_bytes())
    data[data.index(b"1.npy") + 5] |= 6  # a kind of block that deflate does not have
    (tmp_path / "b.zip").write_bytes(data)
    for name in ("a.zip", "b.zip"):
        result = shardline(
            "pack", tmp_path / name, tmp_path / "d", "--on-bad", "skip", "--overwrite"
        )
        assert f"{name}: 1.npy: cannot unpack it" in result.stderr
        assert {k: v["array"][0] for k, v in stored(tmp_path / "d").items()} == {
            "0.npy": 0,
            "2.npy": 2,
        }


def test_a_plain_tar_is_read_where_it_lies(files, tmp_path):
    for kind, is_copied in (("tar", False), ("tgz", True)):
        archive = WRITERS[kind](tmp_path / f"a.{kind}", files)
        counting = pretending(tmp_path / kind / ".incomplete/scratch", log=tmp_path / "log")
        shardline("pack", archive, tmp_path / kind, within=counting)
        assert (take_counts(tmp_path / "log")["bytes"] > 0) == is_copied


@pytest.mark.parametrize("kind", ["tar", "tgz"])
@pytest.mark.parametrize("folder", ["", "n01/"])
def test_webdataset_pairs_by_key(files, tmp_path, kind, folder):
    pictures, archives = [*files.values()], []
    for shard in range(2):
        members = {}
        for ending in (
            "jpg",
            "cls",
            "json",
            "depth.npy",
        ):  # so that no sample's files are neighbours
            for i in range(4 * shard, 4 * shard + 4):
                value = {"jpg": pictures[i], "cls": b"%d\n" % (i % 3), "json": b"[%d]" % i}
                name = f"{folder}{i}.{'JPEG' if (ending, i) == ('jpg', 2) else ending}"
                members[name] = value.get(ending) or npy(np.full((i + 1, 2), i, ">f4"))
        archives.append(WRITERS[kind](tmp_path / f"{shard}.{kind}", {**members, "README.md": b"x"}))
    assert "--ragged" in shardline("pack", *archives, tmp_path / "d", status=1).stderr
    result = shardline(
        "pack", *archives, tmp_path / "d", "--no-tiles", "--ragged", "depth.npy", ranks=2
    )
    assert "passed over 2" in result.stderr
    assert stored(tmp_path / "d") == {
        f"{folder}{i}": {
            "image": pictures[i],
            "label": i % 3,
            "json": b"[%d]" % i,
            "depth.npy": np.full((i + 1, 2), i, "f4").tobytes(),
        }
        for i in range(8)
    }
    shardline("pack", *archives, tmp_path / "e", "--keep", "cls,note=json")
    assert stored(tmp_path / "e")[f"{folder}5"] == {"label": 2, "note": b"[5]"}


def test_webdataset_names_what_does_not_pair(files, tmp_path):
    picture = files["dots/00001.jpg"]
    members = {f"{i}.{e}": v for i in range(6) for e, v in (("jpg", picture), ("cls", b"1"))}
    members |= {"1.cls": b"cat", "2.png": picture}
    del members["3.cls"]
    archive = write_tar(tmp_path / "a.tar", members)
    errors = shardline("pack", archive, tmp_path / "d", "--on-bad", "skip").stderr
    for cause in ("1: field label: 'cat' is no", "2: it has two files", "3: it has no cls"):
        assert f"a.tar: {cause}" in errors
    assert stored(tmp_path / "d").keys() == {"0", "4", "5"}

    archive = write_tar(tmp_path / "twice.tar", 2 * [*members.items()])
    assert "several members named 0.cls" in shardline("pack", archive, "e", status=1).stderr

    members = {"a/1.jpg": picture, "a/1.txt": b"boxes", "b/1.jpg": picture}
    archive = write_tar(tmp_path / "b.tar", members)
    assert "--format" in shardline("pack", archive, tmp_path / "e", status=1).stderr
    assert "2 classes" in shardline("pack", archive, tmp_path / "e", "--format", "folders").stdout


@pytest.mark.parametrize(
    "keys", [["a", "b", "c", "take1.5"], ["a.0", "b.1", "c.2"], ["a", "a.d", "a.d.e", "x.y/b"]]
)
def test_webdataset_keys_may_have_dots(files, tmp_path, keys):
    picture = files["dots/00001.jpg"]
    members = {f"{key}.jpg": picture for key in keys}
    members |= {f"{key}.cls": b"%d" % i for i, key in enumerate(keys)}
    shardline("pack", write_tar(tmp_path / "a.tar", members), "d", "--no-tiles")
    assert stored("d") == {key: {"image": picture, "label": i} for i, key in enumerate(keys)}


@pytest.mark.parametrize("parts", [("jpg", "seg.png"), ("left.jpg", "right.jpg")])
def test_a_missing_file_makes_no_samples_of_fields(files, tmp_path, parts):
    members = {f"s{i}.{part}": files["dots/00001.jpg"] for i in range(5) for part in parts}
    del members[f"s2.{parts[1]}"]
    shardline("pack", write_tar(tmp_path / "a.tar", members), "d", "--on-bad", "skip")
    assert stored("d").keys() == {"s0", "s1", "s3", "s4"}


@pytest.mark.parametrize(
    "names",
    [
        ("{}.jpg", "{}.jpg.json"),
        ("s{}.0.jpg", "s{}.1.jpg", "s{}.json"),
        ("{}.jpg", "a/{}.npy", "b/{}.npy"),
        ("a/{}.jpg", "a/more.zip"),
    ],
)
def test_what_goes_with_the_samples_is_not_dropped(files, tmp_path, names):
    for path in (tmp_path / "source" / name.format(i) for name in names for i in range(4)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files["dots/00001.jpg"] if path.suffix == ".jpg" else npy([1]))
    assert re.search("--endings|--format", shardline("pack", "source", "d", status=1).stderr)


def test_webdataset_leaves_nothing_out_unasked(files, tmp_path):
    picture = files["dots/00001.jpg"]
    pairs = {"jpg": picture, "cls": b"1"}
    members = {f"{a}.{i}.{e}": v for a in ("cat", "dog") for i in "01" for e, v in pairs.items()}
    archive = write_tar(tmp_path / "a.tar", members)
    assert "--key-end" in shardline("pack", archive, "d", status=1).stderr
    assert "4 pictures" in shardline("pack", archive, "d", "--key-end", "last-dot").stdout
    assert "2 samples" in shardline("pack", archive, "e", "--key-end", "first-dot").stdout

    members = {f"{i}.{e}": v for i in range(4) for e, v in pairs.items()}
    for extra in ("1.json", "1.left.jpg", "9.npy"):
        archive = write_tar(tmp_path / "b.tar", {**members, extra: picture})
        assert f"{extra} would be left out" in shardline("pack", archive, "f", status=1).stderr
    assert "9: it has no" in shardline("pack", archive, "f", "--keep", "image", status=1).stderr


@pytest.mark.parametrize(
    "stray", ["dots/a.jpg_large", "dots/a.npy", "rings/a.dcm", "dots/00001.cls"]
)
def test_no_sample_is_taken_for_a_stray(files, pictures, shards, tmp_path, stray):
    shutil.copytree(pictures, "source")
    (tmp_path / "source" / stray).write_bytes(files["dots/00001.jpg"] if "jpg" in stray else b"1")
    assert f"{stray} would be left out" in shardline("pack", "source", "d", status=1).stderr
    shardline("pack", "source", "d", "--endings", "jpg")
    assert fingerprint("d") == fingerprint(shards)


def test_a_folder_with_a_caption_for_each_picture(files, tmp_path):
    os.mkdir("source")
    for i in range(3):
        (tmp_path / f"source/{i}.jpg").write_bytes(files["dots/00001.jpg"])
        (tmp_path / f"source/{i}.txt").write_text(f"picture {i}")
    assert "--format webdataset" in shardline("pack", "source", "d", status=1).stderr
    shardline("pack", "source", "d", "--format", "webdataset")
    assert stored("d")["2"]["txt"] == b"picture 2"
    assert "3 pictures (image)" in shardline("pack", "source", "e", "--format", "flat").stdout


TYPES = ["u1", "i1", ">u2", "i2", "u4", ">i4", "u8", ">i8", ">f2", "f4", ">f8", "?", ">c8", "c16"]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("form", ["npy", "npz", "compressed npz", "a file each"])
def test_arrays_of_every_type_and_order(tmp_path, form, order):
    chance = np.random.default_rng(3)
    arrays = {"y": np.arange(7) + 2**60}
    for i, kind in enumerate(TYPES):
        values = chance.integers(0, 100, (7, 3, 5, 2)) * (1 + 2j if "c" in kind else 1)
        arrays[f"x{i}"] = np.asarray(values % 2 if kind == "?" else values, kind, order)
    sources = [tmp_path / "a.npz"]
    if form == "npy":
        sources = [tmp_path / f"{name}.npy" for name in arrays]
        for path, array in zip(sources, arrays.values(), strict=True):
            np.save(path, array)
    elif form == "a file each":
        rows = {f"{i}.{k}.npy": npy(v[i].copy(order)) for k, v in arrays.items() for i in range(7)}
        sources = [write_tar(tmp_path / "a.tar", rows)]
    else:
        (np.savez if form == "npz" else np.savez_compressed)(sources[0], **arrays)
    shardline("pack", *sources, tmp_path / "d", ranks=2)
    rows = dump(tmp_path / "d", tmp_path / "dump")
    ending = ".npy" if form == "a file each" else ""
    numbers = rows[f"fields/y{ending}"] - 2**60
    assert sorted(numbers) == [*range(7)] != [*numbers]
    for name, array in arrays.items():
        assert rows[f"fields/{name}{ending}"].dtype == array.dtype.newbyteorder("=")
        assert np.array_equal(rows[f"fields/{name}{ending}"], array[numbers])


def test_an_npz_with_two_sides(tmp_path):
    pictures = np.arange(5 * 48, dtype="u1").reshape(5, 4, 4, 3)
    np.savez(
        tmp_path / "a.npz", x_train=pictures, y_train=range(5), x_test=pictures[:2], names=["a"]
    )
    errors = shardline("pack", tmp_path / "a.npz", tmp_path / "d", status=1).stderr
    assert "--keep chooses among: names x_test x_train y_train" in errors
    errors = shardline(
        "pack", tmp_path / "a.npz", tmp_path / "d", "--keep", "x_train,x_test", status=1
    ).stderr
    assert "it has 5 rows, but x_test has 2" in errors
    shardline("pack", tmp_path / "a.npz", tmp_path / "d", "--keep", "image=x_train,label=y_train")
    sample = stored(tmp_path / "d")["a.npz[3]"]
    assert (sample["label"], sample["image"].tolist()) == (3, pictures[3].tolist())


def test_class_folders_of_arrays(tmp_path):
    for i in range(6):
        (folder := tmp_path / "source" / "ab"[i % 2]).mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{i}.npy", np.full(4, i, "f8" if i == 5 else "f4"))
    (tmp_path / "source/a/0.npy").write_bytes(npy(np.zeros(4, "f4"))[:-1])
    errors = shardline("pack", tmp_path / "source", tmp_path / "d", "--on-bad", "skip").stderr
    assert "0.npy: it is cut short" in errors
    assert "5.npy: it is f64 (4), but the first sample's is f32 (4)" in errors
    got = {name: (s["array"][0], s["label"]) for name, s in stored(tmp_path / "d").items()}
    assert got == {f"{'ab'[i % 2]}/{i}.npy": (i, i % 2) for i in range(1, 5)}


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.xlsx", b"PK\3\4", "save its sheet as CSV"),
        ("a.h5", b"\x89HDF", "--field"),
        ("a.jpg", b"\xff\xd8\xff", "name its folder"),
        ("a.csv", b"", "it is empty"),
        ("a.csv.gz", gzip.compress(b"a.jpg,1\n" * 99), "no tar or zip"),
        ("a.bin", bytes(range(256)), "is no list"),
        ("a.npy", npy(np.float32(1)), "no rows"),
        ("a.npy", npy(np.array([{}])), "holds objects"),
        ("a.npy", npy(np.zeros((3, 0))), "length 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_source_is_named(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    result = shardline("pack", tmp_path / name, tmp_path / "d", status=None)
    assert result.returncode in (1, 2)
    assert f"{name}: " in result.stderr
    assert cause in result.stderr
    assert not (tmp_path / "d").exists()
