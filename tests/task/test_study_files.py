"""A lab's own protocols, rigs, text and pictures."""

import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import openpyxl
import pytest
import yaml
from task_scripts import words

from vending.task.cli import main
from vending.task.errors import InputError
from vending.task.flow.texts import Texts
from vending.task.hardware.rig import Rig, load_rig
from vending.task.operator.study import save_rig
from vending.task.protocol import BUILT_IN, ProtocolSettings, load_protocol
from vending.task.settings import check_values
from vending.task.tables import read_table


@pytest.fixture
def study(tmp_path, monkeypatch):
    main(["init", str(tmp_path / "study")])
    monkeypatch.chdir(tmp_path / "study")


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new, 1), "utf-8")


def test_the_copies_are_the_built_in_designs(study):
    for path in BUILT_IN.glob("protocols/*.yaml"):
        ours, theirs = load_protocol(path), load_protocol(f"protocols/{path.name}")
        assert ours.blocks == theirs.blocks
        places = {"text": ours.settings.text, "pictures": ""}
        assert ours.settings == theirs.settings.model_copy(update=places)
    with pytest.raises(SystemExit, match="overwrites nothing"):
        main(["init", "."])


def test_inside_a_study_a_name_means_its_own_copy(study, admit):
    edit("protocols/exp1.csv", "120,0.2", "90,0.3")
    edit("text/en.yaml", "Thank you!", "תודה!")
    plan = admit(protocol="exp1")
    assert (plan.protocol.blocks[0].duration, plan.protocol.blocks[0].p_earn) == (90, 0.3)
    assert plan.materials.texts.closing.startswith("תודה!")


def test_a_little_chinese_among_english_is_still_read_as_utf8(study, admit):
    edit("text/en.yaml", "Noto Sans", "当粒尖茬" * 2)
    assert admit().materials.texts.font == "当粒尖茬" * 2


def test_block_tables_from_excel(study):
    expected = load_protocol("protocols/practice.yaml").blocks
    text = "\ufeffOur blocks;;;\r\n;;;\r\n"
    text += " Duration ;P earn;P_FREE;Free Snack;Notes\r\n60;0,2;0;a;x\r\n;;;\r\n"
    Path("protocols/practice.csv").write_bytes(text.encode())
    assert load_protocol("protocols/practice.yaml").blocks == expected

    book = openpyxl.Workbook()
    for row in (["Ours"], [], ["duration", "p_earn", "p_free", "free_snack"], [60, 0.2, 0, "A"]):
        book.active.append(row)
    book.save("protocols/practice.xlsx")
    edit("protocols/practice.yaml", "practice.csv", "practice.xlsx")
    assert load_protocol("protocols/practice.yaml").blocks == expected


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("protocols/exp1.csv", "0.2,B", "20,B", r"exp1.csv, row 3: p_free is 20"),
        ("protocols/exp1.csv", "120,", "120.5,", r"exp1.csv, row 2: .* whole number of 1 s bins"),
        ("protocols/exp1.csv", "120,", '"1,000",', r"row 2: duration is 1,000; .* 1 or 1000"),
        ("protocols/exp1.yaml", "actions: 2", "actions: [1]", r"exp1.yaml, row 3: actions is"),
        ("protocols/exp1.yaml", "actions:", "actons:", r"exp1.yaml, row 3: .* is it actions"),
        ("protocols/exp1.yaml", "rating_max: 7", "rating_max: 1", r"exp1.yaml.* must rise"),
        ("protocols/exp1.yaml", "cookies", "sweets", r"exp1.yaml, row 5: .* listed once"),
        ("protocols/exp1.yaml", "cookies", "mango", r"row 5: .*mango.png is missing"),
        ("protocols/exp1.yaml", "en.yaml", "de.yaml", r"de.yaml does not exist"),
        ("text/en.yaml", "like {snack}", "like {snak}", r"en.yaml, row \d+: .* cannot hold {snak}"),
        ("text/en.yaml", "  cookies: cookies\n", "", r"en.yaml: .* cookies has no name"),
        ("rigs/scanner.yaml", "trigger: 5", "trigger: 1", r"scanner.yaml.* different keys"),
        ("rigs/scanner.yaml", "tr: 2.91", "tr: 2910", r"scanner.yaml, row 6: tr is 2910"),
        ("rigs/scanner.yaml", "tr: 2.91", "", r"trigger and tr go together"),
        ("rigs/scanner.yaml", "left: 1", "left: box_1", r"needs box_port"),
    ],
)
def test_a_wrong_value_is_refused_by_file_row_and_cause(study, path, old, new, message):
    edit(path, old, new)
    with pytest.raises(SystemExit, match=message):
        main(["plan", "--protocol", "exp1", "--rig", "scanner"])


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        (
            "protocols",
            "spoilt_{a}",
            "rotten_{a}",
            r"row \d+: the video .*rotten_popcorn.mp4 is mis",
        ),
        (
            "protocols",
            "video:",
            "picture:",
            r"row \d+: the picture .*spoilt_popcorn.png is missing",
        ),
        ("protocols", "seconds: 6", "seconds: 9", r"row \d+: seconds is 9, but .* lasts 6 s"),
        (
            "protocols",
            "quiz: devaluation",
            "quiz: x",
            r"row \d+: quiz is x, but .* has devaluation",
        ),
        (
            "protocols",
            "caption: spoilt",
            "caption: x",
            r"row \d+: caption is x, but under captions",
        ),
        ("text", "devaluation_test:", "test:", r"row \d+: instructions is devaluation_test, but"),
        ("text", "      wrong: Yes, every one does\n", "", r"row \d+: wrong is missing"),
        ("text", "extends: en", "extends: devaluation", r"row 2: .* would extend itself"),
        ("text", "extends: en", "extends: fr", r"row 2: extends is fr, but .* does not exist"),
    ],
)
def test_plan_refuses_a_phase_that_cannot_be_shown(study, path, old, new, message):
    edit(f"{path}/devaluation.yaml", old, new)
    with pytest.raises(SystemExit, match=rf"devaluation\.yaml, {message}"):
        main(["plan", "--protocol", "devaluation"])


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_video_that_was_copied_in_part_is_refused(study, kept):
    video = Path("stimuli/spoilt_popcorn.mp4")
    video.write_bytes(video.read_bytes()[: int(kept * video.stat().st_size)])
    with pytest.raises(SystemExit, match=r"spoilt_popcorn\.mp4 is not readable as a video"):
        main(["plan", "--protocol", "devaluation"])


def test_a_text_file_that_forgot_to_extend_is_told_how(study):
    edit("text/delay.yaml", "extends: en", "")
    with pytest.raises(SystemExit, match=r"delay\.yaml: font is missing\. .* extends: en"):
        main(["plan", "--protocol", "delay"])


def test_an_example_follows_the_studys_own_text_and_plan_shows_its_phases(study, admit, capsys):
    edit("text/en.yaml", "money: ${amount}", 'money: "{amount} €"')
    edit("text/en.yaml", "money_decimal_mark: .", 'money_decimal_mark: ","')
    plan = admit(protocol="money")
    assert [plan.currency.payable(sum) for sum in (1.2, 1.201, -3)] == [
        "1,20 €",
        "1,21 €",
        "0,00 €",
    ]
    assert "Tilt it with the left arrow key" in plan.materials.texts.pages["money"][0]
    main(["plan", "--protocol", "delay", "--rig", "scanner"])
    output = " ".join(capsys.readouterr().out.split())
    assert (
        "1 instructions delay self-paced before the scan baseline 10 in the scan 2 blocks" in output
    )


@pytest.mark.parametrize("path", ["protocols/exp1.yaml", "rigs/desk.yaml", "text/en.yaml"])
def test_no_setting_crashes_on_a_list_or_a_map(study, path):
    kind = {"p": ProtocolSettings, "r": Rig, "t": Texts}[path[0]]
    values = yaml.load(Path(path).read_text("utf-8"), yaml.BaseLoader)
    for name, wrong in product(kind.model_fields, ([[1]], {"a": [1]})):
        with pytest.raises(InputError, match=name if isinstance(wrong, list) else "."):
            check_values(values | {name: wrong}, kind)


@pytest.mark.parametrize(
    ("row", "seconds"),
    [
        ("1,000;0,2;0,2;a", 1),
        ("1000;0,200;0;a", 1000),
        ("1.000,0.2,0.2,a", 1),
        ("1.000;0,2;0,2;a", None),
        ("1,000;0.2;0.2;a", None),
    ],
)
def test_a_thousands_mark_is_never_taken_for_a_decimal_one(study, row, seconds):
    header = (";" if ";" in row else ",").join(["duration", "p_earn", "p_free", "free_snack"])
    Path("protocols/practice.csv").write_text(f"{header}\n{row}\n")
    if seconds:
        assert load_protocol("practice").blocks[0].duration == seconds
    else:
        with pytest.raises(InputError, match="could mean 1 or 1000"):
            load_protocol("practice")


def test_counterbalancing_invents_no_condition(study):
    table = "duration,p_earn,p_free,free_snack\n60,0.2,0,A\n60,0.5,0.2,A\n"
    Path("protocols/exp2.csv").write_text(table)
    with pytest.raises(InputError, match=r"exp2.csv, block 1: .* p_free 0.2 and p_earn 0.2"):
        load_protocol("exp2")
    Path("protocols/exp2.csv").write_text(table + "60,0.5,0,A\n60,0.2,0.2,A\n")
    assert len(load_protocol("exp2").orders) == 2


def test_a_released_text_file_still_works(study, play, caplog):
    shutil.copy(Path(__file__).parents[1] / "released" / "text-1.yaml", "text/en.yaml")
    log, frames = play(simulated=True, protocol="demo", skip_intro=False)
    assert log.finished == (1, 2)
    shown = " ".join({words(scene) for _, scene in frames})
    assert "Tilt it with the left and right buttons" in shown
    assert "Press the right arrow key to go on" in shown
    assert "{" not in shown
    assert "lacks welcome" in caplog.text


def test_a_workbook_is_read_whole_or_refused(tmp_path, caplog):
    def read(**sheets):
        book = openpyxl.Workbook()
        for name, lines in sheets.items():
            sheet = book.create_sheet(name)
            for line in lines:
                sheet.append(line)
        book.save(tmp_path / "people.xlsx")
        return read_table(tmp_path / "people.xlsx", ["participant"]).records()

    people = [["participant", "group"], ["007", "control"]]
    assert read(Cover=[["Our study"]], People=people) == [
        {"participant": "007", "group": "control"}
    ]
    assert "only the sheet People is read, not Cover" in caplog.text
    with pytest.raises(InputError, match="the sheets People and Excluded each have"):
        read(People=people, Excluded=[["Participant", "exclude"], ["007", "yes"]])


def test_a_damaged_picture_is_refused(study, admit):
    Path("stimuli/light.png").write_bytes(Path("stimuli/light.png").read_bytes()[:2000])
    with pytest.raises(InputError, match=r"light\.png: not readable"):
        admit()


def test_the_volumes_are_printed_with_stored_dummies(study, capsys):
    edit(
        "rigs/scanner.yaml",
        "dummy_pulses: 0\ndummies_stored: no",
        "dummy_pulses: 4\ndummies_stored: yes",
    )
    main(["plan", "--rig", "scanner"])
    output = capsys.readouterr().out  # 6 × (120 + 2 + 20) + 5 × 3 seconds
    assert "867 s" in output
    assert "298 volumes" in output
    assert "store 302" in output


def test_a_saved_rig_reads_back_and_overwrites_nothing(tmp_path):
    rigs = [load_rig("scanner"), load_rig("desk")]
    paths = [save_rig(rig, ["640 × 480"], tmp_path / "room.yaml") for rig in rigs]
    assert [load_rig(path) for path in paths] == rigs


def imported_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_help_imports_nothing_heavy():
    modules = imported_by("from vending.task.cli import main; main(['run', '--help'])")
    assert "vending.task.cli" in modules
    assert not modules & {"numpy", "pandas", "pydantic", "psychopy", "PIL", "PyQt6", "yaml"}


def test_the_flow_needs_no_window_and_no_analysis():
    modules = imported_by("import vending.task.flow.experiment, vending.task.flow.rehearsal")
    assert not modules & {"psychopy", "pyglet", "PyQt6", "serial", "numba", "vending.analysis"}
