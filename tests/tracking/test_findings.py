"""Reading, merging and ranking studies from a tracking store."""

import json
from pathlib import Path

import numpy as np
import optuna
import pytest
from recorded import Combination, record, write_timings
from segbench.models.metrics import Scores
from segbench.pipelines.report import find, report, results
from segbench.tracking.options import ReportOptions
from segbench.tracking.report import archive, wording
from segbench.tracking.report.sections.training import at_an_edge, importances, is_still_rising
from segbench.tracking.runs import connect
from segbench.tracking.store import Store

from segbench.errors import InputError


@pytest.fixture(scope="module", autouse=True)
def _one_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        database = tmp_path_factory.mktemp("store") / "mlflow.db"
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{database}")
        yield


def found(*studies, timings=None, **options):
    opened = archive.Archive(connect(Store.current()))
    return find(opened, [each.id for each in studies], ReportOptions(**options), timings)


def words(*studies, **options):
    findings = found(*studies, **options)
    return " ".join([*wording.recommendation(findings.comparisons[0]), *findings.cautions()])


@pytest.fixture(scope="module")
def three():
    combinations = [
        Combination("rgb", right=0.6, latency=12),
        Combination("hsv", right=0.9, latency=100),
        Combination("lab", right=0.89, latency=30),
    ]
    return record(*combinations, tolerance=0.03), combinations


def test_each_is_judged_against_the_leader_and_the_baseline(three):
    table = results(three[0].id).set_index("variant")
    assert list(table.index) == ["hsv", "lab", "rgb"]
    assert table.against_leader["rgb"] == "worse"
    assert table.against_baseline["lab"] == "better"
    assert table.val_score["hsv"] == pytest.approx(0.9 / 1.1, abs=0.005)
    assert (table.val_score_low < table.val_score).all()
    assert table.commonest_class_val_score["rgb"] == pytest.approx(1 / 9)


def test_a_later_report_keeps_the_studys_tolerance_unless_given_another(three):
    def chosen(**settings):
        return list(results(three[0].id, **settings).query("recommended").variant)

    assert chosen() == ["lab"]
    assert chosen(tolerance=0.005) == ["hsv"]
    assert chosen(max_latency_ms=25) == ["rgb"]
    assert chosen(max_latency_ms=25, latency_from="memory") == ["lab"]
    assert chosen(max_latency_ms=5) == []


def test_the_words_say_how_sure_the_choice_is(three):
    study = three[0]
    assert "even at the far end of its interval" in words(study, tolerance=0.1)
    assert "no proof of a tie" in words(study, tolerance=0.02)
    assert "The fastest is rgb unet, at 12.0 ms" in words(study, max_latency_ms=5)


def test_one_seed_makes_no_winner_certain():
    study = record(Combination("rgb", right=0.5, seeds=1), Combination("hsv", seeds=1))
    assert "training noise is unmeasured, so no winner is certain" in words(study)
    assert list(results(study.id).against_leader) == ["leader", "seems worse"]


def test_a_model_that_learned_nothing_is_called_so():
    assert "not clearly better than always predicting" in words(record(Combination(right=0.1)))


def test_folds_are_pooled_into_one_val_set():
    own = Combination(folds=3, seeds=2)
    (comparison,) = found(record(own)).comparisons
    pooled = [sum(each.scores.confusion for each in own.val[at : at + 3]) for at in (0, 3)]
    expected = np.mean([Scores(confusion).summary()["miou"] for confusion in pooled])
    assert comparison.leader.val.value == pytest.approx(expected, abs=1e-12)
    assert comparison.ground.images == {"val": 24, "test": 6}


def test_the_objective_decides_the_score():
    objective = {"segbench.objective": json.dumps({"measure": "dice", "classes": ["car"]})}
    own = Combination()
    (comparison,) = found(record(own, tags=objective)).comparisons
    expected = np.mean([each.scores.class_dice[2] for each in own.val])
    assert comparison.leader.val.value == pytest.approx(expected, abs=1e-12)


def test_merging_counts_reused_work_once():
    own = Combination(seeds=3)
    first = record(own)
    again = Combination(key=own.key, finals=own.finals[:2])
    table = results(first.id, record(again, Combination("hsv")).id)
    assert sorted(zip(table.variant, table.seeds, strict=True)) == [("hsv", 2), ("rgb", 3)]


def test_merged_studies_are_told_apart_by_what_they_set():
    small = record(Combination(params={"size": "64x48"}), size="64x48")
    large = record(Combination(params={"size": "128x96"}, right=0.9))
    assert list(results(small.id, large.id).name) == ["rgb unet size=128x96", "rgb unet size=64x48"]
    own = [{"canny.sigma": sigma} for sigma in (1, 2)]
    table = results(*(record(Combination(params=each), **each).id for each in own))
    assert set(table.name) == {"rgb unet canny.sigma=1", "rgb unet canny.sigma=2"}
    table = results(record(Combination()).id, record(Combination(), seed=1).id)
    assert set(table.name) == {"rgb unet seed=0", "rgb unet seed=1"}
    assert list(table.against_leader) == ["leader", "not distinguishable"]


@pytest.mark.parametrize(
    ("tag", "named"),
    [
        ("images_digest", "their data"),
        ("split_digest", "their split"),
        ("classes_digest", "their class scheme"),
        ("protocol", "protocol: standard against other"),
    ],
)
def test_unlike_studies_are_never_ranked_together(three, tag, named):
    other = record(Combination(seeds=1), tags={f"segbench.{tag}": "other"})
    with pytest.raises(InputError, match=named):
        results(three[0].id, other.id)


def test_class_schemes_of_one_study_are_ranked_apart():
    two = {"classes": ("a", "b"), "tags": {"segbench.classes_digest": "two"}}
    study = record(
        Combination("rgb", axes={"classes": "3"}, right=0.7),
        Combination("hsv", axes={"classes": "3"}),
        Combination("rgb", axes={"classes": "sets/two.json"}, right=0.95, **two),
        Combination("hsv", axes={"classes": "sets/two.json"}, right=0.9, **two),
    )
    chosen = results(study.id).query("recommended")
    assert dict(zip(chosen.classes, chosen.variant, strict=True)) == {
        "3": "hsv",
        "sets/two.json": "rgb",
    }
    assert "For classes=sets/two.json: Use rgb unet" in report(study.id, out="out").read_text()
    assert Path("out/report/scheme2_ranking.tex").exists()


def test_latencies_of_two_machines_are_not_ranked_until_both_are_timed_on_one():
    slow, fast = Combination("rgb", right=0.9, latency=90), Combination("hsv", right=0.89)
    studies = record(slow), record(fast, tags={"segbench.machine": "a server"})
    assert "Use rgb" in words(*studies, tolerance=0.1)
    assert "several machines" in words(*studies)
    with pytest.raises(InputError, match="one machine"):
        found(*studies, max_latency_ms=50)
    file = write_timings((slow.uri, 9), (fast.uri, 30), (fast.uri, 4))
    assert "Use hsv" in (said := words(*studies, tolerance=0.1, timings=file))
    assert "4.0 ms an image" in said
    assert "Timed as onnx, but not scored so" in said


def test_a_forest_is_timed_as_it_was_scored():
    study = record(forest := Combination(model="forest"))
    file = write_timings((forest.uri, 4, {"format": "native"}))
    assert "Timed as" not in words(study, timings=file)


def test_an_exports_time_comes_with_its_own_score():
    plain = {"params": {"postprocess": "none", "runtime": "native"}}
    first, second = Combination("rgb", right=0.9, **plain), Combination("hsv", right=0.89, **plain)
    study = record(first, second)
    before = results(study.id).set_index("variant")
    int8 = {"format": "onnx_int8", "postprocess": "none", "miou_change": -0.2}
    file = write_timings(
        (first.uri, 4, int8), (first.uri, 2, {"postprocess": "flip"}), (second.uri, 30)
    )
    after = results(study.id, timings=file).set_index("variant")
    assert dict(after.latency_ms) == {"rgb": 4, "hsv": 30}
    assert dict(after.val_score - before.val_score) == pytest.approx({"rgb": -0.2, "hsv": 0})
    assert dict(after.test_score) == dict(before.test_score)
    assert (before.recommended["rgb"], after.recommended["hsv"]) == (True, True)
    assert "up to -0.200" in words(study, timings=file)
    file = write_timings((first.uri, 4, int8 | {"postprocess": "flip"}))
    assert "onnx_int8 with postprocess=flip, but not scored so" in words(study, timings=file)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ([1], "not what `segbench time` writes"),
        ({"version": 1, "machine": "", "threads": 1, "models": []}, "times no model"),
    ],
)
def test_wrong_timings_are_refused(three, content, message):
    Path("timings.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        results(three[0].id, timings="timings.json")


def test_what_has_no_result_is_named():
    lost = Combination("lab")
    study = record(Combination(), lost)
    study.child("combination", "hsv unet", {"segbench.position": 2}).end(RuntimeError("no memory"))
    study.child("combination", "lbp unet", {"segbench.position": 3})
    study.client.delete_run(lost.finals[1])
    assert list(results(study.id).variant) == ["rgb"]
    for part in ("hsv unet failed: no memory", "lbp unet did not finish", "was deleted"):
        assert part in words(study)


def test_nothing_is_lost_to_paging(three, monkeypatch):
    whole = results(three[0].id)
    monkeypatch.setattr(archive, "_PAGE", 2)
    assert results(three[0].id).equals(whole)


@pytest.mark.parametrize("name", ["<b>x</b>", "=1+1", "a_b & 50%", "it's", "a \"b\" \\ 'c' 森"])
def test_any_name_finds_its_study_and_its_trials(name):
    study = record(
        Combination(seeds=1, tags={"optuna.study": name}, params={"trials": 1}), name=name
    )
    for owner, number in ((name, 0), (name, 1), ("_" * len(name), 0)):
        study.child("trial", owner, {"optuna.study": owner, "optuna.trial": number})
    opened = archive.Archive(study.client)
    (combination,) = opened.combinations(*opened.studies([name]))
    assert [trial.info.run_name for trial in opened.trials(combination)] == [name]


def test_the_default_is_the_latest_study_with_a_result():
    study, interrupted = record(Combination()), record()
    assert set(results().study_id) == {study.id}
    interrupted.log(tags={"segbench.continued_in": study.id})
    assert set(results(interrupted.id[:8]).study_id) == {study.id}
    with pytest.raises(InputError, match=f"No study is called 'nope'.*{study.id}"):
        results("nope")


def test_a_newer_format_is_refused():
    study = record(tags={"segbench.format": 2})
    with pytest.raises(InputError, match="format 2"):
        results(study.id)


def test_notes_on_training():
    assert is_still_rising(np.linspace(0.2, 0.6, 8))
    assert not is_still_rising(np.array([0.2, 0.5, 0.6, 0.605]))
    spans = {
        "rate": optuna.distributions.FloatDistribution(1e-4, 1, log=True),
        "dropout": optuna.distributions.FloatDistribution(0, 1),
    }

    def trial(rate, dropout):
        params, value = {"rate": rate, "dropout": dropout}, -abs(np.log10(rate) + 2)
        return optuna.trial.create_trial(params=params, distributions=spans, value=value)

    assert list(at_an_edge(trial(0.01, 0))) == []
    assert list(at_an_edge(trial(1e-4, 0.5))) == ["rate=0.0001 is at the edge of 0.0001 to 1"]
    draws = np.random.default_rng(0).random((40, 2)).tolist()
    assert importances([trial(10 ** (-4 * x), y) for x, y in draws])["rate"] > 0.7


@pytest.mark.parametrize(("counts", "is_said"), [((40, 90), True), ((90, 90), False)])
def test_forests_that_held_different_numbers_of_images_are_pointed_out(counts, is_said):
    forests = Combination("rgb", "forest"), Combination("rgb_hog", "forest")
    study = record(*forests)
    for forest, count in zip(forests, counts, strict=True):
        study.client.log_metric(forest.finals[0], "curve/images", count)
    assert ("from 40 images and others from 90" in words(study)) == is_said
