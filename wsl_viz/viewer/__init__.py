"""The live viewer: its JavaScript and CSS, and the data that Python sends it."""
