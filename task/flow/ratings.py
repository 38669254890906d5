"""Which ratings are asked, in what words and order, and for how long."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from ..conditions import ACTIONS, Conditions
from ..log import Event
from ..protocol import Protocol
from ..timetable import Step
from . import scenes
from .plan import Plan, Topic, blocks_before
from .run import Run
from .scale import ask, scale_scenes
from .scenes import Question, Scene
from .screens import READING_SECONDS, Gate, hold
from .texts import fill

LIKING_SECONDS = 10.0
ROUND_OVER_SHARE = 0.1  # of a timed round's rating_seconds, up to READING_SECONDS


def rating_scenes(plan: Plan) -> Iterator[Scene]:
    """All that the protocol's ratings can look like."""
    settings = plan.protocol.settings
    snacks = plan.snacks or settings.snacks
    pairs = list(product(ACTIONS[: settings.actions], snacks))
    kinds = {*settings.ask, *(phase.rating for phase in plan.protocol.phases if phase.rating)}
    for topic in _topics(list(kinds), pairs, snacks):
        yield from scale_scenes(_question(plan, topic), plan.materials.texts)
    yield _round_over(plan)


def rate_liking(run: Run) -> dict[str, int]:
    """Ask about each snack. The choice needs every answer, so a missed one is asked again."""
    liking = {}
    for snack in run.plan.protocol.settings.snacks:
        asked, value = _question(run.plan, Topic("liking", "", snack)), None
        while value is None:
            end = run.now + LIKING_SECONDS if run.plan.rig.timed else math.inf
            value = ask(run, asked, Event(None, 0, "liking", outcome=snack), run.now, end)
        liking[snack] = value
    return liking


def rate_round(
    run: Run, block: int, conditions: Conditions, snacks: Sequence[str], start: float
) -> float:
    """Ask a round's ratings. Returns when they ended, by the timetable if there is one."""
    plan, settings = run.plan, run.plan.protocol.settings
    topics = _topics(settings.ask, _pairs(plan, block, conditions, snacks), snacks)
    each = _seconds_each(plan, len(topics))
    run.record(Event(block, run.room.now(), "rating_start", scheduled=start))
    if plan.rig.timed:
        first = start + settings.rating_seconds - each * len(topics)
        hold(run, _round_over(plan), until=first, block=block)
    else:
        first, _ = hold(run, _round_over(plan), block=block, gate=Gate.after(run, READING_SECONDS))
    end = _ask_in_turn(run, topics, first, each, block=block)
    run.record(Event(block, run.now, "rating_end", scheduled=end))
    return end


def rate_again(run: Run, block: int, blocks: list[Conditions], snacks: Sequence[str]) -> None:
    """Ask those of an earlier run's ratings that an interruption cut off."""
    pairs = _pairs(run.plan, block, blocks[block - 1], snacks)
    topics = _topics(run.plan.protocol.settings.ask, pairs, snacks)
    if owed := [topic for topic in topics if topic not in run.plan.unrated[block]]:
        number = sum(not conditions.seamless for conditions in blocks[:block])
        scene = scenes.message("ask_again", fill(run.texts.ask_again, block=number))
        start, _ = hold(run, scene, block=block, gate=Gate.after(run, 2 * READING_SECONDS))
        _ask_in_turn(run, owed, start, _seconds_each(run.plan, len(topics)), block=block)
    run.record(Event(block, run.now, "asked_again"))


def rate_in_phase(
    run: Run, step: Step, blocks: list[Conditions], snacks: Sequence[str], start: float
) -> float:
    """A phase of ratings, less any already given. Causes are those of the last block with any."""
    plan = run.plan
    acted = [n for n in range(blocks_before(plan.protocol, step.phase)) if blocks[n].earns]
    pairs = _pairs(plan, acted[-1] + 1, blocks[acted[-1]], snacks) if acted else []
    topics = _topics([step.name], pairs, snacks[::-1] if plan.cell.swapped else snacks)
    owed = [topic for topic in topics if topic not in plan.answered.get(step.phase, ())]
    if not owed:
        return hold(run, scenes.fixation("rest"), until=start + step.seconds * plan.rig.timed)[0]
    each = step.seconds / len(owed) if plan.rig.timed else math.inf
    about = {"block": acted[-1] + 1} if step.name == "cause" and acted else {}
    return _ask_in_turn(run, owed, start, each, phase={"phase": step.phase} | about)


def _round_over(plan: Plan) -> Scene:
    texts = plan.materials.texts
    return scenes.message("round_over", f"{texts.round_over}\n{texts.let_go}")


def _pairs(
    plan: Plan, block: int, conditions: Conditions, snacks: Sequence[str]
) -> list[tuple[str, str]]:
    """Actions and snacks. Their order alternates, and half of the cells begin with the right."""
    every = plan.protocol.settings.rate_all_pairs
    pairs = list(product(conditions.earns, snacks) if every else conditions.earns.items())
    return pairs if (block + plan.cell.swapped) % 2 else pairs[::-1]


def _topics(
    kinds: Sequence[str], pairs: Sequence[tuple[str, str]], snacks: Sequence[str]
) -> list[Topic]:
    about = {"hunger": [("", "")], "liking": [("", snack) for snack in snacks]}
    return [Topic(kind, *subject) for kind in kinds for subject in about.get(kind, pairs)]


def least_seconds(protocol: Protocol) -> float:
    """The time for each of a block's questions, where a rig times them and they are most."""
    settings = protocol.settings
    actions = max(
        (len(row.offers(settings.actions)) for row in protocol.blocks if protocol.is_rated(row)),
        default=0,
    )
    pairs = [("", "")] * actions * (settings.outcomes if settings.rate_all_pairs else 1)
    questions = len(_topics(settings.ask, pairs, [""] * settings.outcomes))
    return _share(settings.rating_seconds, questions) if actions and questions else math.inf


def _seconds_each(plan: Plan, questions: int) -> float:
    return _share(plan.protocol.settings.rating_seconds, questions) if plan.rig.timed else math.inf


def _share(seconds: float, questions: int) -> float:
    asking = seconds - min(ROUND_OVER_SHARE * seconds, READING_SECONDS)
    return asking / max(questions, 1)


def _question(plan: Plan, topic: Topic) -> Question:
    texts, scale = plan.materials.texts, plan.protocol.settings.scale
    causal, long = topic.kind == "cause", len(scale) > scenes.MOST_DISCS
    stem, signed = "rating" if causal else topic.kind, long and scale[0] < 0 < scale[-1]
    text = getattr(texts, f"rating_{topic.action}" if causal else stem)
    anchors = getattr(texts, f"{stem}_low"), "", getattr(texts, f"{stem}_high")
    if causal and signed:
        anchors = texts.slider_prevents, texts.slider_zero, texts.slider_causes
    hint = texts.scale_timed if plan.rig.timed else texts.scale_confirm
    return Question(
        fill(text, snack=texts.snacks.get(topic.snack, "")),
        topic.action,
        topic.snack,
        scale,
        anchors,
        f"{texts.slider_hint}\n{hint}" if long else hint,
        numbered=causal or not signed,  # nobody is -40 hungry
    )


def _ask_in_turn(
    run: Run,
    topics: Sequence[Topic],
    start: float,
    each: float,
    block: int | None = None,
    phase: dict[str, int] | None = None,
) -> float:
    for topic in topics:
        row = Event(block, 0, "rating", topic.action, topic.snack)
        if phase or topic.kind != "cause":
            row = row._replace(event="answer", note=topic.kind, detail=phase)
        ask(run, _question(run.plan, topic), row, start, start + each)
        start = start + each if run.plan.rig.timed else run.now
    return start
