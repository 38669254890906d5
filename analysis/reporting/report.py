"""From a folder of logs to one page of results."""

from collections.abc import Iterable
from pathlib import Path

from ..logs import read_logs
from ..models.catalogue import ModelName
from ..outputs import staged
from ..results import Results, analyse
from .behaviour_sections import behaviour_sections
from .findings import findings
from .methods import methods
from .model_sections import model_section
from .page import write_page
from .participant_sections import data_section, participants_section

PAGE = "report.html"


def report(
    data: str | Path,
    out: str | Path,
    participants: str | Path | None = None,
    models: Iterable[ModelName] | None = None,
    *,
    pilots: bool = False,
    jobs: int | None = None,
) -> Results:
    """Analyse the logs under ``data``, and write ``report.html`` with its tables and figures."""
    with staged(out, inputs=[participants]) as folder:
        results = analyse(read_logs(data, pilots=pilots), participants, models, jobs)
        sections = [
            findings(results),
            *behaviour_sections(results),
            *(model_section(cohort, results) for cohort in results.cohorts),
            data_section(results),
            participants_section(results),
            methods(results),
        ]
        write_page(folder, PAGE, "Vending-machine task: results", sections)
    return results
