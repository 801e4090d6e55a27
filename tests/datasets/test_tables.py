import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file

from svmlab.datasets import formats, read_rows, read_table


def harvest(seed=0, n=24):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "soil pH": rng.normal(6, 1, n).round(2),
            "rain": rng.uniform(-3000, 3000, n).round(1),
            "region": rng.choice(["Süd", "East, upper", "O'Hare; 'old'", "None"], n),
            "grade": np.resize(["good", "poor", "fair"], n),
        }
    )
    table.loc[3, ["soil pH", "region"]] = np.nan
    return table


def csv(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def assert_holds(data, table):
    pd.testing.assert_frame_equal(data.X.assign(grade=data.y), table, check_exact=True)


SAVED = {
    "clean": csv,
    "decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: csv(t, decimal=","),
    "tabs": lambda t: csv(t, sep="\t"),
    "bars": lambda t: csv(t, sep="|"),
    "byte-order mark": lambda t: "\ufeff" + csv(t),
    "CRLF": lambda t: csv(t).replace("\n", "\r\n"),
    "blank rows": lambda t: "\n" + csv(t).replace("fair\n", "fair\n\n,,,\n  \n"),
    "title": lambda t: "Harvest, by plot\n\n" + csv(t),
    "padded title": lambda t: "Harvest;;;\nExported;1 May;;\n" + csv(t, sep=";", decimal=","),
    "footnote": lambda t: csv(t) + "\nSource: the farm\n",
    "total": lambda t: csv(t) + "Total,12.5,,\n",
    "trailing separators": lambda t: csv(t).replace("\n", ",\n"),
    "all quoted": lambda t: csv(t, quoting=1),
    "repeated header": lambda t: csv(t[:9]) + csv(t[9:]),
    "NA": lambda t: csv(t, na_rep="NA"),
    "question marks": lambda t: csv(t, na_rep="?"),
    "thousands": lambda t: csv(t.assign(rain=t.rain.map("{:,}".format))),
    "unit": lambda t: csv(t.assign(rain=t.rain.map("{} mm".format))),
    "pandas index": lambda t: t.to_csv(),
    "running index": lambda t: csv(t.assign(n=t.index + 7)[["n", *t]]),
    "shuffled id": lambda t: csv(t.assign(plot_id=t.index * 7 % 211)[["plot_id", *t]]),
    "text id": lambda t: csv(t.assign(plot=[f"P{i}" for i in t.index])[["plot", *t]]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(way, read):
    for seed, n in enumerate([9 + 3, 24, 200]):
        table = harvest(seed, n)
        assert_holds(read(SAVED[way](table), "grade"), table)


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    table = harvest().assign(rain=lambda t: (t.rain / 1000).round(3))
    with pd.ExcelWriter(tmp_path / "table.xlsx") as writer:
        pd.DataFrame(columns=["About"]).to_excel(writer, sheet_name="Cover", index=False)
        table.to_excel(writer, sheet_name="Data", index=False, startrow=2, startcol=1)
        writer.sheets["Data"]["A1"] = "Harvest"
    data = read_table(tmp_path / "table.xlsx", "grade")
    assert_holds(data, table)
    assert "'Data'" in data.notes[0]


def test_parquet(tmp_path):
    table = harvest()
    table.astype({"region": "category", "soil pH": "Float64"}).assign(n=table.index).to_parquet(
        tmp_path / "t.parquet"
    )
    assert_holds(read_table(tmp_path / "t.parquet", "grade"), table)


@pytest.mark.parametrize(("name", "zero_based"), [("table.libsvm", True), ("heart_scale", False)])
def test_libsvm(name, zero_based, tmp_path):
    X, y = np.random.default_rng(0).normal(size=(12, 4)).clip(min=-0.5) + 0.5, np.resize([-1, 1], 12)
    dump_svmlight_file(X, y, str(tmp_path / name), zero_based=zero_based, comment="Made in a test")
    data = read_table(tmp_path / name)
    assert_allclose(data.X, X)
    assert_array_equal(data.y, y)


def test_spellings_of_a_label_are_one_class_with_a_note(read):
    data = read("x,ok\n0.5,Yes\n0.2,yes \n0.1,YES\n0.3,No\n0.4,Yes\n0.9,Yes.\n", "OK")
    assert data.y.tolist() == ["Yes", "Yes", "Yes", "No", "Yes", "Yes"]
    assert "'yes '" in data.notes[0]


def test_rows_with_no_target_are_counted_and_do_not_hide_an_index(read):
    data = read("n,x,y\n1,0.5,0\n2,0.2,\n3,0.1,1\n4,0.3,NA\n5,0.4,1.0\n", "y")
    assert (data.X.to_dict("list"), data.y.tolist()) == ({"x": [0.5, 0.1, 0.4]}, [0, 1, 1])
    assert data.notes == (
        "Rows left out for having no 'y': 2 of 5.",
        "Left out as identifying rows, not describing them: n.",
    )


def test_floats_and_unordered_counts_are_never_identifiers(read):
    assert list(read("id,count,y\n1.0,40,a\n2.0,7,b\n3.0,19,a\n4.0,3,b\n").X) == ["id", "count"]


def test_a_word_among_a_few_whole_numbers_makes_categories(read):
    data = read("doors,y\n2,a\n3,b\n4,a\n2,b\n5+,a\n")
    assert data.X["doors"].tolist() == ["2", "3", "4", "2", "5+"]
    assert "'5+'" in data.notes[-1]


@pytest.mark.parametrize("first", [1, 10**17])
def test_a_group_is_not_a_feature(first, read):
    data = read("x,y,farm\n" + "".join(f"0.{i},{i % 2},{first + i // 2}\n" for i in range(6)), group="farm")
    assert (list(data.X), pd.factorize(data.groups)[0].tolist()) == (["x"], [0, 0, 1, 1, 2, 2])


def test_awkward_column_names_are_kept(read):
    assert list(read("<b>x</b>,$a$,=1+1,y\n1,2,3,a\n5,1,2,b\n").X) == ["<b>x</b>", "$a$", "=1+1"]


@pytest.mark.parametrize(
    ("content", "message", "options", "first"),
    [
        ("x;y\n1,234;a\n5,678;b\n", "decimal=", {"decimal": ","}, 1.234),
        ("x;y\n1.234;a\n5.678;b\n", "decimal=", {"decimal": ","}, 1234),
        ('x,y\n"1,234",a\n12,b\n', "decimal=", {"decimal": "."}, 1234),
        ("1.5,a\n2.5,b\n0.5,a\n", "header=0", {"header": 0}, 1.5),
        ("1,5;2,5;0\n2,5;3,5;1\n", "header=0", {"header": 0}, 1.5),
        ("Made by,Ann\nx,y\n1.5,a\n2.5,b\n", "header", {"header": 2}, 1.5),
        ("x:y\n1.5:a\n2.5:b\n", "separator=", {"separator": ":"}, 1.5),
        ("é,y\n1.5,a\n2.5,b\n".encode("cp1252"), "encoding=", {"encoding": "cp1252"}, 1.5),
        ("x\ty\n1.5\ta\n2.5\tb\n".encode("utf-16"), "encoding=", {"encoding": "utf-16"}, 1.5),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, message, options, first, read):
    with pytest.raises(ValueError, match=message):
        read(content, None)
    assert read(content, None, **options).X.iloc[0, 0] == first


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (csv(harvest()), {"target": "grde"}, "nearest is 'grade'.*soil pH, rain, region, grade"),
        (csv(harvest()), {"target": "rain"}, r"continuous.*Threshold.*table\['rain'\] > "),
        (csv(harvest()), {"group": "region"}, "Line 5 has no 'region'"),
        (csv(harvest()), {"decimal": ","}, "not a number with the decimal mark ','"),
        (csv(harvest()), {"header": 99}, "Line 99"),
        (csv(harvest()), {"name": "table.xlsx"}, "not an xlsx"),
        (csv(harvest()) + "1.5,2.5,a\n", {}, "Line 26 has 3 values"),
        (csv(harvest()) + "1,5,2.5,Süd,a\n", {}, "Line 26 has 5 values"),
        (csv(harvest()) + '1.5,2.5,"Süd,a\n', {}, "quotes from line 26"),
        (csv(harvest()) + "<0.01,2.5,Süd,a\n", {}, "'<0.01' in the column 'soil pH' on line 26"),
        (csv(harvest()) + "1e999,2.5,Süd,a\n", {}, "not finite"),
        ("x;y\n1.5;a\n2,5;b\n", {}, "Two decimal marks"),
        ("x,x,y\n1,2,a\n5,4,b\n", {}, "Several columns are named x"),
        ("x,y\n1.5,a\n2.5,a\n", {}, "two classes"),
        ("name,y\nAl,a\nBo,b\nCy,a\n", {}, "No column is left"),
        ("x,y\n", {}, "no rows"),
        ("", {}, "empty"),
    ],
    ids=lambda value: "" if "\n" in value else str(value)[:20],
)
def test_an_unusable_table_is_refused_with_its_cause(content, options, message, read):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_a_table_past_a_limit_is_refused(read, tmp_path):
    with pytest.raises(ValueError, match="1,000,001 rows, and the limit is 1,000,000"):
        read("x,y\n" + "1,a\n" * 1_000_001)
    with pytest.raises(ValueError, match="cells, and the limit"):
        read("1 1:0.5\n-1 900000000:0.5\n")
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(formats.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="bytes, and the limit"):
        read_table(tmp_path / "large.csv")


def test_new_rows_keep_every_row_and_column(tmp_path):
    (tmp_path / "new.csv").write_text("plot;rain;region\nA;1,5;Süd\nB;?;Nord\nC;2,5;Ost\n", encoding="utf-8")
    expected = pd.DataFrame(
        {"plot": list("ABC"), "rain": [1.5, np.nan, 2.5], "region": ["Süd", "Nord", "Ost"]}
    )
    pd.testing.assert_frame_equal(read_rows(tmp_path / "new.csv"), expected)
