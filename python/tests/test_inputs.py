"""What is left out of the inputs, and what must not get out of them."""

import pickle
from pathlib import Path

import pytest

from spoolcast import Catalog, Change, Scenario, SpoolcastError, SpoolcastWarning, advise, explain, optimize, simulate

TABLE = "CREATE TABLE member (id INTEGER, password CHAR(8));"
SIZES = "Vproc,TableName,CurrentPerm\n" + "".join(f"{vproc},member,51200\n" for vproc in range(6))


def test_a_folder_names_what_it_leaves_out(tmp_path: Path) -> None:
    (tmp_path / "job.sql").write_text("CREATE TABLE job (id INTEGER); CALL nightly();")
    (tmp_path / "more.tbl").write_text("")
    catalog, files = Catalog(sql=TABLE), [tmp_path]
    for read in (
        lambda: Catalog(tmp_path),
        lambda: Change.files(tmp_path),
        lambda: Scenario(catalog, "SELECT 1", files=files),
        lambda: simulate(catalog, "SELECT 1", files=files, seconds=1),
    ):
        with pytest.warns(SpoolcastWarning, match="more.tbl is left out"):
            read()
    with pytest.warns(SpoolcastWarning, match="more.tbl is left out"):
        advice = advise(catalog, files=files)
    assert [it["kind"] for it in advice.unread] == ["file", "statement"]


def test_slow_statements_say_where_their_time_goes() -> None:
    catalog = Catalog(sql=TABLE).with_changes(Change.rows("member", 1e11))
    assert advise(catalog, "SELECT COUNT(*) FROM member").statements[0]["time_spent"][0]["share"] > 0.9


def test_exports_give_the_amps_unless_they_are_set() -> None:
    catalog = Catalog(sql={"table": TABLE, "sizes": SIZES})
    assert repr(pickle.loads(pickle.dumps(catalog))).endswith("6 AMPs, by the Vprocs in sizes>")
    with pytest.warns(SpoolcastWarning, match="would be 6"):
        advice = advise(Catalog(sql=TABLE, amps=100), {"sizes": SIZES, "query": "SELECT id FROM member"})
    assert advice.statements[0]["plan"]["amp_count"] == 100


def test_amps_from_a_system_file_or_a_change_overrule_exports_too(tmp_path: Path) -> None:
    (tmp_path / "site.toml").write_text("amps = 100\n")
    for catalog in (
        Catalog(tmp_path / "site.toml", sql=TABLE),
        Catalog(sql=TABLE).with_changes(amps=100),
        Catalog(sql=TABLE, amps=24).with_changes(Change.amps(100)),
    ):
        with pytest.warns(SpoolcastWarning, match="would be 6"):
            advice = advise(catalog, {"sizes": SIZES, "query": "SELECT id FROM member"})
        assert advice.statements[0]["plan"]["amp_count"] == 100


def test_no_password_is_pickled_or_shown() -> None:
    secrets = ".LOGON prod/ann,${WORD}\nMODIFY USER ann AS PASSWORD = Kq1;\n"
    query = "SELECT id /* pwd=Kq2 */ FROM member WHERE password = 'open'"
    catalog = Catalog(sql=secrets + TABLE, variables={"WORD": "Kq3", "TD_PASSWORD": "Kq4"})
    change = Change.sql(secrets + "CREATE INDEX (password) ON member;")
    scenario = Scenario(catalog, secrets + query).with_changes(change)
    for result in (
        catalog,
        change,
        scenario,
        advise(catalog, query),
        explain(catalog, query),
        optimize(catalog, query),
    ):
        assert b"Kq" not in pickle.dumps(result) + repr(result).encode()
    assert pickle.loads(pickle.dumps(scenario)).cost == scenario.cost
    with pytest.raises(SpoolcastError, match="a password was removed") as raised:
        explain(catalog, "SELECT 'DSN=d;PWD=Kq5'")
    assert "Kq" not in str(raised.value)
