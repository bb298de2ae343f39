"""The toy experiment, live."""

import streamlit as st

from wsl_viz.bags.toy import MODELS, SEPARATIONS, toy_accuracy, toy_bags, training_rounds
from wsl_viz.ui.bags.charts import accuracy_curve, boundary_chart
from wsl_viz.ui.common.charts import show

_HEIGHT = 335
_STORIES = {
    "SyMIL": "SyMIL, the thesis's model, takes a negative bag's **lowest** point (h−), which is least like a positive.",
    "LSVM": "A latent SVM (LSVM) takes a negative bag's **highest** point (h+), which lies among the positives.",
}
_rounds = st.cache_data(show_spinner=False)(training_rounds)
_accuracy = st.cache_data(show_spinner=False)(toy_accuracy)


@st.fragment
def toy_experiment() -> None:
    intro, first, second = st.columns(3, gap="medium", vertical_alignment="center")
    intro.markdown(
        "Here a bag is 20 points with one label. Each model learns from **one point of each bag**, drawn large below, "
        "and chooses again after each round of training."
    )
    separation = first.select_slider(
        "Separation", SEPARATIONS, 0.5, help="The Gaussians have unit variance, and centres at ± separation × (1, 1)."
    )
    runs = {method: _rounds(method, separation) for method in MODELS}
    last = max(2, *map(len, runs.values()))
    step = second.slider(
        "Training round",
        1,
        last,
        last,
        key=f"toy-round-{separation}",
        help="A round picks one point from each bag, and fits a line to those points. This is the concave-convex "
        "procedure (CCCP), whose objective can only fall.",
    )

    *panels, curve = st.columns(3, gap="medium")
    for panel, (method, rounds) in zip(panels, runs.items(), strict=True):
        state = rounds[min(step, len(rounds)) - 1]
        with panel:
            st.subheader(f"{method}: {state.accuracy:.1f}% correct on new bags", anchor=False)
            show(boundary_chart(*toy_bags(separation), state), f"toy-{method}", _HEIGHT)
            unchanged = ", unchanged since it converged" * (step > len(rounds))
            st.caption(f"{_STORIES[method]} Round {step}: objective {state.objective:,.0f}{unchanged}.")
    with curve:
        st.subheader("At every separation", anchor=False)
        with st.spinner("Training 100 models"):
            curves = {method: [_accuracy(method, one) for one in SEPARATIONS] for method in MODELS}
        show(accuracy_curve(curves, separation), "toy-curve", _HEIGHT)
        st.caption("Five-fold cross-validation on 500 bags a class, as in Figure 3.4 of the thesis.")
