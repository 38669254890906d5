"""A whole run, from the first screen to the last."""

import logging
import math
from collections.abc import Collection, Iterator
from dataclasses import asdict

from ..log import Event
from ..operator.assignment import closest_snacks
from ..protocol import plan_blocks
from ..schedule import ACTIONS
from . import scenes
from .block import play_block
from .materials import fill
from .plan import Plan
from .ratings import SETTLE_SECONDS, question, rate_actions, rate_liking
from .run import NOTICE_SECONDS, Run, Stopped
from .scenes import Scene

logger = logging.getLogger(__name__)


def conduct(run: Run) -> str:
    """Run the plan. However it ends, the log gets its last rows. Returns why it ended."""
    why = "error"
    try:
        snacks = _introduce(run)
        _play(run, snacks, _await_scanner(run) if run.plan.rig.trigger else None)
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
            asked = question(plan, action, snack)
            for value in asked.scale:
                yield from (scenes.rating(asked, value, moved, 0.5) for moved in (False, True))
    yield from (_next_block(plan, block) for block in plan.blocks)
    yield scenes.message("armed", texts.armed)
    notices = (scenes.notice(getattr(texts, f"lost_{what}"), 0) for what in NOTICE_SECONDS)
    yield Scene("notices", tuple(notices))


def _introduce(run: Run) -> tuple[str, str]:
    """Test the buttons, choose the snacks and give the instructions."""
    plan, texts, settings = run.plan, run.texts, run.plan.protocol.settings
    if not plan.skip_intro and (plan.rig.trigger or plan.rig.box_port):
        for action, text in zip(ACTIONS, (texts.press_left, texts.press_right), strict=True):
            logger.info("Waiting for the participant to press the %s button.", action)
            _hold(run, scenes.button_test(action, text), keys={action})

    snacks = plan.snacks or closest_snacks(rate_liking(run))
    detail = {"snacks": snacks, "cell": asdict(plan.cell)}
    run.record(Event(None, run.now, "assignment", detail=detail))

    pages = (
        texts.instructions_two_actions if settings.actions == 2 else texts.instructions_one_action
    )
    pages = texts.instructions_practice if settings.practice else pages
    for text in () if plan.skip_intro or plan.blocks[0] > 1 else pages:
        _hold(run, scenes.page(text, texts.next_page), {*ACTIONS, "confirm"}, settle=SETTLE_SECONDS)
    if not (plan.skip_intro or plan.rig.trigger):
        scene = _next_block(plan, plan.blocks[0], texts.next_page)._replace(name="page")
        _hold(run, scene, {*ACTIONS, "confirm"}, settle=SETTLE_SECONDS)
    return snacks


def _await_scanner(run: Run) -> float:
    """Returns the time of the pulse that starts the run."""
    run.pulses.armed = 0.0
    if not run.plan.skip_intro:
        run.pulses.armed = math.inf
        logger.info("Press Space to arm the run, then start the scanner.")
        scene = scenes.message("arm", run.texts.arm, run.texts.arm_operator)
        run.pulses.armed = _hold(run, scene, keys={"confirm"})
    run.record(Event(None, run.pulses.armed, "armed"))
    logger.info("Armed: waiting for the scanner.")
    start = _hold(run, scenes.message("armed", run.texts.armed), keys={"pulse"})
    if (late := run.pulses.volume - run.plan.rig.dummy_pulses - 1) > 0:
        logger.warning("The run began %d volumes late, so it needs that many more.", late)
    return start


def _play(run: Run, snacks: tuple[str, str], start: float | None) -> None:
    """Each block's start follows from the last one's by arithmetic, so nothing can drift."""
    plan = run.plan
    conditions = plan_blocks(plan.protocol, plan.cell, snacks)
    run.scanning = bool(plan.rig.trigger)
    for block in plan.blocks:
        logger.info("Block %d of %d", block, len(conditions))
        end = play_block(run, block, conditions, start)
        end = rate_actions(run, block, conditions[block - 1], snacks, end)
        if following := [later for later in plan.blocks if later > block]:
            start = end + plan.protocol.settings.pause_seconds
            _hold(run, _next_block(plan, following[0]), until=start)
    run.scanning = False


def _close(run: Run, snacks: tuple[str, str]) -> None:
    texts = run.texts
    totals = {s: fill(texts.snack_total, count=run.won[s], snack=texts.snacks[s]) for s in snacks}
    end = run.now + run.plan.protocol.settings.closing_seconds
    _hold(run, scenes.closing(texts.closing, totals), {"confirm"}, end, settle=SETTLE_SECONDS)


def _next_block(plan: Plan, block: int, footer: str = "") -> Scene:
    text = fill(plan.materials.texts.next_block, block=block, blocks=len(plan.protocol.blocks))
    return scenes.message("pause", text, footer)


def _hold(
    run: Run, scene: Scene, keys: Collection[str] = (), until: float = math.inf, settle: float = 0.0
) -> float:
    """Show a scene until one of the keys or the time, and return when that came."""
    ready = run.now + settle if settle else -math.inf
    while run.now < until:
        run.show(scene)
        for time, key in run.buttons(None, until):
            if key in keys and time >= ready:
                return time
    return until
