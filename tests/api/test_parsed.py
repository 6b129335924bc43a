import pickle

import pytest

import pipeline

LOG = """\
JobID|State|Submit|Start|End|NCPUS|NNodes|ReqMem
1|COMPLETED|2026-03-01T08:00:00|2026-03-01T08:00:00|2026-03-01T09:00:00|4|1|8G
1.batch|COMPLETED|2026-03-01T08:00:00|2026-03-01T08:00:00|2026-03-01T09:00:00|4|1|
2|COMPLETED|2026-03-01T08:00:00|2026-03-01T09:00:00|2026-03-01T11:00:00|2|1|4G
"""


@pytest.fixture(params=[None, "jobs.csv"])
def parsed(request, tmp_path):
    (tmp_path / "sacct.txt").write_text(LOG)
    return pipeline.parse(tmp_path / "sacct.txt", request.param and tmp_path / request.param)


def test_a_pickle_outlives_the_tables_file(parsed, tmp_path):
    stored = pickle.dumps(parsed)
    (tmp_path / "jobs.csv").unlink(missing_ok=True)
    opened = pickle.loads(pickle.dumps(pickle.loads(stored)))
    assert opened.ledger == parsed.ledger
    assert opened.jobs["num_cores"].tolist() == [4, 2]
    assert pipeline.report(opened).jobs.priced == 2


def test_it_shows_its_counts(parsed):
    assert repr(parsed) == "<Parsed records: 3; jobs: 2; skipped: 1; invalid: 0; unread files: 0>"
    assert "<th>jobs</th><td>2</td>" in parsed._repr_html_()
