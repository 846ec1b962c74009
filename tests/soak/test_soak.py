import sys
from pathlib import Path

import pytest
from harness import BUILD_DIR, clean_environment, run
from integration.rpc.reflected import NO, UNKNOWN, YES
from soak.load import Question, Tally


def test_a_small_soak():
    done = run(
        sys.executable,
        Path(__file__).with_name("run.py"),
        *("--clients", 40, "--queries", 12000, "--processes", 2),
        env={**clean_environment(), "CAPSD_BUILD_DIR": str(BUILD_DIR)},
        timeout=800,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("verdict", "probe_was_ok", "wrong"),
    [(YES, True, 0), (NO, True, 1), (NO, False, 1), (UNKNOWN, True, 1), (UNKNOWN, False, 0)],
)
def test_the_soak_tells_a_wrong_answer(verdict, probe_was_ok, wrong):
    tally = Tally(probe_ok={7: probe_was_ok})
    tally.add_check(Question({"requirement": "tma"}, YES), verdict, generation=7)
    assert len(tally.wrong_answers()) == wrong
