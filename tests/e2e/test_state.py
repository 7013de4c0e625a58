"""The stages that remember earlier frames, in the daemon."""

import across_frames
import numpy as np
import oracle
import pytest
import rimlight
import tifffile
from faults import with_shim
from harness import DEVICE, TIMEOUT, finish, noise, run, running
from kernels.cases import THOROUGH, TYPES, frame, seeded, share

# The CPU poses as a GPU, and so gets the kernels, the transfers and the ordering of a GPU.
AS_GPU = with_shim(RIMLIGHT_POSE="gpu")
POSES = ["own", "gpu"] if DEVICE == "auto" else ["own"]
STAGES = [
    "average frames=4",
    "average frames=3 type=float32",
    "average frames=2 type=int16",
    "average frames=5 mode=sum",
    "average frames=3 mode=max",
    "average frames=3 mode=min type=uint8",
    "smooth frames=5",
    "smooth frames=5 type=float32",
    "background frames=5",
    "background frames=1 type=int16",
]
ALL_CASES = [(stage, dtype, pose) for stage in STAGES for dtype in TYPES for pose in POSES]
MAIN_CASES = [
    (STAGES[i], dtype, pose)
    for i in (0, 8)
    for dtype, pose in (("uint16", POSES[-1]), ("float32", "own"))
]


def results_of(daemon, images, count, stream="default", output="main"):
    """Sends all frames without waiting, so that they run in batches and on both queues."""
    subscriber = daemon.client().subscribe(f"{stream}/{output}", credit=count + 1)
    pusher, before = daemon.pusher(), daemon.status()["frames"]["received"]
    for number, image in enumerate(images):
        pusher.send(image, stream=stream, frame=number)
    results = [subscriber.receive(0) for _ in range(count)]
    daemon.settle(before + len(images))
    subscriber.send("bye")
    return results


def check(stage, images, results):
    name, options = oracle.parse(stage)
    ours = np.array([result.image for result in results])
    if name == "average":
        expected = across_frames.average(images, **options)
        assert ours.dtype == expected.dtype
        real = expected.dtype.kind == "f"
        near = images[0].dtype.kind == "f" and not real  # a half may be rounded either way
        np.testing.assert_allclose(ours, expected.astype(float), 3e-7 * real, near)
        return
    default = images[0].dtype if name == "smooth" else "float32"
    assert ours.dtype == options.pop("type", default)
    expected = getattr(across_frames, name)(images, **options)
    allowed = 4e-7 * np.nanmax(np.abs(np.array(images, float)), initial=0)
    if ours.dtype.kind != "f":
        limits = np.iinfo(ours.dtype)
        expected, allowed = np.clip(np.nan_to_num(expected), limits.min, limits.max), allowed + 0.5
    np.testing.assert_allclose(ours, expected, 0, allowed)


@pytest.mark.parametrize(("stage", "dtype", "pose"), sorted({*share(ALL_CASES, 20), *MAIN_CASES}))
def test_a_stage_equals_its_oracle(start, stage, dtype, pose):
    daemon = start("--chain", stage, env=AS_GPU if pose == "gpu" else {})
    rng, period = seeded(stage, dtype), oracle.parse(stage)[1]["frames"] if "av" in stage else 1
    colour = [(5, 70, 3)] if THOROUGH or dtype == "float32" else []
    for shape in (1, 1), (37, 132), (9, 263), (600, 700), *colour:
        images = [frame(rng, shape, dtype) for _ in range(23 if shape[0] < 600 else 11)]
        for image in images if dtype == "float32" else []:
            image[rng.random(shape) < 0.3] = image[-1, 5:9] = np.nan
        check(stage, images, results_of(daemon, images, len(images) // period))


@pytest.mark.parametrize("pose", POSES)
def test_a_running_mean_survives_a_step_that_exceeds_the_range_of_a_float(start, pose):
    daemon = start("--chain", "smooth frames=5", env=AS_GPU if pose == "gpu" else {})
    images = [np.full((3, 40), value, "float32") for value in (3e38, -3e38, 6, 6)]
    means = [result.image for result in results_of(daemon, images, len(images))]
    np.testing.assert_allclose(means, [np.full((3, 40), mean) for mean in (3e38, 0, 2, 3)], 1e-6)


@pytest.mark.parametrize("pose", POSES)
def test_gray_of_a_colour_frame_can_share_a_kernel_with_a_stage_that_remembers(start, pose):
    daemon = start("--chain", "gray | smooth frames=3", env=AS_GPU if pose == "gpu" else {})
    images = list(noise((5, 9, 70, 3), "uint8"))
    grays = [oracle.apply("gray", image) for image in images]
    check("smooth frames=3", grays, results_of(daemon, images, len(images)))


@pytest.mark.parametrize("pose", POSES)
def test_two_streams_keep_their_own_state_through_batches_and_later_stages(start, tmp_path, pose):
    settings = tmp_path / "a.ini"
    settings.write_text(
        "[output main]\nchain = average frames=2 mode=sum | average frames=3 mode=sum | stats\n"
        "[output change]\nchain = background frames=1\n"
    )
    daemon = start("--config", settings, env=AS_GPU if pose == "gpu" else {})
    stacks = {name: noise((600, 8, 12), seed=seed) for seed, name in enumerate("ab")}
    with (
        rimlight.Subscriber(daemon.serve, "a/main") as sums,
        rimlight.Subscriber(daemon.serve, "b/change") as changes,
    ):
        pusher = daemon.pusher()
        for number in range(600):
            for name, stack in stacks.items():
                pusher.send(stack[number], stream=name, frame=100 + number)
        for number in range(600):
            change = changes.read(TIMEOUT)
            before = stacks["b"][max(number - 1, 0)].astype(float)
            assert np.array_equal(change.array, stacks["b"][number] - before)
            assert (change.header["frames"], change.header["first_frame"]) == (number + 1, 100)
            if number % 6 == 5:
                group = sums.read(TIMEOUT)
                assert group.values["sum"] == stacks["a"][number - 5 : number + 1].sum()
                assert (group.frame, group.seq, group.lost_before) == (100 + number, number // 6, 0)
                assert (group.header["frames"], group.header["first_frame"]) == (6, 95 + number)
    status = daemon.settle(1200)
    assert status["frames"]["processed"] == 1200 and status["engine"]["jobs_done"] < 1200


def test_a_recorder_counts_no_absorbed_frame_as_lost(start, transport, tmp_path):
    daemon = start("--chain", "average frames=4")
    images, path = noise((14, 9, 9)), tmp_path / "means.tif"
    with running("rimlight", "recv", "--count", 3, "-o", path, env=daemon.at) as recv:
        daemon.wait_for_subscribers(1)
        with rimlight.Producer(daemon.serve) as producer:
            for image in images:
                producer.send(image)
        assert "0 lost" in "".join(finish(recv))
    assert producer.counts["processed"] == 14
    assert np.array_equal(tifffile.imread(path), across_frames.average(images, 4))


def test_the_state_starts_again_exactly_when_it_would_be_wrong(start, tmp_path):
    for name in "dark", "other":
        tifffile.imwrite(tmp_path / f"{name}.tif", np.full((8, 8), len(name), "uint8"))
    chain = "flatfield dark=dark | crop x=0 width=4 | smooth frames=9 | crop y=0 | median"
    daemon = start("--chain", chain, "--state", tmp_path)
    client, other = daemon.client().subscribe("a"), daemon.client().subscribe("b")

    def frames_after(edit=None, dtype="uint8", **keys):
        if edit:
            rimlight.set(daemon.serve, "main", edit)
        client.process(np.zeros((8, 8), dtype), stream="a", **keys)
        other.process(np.zeros((8, 8), "uint8"), stream="b")
        return client.receive().header["frames"], other.receive().header["frames"]

    assert [frames_after(), frames_after()] == [(1, 1), (2, 2)]
    assert frames_after(frame=10) == (3, 3), "a lost frame is simply not seen"
    assert frames_after(frame=0) == (1, 4), "the producer restarts"
    assert frames_after(chain) == (2, 5)
    assert frames_after("smooth.frames=3 flatfield.pedestal=2 crop:2.y=1") == (3, 6)
    assert frames_after("crop:1.x=4") == (1, 1)
    assert [frames_after(), frames_after("flatfield.dark=other")] == [(2, 2), (1, 1)]
    assert [frames_after(), frames_after("median.border=zero")] == [(2, 2), (1, 1)]
    assert frames_after(dtype="uint16") == (1, 2)


def test_a_new_producer_starts_the_state_again_unless_it_carries_on_the_numbers(start, transport):
    daemon = start("--chain", "smooth frames=9")
    clients = {stream: daemon.client().subscribe(stream) for stream in "ab"}

    def frames_after_a_new_producer(**keys):
        with rimlight.Producer(daemon.serve, "a") as producer:
            producer.send(noise((8, 8)), **keys)
        clients["b"].process(noise((8, 8)), stream="b")
        return [client.receive().header["frames"] for client in clients.values()]

    assert [frames_after_a_new_producer(), frames_after_a_new_producer()] == [[1, 1], [1, 2]]
    assert frames_after_a_new_producer(frame=1) == [2, 3]
    assert frames_after_a_new_producer(frame=5000) == [1, 4]


def test_a_change_drops_the_state_even_if_it_is_undone_before_the_next_frame(start):
    daemon = start("--chain", "mask fill=0 | smooth frames=9")
    client = daemon.client().subscribe()
    for edits in [], ["copy", "mask fill=0 | smooth frames=9"], ["mask.fill=nan"]:
        for edit in edits:
            rimlight.set(daemon.serve, "main", edit)
        for frames in 1, 2:
            client.process(np.ones((8, 8), "float32"))
            assert client.receive().header["frames"] == frames


def test_a_reload_may_use_the_state_memory_that_it_frees(start, tmp_path):
    settings, text = tmp_path / "a.ini", "[output %s]\nstream = %s\nchain = smooth frames=4\n"
    settings.write_text(text % ("old", "a"))
    daemon = start("--config", settings, "--memory", "16M")
    client, image = daemon.client(), noise((512, 1280), "uint8")  # 5 MiB of state, of 8
    for name, stream in ("new", "a"), ("new", "b"):
        assert client.process(image, stream="a")["outcome"] == "processed"
        assert daemon.status()["memory"]["state_bytes"] >= 5 << 20
        settings.write_text(text % (name, stream))
        rimlight.reload(daemon.serve)
        assert daemon.status()["memory"]["state_bytes"] == 0


def test_the_state_starts_again_when_a_flip_before_it_changes(start):
    daemon = start("--chain", "flip | smooth frames=9")
    client = daemon.client().subscribe()
    image = np.arange(64, dtype="uint8").reshape(8, 8)
    for axis, expected in ("x", image[:, ::-1]), ("y", image[::-1]):
        rimlight.set(daemon.serve, "main", f"flip.axis={axis}")
        client.process(image)
        result = client.receive()
        assert result.header["frames"] == 1 and np.array_equal(result.image, expected)


def test_state_counts_against_the_memory_and_harms_no_stream_that_has_its_own(start):
    daemon = start("--chain", "smooth frames=4", "--memory", "16M")
    client, image = daemon.client(), noise((512, 1280), "uint8")  # 5 MiB of state
    assert client.process(image, stream="a")["outcome"] == "processed"
    assert 5 << 20 <= daemon.status()["memory"]["state_bytes"] < 6 << 20
    refusal = client.process(image, stream="b")
    assert refusal["outcome"] == "rejected" and "raise --memory to 21 MiB" in refusal["reason"]
    assert client.process(image, stream="a")["outcome"] == "processed"
    client.process(image[:8], stream="a")
    assert client.process(image, stream="b")["outcome"] == "processed"


def test_a_change_is_refused_if_the_state_of_all_streams_would_not_fit(start):
    daemon = start("--chain", "copy", "--memory", "16M")
    client, image = daemon.client(), noise((512, 1280), "uint8")
    for _ in range(2):
        for stream in "ab":
            assert client.process(image, stream=stream)["outcome"] == "processed"
        with pytest.raises(rimlight.Error, match="raise --memory to 21 MiB"):
            rimlight.set(daemon.serve, "main", "smooth frames=4")


def test_reset_starts_one_stream_again_and_frees_its_state(start):
    daemon = start("--chain", "smooth frames=4")
    clients = {stream: daemon.client().subscribe(stream) for stream in "ab"}

    def frames():
        for stream, client in clients.items():
            client.process(noise((8, 8), "uint8"), stream=stream)
        return [client.receive().header["frames"] for client in clients.values()]

    assert [frames(), frames()] == [[1, 1], [2, 2]]
    assert run("rimlight", "reset", "main", "--stream", "a", env=daemon.at).returncode == 0
    assert frames() == [1, 3]
    rimlight.set(daemon.serve, "main", "copy")
    assert run("rimlight", "reset", "main", env=daemon.at).returncode == 0
    assert daemon.status()["memory"]["state_bytes"] == 0


def test_a_viewer_gets_the_result_of_an_average_with_its_raw_frame(start):
    daemon = start("--chain", "average frames=1000")
    with (
        rimlight.Subscriber(daemon.serve, "default/main", "sampled") as viewer,
        rimlight.Producer(daemon.serve) as producer,
    ):
        raw = daemon.client()
        raw.send("subscribe", topic="default/raw", sampled=True, credit=32)
        raw.expect("subscribed")
        for _ in range(1100):
            producer.send(np.ones((2, 2), "uint8"))
        assert viewer.read(TIMEOUT).frame == 999
        while (number := raw.receive().header["frame"]) < 999:
            pass
        assert number == 999


def test_state_is_refused_on_a_shared_stream(start, tmp_path):
    settings = tmp_path / "a.ini"
    settings.write_text("[stream cam]\nshared = yes\n")
    cause = "cannot use smooth on the shared stream cam, because"
    done = run("rimlightd", "--check", "--config", settings, "--chain", "smooth frames=2")
    assert done.returncode == 2 and cause in done.stderr
    with pytest.raises(rimlight.Error, match=cause):
        rimlight.set(start("--config", settings).serve, "main", "smooth frames=2")


def test_run_says_how_many_frames_were_left_over(tmp_path):
    images = noise((11, 9, 9))
    np.save(tmp_path / "in.npy", images)
    arguments = "run", "--device", DEVICE, "--force", "--chain"
    done = run("rimlight", *arguments, "average frames=4", "in.npy", "out.npy", cwd=tmp_path)
    assert done.returncode == 0 and "3 frames were left over" in done.stderr
    assert np.array_equal(np.load(tmp_path / "out.npy"), across_frames.average(images, 4))
    done = run("rimlight", *arguments, "average frames=4", "out.npy", "none.npy", cwd=tmp_path)
    assert done.returncode == 1 and "2 frames were left over" in done.stderr


def test_demo_ends_with_a_chain_that_averages(tmp_path):
    flags = "--device", DEVICE, "--size", "64x48", "--count", 10
    done = run("rimlight", "demo", "--chain", "average frames=4", *flags, cwd=tmp_path)
    assert done.returncode == 0 and "(10 frames in" in done.stdout, done.stderr
