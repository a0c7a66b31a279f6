import pickle

import pytest

import spoolcast

CATALOG = spoolcast.Catalog(sql="CREATE MULTISET TABLE sale (id INTEGER NOT NULL PRIMARY KEY, qty INTEGER);")


def test_a_proof_has_its_steps_and_both_plans():
    found = spoolcast.verify(CATALOG, "SELECT DISTINCT id, qty FROM sale", "SELECT id, qty FROM sale")
    assert found.verdict == "equivalent"
    assert "merge-rows-by-key" in [step["rule"] for step in found.proof["steps"]]
    assert found.before["cost"]["elapsed_s"] >= found.after["cost"]["elapsed_s"] > 0
    assert repr(found).startswith("Equivalent")


def test_a_counterexample_has_its_rows_and_pickles():
    found = spoolcast.verify(CATALOG, "SELECT id FROM sale WHERE qty >= 40", "SELECT id FROM sale WHERE qty > 40")
    assert found.verdict == "different"
    assert found.counterexample["tables"] == {"sale": {"columns": ["id", "qty"], "rows": [[1, 40]]}}
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_fault_names_the_statement_that_has_it():
    with pytest.raises(spoolcast.SpoolcastError) as raised:
        spoolcast.verify(CATALOG, "SELECT id FROM sale", "SELECT price FROM sale")
    assert (raised.value.kind, raised.value.file) == ("name", "new")
