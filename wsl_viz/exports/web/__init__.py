"""A model as a static web site, which runs it in the visitor's browser. docs/web.md describes it."""
