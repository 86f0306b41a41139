"""Key frames, the low-power pose setting and temporal segment features."""

import math

import pytest

from .harness import analyze, attune, eventually, ffmpeg, json_lines, refusal

JOLTS = (10, 20)


@pytest.fixture(scope="module")
def film(portrait, tmp_path_factory):
    """Films the portrait for 3 s, through a window whose left edge is an expression of `t`."""

    def make(left, fps=10):
        window = f"scale=480:270,format=gray,crop=360:270:x='{left}':y=0"
        clip = tmp_path_factory.mktemp("film") / "clip.mp4"
        options = ("-vf", window, "-frames:v", 3 * fps + 1, "-pix_fmt", "yuv420p", "-qp", 0)
        return ffmpeg("-loop", 1, "-framerate", fps, "-i", portrait, *options, clip)

    return make


@pytest.fixture(scope="module")
def glide(film):
    """Still, then moving from just before the first jolt until just before the second."""
    return film("20+60*clip(t-0.9,0,1)+0.5")


def motion(*arguments):
    return json_lines(attune("motion", *arguments).stdout)


def test_the_key_frames_of_a_clip_are_where_its_movement_starts_and_stops(glide, film):
    for metric in ((), ("--signed",)):
        moving, still = motion(glide, film("20"), "--key-frames", 2, *metric)
        assert (moving["frames"], moving["key_frames"]) == (31, list(JOLTS))
        assert still["key_frames"] == []


def test_what_has_no_motion_or_no_sense_is_refused(portrait):
    assert "give a video" in refusal("motion", portrait)
    for setting, cause in [("motion.window_s=0", "0.5"), ("segments.flow_weight=2", "0 to 1")]:
        assert cause in refusal("check", "--set", f"nodes.{setting}")


def test_low_power_reads_poses_after_key_frames_and_at_least_twice_a_second(film):
    clip = film("20+60*clip(t-0.9,0,1)+0.5", fps=20)
    full = analyze(clip)
    frugal = analyze(clip, "--set", "nodes.bodies.low_power=true")
    poses = [message["people"][0]["body"]["keypoints"] for message in frugal]
    read = [at for at in range(1, len(poses)) if poses[at] != poses[at - 1]]
    assert len(read) < len(poses) / 2
    assert max(b - a for a, b in zip([0, *read], read, strict=False)) <= 10
    assert 20 in read, "the movement shows first in frame 19"
    for at in read:
        assert (
            math.dist(poses[at]["nose"], full[at]["people"][0]["body"]["keypoints"]["nose"]) < 0.05
        )


def test_segment_features_fuse_looks_with_movement_at_any_frame_rate(portrait, tmp_path):
    def clip(name, sway, fps):
        scene = f"[0]scale=480:270,split[a][b];[b]crop=120:120:180:150[c];[a][c]overlay={sway}:150"
        options = ("-filter_complex", scene, "-frames:v", 2 * fps + 1, "-pix_fmt", "yuv420p")
        return ffmpeg("-loop", 1, "-framerate", fps, "-i", portrait, *options, tmp_path / name)

    clips = clip("a.mp4", "120+60*t", 15), clip("b.mp4", "120+60*t", 25), clip("c.mp4", 180, 15)
    people = [next(iter(line["segments"].values())) for line in motion("--segments", *clips)]
    assert [person["segments"] for person in people] == [5, 5, 5]
    slow, fast, still = (person["features"] for person in people)
    assert math.hypot(*slow[:512]) ** 2 == pytest.approx(0.2, abs=1e-4)
    assert math.hypot(*slow[512:]) ** 2 == pytest.approx(0.8, abs=1e-4)
    assert math.dist(slow[512:], fast[512:]) < math.dist(slow[512:], still[512:]) / 2


def test_live_perceivers_wait_for_a_subscriber_and_features_stay_private(run, glide, tmp_path):
    config = tmp_path / "robot.toml"
    names = ("camera", "faces", "bodies", "motion", "segments")
    config.write_text("".join(f"[nodes.{name}]\n" for name in names) + "flow_weight = 1\n")
    host = run(config, "--source", glide, "--loop")
    for name in ("motion", "segments"):
        host.wait_for(name, state="running", idle=True)

    public = host.listen("motion/", "segments/")
    eventually(lambda: any(m["value"]["follows_key_frame"] for m in public.on("motion/")))
    for message in public.on("motion/"):
        assert all(index < message["frame"]["index"] for index in message["value"]["key_frames"])
    assert host.nodes()["segments"]["idle"]

    private = host.listen("segments/", endpoint=f"ipc://{host.state}/sensitive.sock")
    (person,) = eventually(lambda: [m["value"] for m in private.on("segments/") if m["value"]])[0]
    features = person["value"]["features"]
    assert not any(features[:512])
    assert math.hypot(*features[512:]) == pytest.approx(1, abs=1e-4)
    assert public.on("segments/") == []
