"""A whole run, from the first screen to the last."""

import logging
import math
from collections.abc import Iterator
from dataclasses import asdict

from ..conditions import ACTIONS, Conditions
from ..counterbalancing import plan_blocks
from ..liking import closest_snacks, doubt_about
from ..log import Event
from . import scenes
from .block import play_block
from .materials import fill
from .plan import Plan
from .ratings import rate_actions, rate_again, rate_liking, rating_scenes, round_over
from .run import Run, Stopped
from .scenes import Scene
from .screens import SETTLE_SECONDS, Gate, hold, read_pages

logger = logging.getLogger(__name__)


def conduct(run: Run) -> str:
    """Run the plan. However it ends, the log gets its last rows. Returns why it ended."""
    why = "error"
    try:
        snacks = _introduce(run)
        conditions = plan_blocks(run.plan.protocol, run.plan.cell, snacks)
        for block in run.plan.unrated:
            rate_again(run, block, conditions[block - 1], snacks)
        if run.plan.blocks:
            _play(run, conditions, snacks, _await_start(run))
        _close(run, snacks)
        why = "finished"
    except Stopped as stop:
        why = str(stop)
    finally:
        run.record(Event(None, run.room.now(), "run_end", note=why))
        run.save(sync=True)
    return why


def timed_scenes(plan: Plan) -> Iterator[Scene]:
    """All that could appear once the clock runs, so that a window can prepare it beforehand."""
    texts, settings = plan.materials.texts, plan.protocol.settings
    for snack in plan.snacks or settings.snacks:
        yield scenes.playing(light=True, snack=snack)
        for action in ACTIONS[: settings.actions]:
            yield from rating_scenes(plan, action, snack)
    yield from (_next_block(plan, block) for block in plan.blocks)
    yield scenes.message("armed", texts.armed)
    yield round_over(plan)


def _introduce(run: Run) -> tuple[str, str]:
    """Test the buttons, say welcome, choose the snacks and give the instructions."""
    plan, texts, settings = run.plan, run.texts, run.plan.protocol.settings
    if not plan.skip_intro and (plan.rig.trigger or (plan.rig.left, plan.rig.right) != ACTIONS):
        for action, text in zip(ACTIONS, (texts.press_left, texts.press_right), strict=True):
            logger.info("Waiting for the participant to press the %s button.", action)
            hold(run, scenes.button_test(action, text), keys={action})

    instruct = not plan.skip_intro and 1 in plan.blocks
    if instruct:
        read_pages(run, "welcome", [texts.welcome])
    snacks = plan.snacks or _choose_snacks(run)
    detail = {"snacks": snacks, "cell": asdict(plan.cell)}
    run.record(Event(None, run.now, "assignment", detail=detail))

    pages = (
        texts.instructions_two_actions if settings.actions == 2 else texts.instructions_one_action
    )
    if instruct:
        read_pages(run, "instructions", texts.instructions_practice if settings.practice else pages)
    return snacks


def _choose_snacks(run: Run) -> tuple[str, str]:
    liking = rate_liking(run)
    snacks = closest_snacks(liking)
    if doubt := doubt_about(liking, snacks, run.plan.header):
        logger.warning(
            f"CHECK: {doubt}. To choose others, press Escape before the first block and start "
            "again with --snacks."
        )
    return snacks[0], snacks[1]


def _await_start(run: Run) -> float | None:
    """Returns the time at which the first block starts, if the scanner sets one."""
    plan = run.plan
    if plan.rig.trigger:
        return _await_scanner(run)
    if not plan.skip_intro:
        scene = _next_block(plan, plan.blocks[0], run.texts.next_page)._replace(name="ready")
        hold(run, scene, {*ACTIONS, "confirm"}, gate=Gate.after(run, SETTLE_SECONDS))
    return None


def _await_scanner(run: Run) -> float:
    """Returns the time of the pulse that starts the run."""
    run.pulses.armed = 0.0
    if not run.plan.skip_intro:
        run.pulses.armed = math.inf
        logger.info("Press Space to arm the run, then start the scanner.")
        scene = scenes.message("arm", run.texts.arm, run.texts.arm_operator)
        run.pulses.armed, _ = hold(run, scene, keys={"confirm"})
    run.record(Event(None, run.pulses.armed, "armed"))
    logger.info("Armed: waiting for the scanner.")
    start, _ = hold(run, scenes.message("armed", run.texts.armed), keys={"pulse"})
    if (late := run.pulses.volume - run.plan.rig.dummy_pulses - 1) > 0:
        logger.warning("The run began %d volumes late, so it needs that many more.", late)
    return start


def _play(
    run: Run, conditions: list[Conditions], snacks: tuple[str, str], start: float | None
) -> None:
    """Each block's start follows from the last one's by arithmetic, so nothing can drift."""
    plan = run.plan
    run.scanning = bool(plan.rig.trigger)
    for block in plan.blocks:
        logger.info("Block %d of %d", block, len(conditions))
        end = play_block(run, block, conditions, start)
        end = rate_actions(run, block, conditions[block - 1], snacks, end)
        if following := [later for later in plan.blocks if later > block]:
            start = end + plan.protocol.settings.pause_seconds
            hold(run, _next_block(plan, following[0]), until=start)
    run.scanning = False


def _close(run: Run, snacks: tuple[str, str]) -> None:
    texts = run.texts
    totals = {s: fill(texts.snack_total, count=run.won[s], snack=texts.snacks[s]) for s in snacks}
    end = run.now + run.plan.protocol.settings.closing_seconds
    gate = Gate.after(run, SETTLE_SECONDS)
    hold(run, scenes.closing(texts.closing, totals), {"confirm"}, end, gate=gate)


def _next_block(plan: Plan, block: int, footer: str = "") -> Scene:
    text = fill(plan.materials.texts.next_block, block=block, blocks=len(plan.protocol.blocks))
    return scenes.message("pause", text, footer)
