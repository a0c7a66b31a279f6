"""Turns the public TPC-DS and JOB files into workload folders: schema.sql, stats.csv and queries/.

Examples:
  convert.py tpcds workloads/tpcds
  convert.py job workloads/job --benchmark join-order-benchmark --true-rows DPconv/queries/job \\
      --statistics zero-shot-cost-estimation/cross_db_benchmark/datasets/imdb_full/column_statistics.json
"""

import argparse
import csv
import json
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

# Names in these workloads that Teradata reserves. Aliases get a suffix; tables and columns are quoted.
RESERVED_ALIASES = "at|ave|average|character|cs|ct|lt|ss"
RESERVED_NAMES = "role|title"
# The assumed width of text that JOB leaves unbounded.
UNBOUNDED = 512
STATISTICS = ["TableName", "ColumnName", "RowCount", "UniqueValueCount", "NullCount", "HighModeFreq"]


@dataclass
class Workload:
    tables: list[str] = field(default_factory=list)
    statistics: list[list[object]] = field(default_factory=list)
    queries: dict[str, str] = field(default_factory=dict)
    true_rows: dict[str, str] = field(default_factory=dict)

    def add_table(self, name: str, columns: list[str], design: str) -> None:
        lines = ",\n  ".join(columns)
        self.tables.append(teradata(f"CREATE MULTISET TABLE {name} (\n  {lines}\n) {design};"))

    def write(self, folder: Path) -> None:
        files = {"schema.sql": "\n".join(self.tables)}
        files |= {f"queries/{name}.sql": teradata(text) for name, text in self.queries.items()}
        files |= {f"true_rows/{name}.csv": text for name, text in self.true_rows.items()}
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8", newline="\n")
        with (folder / "stats.csv").open("w", encoding="utf-8", newline="") as file:
            header = [*STATISTICS, "MinValue", "MaxValue"]
            rows = (row + [None] * (len(header) - len(row)) for row in self.statistics)
            csv.writer(file, lineterminator="\n").writerows([header, *rows])


def teradata(sql: str) -> str:
    """The same statement in Teradata's dialect. Literals and quoted names stay as they are."""
    parts = re.split(r"""('(?:[^']|'')*'|"[^"]*"|--[^\n]*)""", sql)
    for at in range(0, len(parts), 2):
        for pattern, replacement in [
            (rf"\b({RESERVED_ALIASES})\b(?!\s+varying)", r"\1_1"),
            (rf"\b({RESERVED_NAMES})\b", r'"\1"'),
            (r"\bsubstring\s*\((?=[^()]*,)", "SUBSTR("),
            ("!=", "<>"),
        ]:
            parts[at] = re.sub(pattern, replacement, parts[at], flags=re.IGNORECASE)
    return with_top("".join(part for part in parts if not part.startswith("--")).strip()) + "\n"


def with_top(sql: str) -> str:
    """Turns a closing LIMIT into TOP, which Teradata allows neither beside DISTINCT nor on a set operation."""
    limit = re.search(r"\s+LIMIT\s+(\d+)\s*;?$", sql, re.IGNORECASE)
    if not limit:
        return sql
    sql = outermost = sql[: limit.start()]
    while (blanked := re.sub(r"'[^']*'|\([^()']*\)", lambda found: " " * len(found[0]), outermost)) != outermost:
        outermost = blanked
    select = re.search(r"\bSELECT\b", outermost, re.IGNORECASE)
    if not select:
        raise ValueError(f"no SELECT goes with the LIMIT of: {sql[:60]}")
    if not re.search(r"\b(DISTINCT|UNION|INTERSECT|EXCEPT)\b", outermost, re.IGNORECASE):
        return f"{sql[: select.end()]} TOP {limit[1]}{sql[select.end() :]};"
    order = re.search(r"\bORDER\s+BY\b|$", outermost, re.IGNORECASE)
    end = order.start() if order else len(sql)
    return f"{sql[: select.start()]}SELECT TOP {limit[1]} * FROM ({sql[select.start() : end]}) AS found {sql[end:]};"


def tpcds(scale: float, extension: str | None) -> Workload:
    """Queries, tables and exact statistics from DuckDB's tpcds extension."""
    database, workload = duckdb.connect(), Workload()
    if not extension:
        database.install_extension("tpcds")
    database.load_extension(extension or "tpcds")
    workload.queries = {f"q{number:02}": text for number, text in database.sql("FROM tpcds_queries()").fetchall()}
    database.execute("CREATE SCHEMA keyed; CALL dsdgen(sf = 0, keys = true, schema = 'keyed')")
    database.execute(f"CALL dsdgen(sf = {scale})")
    keys = "SELECT table_name, constraint_column_names FROM duckdb_constraints() WHERE constraint_type = 'PRIMARY KEY'"
    for table, key in sorted(database.sql(keys).fetchall()):
        [(rows,)] = database.sql(f"SELECT COUNT(*) FROM {table}").fetchall()
        workload.statistics.append([table, None, rows])
        columns, partitioning = [], ""
        for column, kind, *_ in database.sql(f"DESCRIBE {table}").fetchall():
            [(values, filled, most, low, high, width)] = database.sql(
                f"SELECT COUNT(*), COALESCE(SUM(n), 0), MAX(n), MIN(v), MAX(v), MAX(LENGTH(v::TEXT)) FROM"
                f" (SELECT {column} AS v, COUNT(*) AS n FROM {table} WHERE {column} IS NOT NULL GROUP BY 1)"
            ).fetchall()
            workload.statistics.append([table, column, rows, values, rows - filled, most, low, high])
            kind = {"VARCHAR": f"VARCHAR({width or 1})", "BIGINT": "INTEGER"}.get(kind, kind)
            columns.append(f"{column} {kind}{' NOT NULL' if column in key else ''}")
            if re.fullmatch("inv_date_sk|.s_sold_date_sk|.r_returned_date_sk", column):
                partitioning = f" PARTITION BY RANGE_N({column} BETWEEN {low} AND {high} EACH 30, NO RANGE, UNKNOWN)"
        if len(key) > 1:
            workload.statistics.append([table, ",".join(key), rows, rows, 0, 1])
        workload.add_table(
            table, columns, f"{'' if partitioning else 'UNIQUE '}PRIMARY INDEX ({', '.join(key)}){partitioning}"
        )
    return workload


def job(benchmark: Path, statistics: Path, true_rows: Path | None) -> Workload:
    """Each table is hashed on its movie_id, or else its person_id, or else its id."""
    workload, published = Workload(), json.loads(statistics.read_bytes())
    for table, body in re.findall(r'CREATE TABLE "?(\w+)"? \((.*?)\);', read(benchmark / "schema.sql"), re.DOTALL):
        if table not in published:
            raise ValueError(f"{statistics} has no statistics of the table {table}")
        rows, columns = published[table]["id"]["num_unique"], {}
        workload.statistics.append([table, None, rows])
        for column, kind in (line.split(maxsplit=1) for line in body.split(",")):
            width = re.search(r"\d+", kind)
            own = "INTEGER" if kind.startswith("integer") else f"VARCHAR({width[0] if width else UNBOUNDED})"
            columns[column] = f"{column} {own}{' NOT NULL' if 'NOT NULL' in kind else ''}"
            known = published[table].get(column, {})
            nulls = 0 if "NOT NULL" in kind else round(known.get("nan_ratio", 0) * rows)
            # The source counts NULL as a value, and has no count for texts with many values.
            values = known["num_unique"] - (known["nan_ratio"] > 0) if "num_unique" in known else None
            has_ends = own == "INTEGER" and nulls < rows
            ends = [int(known[end]) for end in ("min", "max") if has_ends and end in known]
            # The source misread one row of `title`, which put a year into kind_id. There are seven kinds.
            ends = [1, 7] if (table, column) == ("title", "kind_id") else ends
            workload.statistics.append([table, column, rows, values, nulls, None, *ends])
        index = next(column for column in ("movie_id", "person_id", "id") if column in columns)
        workload.add_table(table, [*columns.values()], f"{'UNIQUE ' if index == 'id' else ''}PRIMARY INDEX ({index})")
    workload.queries = {path.stem: read(path) for path in sorted(benchmark.glob("[0-9]*.sql"))}
    if not (workload.tables and workload.queries):
        raise ValueError(f"{benchmark} lacks the tables of schema.sql, or queries such as 1a.sql")
    if true_rows:
        workload.true_rows = {name: read(true_rows / f"job_{name}.csv") for name in workload.queries}
    return workload


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="workload", required=True)
    of_tpcds, of_job = commands.add_parser("tpcds", help=tpcds.__doc__), commands.add_parser("job", help=job.__doc__)
    for command in (of_tpcds, of_job):
        command.add_argument("folder", type=Path, help="the folder to write, which must be new or empty")
    of_tpcds.add_argument("--scale", type=float, default=1.0, help="the scale factor (default: 1)")
    of_tpcds.add_argument("--extension", help="a tpcds.duckdb_extension file; without one, DuckDB downloads it")
    of_job.add_argument("--benchmark", type=Path, required=True, help="a clone of gregrahn/join-order-benchmark")
    of_job.add_argument("--statistics", type=Path, required=True, help="column_statistics.json of the full IMDb")
    of_job.add_argument("--true-rows", type=Path, help="the folder queries/job of utndatasystems/DPconv")
    args = parser.parse_args()
    try:
        if args.folder.exists() and any(args.folder.iterdir()):
            raise ValueError(f"{args.folder} is not empty")
        if args.workload == "tpcds":
            workload = tpcds(args.scale, args.extension)
        else:
            workload = job(args.benchmark, args.statistics, args.true_rows)
        workload.write(args.folder)
    except (OSError, ValueError, duckdb.Error) as error:
        sys.exit(f"error: {error}")
    print(f"Wrote {len(workload.tables)} tables and {len(workload.queries)} queries to {args.folder}.")


if __name__ == "__main__":
    main()
