import pickle
from pathlib import Path

import pytest

import spoolcast

EXAMPLE = Path(__file__).parents[2] / "examples" / "score"


def test_a_score_has_its_tallies_and_its_misses():
    found = spoolcast.score(EXAMPLE)
    assert found.total["plans"] == {"right": 2, "of": 3}
    assert {Path(file).name for file in found.to_pandas()["file"]} == {"florists.txt"}
    assert repr(found).startswith("Wholly right: 2 of 3")
    assert found.bundle is None
    assert pickle.loads(pickle.dumps(found)) == found


def test_the_redacted_misses_score_as_misses(tmp_path):
    bundle = spoolcast.score(EXAMPLE, redact=True).bundle
    assert "florist" not in bundle
    (tmp_path / "misses.json").write_text(bundle)
    assert spoolcast.score(tmp_path / "misses.json").total["plans"] == {"right": 0, "of": 1}


def test_files_without_a_real_plan_are_refused():
    with pytest.raises(spoolcast.SpoolcastError, match="no real plan"):
        spoolcast.score(EXAMPLE / "schema.sql")
