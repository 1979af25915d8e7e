"""One module per file format. Each has `read`, which fills a `Builder`; some have `write`."""
