"""What a protocol can say, and what it is refused for."""

import json
from collections import Counter
from itertools import pairwise
from pathlib import Path

import openpyxl
import pytest

from vending.task.conditions import read_conditions
from vending.task.counterbalancing import Cell, cells, plan_blocks, roles
from vending.task.design import differences
from vending.task.errors import InputError
from vending.task.liking import closest_snacks
from vending.task.log import Header, write_log
from vending.task.log_reader import read_log
from vending.task.money import balance, owed
from vending.task.protocol import load_protocol, names
from vending.task.schedule import open_schedule
from vending.task.timetable import timetable

PLAIN = "duration,p_earn,p_free,free_snack 10,.2,.2,A 20,.2,.2,B"
SNACKS = ("w", "x", "y", "z")


@pytest.fixture
def write(tmp_path):
    """Rows of the table are parted by spaces, and ``~`` is a space within one."""

    def protocol(settings="", table=PLAIN):
        (tmp_path / "p.csv").write_text(table.replace(" ", "\n").replace("~", " "))
        (tmp_path / "p.yaml").write_text(f"blocks: p.csv\n{settings}")
        return load_protocol(tmp_path / "p.yaml")

    return protocol


def phases(*listed):
    return "phases:\n" + "".join(f"  - {phase}\n" for phase in listed)


def kinds(steps):
    return " ".join(step.kind for step in steps)


@pytest.mark.parametrize("name", names("protocol"))
def test_each_blocks_conditions_survive_the_log_and_its_length_is_the_timetables(name):
    protocol = load_protocol(name)
    cell, snacks = cells(protocol)[-1], protocol.settings.snacks[: protocol.settings.outcomes]
    plan = plan_blocks(protocol, cell, snacks, 7)
    assert [read_conditions(json.dumps(c.detail)) for c in plan] == plan
    steps = timetable(protocol, cell, 7, scanner=True, timed=True).clocked
    rounds = [step for step in steps if step.kind == "blocks"]
    assert [n for step in rounds for n in step.blocks] == list(range(1, len(plan) + 1))
    assert [open_schedule(s.blocks, plan, 7, 0).end for s in rounds] == [s.seconds for s in rounds]
    rated = [step.blocks[0] for step in steps if step.kind == "ratings"]
    assert rated == [number for number, c in enumerate(plan, 1) if c.ratings]


def test_a_released_design_is_still_the_same_design():
    old = read_log(Path(__file__).parents[1] / "released" / "format-1.csv")
    demo = load_protocol("demo")
    assert not differences(old.header.about["design"], demo.design)
    cell = Cell(**old.header.about["cell"])
    logged = [detail for _, detail in old.details("block_start")]
    assert [c.detail for c in plan_blocks(demo, cell, demo.settings.snacks[:2])] == logged
    assert timetable(load_protocol("exp1")).seconds == 6 * (120 + 2 + 20) + 5 * 3


@pytest.mark.parametrize(
    ("settings", "table", "change"),
    [
        ("lock: no", PLAIN, "lock is False, not its default"),
        (phases("rest: 4", "blocks"), PLAIN, "the phases differ"),
        ("", "duration,p_earn,p_free,free_snack,ratings 10,.2,.2,A,no 20,.2,.2,B,", "1's ratings"),
    ],
)
def test_a_new_setting_is_a_change_of_design(write, settings, table, change):
    old, new = write().design, write(settings, table).design
    assert change in differences(old, new)[0]
    assert differences(new, old)


def test_letters_follow_the_cell(write):
    table = "duration,p_earn_a,schedule_b,earns_b,p_free_a,p_free_d,cues,p_cued,devalued,label_a "
    protocol = write(
        "snacks: [w, x, y, z]\noutcomes: 4", table + "12,.5,vi10,C,.1,.2,red:B,.3,a,Big"
    )
    assert len(cells(protocol)) == 4
    for cell in cells(protocol):
        (c,), snack = plan_blocks(protocol, cell, SNACKS), roles(protocol, cell, SNACKS)
        a, b = sorted(c.earns, key=lambda action: action != cell.first_degraded)
        assert (c.earns[a], c.earns[b], c.chance(a)) == (snack["a"], "y", 0.5)
        assert (c.schedules, c.free) == ({b: "VI 10"}, {snack["a"]: 0.1, "z": 0.2})
        assert (c.cues[0].outcome, c.devalued) == (snack["b"], (snack["a"],))
        assert (c.condition(a), c.condition(b)) == ("degraded", "contingent")
        assert c.label_by_action == {a: "big"}
        assert (snack["a"] == "w") == (cell.swapped == (a == "right"))


def test_with_one_outcome_both_actions_earn_it(write):
    protocol = write("snacks: [coin]", "duration,p_earn_a,p_earn_b,p_free 10,.5,.1,.2")
    plans = [plan_blocks(protocol, cell, ["coin"])[0] for cell in cells(protocol)]
    assert [c.delta_p("left") for c in plans] == pytest.approx([0.3, -0.1])
    assert {(*c.earns.values(), c.name) for c in plans} == {("coin", "coin", "both_degraded")}


def test_the_closest_of_several_snacks():
    liking = {"w": 7, "x": 2, "y": 3, "z": 4}
    assert [closest_snacks(liking, n) for n in (1, 3)] == [("w",), ("x", "y", "z")]


@pytest.mark.parametrize("count", [3, 4])
def test_a_balanced_order_balances_places_and_neighbours(write, count):
    table = "duration,p_earn " + " ".join(f"{n + 1},.2" for n in range(count))
    protocol = write("order: balanced\nactions: 1\nsnacks: [w]", table)
    orders = [[c.duration for c in plan_blocks(protocol, cell, ["w"])] for cell in cells(protocol)]
    places = Counter(place for order in orders for place in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(neighbours)) == (count**2, count * (count - 1))
    assert len({*places.values(), *neighbours.values()}) == 1


def test_a_shuffle_follows_the_seed_and_keeps_rounds_whole(write):
    protocol = write("order: shuffled", "duration,p_earn,seamless 1,1,no 2,1,yes 3,1,no 4,1,no")
    orders = [
        "".join(f"{c.duration:g}" for c in plan_blocks(protocol, Cell(), SNACKS[:2], seed % 40))
        for seed in range(80)
    ]
    assert orders[:40] == orders[40:]
    assert len(set(orders)) == 6
    assert all("12" in order for order in orders)


@pytest.mark.parametrize(("jitter", "extra"), [(0, 2), (2, 0)])
def test_jitter_moves_gaps_and_never_the_runs_length(write, jitter, extra):
    listed = phases("blocks: 1", "{rest: 5, jitter: 2}", "blocks: 2")
    protocol = write(f"baseline_seconds: 8\njitter_seconds: {jitter}\n{listed}")
    tables = [timetable(protocol, seed=seed, scanner=True) for seed in range(20)]
    assert {table.seconds for table in tables} == {8 + 32 + 5 + 3 + 42 + extra}
    rests = [table.clocked[3].seconds for table in tables]
    assert 3 <= min(rests) < 4.5 < 5.5 < max(rests) <= 7
    assert timetable(protocol).clocked[0].kind == "blocks"


def test_the_clock_covers_the_first_block_to_the_last_and_resumes_where_it_stopped():
    protocol = load_protocol("devaluation")
    whole = timetable(protocol)
    assert (kinds(whole.before), whole.before[-1].again) == (
        "rating instructions quiz",
        "devaluation",
    )
    rest = timetable(protocol, blocks=(5, 6), done=(1, 2, 3, 5))
    assert kinds(rest.before) == "rating instructions"
    assert kinds(rest.clocked) == "rest blocks pause blocks rest"


def test_a_round_is_broken_where_only_some_of_its_blocks_are_redone(write):
    protocol = write("", "duration,p_earn,seamless 1,1,no 2,1,yes 3,1,yes")
    redone = timetable(protocol, blocks=(1, 3)).clocked
    assert kinds(redone) == "blocks pause blocks ratings"
    assert [(step.blocks, step.round) for step in redone if step.blocks] == [
        ((1,), 1),
        *[((3,), 1)] * 2,
    ]


def test_a_quiz_cannot_lie_within_a_timed_run(write):
    protocol = write(phases("blocks: 1", "quiz: q", "blocks: 2"))
    assert "quiz" in kinds(timetable(protocol).clocked)
    with pytest.raises(InputError, match=r"p.yaml, row 4: a quiz repeats"):
        timetable(protocol, timed=True)


def test_money_owed_counts_costs_and_hidden_outcomes(write, tmp_path):

    protocol = write("snacks: [w]\nworth: {w: 0.25}", "duration,p_earn,cost,hidden 4,1,.1,yes")
    schedule = open_schedule([1], plan_blocks(protocol, Cell(), ["w"]), 1, 0)
    presses = [schedule.press(time, "left") for time in (0.1, 0.2, 2.5, 4.5)]
    path = write_log(tmp_path, Header("a", "p"), [schedule.begin(), *presses, *schedule.advance(9)])
    assert balance(read_log(path)) == 0.2
    assert (owed([0.2, -0.1]), owed([-0.1])) == (0.1, 0)


def test_a_legend_or_a_title_is_not_taken_for_the_table(write, tmp_path):
    expected = write().blocks
    assert write("", f"Duration,12~min {PLAIN}").blocks == expected
    book = openpyxl.Workbook()
    book.active.append(["duration", "seconds in a block"])
    sheet = book.create_sheet("blocks")
    for row in PLAIN.split():
        sheet.append(row.split(","))
    book.save(tmp_path / "p.xlsx")
    (tmp_path / "p.yaml").write_text("blocks: p.xlsx")
    assert load_protocol(tmp_path / "p.yaml").blocks == expected


@pytest.mark.parametrize(
    ("settings", "table", "message"),
    [
        ("", "duration,p_earn_a 10,.2", "row 2: p_earn is missing"),
        ("", "duration,p_earn,p_earn_a 10,.2,.3", "row 2: p_earn and p_earn_a are both"),
        ("", "duration,p_earn,schedule 10,.2,FR5", "row 2: .* both a chance and a schedule"),
        ("", "duration,schedule 10,FR5 10,FR2.5", "row 3: schedule is FR2.5; .* whole"),
        ("", "duration,schedule 10,DRL5", "row 2: schedule is DRL5; it must be FR"),
        ("actions: 1", "duration,p_earn_a,p_earn_b 10,.2,.3", "row 2: p_earn_b .* one action"),
        ("", "duration,p_earn,p_free 10,.2,.2", "row 2: free_snack is missing"),
        ("", "duration,p_earn,p_free,free_snack 10,.2,,A", "row 2: p_free is missing"),
        ("", "duration,p_earn,p_free,free_snack 10,.2,.2,C", "row 2: free_snack names outcome C"),
        ("", "duration,p_earn,p_free_a,p_free_b 10,.2,.6,.6", "row 2: .* add up to 1.2"),
        ("", "duration,p_earn,delay 10,.2,-1", "row 2: delay is -1"),
        ("", "duration,p_earn,cost 10,.2,.01", "row 2: a cost needs money"),
        ("", "duration,p_earn,cues 24,.2,pink", "row 2: cues is pink; .* red, green"),
        ("", "duration,p_earn,cues 24,.2,red:A", "row 2: p_cued is missing"),
        ("", "duration,p_earn,cues 20,.2,red~blue", "row 2: .* need 24 s"),
        ("", "duration,p_earn,cues,p_cued 24,.6,red:A,.6", "row 2: p_cued .* add up to 1.2"),
        ("", "duration,p_earn,hidden,signalled 10,.2,y,y", "row 2: signalled cannot go with"),
        ("", "duration,actions,ratings 10,none,yes", "row 2: .* no action to rate"),
        ("contrast: better vs worse", "duration,schedule 9,FR5", "no block .* the label better"),
        ("", "duration,p_earn,seamless 10,.2,yes", "row 2: .* no block comes straight before"),
        ("", "duration,p_earn,seamless,ratings 1,1,n,y 1,1,y,y", "row 3: .* has ratings"),
        ("", "duration,p_earn,seamless,actions 1,1,n,A 1,1,y,B", "row 3: .* would show"),
        ("", "duration,p_earn,label 10,.2,=1+1", "row 2: label is"),
        ("outcomes: 4", PLAIN, "yaml, row 2: outcomes is 4; snacks lists only 3"),
        ("worth: {coin: 1}", PLAIN, "yaml, row 2: worth: .* only the snacks"),
        ("jitter_seconds: 4", PLAIN, "yaml, row 2: .* longer than pause_seconds"),
        ("contrast: high vs low", PLAIN, "yaml, row 2: no block .* has the label high"),
        ("contrast: high - low", PLAIN, "yaml, row 2: contrast is high - low; .* short vs long"),
        ("order: balanced", "duration,p_earn" + " 1,1" * 13, "yaml, row 2: .* need 26 orders"),
        (phases("blocks: 1"), PLAIN, "yaml, row 2: block 2 is in no phase"),
        (phases("blocks", "blocks: 2"), PLAIN, "yaml, row 4: block 2 is already in"),
        (phases("blocks: 1-3"), PLAIN, "yaml, row 3: .* the table has blocks 1 to 2"),
        (phases("blocks", "video: v"), PLAIN, "yaml, row 4: .* needs seconds"),
        (phases("blocks", "{picture: ../p, seconds: 1}"), PLAIN, "yaml, row 4: .* no folder"),
        (phases("blocks", "{picture: 'p{c}', seconds: 1}"), PLAIN, "row 4: there is no outcome C"),
        (phases("blocks", "{rest: 1, jitter: 2}"), PLAIN, "yaml, row 4: .* longer than its rest"),
        (phases("blocks", "{rest: 1, quiz: q}"), PLAIN, "yaml, row 4: .* is one of"),
        (phases("blocks", "nap: 3"), PLAIN, "yaml, row 4: nap is not a known setting"),
        (phases("rating: cause", "blocks"), PLAIN, "yaml, row 3: .* needs a block before it"),
    ],
)
def test_an_impossible_protocol_is_refused_by_file_row_and_cause(write, settings, table, message):
    with pytest.raises(InputError, match=message):
        write(settings, table)
