from wsl_viz.ui.page import start_page

start_page("Evaluate")
