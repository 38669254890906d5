"""Who may start, in which cell, and what ``status`` says of them."""

import shutil
from collections import Counter

import pytest
from live_task import write_protocol

from vending.task.cli import main
from vending.task.errors import InputError
from vending.task.liking import closest_snacks
from vending.task.log import FORMAT_VERSION
from vending.task.operator.history import read_history


@pytest.mark.parametrize(
    ("liking", "pair"), [((7, 2, 6), "ac"), ((1, 4, 7), "bc"), ((3, 3, 3), "ab"), ((6, 5, 4), "ab")]
)
def test_the_closest_snacks_win_and_a_tie_goes_to_the_better_liked(liking, pair):
    assert closest_snacks(dict(zip("abc", liking, strict=True))) == tuple(pair)


def test_a_study_is_balanced_and_everyone_keeps_their_sides(attend):
    taken = {"exp1": Counter(), "exp1-signalled": Counter(), "exp2": Counter()}
    for number in range(12):
        protocols = ["practice"] * (number % 3 > 0) + list(taken)
        cells = {name: attend(f"p{number}", protocol=name).cell for name in protocols}
        assert len({cell.swapped for cell in cells.values()}) == 1
        for name, counts in taken.items():
            counts[cells[name]] += 1
    assert sorted(taken["exp1"].values()) == sorted(taken["exp1-signalled"].values()) == [3] * 4
    assert sorted(taken["exp2"].values()) == [1] * 12


def test_a_copied_folder_carries_snacks_and_sides_to_another_computer(
    attend, admit, data, tmp_path
):
    first = attend("007", cell=4, snacks="cookies, Crackers")
    shutil.copytree(data / "sub-007", tmp_path / "laptop" / "sub-007")
    later = admit("007", protocol="exp1-signalled", data=tmp_path / "laptop", skip_intro=False)
    assert (later.cell, later.snacks) == (first.cell, ("crackers", "cookies"))


def test_pilots_rehearsals_and_false_starts_take_no_cell(attend, admit, play):
    attend("pilot", pilot=True)
    assert attend("", rehearse=True).header.pilot
    play([(1, "escape")], participant="typo", skip_intro=False)
    assert admit("001").header.about["cell_number"] == 1


def test_a_replacement_inherits_the_cell_even_after_practice(attend, admit):
    attend("001"), attend("002", finish=1, cell=4)
    attend("003", protocol="practice", replaces="002")
    assert attend("003", finish=0).header.about["cell_number"] == 4
    assert attend("004", replaces="003").header.about["cell_number"] == 4
    with pytest.raises(InputError, match="already been replaced by 003"):
        admit("005", replaces="002")


@pytest.mark.parametrize(
    ("participant", "options", "cause"),
    [
        ("Ab07", {}, "already finished exp1"),
        ("AB07", {}, "already has Ab07"),
        ("Ab7", {}, "already has Ab07"),
        ("../x", {}, "must be 1 to 40 letters"),
        ("", {}, "must be 1 to 40 letters"),
        ("Ab07", {"session": "a/b"}, "session is 'a/b'"),
        ("Ab07", {"session": "drug", "pilot": True}, "is a real participant"),
        ("Ab07", {"session": "drug", "cell": 2}, "These cells keep them: 1, 3"),
        (
            "Ab07",
            {"session": "drug", "snacks": "sweets,cookies"},
            "their snacks are sweets,crackers",
        ),
        ("new", {"snacks": "sweets,sweets"}, "must be two of"),
        ("new", {"cell": 5}, "cells 1 to 4"),
        ("new", {"replaces": "nobody"}, "nobody with that ID"),
    ],
)
def test_mistakes_are_refused(attend, admit, participant, options, cause):
    attend("Ab07")
    with pytest.raises(InputError, match=cause):
        admit(participant, **options)


def test_a_folder_that_cannot_be_written_is_refused(admit, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        admit(data=tmp_path / "file" / "data")


def test_repeat_visits_stay_apart(attend, admit):
    drug, placebo = attend("007", session="drug"), admit("007", session="placebo")
    assert (placebo.cell, placebo.blocks, placebo.header.run) == (drug.cell, drug.blocks, 1)
    with pytest.raises(InputError, match="already has drug"):
        admit("007", session="Drug")


def test_an_interrupted_participant_goes_on_only_with_consent(attend, admit):
    first, asked = attend("007", finish=2, cell=3), []
    with pytest.raises(InputError, match=r"from block 3 .* add --resume"):
        admit()
    with pytest.raises(InputError, match="Nothing was started"):
        admit(ask=lambda question: False)
    for plan in (admit(resume=True), admit(ask=lambda question: not asked.append(question))):
        assert (plan.blocks, plan.cell, plan.header.run) == ((3, 4, 5, 6), first.cell, 2)
    assert "block 3" in asked[0]


def test_with_no_finished_block_there_is_nothing_to_join_so_it_starts_again(attend, admit):
    attend("007", finish=0)
    assert (admit().blocks[0], admit().header.run) == (1, 2)


def test_a_resumed_run_keeps_its_cell_whatever_came_between(attend, admit):
    first = attend("007", finish=1, cell=1)
    attend("007", session="later", cell=3)
    assert admit(resume=True).cell == first.cell


def test_a_log_of_a_newer_format_is_not_guessed_at(attend, admit, data):
    log = attend("007", finish=2).header.path(data)
    log.write_text(log.read_text().replace(f"\n{FORMAT_VERSION},", "\n99,"))
    with pytest.raises(InputError, match="format version 99"):
        admit(resume=True)


def test_a_design_cannot_change_in_the_middle_of_a_visit(attend, admit, tmp_path):
    attend("007", finish=1, protocol=write_protocol(tmp_path, [6, 6]))
    with pytest.raises(InputError, match="not the design"):
        admit(protocol=write_protocol(tmp_path, [6, 9]), resume=True)


def test_a_log_cut_anywhere_can_be_resumed(attend, admit, data):
    log = attend("007", finish=2).header.path(data)
    whole, firsts = log.read_bytes(), []
    for size in range(0, len(whole), 97):
        log.write_bytes(whole[:size])
        plan = admit(resume=True)
        assert plan.header.run == 2
        firsts.append(plan.blocks[0])
    assert firsts == sorted(firsts)
    assert set(firsts) == {1, 2, 3}


def test_only_the_participants_own_damaged_log_stops_them(attend, admit, data):
    log = attend("007", finish=2).header.path(data)
    log.write_text(log.read_text().replace('""protocol""', "protocol"))
    assert admit("008").blocks[0] == 1
    with pytest.raises(InputError, match="damaged"):
        admit("007", resume=True)


def test_status_counts_each_run_once_among_stray_files(attend, data, capsys):
    attend("001"), attend("002", finish=2), attend("003", replaces="002"), attend("x", pilot=True)
    shutil.copytree(data / "sub-001", data / "backup")
    (data / "notes.csv").write_text("participant,age\n001,30\n")
    (data / "photo.csv").write_bytes(bytes(range(256)))
    (data / "folder.csv").mkdir()
    assert len(read_history(data).runs) == 4
    main(["status", str(data)])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[3].startswith("002 exp1 4 2 of 6 unfinished")
    assert lines[3].endswith("replaced by 003")
    assert {"exp1 1 1 1", "exp1 4 1 1", "exp1 3 0 0", "001 6 sweets", "002 3 crackers"} <= set(
        lines
    )
