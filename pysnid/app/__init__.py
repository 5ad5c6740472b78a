"""The browser application. It shows a `Project`, and passes on what a person does to it."""
