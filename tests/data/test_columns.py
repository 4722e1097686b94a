import datetime
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bagmc
from bagmc.datasets.table import Table
from bagmc.errors import InputError
from bagmc.io import numerals
from bagmc.io import string_columns as packs
from data.samples import (
    HEADER,
    as_csv,
    class_sizes,
    contents,
    labels,
    names,
    read_as,
    rows,
    told,
    values,
    with_column,
)

CLEAN = as_csv([HEADER, *rows()])
LABELS = [row[-1] for row in rows(200)]


def with_labels(cells):
    return as_csv([["x", "y"], *([row[0], cell] for row, cell in zip(rows(len(cells)), cells))])  # noqa: B905


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e3", " 2 ", "+.5", "5."], [1000, 2, 0.5, 5]),
        (["1", "\t?", "N/A", "#DIV/0!", "-", ""], [1, None, None, None, None, None]),
        (["1,234", "12,345.5", "1,23,456", "7"], [1234, 12345.5, 123456, 7]),
        (["1.234", "12.345,5", "0,125", "7"], [1234, 12345.5, 0.125, 7]),
        (["1\xa0234,5", "1'234,5", "2,5", "7"], [1234.5, 1234.5, 2.5, 7]),
        (["(12)", "12-", "−12", "１２"], [-12, -12, -12, 12]),  # noqa: RUF001
        (["$1,200", "-$5", "$-5", "7"], [1200, -5, -5, 7]),
        (["12%", "7.5 %", "0", "1%"], [12, 7.5, 0, 1]),
        (["1 year", "2 years", "3 years", "0"], [1, 2, 3, 0]),
    ],
)
def test_numbers_as_people_write_them(read, cells, expected):
    assert values(read(with_column("n", cells * 2)), "n") == expected * 2


@pytest.mark.parametrize(
    "cells", [["5 kg", "5 g"], ["5k", "500"], ["0", "1", "2"] * 5 + ["3+"], ["2020_01", "2020_02"]]
)
def test_what_only_looks_like_numbers_is_read_as_categories(read, cells):
    assert values(read(with_column("n", cells * 4)), "n") == cells * 4


def test_a_number_with_two_readings_is_settled_by_the_file_or_by_the_option(read):
    text = "n;y\n" + "950;a\n1.234;b\n12.500;a\n3;b\n"
    with pytest.raises(InputError, match=r"line 3: '1\.234' in 'n'.*Set `decimal`"):
        read(text)
    assert values(read(text, decimal=","), "n") == [950, 1234, 12500, 3]
    assert values(read(text, decimal="."), "n") == [950, 1.234, 12.5, 3]
    witness = text.replace(";", ";0,5;").replace("n;0,5", "n;m")
    assert values(read(witness), "n") == [950, 1234, 12500, 3]


@pytest.mark.parametrize("slip", ["about 12", "inf", "12 kg"])
def test_a_slip_among_numbers_is_missing_and_pointed_out(read, slip):
    cells = [row[0] for row in rows(seed=5)]
    table = read(with_column("n", [*cells[:3], slip, *cells[4:]]))
    assert values(table, "n") == [*cells[:3], None, *cells[4:]]
    assert f"line 5: 'n' has 1 value unlike the rest, such as '{slip}'" in told(table, "warning")


CELLS = st.floats().map(repr) | st.sampled_from(["", " 7 ", "+1", "1E5", ".5", "NA", "x", "0x10"])


@given(st.lists(CELLS, min_size=1, max_size=20))
def test_long_and_short_columns_are_read_alike(cells):
    short = numerals.read_numbers(packs.pack(cells), ".")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numerals, "_LONG_COLUMN", 0)
        long = numerals.read_numbers(packs.pack(cells), ".")
    np.testing.assert_equal(long, short)


@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1, max_size=9),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "€{}", "{} kg"]),
)
def test_grouped_numbers_are_read_back(cents, marks, ornament):
    spelt = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    found = numerals.read_numbers(packs.pack([*map(ornament.format, spelt)]), None)
    assert found.values.tolist() == [cent / 100 for cent in cents]


DAYS = random.Random(0).sample(range(11_000, 20_000), 30)


@pytest.mark.parametrize(
    "layout",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%d%b%Y", "%m/%d/%Y 12:00 AM"),
        *("%Y-%m-%dT00:00:00Z", "%Y-%m-%d 02:00:00+02:00", "%d.%m.%Y 00:00:00"),
    ],
)
def test_dates_are_days_since_1970(read, layout):
    dates = [datetime.date(1970, 1, 1) + datetime.timedelta(day) for day in DAYS]
    text = with_column("when", [date.strftime(layout) for date in dates])
    assert values(read(text), "when") == DAYS
    assert read(text, time="when").times.tolist() == DAYS


def test_times_of_day_are_hours(read):
    cells = ["9:30", "12:15 am", "1:00 PM", "23:00:00"] * 2
    assert values(read(with_column("at", cells)), "at") == [9.5, 0.25, 13, 23] * 2


def test_day_and_month_are_never_guessed(read):
    text = with_column("when", ["01/02/1970", "02/01/1970"] * 4)
    table = read(text)
    assert read_as(table)["when"] == "left out"
    assert "`date_order`" in told(table)
    with pytest.raises(InputError, match=r"line 2: '01/02/1970' in 'when'.*`date_order`"):
        read(text, time="when")
    assert read(text, time="when", date_order="dmy").times[:2].tolist() == [31, 1]
    assert values(read(text, date_order="mdy"), "when")[:2] == [1, 31]
    with pytest.raises(InputError, match="`date_order`"):
        read(with_column("when", ["13/02/1970", "02/13/1970"] * 4), time="when")


def test_the_time_column_orders_rows_and_predicts_nothing(read):
    table = read(with_column("when", ["12.2023", "01.2024", "", "02.2024"] * 3), time="when")
    assert np.diff(table.times[:3]).tolist() == [31, 31]
    assert names(table) == HEADER[:-1]
    assert "lines 4, 8 and 12: 3 rows left out" in told(table)
    assert read(with_column("when", [3, 1, 2] * 3), time="when").times.tolist() == [3, 1, 2] * 3
    with pytest.raises(InputError, match="line 4: 'soon' in the `time` column"):
        read(with_column("when", ["2024-01-02", "2024-01-03", "soon"] * 3), time="when")


def test_groups_predict_nothing_and_blank_ones_stand_alone(read):
    table = read(with_column("family", ["a", "b", "", "a ", "", "b"]), group="family")
    assert table.groups.tolist() == [0, 1, 2, 0, 3, 1]
    assert names(table) == HEADER[:-1]


def test_spellings_of_a_category_are_merged_but_short_codes_are_not(read):
    spellings = ["Very Low", "very_low", "VERY LOW.", "high"] * 2
    table = read(with_column("level", spellings))
    assert values(table, "level") == ["Very Low", "Very Low", "Very Low", "high"] * 2
    assert "'very_low' as 'Very Low'" in told(table)
    assert values(read(with_column("g", ["AA", "Aa", "aa"] * 3)), "g") == ["AA", "Aa", "aa"] * 3
    assert read(with_labels(["Y", "n", "y", "N"])).classes == ["Y", "n"]
    assert read(with_labels(["1", "0", "1.0", "0.0"])).classes == ["1", "0"]


SHUFFLED = random.Random(0).sample(range(200), 200)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", range(200), "numbers the rows"),
        ("n", SHUFFLED, "numbers the rows"),
        ("customerId", [n * n for n in SHUFFLED], "different value in every row"),
        ("code", [f"K-{n}" for n in SHUFFLED], "different value in every row"),
        ("patient_id", [n // 4 for n in SHUFFLED], "name it as `group`"),
        ("street", [f"s{n % 150}" for n in SHUFFLED], "too many for categories"),
        ("review", [f"it was good on day {n}" for n in SHUFFLED], "Name it as `text`"),
        ("gone", [int(label == "left") for label in LABELS], "target under other labels"),
        ("state", [label[::-1] for label in LABELS], "target under other labels"),
        ("spare", [""] * 200, "is empty"),
    ],
)
def test_useless_and_leaking_columns_are_left_out_unless_kept(read, name, cells, reason):
    text = with_column(name, list(cells))
    table = read(text)
    assert names(table) == HEADER[:-1]
    assert reason in told(table)
    assert list(read_as(table)) == [name, *HEADER]
    assert names(read(text, keep=[name])) == [name, *HEADER[:-1]]


@pytest.mark.parametrize("name", ["acid", "amount_paid", "income"])
def test_distinct_measurements_are_no_identifiers(read, name):
    assert name in names(read(with_column(name, [n * n for n in SHUFFLED])))


@pytest.mark.parametrize(
    "leak",
    [
        lambda n, left: n / 7 + 100 * left,
        lambda n, left: n / 7 if left else "",
        lambda n, left: f"reason {n % 3}" if left and n % 50 else "none given",
    ],
)
def test_a_column_that_gives_the_label_away_is_kept_with_a_warning(read, leak):
    cells = [leak(n, label == "left") for n, label in zip(SHUFFLED, LABELS, strict=True)]
    table = read(with_column("after", cells))
    assert "after" in names(table)
    assert table.notices[0]["level"] == "warning"
    assert "'after' all but gives the label away" in table.notices[0]["text"]


def test_noise_is_never_said_to_give_the_label_away(read):
    rng = np.random.default_rng(0)
    body = np.column_stack([rng.normal(size=(60, 500)), rng.integers(25, size=(60, 500))]).tolist()
    table = read(as_csv([[*row, label] for row, label in zip(body, LABELS)]), target=-1)  # noqa: B905
    assert len(table.columns) == 1000
    assert not told(table, "warning")


def test_options_name_or_number_columns(read):
    table = read(CLEAN, target=" Y", ignore=["CITY"], categorical=[2])
    assert read_as(table) == dict(
        zip(HEADER, ["numeric", "categorical", "left out", "target"], strict=True)
    )
    assert values(table, "count") == [str(row[1]) for row in rows()]


def test_columns_of_one_name_stay_apart(read):
    text = as_csv([["x", "x", "city", "y"], *rows()])
    assert names(read(text)) == ["x", "x (2)", "city"]
    with pytest.raises(InputError, match="Columns 1 and 2 share that name"):
        read(text, ignore=["x"])


def test_unlabelled_rows_are_left_out_with_their_lines(read):
    text = with_labels(["a", "", "None", "?", "a", "None", "NA", "NA"])
    table = read(text)
    assert labels(table) == ["a", "None", "a", "None"]
    assert values(table, "x") == [rows()[index][0] for index in (0, 2, 4, 5)]
    assert "lines 3, 5, 8 and 9: 4 rows left out" in told(table)
    assert class_sizes(read(text, keep=["y"]))["NA"] == 2


def test_a_dash_is_a_class_only_beside_a_plus_or_as_one_of_two(read):
    assert read(with_labels(["a", "b", "-"] * 3)).classes == ["a", "b"]
    assert read(with_labels(["+", "0", "-"] * 3)).classes == ["+", "0", "-"]
    assert read(with_labels(["x", "-"] * 3)).classes == ["x", "-"]


def test_leaving_out_rows_keeps_long_columns_aligned(read):
    body = [[index / 2, "" if index % 7_001 == 0 else "ab"[index % 2]] for index in range(25_000)]
    table = read(as_csv([["x", "y"], *body]))
    assert contents(table) == [row for row in body if row[1]]


def test_a_class_of_one_row_stays_with_a_warning(read):
    table = read(with_labels(["a", "b", "a", "b", "odd"]))
    assert table.classes == ["a", "b", "odd"]
    assert "line 6: the target 'y' has only one row of 'odd'" in told(table, "warning")


def test_many_numbered_classes_are_classes(read):
    assert len(read(with_labels([n % 26 for n in range(260)])).classes) == 26
    scores = with_labels([n % 30 / 4 for n in range(90)])
    assert len(read(scores, categorical=["y"]).classes) == 30


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, {"target": "ctiy"}, "no column 'ctiy' for `target`. Did you mean 'city'?"),
        (CLEAN, {"ignore": ["amout"]}, "for `ignore`. Did you mean 'amount'?"),
        (CLEAN, {"target": 9}, "from 1 to 4"),
        (CLEAN, {"target": None}, "give the column to predict"),
        (as_csv(rows()), {}, "No row names its columns"),
        (CLEAN, {"target": "amount"}, "looks continuous"),
        (CLEAN, {"target": "count"}, "looks continuous"),
        (CLEAN, {"group": "y"}, "cannot be `group` too"),
        (CLEAN, {"ignore": [1, 2, 3]}, "no column to predict from"),
        (with_labels(["a"] * 5), {}, "one class only, 'a'"),
        (with_labels(["a"] * 5 + ["b"]), {}, "line 7: the target 'y' has only one row of 'b'"),
        (with_labels([""] * 5), {}, "no value in 'y'"),
        (with_labels([f"c{n // 2}" for n in range(2002)]), {}, "1,001 classes, and the limit"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_targets_and_options_get_a_message(read, content, options, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read(content, **options)


def test_a_test_file_is_matched_by_name_and_shares_codes(read):
    test = "Y;extra;City;count;amount\nLEFT.;1;paris;7;0,5\nStay.;2;Rome;1.200;2,25\n"
    table = read(CLEAN, test)
    assert contents(table) == [*rows(), [0.5, 7, "Paris", "left"], [2.25, 1200, "Rome", "stay"]]
    assert table.is_test.tolist() == [False] * 30 + [True] * 2
    assert table.lines[-2:].tolist() == [2, 3]
    assert "'extra'" in told(table)


def test_a_test_file_without_a_header_is_matched_by_position(read):
    assert contents(read(CLEAN, as_csv(rows(20, seed=1)))) == rows() + rows(20, seed=1)


def test_a_class_that_only_the_test_file_has_is_pointed_out(read):
    table = read(CLEAN, as_csv([HEADER, *rows(9, seed=1), *[[1, 2, "Paris", "moved"]] * 2]))
    assert "2 rows of 'moved'" in told(table, "warning")


@pytest.mark.parametrize(
    ("test", "options", "message"),
    [
        (as_csv(row[:3] for row in [HEADER, *rows()]), {}, "lacks the column 'y'"),
        (as_csv(row[1:] for row in [HEADER, *rows()]), {}, "lacks the column 'amount'"),
        (as_csv(row[1:] for row in rows()), {}, "has 3 columns"),
        (CLEAN.replace("stay", "0").replace("left", "1"), {}, "none of which is in"),
        (CLEAN, {"group": "city"}, "in a group that also has training rows"),
        (CLEAN, {"time": "count"}, "not later than every training row"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_test_file_that_does_not_fit_gets_a_message(read, test, options, message):
    with pytest.raises(InputError, match=rf"test\.csv.*{message}"):
        read(CLEAN, test, **options)


def test_a_table_survives_saving(read, tmp_path):
    table = read(with_column("id", list(range(30))), group="city", time="count")
    table.save(tmp_path / "table")
    loaded = Table.load(tmp_path / "table")
    assert contents(loaded) == contents(table)
    assert (loaded.readings, loaded.notices) == (table.readings, table.notices)
    np.testing.assert_equal([loaded.groups, loaded.times], [table.groups, table.times])


@pytest.mark.parametrize("target", ["left", "Paris"])
def test_a_value_given_for_the_target_does_not_make_its_row_the_header(read, target):
    with pytest.raises(InputError, match=f"no column '{target}' for `target`"):
        read(CLEAN, target=target)


def test_a_target_may_be_named_after_its_class(read):
    table = read("Survey,of,four,columns\n" + CLEAN.replace(",y", ",left", 1), target="left")
    assert contents(table) == rows()


@pytest.mark.parametrize("marks", [["ND"], ["<0.1", "not measured"]])
def test_a_repeated_mark_does_not_turn_measurements_into_categories(read, marks):
    cells = [n % 50 / 4 if n % 3 else marks[n % len(marks)] for n in SHUFFLED]
    table = read(with_column("lead", cells))
    assert values(table, "lead") == [None if cell in marks else cell for cell in cells]
    assert "67 values unlike the rest" in told(table, "warning")


def test_numbers_in_two_units_are_pointed_out(read):
    cells = [f"{n % 30 + 1} {'kg' if n % 7 < 4 else 'lb'}" for n in SHUFFLED]
    assert "too many for it to be read as numbers" in told(read(with_column("mass", cells)))


def test_a_test_file_has_no_say_in_what_a_column_is(read):
    table = read(CLEAN, as_csv([HEADER, *([f"w{n}", *row[1:]] for n, row in enumerate(rows()))]))
    assert values(table, "amount") == [row[0] for row in rows()] + [None] * 30
    assert "test.csv, lines 2, 3, 4 and 27 more: 'amount'" in told(table, "warning")


def test_the_column_that_a_table_is_sorted_by_is_no_identifier(read):
    body = [[row[0], (300 - n) ** 3, row[-1]] for n, row in enumerate(rows(200))]
    assert names(read(as_csv([["x", "population", "y"], *body]))) == ["x", "population"]
    assert "ref" not in names(read(with_column("ref", [n * 7 for n in range(200)])))


def test_na_among_two_letter_codes_is_a_code(read):
    text = with_column("country", ["DE", "NA", "ZA", ""] * 3)
    assert values(read(text), "country") == ["DE", "NA", "ZA", ""] * 3
    assert len(set(read(text, group="country").groups[1::4])) == 1
    assert values(read(with_column("sex", ["M", "F", "NA"] * 3)), "sex") == ["M", "F", ""] * 3


def test_spellings_of_a_whole_number_are_one_class(read):
    assert read(with_labels(["+1", "-1", "1", "-1.000000"])).classes == ["+1", "-1"]


def test_a_refused_target_says_which_rows_were_left_out_first(read):
    with pytest.raises(InputError, match=r"one class only.*\n.*'null' counts as missing.*`keep`"):
        read(with_labels(["null", "alternative"] * 4))


def test_numbers_are_found_under_a_long_run_of_marks(read):
    cells = ["ND"] * 300 + [n % 50 / 4 for n in range(100)]
    assert values(read(with_column("lead", cells)), "lead") == [None] * 300 + cells[300:]


def test_a_header_may_come_again_in_another_case_but_not_in_another_order(read):
    assert contents(read(CLEAN + as_csv([map(str.upper, HEADER), *rows()]))) == rows() * 2
    with pytest.raises(InputError, match="line 32: the header comes again, in another order"):
        read(CLEAN + as_csv(row[::-1] for row in [HEADER, *rows()]))


def test_a_late_class_called_average_is_no_total(read):
    text = "y,x\n" + "Good,1\nGood,2\n" * 110 + "Average,2\n" * 30
    assert class_sizes(read(text)) == {"Good": 220, "Average": 30}


def test_an_unquoted_separator_in_every_row_does_not_pass_silently(read):
    with pytest.raises(InputError, match="line 2: 3 fields where the table has 2"):
        read("x,y\n" + "".join(f"{n % 20},5,{'ab'[n % 2]}\n" for n in range(30)))
    distinct = "x,y\n" + "".join(f"{n},{n % 7},{'ab'[n % 2]}\n" for n in range(30))
    assert "taken for a row's name" in told(read(distinct))


def test_a_target_that_is_a_year_is_told_of_the_header_option(read):
    text = "1990,2000\n" + "0.5,0\n0.7,1\n0.7,0\n0.1,1\n"
    with pytest.raises(InputError, match="set `header`"):
        read(text, target=2000)
    assert read(text, target=2000, header=True).target == "2000"


def test_numbered_categories_stay_categories_in_parquet(read):
    table = pd.DataFrame({"zone": pd.Categorical([3, 1, 2] * 4), "y": ["a", "b"] * 6})
    assert values(read(table.to_parquet()), "zone") == ["3", "1", "2"] * 4


def test_python_takes_one_name_for_a_list_and_checks_its_options(tmp_path):
    (file := tmp_path / "table.csv").write_text(as_csv([["x", "x1", "city", "y"], *rows()]))
    assert list(bagmc.read(file, "y", ignore="x1")[0]) == ["x", "city"]
    with pytest.raises(InputError, match="`date_order` must be one of"):
        bagmc.read(file, "y", date_order="DD/MM")


def test_rows_that_match_a_header_of_numbers_are_data(read):
    table = read("0,1,2\n" + "0,1,2\n2,0,1\n1,1,1\n1,0,2\n" * 3, target=-1, keep=[1, 2])
    assert len(table.labels) == 12


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([int(label == "left") for label in LABELS], "target under other labels"),
        ([f"K-{n}" for n in SHUFFLED], "different value in every row"),
    ],
)
def test_a_test_file_has_no_say_in_what_is_left_out(read, cells, reason):
    assert reason in told(read(with_column("c", cells), with_column("c", cells[:1] * 400)))
