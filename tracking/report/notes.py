"""What a study found, written onto its runs, where the MLflow UI shows it with no set-up."""

from ..runs import Run
from . import formats, wording
from .comparison import Comparison, Standing
from .findings import Findings
from .sections.ranking import ranking_table
from .writing import PAGE, opening

_DESCRIPTION = "mlflow.note.content"
_RULE = "\n\n---\n\n"
_LONGEST_DESCRIPTION = 7000
_HEADLINE = "val_miou", "test_miou", "latency_ms"


def annotate(study: Run, findings: Findings) -> None:
    paragraphs = [*map(formats.markdown_text, opening(findings))]
    paragraphs.append(f"The full report is the artifact `{PAGE}`.")
    for comparison in findings.comparisons:
        paragraphs.append(formats.markdown_table(ranking_table(comparison)))
        for standing in comparison.ranked:
            _annotate_combination(study, comparison, standing)
    text = "\n\n".join(paragraphs)
    if len(text) > _LONGEST_DESCRIPTION:
        text = text[:_LONGEST_DESCRIPTION].rpartition("\n")[0]
    study.describe(text)
    # The UI's table starts with only the studies' own rows unfolded.
    if len(findings.comparisons) == 1 and (chosen := findings.comparisons[0].recommended):
        metrics = chosen.entry.metrics
        study.log(
            metrics={name: metrics[name] for name in _HEADLINE if name in metrics},
            tags={"segbench.recommendation": chosen.name},
        )


def _annotate_combination(study: Run, comparison: Comparison, standing: Standing) -> None:
    record, is_chosen = standing.entry.run, standing is comparison.recommended
    lines = [
        f"Rank {standing.rank} of {len(comparison.ranked)}"
        + (", and recommended." if is_chosen else "."),
        f"Val {comparison.ground.score_name}: {wording.spoken(standing.val)}.",
    ]
    for other, gap in (
        (comparison.leader, standing.from_leader),
        (standing.baseline, standing.from_baseline),
    ):
        if other and gap:
            lines.append(f"Against {other.name}: {gap.verdict}, {wording.spoken(gap)}.")
    earlier = record.data.tags.get(_DESCRIPTION, "").partition(_RULE)[0]
    metrics = {"rank": float(standing.rank)}
    if standing.val.is_bounded:
        metrics |= {"val_objective_low": standing.val.low, "val_objective_high": standing.val.high}
    Run(study.client, record.info.experiment_id, record.info.run_id, {}).log(
        metrics=metrics,
        tags={
            _DESCRIPTION: earlier + _RULE + formats.markdown(" ".join(dict.fromkeys(lines))),
            "segbench.recommended": is_chosen,
        },
    )
