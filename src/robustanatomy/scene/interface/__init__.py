"""The library's settings go in; the controls, buttons and start-up hooks of a panel come out."""
