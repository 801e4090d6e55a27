"""No cell is changed or lost without a note."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from svmlab.datasets import read_rows, read_table


def save_rows(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


@pytest.mark.parametrize("kind", ["parquet", "csv", "xlsx"])
@pytest.mark.parametrize("row_name", [None, "row"])
def test_old_row_numbers_in_an_index_are_not_a_feature(kind, row_name, tmp_path):
    table = pd.DataFrame({"site": list("pq") * 6, "x": np.arange(12) % 5 / 2, "y": list("aaaaaabbbbbb")})
    table = table.rename_axis(row_name if kind == "parquet" else None)
    grouped = table.groupby("site")[["x", "y"]].apply(lambda rows: rows)
    getattr(grouped, f"to_{kind.replace('xlsx', 'excel')}")(tmp_path / f"t.{kind}")
    data = read_table(tmp_path / f"t.{kind}", "y")
    assert data.X.to_dict("list") == grouped.reset_index()[["site", "x"]].to_dict("list")
    assert any("identifying rows" in note for note in data.notes)


def test_a_merged_cell_fills_its_rows_and_a_merged_title_stays_a_title(tmp_path):
    rows = [["Harvest"], ["site", "x", "y"], *([f"s{i // 10}", i / 4, "ab"[i % 2]] for i in range(40))]
    merged = ["A1:C1", *(f"A{top}:A{top + 9}" for top in range(3, 43, 10))]
    data = read_table(save_rows(tmp_path / "t.xlsx", rows, merged))
    assert data.X["site"].tolist() == [f"s{i // 10}" for i in range(40)]
    assert any("merged" in note for note in data.notes)


def test_a_merged_cell_of_an_ods_file_gets_a_note(tmp_path):
    table = pd.DataFrame({"site": list("ppqq"), "plot": list("uvuv"), "x": 0.5, "y": list("abab")})
    table.set_index(["site", "plot"]).to_excel(tmp_path / "t.ods", engine="odf")
    assert any(
        "Missing in site" in note and "merged" in note for note in read_table(tmp_path / "t.ods").notes
    )


@pytest.mark.parametrize("header", [None, 2])
@pytest.mark.parametrize("merged", [["B1:C1", "A1:A2", "D1:D2"], []])
def test_group_titles_above_the_names(header, merged, tmp_path):
    names = ["site", "pH", "clay", "grade"]
    rows = [["site", "Soil", None, "grade"], names, ["p", 6.5, 0.25, "a"], ["p", 7.5, 0.5, "b"]]
    data = read_table(save_rows(tmp_path / "t.xlsx", rows, merged), "grade", header=header)
    assert data.X.to_dict("list") == {"site": ["p", "p"], "pH": [6.5, 7.5], "clay": [0.25, 0.5]}


def test_a_stored_number_keeps_its_point_beside_decimal_commas(tmp_path):
    path = save_rows(tmp_path / "t.xlsx", [["x", "z", "y"], [1.234, "1,5", "a"], [5.678, "2,5", "b"]])
    with pytest.raises(ValueError, match="decimal mark"):
        read_table(path, decimal=",")


def test_na_among_words_gets_a_note_whose_option_keeps_it(read, tmp_path):
    text = "region,x,y\nEU,1.5,a\nNA,NA,b\nAPAC,2.5,a\nEU,0.5,b\nNA,0.5,b\n"
    assert read(text).X["region"].isna().sum() == 2
    for data in read(text, "y"), read(text, "region"):
        assert any("NA in 'region'" in note and "keep='NA'" in note for note in data.notes)
    kept = read(text, keep="NA").X
    assert (kept["region"].tolist(), kept["x"].isna().sum()) == (["EU", "NA", "APAC", "EU", "NA"], 1)
    assert read(text, "region", keep="NA").y.tolist() == kept["region"].tolist()
    assert read_rows(tmp_path / "table.csv", keep="NA")["region"].tolist() == kept["region"].tolist()


def test_ditto_marks_swallow_no_rows(read):
    text = 'x\tsite\ty\n0.5\tp\ta\n1.5\t"\tb\n2.5\tq\ta\n3.5\t"\tb\n'
    with pytest.raises(ValueError, match=r"from line 3 .* up to line 5"):
        read(text)
    assert read(text.replace('"', '""""')).X["site"].tolist() == ["p", '"', "q", '"']


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize("pair", [["1.1", "1.10"], ["1.10", "1.2"], ["1", "01"], ["1e1", "10"]])
def test_labels_and_groups_keep_their_spelling(kind, pair, tmp_path):
    table = pd.DataFrame({"x": [0.5, 1.5, 2.5, 0.25], "g": np.repeat(pair, 2), "y": pair * 2})
    getattr(table, f"to_{kind}")(tmp_path / f"t.{kind}", index=False)
    data = read_table(tmp_path / f"t.{kind}", "y", group="g")
    assert (data.y.tolist(), data.groups.nunique()) == (pair * 2, 2)


def test_naming_a_target_does_not_make_a_header_of_data(read):
    text = "M,0.455,0.365\nF,0.53,0.42\nM,0.44,0.365\nI,0.33,0.255\n"
    for target in None, "M":
        with pytest.raises(ValueError, match=r"Line 1 looks like data.*header=0"):
            read(text, target)
    spectra = read("kind,400.5,401.5\np,0.5,0.25\nq,0.75,0.5\n", "kind")
    assert list(spectra.X) == ["400.5", "401.5"]
    assert "Line 1 looks like data" in spectra.notes[0]
    assert read("x,y\n0.5,y\n1.5,n\n", "y").y.tolist() == ["y", "n"]


# Each kind of column, and the words that must be in a note or an error if one of its cells changes.
COLUMNS = [
    ([0.1 + 0.2, -1.234, 1e-9, 2.5e22, 1234.5, None], None),
    ([0, -7, 12, 1000, 10**12], None),
    ([True, False], None),
    (["Süd", "a,b", "c;d", 'say "hi"', '"', "O'Hare", "x|y", "None", "#3", "%", None], None),
    (["none", "missing"], None),
    ([2**53 + 1, 2**60 + 3, 5], "digits past"),
    (["007", "010", "5"], "padding zeros"),
    (["1.1", "1.10", "2.5"], "padding zeros"),
    (["EU", "NA", "null", "?"], "is missing. To keep it"),
    (["1.5", "-", "none", "2.5"], "as missing"),
    (["Yes", "yes ", "No", "two\nlines", "a\tb"], "Merged spellings"),
    (["5 kg", "7 kg"], "without the unit"),
    (["=1+1", "#DIV/0!", "ok"], "an error, or a formula"),
    (["1.5", "2.5", "<0.01"], "is not a number"),
    (["1.5", "1e999", "2.5"], "not finite"),
]
WRITERS = {
    "t.csv": lambda table, path: table.to_csv(path, index=False),
    "semicolons.csv": lambda table, path: table.to_csv(path, sep=";", quoting=1),
    "t.tsv.gz": lambda table, path: table.to_csv(path, sep="\t", index=False),
    "t.parquet": lambda table, path: table.to_parquet(path),
    "t.xlsx": lambda table, path: table.to_excel(path),
    "t.ods": lambda table, path: table.to_excel(path, index=False, engine="odf"),
    "openpyxl.xlsx": lambda table, path: save_rows(
        path, [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]
    ),
}


def same(written, found, name):
    if pd.isna(written) or pd.isna(found):
        return pd.isna(written) and pd.isna(found)
    if isinstance(found, str):
        return found == str(written)
    if isinstance(written, str):
        return written in (str(found), str(found).removesuffix(".0"))
    # openpyxl writes 16 digits of a float.
    return found == written or (
        "xlsx" in name and isinstance(written, float) and found == float(f"{written:.16g}")
    )


@pytest.mark.parametrize("name", WRITERS)
def test_a_written_table_comes_back_cell_for_cell_or_says_why_not(name, tmp_path):
    rng, compared = np.random.default_rng(list(name.encode())), 0
    for first in range(len(COLUMNS)):
        kinds = {f"c{j}": COLUMNS[j] for j in [first, *rng.choice(len(COLUMNS) - 2, 2)]}
        n = rng.integers(24, 32)
        table = pd.DataFrame(
            {c: [pool[i] for i in rng.integers(len(pool), size=n)] for c, (pool, _) in kinds.items()}
        )
        table["label"] = rng.permutation(np.resize(["1.1", "1.10", "2"], n))
        WRITERS[name](table, tmp_path / name)
        try:
            data = read_table(tmp_path / name, "label")
        except ValueError as error:
            said, data = [str(error)], None
            changed = [f"c{first}"]
        else:
            assert (data.y.tolist(), list(data.X)) == (table["label"].tolist(), list(kinds))
            said, compared = data.notes, compared + 1
            pairs = {c: zip(table[c].tolist(), data.X[c].tolist(), strict=True) for c in kinds}
            changed = [c for c in kinds if not all(same(*pair, name) for pair in pairs[c])]
        for column in changed:
            cause = kinds[column][1]
            assert cause, (column, said)
            assert any(re.search(cause, note) and re.search(rf"\b{column}\b", note) for note in said), said
    assert compared == len(COLUMNS) - 2
