import os
import shutil

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch
from bs4 import BeautifulSoup
from playwright.sync_api import sync_playwright

import pgkit
from pgkit.draw.cartpole import PIXELS_PER_METRE, animate, policy_map
from pgkit.network import Policy
from pgkit.settings import Settings

SEEK = "t => document.getAnimations().forEach(a => { a.pause(); a.currentTime = t })"
MATRIX = "part => new DOMMatrix(getComputedStyle(part).transform).toJSON()"
STATES = "[...new Set(document.getAnimations().map(a => a.playState))]"


def wobble(steps):
    return np.random.default_rng(0).uniform(-1, 1, (steps + 1, 4)) * [2, 1, 0.2, 1]


def new_policy(env_id="CartPole-v1", **settings):
    env = gym.make(env_id)
    return Policy(env.observation_space, env.action_space, Settings(**settings))


def texts(animation, selector):
    page = BeautifulSoup(animation.data, "html.parser")
    return [found.text for found in page.select(selector)]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if path is None:
        stop = pytest.fail if os.environ.get("PGKIT_REQUIRE_BROWSER") else pytest.skip
        stop("no browser: install chromium, or name one in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    def open_from_disk(*animations, **options):
        file = tmp_path / "page.html"
        file.write_text("".join(a.data for a in animations), "utf-8")
        page = browser.new_page(**options)
        page.goto(file.as_uri())
        return page

    return open_from_disk


def test_a_batch_shows_each_episode_without_its_padding():
    batch = pgkit.play(new_policy(), "CartPole-v1", episodes=3)
    assert len(set(batch.lengths)) > 1
    expected = [f"fell after {length} steps" for length in batch.lengths]
    assert texts(animate(batch), ".pg-scene > span") == expected


def test_each_ending_is_named():
    lasts = [[0, 0, -0.21, 0], [2.41, 0, 0, 0], [2.39, 9, 0.2, 9]]
    shown = animate(*([[0, 0, 0, 0], last] for last in lasts))
    assert texts(shown, ".pg-scene > span") == [
        "fell after 1 step",
        "left the track after 1 step",
        "still up after 1 step",
    ]


def test_a_caption_stays_text():
    caption = '"><script>alert(1)</script> {{ 1 + 1 }} & 平衡'
    shown = animate(wobble(3), captions=caption)
    assert texts(shown, "b") == [caption]
    assert "alert" not in "".join(texts(shown, "script"))


def test_a_full_episode_is_light():
    assert len(animate(wobble(500)).data) < 12_000


@pytest.mark.parametrize(
    ("episodes", "captions", "message"),
    [
        ([], None, "from 1 to 64"),
        ([wobble(1)] * 65, None, "from 1 to 64"),
        ([wobble(3)], ["a", "b"], "one caption for each"),
        ([wobble(3).T[:3, :3]], None, r"shape \(3, 3\)"),
        ([wobble(0)], None, r"shape \(1, 4\)"),
        ([[wobble(2), wobble(3)]], None, r"animate\(first, second\)"),
        ([wobble(3) * np.nan], None, "NaN"),
    ],
)
def test_bad_episodes_are_refused(episodes, captions, message):
    with pytest.raises(ValueError, match=message):
        animate(*episodes, captions=captions)


def test_the_browser_draws_each_observation_at_its_time(show):
    path = wobble(500)
    page = show(animate(path))
    for step in (0, 1, 137, 500, 530):  # the last frame is held
        page.evaluate(SEEK, 20 * step)
        position, _, angle, _ = path[min(step, 500)]
        cart = page.locator(".pg-cart").evaluate(MATRIX)
        pole = page.locator(".pg-pole").evaluate(MATRIX)
        assert cart["e"] / PIXELS_PER_METRE == pytest.approx(position, abs=0.02)
        assert np.arcsin(pole["b"]) == pytest.approx(angle, abs=0.003)


def test_keyboard_and_touch_pause_it(show):
    page = show(animate(wobble(50), wobble(9)), has_touch=True)
    assert page.evaluate(STATES) == ["running"]
    page.get_by_role("checkbox").press("Space")
    assert page.evaluate(STATES) == ["paused"]
    page.get_by_text("Pause").tap()
    assert page.evaluate(STATES) == ["running"]


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_an_episode_can_be_scrubbed_and_stepped(show, motion):
    path = wobble(50)
    page = show(animate(path), reduced_motion=motion)
    bar = page.get_by_role("slider")
    for move, step in [
        (lambda: bar.click(), 25),
        (lambda: bar.press("ArrowRight"), 26),
        (lambda: bar.press("End"), 50),
        (page.get_by_label("One step back").click, 49),
        (lambda: bar.press("Home"), 0),
        (page.get_by_label("One step on").click, 1),
    ]:
        move()
        assert page.evaluate(STATES) == ["paused"]
        assert page.locator(".pg-scrub small").inner_text() == f"step {step}"
        pole = page.locator(".pg-pole").evaluate(MATRIX)
        assert np.arcsin(pole["b"]) == pytest.approx(path[step, 2], abs=0.003)
    page.get_by_role("checkbox").click()
    assert page.evaluate(STATES) == ["running"]


def test_a_pause_leaves_other_animations_playing(show):
    page = show(animate(wobble(50)), animate(wobble(50)))
    page.get_by_role("checkbox", name="Pause").first.check()
    assert sorted(page.evaluate(STATES)) == ["paused", "running"]


def test_reduced_motion_waits_at_the_last_frame(show):
    path = wobble(50)
    page = show(animate(path), reduced_motion="reduce")
    assert page.evaluate(STATES) == ["paused"]
    pole = page.locator(".pg-pole").evaluate(MATRIX)
    assert np.arcsin(pole["b"]) == pytest.approx(path[-1, 2], abs=0.003)
    page.get_by_role("checkbox", name="Play").check()
    assert page.evaluate(STATES) == ["running"]


def test_the_map_has_angle_across_and_spin_upwards():
    policy = new_policy(hidden=())
    with torch.no_grad():
        policy.network[0].weight[:] = torch.tensor([[0, 0, 0, 0], [7, 7, 5, -1]])
    ax = policy_map(policy)
    (image,) = ax.images
    assert image.origin == "lower"
    left, right, bottom, top = np.radians(image.get_extent())
    logits = 5 * np.array([left, right]) - np.array([[bottom], [top]])
    corners = np.asarray(image.get_array())[np.ix_([0, -1], [0, -1])]
    assert corners == pytest.approx(1 / (1 + np.exp(-logits)), abs=1e-5)
    plt.close(ax.figure)


def test_the_map_refuses_other_policies():
    with pytest.raises(ValueError, match="CartPole policy"):
        policy_map(new_policy("Acrobot-v1"))
    with pytest.raises(ValueError, match=r"run\.policy"):
        policy_map("CartPole-v1")
