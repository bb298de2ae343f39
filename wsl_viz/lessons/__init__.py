"""The Learn page's course: its screens, and what each is given."""
