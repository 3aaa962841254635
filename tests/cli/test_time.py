"""Time across files, stacks of variables, and choosing by coordinates."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from commands import assert_same_rows, pretending, report, take_counts
from described import flags, refusal, run, write
from numpy.testing import assert_allclose, assert_array_equal

SHUFFLED = ["--shuffle", "global", "--seed", 2]


def weather(steps=23):
    random, dims = np.random.default_rng(0), ("time", "level", "lat")
    time = np.datetime64("1999-12-29", "ns") + np.arange(steps) * np.timedelta64(6, "h")
    variables = {name: (dims, random.random((steps, 4, 5), "f4")) for name in "uv"}
    variables["t2m"] = ("time", "lat"), random.random((steps, 5), "f4")
    variables["land"] = "lat", random.random(5, "f4")
    coordinates = {
        "time": time,
        "level": [50, 500, 850, 1000],
        "lat": np.float32([2, 1.1, 0, -1.1, -2]),
    }
    return xr.Dataset(variables, coordinates)


def split(data, name, ends):
    """Each file counts time from an origin of its own."""
    Path("w").mkdir(exist_ok=True)
    for number, (begin, end) in enumerate(zip([0, *ends], [*ends, None], strict=True)):
        data.isel(time=slice(begin, end)).to_netcdf(f"w/{name}_{number}.nc")


def windows(array, times, offsets):
    return np.asarray(array)[np.add.outer(times, offsets)]


@pytest.mark.parametrize("seed", range(8))
def test_time_runs_on_through_files_of_any_lengths(seed):
    random, data = np.random.default_rng(seed), weather()
    for name in "uv":  # which may be more than ten, so that their names are out of order
        split(data[[name]], name, sorted(random.choice(22, random.integers(1, 15), False) + 1))
    offsets, stride = [[-2, -1, 0], [3, 0, 1], [0, 2, 4, 5]][seed % 3], seed % 2 + 1
    fields = {
        "u": {"path": "u", "steps": offsets},
        "v": {"path": "v", "steps": 1},
        "t": {"index": "time"},
    }
    rows = run("w", {"continuous": True, "stride": stride, "fields": fields}, "--reads", seed)
    times = np.arange(-min(offsets), 23 - max(*offsets, 1), stride)
    assert_array_equal(rows["t"], times)
    assert_array_equal(rows["u"], windows(data.u, times, offsets))
    assert_array_equal(rows["v"], data.v[times + 1])


def test_a_file_for_each_step_without_a_time_axis():
    u = np.random.default_rng(0).random((7, 3, 4))
    for t in range(7):
        write(f"w/{t}.h5", u=u[t])
    fields = {"u": {"path": "u", "steps": "0:3"}, "t": {"index": "time"}}
    rows = run("w", {"continuous": True, "sample_axes": 0, "range": [1, None], "fields": fields})
    assert_array_equal(rows["t"], [1, 2, 3, 4])
    assert_array_equal(rows["u"], windows(u, rows["t"], range(3)))


def test_what_the_ends_of_files_cost_is_told():
    split(weather()[["u"]], "u", [10, 12])
    description = {"fields": {"u": {"path": "u", "steps": "0:4"}}}
    assert (
        len(run("w", description, warns="the ends of its 3 files cost 5 of 20 windows")["id"]) == 15
    )
    assert len(run("w", description | {"continuous": False})["id"]) == 15
    assert len(run("w", description | {"continuous": True})["id"]) == 20


def test_time_that_does_not_run_on_is_refused():
    description = {"continuous": True, "fields": {"u": {"path": "u", "steps": "0:2"}, "v": "v"}}
    split(weather(), "all", [5, 10, 15])
    Path("w/all_1.nc").rename("kept")
    assert "all_0.nc: /u to w/all_2.nc: /u: steps are missing" in refusal("w", description)
    weather().isel(time=slice(4, 10)).to_netcdf("w/all_1.nc")
    assert "they overlap" in refusal("w", description)


def test_a_variable_that_starts_later_shortens_the_run():
    data = weather()
    split(data[["u"]], "u", [9, 14])
    split(data[["v"]].isel(time=slice(3, None)), "v", [4])
    rows = run(
        "w", {"continuous": True, "fields": {"u": "u", "v": "v"}}, warns="lack some of the dates"
    )
    assert_array_equal(rows["u"], data.u[3:])
    assert_array_equal(rows["v"], data.v[3:])


@pytest.mark.parametrize("continuous", [False, True])
def test_a_step_size_is_drawn_for_each_row(continuous):
    split(data := weather(), "all", [5, 6] if continuous else [])
    fields = {"x": {"path": "u", "steps": "-1:1"}, "y": {"path": "v", "steps": [1, 2]}}
    fields |= {"t": {"index": "time"}, "size": {"index": "step_size"}}
    description = {"continuous": continuous, "step_size": [1, 2, 4], "fields": fields}
    words = ["--epochs", 5, "--global-batch", 3, *SHUFFLED]
    rows = run("w", description, *words)
    assert {*rows["size"]} == {1, 2, 4}
    assert {*rows["t"]} == {*range(4, 15)}
    for x, y, t, size in zip(rows["x"], rows["y"], rows["t"], rows["size"], strict=True):
        assert_array_equal(x, data.u[[t - size, t]])
        assert_array_equal(y, data.v[[t + size, t + 2 * size]])
    assert_same_rows(run("w", description, *words, "--reads", 4, ranks=3), rows)


def test_variables_are_stacked_behind_the_steps():
    split(data := weather(), "all", [7])
    entries = [{"path": "u", "at": {"level": 850}}, "t2m", {"path": "land", "static": True}]
    scaling = {"mean": [1, 2, 3], "std": [2, 4, 8]}
    fields = {
        "winds": {"path": ["u", "v"], "steps": "0:3", "select": "1:3"},
        "mixed": {"path": entries, "steps": [0, 1], "normalise": scaling, "transpose": [0, 2, 1]},
    }
    rows = run("w", {"continuous": True, "fields": fields})
    winds = np.stack([data.u, data.v], 1)[:, :, 1:3]
    assert_array_equal(rows["winds"], windows(winds, range(21), range(3)))
    mixed = np.stack([data.u[:, 2], data.t2m, np.broadcast_to(data.land, (23, 5))], -1)
    assert_allclose(
        rows["mixed"], windows((mixed - [1, 2, 3]) / [2, 4, 8], range(21), [0, 1]), atol=1e-6
    )
    assert "/t2m: field x: it has another shape" in refusal(
        "w", {"fields": {"x": {"path": ["u", "t2m"]}}}
    )


def test_values_with_time_but_no_trajectory():
    x, clock = np.random.default_rng(0).random((3, 6, 2)), np.arange(6) / 4
    write("a.h5", x=x, clock=clock)
    fields = {
        "x": {"path": "x", "steps": "0:2"},
        "clock": {"path": "clock", "sample_axes": [1], "steps": "0:2"},
    }
    rows = run("a.h5", {"sample_axes": 2, "fields": fields})
    assert_array_equal(rows["clock"], np.tile(windows(clock, range(5), range(2)), (3, 1)))
    assert_array_equal(rows["x"][:, 1], x[:, 1:].reshape(15, 2))


def test_dates_and_coordinates_choose_as_in_xarray():
    split(data := weather(), "all", [3, 13])
    at = {"level": [850, 50], "lat": {"from": 1.1, "to": -2}}
    fields = {
        "u": {"path": "u", "at": at},
        "time": {"path": "time", "units": "hours since 1970-01-01"},
    }
    description = {"continuous": True, "range": ["1999-12-30", "2000-01-02T12"], "fields": fields}
    rows = run("w", description)
    chosen = data.sel(time=slice("1999-12-30", "2000-01-02T06"), level=[850, 50]).isel(
        lat=slice(1, 5)
    )
    assert_array_equal(rows["u"], chosen.u)
    assert_array_equal(rows["time"], chosen.time.values.astype("M8[h]").astype(float))
    rows = run("w", description | {"split": {"at": "2000", "part": "validation", "gap": 1}})
    assert_array_equal(rows["u"], chosen.u[9:])


@pytest.mark.parametrize(
    ("more", "field", "cause"),
    [
        (
            {},
            {"at": {"level": 700}},
            'field u: "at" names 700, but its axis is level from 50 to 1000',
        ),
        ({}, {"at": {"height": 2}}, "it has only: level lat"),
        ({}, {"at": {"level": 50}, "select": "0"}, 'both "at" and "select"'),
        ({}, {"units": "hours since 1970-01-01"}, "w/all_0.nc: /u"),
        ({"range": ["2000-13-01", None]}, {}, '"range" must be'),
        ({"step_size": 0}, {}, '"step_size" must be'),
        ({}, {"path": []}, '"path" is an empty list'),
        ({}, {"path": [{"path": "u", "dtype": "f16"}]}, 'has "dtype", but may have only'),
    ],
)
def test_a_bad_choice_names_its_key(more, field, cause):
    split(weather(), "all", [7])
    assert cause in refusal("w", more | {"fields": {"u": {"path": "u"} | field}})


@pytest.mark.parametrize("options", [{}, {"chunks": (500,), "compression": "lzf"}])
@pytest.mark.parametrize(("rows_each", "reads"), [(1, 0), (500, 0), (500, 32)])
def test_twenty_members_share_one_read(tmp_path, options, reads, rows_each):
    names = [f"m{i}" for i in range(20)]
    table = np.random.default_rng(0).random((20000, 20), "f4")
    write("t/a.h5", table=(table.view([(name, "f4") for name in names])[:, 0], options))
    common = {"path": "table", "steps": f"0:{rows_each}"}
    fields = {name: {**common, "member": name} for name in names} | {
        "all": {**common, "member": names}
    }
    description = {"stride": rows_each, "fields": fields}
    within = pretending(tmp_path / "t", log=tmp_path / "log")
    rows = run("t", description, "--batch", 40, "--reads", reads, *SHUFFLED, within=within)
    assert 0.95 < take_counts(tmp_path / "log")["bytes"] / Path("t/a.h5").stat().st_size < 1.5
    expected = table.reshape(-1, rows_each, 20)[rows["id"]]
    assert_array_equal(rows["all"], expected)
    assert_array_equal(rows["m7"], expected[..., 7])


def test_a_slab_of_longitudes_is_read_in_spans(tmp_path):
    write("t/a.h5", x=np.zeros((16, 8, 720, 1440), "f4"))
    description = {"slabs": [4], "fields": {"x": {"path": "x", "slab": True}}}
    within = pretending(tmp_path / "t", log=tmp_path / "log")
    report("run", "t", *flags(description), "--slab", 1, "--batch", 2, "--reads", 32, within=within)
    assert 16 < take_counts(tmp_path / "log")["reads"] < 2000  # of 92,160 runs


WINDOWS = {"continuous": True, "fields": {"u": {"path": "u", "steps": "0:2"}}}


@pytest.mark.parametrize("kept", [[0, 1, 2, 4, 5, 6], [0, 1, 2, 2, 3, 4], [0, 1, 2, 1, 3, 4]])
def test_uneven_steps_within_a_file_get_a_warning(kept):
    weather().isel(time=kept).to_netcdf("a.nc")
    run("a.nc", WINDOWS, warns="a.nc: /u: its time 3 comes")


def test_gaps_side_by_side_get_a_warning():
    split(weather().isel(time=[0, 1, 2, 3, 5, 7, 8, 9]), "all", range(1, 8))
    run("w", WINDOWS, warns="all_4.nc: /u: its time 0 comes")


@pytest.mark.parametrize("more", [{}, {"groups": "*"}])
def test_without_dates_the_numbers_in_names_give_the_order(more):
    if more:
        write("w/a.h5", **{f"step{t}/u": [t] for t in range(12)})
    for t in range(0 if more else 12):
        write(f"w/step{t}.h5", u=[t])
    assert run("w", WINDOWS | more)["u"].tolist() == [[t, t + 1] for t in range(11)]


def test_files_without_dates_that_are_paired_amiss_get_a_warning():
    for name in ("u_1", "u_2", "u_3", "v_1", "v_3", "v_4"):
        write(f"w/{name}.h5", **{name[0]: [1, 2]})
    run("w", {"continuous": True, "fields": {"u": "u", "v": "v"}}, warns="v_3.h5: /v goes with")


def test_a_year_without_quotes_gets_a_warning():
    weather().to_netcdf("a.nc")
    run("a.nc", {"range": [0, 2000], "fields": {"u": "u"}}, warns='write "2000-01-01"')
    run("a.nc", {"range": [0, 3000], "fields": {"u": "u"}})
    assert "do the dates" in refusal("a.nc", {"range": ["2001", None], "fields": {"u": "u"}})


@pytest.mark.parametrize("continuous", [True, False])
def test_coordinates_beside_a_file_for_each_variable(continuous):
    data = weather()
    for name in ("t2m", "u", "v"):
        split(data[[name]], name, [9])
    time = {"units": "hours since 1999-12-29"}
    fields = {"time": time, "lat": {"static": True}, "u": "u", "v": "v"}
    rows = run("w", {"continuous": continuous, "fields": fields}, warns="passed over 2 of 6")
    assert_array_equal(rows["time"], np.arange(23) * 6)
    assert_array_equal(rows["v"], data.v)
    assert_array_equal(rows["lat"][-1], data.lat)
    data.drop_vars("u").isel(time=slice(9, None))[["t2m"]].to_netcdf("w/u_1.nc")
    assert "u_1.nc" in refusal("w", {"fields": fields})


def at(coordinates, name, wanted):
    xr.Dataset({"x": (("n", name), [coordinates])}, {name: coordinates}).to_netcdf("a.nc")
    return {"fields": {"x": {"at": {name: wanted}, "unpack": False}}}


@pytest.mark.parametrize(
    ("first", "ends", "expected"),
    [
        (0, (-60, 30), [300, 330, 0, 30]),
        (0, (300, 30), [300, 330, 0, 30]),
        (0, (-100, -50), [270, 300]),
        (0, (0, 360), range(0, 360, 30)),
        (-180, (120, 220), [120, 150, -180, -150]),
    ],
)
def test_longitudes_go_eastward_round_the_globe(first, ends, expected):
    description = at(np.arange(first, first + 360, 30.0), "lon", {"from": ends[0], "to": ends[1]})
    assert run("a.nc", description)["x"].tolist() == [list(expected)]


def test_a_coordinate_is_not_taken_for_its_neighbour():
    large = 2_000_000_000 + np.arange(0, 8, 2)
    assert run("a.nc", at(large, "id", int(large[2])))["x"] == large[2]
    assert "its axis is" in refusal("a.nc", at(large, "id", int(large[2]) + 1))
    assert run("a.nc", at(np.arange(-0.3, 0.3, 0.1), "depth", 0))["x"] == pytest.approx(0)
