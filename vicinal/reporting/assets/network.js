// The network at its positions: zoom, pan, hover and select.

function showNetwork() {
  const canvas = byId("network");
  const edgePicture = element("canvas", {}); // edges change only with the view, so they are kept
  const [spanX, spanY] = [extent(data.x)[1], extent(data.y)[1]];
  const camera = { zoom: 1, x: spanX / 2, y: spanY / 2 };
  const [px, py] = [new Float32Array(n), new Float32Array(n)];
  let scale, radius, visible, edgesDrawnFor, drag, followed;

  function project(width, height) {
    const [across, up] = [Math.max(1, width - 70), Math.max(1, height - 56)];
    scale = camera.zoom * Math.min(across / (spanX || 1), up / (spanY || 1));
    const room = Math.sqrt(Math.max(spanX * spanY, Math.max(spanX, spanY, 1) ** 2 / n) / n);
    radius = clamp(0.24 * room * scale, 1.7, 9);
    visible = [];
    for (let v = 0; v < n; v++) {
      px[v] = width / 2 + (data.x[v] - camera.x) * scale;
      py[v] = height / 2 - 6 - (data.y[v] - camera.y) * scale;
      if (px[v] > -9 && px[v] < width + 9 && py[v] > -9 && py[v] < height + 9) visible.push(v);
    }
  }

  function drawEdges(width, height) {
    const view = [width, height, devicePixelRatio, camera.zoom, camera.x, camera.y, state.edgeLayer?.name].join();
    if (view === edgesDrawnFor) return;
    edgesDrawnFor = view;
    const { pen } = surface(edgePicture, width, height);
    const { edgeLayer } = state;
    pen.lineWidth = clamp(radius / (edgeLayer ? 3.5 : 7), 0.5, 2.5);
    pen.strokeStyle = ink("edge");
    for (let edge = 0; 2 * edge < data.edges.length; edge++) {
      const [u, v] = [data.edges[2 * edge], data.edges[2 * edge + 1]];
      if (edgeLayer) pen.strokeStyle = edgeScale(edgeLayer).colour(edgeLayer.rates[edge]);
      line(pen, px[u], py[u], px[v], py[v]);
    }
  }

  // A lost message gets a part of the way from its sender.
  function drawLosses(pen) {
    const { ends, from, to } = timeline.lost;
    pen.strokeStyle = pen.fillStyle = ink("lost");
    pen.lineWidth = clamp(radius / 4, 0.6, 2);
    for (let i = ends[state.frame - 1] ?? 0; i < ends[state.frame]; i++) {
      const [u, v] = [from[i], to[i]];
      const [x, y] = [px[u] + 0.62 * (px[v] - px[u]), py[u] + 0.62 * (py[v] - py[u])];
      line(pen, px[u], py[u], x, y);
      if (radius > 4) disc(pen, x, y, 2);
    }
  }

  function disc(pen, x, y, size) {
    pen.beginPath();
    pen.arc(x, y, size, 0, 2 * Math.PI);
    pen.fill();
  }

  function drawVertices(pen, down) {
    const [codes, colours, blank] = [codesOf(state.layer), paletteOf(state.layer), ink("blank")];
    pen.lineWidth = 0.8;
    pen.strokeStyle = "#0007";
    for (const v of visible) {
      pen.fillStyle = down.has(v) ? "#fff" : (colours[codes[v]] ?? blank);
      disc(pen, px[v], py[v], radius);
      if (radius > 3 && !down.has(v)) pen.stroke();
    }
    pen.lineWidth = clamp(radius / 3, 1, 2.5);
    pen.strokeStyle = ink("ink");
    for (const v of down.keys()) cross(pen, px[v], py[v], Math.max(2, 0.8 * radius));
    if (visible.length > 80) return;
    for (const v of visible) {
      write(pen, shorten(labels[v], 18), px[v] + radius + 1, py[v] - radius - 2, "left", ink("ink"));
    }
  }

  function drawSelection(pen, v) {
    pen.lineWidth = 2;
    pen.strokeStyle = ink("ink");
    pen.beginPath();
    pen.arc(px[v], py[v], radius + 4, 0, 2 * Math.PI);
    pen.stroke();
  }

  function drawRuler(pen, height) {
    if (data.unit === null) return write(pen, "computed layout", 0, height - 8);
    const length = roundDown((110 * data.unit) / scale);
    const pixels = (length / data.unit) * scale;
    write(pen, figure(length), pixels + 6, height - 8);
    pen.fillRect(0, height - 9, pixels, 2);
  }

  function draw() {
    const { pen, width, height } = surface(canvas);
    project(width, height);
    if (state.selected !== followed && (followed = state.selected) !== null && !visible.includes(followed)) {
      Object.assign(camera, { x: data.x[followed], y: data.y[followed] });
      project(width, height);
    }
    drawEdges(width, height);
    pen.drawImage(edgePicture, 0, 0, width, height);
    if (timeline) drawLosses(pen);
    drawVertices(pen, downNow());
    if (state.selected !== null) drawSelection(pen, state.selected);
    drawRuler(pen, height);
  }

  function vertexAt(x, y) {
    let [nearest, least] = [null, (radius + 4) ** 2];
    for (const v of visible) {
      const distance = (px[v] - x) ** 2 + (py[v] - y) ** 2;
      if (distance < least) [nearest, least] = [v, distance];
    }
    return nearest;
  }

  function describe(x, y) {
    const v = vertexAt(x, y);
    if (v !== null) {
      const value = `${state.layer.name}: ${figure(valueOf(state.layer, v) ?? "no value")}`;
      return [`vertex ${labels[v]}`, value, ...(timeline ? [standing(v)] : [])].join("\n");
    }
    const edge = state.edgeLayer?.rates.findIndex((rate, e) => {
      const [a, b] = [data.edges[2 * e], data.edges[2 * e + 1]];
      return rate !== null && distanceToSegment(x, y, px[a], py[a], px[b], py[b]) < 3;
    });
    if (!(edge >= 0)) return null;
    const ends = [0, 1].map((end) => labels[data.edges[2 * edge + end]]).join(" – ");
    return `edge ${ends}\n${state.edgeLayer.name}: ${percent(state.edgeLayer.rates[edge])}`;
  }

  // The point under (x, y) stays where it is.
  function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
    const before = camera.zoom;
    camera.zoom = clamp(before * factor, 1, 500);
    const shift = (1 - before / camera.zoom) / scale;
    camera.x += (x - canvas.clientWidth / 2) * shift;
    camera.y -= (y - canvas.clientHeight / 2) * shift;
    draw();
  }

  canvas.onpointerdown = (event) => {
    drag = { x: event.offsetX, y: event.offsetY, from: { ...camera }, moved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag) return;
    const [dx, dy] = [event.offsetX - drag.x, event.offsetY - drag.y];
    if (!(drag.moved ||= Math.hypot(dx, dy) > 4)) return;
    Object.assign(camera, { x: drag.from.x - dx / scale, y: drag.from.y + dy / scale });
    draw();
  };
  canvas.onpointerup = (event) => {
    if (drag && !drag.moved) update({ selected: vertexAt(event.offsetX, event.offsetY) });
    drag = null;
  };
  canvas.onpointercancel = () => (drag = null);
  canvas.ondblclick = (event) => zoom(2, event.offsetX, event.offsetY);
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // the plain wheel scrolls the page
    event.preventDefault();
    zoom(Math.exp(-clamp(event.deltaY, -50, 50) / 100), event.offsetX, event.offsetY);
  };
  byId("zoom-in").onclick = () => zoom(2);
  byId("zoom-out").onclick = () => zoom(0.5);
  byId("zoom-fit").onclick = () => {
    Object.assign(camera, { zoom: 1, x: spanX / 2, y: spanY / 2 });
    draw();
  };
  explainOnHover(canvas, describe);
  views.push(draw);
}
