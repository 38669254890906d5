"""Show each step of a timetable. A timed one ends by arithmetic, so nothing can drift."""

import logging
import math
from collections.abc import Iterator

from ..counterbalancing import plan_blocks, roles
from ..log import Event
from ..timetable import Step
from . import scenes
from .block import block_scenes, play_round
from .instructions import pages_of, quiz, read_pages, show_pages, timed_pages
from .materials import file_names
from .plan import SHOWN, Plan
from .ratings import rate_in_phase, rate_round, rating_scenes
from .run import Run
from .scenes import Scene
from .screens import hold
from .texts import fill

logger = logging.getLogger(__name__)


class Steps:
    """A run's steps, for a participant whose snacks are known."""

    def __init__(self, run: Run, snacks: tuple[str, ...]) -> None:
        plan = run.plan
        self._run, self._snacks = run, snacks
        self._roles = roles(plan.protocol, plan.cell, snacks)
        self.blocks = plan_blocks(plan.protocol, plan.cell, snacks, plan.header.seed or 0)

    def take(self, step: Step, start: float | None = None, clocked: bool = False) -> float:
        """Show a step from ``start``, or at once. Returns when the next is due."""
        run = self._run
        if step.kind == "blocks":
            logger.info("%s of %d", name_step(step).capitalize(), len(self.blocks))
            return play_round(run, step.blocks, self.blocks, start)
        timed = clocked and run.plan.rig.timed
        start = run.room.now() if start is None else start
        step = step._replace(name=step.name.format(**self._roles))
        paced = step.kind in ("instructions", "quiz", "rating", "ratings") and not timed
        end = math.inf if paced else start + step.seconds
        run.progress.begin(name_step(step).capitalize(), start, end)
        if not step.phase:
            return self._show(step, start, timed)

        detail = {"name": step.name}
        row = Event(None, start, "phase_start", value=step.phase, note=step.kind, detail=detail)
        run.appearing.append(row._replace(scheduled=start if clocked else None))
        run.count_from(start)
        end = self._show(step, start, timed)
        if run.appearing:  # a freeze has swallowed all its time, which its frames must show
            run.show(scenes.fixation("rest"))
        if step.kind in SHOWN:
            run.record(run.frame_report(None)._replace(value=step.phase))
        due = end if clocked else None
        run.record(row._replace(time=run.room.now(), event="phase_end", scheduled=due))
        run.save()
        return end

    def _show(self, step: Step, start: float, timed: bool) -> float:
        run = self._run
        match step.kind:
            case "ratings":
                [block] = step.blocks
                return rate_round(run, block, self.blocks[block - 1], self._snacks, start)
            case "rating":
                return rate_in_phase(run, step, self.blocks, self._snacks, start)
            case "instructions" if timed:
                return show_pages(run, step, start)
            case "instructions":
                read_pages(run, "instructions", pages_of(run.plan, step.name))
            case "quiz":
                quiz(run, step)
            case "video":
                while run.now < start + step.seconds:
                    run.show(_scene(run.plan, step, age=run.now - start))
                    list(run.buttons(None, until=start + step.seconds))
                return start + step.seconds
            case _:
                return hold(run, _scene(run.plan, step), until=start + step.seconds)[0]
        return run.now


def name_step(step: Step) -> str:
    """``blocks 1 to 3`` or ``video spoilt_popcorn``, for the operator."""
    if step.kind == "pause":
        return "next round"
    if step.kind != "blocks":
        return f"{step.kind} {step.name}".strip()
    first, *later = step.blocks
    return f"blocks {first} to {later[-1]}" if later else f"block {first}"


def next_round(plan: Plan, number: int, footer: str = "") -> Scene:
    """What comes before a round. Blocks are not counted: a seamless one must give no sign."""
    text = fill(plan.materials.texts.next_block, block=number, blocks=plan.protocol.rounds)
    return scenes.message("pause", text, footer)


def step_scenes(plan: Plan) -> Iterator[Scene]:
    """All that could appear by the clock, so that a window can prepare it beforehand."""
    yield from block_scenes(plan)
    yield from rating_scenes(plan)
    for step in sum(plan.timetable, ()):
        if step.kind == "instructions" and step in plan.timetable.clocked:
            yield from timed_pages(plan, step.name)
        elif step.kind in SHOWN:
            names = file_names(step.name, plan.snacks or plan.protocol.settings.snacks)
            yield from (_scene(plan, step._replace(name=name)) for name in names)
        else:
            yield _scene(plan, step)


def _scene(plan: Plan, step: Step, age: float = 0.0) -> Scene:
    """A step that is only watched."""
    if step.kind == "pause":
        return next_round(plan, step.round)
    if step.kind not in SHOWN:
        return scenes.fixation(step.kind)
    caption = plan.materials.texts.captions.get(step.caption, "")
    if step.kind == "picture":
        return scenes.picture(step.name, caption)
    return scenes.video(step.name, step.phase, age, caption)
