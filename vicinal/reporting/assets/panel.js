// The slider, the menus, their legends, and the selected vertex.

function showSlider() {
  const [slider, play] = [byId("slider"), byId("play")];
  let timer = null;

  function stop() {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  }

  play.onclick = () => {
    if (timer) return stop();
    if (state.frame === lastFrame) update({ frame: 0 });
    play.textContent = "Pause";
    const step = () => (state.frame < lastFrame ? update({ frame: state.frame + 1 }) : stop());
    timer = setInterval(step, timeline ? clamp(12000 / lastFrame, 40, 500) : 400);
  };
  slider.max = lastFrame;
  slider.oninput = () => update({ frame: slider.valueAsNumber });
  views.push(() => {
    slider.value = state.frame;
    byId("position").value = timeline
      ? `round ${figure(roundOf(state.frame))} of ${figure(timeline.last)}`
      : `chain ${state.frame}`;
    if (timeline) byId("down").textContent = `down (×${figure(downNow().size)})`;
  });
}

function showMenus() {
  const [menu, edgeMenu, ordered] = [byId("layer"), byId("edge-layer"), byId("ordered")];
  for (const label of new Set(layers.map((layer) => layer.group))) {
    const options = layers.flatMap((layer, i) => (layer.group === label ? new Option(layer.name, i) : []));
    menu.append(element("optgroup", { label }, ...options));
  }
  edgeMenu.append(new Option("plain", -1), ...data.edgeLayers.map((layer, i) => new Option(layer.name, i)));
  menu.onchange = () => update({ layer: layers[menu.value] });
  edgeMenu.onchange = () => update({ edgeLayer: data.edgeLayers[edgeMenu.value] });
  ordered.onchange = () => {
    state.layer.ordered = ordered.checked;
    update();
  };
  views.push(() => {
    const { layer, edgeLayer } = state;
    menu.value = layers.indexOf(layer);
    edgeMenu.value = data.edgeLayers.indexOf(edgeLayer);
    ordered.checked = layer.ordered;
    byId("ordered-row").hidden = !layer.numeric;
    byId("legend").replaceChildren(...legendOf(layer));
    byId("edge-legend").replaceChildren(...(edgeLayer ? edgeScale(edgeLayer).legend() : []));
  });
}

function showInspector() {
  const find = byId("find");
  const table = (rows) =>
    element("table", {}, ...rows.map((row) => element("tr", {}, ...row.map((cell) => element("td", {}, cell)))));

  function marginalRows(v) {
    const { width, sizes, chances, errors } = marginals;
    return range(Math.min(width, sizes[v])).map((value) => {
      const error = errors ? ` ± ${errors[v * width + value].toFixed(4)}` : "";
      return [`P(value = ${value})`, chances[v * width + value].toFixed(4) + error];
    });
  }

  function edgeRows(v) {
    const rows = [];
    for (let end = 0; end < data.edges.length && rows.length < 100; end++) {
      const rate = state.edgeLayer.rates[end >> 1];
      if (data.edges[end] !== v || rate === null) continue;
      rows.push([`${state.edgeLayer.name} with ${labels[data.edges[end ^ 1]]}`, percent(rate)]);
    }
    return rows;
  }

  function details(v) {
    const values = data.layers.flatMap((layer) => {
      const [value, suffix] = [valueOf(layer, v), layer.group === "Whole run" ? ", in all" : ""];
      return value === undefined ? [] : [[layer.name + suffix, figure(value)]];
    });
    return [
      element("h3", {}, `Vertex ${labels[v]}`),
      element("p", { className: "muted" }, timeline ? standing(v) : ""),
      table([...values, ...(state.edgeLayer ? edgeRows(v) : []), ...(marginals ? marginalRows(v) : [])]),
    ];
  }

  find.oninput = () => {
    const found = labels.indexOf(find.value);
    update({ selected: found < 0 ? null : found });
  };
  views.push(() => {
    const v = state.selected;
    if (v !== null || document.activeElement !== find) find.value = labels[v] ?? "";
    const missing = find.value ? [element("p", { className: "muted" }, "No vertex has that name.")] : [];
    byId("inspector").replaceChildren(...(v === null ? missing : details(v)));
  });
}
