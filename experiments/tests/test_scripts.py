"""The converter, and the comparison on DuckDB."""

import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from convert import job, teradata
from run_duckdb import same_rows
from spoolcast import Catalog, explain


@pytest.mark.parametrize(
    ("public", "converted"),
    [
        (
            "SELECT ct.role FROM title ct WHERE a != 'at != title'",
            'SELECT ct_1."role" FROM "title" ct_1 WHERE a <> \'at != title\'',
        ),
        ("SELECT substring(a, 1, 2) -- it's short\nFROM t\nLIMIT 9 ;", "SELECT TOP 9 SUBSTR(a, 1, 2) \nFROM t;"),
        (
            "WITH w AS (SELECT ')' AS a) SELECT a FROM w LIMIT 5;",
            "WITH w AS (SELECT ')' AS a) SELECT TOP 5 a FROM w;",
        ),
        (
            "SELECT a FROM t UNION SELECT a FROM u ORDER BY a LIMIT 5;",
            "SELECT TOP 5 * FROM (SELECT a FROM t UNION SELECT a FROM u ) AS found ORDER BY a;",
        ),
    ],
)
def test_queries_become_teradata_sql(public: str, converted: str) -> None:
    assert teradata(public) == converted + "\n"


def test_job_becomes_a_folder_that_plans(tmp_path: Path) -> None:
    columns = "id integer NOT NULL PRIMARY KEY,\n title text NOT NULL,\n code character varying(5),\n y integer"
    columns += ",\n unused integer"
    known = {
        "id": {"nan_ratio": 0.0, "num_unique": 1000, "min": 1, "max": 1000},
        "title": {"nan_ratio": 0.0},
        "y": {"nan_ratio": 0.2, "num_unique": 41, "min": 1961.0, "max": 2000.0},
        "unused": {"nan_ratio": 1.0, "num_unique": 1, "min": float("nan"), "max": float("nan")},
    }
    (tmp_path / "schema.sql").write_text(f"CREATE TABLE title (\n    {columns}\n);", "utf-8-sig", newline="\r\n")
    (tmp_path / "1a.sql").write_text("SELECT at.title FROM title AS at WHERE at.y = 1990;")
    (tmp_path / "job_1a.csv").write_text("1 0 1\nat\n\n1 7\n")
    (tmp_path / "known.json").write_text(json.dumps({"title": known}))
    folder = tmp_path / "job"
    job(tmp_path, tmp_path / "known.json", tmp_path).write(folder)

    catalog = Catalog(folder / "schema.sql", folder / "stats.csv")
    assert explain(catalog, (folder / "queries/1a.sql").read_text()).rows == pytest.approx(800 / 40)
    assert (folder / "true_rows/1a.csv").read_text().endswith("1 7\n")

    (tmp_path / "known.json").write_text("{}")
    with pytest.raises(ValueError, match="no statistics of the table title"):
        job(tmp_path, tmp_path / "known.json", None)


def test_only_floats_may_differ_in_their_last_digits() -> None:
    assert same_rows([(0.1 + 0.2, None)], [(Decimal("0.3"), None)])
    assert not same_rows([(Decimal("12345678901.01"),)], [(Decimal("12345678901.02"),)])
    assert not same_rows([(1,)], [(1,), (1,)])


def test_a_wrong_form_is_reported(tmp_path: Path) -> None:
    files = {"tables.ddl": "CREATE TABLE t (a INTEGER)", "t.csv": "a\n1\n2\n", "q.original.sql": "SELECT SUM(a) FROM t"}
    files |= {"q.broken.sql": "SELECT b FROM t", "q.right.sql": "SELECT 3", "q.wrong.sql": "SELECT MAX(a) FROM t"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    printed = subprocess.check_output(
        [sys.executable, Path(__file__).parents[1] / "run_duckdb.py", tmp_path], text=True
    )
    _, broken, right, wrong = printed.splitlines()
    assert "Binder Error" in broken
    assert right.startswith("q,right,same,1,")
    assert wrong.startswith("q,wrong,different,1,")
