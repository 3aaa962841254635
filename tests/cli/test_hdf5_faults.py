"""What is wrong with users' files, or with a description, is named."""

import errno
import fcntl
import os

import h5py
import numpy as np
import pytest
from commands import dump, pretending, read_dump, shardline

ROWS = np.arange(6 * 4 * 5, dtype="f4").reshape(6, 4, 5)
FIELDS = ["--field", "x=/x", "--field", "y=/y"]


@pytest.fixture(autouse=True)
def _with_a_good_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("a.h5", x=ROWS, y=np.arange(6))


def write(path, options=None, **arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **(options or {}))


def failure(*arguments, status=1, **options):
    errors = shardline("run", *arguments, status=status, **options).stderr
    assert options.get("ranks") or len(errors.splitlines()) == 1
    return errors


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"x": ROWS}, "b.h5: /y: there is no such dataset"),
        ({"z": ROWS}, "b.h5: /x: there is no such dataset"),
        ({"x": ROWS[:, 1:], "y": range(6)}, "b.h5: /x is f32 (6, 3, 5), but a.h5: /x is f32 (6, 4"),
        ({"x": ROWS.astype("f8"), "y": range(6)}, "b.h5: /x is f64 (6, 4, 5), but a.h5"),
        ({"x": ROWS, "y": range(5)}, "b.h5: /y has 5 samples on axis 0, but b.h5: /x has 6"),
        ({"x": ROWS, "y": np.zeros(6, "i4,f4")}, 'b.h5: /y: it is a compound; choose a "member"'),
    ],
)
def test_files_that_disagree(arrays, words, ranks):
    write("b.h5", **arrays)
    status = 2 if "compound" in words else 1
    assert failure("a.h5", "b.h5", *FIELDS, ranks=ranks, status=status).count(words) == 1


def test_files_that_are_not_whole_hdf5(tmp_path):
    (tmp_path / "cut.h5").write_bytes((tmp_path / "a.h5").read_bytes()[:-10])
    (tmp_path / "text.h5").write_text("some text")
    (tmp_path / "empty.h5").touch()
    assert "cut.h5: it is cut short" in failure("cut.h5", *FIELDS)
    assert "text.h5: not an HDF5 file" in failure("text.h5", *FIELDS)
    assert "empty.h5: it is empty" in failure("empty.h5", *FIELDS)
    assert "none.h5: No such file" in failure("none.h5", *FIELDS)
    assert "no file matches" in failure("none*.h5", *FIELDS)
    assert "--field" in failure("a.h5")


def test_a_format_from_the_future_names_the_cure(tmp_path):
    data = (tmp_path / "a.h5").read_bytes()
    with h5py.File("a.h5") as file:
        layout = b"\3\1" + np.uint64([file["x"].id.get_offset(), ROWS.nbytes]).tobytes()
    (tmp_path / "a.h5").write_bytes(data.replace(layout, b"\77" + layout[1:]))
    assert "a newer HDF5 than this build's" in failure("a.h5", *FIELDS)


def test_a_missing_filter_is_named_at_open():
    with h5py.File("b.h5", "w") as file:
        options = {"chunks": ROWS.shape, "compression": 32013, "allow_unknown_filter": True}
        file.create_dataset("x", ROWS.shape, "f4", **options).id.write_direct_chunk((0, 0, 0), b"?")
    errors = failure("b.h5", "--field", "x=/x", env={"HDF5_PLUGIN_PATH": "/none"})
    assert "b.h5: /x: it needs the filter ZFP (32013)" in errors


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (("gone.h5", "x"), "its source x in gone.h5: cannot open"),
        (("a.h5", "gone"), "its source gone in a.h5: there is no such dataset"),
        (("small.h5", "x"), "its source x in small.h5: it is smaller"),
    ],
)
def test_a_virtual_source_never_becomes_fill_values(source, words):
    write("small.h5", x=ROWS[:3])
    layout = h5py.VirtualLayout(ROWS.shape, "f4")
    layout[:] = h5py.VirtualSource(*source, ROWS.shape)
    with h5py.File("v.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    assert f"v.h5: /x: {words}" in failure("v.h5", "--field", "x=/x")


def test_nor_does_one_whose_read_fails(tmp_path):
    write("part.h5", x=ROWS)
    layout = h5py.VirtualLayout(ROWS.shape, "f4")
    layout[:] = h5py.VirtualSource("part.h5", "x", ROWS.shape)
    with h5py.File("v.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    job = ["run", "v.h5", "--field", "x=/x", "--shuffle", "none", "--workers", 0, "--dump", "dump"]
    statuses = set()
    for turn in range(8, 40):
        faulty = pretending("part.h5", fault=errno.EACCES, every_read=turn)
        status = shardline(*job, within=faulty, status=None).returncode
        assert status or np.array_equal(read_dump(tmp_path / "dump")[0]["fields/x"], ROWS)
        statuses.add(status)
    assert statuses == {0, 1}


def test_a_link_that_leads_nowhere():
    with h5py.File("link.h5", "w") as file:
        file["x"] = h5py.ExternalLink("gone.h5", "x")
    assert "link.h5: /x: HDF5 cannot open it" in failure("link.h5", "--field", "x=/x")


@pytest.mark.parametrize(
    ("options", "words"),
    [({"fletcher32": True}, "Fletcher32 checksum mismatch"), ({"compression": 1}, "deflate data")],
)
def test_a_damaged_chunk_names_its_sample_or_is_skipped(tmp_path, options, words):
    write("b.h5", {"chunks": (1, 4, 5), **options}, x=ROWS)
    with h5py.File("b.h5") as file:
        offset = file["x"].id.get_chunk_info(3).byte_offset
    np.memmap("b.h5")[offset + 20] ^= 4
    errors = failure("b.h5", "--field", "x=/x")
    assert f"b.h5: /x[3]: sample 3: field x: the chunk at byte {offset}: " in errors
    assert words in errors
    assert words in shardline("verify", "b.h5", "--field", "x=/x", status=1).stderr
    rows = dump("b.h5", tmp_path / "dump", "--field", "x=/x", "--on-bad", "skip")
    assert sorted(rows["id"]) == [0, 1, 2, 4, 5]


@pytest.mark.parametrize("direct", ["true", "false"])
@pytest.mark.parametrize("lists", [False, True])
@pytest.mark.parametrize("damaged", [0, 3, 5])
def test_damage_where_the_open_looks_is_left_to_its_sample(tmp_path, direct, lists, damaged):
    with h5py.File("b.h5", "w") as file:
        shape, dtype = ((6,), h5py.vlen_dtype("f4")) if lists else ((6, 20), "f4")
        x = file.create_dataset("x", shape, dtype, chunks=(1, *shape[1:]), compression=1)
        for i, row in enumerate(ROWS):
            x[i] = row.ravel()
        file.flush()
        offset = x.id.get_chunk_info(damaged).byte_offset
    np.memmap("b.h5")[offset + 6] ^= 4
    flags = ["--field", "x=/x", "--set", f"x.direct={direct}", "--shuffle", "none"]
    assert f"sample {damaged}: field x" in failure("b.h5", *flags)
    rows = dump("b.h5", tmp_path / "dump", *flags, "--on-bad", "skip")
    assert np.array_equal(rows["fields/x"], np.delete(ROWS.reshape(6, 20), damaged, 0))


def test_a_locked_and_read_only_file_opens():
    os.chmod("a.h5", 0o444)
    with open("a.h5") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "readable: 6 samples" in shardline("verify", "a.h5", *FIELDS).stdout


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        (["x.slect=1"], 2, 'field x: unknown key "slect" (did you mean select?); there are: index'),
        (["strid=1"], 2, 'unknown key "strid"'),
        (["x.select=1;2"], 2, "cannot read '1;2' at character 2"),
        (["x.select=::0"], 2, "cannot read"),
        (["x.select=4"], 2, "outside axis 0, whose length is 4"),
        (["x.select=:,:,:"], 2, "more axes than a sample's 2"),
        (["x.select=3:3"], 2, "dimension 0 is 0"),
        (["x.steps=1:"], 2, '"steps" must be'),
        (["x.steps=0:7"], 1, "it has 6 steps, and a sample takes 7"),
        (["x.dtype=float"], 2, '"dtype" must be u8|'),
        (["x.dtype=c64"], 2, "complex"),
        (["x.dtype=bool"], 1, "a value that bool cannot hold exactly"),
        (["x.dtype=u8", "x.log1p=true"], 1, "a value that u8 cannot hold exactly"),
        (["x.dtype=u8", "x.pad=-1"], 2, 'u8 cannot hold a "pad" of -1'),
        (["x.transpose=[0,0]"], 2, "each of the field's 2 axes once"),
        (["x.normalise.mean=[1,2]", "x.normalise.std=1"], 2, '"channel_axis"'),
        (["x.normalise.mean=[1,2]", "x.normalise.std=1", "x.channel_axis=0"], 1, "2 numbers, but"),
        (["x.normalise.mean=no.npy", "x.normalise.std=1"], 1, "no.npy: cannot open"),
        (["x.normalise.mean=0"], 2, '"mean" and "std"'),
        (["x.channel_axis=2"], 2, "names axis 2, but a sample has 2"),
        (["sample_axes=2"], 1, "a.h5: /y: it has 1 axes"),
        (["split.at=0.5"], 2, '"part" must be'),
        (["slabs=[2]"], 2, 'no field has "slab"'),
        (["slabs=[6]", "x.slab=true"], 2, "cannot be cut into those slabs"),
        (["groups=*"], 1, "no group matches *"),
    ],
)
def test_mistakes_in_a_description(settings, status, words):
    flags = [word for each in settings for word in ("--set", each)]
    assert words in failure("a.h5", *FIELDS, *flags, status=status)


def test_fields_in_separate_files_go_together_by_group(tmp_path):
    write("x1.h5", **{"a/x": [1], "b/x": [2]})
    write("x2.h5", **{"a/x": [3], "c/x": [4]})
    write("y.h5", **{"a/y": [1], "c/y": [2]})
    job = ["--set", "groups=*", "--field", "x=x"]
    assert "must have the same groups" in failure("x1.h5", "y.h5", *job, "--field", "y=y")
    for i in (1, 2):
        write(f"s{i}.h5", s=10 * i)
    job += ["--field", "s=/s", "--set", "s.files=s?.h5", "--set", "s.static=true"]
    assert "/s is in 2 files, but the groups are in 1" in failure("x1.h5", *job)
    rows = dump("x?.h5", tmp_path / "dump", *job, "--shuffle", "none")
    assert list(rows["fields/s"]) == [10, 10, 20, 20]


def test_external_storage_lies_beside_its_file_and_must_be_whole(tmp_path):
    write("b.h5", {"external": [("raw", 0, ROWS.nbytes)]}, x=ROWS)
    (tmp_path / "sub").mkdir()
    os.rename("b.h5", "sub/b.h5")
    assert "its storage sub/raw: cannot open" in failure("sub/b.h5", "--field", "x=/x")
    (tmp_path / "sub/raw").write_bytes((ROWS + 1).tobytes())
    rows = dump("sub/b.h5", tmp_path / "dump", "--field", "x=/x", "--shuffle", "none")
    assert np.array_equal(rows["fields/x"], ROWS + 1)
    os.truncate("sub/raw", 100)
    assert "sub/raw is cut short" in failure("sub/b.h5", "--field", "x=/x")


def test_a_virtual_source_needs_its_filter_whatever_its_name():
    write("5%.h5", {"compression": "lzf"}, x=ROWS)
    layout = h5py.VirtualLayout(ROWS.shape, "f4")
    layout[:] = h5py.VirtualSource("5%%.h5", "x", ROWS.shape)
    with h5py.File("v.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    no_plugins = {"env": {"HDF5_PLUGIN_PATH": "/none"}}
    assert "in 5%.h5: HDF5 lacks its filter" in failure("v.h5", "--field", "x=/x", **no_plugins)
    job = ["5%.h5", "--field", "x=/x", "--set", "x.direct=false"]
    assert "HDF5 must read it (as asked)" in failure(*job, **no_plugins)


def test_numbers_that_would_reach_the_wrong_values_are_refused(tmp_path):
    job = ["a.h5", "--field", "x=/x", "--set"]
    (tmp_path / "s.json").write_text(shardline("stats", *job, "x.channel_axis=1").stdout)
    for setting in ("x.channel_axis=0", "x.select=:,0"):
        assert "along axis -1" in failure(*job, setting, "--set", "x.normalise=s.json", status=2)
    np.save("m.npy", np.ones((2, 2), order="F"))
    assert "Fortran" in failure(*job, 'x.normalise={"mean": "m.npy", "std": 1}')
    assert "those slabs" in failure(
        *job, "x.slab=true", "--set", 'slabs=[{"bounds": [0, 4]}]', status=2
    )
    with h5py.File("a.h5", "r+") as file:
        file["x"].attrs["scale_factor"] = [1, 2]
        file.create_dataset("lists", (3,), h5py.vlen_dtype("i4"))
    assert "its scale_factor is no number" in failure(*job, "x.unpack=true")
    lists = ["a.h5", "--field", "x=/lists", "--set", "x.steps=0:1"]
    assert "a sample must be a single one" in failure(*lists, status=2)


def test_a_description_may_come_through_a_pipe():
    command = ["verify", "a.h5", "--description", "/dev/stdin"]
    assert "readable: 6 samples" in shardline(*command, input='{"fields": {"x": "/x"}}').stdout
    assert "it is empty" in shardline(*command, input="", status=2).stderr
