import math

import networkx as nx
import numpy as np
import pytest

from vicinal.errors import InputError
from vicinal.topologies import shadowing
from vicinal.topologies.loading import load, topology
from vicinal.topologies.radio import LogDistance, UnitDisk


def on_a_line(*xs):
    graph = nx.Graph()
    graph.add_nodes_from((v, {"x": x, "y": 0}) for v, x in enumerate(xs))
    return graph


def rate_at(distance, **options):
    radio = LogDistance(sigma=0, asymmetry=0, **options)
    return load(on_a_line(0, distance), radius=distance, radio=radio).delivery[0]


def test_unit_disk_chooses_links_unless_a_radius_does(rates):
    line = on_a_line(0, 7, 15)
    assert rates(load(line, radio="unit-disk:radius=7")) == {(0, 1): 1, (1, 0): 1}
    wider = load(line, radius=8, radio=UnitDisk(7, p=0.5))
    assert rates(wider) == {(0, 1): 0.5, (1, 0): 0.5, (1, 2): 0, (2, 1): 0}


def test_a_radio_reads_a_headerless_file_as_positions(read, edges):
    assert edges(read("1 0 0\n2 5 0\n3 900 0\n", radio="log-distance")) == [(1, 2)]


def test_one_percent_is_lost_at_the_sensitivity():
    distance = 10 ** ((95 - 55) / 24)
    assert rate_at(distance) == pytest.approx(0.99)
    assert rate_at(distance, bytes=100) == pytest.approx(0.99**5, abs=1e-4)
    assert rate_at(distance / 10, power=-24) == pytest.approx(0.99)
    assert (rate_at(0), rate_at(1000)) == (1, 0)


def test_the_curve_is_placed_as_in_ns3():
    # ns-3 has its sensitivity at -106.58 dBm over thermal noise in 5 MHz.
    sensitivity_snr = -106.58 - 10 * math.log10(1.3803e-23 * 290 * 5e6 * 1000)
    # At an SNR of 0 dB the standard's sum gives a bit error rate of 1.615e-4.
    distance = 10 ** ((95 - 55 + sensitivity_snr) / 24)
    assert rate_at(distance) == pytest.approx((1 - 1.615e-4) ** 160, abs=1e-3)


def test_the_spatial_index_misses_no_link(rates):
    field, radio = topology("disk:n=120,radius=0,side=900"), LogDistance(sigma=6, asymmetry=3)
    every = rates(load(field, radius=2000, radio=radio))
    links = {(u, v): p for (u, v), p in every.items() if min(p, every[v, u]) >= radio.threshold}
    assert rates(load(field, radio=radio)) == links
    assert any(abs(p - links[v, u]) > 0.3 for (u, v), p in links.items())


def test_a_link_depends_on_the_seed_and_its_two_labels_alone(rates):
    field = topology("disk:n=30,radius=0,side=150")
    fewer = nx.Graph()
    fewer.add_nodes_from(reversed(list(field.nodes(data=True))[1:]))
    whole = rates(load(field, radio="log-distance"))
    assert rates(load(fewer, radio="log-distance:seed=0")) == {
        link: p for link, p in whole.items() if 0 not in link
    }
    assert rates(load(field, radio="log-distance:seed=1")) != whole


def test_shadowing_is_normal_and_uncorrelated():
    graph = load("complete:200")
    shared, skew = shadowing.draws(graph, 0)
    assert np.array_equal(shared, shared[graph.opposite])
    assert np.array_equal(skew, -skew[graph.opposite])
    once = graph.owners < graph.indices
    draws = np.array([shared[once], skew[once], np.roll(shared[once], 1)])
    assert np.allclose(draws.mean(axis=1), 0, atol=0.03)
    assert np.allclose(np.cov(draws), np.eye(3), atol=0.04)


@pytest.mark.parametrize(
    ("radio", "cause"),
    [
        ("log-distnace", "did you mean 'log-distance'"),
        ("unit-disk", "needs radius="),
        ("unit-disk:radius=-1", "radius must be a number from 0"),
        ("log-distance:sigma=-1", "sigma must be"),
        ("log-distance:bytes=2.5", "whole number"),
        (7, "radio must be a spec"),
        ("log-distance", "radio needs positions"),
    ],
)
def test_bad_radios_name_the_cause(radio, cause):
    with pytest.raises(InputError, match=cause):
        load("ring:4", radio=radio)
