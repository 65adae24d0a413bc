"""A magicgui control for each field of `Settings`, made from its declaration."""

import math
from dataclasses import Field, fields, replace
from functools import partial
from typing import cast

import numpy as np
from magicgui.widgets import Slider, create_widget
from magicgui.widgets.bases import RangedWidget
from qtpy.QtWidgets import QAbstractSpinBox

from ..settings import ADJUSTMENTS, Settings
from .controls import create_form, create_row
from .session import Session

SLIDER_STEP_COUNT = 200


class SettingsForm:
    """Shows the current photo's settings. Those in `ADJUSTMENTS` also get a slider."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.boxes = {setting.name: _create_spin_box(setting) for setting in fields(Settings)}
        self.sliders = {name: Slider(max=SLIDER_STEP_COUNT, readout=False) for name in ADJUSTMENTS}
        self._slider_values = {name: _list_slider_values(self.boxes[name]) for name in ADJUSTMENTS}
        for name, box in self.boxes.items():
            box.changed.connect(partial(self._set_value, name))
        for name, slider in self.sliders.items():
            self.boxes[name].native.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
            self.boxes[name].native.setStyleSheet("QDoubleSpinBox { min-width: 3em; padding: 1px; }")
            slider.tooltip = self.boxes[name].tooltip
            slider.changed.connect(partial(self._on_slider_moved, name))
        rows = (
            create_row(slider, self.boxes[name], stretch=(1,), label=self.boxes[name].label)
            for name, slider in self.sliders.items()
        )
        self.adjustment_form = create_form(*rows)
        expert_boxes = (box for name, box in self.boxes.items() if name not in ADJUSTMENTS)
        self.expert_form = create_form(*expert_boxes)

    def refresh(self) -> None:
        state = self._session.current
        self.adjustment_form.enabled = self.expert_form.enabled = state is not None
        for name, box in self.boxes.items():
            value = getattr(state.settings if state else Settings(), name)
            if box.value != value:  # Setting an equal value would reformat the text being typed.
                with box.changed.blocked():
                    box.native.setValue(value)
            if (slider := self.sliders.get(name)) is not None:
                with slider.changed.blocked():
                    slider.value = int(np.abs(self._slider_values[name] - value).argmin())

    def _on_slider_moved(self, name: str, position: int) -> None:
        self._set_value(name, self._slider_values[name][position])

    def _set_value(self, name: str, value: float) -> None:
        if (state := self._session.current) is not None:
            state.settings = replace(state.settings, **{name: type(getattr(Settings(), name))(value)})
            needs_rerun = state.run is not None and name not in ADJUSTMENTS
            self._session.set_message("Press Deblur to apply the new setting." if needs_rerun else "")
            self._session.notify_change()


def _create_spin_box(setting: Field) -> RangedWidget:
    metadata, default = setting.metadata, getattr(Settings(), setting.name)
    is_automatic = default == metadata["min"] == 0 and setting.name not in ADJUSTMENTS
    is_integer = setting.type is int or is_automatic
    options = {"min": metadata["min"], "max": metadata["max"], "tooltip": metadata["help"]}
    # magicgui's integer box cannot show "automatic", so integers use a float box without decimals.
    box = create_widget(float(default), name=setting.name, label=metadata["label"], options=options)
    box.native.setDecimals(0 if is_integer else max(2, 1 - math.floor(math.log10(default or 1))))
    box.native.setSpecialValueText("automatic" if is_automatic else "")
    return cast(RangedWidget, box)


def _list_slider_values(box: RangedWidget) -> np.ndarray:
    """Return the value at each slider position: logarithmic if the range excludes 0."""
    spacing = np.geomspace if box.min > 0 else np.linspace
    return spacing(box.min, box.max, SLIDER_STEP_COUNT + 1).round(2)
