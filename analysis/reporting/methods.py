"""The methods paragraph: the settings that these results were made with."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version

from ..behaviour.labels import PAPER
from ..behaviour.measures import MAX_DELAY, BehaviourSample
from ..behaviour.statistics import ALPHA
from ..data.morris import FILE_NAME
from ..inference.cohort import followed_model
from ..inference.comparison import EVIDENCE
from ..inference.evidence import FEWEST
from ..models.pooled.habit import TICK
from ..models.pooled.study import CREDIT as POPULATION
from ..models.rule import TRACE_SECONDS
from ..phrases import counted, listed
from .page import Part, Section
from .results import Results
from .wording import SYMBOLS, title

PACKAGES = (
    "vending-task",
    "numpy",
    "scipy",
    "pandas",
    "pingouin",
    "statsmodels",
    "numba",
    "matplotlib",
)
CREDIT = (
    "The imported recordings are from Morris, Dezfouli, Griffiths, Le Pelley and Balleine (2017), "
    "The algorithmic neuroanatomy of action-outcome learning, bioRxiv 137851, under CC BY 4.0."
)


def methods(results: Results, more: str = "") -> Section:
    """The section that ends the report. ``more`` describes any further analyses."""
    software = listed(f"{name} {version(name)}" for name in PACKAGES)
    sentences = [
        *map(_design, results.samples),
        *_behaviour(results),
        *_pooled(results),
        *_differences(results),
        *_models(results),
        more,
    ]
    parts: list[Part] = [" ".join([*filter(None, sentences), f"The software was {software}."])]
    files = (str(h.about.get("file", "")) for r in results.recordings for h in r.headers)
    if any(map(FILE_NAME.fullmatch, files)):
        parts.append(CREDIT)
    return Section("Methods", parts)


def _design(sample: BehaviourSample) -> str:
    plan = sample.plan
    sentences = [
        f"In {title(sample.key)}, {counted(len(sample.recordings), 'participant')} finished "
        f"{_values([len(r.blocks) for r in sample.recordings])} blocks of "
        f"{_values([round(c.duration) for c in plan])} s with {sample.design.split(',')[0]}."
    ]
    chances, claims = [p for c in plan for a in c.earns if (p := c.chance(a)) >= 0], []
    if chances:
        claims.append(f"a press earned its snack with probability {_values(chances)}")
    if schedules := sorted({schedule for c in plan for schedule in c.schedules.values()}):
        claims.append(f"presses were paid on {_either(schedules)}")
    if free := [c.p_free for c in plan if c.p_free is not None]:
        kind = "a signalled" if any(c.signalled for c in plan) else "an unsignalled"
        claims.append(
            f"with no press {kind} snack fell free with probability {_values(free)}"
            if any(free)
            else "nothing fell free"
        )
    if claims:
        sentences.append(
            f"In each {_values([c.bin for c in plan])} s bin, {', and '.join(claims)}."
        )
    features = {
        "Not all its probabilities are known.": any(not c.known for c in plan),
        f"Earned outcomes came {_values([c.delay for c in plan])} s late.": any(
            c.delay for c in plan
        ),
        f"A press cost {_values([c.cost for c in plan])}.": any(c.cost for c in plan),
        "Some blocks followed the last with no sign.": any(c.seamless for c in plan),
        "Some blocks showed cues.": any(c.cues for c in plan),
        "In some blocks, outcomes were hidden.": any(c.hidden for c in plan),
        f"Its contrast was {sample.difference}.": sample.contrast != PAPER,
    }
    return " ".join([*sentences, *(text for text, holds in features.items() if holds)])


def _either(words: list[str]) -> str:
    return listed(words).replace(" and ", " or ")


def _values(values: list[float]) -> str:
    distinct = [f"{value:g}" for value in sorted(set(values))]
    if len(distinct) > 3:
        return f"{distinct[0]} to {distinct[-1]}"
    return _either(distinct)


def _behaviour(results: Results) -> Iterator[str]:
    reasons = Counter(results.participants["reason"][results.participants["exclude"]])
    if reasons:
        why = "; ".join(f"{reason or 'no reason given'}: {n}" for reason, n in reasons.items())
        yield f"We excluded {counted(reasons.total(), 'participant')} ({why})."
    yield (
        "Unfinished blocks were left out, and presses of one action with one timestamp in a block "
        "counted once. Each protocol and session was analysed on its own, with measures pooled "
        "over a participant's blocks. Experienced ΔP was the earned outcomes per bin with that "
        "press, less that snack's free outcomes per bin with no press. Delays ran from the latest "
        f"press to each outcome, up to {MAX_DELAY} s. The two sides of each contrast were "
        f"compared by two-sided paired t tests (α = {ALPHA}, uncorrected) with Cohen's dz and 95% "
        "intervals, beside Shapiro-Wilk and Wilcoxon tests of the differences."
    )
    if "ANOVA F" in set(results.tests["test"]):
        yield (
            "With one action, presses (scaled to the mean block length) and ratings entered "
            "repeated-measures ANOVAs of free snack and ΔP, with the Greenhouse-Geisser correction "
            "where Mauchly's test rejected sphericity or could not be run."
        )


def _differences(results: Results) -> Iterator[str]:
    differences = results.differences
    if len(differences.effects):
        terms = differences.predictors.adjust
        yield (
            "Effects of group, session and other predictors were tested by weighted least squares "
            f"with HC3 errors{f', adjusted for {listed(terms)}' if terms else ''}. Weights on "
            "beliefs entered unshrunk, each with its sampling variance. The primary tests were "
            "corrected together by Holm's method, and all others are exploratory."
        )
    if len(differences.mixed):
        yield (
            "Mixed models had a random intercept and slope, and were fitted by REML in statsmodels."
        )
    yield "Split-half reliability used alternate blocks and the Spearman-Brown formula."


def _pooled(results: Results) -> Iterator[str]:
    if not results.pooled:
        return
    names = listed(dict.fromkeys(fit.model.name for fit in results.pooled.fits))
    yield (
        f"We fitted {names} to each protocol and session's participants together. These "
        "exploratory "
        "models explain when a person pressed, which key, and how they rated. Learners were "
        "updated "
        f"every {TICK} s, on traces that faded over {TRACE_SECONDS:g} s. Their parameters were "
        "shared, and people's weights were pooled by empirical Bayes. Each block was held out in "
        "turn. Learning was found if the held-out gain over habit was above zero by a one-sided t "
        "test over people, Holm-adjusted, and also beside a learner that saw no outcomes."
    )
    if any(c.carry for fit in results.pooled.fits for c in fit.cohort.plan):
        yield "Beliefs carried over where a block said so, and stood still if outcomes were hidden."
    if any(len(fit.cohort.recordings) < FEWEST for fit in results.pooled.fits):
        yield f"With under {FEWEST} people, the population was the original study's. {POPULATION}"


def _models(results: Results) -> Iterator[str]:
    if not results.cohorts:
        return
    actions = {cohort.actions for cohort in results.cohorts}
    bounds = dict.fromkeys(
        f"{SYMBOLS.get(p.name, p.name)} {p.low:g} to {p.high:,g}".replace(" -", " −")
        for model in results.models
        for p in model.parameters(min(actions))
    )
    choices = {2: "each press (with two actions)", 1: "each whole second (with one action)"}
    yield (
        f"For the paper's method, we fitted {listed(results.fits['model'].unique())} to "
        "each participant by "
        f"maximum likelihood, within the bounds {'; '.join(bounds)}. A choice was "
        f"{listed(choices[count] for count in sorted(actions))}. Beliefs began afresh in each "
        "block, and an outcome went to the latest press if that lay at most k seconds back; the "
        "search covered every distinct k. BIC counted choices, the log Bayes factor was half the "
        f"difference in BIC, and a participant counted for or against a model beyond ±{EVIDENCE}. "
        "Random-effects selection used −BIC/2 as log evidence and a flat Dirichlet prior."
    )
    if model := followed_model(results.models):
        yield f"The group's parameter set maximised the summed likelihood of {model.name}."
