"""One small table, and the forms in which people save it."""

import csv
import datetime as dt
import gzip
import io
import re
from functools import cache

import numpy as np
import openpyxl
import pandas as pd

N_ROWS = 60


def houses():
    return _houses().copy()


@cache
def _houses():
    rng = np.random.default_rng(0)
    area = rng.integers(50_000, 400_000, N_ROWS) / 100
    balance = rng.integers(-3000, 3000, N_ROWS).astype(float)
    town = rng.choice(np.array(["Zürich", "Orléans", "São Paulo, SP"], object), N_ROWS)
    frame = pd.DataFrame(
        {
            "floor_area": area,
            "balance": balance,
            "town": town,
            "agent": rng.choice(["007", "012", "120"], N_ROWS),
            "sold": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, N_ROWS), "D"),
            "garden": rng.random(N_ROWS) < 0.5,
            "price": (100 * area + 50_000 * (town == "Zürich") + balance).round(),
        }
    )
    frame.loc[[3, 17], "balance"] = np.nan
    frame.loc[5, "town"] = None
    frame.loc[8, "sold"] = pd.NaT
    return frame


def rows(number=str, date="%Y-%m-%d", blank=""):
    def text(value):
        if pd.isna(value):
            return blank
        if isinstance(value, float):
            return number(int(value) if value.is_integer() else value)
        if isinstance(value, dt.datetime):
            return date(value) if callable(date) else value.strftime(date)
        return str(value)

    frame = houses()
    return [list(frame), *([text(v) for v in row] for row in frame.itertuples(index=False))]


def delimited(table=None, separator=",", end="\n", encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end, **dialect).writerows(table or rows())
    return text.getvalue().encode(encoding)


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, table in sheets.items():
        sheet = book.create_sheet(title)
        for row in table:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def typed_rows():
    frame = houses().astype(object)
    return [list(frame), *frame.where(frame.notna(), None).to_numpy().tolist()]


def marks(point, thousands=""):
    return lambda value: f"{value:,}".translate({ord("."): point, ord(","): thousands})


def with_header(change):
    header, *body = rows()
    return delimited([[change(name) for name in header], *body])


TITLE = [["Sales; all towns, 2024"], ["price"], []]
BLANKS = ["NA", "N/A", "n/a", "#N/A", "NaN", "null", "NULL", "?", " ", r"\N"]
DATES = {
    "day first": "%d/%m/%Y",
    "month first": lambda day: f"{day.month}/{day.day}/{day.year}",
    "points": "%d.%m.%Y",
    "hyphens": "%d-%m-%Y",
    "short year": "%m/%d/%y",
    "year first": "%Y/%m/%d",
    "month name": "%d %b %Y",
    "long month name": "%B %d, %Y",
    "weekday": "%A, %B %d, %Y",
    "excel": "%d-%b-%y",
    "midnight": "%Y-%m-%d 00:00:00",
    "twelve hours": "%m/%d/%Y 12:00 AM",
    "basic": "%Y%m%dT000000",
    "zulu": "%Y-%m-%dT00:00:00.000Z",
    "offset": "%Y-%m-%dT00:00:00+05:30",
}

# Each form's file name, its content, and the flags that it needs.
FORMS = {
    "clean": ("a.csv", delimited),
    "semicolons": ("a.csv", lambda: delimited(separator=";")),
    "tabs": ("a.tsv", lambda: delimited(separator="\t")),
    "pipes": ("a.txt", lambda: delimited(separator="|")),
    "colons": ("a.txt", lambda: delimited(separator=":"), "--separator", ":"),
    "separator line": ("a.csv", lambda: b"sep=;\n" + delimited(separator=";")),
    "all quoted": ("a.csv", lambda: delimited(quoting=csv.QUOTE_ALL)),
    "spaces after commas": ("a.csv", lambda: re.sub(rb",(?! )", b", ", delimited())),
    "decimal commas": ("a.csv", lambda: delimited(rows(marks(",")), ";")),
    "quoted decimal commas": ("a.csv", lambda: delimited(rows(marks(",")))),
    "thousands commas": ("a.csv", lambda: delimited(rows(marks(".", ",")))),
    "thousands points": ("a.csv", lambda: delimited(rows(marks(",", ".")), ";")),
    "thousands spaces": ("a.csv", lambda: delimited(rows(marks(",", "\u00a0")), ";")),
    "thousands apostrophes": ("a.csv", lambda: delimited(rows(marks(".", "'")), ";")),
    "exponents": ("a.csv", lambda: delimited(rows("{:.8E}".format))),
    "minus signs": ("a.csv", lambda: delimited(rows(lambda v: str(v).replace("-", "−")))),
    "brackets": ("a.csv", lambda: delimited(rows(lambda v: f"({-v})" if v < 0 else str(v)))),
    "byte-order mark": ("a.csv", lambda: delimited(encoding="utf-8-sig")),
    "utf-16": ("a.txt", lambda: delimited(separator="\t", end="\r\n", encoding="utf-16")),
    "utf-16 big-endian": ("a.csv", lambda: b"\xfe\xff" + delimited(encoding="utf-16-be")),
    "utf-16 with no mark": ("a.csv", lambda: delimited(encoding="utf-16-le")),
    "windows-1252": ("a.csv", lambda: delimited(encoding="cp1252")),
    "a named encoding": (
        "a.csv",
        lambda: delimited(encoding="mac_roman"),
        "--encoding",
        "macintosh",
    ),
    "separate accents": ("a.csv", lambda: delimited().replace("ü".encode(), "u\u0308".encode())),
    "crlf": ("a.csv", lambda: delimited(end="\r\n")),
    "cr": ("a.csv", lambda: delimited(end="\r")),
    "no last line end": ("a.csv", lambda: delimited().rstrip()),
    "title": ("a.csv", lambda: delimited(TITLE + rows())),
    "title with semicolons": ("a.csv", lambda: delimited(TITLE + rows(marks(",")), ";")),
    "padded title": ("a.csv", lambda: b'"Big" sales,,,,,,\n,,,,,,\n' + delimited()),
    "empty rows": ("a.csv", lambda: delimited([[], *rows()[:9], [], [""] * 7, *rows()[9:], [" "]])),
    "empty columns": ("a.csv", lambda: delimited([[*row, "", ""] for row in rows()])),
    "row numbers": ("a.csv", lambda: houses().to_csv().encode()),
    "header spaces": ("a.csv", lambda: with_header(lambda name: f" {name} ")),
    "header case": ("a.csv", lambda: with_header(str.upper)),
    "header words": ("a.csv", lambda: with_header(lambda name: name.replace("_", " ").title())),
    "boolean case": ("a.csv", lambda: delimited().replace(b"True", b"TRUE")),
    "gzip": ("a.csv.gz", lambda: gzip.compress(delimited())),
    "json lines": (
        "a.jsonl",
        lambda: houses().to_json(orient="records", lines=True, date_format="iso").encode(),
    ),
    "parquet": ("a.parquet", lambda: houses().set_index(np.arange(N_ROWS) ** 2).to_parquet()),
    "xlsx": ("a.xlsx", lambda: workbook(Sales=typed_rows())),
    "xlsx of text": ("a.xlsx", lambda: workbook(Sales=rows(marks(",", ".")))),
    "xlsx with notes and a title": (
        "a.xlsx",
        lambda: workbook(Notes=[["Read me"]], Sales=TITLE + [[None, *r] for r in typed_rows()]),
    ),
    "xlsx by sheet name": (
        "a.xlsx",
        lambda: workbook(Old=typed_rows()[:5], New=typed_rows()),
        *("--sheet", "New"),
    ),
    **{f"blank {b!r}": ("a.csv", lambda b=b: delimited(rows(blank=b))) for b in BLANKS},
    **{f"date {n}": ("a.csv", lambda d=d: delimited(rows(date=d))) for n, d in DATES.items()},
}
