import base64
import io

import ipywidgets
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from pgkit.draw.sliders import FRAMES_MIME, STATIC_SWITCH, Slider, sliders


@pytest.fixture
def shown(monkeypatch):
    """Everything that is sent to the notebook."""
    outputs = []
    monkeypatch.setattr("IPython.display.display", outputs.append)
    monkeypatch.setattr(
        "IPython.core.display_functions.display", lambda data, **_: outputs.append(data)
    )
    monkeypatch.setattr("IPython.display.publish_display_data", outputs.append)
    return outputs


def flat(red=0, green=0):
    return Figure(figsize=(1, 1), facecolor=(red, green, 1))


def colour(webp):
    return (
        Image.open(io.BytesIO(base64.b64decode(webp))).convert("RGB").getpixel((0, 0))
    )


def colour_in(html):
    return colour(html.split("base64,")[1].split('"')[0])


def test_the_site_gets_every_combination_in_order(shown, monkeypatch):
    monkeypatch.setenv(STATIC_SWITCH, "1")
    sliders(alt="Flat.", red=Slider("R", [0, 1]), green=Slider("G", [0, 1]))(flat)
    colours = [colour(frame["webp"]) for frame in shown[0][FRAMES_MIME]["frames"]]
    assert colours == [(0, 0, 255), (0, 255, 255), (255, 0, 255), (255, 255, 255)]


def panel(red):
    yield flat(red, green=1)
    yield flat(red, green=0)


def test_the_site_gets_the_last_figure_of_a_panel(shown, monkeypatch):
    monkeypatch.setenv(STATIC_SWITCH, "1")
    sliders(alt="Flat.", red=Slider("R", [0, 1]))(panel)
    colours = [colour(frame["webp"]) for frame in shown[0][FRAMES_MIME]["frames"]]
    assert colours == [(0, 0, 255), (255, 0, 255)]


def test_a_live_panel_waits_for_its_button_then_shows_each_figure(shown):
    sliders(alt="Flat.", red=Slider("R", [0, 1]))(panel)
    slider, button, picture, _ = shown[0].children
    assert isinstance(button, ipywidgets.Button)
    slider.index = 1
    seen = []
    picture.observe(lambda change: seen.append(change.new), names="value")
    button.click()
    button.click()  # which trains nothing
    assert list(map(colour_in, seen)) == [(255, 255, 255), (255, 0, 255)]
    assert colour_in(shown[-1]["text/html"]) == (255, 0, 255)  # what would be saved

    slider.index = 0
    assert "<img" not in picture.value
    button.click()
    assert colour_in(picture.value) == (0, 0, 255)


def test_later_cells_cannot_disturb_a_figure(shown):
    notebook = {"flat": flat}
    cell = """
import time
p = 1
shades = {"green": lambda: max(p, 0)}
def draw(red):
    time.strptime("1", "%d")  # imports from C, as numpy does
    return flat(red, *[shade() for shade in shades.values()])
"""
    exec(cell, notebook)
    sliders(alt="Flat.", red=Slider("R", [0, 1]))(notebook["draw"])
    exec("p = max = flat = 0; shades.clear()", notebook)
    slider, picture, _ = shown[0].children
    slider.index = 1
    assert colour_in(picture.value) == (255, 255, 255)


def test_values_are_shown_and_found_without_rounding_error():
    slider = Slider("x", np.linspace(-0.3, 0.3, 7), default=0.1)
    assert slider.names == ["-0.3", "-0.2", "-0.1", "0", "0.1", "0.2", "0.3"]
    assert slider.start == 4


def test_mistakes_are_named(shown, monkeypatch):
    monkeypatch.setenv(STATIC_SWITCH, "1")
    with pytest.raises(ValueError, match="is not among"):
        Slider("x", [1, 2], default=3)
    with pytest.raises(ValueError, match="two or more different"):
        Slider("x", [1, 1.0])
    with pytest.raises(TypeError, match="Give each argument a slider"):
        sliders(alt="Flat.", red=[0, 1])
    with pytest.raises(ValueError, match="alt must describe"):
        sliders(alt=" ", red=Slider("R", [0, 1]))
    with pytest.raises(TypeError, match="must return or yield a matplotlib figure"):
        sliders(alt="Flat.", red=Slider("R", [0, 1]))(lambda red: None)
    with pytest.raises(ValueError, match="101 positions"):
        sliders(alt="Flat.", red=Slider("R", range(101)))(flat)
