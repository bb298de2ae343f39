"""`python -m wsl_viz`, which is also how torchrun starts the command."""

from wsl_viz.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
