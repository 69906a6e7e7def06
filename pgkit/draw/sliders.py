"""Figures with sliders: live in a notebook, drawn in advance for the book's site."""

import base64
import html
import inspect
import io
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from pgkit.draw.pinning import pinned

# The book's build sets this variable, and reads the frames from this kind of output.
STATIC_SWITCH = "PGKIT_STATIC_SLIDERS"
FRAMES_MIME = "application/vnd.pgkit.sliders+json"
MAX_FRAMES = 100
PIXELS_PER_INCH = 200  # two for each one shown, as a dense screen needs
SHOWN_PER_INCH = 100

Draw = TypeVar("Draw", bound=Callable[..., Figure | Iterator[Figure]])


class Slider:
    """One control of a figure.

    Args:
        label: What the reader sees beside the control, in plain text.
        values: The numbers or strings it moves through, in order.
        default: The value it starts at; the first, if not given.
    """

    def __init__(self, label: str, values: Iterable[Any], default: Any = None) -> None:
        self.label = label
        self.values = list(values)
        self.names = [_name(value) for value in self.values]
        if len(self.names) < 2 or len(set(self.names)) < len(self.names):
            raise ValueError(
                f"Slider {label!r} needs two or more different values: {self.names}"
            )
        # Comparing names lets default=0.3 find np.linspace's 0.30000000000000004.
        start = self.names[0] if default is None else _name(default)
        if start not in self.names:
            raise ValueError(
                f"The default of slider {label!r}, {start}, is not among {self.names}"
            )
        self.start = self.names.index(start)


def sliders(*, alt: str, **controls: Slider) -> Callable[[Draw], Draw]:
    """Show the decorated function's figure under one slider for each argument.

    The function returns a matplotlib figure. If it yields figures instead, it gets a
    Train button, and each figure replaces the last as it arrives. It keeps the values
    that its global names have now, whatever later cells do with those names.

    Args:
        alt: What the figure shows, for readers who cannot see it.
        **controls: A :class:`Slider` for each argument of the function.

    Example::

        @sliders(alt="A sine wave.", f=Slider("Frequency", [1, 2, 4], default=2))
        def wave(f):
            fig, ax = plt.subplots()
            ax.plot(x, np.sin(f * x))
            return fig
    """
    if not alt.strip():
        raise ValueError("alt must describe the figure")
    if not controls or not all(isinstance(c, Slider) for c in controls.values()):
        raise TypeError('Give each argument a slider, as in n=Slider("Rolls", [1, 10])')

    def show(draw: Draw) -> Draw:
        from IPython.display import publish_display_data

        if os.environ.get(STATIC_SWITCH):
            bundle = {FRAMES_MIME: _every_frame(draw, controls, alt)}
            publish_display_data(bundle)
        else:
            _show_live(draw, controls, alt)
        return draw

    return show


def _name(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{round(float(value), 12) + 0.0:.4g}"  # + 0.0 turns -0 into 0
    return str(value)


def _figures(
    draw: Callable[..., Any], controls: dict[str, Slider], positions: Iterable[int]
) -> Iterator[Figure]:
    """The figures that `draw` makes with the sliders at these positions."""
    import matplotlib.pyplot as plt

    chosen = zip(controls.items(), positions, strict=True)
    result = draw(**{name: slider.values[i] for (name, slider), i in chosen})
    for figure in result if inspect.isgenerator(result) else [result]:
        if not isinstance(figure, Figure):
            raise TypeError(
                f"{draw.__name__} must return or yield a matplotlib figure, "
                f"not {type(figure).__name__}"
            )
        plt.close(figure)  # or the notebook would show it a second time
        yield figure


def with_palette(picture: Image.Image) -> Image.Image:
    """The picture in 256 colours, which makes a plot's file several times smaller."""
    white = Image.new("RGBA", picture.size, "white")
    picture = Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
    # The other methods lose faint fills or rare colours.
    return picture.quantize(256, Image.Quantize.MAXCOVERAGE)


def _frame(figure: Figure) -> dict[str, Any]:
    """The figure as a small WebP picture, with the size to show it at."""
    figure.set_dpi(PIXELS_PER_INCH)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    picture = with_palette(Image.frombytes("RGBA", size, pixels))
    file = io.BytesIO()
    picture.save(file, "WEBP", lossless=True, method=1, quality=20)
    width, height = (round(n * SHOWN_PER_INCH / PIXELS_PER_INCH) for n in size)
    webp = base64.b64encode(file.getvalue()).decode()
    return {"webp": webp, "width": width, "height": height}


def _every_frame(
    draw: Callable[..., Any], controls: dict[str, Slider], alt: str
) -> dict[str, Any]:
    """One frame for each position of the sliders; the last slider moves fastest."""
    sizes = [len(slider.values) for slider in controls.values()]
    if np.prod(sizes) > MAX_FRAMES:
        raise ValueError(
            f"The sliders of {draw.__name__} have {np.prod(sizes)} positions between "
            f"them, and the site draws at most {MAX_FRAMES}. Give them fewer values."
        )
    return {
        "alt": alt,
        "controls": [
            {"label": s.label, "names": s.names, "start": s.start}
            for s in controls.values()
        ],
        "frames": [
            _frame(deque(_figures(draw, controls, positions), maxlen=1).pop())
            for positions in itertools.product(*map(range, sizes))
        ],
    }


def _img(figure: Figure, alt: str) -> str:
    frame = _frame(figure)
    return (
        f'<img src="data:image/webp;base64,{frame["webp"]}" '
        f'alt="{html.escape(alt)}" style="max-width: 100%; height: auto" '
        f'width="{frame["width"]}" height="{frame["height"]}">'
    )


def _show_live(draw: Callable[..., Any], controls: dict[str, Slider], alt: str) -> None:
    import ipywidgets as widgets
    from IPython.display import DisplayHandle, display

    draw = pinned(draw)
    label_width = max(len(slider.label) for slider in controls.values()) + 1
    rows = [
        widgets.SelectionSlider(
            description=slider.label,
            options=slider.names,
            index=slider.start,
            style={"description_width": f"{label_width}ch"},
            layout={"width": f"{label_width + 50}ch", "max_width": "95%"},
        )
        for slider in controls.values()
    ]
    is_panel = inspect.isgeneratorfunction(draw)
    train = [widgets.Button(description="Train", button_style="primary")] * is_panel
    picture, messages = widgets.HTML(), widgets.Output()

    # A saved notebook loses its widgets, so it is also given a plain copy of the
    # picture. While the widget lives, its style sheet hides that copy.
    copy = DisplayHandle()
    copy_class = f"pg-{copy.display_id}"
    bundle: dict[str, str] = {}

    def show(content: str) -> None:
        picture.value = f"<style>.{copy_class} {{display: none}}</style>{content}"
        chosen = html.escape("; ".join(f"{r.description}: {r.value}" for r in rows))
        saved = f"<p>{chosen}. Run the cell to change this.</p>{content}"
        bundle["text/html"] = f'<div class="{copy_class}">{saved}</div>'

    def redraw() -> None:
        for figure in _figures(draw, controls, [row.index for row in rows]):
            show(_img(figure, alt))

    def wait_for_train() -> None:
        show("Choose the settings, then press Train.")
        train[0].disabled = False

    def run_panel() -> None:
        # The same settings would give the same curves, so the button stays off until
        # they change. A second press may be on its way already.
        if train[0].disabled:
            return
        for control in (*rows, *train):
            control.disabled = True
        try:
            redraw()
        except BaseException:
            train[0].disabled = False
            raise
        finally:
            for row in rows:
                row.disabled = False

    def respond(action: Callable[[], None], _event: object) -> None:
        messages.clear_output()
        with messages:  # an error in a widget's callback is otherwise never shown
            action()
        copy.update(bundle, raw=True)

    on_move = wait_for_train if is_panel else redraw
    on_move()
    for row in rows:
        row.observe(partial(respond, on_move), names="index")
    for button in train:
        button.on_click(partial(respond, run_panel))
    display(widgets.VBox([*rows, *train, picture, messages]))
    copy.display(bundle, raw=True)
