showSlider();
showMenus();
showNetwork();
showInspector();
if (byId("traffic")) showTraffic();
if (data.spacetime) showSpacetime();
if (marginals) showMarginals();
for (const edgeLayer of data.edgeLayers) {
  showHistogram(`Edges by ${edgeLayer.name}`, "edges", edgeLayer.rates, percent, { edgeLayer });
}
if (data.energy) {
  const layer = layers.find(({ name, group }) => name === "energy (J)" && group === "Whole run");
  const spent = layer.dense.map((code) => layer.values[code]);
  showHistogram("Energy spent", "vertices", spent, (joules) => `${figure(joules, 3)} J`, { layer });
}
addEventListener("resize", () => update());
update();
