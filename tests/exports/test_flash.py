"""What `--flash` promises beyond the bits, which `test_integer.py` checks."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from cases import BANACH, ROOT, Fitted, attempt, matrix, run
from devices import CortexM0, answers, in_rust, on_avr, on_host

PUMPS = ROOT / "datasets/pumps.csv"
# As much of Arduino's library as the tutorial's sketch uses.
ARDUINO = """enum { A0, A1, A2, LED_BUILTIN, OUTPUT };
struct { void begin(long) {} void println(const char *) {} } Serial;
int analogRead(int); void pinMode(int, int), digitalWrite(int, int), delay(long);
"""


def test_a_budget_too_small_is_refused_with_the_least_that_would_do(tmp_path: Path) -> None:
    fit = [BANACH, "fit", PUMPS, "-o", tmp_path / "model.banach", "--terms=2", "--json"]
    done = attempt(*fit, "--flash=20")
    least = re.search(r"the least that would do is (\d+)", done.stderr)
    assert done.returncode == 2 and least
    assert attempt(*fit, f"--flash={int(least[1]) - 1}").returncode == 2
    assert json.loads(run(*fit, f"--flash={least[1]}"))["flash"] <= int(least[1])


def test_more_flash_learns_more_and_the_sketch_compiles(tmp_path: Path) -> None:
    said = run(BANACH, "path", PUMPS, "--flash=1200,400", "--json", "-o", tmp_path / "path.svg")
    small, large = json.loads(said)["path"]
    assert small["flash"] <= 400 < large["flash"] <= 1200
    assert large["held_out"]["accuracy"] > small["held_out"]["accuracy"] + 0.05
    assert "bytes of flash" in (tmp_path / "path.svg").read_text()

    model, source = tmp_path / "model.banach", tmp_path / "sketch.cpp"
    run(BANACH, "fit", PUMPS, "--flash=1200", "-o", model)
    flags = ["--format=c", "--prefix=pump", "--self-test"]
    run(BANACH, "export", model, *flags, "-o", tmp_path / "pump.h")
    sketch = (ROOT / "docs/tutorial.md").read_text().split("```cpp")[1].split("```")[0]
    source.write_text(ARDUINO + sketch)
    run("avr-g++", "-mmcu=atmega328p", "-std=gnu++11", "-Wall", "-Werror", "-fsyntax-only", source)


def test_images_are_pooled(tmp_path: Path) -> None:
    rng = np.random.default_rng(0)
    labels, images = rng.integers(2, size=400), rng.integers(60, size=(400, 20, 24))
    for image, label, at in zip(images, labels, rng.integers(4, 14, size=400), strict=True):
        (image if label else image.T)[at : at + 2, 4:16] += 190
    rows, model = tmp_path / "images.idx", tmp_path / "model.banach"
    header = bytes([0, 0, 8, 3]) + np.array(images.shape, ">u4").tobytes()
    rows.write_bytes(header + images.astype(np.uint8).tobytes())
    np.savetxt(tmp_path / "labels.txt", labels, "%d")
    flags = ["--labels", tmp_path / "labels.txt", "--flash=1200", "--json"]
    report = json.loads(run(BANACH, "fit", rows, "-o", model, *flags))
    assert report["held_out"]["accuracy"] > 0.95

    run(BANACH, "export", model, "--format=c", "--self-test", "-o", tmp_path / "model.h")
    assert "down" in (tmp_path / "model.h").read_text()
    pixels, device = images.reshape(400, -1).astype(float), CortexM0(tmp_path)
    due = answers(on_host(tmp_path), pixels)
    assert (due.values == matrix(run(BANACH, "predict", model, rows, "--scores"))).all()
    assert (device.words(pixels[:8], 1) == due.words[:8]).all()
    assert (on_avr(tmp_path, pixels[:8]) == due.words[:8]).all()
    assert device.flash <= report["flash"] <= 1200


def test_a_projection_levels_off_at_the_training_range(tmp_path: Path) -> None:
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(600, 12))
    rows, new, model = tmp_path / "rows.csv", tmp_path / "new.csv", tmp_path / "model.banach"
    np.savetxt(rows, np.c_[x, np.tanh(x.sum(axis=1) - 6)], "%.4f", ",")
    run(BANACH, "fit", rows, "--flash=900", "-o", model)
    run(BANACH, "export", model, "--format=c", "--self-test", "-o", tmp_path / "model.h")
    assert "banach_level" in (tmp_path / "model.h").read_text()

    far = np.tile(x[:20], (3, 1))
    far[:, 0] = np.repeat([1.0, 1.3, 50.0], 20)
    np.savetxt(new, far, "%.17g", ",")
    scores = matrix(run(BANACH, "predict", model, new, "--scores"))
    assert (scores[:20] == scores[20:40]).all() and (scores[:20] == scores[40:]).all()
    due = answers(on_host(tmp_path), far)
    assert (due.values == scores).all()
    assert (CortexM0(tmp_path).words(due.inputs, 1) == due.words).all()
    assert (on_avr(tmp_path, due.inputs) == due.words).all()
    run(BANACH, "export", model, "--format=rust", "--self-test", "-o", tmp_path / "model.rs")
    assert (answers(in_rust(tmp_path, classifies=False), far).words == due.words).all()


def test_flash_that_buys_nothing_buys_no_slowness(tmp_path: Path) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(900, 8))
    labels = x[:, :4].sum(axis=1) + 0.5 * rng.logistic(size=900) > 0
    rows, model = tmp_path / "rows.csv", tmp_path / "model.banach"
    np.savetxt(rows, np.c_[x, labels], "%.4f", ",")
    report = json.loads(run(BANACH, "fit", rows, "--flash=4K", "-o", model, "--json"))
    assert report["held_out"]["accuracy"] > 0.8
    run(BANACH, "export", model, "--format=c", "--self-test", "-o", tmp_path / "model.h")
    assert CortexM0(tmp_path).costs(answers(on_host(tmp_path), x[:10]).inputs)[0] < 9000


def test_real_numbers_come_with_a_warning(fit: Callable[[str], Fitted]) -> None:
    fitted = fit("flash")
    done = attempt(BANACH, "export", fitted.model, "--format=json", "-o", fitted.folder / "m.json")
    figure = re.search(r"differs by up to ([\d.]+)%", done.stderr)
    assert figure and float(figure[1]) < 3
