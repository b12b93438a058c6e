"""A quick slice of the campaign, and the graphs on which it has found faults."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, event, given, seed, settings

from campaign.cases import Case, cases
from campaign.levels import check_hardware, check_software

FOUND = sorted(Path(__file__).with_name("found").glob("*.txt"))
SHORT = cases().filter(lambda case: len(case.model.graph.node) <= 12)  # A long one can take half a minute.


@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(SHORT)
def test_every_pass_keeps_the_references_values(case):
    event(check_software(case))


@seed(1)
@settings(max_examples=4, suppress_health_check=list(HealthCheck))
@given(SHORT)
def test_the_rtl_keeps_them_under_stalls(case):
    event(check_hardware(case))


@pytest.mark.parametrize("path", FOUND, ids=lambda path: path.stem)
def test_a_graph_that_once_failed(path):
    assert check_hardware(Case.parse(path.read_text())) in ("exact", "within bound")
