"""The motes of a Cooja simulation (.csc), with their ids and positions."""

from xml.etree.ElementTree import Element

from vicinal import specs
from vicinal.errors import InputError
from vicinal.topologies import positions
from vicinal.topologies.builder import Builder
from vicinal.topologies.tables import cells


def read(root: Element) -> Builder:
    builder = Builder("read as the positions of a Cooja simulation's motes")
    builder.only_positions = builder.axes_are_known = True
    if reach := root.findtext("simulation/radiomedium/transmitting_range"):
        builder.notes.append(f"its own transmitting range is {reach.strip()}")
    for number, mote in enumerate(root.findall("simulation//mote[interface_config]"), start=1):
        label = specs.label(mote.findtext("interface_config/id", str(number)).strip())
        newer = mote.find("interface_config/pos")
        texts = [
            mote.findtext(f"interface_config/{axis}") if newer is None else newer.get(axis)
            for axis in "xyz"
        ]
        if None in texts[:2]:
            raise InputError(f"mote {label} has no position")
        point = [cells.number(text.strip(), f"mote {label}'s position") for text in texts if text]
        builder.declare(label, positions.attributes(point))
    return builder
