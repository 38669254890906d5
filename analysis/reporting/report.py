"""From a folder of logs to one page of results."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..data.logs import read_logs
from ..inference.checks import scrutinise
from ..inference.fitting import applicable
from ..jobs import resumable
from ..models.catalogue import ModelName
from ..outputs import staged
from .behaviour_sections import behaviour_sections
from .check_sections import check_methods, check_section
from .difference_sections import difference_sections
from .findings import findings
from .methods import methods
from .model_sections import model_section
from .page import write_page
from .participant_sections import data_section, participants_section
from .pooled_sections import learning_section
from .results import Results, analyse

PAGE = "report.html"


def report(
    data: str | Path,
    out: str | Path,
    participants: str | Path | None = None,
    models: Iterable[ModelName] | None = None,
    *,
    adjust: Sequence[str] | str = (),
    relate: Sequence[str] | str = (),
    full: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    seed: int = 1,
    **reading: bool,
) -> Results:
    """Analyse the logs under ``data``, and write ``report.html`` with its tables and figures.

    Parameters
    ----------
    participants, models, adjust, relate, jobs, seed
        As for ``analyse``.
    full
        Whether to add the slow checks of ``scrutinise``. They run on the Dask
        scheduler ``cluster`` if one is given, and go on where they stopped after an interruption.
    reading
        The options of ``read_logs``, such as ``pilots``.
    """
    with (
        resumable(Path(out), jobs, cluster) as workers,
        staged(out, inputs=[participants]) as folder,
    ):
        results = analyse(
            read_logs(data, **reading),
            participants,
            models,
            jobs,
            adjust=adjust,
            relate=relate,
            seed=seed,
        )
        cohorts = results.cohorts if full else ()
        checked = [scrutinise(cohort, results.models, workers, seed) for cohort in cohorts]
        sections = [
            findings(results),
            *learning_section(results),
            *difference_sections(results.differences),
            *behaviour_sections(results),
            *(model_section(cohort, results) for cohort in results.cohorts),
            *(check_section(c, applicable(results.models, c.cohort)) for c in checked),
            data_section(results),
            participants_section(results),
            methods(results, check_methods(seed) if checked else ""),
        ]
        write_page(folder, PAGE, "Vending-machine task: results", sections)
    return results
