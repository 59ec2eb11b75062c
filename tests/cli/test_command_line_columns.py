"""What the command line's readers hand to the library."""

from datetime import UTC, date, datetime, time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest

from tritonboost.cli.column import Column
from tritonboost.cli.data_file import Notation
from tritonboost.cli.features import read_features, read_training_features
from tritonboost.cli.reading import InputFile
from tritonboost.cli.targets import read_targets
from tritonboost.data.columns import CATEGORY, NUMBER, Columns


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parse(lines, **notation):
    Path("data").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return InputFile(Path("data")).parse(["x"], None, Notation(**notation))


def one_column(cells, **notation):
    if isinstance(cells, pa.Array):
        pyarrow.parquet.write_table(pa.table({"x": cells}), "data")
        return InputFile(Path("data")).parse(["x"], None, Notation())
    return parse(["x\tother", *(f"{each}\tk" for each in cells)], **notation)


def read(cells, parameters=None, **notation):
    X, features = read_training_features(one_column(cells, **notation), [1], parameters or {})
    return X["x"], features.kinds[0]


def read_later(cells, known):
    features = Columns(1, ("x",), (CATEGORY,))
    return read_features(one_column(cells), [0], features, {0: known})["x"].to_pylist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["20240315", "20240316"], [20240315, 20240316]),
        (["59.9138688", "1700000000.25"], [59.9138688, 1700000000.25]),
        ([2**62, "", 2**62 + 1], [2**62, None, 2**62 + 1]),
        (pa.array([2**62, 2**62 + 1]), [2**62, 2**62 + 1]),
        (pa.array(["1.5", "2.25"]), [1.5, 2.25]),
        (["01", "12", "01", "12"], [1, 12, 1, 12]),
        (["0001", "0002", "0003"], [1, 2, 3]),
        (["$1,200.50", "-$3", "($4.00)", "$-5"], [1200.5, -3, -4, -5]),
        (["1 200", "1'300", "7"], [1200, 1300, 7]),
        (["12 kg", "1.5kg"], [12, 1.5]),
        (["USD 12", "USD 7"], [12, 7]),
        (["5.6%", "100%"], [0.056, 1]),
    ],
)
def test_numbers_keep_every_digit(cells, expected):
    values, kind = read(cells)
    assert (values.to_pylist(), kind) == (expected, NUMBER)


def test_the_decimal_mark_tells_what_marks_thousands():
    assert read(["1,200", "3"], decimal=".")[0].to_pylist() == [1200, 3]
    assert read(["1.200,5 €", "3 €"], decimal=",")[0].to_pylist() == [1200.5, 3]


def test_measurements_in_two_units_are_refused():
    with pytest.raises(ValueError, match="one unit"):
        read([f"{n} {'kg' if n % 2 else 'lb'}" for n in range(30)])


def test_a_target_keeps_every_digit():
    assert read_targets(Column(one_column(["1700000000.25"]), 0)).tolist() == [1700000000.25]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-02-01", ""], (2024, 2, 1)),
        (["2024-02-01 13:30:05.25"], (2024, 2, 1, 13, 30, 5, 250_000)),
        (["2024-02-01T13:30:00+01:00"], (2024, 2, 1, 12, 30)),
        (["2024/2/1 13:30 -0200", "2024/2/1"], (2024, 2, 1, 15, 30)),
        (["01.02.2024"], (2024, 2, 1)),
        (["01/02/2024", "NA", "13/02/2024"], (2024, 2, 1)),
        (["2/1/24 12:30 AM", "2/13/24 1:30 PM"], (2024, 2, 1, 0, 30)),
        (["1-Feb-99"], (1999, 2, 1)),
        (["Thursday, February 1, 2024"], (2024, 2, 1)),
        (["2024-02"], (2024, 2, 1)),
        (pa.array([date(2024, 2, 1)]), (2024, 2, 1)),
        (pa.array(["2024-02-01"]), (2024, 2, 1)),
    ],
)
def test_dates_and_times_are_instants(cells, expected):
    values, kind = read(cells)
    assert kind == NUMBER and pa.types.is_temporal(values.type)
    assert values.null_count == sum(each in ("", "NA") for each in map(str, cells))
    microseconds = values.cast(pa.timestamp("us")).cast(pa.int64())[0].as_py()
    assert microseconds == datetime(*expected, tzinfo=UTC).timestamp() * 1e6


@pytest.mark.parametrize("cells", [["1:30 pm"], ["13:30:00"], pa.array([time(13, 30)])])
def test_a_clock_is_a_time_of_day(cells):
    assert read(cells)[0].to_pylist() == [time(13, 30)]


@pytest.mark.parametrize(("order", "month"), [("dmy", 2), ("mdy", 1)])
def test_the_date_order_may_be_given(order, month):
    assert read(["01/02/2024"], date_order=order)[0][0].as_py().month == month


@pytest.mark.parametrize(
    "cells",
    [
        ["0501", "501", "0544", "60601"],
        ["01", "1"],
        ["50:50", "10:90"],
        ["02134", "60601"] * 2,
        ["0501", "0544", "60601", "A100"],
        ["1" * 22, "1" * 21 + "2"],
        ["a", "A", "Oslo", "OSLO"],
        ["AaBb", "AABB", "aabb"],
    ],
)
def test_codes_stay_apart(cells):
    labels, kind = read(cells)
    assert (labels.to_pylist(), kind) == (cells, CATEGORY)


def test_a_word_gets_its_commonest_spelling_unless_declared():
    cells = ["OSLO", "Oslo", "Bergen", "oslo.", "Oslo"]
    assert read(cells)[0].to_pylist() == ["Oslo", "Oslo", "Bergen", "Oslo", "Oslo"]
    assert read(cells, {"cat_features": ["x"]})[0].to_pylist() == cells


def test_na_is_a_label_where_empty_cells_mark_the_missing():
    assert read(["NA", "EU", ""])[0].to_pylist() == ["NA", "EU", None]
    assert read(["NA", "EU"])[0].to_pylist() == [None, "EU"]


def test_later_labels_are_matched_to_trainings():
    assert read_later(pa.array(["OSLO", "a", "A"]), ["Oslo", "a", "A"]) == ["Oslo", "a", "A"]
    assert read_later(["501", "60601"], ["00501", "60601"]) == ["00501", "60601"]
    assert read_later(["544", "501"], ["0544", "501"]) == ["544", "501"]
    with pytest.raises(ValueError, match=r"line 3: 'OSLO' .* any of 'Oslo', 'oslo'"):
        read_later(["Oslo", "OSLO"], ["Oslo", "oslo"])
    with pytest.raises(ValueError, match="'0' in column 'x' is a number, but training had only"):
        read_later(["0", "1"], ["north", "south"])


# x adds up to 78, and y to 195.
SALES = ["shop,kind,x,y", *(f"shop {n},{'ab'[n % 2]},{n},{n * 2.5}" for n in range(1, 13))]


@pytest.mark.parametrize(
    "closing",
    [
        ["Total,,78,195"],
        ["GRAND TOTAL:,all,,195.0"],
        ["Total sales,a,78,195"],
        [",,78,195"],
        ["Yhteensä,,78,195"],
        ["all,a,Total,7"],
        ["Total,,3,4"],
        ["Sum,,78,195", "Average,,6.5,16.3"],
    ],
    ids=str,
)
def test_closing_summaries_are_skipped(closing):
    with pytest.warns(UserWarning, match="skipped line 14"):
        assert parse([*SALES, *closing]).cells == parse(SALES).cells


def test_subtotals_are_skipped_and_faults_keep_their_lines():
    lines = [*SALES[:5], "a Total,,10,25", *SALES[5:], "b Total,,68,170", "Grand Total,,78,195"]
    with pytest.warns(UserWarning, match="skipped line 6 and 2 more"):
        file = parse(lines)
    assert file.locate(4) == "line 7"
    assert file.cells == parse(SALES).cells


@pytest.mark.parametrize(
    "rows",
    [
        ["Total,a,3,4"],
        ["Max,a,12,4"],
        ["shop 13,a,900,4"],
        ["Total,a,1,2", "b,a,1,2", "Total,,3,4"],
    ],
    ids=str,
)
def test_rows_that_only_resemble_a_summary_stay(rows):
    assert parse([*SALES, *rows]).cells.num_rows == 12 + len(rows)


def test_a_total_is_found_among_shops_of_that_name():
    lines = [each.replace("shop 3", "Total") for each in SALES]
    with pytest.warns(UserWarning, match="skipped line 14"):
        assert parse([*lines, "Total,,78,195"]).cells == parse(lines).cells


def test_a_total_that_does_not_add_up_is_refused():
    with pytest.raises(ValueError, match=r"line 14: 'Total' .* do not add up"):
        parse([*SALES, "Total,a,90,250"])
