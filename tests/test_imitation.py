"""The imitation game, offline and live. The figures of five whole games are a benchmark."""

import json
import signal
import sys

import cv2
import numpy as np
import pytest

from .harness import ROOT, attune, eventually, needs_data, refusal
from .imitation_data import empty_scenes, quick_game, ravdess, yale

TWO = "--expressions=neutral,happy"


def game(partners, strangers, *options):
    folders = ("--partners", partners, "--strangers", strangers)
    return ("eval", "imitation", *folders, "--seeds", 1, *options)


def score(*arguments, tests=1):
    return json.loads(attune(*game(*arguments), "--tests", tests, "--json").stdout)


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    """Subject 4 has no sad picture."""
    folder = tmp_path_factory.mktemp("yale")
    return yale(folder / "partners", range(1, 6)), yale(folder / "strangers", range(6, 11))


@needs_data
def test_it_learns_expressions_and_faces_that_carry_over_to_strangers(people, tmp_path):
    report = score(*people, "--empty", empty_scenes(tmp_path / "empty"))
    assert report["partners_accuracy"] >= 0.9
    assert report["strangers_accuracy"] >= 0.55
    assert report["strangers_called_faces"] >= 0.9
    assert report["empty_called_non_faces"] >= 0.9
    assert [sum(row) for row in report["partners_confusion"]] == [20, 20, 16, 20]


@needs_data
def test_a_partner_who_keeps_time_but_does_not_imitate_teaches_nothing_true(people):
    report = score(*people, "--no-imitation", "--visit-s", 40)
    assert min(report["memory"]["lessons"].values()) > 10
    assert max(report["partners_accuracy"], report["strangers_accuracy"]) < 0.5


@needs_data
def test_real_video_carries_over_to_other_takes(tmp_path):
    report = score(*ravdess(tmp_path, 1, 3), "--expressions=neutral,surprised")
    assert report["strangers_accuracy"] >= 0.8


def test_the_rhythm_keeps_an_empty_room_from_being_learned(album):
    gated, ungated = (
        score(album, album, TWO, "--absence", 0.5, "--set", f"gating={gating}")
        for gating in ("true", "false")
    )
    assert (gated["partners_accuracy"], ungated["empty_accuracy"]) == (1, 0)
    assert gated["empty_accuracy"] >= 0.9
    lessons = [sum(report["memory"]["lessons"].values()) for report in (gated, ungated)]
    assert 0.35 < lessons[0] / lessons[1] < 0.6
    nobody = score(album, album, TWO, "--absence", 1)
    assert sum(nobody["memory"]["lessons"].values()) <= 0.2 * lessons[1]


def test_a_seed_gives_one_game_with_its_curve_and_plot(album, tmp_path):
    options = (album, album, TWO, "--visit-s", 24, "--absence", 0)
    report = score(*options, tests=3)
    assert report == score(*options, tests=3)
    assert [point["played_s"] for point in report["curve"]] == [6, 12, 24]
    assert report["curve"][0]["partners_accuracy"] < report["partners_accuracy"] == 1
    # It has never been left alone, so it cannot know what is not a face.
    assert report["empty_called_non_faces"] is None
    printed = attune(*game(*options), "--tests", 1, "--plot", tmp_path / "plot.png").stdout
    assert ["happy", "0", "4", "0"] in [line.split() for line in printed.splitlines()]
    assert cv2.imread(str(tmp_path / "plot.png")).std() > 10


def test_anybodys_learner_plays_the_same_games(album, tmp_path):
    learner = tmp_path / "nearest_face.py"
    learner.write_text((ROOT / "plugins/imitation/nearest_face.py").read_text())
    assert len(learner.read_text().splitlines()) <= 50
    report = score(album, album, TWO, "--plugin", learner, "--python", sys.executable)
    assert report["partners_accuracy"] >= 0.75
    assert report["strangers_called_faces"] is None


def test_mistakes_are_named(album, tmp_path):
    assert "PERSON_EXPRESSION" in refusal(*game(tmp_path, album))
    assert "nowhere" in refusal(*game(album, tmp_path / "nowhere"))
    assert "`absence` must be from 0 to 1" in refusal(*game(album, album, "--absence", 2))
    assert "`turn_s` must be" in refusal(*game(album, album, "--set", "turn_s=60"))
    assert "different names" in refusal(*game(album, album, "--expressions=happy,happy"))
    (tmp_path / "ada_happy.png").write_text("not a picture")
    assert "ada_happy.png: it is damaged" in refusal(*game(album, tmp_path))


def test_both_plugins_pass_the_check(album):
    attune("plugin", "check", "imitation")
    attune("plugin", "check", "partner", "--set", f"pictures={album}")


def test_a_live_game_is_played_by_command_and_survives_a_restart(run, album):
    def start():
        host = run(ROOT / "deploy/imitation.toml", *quick_game(album))
        heard = host.listen("")
        assert heard.next("expression/")["value"] == {"phase": "idle", "expression": None}
        return host, heard

    def lessons():
        return host.call("imitation", "memory")["ok"]["lessons"]

    host, heard = start()
    assert "different names" in host.call("imitation", "babble", expressions=["happy"])["error"]
    host.call("imitation", "babble", expressions=["neutral", "happy"])
    eventually(lambda: min(lessons().values()) >= 6, patience_s=120)
    rhythm = [message["value"] for message in heard.on("rhythm/")]
    assert any(beat["engaged"] and 1.2 < beat["period_s"] < 1.9 for beat in rhythm)

    private = host.listen("views/", "signatures/", endpoint=f"ipc://{host.state}/sensitive.sock")
    for topic, columns in (("views/", 1024), ("signatures/", 200)):
        glimpses = private.next(topic)["value"]
        values = np.frombuffer(glimpses["values"]["bytes"], np.uint8)
        assert values.reshape(len(glimpses["points"]), columns).std() > 5
    assert not heard.on("views/") + heard.on("signatures/") + heard.on("frames/")

    learned = host.call("imitation", "idle")["ok"]["lessons"]
    host.stop(signal.SIGKILL)
    host, heard = start()
    assert lessons() == learned
    host.call("imitation", "mirror")
    # A partner who has been shown nothing yet wears the first of its expressions.
    assert heard.next("expression/", 5)["value"] == {"phase": "mirror", "expression": "happy"}
