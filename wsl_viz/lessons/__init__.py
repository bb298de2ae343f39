"""The Learn page's course: its screens, what each is given, and what each claims of its example."""
