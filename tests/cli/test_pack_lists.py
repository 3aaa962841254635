"""List files, as people and spreadsheets write them."""

import csv
import io

import pytest
from commands import fingerprint, report, shardline, stored
from PIL import Image

HEADER = ["path", "label", "weight", "count"]
ROWS = [
    ["café/a b.jpg", "crème brûlée", "0.5", "3"],
    ["café/2.PNG", "dog", "-1.25", "1200"],
    ["x/3.jpg", "cat", "1234.5", "0"],
    ["x/4, 5;6.jpg", "dog", "2.0", "-7"],
]


def table(rows=(HEADER, *ROWS), **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def changed(column, change):
    return [HEADER, *([*row[:column], change(row[column]), *row[column + 1 :]] for row in ROWS)]


COMMAS = changed(2, lambda weight: weight.replace(".", ","))
FORMS = {
    "bom": table().encode("utf-8-sig"),
    "utf-16": table(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + table()).encode("utf-16-be"),
    "crlf": table(lineterminator="\r\n"),
    "cr": table(lineterminator="\r"),
    "no last newline": table().strip(),
    "tabs": table(delimiter="\t"),
    "bars": table(delimiter="|"),
    "semicolons": table(delimiter=";"),
    "excel's hint": "sep=;\r\n" + table(delimiter=";"),
    "decimal commas": table(COMMAS, delimiter=";"),
    "quoted decimal commas": table(COMMAS),
    "thousands": table().replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "german thousands": table(COMMAS, delimiter=";")
    .replace("1234,", "1.234,")
    .replace("1200", "1.200"),
    "french thousands": table(COMMAS, delimiter=";").replace("1234,", "1\u202f234,"),
    "other spellings": table()
    .replace("2.0", "2")
    .replace("0.5", "5E-01")
    .replace("-7", "\u22127.00"),
    "quotes": table(quoting=csv.QUOTE_ALL),
    "blank rows": "\n" + table().replace("\n", "\n\n,,,\n  \n"),
    "title": "Pictures of 2024\n\n" + table(),
    "padded title": "Pictures;;;\nby me, in May;;;\n;;;\n" + table(delimiter=";"),
    "comments": "# made by a script\n" + table().replace("\nx/3", "\n# x/old.jpg,cat,1,1\nx/3"),
    "backslashes": table(changed(0, lambda path: ".\\" + path.replace("/", "\\"))),
    "spaces": table(changed(1, lambda label: f" {label}\xa0")).replace(",0.5", " ,  0.5"),
    "empty columns": table([["", *row, "", ""] for row in (HEADER, *ROWS)]),
    "an index": table([[i - 1 if i else "", *row] for i, row in enumerate((HEADER, *ROWS))]),
    "label first": table([[b, a, *rest] for a, b, *rest in (HEADER, *ROWS)]),
    "other headers": table([["File Name", "Species", *HEADER[2:]], *ROWS]),
    "notes": table([[*HEADER, "note"], *([*row, 'a "b"\nc'] for row in ROWS)]),
    "aligned": "".join("{:20} {:15} {:8} {}\n".format(*row) for row in (HEADER, *ROWS)),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    for i, row in enumerate(ROWS):
        (folder / row[0]).parent.mkdir(exist_ok=True)
        Image.new("RGB", (8, 8), (60 * i, 0, 0)).save(folder / row[0])
    (folder / "clean.csv").write_text(table())
    shardline("pack", folder / "clean.csv", folder / "clean")
    return folder


@pytest.fixture
def pack(folder, tmp_path):
    def run(text, *arguments, **options):
        (tmp_path / "list").write_bytes(text if isinstance(text, bytes) else text.encode())
        words = [tmp_path / "list", tmp_path / "d", "--root", folder, "--overwrite", *arguments]
        return shardline("pack", *words, **options).stderr

    return run


def values(folder, *fields):
    return {name: [sample[f] for f in fields] for name, sample in stored(folder).items()}


def test_a_clean_list(folder):
    classes = ["cat", "crème brûlée", "dog"]
    info = report("info", folder / "clean")
    assert info["classes"] == classes
    assert [(f["name"], f.get("dtype")) for f in info["fields"]] == [
        ("image", None),
        ("label", "i64"),
        ("weight", "f64"),
        ("count", "i64"),
    ]
    assert values(folder / "clean", "label", "weight", "count") == {
        path: [classes.index(label), float(weight), int(count)]
        for path, label, weight, count in ROWS
    }


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_shards(folder, pack, tmp_path, form):
    pack(FORMS[form])
    assert fingerprint(tmp_path / "d") == fingerprint(folder / "clean")
    assert stored(tmp_path / "d") == stored(folder / "clean")


@pytest.mark.parametrize("delimiter", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("labels", [["7", "0", "10"], ["golden retriever", "no", "cat"]])
def test_paths_and_labels_without_a_header(pack, tmp_path, delimiter, labels):
    pack(
        "".join(f"{row[0]}{delimiter}{label}\n" for row, label in zip(ROWS, labels, strict=False)),
        ranks=2,
    )
    numbers = [int(label) if label.isdigit() else sorted(labels).index(label) for label in labels]
    assert values(tmp_path / "d", "label") == {
        row[0]: [n] for row, n in zip(ROWS, numbers, strict=False)
    }


def test_paths_alone_and_from_anywhere(folder, pack, tmp_path):
    (tmp_path / "a.txt").write_text("".join(f"{folder / row[0]}\n" for row in ROWS))
    shardline("pack", "a.txt", "d")
    assert [[*sample] for sample in stored(tmp_path / "d").values()] == 4 * [["image"]]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("/x/3.jpg 7\n", []),
        ("x/3 7\n", ["--suffix", ".jpg"]),
        ("sku,id,label\n#1,x/3,7\n", ["--path-column", "id", "--suffix", ".jpg"]),
        ("Width;Path;ClassId;split\n640;x/3.jpg;7;train\n", []),
        ("path,width,label\n# batch one\nx/3.jpg,640,7\n", []),
        ("# path width label\nx/3.jpg 640 7\n", []),
        ("url,path,label\nhttps://example.org/a.jpg,x/3.jpg,7\n", []),
    ],
)
def test_the_lists_of_public_datasets(pack, tmp_path, text, options):
    pack(text, *options)
    assert values(tmp_path / "d", "label") == {"x/3.jpg": [7]}


def test_no_class_comes_of_what_is_no_label(pack, tmp_path):
    text = "path,label\nx/3.jpg,dog\nx/3.jpg,NA\nx/3.jpg,NaN\npath,label\n,Count\nTotal,All\n"
    assert pack(text, "--on-bad", "skip").count("skipped") == 5
    assert report("info", "d")["classes"] == ["dog"]
    pack("x/3.jpg,NA\nx/3.jpg,EU\n", "--named-labels")
    assert report("info", "d")["classes"] == ["EU", "NA"]


# Each with the options that cure it, if there are any.
UNCLEAR = {
    "windows-1252": (table().encode("cp1252"), "line 2: it is not UTF-8", ["--encoding", "cp1252"]),
    "unmarked utf-16": (
        table().encode("utf-16-le"),
        "line 1: it has zero bytes",
        ["--encoding", "utf-16le"],
    ),
    "comma": ("x/3.jpg;1;1,234\n", "line 1: does '1,234' have decimals", ["--decimal", "comma"]),
    "point": ("\nx/3.jpg;1;1.234\n", "line 2: does '1.234' have decimals", ["--decimal", "point"]),
    "both marks": ("x/3.jpg;1;0,5\nx/3.jpg;1;0.5\n", "line 2: '0.5' has a decimal point", None),
    "bare commas": ("path,label,w\nx/3.jpg,1,0,5\n", "line 2: it has 4 cells", None),
    "a typo": (
        table().replace("0.5", "O.5"),
        "line 2: weight has numbers, but 'O.5'",
        ["--keep", "count"],
    ),
    "mixed labels": (
        "x/3.jpg,1\nx/3.jpg,2\nx/3.jpg,A\n",
        "line 3: column2 has numbers",
        ["--named-labels"],
    ),
    "two labels": (
        "file,a,b\nx/3.jpg,cat,old\n",
        "line 1: 2 columns could",
        ["--label-column", "b"],
    ),
    "an open quote": (table().replace("cat", '"cat'), "line 4: a quote is never closed", None),
    "a bad first path": (
        "x/3.jpq,cat\nx/3.jpg,cat\n",
        "line 1: is this a title, a header or a sample",
        None,
    ),
    "a numbered name": ("x/3.jpg boeing 747\n", "line 1: is 'boeing 747' one label", None),
    "no endings": ("id,label\nx/3,1\n", "--suffix", ["--path-column", "id", "--suffix", ".jpg"]),
    "a row of units": (
        table([HEADER, ["", "", "kg", "n"], *ROWS]),
        "line 1: this looks like",
        None,
    ),
    "accents from macos": ("cafe\u0301/2.PNG,1\n", "its accents are spelled otherwise", None),
    "several labels": (
        'path,labels\nx/3.jpg,"1,2"\n',
        "line 2: is the label '1,2'",
        ["--named-labels"],
    ),
    "a stray quote": ('x/3.jpg\t"Hi\nx/3.jpg\tb\nx/3.jpg\t12"\n', "line 1: a quote is never", None),
    "a short header": (
        '"path" "w" "label"\n"1" "x/3.jpg" 640 1\n',
        "line 1: this looks like",
        None,
    ),
    "captions": (
        "image,caption\n" + "".join(f"x/3.jpg,cat {i}\n" for i in range(20)),
        "another text on almost every line",
        ["--keep", "caption"],
    ),
    "a huge number": (f"x/3.jpg,1,{2**64}\n", "line 1: '18446744073709551616' is too large", None),
    "only a dot": ("x/3.jpg,1\n./,1\n", "line 2: the path is empty", None),
    "a drive": ("C:\\x\\3.jpg,1\n", "the path is on a Windows drive", None),
    "a total": (table() + "Total,,1237.75,1196\n", "line 6: ", ["--on-bad", "skip"]),
}


def test_the_paths_column_must_exist(pack):
    options = ["--path-column", "column2", "--short-header", "--suffix", ".jpg"]
    assert "no line has a cell in column" in pack("/d/1.jpg \nd/g", *options, status=1)


@pytest.mark.parametrize("form", UNCLEAR)
def test_what_is_unclear_names_line_and_cause(pack, tmp_path, form):
    text, cause, cure = UNCLEAR[form]
    assert cause in pack(text, status=1)
    assert not (tmp_path / "d").exists()
    if cure:
        pack(text, *cure)


def test_the_cures_give_the_right_values(folder, pack, tmp_path):
    pack(UNCLEAR["windows-1252"][0], "--encoding", "cp1252")
    assert stored(tmp_path / "d") == stored(folder / "clean")
    for mark, expected in (("comma", 1.234), ("point", 1234)):
        pack(UNCLEAR["comma"][0], "--decimal", mark)
        assert values(tmp_path / "d", "column3") == {"x/3.jpg": [expected]}


def test_rows_that_lack_something_can_be_skipped(pack, tmp_path):
    lacking = "x/gone.jpg,cat,1,1\nx/3.jpg,,1,1\nx/3.jpg,cat,#N/A,1\n,cat,1,1\nx/,cat,1,1\n"
    errors = pack(table() + lacking, "--on-bad", "skip").splitlines()
    causes = [
        "No such file",
        "label has no value",
        "weight has no value",
        "is empty",
        "not a regular",
    ]
    for line, cause in enumerate(causes, 6):
        assert any(f"list: line {line}: " in error and cause in error for error in errors)
    assert len(stored(tmp_path / "d")) == 4


@pytest.mark.parametrize("twin", ["CRÈME", "crème.", "cre\u0300me"])
def test_a_label_in_two_spellings_gets_a_warning(pack, twin):
    assert "are two classes" in pack(f"x/3.jpg,crème\nx/3.jpg,{twin}\n")
    assert not pack("x/3.jpg,crème\nx/3.jpg,猫\nx/3.jpg,犬\n")


def test_labels_follow_another_dataset(folder, pack, tmp_path):
    pack("x/3.jpg,dog\n", "--classes-from", folder / "clean")
    assert values(tmp_path / "d", "label") == {"x/3.jpg": [2]}
    assert "line 1: the dataset" in pack(
        "x/3.jpg,cow\n", "--classes-from", folder / "clean", status=1
    )
    assert "from 0 to 2" in pack("x/3.jpg,3\n", "--classes-from", folder / "clean", status=1)
    pack("x/3.jpg,1\nx/3.jpg,2\nx/3.jpg,10\n", "--named-labels")
    (tmp_path / "d").rename(tmp_path / "numerals")
    pack("x/3.jpg,10\n", "--classes-from", tmp_path / "numerals")
    assert values(tmp_path / "d", "label") == {"x/3.jpg": [1]}


def test_captions_second_pictures_and_large_numbers(folder, pack, tmp_path):
    text = f"image,pair,caption,id\nx/3.jpg,café/2.PNG,a cat,{2**62 + 1}\n"
    pack(text, "--keep", "pair,text=caption,id")
    assert values(tmp_path / "d", "pair", "text", "id") == {
        "x/3.jpg": [(folder / "café/2.PNG").read_bytes(), b"a cat", 2**62 + 1]
    }
