"""`attune analyze` on files as people really have them, and what it writes."""

import csv
import io
import shutil

import cv2
import pytest

from .harness import analyze, attune, ffmpeg, ids_in, json_lines, refusal, sample


def face_box(message):
    [person] = message["people"]
    return person["face"]["box"]


@pytest.fixture(scope="module")
def short(man, tmp_path_factory):
    return ffmpeg("-i", man, "-frames:v", 8, tmp_path_factory.mktemp("short") / "short.mp4")


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_metadata_is_honoured_as_ffmpeg_honours_it(short, degrees, tmp_path):
    turn = {90: "transpose=clock", 180: "hflip,vflip", 270: "transpose=cclock"}[degrees]
    stored = ffmpeg("-i", short, "-vf", turn, tmp_path / "stored.mp4")
    tagged = ffmpeg(
        "-i", stored, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", tmp_path / "phone.mov"
    )
    upright = ffmpeg("-i", tagged, tmp_path / "upright.mp4")
    expected, *others = (analyze(clip)[-1] for clip in (short, upright, tagged))
    others.append(analyze(stored, "--set", f"nodes.camera.rotate={-degrees}")[-1])
    for message in others:
        assert message["frame"] == expected["frame"]
        assert face_box(message) == pytest.approx(face_box(expected), abs=0.02)


def test_mirroring(portrait):
    x0, y0, x1, y1 = face_box(analyze(portrait)[0])
    [mirrored] = analyze(portrait, "--set", "nodes.camera.mirror=true")
    assert face_box(mirrored) == pytest.approx([1 - x1, y0, 1 - x0, y1], abs=0.02)


@pytest.mark.parametrize("name", ["a.mp4", "fast.mp4", "a.mkv", "a.avi", "a.jpg", "a.png"])
def test_a_truncated_file_is_refused(man, name, tmp_path):
    options = {
        "fast.mp4": ["-movflags", "faststart"],
        "a.jpg": ["-frames:v", 1],
        "a.png": ["-frames:v", 1],
    }
    path = ffmpeg("-i", man, "-t", 1, *options.get(name, []), tmp_path / name)
    assert analyze(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    for command in (["analyze"], ["run", "--publish", "tcp://127.0.0.1:*", "--source"]):
        message = refusal(*command, path)
        assert name in message
        assert "truncated" in message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent.mp4", None, "No such file"),
        ("empty.mp4", b"", "empty"),
        ("notes.txt", b"Dear diary,\n" * 500, "not a video"),
        ("notes.mp4", b"Dear diary,\n" * 500, "not a video"),
        ("huge.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\1\0\0\0\1\0\0\x08\x02", "past the limit"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(name, content, cause, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    for command in (["analyze"], ["run", "--publish", "tcp://127.0.0.1:*", "--source"]):
        message = refusal(*command, tmp_path / name)
        assert name in message
        assert cause in message


def test_frames_that_are_blanked_out_are_reported(man, tmp_path):
    path = ffmpeg("-i", man, "-an", "-movflags", "faststart", tmp_path / "download.mp4")
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    assert "damaged" in attune("analyze", path, check=False).stderr
    path.write_bytes(whole[: whole.index(b"mdat") + 4].ljust(len(whole), b"\0"))
    assert "download.mp4" in refusal("run", "--publish", "tcp://127.0.0.1:*", "--source", path)


def test_pixels_that_are_not_square_and_a_picture_with_no_extension(short, portrait, tmp_path):
    squeezed = ffmpeg("-i", short, "-vf", "scale=iw/2:ih", tmp_path / "squeezed.mp4")
    expected, message = analyze(short)[-1], analyze(squeezed)[-1]
    assert message["frame"] == expected["frame"]
    assert face_box(message) == pytest.approx(face_box(expected), abs=0.02)
    nameless = shutil.copy(portrait, tmp_path / "subject01.happy")
    assert analyze(nameless)[0]["people"] == analyze(portrait)[0]["people"]


def test_one_bad_file_does_not_stop_a_folder(portrait, short, tmp_path):
    folder = tmp_path / "100% été: day 1"
    (folder / "inner").mkdir(parents=True)
    good = [shutil.copy(portrait, folder / "a.PNG"), shutil.copy(short, folder / "inner/c %d.MP4")]
    for stray in ("b.mp4", "Thumbs.db", "._a.PNG"):
        (folder / stray).write_text("stray")
    done = attune("analyze", folder, check=False)
    assert done.returncode == 1
    assert [line for line in done.stderr.splitlines() if str(folder) in line] == [
        f"ERROR cannot read {folder}/b.mp4: it is not a video or a picture"
    ]
    messages = json_lines(done.stdout)
    assert [message["file"] for message in messages] == [str(good[0])] + [str(good[1])] * 8
    assert [message["frame"]["index"] for message in messages] == [0, *range(8)]


def test_each_picture_is_judged_on_its_own(portrait):
    alone = analyze(portrait)[0]["people"][0]
    messages = analyze(sample("multi-face"), sample("grey"), sample("alpha"), portrait)
    assert len(messages[0]["people"]) == 5
    assert all(message["people"] for message in messages)
    assert len(ids_in(messages)) == sum(len(message["people"]) for message in messages)
    assert messages[-1]["people"][0] | {"id": alone["id"]} == alone
    assert alone["face"]["emotion"]["label"] == "happy"


def test_face_crops(portrait, tmp_path):
    x0, y0, x1, y1 = face_box(analyze(portrait)[0])
    crop = f"crop=iw*{x1 - x0}:ih*{y1 - y0}:iw*{x0}:ih*{y0},scale=48:48,format=gray"
    [message] = analyze("--face-crops", ffmpeg("-i", portrait, "-vf", crop, tmp_path / "face.png"))
    [person] = message["people"]
    assert (person["face"]["emotion"]["label"], person["body"]) == ("happy", None)


def test_csv_has_the_same_figures_and_no_formula(portrait, tmp_path):
    shutil.copy(portrait, tmp_path / '=1+1,".png')
    empty = ffmpeg("-f", "lavfi", "-i", "color", "-frames:v", 1, tmp_path / "empty.png")
    table = attune("analyze", '=1+1,".png', empty, "--format", "csv", cwd=tmp_path).stdout
    somebody, nobody = csv.DictReader(io.StringIO(table))
    person = analyze(portrait)[0]["people"][0]
    assert (somebody["file"], somebody["emotion"]) == ("'=1+1,\".png", "happy")
    assert float(somebody["nose_y"]) == pytest.approx(
        person["body"]["keypoints"]["nose"][1], abs=1e-4
    )
    assert {name for name, value in nobody.items() if value} == {"file", "frame", "time_s"}


def test_annotations_are_drawn_on_every_frame_and_never_over_an_input(short, tmp_path):
    x0, y0, _, y1 = face_box(analyze(short, "--annotate", tmp_path / "drawn.mp4")[-1])
    drawn, plain = cv2.VideoCapture(tmp_path / "drawn.mp4"), cv2.VideoCapture(short)
    changes = [cv2.absdiff(drawn.read()[1], plain.read()[1]) for _ in range(8)]
    assert not drawn.grab()
    left_edge = changes[-1][int(y0 * 360) : int(y1 * 360), int(x0 * 640)]
    assert left_edge.mean() > 5 * changes[-1].mean()
    assert "is an input" in refusal("analyze", short, "--annotate", short)


def test_bench_measures_each_node_and_suggests_a_placement(short, portrait):
    few = json_lines(attune("bench", short, "--json", "--people", 1, "--fps", 1).stdout)[0]
    costs = {node["node"]: node["mean_ms"] for node in few["nodes"]}
    assert costs["bodies"] > costs["people"] > 0
    assert (few["frames"], few["people_in_clip"], few["move_away"]) == (8, 1, [])
    assert '[nodes.bodies]\nhost = "gpu"' in attune("bench", short, "--people", 1000).stdout
    assert "no video" in refusal("bench", portrait)
