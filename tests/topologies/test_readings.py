import pytest

from vicinal.errors import InputError
from vicinal.topologies.readings import read_readings


@pytest.mark.parametrize(
    "content",
    [
        "vertex,round,value\n1,0,20.5\n1,2,-3\nb,0,7\n",
        "1 0 20.5\n1 2 -3\nb 0 7\n",
        "\ufeffMay\r\nEpoch;Temp;MoteID\r\n0;20,5;1\r\n1;NaN;1\r\n2;-3;1\r\n0;7;b\r\n1;;b\r\n",
    ],
)
def test_forms_of_one_series(saved, content):
    assert read_readings(saved(content)) == {1: {0: 20.5, 2: -3}, "b": {0: 7}}


def test_words_and_booleans(saved):
    path = saved("vertex,round,value\n1,0,FALSE\n1,1,smoke\n")
    assert read_readings(path) == {1: {0: False, 1: "smoke"}}


def test_several_columns_give_a_dict(saved):
    path = saved("node,round,temperature,light\n1,0,20.5,300\n")
    assert read_readings(path) == {1: {0: {"temperature": 20.5, "light": 300}}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("vertex,value\n1,2\n", "needs the columns vertex, round and value"),
        ("vertex,round,value\n1,0.5,2\n", "line 2: a round is a whole number"),
        ("vertex,round,value\n1,0,2\n1,1,#DIV/0!\n", "line 3: value holds numbers"),
        ("vertex,round,value\n1,0,\n", "no readings"),
    ],
)
def test_bad_readings_name_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_readings(saved(content))
