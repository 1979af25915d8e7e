"""One module per file format. Each has `read(text, path)`, and most have `write(graph)`."""
