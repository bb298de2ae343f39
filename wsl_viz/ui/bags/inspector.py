"""One bag's instances under a model."""

import pandas as pd
import streamlit as st
from scipy.sparse import issparse

from wsl_viz.bags import BagSet
from wsl_viz.bags.model import BagPrediction
from wsl_viz.ui.bags.charts import instances_chart
from wsl_viz.ui.common.charts import show
from wsl_viz.ui.common.page import plain

_HEIGHT = 260
_FEATURES_SHOWN = 300


def choose_bag(data: BagSet, key: str) -> int:
    return st.selectbox("Bag to inspect", range(len(data.ids)), format_func=data.ids.__getitem__, key=f"{key}-chosen")


def inspect_bag(data: BagSet, index: int, prediction: BagPrediction, key: str) -> None:
    truth = f"; its label is **{plain(data.classes[data.targets[index]])}**" if data.classes else ""
    verdict = f"predicted **{plain(prediction.label)}** with a score of {prediction.score:+.2f}"
    st.markdown(f"Bag {plain(data.ids[index])}: {verdict}{truth}.")
    chart, table = st.columns(2, gap="medium")
    with chart:
        show(instances_chart(prediction), f"{key}-instances", _HEIGHT)
    scores = prediction.instance_scores
    roles = [
        " ".join(["h+"] * (at == prediction.h_plus) + ["h−"] * (at == prediction.h_minus)) for at in range(len(scores))
    ]
    frame = pd.DataFrame({"Instance": range(1, len(scores) + 1), "Role": roles, "Score": scores.round(3)})
    values = data.bags[index][:, :_FEATURES_SHOWN]
    names = list(data.features[:_FEATURES_SHOWN])
    if len(set(names) - {"", *frame.columns}) != values.shape[1]:  # the file's titles are absent, or they repeat
        names = [f"Feature {at + 1}" for at in range(values.shape[1])]
    features = pd.DataFrame(values.toarray() if issparse(values) else values, columns=names)
    table.dataframe(frame.join(features), hide_index=True, height=_HEIGHT)
