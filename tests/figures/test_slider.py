import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

from svmlab.figures import slider as module


@pytest.fixture
def show(monkeypatch):
    def show(draw, values, **options):
        shown = []
        monkeypatch.setattr(module, "display", shown.append)
        module.slider(draw, values, **{"label": str, "caption": "A caption.", "size": (1, 1), **options})
        return shown[0].data

    return show


def paint(ax, grey):
    ax.imshow([[grey]], cmap="gray", vmin=0, vmax=255)
    ax.set_axis_off()


def centre_greys(html):
    images = [Image.open(io.BytesIO(base64.b64decode(data))) for data in re.findall(r'base64,([^"]+)', html)]
    return [image.convert("L").getpixel((image.width // 2, image.height // 2)) for image in images]


def test_each_frame_holds_its_own_panels_in_order(show):
    html = show([paint, lambda ax, grey: paint(ax, 255 - grey)], [20, 100])
    np.testing.assert_allclose(centre_greys(html), [20, 235, 100, 155], atol=4)


def test_only_the_start_frame_shows(show):
    html = show(paint, [0, 1, 2], start=-1)
    assert re.findall(r'svmlab-frame" style="display:(\w+)', html) == ["none", "none", "block"]
    assert 'max="2" value="2"' in html


def test_labels_stay_text_and_nothing_is_fetched(show):
    html = show(paint, [0], label=lambda _: '<b>"x"</b>')
    assert "<b>" not in html
    assert "&lt;b&gt;&quot;x&quot;" in html
    assert re.findall(r'(?:src|href)="(\w+)', html) == ["data"]


@pytest.mark.parametrize(("values", "start"), [([], 0), ([1, 2], 2)])
def test_a_start_that_is_no_frame_is_refused(show, values, start):
    with pytest.raises(ValueError, match="cannot start"):
        show(paint, values, start=start)
