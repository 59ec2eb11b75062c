"""A file as people save it gives the model of a clean one, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from commands import FIT, SMALL, fit, predict, run

from tritonboost import TritonBoostRegressor, load

_ROWS = np.arange(40)
FRAME = pd.DataFrame(
    {
        "größe": np.where(_ROWS % 9 == 4, np.nan, _ROWS * 1.25),
        "city": np.resize(["Lyon", "New York", "Zürich"], 40),
        "rooms": _ROWS % 4,
        "price": _ROWS * 2.5 + 50 * (_ROWS % 3),
    }
)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
SEMICOLONS = CLEAN.replace(",", ";")
COMPRESSED = {
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode("cp1252")),
    "Zstandard": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
}


def zipped(*names):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return content.getvalue()


SAVED = {
    **COMPRESSED,
    "ZIP": zipped("homes.csv", "__MACOSX/._homes.csv"),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "rows of separators": SEMICOLONS + ";;;\n;;\n",
    "title": "Homes, by price\n\n" + CLEAN,
    "padded title": "price;;;\n;;;\n" + SEMICOLONS,
    "quoted": FRAME.to_csv(index=False, quoting=1),
    "spaces": CLEAN.replace(",", ", "),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "NA": FRAME.to_csv(index=False, na_rep="NA"),
    "question marks": FRAME.to_csv(index=False, na_rep="?"),
    "row index": FRAME.to_csv(),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "Parquet": FRAME.set_axis(_ROWS**2).to_parquet(),
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_is_the_clean_one(name, capsys):
    assert fit(SAVED[name]) == fit(CLEAN)
    assert predict(SAVED[name]) == predict(CLEAN)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("separator", ";,")
def test_decimal_commas_are_read_when_asked_for(separator):
    content = FRAME.to_csv(index=False, sep=separator, decimal=",")
    assert fit(content, "--target price --decimal ,") == fit(CLEAN)
    assert predict(content, "--decimal ,") == predict(CLEAN)


CITIES = {
    "windows-1250": ["Łódź", "Kraków", "Gdańsk"],
    "windows-1251": ["Москва", "Казань", "Омск"],
    "windows-1257": ["Rīga", "Liepāja", "Jūrmala"],
    "shift-jis": ["東京", "大阪", "さいたま"],
    "mac-roman": ["Zürich", "Genève", "Bern"],
    "utf-16-le": ["Lyon", "Oslo", "Bern"],
}


@pytest.mark.parametrize("encoding", CITIES)
def test_another_encoding_is_refused_until_it_is_named(encoding, capsys):
    frame = FRAME.drop(columns="größe").assign(city=np.resize(CITIES[encoding], 40))
    text, flag = frame.to_csv(index=False), f"--encoding {encoding}"
    assert run(f"{FIT} --target price", text.encode(encoding)) == 1
    assert "--encoding" in capsys.readouterr().err
    assert fit(text.encode(encoding), f"--target price {flag}") == fit(text)
    assert predict(text.encode(encoding), flag) == predict(text)


@pytest.mark.parametrize(
    "labels",
    ["Genève Lyon", "Tromsø Bodø", "caffè tè", "lunedì martedì", "São João", "España Perú",
     "naïve café", "£ €", "°C °F", "m² µg", "10\u201320 “new”", "Malmö Århus",
     "België Italië", "Le\xa0Mans Nice"],
)  # fmt: skip
def test_western_text_as_excel_saves_it(labels):
    text = FRAME.drop(columns="größe").assign(city=np.resize(labels.split(" "), 40)).to_csv()
    assert fit(text.encode("windows-1252")) == fit(text)


@pytest.mark.parametrize(
    ("labels", "encoding"),
    [("Plzeň Brno", "cp1250"), ("İzmir Muğla", "cp1254"), ("Málaga León", "mac-roman"),
     ("café thé", "mac-roman"), ("北京 上海", "gbk")],
)  # fmt: skip
def test_text_that_would_be_garbled_is_refused(labels, encoding, capsys):
    text = FRAME.drop(columns="größe").assign(city=np.resize(labels.split(), 40)).to_csv()
    assert run(f"{FIT} --target price", text.encode(encoding)) == 1
    assert "--encoding" in capsys.readouterr().err


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zip", ".zst"])
def test_the_output_is_compressed_by_its_name(suffix):
    fit(CLEAN)
    expected = predict(CLEAN)
    assert run(f"predict data --model model.json --output-file out.tsv{suffix}", CLEAN) == 0
    source = pa.input_stream("out.tsv.zst", "zstd") if suffix == ".zst" else f"out.tsv{suffix}"
    assert pd.read_csv(source, sep="\t", dtype=str).prediction.tolist() == expected


def test_a_wrong_encoding_is_an_error(capsys):
    assert run(f"{FIT} --target price --encoding ascii", CLEAN) == 1
    assert "data is not in ascii" in capsys.readouterr().err
    assert run(f"{FIT} --target price --encoding hex", CLEAN) == 2


def with_units(feature, target="{}"):
    rows = (f"{feature.format(row)},{target.format(row * 1.5)}\n" for row in range(30))
    return "mass,price\n" + "".join(rows)


@pytest.mark.parametrize(
    ("trained", "later"),
    [("{} kg", "{} lb"), ("${}", "€{}"), ("{}%", "{} kg"), ("{}%", "{}"), ("{}", "{}%")],
)
def test_another_unit_than_trainings_is_an_error(trained, later, capsys):
    fit(with_units(trained))
    assert run("predict data --model model.json", with_units(later)) == 1
    assert re.search("line 2: .* column 'mass' .* but training had", capsys.readouterr().err)
    for name, valid in ("mass", with_units(later, trained)), ("price", with_units(trained, later)):
        Path("valid").write_text(valid, encoding="utf-8")
        assert run(f"{FIT} --target price --valid valid", with_units(trained, trained)) == 1
        assert re.search(f"column '{name}' .* but training had", capsys.readouterr().err)


def test_trainings_unit_may_be_spaced_otherwise_or_left_out():
    fit(with_units("{} kg"))
    assert predict(with_units("{}kg")) == predict(with_units("{}")) == predict(with_units("{} kg"))
    assert len(predict("mass,price\n,1\n")) == 1


BAD = {
    "empty": ("\n", "data is empty"),
    "header only": ("x,price\n", "no rows"),
    "no header": ("1,2\n3,4\n", "has no header"),
    "no feature": ("price\n1\n2\n", "no column left"),
    "short row": ("x,price\n1,2\n\n3\n", "line 4: the row has 1 field"),
    "long row": ("Title\nx,price\n1,2\n3,4,5\n", "line 4: the row has 3 field"),
    "open quote": ('price,x\n1,"a\n2,b\n', "line 2: a quote does not close"),
    "unnamed column": ("x,,price\n1,,2\n3,4,5\n", "line 3: field 2 has a value"),
    "repeated name": ("x,x,price\n1,2,3\n", "several columns are named 'x'"),
    "slip": ("x,price\n1,1\n2,2\n3o,3\n", "line 4: '3o' in column 'x' is not a number"),
    "many placeholders": ("x,price\n-,1\n-,2\n-,3\n1,4\n2,5\n", "line 2: '-' in column 'x'"),
    "decimal commas": ("x;price\n1,5;1\n2,5;2\n", "line 2: '1,5' .* --decimal ','"),
    "thousands or decimals": ('x,price\n"1,200",1\n"2,400",2\n', "line 2: '1,200' .* thousands"),
    "two currencies": ("x,price\n1,$1\n2,€2\n", r"line 2: '\$1' in column 'price'"),
    "day or month": ("x,price\n01/02/2024,1\n03/02/2024,2\n", "line 2: .* --date-order"),
    "which century": ("x,price\n1/31/69,1\n1/31/67,2\n", "line 3: .* 1967 or 2067"),
    "no such day": ("x,price\n2024-01-31,1\n2024-02-31,2\n", "line 3: .* no valid date"),
    "slip among dates": ("x,price\n2024-01-31,1\n2024-02-01,2\nsoon,3\n", "line 4: 'soon'"),
    "no header, with text": ("a,1.5,x\nb,2.5,x\n", "has no header: line 1"),
    "no header, and the name is a value": ("1,cost\n2,price\n3,price\n", "has no header"),
    "years as names": ("2020,2021,cost\n1,2,3\n", "no column 'price'"),
    "ARFF": ("% homes\n@RELATION homes\n@attribute price real\n@data\n1\n", "is in ARFF"),
    "JSON": (FRAME.to_json(orient="records", lines=True), "is in JSON"),
    "workbook": (zipped("[Content_Types].xml", "xl/workbook.xml"), "Excel workbook"),
    "two files": (zipped("train.csv", "test.csv"), "holds 2 files"),
    "cut ZIP": (zipped("homes.csv")[:99], "cannot be unpacked"),
    **{f"cut {name}": (each[:-9], "cannot be unpacked") for name, each in COMPRESSED.items()},
    "tar": (gzip.compress(tarfile.TarInfo("homes.csv").tobuf(), mtime=0), "tar.*Unpack it"),
    "compressed twice": (gzip.compress(COMPRESSED["xz"], mtime=0), "is compressed"),
    "two encodings": (CLEAN.encode() + "1,café,1,1".encode("cp1252"), "partly in UTF-8"),
    "binary": (bytes(range(256)), "neither Parquet nor text"),
    "missing target": ("x,price\n1,1\n2,NA\n", "line 3: 'NA' in column 'price'"),
    "infinite target": ("x,price\n1,1\n2,inf\n", "line 3: 'inf' .* is infinite"),
    "cut Parquet": (FRAME.to_parquet()[:200], "cannot be read as Parquet"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_with_its_cause(name, capsys):
    content, cause = BAD[name]
    assert run(f"{FIT} --target price", content) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(cause, line)
    assert not Path("model.json").exists()


def test_a_point_beside_decimal_commas_is_refused(capsys):
    assert run(f"{FIT} --target price --decimal ,", "x;price\n1,5;1\n1.234;2\n") == 1
    assert "line 3: '1.234'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (FRAME.assign(x=[f"{n}+ years" for n in _ROWS]).to_csv(), "'x' is categorical"),
        (FRAME.assign(x=_ROWS.astype(str)).to_parquet(), "'x' is categorical"),
    ],
    ids=["bounds", "numerals as text"],
)
def test_doubtful_labels_get_a_warning_until_declared(content, warning, capsys):
    warned = fit(content)
    assert warning in capsys.readouterr().err
    assert fit(content, "--target price --cat-features x") == warned
    assert capsys.readouterr().err == ""


def test_a_class_in_another_case_is_the_same_class():
    typed = fit(FRAME.assign(y=["yes", "no", "Yes", "no", "yes"] * 8).to_csv(), "--target y")
    assert typed == fit(
        FRAME.assign(y=["yes", "no", "yes", "no", "yes"] * 8).to_csv(), "--target y"
    )


def test_a_class_may_be_named_na():
    content = CLEAN.replace("Lyon", "NA")
    Path("valid.csv").write_text(content, encoding="utf-8")
    fit(content, "--target city --valid valid.csv")
    assert load("model.json").classes.tolist() == ["NA", "New York", "Zürich"]
    assert run(f"{FIT} --target y", "x,y\n1,yes\n2,no\n3,NA\n") == 1


def test_a_label_in_another_case_gets_its_prediction():
    fit(CLEAN, "--target price --ignore größe,rooms")
    typed = predict("city\nLYON\nnew  york\nZÜRICH\nBern\n")
    assert typed == predict("city\nLyon\nNew York\nZürich\nBern\n")
    assert typed[0] != typed[3] != typed[2]


def test_a_total_is_neither_trained_on_nor_predicted(capsys):
    content = f"{CLEAN},,,\n,Total,{FRAME.rooms.sum()},{FRAME.price.sum()}\n"
    assert fit(content) == fit(CLEAN)
    assert "skipped line 43" in capsys.readouterr().err
    assert predict(content) == predict(CLEAN)


def test_the_output_has_the_format_of_its_name():
    fit(CLEAN.replace("Lyon", "=Lyon"), "--target city")
    command = "predict data --model model.json --output probability --output-file"
    for name in ("p.csv", "p.tsv", "p.parquet"):
        assert run(f"{command} {name}", CLEAN) == 0
    expected = pd.read_csv("p.csv")
    assert expected.shape == (40, 3)
    pd.testing.assert_frame_equal(pd.read_csv("p.tsv", sep="\t"), expected)
    pd.testing.assert_frame_equal(pd.read_parquet("p.parquet"), expected, check_dtype=False)
    assert run("predict data --model model.json --output-file p.parquet", CLEAN) == 0
    assert "=Lyon" in set(pd.read_parquet("p.parquet").prediction)


def test_a_folder_that_takes_no_file_is_found_before_the_fit(monkeypatch, capsys):
    def refuse(**_):
        raise OSError(30, "Read-only file system")

    monkeypatch.setattr("tempfile.NamedTemporaryFile", refuse)
    assert run(f"{FIT} --target price", CLEAN) == 1
    printed = capsys.readouterr()
    assert "Cannot write model.json: Read-only" in printed.err and printed.out == ""


def test_prediction_finds_columns_by_name(capsys):
    fit(CLEAN)
    shuffled = FRAME[["rooms", "city", "größe"]].assign(note="x").rename(columns=str.title)
    assert predict(shuffled.to_csv(index=False)) == predict(CLEAN)
    assert predict("größe,city,rooms\n") == []
    assert run("predict data --model model.json", "größe,rooms\n1,2\n") == 1
    assert "no column 'city'" in capsys.readouterr().err


def test_codes_stay_labels_in_a_file_of_digits():
    codes = np.resize(["007", "7", "A", "B", "C"], 40)
    content = pd.DataFrame({"code": codes, "price": 100 * (codes == "007")}).to_csv(index=False)
    fit(content, "--target price --task regression --one-hot-max-size 5")
    first, second = predict("code\n007\n7\n")
    assert [first, second] == predict(content)[:2]
    assert float(first) > float(second)


def test_an_empty_row_keeps_its_place_among_the_predictions():
    assert fit(CLEAN.replace("\n", "\n,,,\n", 3)) == fit(CLEAN)
    content = "größe,city,rooms\n{0}\n1,Lyon,2\n{0}\n45,Lyon,4\n"
    assert predict(content.format(",,")) == predict(content.format("NA,NA,NA"))
    fit(CLEAN, "--target price --ignore city,rooms")
    assert predict("größe\n1\n\n45\n\n") == predict("größe\n1\nNA\n45\n")


def test_a_class_that_training_lacks_is_refused(capsys):
    Path("valid.csv").write_text(CLEAN.replace("Zürich", "Bern"), encoding="utf-8")
    assert run(f"{FIT} --target city --valid valid.csv", CLEAN) == 1
    assert "valid.csv, line 4: 'Bern'" in capsys.readouterr().err


def test_a_model_without_names_takes_columns_in_order(capsys):
    features = FRAME[["größe", "price"]].fillna(0.5)
    estimator = TritonBoostRegressor(**SMALL).fit(features.to_numpy(), _ROWS)
    estimator.model_.save("model.json")
    expected = list(map(str, estimator.predict(features.to_numpy()).tolist()))
    assert predict(features.to_csv(index=False)) == expected
    assert predict(features.to_csv(index=False, sep=";", decimal=","), "--decimal ,") == expected
    assert run("predict data --model model.json", features.to_csv(index=False, header=False)) == 1
    assert "needs a header" in capsys.readouterr().err
