"""Work on arrays goes in; its result comes back from a child process, while Slicer stays responsive."""
