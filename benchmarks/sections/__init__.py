"""One module for each section of the page. Each has

- `TITLE`, and `NEEDS_SHARED` if it reads the reference files;
- `measure(quick) -> Figures`: plain numbers, stored as JSON. `quick` only tries the code, on less work;
- `render(figures) -> Part`: the section's text, and its targets.
"""
