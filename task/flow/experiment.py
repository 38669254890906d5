"""A whole run, from the first screen to the last."""

import logging
import math
from collections.abc import Iterator
from dataclasses import asdict

from ..conditions import ACTIONS
from ..liking import closest_snacks, doubt_about
from ..log import Event
from . import scenes
from .instructions import read_pages
from .plan import SHOWN, Plan
from .ratings import rate_again, rate_liking
from .run import Run, Stopped
from .scenes import Scene
from .screens import SETTLE_SECONDS, Gate, hold
from .steps import Steps, next_round, step_scenes
from .texts import fill

logger = logging.getLogger(__name__)


def conduct(run: Run) -> str:
    """Run the plan. However it ends, the log gets its last rows. Returns why it ended."""
    why, timetable = "error", run.plan.timetable
    try:
        snacks = _introduce(run)
        steps = Steps(run, snacks)
        for block in run.plan.unrated:
            run.progress.begin(f"Block {block}'s ratings", run.now)
            rate_again(run, block, steps.blocks, snacks)
        _draw_attention(run)
        for step in timetable.before:
            steps.take(step)
        if timetable.clocked:
            _play(run, steps, _await_start(run))
        for step in timetable.after:
            steps.take(step)
        _close(run, snacks)
        why = "finished"
    except Stopped as stop:
        why = str(stop)
    finally:
        run.progress.end()
        run.record(Event(None, run.room.now(), "run_end", note=why))
        run.save(sync=True)
    return why


def timed_scenes(plan: Plan) -> Iterator[Scene]:
    """All that could appear once the clock runs, so that a window can prepare it beforehand."""
    yield from step_scenes(plan)
    yield scenes.message("armed", plan.materials.texts.armed)


def _introduce(run: Run) -> tuple[str, ...]:
    """Test the buttons, say welcome and choose the snacks."""
    plan, texts = run.plan, run.texts
    run.progress.begin("Introduction", run.now)
    if not plan.skip_intro and (plan.rig.trigger or (plan.rig.left, plan.rig.right) != ACTIONS):
        for action, text in zip(ACTIONS, (texts.press_left, texts.press_right), strict=True):
            logger.info("Waiting for the participant to press the %s button.", action)
            hold(run, scenes.button_test(action, text), keys={action})
    if not (plan.skip_intro or plan.resumed):
        read_pages(run, "welcome", [texts.welcome])
    snacks = plan.snacks or _choose_snacks(run)
    detail = {"snacks": snacks, "cell": asdict(plan.cell)}
    run.record(Event(None, run.now, "assignment", detail=detail))
    return snacks


def _choose_snacks(run: Run) -> tuple[str, ...]:
    liking = rate_liking(run)
    snacks = closest_snacks(liking, run.plan.protocol.settings.outcomes)
    if doubt := doubt_about(liking, snacks, run.plan.header):
        cure = " To choose others, press Escape now and start again with --snacks."
        logger.warning(f"CHECK: {doubt}.{cure * (len(liking) > len(snacks))}")
    return snacks


def _draw_attention(run: Run) -> None:
    """A resumed run must not open on a video, or a timed question, while nobody is looking."""
    plan = run.plan
    opening = plan.timetable.before if plan.timetable.clocked else plan.timetable.after
    unpaced = (*SHOWN, *["rating"] * plan.rig.timed)
    if plan.resumed and not plan.skip_intro and opening and opening[0].kind in unpaced:
        _await_a_press(run, scenes.message("ready", run.texts.next_page))


def _await_a_press(run: Run, scene: Scene) -> None:
    gate = Gate.after(run, SETTLE_SECONDS)
    hold(run, scene._replace(name="ready"), {*ACTIONS, "confirm"}, gate=gate)


def _await_start(run: Run) -> float | None:
    """Returns the time at which the clock starts, if the scanner sets one."""
    plan = run.plan
    run.progress.begin("Waiting to start", run.now)
    if plan.rig.trigger:
        return _await_scanner(run)
    if not plan.skip_intro:
        first = next(step.round for step in plan.timetable.clocked if step.round)
        _await_a_press(run, next_round(plan, first, run.texts.next_page))
    return None


def _await_scanner(run: Run) -> float:
    """Returns the time of the pulse that starts the run."""
    run.pulses.armed = run.now if run.plan.timetable.before or run.plan.unrated else 0.0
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


def _play(run: Run, steps: Steps, start: float | None) -> None:
    run.scanning = bool(run.plan.rig.trigger)
    for step in run.plan.timetable.clocked:
        if step.kind == "pause":
            start = _pause(run) if run.pausing else start
            run.gaps -= 1
        start = steps.take(step, start, clocked=True)
    run.scanning = False


def _pause(run: Run) -> float:
    """Wait for the operator. A scan's length was set beforehand, so the rest needs a new one."""
    rig, scene = run.plan.rig, scenes.message("paused", run.texts.paused)
    run.scanning = False
    run.progress.begin("Paused", run.now)
    first = "Stop the scanner, then press" if rig.trigger else "Press"
    logger.info(f"Paused. {first} {rig.pause.upper()} to go on.")
    while run.pausing:
        hold(run, scene, keys={"pause"})
        if run.pulses.arriving(run.now):  # the new log would miscount that scan's volumes
            logger.warning("Pulses are still arriving. Stop the scanner, and wait a few seconds.")
            run.pausing = True
    if rig.trigger:
        raise Stopped("paused")
    return run.now


def _close(run: Run, snacks: tuple[str, ...]) -> None:
    plan, texts = run.plan, run.texts
    totals = {
        snack: fill(texts.snack_total, count=run.won[snack], snack=texts.snacks[snack])
        for snack in snacks
        if snack not in plan.protocol.settings.worth
    }
    lines = [texts.closing if totals else texts.money_thanks]
    if plan.currency:
        lines.append(fill(texts.money_owed, amount=plan.currency.payable(run.balance)))
    scene = scenes.closing("\n".join(lines), totals or dict.fromkeys(snacks, ""))
    end = run.now + plan.protocol.settings.closing_seconds
    run.progress.begin("Closing", run.now, end)
    hold(run, scene, {"confirm"}, end, gate=Gate.after(run, SETTLE_SECONDS))
