from pathlib import Path

from commands import rows_of
from segbench.tracking.results import Result, write_results
from segbench.tracking.runs import class_keys
from segbench.tracking.store import Store


def test_class_keys_are_legal_and_distinct():
    assert class_keys(["traffic light", "#3C1098", "森"]) == ["traffic light", "3C1098", "森"]
    assert class_keys(["a+b", "a@b", "../"]) == ["0 a_b", "1 a_b", "2"]


def test_text_stays_text_in_a_spreadsheet():
    write_results([Result({"variant": "rgb", "model": "fast", "weights": "=1+1"})], Path("a.csv"))
    assert rows_of("a.csv")[0]["weights"] == "'=1+1"


def test_state_lies_beside_its_store_but_never_in_the_data(tmp_path):
    assert Store.current().state == tmp_path / ".segbench/mlflow"
    assert not Store.current(data=tmp_path).state.is_relative_to(tmp_path)
