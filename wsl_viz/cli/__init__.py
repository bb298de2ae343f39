"""The wsl-viz command."""
