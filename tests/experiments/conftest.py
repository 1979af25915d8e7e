import textwrap

import pytest

CHEAP = 'workers = 0\nlinks = "trunk"\n'


@pytest.fixture
def experiment(tmp_path):
    """Writes an experiment file, and any files beside it: `a_py="..."` is a.py."""

    def write(text, placement=CHEAP, **files):
        for name, content in files.items():
            (tmp_path / ".".join(name.rsplit("_", 1))).write_text(textwrap.dedent(content))
        path = tmp_path / "study.toml"
        path.write_text(placement + textwrap.dedent(text), encoding="utf-8")
        return path

    return write
