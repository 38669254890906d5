"""From a folder of logs to one page of results."""

from collections.abc import Iterable
from pathlib import Path

from ..jobs import resumable
from ..logs import read_logs
from ..models.catalogue import ModelName
from ..outputs import staged
from ..results import Results, analyse
from ..scrutiny import scrutinise
from .behaviour_sections import behaviour_sections
from .findings import findings
from .methods import methods
from .model_sections import model_section
from .page import write_page
from .participant_sections import data_section, participants_section
from .scrutiny_sections import scrutiny_methods, scrutiny_section

PAGE = "report.html"


def report(
    data: str | Path,
    out: str | Path,
    participants: str | Path | None = None,
    models: Iterable[ModelName] | None = None,
    *,
    full: bool = False,
    pilots: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    seed: int = 1,
) -> Results:
    """Analyse the logs under ``data``, and write ``report.html`` with its tables and figures.

    Parameters
    ----------
    participants, models, jobs
        As for ``analyse``.
    full
        Whether to add the slow checks of ``scrutinise``. They use ``seed``, run on the Dask
        scheduler ``cluster`` if one is given, and go on where they stopped after an interruption.
    pilots
        Whether to include pilot and practice runs.
    """
    with (
        resumable(Path(out), jobs, cluster) as workers,
        staged(out, inputs=[participants]) as folder,
    ):
        results = analyse(read_logs(data, pilots=pilots), participants, models, jobs)
        cohorts = results.cohorts if full else ()
        checked = [scrutinise(cohort, results.models, workers, seed) for cohort in cohorts]
        sections = [
            findings(results, checked),
            *behaviour_sections(results),
            *(model_section(cohort, results) for cohort in results.cohorts),
            *(scrutiny_section(scrutiny, results.models) for scrutiny in checked),
            data_section(results),
            participants_section(results),
            methods(results, scrutiny_methods(seed) if checked else ""),
        ]
        write_page(folder, PAGE, "Vending-machine task: results", sections)
    return results
